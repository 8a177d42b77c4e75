//! Generations that end badly: cut off by the token limit, or reported as an error.

use serde_json::{Value, json};
use shapegate_dialect::{Ending, Failure, Flow, Kind, Relay, Reply, Request, Settled};

use crate::kit::{Api::*, Part::*, *};

fn groq(code: &str, generated: &str) -> Value {
    json!({"error": {"message": "Failed", "code": code, "failed_generation": generated}})
}

fn from_error(request: &Request, status: u16, error: &Value) -> Option<Reply> {
    Reply::from_error(request, status, error.to_string().as_bytes())
}

fn save(arguments: &str) -> Settled {
    Settled::Call { tool: "save".into(), arguments: arguments.into() }
}

#[test]
fn a_cut_off_call_is_left_out_and_the_rest_keeps_its_ending() {
    for wire in wires(&WITH_TOOLS) {
        let parts = [Think("Hm"), Text("On it"), Call("save", "{}"), Call("save", r#"{"a":1}"#)];
        let first = wire.read(&wire.tool_request(false), &wire.script(&parts, true).concat());
        for (out, other, id) in [(2, 1, "id2"), (1, 2, "id3")] {
            for settled in [Settled::AsItCame, replaced(r#"{"b":2}"#)] {
                let seen = wire.see(&held(&first, [(other, settled), (out, Settled::LeftOut)]));
                let ids: Vec<_> = seen.calls.iter().map(|[id, ..]| &**id).collect();
                assert_eq!(
                    (ids, seen.text(), &*seen.reasoning, seen.end),
                    (vec![id], "On it".into(), "Hm", Some(End::Cut)),
                    "{wire:?}"
                );
            }
        }
        let alone = wire.read(&wire.tool_request(true), &wire.script(&parts[3..], true).concat());
        let seen = wire.see(&held(&alone, [(0, Settled::LeftOut)]));
        assert_eq!((seen.calls.len(), seen.end, seen.output_tokens), (0, Some(End::Cut), Some(5)));
    }
}

#[test]
fn a_call_is_cut_off_if_it_is_not_whole_or_the_provider_closed_it() {
    for (wire, last, expected) in [
        (whole(Chat), "{", true),
        (whole(Chat), "", true),
        (whole(Chat), "{}", true),
        (whole(Chat), r#"{"a":1}"#, false),
        (whole(Gemini), "{}", true),
        (stream(Gemini), "{}", true),
        (whole(Gemini), r#"{"a":1}"#, false),
        (whole(Anthropic), "{}", true),
        (stream(Anthropic), r#"{"a":1}"#, false),
    ] {
        let script = wire.script(&[Call("save", "{}"), Call("save", last)], true);
        let reply = wire.read(&wire.tool_request(false), &script.concat());
        assert_eq!(
            [0, 1].map(|place| reply.is_cut_off(place)),
            [false, expected],
            "{wire:?} {last}"
        );
    }
}

#[test]
fn a_token_limit_that_the_reason_hides_is_stated_when_a_call_is_left_out() {
    for wire in wires(&[Chat, Responses]) {
        let came = wire.script(&[Call("save", "{")], false).concat();
        let came = came.replace(
            r#""finish_reason":"#,
            r#""native_finish_reason":"max_output_tokens","finish_reason":"#,
        );
        let first = wire.read(&wire.request_with(json!({"max_output_tokens": 5})), &came);
        assert_eq!(
            wire.see(&held(&first, [(0, Settled::LeftOut)])).end,
            Some(End::Cut),
            "{wire:?}"
        );
    }
}

#[test]
fn groqs_failed_generation_is_read_only_where_all_of_it_is_plain() {
    let request = whole(Chat).tool_request(false);
    let read = |code, generated| {
        let reply = from_error(&request, 400, &groq(code, generated)).unwrap();
        let answers = reply.answers().iter().map(|it| (it.kind.clone(), it.text.clone()));
        (answers.collect::<Vec<_>>(), reply.ending(0).unwrap())
    };
    let call = (Kind::Call("save".into()), r#"{"n":"1"}"#.to_owned());
    for (generated, count) in [
        (r#"{"name": "save", "arguments": {"n":"1"}}"#, 1),
        (
            r#"[{"name":"save","parameters":{"n":"1"}},{"name":"save","arguments":"{\"n\":\"1\"}"}]"#,
            2,
        ),
        (r#"<function=save>{"n":"1"}</function> <function=save{"n":"1"}></function>"#, 2),
        (r#"<tool_call>{"name":"save","arguments":{"n":"1"}}</tool_call>"#, 1),
    ] {
        assert_eq!(
            read("tool_use_failed", generated),
            (vec![call.clone(); count], Ending::StopSequence)
        );
    }
    let text = |text: &str, ending| (vec![(Kind::Text, text.to_owned())], ending);
    for generated in [
        "",
        "maybe",
        r#"{"name":"other","arguments":{}}"#,
        r#"{"name":"save","arguments":{},"n":1}"#,
        r#"{"name":"save","arguments":{"n":1"#,
        r#"<function=save>{}</function> but not yet"#,
    ] {
        assert_eq!(read("tool_use_failed", generated), text("", Ending::Failed), "{generated}");
    }
    assert_eq!(read("output_parse_failed", "Perhaps {}"), text("", Ending::Failed));
    assert_eq!(read("json_validate_failed", "{,}"), text("{,}", Ending::StopSequence));
    let limit = "max completion tokens reached before generating a valid document";
    assert_eq!(read("json_validate_failed", limit), text("", Ending::Length));
}

#[test]
fn ollamas_bare_end_of_input_beside_tools_is_a_parse_error() {
    let read =
        |error| from_error(&whole(Ollama).tool_request(false), 500, &json!({"error": error}));
    assert_eq!(read("EOF").unwrap().ending(0), Some(Ending::Failed));
    assert!(read("the runner has stopped: EOF").is_none());
}

#[test]
fn other_errors_stay_errors() {
    let call = json!({"function": {"name": "save", "arguments": "{"}});
    let broken = whole(Chat).request_with(json!({"messages": [{"tool_calls": [call]}]}));
    for (status, message) in [
        (500, "out of memory"),
        (500, "EOF"),
        (400, "failed to parse JSON"),
        (500, "Failed to parse tool call arguments as JSON"),
    ] {
        assert!(from_error(&broken, status, &json!({"error": {"message": message}})).is_none());
    }
    let limited = json!({"code": 429, "message": "Slow down"});
    for (api, came) in [
        (
            Chat,
            json!({"choices": [{"error": limited, "message": {"content": ""}, "finish_reason": "error"}]}),
        ),
        (Responses, json!({"status": "failed", "output": [], "error": limited})),
    ] {
        let reply = whole(api).read(&whole(api).request(), &came.to_string());
        assert_eq!((reply.has_error(), held(&reply, [])), (true, came.to_string()));
    }
}

#[test]
fn a_parse_error_becomes_a_success_with_the_later_replys_identity() {
    let error =
        json!({"error": "error parsing tool call: raw='{', err=unexpected end of JSON input"});
    for wire in wires(&[Chat, Responses, Anthropic, Ollama]) {
        let request = wire.tool_request(false);
        let first = from_error(&request, 500, &error).unwrap();
        assert_eq!((first.ending(0), first.is_stream()), (Some(Ending::Failed), wire.streamed));
        assert!(held(&first, []).contains("error parsing tool call"), "{wire:?}");

        let later = wire.reply(&request, &[Call("save", "{}")]);
        let mut relay = Relay::new(&first, Flow::Prose);
        assert!(relay.flow(&first).is_empty());
        relay.adopt(&first, 0, &later, 0);
        relay.settle(0, save("{}"));
        let sent = text(relay.finish(&first, &[later], None));
        let seen = wire.see(&sent);
        assert_eq!(
            (seen.calls, seen.end, seen.output_tokens),
            (vec![["id0", "save", "{}"].map(String::from)], Some(End::Normal), Some(5))
        );
        let mut reread = Reply::new(&request, first.content_type());
        push(&mut reread, &sent);
        assert!(reread.close().is_ok() && !reread.has_error(), "{wire:?}");
    }
}

#[test]
fn a_generation_from_an_error_is_fed_back_and_mended() {
    let error = groq("tool_use_failed", r#"{"name":"save","arguments":{"n":"1"}}"#);
    for wire in wires(&[Chat, Responses]) {
        let request = wire.tool_request(false);
        let first = from_error(&request, 400, &error).unwrap();
        let fed = text(request.with_feedback(&first, 0, &[(0, "Fix".into())]).body());
        assert!(fed.contains(r#"{\"n\":\"1\"}"#) && fed.contains("Fix"), "{fed}");
        let last = frames(wire, &held(&first, [(0, Settled::AsItCame)])).pop().unwrap();
        assert!(last.to_string().contains(r#"{\"n\":\"1\"}"#), "{last}");
        let mended = wire.read(&request, &held(&first, [(0, replaced(r#"{"n":1}"#))]));
        assert_eq!(
            (&*mended.answers()[0].text, mended.ending(0)),
            (r#"{"n":1}"#, Some(Ending::Stop))
        );
    }
}

#[test]
fn a_bad_generation_inside_a_stream_is_a_failed_attempt() {
    let error = groq("tool_use_failed", r#"{"name":"save","arguments":{"n":"1"}}"#);
    for wire in streams(&[Chat, Responses, Anthropic, Ollama]) {
        let script = wire.script(&[Think("Hm")], false);
        let (ends, error) = match wire.api {
            Ollama => (1, format!("{error}\n")),
            Responses => (1, format!("event: error\ndata: {error}\n\n")),
            Anthropic => (2, format!("event: error\ndata: {error}\n\n")),
            _ => (3, format!("event: error\ndata: {error}\n\ndata: [DONE]\n\n")),
        };
        let came = script[..script.len() - ends].concat() + &error;
        let first = wire.read(&wire.tool_request(false), &came);
        assert!(!first.has_error() && first.generation_error().is_some(), "{wire:?}");

        let mut relay = Relay::new(&first, Flow::Prose);
        let begun = text(relay.flow(&first));
        relay.settle(0, replaced(r#"{"n":1}"#));
        let seen = wire.see(&(begun + &text(relay.finish(&first, &[], None))));
        assert_eq!(
            (&*seen.reasoning, &*seen.calls[0][2], seen.end),
            ("Hm", r#"{"n":1}"#, Some(End::Normal))
        );

        let failure = Failure { status: 422, code: "rejected", message: "No".into() };
        let (failed, _) = Relay::new(&first, Flow::Prose).fail(&first, &failure, None);
        assert!(text(failed).contains("failed_generation"), "{wire:?}");
    }
}

#[test]
fn a_call_that_first_comes_on_a_reask_keeps_its_id_and_any_other_the_first_replys() {
    for wire in wires(&WITH_FORCED_TOOLS) {
        let request = wire.tool_request(true);
        let later = wire.reply(&request, &[Think("Hm"), Text("So"), Call("save", "{}")]);
        for (part, place, settled, id) in
            [(Text("No"), 1, save("{}"), "id2"), (Call("save", "{}"), 0, replaced("{}"), "id0")]
        {
            let first = wire.reply(&request, &[part]);
            let mut relay = Relay::new(&first, Flow::Hold);
            relay.adopt(&first, place, &later, 1);
            relay.settle(place, settled);
            assert_eq!(
                wire.see(&text(relay.finish(&first, &[], None))).calls[0][0],
                id,
                "{wire:?}"
            );
        }
    }
}
