"""Classifies shop reviews, one to a line of standard input."""

import os
import sys
from typing import Literal

from openai import OpenAI, UnprocessableEntityError
from pydantic import BaseModel, Field


class Review(BaseModel):
    category: Literal["quality", "delivery", "service", "price", "other"]
    sentiment: float = Field(ge=-1, le=1, description="-1 is angry, 0 is neutral, 1 is delighted")
    action: Literal["refund", "replace", "contact", "none"]


def classify(client: OpenAI, text: str) -> str:
    try:
        response = client.chat.completions.with_raw_response.parse(
            model=os.environ.get("MODEL", "gpt-6-luna"),
            messages=[
                {
                    "role": "system",
                    "content": "Classify this review of our shop, and choose what we should do.",
                },
                {"role": "user", "content": text},
            ],
            response_format=Review,
        )
    except UnprocessableEntityError:
        return "rejected"
    outcome = response.headers.get("x-shapegate-outcome", "unchecked")
    review = response.parse().choices[0].message.parsed
    return f"{outcome:9} {review or 'the model refused'}"


if __name__ == "__main__":
    client = OpenAI()
    lines = sys.stdin.buffer.read().decode("utf-8-sig").splitlines()
    for text in filter(None, map(str.strip, lines)):
        print(f"{classify(client, text):70} {text}")
