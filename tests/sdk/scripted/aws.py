"""AWS's binary event stream, and what all of Bedrock's operations share."""

import struct
import zlib
from urllib.parse import unquote

from .provider import encode, need
from .script import Heard, Json

STREAM_TYPE = "application/vnd.amazon.eventstream"


def event(name: str, payload: Json) -> bytes:
    """One message. Bedrock pads each payload with `p`."""
    fields = {":event-type": name, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        struct.pack(">B", len(key)) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for key, value in fields.items()
    )
    body = encode(payload | {"p": "abcd"}).encode()
    prelude = _with_checksum(struct.pack(">II", 16 + len(headers) + len(body), len(headers)))
    return _with_checksum(prelude + headers + body)


def _with_checksum(data: bytes) -> bytes:
    return data + struct.pack(">I", zlib.crc32(data))


def read_path(heard: Heard) -> str:
    """Notes whether the request streams, and gives its model."""
    need("AWS4" not in heard.headers.get("authorization", ""), "the signature does not match")
    need(not heard.body.keys() & {"model", "stream"}, "extra inputs are not permitted")
    heard.streamed = heard.path.endswith("-stream")
    return unquote(heard.path.split("/")[-2])
