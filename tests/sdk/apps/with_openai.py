import json
from functools import cache

import openai

from answers import KEY, QUESTION, TOOL, Review

from .app import HOOKS, dump

USER = {"role": "user", "content": QUESTION}
FUNCTION = {"name": TOOL, "parameters": Review.model_json_schema()}
HTTP = openai.DefaultHttpxClient(event_hooks=HOOKS)


@cache
def client(url):
    return openai.OpenAI(base_url=f"{url}/v1", api_key=KEY, http_client=HTTP)


@cache
def azure(url):
    return openai.AzureOpenAI(azure_endpoint=url, api_key=KEY, api_version="2024-10-21", http_client=HTTP)


def chat_request(ask, tool, **output):
    request = {"model": "gpt", "messages": [USER], **(output if ask.output else {})}
    if ask.streamed:
        request["stream_options"] = {"include_usage": True}
    if ask.tool:
        request["tools"] = [tool]
    if ask.tool == "forced":
        request["tool_choice"] = {"type": "function", "function": {"name": TOOL}}
    return request | ask.extra


def note_completion(seen, completion):
    message = completion.choices[0].message
    calls = message.tool_calls or []
    results = [{"role": "tool", "tool_call_id": call.id, "content": "saved"} for call in calls]
    seen.note(
        calls=[json.loads(call.function.arguments) for call in calls],
        output_tokens=completion.usage.completion_tokens,
        next_turn={"messages": [USER, message, *results]},
    )


def note_words(seen, message):
    seen.note(text=message.content or message.refusal, reasoning=getattr(message, "reasoning_content", None))


def chat(ask, seen, client=client):
    schema = ask.type and {"name": ask.output, "schema": ask.type.model_json_schema()}
    output = {"type": "json_schema", "json_schema": schema}
    request = chat_request(ask, {"type": "function", "function": FUNCTION}, response_format=output)
    reply = client(ask.url).chat.completions.create(**request, stream=ask.streamed)
    if not ask.streamed:
        note_words(seen, reply.choices[0].message)
        return note_completion(seen, reply)
    arguments = {}
    for chunk in reply:
        seen.note(output_tokens=chunk.usage and chunk.usage.completion_tokens)
        for choice in chunk.choices:
            note_words(seen, choice.delta)
            for call in choice.delta.tool_calls or []:
                arguments[call.index] = arguments.get(call.index, "") + (call.function.arguments or "")
    seen.note(calls=[json.loads(text) for text in arguments.values()])


def chat_helper(ask, seen):
    request = chat_request(ask, openai.pydantic_function_tool(Review, name=TOOL), response_format=ask.type)
    completions = client(ask.url).chat.completions
    if ask.streamed:
        with completions.stream(**request) as stream:
            for event in stream:
                if event.type == "chunk" and event.chunk.choices:
                    note_words(seen, event.chunk.choices[0].delta)
                if event.type == "content.delta" and event.parsed:
                    seen.note(partials=[event.parsed])
            completion = stream.get_final_completion()
    else:
        completion = completions.parse(**request)
        note_words(seen, completion.choices[0].message)
    seen.note(parsed=dump(completion.choices[0].message.parsed))
    note_completion(seen, completion)


def responses_request(ask, tool, **output):
    request = {"model": "gpt", "input": QUESTION, **(output if ask.output else {})}
    if ask.tool:
        request["tools"] = [tool]
    if ask.tool == "forced":
        request["tool_choice"] = {"type": "function", "name": TOOL}
    return request | ask.extra


def note_event(seen, event):
    if event.type in ("response.output_text.delta", "response.refusal.delta"):
        seen.note(text=event.delta)
    if event.type == "response.reasoning_summary_text.delta":
        seen.note(reasoning=event.delta)


def note_response(ask, seen, response):
    def items(kind):
        return [item for item in response.output if item.type == kind]

    parts = [part for item in items("message") for part in item.content]
    text = "".join(part.refusal if part.type == "refusal" else part.text for part in parts)
    if ask.streamed:
        assert text == seen.text, "the deltas and the final response differ"
    else:
        seen.note(text=text, reasoning="".join(item.summary[0].text for item in items("reasoning")))
    calls = items("function_call")
    results = [{"type": "function_call_output", "call_id": call.call_id, "output": "saved"} for call in calls]
    chained = {"previous_response_id": response.id, "input": results}
    replayed = {"input": [USER, *response.output, *results]}
    seen.note(
        calls=[json.loads(call.arguments) for call in calls],
        output_tokens=response.usage.output_tokens,
        next_turn=chained if ask.extra.get("store", True) else replayed,
    )


def responses(ask, seen):
    output = ask.type and {"type": "json_schema", "name": ask.output, "schema": ask.type.model_json_schema()}
    request = responses_request(ask, {"type": "function", **FUNCTION}, text={"format": output})
    reply = client(ask.url).responses.create(**request, stream=ask.streamed)
    if not ask.streamed:
        return note_response(ask, seen, reply)
    arguments = ""
    for event in reply:
        note_event(seen, event)
        if event.type == "response.function_call_arguments.delta":
            arguments += event.delta
        if event.type in ("response.completed", "response.incomplete"):
            final = "".join(getattr(item, "arguments", "") for item in event.response.output)
            assert arguments == final, "the deltas and the final response differ"
            note_response(ask, seen, event.response)


def responses_helper(ask, seen):
    request = responses_request(ask, openai.pydantic_function_tool(Review, name=TOOL), text_format=ask.type)
    if ask.streamed:
        with client(ask.url).responses.stream(**request) as stream:
            for event in stream:
                note_event(seen, event)
            response = stream.get_final_response()
    else:
        response = client(ask.url).responses.parse(**request)
    seen.note(parsed=dump(response.output_parsed))
    note_response(ask, seen, response)
