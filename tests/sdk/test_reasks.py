"""Re-asks that the provider accepts, and after which the app's next request still works."""

import json

import pytest

import apps
from answers import BAD, GOOD, KEY, MENDABLE, OTHER, PROSE, REASONING, THINKING, THIRD, calls, says, text
from scripted.script import Call, Cue, Turn

# These apps read a stream event by event, and so have no message to send back.
NO_STREAMED_HISTORY = {
    "chat",
    "chat-azure",
    "messages",
    "messages-vertex",
    "messages-bedrock",
    "node-chat",
    "node-messages",
}

CONVERSATIONS = [
    *((app.name, {}) for app in apps.WITH_TOOLS),
    ("chat-helper", {"model": "deepseek"}),
    ("chat-helper", {"model": "gemini"}),
    ("chat-helper", {"store": True, "metadata": {"shop": "shoes"}}),
    ("responses", {"store": False}),
    ("messages-helper", THINKING),
    ("interactions", {"store": False}),
]


@pytest.mark.parametrize(
    ("name", "extra", "streams"),
    [(*row, streams) for row in CONVERSATIONS for streams in {False, row[0] not in NO_STREAMED_HISTORY}],
    ids=str,
)
def test_a_second_turn_after_a_reasked_call(exchange, name, extra, streams):
    [app] = apps.named(name)
    turns = (
        calls(OTHER, BAD, MENDABLE, text=PROSE, reasoning=REASONING),
        calls(OTHER, THIRD, GOOD, text="Sorry.", reasoning="I was wrong."),
        Turn("Done."),
    )
    first = exchange(app, *turns, tool="offered", streamed=streams, extra=extra)
    assert (first.error, first.final_outcome) == (None, "reasked")
    assert (first.text, first.calls) == (PROSE, [OTHER, THIRD, GOOD])
    second = exchange(app, tool="offered", streamed=streams, extra=extra | first.next_turn)
    assert (second.error, second.text) == (None, "Done.")


@pytest.mark.parametrize(
    "first",
    [says(MENDABLE, reasoning=REASONING), says(BAD, reasoning=REASONING)],
    ids=["repaired", "reasked"],
)
def test_thinking_before_a_text_answer_survives_to_the_next_turn(exchange, first, streamed):
    [app] = apps.named("messages-helper")
    later = [says(GOOD, reasoning="Again.")] * 2
    seen = exchange(app, first, *later, output="Review", streamed=streamed, extra=THINKING)
    assert seen.parsed == GOOD
    seen = exchange(app, output="Review", streamed=streamed, extra=THINKING | seen.next_turn)
    assert (seen.outcome, seen.parsed) == ("valid", GOOD)


@pytest.mark.parametrize("app", apps.PLAIN_WITH_TOOLS)
def test_a_good_call_never_takes_a_failed_ones_place(exchange, app, streamed):
    turns = calls(OTHER, BAD), calls(OTHER), calls(GOOD, OTHER)
    seen = exchange(app, *turns, tool="offered", streamed=streamed)
    assert seen.error is None
    # In a stream, the good call may have left before the other one failed.
    assert seen.calls == [GOOD, OTHER] or (streamed and seen.calls == [OTHER, GOOD])


@pytest.mark.parametrize("app", apps.INSTRUCTABLE)
def test_feedback_then_a_fresh_sample_with_the_apps_key(exchange, upstream, app):
    exchange(app, says(BAD), says(BAD), says(GOOD), output="Review")
    attempts = upstream.heard()
    bodies = [text(attempt.body) for attempt in attempts]
    assert ["weather" in body and "/category" in body for body in bodies] == [False, True, False]
    if app.dialect not in ("ollama", "ollama-generate"):
        assert all(KEY in str(attempt.headers) for attempt in attempts)


@pytest.mark.parametrize("app", apps.PLAIN)
@pytest.mark.parametrize(
    "failed", [Turn(), Turn(" \n"), Turn(reasoning=REASONING)], ids=["empty", "blank", "thought"]
)
def test_an_empty_turn_is_asked_again(exchange, app, streamed, failed):
    seen = exchange(app, failed, says(GOOD), output="Review", streamed=streamed)
    assert (seen.error, seen.outcome, json.loads(seen.text)) == (None, "reasked", GOOD)


@pytest.mark.parametrize(
    "app", apps.named("chat-helper", "responses-helper", "messages-helper", "converse", "cohere")
)
def test_arguments_that_are_not_json_are_asked_again(exchange, app):
    broken = Turn(calls=[Call('{"category": "quality", "score": ')], reasoning=REASONING)
    seen = exchange(app, broken, calls(GOOD), tool="offered", streamed=True)
    assert (seen.error, seen.calls) == (None, [GOOD])


@pytest.mark.parametrize("app", [app for app in apps.PLAIN if app.dialect != "llama"])
def test_the_last_attempt_escalates(exchange, upstream, app, streamed):
    seen = exchange(app, says(BAD), says(GOOD), contract="escalate", output="Review", streamed=streamed)
    assert seen.outcome == "reasked"
    assert ["larger" in heard.body.get("model", heard.path) for heard in upstream.heard()] == [False, True]


def test_a_stored_conversation_is_never_asked_again(exchange, streamed):
    [app] = apps.named("responses")
    seen = exchange(app, says(BAD), output="Review", streamed=streamed, extra={"conversation": "conv_1"})
    assert (seen.status, seen.headers["x-shapegate-attempts"]) == (422, "1")


@pytest.mark.parametrize("app", apps.named("responses", "interactions"))
def test_a_reask_in_a_chained_turn_keeps_the_chain(exchange, app, streamed):
    turns = calls(OTHER), calls(BAD, reasoning=REASONING), calls(GOOD), Turn("Done.")
    seen = exchange(app, *turns, tool="offered", streamed=streamed)
    seen = exchange(app, tool="offered", streamed=streamed, extra=seen.next_turn)
    assert (seen.final_outcome, seen.calls) == ("reasked", [GOOD])
    assert exchange(app, tool="offered", streamed=streamed, extra=seen.next_turn).text == "Done."


@pytest.mark.parametrize("app", [app for app in apps.PLAIN if app.dialect != "ollama-generate"])
def test_a_held_stream_is_asked_again_at_its_first_certain_violation(exchange, app):
    """The gate never opens. A stored reply, or one that ends in a `context`, would be read to its end."""
    failed = Turn(text(BAD).replace('"summary"', f'"summary"{Cue.GATE}'), reasoning=REASONING)
    seen = exchange(app, failed, says(GOOD), output="Review", streamed=True, extra=app.unstored)
    assert (seen.error, seen.outcome, json.loads(seen.text)) == (None, "reasked", GOOD)
