//! A request's own schema, read as its library means it.

use serde_json::{Value, json};
use shapegate_answer::{Schema, SchemaError, SchemaOptions, render};

use crate::kit::{NO_HURRY, compile};

const DRAFT_4: &str = "http://json-schema.org/draft-04/schema#";
const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";

fn try_read(schema: &Value) -> Result<Schema, SchemaError> {
    let options = SchemaOptions { formats: true, lenient: true, compile_time: NO_HURRY };
    Schema::compile(schema.clone(), options)
}

fn read(schema: &Value) -> Schema {
    try_read(schema).unwrap_or_else(|error| panic!("{schema}: {error}"))
}

/// Each case is a schema, the values that meet it, those that do not, and the keywords it ignores.
#[track_caller]
fn expect(cases: Value) {
    let mut wrong = Vec::new();
    for case in cases.as_array().unwrap() {
        let (written, schema) = (&case[0], read(&case[0]));
        for (values, is_valid) in [(&case[1], true), (&case[2], false)] {
            for value in values.as_array().unwrap() {
                if schema.is_met_by(value) != is_valid
                    || schema.violations(value).is_empty() != is_valid
                {
                    wrong.push(format!("{written}: {value} should give {is_valid}"));
                }
            }
        }
        let ignored =
            schema.ignored().map(|ignored| format!("{}/{}", ignored.path, ignored.keyword));
        let ignored = Vec::from_iter(ignored).join(" ");
        if ignored != case[3].as_str().unwrap_or_default() {
            wrong.push(format!("{written}: it ignores {ignored:?}"));
        }
        assert_eq!(schema.documents().next(), Some(written));
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

/// Subschemas that allow `"a"` and null, and refuse 1.
fn nullable_spellings() -> Vec<Value> {
    let mut spellings = vec![
        json!({"type": ["string", "null"], "enum": ["a", "b"]}),
        json!({"type": ["string", "null"], "const": "a"}),
        json!({"type": "string", "enum": ["a", null]}),
        json!({"allOf": [{"$ref": "#/definitions/text"}, {"nullable": true, "title": "T"}]}),
        json!({"oneOf": [{"type": "string", "nullable": true}, {"type": "array", "nullable": true}]}),
    ];
    for (mark, value) in
        [("nullable", json!(true)), ("x-nullable", json!(true)), ("default", json!(null))]
    {
        for mut spelling in [
            json!({"type": "string"}),
            json!({"type": ["string", "array"]}),
            json!({"enum": ["a", "b"]}),
            json!({"const": "a"}),
            json!({"$ref": "#/definitions/text"}),
            json!({"allOf": [{"$ref": "#/definitions/text"}]}),
            json!({"anyOf": [{"type": "string"}, {"type": "array"}]}),
            json!({"oneOf": [{"type": "string"}, {"type": "array"}]}),
            json!({"type": "string", "not": {"minLength": 2}}),
        ] {
            spelling[mark] = value.clone();
            spellings.push(spelling);
        }
    }
    spellings
}

#[test]
fn every_spelling_of_nullable_allows_null_and_the_prompt_says_so() {
    for spelling in nullable_spellings() {
        for draft in [DRAFT_7, "https://json-schema.org/draft/2020-12/schema"] {
            let schema = json!({
                "$schema": draft,
                "type": "object",
                "properties": {"v": spelling},
                "definitions": {"text": {"type": "string"}},
            });
            expect(json!([[schema, [{"v": "a"}, {"v": null}], [{"v": 1}]]]));
            let prompt = render(&read(&schema));
            let (fields, _) = prompt.rsplit_once('}').unwrap();
            assert!(fields.contains("null"), "{spelling}: {prompt}");
            assert!(!compile(schema).is_met_by(&json!({"v": null})), "a contract's {spelling}");
        }
    }
}

#[test]
fn feedback_offers_null() {
    let message = |schema| read(&schema).violations(&json!(1)).pop().unwrap().message;
    assert_eq!(
        message(json!({"type": "string", "nullable": true})),
        "expected a string or null, got 1"
    );
    assert_eq!(
        message(json!({"type": ["string", "null"], "enum": ["a"]})),
        r#"expected one of "a", null, got 1"#
    );
}

#[test]
fn feedback_on_a_null_says_that_an_optional_key_may_be_left_out() {
    let schema = read(&json!({
        "properties": {"id": {"type": "integer"}, "owner": {"type": "string"}},
        "required": ["id"],
    }));
    let messages = |value| Vec::from_iter(schema.violations(&value).into_iter().map(|v| v.message));
    assert_eq!(
        messages(json!({"id": null, "owner": null})),
        [
            "expected an integer, got null",
            "expected a string, got null; this key is optional, so leave it out if there is no value"
        ]
    );
    assert_eq!(messages(json!({"id": 1, "owner": []})), ["expected a string, got []"]);
}

#[test]
fn null_is_not_allowed_where_nothing_says_so() {
    expect(json!([
        [{"type": "string", "nullable": false, "default": null}, ["a"], [null]],
        [{"type": "string", "default": "a"}, ["a"], [null]],
        [{"type": "string", "anyOf": [{"format": "email"}, {"enum": ["", null]}]}, [""], [null]],
        [{"type": ["string", "null"], "oneOf": [{"const": "a"}, {"const": "b"}]}, ["a"], [null]],
        [{"allOf": [{"type": "string"}, {"type": "string", "nullable": true}]}, ["a"], [null]],
        [{"type": "object", "properties": {"nullable": true, "default": null}}, [{}], [null]],
        [{"const": {"type": "STRING", "nullable": true}}, [{"type": "STRING", "nullable": true}], [null]],
        [{"type": "array", "nullable": true, "items": {"type": "string"}}, [null], [[null]]],
    ]));
}

#[test]
fn older_and_sloppy_spellings_are_enforced() {
    expect(json!([
        [{"minimum": 0, "exclusiveMinimum": true, "maximum": 5, "exclusiveMaximum": false}, [1, 5], [0, 6]],
        [{"$schema": DRAFT_4, "exclusiveMinimum": 0, "required": []}, [1], [0]],
        [{"$schema": "https://json-schema.org/draft-07/schema", "type": "string"}, ["a"], [1]],
        [{"properties": {"a": {"required": true}, "b": {"required": false}}, "required": ["c"]},
            [{"a": 1, "c": 1}], [{"a": 1}, {"c": 1}]],
        [{"$schema": DRAFT_7, "type": "string", "contentEncoding": "base64url"}, ["aGVsbG8"], [1]],
        [{"required": "a"}, [{"a": 1}], [{}]],
        [{"required": ["a", "a"], "properties": []}, [{"a": 1}], [{}]],
        [{"items": [{"type": "string"}], "additionalItems": false}, [["a"]], [[1], ["a", 1]]],
        [{"$schema": DRAFT_7, "prefixItems": [{"type": "string"}], "items": false}, [["a"]], [[1], ["a", 1]]],
        [{"type": "string", "description": null, "enum": null, "examples": "x", "title": 5}, ["a"], [1]],
        [{"type": "string", "enum": []}, ["a"], [1]],
        [{"type": "STRING", "minLength": "2", "id": "x"}, ["ab"], ["a", 1]],
        [{"type": "string, Integer"}, ["a", 1], [1.5]],
        [{"type": ["int", "integer", null]}, [1, null], ["a"]],
        [{"properties": {"a": "float"}, "additionalProperties": "false"}, [{"a": 1.5}], [{"a": "x"}, {"b": 1}]],
        [{"type": "integer", "enum": ["1", "2"]}, [1], [3, "1"]],
        [{"type": "integer", "const": "1"}, [1], [2, "1"]],
        [{"type": "string", "const": null, "default": null}, ["a", null], [1]],
        [{"items": [{"type": "string"}]}, [["a", 1]], [[1]]],
        [{"$schema": DRAFT_7, "items": [{"type": "string"}]}, [["a", 1]], [[1]]],
        [{"items": [{"type": "string"}], "additionalItems": {"type": "null"}}, [["a", null]], [["a", "b"]]],
        [{"type": "array", "items": {"type": "string"}, "enum": ["a", "b"]}, [["a", "b"]], [["c"], "a"]],
        [{"type": "OBJECT", "anyOf": [{"type": "INTEGER"}, {"type": "STRING"}]}, [7, "a"], [{}, null]],
        [{"type": "object", "anyOf": [{"required": ["a"]}, {"required": ["b"]}]}, [{"a": 1}], [7, {}]],
        [{"$id": "#root", "items": {"$id": "#/items", "$schema": DRAFT_4, "type": "null"}}, [[null]], [[1]]],
        [{"$schema": DRAFT_7, "patternProperties": {r"\Ax\Z": {"type": "null"}}, "additionalProperties": false},
            [{"x": null}], [{"x": 1}, {"y": null}]],
    ]));
}

#[test]
fn the_branches_of_a_one_of_overlap_only_as_numbers_or_as_times() {
    let needs = |key| json!({"type": "object", "required": [key]});
    let pet = |tag| json!({"type": "object", "properties": {"k": {"const": tag, "default": tag}}});
    let both = json!({"a": 1, "b": 1});
    expect(json!([
        [{"oneOf": [{"type": "integer"}, {"type": "number"}]}, [3, 0.5], ["a"]],
        [{"type": "string", "oneOf": [{"format": "date"}, {"format": "date-time"}]},
            ["2024-01-31", "2024-01-31T00:00:00Z"], ["soon"]],
        [{"type": "string", "oneOf": [{"format": "date"}, {"maxLength": 10}]}, ["soon"], ["2024-01-31"]],
        [{"type": "integer", "oneOf": [{"multipleOf": 3}, {"multipleOf": 5}]}, [3], [15]],
        [{"oneOf": [needs("a"), needs("b")]}, [{"a": 1}], [both]],
        [{"oneOf": [{"anyOf": [needs("a")]}, {"$ref": "#/$defs/b"}], "$defs": {"b": needs("b")}}, [{"b": 1}], [both]],
        [{"oneOf": [pet("cat"), pet("dog")], "discriminator": {"propertyName": "k"}}, [{"k": "cat"}], [{}, {"lives": 3}]],
        [{"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, [{"a": 1}], [{"a": 1, "b": 1}, {}]],
    ]));
}

#[test]
fn what_nothing_can_meet_gives_way_and_is_listed() {
    let (text, number) = (json!({"type": "string"}), json!({"type": "number"}));
    let closed = |key: &str| json!({"properties": {key: number}, "required": [key], "additionalProperties": false});
    expect(json!([
        [{"properties": {"v": {"allOf": [text, number]}}}, [{"v": "5"}], [{"v": 5}], "/properties/v/allOf/1"],
        [{"allOf": [{"$ref": "#/$defs/a"}, number], "$defs": {"a": text}}, ["5"], [5], "/allOf/1"],
        [{"allOf": [{"allOf": [text, number]}, {"type": "array"}]}, ["5"], [5], "/allOf/0/allOf/1 /allOf/1"],
        [{"allOf": [{"type": ["string", "null"]}, {"type": ["number", "null"]}]}, ["5", null], [5], "/allOf/1"],
        [{"type": "object", "$ref": "#/$defs/a", "$defs": {"a": text}}, ["a"], [{}], "/type"],
        [{"type": "string", "const": 1}, [1], [2], "/type"],
        [{"type": "string", "enum": ["a", 1]}, ["a"], [1, "b"]],
        [{"type": "null", "$ref": "#/$defs/a", "$defs": {"a": text}}, ["a"], [1], "/type"],
        [{"additionalProperties": text, "propertyNames": {"$ref": "#/$defs/a"}, "$defs": {"a": {"enum": [1, 2]}}},
            [{"1": "a"}], [{"1": 1}, {"9": "a"}, {"a": "a"}], "/propertyNames"],
        [{"propertyNames": number}, [{"-1.5": 1}], [{"a": 1}], "/propertyNames"],
        [{"allOf": [closed("a"), closed("b")]}, [{"a": 1, "b": 1}], [{"a": 1, "b": "x"}, {"a": 1, "b": 1, "z": 1}],
            "/allOf/0/additionalProperties /allOf/1/additionalProperties"],
        [{"allOf": [{"properties": {"a": text}, "required": ["a"]}, {"anyOf": [closed("b"), closed("c")]}]},
            [{"a": "x", "b": 1}], [{"a": 1, "b": 1}, {"a": "x"}, {"a": "x", "b": 1, "z": 1}],
            "/allOf/1/anyOf/0/additionalProperties /allOf/1/anyOf/1/additionalProperties"],
        [{"properties": {"a": text}, "required": ["a", "b"], "additionalProperties": false},
            [{"a": "x"}, {"a": "x", "b": 1}], [{}, {"a": "x", "c": 1}], "/required"],
        [{"type": "string", "minLength": 2, "maxLength": 0}, ["abc"], [1], "/minLength /maxLength"],
        // These mean what they say.
        [{"properties": {"x": {"$ref": "#/$defs/a"}, "y": {"allOf": [{"$ref": "#/$defs/a"}, {"properties": {"b": text}, "required": ["b"]}]}},
            "$defs": {"a": closed("a")}}, [{"x": {"a": 1}}], [{"x": {"a": 1, "b": "x"}}, {"x": {"a": 1, "z": 1}}]],
        [{"properties": {"a": number, "b": number}, "allOf": [{"anyOf": [closed("a"), closed("b")]}]},
            [{"a": 1}], [{"a": 1, "b": 1}, {"a": 1, "z": 1}]],
        [{"multipleOf": 0.1}, [0.3], [0.1 + 0.2]],
        [{"properties": {"a": false, "b": {"allOf": [false]}}}, [{}], [{"a": 1}, {"b": 1}]],
        [{"allOf": [{"anyOf": [closed("b"), closed("c")]}, {"type": "object"}]}, [{"b": 1}], [{"b": 1, "c": 1}]],
        [{"allOf": [closed("a"), {"required": ["a"]}]}, [{"a": 1}], [{"a": 1, "b": 1}]],
        [{"not": {"allOf": [text, number]}}, ["a", 1], []],
    ]));
}

#[test]
fn an_object_that_allows_no_key_stays_closed() {
    let empty = json!({"type": "object", "properties": {}, "additionalProperties": false});
    let click = json!({"properties": {"index": {"type": "integer"}}, "required": ["index"]});
    expect(json!([
        [{"properties": {"v": empty}}, [{"v": {}}], [{"v": {"a": 1}}]],
        [{"items": {"anyOf": [click, empty]}}, [[{}, {"index": 3}]], [[{"index": "three"}], [{"idx": 3}]]],
        [{"items": {"$ref": "#/$defs/a"}, "$defs": {"a": empty}}, [[{}]], [[{"a": 1}]]],
    ]));
}

#[test]
fn a_default_or_an_example_that_fails_switches_nothing_off() {
    expect(json!([
        [{"pattern": "^#[0-9a-f]{6}$", "default": "#3B82F6"}, ["#3b82f6"], ["blue"]],
        [{"format": "date", "examples": ["03/15/2024"]}, ["2024-03-15"], ["next Friday", "03/15/2024"]],
        [{"format": "uuid", "example": "0"}, [], ["unknown"]],
    ]));
}

#[test]
fn a_format_gives_way_only_to_a_pattern_of_another_notation() {
    let both = |format, pattern| json!({"format": format, "pattern": pattern});
    expect(json!([
        [both("date", r"^\d{2}/\d{2}/\d{4}$"), ["31/01/2024"], ["2024-01-31"], "/format"],
        [both("date", r"^\d\d?-\d\d?-\d{4}$"), ["31-1-2024"], ["2024-01-31"], "/format"],
        [both("date", r"^\d{4}-\d{2}$"), ["2024-01"], ["2024"], "/format"],
        [both("duration", r"^\d+[smh]$"), ["5m"], ["PT5M"], "/format"],
        [both("date", r"^\d{4}-\d{2}-\d{2}$"), ["2024-02-29"], ["2024-02-30"]],
        [both("date", r"^(19|21)\d+-.*$"), ["1999-02-28"], ["1999-02-30"]],
        [both("duration", r"^\d\d:\d\d:\d\d$"), ["10:30:00"], ["10:99:00"]],
        [both("date", "^1999"), ["1999-02-28"], ["1999-02-30"]],
        [both("date", "-02-"), ["1999-02-28"], ["1999-02-30"]],
        [both("time", r"^\d\d:[03]0$"), ["10:30"], ["25:30"]],
    ]));
}

#[test]
fn properties_with_nothing_around_them_are_those_of_an_object() {
    let pair = json!({"type": "array", "prefixItems": [{"type": "integer"}, {"type": "string"}]});
    expect(json!([
        [{"v": pair}, [{"v": [1, "a"]}, {}], [{"v": "many"}, [1, "a"]]],
        [{"v": {"type": "object", "anyOf": [{"type": "object"}, {"type": "null"}]}}, [{"v": null}], [{"v": 1}]],
        [{"title": {"type": "string"}, "id": {"type": "integer"}}, [{"id": 1}], [{"id": "a"}, {"title": 1}]],
        [{"items": pair}, [[[1, "a"]]], [[1]]],
    ]));
}

#[test]
fn a_keyword_that_is_not_enforced_is_listed() {
    expect(json!([
        [{"type": "array", "min_items": 1, "any_of": [false], "regex": "a"}, [[]], [1], "/min_items /any_of /regex"],
        [{"type": "number", "ge": 1, "le": 100}, [0.5], ["a"], "/ge /le"],
        [{"type": "string", "ge": "2024-01-01", "format": "uuid4"}, ["a"], [1], "/ge /format"],
        [{"$schema": DRAFT_7, "type": "object", "unevaluatedProperties": false}, [{"a": 1}], [1], "/unevaluatedProperties"],
        [{"$schema": DRAFT_7, "$ref": "#/definitions/a", "maxLength": 1, "title": "T", "definitions": {"a": {"type": "string"}}},
            ["ab"], [1], "/maxLength"],
        [{"properties": {"required": ["a"]}}, [{}], [], "/properties/required"],
        [{"type": "string", "not": {"regex": "a"}}, ["b"], [1], "/not/regex /not"],
        [{"type": "integer", "format": "int64", "example": 1, "x-order": 2, "discriminator": {}}, [1], ["a"]],
    ]));
}

#[test]
fn references_still_lead_to_what_they_meant() {
    let text = json!({"type": "STRING"});
    expect(json!([
        [{"properties": {"a": {"items": [text]}, "b": {"$ref": "#/properties/a/items/0"}}}, [{"b": "x"}], [{"b": 1}]],
        [{"properties": {"a": {"allOf": [text], "nullable": true}, "b": {"$ref": "#/properties/a/allOf/0"}}},
            [{"a": null, "b": "x"}], [{"b": null}]],
        [{"properties": {"a": {"items": [text, true]}, "b": {"$ref": "#/properties/a/items/0"}}}, [{"b": "x"}], [{"b": 1}]],
        [{"properties": {"a": {"oneOf": [text]}, "b": {"$ref": "#/properties/a/oneOf/0"}}}, [{"b": "x"}], [{"b": 1}]],
        [{"$ref": "#/components/type", "components": {"type": text}}, ["x"], [1]],
        [{"$ref": "#/definitions/a", "$defs": {"a": text}}, ["x"], [1]],
        [{"items": {"items": {"$ref": "#/$defs/a"}, "$defs": {"a": text}}}, [[["x"]]], [[[1]]]],
        [{"$schema": DRAFT_7, "items": {"$ref": "#/definitions/页 Page[int]"}, "definitions": {"页 Page[int]": text}},
            [["x"]], [[1]]],
        [{"$id": "Node", "type": "array", "items": {"$ref": "Node"}}, [[[]]], [[1]]],
        [{"$schema": DRAFT_4, "items": {"$ref": "#leaf"}, "definitions": {"a": {"id": "#leaf", "type": "null"}}},
            [[null]], [[1]]],
    ]));
}

#[test]
fn an_odd_keyword_is_ignored_alone() {
    let cases = [
        ("type", json!("secret")),
        ("pattern", json!("(secret")),
        ("pattern", json!(r"^\p{L}{1,50000}secret$")),
        ("format", json!(["secret"])),
        ("enum", json!("secret")),
        ("minimum", json!("secret")),
        ("exclusiveMinimum", json!(true)),
        ("multipleOf", json!(0)),
        ("maxLength", json!(-1)),
        ("required", json!({"secret": 1})),
        ("items", json!("secret")),
        ("anyOf", json!("secret")),
        ("$ref", json!("#/$defs/secret")),
        ("$ref", json!("#secret")),
        ("$ref", json!("https://schemas.invalid/secret.json")),
        ("$anchor", json!("a secret")),
    ];
    for (keyword, value) in cases {
        let schema =
            json!({"properties": {"v": {keyword: value, "minLength": 2}}, "required": ["v"]});
        let place = format!("/properties/v/{keyword}");
        expect(json!([[schema, [{"v": "ab"}], [{"v": "a"}, {}], place]]));
        assert!(read(&schema).ignored().all(|ignored| !ignored.cause.contains("secret")));
    }
    expect(json!([
        [{"$schema": "https://example.com/mine", "type": "string"}, ["a"], [1], "/$schema"],
        [{"$id": "a.json", "type": "array", "items": {"$ref": "a b"}}, [[1]], [1], "/items/$ref"],
        [{"type": "string", "enum": [1, 2]}, [1], [3], "/type"],
        [{"properties": {"a": 5}, "additionalProperties": false}, [{"a": 1}], [{"b": 1}], "/properties/a"],
    ]));
}

#[test]
fn ignoring_a_keyword_never_makes_a_schema_stricter() {
    let odd = json!({"pattern": "("});
    expect(json!([
        [{"type": "string", "not": odd}, ["a"], [1], "/not/pattern /not"],
        [{"type": "string", "if": odd, "then": false}, ["a"], [1], "/if/pattern /if"],
        [{"type": "string", "oneOf": [odd, {"const": "a"}]}, ["a"], [1], "/oneOf/0/pattern"],
        [{"type": "object", "patternProperties": {"(": {}}, "additionalProperties": false},
            [{"a": 1}], [1], "/patternProperties /additionalProperties"],
    ]));
}

#[test]
fn a_schema_of_which_nothing_can_be_read_is_refused() {
    for schema in [
        json!({"title": "T", "type": 7}),
        json!({"$ref": "other.json"}),
        json!("string"),
        json!({"name": "A", "strict": true, "schema": {"type": "object"}}),
        json!({"jsonSchema": {"type": "array"}}),
        json!({"Person": {"type": "object", "properties": {"a": {"type": "integer"}}}}),
        json!({"a": {"type": "integer"}, "b": "a name"}),
    ] {
        assert!(matches!(try_read(&schema), Err(SchemaError::Invalid { .. })), "{schema}");
    }
}

#[test]
fn patterns_are_read_in_javascript_python_and_rust() {
    let cases = [
        (r"^\w+$", "José", "a b"),
        (r"^\W+$", "é", "a"),
        (r"^.+$", "a\rb", "a\nb"),
        (r"^[^\W\d_]{1,64}$", "Zoë", "R2"),
        (r"\bcat\b", "我的cat", "scat"),
        (r"\A\d+\Z", "12", "A12Z"),
        (r"^(?P<x>.)(?P=x)$", "aa", "ab"),
        (r"(?i)^abc$", "ABC", "abd"),
        (r"^a{,3}$", "aa", "aaaa"),
        (r"^{{.*}}$", "{{a}}", "{a}"),
        (r"^[\w-.]+\@x$", "a-b@x", "a b@x"),
        (r"^[^]$", "\n", "ab"),
        (r"^[^]]+$", "ab", "a]"),
        (r"^[[:alpha:]]+$", "ab", "a]"),
        (r"^[a-z&&[^b]]+$", "ac", "b"),
        (r"^\uD83D\uDE00$", "😀", "a"),
        (r"^(?!0)\d+$", "10", "01"),
        ("/^[a-z]+$/", "abc", "ABC"),
        ("/^[a-z]+$/gi", "ABC", "a1"),
        ("/api/", "/api/a", "api"),
    ];
    for draft in [DRAFT_7, "https://json-schema.org/draft/2020-12/schema"] {
        let case =
            |(pattern, good, bad)| json!([{"$schema": draft, "pattern": pattern}, [good], [bad]]);
        expect(cases.map(case).into());
    }
    assert!(!compile(json!({"pattern": r"^\w+$"})).is_met_by(&"José".into()));
}

#[test]
fn formats_take_what_the_libraries_take_unless_the_schema_is_a_contracts() {
    for (format, good, bad) in [
        ("duration", "PT58.4S", "PT"),
        ("duration", "P1W2D", "1 hour"),
        ("time", "10:00", "10:60"),
        ("time", "23:59:59.1234567", "23:59:59."),
        ("date-time", "2024-01-31T10:00:00.1234567", "2024-01-31T10"),
        ("date-time", "2024-01-31 10:00", "20240131"),
        ("date", "2024-01-31T00:00:00Z", "2024-01-31T10:00:00Z"),
        ("uri", "https://de.wikipedia.org/wiki/München", "example.com"),
        ("email", "josé@müller.de", "a@b.de, Ann <c@d.de>"),
        ("email", "Ann <ann@example.com>", "Ann <ann>"),
        ("uuid", "123e4567e89b42d3a456426614174000", "123e4567"),
        ("ipv6", "fe80::1%eth0", "fe80::1%"),
    ] {
        let schema = json!({"format": format});
        expect(json!([[schema, [good], [bad]]]));
        assert!(!compile(schema).is_met_by(&good.into()), "{good}");
    }
}

/// Any keywords with any values.
fn jumble(chance: &mut fastrand::Rng, depth: usize) -> Value {
    let keywords = "type enum const default nullable required properties patternProperties items \
        prefixItems additionalItems additionalProperties unevaluatedProperties allOf anyOf oneOf not \
        if then $ref $defs $id id $anchor $dynamicRef $schema dependencies dependentRequired pattern \
        format minimum exclusiveMinimum multipleOf maxLength contains description contentSchema";
    let keywords: Vec<_> = keywords.split(' ').collect();
    let leaves = json!([
        null,
        true,
        false,
        0,
        -1,
        2.5,
        "2",
        "",
        "STRING",
        "object",
        "null",
        "(",
        r"\A[^]",
        "#",
        "#a",
        "#/items/0",
        "#/$defs/type",
        "#/anyOf/0",
        "a.json",
        "a b",
        DRAFT_4,
        DRAFT_7,
        [],
        ["a", null]
    ]);
    match chance.usize(..if depth == 0 { 1 } else { 4 }) {
        0 => chance.choice(leaves.as_array().unwrap()).unwrap().clone(),
        1 => (0..chance.usize(1..3)).map(|_| jumble(chance, depth - 1)).collect(),
        _ => (0..chance.usize(1..5))
            .map(|_| (*chance.choice(&keywords).unwrap(), jumble(chance, depth - 1)))
            .collect(),
    }
}

#[test]
fn no_jumble_in_one_field_stops_the_others_being_judged() {
    let mut chance = fastrand::Rng::with_seed(1);
    for _ in 0..1500 {
        let mut written =
            json!({"properties": {"odd": jumble(&mut chance, 3), "n": {"type": "integer"}}});
        if let Some(draft) = chance.choice([None, Some(DRAFT_4), Some(DRAFT_7)]).unwrap() {
            written["$schema"] = draft.into();
        }
        let schema = read(&written);
        for (n, is_wrong) in [(json!(1), false), (json!("x"), true)] {
            let violations = schema.violations(&json!({"n": n, "odd": jumble(&mut chance, 2)}));
            let is_faulted = violations.iter().any(|violation| violation.path == "/n");
            assert_eq!(is_faulted, is_wrong, "{written}: {violations:?}");
        }
        assert!(render(&schema).contains(r#""n""#), "{written}");
    }
}
