"""Frameworks' structured output works with only a base URL. Their own retries are off, or never needed."""

from functools import partial

import anthropic
import instructor
import openai
import pytest
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI
from pydantic_ai import Agent, NativeOutput
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

import rig
from answers import BAD, GOOD, KEY, MENDABLE, QUESTION, Review, calls, says

GPT, CLAUDE = "gpt-5.5", "claude-sonnet-5"


@pytest.fixture(scope="module")
def proxy(upstream, tmp_path_factory):
    config = tmp_path_factory.mktemp("frameworks") / "shapegate.toml"
    config.touch()
    with rig.shapegate(config, upstream) as proxy:
        yield proxy.url


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")


def instruct(client, **request):
    return client.create(
        messages=[{"role": "user", "content": QUESTION}], response_model=Review, max_retries=0, **request
    )


def instructor_openai(url, **options):
    return instruct(
        instructor.from_openai(openai.OpenAI(base_url=f"{url}/v1", api_key=KEY), **options), model=GPT
    )


def instructor_anthropic(url):
    client = instructor.from_anthropic(anthropic.Anthropic(base_url=url, api_key=KEY))
    return instruct(client, model=CLAUDE, max_tokens=1000)


def pydantic_ai_openai(url, model=OpenAIChatModel, output=Review):
    provider = OpenAIProvider(base_url=f"{url}/v1", api_key=KEY)
    return Agent(model(GPT, provider=provider), output_type=output, retries=0).run_sync(QUESTION).output


def pydantic_ai_anthropic(url):
    model = AnthropicModel(CLAUDE, provider=AnthropicProvider(base_url=url, api_key=KEY))
    return Agent(model, output_type=Review, retries=0).run_sync(QUESTION).output


def langchain_openai(url, streamed=False, **options):
    chain = ChatOpenAI(model=GPT, base_url=f"{url}/v1", api_key=KEY).with_structured_output(Review, **options)
    return list(chain.stream(QUESTION))[-1] if streamed else chain.invoke(QUESTION)


def langchain_anthropic(url, **options):
    model = ChatAnthropic(model=CLAUDE, base_url=url, api_key=KEY)
    return model.with_structured_output(Review, **options).invoke(QUESTION)


# Each way to ask, and whether the model answers it with text or with a call.
WAYS = {
    "instructor-tools": (instructor_openai, calls),
    "instructor-json": (partial(instructor_openai, mode=instructor.Mode.JSON_SCHEMA), says),
    "instructor-anthropic": (instructor_anthropic, calls),
    "pydantic-ai-chat": (pydantic_ai_openai, calls),
    "pydantic-ai-responses": (partial(pydantic_ai_openai, model=OpenAIResponsesModel), calls),
    "pydantic-ai-native": (partial(pydantic_ai_openai, output=NativeOutput(Review)), says),
    "pydantic-ai-anthropic": (pydantic_ai_anthropic, says),
    "langchain-json": (langchain_openai, says),
    "langchain-streamed": (partial(langchain_openai, streamed=True), says),
    "langchain-tools": (partial(langchain_openai, method="function_calling"), calls),
    "langchain-anthropic-tools": (partial(langchain_anthropic, method="function_calling"), calls),
    "langchain-anthropic-json": (partial(langchain_anthropic, method="json_schema"), says),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("answers", [[GOOD], [MENDABLE], [BAD, GOOD]], ids=["valid", "repaired", "reasked"])
def test_the_framework_gets_its_type(proxy, upstream, way, answers):
    ask, answer = WAYS[way]
    upstream.says(*map(answer, answers))
    assert ask(proxy).model_dump() == GOOD
    assert len(upstream.heard()) == len(answers)


@pytest.mark.parametrize("way", WAYS)
def test_a_rejection_raises_and_is_not_retried(proxy, upstream, way):
    ask, answer = WAYS[way]
    upstream.says(*[answer(BAD)] * 4)
    with pytest.raises(Exception, match=r"shapegate got no good answer.*/category"):
        ask(proxy)
    assert len(upstream.heard()) == 3
