"""Routes the support ticket on standard input. It sends no schema, and hopes for JSON."""

import json
import sys
from typing import Literal

from openai import OpenAI
from pydantic import BaseModel, Field

PROMPT = "Reply in JSON with the team (billing, technical or unsorted) and a priority from 1 to 3."


class Ticket(BaseModel):
    team: Literal["billing", "technical", "unsorted"]
    priority: int = Field(ge=1, le=3)


def route(text: str) -> Ticket:
    completion = OpenAI().chat.completions.create(
        model="gpt-6-luna",
        messages=[{"role": "system", "content": PROMPT}, {"role": "user", "content": text}],
    )
    return Ticket.model_validate_json(completion.choices[0].message.content or "")


if __name__ == "__main__":
    if sys.argv[1:] == ["--schema"]:
        print(json.dumps(Ticket.model_json_schema(), indent=2))
    else:
        print(route(sys.stdin.read()).model_dump_json())
