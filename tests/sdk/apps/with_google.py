import json
from functools import cache

import httpx
from google import genai
from google.genai import types

from answers import KEY, QUESTION, TOOL, Review

from .app import HOOKS, dump

HTTP = httpx.Client(event_hooks=HOOKS, timeout=30)


@cache
def client(url, vertexai=False):
    return genai.Client(api_key=KEY, vertexai=vertexai, http_options={"base_url": url, "httpx_client": HTTP})


def generate(ask, seen, typed=False, vertexai=False):
    """With `typed`, schemas travel in Gemini's own dialect."""
    config = {}
    if ask.output:
        schema = {"response_json_schema": ask.type.model_json_schema()}
        config = {"response_mime_type": "application/json"} | (
            {"response_schema": ask.type} if typed else schema
        )
    if ask.tool:
        function = {
            "name": TOOL,
            "parameters" if typed else "parameters_json_schema": Review.model_json_schema(),
        }
        config["tools"] = [{"function_declarations": [function]}]
    if ask.tool == "forced":
        config["tool_config"] = {"function_calling_config": {"mode": "ANY", "allowed_function_names": [TOOL]}}
    request = {"model": "gemini", "contents": QUESTION, "config": config} | ask.extra
    models, parts = client(ask.url, vertexai).models, []
    for reply in (
        models.generate_content_stream(**request) if ask.streamed else [models.generate_content(**request)]
    ):
        for part in reply.parts or []:
            parts.append(part)
            seen.note(**{"reasoning" if part.thought else "text": part.text})
            seen.note(calls=part.function_call and [part.function_call.args])
        seen.note(output_tokens=reply.usage_metadata and reply.usage_metadata.candidates_token_count)
        if typed and not ask.streamed:
            seen.note(parsed=dump(reply.parsed))
    calls = [part.function_call for part in parts if part.function_call]
    results = [types.FunctionResponse(id=call.id, name=call.name, response={"saved": True}) for call in calls]
    answered = types.Content(role="user", parts=[types.Part(function_response=result) for result in results])
    seen.note(
        next_turn={
            "contents": [types.UserContent(QUESTION), types.Content(role="model", parts=parts), answered]
        }
    )


def interact(ask, seen):
    request = {"model": "gemini", "input": QUESTION, "stream": ask.streamed}
    if ask.output:
        schema = ask.type.model_json_schema()
        request["response_format"] = {"type": "text", "mime_type": "application/json", "schema": schema}
    if ask.tool:
        request["tools"] = [{"type": "function", "name": TOOL, "parameters": Review.model_json_schema()}]
    if ask.tool == "forced":
        request["generation_config"] = {"tool_choice": {"allowed_tools": {"mode": "any", "tools": [TOOL]}}}
    reply = client(ask.url).interactions.create(**request | ask.extra)
    if ask.streamed:
        interaction, steps = read_events(seen, reply)
    else:
        interaction, steps = reply, [dump(step) for step in reply.steps]
        thoughts = [part["text"] for step in steps for part in step.get("summary", [])]
        seen.note(text=reply.output_text, reasoning="".join(thoughts))
    calls = [step for step in steps if step["type"] == "function_call"]
    results = [{"type": "function_result", "call_id": call["id"], "result": "saved"} for call in calls]
    chained = {"previous_interaction_id": interaction.id, "input": results}
    replayed = {
        "input": [{"type": "user_input", "content": [{"type": "text", "text": QUESTION}]}, *steps, *results]
    }
    seen.note(
        calls=[call["arguments"] for call in calls],
        output_tokens=interaction.usage and interaction.usage.total_output_tokens,
        next_turn=chained if ask.extra.get("store", True) else replayed,
    )


def read_events(seen, events):
    """The SDK has no accumulator, and hands an error event over like any other."""
    steps, arguments = [], {}
    for event in events:
        if event.event_type in ("interaction.created", "interaction.completed"):
            interaction = event.interaction
        elif event.event_type == "step.start":
            assert event.index == len(steps), "steps are not numbered in order"
            steps.append(dump(event.step))
        elif event.event_type == "step.stop" and event.index in arguments:
            steps[event.index]["arguments"] = json.loads(arguments[event.index])
        elif event.event_type == "step.delta":
            match event.delta.type:
                case "text":
                    seen.note(text=event.delta.text)
                case "thought_summary":
                    seen.note(reasoning=event.delta.content.text)
                case "thought_signature":
                    steps[event.index]["signature"] = event.delta.signature
                case "arguments_delta":
                    arguments[event.index] = arguments.get(event.index, "") + event.delta.arguments
    return interaction, steps
