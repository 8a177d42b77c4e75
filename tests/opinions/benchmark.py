"""The benchmark's tasks and recorded answers, and which answers are wrong."""

import gzip
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

Steps = tuple[str, ...]


@dataclass(frozen=True)
class Task:
    id: str
    schema: Any
    expected: Any
    fields: list[Steps]
    """Those that the schema declares as numbers or booleans."""

    @property
    def paths(self) -> list[str]:
        escaped = ([step.replace("~", "~0").replace("/", "~1") for step in steps] for steps in self.fields)
        return ["/".join(["", *steps]) for steps in escaped]

    def is_wrong(self, answer: str) -> bool:
        """One number or boolean that differs, is missing or is extra makes the whole answer wrong."""
        given = json.loads(answer, parse_float=Decimal)
        return any(values(given, steps) != values(self.expected, steps) for steps in self.fields)


def numbers_and_booleans(schema: Any, steps: Steps = ()) -> Iterator[Steps]:
    if not isinstance(schema, dict):
        return
    kind = schema.get("type", [])
    if {"number", "integer", "boolean"} & set([kind] if isinstance(kind, str) else kind):
        yield steps
    for key, inner in schema.get("properties", {}).items():
        yield from numbers_and_booleans(inner, (*steps, key))
    yield from numbers_and_booleans(schema.get("items"), (*steps, "*"))


def values(value: Any, steps: Steps) -> list[Any]:
    """What `value` has at `steps`, in order, less nulls."""
    if not steps:
        return [] if value is None else [value]
    if isinstance(value, list) and steps[0] == "*":
        return [found for item in value for found in values(item, steps[1:])]
    return values(value.get(steps[0]), steps[1:]) if isinstance(value, dict) else []


def lines(file: Path) -> list[str]:
    return gzip.decompress(file.read_bytes()).decode().strip().split("\n")


def load_tasks(folder: Path) -> list[Task]:
    def task(line: str) -> Task:
        plain, exact = json.loads(line), json.loads(line, parse_float=Decimal)
        fields = [*numbers_and_booleans(plain["schema"])]
        return Task(plain["id"], plain["schema"], exact["expected"], fields)

    return [*map(task, lines(folder / "tasks.jsonl.gz"))]


def load_answers(folder: Path) -> dict[str, dict[str, str]]:
    """By model, and then by task."""
    answers: dict[str, dict[str, str]] = {}
    for it in map(json.loads, lines(folder / "answers.jsonl.gz")):
        answers.setdefault(it["model"], {})[it["id"]] = it["output"]
    return answers


def trios(models: list[str]) -> list[tuple[str, str, str]]:
    """Each model is first once, second once and the tie-breaker once. Nobody chooses its partners."""
    ring = sorted(models, key=lambda name: hashlib.sha256(name.encode()).digest())
    return [(ring[at - 2], ring[at - 1], ring[at]) for at in range(len(ring))]
