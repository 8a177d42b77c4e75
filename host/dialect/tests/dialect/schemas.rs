use serde_json::{Value, json};
use shapegate_dialect::{Instruction, Notation, WireSchema};

use crate::kit::{Api::*, *};

fn converted(schema: Value, notation: Notation) -> Value {
    WireSchema { name: None, raw: schema.to_string().into(), notation }.json_schema().unwrap()
}

/// The native field's value.
fn lowered(api: Api, schema: &Value) -> Option<Value> {
    let sent = body(&whole(api).request().instructed(Instruction::Native { name: "n", schema })?);
    ["/response_format/json_schema", "/output_config/format", "/generationConfig", "/format"]
        .iter()
        .find_map(|field| sent.pointer(field))
        .cloned()
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "required": properties.as_object().unwrap().keys().collect::<Vec<_>>(), "properties": properties})
}

#[test]
fn geminis_notation_converts_exactly() {
    for (own, standard) in [
        (
            json!({"type": "ARRAY", "max_items": 3, "minItems": "1", "items": {"type": "string"}}),
            json!({"type": "array", "maxItems": 3, "minItems": 1, "items": {"type": "string"}}),
        ),
        (
            json!({"type": "INTEGER", "format": "enum", "enum": ["1", "2"], "nullable": true}),
            json!({"type": ["integer", "null"], "enum": [1, 2, null]}),
        ),
        (
            json!({"type": "STRING", "enum": ["1"], "nullable": false, "example": "1"}),
            json!({"type": "string", "enum": ["1"], "examples": ["1"]}),
        ),
        (
            json!({"any_of": [{"type": "NUMBER"}], "nullable": true}),
            json!({"anyOf": [{"type": "number"}, {"type": "null"}]}),
        ),
        (
            json!({"type": 6, "properties": {"n": {"type": 3, "enum": ["1"]}, "any": {"type": 0}}}),
            json!({"type": "object", "properties": {"n": {"type": "integer", "enum": [1]}, "any": {}}}),
        ),
        (json!({"type": "STRING", "default": null}), json!({"type": "string", "default": null})),
        (json!({"type": "TYPE_UNSPECIFIED", "enum": [], "pattern": null}), json!({})),
        (
            json!({"items": {"ref": "#/defs/my_def", "nullable": true}, "defs": {"my_def": {"type": "BOOLEAN"}}}),
            json!({"items": {"anyOf": [{"$ref": "#/$defs/my_def"}, {"type": "null"}]}, "$defs": {"my_def": {"type": "boolean"}}}),
        ),
    ] {
        assert_eq!(converted(own, Notation::Gemini), standard);
    }
    let ordered = json!({"properties": {"nullable": {}, "max_items": {}, "c": {}}, "property_ordering": ["c", "gone", "c"]});
    assert_eq!(
        converted(ordered, Notation::Gemini).to_string(),
        r#"{"properties":{"c":{},"nullable":{},"max_items":{}}}"#
    );
}

