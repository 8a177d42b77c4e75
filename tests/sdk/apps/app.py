"""What a test asks an app to do, and what the app saw, whatever its SDK."""

import base64
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from answers import Review, Reviews


@dataclass
class Ask:
    url: str
    streamed: bool = False
    output: Literal["Review", "Reviews"] | None = None
    tool: Literal["offered", "forced"] | None = None
    extra: dict = field(default_factory=dict)
    """Arguments for the SDK, over the app's own."""

    @property
    def type(self):
        return {"Review": Review, "Reviews": Reviews, None: None}[self.output]


@dataclass
class Seen:
    on_change: Callable[["Seen"], None] = lambda seen: None
    status: int = 0
    headers: dict = field(default_factory=dict)
    wire: str = ""
    """The body so far, before the SDK reads it."""
    text: str = ""
    reasoning: str = ""
    calls: list = field(default_factory=list)
    """Each call's arguments."""
    partials: list = field(default_factory=list)
    """The objects that a helper showed on the way."""
    parsed: object = None
    output_tokens: int | None = None
    next_turn: dict | None = None
    """The `extra` that goes on from this reply, with a result for each call."""
    errors: list = field(default_factory=list)

    def note(self, **news):
        for name, value in news.items():
            if value is not None:
                grows = name in ("wire", "text", "reasoning", "calls", "partials", "errors")
                setattr(self, name, getattr(self, name) + value if grows else value)
        self.on_change(self)

    def note_wire(self, chunk):
        self.note(wire=chunk.decode(errors="replace"))

    @property
    def error(self):
        return self.errors[0] if self.errors else None

    @property
    def outcome(self):
        return self.headers.get("x-shapegate-outcome")

    @property
    def final_outcome(self):
        return self.mark["outcome"] if self.outcome == "pending" else self.outcome

    @property
    def plain_wire(self):
        """InvokeModel has each event in base64."""
        return re.sub(r'"bytes":"(.*?)"', lambda event: base64.b64decode(event[1]).decode(), self.wire)

    @property
    def mark(self):
        """The last `shapegate` key on the wire."""
        _, key, rest = self.plain_wire.rpartition('"shapegate":')
        return json.JSONDecoder().raw_decode(rest.lstrip())[0] if key else None


class Tap:
    """A response hook for httpx, which shows the wire without changing what the SDK reads."""

    seen: Seen

    def __call__(self, response):
        self.seen.note(status=response.status_code, headers=dict(response.headers))
        chunks = response.iter_raw

        def tapped(*args, **kwargs) -> Iterator[bytes]:
            for chunk in chunks(*args, **kwargs):
                self.seen.note_wire(chunk)
                yield chunk

        response.iter_raw = tapped


TAP = Tap()
HOOKS = {"response": [TAP]}


def dump(model):
    return model and model.model_dump(mode="json", exclude_none=True)
