"""Gemini Interactions."""

import json
from collections.abc import Iterator

from .provider import Provider, need, need_results, new_id, sign
from .schemas import check_gemini_json
from .script import INPUT_TOKENS, OUTPUT_TOKENS, Cue, Heard, Json, Turn, deltas

_STEPS = {"user_input", "model_output", "thought", "function_call", "function_result"}


class Interactions(Provider):
    route = r"/interactions"
    event_name = "event_type"

    def __init__(self) -> None:
        self.stored: dict[str, list[Json]] = {}
        self.signatures: set[str] = set()
        self.signature_before: dict[str, str] = {}

    def read(self, heard: Heard) -> None:
        body = heard.body
        heard.streamed = body.get("stream", False)
        heard.tools = [tool["name"] for tool in body.get("tools", [])]
        choice = body.get("generation_config", {}).get("tool_choice", "auto")
        allowed = {"mode": choice} if isinstance(choice, str) else choice["allowed_tools"]
        heard.forces_tool = allowed["mode"] == "any"
        need(set(allowed.get("tools", [])) <= set(heard.tools), "unknown allowed tool")
        formats = body.get("response_format", [])
        for output in formats if isinstance(formats, list) else [formats]:
            if "schema" in output:
                need(output["mime_type"] == "application/json", "a schema needs application/json")
                heard.schema = output["schema"]
                check_gemini_json(output["schema"])

        steps = self._steps(body)
        need(steps[-1]["type"] in ("user_input", "function_result"), "the last step must not be the model's")
        calls = [step for step in steps if step["type"] == "function_call"]
        results = [step["call_id"] for step in steps if step["type"] == "function_result"]
        need_results([call["id"] for call in calls], results)
        need(all(isinstance(call["arguments"], dict) for call in calls), "arguments must be an object")
        signatures = {step["signature"] for step in steps if step["type"] == "thought"}
        need(signatures <= self.signatures, "corrupted thought signature")
        owed = {self.signature_before[call["id"]] for call in calls if call["id"] in self.signature_before}
        need(owed <= signatures, "a call is missing its thought")

    def _steps(self, body: Json) -> list[Json]:
        """The whole conversation, with what is stored of it."""
        previous = body.get("previous_interaction_id")
        need(previous is None or previous in self.stored, f"interaction {previous} not found")
        given = body["input"]
        given = [{"type": "text", "text": given}] if isinstance(given, str) else given
        given = [given] if isinstance(given, dict) else given
        kinds = {item["type"] for item in given}
        need(kinds <= _STEPS or not kinds & _STEPS, "input cannot mix steps and content")
        steps = given if kinds <= _STEPS else [{"type": "user_input", "content": given}]
        return [*self.stored.get(previous or "", []), *steps]

    def reply(self, heard: Heard, turn: Turn) -> Json:
        steps: list[Json] = []
        if turn.text:
            steps.append({"type": "model_output", "content": [{"type": "text", "text": turn.text}]})
        for call in turn.calls:
            step = {"type": "function_call", "id": new_id("call"), "name": call.name}
            steps.append(step | {"arguments": json.loads(call.arguments)})
        if turn.reasoning:
            signature = sign(new_id("thought"))
            self.signatures.add(signature)
            self.signature_before |= {step["id"]: signature for step in steps if "id" in step}
            summary = [{"type": "text", "text": turn.reasoning}]
            steps.insert(0, {"type": "thought", "signature": signature, "summary": summary})
        whole = "requires_action" if turn.calls else "completed"
        reply: Json = {
            "id": new_id("interaction"),
            "object": "interaction",
            "model": heard.body["model"],
            "status": "incomplete" if turn.ending == "length" else whole,
            "steps": steps,
            "usage": {
                "total_input_tokens": INPUT_TOKENS,
                "total_output_tokens": OUTPUT_TOKENS,
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }
        if heard.body.get("store", True):
            self.stored[reply["id"]] = self._steps(heard.body) + steps
        return reply

    def stream(self, heard: Heard, reply: Json) -> Iterator[Json | Cue | str]:
        head = {key: reply[key] for key in ("id", "object", "model")}
        yield {"event_type": "interaction.created", "interaction": head | {"status": "in_progress"}}
        for index, step in enumerate(reply["steps"]):
            yield from _step_events(index, step)
        ended = head | {"status": reply["status"], "usage": reply["usage"]}
        yield {"event_type": "interaction.completed", "interaction": ended}
        yield "event: done\ndata: [DONE]\n\n"

    def error(self, message: str) -> Json:
        return {"error": {"code": "invalid_request", "message": message}}


def _step_events(index: int, step: Json) -> Iterator[Json | Cue]:
    def event(kind: str, **fields: object) -> Json:
        return {"event_type": f"step.{kind}", "index": index, **fields}

    def delta(kind: str, **fields: object) -> Json:
        return event("delta", delta={"type": kind, **fields})

    match step["type"]:
        case "thought":
            yield event("start", step={"type": "thought"})
            summary = step["summary"][0]
            yield from deltas(
                summary["text"], lambda piece: delta("thought_summary", content=summary | {"text": piece})
            )
            yield delta("thought_signature", signature=step["signature"])
        case "model_output":
            yield event("start", step={"type": "model_output"})
            yield from deltas(step["content"][0]["text"], lambda piece: delta("text", text=piece))
        case _:
            yield event("start", step=step | {"arguments": {}})
            arguments = json.dumps(step["arguments"], ensure_ascii=False)
            yield from deltas(arguments, lambda piece: delta("arguments_delta", arguments=piece))
    yield event("stop")
