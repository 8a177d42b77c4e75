use super::Anthropic;
use crate::{
    Ask, CallRules, Conversation, Notation, Output, ToolChoice, Unjudgeable, WireSchema,
    dialect::{Requests, Tools},
    dialects::common::{self, HIDDEN_TOOL},
    json::{Json, Raw, object},
    request::{Body, History, OwnTool, Turn},
    schema::{Native, target},
};

const VERTEX_MODELS: &str = "/publishers/anthropic/models/";

/// The API demands a limit. Every model allows this one.
const DEFAULT_MAX_TOKENS: u64 = 4096;

impl Requests for Anthropic {
    fn ask(&self, body: &Body) -> Ask {
        let schema = body.get("output_config.format.schema").or(body.get("output_format.schema"));
        let output = WireSchema::new(Json::ABSENT, schema, Notation::Anthropic)
            .map_or(Output::Text, Output::Schema);
        let [role, content] = body.get("messages").last_object().fields(["role", "content"]);
        let begun = if role.is("assistant") { content } else { Json::ABSENT };
        let resumes = body.get("resumption.token").is_filled()
            || begun.items().any(|block| {
                !matches!(&*block.get("type").text(), "text" | "thinking" | "redacted_thinking")
            });
        let tool_choice = match &*body.get("tool_choice.type").text() {
            "tool" => ToolChoice::Forced(body.get("tool_choice.name").text().into()),
            "any" => ToolChoice::Required,
            _ => ToolChoice::Offered,
        };
        let (has_thread, has_mcp) =
            (body.get("thread").exists(), body.get("mcp_servers").is_filled());
        Ask {
            model: common::path_model(body, VERTEX_MODELS)
                .unwrap_or_else(|| body.get("model").text().into()),
            streamed: body.get("stream").is_true(),
            output,
            offers_tools: body.get("tools").is_filled()
                || has_mcp
                || added_tools(body).next().is_some(),
            tool_choice,
            unjudgeable: match body.get("max_tokens").is_zero() {
                true => Some(Unjudgeable::NoAnswer),
                false => resumes.then_some(Unjudgeable::Fragment),
            },
            prefill: common::texts(begun).map(Json::text).collect(),
            stop_sequences: body.get("stop_sequences").is_filled(),
            deterministic: body.get("temperature").is_zero(),
            unrepeatable: has_thread || has_mcp || body.get("container").is_filled(),
            stored: has_thread,
            prefers_native: schema.exists() || thinks(body),
            token_limit: body.token_limit(&["max_tokens"]),
            ..Ask::default()
        }
    }

