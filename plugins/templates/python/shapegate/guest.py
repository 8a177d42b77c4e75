"""Exports rule.py under the plugin contract."""

import gc
import json
import traceback
from pathlib import PurePath
from types import GeneratorType

import rule
from componentize_py_types import Err
from wit_world import exports
from wit_world.imports.types import Finding_Edit, Finding_Violation

from shapegate import Failure, Finding, log

vet = getattr(rule, "vet", None)


class Guest(exports.Guest):
    def describe(self) -> str:
        description = {"stages": ["check"], **getattr(rule, "DESCRIPTION", {})}
        if vet:
            description["stages"] = ["load", *description["stages"]]
        return json.dumps(description)

    def evaluate(self, value: str, settings: str) -> list[Finding]:
        try:
            if not value:
                if vet:
                    vet(json.loads(settings))
                return []
            return listed(rule.evaluate(json.loads(value), json.loads(settings)))
        except Failure as failure:
            raise Err(str(failure)) from None
        except Exception as error:
            log("".join(traceback.format_exception(error)).rstrip())
            raise Err(f"{type(error).__name__} {place(error)}: {error}") from None


def listed(given: object) -> list[Finding]:
    """Only None and an empty list are a pass: False must not be taken for one."""
    if given is None:
        return []
    if isinstance(given, (list, tuple, GeneratorType)):
        findings = list(given)
        if all(isinstance(finding, (Finding_Edit, Finding_Violation)) for finding in findings):
            return findings
    raise Failure("evaluate must give a list of what violation(), edit() or remove() return")


def place(error: Exception) -> str:
    """The last line of the rule that the error passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((frame for frame in reversed(frames) if frame.filename == rule.__file__), frames[-1])
    return f"in {PurePath(frame.filename).name}, line {frame.lineno}"


# Each call starts from a snapshot taken here, and a collection would only copy its pages.
gc.freeze()
