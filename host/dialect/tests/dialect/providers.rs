//! What only some providers and servers do.

use serde_json::{Value, json};
use shapegate_dialect::{Ending, Flow, Kind, Relay, Reply, Settled, ToolChoice};

use crate::kit::{Api::*, Part::*, *};

fn chunk(index: usize, delta: Value, reason: Option<&str>) -> Value {
    json!({"id": "first", "object": "chat.completion.chunk", "choices": [{"index": index, "delta": delta, "finish_reason": reason}]})
}

fn read(wire: Wire, body: &str) -> Reply {
    wire.read(&wire.request(), body)
}

fn texts(reply: &Reply) -> Vec<&str> {
    reply.answers().iter().map(|answer| &*answer.text).collect()
}

fn with_new_text(api: Api, body: Value) -> Value {
    serde_json::from_str(&held(&read(whole(api), &body.to_string()), [(0, replaced("{}"))]))
        .unwrap()
}

#[test]
fn endings_are_told_apart() {
    let output = |item: Value| json!({"status": "completed", "output": [item]});
    for (api, body, ending) in [
        (
            Chat,
            json!({"choices": [{"message": {"refusal": "No"}, "finish_reason": "stop"}]}),
            Ending::Refusal,
        ),
        (
            Chat,
            json!({"choices": [{"finish_reason": "insufficient_system_resource"}]}),
            Ending::Failed,
        ),
        (Chat, json!({"choices": [{"finish_reason": "something new"}]}), Ending::StopSequence),
        (
            Chat,
            json!({"choices": [{"finish_reason": "stop", "native_finish_reason": "MAX_TOKENS"}]}),
            Ending::Length,
        ),
        (Anthropic, json!({"content": [], "stop_reason": "something new"}), Ending::StopSequence),
        (
            Anthropic,
            json!({"content": [], "stop_reason": "max_tokens", "stop_details": {"resumption": {"type": "available"}}}),
            Ending::Fragment,
        ),
        (
            Anthropic,
            json!({"content": [], "stop_reason": "max_tokens", "stop_details": {"resumption": {"type": "unavailable"}}}),
            Ending::Length,
        ),
        (Gemini, json!({"candidates": [{"finishReason": "OTHER"}]}), Ending::StopSequence),
        (Responses, json!({"status": "something new"}), Ending::StopSequence),
        (Interactions, json!({"status": "something new"}), Ending::StopSequence),
        (Ollama, json!({"done": true, "done_reason": "something new"}), Ending::StopSequence),
        (Chat, json!({"choices": [{"finish_reason": "END_TURN"}]}), Ending::Stop),
        (Chat, json!({"choices": [{"finish_reason": "tool_use"}]}), Ending::Stop),
        (Chat, json!({"choices": [{"finish_reason": "MAX_TOKENS"}]}), Ending::Length),
        (Chat, json!({"choices": [{"finish_reason": null}]}), Ending::StopSequence),
        (
            Responses,
            output(json!({"type": "message", "content": [{"type": "refusal", "refusal": "No"}]})),
            Ending::Refusal,
        ),
        (Responses, output(json!({"type": "mcp_approval_request"})), Ending::Fragment),
        (Responses, json!({"status": "failed"}), Ending::Failed),
        (Anthropic, json!({"content": [], "stop_reason": "pause_turn"}), Ending::Fragment),
        (
            Anthropic,
            json!({"content": [], "stop_reason": "schema_enforcement_failed"}),
            Ending::Failed,
        ),
        (Gemini, json!({"promptFeedback": {"blockReason": "SAFETY"}}), Ending::Refusal),
        (Gemini, json!({"candidates": [{"finishReason": "CONTINUATION"}]}), Ending::Fragment),
        (
            Gemini,
            json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}),
            Ending::Failed,
        ),
        (Interactions, json!({"status": "requires_continuation"}), Ending::Fragment),
        (Ollama, json!({"done": true, "done_reason": "load"}), Ending::Fragment),
        (Llama, json!({"content": "", "stop": true, "stop_type": "word"}), Ending::StopSequence),
    ] {
        assert_eq!(read(whole(api), &body.to_string()).ending(0), Some(ending), "{body}");
    }
    let limited = whole(Responses).request_with(json!({"max_output_tokens": 5}));
    assert_eq!(whole(Responses).reply(&limited, &[Text("{")]).ending(0), Some(Ending::Length));
}

