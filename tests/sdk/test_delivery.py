"""How a schema reaches the model. The answer is held to the whole of it either way."""

import json

import pytest

import apps
from answers import GOOD, REASONING, THINKING, calls, says, text
from contracts import AWKWARD
from scripted.script import Turn

ORDER = {"reference": "71", "quantity": 2, "tags": ["gift", "red"], "payment": {"card": "visa"}, "note": "-"}
# Neither OpenAI's nor Anthropic's strict mode can forbid this.
REPEATED = ORDER | {"tags": ["red", "red"]}


def is_prompted(heard):
    return "Respond with JSON only" in text(heard.body)


@pytest.mark.parametrize("app", apps.PLAIN)
@pytest.mark.parametrize("delivery", ["auto", "prompt", "native"])
def test_a_contracts_schema(exchange, upstream, app, streamed, delivery):
    seen = exchange(app, says(REPEATED), says(ORDER), contract=delivery, streamed=streamed)
    assert (seen.error, seen.outcome, json.loads(seen.text)) == (None, "reasked", ORDER)
    native = delivery == "native" or app not in apps.INSTRUCTABLE
    for heard in upstream.heard():
        assert (heard.schema is not None, is_prompted(heard)) == (native, not native)


@pytest.mark.parametrize("app", apps.PLAIN)
@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("delivery", ["native", "tool"])
def test_an_awkward_schema_is_lowered_to_what_the_provider_accepts(exchange, upstream, app, name, delivery):
    answer, ask = AWKWARD[name][1], {"contract": f"{name}-{delivery}@1", "extra": app.unstored}
    seen = exchange(app, Turn(text(answer), obeys=True), **ask)
    assert (seen.error, seen.outcome, json.loads(seen.text)) == (None, "valid", answer)
    [heard] = upstream.heard()
    assert heard.schema or heard.forces_tool or is_prompted(heard)


@pytest.mark.parametrize("app", apps.named("chat", "responses"))
def test_a_null_that_strict_mode_made_the_model_write_is_removed(exchange, app, streamed):
    seen = exchange(app, says(ORDER | {"note": None}), contract="native", streamed=streamed)
    assert json.loads(seen.text) == {key: value for key, value in ORDER.items() if key != "note"}


@pytest.mark.parametrize("app", [app for app in apps.WITH_TOOLS if app.dialect != "ollama"])
@pytest.mark.parametrize("answers", [[ORDER], [REPEATED, ORDER]], ids=["first", "reasked"])
def test_a_hidden_tool_comes_back_as_text(exchange, upstream, app, streamed, answers):
    seen = exchange(app, *map(calls, answers), contract="tool", streamed=streamed, extra=app.unstored)
    assert (seen.error, seen.calls, json.loads(seen.text)) == (None, [], ORDER)
    assert [heard.forces_tool for heard in upstream.heard()] == [True] * len(answers)


@pytest.mark.parametrize("app", apps.named("responses", "interactions"))
def test_a_stored_reply_gets_the_prompt_since_a_hidden_call_would_stay_open(exchange, upstream, app):
    seen = exchange(app, says(ORDER), contract="tool")
    [heard] = upstream.heard()
    assert (seen.outcome, heard.tools, is_prompted(heard)) == ("valid", [], True)


@pytest.mark.parametrize("app", apps.ALL)
def test_auto_keeps_the_requests_own_schema(exchange, upstream, app):
    exchange(app, says(GOOD), via=upstream.url, output="Review")
    [direct] = upstream.heard()
    exchange(app, says(GOOD), output="Review")
    [heard] = upstream.heard()
    assert text(heard.schema) == text(direct.schema)
    is_shown = app.dialect in ("anthropic", "converse", "gemini", "interactions")
    assert is_prompted(heard) == (not is_shown and app in apps.INSTRUCTABLE)


@pytest.mark.parametrize("app", apps.INSTRUCTABLE)
def test_prompt_takes_the_requests_own_schema_out(exchange, upstream, app):
    seen = exchange(app, says(GOOD), contract="prompted", output="Review")
    [heard] = upstream.heard()
    assert (seen.error, seen.outcome, heard.schema, is_prompted(heard)) == (None, "valid", None, True)


def test_prompt_makes_parse_work_where_json_schema_is_refused(exchange):
    [app] = apps.named("chat-helper")
    turn = says(GOOD, reasoning=REASONING)
    assert (
        exchange(app, turn, contract="prompted", output="Review", extra={"model": "deepseek"}).parsed == GOOD
    )


def test_the_prompt_follows_the_apps_own_system_text(exchange, upstream):
    [app] = apps.named("chat")
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Nice shoes"}]
    exchange(app, says(GOOD), output="Review", extra={"model": "qwen", "messages": messages})
    system, user = upstream.heard()[0].body["messages"]
    assert system["content"].startswith("Be brief.") and "(required)" in system["content"]
    assert user == messages[1]


@pytest.mark.parametrize("app", apps.named("messages-helper", "node-messages-helper", "node-ai-anthropic"))
@pytest.mark.parametrize("fault", [{"score": 1.5}, {"score": -3}, {"summary": "long " * 13}], ids=str)
def test_bounds_that_anthropics_helpers_move_into_descriptions_hold(exchange, upstream, app, streamed, fault):
    seen = exchange(app, Turn(text(GOOD | fault)), says(GOOD), output="Review", streamed=streamed)
    assert "maximum" not in upstream.heard()[0].schema["properties"]["score"]
    assert (seen.error, seen.outcome, seen.parsed) == (None, "reasked", GOOD)


def test_a_gemini_cache_takes_the_prompt_in_the_users_turn(exchange, upstream):
    [app] = apps.named("gemini")
    extra = {"config": {"cached_content": "cachedContents/shop"}}
    for contract in ("auto", "tool"):
        assert exchange(app, says(REPEATED), says(ORDER), contract=contract, extra=extra).outcome == "reasked"
        assert all(map(is_prompted, upstream.heard()))


@pytest.mark.parametrize("contract", ["auto", "prompt", "native", "tool"])
def test_every_delivery_suits_a_conversation_with_thinking(exchange, streamed, contract):
    [app] = apps.named("messages-helper")
    turns = [says(answer, reasoning=REASONING) for answer in (REPEATED, ORDER, ORDER)]
    seen = exchange(app, *turns, contract=contract, streamed=streamed, extra=THINKING)
    seen = exchange(app, contract=contract, streamed=streamed, extra=THINKING | seen.next_turn)
    assert (seen.error, seen.outcome) == (None, "valid")
