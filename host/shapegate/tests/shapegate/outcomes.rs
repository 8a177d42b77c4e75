//! Each way that an exchange can end, and the re-asks before it.

use serde_json::json;

use crate::kit::*;

const CONTRACT: &str = r#"
[contracts."review@1"]
schema = "review.json"
"#;
const FALLBACK: &str = r#"fallback = { sentiment = "neutral", score = 0 }"#;

fn roles(body: &serde_json::Value) -> Vec<&str> {
    body["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| message["role"].as_str().unwrap())
        .collect()
}

#[test]
fn a_valid_answer_comes_byte_for_byte() {
    let body = r#"{ "id":"x", "n":1.10, "choices":[{"index":0,"message":{"role":"assistant","content":" {\"sentiment\":\"positive\",\n\"score\":1e-1}"},"finish_reason":"stop"}] }"#;
    let upstream = Upstream::plays([Script::http(
        200,
        "content-type: application/json\r\nx-request-id: r1\r\n",
        body,
    )]);
    let reply = Proxy::start(&upstream, "").ask(&review());
    assert_eq!(reply.ending(), "200 valid");
    assert_eq!(reply.text(), body);
    assert_eq!(reply.header("x-request-id"), Some("r1"));
    assert_eq!(reply.header("x-shapegate-attempts"), Some("1"));
    assert_eq!(reply.header("x-shapegate-id").unwrap().len(), 24);
}

#[test]
fn a_repair_is_on_record() {
    let upstream = Upstream::says(&[r#"{"sentiment": "POSITIVE", "score": 0.90}"#]);
    let proxy = Proxy::start(&upstream, CONTRACT);
    let reply = proxy.under("review@1", &plain());
    assert_eq!(reply.ending(), "200 repaired");
    assert_eq!(reply.answer(), parse(r#"{"sentiment": "positive", "score": 0.90}"#));
    assert_eq!(
        reply.json()["shapegate"],
        json!({
            "outcome": "repaired", "degraded": false, "attempts": 1, "contract": "review@1",
            "changes": [{ "answer": 0, "path": "/sentiment", "code": "enum-case", "by": "enum-normalize",
                          "from": "POSITIVE", "to": "positive" }],
            "changes_total": 1, "violations": [], "usage": [{ "model": "m", "input_tokens": 10, "output_tokens": 5 }]
        })
    );
    assert_eq!(
        proxy
            .metric("shapegate_changes_total", &[r#"contract="review@1""#, r#"path="/sentiment""#]),
        1.0
    );
    assert!(proxy.metric("shapegate_plugin_calls_total", &[r#"plugin="enum-normalize""#]) >= 1.0);
}

#[test]
fn a_reask_tells_the_model_what_was_wrong_and_sums_the_usage() {
    let upstream = Upstream::says(&[BAD, GOOD]);
    let proxy = Proxy::start(&upstream, "");
    let headers = [("idempotency-key", "k1"), ("authorization", "Bearer secret")];
    let reply = proxy.request(&format!("POST {CHAT}"), &headers, asking(&review()).to_string());
    assert_eq!(reply.ending(), "200 reasked");
    assert_eq!(reply.content(), GOOD);
    assert_eq!(
        reply.json()["usage"],
        json!({ "prompt_tokens": 20, "completion_tokens": 10, "total_tokens": 30 })
    );

    let again = upstream.body(1);
    assert_eq!(roles(&again), ["user", "assistant", "user"]);
    assert_eq!(again["messages"][1]["content"], BAD);
    let feedback = again["messages"][2]["content"].as_str().unwrap();
    assert!(feedback.contains("score") && feedback.contains("85"), "{feedback}");
    let sent = upstream.requests();
    assert_eq!(
        [sent[0].header("idempotency-key"), sent[1].header("idempotency-key")],
        [Some("k1"), None]
    );
    assert_eq!(sent[1].header("authorization"), Some("Bearer secret"));

    assert_eq!(
        proxy.metric("shapegate_violations_total", &[r#"path="/score""#, r#"code="maximum""#]),
        1.0
    );
    assert_eq!(proxy.metric("shapegate_reask_tokens_total", &[r#"contract="Review""#]), 15.0);
    assert_eq!(proxy.metric("shapegate_attempts_sum", &[]), 2.0);
}

#[test]
fn no_good_answer_is_a_422_that_sdks_do_not_retry() {
    let upstream = Upstream::says(&[BAD]);
    let reply = Proxy::start(&upstream, "").ask(&review());
    assert_eq!(reply.ending(), "422 rejected attempts");
    assert_eq!(reply.header("x-should-retry"), Some("false"));
    assert_eq!(reply.header("x-shapegate-attempts"), Some("3"));
    assert!(reply.error().contains("/score"), "{}", reply.text());
    assert_eq!(reply.json()["shapegate"]["violations"][0]["code"], "maximum");
}

#[test]
fn each_reask_mode_sends_what_it_says() {
    let other = r#"{"sentiment": "mixed", "score": 1}"#;
    for (mode, answers, lengths) in [
        ("auto", [BAD, BAD], [1, 3, 1, 3]),
        ("auto", [other, BAD], [1, 3, 5, 1]),
        ("feedback", [BAD, BAD], [1, 3, 5, 7]),
        ("resample", [other, BAD], [1, 1, 1, 1]),
    ] {
        let upstream = Upstream::says(&answers);
        Proxy::start(&upstream, &format!("defaults = {{ reask = '{mode}', attempts = 4 }}"))
            .ask(&review());
        assert_eq!([0, 1, 2, 3].map(|call| roles(&upstream.body(call)).len()), lengths, "{mode}");
    }
}

#[test]
fn the_last_attempt_escalates() {
    let upstream = Upstream::says(&[BAD, BAD, GOOD]);
    let reply = Proxy::start(&upstream, "defaults.escalate_to = 'large'").ask(&review());
    assert_eq!(reply.ending(), "200 reasked");
    assert_eq!([0, 1, 2].map(|call| upstream.body(call)["model"].clone()), ["m", "m", "large"]);
    assert_eq!(reply.json()["shapegate"]["usage"][2]["model"], "large");
}

#[test]
fn a_request_at_temperature_zero_is_not_repeated() {
    let cold = with(asking(&review()), "temperature", 0);
    for (defaults, ending, calls) in [
        ("reask = 'auto'", "422 rejected deterministic", 2),
        ("reask = 'resample'", "422 rejected deterministic", 1),
        ("reask = 'resample', escalate_to = 'large'", "422 rejected attempts", 2),
    ] {
        let upstream = Upstream::says(&[BAD]);
        let reply = Proxy::start(&upstream, &format!("defaults = {{ {defaults} }}")).chat(&cold);
        assert_eq!((reply.ending().as_str(), upstream.calls()), (ending, calls), "{defaults}");
    }
}

#[test]
fn the_token_limit_is_named_and_not_reasked() {
    let upstream = Upstream::parrot();
    let proxy = Proxy::start(&upstream, "");
    let cut = |text: &str| {
        with(with(with(asking(&review()), "max_tokens", 7), "finish", "length"), "say", text)
    };

    let reply = proxy.chat(&cut(r#"{"sentiment": "positive", "score": 0"#));
    assert_eq!((reply.ending().as_str(), upstream.calls()), ("422 rejected token-limit", 1));
    assert!(reply.error().contains("max_tokens"), "{}", reply.text());

    for text in [GOOD, &format!("{GOOD}\nI chose this bec")] {
        let reply = proxy.chat(&cut(text));
        assert_eq!((reply.outcome(), reply.answer()), ("repaired", parse(GOOD)));
        assert_eq!(reply.json()["choices"][0]["finish_reason"], "stop");
        assert_eq!(reply.json()["shapegate"]["changes"][0]["by"], "read");
    }
}

#[test]
fn a_closing_brace_is_supplied_only_if_no_stop_sequence_could_have_cut_it() {
    let proxy = Proxy::start(&Upstream::says(&[r#"{"score": 1, "sentiment": "positive""#]), "");
    assert_eq!(proxy.ask(&review()).outcome(), "repaired");
    assert_eq!(proxy.chat(&with(asking(&review()), "stop", json!(["\n"]))).outcome(), "rejected");
}

#[test]
fn the_fallback_is_marked() {
    let proxy = Proxy::start(&Upstream::says(&[BAD]), &format!("{CONTRACT}{FALLBACK}"));
    let reply = proxy.under("review@1", &plain());
    assert_eq!(reply.ending(), "200 degraded attempts");
    assert_eq!(reply.content(), r#"{"sentiment":"neutral","score":0}"#);
    assert_eq!(reply.json()["shapegate"]["degraded"], true);
    assert_eq!(reply.json()["shapegate"]["violations"][0]["path"], "/score");

    let stricter = json!({ "properties": { "score": { "minimum": 0.5 } } });
    assert_eq!(proxy.under("review@1", &asking(&stricter)).ending(), "422 rejected attempts");
}

#[test]
fn forward_hands_over_the_first_answer() {
    let upstream = Upstream::says(&[BAD, "no"]);
    let reply = Proxy::start(&upstream, "defaults.on_failure = 'forward'").ask(&review());
    assert_eq!((reply.ending().as_str(), reply.content().as_str()), ("200 invalid attempts", BAD));
    assert_eq!(reply.json()["shapegate"]["violations"][0]["code"], "maximum");
}

#[test]
fn refusals_and_upstream_errors_are_forwarded_as_they_came() {
    let refusal = completion(json!({ "content": null, "refusal": "No." }), "stop");
    let limited = Script::http(429, "retry-after: 7\r\n", "slow down");
    let upstream = Upstream::plays([Script::json(200, &refusal), limited]);
    let proxy = Proxy::start(&upstream, &format!("{CONTRACT}{FALLBACK}"));

    let reply = proxy.under("review@1", &plain());
    assert_eq!((reply.ending().as_str(), reply.json()), ("200 skipped refusal", refusal));
    let reply = proxy.under("review@1", &plain());
    assert_eq!(
        (reply.ending().as_str(), reply.text().as_str()),
        ("429 skipped upstream-error", "slow down")
    );
    assert_eq!((reply.header("retry-after"), upstream.calls()), (Some("7"), 2));
}

#[test]
fn a_reask_that_fails_ends_the_exchange_as_if_no_attempts_were_left() {
    let bad = Script::json(200, &completion(json!({ "content": BAD }), "stop"));
    for (second, reason) in [
        (Script::http(500, "", "oops"), "upstream-error"),
        (Script::default().close(), "upstream-error"),
        (Script::http(200, "", "<html>"), "bad-reply"),
        (Script::default().stall(), "deadline"),
    ] {
        let upstream = Upstream::plays([bad.clone(), second]);
        let time = if reason == "deadline" { "3s" } else { "1m" };
        let proxy =
            Proxy::start(&upstream, &format!("limits.reask_time = '{time}'\n{CONTRACT}{FALLBACK}"));
        assert_eq!(proxy.under("review@1", &plain()).ending(), format!("200 degraded {reason}"));
        assert_eq!(upstream.calls(), 2);
    }
}

#[test]
fn each_candidate_is_judged_and_a_failed_one_is_asked_for_alone() {
    let mut two = completion(json!({ "content": GOOD }), "stop");
    let second = json!({ "index": 1, "message": { "role": "assistant", "content": BAD }, "finish_reason": "stop" });
    two["choices"].as_array_mut().unwrap().push(second);
    let mended = r#"{"sentiment": "negative", "score": 0}"#;
    let upstream = Upstream::plays([
        Script::json(200, &two),
        Script::json(200, &completion(json!({ "content": mended }), "stop")),
    ]);
    let reply = Proxy::start(&upstream, "").chat(&with(asking(&review()), "n", 2));
    assert_eq!(reply.outcome(), "reasked");
    assert_eq!(
        [0, 1].map(|index| reply.json()["choices"][index]["message"]["content"].clone()),
        [GOOD, mended]
    );
    assert_ne!(upstream.body(1)["n"], 2);
    assert_eq!(upstream.body(1)["messages"][1]["content"], BAD);
}

#[test]
fn observe_alters_nothing_and_counts_what_would_have_happened() {
    let upstream = Upstream::parrot();
    let proxy = Proxy::start(&upstream, &format!("{CONTRACT}mode = 'observe'"));
    for streamed in [false, true] {
        for text in [GOOD, BAD, &format!("```json\n{GOOD}\n```")] {
            let request = with(with(plain(), "say", text), "stream", streamed);
            let reply = proxy.under("review@1", &request);
            assert_eq!((reply.status(), reply.content().as_str()), (200, text));
            assert!(!reply.text().contains("shapegate"));
            assert_eq!(upstream.requests().last().unwrap().text(), request.to_string());
        }
    }
    for outcome in ["valid", "repaired", "rejected"] {
        let labels = [r#"mode="observe""#, &format!(r#"outcome="{outcome}""#)];
        eventually(outcome, || proxy.metric("shapegate_exchanges_total", &labels) == 2.0);
    }
    assert_eq!(upstream.calls(), 6);
}

#[test]
fn the_reask_budget_stops_reasks_and_says_so() {
    let upstream = Upstream::parrot();
    let proxy = Proxy::start(
        &upstream,
        "reask_budget = { share = 0.25, floor = 2 }\ndefaults.attempts = 2",
    );
    let ask = |text: &str| proxy.chat(&with(asking(&review()), "say", text)).ending();
    assert_eq!(
        [BAD, BAD, BAD].map(ask),
        ["422 rejected attempts", "422 rejected attempts", "422 rejected reask-budget"]
    );
    assert_eq!(upstream.calls(), 5);
    // The twelfth exchange earns a third re-ask.
    assert_eq!([GOOD; 8].map(ask), ["200 valid"; 8]);
    assert_eq!([BAD, BAD].map(ask), ["422 rejected attempts", "422 rejected reask-budget"]);
}

#[test]
fn a_rule_reports_or_edits() {
    let rule = |outside| {
        format!(
            "[[defaults.rules]]\nplugin = 'range'\nsettings = {{ path = '/score', min = 0, max = 0.5, outside = '{outside}' }}"
        )
    };
    let upstream = Upstream::says(&[GOOD]);
    let reply = Proxy::start(&upstream, &rule("reject")).ask(&review());
    assert_eq!(
        (reply.outcome(), &reply.json()["shapegate"]["violations"][0]["path"]),
        ("rejected", &json!("/score"))
    );
    let reply = Proxy::start(&upstream, &rule("clamp")).ask(&review());
    assert_eq!((reply.outcome(), &reply.answer()["score"]), ("repaired", &json!(0.5)));
}
