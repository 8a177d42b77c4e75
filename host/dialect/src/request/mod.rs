//! A request, and the edits that shapegate makes to it.

mod ask;
mod body;
mod history;
mod turn;

use std::sync::{Arc, OnceLock};

pub use ask::{Ask, CallRules, Conversation, Instruction, Output, ToolChoice, Unjudgeable};
pub use body::Body;
use bytes::Bytes;
pub use history::{Content, Entry, History, Speaker};
use indexmap::IndexSet;
use serde_json::Value;
pub use turn::Turn;

use crate::{
    Dialect, Malformed, Reply, WireSchema,
    json::{Json, Raw, object},
    schema::{Native, lower},
};

/// A request, kept as raw JSON. Cheap to clone. An edit gives a new request.
#[derive(Clone)]
pub struct Request(Arc<Inner>);

#[derive(Clone)]
struct Inner {
    dialect: &'static dyn Dialect,
    body: Body,
    bytes: Bytes,
    ask: Arc<Ask>,
    hides_tool: bool,
    /// The first tool that was looked up. Most turns call one, and finding it scans all before it.
    tool: OnceLock<(String, Option<WireSchema>)>,
}

/// A tool as an app declares it.
#[derive(Clone, Copy)]
pub struct OwnTool<'a> {
    name: &'a str,
    description: Option<&'a str>,
    schema: &'a Value,
}

impl OwnTool<'_> {
    /// `key` is where the provider wants the schema.
    pub(crate) fn declaration(self, key: &str) -> Raw {
        object! {"name": self.name, "description": self.description}.set(key, self.schema)
    }
}

impl Request {
    /// `target` is the path and query, without shapegate's prefixes. Only the top level is checked:
    /// a fault further down is the provider's to refuse.
    pub fn parse(
        dialect: &'static dyn Dialect,
        target: &str,
        body: Bytes,
    ) -> Result<Self, Malformed> {
        let (mut members, repeats) = Body::parse(target, &body, dialect.folds_keys())?;
        let bytes = if repeats { members.write() } else { body };
        let mut ask = dialect.ask(&members);
        ask.candidates = ask.candidates.max(1);
        let ask = Arc::new(ask);
        let tool = OnceLock::new();
        Ok(Self(Arc::new(Inner { dialect, body: members, bytes, ask, hides_tool: false, tool })))
    }

    /// A request that is not streamed, with the provider's usual path, such as `/v1/messages`.
    /// None if the dialect takes no conversation.
    pub fn compose(dialect: &'static dyn Dialect, conversation: &Conversation) -> Option<Self> {
        let (target, body) = dialect.compose(conversation)?;
        Self::parse(dialect, &target, body.into()).ok()
    }

