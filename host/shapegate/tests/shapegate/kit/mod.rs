//! A scripted upstream and the real proxy, in three lines:
//!
//! ```text
//! let upstream = Upstream::says(&[r#"{"sentiment": "POSITIVE", "score": 1}"#]);
//! let proxy = Proxy::start(&upstream, "");
//! assert_eq!(proxy.ask(&review()).outcome(), "repaired");
//! ```

mod console;
mod proxy;
mod upstream;
mod wire;

use std::time::{Duration, Instant};

pub use console::dictating;
pub use proxy::{Folder, Proxy, Ran};
use serde_json::{Value, json};
pub use upstream::{Latch, Script, Upstream, call, calling, chunk, completion};
pub use wire::{Connection, Message};

pub const CHAT: &str = "/v1/chat/completions";
pub const GOOD: &str = r#"{"sentiment": "positive", "score": 0.9}"#;
pub const BAD: &str = r#"{"sentiment": "positive", "score": 85}"#;

/// The schema that [`GOOD`] meets and [`BAD`] does not.
pub fn review() -> Value {
    json!({
        "type": "object",
        "properties": {
            "sentiment": { "type": "string", "enum": ["positive", "negative", "neutral"] },
            "score": { "type": "number", "minimum": 0, "maximum": 1 }
        },
        "required": ["sentiment", "score"],
        "additionalProperties": false
    })
}

/// A chat request with no schema.
pub fn plain() -> Value {
    json!({ "model": "m", "messages": [{ "role": "user", "content": "I love it" }] })
}

/// A chat request with its own schema, named `Review`.
pub fn asking(schema: &Value) -> Value {
    with(
        plain(),
        "response_format",
        json!({ "type": "json_schema", "json_schema": { "name": "Review", "schema": schema } }),
    )
}

pub fn tool(name: &str, schema: &Value) -> Value {
    json!({ "type": "function", "function": { "name": name, "parameters": schema } })
}

pub fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

pub fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error}: {text}"))
}

/// Waits for something that happens off the request path.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
