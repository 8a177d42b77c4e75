//! The conversation in Converse's blocks. Each has one member, whose key is its kind.

use crate::{
    json::Json,
    request::{Body, History, Speaker},
};

pub fn read(body: &Body) -> History<'_> {
    // A managed prompt brings messages of its own.
    let has_hidden_turns = super::model(body).contains(":prompt/");
    let mut history = History { has_hidden_turns, ..History::default() };
    history.text(Speaker::System, blocks(body.get("system")).map(|(_, inside)| inside));
    for message in body.get("messages").items() {
        let [role, content] = message.fields(["role", "content"]);
        let Some(speaker) = Speaker::of_role(role) else { continue };
        for (kind, inside) in blocks(content) {
            let [id, name, input, status] = inside.fields(["toolUseId", "name", "input", "status"]);
            match &*kind.text() {
                "toolUse" => history.call(id, name.text(), input),
                "toolResult" => history.result((id, Json::ABSENT), [inside], status.is("error")),
                _ => history.text(speaker, [inside]),
            }
        }
    }
    history
}

fn blocks(content: Json<'_>) -> impl Iterator<Item = (Json<'_>, Json<'_>)> {
    content.items().flat_map(Json::members)
}
