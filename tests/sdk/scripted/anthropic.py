"""Anthropic Messages, also on Vertex."""

import json
from collections.abc import Iterator

from .provider import Provider, need, need_results, new_id, sign
from .schemas import check_anthropic
from .script import INPUT_TOKENS, OUTPUT_TOKENS, Cue, Heard, Json, Turn, deltas

_STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "refusal": "refusal"}


class Anthropic(Provider):
    route = r"/v1/messages|:(stream)?[rR]awPredict"
    event_name = "type"

    def read(self, heard: Heard) -> None:
        body = heard.body
        need("anthropic-version" in heard.headers or "anthropic_version" in body, "the version is required")
        need("max_tokens" in body, "max_tokens is required")
        heard.streamed = body.get("stream", False)
        heard.tools = [tool["name"] for tool in body.get("tools", [])]
        choice = body.get("tool_choice", {"type": "auto"})
        heard.forces_tool = choice["type"] in ("tool", "any")
        need(choice["type"] != "tool" or choice["name"] in heard.tools, "unknown tool_choice")
        thinks = body.get("thinking", {}).get("type") == "enabled"
        need(not (thinks and heard.forces_tool), "thinking cannot be enabled when a tool is forced")
        for tool in body.get("tools", []):
            need(tool["input_schema"].get("type") == "object", "input_schema must be an object")
            if tool.get("strict"):
                check_anthropic(tool["input_schema"])
        if output := body.get("output_config", {}).get("format") or body.get("output_format"):
            heard.schema = output["schema"]
            check_anthropic(output["schema"])
        _check_messages(body, thinks)

    def reply(self, heard: Heard, turn: Turn) -> Json:
        content: list[Json] = []
        if turn.reasoning:
            signature = _signature(heard.body, len(heard.body["messages"]), turn.reasoning)
            content.append({"type": "thinking", "thinking": turn.reasoning, "signature": signature})
        if turn.text:
            content.append({"type": "text", "text": turn.text})
        for call in turn.calls:
            block: Json = {"type": "tool_use", "id": new_id("toolu"), "name": call.name}
            # A stream carries the arguments as text, which need not be JSON.
            content.append(
                block | {"input": call.arguments if heard.streamed else json.loads(call.arguments)}
            )
        return {
            "id": new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": heard.body.get("model", "claude"),
            "content": content,
            "stop_reason": "tool_use" if turn.calls and turn.ending == "stop" else _STOP_REASONS[turn.ending],
            "stop_sequence": None,
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
        }

    def stream(self, heard: Heard, reply: Json) -> Iterator[Json | Cue]:
        begun = {"content": [], "stop_reason": None, "usage": reply["usage"] | {"output_tokens": 1}}
        yield {"type": "message_start", "message": reply | begun}
        yield {"type": "ping"}
        for index, block in enumerate(reply["content"]):
            yield from _block_events(index, block)
        ending = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": OUTPUT_TOKENS}}
        yield {"type": "message_stop"}

    def error(self, message: str) -> Json:
        return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}


def _blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _signature(body: Json, turn: int, thinking: str) -> str:
    """It covers the system prompt, the tools and all earlier messages."""
    earlier = [(message["role"], _blocks(message["content"])) for message in body["messages"][:turn]]
    return sign(_blocks(body.get("system", [])), body.get("tools", []), earlier, thinking)


def _check_messages(body: Json, thinks: bool) -> None:
    need(body["messages"][-1]["role"] == "user", "this model does not support prefill")
    need(all(block["text"].strip() for block in _blocks(body.get("system", []))), "empty system block")
    calls: list[str] = []
    for turn, message in enumerate(body["messages"]):
        need(message["role"] in ("user", "assistant"), "unknown role")
        blocks = _blocks(message["content"])
        need(blocks, "content cannot be empty")
        need(blocks[-1]["type"] != "thinking", "a turn cannot end in thinking")
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        need_results(calls, results)
        need(all(block["type"] == "tool_result" for block in blocks[: len(results)]), "results come first")
        calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if thinks and calls and turn == len(body["messages"]) - 2:
            need(blocks[0]["type"] == "thinking", "a turn with calls must start with its thinking")
        for block in blocks:
            match block["type"]:
                case "text":
                    need(block["text"].strip(), "a text block cannot be empty")
                case "tool_use":
                    need(isinstance(block["input"], dict), "input must be an object")
                case "thinking":
                    need(block["signature"] == _signature(body, turn, block["thinking"]), "invalid signature")


def _block_events(index: int, block: Json) -> Iterator[Json | Cue]:
    def delta(kind: str, **fields: str) -> Json:
        return {"type": "content_block_delta", "index": index, "delta": {"type": f"{kind}_delta", **fields}}

    def start(**empty: object) -> Json:
        return {"type": "content_block_start", "index": index, "content_block": block | empty}

    match block["type"]:
        case "thinking":
            yield start(thinking="", signature="")
            yield from deltas(block["thinking"], lambda piece: delta("thinking", thinking=piece))
            yield delta("signature", signature=block["signature"])
        case "text":
            yield start(text="")
            yield from deltas(block["text"], lambda piece: delta("text", text=piece))
        case _:
            yield start(input={})
            yield delta("input_json", partial_json="")
            yield from deltas(block["input"], lambda piece: delta("input_json", partial_json=piece))
    yield {"type": "content_block_stop", "index": index}
