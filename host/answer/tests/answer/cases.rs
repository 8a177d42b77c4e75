//! The cases in `tests/cases`.

use serde_json::Value;
use shapegate_answer::{Finish, Terms, Verdict, json_equal};

use crate::kit::{delivered, enum_case, judged_at, parse, with_rules};

pub struct Case {
    pub terms: Terms,
    pub output: String,
    pub finish: Finish,
    json: Value,
}

pub fn all() -> impl Iterator<Item = Case> {
    let files = [
        include_str!("../cases/answers.jsonl"),
        include_str!("../cases/wrong-values.jsonl"),
        include_str!("../cases/prose.jsonl"),
        include_str!("../cases/real-answers.jsonl"),
    ];
    let lines = files.into_iter().flat_map(str::lines);
    lines.map(parse).map(|json| Case {
        terms: with_rules(json["schema"].clone(), [enum_case()]),
        output: json["output"].as_str().unwrap().into(),
        finish: serde_json::from_value(json["finish"].clone()).unwrap(),
        json,
    })
}

#[test]
fn each_case_gives_what_it_expects() {
    for Case { terms, output, finish, json } in all() {
        let judgement = judged_at(&terms, &output, finish);
        match delivered(&judgement, &output) {
            Some(text) => {
                assert_ne!(json["expect"], "reject", "{output}");
                let expected = parse(json["value"].as_str().unwrap());
                assert!(json_equal(&parse(&text), &expected), "{output}\n{text}");
            }
            None => {
                assert_ne!(json["expect"], "value", "{output}\n{judgement:?}");
                assert_eq!(judgement.verdict, Verdict::Rejected, "{output}");
                assert!(!judgement.violations.is_empty(), "{output}");
            }
        }
    }
}
