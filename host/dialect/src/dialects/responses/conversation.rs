//! The conversation in a response's input items.

use crate::{
    json::Json,
    request::{Body, History, Speaker},
};

pub fn read(body: &Body) -> History<'_> {
    let stored = ["previous_response_id", "conversation", "prompt"];
    let has_hidden_turns = stored.iter().any(|key| body.get(key).is_filled());
    let mut history = History { has_hidden_turns, ..History::default() };
    history.text(Speaker::System, body.get("instructions").filled());
    for item in body.get("input").one_or_many() {
        let [role, content] = item.fields(["role", "content"]);
        match Speaker::of_role(role) {
            _ if item.is_string() => history.text(Speaker::User, [item]),
            Some(speaker) => history.text(speaker, [content]),
            None => read_other(item, &mut history),
        }
    }
    history
}

/// An item that is no message. A call that the provider ran holds its own result.
fn read_other<'a>(item: Json<'a>, history: &mut History<'a>) {
    let [kind, id, call_id, name, output, error] =
        item.fields(["type", "id", "call_id", "name", "output", "error"]);
    let (kind, call_id) = (kind.text(), call_id.or(id));
    // A reference may leave its type out.
    history.has_hidden_turns |= matches!(&*kind, "item_reference" | "compaction" | "");
    if let Some(built_in) = kind.strip_suffix("_call") {
        let tool = name.filled().map_or(built_in.to_owned().into(), Json::text);
        let forms = item.fields(["arguments", "input", "action", "operation"]);
        history.call(call_id, tool, forms.into_iter().fold(Json::ABSENT, Json::or));
    }
    if output.exists() || (error.is_filled() && kind.ends_with("_call")) {
        history.result((call_id, name), [output.or(error)], error.is_filled());
    }
}
