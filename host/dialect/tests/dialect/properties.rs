use bytes::Bytes;
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use shapegate_dialect::{Flow, Instruction, Kind, Relay, Reply, Request, Settled};

use crate::kit::{Api::*, *};

const FLOWS: [Flow; 3] = [Flow::Hold, Flow::Prose, Flow::Live];
const NEW: &str = r#"{"new":"é"}"#;

/// Kinds of part, and their text.
fn turn() -> impl Strategy<Value = Vec<(u8, String)>> {
    let part = (0..3_u8, "[a \"\\\\\n{}\\[\\],é漢😀\u{2028}]{1,12}");
    vec(
        part.prop_map(|(kind, text)| {
            (kind, if kind == 2 { json!({"a": text}).to_string() } else { text })
        }),
        0..5,
    )
}

fn script(wire: Wire, turn: &[(u8, String)]) -> String {
    let parts = turn.iter().map(|(kind, text)| match kind {
        0 => Part::Think(text),
        2 if !matches!(wire.api, Generate | Llama) => Part::Call("save", text),
        _ => Part::Text(text),
    });
    wire.script(&parts.collect::<Vec<_>>(), false).concat()
}

/// Does what the exchange does. Every other call is replaced, and so is a text that is not prose.
fn exchange(
    wire: Wire,
    request: &Request,
    flow: Flow,
    chunks: &[&[u8]],
    ends: bool,
) -> (Reply, Vec<u8>) {
    let mut first = wire.start(request);
    let (mut relay, mut sent, mut is_live) = (Relay::new(&first, flow), Vec::new(), false);
    let settle = |first: &Reply, relay: &mut Relay, all: bool| {
        for (place, answer) in
            first.answers().iter().enumerate().filter(|(_, answer)| answer.ended || all)
        {
            let keeps = if answer.kind == Kind::Text {
                flow == Flow::Prose
            } else {
                place % 2 == 1 && answer.ended
            };
            relay.settle(place, if keeps { Settled::AsItCame } else { replaced(NEW) });
        }
    };
    for chunk in chunks {
        if first.push(Bytes::copy_from_slice(chunk)).is_err() {
            break;
        }
        settle(&first, &mut relay, false);
        sent.extend(relay.flow(&first));
        if let Some(place) =
            first.answers().iter().position(|answer| answer.kind == Kind::Text).filter(|_| !is_live)
        {
            sent.extend(relay.grow(&first, place, &NEW[..3]));
            is_live = true;
        }
    }
    if ends {
        drop(first.close());
    }
    settle(&first, &mut relay, true);
    sent.extend(relay.finish(&first, &[first.clone()], Some(&mark())));
    (first, sent)
}

fn cut<'a>(bytes: &'a [u8], cuts: &[Index]) -> Vec<&'a [u8]> {
    let mut ends: Vec<_> =
        cuts.iter().map(|cut| cut.index(bytes.len() + 1)).chain([0, bytes.len()]).collect();
    ends.sort_unstable();
    ends.windows(2).map(|pair| &bytes[pair[0]..pair[1]]).collect()
}

/// Deletes a stretch, or copies it elsewhere.
fn mangle(text: &str, edits: &[(Index, Index, usize, bool)]) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (from, to, length, copies) in edits {
        let start = from.index(bytes.len() + 1);
        let (stretch, to) = (start..bytes.len().min(start + length), to.index(bytes.len() + 1));
        if *copies {
            drop(bytes.splice(to..to, bytes[stretch].to_vec()))
        } else {
            drop(bytes.drain(stretch))
        }
    }
    bytes
}

/// Puts other values in some places of a frame, which stays JSON.
fn scramble(value: &mut Value, choices: &mut impl Iterator<Item = u8>) {
    let others = json!([null, 0, 1, 5000, "", "text", "function_call", "tool_use", true, [], {}, [{}], {"name": "save"}]);
    match (others.get(usize::from(choices.next().unwrap_or(u8::MAX))), value) {
        (Some(other), value) => *value = other.clone(),
        (None, Value::Array(items)) => items.iter_mut().for_each(|item| scramble(item, choices)),
        (None, Value::Object(members)) => {
            members.values_mut().for_each(|member| scramble(member, choices))
        }
        _ => {}
    }
}

