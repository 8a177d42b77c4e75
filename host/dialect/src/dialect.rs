//! What a wire format must say about itself.

use std::borrow::Cow;

use bytes::Bytes;
use serde_json::value::RawValue;

use crate::{
    Ask, CallRules, Conversation, Notation, Reply, WireSchema,
    json::{Json, Raw, ToJson},
    relay::Edit,
    reply::{Draft, Events},
    request::{Body, History, OwnTool, Turn},
    schema::Native,
};

pub trait Dialect: Requests + Replies + Send + Sync {
    /// `openai-chat`, `openai-responses`, `anthropic`, `gemini`, `gemini-interactions`,
    /// `bedrock-converse`, `bedrock-invoke`, `cohere`, `ollama`, `ollama-generate` or `llama-completion`.
    fn name(&self) -> &'static str;

    /// Whether a POST to `path` is this dialect's. Any prefix may come before the provider's path.
    fn serves(&self, path: &str) -> bool;

    /// An error as a whole body. `mark` is the value of the top-level `shapegate` key.
    fn error(&self, failure: &Failure, mark: Option<&RawValue>) -> Bytes {
        self.error_body(failure).set(MARK, mark).into()
    }
}

pub const MARK: &str = "shapegate";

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

/// Each tool's name and declaration, found only as far as they are asked for.
pub type Tools<'a> = Box<dyn Iterator<Item = (Cow<'a, str>, Json<'a>)> + 'a>;

/// How requests are read and edited. An edit gives None where the provider would refuse it.
pub trait Requests {
    /// Whether the server takes a top-level key in any letter case, with or without underscores.
    fn folds_keys(&self) -> bool {
        false
    }

    fn ask(&self, body: &Body) -> Ask;

    /// The tools that the request shows. Of two with one name, the first is in force.
    fn tools<'a>(&self, _body: &'a Body) -> Tools<'a> {
        Box::new(std::iter::empty())
    }

    /// False if a stored conversation, a search or the provider itself may bring more.
    fn shows_all_tools(&self, _body: &Body) -> bool {
        true
    }

    fn call_rules(&self, _body: &Body) -> CallRules {
        CallRules::default()
    }

    /// The schema in a tool's declaration. None if its input is not JSON arguments.
    fn parameters(&self, tool: Json<'_>) -> Option<WireSchema> {
        // A declaration that was copied from Anthropic's API or from MCP keeps their key.
        let [kind, name, own, anthropic, mcp] =
            tool.fields(["type", "name", "parameters", "input_schema", "inputSchema"]);
        WireSchema::of_tool(name, own.or(anthropic).or(mcp), Notation::JsonSchema)
            .filter(|_| !kind.exists() || kind.is("function"))
    }

    fn history<'a>(&self, body: &'a Body) -> History<'a>;

    /// Adds to the app's system text. Without one it adds to the first user turn, which is the same
    /// on every turn of a conversation: a new system text would replace the model's own, or be refused.
    fn add_prompt(&self, body: &mut Body, prompt: &str) -> Option<()>;

    /// The paths of all the fields that ask for JSON.
    fn native_fields(&self) -> &'static [&'static str];

    /// The request's own native fields have been removed.
    fn set_native(&self, body: &mut Body, ask: &Ask, native: Native<'_>) -> Option<()>;

    /// The request offers no tools, and the schema is an object's.
    fn force_tool(&self, _body: &mut Body, _ask: &Ask, _native: Native<'_>) -> Option<()> {
        None
    }

    /// Asks for one candidate, which the provider does not store unless it must.
    fn make_reask(&self, _body: &mut Body) {}

    fn set_model(&self, body: &mut Body, model: &str) {
        body.set("model", model);
    }

    fn add_feedback(&self, body: &mut Body, turn: &Turn);

    /// Gives a composed request its only tool, which the model is free not to call.
    fn offer_tool(&self, _body: &mut Body, _tool: OwnTool<'_>) {}

    /// A target and a body.
    fn compose(&self, _conversation: &Conversation) -> Option<(String, Raw)> {
        None
    }
}

/// How replies are decoded and written. A body that is not streamed is one frame.
pub trait Replies {
    fn wire(&self) -> Wire;

    /// Reports what one frame holds.
    fn decode(&self, frame: Json<'_>, events: &mut Events<'_>);

    /// A part as a whole body would hold it, from its block and all its pieces. Its text or
    /// arguments may be left out: [`Self::encode`] sets those.
    fn assemble(&self, block: Json<'_>, _pieces: &[Json<'_>]) -> Raw {
        block.into_raw()
    }

    /// A text or a call as a whole body or a chunk would hold it.
    fn encode(&self, draft: &Draft<'_>) -> Raw;

    /// `frame` with `edit` made. None if it has nothing left to say.
    fn rewrite(&self, frame: Json<'_>, edit: &Edit<'_>) -> Option<Raw>;

    fn error_body(&self, failure: &Failure) -> Raw;

    fn error_event(&self, failure: &Failure) -> Raw {
        self.error_body(failure)
    }

    /// The event that must follow an error in the stream that began with `head`, if any.
    fn after_error(&self, _head: Json<'_>, _failure: &Failure) -> Option<Raw> {
        None
    }

    /// A whole body with no parts, or the first frame of a stream. None if no server of this
    /// dialect reports a bad generation as an error.
    fn empty_reply(&self, _reply: &Reply, _id: &str) -> Option<Raw> {
        None
    }
}

/// The fixed facts of a dialect's replies.
#[derive(Clone, Copy)]
pub struct Wire {
    pub stream: Stream,
    /// How a stream is usually framed.
    pub framing: Framing,
    /// What the SDKs pass over between server-sent events.
    pub keep_alive: &'static str,
    /// What follows the last server-sent event.
    pub sentinel: &'static str,
    pub raise: Raise,
    pub arguments: Arguments,
    /// The keys of the usage object that add up to the input tokens.
    pub input_tokens: &'static [&'static str],
    pub output_tokens: &'static [&'static str],
    /// Some servers finish normally after a call that the token limit has cut off.
    pub may_hide_cut_call: bool,
}

