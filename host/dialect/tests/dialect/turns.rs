//! All of the model's turn but the answer survives, in the reply and in a re-ask.

use serde_json::{Value, json};
use shapegate_dialect::{Flow, Kind, Relay, Reply, Settled};

use crate::kit::{Api::*, Part::*, *};

fn completion(message: &Value) -> Value {
    json!({"choices": [{"message": message, "finish_reason": "stop"}]})
}

fn chat(message: &Value) -> Reply {
    whole(Chat).read(&whole(Chat).request(), &completion(message).to_string())
}

fn fed_back(failed: &Reply) -> Value {
    body(&whole(Chat).request().with_feedback(failed, 0, &[]))["messages"][1].clone()
}

fn calls(arguments: &str) -> Value {
    json!([{"id": "a", "function": {"name": "save", "arguments": arguments}}])
}

fn thinking(text: &str) -> Value {
    json!({"type": "thinking", "thinking": [{"type": "text", "text": text}]})
}

#[test]
fn a_chat_message_keeps_whatever_it_holds() {
    let messages = |answer: &str| {
        [
            json!({"content": [thinking("Hm"), {"type": "text", "text": answer}]}),
            json!({"content": [thinking("Hm")], "tool_calls": calls(answer)}),
            json!({"content": "", "reasoning_content": "", "tool_calls": calls(answer)}),
            json!({"content": null, "thinking_blocks": [{"signature": "s"}], "tool_calls": calls(answer)}),
            json!({"content": answer, "name": "Bot", "never_seen": {"a": [1]}, "tool_calls": []}),
        ]
    };
    for (mut came, expected) in messages(r#"{"n":"1"}"#).into_iter().zip(messages("{}")) {
        let first = chat(&came);
        assert_eq!(held(&first, [(0, replaced("{}"))]), completion(&expected).to_string());
        came["role"] = json!("assistant");
        assert_eq!(fed_back(&first), came);
    }
}

#[test]
fn deltas_are_joined_whatever_they_are_called() {
    let block =
        |text, signature| json!([{"type": "thinking", "thinking": text, "signature": signature}]);
    let deltas = [
        json!({"content": [thinking("H")], "thinking_blocks": block("a", ""), "reasoning_text": "ha", "channel": "analysis", "mode": "x"}),
        json!({"content": [thinking("m")], "thinking_blocks": block("b", "s"), "reasoning_text": "ha", "reasoning_content": "", "mode": "x"}),
        json!({"content": "{"}),
        json!({"content": "}"}),
    ];
    let came = events(&deltas.map(|delta| json!({"choices": [{"delta": delta}]})));
    let failed = stream(Chat).read(&stream(Chat).request(), &(came + "data: [DONE]\n\n"));
    let content = json!([thinking("Hm"), {"type": "text", "text": "{}"}]);
    assert_eq!(
        fed_back(&failed),
        json!({"role": "assistant", "content": content, "thinking_blocks": block("ab", "s"), "reasoning_text": "haha", "reasoning_content": "", "mode": "x"})
    );
}

#[test]
fn empty_placeholders_are_no_calls() {
    let empty = json!({"name": "", "arguments": ""});
    let message = |text| json!({"content": text, "function_call": empty, "tool_calls": null});
    let first = chat(&message("x"));
    assert_eq!(first.answers()[0].kind, Kind::Text);
    assert_eq!(held(&first, [(0, replaced("{}"))]), completion(&message("{}")).to_string());
    assert_eq!(fed_back(&first), json!({"role": "assistant", "content": "x"}));

    let message = |arguments| {
        let mut calls = calls(arguments);
        calls[0]["custom"] = json!({"name": "", "input": ""});
        json!({"function_call": empty, "tool_calls": calls})
    };
    assert_eq!(
        held(&chat(&message("x")), [(0, replaced("{}"))]),
        completion(&message("{}")).to_string()
    );
}

