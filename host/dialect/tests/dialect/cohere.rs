//! Cohere's plans, citations and numbering.

use serde_json::{Value, json};
use shapegate_dialect::{Ending, Flow, Instruction, Relay, Reply, Request, Settled};

use crate::{
    disorder::no_order_lets_an_old_answer_through,
    kit::{body, events, held, parse, push, replaced, text},
};

fn request(mut more: Value) -> Request {
    more["messages"] = json!([{"role": "user", "content": {"type": "text", "text": "Hi"}}]);
    parse("/v2/chat", &more.to_string())
}

fn streamed(choice: Option<&str>) -> Request {
    request(
        json!({"stream": true, "tools": [{"function": {"name": "save"}}], "tool_choice": choice}),
    )
}

fn event(kind: &str, index: usize, message: Value) -> Value {
    json!({"type": kind, "index": index, "delta": {"message": message}})
}

fn block(index: usize, kind: &str, text: &str) -> Vec<Value> {
    vec![
        event("content-start", index, json!({"content": {"type": kind, kind: ""}})),
        event("content-delta", index, json!({"content": {kind: text}})),
        json!({"type": "content-end", "index": index}),
    ]
}

fn call(index: usize, id: &str, arguments: &str) -> Vec<Value> {
    let begun = json!({"id": id, "function": {"name": "save", "arguments": ""}});
    vec![
        event("tool-call-start", index, json!({"tool_calls": begun})),
        event(
            "tool-call-delta",
            index,
            json!({"tool_calls": {"function": {"arguments": arguments}}}),
        ),
        json!({"type": "tool-call-end", "index": index}),
    ]
}

fn plan() -> Vec<Value> {
    ["I ", "will."].map(|words| event("tool-plan-delta", 0, json!({"tool_plan": words}))).into()
}

fn stream(blocks: &[Vec<Value>], reason: &str) -> Vec<Value> {
    let end = json!({"type": "message-end", "delta": {"finish_reason": reason}});
    [vec![json!({"type": "message-start"})], blocks.concat(), vec![end]].concat()
}

fn read(request: &Request, body: &str) -> Reply {
    let mut reply = Reply::new(request, "");
    push(&mut reply, body);
    reply.close().unwrap();
    reply
}

fn frames(body: &str) -> Vec<Value> {
    let data = body.lines().filter(|line| !line.is_empty() && !line.starts_with("event: "));
    data.map(|line| line.trim_start_matches("data: ").parse().unwrap()).collect()
}

#[test]
fn a_new_text_loses_its_citations_in_events_and_in_lines() {
    let mut cited = block(1, "text", "{'n': 1}");
    cited.splice(
        2..2,
        ["citation-start", "citation-end"].map(|kind| json!({"type": kind, "index": 0})),
    );
    let sent = stream(&[block(0, "thinking", "Hm"), cited], "COMPLETE");
    let expected = stream(&[block(0, "thinking", "Hm"), block(1, "text", "{}")], "COMPLETE");
    // Cohere streams lines to a client that accepts only JSON.
    let lines: String = sent.iter().map(|event| format!("{event}\n")).collect();
    for body in [events(&sent), lines] {
        let first = read(&request(json!({"stream": true})), &body);
        assert_eq!(held(&first, [(0, Settled::AsItCame)]), body);
        let mended = held(&first, [(0, replaced("{}"))]);
        assert_eq!(
            (frames(&mended), mended.contains("data: ")),
            (expected.clone(), body.contains("data: "))
        );
    }
}

#[test]
fn a_whole_message_goes_back_whole_and_is_mended_in_its_answer_alone() {
    let content = json!([{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "1"}]);
    let message = json!({"role": "assistant", "content": content, "citations": [{}], "new": 1});
    let mut sent = json!({"id": "x", "message": message, "finish_reason": "COMPLETE"});
    let request = request(json!({}));
    let first = read(&request, &sent.to_string());
    assert_eq!(
        body(&request.with_feedback(&first, 0, &[(0, "No".into())]))["messages"][1],
        message
    );
    sent["message"]["content"][1]["text"] = "{}".into();
    sent["message"].as_object_mut().unwrap().remove("citations");
    assert_eq!(frames(&held(&first, [(0, replaced("{}"))])), [sent]);
}

#[test]
fn a_streamed_plan_goes_back_and_flows_unless_the_call_is_demanded() {
    let sent = events(&stream(&[plan(), call(0, "a", "{}")], "TOOL_CALL"));
    for choice in [None, Some("REQUIRED")] {
        let (request, function) = (streamed(choice), json!({"name": "save", "arguments": "{}"}));
        let first = read(&request, &sent);
        assert_eq!(
            text(Relay::new(&first, Flow::Prose).flow(&first)).contains("will."),
            choice.is_none()
        );
        assert_eq!(
            body(&request.with_feedback(&first, 0, &[(0, "No".into())]))["messages"][1],
            json!({"role": "assistant", "tool_plan": "I will.", "tool_calls": [{"id": "a", "function": function}]})
        );
    }
}

#[test]
fn calls_count_from_zero_when_one_is_left_out() {
    let calls = [plan(), call(0, "a", "{"), call(1, "b", "{}"), call(2, "c", "{'n':1}")];
    let first = read(&streamed(None), &events(&stream(&calls, "MAX_TOKENS")));
    assert_eq!(
        frames(&held(&first, [(0, Settled::LeftOut), (2, replaced(r#"{"n":1}"#))])),
        stream(&[plan(), call(0, "b", "{}"), call(1, "c", r#"{"n":1}"#)], "MAX_TOKENS")
    );
}

#[test]
fn a_call_that_first_comes_on_a_reask_has_its_own_id_and_is_the_first_call() {
    let request = streamed(Some("REQUIRED"));
    let first = read(&request, &events(&stream(&[block(0, "text", "No.")], "COMPLETE")));
    let later =
        read(&request, &events(&stream(&[call(0, "a", "{"), call(1, "b", "{}")], "TOOL_CALL")));
    let mut relay = Relay::new(&first, Flow::Prose);
    relay.adopt(&first, 1, &later, 1);
    relay.settle(1, replaced("{}"));
    assert_eq!(
        frames(&text(relay.finish(&first, &[], None))),
        stream(&[block(0, "text", "No."), call(0, "b", "{}")], "TOOL_CALL")
    );
}

#[test]
fn a_generation_that_ends_in_an_error_has_failed() {
    let first = read(&streamed(None), &events(&stream(&[block(0, "text", "{}")], "ERROR")));
    assert_eq!(first.ending(0), Some(Ending::Failed));
}

#[test]
fn documents_are_source_text_and_rule_out_a_native_schema() {
    let request = request(json!({"documents": ["a", {"data": "b"}, {"data": {"n": 1}}]}));
    assert_eq!(request.source_text(), "Hi\na\nb\n{\"n\":1}");
    let schema = &json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    assert!(request.instructed(Instruction::Native { name: "n", schema }).is_none());
    let prompted = body(&request.instructed(Instruction::Both { prompt: "p" }).unwrap());
    let blocks = ["Hi", "p"].map(|text| json!({"type": "text", "text": text}));
    assert_eq!(prompted["messages"], json!([{"role": "user", "content": blocks}]));
}

#[test]
fn events_out_of_order_hide_no_answer() {
    let blocks = [block(0, "thinking", "Hm"), block(1, "text", "old"), plan(), call(0, "a", "old")];
    let frames = stream(&blocks, "TOOL_CALL").into_iter().map(|it| events(&[it]).into_bytes());
    no_order_lets_an_old_answer_through(&streamed(None), &frames.collect::<Vec<_>>());
}
