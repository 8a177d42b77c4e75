"""A call that the token limit cuts off never reaches the app, and the rest does."""

import pytest

import apps
from answers import GOOD, OTHER, PROSE, text
from scripted.script import Call, Turn

# The other APIs send only calls that they could parse.
WITH_CUT_CALLS = [app for app in apps.PLAIN_WITH_TOOLS if app.dialect in ("chat", "responses")]


@pytest.mark.parametrize("app", WITH_CUT_CALLS)
@pytest.mark.parametrize("whole", [[], [OTHER]], ids=["alone", "after-another"])
def test_a_cut_off_call_is_left_out(exchange, upstream, app, streamed, whole):
    calls = [*(Call(text(arguments)) for arguments in whole), Call(text(GOOD)[:-4])]
    seen = exchange(app, Turn(PROSE, calls, ending="length"), tool="offered", streamed=streamed)
    assert (seen.error, seen.final_outcome, seen.text, seen.calls) == (None, "truncated", PROSE, whole)
    assert len(upstream.heard()) == 1


@pytest.mark.parametrize("app", [app for app in apps.PLAIN_WITH_TOOLS if app.dialect == "messages"])
def test_a_cut_off_call_that_anthropic_closed_is_left_out(exchange, app):
    seen = exchange(app, Turn(PROSE, [Call("{}")], ending="length"), tool="offered")
    assert (seen.error, seen.final_outcome, seen.text, seen.calls) == (None, "truncated", PROSE, [])
