"""What the upstream is told to say, and what it reports having heard."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal

Json = dict[str, Any]

INPUT_TOKENS = 10
OUTPUT_TOKENS = 5


class Cue(StrEnum):
    """Written into a turn's text, it acts when the stream gets there, and is never sent."""

    GATE = "\ue000"  # wait to be released
    DROP = "\ue001"  # drop the connection
    CLOSE = "\ue002"  # end the body properly, but early


_CUES = "".join(Cue)


def plain(text: str) -> str:
    return re.sub(f"[{_CUES}]", "", text)


def deltas(text: str, event: Callable[[str], Json]) -> Iterator[Json | Cue]:
    """An event for each few characters of `text`, with its cues between them."""
    for piece in re.findall(f"[{_CUES}]|[^{_CUES}]{{1,7}}", text):
        yield Cue(piece) if piece in _CUES else event(piece)


@dataclass
class Call:
    arguments: str
    name: str = ""
    """By default, the last tool that the request declares."""


@dataclass
class Turn:
    """The reply to one request."""

    text: str = ""
    calls: list[Call] = field(default_factory=list)
    reasoning: str = ""
    ending: Literal["stop", "length", "refusal"] = "stop"
    obeys: bool = False
    """If a tool is forced, the text goes as its arguments."""
    others: list["Turn"] = field(default_factory=list)
    """The candidates after this one."""

    @classmethod
    def load(cls, json: Json) -> "Turn":
        calls = [Call(**call) for call in json.get("calls", [])]
        others = [cls.load(other) for other in json.get("others", [])]
        return replace(cls(**json), calls=calls, others=others)

    @property
    def candidates(self) -> list["Turn"]:
        return [self, *self.others]


@dataclass
class Heard:
    """A request that was accepted: as it came, and in no provider's words."""

    path: str
    headers: dict[str, str]
    body: Json
    streamed: bool = False
    candidates: int = 1
    schema: Json | None = None
    tools: list[str] = field(default_factory=list)
    forces_tool: bool = False
