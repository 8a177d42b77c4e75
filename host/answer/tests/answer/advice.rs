//! Advice on schemas.

use serde_json::{Map, Value, json};
use shapegate_answer::advise;

use crate::kit::compile;

/// Each piece of advice as its code, followed by its path.
fn advised(schema: Value) -> Vec<String> {
    advise(&compile(schema))
        .iter()
        .map(|advice| format!("{}{}", advice.code, advice.path))
        .collect()
}

fn closed(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

#[test]
fn a_sound_schema_gets_none() {
    let schema = closed(json!({
        "status": { "type": "string", "enum": ["open", "shut"] },
        "city": { "type": "string", "description": "Such as 'Oslo', 'Lima' or 'Pune'" },
        "tags": { "type": "array", "minItems": 1, "items": { "type": "string" } },
        "next": { "anyOf": [{ "$ref": "#" }, { "type": "null" }] }
    }));
    assert_eq!(advised(schema), [""; 0]);
}

#[test]
fn depth_and_width_count_only_past_their_limits() {
    let nested = |depth| {
        (0..depth).fold(json!({ "type": "boolean" }), |inner, _| closed(json!({ "a": inner })))
    };
    assert_eq!(advised(nested(5)), [""; 0]);
    assert_eq!(advised(nested(9)), ["deep-nesting/a/a/a/a/a"]);

    let wide = |width: u8| {
        closed((0..width).map(|n| (n.to_string(), json!({}))).collect::<Map<_, _>>().into())
    };
    assert_eq!(advised(wide(20)), [""; 0]);
    assert_eq!(advised(wide(21)), ["many-required"]);
}

#[test]
fn finds_free_strings_and_open_objects() {
    let schema = closed(json!({
        "order_status": { "type": "string" },
        "size": { "type": "string", "description": "One of small, medium or large" },
        "rows": { "type": "array", "items": { "type": "object" } },
        "prices": { "type": "object", "additionalProperties": { "type": "number" } }
    }));
    assert_eq!(
        advised(schema),
        ["free-string/order_status", "free-string/size", "open-object/rows/*"]
    );
}

#[test]
fn names_the_providers_that_ignore_a_keyword() {
    let messages = |field: Value| -> Vec<_> {
        let advice = advise(&compile(closed(json!({ "a": field, "b": field }))));
        advice.into_iter().map(|advice| advice.message).collect()
    };
    let [fraction] = &messages(json!({ "type": "number", "minimum": 0 }))[..] else {
        panic!("one for each keyword")
    };
    assert!(
        fraction.starts_with(
            "`minimum` (used in 2 places) is not enforced natively by Anthropic, llama.cpp;"
        ),
        "{fraction}"
    );
    assert!(messages(json!({ "type": "integer", "minimum": 0 }))[0].contains("by Anthropic;"));
}
