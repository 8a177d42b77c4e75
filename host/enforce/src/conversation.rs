//! What rules are told of the conversation. wit/rule.wit describes its JSON, which is public.
//!
//! Cases and captures hold the same JSON, in which every key that has a default may be left out.

use std::collections::{HashMap, VecDeque};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use shapegate_dialect::{Entry, Request, Speaker};

use crate::host::OtherCall;

/// A guest's parser must bear a value's nesting, and that of the conversation around it.
const MAX_DEPTH: usize = 100;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Conversation {
    turns: Vec<Turn>,
    calls: Vec<ToolCall>,
    other_calls: Vec<ToolCall>,
    has_hidden_turns: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Turn {
    role: Speaker,
    #[serde(default)]
    text: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolCall {
    id: Option<String>,
    tool: String,
    #[serde(default)]
    arguments: Map<String, Value>,
    unparsed_arguments: Option<String>,
    turn: Option<usize>,
    result: Option<ToolResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "WrittenResult")]
struct ToolResult {
    text: String,
    json: Value,
    is_error: bool,
}

/// Either of `text` and `json` gives the other.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a result: an object with `text` or `json`")]
struct WrittenResult {
    text: Option<String>,
    json: Option<Value>,
    #[serde(default)]
    is_error: bool,
}

impl From<WrittenResult> for ToolResult {
    fn from(WrittenResult { text, json, is_error }: WrittenResult) -> Self {
        let text = text.or_else(|| json.as_ref().map(Value::to_string)).unwrap_or_default();
        Self { json: json.or_else(|| parse(&text)).unwrap_or_default(), text, is_error }
    }
}

impl ToolCall {
    fn new(tool: &str, written: &str) -> Self {
        let call = Self { tool: tool.to_owned(), ..Self::default() };
        match parse(written) {
            Some(Value::Object(arguments)) => Self { arguments, ..call },
            _ if written.trim().is_empty() => call,
            _ => Self { unparsed_arguments: Some(written.to_owned()), ..call },
        }
    }
}

impl Conversation {
    /// `request` is the app's own.
    pub fn of(request: &Request, other_calls: &[OtherCall]) -> Self {
        let history = request.history();
        let other_calls = other_calls.iter().map(|call| ToolCall::new(&call.tool, &call.arguments));
        let mut all = Self {
            other_calls: other_calls.collect(),
            has_hidden_turns: history.has_hidden_turns,
            ..Self::default()
        };
        let mut waiting = Waiting::default();
        for entry in &history.entries {
            match entry {
                Entry::Text { speaker, content } => {
                    all.add_text(*speaker, content.text().unwrap_or_default());
                }
                Entry::Call { id, tool, arguments } => {
                    all.add_text(Speaker::Assistant, String::new());
                    all.calls.push(ToolCall {
                        id: (!id.is_empty()).then(|| id.to_string()),
                        turn: Some(all.turns.len() - 1),
                        ..ToolCall::new(tool, &arguments.text().unwrap_or_default())
                    });
                    waiting.add_last(&all.calls, id, tool);
                }
                Entry::Result { id, tool, content, is_error } => {
                    let text = content.text().unwrap_or_default();
                    if let Some(call) = waiting.take(&all.calls, id, tool) {
                        let (text, is_error) = (Some(text.clone()), *is_error);
                        let written = WrittenResult { text, json: None, is_error };
                        all.calls[call].result = Some(written.into());
                    }
                    all.turns.push(Turn { role: Speaker::Tool, text });
                }
            }
        }
        all
    }

    /// What one speaker says in a row is one turn, however the API splits it.
    fn add_text(&mut self, role: Speaker, text: String) {
        match self.turns.last_mut().filter(|last| last.role == role) {
            None => self.turns.push(Turn { role, text }),
            Some(last) if last.text.is_empty() => last.text = text,
            Some(_) if text.is_empty() => {}
            Some(last) => last.text.extend(["\n", &text]),
        }
    }

    /// For a case that gives a conversation and no source text of its own.
    pub fn source_text(&self) -> String {
        let sources = self.turns.iter().filter(|turn| turn.role.is_source());
        sources.map(|turn| &*turn.text).collect::<Vec<_>>().join("\n")
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it is plain data")
    }
}

/// How a result says which call it is for.
#[derive(PartialEq, Eq, Hash)]
enum Reference<'a> {
    Id(&'a str),
    /// With no id, results come in the order of their calls.
    Tool(&'a str),
    Order,
}

/// The calls that a result may be for, as indexes, by each way to refer to them.
#[derive(Default)]
struct Waiting<'a>(HashMap<Reference<'a>, VecDeque<usize>>);

impl<'a> Waiting<'a> {
    fn add_last(&mut self, calls: &[ToolCall], id: &'a str, tool: &'a str) {
        let last = calls.len() - 1;
        for reference in [Reference::Id(id), Reference::Tool(tool), Reference::Order] {
            let queue = self.0.entry(reference).or_default();
            // Some servers use the same ids in every turn.
            if queue.front().is_some_and(|&older| calls[older].turn != calls[last].turn) {
                queue.clear();
            }
            queue.push_back(last);
        }
    }

    fn take(&mut self, calls: &[ToolCall], id: &'a str, tool: &'a str) -> Option<usize> {
        let queue = self.0.get_mut(&match (id, tool) {
            ("", "") => Reference::Order,
            ("", tool) => Reference::Tool(tool),
            (id, _) => Reference::Id(id),
        })?;
        std::iter::from_fn(|| queue.pop_front()).find(|&call| calls[call].result.is_none())
    }
}

fn parse(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().filter(|value| depth(value) <= MAX_DEPTH)
}

fn depth(value: &Value) -> usize {
    let inner = match value {
        Value::Array(items) => items.iter().map(depth).max(),
        Value::Object(members) => members.values().map(depth).max(),
        _ => None,
    };
    inner.map_or(0, |inner| inner + 1)
}
