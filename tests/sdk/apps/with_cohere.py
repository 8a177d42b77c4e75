import json
from functools import cache

import anthropic
import cohere
import httpx

from answers import KEY, QUESTION, TOOL, Review

from .app import HOOKS, dump

USER = {"role": "user", "content": QUESTION}


@cache
def client(url):
    return cohere.ClientV2(KEY, base_url=url, httpx_client=httpx.Client(event_hooks=HOOKS, timeout=30))


def request_for(ask):
    request = {"model": "command-a", "messages": [USER]}
    if ask.output:
        # Cohere, too, refuses bounds.
        schema = anthropic.transform_schema(ask.type)
        request["response_format"] = {"type": "json_object", "json_schema": schema}
    if ask.tool:
        function = {"name": TOOL, "parameters": Review.model_json_schema()}
        request["tools"] = [{"type": "function", "function": function}]
    if ask.tool == "forced":
        request["tool_choice"] = "REQUIRED"
    return request | ask.extra


def read_stream(stream, seen):
    """The calls. Content and calls each count from zero."""
    calls, blocks, ended = [], 0, False
    for event in map(dump, stream):
        delta = event.get("delta", {})
        message = delta.get("message", {})
        match event["type"]:
            case "content-start":
                assert event["index"] == blocks
                blocks += 1
            case "content-delta":
                assert event["index"] == blocks - 1
                seen.note(text=message["content"].get("text"), reasoning=message["content"].get("thinking"))
            case "tool-call-start":
                assert event["index"] == len(calls)
                calls.append(message["tool_calls"])
            case "tool-call-delta":
                calls[event["index"]]["function"]["arguments"] += message["tool_calls"]["function"][
                    "arguments"
                ]
            case "message-end":
                ended = True
                seen.note(output_tokens=delta["usage"]["tokens"]["output_tokens"])
    assert ended
    return calls


def chat(ask, seen):
    if ask.streamed:
        calls = read_stream(client(ask.url).chat_stream(**request_for(ask)), seen)
        said = {"role": "assistant", "content": seen.text, "tool_calls": calls}
    else:
        reply = dump(client(ask.url).chat(**request_for(ask)))
        said = reply["message"]
        calls = said.get("tool_calls", [])
        seen.note(output_tokens=reply["usage"]["tokens"]["output_tokens"])
        for block in said.get("content", []):
            seen.note(text=block.get("text"), reasoning=block.get("thinking"))
    results = [{"role": "tool", "tool_call_id": call["id"], "content": "saved"} for call in calls]
    seen.note(
        calls=[json.loads(call["function"]["arguments"]) for call in calls],
        next_turn={"messages": [USER, said, *results]},
    )
