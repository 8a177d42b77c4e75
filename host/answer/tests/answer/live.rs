//! What leaves a live stream, and when it stops.

use serde_json::{Value, json};
use shapegate_answer::{Finding, Finish, Limit, Live, Objection, Stage, Stop, Terms, Violation};

use crate::{
    cases,
    kit::{
        Native, agrees_with_judge, context, delivered, edit, enum_case, faults, judged_at, terms,
        wait, with_rules,
    },
};

fn schema() -> Value {
    let item = json!({
        "type": "object", "additionalProperties": false, "required": ["n"],
        "properties": {"n": {"type": "number"}, "tone": {"anyOf": [{"enum": ["warm", "cold"]}, {"type": "null"}]}, "tag": {"type": "string"}},
    });
    json!({"type": "object", "properties": {"list": {"type": "array", "maxItems": 3, "items": item}, "z": {}}, "additionalProperties": false})
}

fn usual() -> Terms {
    with_rules(schema(), [enum_case()])
}

/// What leaves, followed by ` !` and the faults if the attempt stops.
fn push(live: &mut Live, text: &str) -> String {
    let mut out = String::new();
    match wait(live.push(text, &context(), &mut out)) {
        Ok(()) => out,
        Err(Stop::Rejected(rejection)) => format!("{out} !{}", faults(&rejection.violations)),
        Err(Stop::PastLimit(limit)) => format!("{out} !{limit:?}"),
    }
}

/// Pushes each text whole, and a letter at a time.
#[track_caller]
fn expect(terms: &Terms, releasing: bool, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(push(&mut Live::new(terms.clone(), releasing), text), *expected, "{text}");
        let mut live = Live::new(terms.clone(), releasing);
        assert_eq!(
            text.chars().map(|letter| push(&mut live, &letter.to_string())).collect::<String>(),
            *expected,
            "{text}"
        );
    }
}

#[test]
fn every_good_case_comes_through() {
    for case in cases::all() {
        let is_good =
            delivered(&judged_at(&case.terms, &case.output, case.finish), &case.output).is_some();
        let letters = case.output.split_inclusive(|_| true);
        assert_eq!(
            agrees_with_judge(&case.terms, &case.output, case.finish, letters),
            is_good,
            "{}",
            case.output
        );
    }
}

