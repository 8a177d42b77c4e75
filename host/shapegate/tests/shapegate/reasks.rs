//! Re-asks that meet trouble, and what stands in when they do not help.

use serde_json::{Value, json};

use crate::kit::*;

const LOW_SCORE: &str =
    "rules = [{ plugin = 'range', settings = { path = '/score', min = 0, max = 0.5 } }]";

fn saying(text: &str) -> Script {
    Script::json(200, &completion(json!({ "content": text }), "stop"))
}

fn candidates(texts: &[(&str, &str)]) -> Script {
    let choice = |(index, (text, finish)): (usize, &(&str, &str))| json!({ "index": index, "message": { "role": "assistant", "content": text }, "finish_reason": finish });
    let choices: Value = texts.iter().enumerate().map(choice).collect();
    Script::json(200, &with(completion(json!({}), "stop"), "choices", choices))
}

fn offering() -> Value {
    with(plain(), "tools", json!([tool("rate", &review())]))
}

#[test]
fn trouble_that_passes_stays_something_that_the_app_may_retry() {
    for (second, ending, retry_after) in [
        (Script::http(429, "retry-after: 7\r\n", "slow"), "429 rejected upstream-error", Some("7")),
        (Script::http(529, "", "busy"), "529 rejected upstream-error", None),
        (Script::default().close(), "502 rejected upstream-error", None),
        (Script::http(200, "", "<html>"), "502 rejected bad-reply", None),
        (
            Script::json(200, &json!({ "error": { "message": "x" } })),
            "502 rejected upstream-error",
            None,
        ),
    ] {
        let reply = Proxy::start(&Upstream::plays([saying(BAD), second]), "").ask(&review());
        assert_eq!((reply.ending().as_str(), reply.header("retry-after")), (ending, retry_after));
        assert_eq!(reply.header("x-should-retry"), None);
    }
    let upstream = Upstream::plays([saying(BAD), Script::http(404, "", "no such model")]);
    let reply = Proxy::start(&upstream, "").ask(&review());
    assert_eq!((reply.ending().as_str(), upstream.calls()), ("422 rejected reask-refused", 2));
    assert!(reply.error().contains("404") && reply.error().contains("/score"), "{}", reply.text());
}

#[test]
fn once_feedback_is_refused_the_rest_are_fresh_samples() {
    let refusal = Script::http(400, "", "roles must alternate");
    let upstream = Upstream::plays([saying(BAD), refusal, saying("{}"), saying(GOOD)]);
    let reply = Proxy::start(&upstream, "defaults.attempts = 4").ask(&review());
    assert_eq!((reply.ending().as_str(), reply.content().as_str()), ("200 reasked", GOOD));
    let same =
        [1, 2, 3].map(|call| upstream.body(call)["messages"] == upstream.body(0)["messages"]);
    assert_eq!(same, [false, true, true]);
}

#[test]
fn the_escalated_model_gets_the_delivery_that_it_can_take() {
    for (delivery, field) in [("native", "response_format"), ("tool", "tools")] {
        let upstream = Upstream::says(&[BAD, GOOD]);
        let config = format!(
            "contracts.r = {{ schema = 'review.json', delivery = '{delivery}', attempts = 2, escalate_to = 'deepseek-reasoner' }}"
        );
        assert_eq!(Proxy::start(&upstream, &config).under("r", &plain()).outcome(), "reasked");
        let told = [0, 1].map(|call| {
            let body = upstream.body(call);
            (body.get(field).is_some(), body["messages"][0].to_string().contains("sentiment"))
        });
        assert_eq!(told, [(true, false), (false, true)], "{delivery}");
    }
}

#[test]
fn nothing_is_billed_when_too_few_attempts_remain_for_every_answer() {
    let three = || candidates(&[(BAD, "stop"); 3]);
    let request = with(asking(&review()), "n", 3);
    for (attempts, ending, calls) in [(3, "422 rejected attempts", 1), (4, "200 reasked", 4)] {
        let upstream = Upstream::plays([three(), saying(GOOD)]);
        let reply =
            Proxy::start(&upstream, &format!("defaults.attempts = {attempts}")).chat(&request);
        assert_eq!((reply.ending().as_str(), upstream.calls()), (ending, calls));
    }
    let upstream = Upstream::plays([three(), saying(BAD)]);
    Proxy::start(&upstream, "defaults.attempts = 4").chat(&request);
    assert_eq!(upstream.calls(), 2);
}

