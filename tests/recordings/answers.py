"""Finds the answers and the model's turn in each API's replies, without shapegate's help."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from frames import Body, Json, at

Spot = tuple[dict[str, Json], str]


@dataclass
class Answer:
    """The text, or one call's arguments, by the spots that hold it."""

    tool: str | None = None
    pieces: list[Spot] = field(default_factory=list)
    copies: list[Spot] = field(default_factory=list)
    """Each repeats all of it."""
    is_object: bool = False
    """The provider sends it parsed, so it is always JSON."""

    @property
    def text(self) -> str:
        values = [holder.get(key) for holder, key in self.pieces or self.copies[-1:]]
        text = "".join(json.dumps(it) if isinstance(it, dict) else it or "" for it in values)
        return "{}" if self.tool and text in ("", "null") else text

    def put(self, text: str) -> None:
        """Spreads `text` over the pieces."""
        size = -(-len(text) // max(len(self.pieces), 1))
        for number, (holder, key) in enumerate(self.pieces):
            holder[key] = text[number * size : (number + 1) * size]
        for holder, key in self.copies:
            holder[key] = json.loads(text) if self.is_object else text


@dataclass
class Turn:
    text: Answer = field(default_factory=Answer)
    calls: dict[object, Answer] = field(default_factory=dict)
    parts: list[Json] = field(default_factory=list)
    """All that the model said, which a re-ask must carry."""
    text_blocks: int = 0

    @property
    def answers(self) -> list[Answer]:
        """Text beside calls is prose."""
        return list(self.calls.values()) or [self.text]

    def call(self, tool: str, holder: Json, key: str) -> None:
        """A call that comes in one piece, as an object."""
        self.calls[len(self.calls)] = Answer(tool, copies=[(holder, key)], is_object=True)

    def say(self, holder: Json, key: str) -> None:
        if isinstance(holder.get(key), str) and holder[key]:
            self.text.pieces.append((holder, key))

    def add(self, index: object, holder: Json, key: str) -> None:
        """A piece of the call that a stream knows by `index`."""
        if index in self.calls and key in holder:
            self.calls[index].pieces.append((holder, key))


def chat(body: Body, turn: Turn) -> None:
    turn.parts = list(at(body.data, "choices", "delta" if body.streamed else "message"))
    _messages(turn)


def _messages(turn: Turn) -> None:
    for message in turn.parts:
        turn.say(message, "content")
        for chunk in at(message, "content"):
            if isinstance(chunk, dict) and chunk.get("type") == "text":
                turn.say(chunk, "text")
        for function in at(message, "tool_calls", "function"):
            if function.get("name"):
                turn.calls[len(turn.calls)] = Answer(function["name"])
                function.setdefault("arguments", "")
            turn.add(len(turn.calls) - 1, function, "arguments")


def cohere(body: Body, turn: Turn) -> None:
    turn.parts = [*at(body.data, "message"), *at(body.data, "delta", "message")]
    for chunk in at(turn.parts, "content"):
        if body.streamed and "type" not in chunk:
            turn.say(chunk, "text")
    _messages(turn)


def responses(body: Body, turn: Turn) -> None:
    last = [*at(body.data[-1], "response" if body.streamed else "", "output"), *at(body.data, "output")]
    done = [event["item"] for event in body.data if event.get("type") == "response.output_item.done"]
    turn.parts = done or last
    answers: dict[object, Answer] = {}
    for item in [*done, *last]:
        if item["type"] == "function_call":
            name = ".".join(dict.fromkeys(filter(None, [item.get("namespace"), item["name"]])))
            answers[item.get("id")] = turn.calls.setdefault(item["call_id"], Answer(name))
            turn.calls[item["call_id"]].copies.append((item, "arguments"))
        elif item["type"] == "message" and item.get("phase") in (None, "final_answer"):
            answers[item.get("id")] = turn.text
            turn.text.copies += [(part, "text") for part in item["content"] if "text" in part]
            turn.text_blocks += len(item["content"]) * any(item is part for part in turn.parts)
        elif item["type"] in APP_CALLS or item.get("execution") == "client":
            turn.calls[item.get("call_id")] = Answer(item["type"])
    for event in body.data:
        if answer := answers.get(event.get("item_id", ())):
            match event["type"].removeprefix("response."):
                case "output_text.delta" | "function_call_arguments.delta":
                    answer.pieces.append((event, "delta"))
                case "output_text.done":
                    answer.copies.insert(0, (event, "text"))
                case "function_call_arguments.done":
                    answer.copies.insert(0, (event, "arguments"))
                case "content_part.done":
                    answer.copies.insert(0, (event["part"], "text"))


APP_CALLS = ("custom_tool_call", "computer_call", "local_shell_call", "shell_call", "apply_patch_call")


def anthropic(body: Body, turn: Turn) -> None:
    for block in [*at(body.data, "content"), *at(body.data, "message", "content")]:
        turn.parts.append(block)
        turn.say(block, "text")
        turn.text_blocks += block["type"] == "text"
        if block["type"] == "tool_use":
            turn.call(block["name"], block, "input")
    for event in body.data:
        if event.get("type") == "content_block_start":
            turn.parts.append(block := event["content_block"])
            turn.text_blocks += block["type"] == "text"
            if block["type"] == "tool_use":
                turn.calls[event["index"]] = Answer(block["name"])
        elif event.get("type") == "content_block_delta":
            delta = event["delta"]
            turn.parts.append({key: delta.get(key) for key in ("thinking", "signature", "citation")})
            turn.say(delta, "text")
            turn.add(event["index"], delta, "partial_json")


def gemini(body: Body, turn: Turn) -> None:
    turn.parts = list(at(body.data, "candidates", "content", "parts"))
    for part in turn.parts:
        if call := part.get("functionCall"):
            turn.call(call.get("name", ""), call, "args")
        elif not part.get("thought"):
            turn.say(part, "text")
            turn.text_blocks += not body.streamed and bool(part.get("text"))


def converse(body: Body, turn: Turn) -> None:
    turn.parts = list(at(body.data, "output", "message", "content"))
    for block in turn.parts:
        turn.say(block, "text")
        turn.text_blocks += "text" in block
        if (call := block.get("toolUse")) and call.get("type") != "server_tool_use":
            turn.call(call["name"], call, "input")
    texts = set()
    for event in body.data:
        for call in at(event, "start", "toolUse"):
            turn.parts.append(call)
            if call.get("type") != "server_tool_use":
                turn.calls[event["contentBlockIndex"]] = Answer(call["name"])
        for delta in at(event, "delta"):
            turn.parts.append(delta.get("reasoningContent"))
            turn.say(delta, "text")
            texts |= {event["contentBlockIndex"]} if "text" in delta else set()
            turn.add(event["contentBlockIndex"], delta.get("toolUse", {}), "input")
    turn.text_blocks += len(texts)


READERS: dict[str, Callable[[Body, Turn], None]] = {
    "/chat/completions": chat,
    "/responses": responses,
    "/messages": anthropic,
    "awPredict": anthropic,
    "/invoke": anthropic,
    "/invoke-with-response-stream": anthropic,
    "enerateContent": gemini,
    "/converse": converse,
    "/converse-stream": converse,
    "/v2/chat": cohere,
}


def turn_of(path: str, body: Body) -> Turn:
    """Empty for an API that has no reader here."""
    turn = Turn()
    for ending, reader in READERS.items():
        if path.partition("?")[0].endswith(ending) and body.data:
            reader(body, turn)
    return turn
