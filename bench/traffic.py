"""The requests and replies that the benchmarks send."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace

from dialects import DIALECTS, Json, chat

WORDS = 'The parcel came "early", and the mug was well packed.\nI would order from this shop again. '

SCHEMA: Json = {
    "type": "object",
    "properties": {
        "category": {"enum": ["delivery", "quality", "other"], "description": "The topic"},
        "sentiment": {"type": "number", "minimum": -1, "maximum": 1},
        "points": {
            "type": "array",
            "items": {
                "type": "object",
                "properties": {"quote": {"type": "string"}, "weight": {"type": "integer", "minimum": 0}},
                "required": ["quote", "weight"],
            },
        },
    },
    "required": ["category", "sentiment", "points"],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class Traffic:
    """One request, and the reply that the upstream gives it, as the pieces that it writes."""

    request: bytes
    reply: tuple[bytes, ...]
    contract: str = ""
    outcome: str | None = "valid"
    path: str = "/v1/chat/completions"
    # The upstream pauses after each piece, so that a proxy reads each by itself.
    is_paced: bool = False


def text(size: int) -> str:
    return (WORDS * (size // len(WORDS) + 1))[:size]


def answer(size: int) -> str:
    points = [{"quote": text(90), "weight": n % 9} for n in range(size // 125)]
    return json.dumps({"category": "delivery", "sentiment": 0.8, "points": points})


def request(size: int, *, schema: bool = True, **more: object) -> bytes:
    """A chat request of about `size` bytes, in turns of up to 2 KB."""
    body: Json = {"model": "bench", "messages": [{"role": "system", "content": "Triage the review."}], **more}
    if schema:
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "Review", "schema": SCHEMA}}
    room = size - len(json.dumps(body))
    for start in range(0, room, 2100):
        body["messages"].append({"role": "user", "content": text(min(2000, room - start - 60))})
    return json.dumps(body).encode()


def envelope(kind: str, choice: Json) -> Json:
    return {
        "id": "chatcmpl-1",
        "object": kind,
        "created": 1,
        "model": "bench",
        "choices": [{"index": 0, **choice}],
    }


def whole(content: str) -> tuple[bytes, ...]:
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 400, "completion_tokens": 250, "total_tokens": 650}
    body = json.dumps({**envelope("chat.completion", choice), "usage": usage}).encode()
    return (
        b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s"
        % (len(body), body),
    )


def stream(deltas: list[Json], finish: str) -> tuple[bytes, ...]:
    choices: list[Json] = [
        {"delta": delta, "finish_reason": None} for delta in [{"role": "assistant"}, *deltas]
    ]
    choices.append({"delta": {}, "finish_reason": finish})
    lines = [json.dumps(envelope("chat.completion.chunk", choice)) for choice in choices]
    return chunked(f"data: {line}\n\n".encode() for line in [*lines, "[DONE]"])


def chunked(events: Iterable[bytes]) -> tuple[bytes, ...]:
    head = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
    return (head, *(b"%x\r\n%s\r\n" % (len(event), event) for event in events), b"0\r\n\r\n")


def pieces(content: str, size: int = 16) -> list[str]:
    return [content[start : start + size] for start in range(0, len(content), size)]


def tokens(content: str) -> tuple[bytes, ...]:
    return chunked(chat(pieces(content, 4)))


def agent() -> Traffic:
    """A 200 KB request with 40 tools. The reply streams some prose and one call."""
    tools = [
        {"type": "function", "function": {"name": f"tool{n}", "description": text(400), "parameters": SCHEMA}}
        for n in range(40)
    ]
    call = {"index": 0, "id": "call_1", "type": "function", "function": {"name": "tool20", "arguments": ""}}
    deltas: list[Json] = [{"content": piece} for piece in pieces(text(200))]
    deltas.append({"tool_calls": [call]})
    deltas += [
        {"tool_calls": [{"index": 0, "function": {"arguments": piece}}]} for piece in pieces(answer(1000))
    ]
    return Traffic(request(200_000, schema=False, tools=tools, stream=True), stream(deltas, "tool_calls"))


USUAL = whole(answer(1000))
# About 1,000 tokens each.
TOKENS, PROSE = tokens(answer(4000)), tokens(text(4000))
TOOLS = [{"type": "function", "function": {"name": "triage", "parameters": SCHEMA}}]


def grown(times: int) -> dict[str, Traffic]:
    """One exchange for each feature, with the part that it works on at `times` the usual size."""
    asked, good = request(1600), answer(1000 * times)
    fields = {f"note{n}": {"type": "string", "description": "A remark"} for n in range(8 * (times - 1))}
    # The benchmark puts a new number in the place of UNIQUE for each request.
    changing = {**SCHEMA, "properties": SCHEMA["properties"] | fields | {"order": {"enum": ["UNIQUE"]}}}
    schema_format = {"type": "json_schema", "json_schema": {"name": "Review", "schema": changing}}
    call = f'<tool_call>{{"name": "triage", "arguments": {good}}}</tool_call>'
    return {
        "request": Traffic(request(1600 * times), USUAL),
        "new-schema": Traffic(request(1600, schema=False, response_format=schema_format), USUAL),
        "answer": Traffic(asked, whole(good)),
        "mended": Traffic(asked, whole(f"Here: {good}"), outcome="repaired"),
        "enum": Traffic(asked, whole(good.replace("delivery", "DELIVERY")), outcome="repaired"),
        "call-as-text": Traffic(request(1600, schema=False, tools=TOOLS), whole(call), outcome="repaired"),
        "rejected": Traffic(asked, whole(good.replace("0.8", "85")), outcome="rejected"),
        "rule": Traffic(asked, whole(good), contract="rule"),
        "grounded": Traffic(request(1600 * times), whole(good), contract="grounded"),
        "shadow": Traffic(asked, whole(good), contract="shadowed"),
        "confirm": Traffic(asked, whole(good), contract="confirmed"),
    }


GROWTH = list(grown(1))
TRAFFIC: dict[str, Traffic] = {
    "forwarded": Traffic(request(1600, schema=False), USUAL, outcome=None),
    "valid": Traffic(request(1600), USUAL),
    "rule": Traffic(request(1600), USUAL, contract="rule"),
    "agent": agent(),
    "repaired": Traffic(
        request(1600), whole(answer(1000).replace("delivery", "DELIVERY")), outcome="repaired"
    ),
    "rejected": Traffic(request(1600), whole(answer(1000).replace("0.8", "85")), outcome="rejected"),
    "open-forwarded": Traffic(request(1600, schema=False, stream=True), TOKENS[:31]),
    "open-held": Traffic(request(1600, stream=True), TOKENS[:31]),
    "tokens-held": Traffic(request(1600, stream=True), TOKENS, is_paced=True),
    "tokens-live": Traffic(request(1600, stream=True), TOKENS, contract="live", is_paced=True),
    "tokens-prose": Traffic(
        request(1600, schema=False, tools=TOOLS, stream=True), PROSE, outcome=None, is_paced=True
    ),
}
for times in (1, 10, 100):
    TRAFFIC |= {f"{kind}-{times}": traffic for kind, traffic in grown(times).items()}
    for name, dialect in DIALECTS.items():
        reply = chunked(dialect.events(pieces(answer(1000 * times))))
        for kind in ("held", "live"):
            TRAFFIC[f"{name}-{kind}-{times}"] = Traffic(
                json.dumps(dialect.request).encode(), reply, f"review-{kind}", path=dialect.path
            )
for kind in ("held", "live", "prose"):
    whole_stream = TRAFFIC[f"tokens-{kind}"]
    TRAFFIC[f"unfinished-{kind}"] = replace(whole_stream, reply=whole_stream.reply[:-4])