#[test]
fn geminis_enums_may_be_numbers_which_differ_on_vertex() {
    let vertex = parse("/v1/publishers/google/models/m:generateContent", "{}");
    for (number, endings) in [
        (1, [Ending::Stop; 2]),
        (2, [Ending::Length; 2]),
        (3, [Ending::Refusal; 2]),
        (9, [Ending::Refusal, Ending::Failed]),
        (10, [Ending::Failed, Ending::Refusal]),
    ] {
        let came = json!({"candidates": [{"finishReason": number}]}).to_string();
        let ending = |request| whole(Gemini).read(request, &came).ending(0).unwrap();
        assert_eq!([&whole(Gemini).request(), &vertex].map(ending), endings, "{number}");
    }
    let any = json!({"toolConfig": {"functionCallingConfig": {"mode": 2}}});
    assert_eq!(whole(Gemini).request_with(any).ask().tool_choice, ToolChoice::Required);
}

#[test]
fn what_describes_the_old_text_goes_with_it() {
    let chat = json!({"choices": [{"message": {"content": "x", "annotations": [1]}, "logprobs": {"content": [1]}, "finish_reason": "stop"}], "new": 1});
    let expected = json!({"choices": [{"message": {"content": "{}", "annotations": []}, "logprobs": null, "finish_reason": "stop"}], "new": 1});
    assert_eq!(with_new_text(Chat, chat), expected);
    let cited = json!({"content": [{"type": "text", "text": "x", "citations": [1]}], "stop_reason": "end_turn"});
    assert_eq!(with_new_text(Anthropic, cited)["content"], json!([{"type": "text", "text": "{}"}]));
    let content =
        |text| json!({"parts": [{"text": text, "thoughtSignature": "sealed"}], "role": "model"});
    let grounded = json!({"content": content("x"), "finishReason": "STOP", "avgLogprobs": -1, "citationMetadata": {}, "groundingMetadata": {"groundingSupports": [1], "groundingChunks": [1]}});
    let expected = json!({"content": content("{}"), "finishReason": "STOP", "groundingMetadata": {"groundingChunks": [1]}});
    assert_eq!(with_new_text(Gemini, json!({"candidates": [grounded]}))["candidates"][0], expected);
    assert_eq!(
        with_new_text(
            Generate,
            json!({"response": "x", "done": true, "context": [1], "logprobs": []})
        ),
        json!({"response": "{}", "done": true, "context": [1]})
    );
}

#[test]
fn one_of_several_candidates_is_replaced_at_its_index() {
    let role = |index| chunk(index, json!({"role": "assistant"}), None);
    let says = |index, text| chunk(index, json!({"content": text}), None);
    let stops = |index| chunk(index, json!({}), Some("stop"));
    let came = [role(0), role(1), says(1, "b"), says(0, "a"), stops(0), says(1, "c"), stops(1)];
    let first = stream(Chat).read(&stream(Chat).request_with(json!({"n": 2})), &events(&came));
    assert_eq!((texts(&first), first.answers()[0].candidate), (vec!["bc", "a"], 1));
    assert_eq!(
        held(&first, [(0, replaced("new"))]),
        events(&[role(0), role(1), says(0, "a"), stops(0), says(1, "new"), stops(1)])
    );
    assert_eq!(Relay::new(&first, Flow::Prose).flow(&first), events(&came[..6]));

    let candidate = |text| json!({"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"});
    let result = |text| json!({"content": text, "stop": true, "stop_type": "eos"});
    for (api, came, expected) in [
        (
            Gemini,
            json!({"candidates": [candidate("a"), candidate("b")]}),
            json!({"candidates": [candidate("a"), candidate("new")]}),
        ),
        (Llama, json!([result("a"), result("b")]), json!([result("a"), result("new")])),
    ] {
        assert_eq!(
            held(&read(whole(api), &came.to_string()), [(1, replaced("new"))]),
            expected.to_string()
        );
    }
}

#[test]
fn chat_calls_are_told_apart_however_a_server_numbers_them() {
    let piece = |call: Value| chunk(0, json!({"tool_calls": [call]}), None);
    let start = |index: Value, id, arguments| {
        piece(
            json!({"index": index, "id": id, "function": {"name": "save", "arguments": arguments}}),
        )
    };
    let more =
        |index, arguments| piece(json!({"index": index, "function": {"arguments": arguments}}));
    for came in [
        vec![
            start(json!(0), "a", "{\"a\""),
            start(json!(1), "b", "{"),
            more(0, ":1}"),
            more(1, "}"),
        ],
        vec![start(json!(0), "a", "{\"a\":1}"), start(json!(0), "b", "{}")],
        vec![
            start(Value::Null, "a", "{\"a\""),
            start(Value::Null, "a", ":1}"),
            start(Value::Null, "b", "{}"),
        ],
    ] {
        let reply = read(stream(Chat), &(events(&came) + "data: [DONE]\n\n"));
        assert_eq!(texts(&reply), ["{\"a\":1}", "{}"]);
        assert!(reply.answers().iter().all(|call| call.kind == Kind::Call("save".into())));
    }
    // The first call may have been judged and sent by now.
    let reopened = events(&[start(json!(0), "a", "{}"), start(json!(1), "b", "{}"), more(0, "{}")]);
    assert!(stream(Chat).start(&stream(Chat).request()).push(reopened.into()).is_err());
}

