"""What a shapegate rule can return, and what it can ask of the host.

rule.py defines `evaluate(answer, settings)`, which yields or returns findings. It may also define
`DESCRIPTION`, and `vet(settings)`, which refuses settings at load by raising.

Import modules at the top of rule.py: only those are built into the plugin.
"""

import json
from typing import Any

from wit_world.imports import host, types
from wit_world.imports.host import log, source_text, violations
from wit_world.imports.types import Finding

__all__ = [
    "Failure",
    "Finding",
    "Json",
    "context",
    "conversation",
    "edit",
    "log",
    "lookup",
    "remove",
    "schemas_at",
    "source_text",
    "violation",
    "violations",
]

Json = Any


class Failure(Exception):
    """The plugin's own failure, reported by its message alone."""


def violation(path: str, code: str, message: str) -> Finding:
    """Says that the value at `path` is wrong. The model reads `message` when it is asked again."""
    return types.Finding_Violation(types.Violation(path, code, message))


def edit(path: str, code: str, value: Json) -> Finding:
    """Puts `value` at `path`."""
    return types.Finding_Edit(types.Edit(path, code, json.dumps(value, allow_nan=False)))


def remove(path: str, code: str) -> Finding:
    """Removes the value at `path`."""
    return types.Finding_Edit(types.Edit(path, code, None))


def schemas_at(path: str) -> list[Json]:
    """The subschemas that may govern the value at `path`."""
    return [json.loads(schema) for schema in host.schemas_at(path)]


def conversation() -> Json:
    """A dict with `turns`, `calls`, `other_calls` and `has_hidden_turns`. wit/rule.wit describes them."""
    return json.loads(host.conversation())


def lookup(table: str, key: str | int) -> Json:
    """The value at `key` in one of the rule's tables, or None if the table has no such key."""
    # The bindings would abort the call on anything but strings.
    if not isinstance(table, str) or type(key) not in (str, int):
        raise TypeError("lookup takes a table's name, and a key that is a string or an integer")
    return json.loads(host.lookup(table, str(key)) or "null")


def context() -> Json:
    """A dict with `stage`, `contract`, `model`, `tool` and `attempt`."""
    return json.loads(host.context())