#[test]
fn bounds_are_recovered_from_descriptions_only_where_one_reading_exists() {
    for (kind, description, expected) in [
        (
            "integer",
            "Score\n\n{default: None, maximum: 9, minimum: -1}",
            json!({"maximum": 9, "minimum": -1}),
        ),
        ("number", "{exclusiveMinimum: 0.5, multipleOf: 0.01}", json!({"exclusiveMinimum": 0.5})),
        ("string", "{maxLength: 5, pattern: ^a, minLength: 3$}", json!({"maxLength": 5})),
        ("string", "{default: a, maxLength: 5}", json!({})),
        ("string", r#"{pattern: "^a, minLength: 3$", maxLength: 5}"#, json!({"maxLength": 5})),
        ("array", "Tags\n\n{uniqueItems: True, maxItems: 3}", json!({"maxItems": 3})),
        ("string", "Name\nmin length: 2; pattern: ^a; max length: 1$.", json!({"minLength": 2})),
        (
            "number",
            "minimum: 0; exclusive maximum: 1.5.",
            json!({"minimum": 0, "exclusiveMaximum": 1.5}),
        ),
        ("integer", "Note: maximum value: 5.", json!({"maximum": 5})),
        (
            "number",
            "Note: in euros. Note: minimum value: -0.5, exclusive maximum value: 1000, must be a multiple of 5.",
            json!({"minimum": -0.5, "exclusiveMaximum": 1000, "multipleOf": 5}),
        ),
        ("number", "Note: exclusive minimum value: 0.", json!({"exclusiveMinimum": 0})),
        (
            "string",
            "Name Note: minimum length: 2, maximum length: 9.",
            json!({"minLength": 2, "maxLength": 9}),
        ),
        (
            "array",
            "Note: minimum number of items: 2, maximum number of items: 3, all array items must be unique.",
            json!({"minItems": 2, "maxItems": 3}),
        ),
        ("number", "Note: maximum value: 9, unless it is urgent.", json!({})),
        ("number", "Note: maximum value: 1,000.", json!({})),
        (
            "number",
            r#"Note: must not match: {"description": "Note: minimum value: 1, maximum value: 3."}."#,
            json!({}),
        ),
        ("number", "Usually {maximum: 9}", json!({})),
        ("number", "The usual maximum: 9.", json!({})),
        ("number", "maximum: 9; unless it is urgent.", json!({})),
        ("number", "{maximum: 9 or so}", json!({})),
        ("string", "{maximum: 9, maxLength: -1}", json!({})),
    ] {
        let wire = json!({"type": kind, "description": description});
        let mut recovered =
            converted(json!({"properties": {"a": wire}}), Notation::Anthropic)["properties"]["a"]
                .take();
        recovered.as_object_mut().unwrap().retain(|key, _| wire.get(key).is_none());
        assert_eq!(recovered, expected, "{description}");
    }
}

#[test]
fn each_provider_gets_what_it_accepts_in_the_same_order() {
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {
            "score": {"type": "number", "description": "How good", "maximum": 1},
            "kind": {"const": "review"},
            "code": {"oneOf": [{"type": "string", "pattern": "^(?!x)a$"}, {"allOf": [{"$ref": "#/definitions/Id"}]}]},
        },
        "required": ["score", "kind"],
        "definitions": {"Id": {"type": "integer"}, "Unused": {}},
    });
    let code = json!({"anyOf": [{"type": "string", "description": "{pattern: \"^(?!x)a$\"}"}, {"$ref": "#/$defs/Id"}]});
    let expected = |score: &Value, kind: Value, code: Value, required: Value| json!({"type": "object", "properties": {"score": score, "kind": kind, "code": code}, "required": required, "$defs": {"Id": {"type": "integer"}}});
    let closed = |mut schema: Value| {
        schema["additionalProperties"] = json!(false);
        schema
    };
    let (score, required) = (&schema["properties"]["score"], &schema["required"]);
    let openai = expected(
        score,
        json!({"enum": ["review"], "type": "string"}),
        json!({"anyOf": [code, {"type": "null"}]}),
        json!(["score", "kind", "code"]),
    );
    assert_eq!(
        lowered(Chat, &schema).unwrap(),
        json!({"name": "n", "schema": closed(openai), "strict": true})
    );
    let described = json!({"type": "number", "description": "How good\n\n{maximum: 1}"});
    assert_eq!(
        lowered(Anthropic, &schema).unwrap()["schema"],
        closed(expected(&described, json!({"enum": ["review"]}), code.clone(), required.clone()))
    );
    let gemini = lowered(Gemini, &schema).unwrap()["responseJsonSchema"].take();
    assert_eq!(gemini, expected(score, json!({"enum": ["review"]}), code, required.clone()));
    assert!(gemini["properties"].as_object().unwrap().keys().eq(["score", "kind", "code"]));
    let unanchored = object(json!({"a": {"pattern": "a"}, "b": {"pattern": "^b$"}}));
    assert_eq!(
        lowered(Ollama, &unanchored).unwrap(),
        object(json!({"a": {}, "b": {"pattern": "^b$"}}))
    );
}

#[test]
fn a_schema_is_never_lowered_to_one_that_rules_out_its_answers() {
    let mut extended = object(json!({"a": {"type": "string"}}));
    extended["anyOf"] = json!([{"properties": {"b": {"type": "string"}}}]);
    for part in [
        json!({"type": "object", "additionalProperties": {"type": "string"}}),
        json!({"type": "object"}),
        json!({"type": "array", "prefixItems": [{"type": "string"}]}),
        json!({"type": "array"}),
        json!({}),
        extended,
    ] {
        let schema = object(json!({"part": part}));
        assert_eq!(
            lowered(Chat, &schema).unwrap(),
            json!({"name": "n", "schema": schema, "strict": false})
        );
        assert_eq!(lowered(Anthropic, &schema), None, "{schema}");
    }
    assert_eq!(lowered(Chat, &json!({"type": "array", "items": {"type": "string"}})), None);
}

#[test]
fn recursion_goes_only_to_providers_that_take_it() {
    let node = object(json!({"next": {"type": "array", "items": {"$ref": "#/$defs/Node"}}}));
    let mut schema = json!({"$ref": "#/$defs/Node", "$defs": {"Node": node}});
    let takers = |schema: &Value| {
        [Chat, Anthropic, Gemini]
            .map(|api| lowered(api, schema).is_some_and(|field| field["strict"] != false))
    };
    assert_eq!(takers(&schema), [true, false, false]);
    schema["$defs"]["Node"]["required"] = json!([]);
    assert_eq!(takers(&schema), [true, false, true]);
}
