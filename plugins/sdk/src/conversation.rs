//! What happened before the answer, and beside it.

use serde::Deserialize;
use serde_json::Value;

use crate::bindings::shapegate::plugin::host;

/// The conversation in the app's own request.
pub fn conversation() -> Conversation {
    serde_json::from_str(&host::conversation()).expect("the host's conversation has these keys")
}

#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Conversation {
    pub turns: Vec<Turn>,
    /// The calls of earlier turns, oldest first.
    pub calls: Vec<ToolCall>,
    /// The calls beside this answer in the same reply. They have no id, turn or result.
    pub other_calls: Vec<ToolCall>,
    /// The provider holds earlier turns that are not listed here.
    pub has_hidden_turns: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Turn {
    /// `system`, `user`, `assistant`, `tool` or `document`.
    pub role: String,
    pub text: String,
}

#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    pub id: Option<String>,
    pub tool: String,
    /// Always an object. It is empty if what the model wrote is not one.
    pub arguments: Value,
    /// What the model wrote, if that is not a JSON object.
    pub unparsed_arguments: Option<String>,
    /// An index into [`Conversation::turns`].
    pub turn: Option<usize>,
    pub result: Option<ToolResult>,
}

#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    pub text: String,
    /// Null if the text is not JSON.
    pub json: Value,
    /// The request marks it as an error, which only some APIs can.
    pub is_error: bool,
}