fn use_request(request: &Request) {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let (name, schema) = ("n", &schema);
    for instruction in [
        Instruction::Both { prompt: "p" },
        Instruction::Prompt { prompt: "p" },
        Instruction::Native { name, schema },
        Instruction::Tool { name, schema },
    ] {
        request.instructed(instruction);
    }
    request.source_text();
    request
        .tool_names()
        .iter()
        .filter_map(|name| request.tool(name))
        .for_each(|schema| drop(schema.json_schema()));
    request.again(Some("m")).with_feedback(&Reply::new(request, ""), 0, &[(0, "No".into())]);
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn where_a_body_is_cut_makes_no_difference(
        wire in select(wires(&ALL)), flow in select(&FLOWS), turn in turn(), cuts in vec(any::<Index>(), 0..60),
    ) {
        let (request, body) = (wire.request(), script(wire, &turn));
        let (whole, sent) = exchange(wire, &request, flow, &[body.as_bytes()], true);
        let seen = wire.see(str::from_utf8(&sent).unwrap());
        for chunks in [cut(body.as_bytes(), &cuts), body.as_bytes().chunks(1).collect()] {
            let (pieces, sent_in_pieces) = exchange(wire, &request, flow, &chunks, true);
            prop_assert_eq!(format!("{:?}", whole.answers()), format!("{:?}", pieces.answers()));
            prop_assert_eq!(&seen, &wire.see(str::from_utf8(&sent_in_pieces).unwrap()));
            prop_assert!(flow != Flow::Hold || sent == sent_in_pieces);
        }
        let came = wire.see(&body);
        let text = if flow == Flow::Prose || came.texts.is_empty() && !came.calls.is_empty() { came.text() } else { NEW.into() };
        prop_assert_eq!((seen.text(), seen.calls.len(), seen.reasoning), (text, came.calls.len(), came.reasoning));
        prop_assert_eq!((seen.end, seen.output_tokens), (Some(End::Normal), Some(10)));
    }

    #[test]
    fn a_stream_that_is_stopped_anywhere_is_given_a_proper_end(
        wire in select(streams(&ALL)), flow in select(&[Flow::Hold, Flow::Live]), turn in turn(), stop in any::<Index>(),
    ) {
        let body = script(wire, &turn);
        let (first, sent) = exchange(wire, &wire.request(), flow, &cut(body.as_bytes(), &[stop])[..1], false);
        if !first.answers().is_empty() {
            let sent = String::from_utf8(sent).unwrap();
            let seen = wire.see(&sent);
            prop_assert_eq!((seen.end, seen.mark.is_some()), (Some(End::Normal), true));
            prop_assert_eq!(wire.read(&wire.request(), &sent).answers().len(), first.answers().len());
        }
    }

    #[test]
    fn a_bad_generation_anywhere_in_a_stream_can_be_replaced(
        wire in select(streams(&[Chat, Responses, Anthropic, Ollama])), flow in select(&FLOWS), turn in turn(), stop in any::<Index>(),
        generated in select(&["", r#"{"name":"save","arguments":{}}"#]),
    ) {
        let error = json!({"type": "error", "error": {"code": "tool_use_failed", "failed_generation": generated}});
        let (end, error) = if wire.api == Ollama { ("\n", format!("{error}\n")) } else { ("\n\n", events(&[error])) };
        let (request, body) = (wire.tool_request(false), script(wire, &turn));
        let frames: Vec<_> = body.split_inclusive(end).map(str::as_bytes).collect();
        let ends = match wire.api { Chat => 3, Anthropic => 2, _ => 1 };
        let came = [&frames[..stop.index(frames.len() - ends + 1)], &[error.as_bytes()]].concat();
        let (first, sent) = exchange(wire, &request, flow, &came, true);
        let seen = wire.read(&request, str::from_utf8(&sent).unwrap());
        prop_assert!(first.generation_error().is_some());
        // Prose that is kept mends nothing, and the app then gets the provider's error.
        let is_replaced = seen.answers().iter().any(|answer| answer.text == NEW);
        prop_assert!(!seen.has_error() && (is_replaced || seen.generation_error().is_some() || !generated.is_empty()));
    }

    #[test]
    fn no_bytes_cause_a_panic(
        wire in select(wires(&ALL)), flow in select(&FLOWS), turn in turn(), edits in vec((any::<Index>(), any::<Index>(), 0..300_usize, any::<bool>()), 1..4),
    ) {
        let request = wire.tool_request(true);
        let (first, _) = exchange(wire, &request, flow, &mangle(&script(wire, &turn), &edits).chunks(50).collect::<Vec<_>>(), true);
        request.with_feedback(&first, 0, &[(0, "No".into())]);
        let short: Vec<_> = edits.into_iter().map(|(from, to, length, copies)| (from, to, length % 12, copies)).collect();
        if let Ok(request) = Request::parse(request.dialect(), request.target(), mangle(&text(request.body()), &short).into()) {
            use_request(&request);
        }
    }

    #[test]
    fn no_json_causes_a_panic(
        wire in select(wires(&ALL)), flow in select(&FLOWS), turn in turn(), hides in any::<bool>(),
        choices in vec(any::<u8>(), 400), swaps in vec(any::<(Index, Index)>(), 0..3),
    ) {
        let (mut choices, schema) = (choices.into_iter(), json!({"type": "object", "properties": {"n": {"type": "integer"}}}));
        let hiding = wire.request().instructed(Instruction::Tool { name: "save", schema: &schema });
        let request = hiding.filter(|_| hides).unwrap_or_else(|| wire.tool_request(true));
        let mut sent = body(&request);
        scramble(&mut sent, &mut choices);
        if let Ok(request) = Request::parse(request.dialect(), request.target(), sent.to_string().into()) {
            use_request(&request);
        }
        let mut frames = frames(wire, &script(wire, &turn));
        frames.iter_mut().for_each(|frame| scramble(frame, &mut choices));
        let count = frames.len();
        swaps.iter().for_each(|(a, b)| frames.swap(a.index(count), b.index(count)));
        let wire = if wire.api == GeminiList { Wire { api: Gemini, ..wire } } else { wire };
        let is_plain = !wire.streamed || matches!(wire.api, Ollama | Generate);
        let frames: Vec<_> = frames.into_iter().map(|frame| if is_plain { format!("{frame}\n") } else { events(&[frame]) }).collect();
        let (first, _) = exchange(wire, &request, flow, &frames.iter().map(String::as_bytes).collect::<Vec<_>>(), true);
        request.with_feedback(&first, 0, &[(0, "No".into())]);
    }
}
