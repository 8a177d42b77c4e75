"""Cohere's v2 chat."""

import json
from collections.abc import Iterator
from itertools import takewhile

from .provider import Provider, need, need_results, new_id
from .schemas import check_cohere
from .script import INPUT_TOKENS, OUTPUT_TOKENS, Cue, Heard, Json, Turn, deltas

_FINISH_REASONS = {"stop": "COMPLETE", "length": "MAX_TOKENS"}
PLAN = "I will use a tool."


class Cohere(Provider):
    route = r"/v2/chat"
    event_name = "type"

    def read(self, heard: Heard) -> None:
        body = heard.body
        heard.streamed = body.get("stream", False)
        heard.tools = [tool["function"]["name"] for tool in body.get("tools", [])]
        need(body.get("tool_choice", "NONE") in ("NONE", "REQUIRED"), "unknown tool_choice")
        heard.forces_tool = body.get("tool_choice") == "REQUIRED"
        if output := body.get("response_format"):
            need(output["type"] == "json_object", "unknown response_format")
            need(not heard.tools and "documents" not in body, "response_format cannot go with tools")
            heard.schema = output.get("json_schema")
        if heard.schema:
            check_cohere(heard.schema)
        messages = body["messages"]
        need(messages[-1]["role"] in ("user", "tool"), "the last turn must not be the model's")
        for index, message in enumerate(messages):
            calls = message.get("tool_calls", [])
            need(message.get("content") or calls, "a message needs content or calls")
            need(
                all(isinstance(json.loads(call["function"]["arguments"]), dict) for call in calls),
                "no object",
            )
            if message["role"] != "tool":
                results = takewhile(lambda later: later["role"] == "tool", messages[index + 1 :])
                need_results([call["id"] for call in calls], [result["tool_call_id"] for result in results])

    def reply(self, heard: Heard, turn: Turn) -> Json:
        words = {"thinking": turn.reasoning, "text": turn.text}
        content = [{"type": kind, kind: text} for kind, text in words.items() if text]
        message: Json = {"role": "assistant"} | ({"content": content} if content else {})
        for call in turn.calls:
            function = {"name": call.name, "arguments": call.arguments}
            message.setdefault("tool_calls", []).append(
                {"id": new_id(call.name), "type": "function", "function": function}
            )
        if turn.calls and not turn.reasoning:
            message["tool_plan"] = PLAN
        tokens = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        calls = turn.calls and turn.ending == "stop"
        return {
            "id": new_id("chat"),
            "message": message,
            "finish_reason": "TOOL_CALL" if calls else _FINISH_REASONS[turn.ending],
            "usage": {"billed_units": tokens, "tokens": tokens},
        }

    def stream(self, heard: Heard, reply: Json) -> Iterator[Json | Cue | str]:
        message = reply.pop("message")
        empty = {"role": "assistant", "content": [], "tool_plan": "", "tool_calls": [], "citations": []}
        yield {"id": reply.pop("id"), **_event("message-start", **empty)}
        for index, block in enumerate(message.get("content", [])):
            yield from _content_events(index, block["type"], block[block["type"]])
        yield from deltas(
            message.get("tool_plan", ""), lambda piece: _event("tool-plan-delta", tool_plan=piece)
        )
        for index, call in enumerate(message.get("tool_calls", [])):
            yield from _call_events(index, call)
        yield {"type": "message-end", "delta": reply}
        yield "data: [DONE]\n\n"

    def error(self, message: str) -> Json:
        return {"message": message}


def _event(kind: str, **message: object) -> Json:
    return {"type": kind, "delta": {"message": message}}


def _content_events(index: int, kind: str, text: str) -> Iterator[Json | Cue]:
    place = {"index": index}
    yield _event("content-start", content={"type": kind, kind: ""}) | place
    yield from deltas(text, lambda piece: _event("content-delta", content={kind: piece}) | place)
    yield {"type": "content-end", "index": index}


def _call_events(index: int, call: Json) -> Iterator[Json | Cue]:
    def delta(piece: str) -> Json:
        return _event("tool-call-delta", tool_calls={"function": {"arguments": piece}}) | {"index": index}

    begun = call | {"function": call["function"] | {"arguments": ""}}
    yield _event("tool-call-start", tool_calls=begun) | {"index": index}
    yield from deltas(call["function"]["arguments"], delta)
    yield {"type": "tool-call-end", "index": index}
