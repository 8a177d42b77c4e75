"""The scripted upstream itself, with no proxy: SDKs understand it, and it refuses what it should."""

import pytest

import apps
from answers import GOOD, OTHER, PROSE, REASONING, THINKING, calls, says, text
from apps.app import Ask, Seen
from scripted.script import Turn


@pytest.mark.parametrize("app", apps.ALL)
def test_every_app_reads_a_text_answer(exchange, upstream, app, streamed):
    seen = exchange(
        app, says(GOOD, reasoning=REASONING), via=upstream.url, output="Review", streamed=streamed
    )
    assert (seen.error, seen.text, seen.output_tokens) == (None, text(GOOD), 5)


@pytest.mark.parametrize("app", apps.WITH_TOOLS)
def test_every_app_reads_calls(exchange, upstream, app, streamed):
    turn = calls(GOOD, OTHER, text=PROSE, reasoning=REASONING)
    seen = exchange(app, turn, via=upstream.url, tool="offered", streamed=streamed)
    assert (seen.error, seen.text, seen.calls) == (None, PROSE, [GOOD, OTHER])


def drop(*path):
    return put(*path, None)


def put(*path_and_value):
    *path, last, value = path_and_value

    def edit(body):
        for key in path:
            body = body[key]
        if value is None:
            del body[last]
        else:
            body[last] = value

    return edit


OPEN = {"type": "object", "properties": {"n": {"type": "integer", "minimum": 0}}}
BOUNDED = OPEN | {"required": ["n"], "additionalProperties": False}
STRICT = {"name": "n", "strict": True, "schema": OPEN}

# The app, its arguments, damage to its second request, and the complaint.
DAMAGE = [
    ("chat", {}, drop("messages", -1), "one result each"),
    ("chat", {}, put("messages", -1, "tool_call_id", "call_0"), "one result each"),
    ("chat", {}, put("messages", 1, "tool_calls", 0, "function", "arguments", "{'a'"), "malformed"),
    ("chat", {"model": "deepseek"}, drop("messages", 1, "reasoning_content"), "must come back"),
    ("chat", {"model": "gemini"}, drop("messages", 1, "tool_calls", 0, "extra_content"), "signature"),
    ("chat", {}, put("response_format", {"type": "json_schema", "json_schema": STRICT}), "required"),
    ("responses", {}, put("previous_response_id", "resp_0"), "not found"),
    ("responses", {}, drop("input", -1), "one result each"),
    ("responses", {"store": False}, drop("input", 1, "encrypted_content"), "not found"),
    ("responses", {"store": False}, put("input", 1, "encrypted_content", "AAAA"), "verified"),
    ("responses", {"store": False}, drop("input", 2), "its partner"),
    ("messages", {}, drop("messages", 2, "content", 0), "one result each"),
    ("messages", {}, put("messages", 1, "content", 0, "thinking", "Another thought."), "signature"),
    ("messages", {}, put("system", "Added later."), "signature"),
    ("messages", {}, put("messages", 1, "content", 1, "text", ""), "cannot be empty"),
    ("messages", THINKING, drop("messages", 1, "content", 0), "start with its thinking"),
    ("messages", {}, put("output_config", {"format": {"schema": BOUNDED}}), "minimum"),
    ("gemini", {}, drop("contents", 1, "parts", 2, "thoughtSignature"), "missing its thought"),
    ("gemini", {}, put("contents", 1, "parts", 2, "thoughtSignature", "AAAA"), "corrupted"),
    ("gemini", {}, drop("contents", 2, "parts", 0), "one result each"),
    ("gemini", {}, put("generationConfig", {"responseSchema": {"const": 1}}), "unknown names"),
    ("interactions", {}, put("previous_interaction_id", "interaction_0"), "not found"),
    ("interactions", {"store": False}, drop("input", 1), "missing its thought"),
    ("interactions", {"store": False}, drop("input", -1), "one result each"),
    ("converse", {}, drop("messages", 2, "content", 0), "one result each"),
    ("converse", {}, drop("messages", 1), "must alternate"),
    ("converse", {}, put("messages", 1, "content", 1, "text", ""), "cannot be blank"),
    (
        "converse",
        {},
        put("messages", 1, "content", 0, "reasoningContent", "reasoningText", "text", "No."),
        "signature",
    ),
    ("messages-bedrock", {}, put("model", "claude"), "extra inputs"),
    ("cohere", {}, drop("messages", -1), "one result each"),
    ("cohere", {}, put("response_format", {"type": "json_object"}), "cannot go with tools"),
    ("ollama", {}, drop("messages", -1), "one result each"),
]


@pytest.mark.parametrize(("name", "extra", "damage", "complaint"), DAMAGE)
def test_a_damaged_second_turn_is_refused(running_upstream, http, name, extra, damage, complaint):
    upstream, [app] = running_upstream, apps.named(name)
    upstream.says(calls(GOOD, OTHER, text=PROSE, reasoning=REASONING), Turn("Done."))
    first = app(Ask(upstream.url, tool="offered", extra=extra), Seen())
    second = app(Ask(upstream.url, tool="offered", extra=extra | first.next_turn), Seen())
    assert second.text == "Done.", second.error

    heard = upstream.heard()[1]
    damage(heard.body)
    headers = {"anthropic-version": "2023-06-01"}
    response = http.post(upstream.url + heard.path, json=heard.body, headers=headers)
    assert response.status_code == 400
    assert complaint in response.text.partition(", in ")[0]
    with pytest.raises(AssertionError, match=complaint):
        upstream.heard()
