"""Agents' turns in every dialect, after each of which the app's next request still works."""

import pytest

import apps
from answers import BAD, GOOD, OTHER, PROSE, REASONING, THIRD, TOOL, calls, text
from scripted.script import Call, Cue, Turn
from test_reasks import NO_STREAMED_HISTORY

# The arguments of these come as an object, whole.
WHOLE_ARGUMENTS = ("gemini", "ollama")
QUESTION = "Which review?"


def markup(value):
    return f"<tool_call>\n{text({'name': TOOL, 'arguments': value})}\n</tool_call>"


@pytest.fixture
def two_turns(exchange, streamed):
    """Runs an app's turn, and then the next with the results of its calls."""

    def run(app, *turns, stored=False, **ask):
        extra = {} if stored else app.unstored
        first = exchange(app, *turns, Turn("Done."), tool="offered", streamed=streamed, extra=extra, **ask)
        assert first.error is None
        if first.calls and not (streamed and app.name in NO_STREAMED_HISTORY):
            second = exchange(app, tool="offered", streamed=streamed, extra=extra | first.next_turn)
            assert (second.error, second.text) == (None, "Done.")
        return first

    return run


@pytest.mark.parametrize("app", apps.WITH_TOOLS)
def test_one_failed_call_becomes_two(two_turns, app):
    seen = two_turns(app, calls(THIRD, BAD, text=PROSE, reasoning=REASONING), calls(THIRD, GOOD, OTHER))
    assert (seen.final_outcome, seen.text, seen.calls) == ("reasked", PROSE, [THIRD, GOOD, OTHER])


@pytest.mark.parametrize("app", apps.WITH_TOOLS)
def test_a_question_takes_the_first_calls_place_beside_a_good_one(two_turns, app):
    seen = two_turns(app, calls(BAD, OTHER, reasoning=REASONING), Turn(QUESTION))
    assert (seen.text, seen.calls) == (QUESTION, [OTHER])


@pytest.mark.parametrize("app", apps.WITH_TOOLS)
def test_a_good_call_that_the_model_changes_gives_way(two_turns, app):
    seen = two_turns(app, calls(BAD, OTHER, reasoning=REASONING), calls(THIRD, GOOD))
    assert seen.calls == [THIRD, GOOD]


@pytest.mark.parametrize("app", apps.WITH_TOOLS)
def test_a_question_takes_the_only_calls_place(two_turns, app, streamed):
    seen = two_turns(app, calls(BAD, text=PROSE), Turn(QUESTION))
    assert (seen.text, seen.calls) == (f"{PROSE}\n\n{QUESTION}" if streamed else QUESTION, [])


@pytest.mark.parametrize("app", apps.named("responses", "interactions", "node-ai-responses"))
def test_a_stored_reply_gives_way_to_the_reask_itself(two_turns, app):
    seen = two_turns(app, calls(THIRD, BAD), calls(THIRD, GOOD, OTHER), stored=True)
    assert (seen.outcome, seen.calls) == ("reasked", [THIRD, GOOD, OTHER])


@pytest.mark.parametrize("app", apps.WITH_TOOLS)
@pytest.mark.parametrize("prose", ["", PROSE], ids=["alone", "after-prose"])
def test_calls_written_as_text_become_calls(two_turns, app, prose):
    written = Turn(f"{prose}\n{markup(GOOD)}\n{markup(OTHER)}", reasoning=REASONING)
    seen = two_turns(app, written)
    assert (seen.final_outcome, seen.text.strip(), seen.calls) == ("repaired", prose, [GOOD, OTHER])


@pytest.mark.parametrize("app", apps.PLAIN_WITH_TOOLS)
def test_a_bad_call_written_as_text_is_asked_again(two_turns, app):
    seen = two_turns(app, Turn(f"{PROSE}\n{markup(BAD)}"), Turn(reasoning=markup(GOOD)), calls(GOOD))
    assert (seen.final_outcome, seen.text.strip(), seen.calls) == ("reasked", PROSE, [GOOD])