#[test]
fn each_value_leaves_once_it_is_whole_and_mended() {
    let mut live = Live::new(usual(), true);
    let steps = [
        ("Sure:\n```json\n{\"list\": [{\"n\": 1", ""),
        ("E2, ", r#"{"list":[{"n":1E2"#),
        ("'Tone': 'WA", ""),
        ("RM'", r#","tone":"warm""#),
        (", \"tag\": null}", "}"),
        (", {\"n\": \"2\"", r#",{"n":2"#),
        ("},]}\n```\nDone.", "}]"),
    ];
    for (text, expected) in steps {
        assert_eq!(push(&mut live, text), expected);
    }
    assert_eq!(live.rest(r#"{"list":[{"n":1E2,"tone":"warm"},{"n":2}]}"#).unwrap(), "}");
}

#[test]
fn what_cannot_be_judged_yet_is_held() {
    expect(
        &usual(),
        true,
        &[
            (r#"{"result": {"list": [{"n": 1}"#, ""),
            (&schema().to_string(), ""),
            (r#"<think>{"z": 1, "#, ""),
            (r#"I might say {"z": 1, "#, ""),
            (r#"I might say {"z": 1}</think>{"z": 2, "#, r#"{"z":2"#),
            (r#"<think></think>It wants {"z": 2, "#, ""),
            ("I cannot do that. It says:\n{\"z\": 2, ", ""),
            ("Ein Beispiel:\n{\"z\": 2, ", ""),
            ("{\"other\": 1}\n{\"z\": 2, ", ""),
            (r#"{"list": {"n": 1, "tag": "x""#, ""),
            (r#"{"list": {"n": 1}"#, r#"{"list":[{"n":1}]"#),
        ],
    );
    let strict = Terms { reject_prose: true, ..usual() };
    expect(&strict, true, &[("Sure:\n{\"z\": 2, ", ""), ("```json\n{\"z\": 2, ", r#"{"z":2"#)]);
    let either = json!({"anyOf": [{"required": ["a"]}, {"required": ["b"]}]});
    expect(
        &terms(json!({"type": "array", "items": either})),
        true,
        &[(r#"[{"a": 1}, {"b": 2, "#, r#"[{"a":1}"#)],
    );
    let open = json!({"type": "array", "items": {"required": ["a"]}});
    expect(
        &terms(open),
        true,
        &[
            (r#"[{"x": 1, "A": 2, "y": 3,"#, r#"[{"x":1"#),
            (r#"[{"x": 1, "A": 2}"#, r#"[{"x":1,"a":2}"#),
        ],
    );
    expect(&terms(json!({"uniqueItems": true})), true, &[("[[1], [2], [1], 3, ", "[[1],[2]")]);
    expect(&terms(json!({})), true, &[(r#""text" "#, ""), ("12 ", ""), ("[]", ""), ("[1]", "[1")]);
}

#[test]
fn a_certain_violation_stops_the_attempt() {
    let cases = [
        (
            r#"{"list": [{"n": 1}, {"n": 2, "tone": "hot", "#,
            r#"{"list":[{"n":1},{"n":2"#,
            "enum/list/1/tone",
        ),
        (
            r#"{"list": [{"n": 1}, {"tag": "x"}"#,
            r#"{"list":[{"n":1},{"tag":"x""#,
            "required/list/1/n",
        ),
        (
            r#"{"list": [{"n": 1}, {"n": 1}, {"n": 1}, {"n": 1}"#,
            r#"{"list":[{"n":1},{"n":1},{"n":1}"#,
            "maxItems/list",
        ),
        ("```json\n{\"z\": 1, \"y\": 2, ", r#"{"z":1"#, "additionalProperties/y"),
        (r#"<think></think> {"z": 1, "z": 2, "#, r#"{"z":1"#, "duplicate-key/z"),
        (r#"{"z": 1, "list": NaN, "#, r#"{"z":1"#, "syntax/list"),
        (r#"{"z": 1} {"z": 2}"#, r#"{"z":1"#, "ambiguous"),
    ];
    for (text, sent, fault) in cases {
        expect(&usual(), true, &[(text, &format!("{sent} !{fault}"))]);
        expect(&usual(), false, &[(text, &format!(" !{fault}"))]);
    }
}

#[test]
fn a_violation_that_may_yet_go_away_does_not() {
    let texts = [
        "Let me try:\n{\"list\": 5, ",
        "<think>{\"list\": 5, ",
        r#"{"other": 5} "#,
        r#"{"list": ...} "#,
        "[oops] {name} ",
        r#"{"z": 1}[EOS]"#,
        "{\"z\": 1}\nSee [the docs] for more.",
        "{\"z\": \"x\"\n```",
    ];
    expect(&usual(), false, &texts.map(|text| (text, "")));
    let anywhere = Native::new(Stage::Repair, |_| Ok(Vec::new()));
    expect(&with_rules(schema(), [anywhere]), true, &[(r#"{"z": 1, "list": 5, "#, r#"{"z":1"#)]);
    expect(
        &Terms { drop_unknown: true, ..usual() },
        true,
        &[(r#"{"z": 1, "y": [2], "list": [], "#, r#"{"z":1,"list":[]"#)],
    );
}

#[test]
fn a_watched_value_is_checked_before_it_leaves() {
    let rule = |local, clamps: bool| {
        let check = Native::new(Stage::Check, move |call| {
            let items = call.answer["list"].as_array().into_iter().flatten().enumerate();
            let paths = items
                .filter(|(_, item)| item["n"].as_f64() > Some(1.0))
                .map(|(index, _)| format!("/list/{index}/n"));
            Ok(paths
                .map(|path| {
                    if clamps {
                        edit(&path, json!(1))
                    } else {
                        Finding::Violation(Violation::new(path, "range", ""))
                    }
                })
                .collect())
        });
        with_rules(schema(), [Native { local, watches: vec!["/list/*/n".into()], ..check }])
    };
    let text = r#"{"z": 0, "list": [{"n": 0}, {"n": "7"}], "#;
    expect(&rule(true, true), true, &[(text, r#"{"z":0,"list":[{"n":0},{"n":1}]"#)]);
    expect(&rule(true, false), true, &[(text, r#"{"z":0,"list":[{"n":0} !range/list/1/n"#)]);
    expect(&rule(false, true), true, &[(text, r#"{"z":0"#)]);
}

#[test]
fn a_new_attempt_must_begin_with_what_has_left() {
    let after_restart = |text| {
        let mut live = Live::new(usual(), true);
        assert_eq!(
            push(&mut live, r#"{"list": [{"n": 1}, {"n": 12, "tone": "hot"}"#),
            r#"{"list":[{"n":1},{"n":12 !enum/list/1/tone"#
        );
        live.restart();
        (push(&mut live, text), live.rest(text).map_err(|violation| violation.code))
    };
    assert_eq!(
        after_restart(r#"{ "list": [{"n": 1}, {"n": 12, "tone": "cold"}]}"#),
        (r#","tone":"cold"}]"#.into(), Ok("}".into()))
    );
    for other in ["2}, {\"n\": 12", "1}, {\"n\": 123", "1}, {\"n\": 1", "1}, {\"n\": 12.0", "1"] {
        let text = format!(r#"{{"list": [{{"n": {other}}}]}}"#);
        assert_eq!(
            after_restart(text.leak()),
            (" !diverged".into(), Err("diverged".into())),
            "{other}"
        );
    }
}

/// Long enough to flow.
const LONG: &str = "It was a long day, and the text that tells of it is longer still.";

fn with_text(text: Value) -> Terms {
    let properties = json!({"description": text, "n": {"type": "integer"}});
    terms(json!({"description": LONG.to_uppercase(), "properties": properties}))
}

#[test]
fn a_long_string_flows_and_its_closing_quote_waits() {
    let free = [
        json!({}),
        json!({"type": "string", "minLength": 1}),
        json!({"anyOf": [{"type": "string"}, {"type": "null"}]}),
    ];
    for (text, arguments) in free.iter().flat_map(|text| [(text, false), (text, true)]) {
        let mut live = Live::new(Terms { arguments, ..with_text(text.clone()) }, true);
        let start = format!(r#"{{"description":"{LONG}"#);
        let steps = [
            (r#"{"description": ""#, ""),
            (&LONG[..20], ""),
            (&LONG[20..], &start),
            (" \\", " "),
            ("\"\\u00", "\\\""),
            ("e9\\ud83d", "é"),
            ("\\ude", ""),
            ("00\n1", "😀\\n1"),
            ("2\"", "2"),
            (r#", "n": 1}"#, r#"","n":1"#),
        ];
        for (text, expected) in steps {
            assert_eq!(push(&mut live, text), expected);
        }
        let answer = json!({"description": format!("{LONG} \"é😀\n12"), "n": 1});
        assert_eq!(live.rest(&answer.to_string()).unwrap(), "}");
    }
}

#[test]
fn a_string_that_may_yet_fail_or_change_waits() {
    let text = format!(r#"{{"description": "{LONG}"#);
    for schema in [
        json!({"maxLength": 900}),
        json!({"minLength": 900}),
        json!({"allOf": [{"pattern": "^It"}]}),
        json!({"format": "uri"}),
        json!({"enum": [LONG]}),
        json!({"not": {"const": "x"}}),
        json!({"type": "array"}),
        json!({"oneOf": [{"type": "string"}, {"minLength": 900}]}),
    ] {
        expect(&with_text(schema), true, &[(&text, "")]);
    }
    let check = Native::new(Stage::Check, |_| Ok(Vec::new()));
    let watcher = Native { local: true, watches: vec!["/description".into()], ..check };
    expect(&with_rules(json!({}), [watcher]), true, &[(&text, "")]);
    let free = with_text(json!({}));
    expect(&free, false, &[(&text, "")]);
    expect(
        &free,
        true,
        &[
            (&format!(r#"{{"description": "{}"#, LONG.to_uppercase()), ""),
            (&format!(r#"{{"result": "{LONG}"#), ""),
            (&format!(r#"{{"n": 1, "{LONG}"#), r#"{"n":1"#),
            (&format!(r#"{{"description": "", "description": "{LONG}"#), r#"{"description":"""#),
        ],
    );
    expect(&terms(json!({"uniqueItems": true})), true, &[(&format!(r#"["{LONG}"#), "")]);
}

#[test]
fn a_new_attempt_goes_on_with_a_string_that_has_partly_left() {
    let after_restart = |string: String| {
        let mut live = Live::new(with_text(json!({})), true);
        push(&mut live, &format!(r#"{{"description": "{LONG}"#));
        assert_eq!(push(&mut live, r#" Say "hi" "#), " Say  !syntax");
        live.restart();
        let text = json!({"description": string, "n": 1}).to_string();
        let out: String = text.split_inclusive(|_| true).map(|it| push(&mut live, it)).collect();
        (out, live.rest(&text).map_err(|violation| violation.code))
    };
    let good = |out: &str| (out.into(), Ok("}".into()));
    assert_eq!(after_restart(format!("{LONG} Say \"hi\"")), good(r#"\"hi\"","n":1"#));
    assert_eq!(after_restart(format!("{LONG} Say ")), good(r#"","n":1"#));
    for other in ["Short".into(), format!("{LONG} Say"), format!("{LONG} Tell")] {
        assert_eq!(after_restart(other), (" !diverged".into(), Err("diverged".into())));
    }
}

#[test]
fn long_strings_come_through_at_any_depth_however_they_are_split() {
    let long = format!(r#""{LONG}\ud83d\ude00 \\ \/ \t 7""#);
    let text = format!(r#"{{"a": [{long}, {long}, {{"b": {long}}}, [{long}]], "c": {long}}}"#);
    for size in 1..40 {
        let pieces = text.as_bytes().chunks(size).map(|piece| str::from_utf8(piece).unwrap());
        assert!(agrees_with_judge(&terms(json!({})), &text, Finish::Stop, pieces));
    }
}

#[test]
fn limits_end_live_judging() {
    let mut terms = terms(json!({}));
    (terms.limits.answer_bytes, terms.limits.depth) = (8, 2);
    expect(&terms, true, &[("[[1],2,3", "[[1],2"), ("[[[", &format!(" !{:?}", Limit::Depth))]);
    assert_eq!(push(&mut Live::new(terms, true), "[[1],2,34"), " !AnswerBytes");
}

#[test]
fn a_long_stream_takes_linear_time() {
    let terms = with_rules(
        json!({"type": "array", "items": {"properties": {"tone": {"enum": ["warm"]}}}}),
        [enum_case()],
    );
    let text = format!("[{}\"{}\"]", r#"{"tone": "Warm"}, "#.repeat(3000), "x".repeat(100_000));
    assert!(agrees_with_judge(&terms, &text, Finish::Stop, text.split_inclusive(|_| true)));
}

#[test]
fn a_stop_hides_no_objection_that_allows_no_reask() {
    let rule = Native::new(Stage::Repair, |call| {
        let at_b = call.violations.iter().filter(|violation| violation.path == "/b");
        Ok(at_b.map(|_| Finding::Violation(Violation::new("/b", "unknown", "wrong"))).collect())
    });
    let schema = json!({"type": "object", "additionalProperties": {"maximum": 1}});
    let terms = with_rules(schema, [Native { local: true, reask: false, ..rule }]);
    let objection = |text| judged_at(&terms, text, Finish::Stop).objection;
    assert_eq!(objection(r#"{"a": 2}"#), Objection::None);
    assert_eq!(objection(r#"{"a": 2, "b": 2}"#), Objection::Final);
    expect(&terms, false, &[(r#"{"a": 2, "b": 2, "#, "")]);

    let stop = wait(Live::new(terms, false).push(r#"{"b": 2, "#, &context(), &mut String::new()));
    assert!(matches!(stop, Err(Stop::Rejected(it)) if it.objection == Objection::Final));
}

fn rows(count: usize) -> String {
    (0..count).map(|number| format!(r#"{{"a":{number}e1}}"#)).collect::<Vec<_>>().join(",")
}

#[test]
fn an_open_list_costs_a_few_times_its_text_and_a_closed_one_is_counted_in_full() {
    let start = format!(r#"{{"rows":[{}"#, rows(2000));
    for releasing in [false, true] {
        let mut live = Live::new(terms(json!({"properties": {"rows": {}}})), releasing);
        start.split_inclusive(',').for_each(|piece| drop(push(&mut live, piece)));
        let held = live.held_bytes();
        assert!((start.len()..7 * start.len()).contains(&held), "{held} for {}", start.len());
        push(&mut live, "]");
        assert!(live.held_bytes() > 2000 * 3 * size_of::<Value>());
    }
}

#[test]
fn a_long_list_is_judged_with_all_its_items() {
    let with = |list: Value| terms(json!({"properties": {"rows": list}}));
    let (open, whole) = (format!(r#"{{"rows":[{}"#, rows(100)), format!("[{}]", rows(100)));
    let closed = format!("{open}]");
    let first = json!({"contains": {"properties": {"a": {"const": 0}}}, "minItems": 100});
    expect(&with(first), true, &[(&closed, &closed)]);
    expect(&with(json!({"minItems": 101})), false, &[(&closed, " !minItems/rows")]);
    expect(&with(json!({"maxItems": 99})), false, &[(&closed, " !maxItems/rows")]);
    let broken = format!(r#"{open},{{"a":1,"a":2}}"#);
    expect(&with(json!({})), false, &[(&broken, " !duplicate-key/rows/100/a")]);
    let nested = format!(r#"{{"rows":[{whole},{whole}]"#);
    expect(&with(json!({})), true, &[(&nested, &nested)]);
    // The same answer once more is no rival.
    expect(&terms(json!({"type": "array"})), false, &[(&format!("{whole}\n{whole}"), "")]);
}
