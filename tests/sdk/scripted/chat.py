"""OpenAI Chat Completions. A model named deepseek, gemini or qwen adds that server's demands."""

import json
from collections.abc import Iterator
from itertools import takewhile, zip_longest

from .provider import Provider, encode, need, need_results, new_id, sign
from .schemas import check_openai_strict
from .script import INPUT_TOKENS, OUTPUT_TOKENS, Cue, Heard, Json, Turn, deltas, plain


class Chat(Provider):
    route = r"/chat/completions"

    def __init__(self) -> None:
        self.reasoning_before: dict[str, str] = {}

    def read(self, heard: Heard) -> None:
        body = heard.body
        heard.streamed, heard.candidates = body.get("stream", False), body.get("n", 1)
        need(heard.streamed or "stream_options" not in body, "stream_options needs stream")
        need(body.get("store") or "metadata" not in body, "metadata needs store")

        functions = [tool["function"] for tool in body.get("tools", [])]
        heard.tools = [function["name"] for function in functions]
        choice = body.get("tool_choice", "auto")
        heard.forces_tool = choice not in ("auto", "none")
        need(heard.tools or "tool_choice" not in body, "tool_choice needs tools")
        need(isinstance(choice, str) or choice["function"]["name"] in heard.tools, "unknown tool_choice")
        for function in functions:
            if function.get("strict"):
                check_openai_strict(function["parameters"])

        output = body.get("response_format", {"type": "text"})
        if output["type"] == "json_object":
            need("json" in encode(body["messages"]).lower(), "the messages must contain the word JSON")
        if output["type"] == "json_schema":
            heard.schema = check_format(output["json_schema"])
        if "deepseek" in body["model"]:
            need(heard.schema is None, "json_schema is unavailable")
            need(not heard.forces_tool, "thinking mode does not support this tool_choice")
        self._check_messages(body["model"], body["messages"])

    def _check_messages(self, model: str, messages: list[Json]) -> None:
        need(messages[-1]["role"] != "assistant", "the last turn must not be the model's")
        if "qwen" in model:
            need(all(message["role"] != "system" for message in messages[1:]), "system must come first")
        for index, message in enumerate(messages):
            if message["role"] == "tool":
                need(isinstance(message["content"], str | list), "a tool's content must be text")
                continue
            calls = message.get("tool_calls") or []
            need(message.get("content") or calls, "a message needs content or calls")
            need(message.get("tool_calls") != [], "tool_calls cannot be empty")
            results = takewhile(lambda later: later["role"] == "tool", messages[index + 1 :])
            need_results([call["id"] for call in calls], [result["tool_call_id"] for result in results])
            for call in calls:
                need(call["type"] == "function", "a call needs its type")
                json.loads(call["function"]["arguments"])  # llama.cpp's templates parse them
            if calls and "deepseek" in model:
                reasoning = self.reasoning_before[calls[0]["id"]]
                need(message.get("reasoning_content", "") == reasoning, "reasoning_content must come back")
            if calls and "gemini" in model:
                need(calls[0].get("extra_content") == _signature(calls[0]["id"]), "bad thought_signature")

    def reply(self, heard: Heard, turn: Turn) -> Json:
        return {
            "id": new_id("chatcmpl"),
            "object": "chat.completion",
            "created": 1,
            "model": heard.body["model"],
            "choices": [
                {"index": index, **self._choice(heard, candidate)}
                for index, candidate in enumerate(turn.candidates)
            ],
            "usage": {
                "prompt_tokens": INPUT_TOKENS,
                "completion_tokens": OUTPUT_TOKENS,
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }

    def _choice(self, heard: Heard, turn: Turn) -> Json:
        message: Json = {"role": "assistant", "content": None, "refusal": None}
        message["refusal" if turn.ending == "refusal" else "content"] = turn.text or None
        if turn.reasoning:
            message["reasoning_content"] = turn.reasoning
        for call in turn.calls:
            function = {"name": call.name, "arguments": call.arguments}
            made: Json = {"id": new_id("call"), "type": "function", "function": function}
            if "gemini" in heard.body["model"] and "tool_calls" not in message:
                made["extra_content"] = _signature(made["id"])
            self.reasoning_before[made["id"]] = plain(turn.reasoning)
            message.setdefault("tool_calls", []).append(made)
        finish = "length" if turn.ending == "length" else "tool_calls" if turn.calls else "stop"
        return {"message": message, "logprobs": None, "finish_reason": finish}

    def stream(self, heard: Heard, reply: Json) -> Iterator[Json | Cue | str]:
        chunk = reply | {"object": "chat.completion.chunk", "usage": None}
        for interleaved in zip_longest(*(_choice_events(choice) for choice in reply["choices"])):
            for event in filter(None, interleaved):
                yield event if isinstance(event, Cue) else chunk | {"choices": [event]}
        if heard.body.get("stream_options", {}).get("include_usage"):
            yield chunk | {"choices": [], "usage": reply["usage"]}
        yield "data: [DONE]\n\n"


def check_format(output: Json) -> Json:
    """The schema of a `json_schema` format, here and in Responses."""
    name, schema = output["name"], dict(output["schema"])
    need(name.isascii() and name.replace("_", "").replace("-", "").isalnum(), f"invalid name {name!r}")
    if output.get("strict"):
        check_openai_strict(schema)
    return schema


def _signature(call_id: str) -> Json:
    return {"google": {"thought_signature": sign(call_id)}}


def _choice_events(choice: Json) -> Iterator[Json | Cue]:
    def event(delta: Json, finish: str | None = None) -> Json:
        return {"index": choice["index"], "delta": delta, "finish_reason": finish}

    def text_events(key: str) -> Iterator[Json | Cue]:
        return deltas(choice["message"].get(key) or "", lambda piece: event({key: piece}))

    def call_events(index: int, call: Json) -> Iterator[Json | Cue]:
        function = call["function"]
        yield event({"tool_calls": [call | {"index": index, "function": function | {"arguments": ""}}]})
        yield from deltas(
            function["arguments"],
            lambda piece: event({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}),
        )

    yield event({"role": "assistant", "content": None if choice["message"]["content"] is None else ""})
    for key in ("reasoning_content", "refusal", "content"):
        yield from text_events(key)
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        yield from call_events(index, call)
    yield event({}, choice["finish_reason"])
