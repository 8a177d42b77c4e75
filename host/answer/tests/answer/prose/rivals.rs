//! A second value beside the answer.

use super::*;

#[test]
fn a_second_value_is_ambiguous() {
    let texts = [
        r#"@{"room":"Lark"}"#,
        r#"{"room":"Lark"}@"#,
        r#"{"room":"Lark"}<think></think>@"#,
        "With {\"other\": 2} in mind: @",
        "@\n[\"c\"]",
        "@\nAlso [\"a\", \"c\"].",
        "@\n{\"room\": Lark}",
        "@\n{\"room\": \"La",
        "@\n{\"approve\":true}",
        "@\n[2]",
        "@\n[2, 3, 4",
        "@\n[]",
        "@[2, 3]",
        "@\nfalse",
        "@\n'c'",
        "@\nAnd:\n\"c\",",
        "\"name\": \"Ann\",\n@",
    ];
    expect_all(&object(), ANSWER, "ambiguous", &texts);
    let list = terms(json!({"type": "array"}));
    expect_all(&list, "[4,5,6]", "ambiguous", &["@\nMake that [7].", "@\n7", "@\n{\"n\":7}"]);
    expect_all(&object(), r#"{"tags":[1,2]}"#, "ambiguous", &["@\nMake that [3, 4]."]);
}

#[test]
fn a_value_that_adds_nothing_is_left_out() {
    let texts = [
        "{}@",
        "@\n{}",
        "@ [1]",
        "Based on [1][2]:\n@\nSource: [3]\n[1] Smith",
        "@\nScores lie in [0, 1].\n- [ ] Check it",
        "@\nThe tags: [\"a\", \"b\"]",
        "@\nI set {\"approve\": true} as it is in stock.",
        "I set {\"approve\": true} as it is in stock.\n@",
        "So it is @, in full:\n@",
    ];
    expect_all(&object(), ANSWER, "@", &texts);
    let list = terms(json!({"type": "array", "items": {"required": ["w"]}}));
    let texts = ["According to [1]:\n@", "@\nSource: [1]", "@\nThe first is {\"w\":1}."];
    expect_all(&list, r#"[{"w":1},{"w":2}]"#, "@", &texts);
}

#[test]
fn a_value_after_a_label_or_bullet_is_a_second_value() {
    let texts = [
        "@\nFinal answer: 6",
        "@\n**Final answer:** `6`.",
        "@\nFinal answer: 6 (rounded)",
        "@\n最终答案：6。",
        "@\nFinal answer: \"c: d\"",
        "@\n- \"c\"",
        "@\n3. \"c\"",
        "@\nAlso: \"b\", \"c\"",
        "@\n[New York, Paris]",
        "@ Also \"age\": 30",
        "@\nAdd \"age\": 30. Thanks.",
    ];
    expect_all(&object(), ANSWER, "ambiguous", &texts);
    let texts = [
        "@\nFinal answer: true",
        "@\n- \"a\"\n- \"b\" is the second",
        "@\nI set \"approve\": true as it is in stock.",
        "@\nNote: 2 tags apply.\nProblems: None\nIt came at 10:30",
        "Subtotal: 10\nTax: 2\n@",
    ];
    expect_all(&object(), ANSWER, "@", &texts);
    expect_all(&object(), r#"{"name":1250}"#, "@", &["@\nTotal: 1,250"]);
}

#[test]
fn a_citation_is_no_answer() {
    let list = terms(json!({"type": "array", "items": {"type": "integer"}}));
    let texts = [
        "The primes are 2, 3 and 5.\nSource: @",
        "They are two and three. Quelle: @",
        "The primes are 2, 3 and 5.\nSources:\n@",
    ];
    expect_all(&list, "[1]", "no-json", &texts);
    let texts = [
        "Sure! Between 6 and 10 there is: @",
        "Only 7 is prime.\nAnswer: @",
        "Not 9.\n```json\n@\n```",
    ];
    expect_all(&list, "[7]", "@", &texts);
}

#[test]
fn code_markup_and_calls_are_not_prose() {
    let texts = [
        "@\n<tool_call>\n<function=f>\n<parameter=city>\nRome\n</parameter>\n</function>",
        "@\n<tool_call>f<arg_key>city</arg_key><arg_value>Rome</arg_value></tool_call>",
        "<tool_call>f<arg_key>city</arg_key><arg_value>Rome</arg_value></tool_call>\n@",
        "@\n<city>Rome</city>",
        "@\n[get_time(zone=\"CET\")]",
        "@\n```python\nprint(x)\n```",
        "```sh\nls\n```\n```json\n@\n```",
    ];
    expect_all(&object(), ANSWER, "ambiguous", &texts);
    let texts =
        ["@\nParse it with `json.loads()`.", "@\n```\nThat is all.", "<json>\n@\n</json>\nDone."];
    expect_all(&object(), ANSWER, "@", &texts);
}

#[test]
fn the_tail_of_a_list_is_no_answer() {
    expect_all(&object(), ANSWER, "ambiguous", &["ob\"},\n@]", "30}\n@"]);
    expect_all(&object(), ANSWER, "@", &["The share is in (0, 1].\n@"]);
}

#[test]
fn a_later_part_that_is_a_whole_answer_may_be_the_final_one() {
    let person = terms(json!({"properties": {"name": {}, "town": {}}, "required": ["name"]}));
    let answer = r#"{"name":"Ann","town":"Oslo"}"#;
    let texts = ["@\nThat leaves {\"name\":\"Ann\"}.", "@\nIn short: {\"name\":\"Ann\"} for sure"];
    expect_all(&person, answer, "ambiguous", &texts);
    expect_all(&person, answer, "@", &["@\nThe footer gives {\"town\":\"Oslo\"}."]);
}

#[test]
fn a_list_after_a_conclusion_or_a_key_may_be_a_correction() {
    let (any, answer) = (terms(json!({"type": "object"})), r#"{"ids":[1,2],"faults":[]}"#);
    expect_all(&any, answer, "ambiguous", &["@\nFinal answer: [3]", "@\nUpdated ids: []"]);
    expect_all(&any, answer, "@", &["@\nSource: [3]", "@\nThe faults: []"]);
}

#[test]
fn an_object_without_colons_is_a_second_value() {
    let texts = ["@\n{\"name\" => \"Bob\"}", "@\n{\"name\" \"Bob\"}", "@\n{'age' = 4}"];
    expect_all(&object(), ANSWER, "ambiguous", &texts);
}
