"""Every app, text or tool, whole or streamed, to every outcome."""

import json

import pytest

import apps
from answers import BAD, FALLBACK, GOOD, MENDABLE, OTHER, PROSE, REASONING, calls, fenced, says, text
from scripted.script import OUTPUT_TOKENS, Turn

# What the model answers in each attempt, the contract, and what the app must get.
OUTCOMES = {
    "valid": ([GOOD], None, GOOD),
    "repaired": ([MENDABLE], None, GOOD),
    "reasked": ([BAD, GOOD], None, GOOD),
    "degraded": ([BAD] * 3, "fallback", FALLBACK),
    "invalid": ([BAD] * 3, "forward", BAD),
}


def assert_outcome(seen, upstream, outcome, attempts):
    assert (seen.error, seen.status, seen.outcome) == (None, 200, outcome)
    assert int(seen.headers["x-shapegate-attempts"]) == len(upstream.heard()) == attempts
    assert seen.output_tokens == attempts * OUTPUT_TOKENS
    if outcome == "valid":
        assert seen.mark is None
    else:
        assert (seen.mark["outcome"], seen.mark["degraded"]) == (outcome, outcome == "degraded")


def assert_rejected(seen, upstream):
    assert (seen.status, seen.outcome, seen.headers["x-should-retry"]) == (422, "rejected", "false")
    assert "/category" in seen.error
    assert (seen.text, seen.calls) == ("", [])
    assert len(upstream.heard()) == 3, "the SDK must not multiply the attempts"


def cases(some_apps):
    """An app that parses into its own type raises on a forwarded answer, as it would with no proxy."""
    return [
        (app, outcome)
        for app in some_apps
        for outcome in OUTCOMES
        if not (app.typed and outcome == "invalid")
    ]


@pytest.mark.parametrize(("app", "outcome"), cases(apps.ALL))
def test_text(exchange, upstream, app, streamed, outcome):
    answers, contract, expected = OUTCOMES[outcome]
    write = fenced if outcome == "repaired" else text
    turns = [Turn(write(answer), reasoning=REASONING) for answer in answers]
    seen = exchange(app, *turns, contract=contract, output="Review", streamed=streamed)
    assert_outcome(seen, upstream, outcome, len(answers))
    assert json.loads(seen.text) == expected
    if outcome == "valid":
        assert seen.text == turns[0].text
    if app.typed and not (streamed and app.name == "gemini-typed"):
        assert seen.parsed == expected


# A fallback stands in only for a forced call, and Ollama cannot force one.
@pytest.mark.parametrize(
    ("app", "outcome"),
    [
        (app, outcome)
        for app, outcome in cases(apps.WITH_TOOLS)
        if (app.dialect, outcome) != ("ollama", "degraded")
    ],
)
def test_tool(exchange, upstream, app, streamed, outcome):
    answers, contract, expected = OUTCOMES[outcome]
    turns = [calls(answer) for answer in answers]
    seen = exchange(app, *turns, contract=contract, tool="forced", streamed=streamed)
    assert_outcome(seen, upstream, outcome, len(answers))
    assert seen.calls == [expected]


@pytest.mark.parametrize("app", apps.ALL)
def test_rejected_text(exchange, upstream, app, streamed):
    assert_rejected(exchange(app, *[says(BAD)] * 4, output="Review", streamed=streamed), upstream)


@pytest.mark.parametrize("app", apps.WITH_TOOLS)
def test_rejected_tool(exchange, upstream, app, streamed):
    assert_rejected(exchange(app, *[calls(BAD)] * 4, tool="forced", streamed=streamed), upstream)


@pytest.mark.parametrize("app", apps.PLAIN_WITH_TOOLS)
def test_a_fallback_is_no_call_that_was_only_offered(exchange, upstream, app):
    assert_rejected(exchange(app, *[calls(BAD)] * 3, contract="fallback", tool="offered"), upstream)


@pytest.mark.parametrize("app", apps.PLAIN_WITH_TOOLS)
def test_prose_where_tools_were_only_offered_is_skipped(exchange, app, streamed):
    seen = exchange(app, Turn(PROSE), tool="offered", streamed=streamed)
    assert (seen.error, seen.text) == (None, PROSE)
    assert seen.final_outcome == "skipped"


@pytest.mark.parametrize("app", [app for app in apps.WITH_TOOLS if app.dialect != "ollama"])
def test_a_forced_call_that_is_missing_is_asked_for_again(exchange, app, streamed):
    seen = exchange(app, Turn(PROSE), calls(GOOD), tool="forced", streamed=streamed)
    assert (seen.error, seen.calls, seen.final_outcome) == (None, [GOOD], "reasked")


