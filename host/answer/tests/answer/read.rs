//! Finding the answer in a text, and mending its syntax.

use serde_json::json;
use shapegate_answer::{Finish, Terms};

use crate::kit::{expect, expect_at, judged, terms};

fn object() -> Terms {
    terms(json!({"type": "object", "properties": {"a": {}, "b": {}}, "required": ["a"]}))
}

fn list() -> Terms {
    terms(json!({"type": "array"}))
}

const A1: &str = r#"{"a":1}"#;

#[test]
fn debris_from_a_server_is_left_out() {
    let terms = terms(json!({"properties": {"a": {"type": "integer"}}}));
    let texts =
        [r#"{{"a": 1}"#, r#"{"a": 1}}"#, r#"{}{"a": 1}"#, r#"{"a": 1}[EOS]"#, r#"{"a": 1}</s>"#];
    expect(&terms, &texts.map(|text| (text, r#"{"a":1}"#)));
}

#[test]
fn valid_text_stays_as_it_is() {
    let texts = [
        " \r\n\t{\"a\": 1}\n",
        r#"{"a": "<think> ```json {\"a\": 2} ``` </think> // no comment"}"#,
        r#"{"a": "“x”，｛y｝ \ud83d\ude00 \u0000"}"#,
        r#"{"a": {"$serde_json::private::Number": "x"}}"#,
        r#"{"a": [1e5, 1E-400, -0, 1.10]}"#,
    ];
    expect(&object(), &texts.map(|text| (text, "valid")));
}

#[test]
fn what_surrounds_the_answer_is_left_out() {
    let texts = [
        "```json\r\n{\"a\":1}\r\n```",
        "```JSON {\"a\":1}```",
        "`{\"a\":1}`",
        "\u{feff}{\"a\":1}",
        "好的：{\"a\":1}。",
        "<answer>{\"a\":1}</answer>",
        "It's [sic] {name} in [0, 1) :-{\n{\"a\":1}",
        "See [1] and [the docs](https://example.com/x).\n{\"a\":1}\nNote: a is small.",
        "The form is {\"a\": ..., \"b\": <text>}, so: {\"a\":1}",
        "{{\"a\":1}",
        "{\"a\":1}[EOS]",
        "{\"a\":1}}",
        "{\"a\":1}\n{ \"a\" : 1 }",
        "{\"a\":1}<think>or {\"a\":2}?</think>",
    ];
    expect(&object(), &texts.map(|text| (text, A1)));
}

#[test]
fn reasoning_is_never_the_answer() {
    expect(
        &object(),
        &[
            ("<think>{\"a\":2}</think>{\"a\":1}", A1),
            ("<THINKING>{\"a\":2</THINKING>{\"a\":1}", A1),
            ("[THINK]{\"a\":2}[/THINK]{\"a\":1}", A1),
            (
                "<|channel|>analysis<|message|>{\"a\":2}<|end|><|channel|>final<|message|>{\"a\":1}<|end|>",
                A1,
            ),
            ("analysisMaybe {\"a\":2}. No.assistantfinal{\"a\":1}", A1),
            ("Maybe {\"a\":2}. No.</think>{\"a\":1}", A1),
            ("{\"a\":2}</think>{\"a\":3}</think>{\"a\":1}", "ambiguous"),
            ("Maybe {\"a\": \"unclosed</think>{\"a\":1}", A1),
            ("Maybe {\"a\": [oops</think>{\"a\":1}", A1),
            ("{\"a\":2} or ['tis wrong</think>I cannot say.", "truncated"),
            (r#"{"a": [{"b": "</think>", oops}, {"a":1}]}"#, "syntax/a/0/oops"),
            ("<think>{\"a\":2}</think>", "empty"),
            ("<think>{\"a\":2}", "empty"),
            ("{\"a\":2}</think>I cannot say.", "no-json"),
            ("{\"a\":1} I use no <think> tags. Rather {\"a\":2}", "ambiguous"),
        ],
    );
}

#[test]
fn syntax_with_one_reading_is_mended() {
    expect(
        &object(),
        &[
            (
                "{'a': 'it\\'s \"so\"', b: [True, False, None,],}",
                r#"{"a":"it's \"so\"","b":[true,false,null]}"#,
            ),
            ("{“a”: “it's”, ‘b’: 1}", r#"{"a":"it's","b":1}"#),
            ("｛\"a\"：［1，2］，\u{3000}\"b\"：\"，：\"｝", r#"{"a":[1,2],"b":"，："}"#),
            ("{\"a\": 1 // one\n # two\n \"b\": /* two **/ 2}", r#"{"a":1,"b":2}"#),
            ("{\"a\": [{}\n{}\n1\n\"x\"]}", r#"{"a":[{},{},1,"x"]}"#),
            ("{a: 1\n b: 2}", r#"{"a":1,"b":2}"#),
            ("{\"a\": [.5, -.25, +1]}", r#"{"a":[0.5,-0.25,1]}"#),
            ("{\"a\": \"one\r\n\ttwo\"}", r#"{"a":"one\r\n\ttwo"}"#),
            ("{\"a\": 1, \"a\": 1}", A1),
        ],
    );
}

#[test]
fn syntax_in_doubt_is_a_violation() {
    expect(
        &object(),
        &[
            (r#"{"a": 1 "b": 2}"#, "syntax"),
            (r#"{"a": 1,250}"#, "syntax/250"),
            (r#"{"a": 007}"#, "syntax/a"),
            (r#"{"a": 0x1F}"#, "syntax/a"),
            (r#"{"a": 1/2}"#, "syntax"),
            (r#"{"a": 85%}"#, "syntax"),
            (r#"{"a": 5.}"#, "syntax/a"),
            (r#"{"a": +-5}"#, "syntax/a"),
            (r#"{"a": -Infinity}"#, "syntax/a"),
            (r#"{"a": undefined}"#, "syntax/a"),
            (r#"{"a": none}"#, "syntax/a"),
            (r#"{"a": , "b": 1}"#, "syntax/a"),
            (r#"{"a": [1,,2]}"#, "syntax/a"),
            (r#"{"a": [1}"#, "syntax/a"),
            (r#"{"a": "C:\dir\new"}"#, "syntax/a"),
            (r#"{"a": "he said "no", then left"}"#, "syntax"),
            ("{'a': 'it's'}", "syntax"),
            (r#"{"a": "print('it\'s')"}"#, "syntax/a"),
            ("{\"a\": \"<a href=\"//host\">\",\n\"b\": 1}", "syntax"),
            ("{“a”: “x\", \"b\": “y”}", "syntax/a"),
            ("{\"a\": [\"x”,\n “y\"]}", "syntax/a"),
            (r#"{"a": "\ud83d"}"#, "lone-surrogate/a"),
            (r#"{"a": "\ude00\ud83d"}"#, "lone-surrogate/a"),
            (r#"{"a": [1, 2, ...]}"#, "placeholder/a"),
            ("{\"a\": [1, 2 // and 40 more\n]}", "placeholder/a"),
            (r#"{"a": {"x": 1, "\u0078": 2}}"#, "duplicate-key/a/x"),
            (r#"{"a": [1], "a": [2]}"#, "duplicate-key/a"),
            (r#"{"a": 1e999999999}"#, "number-size/a"),
            (r#"{"a": 1e-99999999999999999999}"#, "number-size/a"),
            (" \n", "empty"),
            ("```json\n```", "no-json"),
            ("I cannot help with that.", "no-json"),
        ],
    );
}

#[test]
fn values_that_differ_are_ambiguous() {
    let texts = [
        r#"{"a":1} {"a":2}"#,
        r#"{"a":1} or rather {"A":2}"#,
        r#"{"a":1} or rather {"result":{"a":2}}"#,
        r#"{"a":1} or rather {"a": two}"#,
        r#"{"a":1} or rather {a: two}"#,
        r#"{"a":1} or rather {"note": oops, "a": 2}"#,
        r#"{"a":1} [or rather {"a":2}]"#,
        r#"{"a": NaN} {"a":1}"#,
        r#"{"a":1}, "b": 2}"#,
        r#"{"a":1}, "b": 2"#,
        r#"{"a":1} "b": 2"#,
        r#"{"a":1}}, b: 2"#,
        r#"{"a":1} b: 2}"#,
        r#"{"a": "print("}") and "more""#,
    ];
    expect(&object(), &texts.map(|text| (text, "ambiguous")));
    expect(
        &list(),
        &[
            ("[1, 2], 3]", "ambiguous"),
            ("[1, 2, 3], 4", "ambiguous"),
            ("[1, 2]\n[3, 4]", "ambiguous"),
        ],
    );
}

#[test]
fn a_nested_value_is_no_candidate() {
    expect(
        &object(),
        &[
            (r#"[{"a":1}]"#, "type"),
            (r#"[oops, {"a":1}]"#, "no-json"),
            (r#"{{"a":1}}"#, "no-json"),
            (r#"{"error": {"a":1}}"#, "required/a"),
            (r#"{"x": oops, "s": "}", "child": {"a":1}}"#, "syntax/x"),
            (r#""b": 2, "child": {"a":1}"#, "ambiguous"),
            (r#"{"x": "6" pot", "s": "}", "child": {"a":1}}"#, "ambiguous"),
        ],
    );
}

#[test]
fn brackets_that_prose_uses_are_no_answer() {
    let texts = [
        "I cannot say [1].",
        "[1] Smith, 1999",
        "- [ ] ask again",
        "Use items[0, 1, 2] there",
        "Scores lie in [0, 1].",
    ];
    expect(&list(), &texts.map(|text| (text, "no-json")));
    expect(
        &list(),
        &[
            ("The list: [1]", "[1]"),
            ("Here:\n[]\nThe list is empty.", "[]"),
            ("They are: [2, 3]. Enjoy", "[2,3]"),
            ("They are [2, 3, 5].", "no-json"),
        ],
    );
    expect(
        &terms(json!({"type": "object"})),
        &[("Use {} for that.", "no-json"), ("So: {\"x\": 1}.", r#"{"x":1}"#)],
    );
}

#[test]
fn only_the_roots_brace_is_supplied() {
    expect(
        &object(),
        &[
            (r#"{"a": "x""#, r#"{"a":"x"}"#),
            ("{\"a\": true\n", r#"{"a":true}"#),
            ("```json\n{\"a\": [1]\n```", r#"{"a":[1]}"#),
            (r#"{"a": {"x": 1, "y": 2}"#, r#"{"a":{"x":1,"y":2}}"#),
            (r#"{"a": {"x": 1, "b": 2}"#, "truncated"),
            (r#"{"a": 12"#, "truncated"),
            (r#"{"a": "x","#, "truncated"),
            (r#"{"a": "x", "b""#, "truncated"),
            (r#"{"a": ["x""#, "truncated"),
            (r#"{"a": "x" // and"#, "truncated"),
            ("{\"a\": \"x\"\nNote: \"y\"", "syntax"),
        ],
    );
    expect(&list(), &[(r#"["x""#, "truncated")]);
    for finish in [Finish::Interrupted, Finish::Length] {
        expect_at(&object(), finish, &[(r#"{"a": "x""#, "truncated"), (r#"{"a":1}"#, "valid")]);
    }
}

#[test]
fn the_token_limit_may_cut_only_prose() {
    expect_at(
        &object(),
        Finish::Length,
        &[
            ("{\"a\":1}\nThis is because", A1),
            ("Sure! Here it is:\n```json\n{\"a\":1}\n```\nThis is because", A1),
            ("{\"a\":1}\nLet me count them again. The", "truncated"),
            ("{\"a\":1}\n<think>But the second", "truncated"),
            ("They want a count. First pass:\n{\"a\":1}\nNow the second page", "truncated"),
            ("<think></think>## Steps\nCount them.\n{\"a\":1}\nNow the second page", "truncated"),
            (r#"{"a":1} or {"a":1"#, "truncated"),
            (r#"{"a":1} or {""#, "truncated"),
            (r#"{"a":1},"#, "ambiguous"),
            (r#"{"a": tr"#, "truncated"),
            ("<think>Let me", "truncated"),
            ("Here is", "truncated"),
            (
                &format!("{}So far:\n{A1}\nNext I check the", "I add it up. ".repeat(20)),
                "truncated",
            ),
        ],
    );
}

#[test]
fn an_echo_of_the_schema_does_not_compete() {
    let schema = json!({"title": "Book", "type": "object", "properties": {"title": {"type": "string"}, "type": {"type": "string"}}});
    let answer = r#"{"title":"Emma"}"#;
    expect(
        &terms(schema.clone()),
        &[
            (&schema.to_string(), "schema-echo"),
            (&format!("{schema}\n{answer}"), answer),
            (&format!("{answer}\n{schema}"), answer),
            (
                &format!(
                    r#"{{"type": "object", "properties": {{"title": {{"type": "string", "minLength": 1}}}}}} {answer}"#
                ),
                answer,
            ),
            (r#"{"title": "Book", "type": "object"}"#, "valid"),
        ],
    );
}

#[test]
fn a_scalar_must_stand_alone() {
    expect(
        &terms(json!({"type": ["string", "number", "boolean"]})),
        &[
            (" 42\n", "valid"),
            (r#""a </think> [1] {b""#, "valid"),
            ("```json\n\"x\"\n```", r#""x""#),
            ("```true```", "true"),
            ("<think>41?</think> 42", "42"),
            ("'x'", r#""x""#),
            ("The answer is 42", "no-json"),
            ("42 or 43", "no-json"),
            ("positive", "no-json"),
        ],
    );
    expect_at(
        &terms(json!({"type": "number"})),
        Finish::Length,
        &[("42", "truncated"), ("42\n", "valid")],
    );
}

#[test]
fn numbers_keep_their_spelling() {
    let numbers =
        "[1e5,1E5,1e+5,1E+05,1e05,1.10,-0,-0.0,0e0,2.50E-3,123456789012345678901234567890]";
    expect(&list(), &[(&format!("```{numbers}```"), numbers)]);
}

#[test]
fn mends_are_on_record_and_bounded() {
    let record = |text: &str| {
        let changes = judged(&object(), text).changes;
        assert!(changes.iter().all(|change| change.by == "read"));
        changes.iter().map(|change| format!("{}{}", change.code, change.path)).collect::<Vec<_>>()
    };
    assert_eq!(
        record("<think></think>So:\n```json\n{a: [1,], \"b\": None}\n```"),
        ["reasoning", "fence", "prose", "bare-key/a", "trailing-comma/a", "literal/b"]
    );
    let many: Vec<_> = (0..500).map(|index| format!("k{index}: 1")).collect();
    let changes = record(&format!("{{a: 1, {},}}", many.join(", ")));
    assert_eq!((changes.len(), changes.last().unwrap().as_str()), (21, "trailing-comma"));
}
