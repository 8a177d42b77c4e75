"""A shop's tools, whose results never vary. Pydantic validates their arguments, as in most agents."""

from typing import ClassVar, Literal

from openai.types.chat import ChatCompletionFunctionToolParam
from pydantic import BaseModel

# Each order's customer, total and parcel.
ORDERS = {
    "00417": ("C-21", 59.5, "PX-881"),
    "00052": ("C-07", 120.0, "PX-204"),
    "10930": ("C-33", 18.25, "LM-330"),
    "07001": ("C-58", 240.0, "LM-019"),
    "31008": ("C-64", 75.0, "ZT-552"),
}


class Tool(BaseModel):
    name: ClassVar[str]
    # Calling it twice does the thing twice.
    acts: ClassVar[bool] = False

    def run(self) -> dict[str, object]:
        return {"done": True}

    @classmethod
    def definition(cls) -> ChatCompletionFunctionToolParam:
        schema = cls.model_json_schema()
        description = schema.pop("description")
        for part in [schema, *schema["properties"].values()]:
            del part["title"]
        return {
            "type": "function",
            "function": {"name": cls.name, "description": description, "parameters": schema},
        }


class GetOrder(Tool):
    """Get an order's customer, total and parcel code."""

    name = "get_order"
    order_id: str

    def run(self) -> dict[str, object]:
        if self.order_id not in ORDERS:
            return {"error": "no such order"}
        return dict(zip(["customer_id", "total", "parcel_code"], ORDERS[self.order_id], strict=True))


class TrackParcel(Tool):
    """Find where a parcel is."""

    name = "track_parcel"
    parcel_code: str

    def run(self) -> dict[str, object]:
        return {"location": "Leipzig depot"}


class Refund(Tool):
    """Refund an amount of an order."""

    name, acts = "refund", True
    order_id: str
    amount: float


class Restock(Tool):
    """Order more units of a product."""

    name, acts = "restock", True
    sku: str
    quantity: int
    express: bool = False


class SetTier(Tool):
    """Set a customer's tier."""

    name, acts = "set_tier", True
    customer_id: str
    tier: Literal["basic", "silver", "gold"]


class TagOrder(Tool):
    """Add tags to an order."""

    name, acts = "tag_order", True
    order_id: str
    tags: list[str]


TOOLS = {tool.name: tool for tool in Tool.__subclasses__()}
