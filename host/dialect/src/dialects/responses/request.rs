use super::Responses;
use crate::{
    Ask, Output, ToolChoice, Unjudgeable,
    dialect::{Requests, Tools},
    dialects::common::{self, HIDDEN_TOOL},
    json::{Json, ToJson, object},
    request::{Body, Turn},
    schema::Native,
};

/// Input items that declare tools.
const TOOL_ITEMS: [&str; 2] = ["additional_tools", "tool_search_output"];

impl Requests for Responses {
    fn ask(&self, body: &Body) -> Ask {
        let [kind, name, schema] = body.get("text.format").fields(["type", "name", "schema"]);
        let [choice, tool, mode] = body.get("tool_choice").fields(["type", "name", "mode"]);
        let (tools, has_conversation) = (body.get("tools"), body.get("conversation").is_filled());
        Ask {
            model: body.get("model").text().into(),
            streamed: body.get("stream").is_true(),
            output: match &*kind.text() {
                "json_schema" => common::schema_or(name, schema, Output::AnyJson),
                "json_object" => Output::AnyObject,
                _ => Output::Text,
            },
            // A stored prompt may bring tools of its own.
            offers_tools: tools.is_filled()
                || body.get("prompt").is_filled()
                || common::has_kind(body.get("input"), &TOOL_ITEMS),
            tool_choice: match &*choice.text() {
                "function" | "custom" => ToolChoice::Forced(tool.text().into()),
                _ if body.get("tool_choice").is("required") || mode.is("required") => {
                    ToolChoice::Required
                }
                _ => ToolChoice::Offered,
            },
            unjudgeable: body.get("background").is_true().then_some(Unjudgeable::Background),
            deterministic: body.get("temperature").is_zero(),
            unrepeatable: has_conversation || has_side_effects(tools),
            stored: has_conversation || !body.get("store").is_false(),
            token_limit: body.token_limit(&["max_output_tokens"]),
            ..Ask::default()
        }
    }

    /// A tool in a namespace is named `namespace.name`.
    fn tools<'a>(&self, body: &'a Body) -> Tools<'a> {
        let added = body
            .get("input")
            .items()
            .filter(|item| TOOL_ITEMS.contains(&&*item.get("type").text()));
        let tools = common::by_name(
            body.get("tools").items().chain(added.flat_map(|item| item.get("tools").items())),
        );
        Box::new(tools.flat_map(|(name, tool)| -> Tools<'a> {
            match tool.fields(["type", "tools"]) {
                [kind, inner] if kind.is("namespace") => Box::new(
                    common::by_name(inner.items())
                        .map(move |(own, tool)| (format!("{name}.{own}").into(), tool)),
                ),
                _ => Box::new(std::iter::once((name, tool))),
            }
        }))
    }

    fn sources<'a>(&self, body: &'a Body) -> Vec<Json<'a>> {
        let source = |item: Json<'a>| match item.fields(["role", "content", "output"]) {
            _ if item.is_string() => item,
            [role, content, _] if role.is("user") => content,
            [.., output] => output,
        };
        body.get("input").one_or_many().map(source).collect()
    }

    /// Unlike an input item, instructions do not pile up in a stored history.
    fn add_prompt(&self, body: &mut Body, prompt: &str) -> Option<()> {
        body.set("instructions", body.get("instructions").with_paragraph(prompt));
        Some(())
    }

    fn native_fields(&self) -> &'static [&'static str] {
        &["text.format"]
    }

    fn set_native(&self, body: &mut Body, _: &Ask, native: Native<'_>) -> Option<()> {
        let format = common::openai_schema(native, "schema")?;
        body.set("text.format", object! {"type": "json_schema"}.overlay(format.json()));
        Some(())
    }

    /// The provider's copy of a hidden call would wait for an output that never comes.
    fn force_tool(&self, body: &mut Body, ask: &Ask, native: Native<'_>) -> Option<()> {
        let function = common::openai_schema(native, "parameters").filter(|_| !ask.stored)?;
        body.set(
            "tools",
            [object! {"type": "function", "description": HIDDEN_TOOL}.overlay(function.json())],
        );
        body.set("tool_choice", object! {"type": "function", "name": native.name});
        Some(())
    }

    fn make_reask(&self, body: &mut Body) {
        body.set("store", false);
    }

    fn add_feedback(&self, body: &mut Body, turn: &Turn) {
        if body.get("input").is_string() {
            body.set("input", [object! {"role": "user", "content": body.get("input")}]);
        }
        // An unstored request cannot look reasoning up, and only these calls take a text for a
        // result. An item's id ties it to the items beside it, so once one is left out, ids go too.
        let is_answer = |item: &Json<'_>| {
            matches!(&*item.get("type").text(), "message" | "function_call" | "custom_tool_call")
        };
        let is_lost = |item: Json<'_>| {
            item.get("type").is("reasoning") && !item.get("encrypted_content").is_filled()
        };
        let is_whole = !turn.up_to_last_answer().any(is_lost)
            && turn.calls().all(|(call, _)| is_answer(&call));
        let mut items: Vec<_> = match is_whole {
            true => turn.up_to_last_answer().map(Json::into_raw).collect(),
            false => {
                turn.up_to_last_answer().filter(is_answer).map(|item| item.remove("id")).collect()
            }
        };
        items.extend(turn.calls().filter(|(call, _)| is_answer(call)).map(|(call, result)| {
            let kind = format!("{}_output", call.get("type").text());
            object! {"type": kind, "call_id": call.get("call_id"), "output": result}
        }));
        let unanswered =
            turn.calls().filter(|(call, _)| !is_answer(call)).map(|(_, result)| result);
        items.extend(
            unanswered.chain(turn.note.as_deref()).map(|note| common::message("user", note)),
        );
        turn.append(body, "input", items);
    }
}

/// Whether a tool that the provider runs can change something that outlives the reply.
fn has_side_effects(tools: Json<'_>) -> bool {
    let uses_container = |tool: Json<'_>| {
        tool.get("container").is_string() || tool.get("environment.container_id").exists()
    };
    common::has_kind(tools, &["mcp"])
        || tools.mentions("container") && tools.items().any(uses_container)
}
