"""SigV4, with which AWS's SDKs sign when they have no API key, and the two ways out."""

from dataclasses import replace
from functools import partial

import anthropic
import botocore
import pytest

import apps
import rig
from answers import BAD, GOOD, KEY, says
from apps import with_anthropic, with_boto3
from ingress import certificate


def signing_anthropic(url):
    keys = {"aws_access_key": "not-an-id", "aws_secret_key": "not-a-secret", "aws_region": "us-east-1"}
    return anthropic.AnthropicBedrock(base_url=url, http_client=with_anthropic.HTTP, **keys)


CONVERSE, INVOKE = apps.named("converse", "messages-bedrock")
SIGNING = [
    replace(CONVERSE, run=partial(with_boto3.converse, signature="v4")),
    replace(INVOKE, run=partial(with_anthropic.messages, client=signing_anthropic)),
]


@pytest.mark.parametrize("app", SIGNING)
def test_a_signed_request_is_refused_with_the_two_ways_out(exchange, upstream, monkeypatch, app, streamed):
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK")
    seen = exchange(app, says(GOOD), output="Review", streamed=streamed)
    assert (seen.status, upstream.heard()) == (400, [])
    for words in ("signed-request", "API key", "proxy"):
        assert words in seen.error


def test_an_api_key_passes_over_shapegates_own_https(exchange, upstream, tmp_path, streamed):
    config = tmp_path / "shapegate.toml"
    config.write_text("[tls]\ncert_file = {!r}\nkey_file = {!r}\n".format(*certificate()))
    with rig.shapegate(config, upstream) as proxy:
        seen = exchange(CONVERSE, says(BAD), says(GOOD), via=proxy.url, output="Review", streamed=streamed)
    assert (proxy.url[:6], seen.error, seen.outcome) == ("https:", None, "reasked")
    assert [heard.headers["authorization"] for heard in upstream.heard()] == [f"Bearer {KEY}"] * 2


def test_an_unsigned_request_passes_for_a_signing_proxy_to_sign(exchange, upstream, streamed):
    app = replace(CONVERSE, run=partial(with_boto3.converse, signature=botocore.UNSIGNED))
    seen = exchange(app, says(BAD), says(GOOD), output="Review", streamed=streamed)
    assert (seen.error, seen.outcome) == (None, "reasked")
    assert not any("authorization" in heard.headers for heard in upstream.heard())
