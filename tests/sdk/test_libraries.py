"""A request's own schema is judged as the library that wrote it judges."""

import enum
import json
import re
import subprocess
from typing import Annotated, Literal

import pydantic
import pytest

import rig
from libraries import strings, with_pydantic
from scripted.script import Turn

STRINGS = strings.with_slips(40)

# What a library accepts and shapegate asks again for, as docs/schemas.md lists it.
EXCEPTIONS = [
    # A numeral that Pydantic would turn into a day far from ours.
    (r"pydantic .*[dD]ate", r"(?![0-9]{10}(\.|$)|[0-9]{13}(\.|$))[-+0-9.e]+"),
    # An offset of a day or more, or of 60 minutes or more.
    (r"zod 3 .* datetime offset", r".*[-+](2[4-9]:?..|[3-9].:?..|..:?[6-9].)"),
    # The pattern that the library writes is narrower than the check that it makes.
    (r"zod 3 .* ulid", r".*[a-z].*"),
    (r"zod 3 by ai cidr", r".*"),
    (r"zod 4 .*ipv6", r".*\..*"),
]

# For each format, strings that no library takes for it.
WRONG = {
    "date-time": ["2024-02-30T10:00", "2024-01-31T25:00", "2024-01-31T10", "31/01/2024", "tomorrow", ""],
    "date": ["2023-02-29", "2024-01-31T10:00:00Z", "2024-1-31", "2024-01", "20240131", "unknown"],
    "time": ["24:01", "10:60", "10", "10 am", "9:00"],
    "duration": ["P", "PT", "an hour", "1 hour", "PT1X"],
    "uuid": ["123e4567-e89b-42d3-a456-42661417400", "g23e4567e89b42d3a456426614174000", "{}"],
    "uri": ["example.com", "/a/b", "not a url", "https://exa mple.com", ""],
    "email": ["ann", "ann@", "@example.com", "a b@example.com", "a..b@example.com", "[ann@example.com]"],
    "hostname": ["a b.com", "-a.com", "a..com", "a_b.com"],
    "ipv4": ["256.0.0.1", "1.2.3"],
    "ipv6": ["1::2::3", "fe80::1%", "1.2.3.4"],
    "regex": ["(", "[a"],
}


@pytest.fixture(scope="module")
def verdicts():
    zod = subprocess.check_output(
        ["node", rig.HERE / "libraries/with_zod.js"], input=json.dumps(STRINGS).encode()
    )
    return [*with_pydantic.verdicts(STRINGS), *map(json.loads, zod.splitlines())]


@pytest.fixture(scope="module")
def refused(running_upstream, http, tmp_path_factory):
    """Gives those of `values` that shapegate finds fault with, as the items of one answer."""
    config = tmp_path_factory.mktemp("config") / "shapegate.toml"
    config.write_text(
        "defaults = { attempts = 1, rules = [] }\n"
        "limits = { judging_time = '60s', schema_time = '60s', violations = 10000 }"
    )

    def ask(schema, values):
        running_upstream.says(Turn(json.dumps({"values": values})))
        request = {
            "model": "m",
            "messages": [{"role": "user", "content": "List them."}],
            "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}},
        }
        reply = http.post(f"{proxy.url}/v1/chat/completions", json=request, timeout=120)
        if reply.headers["x-shapegate-outcome"] == "valid":
            return []
        assert reply.status_code == 422, reply.text
        paths = [violation["path"] for violation in reply.json()["shapegate"]["violations"]]
        return [values[int(index)] for index in dict.fromkeys(path.split("/")[2] for path in paths)]

    with rig.shapegate(config, running_upstream) as proxy:
        yield ask


def is_exception(name, text):
    return any(re.match(names, name) and re.fullmatch(texts, text) for names, texts in EXCEPTIONS)


def test_what_a_library_accepts_is_valid(verdicts, refused):
    harmed = {}
    for verdict in verdicts:
        name, accepted = verdict["name"], verdict["accepted"]
        assert any(accepted), f"no string fits {name}"
        if texts := [text for text in refused(verdict["schema"], accepted) if not is_exception(name, text)]:
            harmed[name] = texts
    assert not harmed, json.dumps(harmed, ensure_ascii=False)


def test_a_pattern_refuses_the_ascii_that_its_library_refuses(verdicts, refused):
    """Beyond ASCII the libraries differ, and a schema does not say which of them wrote it."""
    plain = [text for group in strings.PLAUSIBLE.values() for text in group if text.isascii()]
    patterned = [verdict for verdict in verdicts if re.search(r"[\\^]", verdict["name"])]
    assert len(patterned) > 50
    missed = {}
    for verdict in patterned:
        wrong = [text for text in plain if text not in verdict["accepted"]]
        if texts := set(wrong) - set(refused(verdict["schema"], wrong)):
            missed[verdict["name"]] = texts
    assert not missed


def test_no_pattern_that_a_library_writes_is_ignored(verdicts, refused):
    patterned = [verdict for verdict in verdicts if '"pattern"' in json.dumps(verdict["schema"])]
    assert len(patterned) > 150
    for verdict in patterned:
        wrong = [text for text in ("", "No! 9") if text not in verdict["accepted"]]
        assert refused(verdict["schema"], wrong) == wrong, verdict["name"]


@pytest.mark.parametrize("name", WRONG)
def test_a_format_still_refuses_what_is_wrong(name, refused):
    schema = {"properties": {"values": {"items": {"type": "string", "format": name}}}}
    assert refused(schema, WRONG[name]) == WRONG[name]


class Cat(pydantic.BaseModel):
    kind: Literal["cat"] = "cat"


class Dog(pydantic.BaseModel):
    kind: Literal["dog"] = "dog"


class Nothing(pydantic.BaseModel, extra="forbid"):
    pass


@pytest.mark.parametrize(
    ("kind", "right", "wrong"),
    [
        (Annotated[Cat | Dog, pydantic.Field(discriminator="kind")], [{"kind": "dog"}], [{}]),
        (Cat | Nothing, [{"kind": "cat"}, {}], [{"kind": "bird"}]),
        (dict[enum.IntEnum("Rank", "LOW HIGH"), str], [{"1": "a"}], [{"9": "a"}]),
    ],
)
def test_pydantics_unions_and_keys(kind, right, wrong, refused):
    model = pydantic.create_model("Answer", values=(list[kind], ...))
    model(values=right)
    with pytest.raises(pydantic.ValidationError):
        model(values=wrong)
    assert refused(model.model_json_schema(), right) == []
    assert refused(model.model_json_schema(), wrong) == wrong


def test_zods_pipes_and_intersections(refused):
    script = """
        import { zodSchema } from "ai";
        import { z } from "zod/v3";
        const [a, b, c] = ["a", "b", "c"].map((key) => z.object({ [key]: z.number() }));
        const kind = z.union([z.string().transform(Number).pipe(z.number()), a.and(z.union([b, c]))]);
        const answer = z.object({ values: z.array(kind) });
        answer.parse({ values: JSON.parse(process.argv[1]) });
        console.log(JSON.stringify(await zodSchema(answer).jsonSchema));
    """
    right = ["5", {"a": 1, "b": 2}, {"a": 1, "c": 2}]
    command = ["node", "--input-type=module", "-e", script, json.dumps(right)]
    schema = json.loads(subprocess.check_output(command, cwd=rig.HERE))
    assert refused(schema, right) == []
    assert refused(schema, [[]]) == [[]]