@pytest.mark.parametrize("app", apps.PLAIN_WITH_TOOLS)
def test_prose_flows_before_markup_and_after_a_false_start(exchange, app):
    def run(said, shown):
        seen = exchange(
            app, Turn(said), tool="offered", streamed=True, open_when=lambda seen: shown in seen.text
        )
        return seen.error, seen.text.strip(), seen.calls

    assert run(f"{PROSE} {Cue.GATE}\n{markup(GOOD)}", PROSE) == (None, PROSE, [GOOD])
    assert run(f"<tools> are here{Cue.GATE}, too", "here") == (None, "<tools> are here, too", [])


@pytest.mark.parametrize("app", apps.WITH_TOOLS)
def test_names_are_mended_or_asked_again(two_turns, app):
    first = Turn(calls=[Call(text(OTHER), TOOL.upper()), Call(text(GOOD), "send")])
    seen = two_turns(app, first, calls(OTHER, GOOD))
    assert seen.calls == [OTHER, GOOD]
    assert '"send"' not in seen.plain_wire and f'"name":"{TOOL.upper()}"' not in seen.plain_wire


@pytest.mark.parametrize("app", apps.PLAIN_WITH_TOOLS)
def test_an_answer_that_is_all_of_the_reasoning(exchange, app, streamed):
    """Responses and Interactions give only a summary of it, which is not the model's own words."""
    turns = Turn(reasoning=text(GOOD)), Turn(text(GOOD))
    seen = exchange(app, *turns, output="Review", streamed=streamed)
    is_summary = app.dialect in ("responses", "interactions")
    assert (seen.error, seen.text) == (None, text(GOOD))
    assert seen.outcome == ("reasked" if is_summary else "repaired")


@pytest.mark.parametrize("app", [app for app in apps.WITH_TOOLS if app.dialect not in WHOLE_ARGUMENTS])
def test_live_arguments_flow_before_the_call_is_whole(exchange, app):
    gated = Call(text(OTHER).replace('"summary"', f'"summary{Cue.GATE}"'))
    turns = Turn(calls=[Call(text(THIRD)), gated, Call(text(BAD))]), calls(THIRD, OTHER, GOOD)
    seen = exchange(
        app,
        *turns,
        contract="live",
        tool="offered",
        streamed=True,
        extra=app.unstored,
        open_when=lambda seen: "delivery" in seen.plain_wire.replace('"delivery"', ""),
    )
    assert (seen.error, seen.calls) == (None, [THIRD, OTHER, GOOD])


@pytest.mark.parametrize("app", [app for app in apps.PLAIN_WITH_TOOLS if app.dialect not in WHOLE_ARGUMENTS])
def test_a_live_call_goes_on_only_as_it_began(exchange, app):
    def run(again):
        failing = Call(text(OTHER | {"score": 7}).replace('"score"', f'"score{Cue.GATE}"'))
        return exchange(
            app,
            Turn(calls=[failing]),
            *[again] * 2,
            contract="live",
            tool="offered",
            streamed=True,
            open_when=lambda seen: "delivery" in seen.plain_wire.replace('"delivery"', ""),
        )

    assert run(calls(OTHER)).calls == [OTHER]
    for other in (calls(GOOD), Turn(QUESTION)):
        seen = run(other)
        assert seen.final_outcome == "rejected" and "A day early" not in seen.plain_wire


@pytest.mark.parametrize("app", [app for app in apps.PLAIN_WITH_TOOLS if app.dialect not in WHOLE_ARGUMENTS])
def test_a_call_that_loops_is_sampled_afresh(exchange, app):
    """The gate never opens."""
    looping = Call('{"summary": "' + "again and " * 2000 + Cue.GATE + '"}')
    turns = Turn(calls=[looping]), calls(GOOD)
    seen = exchange(app, *turns, tool="offered", streamed=True, extra=app.unstored)
    assert (seen.error, seen.final_outcome, seen.calls) == (None, "reasked", [GOOD])