@pytest.mark.parametrize(
    "app", apps.named("chat", "responses", "messages", "gemini", "converse", "messages-bedrock")
)
def test_a_refusal_is_skipped(exchange, app, streamed):
    refusal = Turn("I cannot help with that.", ending="refusal")
    seen = exchange(app, refusal, contract="fallback", output="Review", streamed=streamed)
    assert (seen.error, seen.outcome, seen.text) == (None, "skipped", refusal.text)


@pytest.mark.parametrize("app", apps.ALL)
def test_truncation_is_named_and_not_asked_again(exchange, app, streamed):
    seen = exchange(app, Turn(text(GOOD)[:-4], ending="length"), output="Review", streamed=streamed)
    assert (seen.status, seen.outcome, seen.text) == (422, "rejected", "")
    assert "token limit" in seen.error


@pytest.mark.parametrize("app", [app for app in apps.ALL if app.typed])
def test_a_token_limit_that_cut_only_prose_is_a_normal_stop(exchange, app, streamed):
    turn = Turn(f"{text(GOOD)}\n\nI chose quality beca", ending="length")
    seen = exchange(app, turn, output="Review", streamed=streamed)
    assert (seen.error, seen.outcome, json.loads(seen.text)) == (None, "repaired", GOOD)


@pytest.mark.parametrize("app", apps.PLAIN)
def test_reasoning_is_kept_and_is_never_the_answer(exchange, app, streamed):
    draft = f"Perhaps {text(OTHER)}"
    first, second = Turn("I am not sure.", reasoning=draft), says(GOOD, reasoning="On second thought.")
    seen = exchange(app, first, second, output="Review", streamed=streamed)
    assert (seen.outcome, json.loads(seen.text)) == ("reasked", GOOD)
    assert seen.reasoning == ("" if app.dialect == "llama" else draft)


@pytest.mark.parametrize("app", apps.PLAIN)
def test_observing_alters_nothing(exchange, upstream, app, streamed):
    turn = Turn(fenced(BAD))
    exchange(app, turn, via=upstream.url, output="Review", streamed=streamed)
    [direct] = upstream.heard()
    seen = exchange(app, turn, contract="observe", output="Review", streamed=streamed)
    [proxied] = upstream.heard()
    assert (seen.error, seen.text) == (None, turn.text)
    assert (proxied.path, proxied.body) == (direct.path, direct.body)


@pytest.mark.parametrize("app", apps.PLAIN)
def test_a_request_with_no_schema_has_no_outcome(exchange, app, streamed):
    seen = exchange(app, Turn(PROSE), streamed=streamed)
    assert (seen.error, seen.outcome, seen.text) == (None, None, PROSE)


# Cohere takes no output schema beside tools.
@pytest.mark.parametrize("app", [app for app in apps.WITH_TOOLS if app.dialect != "cohere"])
def test_an_agent_with_tools_and_an_output_schema(exchange, app, streamed):
    ask = {"output": "Review", "tool": "offered", "streamed": streamed}
    seen = exchange(app, calls(MENDABLE, reasoning=REASONING), **ask)
    assert (seen.final_outcome, seen.calls) == ("repaired", [GOOD])
    seen = exchange(app, says(BAD), Turn(fenced(MENDABLE)), **ask)
    assert (seen.error, seen.final_outcome, json.loads(seen.text)) == (None, "reasked", GOOD)


@pytest.mark.parametrize("app", [app for app in apps.PLAIN_WITH_TOOLS if app.dialect != "cohere"])
@pytest.mark.parametrize("contract", [None, "live"])
def test_prose_beside_a_call_is_not_held_to_the_output_schema(exchange, app, streamed, contract):
    seen = exchange(
        app, calls(GOOD, text=PROSE), contract=contract, output="Review", tool="offered", streamed=streamed
    )
    assert (seen.error, seen.final_outcome, seen.text, seen.calls) == (None, "valid", PROSE, [GOOD])


JSON_MODES = {
    "chat": {"response_format": {"type": "json_object"}, "messages": [{"role": "user", "content": "JSON?"}]},
    "responses": {"text": {"format": {"type": "json_object"}}},
    "gemini": {"config": {"response_mime_type": "application/json"}},
    "interactions": {"response_format": {"type": "text", "mime_type": "application/json"}},
    "cohere": {"response_format": {"type": "json_object"}},
    "ollama": {"format": "json"},
    "ollama-generate": {"format": "json"},
}


@pytest.mark.parametrize("app", apps.named(*JSON_MODES))
@pytest.mark.parametrize("contract", [None, "prompted"])
def test_json_with_no_schema_is_held_to_json(exchange, app, streamed, contract):
    seen = exchange(
        app, Turn(PROSE), Turn(fenced(BAD)), contract=contract, streamed=streamed, extra=JSON_MODES[app.name]
    )
    assert (seen.error, seen.outcome, json.loads(seen.text)) == (None, "reasked", BAD)
