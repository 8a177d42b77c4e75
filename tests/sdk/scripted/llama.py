"""llama.cpp's own /completion."""

from collections.abc import Iterator

from .provider import Provider, need
from .script import INPUT_TOKENS, OUTPUT_TOKENS, Cue, Heard, Json, Turn, deltas


class LlamaCompletion(Provider):
    route = r"/completion"

    def read(self, heard: Heard) -> None:
        body = heard.body
        need(isinstance(body["prompt"], str | list), "prompt must be a string or a list")
        need(not ("json_schema" in body and "grammar" in body), "json_schema excludes grammar")
        heard.streamed, heard.schema = body.get("stream", False), body.get("json_schema")

    def reply(self, heard: Heard, turn: Turn) -> Json:
        return {
            "index": 0,
            "content": turn.text,
            "stop": True,
            "model": "llama",
            "tokens_predicted": OUTPUT_TOKENS,
            "tokens_evaluated": INPUT_TOKENS,
            "stop_type": "limit" if turn.ending == "length" else "eos",
            "stopping_word": "",
        }

    def stream(self, heard: Heard, reply: Json) -> Iterator[Json | Cue]:
        yield from deltas(reply["content"], lambda piece: {"index": 0, "content": piece, "stop": False})
        yield reply | {"content": ""}
