//! Chat's conversation, with documents in it and beside it.

use crate::{
    dialects::chat,
    json::Json,
    request::{Body, History, Speaker},
};

pub fn read(body: &Body) -> History<'_> {
    let mut history = chat::conversation::read(body.get("messages"), |content| {
        content.one_or_many().map(|block| text_of(block.get("document").or(block)))
    });
    history.text(Speaker::Document, body.get("documents").items().map(text_of));
    history
}

fn text_of(document: Json<'_>) -> Json<'_> {
    Some(document.get("data")).filter(|data| data.is_string()).unwrap_or(document)
}
