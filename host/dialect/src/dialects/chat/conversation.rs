//! The conversation in Chat's messages, whose form Ollama and Cohere share.

use crate::{
    json::Json,
    request::{History, Speaker},
};

/// `blocks` finds what holds the text in a message's content.
pub fn read<'a, B: IntoIterator<Item = Json<'a>>>(
    messages: Json<'a>,
    blocks: impl Fn(Json<'a>) -> B,
) -> History<'a> {
    let mut history = History::default();
    for message in messages.items() {
        let [role, content, calls, legacy_call, id, name, ollamas_name] = message.fields([
            "role",
            "content",
            "tool_calls",
            "function_call",
            "tool_call_id",
            "name",
            "tool_name",
        ]);
        if role.is("tool") || role.is("function") {
            history.result((id, ollamas_name.or(name)), blocks(content), false);
        } else if let Some(speaker) = Speaker::of_role(role) {
            history.text(speaker, blocks(content));
        }
        if role.is("assistant") {
            for call in calls.items().chain(legacy_call.filled()) {
                let [id, function, custom] = call.fields(["id", "function", "custom"]);
                let [name, arguments, input] =
                    function.or(custom).or(call).fields(["name", "arguments", "input"]);
                history.call(id, name.text(), arguments.or(input));
            }
        }
    }
    history
}
