from collections.abc import Iterator

from shapegate import Finding, Json, violation

DESCRIPTION = {
    "description": "A refund over the limit needs a review",
    "settings": {"properties": {"limit": {"type": "number"}}, "additionalProperties": False},
}


def evaluate(answer: Json, settings: Json) -> Iterator[Finding]:
    """The answer has met its schema by now."""
    limit = settings.get("limit", 100)
    if answer["refund"] > limit and not answer["needs_review"]:
        yield violation("/needs_review", "needs-review", f"a refund over {limit} needs a review")
