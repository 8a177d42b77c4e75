//! Chat's conversation, or one prompt.

use crate::{
    dialects::chat,
    request::{Body, History, Speaker},
};

pub fn read(body: &Body, is_chat: bool) -> History<'_> {
    if is_chat {
        return chat::conversation::read(body.get("messages"), Some);
    }
    // The earlier turns are in it as tokens.
    let has_hidden_turns = body.get("context").is_filled();
    let mut history = History { has_hidden_turns, ..History::default() };
    history.text(Speaker::System, body.get("system").filled());
    history.text(Speaker::User, [body.get("prompt")]);
    history
}
