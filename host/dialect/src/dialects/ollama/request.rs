use super::Ollama;
use crate::{
    Ask, Conversation, Output, Unjudgeable,
    dialect::{Requests, Tools},
    dialects::common,
    json::{Json, Raw, object},
    reply::Role,
    request::{Body, History, OwnTool, Turn},
    schema::Native,
};

impl Requests for Ollama {
    fn folds_keys(&self) -> bool {
        true
    }

    fn ask(&self, body: &Body) -> Ask {
        let [role, content] = body.get("messages").last_object().fields(["role", "content"]);
        let only_loads = !body.get(if self.is_chat { "messages" } else { "prompt" }).is_filled();
        Ask {
            model: body.get("model").text().into(),
            streamed: !body.get("stream").is_false(),
            output: match body.get("format") {
                schema if schema.is_object() => {
                    common::schema_or(Json::ABSENT, schema, Output::AnyJson)
                }
                word if word.is("json") => Output::AnyJson,
                _ => Output::Text,
            },
            offers_tools: body.get("tools").is_filled(),
            unjudgeable: only_loads.then_some(Unjudgeable::NoAnswer),
            prefill: if role.is("assistant") { content.text().into() } else { String::new() },
            stop_sequences: body.get("options.stop").is_filled(),
            deterministic: body.get("options.temperature").is_zero(),
            token_limit: body.token_limit(&["options.num_predict"]),
            // Its last line has the `context` for the app's next request.
            stored: !self.is_chat,
            ..Ask::default()
        }
    }

    fn tools<'a>(&self, body: &'a Body) -> Tools<'a> {
        common::by_name(body.get("tools").items().map(|tool| tool.get("function")))
    }

    fn history<'a>(&self, body: &'a Body) -> History<'a> {
        super::conversation::read(body, self.is_chat)
    }

    fn add_prompt(&self, body: &mut Body, prompt: &str) -> Option<()> {
        if self.is_chat {
            let messages = body.get("messages");
            let message = common::prompt_message(messages)?;
            body.set("messages", common::with_text_in(messages, message, prompt));
        } else {
            body.set("prompt", plain_prompt(body)?.with_paragraph(prompt));
        }
        Some(())
    }

    fn native_fields(&self) -> &'static [&'static str] {
        &["format"]
    }

    /// The grammar would leave the model no way to call a tool.
    fn set_native(&self, body: &mut Body, ask: &Ask, native: Native<'_>) -> Option<()> {
        (!ask.offers_tools && native.schema.is_object())
            .then(|| body.set("format", &native.for_grammar()))
    }

    fn add_feedback(&self, body: &mut Body, turn: &Turn) {
        if !self.is_chat {
            let failed = turn.parts.iter().find(|(role, _)| *role == Role::Text);
            let quoted = failed
                .map(|(_, text)| format!("Your last answer was:\n{}\n\n", text.json().text()));
            let feedback = quoted.unwrap_or_default() + turn.note.as_deref().unwrap_or_default();
            if let Some(prompt) = plain_prompt(body) {
                body.set("prompt", prompt.with_paragraph(&feedback));
            }
            return;
        }
        let thinking =
            turn.parts.iter().find(|(role, _)| *role == Role::Other).map(|(_, thinking)| thinking);
        let assistant = super::reply::with_parts(
            object! {"role": "assistant", "thinking": thinking},
            "content",
            &turn.parts,
        );
        let results = turn.calls().map(|(call, result)| {
            object! {"role": "tool", "tool_name": call.get("function.name"), "tool_call_id": call.get("id"), "content": result}
        });
        let note = turn.note.as_deref().map(|note| common::message("user", note));
        turn.append(
            body,
            "messages",
            (!turn.parts.is_empty()).then_some(assistant).into_iter().chain(results).chain(note),
        );
    }

    fn offer_tool(&self, body: &mut Body, tool: OwnTool<'_>) {
        let function = tool.declaration("parameters");
        body.set("tools", [object! {"type": "function", "function": function}]);
    }

    fn compose(&self, conversation: &Conversation) -> Option<(String, Raw)> {
        let body = object! {"model": &*conversation.model, "messages": common::messages(conversation), "stream": false};
        self.is_chat
            .then(|| ("/api/chat".into(), body.set("options.num_predict", conversation.max_tokens)))
    }
}

/// None if the prompt is in the model's own template, or is code to fill in: text cannot be added.
fn plain_prompt(body: &Body) -> Option<Json<'_>> {
    Some(body.get("prompt"))
        .filter(|_| !body.get("raw").is_true() && !body.get("suffix").is_filled())
}
