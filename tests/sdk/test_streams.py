"""What flows, what is held, and how a stream ends once its headers have left."""

import json

import pytest

import apps
from answers import BAD, GOOD, MENDABLE, PROSE, REASONING, calls, fenced, says, text
from scripted.script import Cue, Turn


def kept_alive():
    """True once bytes have come three times. The upstream is gated, so they are keep-alives."""
    sizes = set()
    return lambda seen: sizes.add(len(seen.wire)) or len(sizes) > 3


@pytest.mark.parametrize("app", apps.WITH_TOOLS)
def test_prose_beside_tools_is_not_delayed(exchange, app):
    turns = calls(BAD, text=PROSE + Cue.GATE), calls(GOOD)
    seen = exchange(app, *turns, tool="offered", streamed=True, open_when=lambda seen: seen.text == PROSE)
    assert (seen.error, seen.text, seen.calls) == (None, PROSE, [GOOD])
    assert (seen.outcome, seen.mark["outcome"]) == ("pending", "reasked")


@pytest.mark.parametrize("app", apps.PLAIN_WITH_TOOLS)
def test_reasoning_beside_tools_is_not_delayed(exchange, app):
    turn = calls(MENDABLE, reasoning=REASONING + Cue.GATE)
    seen = exchange(
        app, turn, tool="offered", streamed=True, open_when=lambda seen: seen.reasoning == REASONING
    )
    assert (seen.error, seen.calls) == (None, [GOOD])


@pytest.mark.parametrize("app", apps.WITH_TOOLS)
def test_a_call_that_fails_after_prose_raises_and_never_leaves(exchange, app):
    turns = calls(BAD, text=PROSE + Cue.GATE), calls(BAD), calls(BAD)
    seen = exchange(app, *turns, tool="offered", streamed=True, open_when=lambda seen: seen.text)
    assert (seen.status, seen.calls, seen.mark["outcome"]) == (200, [], "rejected")
    assert seen.error


@pytest.mark.parametrize("app", apps.ALL)
@pytest.mark.parametrize(
    ("outcome", "first"),
    {"valid": text(GOOD), "repaired": fenced(MENDABLE), "reasked": text(BAD)}.items(),
    ids=["valid", "repaired", "reasked"],
)
def test_keep_alives_are_passed_over(exchange, hasty_proxy, app, outcome, first):
    turns = Turn(Cue.GATE + first), says(GOOD)
    seen = exchange(app, *turns, via=hasty_proxy, output="Review", streamed=True, open_when=kept_alive())
    assert (seen.error, json.loads(seen.text)) == (None, GOOD)
    assert (seen.outcome, seen.mark["outcome"]) == ("pending", outcome)


@pytest.mark.parametrize("app", apps.ALL)
def test_a_failure_after_the_headers_raises_and_brings_no_fallback(exchange, hasty_proxy, app):
    turns = Turn(Cue.GATE + text(BAD)), says(BAD), says(BAD)
    ask = {"contract": "fallback", "output": "Review", "streamed": True}
    seen = exchange(app, *turns, via=hasty_proxy, open_when=kept_alive(), **ask)
    assert (seen.status, seen.outcome, seen.text, seen.mark["outcome"]) == (200, "pending", "", "rejected")
    # No event makes these SDKs raise, so they learn from a dropped connection.
    assert seen.error if app.dialect in ("interactions", "cohere") else "/category" in seen.error


@pytest.mark.parametrize("app", apps.ALL)
@pytest.mark.parametrize("cue", [Cue.DROP, Cue.CLOSE], ids=["dropped", "closed"])
def test_a_held_stream_that_breaks_off_raises(exchange, hasty_proxy, app, cue):
    """What looks like a whole answer is not known to be all of it."""
    turn = Turn(text(GOOD) + Cue.GATE + cue)
    # Vercel's SDK would send the request again, as it does for any server error before output.
    extra = {"maxRetries": 0} if "-ai-" in app.name else {}
    ask = {"output": "Review", "streamed": True, "extra": extra}
    seen = exchange(app, turn, via=hasty_proxy, open_when=kept_alive(), **ask)
    assert seen.error
    assert (seen.status, seen.text) == (200, "")


@pytest.mark.parametrize("app", apps.named("chat", "messages"))
def test_a_break_before_the_headers_is_a_502_that_the_sdk_retries(exchange, app):
    seen = exchange(app, Turn(text(BAD)[:9] + Cue.DROP), says(GOOD), output="Review", streamed=True)
    assert (seen.error, seen.outcome, seen.text) == (None, "valid", text(GOOD))


@pytest.mark.parametrize("app", apps.WITH_TOOLS)
@pytest.mark.parametrize("cue", [Cue.DROP, Cue.CLOSE], ids=["dropped", "closed"])
def test_a_stream_that_breaks_off_after_prose_raises(exchange, app, cue):
    turn = calls(GOOD, text=PROSE + Cue.GATE + cue)
    seen = exchange(app, turn, tool="offered", streamed=True, open_when=lambda seen: seen.text == PROSE)
    assert seen.error
    assert (seen.status, seen.calls) == (200, [])


@pytest.mark.parametrize("app", apps.PLAIN)
@pytest.mark.parametrize(
    ("contract", "output"), [(None, None), ("observe", "Review")], ids=["unmatched", "observed"]
)
def test_a_stream_that_is_only_forwarded_flows_and_breaks_as_it_came(exchange, app, contract, output):
    turn = Turn(PROSE + Cue.GATE + Cue.DROP)
    seen = exchange(
        app, turn, contract=contract, output=output, streamed=True, open_when=lambda seen: seen.text == PROSE
    )
    assert seen.error
