//! The conversation in an interaction's steps.

use crate::request::{Body, History, Speaker};

pub fn read(body: &Body) -> History<'_> {
    let has_hidden_turns =
        ["previous_interaction_id", "cached_content"].iter().any(|key| body.get(key).is_filled());
    let mut history = History { has_hidden_turns, ..History::default() };
    history.text(Speaker::System, body.get("system_instruction").filled());
    for step in body.get("input").one_or_many() {
        let [kind, id, call_id, name, arguments, is_error] =
            step.fields(["type", "id", "call_id", "name", "arguments", "is_error"]);
        match &*kind.text() {
            _ if step.is_string() => history.text(Speaker::User, [step]),
            "text" | "user_input" => history.text(Speaker::User, [step]),
            "system_input" => history.text(Speaker::System, [step]),
            "model_output" => history.text(Speaker::Assistant, [step]),
            kind if kind.ends_with("_result") => {
                history.result((call_id, name), [step], is_error.is_true());
            }
            kind => {
                if let Some(built_in) = kind.strip_suffix("_call") {
                    let tool = name.filled().map_or(built_in.to_owned().into(), |name| name.text());
                    history.call(id, tool, arguments);
                }
            }
        }
    }
    history
}