#[test]
fn a_legacy_function_call_stays_one() {
    let request = whole(Chat)
        .request_with(json!({"functions": [{"name": "save"}], "function_call": {"name": "save"}}));
    let choice = |message: Value, reason| {
        json!({"choices": [{"message": message, "finish_reason": reason}]}).to_string()
    };
    let call = |arguments| {
        choice(json!({"function_call": {"name": "save", "arguments": arguments}}), "function_call")
    };
    let first = whole(Chat).read(&request, &call("{"));
    assert_eq!(held(&first, [(0, replaced("{}"))]), call("{}"));
    assert_eq!(
        body(&request.with_feedback(&first, 0, &[(0, "Fix".into())]))["messages"][2],
        json!({"role": "function", "name": "save", "content": "Fix"})
    );
    let missing = whole(Chat).read(&request, &choice(json!({}), "stop"));
    assert_eq!(
        held(&missing, [(1, Settled::Call { tool: "save".into(), arguments: "{}".into() })]),
        call("{}")
    );
}

#[test]
fn a_stream_may_have_comments_azure_chunks_and_a_split_surrogate_pair() {
    let says =
        |text| format!("data:{{\"choices\":[{{\"delta\":{{\"content\":\"{text}\"}}}}]}}\r\n\r\n");
    let came = format!(
        "\u{feff}: wait\r\n\r\ndata: {{\"object\":\"\",\"choices\":[]}}\n\n\n{}{}data: [DONE]",
        says("\\ud83d"),
        says("\\ude00\\udc00!")
    );
    let reply = read(stream(Chat), &came);
    assert_eq!((texts(&reply), held(&reply, [])), (vec!["😀\u{fffd}!"], came));
}

#[test]
fn what_follows_a_last_frame_without_its_end_is_not_glued_to_it() {
    let wire = stream(Chat);
    let said = events(&[chunk(0, json!({"content": "{"}), Some("stop"))]);
    for last in [": bye", ": bye\n", r#"data: {"choices":[]}"#] {
        for waits in [false, true] {
            let first = read(wire, &format!("{said}{last}"));
            let mut relay = Relay::new(&first, Flow::Live);
            let mut sent = text(relay.flow(&first)) + &text(relay.grow(&first, 0, "[1"));
            if waits {
                sent += &text(relay.keep_alive());
            }
            relay.settle(0, replaced("[1,2]"));
            sent += &text(relay.finish(&first, &[], Some(&mark())));
            assert_eq!(texts(&read(wire, &sent)), ["[1,2]"], "{sent}");
        }
    }
}

#[test]
fn openrouters_reasoning_details_and_geminis_signature_are_echoed_whole() {
    let detail = |text, signature: Option<&str>| json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": text, "signature": signature}]});
    let call = json!({"id": "a", "type": "function", "function": {"name": "save", "arguments": "{}"}, "extra_content": {"google": {"thought_signature": "s"}}});
    let came = [
        chunk(0, detail("H", None), None),
        chunk(0, detail("m", Some("sealed")), None),
        chunk(0, json!({"tool_calls": [call]}), Some("tool_calls")),
    ];
    let sent =
        body(&stream(Chat).request().with_feedback(&read(stream(Chat), &events(&came)), 0, &[]));
    assert_eq!(
        (&sent["messages"][1]["reasoning_details"], &sent["messages"][1]["tool_calls"][0]),
        (&detail("Hm", Some("sealed"))["reasoning_details"], &call)
    );
}

#[test]
fn responses_judges_what_its_last_event_repeats() {
    let mut script = stream(Responses).script(&[Text("{}")], false);
    assert_eq!(
        texts(&read(stream(Responses), &[&*script[0], script.last().unwrap()].concat())),
        ["{}"]
    );
    assert_eq!(
        texts(&read(stream(Responses), &[&script[..1], &script[3..]].concat().concat())),
        ["{}"]
    );
    *script.last_mut().unwrap() = script.last().unwrap().replace("\"{}\"", "\"[]\"");
    assert!(
        stream(Responses).start(&stream(Responses).request()).push(script.concat().into()).is_err()
    );
}

