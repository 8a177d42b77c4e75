"""Triages the review on standard input. The model reports by calling a tool."""

import sys
from typing import Literal

from anthropic import Anthropic
from pydantic import BaseModel, Field


class Triage(BaseModel):
    team: Literal["product", "shipping", "billing"]
    sentiment: float = Field(description="-1 is angry, 1 is delighted")
    urgent: bool


if __name__ == "__main__":
    message = Anthropic().messages.create(
        model="claude-haiku-5-5",
        max_tokens=1024,
        tools=[{"name": "submit_triage", "input_schema": Triage.model_json_schema()}],
        tool_choice={"type": "tool", "name": "submit_triage"},
        messages=[{"role": "user", "content": f"Triage this review:\n\n{sys.stdin.read()}"}],
    )
    for block in message.content:
        if block.type == "tool_use":
            print(Triage.model_validate(block.input).model_dump_json())
