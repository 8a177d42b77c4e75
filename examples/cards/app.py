"""Makes vocabulary cards from the text on standard input, and writes a CSV file for Anki."""

import asyncio
import csv
import re
import sys
from typing import Literal

from google.adk import Agent
from google.adk.runners import InMemoryRunner
from pydantic import BaseModel


class Card(BaseModel):
    word: str
    part_of_speech: Literal["noun", "verb", "adjective", "other"]
    meaning: str
    example: str


deck: list[Card] = []


def add_card(card: Card) -> str:
    """Adds one card to the deck."""
    deck.append(card)
    return "added"


def cell(text: str) -> str:
    """Anki shows `&#61;` as `=`, and a spreadsheet sees no formula or number in it."""
    return re.sub(r"^[\W\d]+|[<>&]", lambda signs: "".join(f"&#{ord(sign)};" for sign in signs[0]), text)


if __name__ == "__main__":
    agent = Agent(
        name="teacher",
        model="gemini-3.5-flash",
        instruction="Add a card for each word in the text that a learner may not know.",
        tools=[add_card],
    )
    asyncio.run(InMemoryRunner(agent=agent).run_debug(sys.stdin.read(), quiet=True))
    with open("cards.csv", "w", encoding="utf-8", newline="") as file:
        file.write("#separator:comma\n#html:true\n")
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(
            map(cell, card.model_dump().values()) for card in deck
        )
    print(f"Wrote {len(deck)} cards to cards.csv")
