"""Uses every part of the Python helper. The cases are in probe.json."""

import os
from pathlib import Path

import shapegate as host
from shapegate import Failure, edit, remove, violation

DESCRIPTION = {"stages": ["repair", "check"]}
calls = 0


def vet(settings):
    if settings.get("bad"):
        raise Failure("bad settings")


def evaluate(answer, settings):
    global calls
    calls += 1
    match answer["do"]:
        case "echo":
            return [
                edit("/a", "echo", answer["with"]),
                remove("/b", "gone"),
                violation("/c", "seen", "wrong"),
            ]
        case "ask":
            asked = [
                host.violations()[0].code,
                host.schemas_at("/n")[0]["type"],
                host.source_text(),
                host.context()["model"],
            ]
            return [edit("", "asked", asked)]
        case "recall":
            turns, (call,), (other,), hidden = host.conversation().values()
            recalled = [turns[0]["role"], call["arguments"], call["result"]["json"], other["tool"], hidden]
            return [edit("", "recalled", recalled)]
        case "look":
            return [edit("", "found", [host.lookup(answer["with"], key) for key in ("物", "absent")])]
        case "count":
            return [edit("", "calls", calls)]
        case "fail":
            raise Failure("no rate")
        case "throw":
            raise ValueError(answer["with"])
        case "stray":
            return answer["with"]
        case "nan":
            return [edit("", "nan", float("nan"))]
        case "reach":
            return [edit("", "reached", bool(os.environ) or Path("/").exists())]
        case "loop":
            while True:
                pass
    print("hello")
    return None
