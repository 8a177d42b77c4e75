//! The rendered prompt and the re-ask's feedback.

use serde_json::{Map, Value, json};
use shapegate_answer::{Violation, feedback, render};

use crate::kit::compile;

/// The prompt without its first and last line.
fn outline(schema: Value) -> String {
    let prompt = render(&compile(schema));
    let lines: Vec<_> = prompt.lines().collect();
    lines[1..lines.len() - 1].join("\n")
}

#[track_caller]
fn expect(cases: &[(Value, &str)]) {
    for (schema, expected) in cases {
        assert_eq!(outline(schema.clone()), *expected, "{schema}");
    }
}

fn definitions(count: usize, make: impl Fn(Value) -> Value) -> Value {
    let mut all: Map<_, _> = (0..count)
        .map(|n| (format!("d{n}"), make(json!({ "$ref": format!("#/$defs/d{}", n + 1) }))))
        .collect();
    all.insert(format!("d{count}"), json!({ "type": "string", "pattern": "^last$" }));
    json!({ "$ref": "#/$defs/d0", "$defs": all })
}

#[test]
fn lists_each_field_in_the_schemas_order() {
    let schema = json!({
        "type": "object", "title": "Review", "description": "A shop review.",
        "properties": {
            "tone": { "type": "string", "enum": ["好", "bad"], "description": "How it\nreads" },
            "score": { "type": "number", "minimum": 0, "maximum": 1, "title": "Score" },
            "due": { "anyOf": [{ "type": "string", "format": "date" }, { "type": "null" }] },
            "parts": { "type": "array", "minItems": 1, "maxItems": 3, "items": {
                "type": "object", "properties": { "a\"b": { "type": "boolean" } }, "additionalProperties": false
            } }
        },
        "required": ["score", "tone"], "additionalProperties": false
    });
    let expected = r#"A shop review.
Respond in JSON:
{
  "tone": <string [one of: "好", "bad"] (required) How it reads>,
  "score": <number [≥ 0, ≤ 1] (required)>,
  "due": <string or null [format: date] (optional)>,
  "parts": [ <array [1 to 3 items] (optional)>
    (each item) { <object [no other fields]>
      "a\"b": <boolean (optional)>
    }
  ]
}
Use null only for a value that is not given. Respond with JSON only, starting with {."#;
    assert_eq!(render(&compile(schema)), expected);
}

#[test]
fn json_without_a_schema_gets_one_line() {
    assert_eq!(render(&compile(json!({}))), "Respond with JSON only.");
    assert_eq!(
        render(&compile(json!({ "type": "object" }))),
        "Respond with JSON only, starting with {."
    );
}

#[test]
fn shows_every_constraint_on_a_value() {
    let draft4 = "http://json-schema.org/draft-04/schema#";
    expect(&[
        (
            json!({ "type": "integer", "exclusiveMinimum": 0, "exclusiveMaximum": 9, "multipleOf": 3 }),
            "<integer [> 0, < 9] [multiple of 3]>",
        ),
        (
            json!({ "$schema": draft4, "type": "number", "minimum": 0, "exclusiveMinimum": true }),
            "<number [> 0]>",
        ),
        (
            json!({ "type": "string", "minLength": 2, "maxLength": 2, "pattern": "^\\d+$" }),
            r"<string [exactly 2 characters] [pattern: ^\d+$]>",
        ),
        (
            json!({ "type": "array", "minItems": 1, "uniqueItems": true }),
            "<array [at least 1 item] [no duplicates]>",
        ),
        (json!({ "const": 7 }), "<[exactly 7]>"),
        (
            json!({ "maxProperties": 2, "dependentRequired": { "a": ["b", "c"] } }),
            r#"<[at most 2 fields] ["a" requires "b", "c"]>"#,
        ),
        (
            json!({ "allOf": [{ "type": "number", "minimum": 1 }, { "type": ["integer", "string"] }] }),
            "<integer [≥ 1]>",
        ),
        (json!({ "$ref": draft4 }), "<[meets http://json-schema.org/draft-04/schema#]>"),
        (json!(false), "<not allowed>"),
    ]);
}

#[test]
fn shows_maps_and_tuples() {
    let (text, number) = (json!({ "type": "string" }), json!({ "type": "number" }));
    let draft7 = "http://json-schema.org/draft-07/schema#";
    let pair = "[ <array [at most 2 items]>\n  (item 1) <string>\n  (item 2) <number>\n]";
    expect(&[
        (
            json!({ "type": "object", "additionalProperties": number, "propertyNames": { "maxLength": 3 } }),
            "{\n  (each field) <number>\n}\n  (each field name) <[at most 3 characters]>",
        ),
        (
            json!({ "patternProperties": { "^x": text }, "additionalProperties": number }),
            "{\n  (each field whose name matches \"^x\") <string>,\n  (each other field) <number>\n}",
        ),
        (json!({ "type": "array", "prefixItems": [text, number], "items": false }), pair),
        (
            json!({ "$schema": draft7, "type": "array", "items": [text, number], "additionalItems": false }),
            pair,
        ),
        (
            json!({ "type": "array", "prefixItems": [text], "items": number }),
            "[\n  (item 1) <string>\n  (each item after item 1) <number>\n]",
        ),
        (
            json!({ "type": "array", "contains": text, "minContains": 2 }),
            "<array>\n  (at least 2 items) <string>",
        ),
    ]);
}

#[test]
fn shows_unions_and_conditions() {
    let (text, number) = (json!({ "type": "string" }), json!({ "type": "number" }));
    expect(&[
        (json!({ "anyOf": [text, number] }), "  (either) <string>\n  (or) <number>"),
        (
            json!({ "oneOf": [{ "const": 1, "title": "low" }, text] }),
            "  (exactly one of) <[exactly 1] low>\n  (or) <string>",
        ),
        (
            json!({ "type": "string", "not": { "const": "" } }),
            "<string>\n  (it must not be) <[exactly \"\"]>",
        ),
        (
            json!({ "if": text, "then": { "minLength": 1 }, "else": number }),
            "  (if it is) <string>\n  (then it must be) <[at least 1 character]>\n  (otherwise it must be) <number>",
        ),
        (
            json!({ "dependentSchemas": { "a": { "required": ["b"] } } }),
            "  (if \"a\" is given) {\n    \"b\": <any value (required)>\n  }",
        ),
    ]);
}

#[test]
fn offers_null_only_where_it_is_allowed() {
    for field in [
        json!({ "type": "string" }),
        json!({ "type": ["string", "null"], "enum": ["a"] }),
        json!({ "type": "string", "anyOf": [{ "minLength": 1 }, { "type": "null" }] }),
    ] {
        let prompt = render(&compile(json!({ "properties": { "a": field } })));
        assert!(!prompt.contains("null"), "{prompt}");
    }
    assert!(!render(&compile(json!({ "not": { "type": "null" } }))).contains("Use null"));
}

#[test]
fn names_what_is_recursive_or_shared_and_repeats_what_is_short() {
    let (node, level) = (json!({ "$ref": "#/$defs/node" }), json!({ "$ref": "#/$defs/level" }));
    let schema = json!({
        "type": "object", "properties": { "root": node, "level": level },
        "$defs": {
            "level": { "enum": [1, 2] },
            "node": { "type": "object", "properties": { "level": level, "next": { "anyOf": [node, { "type": "null" }] } } }
        }
    });
    let expected = r#"{
  "root": <Node (optional)>,
  "level": <[one of: 1, 2] (optional)>
}
where Node is {
  "level": <[one of: 1, 2] (optional)>,
  "next": <Node or null (optional)>
}"#;
    expect(&[(schema, expected)]);
}

