"""Several candidates: each is judged, and a failed one is asked for alone and put back in its place."""

import json

import pytest

from answers import BAD, GOOD, MENDABLE, OTHER, QUESTION, THIRD, Review, fenced, says
from apps import with_google, with_openai
from apps.app import TAP, Seen
from scripted.script import Turn


def chat(url, streamed):
    completions = with_openai.client(url).chat.completions
    request = {"model": "gpt", "messages": [with_openai.USER], "response_format": Review, "n": 3}
    if not streamed:
        return [choice.message.content for choice in completions.parse(**request).choices]
    with completions.stream(**request) as stream:
        return [choice.message.content for choice in stream.get_final_completion().choices]


def gemini(url, streamed):
    models, texts = with_google.client(url).models, [""] * 3
    config = {"response_mime_type": "application/json", "response_schema": Review, "candidate_count": 3}
    request = {"model": "gemini", "contents": QUESTION, "config": config}
    for reply in (
        models.generate_content_stream(**request) if streamed else [models.generate_content(**request)]
    ):
        for candidate in reply.candidates:
            texts[candidate.index] += "".join(part.text for part in candidate.content.parts)
    return texts


@pytest.mark.parametrize("ask", [chat, gemini])
def test_each_candidate_gets_its_own_answer(proxy, upstream, ask, streamed):
    upstream.says(says(OTHER, others=[says(BAD), Turn(fenced(MENDABLE))]), says(THIRD))
    TAP.seen = seen = Seen()
    assert [json.loads(text) for text in ask(proxy, streamed)] == [OTHER, THIRD, GOOD]
    assert seen.outcome == "reasked"
    assert [heard.candidates for heard in upstream.heard()] == [3, 1]
