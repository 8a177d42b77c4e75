use super::{Chat, message};
use crate::{
    Ask, CallRules, Conversation, Output, Prefill, ToolChoice, Unjudgeable,
    dialect::{Requests, Tools},
    dialects::common::{self, HIDDEN_TOOL},
    json::{Json, Raw, ToJson, object},
    reply::Role,
    request::{Body, History, OwnTool, Turn},
    schema::Native,
};

const DEPLOYMENTS: &str = "/deployments/";

/// With one of these, vLLM and llama.cpp generate something other than JSON.
const GRAMMARS: [&str; 7] = [
    "grammar",
    "structured_outputs.regex",
    "structured_outputs.choice",
    "structured_outputs.grammar",
    "guided_regex",
    "guided_choice",
    "guided_grammar",
];

/// Groq refuses these keys of its own replies in a request.
const REPLY_ONLY: [&str; 3] = ["index", "channel", "executed_tools"];

impl Requests for Chat {
    fn ask(&self, body: &Body) -> Ask {
        let output = output(body);
        let has_grammar = matches!(output, Output::Text)
            && GRAMMARS.iter().any(|path| body.get(path).is_filled());
        let model = body.get("model").filled().map(|model| model.text().into());
        let (begun, is_marked) = begun_turn(body);
        Ask {
            model: model.or_else(|| common::path_model(body, DEPLOYMENTS)).unwrap_or_default(),
            streamed: body.get("stream").is_true(),
            candidates: body.get("n").count().unwrap_or(1),
            output,
            offers_tools: body.get("tools").is_filled() || body.get("functions").is_filled(),
            tool_choice: tool_choice(body),
            unjudgeable: has_grammar.then_some(Unjudgeable::NoAnswer),
            ends_in_json: !is_marked && Prefill::new(&begun).is_open(),
            prefill: if is_marked { begun } else { String::new() },
            stop_sequences: body.get("stop").is_filled() || body.get("stop_token_ids").is_filled(),
            deterministic: body.get("temperature").is_zero(),
            token_limit: body.token_limit(&["max_completion_tokens", "max_tokens", "n_predict"]),
            ..Ask::default()
        }
    }

    fn tools<'a>(&self, body: &'a Body) -> Tools<'a> {
        let functions = body.get("tools").items().map(|tool| tool.get("function"));
        common::by_name(functions.chain(body.get("functions").items()))
    }

    fn shows_all_tools(&self, body: &Body) -> bool {
        let is_named =
            |tool: Json<'_>| tool.get("function.name").or(tool.get("custom.name")).exists();
        // Some servers take more tools inside a message.
        body.get("tools").items().all(is_named)
            && !body.get("messages").items().any(|message| message.get("tools").exists())
    }

    fn call_rules(&self, body: &Body) -> CallRules {
        let choice = body.get("tool_choice");
        let listed = choice.get("allowed_tools.tools").items();
        let names = listed.map(|tool| tool.get("function.name").or(tool.get("custom.name")));
        CallRules {
            allowed: common::allowed(choice.or(body.get("function_call")).is("none"), names),
            one_at_a_time: body.get("parallel_tool_calls").is_false()
                || body.get("functions").is_filled(),
            is_continued: false,
        }
    }

    fn history<'a>(&self, body: &'a Body) -> History<'a> {
        super::conversation::read(body.get("messages"), Some)
    }

    fn add_prompt(&self, body: &mut Body, prompt: &str) -> Option<()> {
        let messages = body.get("messages");
        body.set(
            "messages",
            common::with_text_in(messages, common::prompt_message(messages)?, prompt),
        );
        Some(())
    }

    fn native_fields(&self) -> &'static [&'static str] {
        &[
            "response_format",
            "structured_outputs.json",
            "structured_outputs.json_object",
            "guided_json",
            "json_schema",
        ]
    }

    fn set_native(&self, body: &mut Body, ask: &Ask, native: Native<'_>) -> Option<()> {
        let format = common::openai_schema(native, "schema").filter(|_| !is_deepseek(ask))?;
        body.set("response_format", object! {"type": "json_schema", "json_schema": format});
        Some(())
    }

    fn force_tool(&self, body: &mut Body, ask: &Ask, native: Native<'_>) -> Option<()> {
        if is_deepseek(ask)
            && ask.model != "deepseek-chat"
            && !body.get("thinking.type").is("disabled")
        {
            return None;
        }
        let function = common::openai_schema(native, "parameters")?.set("description", HIDDEN_TOOL);
        body.set("tools", [object! {"type": "function", "function": function}]);
        body.set(
            "tool_choice",
            object! {"type": "function", "function": object! {"name": native.name}},
        );
        Some(())
    }

    fn make_reask(&self, body: &mut Body) {
        body.remove("n");
        if body.get("store").is_true() {
            body.set("store", false);
            // OpenAI takes it only with `store`.
            body.remove("metadata");
        }
    }

    fn set_model(&self, body: &mut Body, model: &str) {
        common::set_path_model(body, DEPLOYMENTS, model);
        body.set("model", model);
    }

    fn add_feedback(&self, body: &mut Body, turn: &Turn) {
        let parts: Vec<_> = (turn.parts.iter().enumerate())
            .map(|(position, (role, part))| (*role, for_history(*role, part.json(), position)))
            .collect();
        let own = parts.iter().find(|(role, _)| *role == Role::Other).map(|(_, own)| own.json());
        let start = object! {"role": "assistant", "content": Json::NULL};
        let assistant = match parts.is_empty() {
            false => Some(message::with_parts(start.overlay(own.unwrap_or_default()), &parts)),
            // Mistral refuses a user's message straight after a tool's.
            true => (body.get("messages").last_object().get("role").is("tool"))
                .then(|| common::message("assistant", common::NO_ANSWER)),
        };
        let calls = parts.iter().filter(|(role, _)| role.is_call()).map(|(_, call)| call.json());
        let results =
            calls.zip(turn.calls()).map(|(call, (_, result))| match call.get("name").filled() {
                Some(name) => object! {"role": "function", "name": name, "content": result},
                None => object! {"role": "tool", "tool_call_id": call.get("id"), "content": result},
            });
        let note = turn.note.as_deref().map(|note| common::message("user", note));
        turn.append(body, "messages", assistant.into_iter().chain(results).chain(note));
    }

    fn offer_tool(&self, body: &mut Body, tool: OwnTool<'_>) {
        let function = tool.declaration("parameters");
        body.set("tools", [object! {"type": "function", "function": function}]);
    }

    fn compose(&self, conversation: &Conversation) -> Option<(String, Raw)> {
        // OpenAI's reasoning models refuse `max_tokens`, and some other servers know only that.
        let model = conversation.model.as_str();
        let is_openai = model.starts_with("gpt-") && !model.starts_with("gpt-oss")
            || matches!(model.as_bytes(), [b'o', b'0'..=b'9', ..]);
        let limit = if is_openai { "max_completion_tokens" } else { "max_tokens" };
        let body = object! {"model": model, "messages": common::messages(conversation)};
        Some(("/v1/chat/completions".into(), body.set(limit, conversation.max_tokens)))
    }
}

