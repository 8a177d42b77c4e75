"""OpenAI Responses."""

from collections.abc import Iterator
from itertools import count, pairwise

from .chat import check_format
from .provider import Provider, need, need_results, new_id, sign
from .schemas import check_openai_strict
from .script import INPUT_TOKENS, OUTPUT_TOKENS, Cue, Heard, Json, Turn, deltas


class Responses(Provider):
    route = r"/responses"
    event_name = "type"

    def __init__(self) -> None:
        self.stored: dict[str, list[Json]] = {}
        self.partners: dict[str, str] = {}
        """The item that followed each reasoning item."""

    def read(self, heard: Heard) -> None:
        body = heard.body
        heard.streamed = body.get("stream", False)
        heard.tools = [tool["name"] for tool in body.get("tools", [])]
        choice = body.get("tool_choice", "auto")
        heard.forces_tool = choice not in ("auto", "none")
        need(isinstance(choice, str) or choice["name"] in heard.tools, "unknown tool_choice")
        for tool in body.get("tools", []):
            if tool.get("strict"):
                check_openai_strict(tool["parameters"])
        output = body.get("text", {}).get("format", {"type": "text"})
        if output["type"] == "json_schema":
            heard.schema = check_format(output)

        items = self._items(body)
        need(items[-1].get("role") != "assistant", "the last turn must not be the model's")
        ids = [item.get("id") for item in items]
        need(all(ids.count(each) == 1 for each in ids if each), "an item is given twice")
        for reasoning, partner in self.partners.items():
            apart = (reasoning in ids or partner in ids) and (reasoning, partner) not in pairwise(ids)
            # An item that is sent without its id is not looked up.
            need(
                not apart or (reasoning, None) in pairwise(ids),
                "a reasoning item must be followed by its partner",
            )
        calls, results = (
            [item["call_id"] for item in items if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        need_results(calls, results)

    def _items(self, body: Json) -> list[Json]:
        """The whole conversation, with what is stored of it."""
        previous = body.get("previous_response_id")
        need(previous is None or previous in self.stored, f"response {previous} not found")
        items = list(self.stored.get(previous or "", []))
        stored = {item["id"]: item for past in self.stored.values() for item in past if "id" in item}
        given: list[Json] = body["input"]
        if isinstance(body["input"], str):
            given = [{"role": "user", "content": body["input"]}]
        for item in given:
            if item.get("type") == "reasoning" and item.get("encrypted_content"):
                need(item["encrypted_content"] == sign(item["id"]), "encrypted_content cannot be verified")
                need("summary" in item, "a reasoning item needs its summary")
            elif item.get("type") in ("reasoning", "item_reference"):
                need(body.get("store", True) and item["id"] in stored, f"item {item['id']} not found")
                item = stored[item["id"]]
            elif isinstance(item.get("content"), list):
                side = ("output_", "refusal") if item["role"] == "assistant" else ("input_",)
                need(all(part["type"].startswith(side) for part in item["content"]), "wrong type of part")
            items.append(item)
        return items

    def reply(self, heard: Heard, turn: Turn) -> Json:
        status = "incomplete" if turn.ending == "length" else "completed"
        output: list[Json] = []
        if turn.text:
            part: Json = {"type": "output_text", "text": turn.text, "annotations": []}
            if turn.ending == "refusal":
                part = {"type": "refusal", "refusal": turn.text}
            message = {"id": new_id("msg"), "type": "message", "role": "assistant", "content": [part]}
            output.append(message | {"status": status})
        for call in turn.calls:
            made = {"id": new_id("fc"), "type": "function_call", "call_id": new_id("call"), "status": status}
            output.append(made | {"name": call.name, "arguments": call.arguments})
        if turn.reasoning:
            own = new_id("rs")
            self.partners[own] = output[0]["id"] if output else ""
            summary = [{"type": "summary_text", "text": turn.reasoning}]
            reasoning = {"id": own, "type": "reasoning", "summary": summary, "encrypted_content": sign(own)}
            output.insert(0, reasoning)
        reply: Json = {
            "id": new_id("resp"),
            "object": "response",
            "created_at": 1,
            "model": heard.body["model"],
            "status": status,
            "error": None,
            "incomplete_details": {"reason": "max_output_tokens"} if status == "incomplete" else None,
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": heard.body.get("tool_choice", "auto"),
            "tools": heard.body.get("tools", []),
            "usage": {
                "input_tokens": INPUT_TOKENS,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens": OUTPUT_TOKENS,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }
        if heard.body.get("store", True):
            self.stored[reply["id"]] = self._items(heard.body) + output
        return reply

    def stream(self, heard: Heard, reply: Json) -> Iterator[Json | Cue]:
        begun: Json = {
            **reply,
            "status": "in_progress",
            "incomplete_details": None,
            "output": [],
            "usage": None,
        }
        events: list[Json | Cue] = [
            _event("created", response=begun),
            _event("in_progress", response=begun),
            *(event for index, item in enumerate(reply["output"]) for event in _item_events(index, item)),
            _event(reply["status"], response=reply),
        ]
        numbers = count()
        for event in events:
            yield event if isinstance(event, Cue) else event | {"sequence_number": next(numbers)}


def _event(kind: str, **fields: object) -> Json:
    return {"type": f"response.{kind}", **fields}


def _item_events(index: int, item: Json) -> Iterator[Json | Cue]:
    def grow(kind: str, whole: Json, key: str, place: Json) -> Iterator[Json | Cue]:
        yield from deltas(whole[key], lambda piece: _event(f"{kind}.delta", **place, delta=piece))
        yield _event(f"{kind}.done", **place, **{key: whole[key]})

    def part_events(holder: str, kind: str, part: Json, place: Json) -> Iterator[Json | Cue]:
        key = "refusal" if kind == "refusal" else "text"
        yield _event(f"{holder}.added", **place, part=part | {key: ""})
        yield from grow(kind, part, key, place)
        yield _event(f"{holder}.done", **place, part=part)

    place = {"item_id": item["id"], "output_index": index}
    begun: Json
    if item["type"] == "function_call":
        begun = {"arguments": "", "status": "in_progress"}
        events = grow("function_call_arguments", item, "arguments", place)
    elif item["type"] == "reasoning":
        begun = {"summary": [], "encrypted_content": sign("unfinished")}
        part, place = item["summary"][0], place | {"summary_index": 0}
        events = part_events("reasoning_summary_part", "reasoning_summary_text", part, place)
    else:
        begun = {"content": [], "status": "in_progress"}
        part = item["content"][0]
        events = part_events("content_part", part["type"], part, place | {"content_index": 0})
    yield _event("output_item.added", output_index=index, item=item | begun)
    yield from events
    yield _event("output_item.done", output_index=index, item=item)
