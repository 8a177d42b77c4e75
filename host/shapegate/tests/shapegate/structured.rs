//! `POST /v1/structured`.

use serde_json::json;

use crate::kit::*;

const PATH: &str = "/v1/structured";

#[test]
fn it_returns_the_data_with_its_outcome() {
    let upstream = Upstream::says(&[BAD, r#"{"sentiment": "Positive", "score": 0.90}"#]);
    let proxy = Folder::new().serve(&["serve", "--upstream", &format!("{}/api/v1", upstream.url)]);
    let call = with(with(plain(), "schema", review()), "max_tokens", 50);
    let reply =
        proxy.request("POST /v1/structured", &[("authorization", "Bearer k")], call.to_string());
    let body = reply.json();
    assert_eq!(
        (reply.outcome(), body["data"].to_string().as_str()),
        ("reasked", r#"{"sentiment":"positive","score":0.90}"#)
    );
    assert_eq!(
        [&body["outcome"], &body["degraded"], &body["attempts"]],
        [&json!("reasked"), &json!(false), &json!(2)]
    );
    assert_eq!(
        [&body["changes"][0]["code"], &body["usage"][1]["output_tokens"]],
        [&json!("enum-case"), &json!(5)]
    );
    let sent = &upstream.requests()[0];
    assert_eq!(
        (sent.target(), sent.header("authorization")),
        ("/api/v1/chat/completions", Some("Bearer k"))
    );
}

#[test]
fn the_caller_sets_attempts_and_fallback_and_always_gets_a_judged_answer() {
    let upstream = Upstream::says(&[BAD]);
    let proxy = Proxy::start(
        &upstream,
        "contracts.r = { schema = 'review.json', mode = 'observe', on_failure = 'forward' }",
    );
    let call = with(with(plain(), "contract", "r"), "attempts", 1);
    assert_eq!(
        (proxy.post(PATH, &call).ending().as_str(), upstream.calls()),
        ("422 rejected attempts", 1)
    );
    let body = proxy.post(PATH, &with(call, "fallback", parse(GOOD))).json();
    assert_eq!([&body["data"], &body["degraded"]], [&parse(GOOD), &json!(true)]);

    let with_null =
        |schema| proxy.post(PATH, &with(with(plain(), "schema", schema), "fallback", ())).ending();
    assert_eq!(
        [json!({ "type": "null" }), review()].map(with_null),
        ["200 degraded attempts", "422 rejected attempts"]
    );
}

#[test]
fn a_refusal_gives_no_data() {
    let upstream =
        Upstream::plays([Script::json(200, &completion(json!({ "refusal": "No." }), "stop"))]);
    assert_eq!(
        Proxy::start(&upstream, "").post(PATH, &with(plain(), "schema", review())).ending(),
        "422 rejected refusal"
    );
}

#[test]
fn a_malformed_body_is_a_400_that_names_the_field() {
    let upstream = Upstream::says(&[GOOD]);
    let proxy = Proxy::start(&upstream, "");
    let good = || with(plain(), "schema", review());
    for (call, field) in [
        (plain(), "schema"),
        (json!({ "schema": {}, "messages": [] }), "model"),
        (with(good(), "model", 1), "model"),
        (with(good(), "messages", json!([])), "messages"),
        (with(good(), "messages", json!([{ "role": "robot", "content": "" }])), "messages[0].role"),
        (
            with(good(), "messages", json!([{ "role": "user", "content": 1 }])),
            "messages[0].content",
        ),
        (with(good(), "schema", json!({ "type": 1 })), "schema"),
        (with(good(), "contract", "nope"), "contract"),
        (with(good(), "fallback", parse(BAD)), "fallback"),
        (with(good(), "attempts", 0), "attempts"),
        (with(good(), "max_tokens", -1), "max_tokens"),
        (with(good(), "stream", true), "stream"),
    ] {
        let reply = proxy.post(PATH, &call);
        assert!(reply.status() == 400 && reply.error().contains(field), "{call}: {}", reply.text());
    }
    assert_eq!(upstream.calls(), 0);
}
