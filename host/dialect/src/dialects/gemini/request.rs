use super::Gemini;
use crate::{
    Ask, CallRules, Conversation, Notation, Output, ToolChoice, Unjudgeable, WireSchema,
    dialect::{Requests, Tools},
    dialects::common::{self, HIDDEN_TOOL},
    json::{Json, Raw, object},
    request::{Body, History, OwnTool, Turn},
    schema::{Native, target},
};

const MODELS: &str = "/models/";

impl Requests for Gemini {
    fn folds_keys(&self) -> bool {
        true
    }

    fn ask(&self, body: &Body) -> Ask {
        let [mime, own, standard, format, candidates, stops, temperature] =
            body.get("generationConfig").fields([
                "responseMimeType",
                "responseSchema",
                "responseJsonSchema",
                "responseFormat",
                "candidateCount",
                "stopSequences",
                "temperature",
            ]);
        let text_format =
            format.one_or_many().find_map(|format| format.get("text").filled()).unwrap_or_default();
        let mime = mime.or(text_format.get("mimeType"));
        let is_json = mime.is("application/json") || mime.is("APPLICATION_JSON");
        let without_schema = if is_json { Output::AnyJson } else { Output::Text };
        let otherwise = WireSchema::new(Json::ABSENT, own, Notation::Gemini)
            .map_or(without_schema, Output::Schema);
        let last = body.get("contents").last_object();
        let begun = if last.get("role").is("model") { last.get("parts") } else { Json::ABSENT };
        let tools = body.get("tools");
        Ask {
            model: common::path_model(body, MODELS).unwrap_or_default(),
            streamed: body.path().contains(":streamGenerateContent"),
            candidates: candidates.count().unwrap_or(1),
            output: common::schema_or(
                Json::ABSENT,
                standard.or(text_format.get("schema")),
                otherwise,
            ),
            offers_tools: tools.is_filled() || is_cached(body),
            tool_choice: tool_choice(body.get("toolConfig.functionCallingConfig")),
            unjudgeable: match body.get("continuationToken").is_filled() {
                true => Some(Unjudgeable::Fragment),
                false => mime.is("text/x.enum").then_some(Unjudgeable::NoAnswer),
            },
            prefill: begun
                .one_or_many()
                .filter(|part| !part.get("thought").is_true())
                .map(|part| part.get("text").text())
                .collect(),
            stop_sequences: stops.is_filled(),
            deterministic: temperature.is_zero(),
            unrepeatable: tools.mentions("\"mcp")
                && tools.one_or_many().any(|tool| tool.get("mcpServers").is_filled()),
            shows_schema: true,
            token_limit: body.token_limit(&["generationConfig.maxOutputTokens"]),
            ..Ask::default()
        }
    }

