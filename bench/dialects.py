"""A streamed text in each dialect. Beside the text, events differ in what real providers' do."""

import base64
import json
import random
import string
import struct
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

MESSAGES = [{"role": "user", "content": "Triage the review."}]
RANDOM = random.Random(1)


def compact(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"))


def data(value: Json) -> bytes:
    return f"data: {compact(value)}\n\n".encode()


def named(value: Json, key: str = "type") -> bytes:
    return f"event: {value[key]}\n".encode() + data(value)


def noise(length: int) -> str:
    return "".join(RANDOM.choices(string.ascii_letters + string.digits, k=length))


def aws(name: str, value: Json) -> bytes:
    pairs = {":event-type": name, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(b"%c%s\7\0%c%s" % (len(k), k.encode(), len(v), v.encode()) for k, v in pairs.items())
    payload = compact({**value, "p": string.ascii_letters[: RANDOM.randrange(1, 52)]}).encode()
    prelude = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))


def chat(tokens: list[str]) -> Iterator[bytes]:
    def chunk(delta: Json, finish: str | None = None) -> bytes:
        envelope = {"id": "chatcmpl-CMKB0u5q9WXh4O7ndt9D07U3Rs7Sh", "object": "chat.completion.chunk"}
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
        more = {"created": 1759436810, "model": "bench", "choices": [choice]}
        return data({**envelope, **more, "obfuscation": noise(RANDOM.randrange(16))})

    yield chunk({"role": "assistant", "content": ""})
    yield from (chunk({"content": token}) for token in tokens)
    yield from (chunk({}, "stop"), b"data: [DONE]\n\n")


def responses(tokens: list[str]) -> Iterator[bytes]:
    item: Json = {"type": "message", "id": "msg_" + noise(48), "role": "assistant", "content": []}
    done = {**item, "content": [{"type": "output_text", "text": "".join(tokens)}]}
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    events: list[tuple[str, Json]] = [
        ("created", {"response": {"id": "resp_1", "status": "in_progress", "output": []}}),
        ("output_item.added", {"output_index": 0, "item": item}),
        *(
            ("output_text.delta", {**place, "delta": it, "obfuscation": noise(-len(it) % 16)})
            for it in tokens
        ),
        ("output_item.done", {"output_index": 0, "item": done}),
        ("completed", {"response": {"id": "resp_1", "status": "completed", "output": [done]}}),
    ]
    for number, (kind, event) in enumerate(events):
        yield named({"type": f"response.{kind}", "sequence_number": number, **event})


def anthropic_events(tokens: list[str]) -> Iterator[Json]:
    yield {"type": "message_start", "message": {"id": "msg_1", "type": "message", "content": []}}
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    for token in tokens:
        yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": token}}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 9}}
    yield {"type": "message_stop"}


def anthropic(tokens: list[str]) -> Iterator[bytes]:
    return (named(it)[:-3] + b" " * RANDOM.randrange(16) + b"}\n\n" for it in anthropic_events(tokens))


def invoke(tokens: list[str]) -> Iterator[bytes]:
    for event in anthropic_events(tokens):
        yield aws("chunk", {"bytes": base64.b64encode(compact(event).encode()).decode()})


def converse(tokens: list[str]) -> Iterator[bytes]:
    yield aws("messageStart", {"role": "assistant"})
    yield from (aws("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": it}}) for it in tokens)
    yield aws("contentBlockStop", {"contentBlockIndex": 0})
    yield aws("messageStop", {"stopReason": "end_turn"})


def gemini(tokens: list[str]) -> Iterator[bytes]:
    for count, token in enumerate(tokens, 1):
        finish = {"finishReason": "STOP"} if count == len(tokens) else {}
        candidate = {"content": {"parts": [{"text": token}], "role": "model"}, **finish, "index": 0}
        usage = {"promptTokenCount": 9, "candidatesTokenCount": count, "totalTokenCount": 9 + count}
        yield data({"candidates": [candidate], "usageMetadata": usage, "responseId": "w1peaMz6INOvnvgP"})


def interactions(tokens: list[str]) -> Iterator[bytes]:
    events: list[tuple[str, Json]] = [
        ("interaction.created", {"interaction": {"id": "1", "status": "in_progress"}}),
        ("step.start", {"index": 0, "step": {"type": "model_output"}}),
        *(("step.delta", {"index": 0, "delta": {"type": "text", "text": token}}) for token in tokens),
        ("step.stop", {"index": 0}),
        ("interaction.completed", {"interaction": {"id": "1", "status": "completed"}}),
    ]
    return (named({**event, "event_type": kind}, "event_type") for kind, event in events)


def cohere(tokens: list[str]) -> Iterator[bytes]:
    def content(step: str, value: Json) -> bytes:
        return named({"type": f"content-{step}", "index": 0, "delta": {"message": {"content": value}}})

    yield from (named({"type": "message-start"}), content("start", {"type": "text", "text": ""}))
    yield from (content("delta", {"text": token}) for token in tokens)
    yield named({"type": "content-end", "index": 0})
    yield named({"type": "message-end", "delta": {"finish_reason": "COMPLETE"}})


def ollama(tokens: list[str]) -> Iterator[bytes]:
    for count, token in enumerate([*tokens, ""]):
        head = {"model": "bench", "created_at": f"2026-01-01T00:00:00.{RANDOM.randrange(10**9)}Z"}
        line = {**head, "message": {"role": "assistant", "content": token}, "done": count == len(tokens)}
        yield compact(line).encode() + b"\n"


def llama(tokens: list[str]) -> Iterator[bytes]:
    for count, token in enumerate(tokens, 1):
        yield data({"content": token, "stop": False, "tokens_predicted": count, "tokens_evaluated": 9})
    yield data({"content": "", "stop": True, "stop_type": "eos"})


@dataclass(frozen=True)
class Dialect:
    path: str
    request: Json
    events: Callable[[list[str]], Iterator[bytes]]


STREAMED: Json = {"model": "bench", "stream": True}
CHAT: Json = {**STREAMED, "messages": MESSAGES}
INPUT: Json = {**STREAMED, "input": "Triage the review.", "store": False}

DIALECTS = {
    "openai-chat": Dialect("/v1/chat/completions", CHAT, chat),
    "openai-responses": Dialect("/v1/responses", INPUT, responses),
    "anthropic": Dialect("/v1/messages", CHAT, anthropic),
    "gemini": Dialect(
        "/v1/models/bench:streamGenerateContent", {"contents": [{"parts": [{"text": "Triage."}]}]}, gemini
    ),
    "gemini-interactions": Dialect("/v1beta/interactions", INPUT, interactions),
    "bedrock-converse": Dialect(
        "/model/bench/converse-stream",
        {"messages": [{"role": "user", "content": [{"text": "Triage."}]}]},
        converse,
    ),
    "bedrock-invoke": Dialect(
        "/model/bench/invoke-with-response-stream",
        {"anthropic_version": "bedrock-2023-05-31", "messages": MESSAGES},
        invoke,
    ),
    "cohere": Dialect("/v2/chat", CHAT, cohere),
    "ollama": Dialect("/api/chat", CHAT, ollama),
    "llama-completion": Dialect("/completion", {**STREAMED, "prompt": "Triage the review."}, llama),
}
