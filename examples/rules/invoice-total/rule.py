"""An invoice whose lines and tax add up to its total, in decimal arithmetic."""

from collections.abc import Iterator
from decimal import Decimal

from shapegate import Finding, Json, violation

DESCRIPTION = {
    "description": "An invoice's lines and tax add up to its total",
    "settings": {
        "properties": {"tolerance": {"type": "number", "minimum": 0, "default": 0.01}},
        "additionalProperties": False,
    },
}


def exact(number: float) -> Decimal:
    return Decimal(str(number))


def evaluate(answer: Json, settings: Json) -> Iterator[Finding]:
    lines = sum(exact(line["quantity"]) * exact(line["unit_price"]) for line in answer["lines"])
    expected = lines + exact(answer["tax"])
    # Any of the numbers may be the misread one, so the total is not simply corrected.
    if abs(expected - exact(answer["total"])) > exact(settings.get("tolerance", 0.01)):
        yield violation(
            "/total",
            "wrong-total",
            f"the lines and tax add up to {expected}, not {answer['total']}; read them again",
        )
