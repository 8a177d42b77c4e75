"""Real traffic passes unharmed, and a damaged answer is replaced without harm to the rest."""

import json
import os
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import damage
import pytest
from content import STALE, content, difference, envelope, outcome
from frames import Json, at, leaves, read
from player import HERE, Played, Player, Recording, load, player
from schemas import meets, schema_of

from answers import Answer, Turn, turn_of

RECORDINGS = list(load(Path(os.environ["RECORDINGS"])))
EXCEPTIONS = tomllib.loads((HERE / "exceptions.toml").read_text())
NOTE = '{"note": "Fine", "stars": 4}'
NOTE_SCHEMA = json.loads((HERE / "note.schema.json").read_text())
REPLY_ONLY = {"role", "index", "channel", "executed_tools"}
"""Keys of a turn that a request has in another form, or may not have."""


@pytest.fixture(scope="module")
def proxy() -> Iterator[Player]:
    with player() as started:
        yield started


@dataclass
class Case:
    recording: Recording
    turn: Turn
    schemas: list[Json]
    """One for each answer. None where there is none to meet."""

    @property
    def is_good(self) -> bool:
        pairs = zip(self.turn.answers, self.schemas, strict=True)
        return all(schema is None or meets(answer.text, schema) for answer, schema in pairs)

    @property
    def has_schema(self) -> bool:
        return any(schema is not None for schema in self.schemas)


def case_of(recording: Recording) -> Case:
    try:
        request = json.loads(recording.request)
    except ValueError:
        return Case(recording, Turn(), [None])
    if recording.status != 200 or request.get("background"):
        return Case(recording, Turn(), [None])
    turn = turn_of(recording.path, read(recording.reply))
    return Case(recording, turn, [schema_of(request, answer.tool) for answer in turn.answers])


def outcome_of(played: Played) -> str:
    return outcome(played.body) if played.outcome == "pending" else played.outcome


def check_all(group: str, check: Callable[[Case], str]) -> None:
    """`check` raises, or says what became of a case. Each exception must still be needed."""
    groups = [group] if group == "unharmed" else [group, "damaged"]
    reasons = {id: it["reason"] for name in groups for it in EXCEPTIONS.get(name, []) for id in it["ids"]}
    tally, faults = Counter[str](), []
    for recording in RECORDINGS:
        try:
            tally[check(case_of(recording))] += 1
            faults += [f"{recording.id}: it needs no exception"] * (recording.id in reasons)
        except AssertionError as fault:
            tally["excepted"] += 1
            faults += [f"{recording.id}: {str(fault).splitlines()[0]}"] * (recording.id not in reasons)
    print(f"\n{group}: {dict(tally.most_common())}")
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
    assert tally["whole"] + tally["streamed"] > 0, "no recording with an answer was played"


def form(case: Case) -> str:
    return "streamed" if read(case.recording.reply).streamed else "whole"


def test_each_exchange_passes_as_it_came(proxy: Player) -> None:
    def check(case: Case) -> str:
        recording = case.recording
        played = proxy.play(recording, recording.reply)
        ended = f"{played.status} {outcome_of(played)} {played.reason} after {len(played.heard)} calls"
        if not case.is_good:
            assert outcome_of(played) not in ("", "valid"), f"a wrong answer ended as {ended}"
            return "wrong, and noticed"
        assert (played.status, len(played.heard)) == (recording.status, 1), ended
        if played.body != recording.reply:
            assert not (found := difference(content(recording.reply), content(played.body))), found
        if not case.has_schema:
            return "no schema"
        assert outcome_of(played) == "valid", ended
        return form(case)

    check_all("unharmed", check)


