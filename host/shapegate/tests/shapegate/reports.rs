//! Figures and captures that could mislead an operator.

use serde_json::{Value, json};

use crate::kit::*;

const MIXED: &str = r#"{"sentiment": "mixed", "score": 0.5}"#;
const CONTRACT: &str = "[contracts.review]\nschema = 'review.json'\n";

fn send(proxy: &Proxy, answers: &[&str], times: usize) -> String {
    let each = (0..times).map(|_| proxy.under("review", &dictating(plain(), answers)).id());
    each.collect::<Vec<_>>().pop().unwrap()
}

fn pick(value: &Value, keys: &[&str]) -> Value {
    keys.iter().map(|key| value[key].clone()).collect()
}

#[test]
fn a_frequent_failure_outranks_a_single_rejection_and_reasks_count_one_by_one() {
    let proxy = Proxy::start(&Upstream::dictated(), CONTRACT);
    send(&proxy, &[BAD, "no", GOOD], 15);
    send(&proxy, &[MIXED], 1);
    let worst = &proxy.report_of(16)["fields"][0];
    assert_eq!(pick(worst, &["path", "reasked", "reasks", "fixed"]), json!(["/score", 15, 30, 15]));
}

#[test]
fn a_field_that_only_another_model_was_asked_for_says_so() {
    let config = format!("{CONTRACT}attempts = 2\nescalate_to = 'large'");
    let proxy = Proxy::start(&Upstream::dictated(), &config);
    send(&proxy, &[BAD, GOOD], 2);
    send(&proxy, &[BAD], 1);
    let report = proxy.report_of(3);
    assert_eq!(pick(&report["fields"][0], &["reasks", "escalated", "rescued"]), json!([0, 3, 2]));
    assert_eq!(
        pick(&report["spending"][0], &["model", "kind", "calls"]),
        json!(["large", "reask", 3])
    );
}

#[test]
fn advice_leaves_out_what_is_set_and_ends_when_the_failures_do() {
    let proxy = Proxy::start(&Upstream::dictated(), CONTRACT);
    send(&proxy, &[MIXED], 6);
    let advises = |report: Value| {
        let remedies = report["fields"][0]["remedies"].to_string();
        ["aliases", "escalate_to", "add that member"].map(|advice| remedies.contains(advice))
    };
    assert_eq!(advises(proxy.report_of(6)), [true; 3]);

    let aliases =
        "rules = [{ plugin = 'enum-normalize', settings = { aliases = { mixed = 'neutral' } } }]";
    proxy.reload("ok", |folder| {
        folder.write("shapegate.toml", format!("{CONTRACT}escalate_to = 'x'\n{aliases}"))
    });
    send(&proxy, &[MIXED], 3);
    assert_eq!(advises(proxy.report_of(9)), [false, false, true]);

    send(&proxy, &[MIXED], 10);
    let field = &proxy.report_of(19)["fields"][0];
    assert_eq!(pick(field, &["failed", "stopped", "remedies"]), json!([6, true, []]));
    assert!(field["last"].is_string());
}

