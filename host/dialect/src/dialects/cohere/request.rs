use super::{
    Cohere,
    reply::{is_envelope, with_parts},
};
use crate::{
    Ask, CallRules, Output, ToolChoice,
    dialect::{Requests, Tools},
    dialects::common::{self, HIDDEN_TOOL, NO_ANSWER},
    json::{Json, ToJson, object},
    request::{Body, History, Turn},
    schema::{
        Native, lower,
        target::{Recursion, Target},
    },
};

/// Every object needs a required property, which making all of them required gives it. A pattern
/// may have no anchors, and so is left to the description.
const TARGET: Target = Target {
    keywords: &[],
    formats: &["date-time", "time", "date", "uuid"],
    strict: true,
    requires_all: true,
    recursion: Recursion::Never,
    fits: |_| true,
};

impl Requests for Cohere {
    fn ask(&self, body: &Body) -> Ask {
        let [kind, schema, older] =
            body.get("response_format").fields(["type", "json_schema", "schema"]);
        let is_demanded = body.get("tool_choice").text().eq_ignore_ascii_case("required");
        Ask {
            model: body.get("model").text().into(),
            streamed: body.get("stream").is_true(),
            output: match kind.is("json_object") {
                true => common::schema_or(Json::ABSENT, schema.or(older), Output::AnyObject),
                false => Output::Text,
            },
            offers_tools: body.get("tools").is_filled(),
            // Cohere forces a tool by offering no other.
            tool_choice: match self.tools(body).take(2).collect::<Vec<_>>()[..] {
                _ if !is_demanded => ToolChoice::Offered,
                [(ref only, _)] => ToolChoice::Forced(only.to_string()),
                _ => ToolChoice::Required,
            },
            stop_sequences: body.get("stop_sequences").is_filled(),
            deterministic: body.get("temperature").is_zero(),
            token_limit: body.token_limit(&["max_tokens"]),
            ..Ask::default()
        }
    }

    fn tools<'a>(&self, body: &'a Body) -> Tools<'a> {
        common::by_name(body.get("tools").items().map(|tool| tool.get("function")))
    }

    fn call_rules(&self, body: &Body) -> CallRules {
        let is_forbidden = body.get("tool_choice").text().eq_ignore_ascii_case("none");
        CallRules { allowed: is_forbidden.then(Vec::new), ..CallRules::default() }
    }

    fn history<'a>(&self, body: &'a Body) -> History<'a> {
        super::conversation::read(body)
    }

    fn add_prompt(&self, body: &mut Body, prompt: &str) -> Option<()> {
        let messages = body.get("messages");
        let message = common::prompt_message(messages)?;
        let longer = match message.get("content") {
            // A lone block stands for a list of one.
            block if block.is_object() => {
                messages.replace(block, block.push([common::text_block(prompt)]))
            }
            _ => common::with_text_in(messages, message, prompt),
        };
        body.set("messages", longer);
        Some(())
    }

    fn native_fields(&self) -> &'static [&'static str] {
        &["response_format"]
    }

    fn set_native(&self, body: &mut Body, ask: &Ask, native: Native<'_>) -> Option<()> {
        let schema = &lower::object_root(native.schema)?;
        let schema = (&Native { schema, ..native }.lowered(&TARGET)?).into_raw();
        let is_refused = ask.offers_tools
            || body.get("documents").is_filled()
            || schema.json().mentions(r#""required":[]"#);
        let format = object! {"type": "json_object", "json_schema": schema};
        (!is_refused).then(|| body.set("response_format", format))
    }

    /// `tool_choice` came with Command R7B. A safety mode cannot be set beside tools.
    fn force_tool(&self, body: &mut Body, ask: &Ask, native: Native<'_>) -> Option<()> {
        let is_too_old = ask.model == "command-r" || ask.model.starts_with("command-r-");
        if is_too_old || body.get("safety_mode").exists() {
            return None;
        }
        let function =
            object! {"name": native.name, "description": HIDDEN_TOOL, "parameters": native.schema};
        body.set("tools", [object! {"type": "function", "function": function}]);
        body.set("tool_choice", "REQUIRED");
        Some(())
    }

    fn add_feedback(&self, body: &mut Body, turn: &Turn) {
        let envelope = turn.parts.iter().find(|part| is_envelope(part));
        let assistant = match envelope.map_or(Json::ABSENT, |(_, envelope)| envelope.json()) {
            _ if turn.parts.is_empty() => common::message("assistant", NO_ANSWER),
            envelope => with_parts(envelope.set("role", "assistant").json(), &turn.parts),
        };
        let results = turn.calls().map(|(call, result)| {
            object! {"role": "tool", "tool_call_id": call.get("id"), "content": result}
        });
        let note = turn.note.as_deref().map(|note| common::message("user", note));
        turn.append(body, "messages", [assistant].into_iter().chain(results).chain(note));
    }
}