#[test]
fn two_documents_merge_without_repeating() {
    let tree = json!({ "type": "array", "items": { "$ref": "#/$defs/tree" } });
    let document = |score: Value| {
        let properties = json!({ "score": score, "tree": { "$ref": "#/$defs/tree" } });
        compile(json!({ "type": "object", "properties": properties, "$defs": { "tree": tree } }))
    };
    let (loose, strict) = (
        document(json!({ "type": "number" })),
        document(json!({ "type": "number", "maximum": 1 })),
    );
    assert_eq!(render(&loose.and(&strict)), render(&strict));
    assert_eq!(
        render(&strict.and(&document(json!({ "type": "number", "maximum": 1 })))),
        render(&strict)
    );

    let closed = compile(json!({ "properties": { "score": {} }, "additionalProperties": false }));
    assert!(
        !render(&strict.and(&closed)).contains("tree"),
        "a field that one document forbids is not offered"
    );
}

#[test]
fn a_field_of_one_part_is_undeclared_to_another() {
    let open = json!({ "properties": { "a": {} }, "additionalProperties": { "type": "number" } });
    let prompt = outline(json!({ "allOf": [open, { "properties": { "b": {} } }] }));
    assert!(prompt.contains(r#"(each field but "a") <number>"#), "{prompt}");
}

#[test]
fn definitions_of_one_name_that_differ_stay_apart() {
    let document = |most: u8| {
        compile(
            json!({ "$ref": "#/$defs/t", "$defs": { "t": { "maxItems": most, "items": { "$ref": "#/$defs/t" } } } }),
        )
    };
    let prompt = render(&document(2).and(&document(3)));
    assert!(prompt.contains("at most 2 items") && prompt.contains("at most 3 items"), "{prompt}");
}

#[test]
fn the_prompt_is_linear_in_the_schema() {
    let doubling = definitions(60, |next| json!({ "properties": { "a": next, "b": next } }));
    let branching = definitions(60, |next| json!({ "anyOf": [next, next, next] }));
    let nested = definitions(1500, |next| json!({ "properties": { "a": next } }));
    for schema in [doubling, branching, nested] {
        let (size, schema) = (schema.to_string().len(), compile(schema));
        let small_stack = std::thread::Builder::new().stack_size(512 << 10);
        let prompt = small_stack.spawn(move || render(&schema)).unwrap().join().unwrap();
        assert!(
            prompt.contains("^last$") && prompt.len() < 3 * size,
            "{} bytes from {size}",
            prompt.len()
        );
    }
}

#[test]
fn feedback_gives_each_violation_a_line() {
    let violations = [
        Violation::new("/score", "maximum", "expected at most 1, got 85"),
        Violation::new("", "rule", "two\nlines"),
    ];
    let text = feedback(&violations, false, "");
    assert!(
        text.contains("\n- /score: expected at most 1, got 85\n- two lines\n")
            && text.contains("JSON"),
        "{text}"
    );
    assert!(!text.contains("tool") && !text.contains("begin"), "{text}");
    assert!(feedback(&violations, true, "").contains("Call the tool again"));
    assert!(
        feedback(&violations, false, r#"{"items":[1,2"#)
            .contains("same values:\n{\"items\":[1,2\n")
    );
}

#[test]
fn feedback_does_not_press_values_that_are_in_doubt() {
    for code in ["disclaimed", "ambiguous", "duplicate-key", "syntax"] {
        let text = feedback(&[Violation::new("", code, "…")], false, r#"{"total":1"#);
        assert!(!text.contains("total"), "{text}");
    }
}
