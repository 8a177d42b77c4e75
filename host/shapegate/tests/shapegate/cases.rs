//! The collected hard answers, through the proxy with its bundled plugins.

use std::{fs, path::Path};

use shapegate_answer::json_equal;

use crate::kit::*;

#[test]
fn every_case_gives_what_it_expects() {
    let proxy =
        Proxy::start(&Upstream::parrot(), "defaults.attempts = 1\ncontracts.live.stream = 'live'");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../answer/tests/cases");
    let text = ["answers.jsonl", "wrong-values.jsonl", "real-answers.jsonl"]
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
                        && json_equal(&value, &parse(case["value"].as_str().unwrap()))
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
    assert_eq!(text.lines().count(), 160);
}

#[test]
fn a_contract_can_reject_all_prose() {
    let proxy = Proxy::start(
        &Upstream::parrot(),
        "defaults = { attempts = 1, prose = 'reject' }\ncontracts.live.stream = 'live'",
    );
    let request = |say: &str| with(asking(&parse(r#"{"required": ["a"]}"#)), "say", say);
    let fenced = request("<think>Easy.</think>\n```json\n{\"a\": 1}\n```");
    assert_eq!(proxy.chat(&fenced).content(), r#"{"a":1}"#);
    for say in ["Here it is:\n{\"a\": 1}", "{\"a\": 1}\nEnjoy."] {
        let streamed = with(request(say), "stream", true);
        for reply in
            [proxy.chat(&request(say)), proxy.chat(&streamed), proxy.under("live", &streamed)]
        {
            let text = reply.text();
            assert!(
                text.contains(r#""outcome":"rejected""#) && text.contains(r#""prose""#),
                "{text}"
            );
        }
    }
}
