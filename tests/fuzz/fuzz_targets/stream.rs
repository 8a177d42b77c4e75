//! Decoding and relaying a provider's reply, scripted and then damaged.

#![no_main]

use bytes::Bytes;
use libfuzzer_sys::{
    arbitrary::{Result, Unstructured},
    fuzz_target,
};
use shapegate_dialect::{Failure, Flow, Kind, Relay, Reply, Request};
use shapegate_fuzz::wire::{self, Api, Part, Wire};

const NEW: &str = r#"{"new":"é"}"#;
const INSERTS: [&str; 14] = [
    "\n",
    "\r\n\r\n",
    "data: ",
    "null",
    "[]",
    "{}",
    "\"\"",
    "-1",
    "99999999999",
    "\\ud83d",
    "\"index\":1,",
    "\"error\":{},",
    r#""error":{"code":"tool_use_failed","failed_generation":"<function=save>{}"},"#,
    "\"incomplete\":true,",
];

/// The body, and whether it is as the provider's script wrote it.
fn body(wire: Wire, input: &mut Unstructured<'_>) -> Result<(Vec<u8>, bool)> {
    let parts = [
        Part::Think("hm é"),
        Part::Text("{\"a\": \"漢\"}"),
        Part::Text(""),
        Part::Call("save", r#"{"a":1}"#),
    ];
    let parts = &parts[..if matches!(wire.api, Api::Generate | Api::Llama) { 3 } else { 4 }];
    let turn: Vec<_> = (0..input.int_in_range(0..=3)?)
        .map(|_| input.choose(parts).copied())
        .collect::<Result<_>>()?;
    let mut frames = wire.script(&turn, input.arbitrary()?);
    let script = frames.concat();
    for _ in 0..input.int_in_range(0..=3)? {
        let (from, to) = (input.choose_index(frames.len())?, input.choose_index(frames.len())?);
        let frame = if input.arbitrary()? {
            frames[from].clone()
        } else {
            std::mem::take(&mut frames[from])
        };
        frames.insert(to, frame);
    }
    let mut bytes = frames.concat().into_bytes();
    while !input.is_empty() {
        let start = input.int_in_range(0..=bytes.len())?;
        let end = bytes.len().min(start + input.int_in_range(0..=40)?);
        let insert = if input.arbitrary()? {
            input.choose(&INSERTS)?.as_bytes()
        } else {
            input.arbitrary()?
        };
        bytes.splice(start..end, insert.iter().copied());
    }
    let is_intact = bytes == script.as_bytes();
    Ok((bytes, is_intact))
}

/// None if it is malformed.
fn decode(wire: Wire, request: &Request, body: &[u8], size: usize) -> Option<Reply> {
    let mut reply = wire.start(request);
    body.chunks(size).try_for_each(|chunk| reply.push(Bytes::copy_from_slice(chunk))).ok()?;
    reply.close().ok().map(|()| reply)
}

fn texts(reply: &Reply) -> Vec<&str> {
    reply
        .answers()
        .iter()
        .filter(|answer| answer.kind != Kind::MissingCall)
        .map(|answer| answer.text.as_str())
        .collect()
}

/// What the app gets when every answer is replaced, or when the exchange fails.
fn relay(
    wire: Wire,
    request: &Request,
    body: &[u8],
    size: usize,
    flow: Flow,
    fails: bool,
) -> Vec<u8> {
    let mut first = wire.start(request);
    let (mut relay, mut sent, mut is_live) = (Relay::new(&first, flow), Vec::new(), false);
    for chunk in body.chunks(size) {
        if first.push(Bytes::copy_from_slice(chunk)).is_err() {
            break;
        }
        sent.extend(relay.flow(&first));
        if let Some(place) =
            first.answers().iter().position(|answer| answer.kind == Kind::Text).filter(|_| !is_live)
        {
            sent.extend(relay.grow(&first, place, &NEW[..3]));
            is_live = true;
        }
    }
    if first.close().is_err() || fails {
        sent.extend(
            relay
                .fail(
                    &first,
                    &Failure { status: 422, code: "rejected", message: String::new() },
                    None,
                )
                .0,
        );
    } else {
        (0..first.answers().len()).for_each(|place| relay.settle(place, wire::replaced(NEW)));
        sent.extend(relay.finish(&first, std::slice::from_ref(&first), Some(&wire::mark())));
    }
    sent
}

fn run(input: &mut Unstructured<'_>) -> Result<()> {
    let wire = *input.choose(&wire::wires(&wire::ALL))?;
    let (flow, size, fails) = (
        *input.choose(&[Flow::Hold, Flow::Prose, Flow::Live])?,
        input.int_in_range(1..=200)?,
        input.arbitrary()?,
    );
    let request = if input.arbitrary()? { wire.request() } else { wire.tool_request(false) };
    let (body, is_intact) = body(wire, input)?;
    let sent = relay(wire, &request, &body, size, flow, fails);
    let case = || {
        format!(
            "{wire:?} {flow:?}\n{}\nwas relayed as\n{}",
            String::from_utf8_lossy(&body),
            String::from_utf8_lossy(&sent)
        )
    };

    let whole = decode(wire, &request, &body, usize::MAX);
    assert_eq!(
        whole.as_ref().map(texts),
        decode(wire, &request, &body, size).as_ref().map(texts),
        "{}",
        case()
    );
    assert!(whole.is_some() || !is_intact, "{}", case());
    let Some(whole) = whole.filter(|whole| !whole.has_error() && !fails && flow != Flow::Prose)
    else {
        return Ok(());
    };
    request.with_feedback(&whole, 0, &[(0, "Again.".into())]);
    // A call that names no tool has no schema, so the proxy never replaces one as `relay` does.
    if whole.answers().iter().any(|answer| answer.kind == Kind::Call(String::new())) {
        return Ok(());
    }
    // From a damaged reply the app may get an error, but never an answer that was replaced.
    match decode(wire, &request, &sent, usize::MAX).filter(|seen| !seen.has_error()) {
        Some(seen) => assert!(
            texts(&seen).iter().all(|text| *text == NEW || text.is_empty() && !is_intact),
            "{}",
            case()
        ),
        None => assert!(!is_intact, "{}", case()),
    }
    Ok(())
}

fuzz_target!(|bytes: &[u8]| {
    run(&mut Unstructured::new(bytes)).ok();
});
