"""Spoils a good answer, so that it can be mended or must be asked for again."""

import json
from collections.abc import Iterator

from frames import Json
from schemas import meets

from answers import Answer


def mendable(answer: Answer, schema: Json) -> str | None:
    """None for an object whose schema takes each of these faults."""
    if not answer.is_object:
        return f"```json\n{answer.text}\n```"
    good = json.loads(answer.text)
    numbers = ({**good, key: str(value)} for key, value in good.items() if type(value) is int)
    keys = ({key.upper() if key == old else key: value for key, value in good.items()} for old in good)
    return next(_invalid([*numbers, *keys, {"parameters": good}], schema), None)


def hopeless(answer: Answer, schema: Json) -> str | None:
    """None for an object whose schema takes any member."""
    good = json.loads(answer.text)
    if not isinstance(good, dict):
        return "No idea."
    members = schema.get("properties", {})
    wrong = _invalid([{**good, key: [[0, "?"], True]} for key in [*members, "unasked"]], schema)
    return next(wrong, None if answer.is_object else "No idea.")


def _invalid(values: list[Json], schema: Json) -> Iterator[str]:
    return (text for text in map(json.dumps, values) if not meets(text, schema))
