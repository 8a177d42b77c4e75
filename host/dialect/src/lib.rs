//! The wire formats of LLM providers, behind one trait. No I/O.

use bytes::Bytes;
use serde_json::{Value, value::RawValue};

pub trait Dialect: Send + Sync {
    /// `openai-chat`, `openai-responses`, `anthropic`, `gemini`, `gemini-interactions`,
    /// `ollama`, `ollama-generate` or `llama-completion`.
    fn name(&self) -> &'static str;

    /// An error as a whole body. `mark` is the value of the top-level `shapegate` key.
    fn error(&self, failure: &Failure, mark: Option<&RawValue>) -> Bytes;
}

/// The dialect of a POST to `path`, which has no query.
pub fn find(_path: &str) -> Option<&'static dyn Dialect> {
    todo!()
}

pub fn named(_name: &str) -> Option<&'static dyn Dialect> {
    todo!()
}

/// An error of shapegate's own, before it takes a dialect's shape.
#[derive(Clone, Debug)]
pub struct Failure {
    pub status: u16,
    pub code: &'static str,
    pub message: String,
}

/// A body or a stream that is not what its dialect says. It never quotes the body.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub String);

// ---- request.rs

/// A request, kept as raw JSON. Cheap to clone. An edit gives a new request.
#[derive(Clone)]
pub struct Request;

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
    pub stop_sequences: bool,
    /// Temperature 0: the same request would get the same answer.
    pub deterministic: bool,
    /// A re-ask would repeat a side effect, or corrupt history that the provider keeps.
    pub unrepeatable: bool,
    /// The provider keeps the reply for the app's next request, so it must be read to its end.
    pub stored: bool,
    /// `auto` means `native` here, because signatures cover the system prompt.
    pub prefers_native: bool,
    /// The token limit as an error should name it, such as `max_tokens = 100`.
    pub token_limit: Option<String>,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unjudgeable {
    Fragment,
    Background,
    /// The request only warms a cache or loads a model, or its grammar is not JSON.
    NoAnswer,
}

/// A schema as a request carries it.
#[derive(Clone, Debug)]
pub struct WireSchema {
    /// The name that the request gives the schema or its tool.
    pub name: Option<String>,
    /// As on the wire. With `notation`, it is the key to cache a compiled schema by.
    pub raw: Bytes,
    pub notation: Notation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Notation {
    JsonSchema,
    /// JSON Schema with bounds moved into descriptions.
    Anthropic,
    Gemini,
}

impl WireSchema {
    pub fn json_schema(&self) -> Result<Value, Malformed> {
        todo!()
    }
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

impl Request {
    /// `target` is the path and query, without shapegate's prefixes.
    pub fn parse(_dialect: &'static dyn Dialect, _target: &str, _body: Bytes) -> Result<Self, Malformed> {
        todo!()
    }

    /// A request that is not streamed, with the provider's usual path, such as `/v1/messages`.
    /// None if the dialect takes no conversation.
    pub fn compose(_dialect: &'static dyn Dialect, _conversation: &Conversation) -> Option<Self> {
        todo!()
    }

    pub fn dialect(&self) -> &'static dyn Dialect {
        todo!()
    }

    pub fn target(&self) -> &str {
        todo!()
    }

    /// Byte for byte what was parsed, if nothing was edited.
    pub fn body(&self) -> Bytes {
        todo!()
    }

    pub fn ask(&self) -> &Ask {
        todo!()
    }

    /// The parameter schema of a tool, if the request shows it. A tool that is declared without
    /// parameters takes any object.
    pub fn tool(&self, _name: &str) -> Option<WireSchema> {
        todo!()
    }

    pub fn tool_names(&self) -> Vec<String> {
        todo!()
    }

    /// The user messages and tool results.
    pub fn source_text(&self) -> String {
        todo!()
    }

    /// None where this request cannot take that instruction.
    pub fn instructed(&self, _instruction: Instruction<'_>) -> Option<Self> {
        todo!()
    }

    /// This request as a re-ask: one candidate, not stored, and on `model` if that is given.
    pub fn again(&self, _model: Option<&str>) -> Self {
        todo!()
    }

