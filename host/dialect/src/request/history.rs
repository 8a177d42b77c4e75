//! What a request shows of its conversation, in no provider's words.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::json::Json;

#[derive(Default)]
pub struct History<'a> {
    /// In the request's order.
    pub entries: Vec<Entry<'a>>,
    /// The provider holds earlier turns that the request does not show.
    pub has_hidden_turns: bool,
}

/// An `id` or a `tool` that the request does not give is empty.
pub enum Entry<'a> {
    Text {
        speaker: Speaker,
        content: Content<'a>,
    },
    Call {
        id: Cow<'a, str>,
        tool: Cow<'a, str>,
        arguments: Content<'a>,
    },
    /// Only what the API marks as a tool's result.
    Result {
        id: Cow<'a, str>,
        tool: Cow<'a, str>,
        content: Content<'a>,
        is_error: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    System,
    User,
    Assistant,
    Tool,
    /// One that the app gives beside the messages.
    Document,
}

impl Speaker {
    /// Whether what it says is what the model works from.
    pub fn is_source(self) -> bool {
        matches!(self, Self::User | Self::Tool | Self::Document)
    }

    /// For the roles that most providers share.
    pub(crate) fn of_role(role: Json<'_>) -> Option<Self> {
        match &*role.text() {
            "system" | "developer" => Some(Self::System),
            "user" => Some(Self::User),
            "assistant" => Some(Self::Assistant),
            _ => None,
        }
    }
}

/// Part of a request, which is read only when its text is asked for.
pub struct Content<'a>(Form<'a>);

enum Form<'a> {
    Blocks(Vec<Json<'a>>),
    Arguments(Json<'a>),
}

impl Content<'_> {
    /// None if it holds no text, as a picture does not.
    pub fn text(&self) -> Option<String> {
        match &self.0 {
            Form::Arguments(json) => json.exists().then(|| json.text_or_source().into()),
            Form::Blocks(blocks) => {
                let mut texts = Vec::new();
                blocks.iter().for_each(|block| collect_text(*block, 0, &mut texts));
                (!texts.is_empty()).then(|| texts.join("\n"))
            }
        }
    }
}

impl<'a> History<'a> {
    pub(crate) fn text(&mut self, speaker: Speaker, blocks: impl IntoIterator<Item = Json<'a>>) {
        let blocks: Vec<_> = blocks.into_iter().filter(|block| block.exists()).collect();
        if !blocks.is_empty() {
            self.entries.push(Entry::Text { speaker, content: Content(Form::Blocks(blocks)) });
        }
    }

    pub(crate) fn call(&mut self, id: Json<'a>, tool: Cow<'a, str>, arguments: Json<'a>) {
        let arguments = Content(Form::Arguments(arguments));
        self.entries.push(Entry::Call { id: id.text_or_source(), tool, arguments });
    }

    pub(crate) fn result(
        &mut self,
        (id, tool): (Json<'a>, Json<'a>),
        blocks: impl IntoIterator<Item = Json<'a>>,
        is_error: bool,
    ) {
        let content = Content(Form::Blocks(blocks.into_iter().collect()));
        let (id, tool) = (id.text_or_source(), tool.text());
        self.entries.push(Entry::Result { id, tool, content, is_error });
    }

    /// The tools' results, and the text of the speakers that are wanted.
    pub(super) fn text_of(&self, is_wanted: fn(Speaker) -> bool) -> String {
        let texts = self.entries.iter().filter_map(|entry| match entry {
            Entry::Text { speaker, content } if is_wanted(*speaker) => content.text(),
            Entry::Result { content, .. } => content.text(),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}

/// Providers nest text in much the same few ways. A result that is data counts as it is written.
fn collect_text(value: Json<'_>, depth: usize, texts: &mut Vec<String>) {
    if value.is_string() {
        texts.push(value.text().into_owned());
    } else if depth < 8 {
        let [kind, text, content, source, data, result, function, json] = value.fields([
            "type",
            "text",
            "content",
            "source",
            "data",
            "result",
            "functionResponse",
            "json",
        ]);
        let result = result.or(function.get("response")).or(json);
        let result = if data.is_object() { data } else { result };
        let document = kind.is("text").then_some(data);
        if result.is_object() {
            return texts.push(result.source().into_owned());
        }
        let inside = value.items().chain([text, content, source, result]).chain(document);
        inside
            .filter(|inner| inner.exists())
            .for_each(|inner| collect_text(inner, depth + 1, texts));
    }
}
