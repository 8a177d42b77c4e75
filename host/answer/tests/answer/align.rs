//! Changes that the schema dictates.

use serde_json::{Value, json};
use shapegate_answer::Terms;

use crate::kit::{enum_case, expect, judged, terms, with_rules};

fn field(schema: Value) -> Value {
    json!({"type": "object", "properties": {"x": schema}, "required": ["x"], "additionalProperties": false})
}

/// Judges each value as the field `x`. What is expected is its new value, or a fault.
#[track_caller]
fn expect_field(schema: Value, cases: &[(&str, &str)]) {
    let terms = terms(field(schema));
    for (value, expected) in cases {
        let is_value = serde_json::from_str::<Value>(expected).is_ok();
        let expected =
            if is_value { format!(r#"{{"x":{expected}}}"#) } else { expected.to_string() };
        expect(&terms, &[(&format!(r#"{{"x":{value}}}"#), &expected)]);
    }
}

fn person() -> Value {
    json!({
        "title": "Person", "type": "object", "additionalProperties": false, "required": ["first_name"],
        "properties": {"first_name": {"type": "string"}, "age": {"type": "integer"}},
    })
}

#[test]
fn a_number_in_a_string() {
    expect_field(
        json!({"type": "number"}),
        &[
            (r#"" -1.50 ""#, "-1.50"),
            (r#""1E5""#, "1E5"),
            (r#""0.125""#, "0.125"),
            (r#""1234.567""#, "1234.567"),
        ],
    );
    for text in [
        "", "1,250", "1 250", "007", "+49", ".5", "5%", "$5", "5 kg", "1/2", "NaN", "0x10",
        "1e999999", "five", "1.000", "-1.234", " 999.999", "true", "[1]",
    ] {
        expect_field(json!({"type": "number"}), &[(&json!(text).to_string(), "type/x")]);
    }
    expect_field(
        json!({"type": "integer", "maximum": 9}),
        &[(r#""2.5""#, "type/x"), (r#""1.000""#, "type/x"), (r#""12""#, "maximum/x")],
    );
    expect_field(json!({"enum": [1, 2, "auto"]}), &[(r#""2""#, "2"), (r#""3""#, "enum/x")]);
    expect_field(json!({"type": ["string", "number"]}), &[(r#""2""#, "valid")]);
}

#[test]
fn a_string_keeps_its_type_where_the_schema_names_none() {
    expect_field(
        json!({"pattern": "^[0-9]{5}$"}),
        &[(r#""123""#, "pattern/x"), (r#""true""#, "pattern/x"), (r#""[1]""#, "pattern/x")],
    );
    expect_field(json!({"format": "uuid"}), &[(r#""1""#, "format/x")]);
}

#[test]
fn a_boolean_in_a_string() {
    expect_field(
        json!({"type": "boolean"}),
        &[
            (r#""True""#, "true"),
            (r#""FALSE""#, "false"),
            (r#""yes""#, "type/x"),
            (r#""1""#, "type/x"),
            ("0", "type/x"),
        ],
    );
}

#[test]
fn a_number_where_a_string_belongs() {
    expect_field(
        json!({"type": "string"}),
        &[
            ("1.10", r#""1.10""#),
            ("1E5", r#""1E5""#),
            ("-0", r#""-0""#),
            ("+4930", "type/x"),
            (".5", "type/x"),
            ("true", "type/x"),
            ("null", "type/x"),
            (r#"["a"]"#, "type/x"),
        ],
    );
    // A number that fails as a number must not pass as a string.
    expect_field(
        json!({"anyOf": [{"type": "integer", "maximum": 5}, {"type": "string"}]}),
        &[("7", "maximum/x"), ("2.5", "type/x")],
    );
}

#[test]
fn a_number_that_may_mean_another_type_does_not_become_a_string() {
    expect_field(
        json!({"type": ["boolean", "string"]}),
        &[("0", "type/x"), ("1", "type/x"), ("2", r#""2""#)],
    );
    for format in ["date", "date-time", "time"] {
        let moment = json!({"type": "string", "format": format});
        for schema in [json!({"anyOf": [moment, {"type": "null"}]}), moment] {
            expect_field(schema, &[("1706659200000", "type/x")]);
        }
    }
    let mut schema = field(json!({"type": "string"}));
    schema["$defs"] = json!({"Level": {"enum": [1, 2]}});
    expect(&terms(schema), &[(r#"{"x":2}"#, r#"{"x":"2"}"#)]);
}

#[test]
fn json_inside_a_string() {
    expect_field(
        json!({"type": "array", "items": {"type": "integer"}}),
        &[
            (r#""[1, \"2\"]""#, "[1,2]"),
            (r#""[1, 2""#, "type/x"),
            (r#""[1] or [2]""#, "type/x"),
            (r#""1""#, "type/x"),
            ("1", "type/x"),
        ],
    );
    expect_field(json!({"type": "object"}), &[(r#""{\"a\":1,\"a\":2}""#, "type/x")]);
    expect_field(
        json!({"type": ["integer", "null"]}),
        &[(r#""null""#, "null"), (r#""""#, "type/x"), (r#""N/A""#, "type/x")],
    );
    expect_field(
        json!({"type": ["string", "null"], "format": "date"}),
        &[(r#""null""#, "format/x")],
    );
    expect(&terms(person()), &[(r#""{\"first_name\": \"Ana\"}""#, r#"{"first_name":"Ana"}"#)]);
}

#[test]
fn a_lone_object_where_a_list_belongs() {
    let people = json!({"type": "array", "items": person()});
    expect_field(
        people.clone(),
        &[
            (r#"{"firstName":"Ana"}"#, r#"[{"first_name":"Ana"}]"#),
            ("{}", "type/x"),
            (r#"{"0":{"first_name":"Ana"}}"#, "type/x"),
        ],
    );
    expect_field(
        json!({"type": "array", "items": {"type": "object"}}),
        &[(r#"{"message":"nobody"}"#, "type/x"), (r#"{"list":[{}]}"#, "type/x")],
    );
    expect(
        &terms(people),
        &[
            (r#"Here: {"first_name":"Ana"}"#, r#"[{"first_name":"Ana"}]"#),
            (r#"Like {"first_name":"X"}: [{"first_name":"Ana"}]"#, "ambiguous"),
            ("{\"first_name\":\"Ana\"}\n{\"first_name\":\"Bo\"}", "ambiguous"),
            (r#"{"first_name":"Ana"}, {"first_name":"Ana"}"#, "ambiguous"),
            (r#"{"first_name":"Ana""#, "truncated"),
        ],
    );
}

#[test]
fn null_for_an_optional_field() {
    let text = r#"{"first_name":"Ana","age":null}"#;
    expect(
        &terms(person()),
        &[
            (text, r#"{"first_name":"Ana"}"#),
            (r#"{"first_name":null}"#, "type/first_name"),
            (r#"{"first_name":"Ana","pet":null}"#, "additionalProperties/pet"),
        ],
    );
    expect(&Terms { arguments: true, ..terms(person()) }, &[(text, "type/age")]);
    expect_field(
        json!({"type": "array", "items": {"type": "integer"}}),
        &[("[1,null]", "type/x/1")],
    );
}

#[test]
fn a_key_in_another_spelling() {
    expect(
        &terms(person()),
        &[
            (r#"{"AGE":"3","First Name":"Ana"}"#, r#"{"age":3,"first_name":"Ana"}"#),
            (r#"{"first_name":"Ana","firstName":"Bo"}"#, "additionalProperties/firstName"),
            (
                r#"{"first_name":"Ana","Age":1,"AGE":2}"#,
                "additionalProperties/Age additionalProperties/AGE",
            ),
            (r#"{"first_name":"Ana","_age":1}"#, "additionalProperties/_age"),
            (r#"{"first_name":"Ana","ages":1}"#, "additionalProperties/ages"),
        ],
    );
    let twins = json!({"properties": {"userId": {}, "user_id": {}, "v12": {}}, "additionalProperties": false});
    expect(
        &terms(twins),
        &[
            (r#"{"UserID":1}"#, "additionalProperties/UserID"),
            (r#"{"v1_2":1}"#, "additionalProperties/v1_2"),
        ],
    );
    let open = json!({"properties": {"a": {"type": "integer"}, "b": {}}, "required": ["a"]});
    expect(&terms(open), &[(r#"{"A":1,"B":2}"#, r#"{"a":1,"b":2}"#)]);
}

#[test]
fn a_key_keeps_the_case_of_a_symbol() {
    let keys = json!({"MW": {}, "size_MB": {}, "timeout_ms": {}, "userID": {}, "ID": {}});
    expect(
        &terms(json!({"properties": keys, "additionalProperties": false})),
        &[
            (r#"{"mW":1}"#, "additionalProperties/mW"),
            (r#"{"sizeMb":1}"#, "additionalProperties/sizeMb"),
            (r#"{"timeoutMs":1,"user_id":2,"id":3}"#, r#"{"timeout_ms":1,"userID":2,"ID":3}"#),
        ],
    );
}

#[test]
fn many_keys_are_respelled_in_linear_time() {
    let keys = |name| (0..10_000).map(move |index| format!("{name}{index}"));
    let object = |name| Value::from_iter(keys(name).map(|key| (key, json!({}))));
    let terms = terms(json!({"required": Vec::from_iter(keys("key_")), "type": "object"}));
    expect(&terms, &[(&object("Key").to_string(), &object("key_").to_string())]);
}

#[test]
fn a_neutral_wrapper() {
    let ana = r#"{"first_name":"Ana"}"#;
    let terms = Terms { name: Some("save_person".into()), ..terms(person()) };
    for key in ["result", "values", "properties", "Person", "savePerson"] {
        expect(&terms, &[(&format!(r#"So: {{"{key}":{ana}}}"#), ana)]);
    }
    for key in ["error", "example", "previous"] {
        expect(
            &terms,
            &[(
                &format!(r#"{{"{key}":{ana}}}"#),
                &format!("required/first_name additionalProperties/{key}"),
            )],
        );
    }
    expect(
        &terms,
        &[
            (&json!({"arguments": ana}).to_string(), ana),
            (
                &format!(r#"{{"result":{ana},"ok":false}}"#),
                "required/first_name additionalProperties/result additionalProperties/ok",
            ),
        ],
    );
    let named_error = Terms { name: Some("Error".into()), ..terms };
    expect(
        &named_error,
        &[(&format!(r#"{{"error":{ana}}}"#), "required/first_name additionalProperties/error")],
    );
    expect(
        &crate::kit::terms(json!({"type": "array"})),
        &[(r#"{"items":[1]}"#, "[1]"), (r#"{"failed":[1]}"#, "type")],
    );
}

#[test]
fn unknown_keys_are_dropped_only_on_request() {
    let text = r#"{"pet":"cat","first_name":"Ana"}"#;
    expect(&terms(person()), &[(text, "additionalProperties/pet")]);
    let dropping = |schema| Terms { drop_unknown: true, ..terms(schema) };
    expect(
        &dropping(person()),
        &[
            (text, r#"{"first_name":"Ana"}"#),
            (r#"{"first_name":"Ana","FirstName":"Bo"}"#, "additionalProperties/FirstName"),
        ],
    );
    let optional = json!({"properties": {"a": {}}, "unevaluatedProperties": false});
    expect(
        &dropping(optional),
        &[(r#"{"a":1,"b":2}"#, r#"{"a":1}"#), (r#"{"error":"no"}"#, "unevaluatedProperties/error")],
    );
}

#[test]
fn a_union_is_aligned_only_to_one_result() {
    let branch =
        |a, b| json!({"type": "object", "properties": {"a": {"type": a}, "b": {"type": b}}});
    expect_field(
        json!({"anyOf": [branch("string", "string"), branch("integer", "integer")]}),
        &[(r#"{"a":"1","b":2}"#, "type/x/b"), (r#"{"a":"x","b":2}"#, r#"{"a":"x","b":"2"}"#)],
    );
    expect_field(
        json!({"anyOf": [person(), {"type": "null"}]}),
        &[(r#"{"firstName":"Ana"}"#, r#"{"first_name":"Ana"}"#)],
    );
}

#[test]
fn a_mended_tag_selects_its_branch() {
    let pet = |kind, size| json!({"type": "object", "properties": {"kind": {"const": kind}, "size": {"type": size}}, "required": ["kind"]});
    let schema = json!({"$defs": {"cat": pet("cat", "integer"), "dog": pet("dog", "string")}, "oneOf": [{"$ref": "#/$defs/cat"}, {"$ref": "#/$defs/dog"}]});
    expect(
        &with_rules(schema, [enum_case()]),
        &[
            (r#"{"kind":"Cat","size":"3"}"#, r#"{"kind":"cat","size":3}"#),
            (r#"{"Kind":"DOG","size":3}"#, r#"{"kind":"dog","size":"3"}"#),
            (r#"{"kind":"bird","size":3}"#, "enum/kind"),
        ],
    );
    let conditional = json!({
        "properties": {"kind": {"enum": ["cat", "dog"]}},
        "if": {"properties": {"kind": {"const": "cat"}}}, "else": {"properties": {"size": {"type": "string"}}},
    });
    expect(
        &with_rules(conditional, [enum_case()]),
        &[
            (r#"{"kind":"Cat","size":3}"#, r#"{"kind":"cat","size":3}"#),
            (r#"{"kind":"Dog","size":3}"#, r#"{"kind":"dog","size":"3"}"#),
        ],
    );
}

#[test]
fn changes_are_on_record() {
    let changes = judged(&terms(person()), r#"{"firstName":7,"age":null}"#).changes;
    assert_eq!(
        json!(changes),
        json!([
            {"path": "/first_name", "code": "key-spelling", "by": "align", "from": "firstName", "to": "first_name"},
            {"path": "/first_name", "code": "number-to-string", "by": "align", "from": 7, "to": "7"},
            {"path": "/age", "code": "null-removed", "by": "align", "from": null},
        ])
    );
}

#[test]
fn an_object_around_a_list_is_no_item_of_it() {
    let list = terms(json!({"type": "array", "items": {"properties": {"name": {}}}}));
    let texts = [
        r#"{"name":"fruit","kinds":[{"name":"fig"}]}"#,
        r#"{"name":null,"error":"nothing found"}"#,
        r#"{"name":"fig","note":"hakuna"}"#,
    ];
    expect(&list, &texts.map(|text| (text, "type")));
    expect(&list, &[(r#"{"name":["fig"]}"#, r#"[{"name":["fig"]}]"#)]);
}