#[test]
fn forward_hands_over_nothing_that_a_rule_forbade_or_never_saw() {
    let config =
        format!("limits.answer_size = 100\n[defaults]\non_failure = 'forward'\n{LOW_SCORE}");
    let (unfit, large) = (r#"{"score": 0.9}"#, format!("{GOOD:200}"));
    for (answers, ending) in [
        ([unfit, unfit], "200 invalid attempts"),
        ([GOOD, GOOD], "422 rejected attempts"),
        ([GOOD, unfit], "422 rejected attempts"),
        ([unfit, GOOD], "422 rejected attempts"),
        ([&large, unfit], "422 rejected answer-limit"),
    ] {
        let upstream = Upstream::plays(answers.map(|text| calling("a", &[("rate", text)])));
        assert_eq!(
            Proxy::start(&upstream, &config).chat(&offering()).ending(),
            ending,
            "{answers:?}"
        );
    }
}

#[test]
fn a_fallback_is_judged_against_the_requests_own_text() {
    let schema = json!({ "type": "object", "required": ["word"] });
    let rule = "rules = [{ plugin = 'grounded', settings = { paths = ['/word'] } }]";
    let config = format!(
        "[contracts.own]\nschema = 'word.json'\nfallback = {{ word = 'love' }}\n{rule}\n\
         [contracts.lent]\nfallback = {{ word = 'love' }}\n{rule}"
    );
    let proxy = Folder::new()
        .file("word.json", schema.to_string())
        .start(&Upstream::says(&["no"]), &config);
    let other = with(asking(&schema), "messages", json!([{ "role": "user", "content": "Meh" }]));
    for name in ["own", "lent"] {
        assert_eq!(proxy.under(name, &asking(&schema)).ending(), "200 degraded attempts");
        assert_eq!(proxy.under(name, &other).ending(), "422 rejected attempts");
    }
    let query = with(with(plain(), "contract", "own"), "fallback", json!({ "word": "it" }));
    assert_eq!(proxy.post("/v1/structured", &query).json()["data"], json!({ "word": "it" }));
}

#[test]
fn the_reply_and_the_log_give_an_answer_the_same_number() {
    let calls = [call(0, "a", ("rate", GOOD)), call(1, "a", ("rate", &GOOD.replace("pos", "POS")))];
    let message = json!({ "content": "Prose is no answer.", "tool_calls": calls });
    let upstream = Upstream::plays([Script::json(200, &completion(message, "tool_calls"))]);
    let proxy = Proxy::start(&upstream, "");
    let reply = proxy.chat(&offering());
    let entry = proxy.api(&format!("exchange?id={}", reply.id()));
    let logged = &entry["entry"]["attempts"][0]["answers"][1];
    assert_eq!([&logged["outcome"], &logged["answer"]], [&json!("repaired"), &json!(1)]);
    assert_eq!(reply.json()["shapegate"]["changes"][0]["answer"], 1);
}

#[test]
fn structured_refuses_a_reply_whose_first_choice_was_filtered() {
    for second in [GOOD, BAD] {
        let upstream = Upstream::plays([candidates(&[("", "content_filter"), (second, "stop")])]);
        let query =
            with(with(with(plain(), "schema", review()), "fallback", parse(GOOD)), "attempts", 1);
        let reply = Proxy::start(&upstream, "").post("/v1/structured", &query);
        assert_eq!(reply.ending(), "422 rejected refusal");
    }
}

#[test]
fn a_call_that_the_token_limit_cut_off_is_left_out() {
    let half = r#"{"sentiment": "posi"#;
    for (made, kept) in [(&[GOOD, half][..], 1), (&[half], 0), (&[GOOD, ""], 1), (&[BAD, half], 0)]
    {
        let calls: Vec<_> =
            made.iter().enumerate().map(|(index, text)| call(index, "a", ("rate", text))).collect();
        let whole = completion(json!({ "content": null, "tool_calls": calls }), "length");
        let events = calls.iter().map(|call| chunk(json!({ "tool_calls": [call] }), None));
        let streamed = events.fold(Script::stream(), Script::event).finish("length");
        let upstream = Upstream::plays([Script::json(200, &whole), streamed]);
        let proxy = Proxy::start(&upstream, "defaults.on_failure = 'forward'");
        for is_streamed in [false, true] {
            let reply = proxy.chat(&with(offering(), "stream", is_streamed));
            assert_eq!(reply.ending(), "200 truncated token-limit", "{made:?}");
            let text = reply.text();
            assert_eq!(text.matches(r#""name":"rate""#).count(), kept, "{text}");
            assert!(text.contains(r#""finish_reason":"length""#), "{text}");
        }
        assert_eq!(upstream.calls(), 2);
    }
}

#[test]
fn the_debug_log_says_why_and_quotes_nothing() {
    let upstream = Upstream::says(&[r#"{"sentiment": "s3cret", "k3y": 1}"#]);
    let proxy =
        Folder::new().serve(&["serve", "--upstream", &upstream.url, "--log-level", "debug"]);
    let id = proxy.ask(&review()).id();
    let log = std::fs::read_to_string(proxy.stop().path("state/log")).unwrap();
    let lines: Vec<_> = log.lines().filter(|line| line.contains("DEBUG")).collect();
    // A schema is compiled before its request is known to be an exchange.
    assert!(lines[0].contains("a schema was compiled"), "{log}");
    assert!(lines[1..].iter().all(|line| line.contains(&id)), "{log}");
    for wanted in
        ["told=Prompt", "kind=Feedback", "is_stuck=true", "kind=Resample", r#"reason="attempts""#]
    {
        assert!(lines.iter().any(|line| line.contains(wanted)), "{wanted}: {log}");
    }
    assert!(["s3cret", "k3y", "I love it"].iter().all(|text| !log.contains(text)), "{log}");
}
