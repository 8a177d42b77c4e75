//! Nothing is completed unless the reply says that the model stopped by itself.

use serde_json::{Value, json};

use crate::kit::{Proxy, Script, Upstream, asking, call, chunk, completion, plain, tool, with};

const OPEN: &str = r#"{"city":"Oslo""#;

fn outcome(target: &str, request: &Value, reply: &Value) -> String {
    let reply = reply.clone();
    let upstream = Upstream::new(move |_, _| Script::json(200, &reply));
    Proxy::start(&upstream, "").post(target, request).outcome().into()
}

fn chat(request: &Value, reply: &Value) -> String {
    outcome("/v1/chat/completions", request, reply)
}

fn object() -> Value {
    json!({ "type": "object", "properties": { "city": { "type": "string" } } })
}

fn offering() -> Value {
    with(plain(), "tools", json!([tool("clear", &object())]))
}

fn clearing(arguments: &str, finish: &str) -> Value {
    completion(json!({ "tool_calls": [call(0, "a", ("clear", arguments))] }), finish)
}

#[test]
fn arguments_are_empty_only_after_a_normal_stop() {
    for (arguments, finish, expected) in [
        ("", "tool_calls", "repaired"),
        ("", "", "rejected"),
        ("", "repetition", "rejected"),
        ("{}", "length", "truncated"),
    ] {
        let request = with(offering(), "stop", "Observation:");
        assert_eq!(chat(&request, &clearing(arguments, finish)), expected, "{finish}");
    }
}

#[test]
fn a_tool_without_parameters_has_no_arguments_to_lose() {
    let request = with(
        plain(),
        "tools",
        json!([tool(
            "clear",
            &json!({ "type": "object", "properties": {}, "additionalProperties": false })
        )]),
    );
    assert_eq!(chat(&request, &clearing("", "")), "repaired");
}

#[test]
fn usage_shows_a_token_limit_that_the_finish_hides() {
    let using = |reply, tokens: u32| with(reply, "usage", json!({ "completion_tokens": tokens }));
    let request = with(offering(), "max_tokens", 9);
    for arguments in ["", "{}", OPEN] {
        assert_eq!(chat(&request, &using(clearing(arguments, "tool_calls"), 9)), "truncated");
    }
    assert_eq!(chat(&request, &using(clearing(OPEN, "tool_calls"), 8)), "repaired");

    let request = with(asking(&json!({ "type": "integer" })), "max_tokens", 2);
    assert_eq!(chat(&request, &using(completion(json!({ "content": "4" }), "stop"), 2)), "valid");
}

#[test]
fn another_cause_in_the_choice_outranks_a_normal_finish() {
    for (key, cause, expected) in [
        ("native_finish_reason", json!("completed"), "repaired"),
        ("native_finish_reason", json!("SAFETY"), "skipped"),
        ("native_finish_reason", json!("MALFORMED_FUNCTION_CALL"), "rejected"),
        ("native_finish_reason", json!("OTHER"), "rejected"),
        ("provider_specific_fields", json!({ "native_finish_reason": "MAX_TOKENS" }), "rejected"),
        ("provider_specific_fields", json!({ "native_finish_reason": "STOP" }), "repaired"),
        ("stop_reason", json!("\n\n"), "rejected"),
        ("stop_reason", json!(154_827), "repaired"),
        ("stop_reason", json!("<|im_end|>"), "repaired"),
        ("matched_stop", json!("</s>"), "repaired"),
        ("matched_stop", json!(2), "repaired"),
        ("matched_stop", json!("\n\n"), "rejected"),
        ("matched_stop", json!("NaN happened"), "rejected"),
        ("native_finish_reason", json!("normal"), "repaired"),
        ("native_finish_reason", json!("FinishReason.STOP"), "repaired"),
    ] {
        let mut reply = completion(json!({ "content": OPEN }), "stop");
        reply["choices"][0][key] = cause.clone();
        assert_eq!(chat(&asking(&object()), &reply), expected, "{cause}");
    }
    let request = with(asking(&object()), "stop_token_ids", json!([11]));
    assert_eq!(chat(&request, &completion(json!({ "content": OPEN }), "stop")), "rejected");
}

