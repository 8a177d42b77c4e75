use super::Responses;
use crate::{
    Ask, CallRules, Output, ToolChoice, Unjudgeable,
    dialect::{Requests, Tools},
    dialects::common::{self, HIDDEN_TOOL},
    json::{Json, Raw, ToJson, object},
    request::{Body, History, Turn},
    schema::Native,
};

const UPDATE: &str = "configuration_update";

/// Input items that declare tools.
const TOOL_ITEMS: [&str; 3] = ["additional_tools", "tool_search_output", UPDATE];

impl Requests for Responses {
    fn ask(&self, body: &Body) -> Ask {
        let format = updated_format(body).unwrap_or_else(|| body.get("text.format"));
        let [kind, name, schema] = format.fields(["type", "name", "schema"]);
        let (tools, has_conversation) = (body.get("tools"), body.get("conversation").is_filled());
        let added = Raw::list(added_tools(body));
        let only_warms =
            body.get("prompt_cache_options.prewarm").is_true() || body.get("generate").is_false();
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
                || added.json().is_filled(),
            tool_choice: tool_choice(body),
            unjudgeable: match only_warms {
                true => Some(Unjudgeable::NoAnswer),
                false => body.get("background").is_true().then_some(Unjudgeable::Background),
            },
            deterministic: body.get("temperature").is_zero(),
            unrepeatable: has_conversation
                || has_side_effects(tools)
                || has_side_effects(added.json()),
            stored: has_conversation || !body.get("store").is_false(),
            token_limit: body.token_limit(&["max_output_tokens"]),
            ..Ask::default()
        }
    }

    /// A tool in a namespace is named `namespace.name`.
    fn tools<'a>(&self, body: &'a Body) -> Tools<'a> {
        let tools = common::by_name(added_tools(body).chain(body.get("tools").items()));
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

    fn shows_all_tools(&self, body: &Body) -> bool {
        !common::has_any(body, &["previous_response_id", "conversation", "prompt"])
            && !common::has_kind(body.get("tools"), &["tool_search"])
            && !common::has_kind(body.get("input"), &["item_reference", "compaction"])
    }

    fn call_rules(&self, body: &Body) -> CallRules {
        let choice = body.get("tool_choice");
        let names = choice.get("tools").items().map(|tool| tool.get("name").or(tool.get("type")));
        CallRules {
            allowed: common::allowed(choice.is("none"), names),
            one_at_a_time: body.get("parallel_tool_calls").is_false(),
            is_continued: common::has_any(body, &["previous_response_id", "conversation"]),
        }
    }

    fn history<'a>(&self, body: &'a Body) -> History<'a> {
        super::conversation::read(body)
    }

    fn add_prompt(&self, body: &mut Body, prompt: &str) -> Option<()> {
        let (instructions, input) = (body.get("instructions"), body.get("input"));
        if instructions.is_string() && instructions.is_filled() {
            body.set("instructions", instructions.with_paragraph(prompt));
            return Some(());
        }
        let content =
            if input.is_string() { input } else { common::prompt_message(input)?.get("content") };
        let longer = match content.filled()?.is_string() {
            true => content.with_paragraph(prompt),
            false => content.push([object! {"type": "input_text", "text": prompt}]),
        };
        body.set("input", input.replace(content, longer));
        Some(())
    }

    fn native_fields(&self) -> &'static [&'static str] {
        &["text.format"]
    }

    fn set_native(&self, body: &mut Body, _: &Ask, native: Native<'_>) -> Option<()> {
        let format =
            common::openai_schema(native, "schema").filter(|_| updated_format(body).is_none())?;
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

    /// A call may first come on the re-ask, and the app's next request must find it. A
    /// history that refers to stored items is sent as the app sent it.
    fn make_reask(&self, body: &mut Body) {
        let refers = |item: Json<'_>| item.get("type").is("item_reference") || needs_lookup(item);
        if self.tools(body).next().is_none() && !body.get("input").items().any(refers) {
            body.set("store", false);
        }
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
        let mut said: Vec<_> = turn.parts.iter().map(|(_, item)| item.json()).collect();
        // Reasoning must be followed by the item that it led to.
        while said.pop_if(|last| last.get("type").is("reasoning")).is_some() {}
        let refers = said.iter().copied().any(needs_lookup);
        let is_whole =
            (!refers || turn.is_stored) && turn.calls().all(|(call, _)| is_answer(&call));
        if refers && is_whole {
            body.set("store", true);
        }
        let mut items: Vec<_> = match is_whole {
            true => said.into_iter().map(Json::into_raw).collect(),
            false => said.into_iter().filter(is_answer).map(|item| item.remove("id")).collect(),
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

fn tool_choice(body: &Body) -> ToolChoice {
    let [choice, tool, mode] = body.get("tool_choice").fields(["type", "name", "mode"]);
    match &*choice.text() {
        "function" | "custom" => ToolChoice::Forced(tool.text().into()),
        _ if body.get("tool_choice").is("required") || mode.is("required") => ToolChoice::Required,
        _ => ToolChoice::Offered,
    }
}

/// The format of the latest update that sets one. It outranks the request's own.
fn updated_format(body: &Body) -> Option<Json<'_>> {
    common::latest_first(body.get("input"), &[UPDATE])
        .filter(|item| item.get("type").is(UPDATE))
        .find_map(|update| update.get("text.format").filled())
}

/// The tools that the conversation declares, the latest first.
fn added_tools(body: &Body) -> impl Iterator<Item = Json<'_>> {
    let items = common::latest_first(body.get("input"), &TOOL_ITEMS);
    items.filter(|item| TOOL_ITEMS.contains(&&*item.get("type").text())).flat_map(|item| {
        let tools = item.get("tools");
        let entries = tools.get("add").or(tools.get("replace")).items();
        tools.items().chain(entries.filter_map(|entry| entry.get("definition").filled()))
    })
}

/// Reasoning that holds neither its text nor a sealed copy of it is only a reference.
fn needs_lookup(item: Json<'_>) -> bool {
    let [kind, sealed, content] = item.fields(["type", "encrypted_content", "content"]);
    kind.is("reasoning") && !sealed.is_filled() && !content.is_filled()
}

/// Whether a tool that the provider runs can change something that outlives the reply.
fn has_side_effects(tools: Json<'_>) -> bool {
    let uses_container = |tool: Json<'_>| {
        tool.get("container").is_string() || tool.get("environment.container_id").exists()
    };
    common::has_kind(tools, &["mcp"])
        || tools.mentions("container") && tools.items().any(uses_container)
}
