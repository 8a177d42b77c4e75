//! What a stream costs while it is held.

use serde_json::{Value, json};
use shapegate_dialect::{Flow, Relay, Reply, Settled};

use crate::kit::{Api::*, Part::*, *};

/// Each is four letters, as the kit's events are.
fn tokens(count: usize) -> String {
    (0..count).map(|number| format!("{number:03} ").split_off(usize::from(number > 999))).collect()
}

/// Pushes each frame by itself, as a proxy does. Gives what has left, and the most that was held.
fn relay_each(reply: &mut Reply, relay: &mut Relay, frames: &[String]) -> (String, usize) {
    let (mut sent, mut most) = (String::new(), 0);
    for frame in frames {
        push(reply, frame);
        sent += &text(relay.flow(reply));
        reply.pack(Some(relay));
        most = most.max(reply.held_bytes() + relay.held_bytes());
    }
    (sent, most)
}

fn chunk(number: usize, choice: Value) -> String {
    let noise = &"Xk3Lq9vB7mZt0WcR"[number * 7 % 16..];
    events(&[json!({
        "id": "chatcmpl-CMKB0u5q9WXh4O7ndt9D07U3Rs7Sh",
        "object": "chat.completion.chunk",
        "created": 1_759_436_810 + number / 50,
        "model": "gpt-4o-2024-08-06",
        "choices": [choice],
        "obfuscation": noise,
    })])
}

#[test]
fn a_held_token_costs_a_few_bytes_and_comes_back_as_it_came() {
    for wire in streams(&ALL) {
        let frames = wire.script(&[Text(&tokens(2000))], false);
        let mut reply = wire.start(&wire.request());
        let mut relay = Relay::new(&reply, Flow::Hold);
        let (_, most) = relay_each(&mut reply, &mut relay, &frames[..2000]);
        assert!((2000 * 4..2000 * 36).contains(&most), "{wire:?} holds {most} bytes");
        relay_each(&mut reply, &mut relay, &frames[2000..]);
        reply.close().unwrap();
        assert!(text(relay.finish(&reply, &[], None)) == frames.concat(), "{wire:?}");
    }
}

#[test]
fn events_that_differ_in_more_than_their_text_lose_nothing() {
    let wire = stream(Chat);
    let choices: [fn(usize) -> Value; 4] = [
        |number| json!({"delta": {"content": format!("\"{number}\\")}}),
        |number| json!({"index": number % 2, "delta": {"content": "word"}}),
        |_| json!({"delta": {"reasoning_content": "", "content": "word"}}),
        |number| json!({"delta": {"content": "a"}, "logprobs": {"content": [{"logprob": -1.0 / (number + 1) as f64}]}}),
    ];
    for choice in choices {
        let frames: Vec<_> = (0..1000).map(|number| chunk(number, choice(number))).collect();
        let mut reply = wire.start(&wire.request());
        let mut relay = Relay::new(&reply, Flow::Hold);
        let (_, most) = relay_each(&mut reply, &mut relay, &frames);
        assert!(most < frames.concat().len() / 4, "{most} bytes for {}", frames[1]);
        assert!(text(relay.finish(&reply, &[], None)) == frames.concat(), "{}", frames[1]);
    }
}

#[test]
fn events_with_nothing_in_common_are_counted_in_full() {
    let wire = stream(Chat);
    let filler = |number: usize| ["a", "b", "c"][number % 3].repeat(20_000);
    let frames: Vec<_> = (0..30).map(|it| chunk(it, json!({"audio": filler(it)}))).collect();
    let mut reply = wire.start(&wire.request());
    push(&mut reply, &frames.concat());
    assert!(reply.held_bytes() > 30 * 20_000);
    reply.pack(None);
    assert!(reply.held_bytes() > 30 * 20_000);
}

#[test]
fn prose_that_has_flowed_costs_only_its_words_which_a_reask_repeats() {
    let prose = tokens(2000);
    // A step of Interactions is made of its deltas, so those stay.
    for wire in streams(&WITH_TOOLS).into_iter().filter(|wire| wire.api != Interactions) {
        let request = wire.tool_request(false);
        let frames = wire.script(&[Text(&prose), Call("save", r#"{"a":1}"#)], false);
        let mut reply = wire.start(&request);
        let mut relay = Relay::new(&reply, Flow::Prose);
        let (sent, most) = relay_each(&mut reply, &mut relay, &frames[..2000]);
        assert!(sent.trim_end() == frames[..2000].concat().trim_end(), "{wire:?}");
        assert!(most < prose.len() + 6000, "{wire:?} holds {most} bytes");

        let (more, _) = relay_each(&mut reply, &mut relay, &frames[2000..]);
        reply.close().unwrap();
        let again = request.with_feedback(&reply, 0, &[(1, "No.".into())]);
        assert!(text(again.body()).contains(&prose), "{wire:?}");
        relay.settle(1, Settled::Replaced(r#"{"a":2}"#.into()));
        let seen = wire.see(&(sent + &more + &text(relay.finish(&reply, &[], None))));
        assert!(seen.texts.concat() == prose, "{wire:?}");
    }
}

#[test]
fn a_signature_on_prose_that_has_flowed_goes_back_with_it() {
    let wire = stream(Gemini);
    let request = wire.tool_request(false);
    let parts = [
        json!({"text": "One"}),
        json!({"text": " two"}),
        json!({"text": " three", "thoughtSignature": "sealed"}),
        json!({"text": " four"}),
    ];
    let frames =
        parts.map(|part| events(&[json!({"candidates": [{"content": {"parts": [part]}}]})]));
    let mut reply = wire.start(&request);
    let mut relay = Relay::new(&reply, Flow::Prose);
    assert_eq!(relay_each(&mut reply, &mut relay, &frames).0, frames.concat());
    let again = body(&request.with_feedback(&reply, 0, &[(0, "No.".into())]));
    let said = json!([{"text": "One two three four", "thoughtSignature": "sealed"}]);
    assert_eq!(again["contents"][1]["parts"], said);
}