#[test]
fn an_item_that_began_as_no_answer_cannot_end_as_one() {
    let wire = stream(Responses);
    for (part, kind) in [(Text("{}"), "message"), (Call("save", "{}"), "function_call")] {
        let script = wire.script(&[part], false).concat();
        let changed = script.replacen(&format!(r#""type":"{kind}""#), r#""type":"other""#, 1);
        let error = wire.start(&wire.request()).push(changed.into()).unwrap_err();
        assert!(error.to_string().contains("began as none"), "{error}");
    }
}

#[test]
fn commentary_and_the_providers_own_tools_are_no_answers() {
    let message = |phase, text| json!({"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]});
    let output = json!({"status": "completed", "output": [message("commentary", "Searching"), {"type": "web_search_call"}, message("final_answer", "{}")]});
    let content = json!({"content": [{"type": "server_tool_use", "name": "web_search", "input": {}}, {"type": "text", "text": "{}"}], "stop_reason": "end_turn"});
    for (wire, came) in [(whole(Responses), output), (whole(Anthropic), content)] {
        assert_eq!(
            texts(&wire.read(&wire.tool_request(true), &came.to_string())),
            ["{}"],
            "{wire:?}"
        );
    }
}

#[test]
fn an_anthropic_call_may_have_no_deltas_or_come_in_the_first_event() {
    let call = |input| json!({"type": "tool_use", "id": "a", "name": "save", "input": input});
    let script: Vec<_> = stream(Anthropic)
        .script(&[Call("save", "{}")], false)
        .into_iter()
        .filter(|frame| !frame.contains("input_json"))
        .collect();
    assert_eq!(texts(&read(stream(Anthropic), &script.concat())), ["{}"]);
    let came = |input| {
        [
            json!({"type": "message_start", "message": {"content": [call(input)], "stop_reason": "tool_use"}}),
            json!({"type": "message_stop"}),
        ]
    };
    let sent = held(
        &read(stream(Anthropic), &events(&came(json!({"n": "1"})))),
        [(0, replaced(r#"{"n":1}"#))],
    );
    assert_eq!(sent, format!("event: message_start\n{}", events(&came(json!({"n": 1})))));
}

#[test]
fn arguments_that_vertex_streams_by_path_are_joined() {
    let piece =
        |call: Value| json!({"candidates": [{"content": {"parts": [{"functionCall": call}]}}]});
    let fragment = |path, key: &str, value: Value| {
        piece(json!({"willContinue": true, "partialArgs": [{"jsonPath": path, key: value}]}))
    };
    let came = [
        piece(json!({"name": "save", "willContinue": true})),
        fragment("$.a[0]['b c']", "stringValue", json!("He")),
        fragment("$.a[0]['b c']", "stringValue", json!("llo")),
        fragment("$.a[1]", "numberValue", json!(1.5)),
        fragment("$.d", "nullValue", json!("NULL_VALUE")),
        piece(json!({})),
        json!({"candidates": [{"finishReason": "STOP"}]}),
    ];
    let first = read(stream(Gemini), &events(&came));
    assert_eq!(texts(&first), [r#"{"a":[{"b c":"Hello"},1.5],"d":null}"#]);
    assert_eq!(
        stream(Gemini).see(&held(&first, [(0, replaced("{}"))])).calls,
        [["", "save", "{}"].map(String::from)]
    );
}

#[test]
fn usage_is_summed_in_its_details_too() {
    let usage = |tokens: u64, cost: f64| json!({"promptTokenCount": tokens, "cost": cost, "trafficType": "ON_DEMAND", "promptTokensDetails": [{"modality": "TEXT", "tokenCount": tokens}]});
    let first = read(whole(Gemini), &json!({"usageMetadata": usage(3, 0.25)}).to_string());
    let sent = Relay::new(&first, Flow::Hold).finish(&first, std::slice::from_ref(&first), None);
    assert_eq!(sent, json!({"usageMetadata": usage(6, 0.5)}).to_string());
}

#[test]
fn a_call_that_came_without_arguments_can_be_given_some() {
    for wire in wires(&[Chat, Responses]) {
        let first = wire.reply(&wire.tool_request(false), &[Call("save", "")]);
        assert_eq!(texts(&first), [""], "{wire:?}");
        assert_eq!(
            wire.see(&held(&first, [(0, replaced("{}"))])).calls,
            [["id0", "save", "{}"].map(String::from)],
            "{wire:?}"
        );
    }
}