def with_an_answer(case: Case, proxy: Player) -> Case | None:
    """The case with a good answer to damage. Prose makes way for one, under a named contract."""
    recording, turn = case.recording, case.turn
    if turn.text_blocks > 1 and not turn.calls:
        # The app would get them as one block.
        return None
    if not case.has_schema and not turn.calls and turn.text.text:
        recording = replace(recording, path=f"/contracts/note{recording.path}")
        recording = replace(recording, reply=rewritten(recording, 0, NOTE))
        case = Case(recording, turn_of(recording.path, read(recording.reply)), [NOTE_SCHEMA])
        # The prose may have been a refusal, or have been cut off.
        return case if outcome_of(proxy.play(recording, recording.reply)) == "valid" else None
    return case if case.has_schema and case.is_good else None


def rewritten(recording: Recording, place: int, text: str) -> bytes:
    body = read(recording.reply)
    turn_of(recording.path, body).answers[place].put(text)
    return bytes(body)


@pytest.mark.parametrize(("ending", "spoil"), [("repaired", damage.mendable), ("reasked", damage.hopeless)])
def test_only_the_answer_and_the_usage_change(
    proxy: Player, ending: str, spoil: Callable[[Answer, Json], str | None]
) -> None:
    def check(recorded: Case) -> str:
        if not (case := with_an_answer(recorded, proxy)):
            return "no answer to damage"
        recording, answers = case.recording, case.turn.answers
        place = max(place for place, schema in enumerate(case.schemas) if schema is not None)
        spoilt = spoil(answers[place], case.schemas[place])
        if spoilt is None or not (answers[place].pieces or answers[place].copies):
            return "no such damage"
        damaged = rewritten(recording, place, spoilt)
        played = proxy.play(recording, damaged, recording.reply)

        ended = (played.status, outcome_of(played), len(played.heard))
        if ending == "reasked" and has_side_effects(json.loads(recording.request)):
            assert ended[1:] == ("rejected", 1), f"{ended} though it must not be repeated"
            return "unrepeatable"
        assert ended == (200, ending, 1 + (ending == "reasked")), f"{ended} {played.reason}"
        delivered = turn_of(recording.path, read(played.body)).answers
        assert [json.loads(it.text or "null") for it in delivered] == [
            json.loads(it.text or "null") for it in answers
        ], "the answers differ"
        envelopes = (envelope(recording.path, reply) for reply in (recording.reply, played.body))
        assert not (found := difference(*envelopes)), found
        if ending == "reasked":
            assert not (lost := lost_from_turn(recording.path, damaged, *played.heard)), lost
        return form(case)

    check_all(ending, check)


def has_side_effects(request: Json) -> bool:
    """Whether the provider would add to a conversation, or run a tool with a state, a second time."""
    keys = ("conversation", "thread", "mcp_servers", "container")
    tools = at(request, "tools")
    return any(map(request.get, keys)) or any(
        tool.get("type") == "mcp" or isinstance(tool.get("container"), str) for tool in tools
    )


def lost_from_turn(path: str, damaged: bytes, first: bytes, reask: bytes) -> str | None:
    """Something that the model said and that the re-ask does not add to the conversation."""
    before, after = json.loads(first), json.loads(reask)
    key = next(key for key in ("messages", "contents", "input") if key in before)
    added = list(leaves(after[key][len(before[key]) if isinstance(before[key], list) else 1 :]))
    strings = [value for _, value in added if isinstance(value, str)]
    body = read(damaged)
    turn = turn_of(path, body)
    for answer in turn.answers:
        text, is_object = answer.text, answer.text.startswith("{")
        values = [value for _, value in leaves(json.loads(text))] if is_object else [text]
        is_quoted = any(text in string for string in strings)
        if not is_quoted and not all(any(value == it for _, it in added) for value in values):
            return f"the re-ask lacks the answer {text!r:.100}"
        for holder, spot in answer.pieces + answer.copies:
            holder[spot] = None
    for keys, value in leaves(turn.parts):
        if body.streamed:
            is_joined = not isinstance(value, str) or any(value in string for string in strings)
            is_there = is_joined or bool(STALE & set(keys))
        else:
            is_there = any(it == value and where[-len(keys) :] == keys for where, it in added)
        if value and not is_there and not REPLY_ONLY & set(keys):
            return f"the re-ask lacks {'.'.join(keys)}: {value!r:.100}"
    return None
