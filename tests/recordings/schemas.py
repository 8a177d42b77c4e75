"""Finds a request's schemas, and judges answers by them with the `jsonschema` package."""

import json
from collections.abc import Iterator

import jsonschema  # type: ignore[import-untyped]
from frames import Json, at

FORMATS = (
    "response_format.json_schema.schema",
    "response_format.schema",
    "text.format.schema",
    "output_config.format.schema",
    "output_format.schema",
    "generationConfig.responseJsonSchema",
    "generationConfig.responseSchema",
    "outputConfig.textFormat.structure.jsonSchema.schema",
)
JSON_MODES = ("response_format.type", "text.format.type", "generationConfig.responseMimeType")
TOOLS = (
    "tools",
    "tools.function",
    "tools.functionDeclarations",
    "toolConfig.tools.toolSpec",
    "input.tools",
    "messages.content.tool.definition",
)
PARAMETERS = (
    "parameters",
    "input_schema",
    "parametersJsonSchema",
    "parameters_json_schema",
    "inputSchema.json",
)


def schema_of(request: Json, tool: str | None) -> Json:
    """The schema of the text, or of a tool's arguments. None if the request shows none."""
    if tool is None:
        is_json = {"json_object", "application/json"} & set(_find(request, JSON_MODES))
        found: list[Json] = [{}] * bool(is_json) + list(_find(request, FORMATS))
    else:
        namespace, _, name = tool.rpartition(".")
        tools = list(_find(request, TOOLS))
        inner = at([it for it in tools if it.get("name") == namespace], "tools")
        found = list(_find([it for it in [*tools, *inner] if it.get("name") in (name, tool)], PARAMETERS))
    return _standard(json.loads(found[-1]) if isinstance(found[-1], str) else found[-1]) if found else None


def meets(text: str, schema: Json) -> bool:
    try:
        return bool(jsonschema.Draft202012Validator(schema).is_valid(json.loads(text)))
    except ValueError:
        return False


def _find(value: Json, paths: tuple[str, ...]) -> Iterator[Json]:
    return (found for path in paths for found in at(value, *path.split(".")))


def _standard(schema: Json) -> Json:
    """Google writes types in capitals, and `nullable` for a union with null."""
    if isinstance(schema, list):
        return [_standard(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    standard = {key: _standard(value) for key, value in schema.items()}
    if isinstance(schema.get("type"), str):
        standard["type"] = schema["type"].lower()
    return {"anyOf": [standard, {"type": "null"}]} if schema.get("nullable") is True else standard