    fn tools<'a>(&self, body: &'a Body) -> Tools<'a> {
        common::by_name(
            body.get("tools")
                .one_or_many()
                .flat_map(|tool| tool.get("functionDeclarations").one_or_many()),
        )
    }

    fn parameters(&self, tool: Json<'_>) -> Option<WireSchema> {
        let [name, own, standard] = tool.fields(["name", "parameters", "parametersJsonSchema"]);
        WireSchema::new(name, standard, Notation::JsonSchema)
            .or_else(|| WireSchema::of_tool(name, own, Notation::Gemini))
    }

    fn shows_all_tools(&self, body: &Body) -> bool {
        let brings_calls =
            |tool: Json<'_>| tool.get("computerUse").or(tool.get("mcpServers")).exists();
        !is_cached(body) && !body.get("tools").one_or_many().any(brings_calls)
    }

    fn call_rules(&self, body: &Body) -> CallRules {
        let [mode, names] =
            body.get("toolConfig.functionCallingConfig").fields(["mode", "allowedFunctionNames"]);
        let allowed = common::allowed(mode.text().eq_ignore_ascii_case("none"), names.items());
        CallRules { allowed, ..CallRules::default() }
    }

    fn history<'a>(&self, body: &'a Body) -> History<'a> {
        super::conversation::read(body)
    }

    fn add_prompt(&self, body: &mut Body, prompt: &str) -> Option<()> {
        let with_prompt =
            |turn: Json<'_>| turn.set("parts", turn.get("parts").push([object! {"text": prompt}]));
        if body.get("systemInstruction.parts").is_filled() {
            body.set("systemInstruction", with_prompt(body.get("systemInstruction")));
        } else {
            // Text after a result is refused.
            let contents = body.get("contents");
            let turn = user_turns(contents).find(|&turn| turn.is_object() && !has_results(turn))?;
            body.set("contents", contents.replace(turn, with_prompt(turn)));
        }
        Some(())
    }

    fn native_fields(&self) -> &'static [&'static str] {
        &[
            "generationConfig.responseMimeType",
            "generationConfig.responseSchema",
            "generationConfig.responseJsonSchema",
            "generationConfig.responseFormat",
        ]
    }

    fn set_native(&self, body: &mut Body, ask: &Ask, native: Native<'_>) -> Option<()> {
        // Before Gemini 3, JSON mode is refused beside tools.
        if body.get("tools").is_filled()
            && ["gemini-1", "gemini-2"].iter().any(|old| ask.model.starts_with(old))
        {
            return None;
        }
        body.set("generationConfig.responseMimeType", "application/json");
        body.set("generationConfig.responseJsonSchema", &native.lowered(&target::GEMINI)?);
        Some(())
    }

    fn force_tool(&self, body: &mut Body, _: &Ask, native: Native<'_>) -> Option<()> {
        let schema = native.lowered(&target::GEMINI)?;
        let function = object! {"name": native.name, "description": HIDDEN_TOOL, "parametersJsonSchema": &schema};
        body.set("tools", [object! {"functionDeclarations": [function]}]);
        body.set(
            "toolConfig.functionCallingConfig",
            object! {"mode": "ANY", "allowedFunctionNames": [native.name]},
        );
        Some(())
    }

    fn make_reask(&self, body: &mut Body) {
        body.remove("generationConfig.candidateCount");
    }

    fn set_model(&self, body: &mut Body, model: &str) {
        common::set_path_model(body, MODELS, bare_name(model));
        body.remove("model");
    }

    fn add_feedback(&self, body: &mut Body, turn: &Turn) {
        // A lone turn may lack its role, but not one of several.
        let with_role =
            |turn: Json<'_>| turn.set("role", (!turn.get("role").is_filled()).then_some("user"));
        body.set("contents", Raw::list(body.get("contents").one_or_many().map(with_role)));
        let mut failed = Raw::list(turn.parts.iter().map(|(_, part)| part));
        if turn.parts.is_empty() && has_results(body.get("contents").last_object()) {
            failed = Raw::list([object! {"text": common::NO_ANSWER}]);
        }
        let results = turn.calls().map(|(part, result)| {
            let call = part.get("functionCall").pick(&["id", "name"]);
            object! {"functionResponse": call.set("response.error", result)}
        });
        let note = turn.note.as_deref().map(|note| object! {"text": note});
        let model = failed.json().filled().map(|parts| object! {"role": "model", "parts": parts});
        turn.append(
            body,
            "contents",
            model
                .into_iter()
                .chain([object! {"role": "user", "parts": Raw::list(results.chain(note))}]),
        );
    }

    fn offer_tool(&self, body: &mut Body, tool: OwnTool<'_>) {
        let function = tool.declaration("parametersJsonSchema");
        body.set("tools", [object! {"functionDeclarations": [function]}]);
    }

    fn compose(&self, conversation: &Conversation) -> Option<(String, Raw)> {
        let (system, others) = common::split_system(conversation);
        let turns = others.map(|(role, text)| {
            object! {"role": if role == "assistant" { "model" } else { "user" }, "parts": [object! {"text": text.as_str()}]}
        });
        let body = object! {"contents": Raw::list(turns)}
            .set("systemInstruction.parts", system.map(|text| [object! {"text": text}]))
            .set("generationConfig.maxOutputTokens", conversation.max_tokens);
        let model = common::path_segment(bare_name(&conversation.model));
        Some((format!("/v1beta/models/{model}:generateContent"), body))
    }
}

fn bare_name(model: &str) -> &str {
    model.strip_prefix("models/").unwrap_or(model)
}

fn is_cached(body: &Body) -> bool {
    body.get("cachedContent").is_filled()
}

fn user_turns(contents: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    contents.one_or_many().filter(|turn| !turn.get("role").is("model"))
}

fn has_results(turn: Json<'_>) -> bool {
    turn.get("parts").one_or_many().any(|part| part.get("functionResponse").exists())
}

fn tool_choice(config: Json<'_>) -> ToolChoice {
    let [mode, allowed] = config.fields(["mode", "allowedFunctionNames"]);
    // Google's older clients send the enum's number.
    common::demand(mode.text().eq_ignore_ascii_case("any") || mode.count() == Some(2), allowed)
}
