//! Bedrock's framing, and what its models do that the SDK tests' upstream does not.

use bytes::Bytes;
use serde_json::{Value, json};
use shapegate_dialect::{
    Ending, Failure, Flow, Instruction, Kind, Relay, Reply, Request, Settled, Unjudgeable, find,
};

use crate::{
    disorder::no_order_lets_an_old_answer_through,
    kit::{body, mark, parse, replaced},
};

const NOVA: &str = "us.amazon.nova-lite-v1%3A0";
const CLAUDE: &str = "eu.anthropic.claude-haiku-4-5-20251001-v1:0";

fn request(model: &str, operation: &str, more: Value) -> Request {
    let mut body = json!({"messages": [{"role": "user", "content": [{"text": "Hi"}]}]});
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    parse(&format!("/model/{model}/{operation}"), &body.to_string())
}

fn with_tools(operation: &str, choice: &str) -> Request {
    let tools = json!([{"toolSpec": {"name": "save", "inputSchema": {"json": {}}}}]);
    request(NOVA, operation, json!({"toolConfig": {"tools": tools, "toolChoice": {choice: {}}}}))
}

fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    let step = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xEDB8_8320);
    let crc = bytes.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), step));
    bytes.extend((!crc).to_be_bytes());
    bytes
}

/// An event, or an exception if its name says so.
fn message((name, payload): &(&str, Value)) -> Vec<u8> {
    let kind = if name.ends_with("Exception") { "exception" } else { "event" };
    let header = |key: &str, value: &str| {
        [&[key.len() as u8], key.as_bytes(), &[7, 0, value.len() as u8], value.as_bytes()].concat()
    };
    let headers = [header(&format!(":{kind}-type"), name), header(":message-type", kind)].concat();
    let payload = payload.to_string().into_bytes();
    let lengths = [16 + headers.len() + payload.len(), headers.len()];
    let prelude = lengths.map(|length| (length as u32).to_be_bytes()).concat();
    with_checksum([with_checksum(prelude), headers, payload].concat())
}

/// Each message's name, which is its first header, and its payload.
fn messages(mut bytes: &[u8]) -> Vec<(String, Value)> {
    let mut found = Vec::new();
    while !bytes.is_empty() {
        let length = |at| u32::from_be_bytes(bytes[at..at + 4].try_into().unwrap()) as usize;
        let (total, headers) = (length(0), length(4));
        assert_eq!(with_checksum(bytes[..total - 4].to_vec()), bytes[..total]);
        let name = &bytes[12 + usize::from(bytes[12]) + 3..];
        let name = String::from_utf8(name[1..=usize::from(name[0])].to_vec()).unwrap();
        found.push((name, serde_json::from_slice(&bytes[12 + headers..total - 4]).unwrap()));
        bytes = &bytes[total..];
    }
    found
}

