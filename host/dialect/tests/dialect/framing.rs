//! A body is read by what it is, whatever its content type and its request say.

use bytes::Bytes;
use shapegate_dialect::{Flow, Relay, Reply};

use crate::kit::{Api::*, Part::*, *};

const TYPES: [&str; 6] = [
    "",
    "application/json",
    "text/event-stream",
    "application/x-ndjson",
    "text/html",
    "application/octet-stream",
];

#[test]
fn every_body_is_read_and_mended_under_every_content_type() {
    for (wire, asks_for_stream) in
        wires(&ALL).into_iter().flat_map(|wire| [(wire, false), (wire, true)])
    {
        // Only the request tells a stream that is a list from a whole body that is one.
        if wire.api == GeminiList && wire.streamed && !asks_for_stream {
            continue;
        }
        let request = Wire { streamed: asks_for_stream, ..wire }.request();
        let body = wire.script(&[Text("{'n': 1}")], false).concat();
        for (content_type, size) in TYPES.iter().flat_map(|name| [(name, 1), (name, body.len())]) {
            let case = format!("{wire:?} {asks_for_stream} {content_type:?} {size}");
            let mut first = Reply::new(&request, content_type);
            let mut relay = Relay::new(&first, Flow::Hold);
            for chunk in body.as_bytes().chunks(size) {
                first.push(Bytes::copy_from_slice(chunk)).expect(&case);
            }
            first.close().expect(&case);
            assert_eq!(first.answers()[0].text, "{'n': 1}", "{case}");
            assert_eq!(text(Relay::new(&first, Flow::Hold).finish(&first, &[], None)), body);

            relay.settle(0, replaced(r#"{"n":1}"#));
            let mended = wire.read(&wire.request(), &text(relay.finish(&first, &[], None)));
            assert_eq!(mended.answers()[0].text, r#"{"n":1}"#, "{case}");
        }
    }
}

#[test]
fn a_whole_body_may_be_padded_and_span_lines() {
    for api in [Chat, Ollama] {
        let body = whole(api).script(&[Text("1")], false).concat();
        let pretty = format!("{:#}", body.parse::<serde_json::Value>().unwrap());
        for body in [format!("\u{feff}\n\n{pretty}\n"), format!("\n {body}\r\n\n")] {
            for wire in [whole(api), stream(api)] {
                assert_eq!(wire.read(&wire.request(), &body).answers()[0].text, "1", "{body}");
            }
        }
    }
}

#[test]
fn an_error_page_is_refused_at_its_first_byte() {
    for (wire, page) in wires(&ALL).into_iter().flat_map(|wire| [(wire, "\n<"), (wire, "B")]) {
        assert!(wire.start(&wire.request()).push(page.into()).is_err(), "{wire:?}");
    }
}

#[test]
fn no_keep_alive_goes_before_what_may_be_a_whole_body() {
    let mut first = Reply::new(&whole(Chat).request(), "");
    let mut relay = Relay::new(&first, Flow::Hold);
    assert_eq!(relay.keep_alive(), "");
    push(&mut first, &stream(Chat).script(&[Text("1")], false)[0]);
    relay.flow(&first);
    assert_eq!(relay.keep_alive(), ": keep-alive\n\n");
}
