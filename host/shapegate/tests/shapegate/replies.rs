//! The collected hard replies of agents' models, through the proxy.

use std::{fs, path::Path};

use serde_json::{Value, json};
use shapegate_answer::json_equal;

use crate::kit::*;

#[test]
fn every_reply_gives_what_it_expects() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../answer/tests/cases/replies.jsonl");
    let cases: Vec<_> = fs::read_to_string(path).unwrap().lines().map(parse).collect();
    let known = cases.clone();
    let upstream = Upstream::new(move |request, _| {
        let case = known.iter().find(|case| case["id"] == request.json()["user"]).unwrap();
        Script::message(request, &case["message"], case["finish"].as_str().unwrap())
    });
    let proxy = Proxy::start(&upstream, "defaults.attempts = 2\ncontracts.live.stream = 'live'");
    let mut wrong = Vec::new();
    for case in &cases {
        let mut request = with(plain(), "user", case["id"].clone());
        request.as_object_mut().unwrap().extend(case["request"].as_object().unwrap().clone());
        for (way, prefix) in [("whole", ""), ("held", ""), ("live", "/contracts/live")] {
            let request = with(request.clone(), "stream", way != "whole");
            let before = upstream.calls();
            let reply = proxy.post(&format!("{prefix}{CHAT}"), &request);
            if !is_right(case, &reply, upstream.calls() - before) {
                wrong.push(format!("{} {way}: {} {}", case["id"], reply.ending(), reply.text()));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(cases.len(), 47);
}

fn is_right(case: &Value, reply: &Message, upstream_calls: usize) -> bool {
    if upstream_calls > 1 {
        return reply.final_outcome() == "rejected"
            && (case["expect"] == "reask" || case["or_reask"] == true);
    }
    let calls = || {
        reply
            .calls()
            .into_iter()
            .map(|(name, it)| json!({ "name": name, "arguments": it }))
            .collect()
    };
    match case["expect"].as_str().unwrap() {
        _ if reply.status() != 200 => false,
        "value" => json_equal(&reply.answer(), &parse(case["value"].as_str().unwrap())),
        "calls" => {
            json_equal(&calls(), &case["calls"]) && !reply.content().contains(['<', '{', '['])
        }
        "untouched" => {
            let said = case["message"]["content"].as_str().unwrap_or_default();
            ["valid", "skipped"].contains(&&*reply.final_outcome())
                && reply.content().replace(' ', "") == said.replace(' ', "")
                && reply.calls().len()
                    == case["message"]["tool_calls"].as_array().map_or(0, Vec::len)
        }
        _ => false,
    }
}