#[test]
fn the_token_limit_cuts_a_hidden_call_off_as_it_does_any_other() {
    let format = json!({ "format": { "type": "json_schema", "schema": object() } });
    let request = with(plain(), "output_config", format);
    for (reason, expected) in [("max_tokens", "rejected"), ("tool_use", "valid")] {
        let upstream = Upstream::new(move |_, _| {
            let call = json!({ "type": "tool_use", "id": "a", "name": "respond", "input": { "city": "Oslo" } });
            Script::json(200, &json!({ "content": [call], "stop_reason": reason }))
        });
        let proxy = Proxy::start(&upstream, "defaults.delivery = 'tool'");
        assert_eq!(proxy.post("/v1/messages", &request).outcome(), expected);
    }
    for (arguments, expected) in [("{}", "rejected"), (r#"{"city":"Oslo"}"#, "repaired")] {
        let upstream = Upstream::new(move |_, _| Script::json(200, &clearing(arguments, "length")));
        let proxy = Proxy::start(&upstream, "defaults.delivery = 'tool'");
        assert_eq!(proxy.chat(&asking(&object())).outcome(), expected);
    }
}

#[test]
fn an_incomplete_item_is_cut_off_whatever_its_response_says() {
    let tool = json!({ "type": "function", "name": "clear", "parameters": object() });
    let item = json!({ "type": "function_call", "name": "clear", "arguments": "", "status": "incomplete" });
    let request = json!({ "model": "m", "input": "Hi", "tools": [tool] });
    let reply = json!({ "status": "completed", "output": [item] });
    assert_eq!(outcome("/v1/responses", &request, &reply), "truncated");
}

#[test]
fn a_refusal_beside_whole_json_is_a_refusal() {
    let text = json!({ "type": "text", "text": "{}" });
    let content = json!([text, { "type": "refusal", "refusal": "No." }]);
    let reply = completion(json!({ "content": content }), "stop");
    assert_eq!(chat(&asking(&object()), &reply), "skipped");

    let request = with(plain(), "response_format", json!({ "type": "json_object" }));
    let reply = json!({ "finish_reason": "ERROR_TOXIC", "message": { "content": [text] } });
    assert_eq!(outcome("/v2/chat", &request, &reply), "skipped");
}

#[test]
fn usage_at_the_limit_counts_in_any_dialect() {
    let format =
        json!({ "format": { "type": "json_schema", "schema": { "type": ["object", "integer"] } } });
    let request = with(with(plain(), "output_config", format), "max_tokens", 50);
    for (text, used, expected) in [
        (OPEN, 50, "rejected"),
        (OPEN, 49, "repaired"),
        ("12", 50, "rejected"),
        ("{}", 50, "valid"),
    ] {
        let content = json!([{ "type": "text", "text": text }]);
        let reply = json!({ "content": content, "stop_reason": "end_turn", "usage": { "output_tokens": used } });
        assert_eq!(outcome("/v1/messages", &request, &reply), expected, "{text} {used}");
    }
}

#[test]
fn a_later_normal_finish_does_not_erase_a_cause() {
    for (cause, expected) in
        [("length", "rejected"), ("content_filter", "skipped"), ("stop", "repaired")]
    {
        let upstream = Upstream::new(move |_, _| {
            Script::stream().text(OPEN).event(chunk(json!({}), Some(cause))).finish("stop")
        });
        let reply = Proxy::start(&upstream, "").chat(&with(asking(&object()), "stream", true));
        assert_eq!(reply.outcome(), expected);
    }
}

#[test]
fn the_copy_of_the_text_in_a_last_chunk_is_the_good_answer() {
    let (bad, good) = (r#"{"city":[]}"#, r#"{"city":"Oslo"}"#);
    for config in ["", "defaults.stream = 'live'"] {
        let mut last = chunk(json!({}), Some("stop"));
        last["choices"][0]["message"] = json!({ "role": "assistant", "content": bad });
        let first = Script::stream().text(bad).event(last).event("[DONE]").raw("0\r\n\r\n");
        let upstream = Upstream::plays([first, Script::stream().text(good).finish("stop")]);
        let reply = Proxy::start(&upstream, config).chat(&with(asking(&object()), "stream", true));
        let events = reply.events();
        let copies = events.iter().filter_map(|it| it["choices"][0]["message"]["content"].as_str());
        assert_eq!(copies.collect::<Vec<_>>(), [good], "{}", reply.text());
    }
}

#[test]
fn a_guardrail_on_invoke_model_is_a_refusal() {
    let format = json!({ "format": { "type": "json_schema", "schema": object() } });
    let request = with(with(plain(), "output_config", format), "anthropic_version", "v");
    for (action, expected) in [("INTERVENED", "skipped"), ("NONE", "valid")] {
        let content = json!([{ "type": "text", "text": "{}" }]);
        let reply = json!({ "content": content, "stop_reason": "end_turn", "amazon-bedrock-guardrailAction": action });
        assert_eq!(outcome("/model/m/invoke", &request, &reply), expected);
    }
}