type Events = Vec<(&'static str, Value)>;

fn block(index: usize, start: Option<Value>, deltas: &[Value]) -> Events {
    let event = |name, key: &str, value| (name, json!({"contentBlockIndex": index, key: value}));
    let start = start.map(|start| event("contentBlockStart", "start", start));
    let deltas = deltas.iter().map(|delta| event("contentBlockDelta", "delta", delta.clone()));
    start.into_iter().chain(deltas).chain([event("contentBlockStop", "p", json!("ab"))]).collect()
}

fn text(index: usize, text: &str) -> Events {
    block(index, None, &[json!({"text": text})])
}

fn call(index: usize, id: &str, input: &str) -> Events {
    let start = json!({"toolUse": {"name": "save", "toolUseId": id}});
    block(index, Some(start), &[json!({"toolUse": {"input": input}})])
}

fn stream(blocks: &[Events], reason: &str) -> Vec<u8> {
    let start = vec![("messageStart", json!({"role": "assistant"}))];
    let usage = json!({"usage": {"inputTokens": 10, "outputTokens": 5}});
    let end = vec![("messageStop", json!({"stopReason": reason})), ("metadata", usage)];
    [start, blocks.concat(), end].concat().iter().flat_map(message).collect()
}

fn read(request: &Request, body: impl Into<Bytes>) -> Reply {
    let mut reply = Reply::new(request, "");
    reply.push(body.into()).unwrap();
    reply.close().unwrap();
    reply
}

fn whole(request: &Request, content: Value, reason: &str) -> Reply {
    let message = json!({"role": "assistant", "content": content});
    read(request, json!({"output": {"message": message}, "stopReason": reason}).to_string())
}

/// The index and content of each start and delta.
fn written(bytes: &[u8]) -> Value {
    let shown = |(_, event): (_, Value)| {
        Some(json!([event["contentBlockIndex"], event.get("start").or(event.get("delta"))?]))
    };
    messages(bytes).into_iter().filter_map(shown).collect()
}

fn sent_back(request: &Request, failed: &Reply) -> Value {
    body(&request.with_feedback(failed, 0, &[(0, "No".into())]))["messages"][1]["content"].take()
}

#[test]
fn a_model_is_read_from_the_path_and_replaced_there() {
    let arn = "arn:aws:bedrock:us-east-1:1:application-inference-profile/x";
    for id in [arn.into(), arn.replace(':', "%3A").replace('/', "%2F")] {
        for operation in ["converse", "invoke-with-response-stream"] {
            let request = request(&id, operation, json!({}));
            let (ask, again) = (request.ask(), request.again(Some("a/b:0")));
            assert_eq!((&*ask.model, ask.streamed), (arn, operation != "converse"));
            assert_eq!(again.target(), format!("/model/a%2Fb%3A0/{operation}"));
            assert_eq!(again.body(), request.body());
        }
    }
    for other in ["/model/m/count-tokens", "/guardrail-checks/invoke", "/model/invoke", "/converse"]
    {
        assert!(find(other).is_none(), "{other}");
    }
}

#[test]
fn other_vendors_bodies_are_never_edited_and_their_generation_is_named() {
    for (model, body, why) in [
        ("amazon.titan-embed-text-v1", json!({"inputText": "Hi"}), Unjudgeable::NoAnswer),
        ("cohere.embed-v4", json!({"texts": ["Hi"], "max_tokens": 9}), Unjudgeable::NoAnswer),
        ("amazon.titan-text-lite-v1", json!({"inputText": "Hi"}), Unjudgeable::Unsupported),
        ("meta.llama3-8b-instruct-v1", json!({"prompt": "Hi"}), Unjudgeable::Unsupported),
        (NOVA, json!({"messages": [{"role": "user", "content": "Hi"}]}), Unjudgeable::Unsupported),
    ] {
        let request = parse(&format!("/model/{model}/invoke"), &body.to_string());
        assert_eq!(request.ask().unjudgeable, Some(why), "{model}");
        assert!(request.instructed(Instruction::Both { prompt: "p" }).is_none());
    }
}

#[test]
fn the_prompt_joins_a_system_text_and_never_makes_one() {
    let prompted = |more| {
        body(
            &request(NOVA, "converse", more).instructed(Instruction::Both { prompt: "p" }).unwrap(),
        )
    };
    let alone = prompted(json!({"system": []}));
    assert_eq!(alone["system"], json!([]));
    assert_eq!(alone["messages"][0]["content"], json!([{"text": "Hi"}, {"text": "p"}]));
    let joined = prompted(json!({"system": [{"text": "s"}, {"cachePoint": {}}]}));
    assert_eq!(joined["system"], json!([{"text": "s"}, {"cachePoint": {}}, {"text": "p"}]));
}

#[test]
fn a_model_gets_only_the_deliveries_that_it_takes() {
    let (name, schema) = ("n", &json!({"type": "object", "properties": {"n": {"type": "null"}}}));
    let thinking = json!({"additionalModelRequestFields": {"thinking": {"type": "adaptive"}}});
    for (model, more, native, tool) in [
        (CLAUDE, json!({}), true, true),
        (CLAUDE, thinking, true, false),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", json!({}), false, true),
        ("global.anthropic.claude-opus-5-5", json!({}), true, false),
        ("qwen.qwen3-32b-v1:0", json!({}), true, false),
    ] {
        let request = request(model, "converse", more);
        let takes = [Instruction::Native { name, schema }, Instruction::Tool { name, schema }]
            .map(|instruction| request.instructed(instruction).is_some());
        assert_eq!(takes, [native, tool], "{model}");
    }
}

#[test]
fn tool_results_and_guarded_text_are_source_text() {
    let result = json!({"toolResult": {"content": [{"text": "a"}, {"json": {"n": 1}}]}});
    let content = json!([result, {"guardContent": {"text": {"text": "b"}}}, {"cachePoint": {}}]);
    let more = json!({"messages": [{"role": "user", "content": content}]});
    assert_eq!(request(NOVA, "converse", more).source_text(), "a\n{\"n\":1}\nb");
}

#[test]
fn a_valid_stream_keeps_its_bytes_however_it_is_cut() {
    let reasoning = block(1, None, &[json!({"reasoningContent": {"text": "Hm"}})]);
    let sent = stream(&[text(0, ""), reasoning, block(2, None, &[]), text(4, "{}")], "end_turn");
    for size in [1, 7, sent.len()] {
        let mut first = Reply::new(&request(NOVA, "converse-stream", json!({})), "text/plain");
        sent.chunks(size).for_each(|chunk| first.push(chunk.to_vec().into()).unwrap());
        first.close().unwrap();
        assert_eq!((&*first.answers()[0].text, first.tokens().output), ("{}", Some(5)));
        let mut relay = Relay::new(&first, Flow::Hold);
        relay.settle(0, Settled::AsItCame);
        assert_eq!(relay.finish(&first, &[], None), sent);
    }
}

#[test]
fn a_stream_with_any_byte_changed_or_with_no_end_is_refused() {
    let sent = stream(&[text(0, "{}")], "end_turn");
    let before_usage = sent.len() - message(&("metadata", messages(&sent)[4].1.clone())).len();
    for at in 0..sent.len() {
        let mut changed = sent.clone();
        changed[at] ^= 4;
        for body in [Some(changed), (at != before_usage).then(|| sent[..at].to_vec())] {
            let Some(body) = body else { continue };
            let mut reply = Reply::new(&request(NOVA, "converse-stream", json!({})), "");
            assert!(reply.push(body.into()).and_then(|()| reply.close()).is_err(), "{at}");
        }
    }
}

#[test]
fn text_is_judged_under_the_index_of_reasoning_too() {
    let deltas = [json!({"reasoningContent": {"text": "Hm"}}), json!({"text": "{}"})];
    let request = request(NOVA, "converse-stream", json!({}));
    let reply = read(&request, stream(&[block(0, None, &deltas)], "end_turn"));
    assert_eq!(reply.answers()[0].text, "{}");
}

#[test]
fn a_mended_call_keeps_its_index_where_the_upstream_skips_one() {
    let sent = stream(&[call(1, "a", "{}"), call(2, "b", "{'n'")], "tool_use");
    let first = read(&with_tools("converse-stream", "auto"), sent);
    let mut relay = Relay::new(&first, Flow::Prose);
    relay.settle(1, replaced(r#"{"n":1}"#));
    let out = relay.finish(&first, std::slice::from_ref(&first), Some(&mark()));
    let expected = stream(&[call(1, "a", "{}"), call(2, "b", r#"{"n":1}"#)], "tool_use");
    assert_eq!(written(&out), written(&expected));
    let (name, last) = messages(&out).pop().unwrap();
    assert_eq!((&*name, &last["usage"]["outputTokens"]), ("metadata", &json!(10)));
    assert_eq!(last["shapegate"]["outcome"], "reasked");
}

#[test]
fn a_cut_off_call_is_left_out_and_the_token_limit_stays() {
    let sent = stream(&[call(0, "a", "{}"), call(1, "b", r#"{"n"#)], "max_tokens");
    let uses =
        ["a", "b"].map(|id| json!({"toolUse": {"toolUseId": id, "name": "save", "input": {}}}));
    let streamed = read(&with_tools("converse-stream", "auto"), sent);
    for first in [streamed, whole(&with_tools("converse", "auto"), json!(uses), "max_tokens")] {
        assert_eq!([0, 1].map(|place| first.is_cut_off(place)), [false, true]);
        let mut relay = Relay::new(&first, Flow::Hold);
        relay.settle(1, Settled::LeftOut);
        let operation = if first.is_stream() { "converse-stream" } else { "converse" };
        let seen = read(&with_tools(operation, "auto"), relay.finish(&first, &[], None));
        assert_eq!((seen.answers().len(), seen.ending(0)), (1, Some(Ending::Length)));
    }
}

#[test]
fn a_call_that_first_comes_on_a_reask_has_its_own_id_and_the_next_index() {
    let request = with_tools("converse-stream", "any");
    let first = read(&request, stream(&[text(1, "No.")], "end_turn"));
    let later = read(&request, stream(&[call(0, "real", "{}")], "tool_use"));
    let mut relay = Relay::new(&first, Flow::Prose);
    relay.adopt(&first, 1, &later, 0);
    relay.settle(1, Settled::Call { tool: "save".into(), arguments: "{}".into() });
    let out = relay.finish(&first, &[], None);
    assert_eq!(written(&out), written(&stream(&[text(1, "No."), call(2, "real", "{}")], "")));
    assert!(messages(&out).iter().any(|(_, event)| event["stopReason"] == "tool_use"));
}

#[test]
fn a_streamed_turn_goes_back_whole_with_the_tools_that_bedrock_ran() {
    let reasoning = |index, deltas: &[Value]| {
        let deltas: Vec<_> = deltas.iter().map(|it| json!({"reasoningContent": it})).collect();
        block(index, None, &deltas)
    };
    let mut used =
        json!({"toolUse": {"name": "code", "toolUseId": "s", "type": "server_tool_use"}});
    let mut result = json!({"toolResult": {"toolUseId": "s", "status": "success"}});
    let blocks = [
        text(0, ""),
        reasoning(1, &[json!({"text": "H"}), json!({"text": "m"}), json!({"signature": "sig"})]),
        reasoning(2, &[json!({"redactedContent": "QUJD"})]),
        block(3, Some(used.clone()), &[json!({"toolUse": {"input": r#"{"x":1}"#}})]),
        block(4, Some(result.clone()), &[json!({"toolResult": [{"json": 2}]})]),
        call(5, "a", ""),
    ];
    let request = with_tools("converse-stream", "auto");
    let failed = read(&request, stream(&blocks, "tool_use"));
    let [answer] = failed.answers() else { panic!("{:?}", failed.answers()) };
    assert_eq!((&answer.kind, &*answer.text), (&Kind::Call("save".into()), "{}"));

    (used["toolUse"]["input"], result["toolResult"]["content"]) =
        (json!({"x": 1}), json!([{"json": 2}]));
    let turn = json!([
        {"reasoningContent": {"reasoningText": {"text": "Hm", "signature": "sig"}}},
        {"reasoningContent": {"redactedContent": "QUJD"}},
        used,
        result,
        {"toolUse": {"name": "save", "toolUseId": "a", "input": {}}},
    ]);
    assert_eq!(sent_back(&request, &failed), turn);
}

#[test]
fn cited_text_is_an_answer_and_reasoning_goes_back_only_where_it_is_taken() {
    let cited = json!({"citationsContent": {"content": [{"text": "1}"}], "citations": [{}]}});
    let turn = [json!({"reasoningContent": {}}), json!({"text": "{\"n\":"}), cited];
    for (model, from) in [(CLAUDE, 0), ("us.deepseek.r1-v1:0", 1)] {
        let request = request(model, "converse", json!({}));
        let failed = whole(&request, json!(turn), "end_turn");
        assert_eq!(failed.answers()[0].text, r#"{"n":1}"#);
        assert_eq!(sent_back(&request, &failed), json!(turn[from..]));
    }
}

#[test]
fn an_exception_passes_as_it_came_and_ours_is_one_too() {
    for operation in ["converse-stream", "invoke-with-response-stream"] {
        let sent = message(&("throttlingException", json!({"message": "Slow down"})));
        let first = read(&request(CLAUDE, operation, json!({})), sent.clone());
        assert!(first.has_error());
        assert_eq!(Relay::new(&first, Flow::Hold).finish(&first, &[], Some(&mark())), sent);

        let failure = Failure { status: 422, code: "rejected", message: "No".into() };
        let (ours, aborts) = Relay::new(&first, Flow::Hold).fail(&first, &failure, None);
        let expected = ("validationException".into(), json!({"message": "No", "code": "rejected"}));
        assert_eq!((messages(&ours), aborts), (vec![expected], false));
    }
}

#[test]
fn novas_error_for_a_broken_call_is_a_failed_attempt() {
    let error = json!({"message": "Model produced invalid sequence as part of ToolUse."});
    let [whole, streamed] = ["converse", "converse-stream"].map(|it| with_tools(it, "auto"));
    let start = ("messageStart", json!({"role": "assistant"}));
    let broken = [message(&start), message(&("modelStreamErrorException", error.clone()))].concat();
    let from_error =
        |request| Reply::from_error(request, 424, error.to_string().as_bytes()).unwrap();
    for (request, first) in [
        (&whole, from_error(&whole)),
        (&streamed, from_error(&streamed)),
        (&streamed, read(&streamed, broken)),
    ] {
        assert_eq!(first.ending(0), Some(Ending::Failed));
        let unsettled = Relay::new(&first, Flow::Hold).finish(&first, &[], None);
        if first.is_stream() {
            assert_eq!(messages(&unsettled), [("modelStreamErrorException".into(), error.clone())]);
        }
        let mut relay = Relay::new(&first, Flow::Hold);
        relay.settle(0, Settled::Call { tool: "save".into(), arguments: "{}".into() });
        let seen = read(request, relay.finish(&first, &[], None));
        assert_eq!(seen.answers()[0].kind, Kind::Call("save".into()));
        assert_eq!(seen.ending(0), Some(Ending::Stop));
    }
}

#[test]
fn events_out_of_order_hide_no_answer() {
    let reasoning = block(0, None, &[json!({"reasoningContent": {"text": "Hm"}})]);
    let sent = messages(&stream(&[reasoning, text(1, "old"), call(2, "a", "old")], "tool_use"));
    let frames: Vec<_> = sent.iter().map(|(name, it)| message(&(name, it.clone()))).collect();
    no_order_lets_an_old_answer_through(&with_tools("converse-stream", "auto"), &frames);
}

#[test]
fn a_held_token_costs_a_few_bytes_and_comes_back_with_its_checksums() {
    let deltas: Vec<_> = (0..1000).map(|number| json!({"text": format!("{number} ")})).collect();
    let body = stream(&[block(0, None, &deltas)], "end_turn");
    let mut reply = read(&request(NOVA, "converse-stream", json!({})), body.clone());
    reply.pack(None);
    assert!(reply.held_bytes() < 1000 * 48, "{} bytes", reply.held_bytes());
    assert!(Relay::new(&reply, Flow::Hold).finish(&reply, &[], None) == body);
}
