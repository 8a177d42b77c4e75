//! The conversation in Gemini's parts, where a function's response stands in a user's turn.

use crate::request::{Body, History, Speaker};

pub fn read(body: &Body) -> History<'_> {
    let has_hidden_turns = body.get("cachedContent").is_filled();
    let mut history = History { has_hidden_turns, ..History::default() };
    history.text(Speaker::System, body.get("systemInstruction.parts").filled());
    for turn in body.get("contents").one_or_many() {
        let [role, parts] = turn.fields(["role", "parts"]);
        let speaker = if role.is("model") { Speaker::Assistant } else { Speaker::User };
        for part in parts.one_or_many() {
            let [call, result, thought] =
                part.fields(["functionCall", "functionResponse", "thought"]);
            let [id, name, arguments, response] =
                call.or(result).fields(["id", "name", "args", "response"]);
            if call.exists() {
                history.call(id, name.text(), arguments);
            } else if result.exists() {
                history.result((id, name), [part], response.get("error").is_filled());
            } else if !thought.is_true() {
                history.text(speaker, [part]);
            }
        }
    }
    history
}
