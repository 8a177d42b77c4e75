//! What every dialect must do, whole and streamed.

use serde_json::json;
use shapegate_dialect::{
    Ending, Failure, Flow, Instruction, Kind, Relay, Request, Settled, TokenCount,
};

use crate::kit::{Api::*, Part::*, *};

const BAD: &str = r#"{"n":"一 two"}"#;
const GOOD: &str = r#"{"n":12}"#;

fn call(id: &str, arguments: &str) -> [String; 3] {
    [id, "save", arguments].map(String::from)
}

fn hiding(wire: Wire) -> Request {
    let schema =
        json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    wire.request().instructed(Instruction::Tool { name: "hidden", schema: &schema }).unwrap()
}

#[test]
fn answers_are_read_without_the_reasoning() {
    for wire in wires(&ALL) {
        let reply = wire.reply(&wire.request(), &[Think("Let me see"), Text(BAD)]);
        let [answer] = reply.answers() else { panic!("{wire:?}: {:?}", reply.answers()) };
        assert_eq!(
            (&answer.kind, &*answer.text, answer.ended),
            (&Kind::Text, BAD, true),
            "{wire:?}"
        );
        assert_eq!(
            (reply.ending(0), reply.is_stream()),
            (Some(Ending::Stop), wire.streamed),
            "{wire:?}"
        );
        assert_eq!(reply.tokens(), TokenCount { input: Some(10), output: Some(5) }, "{wire:?}");
    }
}

#[test]
fn with_nothing_replaced_the_bytes_are_the_upstreams_in_every_flow() {
    for (wire, flow) in wires(&WITH_TOOLS)
        .into_iter()
        .flat_map(|wire| [Flow::Hold, Flow::Prose, Flow::Live].map(|flow| (wire, flow)))
    {
        let script = wire.script(
            &[Think("Let me see"), Text("Saving both"), Call("save", GOOD), Call("save", BAD)],
            false,
        );
        let mut first = wire.start(&wire.tool_request(false));
        let (mut relay, mut sent) = (Relay::new(&first, flow), String::new());
        for frame in &script {
            push(&mut first, frame);
            let ended = first.answers().iter().enumerate().filter(|(_, answer)| answer.ended);
            ended.for_each(|(place, _)| relay.settle(place, Settled::AsItCame));
            sent += &text(relay.flow(&first));
        }
        first.close().unwrap();
        assert_eq!(
            sent + &text(relay.finish(&first, &[], None)),
            script.concat(),
            "{wire:?} {flow:?}"
        );
    }
}

