//! Requests that end with the start of the model's turn.

use serde_json::{Value, json};

use crate::kit::{Proxy, Upstream, asking, plain, with};

const CITY: &str = r#"{"city":"Oslo"}"#;

fn prefilled(prefill: &str, is_marked: bool) -> Value {
    let begun = json!({ "role": "assistant", "content": prefill, "prefix": is_marked });
    with(asking(&json!({ "type": "object" })), "messages", json!([plain()["messages"][0], begun]))
}

fn assert_gets(request: &Value, config: &str, said: &[&str], expected: (&str, &str)) {
    for streamed in [false, true] {
        let proxy = Proxy::start(&Upstream::says(said), config);
        let reply = proxy.chat(&with(request.clone(), "stream", streamed));
        assert_eq!(reply.outcome(), expected.0, "{said:?}: {}", reply.text());
        assert_eq!(reply.content(), expected.1, "{said:?}");
    }
}

#[test]
fn a_lead_in_is_the_apps_own_and_is_not_judged() {
    for (prefill, said) in [
        ("```json\n", "{\"city\": \"Oslo\"}\n"),
        ("Here is an example:\n{", r#""city": "Oslo"}"#),
        ("Voici le JSON :", r#" {"city": "Oslo"}"#),
        ("Based on [1], the answer is:", r#" {"city": "Oslo"}"#),
        ("Fill in {city}: {", r#""city": "Oslo"}"#),
        ("<think>\n\n</think>\n\n", CITY),
    ] {
        let config = "[defaults]\nprose = \"reject\"";
        assert_gets(&prefilled(prefill, true), config, &[said], ("valid", said));
    }
}

#[test]
fn a_mended_answer_goes_on_from_the_prefill_and_closes_what_the_model_closed() {
    for (prefill, said, rest) in [
        (r#"{"city": "#, r#""Oslo",}"#, r#""Oslo"}"#),
        ("{\n  \"city\": \"New ", "York\"\n}\n\nEnjoy!", r#"York"}"#),
        (r#"Sure: { "a \" b" :"#, " True}", "true}"),
        ("```json", "\n{'city': 'Oslo'}\n```\nEnjoy!", "\n{\"city\":\"Oslo\"}\n```"),
        ("```json\n{", "\"city\": \"Oslo\"}\n```", "\"city\":\"Oslo\"}\n```"),
        ("<json>", r#"{"city": "Oslo"}</json>"#, r#"{"city":"Oslo"}</json>"#),
        ("<think>\n", r#"North.</think>{"city": "Oslo"}"#, "</think>\n{\"city\":\"Oslo\"}"),
    ] {
        assert_gets(&prefilled(prefill, true), "", &[said], ("repaired", rest));
    }
}

#[test]
fn a_draft_in_reasoning_that_the_prefill_opened_is_no_answer() {
    let said = [r#"{"city":"Rome"}"#, r#"</think>{"city":"Oslo"}"#];
    let rest = format!("</think>\n{CITY}");
    assert_gets(&prefilled("<think>\n", true), "", &said, ("reasked", &rest));
}

#[test]
fn a_model_that_starts_over_is_never_nested_in_the_prefill() {
    let (request, spaced) = (prefilled(r#"{"trip":"#, true), "{\n  \"trip\": 1\n}");
    assert_gets(&request, "", &[spaced], ("valid", spaced));
    assert_gets(&request, "", &[r#"{"day":2,"trip":1}"#, "1}"], ("reasked", "1}"));
}

#[test]
fn an_unmarked_last_message_is_no_prefill() {
    let request = prefilled(r#"{"city": ""#, false);
    assert_gets(&request, "", &[CITY], ("valid", CITY));
    assert_gets(&request, "", &["Sorry, I need more context.", CITY], ("reasked", CITY));
    for said in ["```json\n{\"city\":\"Oslo\"}\n```", "Here it is: {city: 'Oslo'}"] {
        assert_gets(&request, "", &[said], ("repaired", CITY));
    }
}

#[test]
fn a_reply_that_closes_an_unmarked_last_message_is_no_whole_answer() {
    for (begun, said) in
        [(r#"{"city":"Oslo","next":"#, r#"{"city":"Rome"}}"#), (r#"{"stops": ["#, r#"{"a":1}]}"#)]
    {
        assert_gets(&prefilled(begun, false), "", &[said, CITY], ("reasked", CITY));
    }
}

#[test]
fn a_slip_does_not_make_a_new_answer_of_a_reply_that_closes_the_prefill() {
    for (prefill, said, rest) in [
        (r#"{"city":"Rome","next":"#, r#" {"open": True}}"#, r#"{"open":true}}"#),
        (r#"{"stops": ["#, r#"{"city": "}",}]}"#, r#"{"city":"}"}]}"#),
    ] {
        assert_gets(&prefilled(prefill, true), "", &[said], ("repaired", rest));
    }
    let list = asking(&json!({ "type": "array", "items": { "type": "object" } }));
    let request = with(list, "messages", prefilled(r#"[{"a":1},"#, true)["messages"].clone());
    assert_gets(&request, "", &[CITY, "{}]"], ("reasked", "{}]"));
}
