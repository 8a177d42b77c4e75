//! Compiling, validating, and what a schema tells about itself.

use serde_json::{Value, json};
use shapegate_answer::{Schema, SchemaError, SchemaOptions, Terms, bundle};

use crate::kit::{NO_HURRY, compile, expect, faults, judged, terms};

const DRAFT_4: &str = "http://json-schema.org/draft-04/schema#";
const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";

#[test]
fn a_violation_says_where_what_was_expected_and_what_came() {
    let cases = [
        (
            json!({"type": ["integer", "null"]}),
            json!("x"),
            "type",
            r#"expected an integer or null, got "x""#,
        ),
        (json!({"enum": ["a", 1]}), json!("x"), "enum", r#"expected one of "a", 1, got "x""#),
        (
            json!({"oneOf": [{"const": "a"}, {"const": "b"}]}),
            json!("x"),
            "enum",
            r#"expected one of "a", "b", got "x""#,
        ),
        (
            json!({"anyOf": [{"type": "string"}, {"type": "null"}]}),
            json!([]),
            "type",
            "expected a string or null, got []",
        ),
        (
            json!({"exclusiveMaximum": 1}),
            json!(1),
            "exclusiveMaximum",
            "expected less than 1, got 1",
        ),
        (
            json!({"$schema": DRAFT_4, "minimum": 1, "exclusiveMinimum": true}),
            json!(1),
            "minimum",
            "expected more than 1, got 1",
        ),
        (
            json!({"multipleOf": 0.01}),
            json!(0.015),
            "multipleOf",
            "expected a multiple of 0.01, got 0.015",
        ),
        (
            json!({"maxLength": 2}),
            json!("物流问"),
            "maxLength",
            "expected at most 2 characters, got 3",
        ),
        (
            json!({"pattern": "^(?!x)"}),
            json!("x"),
            "pattern",
            r#"expected a string that matches "^(?!x)", got "x""#,
        ),
        (
            json!({"format": "date"}),
            json!("2025-02-30"),
            "format",
            r#"expected the format "date" (YYYY-MM-DD), got "2025-02-30""#,
        ),
        (json!({"minItems": 2}), json!([1]), "minItems", "expected at least 2 items, got 1"),
        (
            json!({"uniqueItems": true}),
            json!([1, 1.0]),
            "uniqueItems",
            "expected no two items alike, got a repeated item",
        ),
        (
            json!({"prefixItems": [{}], "items": false}),
            json!([1, 2]),
            "items",
            "expected at most 1 items, got 2",
        ),
        (
            json!({"contains": {"const": 1}}),
            json!([2]),
            "contains",
            r#"expected at least 1 of the items to fit {"const":1}, got 0"#,
        ),
        (
            json!({"not": {"const": 1}}),
            json!(1),
            "not",
            r#"expected a value that does not fit {"const":1}, got 1"#,
        ),
        (
            json!({"properties": {"a/b": {"type": "string"}}, "required": ["a/b"]}),
            json!({}),
            "required/a~1b",
            "expected a string, got no such field",
        ),
        (
            json!({"properties": {"a": {}}, "additionalProperties": false}),
            json!({"b": 1}),
            "additionalProperties/b",
            r#"expected only the keys "a", got "b""#,
        ),
        (
            json!({"dependentRequired": {"a": ["b"]}}),
            json!({"a": 1}),
            "dependentRequired/b",
            r#"expected this field, because "a" is given, got no such field"#,
        ),
        (
            json!({"propertyNames": {"maxLength": 1}}),
            json!({"ab": 1}),
            "propertyNames/ab",
            "as a key, expected at most 1 characters, got 2",
        ),
        (
            json!({"$schema": DRAFT_7, "items": [{"type": "null"}]}),
            json!([1]),
            "type/0",
            "expected null, got 1",
        ),
        (
            json!({"oneOf": [{}, {}]}),
            json!(1),
            "oneOf",
            "expected a value that fits exactly one of the alternatives, got 1, which fits several",
        ),
    ];
    for (schema, value, fault, message) in cases {
        let violations = compile(schema).violations(&value);
        assert_eq!(
            (faults(&violations).as_str(), violations[0].message.as_str()),
            (fault, message)
        );
    }
}

#[test]
fn violations_are_bounded_in_number_and_length() {
    let members: Vec<_> = (0..5000).map(|index| format!("member {index}")).collect();
    let answer = json!(vec!["é".repeat(10_000); 30]).to_string();
    let violations = judged(&terms(json!({"items": {"enum": members}})), &answer).violations;
    assert_eq!(violations.len(), 20);
    assert!(violations.iter().all(|violation| violation.message.len() < 600));
}

#[test]
fn violations_come_from_the_nearest_branch() {
    let shape = |key: &str| json!({"properties": {key: {"type": "array"}, "id": {"minimum": 1}}, "required": [key]});
    expect(
        &terms(
            json!({"anyOf": [{"type": "null"}, shape("a"), {"anyOf": [shape("b"), shape("c")]}]}),
        ),
        &[(r#"{"c": true}"#, "type/c"), (r#"{"b": [], "id": 0}"#, "minimum/id")],
    );
}

#[test]
fn references_are_followed_through_ids_and_anchors() {
    let schema = json!({
        "$id": "https://example.com/root.json",
        "properties": {"a": {"$ref": "#leaf"}, "b": {"$ref": "inner.json"}, "c %": {"$ref": "#/components/x"}},
        "$defs": {
            "leaf": {"$anchor": "leaf", "type": "integer"},
            "inner": {"$id": "inner.json", "items": {"$ref": "#/$defs/leaf"}, "$defs": {"leaf": {"type": "string"}}},
        },
        "components": {"x": {"type": "boolean"}},
    });
    expect(
        &terms(schema),
        &[(r#"{"a":"1","b":[1],"c %":"true"}"#, r#"{"a":1,"b":["1"],"c %":true}"#)],
    );
    let old = json!({"$schema": DRAFT_7, "items": {"$ref": "#/definitions/n", "type": "string"}, "definitions": {"n": {"type": "integer"}}});
    expect(&terms(old), &[("[1]", "valid"), (r#"["1"]"#, "[1]")]);
    expect(
        &terms(json!({"$ref": DRAFT_7})),
        &[(r#"{"type": "null"}"#, "valid"), (r#"{"type": 1}"#, "schema")],
    );
}

#[test]
fn an_id_that_repeats_the_roots_does_not_hide_the_root() {
    for id in ["https://example.com/a", "a.json", "#", ""] {
        let schema = json!({"$id": id, "properties": {"a": {"$id": id, "properties": {"b": {"type": "string"}}}, "b": {"type": "integer"}}});
        expect(&terms(schema), &[(r#"{"a":{"b":1},"b":"2"}"#, r#"{"a":{"b":"1"},"b":2}"#)]);
    }
}

#[test]
fn a_bad_schema_is_refused_with_its_place() {
    let cases = [
        (json!([]), ""),
        (json!({"$schema": "https://example.com/mine"}), "/$schema"),
        (json!({"properties": {"a": {"type": "text"}}}), "/properties/a/type"),
        (json!({"items": {"pattern": "("}}), "/items/pattern"),
        (
            json!({"$schema": DRAFT_7, "$ref": "#/$defs/a", "$defs": {"a": {"multipleOf": 0}}}),
            "/$defs/a/multipleOf",
        ),
        (json!({"multipleOf": -0.5}), "/multipleOf"),
        (json!({"items": {"$ref": "#/$defs/absent"}}), "/items/$ref"),
        (json!({"items": {"$ref": "other.json"}}), "/items/$ref"),
        (json!({"items": {"$ref": "https://schemas.invalid/a.json"}}), "/items/$ref"),
    ];
    for (schema, place) in cases {
        let error = Schema::compile(schema.clone(), SchemaOptions::default()).err();
        assert!(
            matches!(&error, Some(SchemaError::Invalid { path, .. }) if path == place),
            "{schema}: {error:?}"
        );
    }
}

#[test]
fn formats_follow_the_options() {
    let meets = |format: &str, text: &str, formats, lenient| {
        let options = SchemaOptions { formats, lenient, compile_time: NO_HURRY };
        Schema::compile(json!({"$schema": DRAFT_7, "format": format}), options)
            .unwrap()
            .is_met_by(&text.into())
    };
    assert!(!meets("uuid", "x", true, false) && meets("uuid", "x", false, false));
    for (format, naive) in [("date-time", "2025-03-01T10:00:00"), ("time", "10:00:00.5")] {
        assert!(!meets(format, naive, true, false) && meets(format, naive, true, true));
        assert!(
            meets(format, &format!("{naive}+02:00"), true, true)
                && !meets(format, &naive.replace("10", "25"), true, true)
        );
    }
}

#[test]
fn an_answer_must_meet_both_of_two_schemas() {
    let first = terms(json!({"title": "First", "properties": {"a": {"type": "integer"}}}));
    let second = compile(json!({"properties": {"a": {"maximum": 5}}, "required": ["b"]}));
    let both = first.schema.and(&second);
    assert_eq!(
        (both.title(), both.documents().count(), both.fingerprint().len()),
        (Some("First"), 2, 12)
    );
    assert!(
        both.fingerprint() != second.fingerprint()
            && second.fingerprint() != first.schema.fingerprint()
    );
    expect(
        &Terms { schema: both, ..first },
        &[(r#"{"a":"5","B":1}"#, r#"{"a":5,"b":1}"#), (r#"{"a":6}"#, "required/b maximum/a")],
    );
}

#[test]
fn a_label_holds_only_declared_names() {
    let schema = compile(json!({
        "properties": {
            "list": {"anyOf": [{"items": {"$ref": "#"}}, {"type": "null"}]},
            "map": {"additionalProperties": {"required": ["a/b"]}},
        },
    }));
    for (path, label) in [
        ("", ""),
        ("/list/12/map", "/list/*/map"),
        ("/map/secret/a~1b", "/map/*/a~1b"),
        ("/secret/list", "/*/*"),
    ] {
        assert_eq!(schema.label(path), label);
    }
}

#[test]
fn schemas_at_shows_what_may_govern_a_value() {
    let pet = |kind, sounds| json!({"properties": {"kind": {"const": kind}, "sound": {"anyOf": [{"$ref": sounds}, {"type": "null"}]}}});
    let schema = compile(json!({
        "items": {"oneOf": [pet("cat", "#/$defs/cat"), pet("dog", "#/$defs/dog")]},
        "$defs": {"cat": {"enum": ["purr"]}, "dog": {"enum": ["bark"]}},
    }));
    let enums = |answer: Value| -> Vec<Value> {
        schema
            .schemas_at(&answer, "/0/sound")
            .iter()
            .filter_map(|found| found.get("enum").cloned())
            .collect()
    };
    assert_eq!(enums(json!([{"kind": "Dog", "sound": "BARK"}])), [json!(["bark"])]);
    assert_eq!(enums(json!([{"sound": "BARK"}])), [json!(["purr"]), json!(["bark"])]);
}

#[test]
fn a_bundle_holds_every_file_once() {
    let mut loaded = Vec::new();
    let mut load = |file: &str| {
        loaded.push(file.to_owned());
        Ok(match file {
            "parts/item.json" => json!({
                "$id": "https://example.com/item.json",
                "properties": {"price": {"$ref": "../my money.json#/$defs/cents"}, "enum": {"items": {"$ref": "#"}}},
                "examples": [{"$ref": "data.json"}],
            }),
            _ => {
                json!({"$defs": {"cents": {"$ref": "#/$defs/count"}, "count": {"type": "integer"}}})
            }
        })
    };
    let root = json!({"properties": {"a": {"$ref": "./parts/item.json"}, "b": {"$ref": "my%20money.json#/$defs/count"}}, "$defs": {"item": false}});
    let bundled = bundle(root, &mut load).unwrap();
    assert_eq!(loaded, ["parts/item.json", "my money.json"]);
    expect(
        &terms(bundled),
        &[(r#"{"a":{"enum":[{"price":"5"}]},"b":"6"}"#, r#"{"a":{"enum":[{"price":5}]},"b":6}"#)],
    );

    let error =
        bundle(json!({"items": {"$ref": "gone.json"}}), &mut |_| Err("no such file".into()))
            .unwrap_err();
    assert_eq!(error.to_string(), r#"at "/items/$ref": gone.json: no such file"#);
}

#[test]
fn fields_have_paths_and_types_and_nothing_of_the_prompt() {
    let schema = compile(json!({
        "type": "object",
        "properties": {
            "a/b": {"enum": ["secret"], "description": "secret"},
            "next": {"anyOf": [{"$ref": "#"}, {"type": "null"}]},
            "lines": {"type": "array", "items": {"$ref": "#line"}},
            "map": {"additionalProperties": {"type": ["string", "integer"]}},
        },
        "required": ["a/b"],
        "additionalProperties": false,
        "$defs": {"line": {"$anchor": "line", "properties": {"n": true}, "required": ["n"]}},
    }));
    let expected = [
        ("", "object", true),
        ("/a~1b", "enum", true),
        ("/next", "object or null", false),
        ("/lines", "array", false),
        ("/lines/*", "any", true),
        ("/lines/*/n", "any", true),
        ("/map", "any", false),
        ("/map/*", "string or integer", true),
    ];
    let expected = expected
        .map(|(path, kind, required)| json!({"path": path, "type": kind, "required": required}));
    assert_eq!(json!(schema.fields()), json!(expected));

    let many: serde_json::Map<_, _> =
        (0..900).map(|index| (index.to_string(), json!({}))).collect();
    assert_eq!(compile(json!({"properties": many})).fields().len(), 500);
}

#[test]
fn a_footprint_counts_patterns_and_a_pattern_is_compiled_once() {
    let schema = |pattern: &str, id: u32| json!({"pattern": pattern, "not": {"const": id}});
    let large = r"^[\p{L} .'-]{1,100}$";
    assert!(compile(schema("^a+$", 1)).footprint() < 64 << 10);
    let first = compile(schema(large, 1));
    assert!(first.footprint() > 1 << 20);
    // Compiling so large a pattern is refused at once unless 200 ms are left.
    let compile_time = std::time::Duration::from_millis(199);
    let hurried =
        |json| Schema::compile(json, SchemaOptions { compile_time, ..SchemaOptions::default() });
    assert!(hurried(schema(r"^[\p{L} .'-]{2,100}$", 2)).is_err());
    // Other tests fill the cache too.
    assert!((2..20).any(|id| {
        compile(schema(large, 1));
        hurried(schema(large, id)).is_ok()
    }));
}
