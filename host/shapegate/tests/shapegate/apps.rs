//! Apps by name, their tokens, and the errors of their upstreams.

use serde_json::{Value, json};

use crate::kit::*;

const TOKENS: &str = "shapegate_tokens_total";
const EXCHANGES: &str = "shapegate_exchanges_total";

fn as_app(proxy: &Proxy, app: &str, answers: &[&str]) -> Message {
    proxy.post(&format!("/apps/{app}{CHAT}"), &dictating(asking(&review()), answers))
}

/// The JSON log's lines for exchanges, once there are this many.
fn lines(proxy: &Proxy, count: usize) -> Vec<Value> {
    let all = || {
        let log = proxy.log();
        let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        lines.filter(|line| line["message"] == "exchange").collect::<Vec<_>>()
    };
    eventually("the log's lines", || all().len() >= count);
    all()
}

fn logging(upstream: &Upstream, config: &str) -> Proxy {
    Folder::new().env("SHAPEGATE_LOG", "json").start(upstream, config)
}

fn spent(line: &Value) -> Value {
    json!([line["attempts"][0]["input_tokens"], line["attempts"][0]["output_tokens"]])
}

#[test]
fn a_name_labels_the_exchange_everywhere_and_never_goes_upstream() {
    let upstream = Upstream::dictated();
    let proxy = logging(&upstream, "[contracts.review]\nschema = 'review.json'");
    let target = format!("POST /apps/shop/upstreams/default/contracts/review{CHAT}");
    let (header, body) = ([("x-shapegate-app", "desk")], dictating(plain(), &[BAD, GOOD]));
    let by_path = proxy.request(&target, &header, body.to_string());
    let body = dictating(asking(&review()), &[BAD]).to_string();
    let by_header = proxy.request(&format!("POST {CHAT}"), &header, body);
    assert_eq!([by_path.outcome(), by_header.outcome()], ["reasked", "rejected"]);
    proxy.dictate(&[GOOD]);
    for request in upstream.requests() {
        assert_eq!((request.target(), request.header("x-shapegate-app")), (CHAT, None));
    }

    let report = proxy.report_of(3);
    let apps = report["apps"].as_array().unwrap().iter();
    assert_eq!(
        apps.map(|app| json!([app["app"], app["outcomes"], app["tokens"]])).collect::<Value>(),
        json!([["", { "valid": 1 }, 15], ["desk", { "rejected": 1 }, 45], ["shop", { "reasked": 1 }, 30]])
    );
    let own = proxy.api("report?range=1h&app=shop");
    assert_eq!(own["fields"].as_array().unwrap().len(), 1);
    assert_eq!(own["fields"][0]["apps"], json!({ "shop": 1 }));
    let spending = own["spending"].as_array().unwrap().iter();
    assert_eq!(
        spending
            .map(|it| json!([it["kind"], it["input_tokens"], it["output_tokens"]]))
            .collect::<Value>(),
        json!([["first", 10, 5], ["reask", 10, 5]])
    );
    assert_eq!(proxy.listed("app=desk"), [by_header.id()]);
    assert_eq!(proxy.api("exchanges")["apps"], json!(["desk", "shop"]));

    assert_eq!(proxy.metric(EXCHANGES, &[r#"app="desk""#, r#"outcome="rejected""#]), 1.0);
    assert_eq!(proxy.metric(TOKENS, &[]), 90.0);
    let later = [r#"app="desk""#, r#"upstream="default""#, r#"model="m""#, r#"attempt="later""#];
    assert_eq!(proxy.metric(TOKENS, &[&later[..], &[r#"direction="input""#]].concat()), 20.0);
    let line = lines(&proxy, 3).into_iter().find(|line| line["id"] == by_path.id());
    assert_eq!(line.unwrap()["app"], "shop");
}

#[test]
fn an_odd_name_is_made_plain_and_names_are_capped() {
    let upstream = Upstream::dictated();
    let proxy = Proxy::start(&upstream, "");
    for name in ["my%20app%0A%22%3C%FF", "%E5%BA%97", &"é".repeat(300).replace('é', "%C3%A9"), ""]
    {
        assert_eq!(as_app(&proxy, name, &[GOOD]).ending(), "200 valid");
    }
    let apps = proxy.report_of(4)["apps"].as_array().unwrap().clone();
    let names: Value = apps.iter().map(|app| app["app"].clone()).collect();
    assert_eq!(names, json!(["", "my_app____", "é".repeat(64), "店"]));

    for n in 0..200 {
        as_app(&proxy, &format!("a{n}"), &[GOOD]);
    }
    assert_eq!(proxy.report_of(204)["apps"].as_array().unwrap().len(), 202);
    assert_eq!(proxy.metric(EXCHANGES, &[r#"app="other""#]), 3.0);
}

#[test]
fn plain_chat_is_counted_under_a_contract_and_only_forwarded_without_one() {
    let upstream = Upstream::says(&["Hello."]);
    let proxy = logging(
        &upstream,
        "contracts.chat = {}\ncontracts.watch = { mode = 'observe', schema = 'review.json' }",
    );
    assert_eq!(proxy.post(&format!("/apps/a{CHAT}"), &plain()).header("x-shapegate-id"), None);
    for streamed in [false, true] {
        let body = with(plain(), "stream", streamed);
        let reply = proxy.under("chat", &body);
        assert_eq!((&*reply.ending(), &*reply.content()), ("200 skipped no-answer", "Hello."));
        proxy.under("watch", &body);
    }
    assert_eq!(lines(&proxy, 4).iter().map(spent).collect::<Vec<_>>(), vec![json!([10, 5]); 4]);
    assert_eq!(proxy.metric(TOKENS, &[]), 60.0);
    assert_eq!(proxy.metric(EXCHANGES, &[r#"contract="chat""#, r#"reason="no-answer""#]), 2.0);
}

#[test]
fn usage_that_was_not_reported_is_unknown() {
    let silent = || {
        Script::stream()
            .text(GOOD)
            .event(chunk(json!({}), Some("stop")))
            .event("[DONE]")
            .raw("0\r\n\r\n")
    };
    let proxy = logging(&Upstream::new(move |_, _| silent()), "contracts.chat = {}");
    proxy.chat(&with(asking(&review()), "stream", true));
    proxy.under("chat", &with(plain(), "stream", true));
    assert_eq!(
        lines(&proxy, 2).iter().map(spent).collect::<Vec<_>>(),
        vec![json!([null, null]); 2]
    );
    assert_eq!(proxy.metric("shapegate_unreported_calls_total", &[]), 2.0);
    assert!(!proxy.admin_get("/metrics").text().contains(TOKENS));
    assert_eq!(proxy.report_of(2)["total"]["unreported"], 2);
}

#[test]
fn cached_and_reasoning_tokens_count_once_however_a_dialect_reports_them() {
    let chat = |usage| with(completion(json!({ "content": "Hi" }), "stop"), "usage", usage);
    let details = json!({
        "prompt_tokens": 100, "prompt_tokens_details": { "cached_tokens": 60 },
        "completion_tokens": 30, "completion_tokens_details": { "reasoning_tokens": 20 }, "total_tokens": 130
    });
    let anthropic = json!({
        "type": "message", "role": "assistant", "content": [{ "type": "text", "text": "Hi" }], "stop_reason": "end_turn",
        "usage": { "input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30, "output_tokens": 30 }
    });
    let gemini = json!({
        "candidates": [{ "content": { "role": "model", "parts": [{ "text": "Hi" }] }, "finishReason": "STOP" }],
        "usageMetadata": { "promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 10, "thoughtsTokenCount": 20 }
    });
    let replies = [
        (CHAT, chat(details)),
        (CHAT, chat(json!({ "prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 130 }))),
        ("/v1/messages", anthropic),
        ("/v1beta/models/m:generateContent", gemini),
    ];
    let scripts: Vec<_> = replies.iter().map(|(_, reply)| Script::json(200, reply)).collect();
    let proxy = logging(&Upstream::plays(scripts), "contracts.chat = {}");
    for (path, _) in &replies {
        proxy.post(&format!("/contracts/chat{path}"), &plain());
    }
    assert_eq!(lines(&proxy, 4).iter().map(spent).collect::<Vec<_>>(), vec![json!([100, 30]); 4]);
}

#[test]
fn an_upstreams_errors_have_their_own_figures_in_every_mode() {
    let upstream = Upstream::new(|request, _| match request.json()["model"].as_str().unwrap() {
        "hangs-up" => Script::default().close(),
        "breaks" => Script::stream().text("{").close(),
        "second" if request.text().contains("assistant") => Script::json(429, &json!({})),
        "second" => Script::chat(request, BAD, "stop"),
        status => Script::json(status.parse().unwrap(), &json!({ "error": { "message": "no" } })),
    });
    let proxy =
        Proxy::start(&upstream, "contracts.chat = {}\ncontracts.watch = { mode = 'observe' }");
    let calls = |result: &str| {
        proxy.metric("shapegate_upstream_calls_total", &[&format!("result=\"{result}\"")])
    };
    assert!(
        proxy.admin_get("/metrics").text().contains(r#"{result="failed",upstream="default"} 0"#)
    );

    let to = |model: &str| with(asking(&review()), "model", model);
    for model in ["500", "hangs-up"] {
        proxy.chat(&to(model));
        proxy.under("watch", &to(model));
        proxy.under("chat", &with(plain(), "model", model));
    }
    proxy.chat(&to("400"));
    proxy.chat(&with(to("breaks"), "stream", true));
    let mut broken = proxy.connect();
    let body = with(with(plain(), "model", "breaks"), "stream", true).to_string();
    broken.send(&format!("POST /contracts/chat{CHAT}"), &[], body);
    assert!(broken.read().is_none_or(|reply| !reply.complete));
    let second = proxy.chat(&to("second")).id();

    let report = proxy.report_of(10);
    assert_eq!(
        json!([
            report["total"]["upstream_errors"],
            report["upstreams"][0]["calls"],
            report["upstreams"][0]["errors"]
        ]),
        json!([10, 11, { "400": 1, "429": 1, "500": 3, "broke-off": 2, "unreachable": 3 }])
    );
    assert_eq!(["ok", "refused", "failed"].map(calls), [1.0, 1.0, 9.0]);
    assert_eq!(proxy.metric("shapegate_upstream_errors_total", &[r#"error="500""#]), 3.0);
    assert_eq!((proxy.listed("error=").len(), proxy.listed("error=429")), (10, vec![second]));
    eventually("a warning", || {
        proxy.log().lines().any(|line| line.contains("WARN") && line.contains("(500)"))
    });
}
