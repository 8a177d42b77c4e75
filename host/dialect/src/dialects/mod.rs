//! The dialects. A new one is a module here and a line in [`ALL`].

mod anthropic;
mod bedrock;
mod chat;
mod cohere;
mod common;
mod gemini;
mod interactions;
mod llama;
mod ollama;
mod portable;
mod responses;

use crate::Dialect;

static ALL: &[&dyn Dialect] = &[
    &chat::Chat,
    &responses::Responses,
    &anthropic::Anthropic,
    &gemini::Gemini,
    &interactions::Interactions,
    &bedrock::Converse,
    &bedrock::Invoke,
    &cohere::Cohere,
    &ollama::CHAT,
    &ollama::GENERATE,
    &llama::Completion,
];

/// The dialect of a POST to `path`, which has no query.
pub fn find(path: &str) -> Option<&'static dyn Dialect> {
    let path = path.strip_suffix('/').unwrap_or(path);
    ALL.iter().copied().find(|dialect| dialect.serves(path))
}

pub fn named(name: &str) -> Option<&'static dyn Dialect> {
    ALL.iter().copied().find(|dialect| dialect.name() == name)
}
