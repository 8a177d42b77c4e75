//! The two stages of rules.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use shapegate_answer::{Finding, Stage, Verdict, Violation};

use crate::kit::{Native, edit, enum_case, expect, judged, parse, with_rules};

fn schema() -> Value {
    json!({"type": "object", "properties": {"n": {"type": "number"}, "tone": {"enum": ["warm"]}}, "required": ["n"]})
}

fn always(stage: Stage, findings: Vec<Finding>) -> Native {
    Native::new(stage, move |_| Ok(findings.clone()))
}

fn at_most_one(clamps: bool) -> Native {
    Native::new(Stage::Check, move |call| {
        let finding = if clamps {
            edit("/n", json!(1))
        } else {
            Finding::Violation(Violation::new("/n", "too-big", ""))
        };
        Ok((call.answer["n"].as_f64().unwrap() > 1.0).then_some(finding).into_iter().collect())
    })
}

#[test]
fn each_stage_runs_only_when_it_is_due() {
    let stages = |text| {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        let spy = Native::new(Stage::Check, move |call| {
            log.lock().unwrap().push((call.stage, call.violations.len()));
            Ok(Vec::new())
        });
        judged(
            &with_rules(
                schema(),
                [Native { stages: vec![Stage::Repair, Stage::Check], ..spy }, enum_case()],
            ),
            text,
        );
        seen.lock().unwrap().clone()
    };
    assert_eq!(stages(r#"{"n":"1"}"#), [(Stage::Check, 0)]);
    assert_eq!(stages(r#"{"tone":"cold"}"#), [(Stage::Repair, 2)]);
    assert_eq!(stages(r#"{"n":1,"tone":"Warm"}"#), [(Stage::Repair, 1), (Stage::Check, 0)]);
}

#[test]
fn the_verifying_pass_decides() {
    expect(
        &with_rules(schema(), [at_most_one(false)]),
        &[(r#"{"n":1}"#, "valid"), (r#"{"n":2}"#, "too-big/n")],
    );
    expect(
        &with_rules(schema(), [at_most_one(false), at_most_one(true)]),
        &[(r#"{"n":2}"#, r#"{"n":1}"#)],
    );
    let raise = always(Stage::Check, vec![edit("/n", json!(5))]);
    expect(&with_rules(schema(), [at_most_one(false), raise]), &[(r#"{"n":0}"#, "too-big/n")]);
    let restless = Native::new(Stage::Check, |call| {
        Ok(vec![edit("/n", json!(call.answer["n"].as_i64().unwrap() + 1))])
    });
    expect(&with_rules(schema(), [restless]), &[(r#"{"n":0}"#, "plugin-failed")]);
}

#[test]
fn an_edit_that_changes_nothing_is_ignored() {
    let idle = always(
        Stage::Check,
        vec![edit("/n", json!(1.1)), edit("/absent", None), edit("", json!({"n": 1.1}))],
    );
    expect(&with_rules(schema(), [idle]), &[(r#"{ "n": 1.10 }"#, "valid")]);
}

#[test]
fn edits_apply_in_order_and_spare_the_rest() {
    let edits = vec![
        edit("/list/0", None),
        edit("/list/0", json!("b")),
        edit("/a~1b", json!(1)),
        edit("/tone", None),
    ];
    let terms = with_rules(schema(), [always(Stage::Repair, edits)]);
    expect(
        &terms,
        &[(
            r#"{"tone":0,"n":1E5,"list":[1,2,-0,1.10]}"#,
            r#"{"n":1E5,"list":["b",-0,1.10],"a/b":1}"#,
        )],
    );
    let rewrite = always(Stage::Check, vec![edit("", json!({"n": 100000.0, "list": [1.1, 3]}))]);
    expect(
        &with_rules(schema(), [rewrite]),
        &[(r#"{"n":1e5,"list":[1.10,2]}"#, r#"{"n":1e5,"list":[1.10,3]}"#)],
    );
}

#[test]
fn a_bad_edit_is_the_plugins_failure() {
    let deep = (0..100).fold(json!(1), |inner, _| json!([inner]));
    let edits = [
        edit("/n", json!("text")),
        edit("/n", None),
        edit("", None),
        edit("n", json!(1)),
        edit("/absent/x", json!(1)),
        edit("/n/x", json!(1)),
        edit("/list/1", json!(1)),
        edit("/list/-", json!(1)),
        edit("/list/1", None),
        edit("/x", deep),
        edit("/x", parse("1e999999999")),
        edit("/x", json!("x".repeat(2000))),
    ];
    for bad in edits {
        let mut terms = with_rules(schema(), [always(Stage::Check, vec![bad.clone()])]);
        terms.limits.answer_bytes = 1000;
        let judgement = judged(&terms, r#"{"n":1,"list":[0]}"#);
        assert_eq!(judgement.verdict, Verdict::PluginFailed, "{bad:?}");
        assert!(judgement.violations[0].message.starts_with("the plugin native failed: "));
    }
    let half = always(Stage::Repair, vec![edit("/n", json!(1)), edit("/absent/x", json!(1))]);
    assert_eq!(judged(&with_rules(schema(), [half]), "{}").changes, []);
}

#[test]
fn a_plugins_error_is_not_the_models() {
    let judgement = judged(
        &with_rules(schema(), [Native::new(Stage::Repair, |_| Err("it trapped".into()))]),
        "{}",
    );
    assert_eq!(judgement.verdict, Verdict::PluginFailed);
    assert_eq!(
        judgement.violations,
        [Violation::new("", "plugin-failed", "the plugin native failed: it trapped")]
    );
}

#[test]
fn repairs_are_aligned_and_come_to_an_end() {
    expect(
        &with_rules(schema(), [always(Stage::Repair, vec![edit("/n", json!("2"))])]),
        &[("{}", r#"{"n":2}"#)],
    );
    let endless =
        Native::new(Stage::Repair, |call| Ok(vec![edit("/n", json!([call.answer["n"]]))]));
    expect(&with_rules(schema(), [endless]), &[(r#"{"n":true}"#, "type/n")]);
}
