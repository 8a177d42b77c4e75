//! Streamed text answers, held and live.

use serde_json::{Value, json};

use crate::kit::*;

const LIVE: &str = "defaults.stream = 'live'";

fn streamed(schema: &Value) -> Value {
    with(asking(schema), "stream", true)
}

fn list() -> Value {
    let item = json!({ "type": "object", "properties": { "tone": { "enum": ["warm", "cold"] }, "n": { "type": "integer", "maximum": 99 } } });
    json!({ "type": "object", "properties": { "items": { "type": "array", "items": item } }, "required": ["items"] })
}

fn mark(reply: &Message) -> Value {
    reply
        .events()
        .iter()
        .rev()
        .find_map(|event| event.get("shapegate"))
        .cloned()
        .unwrap_or_default()
}

fn assert_raises(reply: &Message) {
    assert!(reply.events().last().unwrap().get("error").is_some(), "{}", reply.text());
    assert!(serde_json::from_str::<Value>(&reply.content()).is_err(), "{}", reply.text());
}

#[test]
fn a_held_stream_has_its_outcome_in_the_headers() {
    let config = "contracts.safe = { schema = 'review.json', fallback = { sentiment = 'positive', score = 0.9 } }";
    let fenced = format!("```json\n{GOOD}\n```");
    for (answers, outcome) in [
        (&[GOOD][..], "valid"),
        (&[&fenced], "repaired"),
        (&[BAD, GOOD], "reasked"),
        (&[BAD], "degraded"),
    ] {
        let reply =
            Proxy::start(&Upstream::says(answers), config).under("safe", &streamed(&review()));
        assert_eq!((reply.outcome(), reply.answer()), (outcome, parse(GOOD)));
        assert!(reply.text().ends_with("data: [DONE]\n\n"));
    }
    assert_eq!(
        Proxy::start(&Upstream::says(&[BAD]), "").chat(&streamed(&review())).ending(),
        "422 rejected attempts"
    );
}

#[test]
fn after_keep_alives_the_outcome_rides_on_the_last_event_and_there_is_no_fallback() {
    let config = "limits = { header_wait = '10ms', keep_alive = '10ms' }
        contracts.safe = { match = { model = 'm' }, attempts = 1, fallback = { sentiment = 'neutral', score = 0 } }";
    for text in [GOOD, BAD] {
        let latch = Latch::default();
        let upstream = Upstream::plays([Script::stream().wait(&latch).text(text).finish("stop")]);
        let proxy = Proxy::start(&upstream, config);
        let mut connection = proxy.begin(&streamed(&review()));
        let mut reply = connection.read_head().unwrap();
        connection.read_until(&mut reply, "\n\n:");
        latch.open();
        connection.read_rest(&mut reply);
        assert_eq!(reply.ending(), "200 pending");
        if text == GOOD {
            assert_eq!(
                (reply.content().as_str(), &mark(&reply)["outcome"]),
                (GOOD, &json!("valid"))
            );
        } else {
            assert_raises(&reply);
            assert_eq!(mark(&reply)["outcome"], "rejected");
        }
    }
}

#[test]
fn a_stream_that_breaks_off_never_looks_finished() {
    let half = || Script::stream().text(r#"{"items": [{"n": 1}, {"n": 2}]}"#);
    for script in [half().sleep(200).close(), half().sleep(200).raw("0\r\n\r\n")] {
        let upstream = Upstream::plays([script]);
        assert_eq!(Proxy::start(&upstream, "").chat(&streamed(&list())).status(), 502);
        assert_raises(&Proxy::start(&upstream, LIVE).chat(&streamed(&list())));
        assert_eq!(upstream.calls(), 2);
    }
    let upstream = Upstream::plays([half().close()]);
    assert!(!Proxy::start(&upstream, "").chat(&with(plain(), "stream", true)).complete);
}

#[test]
fn a_certain_violation_cancels_the_call_even_when_held() {
    let good = r#"{"items": [{"n": 1}]}"#;
    let upstream = Upstream::plays([
        Script::stream().text(r#"{"items": [{"n": 100}, {"n"#).stall(),
        Script::stream().text(good).finish("stop"),
    ]);
    let proxy = Proxy::start(&upstream, "");
    let reply = proxy.chat(&streamed(&list()));
    assert_eq!((reply.outcome(), reply.content().as_str()), ("reasked", good));
    assert!(reply.text().contains(r#""finish_reason":"stop""#), "{}", reply.text());
    eventually("the first call is cancelled", || upstream.hang_ups() == 1);
    assert_eq!(proxy.metric("shapegate_early_stops_total", &[]), 1.0);
}

#[test]
fn live_sends_the_first_of_twenty_items_mended_before_the_second_is_generated() {
    let rest: String = (2..=20).map(|n| format!(r#", {{"n": {n}}}"#)).collect();
    let latch = Latch::default();
    let first = Script::stream().text("```json\n{\"items\": [{\"n\": \"1\", \"tone\": \"WARM\"}");
    let upstream =
        Upstream::plays([first.wait(&latch).text(&format!("{rest}]}}\n```")).finish("stop")]);
    let proxy = Proxy::start(&upstream, LIVE);
    let mut connection = proxy.begin(&streamed(&list()));
    let mut reply = connection.read_head().unwrap();
    connection.read_until(&mut reply, "warm");
    latch.open();
    connection.read_rest(&mut reply);
    assert_eq!(
        reply.answer(),
        parse(&format!(r#"{{"items": [{{"n": 1, "tone": "warm"}}{rest}]}}"#))
    );
    assert_eq!((reply.outcome(), &mark(&reply)["outcome"]), ("pending", &json!("repaired")));
}

#[test]
fn live_goes_on_only_with_an_answer_that_begins_as_the_first_did() {
    let failing = Script::stream().text(r#"{"items": [{"n": 71}, {"n": 100}]}"#).finish("stop");
    let again = |text: &str| Script::stream().text(text).finish("stop");
    let (same, other) =
        (r#"{"items": [{"n": 71}, {"n": 2}]}"#, r#"{"items": [{"n": 8}, {"n": 2}]}"#);

    let upstream = Upstream::plays([failing.clone(), again(other), again(same)]);
    let reply = Proxy::start(&upstream, LIVE).chat(&streamed(&list()));
    assert_eq!((reply.answer(), &mark(&reply)["attempts"]), (parse(same), &json!(3)));
    let feedback =
        upstream.body(1)["messages"].as_array().unwrap().last().unwrap()["content"].to_string();
    assert!(feedback.contains("71"), "{feedback}");

    let reply =
        Proxy::start(&Upstream::plays([failing, again(other)]), LIVE).chat(&streamed(&list()));
    assert_raises(&reply);
    assert!(!reply.content().contains(['8', '2', '0']), "{}", reply.content());
}

#[test]
fn live_never_completes_a_document_that_fails_its_whole_judgement() {
    let upstream = Upstream::says(&[r#"{"items": [{"n": 1}]} or rather {"items": [{"n": 2}]}"#]);
    assert_raises(&Proxy::start(&upstream, LIVE).chat(&streamed(&list())));
}
