use super::Converse;
use crate::{
    Ask, Notation, Output, ToolChoice, WireSchema,
    dialect::{Requests, Tools},
    dialects::{
        anthropic,
        common::{self, HIDDEN_TOOL, NO_ANSWER},
    },
    json::{Json, Raw, object},
    request::{Body, History, Turn},
    schema::{Native, target},
};

const TEXT_FORMAT: &str = "outputConfig.textFormat";

/// Anthropic's own field, which Vercel's SDK uses.
const CLAUDE_FORMAT: &str = "additionalModelRequestFields.output_config.format";

/// These answer 400 to reasoning in a conversation's history, even to their own.
const REFUSE_REASONING: [&str; 2] = ["deepseek.r1", "amazon.nova-pro"];

impl Requests for Converse {
    fn ask(&self, body: &Body) -> Ask {
        let (model, output) = (super::model(body), output(body));
        let [role, content] = body.get("messages").last_object().fields(["role", "content"]);
        let begun = if role.is("assistant") { content } else { Json::ABSENT };
        let [any, tool] = body.get("toolConfig.toolChoice").fields(["any", "tool"]);
        let has_schema = matches!(output, Output::Schema(_));
        Ask {
            streamed: super::is_streamed(body),
            output,
            offers_tools: body.get("toolConfig.tools").is_filled(),
            tool_choice: match tool.get("name").filled() {
                Some(name) => ToolChoice::Forced(name.text().into()),
                None if any.exists() => ToolChoice::Required,
                None => ToolChoice::Offered,
            },
            prefill: begun.items().map(|block| block.get("text").text()).collect(),
            stop_sequences: body.get("inferenceConfig.stopSequences").is_filled(),
            deterministic: body.get("inferenceConfig.temperature").is_zero(),
            // A guardrail may take shapegate's prompt for an attack.
            prefers_native: has_schema && body.get("guardrailConfig").is_filled()
                || model.contains("claude") && (has_schema || thinks(body)),
            token_limit: body.token_limit(&["inferenceConfig.maxTokens"]),
            model,
            ..Ask::default()
        }
    }

    fn tools<'a>(&self, body: &'a Body) -> Tools<'a> {
        common::by_name(body.get("toolConfig.tools").items().map(|tool| tool.get("toolSpec")))
    }

    fn parameters(&self, tool: Json<'_>) -> Option<WireSchema> {
        WireSchema::of_tool(tool.get("name"), tool.get("inputSchema.json"), Notation::Anthropic)
    }

    fn shows_all_tools(&self, body: &Body) -> bool {
        !common::has_any(body, &["promptVariables", "additionalModelRequestFields.tools"])
    }

    fn history<'a>(&self, body: &'a Body) -> History<'a> {
        super::conversation::read(body)
    }

    /// A block of its own leaves the app's cache points where they are.
    fn add_prompt(&self, body: &mut Body, prompt: &str) -> Option<()> {
        let (system, messages) = (body.get("system"), body.get("messages"));
        if system.is_filled() {
            body.set("system", system.push([text_block(prompt)]));
        } else {
            let content = common::first_user_message(messages)?.get("content").filled()?;
            body.set("messages", messages.replace(content, content.push([text_block(prompt)])));
        }
        Some(())
    }

    fn native_fields(&self) -> &'static [&'static str] {
        &[TEXT_FORMAT, CLAUDE_FORMAT]
    }

    /// Bedrock takes the same part of JSON Schema as Anthropic does.
    fn set_native(&self, body: &mut Body, ask: &Ask, native: Native<'_>) -> Option<()> {
        let takes_it = !super::is_too_old_for_a_schema(&ask.model) && !cites(body);
        let schema = native.lowered(&target::ANTHROPIC).filter(|_| takes_it)?;
        let structure = object! {"name": native.name, "schema": schema.to_string()};
        let format = object! {"type": "json_schema"}.set("structure.jsonSchema", structure);
        body.set(TEXT_FORMAT, format);
        Some(())
    }

    /// Only Claude and Nova take a tool's name as the choice.
    fn force_tool(&self, body: &mut Body, ask: &Ask, native: Native<'_>) -> Option<()> {
        let obeys = ask.model.contains("amazon.nova")
            || ask.model.contains("claude-") && !anthropic::refuses_forced_tools(&ask.model);
        let tool = object! {"name": native.name, "description": HIDDEN_TOOL}
            .set("inputSchema.json", native.schema);
        let config = object! {"tools": [object! {"toolSpec": tool}]};
        (obeys && !thinks(body))
            .then(|| body.set("toolConfig", config.set("toolChoice.tool.name", native.name)))
    }

    fn set_model(&self, body: &mut Body, model: &str) {
        super::set_model(body, model);
    }

    /// Roles must alternate, and no text may be empty. A result has no `status`, which most
    /// models refuse.
    fn add_feedback(&self, body: &mut Body, turn: &Turn) {
        let model = super::model(body);
        let takes_reasoning = !REFUSE_REASONING.iter().any(|name| model.contains(name));
        let content = Raw::list(turn.up_to_last_answer().filter(|block| {
            let [text, reasoning] = block.fields(["text", "reasoningContent"]);
            block.is_filled() && !text.is("") && (takes_reasoning || !reasoning.exists())
        }));
        let content =
            if content.json().is_filled() { content } else { Raw::list([text_block(NO_ANSWER)]) };
        let results = turn.calls().map(|(call, result)| {
            let id = call.get("toolUse.toolUseId");
            object! {"toolResult": object! {"toolUseId": id, "content": [text_block(result)]}}
        });
        let feedback = Raw::list(results.chain(turn.note.as_deref().map(text_block)));
        let messages = [("assistant", content), ("user", feedback)]
            .map(|(role, content)| object! {"role": role, "content": content});
        turn.append(body, "messages", messages);
    }
}

/// Converse's own field has the schema inside a string.
fn output(body: &Body) -> Output {
    let [name, quoted] =
        body.get(TEXT_FORMAT).get("structure.jsonSchema").fields(["name", "schema"]);
    let unquoted = quoted.text_or_source();
    let schema = Json::new(unquoted.as_bytes()).or(body.get(CLAUDE_FORMAT).get("schema"));
    WireSchema::new(name, schema, Notation::Anthropic).map_or(Output::Text, Output::Schema)
}

fn text_block(text: &str) -> Raw {
    object! {"text": text}
}

fn thinks(body: &Body) -> bool {
    let fields = body.get("additionalModelRequestFields").fields(["thinking", "reasoningConfig"]);
    fields.iter().any(|field| field.is_filled() && !field.get("type").is("disabled"))
}

fn cites(body: &Body) -> bool {
    let messages = body.get("messages");
    let mut blocks = messages.items().flat_map(|message| message.get("content").items());
    messages.mentions("\"citations\"")
        && blocks.any(|block| block.get("document.citations.enabled").is_true())
}