#[test]
fn a_call_without_arguments_is_a_call_and_goes_back_with_an_empty_object() {
    for function in [
        json!({"name": "save"}),
        json!({"name": "save", "arguments": null}),
        json!({"name": "save", "arguments": "null"}),
    ] {
        let first = chat(&json!({"tool_calls": [{"id": "a", "function": function}]}));
        assert_eq!(first.answers()[0].kind, Kind::Call("save".into()));
        assert_eq!(fed_back(&first)["tool_calls"], calls("{}"));
    }
}

#[test]
fn a_chunk_that_loses_its_text_keeps_what_else_it_says() {
    let says = |text, key: &str, more| json!({"candidates": [{"content": {"parts": [{"text": text}]}, key: more}]});
    let came = [says("a", "urlContextMetadata", "seen"), says("b", "finishReason", "STOP")];
    let first = stream(Gemini).read(&stream(Gemini).request(), &events(&came));
    let sent = held(&first, [(0, replaced("{}"))]);
    assert!(sent.contains("seen") && stream(Gemini).see(&sent).text() == "{}", "{sent}");
}

#[test]
fn a_final_copy_of_prose_may_differ_but_a_judged_text_is_the_same_in_both() {
    let (wire, request) = (stream(Responses), stream(Responses).tool_request(false));
    let with_copy = |parts: &[Part<'_>], old, new| {
        let mut script = wire.script(parts, false);
        *script.last_mut().unwrap() = script.last().unwrap().replace(old, new);
        script.concat()
    };
    let came = with_copy(&[Text("Wait <x>"), Call("save", "{}")], "Wait <x>", "Wait");
    assert_eq!(held(&wire.read(&request, &came), [(1, Settled::AsItCame)]), came);
    let first = wire.read(&request, &with_copy(&[Text("[1]")], "[1]", "[2]"));
    assert_eq!(wire.see(&held(&first, [(0, Settled::AsItCame)])).texts, ["[1]"]);
}

#[test]
fn ollamas_unclosed_message_and_shared_index_pass_and_can_be_mended() {
    let (wire, request) = (stream(Responses), stream(Responses).tool_request(false));
    let script = wire.script(&[Text("Wait"), Call("save", "{}")], false).into_iter();
    let open = script.filter(|event| !(event.contains(".done") && event.contains("item0")));
    let came = open.collect::<String>().replace(r#""output_index":1"#, r#""output_index":0"#);
    let first = wire.read(&request, &came);
    assert_eq!(held(&first, [(1, Settled::AsItCame)]), came);
    let mended = wire.read(&request, &held(&first, [(1, replaced(r#"{"n":1}"#))]));
    assert_eq!([0, 1].map(|at| &*mended.answers()[at].text), ["Wait", r#"{"n":1}"#]);
}

#[test]
fn a_block_that_anthropic_takes_back_is_no_answer() {
    let wire = stream(Anthropic);
    let request =
        wire.request_with(json!({"fallbacks": "default", "resumption": {"type": "enabled"}}));
    for parts in [[Call("save", r#"{"a":1}"#), Call("save", "{}")], [Text("{"), Text("{}")]] {
        let came = (wire.script(&parts, false).concat())
            .replacen(r#""content_block_stop","#, r#""content_block_stop","incomplete":true,"#, 1)
            .replace(r#""index":1"#, r#""index":0"#);
        let first = wire.read(&request, &came);
        assert!(matches!(first.answers(), [only] if only.text == "{}"), "{:?}", first.answers());
        assert_eq!(held(&first, [(0, Settled::AsItCame)]), came);
        let mut relay = Relay::new(&first, Flow::Hold);
        relay.settle(0, replaced(r#"{"n":1}"#));
        let sent = text(relay.finish(&first, &[], None));
        assert!(sent.contains(r#"{\"n\":1}"#) && !sent.contains(r#""index":1"#), "{sent}");
    }
}
