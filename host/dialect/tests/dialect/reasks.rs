use serde_json::{Value, json};
use shapegate_dialect::{Instruction, Reply, Request};

use crate::kit::{Api::*, Part::*, *};

/// What a re-ask adds to a conversation of one message.
fn added(request: &Request, failed: &Reply, place: usize) -> Value {
    let sent = body(&request.again(None).with_feedback(failed, 0, &[(place, "Fix".into())]));
    let turns =
        ["messages", "input", "contents"].iter().find_map(|key| sent[key].as_array()).unwrap();
    turns[1..].into()
}

#[test]
fn every_call_gets_a_result_and_reasoning_is_echoed() {
    let not_run = "This call was not run, because another part of the same turn was not valid. Send all the calls of that turn again.";
    for wire in wires(&WITH_TOOLS) {
        let calls = [("id1", not_run), ("id2", "Fix")];
        let each = |make: &dyn Fn(&str, &str) -> Value| {
            calls.map(|(id, result)| make(id, result)).to_vec()
        };
        let after =
            |first: Value, make: &dyn Fn(&str, &str) -> Value| [vec![first], each(make)].concat();
        let expected = match wire.api {
            Chat => {
                let calls = each(
                    &|id, _| json!({"id": id, "type": "function", "function": {"name": "save", "arguments": "{}"}}),
                );
                let turn = json!({"role": "assistant", "content": null, "reasoning_content": "Hm", "tool_calls": calls});
                after(
                    turn,
                    &|id, result| json!({"role": "tool", "tool_call_id": id, "content": result}),
                )
            }
            Responses => {
                let thought = json!({"type": "reasoning", "id": "item0", "summary": [{"text": "Hm"}], "encrypted_content": "sealed"});
                let turn = after(
                    thought,
                    &|id, _| json!({"type": "function_call", "id": id.replace("id", "item"), "call_id": id, "name": "save", "arguments": "{}"}),
                );
                [turn, each(&|id, result| json!({"type": "function_call_output", "call_id": id, "output": result}))].concat()
            }
            Anthropic => {
                let thought = json!({"type": "thinking", "thinking": "Hm", "signature": "sealed"});
                let turn = after(
                    thought,
                    &|id, _| json!({"type": "tool_use", "id": id, "name": "save", "input": {}}),
                );
                let results = each(
                    &|id, result| json!({"type": "tool_result", "tool_use_id": id, "content": result, "is_error": true}),
                );
                vec![
                    json!({"role": "assistant", "content": turn}),
                    json!({"role": "user", "content": results}),
                ]
            }
            Gemini | GeminiList => {
                let thought = json!({"text": "Hm", "thought": true, "thoughtSignature": "sealed"});
                let turn = after(
                    thought,
                    &|id, _| json!({"functionCall": {"id": id, "name": "save", "args": {}}}),
                );
                let results = each(
                    &|id, result| json!({"functionResponse": {"id": id, "name": "save", "response": {"error": result}}}),
                );
                vec![
                    json!({"role": "model", "parts": turn}),
                    json!({"role": "user", "parts": results}),
                ]
            }
            Interactions => {
                let thought = json!({"type": "thought", "summary": [{"type": "text", "text": "Hm"}], "signature": "sealed"});
                let turn = after(
                    thought,
                    &|id, _| json!({"type": "function_call", "id": id, "name": "save", "arguments": {}}),
                );
                [turn, each(&|id, result| json!({"type": "function_result", "call_id": id, "name": "save", "result": result, "is_error": true}))].concat()
            }
            _ => {
                let calls =
                    each(&|id, _| json!({"id": id, "function": {"name": "save", "arguments": {}}}));
                let turn = json!({"role": "assistant", "thinking": "Hm", "content": "", "tool_calls": calls});
                after(
                    turn,
                    &|id, result| json!({"role": "tool", "tool_name": "save", "tool_call_id": id, "content": result}),
                )
            }
        };
        let request = wire.tool_request(false);
        let failed = wire.reply(&request, &[Think("Hm"), Call("save", "{}"), Call("save", "{}")]);
        assert_eq!(added(&request, &failed, 1), json!(expected), "{wire:?}");
    }
}

#[test]
fn a_failed_text_is_echoed_but_an_empty_turn_and_trailing_reasoning_are_not() {
    for wire in wires(&WITH_TOOLS) {
        let request = wire.request();
        let turns = added(&request, &wire.reply(&request, &[Text("Oops"), Think("Hm")]), 0);
        assert!(
            turns[0].to_string().contains("Oops") && turns[1].to_string().contains("Fix"),
            "{wire:?}: {turns}"
        );
        assert_eq!(
            turns.to_string().contains("Hm"),
            !matches!(wire.api, Responses | Anthropic | Interactions),
            "{wire:?}"
        );
        assert_eq!(
            added(&request, &wire.reply(&request, &[Think("Hm"), Text(" ")]), 0),
            json!([turns[1]]),
            "{wire:?}"
        );
    }
    let request = whole(Generate).request();
    let sent = request.with_feedback(
        &whole(Generate).reply(&request, &[Text("Oops")]),
        0,
        &[(0, "Fix".into())],
    );
    assert_eq!(body(&sent)["prompt"], "Hi\n\nYour last answer was:\nOops\n\nFix");
}

