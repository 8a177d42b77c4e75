"""A shop's support agent. Each line of standard input is a customer's message."""

import os
import sys
from typing import Annotated

from pydantic import BaseModel, Field
from pydantic_ai import Agent, ModelHTTPError, capture_run_messages
from pydantic_ai.messages import ModelMessage
from pydantic_ai.models.openai import OpenAIChatModel


class Order(BaseModel):
    order_id: str
    item: str
    total: float


ORDERS = [Order(order_id="A17", item="kettle", total=40), Order(order_id="B52", item="lamp", total=95.5)]

agent = Agent(
    OpenAIChatModel(os.environ.get("MODEL", "gpt-4.1-mini")),
    instructions="You answer our shop's customers. You may refund an order that arrived damaged.",
)


@agent.tool_plain
def lookup_order(order_id: str) -> Order | str:
    """Finds an order, with its total."""
    return next((order for order in ORDERS if order.order_id == order_id), "There is no such order.")


@agent.tool_plain
def refund(order_id: str, amount: Annotated[float, Field(gt=0)]) -> str:
    """Pays money back to the customer."""
    print(f"refunded {amount:.2f} for {order_id}")
    return "The refund is on its way."


if __name__ == "__main__":
    history: list[ModelMessage] = []
    for message in filter(None, map(str.strip, sys.stdin)):
        # The rule can only count the refunds that the history shows, so it keeps those of a failed run.
        with capture_run_messages() as messages:
            try:
                print(agent.run_sync(message, message_history=history).output)
            except ModelHTTPError as error:
                if error.status_code != 422:
                    raise
                print("A colleague will look at this.")
        history = messages
