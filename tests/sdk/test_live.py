"""`stream = "live"` on a list of 20 items."""

import json

import pytest

import apps
from answers import BAD, GOOD, MENDABLE, OTHER, REASONING, says, text
from scripted.script import Cue, Turn

ITEMS = [GOOD | {"summary": f"第 {number} 条"} for number in range(20)]


def listing(items, gate_after):
    """A fenced list. The upstream waits straight after the given number of items."""
    head, tail = (", ".join(map(text, part)) for part in (items[:gate_after], items[gate_after:]))
    return Turn(f'```json\n{{"items": [{head}{Cue.GATE}, {tail}]}}\n```', reasoning=REASONING)


def with_item(index, item):
    return [*ITEMS[:index], item, *ITEMS[index + 1 :]]


def has_item(index):
    return lambda seen: ITEMS[index]["summary"] in seen.text


@pytest.fixture
def live(exchange):
    return lambda app, *turns, **rest: exchange(
        app, *turns, contract="live", output="Reviews", streamed=True, **rest
    )


@pytest.mark.parametrize("app", apps.ALL)
def test_the_first_item_arrives_mended_before_the_second_is_written(live, app):
    first = MENDABLE | {"summary": ITEMS[0]["summary"]}
    seen = live(app, listing(with_item(0, first), gate_after=1), open_when=has_item(0))
    assert (seen.error, json.loads(seen.text)) == (None, {"items": ITEMS})
    assert (seen.outcome, seen.mark["outcome"]) == ("pending", "repaired")


@pytest.mark.parametrize("app", [app for app in apps.ALL if "chat-helper" in app.name or "-ai-" in app.name])
def test_helpers_show_partial_objects(live, app):
    seen = live(
        app, listing(ITEMS, gate_after=1), open_when=lambda seen: {"items": ITEMS[:1]} in seen.partials
    )
    assert (seen.error, seen.parsed) == (None, {"items": ITEMS})
    for partial in seen.partials:
        for shown, item in zip(partial.get("items", []), ITEMS, strict=False):
            assert shown.items() <= item.items(), "a value shows whole or not at all"


@pytest.mark.parametrize("app", apps.ALL)
def test_a_reask_that_begins_with_what_was_sent_goes_on(live, upstream, app):
    seen = live(app, listing(with_item(5, BAD), gate_after=5), says({"items": ITEMS}), open_when=has_item(4))
    assert (seen.error, json.loads(seen.text)) == (None, {"items": ITEMS})
    assert seen.mark["outcome"] == "reasked"
    assert (ITEMS[4]["summary"] in text(upstream.heard()[1].body)) == (app in apps.INSTRUCTABLE)


@pytest.mark.parametrize("app", apps.ALL)
def test_a_reask_that_diverges_raises(live, app):
    diverging = says({"items": with_item(0, OTHER)})
    seen = live(app, listing(with_item(5, BAD), gate_after=5), diverging, diverging, open_when=has_item(4))
    assert seen.error
    assert (seen.parsed, seen.mark["outcome"]) == (None, "rejected")
    assert "weather" not in seen.text and OTHER["summary"] not in seen.text
    with pytest.raises(json.JSONDecodeError):
        json.loads(seen.text)


@pytest.mark.parametrize(
    "app", apps.named("chat-helper", "responses-helper", "messages-helper", "node-ai-anthropic")
)
def test_a_hidden_tools_arguments_flow_as_text(exchange, app):
    turn = Turn(text({"items": ITEMS}).replace("}, ", "}" + Cue.GATE + ", ", 1), obeys=True)
    ask = {"contract": "live-tool", "output": "Reviews", "streamed": True, "extra": app.unstored}
    seen = exchange(app, turn, open_when=has_item(0), **ask)
    assert (seen.error, seen.calls, seen.parsed) == (None, [], {"items": ITEMS})


@pytest.mark.parametrize("app", apps.PLAIN)
def test_a_valid_list_keeps_its_values_digit_for_digit(live, app):
    turn = Turn(json.dumps({"items": [GOOD, OTHER]}, indent=2).replace("-0.5", "-0.50"))
    seen = live(app, turn)
    assert (seen.error, seen.final_outcome) == (None, "valid")
    assert json.loads(seen.text, parse_float=str) == json.loads(turn.text, parse_float=str)


@pytest.mark.parametrize("app", apps.PLAIN)
def test_a_list_that_the_token_limit_cuts_raises(live, app):
    turn = Turn(text({"items": ITEMS})[:-2] + Cue.GATE, ending="length")
    seen = live(app, turn, open_when=has_item(19))
    assert seen.error
    assert (seen.mark["outcome"], seen.mark["reason"]) == ("rejected", "token-limit")


@pytest.mark.parametrize("app", apps.PLAIN)
@pytest.mark.parametrize("cue", [Cue.DROP, Cue.CLOSE], ids=["dropped", "closed"])
def test_a_list_that_breaks_off_raises_and_never_parses(live, app, cue):
    seen = live(app, Turn(text({"items": ITEMS}) + Cue.GATE + cue), open_when=has_item(19))
    assert seen.error
    with pytest.raises(json.JSONDecodeError):
        json.loads(seen.text)
