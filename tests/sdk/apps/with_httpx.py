"""llama.cpp's /completion has no SDK. This reads it as the server's own web page does."""

import json

import httpx

from answers import QUESTION

from .app import HOOKS

HTTP = httpx.Client(event_hooks=HOOKS, timeout=30)


def complete(ask, seen):
    request = {"prompt": QUESTION, "stream": ask.streamed}
    if ask.output:
        request["json_schema"] = ask.type.model_json_schema()
    with HTTP.stream("POST", f"{ask.url}/completion", json=request | ask.extra) as response:
        if ask.streamed and response.is_success:
            texts = (
                line.removeprefix("data: ") for line in response.iter_lines() if line.startswith("data: ")
            )
        else:
            texts = [response.read()]
        for reply in map(json.loads, texts):
            if "error" in reply:
                raise RuntimeError(reply["error"]["message"])
            seen.note(text=reply["content"], output_tokens=reply.get("tokens_predicted"))
