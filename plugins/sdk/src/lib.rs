//! Write a shapegate rule as one function over parsed JSON.
//!
//! ```ignore
//! use serde_json::Value;
//! use shapegate_plugin::{Findings, rule, violation};
//!
//! rule!(r#"{ "description": "Refunds stay under a limit" }"#, evaluate);
//!
//! fn evaluate(answer: Value, settings: Value) -> Findings {
//!     if answer["refund"].as_f64() > settings["limit"].as_f64() {
//!         return Ok(vec![violation("/refund", "too-high", "the refund is over the limit")]);
//!     }
//!     Ok(vec![])
//! }
//! ```

mod conversation;
mod document;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use bindings::shapegate::plugin::{host, types::Edit};
pub use bindings::shapegate::plugin::{
    host::{log, schemas_at, source_text, violations},
    types::{Finding, Violation},
};
pub use conversation::{Conversation, ToolCall, ToolResult, Turn, conversation};
pub use document::Document;

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({ world: "rule", pub_export_macro: true });
}

/// No findings means that the answer passes. An error is the plugin's own failure.
pub type Findings = Result<Vec<Finding>, Box<dyn std::error::Error>>;

/// Says that the value at `path` is wrong. The model reads `message` when it is asked again.
pub fn violation(path: impl Into<String>, code: &str, message: impl Into<String>) -> Finding {
    Finding::Violation(Violation { path: path.into(), code: code.into(), message: message.into() })
}

/// Puts `value` at `path`. Panics if `value` is not JSON, such as a map whose keys are lists.
pub fn edit(path: impl Into<String>, code: &str, value: impl Serialize) -> Finding {
    let value = serde_json::to_string(&value).expect("an edit's value is JSON");
    Finding::Edit(Edit { path: path.into(), code: code.into(), value: Some(value) })
}

/// Removes the value at `path`.
pub fn remove(path: impl Into<String>, code: &str) -> Finding {
    Finding::Edit(Edit { path: path.into(), code: code.into(), value: None })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Load,
    Repair,
    Check,
}

/// Where the answer came from.
#[derive(Clone, Debug, Deserialize)]
pub struct Context {
    pub stage: Stage,
    pub contract: String,
    pub model: String,
    pub tool: Option<String>,
    pub attempt: u32,
}

pub fn context() -> Context {
    serde_json::from_str(&host::context()).expect("the host's context has these keys")
}

/// The value at `key` in one of the rule's tables. An error says that it does not fit `T`.
pub fn lookup<T: DeserializeOwned>(table: &str, key: &str) -> serde_json::Result<Option<T>> {
    host::lookup(table, key).map(|json| serde_json::from_str(&json)).transpose()
}

/// What a rule may take as its answer: anything that serde can read, or a [`Document`].
pub trait Answer<'a>: Sized {
    fn read(json: &'a str) -> serde_json::Result<Self>;
}

impl<'a, T: Deserialize<'a>> Answer<'a> for T {
    fn read(json: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }
}

/// Exports a rule: its description as JSON text, and a `fn(answer, settings) -> Findings`.
///
/// If the description's `stages` list `load`, settings that do not deserialize are refused at load.
#[macro_export]
macro_rules! rule {
    ($description:expr, $evaluate:expr) => {
        struct ShapegateRule;

        impl $crate::bindings::exports::shapegate::plugin::guest::Guest for ShapegateRule {
            fn describe() -> String {
                $description.into()
            }

            fn evaluate(value: String, settings: String) -> Result<Vec<$crate::Finding>, String> {
                $crate::run(&value, &settings, $evaluate)
            }
        }

        $crate::bindings::export!(ShapegateRule with_types_in $crate::bindings);
    };
}

#[doc(hidden)]
pub fn run<'a, A: Answer<'a>, S: Deserialize<'a>>(
    answer: &'a str,
    settings: &'a str,
    evaluate: impl FnOnce(A, S) -> Findings,
) -> Result<Vec<Finding>, String> {
    let settings = serde_json::from_str(settings).map_err(cause)?;
    if answer.is_empty() {
        return Ok(Vec::new());
    }
    let answer = A::read(answer)
        .map_err(|error| format!("the answer does not fit the rule's type: {}", cause(error)))?;
    evaluate(answer, settings).map_err(|error| error.to_string())
}

/// Without the position, which is in a text that nobody sees.
fn cause(error: serde_json::Error) -> String {
    let mut text = error.to_string();
    if error.line() > 0 {
        text.truncate(text.rfind(" at line ").unwrap_or(text.len()));
    }
    text
}
