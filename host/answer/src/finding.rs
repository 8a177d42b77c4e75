//! What judging finds: violations and changes.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json;

/// The most that is kept of a path, a message or a value, or the record would repeat the answer.
pub(crate) const MAX_RECORDED_BYTES: usize = 1024;

/// Something wrong with an answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Violation {
    /// A JSON Pointer into the answer.
    pub path: String,
    /// The schema keyword, or a short fixed word such as `truncated`.
    pub code: String,
    /// What was expected and what came. It may quote the answer.
    pub message: String,
}

impl Violation {
    pub fn new(
        path: impl Into<String>,
        code: impl Into<String>,
        message: impl Into<String>,
    ) -> Self {
        Self { path: path.into(), code: code.into(), message: message.into() }
    }

    /// Whether the model may not have meant the values that were read before this was found: it took
    /// them back or only quoted them, or the last of them is a fragment, as the 1 of `1,250` is.
    pub fn casts_doubt(&self) -> bool {
        let code = &*self.code;
        matches!(code, "disclaimed" | "ambiguous" | "no-json" | "empty" | "prose")
            || matches!(code, "duplicate-key" | "syntax" | "placeholder")
    }
}

/// Something that shapegate altered in an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub code: String,
    /// `read`, `align`, or a plugin's name.
    pub by: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Value>,
}

impl Change {
    pub(crate) fn new(
        by: &str,
        path: &str,
        code: &str,
        from: Option<&Value>,
        to: Option<&Value>,
    ) -> Self {
        let path = json::clip(path, MAX_RECORDED_BYTES);
        let kept = |value: Option<&Value>| {
            value.filter(|value| json::start_of(value, MAX_RECORDED_BYTES).1).cloned()
        };
        Self { path: path.into(), code: code.into(), by: by.into(), from: kept(from), to: kept(to) }
    }
}
