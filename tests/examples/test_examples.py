"""Each example runs as its README says, with its own config, before the scripted upstream."""

import base64
import csv
import html
import json
import time

import httpx
import pytest

from answers import calls, fenced, says, text
from conftest import EXAMPLES
from scripted.script import Turn

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="


def test_reviews(serve, run, upstream):
    good = {"category": "quality", "sentiment": -0.9, "action": "refund"}
    bad = good | {"sentiment": -4}
    upstream.says(
        says(good),
        Turn(fenced(good | {"category": "物流"})),
        *[says(bad), says(good)],
        *[says(bad)] * 3,
        Turn(text(good)[:20], ending="length"),
        Turn("I cannot help with that.", ending="refusal"),
    )
    reviews = (EXAMPLES / "reviews/reviews.txt").read_text(encoding="utf-8")
    from_windows = "\ufeff" + reviews.replace("\n", "\r\n\r\n")
    lines = run(
        "reviews/app.py", stdin=from_windows, OPENAI_BASE_URL=f"{serve('reviews').url}/v1"
    ).splitlines()
    assert [" ".join(line.split()[:4]) for line in lines] == [
        "valid category='quality' sentiment=-0.9 action='refund'",
        "repaired category='delivery' sentiment=-0.9 action='refund'",
        "reasked category='quality' sentiment=-0.9 action='refund'",
        "degraded category='other' sentiment=0.0 action='contact'",
        "degraded category='other' sentiment=0.0 action='contact'",
        "skipped the model refused",
    ]
    assert upstream.heard()[0].body["messages"][-1]["content"] == reviews.splitlines()[0]


def test_triage(serve, run, upstream):
    good = {"team": "billing", "sentiment": -0.8, "urgent": True}
    upstream.says(calls(good | {"sentiment": -4}), calls(good | {"team": "Billing"}))
    printed = run("triage/app.py", stdin="I was charged twice.", ANTHROPIC_BASE_URL=serve("triage").url)
    assert json.loads(printed) == good
    assert "/sentiment" in text(upstream.heard()[1].body["messages"][-1])


def test_cards(serve, run, upstream, tmp_path):
    plain = {
        "word": "pétrir",
        "part_of_speech": "verb",
        "meaning": "to knead",
        "example": 'Il dit, "pétris".',
    }
    risky = {"word": "-ment", "part_of_speech": "other", "meaning": " =1+1", "example": "@A1 <b>&amp;\n007"}
    upstream.says(
        calls({"card": plain | {"part_of_speech": "Verb"}}, {"card": risky | {"part_of_speech": "suffix"}}),
        calls({"card": plain}, {"card": risky}),
        Turn("Two cards."),
    )
    run("cards/app.py", stdin="Il pétrit lentement.", GOOGLE_GEMINI_BASE_URL=serve("cards").url)
    assert len(upstream.heard()) == 3
    with (tmp_path / "cards.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))[2:]
    assert [list(map(html.unescape, row)) for row in rows] == [list(plain.values()), list(risky.values())]
    for cell in rows[1]:
        assert (cell[0].isalpha() or cell.startswith("&#")) and "<" not in cell


def test_photos(serve, run, upstream, tmp_path):
    (tmp_path / "photo.png").write_bytes(base64.b64decode(PIXEL))
    good = {"background": "white", "coverage": 0.85, "problems": ["blur"]}
    upstream.says(says(good | {"problems": ["ugly"]}), says(good | {"coverage": 85}))
    assert json.loads(run("photos/app.js", "photo.png", OPENAI_BASE_URL=f"{serve('photos').url}/v1")) == good
    assert [f"data:image/png;base64,{PIXEL}" in text(heard.body) for heard in upstream.heard()] == [
        True,
        True,
    ]


def wait_for_metric(proxy, *parts):
    for _ in range(200):
        lines = httpx.get(f"{proxy.console}/metrics").text.splitlines()
        if any(all(part in line for part in parts) for line in lines):
            return
        time.sleep(0.1)
    pytest.fail(f"no metric has {parts}")


def test_rollout(serve, run, upstream, tmp_path):
    assert run("rollout/app.py", "--schema") == (EXAMPLES / "rollout/ticket.schema.json").read_text()
    proxy, good = serve("rollout"), {"team": "technical", "priority": 1}

    def route(*turns, succeeds=True):
        upstream.says(*turns)
        base_url = f"{proxy.url}/contracts/ticket@1/v1"
        return run("rollout/app.py", stdin="I cannot log in.", succeeds=succeeds, OPENAI_BASE_URL=base_url)

    assert "ValidationError" in route(Turn(fenced(good)), succeeds=False)
    wait_for_metric(proxy, "shapegate_exchanges_total", 'mode="observe"', 'outcome="repaired"', "} 1")

    config = tmp_path / "shapegate.toml"
    config.write_text(config.read_text().replace("observe", "enforce"))
    wait_for_metric(proxy, "shapegate_reloads_total", 'result="ok"', "} 1")
    assert json.loads(route(Turn(fenced(good)))) == good
    assert json.loads(route(*[Turn("Try turning it off.")] * 3)) == {"team": "unsorted", "priority": 2}