#[test]
fn a_replaced_text_is_one_block_that_ends_normally_with_summed_usage_and_the_mark() {
    let scripts: [&[Part<'_>]; 4] =
        [&[Think("Hm"), Text(BAD)], &[Text("Here: "), Think("Hm"), Text(BAD)], &[Think("Hm")], &[]];
    for wire in wires(&ALL) {
        for (parts, cut) in scripts.iter().flat_map(|parts| [(parts, false), (parts, true)]) {
            let request = wire.request();
            let first = wire.read(&request, &wire.script(parts, cut).concat());
            assert_eq!(first.ending(0), Some(if cut { Ending::Length } else { Ending::Stop }));
            let mut relay = Relay::new(&first, Flow::Hold);
            relay.settle(0, replaced(GOOD));
            let seen = wire.see(&text(relay.finish(
                &first,
                &[wire.reply(&request, &[Text(GOOD)])],
                Some(&mark()),
            )));
            let expected = Seen {
                reasoning: if parts.is_empty() || wire.api == Llama { "" } else { "Hm" }.into(),
                texts: vec![GOOD.into()],
                calls: Vec::new(),
                end: Some(End::Normal),
                output_tokens: Some(10),
                mark: Some(json!({"outcome": "reasked"})),
            };
            assert_eq!(seen, expected, "{wire:?} {parts:?}");
        }
    }
}

#[test]
fn a_valid_text_in_several_blocks_is_joined() {
    for wire in wires(&[Anthropic, Responses, Interactions]) {
        let first = wire.reply(&wire.request(), &[Text(&GOOD[..3]), Text(&GOOD[3..])]);
        assert_eq!(wire.see(&held(&first, [(0, Settled::AsItCame)])).texts, [GOOD], "{wire:?}");
    }
}

#[test]
fn a_replaced_call_keeps_its_id_and_its_place_among_the_others() {
    for wire in wires(&WITH_TOOLS) {
        let first = wire.reply(
            &wire.tool_request(false),
            &[Text("Saving"), Call("save", BAD), Call("save", "{}")],
        );
        assert_eq!(first.answers()[1].kind, Kind::Call("save".into()));
        let seen = wire.see(&held(&first, [(1, replaced(GOOD)), (2, Settled::AsItCame)]));
        assert_eq!((seen.text(), seen.end), ("Saving".into(), Some(End::Normal)), "{wire:?}");
        assert_eq!(seen.calls, [call("id1", GOOD), call("id2", "{}")], "{wire:?}");
    }
}

#[test]
fn a_cut_off_call_that_is_not_settled_keeps_its_ending() {
    for wire in wires(&WITH_TOOLS) {
        let first = wire.read(
            &wire.tool_request(false),
            &wire.script(&[Call("save", BAD), Call("save", "{}")], true).concat(),
        );
        assert_eq!(wire.see(&held(&first, [(0, replaced(GOOD))])).end, Some(End::Cut), "{wire:?}");
    }
}

#[test]
fn a_missing_call_is_added_after_prose_that_has_left() {
    for wire in wires(&WITH_FORCED_TOOLS) {
        let first = wire.reply(&wire.tool_request(true), &[Text("I would rather not")]);
        assert_eq!(first.answers()[1].kind, Kind::MissingCall);
        let mut relay = Relay::new(&first, Flow::Prose);
        let sent = text(relay.flow(&first));
        relay.settle(1, Settled::Call { tool: "save".into(), arguments: GOOD.into() });
        let seen = wire.see(&(sent + &text(relay.finish(&first, &[], None))));
        assert_eq!(
            (seen.text(), seen.end),
            ("I would rather not".into(), Some(End::Normal)),
            "{wire:?}"
        );
        assert_eq!(seen.calls, [call(&seen.calls[0][0], GOOD)], "{wire:?}");
        assert_eq!(
            seen.calls[0][0].is_empty(),
            matches!(wire.api, Gemini | GeminiList),
            "{wire:?}"
        );
    }
}

#[test]
fn a_call_takes_the_place_of_a_text() {
    for wire in wires(&WITH_TOOLS) {
        let first = wire.reply(&wire.tool_request(false), &[Text("save(n=12)")]);
        let seen = wire.see(&held(
            &first,
            [(0, Settled::Call { tool: "save".into(), arguments: GOOD.into() })],
        ));
        assert_eq!(
            (seen.texts.len(), &*seen.calls[0][2], seen.end),
            (0, GOOD, Some(End::Normal)),
            "{wire:?}"
        );
    }
}

#[test]
fn prose_flows_at_once_and_a_call_waits_until_it_is_settled() {
    for wire in streams(&WITH_TOOLS) {
        let mut first = wire.start(&wire.tool_request(false));
        let (mut relay, mut sent, mut came) =
            (Relay::new(&first, Flow::Prose), String::new(), String::new());
        for frame in wire.script(
            &[Think("Let me see"), Text("Saving it"), Call("save", BAD), Call("save", "{}")],
            false,
        ) {
            push(&mut first, &frame);
            (sent, came) = (sent + &text(relay.flow(&first)), came + &frame);
            let (seen, upstream) = (wire.see(&sent), wire.see(&came));
            assert_eq!(
                (seen.text(), &seen.reasoning, seen.calls.len()),
                (upstream.text(), &upstream.reasoning, 0),
                "{wire:?}"
            );
            assert_eq!(sent.is_empty(), upstream.reasoning.is_empty(), "{wire:?}");
            assert!(upstream.calls.len() < 2 || first.answers()[1].ended, "{wire:?}");
        }
        relay.settle(1, replaced(GOOD));
        sent += &text(relay.flow(&first));
        assert_eq!(wire.see(&sent).calls, [call("id2", GOOD)], "{wire:?}");
    }
}

#[test]
fn nothing_leaves_before_the_end_when_there_are_only_calls() {
    for wire in streams(&WITH_TOOLS) {
        let first = wire.reply(&wire.tool_request(false), &[Text("\n\n"), Call("save", GOOD)]);
        let mut relay = Relay::new(&first, Flow::Prose);
        relay.settle(1, Settled::AsItCame);
        assert_eq!(relay.flow(&first), "", "{wire:?}");
    }
}

#[test]
fn prose_overtakes_a_held_call_where_frames_are_not_numbered() {
    for wire in streams(&[Chat, Gemini, GeminiList, Ollama]) {
        let first = wire.reply(
            &wire.tool_request(false),
            &[Call("save", BAD), Text("Saved it all"), Call("save", "{}")],
        );
        let mut relay = Relay::new(&first, Flow::Prose);
        let sent = text(relay.flow(&first));
        assert_eq!(
            (wire.see(&sent).text(), wire.see(&sent).calls.len()),
            ("Saved it all".into(), 0),
            "{wire:?}"
        );
        relay.settle(0, replaced(GOOD));
        let seen = wire.see(&(sent + &text(relay.finish(&first, &[], None))));
        assert_eq!(seen.calls, [call("id0", GOOD), call("id2", "{}")], "{wire:?}");
    }
}

#[test]
fn a_live_answer_leaves_as_it_grows_and_its_fence_never_does() {
    for wire in streams(&ALL) {
        let script =
            wire.script(&[Think("Hm"), Text("```json\n{\"n\": 12, \"more\": 3}\n```")], false);
        let mut first = wire.start(&wire.request());
        let (mut relay, mut sent, mut grown) = (Relay::new(&first, Flow::Live), String::new(), "");
        for frame in script {
            push(&mut first, &frame);
            sent += &text(relay.flow(&first));
            if grown.is_empty()
                && first.answers().first().is_some_and(|answer| answer.text.contains(','))
            {
                grown = &GOOD[..7];
                sent += &(text(relay.grow(&first, 0, &grown[..1]))
                    + &text(relay.keep_alive())
                    + &text(relay.grow(&first, 0, &grown[1..])));
            }
            assert_eq!(wire.see(&sent).text(), grown, "{wire:?}");
        }
        first.close().unwrap();
        relay.settle(0, replaced(GOOD));
        let seen = wire.see(&(sent + &text(relay.finish(&first, &[], Some(&mark())))));
        assert_eq!(
            (seen.texts, seen.end, seen.mark.is_some()),
            (vec![GOOD.into()], Some(End::Normal), true),
            "{wire:?}"
        );
        assert_eq!(seen.reasoning, if wire.api == Llama { "" } else { "Hm" });
    }
}

#[test]
fn a_live_answer_is_never_stitched_to_another() {
    for wire in streams(&ALL) {
        let first = wire.reply(&wire.request(), &[Text(BAD)]);
        let mut relay = Relay::new(&first, Flow::Live);
        let sent = text(relay.grow(&first, 0, r#"{"n":3"#));
        relay.settle(0, replaced(GOOD));
        let seen = wire.see(&(sent + &text(relay.finish(&first, &[], None))));
        assert_eq!((seen.text(), seen.end), (r#"{"n":3"#.into(), Some(End::Error)), "{wire:?}");
    }
}

#[test]
fn a_stream_that_breaks_off_never_looks_finished() {
    for wire in streams(&ALL) {
        let script = wire.script(&[Text(BAD)], false);
        for length in 0..script.len() {
            let came = script[..length].concat();
            let mut first = wire.start(&wire.request());
            push(&mut first, &came);
            if wire.see(&came).end.is_none() {
                assert!(first.close().is_err(), "{wire:?}");
                assert_eq!(held(&first, [(0, Settled::AsItCame)]), came, "{wire:?}");
            }
        }
    }
}

#[test]
fn the_hidden_tool_is_text_to_the_app_in_every_flow() {
    for (wire, flow) in wires(&WITH_FORCED_TOOLS)
        .into_iter()
        .flat_map(|wire| [Flow::Hold, Flow::Prose, Flow::Live].map(|flow| (wire, flow)))
    {
        let first = wire.reply(&hiding(wire), &[Think("Hm"), Call("hidden", GOOD)]);
        assert_eq!(
            first.answers().iter().map(|answer| &answer.kind).collect::<Vec<_>>(),
            [&Kind::Text]
        );
        let came = &first.answers()[0].text;
        let mut relay = Relay::new(&first, flow);
        let sent = text(relay.flow(&first))
            + &text(relay.grow(&first, 0, &came[..1]))
            + &text(relay.finish(&first, &[], None));
        let seen = wire.see(&sent);
        assert_eq!(
            (&seen.texts, seen.calls.len(), seen.end),
            (&vec![came.clone()], 0, Some(End::Normal)),
            "{wire:?} {flow:?}"
        );
        assert!(!sent.contains("hidden"), "{wire:?} {flow:?}: {sent}");
    }
}

#[test]
fn a_failure_sends_nothing_held_and_raises() {
    for wire in streams(&ALL) {
        let first = wire.reply(&wire.request(), &[Think("Hm"), Text(BAD)]);
        let mut relay = Relay::new(&first, Flow::Live);
        let sent = text(relay.flow(&first)) + &text(relay.keep_alive());
        let (error, aborts) = relay.fail(
            &first,
            &Failure { status: 422, code: "rejected", message: "No".into() },
            Some(&mark()),
        );
        let sent = sent + &text(error);
        let seen = wire.see(&sent);
        assert_eq!(
            (seen.text(), seen.end, seen.mark.is_some()),
            (String::new(), Some(End::Error), true),
            "{wire:?}"
        );
        assert_eq!(aborts, matches!(wire.api, Interactions | GeminiList), "{wire:?}");
        // An error of the upstream's looks the same, and passes as it is.
        let failed = wire.read(&wire.request(), &sent);
        assert!(failed.has_error(), "{wire:?}");
        assert_eq!(
            text(Relay::new(&failed, Flow::Hold).finish(&failed, &[], Some(&mark()))),
            sent,
            "{wire:?}"
        );
    }
}

#[test]
fn what_is_not_the_apis_json_is_malformed() {
    for wire in wires(&ALL) {
        assert!(wire.start(&wire.request()).push("<!DOCTYPE html>".into()).is_err(), "{wire:?}");
        let broken = wire.script(&[Text("secret")], false).concat().replacen("\":", "\"", 1);
        for body in [broken.as_str(), "", "{}", "[]"] {
            let mut reply = wire.start(&wire.request());
            let fault =
                reply.push(body.to_string().into()).and_then(|()| reply.close()).expect_err(body);
            assert!(!fault.0.contains("secret"));
        }
    }
}

#[test]
fn written_json_is_one_line_to_every_sdk() {
    for wire in streams(&WITH_TOOLS) {
        let first = wire.reply(&wire.tool_request(false), &[Call("save", BAD)]);
        let sent = held(&first, [(0, replaced("{\n\"n\": \"a\u{2028}b\u{2029}c\u{85}é\"\n}"))]);
        assert!(!sent.contains(['\u{2028}', '\u{2029}', '\u{85}']), "{wire:?}");
        let arguments: serde_json::Value =
            serde_json::from_str(&wire.see(&sent).calls[0][2]).unwrap();
        assert_eq!(arguments, json!({"n": "a\u{2028}b\u{2029}c\u{85}é"}));
    }
}