    fn tools<'a>(&self, body: &'a Body) -> Tools<'a> {
        common::by_name(added_tools(body).chain(body.get("tools").items()))
    }

    fn parameters(&self, tool: Json<'_>) -> Option<WireSchema> {
        let [name, kind, schema] = tool.fields(["name", "type", "input_schema"]);
        // Only the provider knows the schemas of its own tools, such as `bash`.
        WireSchema::of_tool(name, schema, Notation::Anthropic)
            .filter(|_| !kind.exists() || kind.is("custom"))
    }

    fn shows_all_tools(&self, body: &Body) -> bool {
        let is_plain = |tool: Json<'_>| {
            tool.get("name").exists() && !tool.get("type").text().starts_with("tool_search")
        };
        !common::has_any(body, &["thread", "mcp_servers"])
            && body.get("tools").items().all(is_plain)
    }

    fn call_rules(&self, body: &Body) -> CallRules {
        let [kind, one] = body.get("tool_choice").fields(["type", "disable_parallel_tool_use"]);
        CallRules {
            allowed: kind.is("none").then(Vec::new),
            one_at_a_time: one.is_true(),
            is_continued: body.get("thread").exists(),
        }
    }

    fn history<'a>(&self, body: &'a Body) -> History<'a> {
        super::conversation::read(body)
    }

    /// A block of its own leaves the app's cache markers where they are.
    fn add_prompt(&self, body: &mut Body, prompt: &str) -> Option<()> {
        match body.get("system") {
            none if !none.is_filled() => {
                let messages = body.get("messages");
                let content = common::first_user_message(messages)?.get("content").filled()?;
                // An app may send one turn now as a string and now as a block with a cache marker.
                let blocks = content.is_string().then(|| object! {"type": "text", "text": content});
                let blocks = blocks.as_ref().map_or(content, Raw::json);
                body.set(
                    "messages",
                    messages.replace(content, blocks.push([common::text_block(prompt)])),
                );
            }
            blocks if blocks.is_list() => {
                body.set("system", blocks.push([common::text_block(prompt)]))
            }
            string => body.set("system", string.with_paragraph(prompt)),
        }
        Some(())
    }

    fn native_fields(&self) -> &'static [&'static str] {
        &["output_config.format", "output_format"]
    }

    fn set_native(&self, body: &mut Body, _: &Ask, native: Native<'_>) -> Option<()> {
        let schema = native.lowered(&target::ANTHROPIC).filter(|_| !cites(body))?;
        body.set("output_config.format", object! {"type": "json_schema", "schema": &schema});
        Some(())
    }

    fn force_tool(&self, body: &mut Body, ask: &Ask, native: Native<'_>) -> Option<()> {
        if thinks(body) || ask.stored || refuses_forced_tools(&ask.model) {
            return None;
        }
        body.set("tools", [object! {"name": native.name, "description": HIDDEN_TOOL, "input_schema": native.schema}]);
        body.set(
            "tool_choice",
            object! {"type": "tool", "name": native.name, "disable_parallel_tool_use": true},
        );
        Some(())
    }

    /// The token is good only for the body that it was given for.
    fn make_reask(&self, body: &mut Body) {
        body.remove("fallback_credit_token");
    }

    fn set_model(&self, body: &mut Body, model: &str) {
        if !common::set_path_model(body, VERTEX_MODELS, model) {
            body.set("model", model);
        }
    }

    fn add_feedback(&self, body: &mut Body, turn: &Turn) {
        let content = Raw::list(turn.up_to_last_answer());
        let assistant = content
            .json()
            .filled()
            .map(|content| object! {"role": "assistant", "content": content});
        let results = turn.calls().map(|(call, result)| {
            object! {"type": "tool_result", "tool_use_id": call.get("id"), "content": result, "is_error": true}
        });
        let user = object! {"role": "user", "content": Raw::list(results.chain(turn.note.as_deref().map(common::text_block)))};
        turn.append(body, "messages", assistant.into_iter().chain([user]));
    }

    fn offer_tool(&self, body: &mut Body, tool: OwnTool<'_>) {
        body.set("tools", [tool.declaration("input_schema")]);
    }

    fn compose(&self, conversation: &Conversation) -> Option<(String, Raw)> {
        let (system, others) = common::split_system(conversation);
        let body = object! {
            "model": &*conversation.model,
            "max_tokens": conversation.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
            "system": system,
            "messages": Raw::list(others.map(|(role, text)| common::message(role, text))),
        };
        Some(("/v1/messages".into(), body))
    }
}

fn thinks(body: &Body) -> bool {
    body.get("thinking").is_filled() && !body.get("thinking.type").is("disabled")
}

/// The definitions that the conversation adds, the latest first. A compaction repeats earlier ones.
fn added_tools(body: &Body) -> impl Iterator<Item = Json<'_>> {
    common::latest_first(body.get("messages"), &["\"tool_definition\""]).flat_map(|message| {
        let blocks = message.get("content").items();
        let changes = blocks.flat_map(|block| block.get("tool_changes").items().chain([block]));
        let additions = changes.filter(|change| change.get("type").is("tool_addition"));
        let tools: Vec<_> = additions.filter_map(|it| it.get("tool.definition").filled()).collect();
        tools.into_iter().rev()
    })
}

fn cites(body: &Body) -> bool {
    let messages = body.get("messages");
    let mut blocks = messages.items().flat_map(|message| message.get("content").items());
    messages.mentions("\"citations\"")
        && blocks.any(|block| block.get("citations.enabled").is_true())
}

/// Claude refuses a forced tool from version 5.1 on, except for Haiku 5.5.
pub fn refuses_forced_tools(model: &str) -> bool {
    match version(model) {
        Some((5, 5)) if model.contains("claude-haiku") => false,
        Some(version) => version > (5, 0),
        None => model.contains("claude-"),
    }
}

/// The major and minor version in the name of a Claude model.
pub fn version(model: &str) -> Option<(u8, u8)> {
    let words = model.split_once("claude-")?.1.split(['-', '.', '@']);
    let mut numbers = words.filter_map(|word| word.parse().ok());
    Some((numbers.next()?, numbers.next().unwrap_or(0)))
}
