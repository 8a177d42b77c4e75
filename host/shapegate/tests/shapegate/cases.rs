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
