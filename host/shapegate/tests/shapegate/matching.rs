//! Which contract governs a request, and what goes upstream for it.

use serde_json::{Value, json};

use crate::kit::*;

const FENCED: &str = "```json\n{\"sentiment\": \"positive\", \"score\": 0.9}\n```";

fn contract_of(reply: &Message) -> Value {
    reply.json()["shapegate"]["contract"].clone()
}

#[test]
fn the_prefix_beats_the_header_which_beats_the_larger_table() {
    let config = r#"
        contracts."path@1".schema = "review.json"
        contracts.header.schema = "review.json"
        contracts.one.match = { schema_name = "Review" }
        contracts.two.match = { schema_name = "Review", model = "large" }
    "#;
    let upstream = Upstream::says(&[FENCED]);
    let proxy = Proxy::start(&upstream, config);
    let large = with(asking(&review()), "model", "large");
    let named = |target: &str| {
        proxy.request(
            &format!("POST {target}"),
            &[("x-shapegate-contract", "header")],
            large.to_string(),
        )
    };

    assert_eq!(contract_of(&named("/contracts/path%401/v1/chat/completions")), "path@1");
    assert_eq!(contract_of(&named(CHAT)), "header");
    assert_eq!(contract_of(&proxy.chat(&large)), "two");
    assert_eq!(contract_of(&proxy.ask(&review())), "one");
    for request in upstream.requests() {
        assert_eq!((request.target(), request.header("x-shapegate-contract")), (CHAT, None));
    }
}

#[test]
fn an_unknown_name_is_a_400() {
    let upstream = Upstream::says(&[GOOD]);
    let proxy = Proxy::start(&upstream, "");
    for target in ["/contracts/nope/v1/chat/completions", "/upstreams/nope/v1/chat/completions"] {
        let reply = proxy.post(target, &plain());
        assert_eq!(reply.ending(), "400");
        assert!(reply.error().contains("nope"));
    }
    assert_eq!(upstream.calls(), 0);
}

#[test]
fn the_rest_of_the_path_is_appended_to_the_chosen_upstream() {
    let (first, second) = (Upstream::says(&[GOOD]), Upstream::says(&[GOOD]));
    let config =
        format!("upstreams.other.url = '{}/base/'\ncontracts.r.schema = 'review.json'", second.url);
    let reply = Proxy::start(&first, &config)
        .post("/upstreams/other/contracts/r/v1/chat/completions?api-version=1", &plain());
    assert_eq!(reply.outcome(), "valid");
    assert_eq!(
        (first.calls(), second.requests()[0].target()),
        (0, "/base/v1/chat/completions?api-version=1")
    );
}

