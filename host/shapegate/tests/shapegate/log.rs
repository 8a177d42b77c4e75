//! The log, for a terminal and for a pipeline.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use serde_json::{Map, Value, json};

use crate::kit::*;

const TRICKY: &str = "m\n2030-01-01 ERROR forged\u{1b}[2J\u{9b}\u{202e}模型";

fn log_of(format: &str, send: impl FnOnce(&Proxy)) -> Vec<String> {
    let upstream = Upstream::dictated();
    let proxy = Folder::new().serve(&["serve", "--upstream", &upstream.url, "--log", format]);
    send(&proxy);
    std::fs::read_to_string(proxy.stop().path("state/log"))
        .unwrap()
        .lines()
        .map(str::to_owned)
        .collect()
}

#[test]
fn a_terminal_gets_one_inert_line_for_each_exchange_that_was_not_valid() {
    let mut id = String::new();
    let lines = log_of("text", |proxy| {
        proxy.dictate(&[GOOD]);
        id = proxy.chat(&dictating(with(asking(&review()), "model", TRICKY), &[BAD])).id();
    });
    let [line, _stopping] = &lines[..] else { panic!("{lines:?}") };
    assert!(line.contains(r"WARN rejected  Review on m\n2030-01-01 ERROR forged\u{1b}[2J\u{9b}\u{202e}模型, 3 attempts"), "{line}");
    assert!(line.ends_with(&format!(" ms: /score maximum [{id}]")), "{line}");
}

#[test]
fn a_pipeline_gets_json_for_every_exchange() {
    let trace = "4bf92f3577b34da6a3ce929d0e0e4736";
    let lines = log_of("json", |proxy| {
        let body = dictating(with(asking(&review()), "model", TRICKY), &[GOOD]).to_string();
        proxy.request(
            &format!("POST {CHAT}"),
            &[("traceparent", &format!("00-{trace}-00f067aa0ba902b7-01"))],
            body,
        );
        proxy.dictate(&[BAD]);
    });
    let all: Vec<Value> = lines.iter().map(|line| parse(line)).collect();
    assert!(
        all.iter().all(|line| line["timestamp"].is_string() && line["message"].is_string()),
        "{lines:?}"
    );
    let of = |outcome| all.iter().find(|line| line["outcome"] == outcome).unwrap();
    let (valid, rejected) = (of("valid"), of("rejected"));
    assert_eq!(all.iter().filter(|line| line["message"] == "exchange").count(), 2);
    assert_eq!(
        json!([valid["level"], valid["trace_id"], valid["model"]]),
        json!(["INFO", trace, TRICKY])
    );
    assert_eq!(
        json!([rejected["level"], rejected["trace_id"], rejected["reason"]]),
        json!(["WARN", null, "attempts"])
    );

    let keys = |line: &Value| line.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let shape =
        |line: &Value| [line, &line["attempts"][0], &line["attempts"][0]["answers"][0]].map(keys);
    let docs =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/monitoring.md"))
            .unwrap();
    let documented = docs.split("```json").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(shape(rejected), shape(&parse(documented)));
}

#[test]
fn a_pipe_that_is_stalled_or_closed_costs_lines_and_no_exchange() {
    let upstream = Upstream::says(&["{}"]);
    // A hundred missing fields with long names make a line of 20 KB.
    let names: Vec<_> = (0..100).map(|n| format!("{n:0190}")).collect();
    let properties: Map<_, _> = names.iter().map(|name| (name.clone(), json!({}))).collect();
    let body = asking(&json!({ "type": "object", "properties": properties, "required": names }))
        .to_string();
    for closed in [false, true] {
        let folder = Folder::new()
            .file("shapegate.toml", "[defaults]\nattempts = 1\n[limits]\nviolations = 100");
        let mut command = folder.command(&["serve", "--upstream", &upstream.url, "--log", "json"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let _unread = child.stderr.take().filter(|_| !closed);
        let mut addresses = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut connect =
            || Connection::open(addresses.next().unwrap().unwrap().split_once("://").unwrap().1);
        let (mut app, mut admin) = (connect(), connect());

        let mut statuses = std::collections::BTreeSet::new();
        let lost = (0..100).any(|_| {
            for _ in 0..20 {
                app.send(&format!("POST {CHAT}"), &[], &body);
                statuses.insert(app.read().map(|reply| reply.status()));
            }
            admin.send("GET /metrics", &[], "");
            admin
                .read()
                .is_some_and(|metrics| !metrics.text().contains("shapegate_log_lost_total 0\n"))
        });
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(lost, "closed: {closed}");
        assert_eq!(statuses, [Some(422)].into());
    }
}
