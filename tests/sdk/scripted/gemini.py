"""Gemini generateContent, also on Vertex."""

import json
from collections.abc import Iterator
from itertools import zip_longest

from .provider import Provider, encode, need, need_results, new_id, sign
from .schemas import camel, check_gemini_dialect, check_gemini_json
from .script import INPUT_TOKENS, OUTPUT_TOKENS, Cue, Heard, Json, Turn, deltas

_FINISH_REASONS = {"stop": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}


class Gemini(Provider):
    route = r":(streamG|g)enerateContent"

    def __init__(self) -> None:
        self.signatures = {"skip_thought_signature_validator"}

    def read(self, heard: Heard) -> None:
        body = camel(heard.body)
        config = camel(body.get("generationConfig", {}))
        heard.streamed, heard.candidates = ":stream" in heard.path, config.get("candidateCount", 1)
        if "cachedContent" in body:
            beside = body.keys() & {"systemInstruction", "tools", "toolConfig"}
            need(not beside, f"cachedContent cannot be used with {beside}")

        for tool in body.get("tools", []):
            for function in camel(tool).get("functionDeclarations", []):
                heard.tools.append(function["name"])
                _schema(camel(function), "parameters", "parametersJsonSchema")
        calling = camel(camel(body.get("toolConfig", {})).get("functionCallingConfig", {}))
        heard.forces_tool = calling.get("mode") == "ANY"
        need(set(calling.get("allowedFunctionNames", [])) <= set(heard.tools), "unknown allowed function")

        heard.schema = _schema(config, "responseSchema", "responseJsonSchema")
        json_mode = config.get("responseMimeType") == "application/json"
        need(json_mode or heard.schema is None, "a schema needs the MIME type application/json")
        need(not (json_mode and heard.forces_tool), "a forced call cannot be used with a JSON response")
        self._check_contents(body["contents"])

    def _check_contents(self, contents: list[Json]) -> None:
        need(contents[-1].get("role") != "model", "the last turn must not be the model's")
        calls: list[str] = []
        for content in contents:
            need(content.get("role", "user") in ("user", "model"), "unknown role")
            parts = [camel(part) for part in content["parts"]]
            need(parts, "parts cannot be empty")
            results = [part["functionResponse"] for part in parts if "functionResponse" in part]
            need_results(calls, [_identity(result) for result in results])
            need(not results or "functionResponse" in parts[-1], "text cannot follow a functionResponse")
            need(all(isinstance(result["response"], dict) for result in results), "response is an object")
            called = [part for part in parts if "functionCall" in part]
            need(not called or "thoughtSignature" in called[0], "a call is missing its thought signature")
            signatures = {part["thoughtSignature"] for part in parts if "thoughtSignature" in part}
            need(signatures <= self.signatures, "corrupted thought signature")
            calls = [_identity(part["functionCall"]) for part in called]

    def reply(self, heard: Heard, turn: Turn) -> Json:
        return {
            "candidates": [self._candidate(index, each) for index, each in enumerate(turn.candidates)],
            "usageMetadata": {
                "promptTokenCount": INPUT_TOKENS,
                "candidatesTokenCount": OUTPUT_TOKENS,
                "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
            },
            "modelVersion": "gemini",
            "responseId": new_id("response"),
        }

    def _candidate(self, index: int, turn: Turn) -> Json:
        thoughts: list[Json] = [{"text": turn.reasoning, "thought": True}] if turn.reasoning else []
        texts: list[Json] = [{"text": turn.text}] if turn.text else []
        calls: list[Json] = [
            {"functionCall": {"id": new_id("call"), "name": call.name, "args": json.loads(call.arguments)}}
            for call in turn.calls
        ]
        for signed in (calls or texts)[:1]:
            signed["thoughtSignature"] = sign(new_id("thought"))
            self.signatures.add(signed["thoughtSignature"])
        content = {"parts": thoughts + texts + calls, "role": "model"}
        return {"content": content, "finishReason": _FINISH_REASONS[turn.ending], "index": index}

    def stream(self, heard: Heard, reply: Json) -> Iterator[Json | Cue]:
        so_far = {"promptTokenCount": INPUT_TOKENS, "totalTokenCount": INPUT_TOKENS}
        for interleaved in zip_longest(*(_candidate_events(each) for each in reply["candidates"])):
            for event in filter(None, interleaved):
                if isinstance(event, Cue):
                    yield event
                else:
                    usage = reply["usageMetadata"] if "finishReason" in event else so_far
                    yield reply | {"candidates": [event], "usageMetadata": usage}

    def error(self, message: str) -> Json:
        return {"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}

    def frame(self, event: Json) -> str:
        return f"data: {encode(event)}\r\n\r\n"


def _identity(call_or_result: Json) -> str:
    return f"{call_or_result['name']} {call_or_result.get('id')}"


def _schema(holder: Json, in_dialect: str, in_json: str) -> Json | None:
    need(not (in_dialect in holder and in_json in holder), f"{in_dialect} excludes {in_json}")
    check_gemini_dialect(holder.get(in_dialect, {}))
    check_gemini_json(holder.get(in_json, {}))
    return holder.get(in_dialect) or holder.get(in_json)


def _candidate_events(candidate: Json) -> Iterator[Json | Cue]:
    def event(part: Json) -> Json:
        return {"content": {"parts": [part], "role": "model"}, "index": candidate["index"]}

    def text_events(part: Json) -> Iterator[Json | Cue]:
        return deltas(part["text"], lambda piece: event(part | {"text": piece}))

    # The signature of a text comes last, on an empty part.
    last = {"text": ""}
    for part in candidate["content"]["parts"]:
        if "text" not in part:
            yield event(part)
            continue
        if "thoughtSignature" in part:
            last["thoughtSignature"] = part.pop("thoughtSignature")
        yield from text_events(part)
    yield event(last) | {"finishReason": candidate["finishReason"]}
