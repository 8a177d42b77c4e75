//! What real providers do, through the binary.

use serde_json::{Value, json};

use crate::kit::{
    BAD, GOOD, Message, Proxy, Script, Upstream, asking, chunk, completion, parse, plain, review,
    with,
};

const RESPONSES: &str = "/v1/responses";

fn ok(body: &Value) -> Script {
    Script::json(200, body)
}

fn exchange(scripts: impl Into<Vec<Script>>, target: &str, body: &Value) -> (Message, Upstream) {
    let upstream = Upstream::plays(scripts);
    (Proxy::start(&upstream, "").post(target, body), upstream)
}

fn chat(scripts: impl Into<Vec<Script>>, body: &Value) -> (Message, Upstream) {
    exchange(scripts, "/openai/v1/chat/completions", body)
}

fn offering() -> Value {
    let function = json!({ "name": "rate", "parameters": review() });
    with(plain(), "tools", json!([{ "type": "function", "function": function }]))
}

fn calling(id: &str, arguments: &str, finish: &str) -> Value {
    let call = json!({ "id": id, "type": "function", "function": { "name": "rate", "arguments": arguments } });
    completion(json!({ "content": null, "tool_calls": [call] }), finish)
}

fn message(reply: &Message) -> Value {
    reply.json()["choices"][0]["message"].clone()
}

fn groq(code: &str, generated: &str) -> Value {
    json!({ "error": { "message": "Failed", "code": code, "failed_generation": generated } })
}

fn response(id: &str, item: &Value) -> Value {
    json!({ "id": id, "status": "completed", "output": [item] })
}

fn said(text: &str) -> Value {
    json!({ "type": "message", "id": "msg", "content": [{ "type": "output_text", "text": text }] })
}

fn format(schema: &Value) -> Value {
    json!({ "format": { "type": "json_schema", "name": "Review", "schema": schema } })
}

#[test]
fn the_prompt_makes_no_system_text() {
    let (_, upstream) =
        chat([ok(&completion(json!({ "content": GOOD }), "stop"))], &asking(&review()));
    let sent = &upstream.body(0)["messages"];
    assert!(sent[0]["role"] == "user" && sent[1].is_null() && sent.to_string().contains("score"));

    let request = json!({ "model": "m", "input": "Hi", "text": format(&review()) });
    let (_, upstream) = exchange([ok(&response("r", &said(GOOD)))], RESPONSES, &request);
    let sent = upstream.body(0);
    assert!(sent.get("instructions").is_none() && sent["input"].to_string().contains("score"));
}

