use super::Interactions;
use crate::{
    Ask, CallRules, Output, ToolChoice, Unjudgeable,
    dialect::{Requests, Tools},
    dialects::common::{self, HIDDEN_TOOL},
    json::{Json, Raw, ToJson, object},
    request::{Body, History, Turn},
    schema::{Native, target},
};

/// The types of content, as opposed to those of steps.
const CONTENT: [&str; 5] = ["text", "image", "audio", "video", "document"];

impl Requests for Interactions {
    fn ask(&self, body: &Body) -> Ask {
        let [stops, temperature] =
            body.get("generation_config").fields(["stop_sequences", "temperature"]);
        let (tools, is_agent) = (body.get("tools"), body.get("agent").is_filled());
        Ask {
            model: body.get("model").or(body.get("agent")).text().into(),
            streamed: body.get("stream").is_true(),
            output: output(body),
            offers_tools: tools.is_filled()
                || is_agent
                || body.get("cached_content").is_filled()
                || added_tools(body).next().is_some(),
            tool_choice: tool_choice(body),
            unjudgeable: match body.get("background").is_true() {
                true => Some(Unjudgeable::Background),
                false => {
                    body.get("continuation_token").is_filled().then_some(Unjudgeable::Fragment)
                }
            },
            stop_sequences: stops.is_filled(),
            deterministic: temperature.is_zero(),
            unrepeatable: is_agent
                || body.get("environment").is_filled()
                || common::has_kind(tools, &["mcp_server"]),
            stored: !body.get("store").is_false(),
            shows_schema: true,
            token_limit: body.token_limit(&["generation_config.max_output_tokens"]),
            ..Ask::default()
        }
    }

    fn tools<'a>(&self, body: &'a Body) -> Tools<'a> {
        common::by_name(added_tools(body).chain(body.get("tools").items()))
    }

    fn shows_all_tools(&self, body: &Body) -> bool {
        !common::has_any(body, &["previous_interaction_id", "agent", "cached_content"])
            && !common::has_kind(body.get("tools"), &["computer_use", "mcp_server"])
    }

    fn call_rules(&self, body: &Body) -> CallRules {
        let choice = body.get("generation_config.tool_choice");
        let [mode, names] = choice.get("allowed_tools").fields(["mode", "tools"]);
        CallRules {
            allowed: common::allowed(mode.or(choice).is("none"), names.items()),
            one_at_a_time: false,
            is_continued: body.get("previous_interaction_id").is_filled(),
        }
    }

    fn history<'a>(&self, body: &'a Body) -> History<'a> {
        super::conversation::read(body)
    }

    fn add_prompt(&self, body: &mut Body, prompt: &str) -> Option<()> {
        if let Some(system) = body.get("system_instruction").filled() {
            body.set("system_instruction", system.with_paragraph(prompt));
            return Some(());
        }
        let input = body.get("input");
        let is_users =
            |step: &Json<'_>| step.get("type").is("user_input") || step.get("role").is("user");
        let content = match input.is_string() || is_content(input) {
            true => input,
            false => input.one_or_many().find(is_users)?.get("content").filled()?,
        };
        let longer = match content.is_string() {
            true => content.with_paragraph(prompt),
            false => content.push([common::text_block(prompt)]),
        };
        body.set("input", input.replace(content, longer));
        Some(())
    }

    fn native_fields(&self) -> &'static [&'static str] {
        &["response_format", "response_mime_type"]
    }

    fn set_native(&self, body: &mut Body, _: &Ask, native: Native<'_>) -> Option<()> {
        let schema = native.lowered(&target::GEMINI)?;
        body.set(
            "response_format",
            object! {"type": "text", "mime_type": "application/json", "schema": &schema},
        );
        Some(())
    }

    /// The provider's copy of a hidden call would wait for a result that never comes.
    fn force_tool(&self, body: &mut Body, ask: &Ask, native: Native<'_>) -> Option<()> {
        let schema = native.lowered(&target::GEMINI).filter(|_| !ask.stored)?;
        body.set("tools", [object! {"type": "function", "name": native.name, "description": HIDDEN_TOOL, "parameters": &schema}]);
        body.set(
            "generation_config.tool_choice",
            object! {"allowed_tools": object! {"mode": "any", "tools": [native.name]}},
        );
        Some(())
    }

    /// A demanded call may first come on the re-ask, and the app's next request must find it.
    fn make_reask(&self, body: &mut Body) {
        if self.tools(body).next().is_none() {
            body.set("store", false);
        }
    }

    fn add_feedback(&self, body: &mut Body, turn: &Turn) {
        let user_input = |content: Raw| object! {"type": "user_input", "content": content};
        let input = body.get("input");
        if input.is_string() {
            body.set("input", [user_input([object! {"type": "text", "text": input}].into_raw())]);
        } else if is_content(input) {
            body.set("input", [user_input(Raw::list(input.one_or_many()))]);
        }
        // A reply may begin with the input that it answers.
        let steps: Vec<_> = turn.up_to_last_answer().collect();
        let own = steps
            .rsplit(|step| super::reply::is_input(step.get("type")))
            .next()
            .unwrap_or_default();
        let results = turn.calls().map(|(call, result)| {
            object! {"type": "function_result", "call_id": call.get("id"), "name": call.get("name"), "result": result, "is_error": true}
        });
        let note =
            turn.note.as_deref().map(|note| user_input([common::text_block(note)].into_raw()));
        turn.append(
            body,
            "input",
            own.iter().map(|step| step.into_raw()).chain(results).chain(note),
        );
    }
}

fn output(body: &Body) -> Output {
    let formats = body.get("response_format");
    let [mime, schema] = formats
        .one_or_many()
        .find(|format| format.get("type").is("text"))
        .unwrap_or_default()
        .fields(["mime_type", "schema"]);
    let is_json = mime.or(body.get("response_mime_type")).is("application/json");
    // The older form is the bare schema.
    let bare = formats.is_object() && !CONTENT.contains(&&*formats.get("type").text());
    common::schema_or(
        Json::ABSENT,
        if bare { formats } else { schema },
        if is_json { Output::AnyJson } else { Output::Text },
    )
}

fn added_tools(body: &Body) -> impl Iterator<Item = Json<'_>> {
    let steps = common::latest_first(body.get("input"), &["\"added_tools\""]);
    steps.flat_map(|step| step.get("added_tools").items())
}

/// Whether `input` is the content of one user turn, and not steps.
fn is_content(input: Json<'_>) -> bool {
    input.one_or_many().next().is_some_and(|first| CONTENT.contains(&&*first.get("type").text()))
}

fn tool_choice(body: &Body) -> ToolChoice {
    let choice = body.get("generation_config.tool_choice");
    let [mode, allowed] = choice.get("allowed_tools").fields(["mode", "tools"]);
    common::demand(mode.or(choice).is("any"), allowed)
}