    /// Appends one candidate's failed turn, then `feedback`: pairs of a place in `failed` and what
    /// to say of it. The turn's other calls are told that they were not run. `failed` may have
    /// been stopped early.
    pub fn with_feedback(&self, _failed: &Reply, _candidate: usize, _feedback: &[(usize, String)]) -> Self {
        todo!()
    }
}

// ---- reply.rs

/// One attempt's reply under status 2xx, read as it arrives. A body that is not streamed is one frame.
pub struct Reply;

/// A candidate's text, or one call's arguments. Its index in [`Reply::answers`] is its place.
#[derive(Clone, Debug)]
pub struct Answer {
    pub candidate: usize,
    pub kind: Kind,
    /// It only ever grows. All of a candidate's text is one answer, without its reasoning.
    pub text: String,
    /// No more of it will come.
    pub ended: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    /// The tool's name. It is whole once the answer has ended.
    Call(String),
    /// The request demanded a call, and the candidate ended without one.
    MissingCall,
}

/// Why a candidate ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Stop,
    StopSequence,
    Length,
    /// The provider flags a refusal or a filter.
    Refusal,
    /// A pause, a continuation, or a reason that is not known.
    Fragment,
    /// The provider says that generation failed. Its output is void, and a re-ask may help.
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Reply {
    /// `request` is the one that was sent. `content_type` tells a stream from a whole body.
    pub fn new(_request: &Request, _content_type: &str) -> Self {
        todo!()
    }

    pub fn is_stream(&self) -> bool {
        todo!()
    }

    /// Takes more of the decompressed body, cut anywhere.
    pub fn push(&mut self, _bytes: Bytes) -> Result<(), Malformed> {
        todo!()
    }

    /// The body has ended. It is an error if the reply has not. Each candidate that made no call
    /// then has a text answer, if only an empty one, and a `MissingCall` where a call was demanded.
    pub fn close(&mut self) -> Result<(), Malformed> {
        todo!()
    }

    /// In order of appearance.
    pub fn answers(&self) -> &[Answer] {
        todo!()
    }

    pub fn ending(&self, _candidate: usize) -> Option<Ending> {
        todo!()
    }

    /// The upstream reported an error inside this reply, which `close` then accepts.
    pub fn has_error(&self) -> bool {
        todo!()
    }

    pub fn usage(&self) -> Usage {
        todo!()
    }
}

// ---- relay.rs

/// What may leave before the whole judgement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Nothing.
    Hold,
    /// Text is prose, and flows with reasoning. A call waits until it is settled. Nothing leaves
    /// until there is prose or reasoning to show, so that headers can still carry the outcome.
    Prose,
    /// Reasoning flows, and the text answer leaves through [`Relay::grow`]. Nothing leaves until
    /// there is something to show.
    Live,
}

/// What stands in an answer's place.
#[derive(Clone, Debug)]
pub enum Settled {
    AsItCame,
    /// Other text or arguments. A candidate whose answers are all replaced ends normally, whatever
    /// ended it upstream. In a live stream this is the whole text, of which a part has left.
    Replaced(String),
    /// A call in the place of a `MissingCall` or of a text answer.
    Call { tool: String, arguments: String },
}

/// Writes the first attempt's reply to the app. It alone decides what is held and what flows.
pub struct Relay;

impl Relay {
    pub fn new(_first: &Reply, _flow: Flow) -> Self {
        todo!()
    }

    /// What may leave now, after a `push` or a `settle`. Often nothing.
    pub fn flow(&mut self, _first: &Reply) -> Bytes {
        todo!()
    }

    pub fn settle(&mut self, _place: usize, _settled: Settled) {
        todo!()
    }

    /// Sends more of a live answer.
    pub fn grow(&mut self, _first: &Reply, _place: usize, _text: &str) -> Bytes {
        todo!()
    }

    /// Bytes that the dialect's SDKs pass over, between any two frames.
    pub fn keep_alive(&self) -> Bytes {
        todo!()
    }

    /// All that has not left. Unsettled answers go as they came; with nothing replaced, no `later`
    /// reply and no `mark`, that is the upstream's own bytes. Usage is summed over `later`. `mark`
    /// becomes the `shapegate` key of the body or the last event. `first` may have been stopped
    /// early, and is then given a proper end.
    pub fn finish(self, _first: &Reply, _later: &[Reply], _mark: Option<&RawValue>) -> Bytes {
        todo!()
    }

    /// Ends a stream whose headers have left so that the SDK raises. Nothing held is sent. The
    /// flag is true if the connection must then be aborted, because no event does that.
    pub fn fail(self, _first: &Reply, _failure: &Failure, _mark: Option<&RawValue>) -> (Bytes, bool) {
        todo!()
    }
}
