//! What a request asks for, and what shapegate adds to it.

use serde_json::Value;

use crate::WireSchema;

/// What a request asks for, in no provider's words.
#[derive(Clone, Debug, Default)]
pub struct Ask {
    pub model: String,
    pub streamed: bool,
    pub candidates: usize,
    pub output: Output,
    /// Whether any tool of the app's is offered, visible or not.
    pub offers_tools: bool,
    pub tool_choice: ToolChoice,
    /// Why the reply cannot be judged, if it cannot.
    pub unjudgeable: Option<Unjudgeable>,
    /// The start of the answer, where the request supplies it. The reply is only the rest.
    pub prefill: String,
    /// The last message is the model's and stops inside JSON, but is not marked as a prefill.
    pub ends_in_json: bool,
    pub stop_sequences: bool,
    /// Temperature 0: the same request would get the same answer.
    pub deterministic: bool,
    /// A re-ask would repeat a side effect, or corrupt history that the provider keeps.
    pub unrepeatable: bool,
    /// The provider keeps the reply for the app's next request, so it must be read to its end.
    pub stored: bool,
    /// `auto` means `native` here, because signatures cover the system prompt.
    pub prefers_native: bool,
    /// The provider shows the model the request's schema, and advises against a second copy.
    pub shows_schema: bool,
    /// The token limit's key and value.
    pub token_limit: Option<(&'static str, usize)>,
}

#[derive(Clone, Debug, Default)]
pub enum Output {
    /// No JSON was asked for.
    #[default]
    Text,
    AnyJson,
    AnyObject,
    Schema(WireSchema),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ToolChoice {
    #[default]
    Offered,
    /// Some tool must be called.
    Required,
    Forced(String),
}

/// What a request says of calls, beyond whether it demands one.
#[derive(Clone, Debug, Default)]
pub struct CallRules {
    /// The only tools that may be called, if it names any. An empty list forbids calls.
    pub allowed: Option<Vec<String>>,
    pub one_at_a_time: bool,
    /// The app goes on from the provider's copy of each reply, and does not send it back.
    pub is_continued: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unjudgeable {
    Fragment,
    Background,
    /// The request only warms a cache or loads a model, or its grammar is not JSON.
    NoAnswer,
    /// The path is a dialect's, but the body is in a format that shapegate does not read.
    Unsupported,
}

/// How the model is told what to answer.
#[derive(Clone, Copy, Debug)]
pub enum Instruction<'a> {
    /// The prompt, beside the request's own native field.
    Both { prompt: &'a str },
    /// The prompt alone. A native field is removed.
    Prompt { prompt: &'a str },
    /// This schema, lowered, in the native field.
    Native { name: &'a str, schema: &'a Value },
    /// This schema on a forced hidden tool, whose call [`Reply`] presents as text.
    Tool { name: &'a str, schema: &'a Value },
}

/// A conversation in no provider's format, for `/v1/structured` and `eval`.
#[derive(Clone, Debug)]
pub struct Conversation {
    pub model: String,
    /// Pairs of role (`system`, `user` or `assistant`) and text.
    pub messages: Vec<(String, String)>,
    pub max_tokens: Option<u64>,
}
