from functools import cache

import ollama

from answers import QUESTION, TOOL, Review

from .app import HOOKS

USER = {"role": "user", "content": QUESTION}


@cache
def client(url):
    return ollama.Client(host=url, event_hooks=HOOKS, timeout=30)


def replies(method, ask, **request):
    output = ask.type and ask.type.model_json_schema()
    reply = method(**{"model": "llama", "format": output, "stream": ask.streamed} | request | ask.extra)
    return reply if ask.streamed else [reply]


def chat(ask, seen):
    tool = {"type": "function", "function": {"name": TOOL, "parameters": Review.model_json_schema()}}
    calls = []
    for reply in replies(client(ask.url).chat, ask, messages=[USER], tools=ask.tool and [tool]):
        calls += reply.message.tool_calls or []
        seen.note(
            text=reply.message.content, reasoning=reply.message.thinking, output_tokens=reply.eval_count
        )
    said = {"role": "assistant", "content": seen.text, "tool_calls": calls}
    results = [{"role": "tool", "tool_name": call.function.name, "content": "saved"} for call in calls]
    seen.note(
        calls=[call.function.arguments for call in calls], next_turn={"messages": [USER, said, *results]}
    )


def generate(ask, seen):
    for reply in replies(client(ask.url).generate, ask, prompt=QUESTION):
        seen.note(text=reply.response, reasoning=reply.thinking, output_tokens=reply.eval_count)
