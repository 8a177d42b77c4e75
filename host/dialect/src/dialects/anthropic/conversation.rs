//! The conversation in Anthropic's blocks, where a tool's result stands in a user's message.

use crate::{
    json::Json,
    request::{Body, History, Speaker},
};

pub fn read(body: &Body) -> History<'_> {
    let has_hidden_turns = body.get("thread.previous_message_id").is_filled();
    let mut history = History { has_hidden_turns, ..History::default() };
    history.text(Speaker::System, body.get("system").filled());
    for message in body.get("messages").items() {
        let [role, content] = message.fields(["role", "content"]);
        let Some(speaker) = Speaker::of_role(role) else { continue };
        for block in content.one_or_many() {
            let [kind, id, name, input, call_id, is_error] =
                block.fields(["type", "id", "name", "input", "tool_use_id", "is_error"]);
            // The provider's own tools have a prefix, as in `mcp_tool_use`.
            match kind.text() {
                kind if kind.ends_with("tool_use") => history.call(id, name.text(), input),
                kind if kind.ends_with("tool_result") => {
                    history.result((call_id, Json::ABSENT), [block], is_error.is_true());
                }
                // It stands for the turns before it, which the app may have dropped.
                kind if kind == "compaction" => history.has_hidden_turns = true,
                _ => history.text(speaker, [block]),
            }
        }
    }
    history
}
