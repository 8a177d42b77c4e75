import json
from functools import cache

import anthropic

from answers import KEY, QUESTION, TOOL, Review

from .app import HOOKS, dump

USER = {"role": "user", "content": QUESTION}
HTTP = anthropic.DefaultHttpxClient(event_hooks=HOOKS)


@cache
def client(url):
    return anthropic.Anthropic(base_url=url, api_key=KEY, http_client=HTTP)


@cache
def vertex(url):
    place = {"region": "global", "project_id": "shop"}
    return anthropic.AnthropicVertex(base_url=f"{url}/v1", access_token=KEY, http_client=HTTP, **place)


@cache
def bedrock(url):
    return anthropic.AnthropicBedrock(base_url=url, api_key=KEY, aws_region="us-east-1", http_client=HTTP)


def request_for(ask, **output):
    request = {"model": "claude", "max_tokens": 2000, "messages": [USER], **(output if ask.output else {})}
    if ask.tool:
        request["tools"] = [{"name": TOOL, "input_schema": Review.model_json_schema()}]
    if ask.tool == "forced":
        request["tool_choice"] = {"type": "tool", "name": TOOL}
    return request | ask.extra


def note_words(seen, block):
    seen.note(text=getattr(block, "text", None), reasoning=getattr(block, "thinking", None))


def note_message(ask, seen, message):
    for block in [] if ask.streamed else message.content:
        note_words(seen, block)
    calls = [block for block in message.content if block.type == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": call.id, "content": "saved"} for call in calls]
    turns = [
        {"role": "assistant", "content": message.content},
        {"role": "user", "content": results or "Why?"},
    ]
    seen.note(
        calls=[call.input for call in calls],
        output_tokens=message.usage.output_tokens,
        next_turn={"messages": [USER, *turns]},
    )


def messages(ask, seen, client=client):
    output = ask.type and {"type": "json_schema", "schema": anthropic.transform_schema(ask.type)}
    request = request_for(ask, output_config={"format": output})
    reply = client(ask.url).messages.create(**request, stream=ask.streamed)
    if not ask.streamed:
        return note_message(ask, seen, reply)
    arguments = {}
    for event in reply:
        if event.type == "content_block_delta":
            note_words(seen, event.delta)
            if event.delta.type == "input_json_delta":
                arguments[event.index] = arguments.get(event.index, "") + event.delta.partial_json
        if event.type == "message_delta":
            seen.note(output_tokens=event.usage.output_tokens)
    seen.note(calls=[json.loads(text) for text in arguments.values()])


def messages_helper(ask, seen, client=client):
    request = request_for(ask, output_format=ask.type)
    if ask.streamed:
        with client(ask.url).messages.stream(**request) as stream:
            for event in stream:
                if event.type == "content_block_delta":
                    note_words(seen, event.delta)
            message = stream.get_final_message()
    else:
        message = client(ask.url).messages.parse(**request)
    seen.note(parsed=dump(message.parsed_output))
    note_message(ask, seen, message)