impl Wire {
    /// Server-sent events with no surprises.
    pub const fn events(stream: Stream) -> Self {
        Self {
            stream,
            framing: Framing::Events,
            keep_alive: ": keep-alive\n\n",
            sentinel: "",
            raise: Raise::Event,
            arguments: Arguments::Text,
            input_tokens: &["input_tokens"],
            output_tokens: &["output_tokens"],
            may_hide_cut_call: false,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    Whole,
    Events,
    Lines,
    /// One JSON list, whose items are the frames.
    List,
    /// AWS's binary event stream.
    Aws,
}

/// The form of a call's arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arguments {
    /// JSON inside a string, which a stream sends in pieces.
    Text,
    /// An object, whose text a stream sends in pieces.
    StreamedObject,
    /// An object that always comes whole.
    Object,
}

/// What it takes for every SDK to raise in the middle of a stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Raise {
    Event,
    /// The event, then its JSON again outside any event.
    EventAndBare,
    EventAndAbort,
}

/// The two ways in which providers stream.
#[derive(Clone, Copy)]
pub enum Stream {
    /// Each frame is a small body with a piece of any part. The function makes a frame that says
    /// nothing, given a candidate's first frame and its number.
    Chunks(fn(Json<'_>, usize) -> Raw),
    /// Parts are numbered blocks that open, grow and close in order, in frames of their own.
    Blocks(&'static dyn Blocks),
}

pub trait Blocks: Sync {
    /// The key whose value names the server-sent event.
    fn event_key(&self) -> &'static str {
        "type"
    }

    /// The key that numbers a block. None if that number is not the block's position among all.
    fn index_key(&self) -> Option<&'static str> {
        Some("index")
    }

    /// The key that numbers every event.
    fn sequence_key(&self) -> Option<&'static str> {
        None
    }

    fn open(&self, draft: &Draft<'_>) -> Vec<Raw>;

    fn grow(&self, draft: &Draft<'_>, text: &str) -> Option<Raw>;

    fn close(&self, draft: &Draft<'_>) -> Vec<Raw>;

    /// The frames that end normally the stream that began with `head`.
    fn end(&self, head: Json<'_>, usage: Json<'_>, calls: bool) -> Vec<Raw>;
}
