"""What a reply says besides its answers, in a form that can be compared."""

from collections import defaultdict

from frames import Body, Json, leaves, read

from answers import turn_of

USAGE = {"usage", "usageMetadata", "amazon-bedrock-invocationMetrics"}
STALE = {
    *("logprobs", "avgLogprobs", "logprobsResult"),
    *("annotations", "annotation", "citations", "citation", "citationMetadata", "groundingSupports"),
}
"""These describe the old text, and go with it."""
PER_EVENT = {"sequence_number", "obfuscation", "p", "created", "createTime"}


def outcome(reply: bytes) -> str:
    """The outcome in the mark of a body or a last event."""
    return str(read(reply).data[-1].get("shapegate", {}).get("outcome"))


def content(reply: bytes) -> list[Json]:
    """All of it but shapegate's mark, and the event number that a marked frame takes."""
    return [_without(frame.data, {"shapegate", "sequence_number"}) for frame in read(reply).frames]


def envelope(path: str, reply: bytes) -> Json:
    """All but the answers and the usage."""
    body = read(reply)
    for answer in turn_of(path, body).answers:
        for holder, key in answer.pieces + answer.copies:
            holder[key] = None
    for frame in body.frames:
        frame.data = _without(frame.data, {"shapegate", *USAGE, *STALE})
    return _runs(body) if body.streamed else body.data


def _runs(body: Body) -> dict[str, list[Json]]:
    """The values that each field takes in turn, since an answer may come in other frames."""
    runs: dict[str, list[Json]] = defaultdict(list)
    for frame in body.frames:
        data = _without(frame.data, PER_EVENT)
        kind = frame.name or (data or {}).get("type", "")
        if "annotation" in kind or "citation" in str((data or {}).get("delta", "")):
            continue
        if kind == "response.function_call_arguments.done":
            # The SDKs' types have the tool's name here, and so shapegate writes it. Servers may not.
            data.pop("name", None)
        for path, value in leaves(data):
            run = runs[".".join((kind, *path))] if value else []
            run += [value] * (run[-1:] != [value])
    return dict(runs)


def _without(value: Json, keys: set[str]) -> Json:
    if isinstance(value, dict):
        return {key: _without(inner, keys) for key, inner in value.items() if key not in keys}
    return [_without(item, keys) for item in value] if isinstance(value, list) else value


def difference(old: Json, new: Json, where: str = "") -> str | None:
    """The first place where two values differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        pairs = [(key, old.get(key, ...), new.get(key, ...)) for key in old | new]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = [(str(index), *pair) for index, pair in enumerate(zip(old, new, strict=True))]
    else:
        return None if old == new else f"{where}: {old!r:.150} became {new!r:.150}"
    return next((found for key, a, b in pairs if (found := difference(a, b, f"{where}/{key}"))), None)
