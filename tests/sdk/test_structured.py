"""`POST /v1/structured` before an upstream of each dialect that it speaks."""

import json

import pytest

from answers import BAD, FALLBACK, GOOD, KEY, MENDABLE, QUESTION, Review, fenced, says, text
from contracts import STRUCTURED_DIALECTS
from scripted.script import INPUT_TOKENS, Turn

MESSAGES = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": QUESTION}]
CALL = {"model": "some-model", "messages": MESSAGES, "schema": Review.model_json_schema()}


@pytest.fixture(params=STRUCTURED_DIALECTS)
def call(request, proxy, http):
    url = f"{proxy}/upstreams/{request.param}/v1/structured"
    headers = {"Authorization": f"Bearer {KEY}"}

    def post(**fields):
        body = {key: value for key, value in (CALL | fields).items() if value is not None}
        return http.post(url, json=body, headers=headers)

    return post


@pytest.mark.parametrize(
    ("outcome", "turns", "fields", "data"),
    [
        ("valid", [says(GOOD)], {}, GOOD),
        ("repaired", [Turn(fenced(MENDABLE))], {}, GOOD),
        ("reasked", [says(BAD), says(GOOD)], {}, GOOD),
        ("degraded", [says(BAD)] * 2, {"fallback": FALLBACK, "attempts": 2}, FALLBACK),
        ("degraded", [says(BAD)] * 3, {"contract": "fallback"}, FALLBACK),
    ],
)
def test_data_and_its_outcome(call, upstream, outcome, turns, fields, data):
    upstream.says(*turns)
    reply = call(**fields).raise_for_status().json()
    assert (reply["data"], reply["outcome"], reply["degraded"]) == (data, outcome, outcome == "degraded")
    assert reply["attempts"] == len(upstream.heard()) == len(turns)
    assert [attempt["input_tokens"] for attempt in reply["usage"]] == [INPUT_TOKENS] * len(turns)
    assert bool(reply["changes"]) == (outcome == "repaired")


def test_the_upstream_hears_the_call_with_the_callers_key(call, upstream):
    upstream.says(says(GOOD))
    call(max_tokens=321).raise_for_status()
    [heard] = upstream.heard()
    assert KEY in str(heard.headers)
    for part in ("some-model", "Be brief.", QUESTION, "321", "delivery"):
        assert part in heard.path + text(heard.body)


def test_no_good_answer_is_a_422(call, upstream):
    upstream.says(*[says(BAD)] * 3)
    response = call()
    assert (response.status_code, response.headers["x-shapegate-outcome"]) == (422, "rejected")
    assert [violation["path"] for violation in response.json()["shapegate"]["violations"]] == ["/category"]


@pytest.mark.parametrize(
    "fields",
    [
        {"model": None},
        {"messages": "hello"},
        {"schema": None},
        {"attempts": 0},
        {"fallback": BAD},
        {"stream": True},
    ],
    ids=json.dumps,
)
def test_a_malformed_call_is_a_400_that_names_the_field(call, upstream, fields):
    response, [field] = call(**fields), fields
    assert (response.status_code, upstream.heard()) == (400, [])
    assert field in response.json()["error"]["message"]
