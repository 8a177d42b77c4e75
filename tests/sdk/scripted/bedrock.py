"""Bedrock's Converse, and Anthropic's Messages through InvokeModel."""

import base64
import json
from collections.abc import Iterator

from . import aws
from .anthropic import Anthropic
from .provider import Provider, encode, need, need_results, new_id, sign
from .schemas import check_anthropic
from .script import INPUT_TOKENS, OUTPUT_TOKENS, Cue, Heard, Json, Turn, deltas

_STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "refusal": "guardrail_intervened"}


class Invoke(Anthropic):
    route = r"/model/[^/]+/invoke(-with-response-stream)?"
    stream_type = aws.STREAM_TYPE

    def read(self, heard: Heard) -> None:
        super().read(heard)
        aws.read_path(heard)

    def error(self, message: str) -> Json:
        return {"message": message}

    def frame(self, event: Json) -> bytes:
        return aws.event("chunk", {"bytes": base64.b64encode(encode(event).encode()).decode()})


class Converse(Provider):
    route = r"/model/[^/]+/converse(-stream)?"
    stream_type = aws.STREAM_TYPE

    def read(self, heard: Heard) -> None:
        model, body = aws.read_path(heard), heard.body
        config = body.get("toolConfig", {})
        heard.tools = [tool["toolSpec"]["name"] for tool in config.get("tools", [])]
        for tool in config.get("tools", []):
            need(tool["toolSpec"]["inputSchema"]["json"].get("type") == "object", "input must be an object")
        choice = config.get("toolChoice", {})
        heard.forces_tool = "tool" in choice or "any" in choice
        need("tool" not in choice or choice["tool"]["name"] in heard.tools, "unknown toolChoice")
        need("tool" not in choice or "claude" in model or "nova" in model, "toolChoice is not supported")
        if output := body.get("outputConfig", {}).get("textFormat"):
            need(output["type"] == "json_schema", "unknown format")
            heard.schema = schema = json.loads(output["structure"]["jsonSchema"]["schema"])
            check_anthropic(schema)
        _check_messages(body, bool(heard.tools))

    def reply(self, heard: Heard, turn: Turn) -> Json:
        content: list[Json] = []
        if turn.reasoning:
            signed = {"text": turn.reasoning, "signature": sign(turn.reasoning)}
            content.append({"reasoningContent": {"reasoningText": signed}})
        if turn.text:
            content.append({"text": turn.text})
        for call in turn.calls:
            # A stream carries the arguments as text, which need not be JSON.
            arguments = call.arguments if heard.streamed else json.loads(call.arguments)
            content.append(
                {"toolUse": {"toolUseId": new_id("tooluse"), "name": call.name, "input": arguments}}
            )
        tokens = {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS}
        return {
            "metrics": {"latencyMs": 1},
            "output": {"message": {"content": content, "role": "assistant"}},
            "stopReason": "tool_use" if turn.calls and turn.ending == "stop" else _STOP_REASONS[turn.ending],
            "usage": tokens | {"totalTokens": INPUT_TOKENS + OUTPUT_TOKENS},
        }

    def stream(self, heard: Heard, reply: Json) -> Iterator[Json | Cue]:
        yield {"messageStart": {"role": "assistant"}}
        for index, block in enumerate(reply.pop("output")["message"]["content"]):
            yield from _block_events(index, block)
        yield {"messageStop": {"stopReason": reply.pop("stopReason")}}
        yield {"metadata": reply}

    def error(self, message: str) -> Json:
        return {"message": message}

    def frame(self, event: Json) -> bytes:
        [(name, payload)] = event.items()
        return aws.event(name, payload)


def _check_messages(body: Json, has_tools: bool) -> None:
    roles = [message["role"] for message in body["messages"]]
    need(roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], "roles must alternate")
    calls: list[str] = []
    for message in body["messages"]:
        blocks = message["content"]
        need(blocks and all(len(block) == 1 for block in blocks), "a block has exactly one kind")
        need(all(block.get("text", "-").strip() for block in blocks), "a text cannot be blank")
        results = [block["toolResult"]["toolUseId"] for block in blocks if "toolResult" in block]
        need_results(calls, results)
        need(len(results) in (0, len(blocks)), "results cannot share a turn with other blocks")
        uses = [block["toolUse"] for block in blocks if "toolUse" in block]
        need(has_tools or not uses, "toolConfig must be defined")
        need(all(isinstance(use["input"], dict) for use in uses), "input must be an object")
        calls = [use["toolUseId"] for use in uses]
        for block in blocks:
            if signed := block.get("reasoningContent", {}).get("reasoningText"):
                need(signed["signature"] == sign(signed["text"]), "invalid signature")


def _block_events(index: int, block: Json) -> Iterator[Json | Cue]:
    """Only a call has an event that starts it."""
    place = {"contentBlockIndex": index}

    def delta(**fields: object) -> Json:
        return {"contentBlockDelta": place | {"delta": fields}}

    match block:
        case {"text": text}:
            yield from deltas(text, lambda piece: delta(text=piece))
        case {"toolUse": call}:
            arguments = call.pop("input")
            yield {"contentBlockStart": place | {"start": block}}
            yield from deltas(arguments, lambda piece: delta(toolUse={"input": piece}))
        case {"reasoningContent": {"reasoningText": signed}}:
            yield from deltas(signed["text"], lambda piece: delta(reasoningContent={"text": piece}))
            yield delta(reasoningContent={"signature": signed["signature"]})
    yield {"contentBlockStop": place}
