//! Uses every part of the Rust helper. The cases are in probe.json.

use std::sync::atomic::{AtomicU32, Ordering};

use serde::Deserialize;
use serde_json::{Value, json};
use shapegate_plugin::*;

rule!(r#"{ "stages": ["load", "repair", "check"] }"#, evaluate);

static CALLS: AtomicU32 = AtomicU32::new(0);

#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct Settings;

impl TryFrom<Value> for Settings {
    type Error = &'static str;

    fn try_from(settings: Value) -> Result<Self, Self::Error> {
        if settings["bad"] == true { Err("bad settings") } else { Ok(Self) }
    }
}

fn evaluate(answer: Value, _: Settings) -> Findings {
    Ok(match answer["do"].as_str().unwrap_or_default() {
        "echo" => vec![
            edit("/a", "echo", &answer["with"]),
            remove("/b", "gone"),
            violation("/c", "seen", "wrong"),
        ],
        "ask" => {
            let schema: Value = serde_json::from_str(&schemas_at("/n")[0])?;
            let asked = (&violations()[0].code, &schema["type"], source_text(), context().model);
            vec![edit("", "asked", asked)]
        }
        "recall" => {
            let Conversation { turns, calls, other_calls, has_hidden_turns, .. } = conversation();
            let result = calls[0].result.as_ref().map(|result| &result.json);
            let recalled = json!([
                turns[0].role,
                calls[0].arguments,
                result,
                other_calls[0].tool,
                has_hidden_turns
            ]);
            vec![edit("", "recalled", recalled)]
        }
        "look" => {
            let table = answer["with"].as_str().unwrap_or_default();
            vec![edit("", "found", [lookup::<Value>(table, "物")?, lookup(table, "absent")?])]
        }
        "count" => vec![edit("", "calls", CALLS.fetch_add(1, Ordering::Relaxed) + 1)],
        "fail" => return Err("no rate".into()),
        "loop" => loop {
            std::hint::black_box(());
        },
        _ => {
            log("hello");
            Vec::new()
        }
    })
}
