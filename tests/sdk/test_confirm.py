"""A second opinion in every dialect, from an upstream that has the operator's own key."""

import json

import pytest

import apps
import rig
from answers import GOOD, KEY, OTHER, REASONING, THIRD, calls, says
from scripted.script import Turn

HOSTED_KEY = "hosted-secret"
KEY_HEADERS = {"messages": "x-api-key", "gemini": "x-goog-api-key", "interactions": "x-goog-api-key"}
CONFIG = """
limits = {{ plugin_time = "10s", judging_time = "10s", schema_time = "10s" }}
upstreams.hosted = {{ url = "{url}", key_env = "HOSTED_KEY" }}

[contracts.confirmed]
confirm = {{ model = "second", upstream = "hosted", paths = ["/score"] }}
escalate_to = {{ model = "third", upstream = "hosted" }}
"""


@pytest.fixture(scope="module")
def hosted():
    with rig.scripted_upstream() as upstream:
        yield upstream


@pytest.fixture(scope="module")
def backed(running_upstream, hosted, tmp_path_factory):
    config = tmp_path_factory.mktemp("config") / "shapegate.toml"
    config.write_text(CONFIG.format(url=hosted.url))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOSTED_KEY", HOSTED_KEY)
        with rig.shapegate(config, running_upstream) as proxy:
            yield {"via": proxy.url, "contract": "confirmed"}


@pytest.mark.parametrize("app", apps.PLAIN + apps.named("chat-azure", "gemini-vertex", "chat-helper"))
@pytest.mark.parametrize(("first", "outcome"), [(GOOD, "valid"), (OTHER, "reasked")], ids=["agreed", "lost"])
def test_text(exchange, hosted, backed, app, streamed, first, outcome):
    hosted.says(says(GOOD), says(GOOD, reasoning=REASONING))
    seen = exchange(app, says(first), output="Review", streamed=streamed, **backed)
    assert (seen.error, seen.outcome, json.loads(seen.text)) == (None, outcome, GOOD)
    models = ["second"] if outcome == "valid" else ["second", "third"]
    for heard, model in zip(hosted.heard(), models, strict=True):
        assert model in heard.body.get("model", heard.path)
        assert KEY not in str(heard)
        name = KEY_HEADERS.get(app.name.partition("-vertex")[0], "authorization")
        assert heard.headers[name].removeprefix("Bearer ") == HOSTED_KEY


@pytest.mark.parametrize("app", apps.PLAIN)
def test_with_no_majority_the_sdk_raises(exchange, hosted, backed, app, streamed):
    hosted.says(says(OTHER), says(THIRD))
    seen = exchange(app, says(GOOD), output="Review", streamed=streamed, **backed)
    assert (seen.status, seen.text) == (422, "")
    assert "/score: no other model confirms it" in seen.error


@pytest.mark.parametrize(
    "app", apps.named("chat-helper", "responses", "messages-helper", "gemini", "interactions", "converse")
)
def test_the_conversation_goes_on_after_an_overruled_call(exchange, hosted, backed, app, streamed):
    hosted.says(calls(GOOD), calls(GOOD, reasoning="Mine."))
    turns = calls(OTHER, reasoning=REASONING), Turn("Done.")
    seen = exchange(app, *turns, tool="offered", streamed=streamed, **backed)
    assert (seen.error, seen.final_outcome, seen.calls) == (None, "reasked", [GOOD])
    seen = exchange(app, tool="offered", streamed=streamed, extra=seen.next_turn, via=backed["via"])
    assert (seen.error, seen.text) == (None, "Done.")