#[test]
fn an_edit_that_cannot_be_used_is_its_plugins_failure_everywhere() {
    let config = r#"
        [contracts.review]
        schema = "whole.json"
        rules = [{ plugin = "range", settings = { path = "/n", max = 4.5, outside = "clamp" } }]
    "#;
    let schema = json!({ "type": "object", "properties": { "n": { "type": "integer" } } });
    let proxy =
        Folder::new().file("whole.json", schema.to_string()).start(&Upstream::dictated(), config);
    let id = send(&proxy, &[r#"{"n": 9}"#], 2);
    assert_eq!(
        pick(&proxy.report_of(2)["total"], &["reasons", "plugin_failures"]),
        json!([{ "plugin-failed": 2 }, { "range": 2 }])
    );
    let labels = [r#"plugin="range""#, r#"result="bad-edit""#];
    assert_eq!(proxy.metric("shapegate_plugin_calls_total", &labels), 2.0);
    assert_eq!(proxy.listed("failed_plugin=range")[0], id);
    eventually("the log", || proxy.log().contains("plugin-failed (the plugin range)"));
}

#[test]
fn an_exchange_is_found_by_what_was_pasted_and_shows_the_fallback_that_it_got() {
    let fallback =
        |score| format!("{CONTRACT}fallback = {{ sentiment = 'neutral', score = {score} }}");
    let proxy = Proxy::start(&Upstream::dictated(), &fallback(0));
    let id = send(&proxy, &[BAD], 1);
    proxy.reload("ok", |folder| folder.write("shapegate.toml", fallback(1)));
    for pasted in [format!("x-shapegate-id:%20{id}"), format!("%22{}%22", id.to_uppercase())] {
        let found = proxy.api(&format!("exchange?id={pasted}"));
        assert_eq!(parse(found["fallback"].as_str().unwrap())["score"], 0);
    }

    // A caller's own is the app's data.
    let mut call = with(plain(), "schema", review());
    call["fallback"] = parse(GOOD);
    let proxy = Proxy::start(&Upstream::says(&[BAD]), "");
    let reply = proxy.post("/v1/structured", &call);
    assert_eq!(reply.outcome(), "degraded");
    assert_eq!(proxy.api(&format!("exchange?id={}", reply.id()))["fallback"], Value::Null);
}

#[test]
fn an_export_follows_the_filters_and_replay_asks_for_the_config() {
    let proxy = Proxy::start(
        &Upstream::dictated(),
        &format!("defaults = {{ capture = true, attempts = 1 }}\n{CONTRACT}"),
    );
    send(&proxy, &[BAD], 2);
    send(&proxy, &[MIXED], 1);
    proxy.dictate(&[BAD]);
    proxy.report_of(4);
    let export =
        |query: &str| proxy.admin_get(&format!("/api/captures.jsonl?{query}")).text().to_owned();
    for (query, cases) in [
        ("", 4),
        ("contract=review", 3),
        ("contract=Review", 1),
        ("path=/score", 3),
        ("code=enum", 1),
        ("app=x", 0),
    ] {
        assert_eq!(export(query).lines().count(), cases, "{query}");
    }

    let ran = Folder::new()
        .file("cases.jsonl", export("contract=review"))
        .run(&["replay", "cases.jsonl"]);
    assert_eq!((ran.code, ran.stdout.matches("has no contract").count()), (1, 1));
    assert!(ran.stdout.contains("3 not judged") && ran.stderr.contains("--config"), "{ran:?}");
}

#[test]
fn a_call_from_text_is_counted_and_a_bad_turn_is_captured_for_replay() {
    let written = r#"<tool_call>{"name": "rate", "arguments": {"sentiment": "positive", "score": 1}}</tool_call>"#;
    let upstream = Upstream::new(move |request, index| match index {
        0 => Script::chat(request, written, "stop"),
        _ => calling("a", &[("delete", GOOD)]),
    });
    let proxy = Proxy::start(&upstream, "defaults = { capture = true, attempts = 1 }");
    let request = with(plain(), "tools", json!([tool("rate", &review())]));
    let [recovered, _] = [(); 2].map(|()| proxy.chat(&request).id());
    assert_eq!(proxy.report_of(2)["total"]["recovered_calls"], 1);
    assert_eq!(proxy.listed("code=call-from-text"), [recovered]);

    let ran = proxy.folder.run(&["replay", "--strict"]);
    assert!(ran.code == 0 && ran.stdout.contains("there is no tool \"delete\""), "{ran:?}");
    assert!(ran.stdout.ends_with("2 replayed: 1 unchanged, 1 bad turn\n"), "{ran:?}");
}

#[test]
fn disagreements_count_by_field_and_keep_a_row_for_a_valid_exchange() {
    let upstream = Upstream::new(|request, _| {
        let differs = request.json()["model"] == "second" && request.json()["user"] == "hard";
        Script::chat(request, &GOOD.replace("0.9", if differs { "0.2" } else { "0.9" }), "stop")
    });
    let confirm = "confirm = { model = 'second', paths = ['/score', '/sentiment'], share = 1 }";
    let proxy = Proxy::start(&upstream, &format!("{CONTRACT}{confirm}"));
    let [_, _, hard] =
        ["easy", "easy", "hard"].map(|it| proxy.under("review", &with(plain(), "user", it)).id());

    let report = proxy.report_of(3);
    assert_eq!(
        pick(&report["total"], &["outcomes", "comparisons", "tokens", "reask_tokens"]),
        json!([{ "valid": 3 }, { "agreed": 2, "disagreed": 1 }, 90, 0])
    );
    assert_eq!(
        pick(&report["fields"][0], &["path", "disagreed", "compared", "failed"]),
        json!(["/score", 1, 3, 0])
    );
    assert_eq!(
        pick(&report["spending"][1], &["model", "kind", "calls"]),
        json!(["second", "opinion", 3])
    );
    assert_eq!(proxy.listed("path=/score"), [hard]);
    let later = [r#"model="second""#, r#"attempt="later""#];
    assert_eq!(proxy.metric("shapegate_tokens_total", &later), 45.0);
}

#[test]
fn the_status_names_a_change_that_needs_a_restart_until_it_is_undone() {
    let proxy = Proxy::start(&Upstream::dictated(), "workers = 1");
    for (config, keys) in [
        ("workers = 2", json!(["workers"])),
        ("workers = 2 # still", json!(["workers"])),
        ("workers = 1", json!([])),
    ] {
        proxy.reload("ok", |folder| folder.write("shapegate.toml", config));
        eventually(config, || proxy.api("status")["config"]["needs_restart"] == keys);
    }
}