#[test]
fn an_answer_must_meet_both_schemas() {
    let upstream = Upstream::parrot();
    let proxy = Proxy::start(&upstream, "contracts.r.schema = 'review.json'");
    let own = asking(&json!({ "properties": { "score": { "minimum": 0.5 } } }));
    let outcome =
        |text: &str| proxy.under("r", &with(own.clone(), "say", text)).outcome().to_owned();
    assert_eq!(
        [GOOD, BAD, r#"{"sentiment": "neutral", "score": 0.1}"#].map(outcome),
        ["valid", "rejected", "rejected"]
    );
}

#[test]
fn a_contract_with_no_schema_lends_its_name_and_settings() {
    let upstream = Upstream::says(&[BAD]);
    let proxy = Proxy::start(&upstream, "contracts.app.attempts = 1");
    let reply = proxy.under("app", &asking(&review()));
    assert_eq!(
        (reply.outcome(), contract_of(&reply), upstream.calls()),
        ("rejected", json!("app"), 1)
    );
    let reply = proxy.under("app", &plain());
    assert_eq!((reply.ending().as_str(), reply.content().as_str()), ("200 skipped no-answer", BAD));
    assert_eq!(upstream.body(1), plain());
}

#[test]
fn json_object_is_held_to_an_object() {
    let proxy = Proxy::start(&Upstream::parrot(), "");
    let request = with(plain(), "response_format", json!({ "type": "json_object" }));
    let outcome = |text: &str| proxy.chat(&with(request.clone(), "say", text)).outcome().to_owned();
    assert_eq!(
        ["{\"a\": 1}", "Here: {'a': 1}", "[1]", "no"].map(outcome),
        ["valid", "repaired", "rejected", "rejected"]
    );
}

#[test]
fn what_cannot_be_judged_is_skipped_unless_a_named_contract_is_enforced() {
    let upstream = Upstream::says(&[BAD]);
    let proxy = Proxy::start(&upstream, "contracts.app = {}\ncontracts.watched.mode = 'observe'");
    for schema in [
        json!({ "type": "nonsense" }),
        json!({ "$ref": "review.json" }),
        json!({ "$ref": format!("{}/s", upstream.url) }),
    ] {
        let request = asking(&schema);
        let before = upstream.calls();
        assert_eq!(proxy.chat(&request).ending(), "200 skipped bad-schema");
        assert_eq!(upstream.body(before), request);
        assert_eq!(proxy.under("watched", &request).ending(), "200 skipped bad-schema");
        assert_eq!(proxy.under("app", &request).ending(), "422 rejected bad-schema");
        assert_eq!(upstream.calls(), before + 2);
    }
}

#[test]
fn the_prompt_follows_the_system_text_and_the_rest_of_the_request_survives() {
    let rest = r#"{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}},{"type":"file","file":{"file_id":"f1"}},{"type":"text","text":"cut \ud83d"}]}],"zeta":1.10,"alpha":1e5,"#;
    let format = format!(r#""response_format":{}}}"#, asking(&review())["response_format"]);
    let request = format!(
        r#"{{"model":"m","messages":[{{"role":"system","content":"Be brief."}},{rest}{format}"#
    );
    let upstream = Upstream::says(&[GOOD]);
    let proxy = Proxy::start(&upstream, "contracts.bare.delivery = 'prompt'");
    for target in [CHAT, CHAT, "/contracts/bare/v1/chat/completions"] {
        assert_eq!(proxy.request(&format!("POST {target}"), &[], &request).outcome(), "valid");
    }
    let sent: Vec<_> = upstream.requests().iter().map(Message::text).collect();
    assert!(sent[0].ends_with(&format!("{rest}{format}")), "{}", sent[0]);
    assert_eq!(sent[0], sent[1]);
    assert!(
        sent[2].contains(rest.trim_end_matches(',')) && !sent[2].contains("response_format"),
        "{}",
        sent[2]
    );

    let prompt = json!(proxy.folder.run(&["render", "review.json"]).stdout.trim()).to_string();
    let (own, injected) =
        (sent[0].find("Be brief.").unwrap(), sent[0].find(prompt.trim_matches('"')).unwrap());
    assert!(own < injected && injected < sent[0].find(rest).unwrap());
}

#[test]
fn formats_and_unknown_keys_follow_the_settings() {
    let schema = json!({ "properties": { "at": { "format": "date-time" } }, "additionalProperties": false, "type": "object" });
    let config = "contracts.strict.schema = 'at.json'\ncontracts.lax = { schema = 'at.json', formats = false, drop_unknown = true }";
    let proxy =
        Folder::new().file("at.json", schema.to_string()).start(&Upstream::parrot(), config);
    let say = |request: Value, text: &str| with(request, "say", text);
    let naive = r#"{"at": "2026-01-02T03:04:05"}"#;
    assert_eq!(proxy.chat(&say(asking(&schema), naive)).outcome(), "valid");
    assert_eq!(proxy.under("strict", &say(plain(), naive)).outcome(), "rejected");
    assert_eq!(
        proxy.under("lax", &say(plain(), r#"{"at": "soon", "x": 1}"#)).answer(),
        json!({ "at": "soon" })
    );
}

#[test]
fn labels_hold_no_values_and_are_capped() {
    let proxy = Proxy::start(
        &Upstream::says(&[r#"{"sentiment": "s3cret", "score": 1, "k3y": 1}"#]),
        "defaults.attempts = 1\ncontracts.app = {}",
    );
    for index in 0..203 {
        let mut request = with(asking(&review()), "model", format!("m{index}"));
        request["response_format"]["json_schema"]["name"] = format!("s{index}").into();
        proxy.chat(&request);
    }
    proxy.under("app", &asking(&review()));
    let count = |label| proxy.metric("shapegate_exchanges_total", &[label]);
    assert_eq!(
        [r#"contract="other""#, r#"model="other""#, r#"contract="app""#].map(count),
        [3.0, 4.0, 1.0]
    );
    for text in [proxy.admin_get("/metrics").text(), proxy.log()] {
        assert!(!text.contains("s3cret") && !text.contains("k3y"), "{text}");
    }
}