/// A part without what only replies may hold, and a call with the id that its result needs.
fn for_history(role: Role, part: Json<'_>, position: usize) -> Raw {
    if !part.is_object() {
        return part.into_raw();
    }
    let members: Vec<_> = (part.members().map(|(key, value)| (key.text(), value)))
        .filter(|(key, value)| {
            !(REPLY_ONLY.contains(&&**key) || value.is_filled() && message::is_placeholder(*value))
        })
        .collect();
    let kept = Raw::object(members.iter().map(|(key, value)| (&**key, value.into_raw())));
    let lacks_id = role.is_call() && !message::is_legacy_call(part) && !part.get("id").is_filled();
    kept.set("id", lacks_id.then(|| format!("call{position:05}")))
}

fn output(body: &Body) -> Output {
    let [kind, wrapped, bare] =
        body.get("response_format").fields(["type", "json_schema", "schema"]);
    let [name, schema] = wrapped.fields(["name", "schema"]);
    let elsewhere =
        body.get("structured_outputs.json").or(body.get("guided_json")).or(body.get("json_schema"));
    let (schema, without_schema) = match &*kind.text() {
        "json_schema" => match schema.or(bare).or(elsewhere) {
            schema if !schema.exists() && is_unwrapped(wrapped) => (wrapped, Output::AnyJson),
            schema => (schema, Output::AnyJson),
        },
        "json_object" => (bare.or(elsewhere), Output::AnyObject),
        _ if body.get("structured_outputs.json_object").is_true() => (elsewhere, Output::AnyObject),
        _ => (elsewhere, Output::Text),
    };
    // vLLM also takes a schema inside a string.
    let unquoted = schema.is_string().then(|| Json::new(schema.text().as_bytes()).into_raw());
    common::schema_or(name, unquoted.as_ref().map_or(schema, Raw::json), without_schema)
}

/// Whether `json_schema` holds more than a wrapper's keys, and so is meant as the schema itself.
fn is_unwrapped(format: Json<'_>) -> bool {
    let is_wrappers =
        |key: Json<'_>| ["name", "description", "strict", "schema"].iter().any(|own| key.is(own));
    format.members().any(|(key, _)| !is_wrappers(key))
}

fn tool_choice(body: &Body) -> ToolChoice {
    let choice = body.get("tool_choice");
    match choice
        .get("function.name")
        .or(choice.get("custom.name"))
        .or(body.get("function_call.name"))
    {
        name if name.is_filled() => ToolChoice::Forced(name.text().into()),
        _ if choice.is("required")
            || choice.is("any")
            || choice.get("allowed_tools.mode").is("required") =>
        {
            ToolChoice::Required
        }
        _ => ToolChoice::Offered,
    }
}

/// The text of a final assistant message, and whether the request marks it as a prefill. OpenAI
/// starts a new turn after one that is not marked.
fn begun_turn(body: &Body) -> (String, bool) {
    let [role, content, prefix, partial] =
        body.get("messages").last_object().fields(["role", "content", "prefix", "partial"]);
    let is_marked =
        prefix.is_true() || partial.is_true() || body.get("continue_final_message").is_true();
    (common::texts(content).filter(|_| role.is("assistant")).map(Json::text).collect(), is_marked)
}

/// DeepSeek's own API refuses a schema, and a forced tool while it thinks.
fn is_deepseek(ask: &Ask) -> bool {
    ask.model.starts_with("deepseek-") && !ask.model.contains([':', '/'])
}