#[test]
fn arguments_that_were_stopped_early_go_back_inside_an_object() {
    for wire in streams(&[Chat, Responses, Anthropic, Interactions]) {
        let request = wire.tool_request(false);
        let mut failed = wire.start(&request);
        for frame in wire.script(&[Call("save", r#"{"n":"long enough"}"#)], false) {
            if failed.answers().first().is_none_or(|call| call.text.is_empty()) {
                push(&mut failed, &frame);
            }
        }
        let turns = added(&request, &failed, 0).to_string();
        assert!(
            turns.contains("invalid_arguments") && turns.matches("id0").count() == 2,
            "{wire:?}: {turns}"
        );
    }
}

#[test]
fn feedback_on_a_hidden_call_is_its_result() {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let request = whole(Chat)
        .request()
        .instructed(Instruction::Tool { name: "hidden", schema: &schema })
        .unwrap();
    let turns = added(&request, &whole(Chat).reply(&request, &[Call("hidden", "{}")]), 0);
    assert_eq!(turns[1], json!({"role": "tool", "tool_call_id": "id0", "content": "Fix"}));
}

#[test]
fn a_prefill_is_echoed_with_its_rest_and_asked_for_again() {
    let prefill = json!({"role": "assistant", "content": "{\"n\":", "prefix": true});
    for wire in [Chat, Anthropic, Ollama].map(whole) {
        let request =
            wire.request_with(json!({"messages": [{"role": "user", "content": "Hi"}, prefill]}));
        assert_eq!(request.ask().prefill, "{\"n\":");
        let turns = added(&request, &wire.reply(&request, &[Text("x}")]), 0);
        assert!(
            turns[0].to_string().contains(r#""{\"n\":x}""#)
                && turns[1]["role"] == "user"
                && turns[2] == prefill,
            "{turns}"
        );
    }
    assert_eq!(
        whole(Chat)
            .request_with(json!({"messages": [{"role": "assistant", "content": "Old"}]}))
            .ask()
            .prefill,
        ""
    );
}

#[test]
fn reasoning_that_an_unstored_request_cannot_find_is_left_out_with_the_ids() {
    let (wire, request) = (whole(Responses), whole(Responses).request());
    let came = wire
        .script(&[Think("Hm"), Call("save", "{}")], false)
        .concat()
        .replace("\"sealed\"", "null");
    let turns = added(&request, &wire.read(&request, &came), 0);
    assert_eq!(
        (&turns[0]["type"], &turns[0]["id"], &turns[1]["call_id"]),
        (&json!("function_call"), &Value::Null, &json!("id1"))
    );
    let stored = wire.read(&request, &came.replacen('{', r#"{"store":true,"#, 1));
    let sent = body(&request.again(None).with_feedback(&stored, 0, &[]));
    assert_eq!((&sent["input"][1]["id"], &sent["store"]), (&json!("item0"), &json!(true)));
}

#[test]
fn a_reask_is_one_unstored_candidate_on_the_model_that_is_given() {
    let vertex = "/v1/projects/p/locations/l/publishers/anthropic/models";
    for (target, sent, new_target, expected) in [
        (
            "/chat/completions",
            json!({"n": 3, "store": true, "seed": 1}),
            "/chat/completions",
            json!({"store": false, "seed": 1, "model": "big"}),
        ),
        (
            "/openai/deployments/d/chat/completions?v=1",
            json!({}),
            "/openai/deployments/big/chat/completions?v=1",
            json!({"model": "big"}),
        ),
        (
            "/v1/responses",
            json!({"previous_response_id": "r"}),
            "/v1/responses",
            json!({"previous_response_id": "r", "store": false, "model": "big"}),
        ),
        (
            &format!("{vertex}/m@1:rawPredict"),
            json!({}),
            &format!("{vertex}/big:rawPredict"),
            json!({}),
        ),
        (
            "/v1/models/m:generateContent?key=k",
            json!({"generation_config": {"candidate_count": 2}}),
            "/v1/models/big:generateContent?key=k",
            json!({}),
        ),
    ] {
        let again = parse(target, &sent.to_string()).again(Some("big"));
        assert_eq!((again.target(), body(&again)), (new_target, expected));
        assert_eq!(
            (&*again.ask().model, again.ask().candidates, again.ask().stored),
            ("big", 1, false)
        );
    }
}
