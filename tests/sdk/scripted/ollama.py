"""Ollama's chat and generate."""

import json
from collections.abc import Iterator
from itertools import takewhile

from .provider import Provider, encode, need, need_results
from .script import INPUT_TOKENS, OUTPUT_TOKENS, Cue, Heard, Json, Turn, deltas


class Ollama(Provider):
    stream_type = "application/x-ndjson"

    def read(self, heard: Heard) -> None:
        heard.streamed = heard.body.get("stream", True)
        output = heard.body.get("format") or "json"
        need(output == "json" or isinstance(output, dict), 'format must be "json" or a schema')
        heard.schema = output if isinstance(output, dict) else None

    def error(self, message: str) -> Json:
        return {"error": message}

    def frame(self, event: Json) -> str:
        return f"{encode(event)}\n"


class OllamaChat(Ollama):
    route = r"/api/chat"

    def read(self, heard: Heard) -> None:
        super().read(heard)
        heard.tools = [tool["function"]["name"] for tool in heard.body.get("tools", [])]
        messages = heard.body["messages"]
        need(messages[-1]["role"] != "assistant", "the last turn must not be the model's")
        for index, message in enumerate(messages):
            need(isinstance(message.get("content", ""), str), "content must be a string")
            if message["role"] != "tool":
                calls = [call["function"] for call in message.get("tool_calls", [])]
                need(all(isinstance(call["arguments"], dict) for call in calls), "arguments are an object")
                results = takewhile(lambda later: later["role"] == "tool", messages[index + 1 :])
                need_results([call["name"] for call in calls], [result["tool_name"] for result in results])

    def reply(self, heard: Heard, turn: Turn) -> Json:
        message: Json = {"role": "assistant", "content": turn.text}
        if turn.reasoning:
            message["thinking"] = turn.reasoning
        for index, call in enumerate(turn.calls):
            function = {"index": index, "name": call.name, "arguments": json.loads(call.arguments)}
            message.setdefault("tool_calls", []).append({"function": function})
        return _head(heard) | {"message": message} | _tail(turn)

    def stream(self, heard: Heard, reply: Json) -> Iterator[Json | Cue]:
        def line(**fields: object) -> Json:
            return _head(heard) | {"message": empty | fields, "done": False}

        empty: Json = {"role": "assistant", "content": ""}
        yield from deltas(reply["message"].get("thinking", ""), lambda piece: line(thinking=piece))
        yield from deltas(reply["message"]["content"], lambda piece: line(content=piece))
        for call in reply["message"].get("tool_calls", []):
            yield line(tool_calls=[call])
        yield reply | {"message": empty}


class OllamaGenerate(Ollama):
    route = r"/api/generate"

    def read(self, heard: Heard) -> None:
        super().read(heard)
        need(isinstance(heard.body["prompt"], str), "prompt must be a string")

    def reply(self, heard: Heard, turn: Turn) -> Json:
        thinking = {"thinking": turn.reasoning} if turn.reasoning else {}
        return _head(heard) | {"response": turn.text} | thinking | _tail(turn)

    def stream(self, heard: Heard, reply: Json) -> Iterator[Json | Cue]:
        line = _head(heard) | {"response": "", "done": False}
        yield from deltas(reply.pop("thinking", ""), lambda piece: line | {"thinking": piece})
        yield from deltas(reply["response"], lambda piece: line | {"response": piece})
        yield reply | {"response": ""}


def _head(heard: Heard) -> Json:
    return {"model": heard.body["model"], "created_at": "2026-01-01T00:00:00Z"}


def _tail(turn: Turn) -> Json:
    return {
        "done": True,
        "done_reason": turn.ending,
        "prompt_eval_count": INPUT_TOKENS,
        "eval_count": OUTPUT_TOKENS,
    }