#[test]
fn an_answer_repeats_the_prefill_exactly_when_the_provider_did() {
    let begun = json!({ "role": "assistant", "content": "{", "prefix": true });
    let request = with(asking(&review()), "messages", json!([plain()["messages"][0], begun]));
    let loose = GOOD.replace("0.9", r#""0.9""#);
    for (answers, outcome, lacks) in [
        (vec![GOOD], "valid", ""),
        (vec![&*loose], "repaired", ""),
        (vec![BAD, GOOD], "reasked", ""),
        (vec![&loose[1..]], "repaired", "{"),
    ] {
        let reply = Proxy::start(&Upstream::says(&answers), "").chat(&request);
        assert_eq!(reply.outcome(), outcome);
        assert_eq!(parse(&[lacks, &reply.content()].concat()), parse(GOOD));
    }
}

#[test]
fn text_is_judged_beside_an_empty_call_and_under_an_unknown_reason() {
    let empty = json!({ "name": "", "arguments": "" });
    let says = |text| ok(&completion(json!({ "content": text, "function_call": empty }), "done"));
    let (reply, _) = chat([says(BAD), says(GOOD)], &asking(&review()));
    assert_eq!((reply.outcome(), reply.answer()), ("reasked", parse(GOOD)));
}

#[test]
fn a_call_that_openrouter_cut_off_is_left_out() {
    let mut cut = calling("a", &GOOD[..20], "tool_calls");
    cut["choices"][0]["native_finish_reason"] = json!("max_output_tokens");
    let (reply, upstream) = chat([ok(&cut)], &offering());
    assert_eq!((reply.status(), reply.outcome(), upstream.calls()), (200, "truncated", 1));
    assert_eq!(reply.json()["choices"][0]["finish_reason"], "length");
    assert_eq!(message(&reply), json!({ "role": "assistant", "content": "" }));
}

#[test]
fn an_error_inside_a_choice_reaches_the_app() {
    let mut failed = completion(json!({ "content": "" }), "error");
    failed["choices"][0]["error"] = json!({ "code": 429, "message": "Slow down" });
    let (reply, upstream) = chat([ok(&failed)], &asking(&review()));
    assert_eq!((reply.outcome(), reply.json(), upstream.calls()), ("skipped", failed, 1));
}

#[test]
fn a_failed_generation_is_mended_or_asked_for_again() {
    let failed = groq("json_validate_failed", &GOOD.replace('}', ",}"));
    for streamed in [false, true] {
        let request = with(asking(&review()), "stream", streamed);
        let (reply, _) = chat([Script::json(400, &failed)], &request);
        assert_eq!((reply.status(), reply.outcome()), (200, "repaired"));
        assert_eq!(parse(&reply.content()), parse(GOOD));
    }

    let failed = groq("tool_use_failed", &format!("<function=rate>{BAD}</function>"));
    let good = calling("real", GOOD, "tool_calls");
    let (reply, upstream) = chat([Script::json(400, &failed), ok(&good)], &offering());
    assert_eq!((reply.outcome(), &reply.json()["id"]), ("reasked", &good["id"]));
    assert_eq!(message(&reply), good["choices"][0]["message"]);
    assert!(upstream.body(1)["messages"][2]["content"].to_string().contains("score"));
}

#[test]
fn after_a_parse_error_the_model_is_asked_again() {
    let failed = json!({ "error": { "message": "Failed to parse input at pos 3: <tool" } });
    let good = calling("real", GOOD, "tool_calls");
    let (reply, upstream) = chat([Script::json(500, &failed), ok(&good)], &offering());
    assert_eq!((reply.status(), upstream.calls()), (200, 2), "{}", reply.text());
    assert_eq!(message(&reply), good["choices"][0]["message"]);

    let (reply, _) = chat(
        [Script::json(500, &failed), ok(&completion(json!({ "content": "Which one?" }), "stop"))],
        &offering(),
    );
    assert_eq!((reply.outcome(), &*reply.content()), ("reasked", "Which one?"));
}

#[test]
fn a_failed_generation_inside_a_stream_is_mended_after_the_reasoning_has_left() {
    let loose = GOOD.replace("0.9", r#""0.9""#);
    let failed = groq("tool_use_failed", &format!(r#"{{"name":"rate","arguments":{loose}}}"#));
    let thought = chunk(json!({ "role": "assistant", "reasoning": "Hm" }), None);
    let script = Script::stream().event(thought).event(failed);
    let (reply, _) = chat([script.finish("stop")], &with(offering(), "stream", true));
    let last = reply.events().pop().unwrap();
    let call = &last["choices"][0]["delta"]["tool_calls"][0]["function"];
    assert_eq!(parse(call["arguments"].as_str().unwrap()), parse(GOOD), "{}", reply.text());
    assert_eq!(last["shapegate"]["outcome"], "repaired");
}

#[test]
fn a_format_that_the_conversation_sets_is_enforced_and_a_prewarm_has_no_answer() {
    let update = json!({ "type": "configuration_update", "text": format(&review()) });
    let stale = format(&json!({ "required": ["other"] }));
    let request = json!({ "model": "m", "text": stale, "input": [update, plain()["messages"][0]] });
    let answers = [BAD, GOOD].map(|text| ok(&response("r", &said(text))));
    assert_eq!(exchange(answers, RESPONSES, &request).0.outcome(), "reasked");

    let request = with(request, "prompt_cache_options", json!({ "prewarm": true }));
    let empty = json!({ "status": "completed", "output": [] });
    let (reply, upstream) = exchange([ok(&empty)], RESPONSES, &request);
    assert_eq!((reply.outcome(), reply.json(), upstream.calls()), ("skipped", empty, 1));
}

#[test]
fn a_call_that_first_comes_on_a_reask_can_be_answered_in_the_next_request() {
    let tool = json!({ "type": "function", "name": "rate", "parameters": review() });
    let request =
        json!({ "model": "m", "input": "Hi", "tools": [tool], "tool_choice": "required" });
    let call = json!({ "type": "function_call", "id": "fc", "call_id": "real", "name": "rate", "arguments": GOOD });
    let answers = [response("first", &said("Sure")), response("second", &call)];
    let (reply, upstream) = exchange(answers.each_ref().map(ok), RESPONSES, &request);
    assert_eq!((&reply.json()["id"], &reply.json()["output"]), (&json!("second"), &json!([call])));
    assert_ne!(upstream.body(1)["store"], false);
}

#[test]
fn a_responses_stream_that_fails_ends_with_a_cause_that_codex_does_not_retry() {
    let prose = said("Let me see");
    let call = json!({ "type": "function_call", "id": "fc", "call_id": "c", "name": "rate", "arguments": BAD });
    let done = json!({ "id": "r", "status": "completed", "output": [prose, call] });
    let events = [
        json!({ "type": "response.created", "response": { "id": "r" } }),
        json!({ "type": "response.output_item.done", "output_index": 0, "item": prose }),
        json!({ "type": "response.output_item.done", "output_index": 1, "item": call }),
        json!({ "type": "response.completed", "response": done }),
    ];
    let body: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
    let script = Script::http(200, "content-type: text/event-stream\r\n", body);
    let tool = json!({ "type": "function", "name": "rate", "parameters": review() });
    let request = json!({ "model": "m", "input": "Hi", "tools": [tool], "stream": true });
    let last = exchange([script], RESPONSES, &request).0.events().pop().unwrap();
    let (kind, error) = (&last["type"], &last["response"]["error"]);
    assert_eq!((kind, &error["code"]), (&json!("response.failed"), &json!("invalid_prompt")));
    assert!(error["message"].to_string().contains("/score"), "{last}");
}

#[test]
fn gemini_gets_the_prompt_only_for_what_the_request_does_not_say() {
    let content = json!({ "role": "model", "parts": [{ "text": GOOD }] });
    let reply = json!({ "candidates": [{ "content": content, "finishReason": "STOP" }] });
    let upstream = Upstream::plays([Script::json(200, &reply)]);
    let proxy = Proxy::start(&upstream, "contracts.review.schema = 'review.json'");
    let plain = json!({ "contents": [{ "role": "user", "parts": [{ "text": "Nice shoes" }] }] });
    let asking = |schema: Value| {
        let config =
            json!({ "responseMimeType": "application/json", "responseJsonSchema": schema });
        with(plain.clone(), "generationConfig", config)
    };
    let cases = [
        ("", asking(review()), false),
        ("/contracts/review", asking(review()), false),
        ("/contracts/review", asking(json!({ "type": "object" })), true),
        ("/contracts/review", plain.clone(), true),
    ];
    for (index, (prefix, body, is_prompted)) in cases.into_iter().enumerate() {
        let reply = proxy.post(&format!("{prefix}/v1beta/models/m:generateContent"), &body);
        assert_eq!(reply.header("x-shapegate-outcome"), Some("valid"));
        let sent = upstream.body(index);
        assert_eq!(sent["generationConfig"], body["generationConfig"]);
        assert_eq!(sent.to_string().contains("Respond in JSON"), is_prompted, "{sent}");
    }
}

#[test]
fn the_prompt_goes_beside_content_that_is_one_block() {
    let block = json!({ "type": "text", "text": "Hi" });
    let messages = json!([{ "role": "user", "content": block }]);
    let upstream = Upstream::says(&["{}"]);
    Proxy::start(&upstream, "").chat(&with(asking(&review()), "messages", messages));
    let content = &upstream.body(0)["messages"][0]["content"];
    assert_eq!((&content[0], &content[1]["type"]), (&block, &json!("text")));
}
