//! Example answers.

use serde_json::{Map, Value, json};
use shapegate_answer::{Verdict, example};

use crate::kit::{compile, judged, terms};

#[track_caller]
fn made(schema: Value) -> Value {
    let terms = terms(schema.clone());
    let value = example(&terms.schema).unwrap_or_else(|cause| panic!("{cause}: {schema}"));
    assert_eq!(judged(&terms, &value.to_string()).verdict, Verdict::Valid, "{value} for {schema}");
    value
}

#[test]
fn shows_every_field_in_order() {
    let schema = json!({ "type": "object", "required": ["tone"], "properties": {
        "tone": { "enum": ["good", "bad"] },
        "score": { "type": "number", "minimum": 0, "maximum": 1 },
        "due": { "type": ["null", "string"], "format": "date" },
        "city": { "type": "string", "examples": [7, "Oslo"] },
        "tags": { "type": "array", "items": { "type": "string" } }
    } });
    let expected =
        r#"{"tone":"good","score":0.5,"due":"2025-01-01","city":"Oslo","tags":["text"]}"#;
    assert_eq!(made(schema).to_string(), expected);
}

#[test]
fn meets_formats_patterns_and_lengths() {
    let formats = "date time date-time duration email idn-email hostname ipv4 ipv6 uri iri uri-template uuid json-pointer \
                   relative-json-pointer regex";
    for format in formats.split(' ') {
        made(
            json!({ "type": "array", "minItems": 3, "uniqueItems": true, "items": { "type": "string", "format": format } }),
        );
    }
    for pattern in [
        r"^[A-Z]{2}-\d{4}$",
        r"^(?=.*[A-Z])(?=.*\d).{8,}$",
        r"^\p{Han}+$",
        r"^(?!a)[a-c]+(\.\w+)*$",
        "^(x|yy)$",
    ] {
        made(json!({ "type": "string", "pattern": pattern, "minLength": 2 }));
    }
    made(json!({ "type": "string", "pattern": "^ab+c$", "minLength": 30, "maxLength": 30 }));
    made(json!({ "type": "string", "format": "email", "minLength": 30 }));
    made(json!({ "type": "string", "maxLength": 0 }));
}

#[test]
fn meets_bounds() {
    assert_eq!(
        made(json!({ "type": "number", "multipleOf": 0.1, "minimum": 0.25, "maximum": 0.35 }))
            .to_string(),
        "0.3"
    );
    made(json!({ "type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.001 }));
    made(
        json!({ "type": "integer", "exclusiveMaximum": -7, "allOf": [{ "multipleOf": 4 }, { "multipleOf": 6 }] }),
    );
    made(json!({ "type": "integer", "exclusiveMinimum": 1e30 }));
}

#[test]
fn fills_containers() {
    let flags = json!({ "properties": { "a": { "type": "boolean" }, "b": { "type": "boolean" } }, "required": ["a", "b"] });
    made(json!({ "type": "array", "items": flags, "uniqueItems": true, "minItems": 4 }));
    made(
        json!({ "type": "array", "items": { "type": "integer", "minimum": 0, "maximum": 99 }, "uniqueItems": true, "minItems": 100 }),
    );
    made(
        json!({ "type": "array", "prefixItems": [{ "const": 1 }], "contains": { "type": "string" }, "minContains": 2 }),
    );
    made(
        json!({ "type": "object", "minProperties": 3, "propertyNames": { "pattern": "^[A-Z]{2}$" } }),
    );
    made(
        json!({ "type": "object", "minProperties": 2, "patternProperties": { r"^x-\d+$": { "const": 1 } }, "additionalProperties": false }),
    );
    made(
        json!({ "type": "object", "required": ["a"], "dependentRequired": { "a": ["b"], "b": ["c"] } }),
    );
}

#[test]
fn chooses_among_branches() {
    let fields = json!({ "a": { "type": "integer" }, "b": { "type": "integer" } });
    made(
        json!({ "type": "object", "properties": fields, "oneOf": [{ "required": ["a"] }, { "required": ["b"] }] }),
    );
    made(
        json!({ "type": "object", "properties": fields, "if": { "required": ["a"] }, "then": false, "else": { "required": ["c"] } }),
    );
    made(json!({ "type": "string", "not": { "const": "text" } }));
    made(json!({ "oneOf": [{ "type": "integer" }, { "type": "number" }] }));
}

#[test]
fn ends_a_recursion() {
    let operator = |name: &str| json!({ "type": "object", "properties": { name: { "$ref": "#" }, "by": { "$ref": "#" } }, "required": [name, "by"] });
    made(
        json!({ "anyOf": [operator("add"), operator("divide"), operator("raise"), { "type": "number" }] }),
    );
    let list = json!({ "type": "object", "properties": { "next": { "anyOf": [{ "$ref": "#" }, { "type": "null" }] } }, "required": ["next"] });
    assert_eq!(made(list), json!({ "next": { "next": null } }));
}

#[test]
fn meets_both_documents() {
    let both = compile(json!({ "type": "integer", "minimum": 5 }))
        .and(&compile(json!({ "multipleOf": 7, "maximum": 10 })));
    assert_eq!(example(&both), Ok(json!(7)));
}

#[test]
fn says_why_there_is_none() {
    let impossible = json!({ "type": "object", "properties": { "a": { "type": "integer", "minimum": 2, "maximum": 1 } }, "required": ["a"] });
    assert!(example(&compile(impossible)).unwrap_err().contains("/properties/a"));

    let doubling = |n: usize| {
        let next = json!({ "$ref": format!("#/$defs/{}", n + 1) });
        (
            n.to_string(),
            json!({ "type": "object", "properties": { "a": next, "b": next }, "required": ["a", "b"] }),
        )
    };
    let definitions: Map<_, _> = (0..40).map(doubling).chain([("40".into(), json!({}))]).collect();
    for schema in [
        json!({ "$ref": "#/$defs/0", "$defs": definitions }),
        json!({ "type": "object", "properties": { "again": { "$ref": "#" } }, "required": ["again"] }),
        json!({ "type": "array", "minItems": 1_000_000_000 }),
        json!({ "type": "string", "minLength": 1_000_000_000 }),
    ] {
        assert!(example(&compile(schema)).is_err());
    }
}
