"""What every scripted provider has in common."""

import hashlib
import json
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from .script import Cue, Heard, Json, Turn, plain


class Refused(Exception):
    """The real provider would answer 400."""


def need(condition: object, complaint: str) -> None:
    if not condition:
        raise Refused(complaint)


def need_results(calls: list[str], results: list[str]) -> None:
    need(sorted(calls) == sorted(results), f"calls {calls} need one result each, but got {results}")


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"


def encode(value: object) -> str:
    """JSON without cues. Providers escape the line separators at which some SDKs split."""
    text = plain(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
    return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def sign(*covered: object) -> str:
    """A signature that is valid base64 in both alphabets."""
    return hashlib.sha256(plain(json.dumps(covered, ensure_ascii=False, sort_keys=True)).encode()).hexdigest()


class Provider(ABC):
    """One dialect. An instance lasts for one script, and remembers what it has issued."""

    route: ClassVar[str]
    """A pattern for the end of the path."""
    stream_type: ClassVar[str] = "text/event-stream"
    event_name: ClassVar[str | None] = None
    """The key whose value names a server-sent event."""

    @abstractmethod
    def read(self, heard: Heard) -> None:
        """Fills in `heard` from its body, or raises `Refused`."""

    @abstractmethod
    def reply(self, heard: Heard, turn: Turn) -> Json:
        """The whole body."""

    @abstractmethod
    def stream(self, heard: Heard, reply: Json) -> Iterator[Json | Cue | str]:
        """The same reply as events. A string is sent as it is."""

    def error(self, message: str) -> Json:
        return {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": None}}

    def frame(self, event: Json) -> str | bytes:
        name = f"event: {event[self.event_name]}\n" if self.event_name else ""
        return f"{name}data: {encode(event)}\n\n"
