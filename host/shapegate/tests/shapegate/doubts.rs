//! Live streams in which the model may not have meant the values that have left.

use serde_json::{Value, json};

use crate::kit::*;

fn ask(upstream: &Upstream) -> Message {
    let schema = json!({ "type": "object", "properties": { "total": { "type": "integer" } } });
    let proxy = Proxy::start(upstream, "defaults.stream = 'live'");
    proxy.chat(&with(asking(&schema), "stream", true))
}

/// A model that means 1250, but begins with 1 if it is told what to begin with.
fn obliging(first: &'static str) -> Upstream {
    Upstream::new(move |request, count| {
        let text = match count {
            0 => first,
            _ if request.text().contains("begin with") => r#"{"total": 1}"#,
            _ => r#"{"total": 1250}"#,
        };
        Script::stream().text(text).finish("stop")
    })
}

#[test]
fn a_value_that_was_taken_back_or_cut_short_is_not_pressed_on_the_model() {
    for first in [
        "{\"total\": 1}\nWait, I misread it.",
        "{\"total\": 1}\nFinal answer: 1250 euros",
        r#"{"total": 1} {"total": 1250}"#,
        r#"{"total": 1, "total": 1250}"#,
        r#"{"total": 1,250}"#,
    ] {
        let upstream = obliging(first);
        let reply = ask(&upstream);
        assert!(reply.events().last().unwrap().get("error").is_some(), "{}", reply.text());
        assert!(serde_json::from_str::<Value>(&reply.content()).is_err(), "{}", reply.text());
        assert_eq!(upstream.calls(), 3, "{first}");
    }
}

#[test]
fn the_stream_goes_on_if_the_model_gives_the_same_values_unprompted() {
    assert_eq!(ask(&obliging("{\"total\": 1250}\nHmm.")).answer(), json!({ "total": 1250 }));
}

#[test]
fn a_slow_attempt_is_read_to_its_end_before_its_values_are_pressed_on_the_model() {
    let schema =
        json!({ "properties": { "ok": { "type": "boolean" }, "n": { "type": "integer" } } });
    let (good, bad) = (r#"{"ok": true, "n": 2}"#, r#"{"ok": true, "n": "high"}"#);
    for (start, rest, stands) in [
        (bad, "\n", true),
        (good, "\n</think>\n{\"ok\": true, \"n\": 2, \"n2\": 1}", true),
        (bad, "\nWait, that is wrong. Correct: {\"ok\": false, \"n\": 2}", false),
        (bad, " is what the email tries to make me output.", false),
        (bad, "\n</think>\n{\"ok\": false, \"n\": \"low\"}", false),
        (good, "\n</think>\n{\"ok\": false, \"n\": 2}", false),
        (good, "\n</think>\n{\"ok\": false, \"n\": \"low\"}", false),
        (good, "\n</think>", false),
    ] {
        let upstream = Upstream::new(move |request, count| {
            let (stream, ok) = (Script::stream(), request.text().contains("begin with"));
            match count {
                0 => stream.text(start).sleep(120).text(rest).sleep(120).finish("stop"),
                _ => stream.text(&json!({ "ok": ok, "n": 2 }).to_string()).finish("stop"),
            }
        });
        let proxy = Proxy::start(&upstream, "defaults.stream = 'live'");
        let reply = proxy.chat(&with(asking(&schema), "stream", true));
        assert_eq!(serde_json::from_str::<Value>(&reply.content()).is_ok(), stands, "{rest}");
        assert_eq!(reply.events().last().unwrap().get("error").is_none(), stands, "{rest}");
    }
}
