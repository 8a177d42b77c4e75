"""What each provider's native mode accepts in a schema."""

import re
from collections.abc import Iterator

from .provider import need
from .script import Json


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NOT_OPENAI = _words("""oneOf allOf not if then else dependentRequired dependentSchemas patternProperties
    propertyNames minProperties maxProperties uniqueItems contains prefixItems unevaluatedItems
    unevaluatedProperties $anchor""")
_NOT_ANTHROPIC = _words("""minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength
    maxItems uniqueItems contains oneOf not""")
_ANTHROPIC_FORMATS = _words("date-time date time duration email hostname uri ipv4 ipv6 uuid")
_NOT_COHERE = _words("allOf oneOf not minimum maximum minItems maxItems minLength maxLength uniqueItems")
_GEMINI_DIALECT = _words("""type format title description nullable enum items minItems maxItems properties
    required minProperties maxProperties minLength maxLength pattern example anyOf propertyOrdering default
    minimum maximum ref defs additionalProperties""")


def _subschemas(schema: Json) -> Iterator[Json]:
    yield schema
    children = [schema.get("items"), schema.get("additionalProperties")]
    for keyword in ("properties", "$defs", "definitions", "defs"):
        children += schema.get(keyword, {}).values()
    for keyword in ("anyOf", "allOf", "oneOf", "prefixItems"):
        children += schema.get(keyword, [])
    for child in children:
        if isinstance(child, dict):
            yield from _subschemas(child)


def _has_type(schema: Json, name: str) -> bool:
    types = schema.get("type", [])
    return name in ([types] if isinstance(types, str) else types)


def _need_closed(node: Json) -> None:
    closed = node.get("additionalProperties") is False
    need(closed or not _has_type(node, "object"), "additionalProperties must be false")


def check_openai_strict(schema: Json) -> None:
    need(schema.get("type") == "object" and "anyOf" not in schema, "the root must be an object")
    for node in _subschemas(schema):
        need(not node.keys() & _NOT_OPENAI, f"unsupported keywords: {node.keys() & _NOT_OPENAI}")
        need(node.keys() & {"type", "anyOf", "$ref", "enum", "const"}, "a schema must have a type")
        need(set(node.get("required", [])) == set(node.get("properties", {})), "every key must be required")
        need("items" in node or not _has_type(node, "array"), "an array needs items")
        need("$ref" not in node or len(node) == 1, "$ref cannot have siblings")
        _need_closed(node)


def check_anthropic(schema: Json) -> None:
    for node in _subschemas(schema):
        need(not node.keys() & _NOT_ANTHROPIC, f"unsupported keywords: {node.keys() & _NOT_ANTHROPIC}")
        need(node.get("minItems", 0) <= 1, "minItems must be 0 or 1")
        need(node.get("format", "date") in _ANTHROPIC_FORMATS, "unsupported format")
        need(not re.search(r"\(\?<?[=!]|\\[b1-9]", node.get("pattern", "")), "unsupported pattern")
        need("anyOf" not in node or not node.keys() & {"type", "properties"}, "anyOf must stand alone")
        _need_closed(node)
    _need_finite(schema, schema, ())


def _need_finite(root: Json, schema: Json, through: tuple[str, ...]) -> None:
    for reference in {node["$ref"] for node in _subschemas(schema) if "$ref" in node}:
        need(reference not in through, "recursive schemas are not supported")
        target = root
        for name in reference.split("/")[1:]:
            target = target[name]
        _need_finite(root, target, (*through, reference))


def check_cohere(schema: Json) -> None:
    need(schema.get("type") == "object", "the root must be an object")
    for node in _subschemas(schema):
        need(not node.keys() & _NOT_COHERE, f"unsupported keywords: {node.keys() & _NOT_COHERE}")
        need(node.get("required") or not _has_type(node, "object"), "an object needs a required field")
        need(node.get("format", "date") in ("date-time", "date", "time", "uuid"), "unsupported format")
        need(not re.search(r"^\^|\$$|\?[=!]", node.get("pattern", "")), "unsupported pattern")


def check_gemini_json(schema: Json) -> None:
    for node in _subschemas(schema):
        need("$ref" not in node or all(key[0] == "$" for key in node), "$ref allows only $ siblings")


def check_gemini_dialect(schema: Json) -> None:
    for node in _subschemas(schema):
        unknown = camel(node).keys() - _GEMINI_DIALECT
        need(not unknown, f"unknown names: {unknown}")
        need(isinstance(node.get("type", ""), str), "type cannot be a list")
        need(all(isinstance(member, str) for member in node.get("enum", [])), "enum holds only strings")


def camel(message: Json) -> Json:
    """Google's APIs take each field in either spelling, but only once."""
    fields = {re.sub("_(.)", lambda letter: letter[1].upper(), key): value for key, value in message.items()}
    need(len(fields) == len(message), "a field is given in both spellings")
    return fields
