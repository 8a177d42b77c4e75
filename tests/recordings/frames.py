"""A reply's body as a list of JSON frames, which can be edited and written back."""

import base64
import json
import struct
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

Json = Any


@dataclass
class Frame:
    data: Json
    write: Callable[[bytes], bytes]
    """Frames the JSON as it was framed."""
    name: str = ""
    """The event's type, where only the framing gives it."""


@dataclass
class Body:
    frames: list[Frame]
    streamed: bool

    @property
    def data(self) -> list[Json]:
        return [frame.data for frame in self.frames if isinstance(frame.data, dict)]

    def __bytes__(self) -> bytes:
        return b"".join(frame.write(json.dumps(frame.data).encode()) for frame in self.frames)


def read(raw: bytes) -> Body:
    if raw.startswith(b"\0"):
        return Body(list(_aws_events(raw)), streamed=True)
    try:
        return Body([Frame(json.loads(raw), lambda data: data)], streamed=False)
    except ValueError:
        end = b"\n" if raw.startswith(b"{") else b"\n\n"
        return Body([_event(event, end) for event in raw.replace(b"\r\n", b"\n").split(end) if event], True)


def _event(event: bytes, end: bytes) -> Frame:
    """A server-sent event, or a line of JSON."""
    start, stop = event.find(b"{"), event.rfind(b"}") + 1
    try:
        return Frame(json.loads(event[start:stop]), lambda data: event[:start] + data + event[stop:] + end)
    except ValueError:
        return Frame(None, lambda _: event + end)


def _aws_events(raw: bytes) -> Iterator[Frame]:
    while raw:
        length, headers_length = struct.unpack_from(">II", raw)
        message, raw = raw[:length], raw[length:]
        assert _aws_message(message[12 : 12 + headers_length], message[12 + headers_length : -4]) == message
        yield _aws_event(message[12 : 12 + headers_length], json.loads(message[12 + headers_length : -4]))


def _aws_event(headers: bytes, payload: Json) -> Frame:
    if "bytes" not in payload:
        _, _, rest = headers.partition(b":event-type\x07")
        name = rest[2 : 2 + int.from_bytes(rest[:2])].decode()
        return Frame(payload, lambda data: _aws_message(headers, data), name)

    def write(data: bytes) -> bytes:
        return _aws_message(headers, json.dumps({"bytes": base64.b64encode(data).decode()}).encode())

    return Frame(json.loads(base64.b64decode(payload["bytes"])), write)


def _aws_message(headers: bytes, payload: bytes) -> bytes:
    def checked(data: bytes) -> bytes:
        return data + struct.pack(">I", zlib.crc32(data))

    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    return checked(checked(prelude) + headers + payload)


def at(value: Json, *path: str) -> Iterator[Json]:
    """The values at a path of keys that are not null. A list stands for each of its items."""
    if isinstance(value, list):
        for item in value:
            yield from at(item, *path)
    elif not path and value is not None:
        yield value
    elif isinstance(value, dict):
        yield from at(value.get(path[0]), *path[1:])


def leaves(value: Json, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Json]]:
    """Each scalar with the keys that lead to it."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, (*path, key))
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, path)
    else:
        yield path, value
