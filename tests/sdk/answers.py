"""What the apps ask, and what the scripted model answers."""

import json
from typing import Literal

from pydantic import BaseModel, Field

from scripted.script import Call, Turn

QUESTION = "Classify this review: 鞋底开胶了"
KEY = "test-key"
TOOL = "submit"
THINKING = {"thinking": {"type": "enabled", "budget_tokens": 1024}}


class Review(BaseModel):
    category: Literal["quality", "delivery", "service"]
    score: float = Field(ge=-1, le=1)
    summary: str = Field(max_length=60)


class Reviews(BaseModel):
    items: list[Review]


# Some SDKs split lines at U+2028, so a rewritten body must escape it.
GOOD = {"category": "quality", "score": -0.5, "summary": '鞋底开胶 😞\u2028"again"'}
OTHER = {"category": "delivery", "score": 1, "summary": "A day early"}
THIRD = {"category": "service", "score": 0.25, "summary": "Polite"}
MENDABLE = GOOD | {"category": "QUALITY", "score": "-0.5"}
BAD = GOOD | {"category": "weather"}
FALLBACK = {"category": "service", "score": 0, "summary": "unread"}

REASONING = "The sole came off."
PROSE = "Let me file that."


def text(value):
    return json.dumps(value, ensure_ascii=False)


def fenced(value):
    return f"Here it is:\n```json\n{text(value)}\n```\nAnything else?"


def says(value, **rest):
    return Turn(text(value), **rest)


def calls(*values, **rest):
    return Turn(calls=[Call(text(value)) for value in values], **rest)