    pub fn dialect(&self) -> &'static dyn Dialect {
        self.0.dialect
    }

    pub fn target(&self) -> &str {
        &self.0.body.target
    }

    /// Byte for byte what was parsed, if nothing was edited. A repeated top-level key counts as an
    /// edit: only its last value stays, so that the provider reads the schema that is enforced.
    pub fn body(&self) -> Bytes {
        self.0.bytes.clone()
    }

    /// What the app asked for. An instruction does not change it.
    pub fn ask(&self) -> &Ask {
        &self.0.ask
    }

    /// The parameter schema of a tool, if the request shows it. A tool that is declared without
    /// parameters takes any object.
    pub fn tool(&self, name: &str) -> Option<WireSchema> {
        let find = || {
            let (_, tool) =
                self.dialect().tools(&self.0.body).find(|(declared, _)| declared == name)?;
            self.dialect().parameters(tool)
        };
        let (first, schema) = self.0.tool.get_or_init(|| (name.into(), find()));
        if first == name { schema.clone() } else { find() }
    }

    /// The tools that the request shows.
    pub fn tool_names(&self) -> Vec<String> {
        let names: IndexSet<_> = self.dialect().tools(&self.0.body).map(|(name, _)| name).collect();
        names.into_iter().map(String::from).collect()
    }

    /// Whether the model can know of no tool for the app to run but [`Self::tool_names`].
    pub fn shows_all_tools(&self) -> bool {
        self.dialect().shows_all_tools(&self.0.body)
    }

    pub fn call_rules(&self) -> CallRules {
        self.dialect().call_rules(&self.0.body)
    }

    /// Every string of the request, decoded.
    pub fn all_text(&self) -> String {
        let (mut text, mut values) = (String::new(), vec![Json::new(&self.0.bytes)]);
        while let Some(value) = values.pop() {
            values.extend(value.items().chain(value.members().map(|(_, member)| member)));
            text.extend(value.is_string().then(|| value.text() + "\n"));
        }
        text
    }

    /// What anyone has said, and the tools' results, but not the earlier calls.
    pub fn message_text(&self) -> String {
        self.history().text_of(|_| true)
    }

    /// The user messages and tool results.
    pub fn source_text(&self) -> String {
        self.history().text_of(Speaker::is_source)
    }

    pub fn history(&self) -> History<'_> {
        self.dialect().history(&self.0.body)
    }

    /// None where this request cannot take that instruction.
    pub fn instructed(&self, instruction: Instruction<'_>) -> Option<Self> {
        self.with(instruction, true)
    }

    /// This request as an app would send it with a schema of its own, which is not lowered.
    pub fn with_own_schema(&self, name: &str, schema: &Value) -> Option<Self> {
        let own = self.with(Instruction::Native { name, schema }, false)?;
        Self::parse(self.dialect(), self.target(), own.body()).ok()
    }

    /// This composed request as an app would send it with a tool. The schema's own description is
    /// the tool's. None if the schema is not an object's.
    pub fn with_own_tool(&self, name: &str, schema: &Value) -> Option<Self> {
        let description = schema.get("description").and_then(Value::as_str);
        let tool = OwnTool { name, description, schema: &lower::object_root(schema)? };
        let mut body = self.0.body.clone();
        self.dialect().offer_tool(&mut body, tool);
        Self::parse(self.dialect(), self.target(), body.write()).ok()
    }

    fn with(&self, instruction: Instruction<'_>, lowers: bool) -> Option<Self> {
        let (dialect, ask) = (self.dialect(), self.ask());
        let mut edited = Inner::clone(&self.0);
        let body = &mut edited.body;
        if !matches!(instruction, Instruction::Both { .. }) {
            dialect.native_fields().iter().for_each(|path| body.remove(path));
        }
        match instruction {
            Instruction::Both { prompt } | Instruction::Prompt { prompt } => {
                dialect.add_prompt(body, prompt)?;
            }
            // A grammar would start the answer over, and a call is not the rest of a text.
            _ if !ask.prefill.is_empty() => return None,
            Instruction::Native { name, schema } => {
                dialect.set_native(
                    body,
                    ask,
                    Native { name: &identifier(name), schema, lowers },
                )?;
            }
            Instruction::Tool { .. } if ask.offers_tools => return None,
            Instruction::Tool { name, schema } => {
                let (name, schema) = (&identifier(name), &lower::object_root(schema)?);
                dialect.force_tool(body, ask, Native { name, schema, lowers })?;
                edited.hides_tool = true;
            }
        }
        Some(edited.written())
    }

    /// This request as a re-ask: one candidate, as a rule not stored, and on `model` if that is given.
    pub fn again(&self, model: Option<&str>) -> Self {
        let mut edited = Inner::clone(&self.0);
        self.dialect().make_reask(&mut edited.body);
        let ask = Arc::make_mut(&mut edited.ask);
        (ask.candidates, ask.stored) = (1, false);
        if let Some(model) = model {
            self.dialect().set_model(&mut edited.body, model);
            ask.model = model.into();
        }
        edited.written()
    }

    /// Appends one candidate's failed turn, then `feedback`: pairs of a place in `failed` and what
    /// to say of it. The turn's other calls are told that they were not run. `failed` may have
    /// been stopped early. A prefill is asked for again.
    pub fn with_feedback(
        &self,
        failed: &Reply,
        candidate: usize,
        feedback: &[(usize, String)],
    ) -> Self {
        let mut edited = Inner::clone(&self.0);
        let turn = Turn::new(failed, candidate, feedback);
        self.dialect().add_feedback(&mut edited.body, &turn);
        edited.written()
    }

    /// Whether the reply is to a hidden tool, and so must reach the app through a [`crate::Relay`].
    pub fn hides_tool(&self) -> bool {
        self.0.hides_tool
    }

    pub(crate) fn members(&self) -> &Body {
        &self.0.body
    }
}

impl Inner {
    fn written(mut self) -> Request {
        (self.bytes, self.tool) = (self.body.write(), OnceLock::new());
        Request(Arc::new(self))
    }
}

/// A name that every provider takes for a schema or a tool.
fn identifier(name: &str) -> String {
    let start = if name.starts_with(|first: char| first.is_ascii_alphabetic()) { "" } else { "_" };
    let safe =
        |letter: char| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' };
    start.chars().chain(name.chars().map(safe)).take(64).collect()
}
