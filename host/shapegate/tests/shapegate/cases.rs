//! The collected hard answers, through the proxy with its bundled plugins.

use std::{fs, path::Path};

use serde_json::Value;

use crate::kit::*;

/// Equal as JSON, with numbers compared by their exact value.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => {
            let digits = |number: &str| {
                if number.contains('.') {
                    number.trim_end_matches('0').trim_end_matches('.')
                } else {
                    number
                }
                .to_owned()
            };
            digits(a.as_str()) == digits(b.as_str())
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

#[test]
fn every_case_gives_what_it_expects() {
    let proxy =
        Proxy::start(&Upstream::parrot(), "defaults.attempts = 1\ncontracts.live.stream = 'live'");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../answer/tests/cases");
    let text = ["answers.jsonl", "real-answers.jsonl"]
        .map(|name| fs::read_to_string(folder.join(name)).unwrap())
        .concat();
    let mut wrong = Vec::new();
    for case in text.lines().map(parse) {
        let request = with(
            with(asking(&case["schema"]), "say", case["output"].clone()),
            "finish",
            case["finish"].clone(),
        );
        let streamed = with(request.clone(), "stream", true);
        for (way, reply) in [
            ("whole", proxy.chat(&request)),
            ("held", proxy.chat(&streamed)),
            ("live", proxy.under("live", &streamed)),
        ] {
            let value = (reply.status() == 200)
                .then(|| serde_json::from_str(&reply.content()).ok())
                .flatten();
            let right = match value {
                Some(value) => {
                    case["expect"] != "reject"
                        && same(&value, &parse(case["value"].as_str().unwrap()))
                }
                None => {
                    case["expect"] != "value" && reply.text().contains(r#""outcome":"rejected""#)
                }
            };
            if !right {
                wrong.push(format!("{} {way}: {}", case["id"], reply.text()));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_eq!(text.lines().count(), 142);
}

/// The suite is not ours to keep, so `.ci/steps/suite` names its folder and asks for this test.
#[test]
#[ignore = "needs JSON_SCHEMA_TEST_SUITE"]
fn a_first_answer_is_valid_exactly_when_the_json_schema_test_suite_says_so() {
    let proxy = Proxy::start(&Upstream::parrot(), "defaults.attempts = 1");
    let (mut checked, mut wrong) = (0, Vec::new());
    // These files hold remote references, vocabularies, and formats that must not be asserted.
    let left_out = ["refRemote.json", "vocabulary.json", "format.json"];
    for entry in fs::read_dir(std::env::var("JSON_SCHEMA_TEST_SUITE").unwrap()).unwrap().flatten() {
        let name = entry.file_name().into_string().unwrap();
        if !name.ends_with(".json") || left_out.contains(&name.as_str()) {
            continue;
        }
        for group in parse(&fs::read_to_string(entry.path()).unwrap()).as_array().unwrap() {
            for test in
                group["tests"].as_array().unwrap().iter().filter(|_| !group["schema"].is_boolean())
            {
                let reply =
                    proxy.chat(&with(asking(&group["schema"]), "say", test["data"].to_string()));
                if reply.outcome() == "skipped"
                    && group["schema"].to_string().contains("http://localhost:1234/")
                {
                    continue;
                }
                checked += 1;
                if reply.outcome() == "skipped" || (reply.outcome() == "valid") != test["valid"] {
                    wrong.push(format!(
                        "{name}: {}: {}: {}",
                        group["description"],
                        test["description"],
                        reply.ending()
                    ));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert!(checked > 1000, "only {checked} were checked");
    println!("{checked} agree");
}
