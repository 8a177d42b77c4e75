"""The proxy's config. A test selects its behaviour by the name of a contract."""

import json

from answers import FALLBACK

STRUCTURED_DIALECTS = ("openai-chat", "anthropic", "gemini", "ollama")


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


TEXT, COUNT = {"type": "string"}, {"type": "integer", "minimum": 1, "maximum": 9}

# No provider's strict mode takes this as it stands.
ORDER_SCHEMA = {
    "type": "object",
    "properties": {
        "reference": {"type": "string", "pattern": "^(?!0)[0-9]+$", "maxLength": 8},
        "quantity": COUNT,
        "tags": {"type": "array", "items": TEXT, "uniqueItems": True, "minItems": 2},
        "payment": {"$ref": "#/$defs/payment", "description": "How it was paid"},
        "note": TEXT,
    },
    "required": ["reference", "quantity", "tags", "payment"],
    "$defs": {"payment": {"oneOf": [record(card=TEXT), {"type": "string", "enum": ["cash"]}]}},
}

# Schemas that are hard to lower, each with an answer.
AWKWARD = {
    "list": ({"type": "array", "items": COUNT, "maxItems": 3}, [1, 2]),
    "union": ({"oneOf": [record(a=COUNT), record(b=TEXT)]}, {"a": 1}),
    "tree": (record(children={"type": "array", "items": {"$ref": "#"}}), {"children": [{"children": []}]}),
    "map": (record(stock={"type": "object", "additionalProperties": COUNT}), {"stock": {"red": 2}}),
    "tuple": (record(pair={"type": "array", "prefixItems": [TEXT, COUNT]}), {"pair": ["a", 1]}),
    "merged": ({"allOf": [record(a=COUNT), record(b=TEXT)]}, {"a": 1, "b": "x"}),
    "anything": (record(extra={}, items={"type": "array"}), {"extra": 1, "items": [None]}),
    "conditional": (record(a=COUNT) | {"if": record(a={"const": 2}), "then": record(b=TEXT)}, {"a": 1}),
    "nullable": (record(at={"type": ["string", "null"], "format": "json-pointer"}), {"at": None}),
    "keywords": (record(minimum=COUNT, oneOf=TEXT, type=TEXT), {"minimum": 1, "oneOf": "a", "type": "b"}),
    "titled": (record(a=COUNT) | {"title": "订单 (v2)"}, {"a": 1}),
}

CONTRACTS = {
    "fallback": {"fallback": "fallback.json"},
    "forward": {"on_failure": "forward"},
    "observe": {"mode": "observe"},
    "live": {"stream": "live"},
    "live-tool": {"stream": "live", "delivery": "tool"},
    "prompted": {"delivery": "prompt"},
    "escalate": {"attempts": 2, "escalate_to": "larger"},
    **{way: {"schema": "order.json", "delivery": way} for way in ("auto", "prompt", "native", "tool")},
    **{
        f"{name}-{way}@1": {"schema": f"{name}.json", "delivery": way}
        for name in AWKWARD
        for way in ("native", "tool")
    },
}


def write_config(folder, upstream_url, **limits):
    files = {"fallback": FALLBACK, "order": ORDER_SCHEMA} | {name: row[0] for name, row in AWKWARD.items()}
    for name, value in files.items():
        (folder / f"{name}.json").write_text(json.dumps(value))
    tables = {
        "limits": limits,
        **{f"upstreams.{name}": {"url": upstream_url, "dialect": name} for name in STRUCTURED_DIALECTS},
        **{f'contracts."{name}"': settings for name, settings in CONTRACTS.items()},
    }
    config = folder / "shapegate.toml"
    with config.open("w") as file:
        for table, settings in tables.items():
            print(
                f"[{table}]", *(f"{key} = {value!r}" for key, value in settings.items()), sep="\n", file=file
            )
    return config
