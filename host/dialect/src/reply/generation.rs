//! Reads a provider's error that reports a bad generation, for what the model generated.

use crate::{Ending, Request, ToolChoice, json::Json};

/// What Ollama, llama.cpp and Bedrock say when they cannot parse their model's output.
const PARSE_ERRORS: [&str; 9] = [
    "error parsing tool call",
    "tool call parsing failed",
    "xml syntax error",
    "expected element type <",
    "failed to parse json",
    "failed to parse input at pos",
    "output that does not match the expected",
    "invalid diff:",
    "invalid sequence as part of tooluse",
];

/// Some of Ollama's parsers pass on Go's own error, as the whole message.
const BARE_ERRORS: [&str; 3] = ["eof", "unexpected eof", "unexpected end of json input"];

/// llama.cpp also says this of a call in the request's history.
const BAD_ARGUMENTS: &str = "failed to parse tool call arguments";

/// Groq puts this in the place of the generation.
const TOKEN_LIMIT: &str = "max completion tokens reached";

pub struct Generation {
    pub text: String,
    /// Pairs of tool and arguments.
    pub calls: Vec<(String, String)>,
    pub ending: Ending,
}

impl Generation {
    /// None if `body` reports any other error. An error inside a reply has the status 200.
    pub fn read(request: &Request, status: u16, body: Json<'_>) -> Option<Self> {
        let choice = body.get("choices").items().next().unwrap_or_default();
        let error = body.get("error").or(body.get("response.error")).or(choice.get("error"));
        let [generated, code, message] =
            error.or(body).fields(["failed_generation", "code", "message"]);
        let is_parse_error = || {
            matches!(status, 200 | 424 | 500)
                && is_parse_error(request, &message.or(error).text().to_lowercase())
        };
        if request.ask().candidates > 1 {
            None
        } else if generated.exists() && matches!(status, 200 | 400 | 422) {
            Some(Self::of_groq(request, &code.text(), &generated.text()))
        } else {
            // These errors name no tool, and quote only a part of the output.
            is_parse_error().then(|| Self::nothing(Ending::Failed))
        }
    }

    pub fn nothing(ending: Ending) -> Self {
        Self { text: String::new(), calls: Vec::new(), ending }
    }

    fn of_groq(request: &Request, code: &str, generated: &str) -> Self {
        // The error does not say that the model stopped by itself.
        let usable = Self::nothing(Ending::StopSequence);
        let lacks_call = request.ask().tool_choice != ToolChoice::Offered
            && !generated.contains(['{', '<', '(']);
        match (code, calls(request, generated)) {
            _ if generated.starts_with(TOKEN_LIMIT) => Self::nothing(Ending::Length),
            _ if generated.trim().is_empty() => Self::nothing(Ending::Failed),
            ("tool_use_failed", Some(calls)) => Self { calls, ..usable },
            ("tool_use_failed", None) if lacks_call => Self { text: generated.into(), ..usable },
            ("json_validate_failed", _) => Self { text: generated.into(), ..usable },
            _ => Self::nothing(Ending::Failed),
        }
    }
}

fn is_parse_error(request: &Request, message: &str) -> bool {
    let is_broken = |call: Json<'_>| {
        let arguments = call.get("function.arguments");
        arguments.is_string() && !Json::new(arguments.text().as_bytes()).is_valid()
    };
    let history = request.members().get("messages").items();
    PARSE_ERRORS.iter().any(|words| message.contains(words))
        || request.ask().offers_tools && BARE_ERRORS.contains(&message)
        || message.contains(BAD_ARGUMENTS)
            && !history.flat_map(|message| message.get("tool_calls").items()).any(is_broken)
}

/// None unless all of `generated` is calls of tools that the request shows.
fn calls(request: &Request, generated: &str) -> Option<Vec<(String, String)>> {
    let (generated, json) = (generated.trim(), Json::new(generated.as_bytes()));
    let calls: Option<Vec<_>> = if generated.starts_with("<function=") {
        tagged(generated, "<function=", "</function>", llama_call)
    } else if generated.starts_with("<tool_call>") {
        tagged(generated, "<tool_call>", "</tool_call>", |call| {
            json_call(Json::new(call.as_bytes()))
        })
    } else if json.is_list() && json.is_valid() {
        json.items().map(json_call).collect()
    } else {
        json_call(json).map(|call| vec![call])
    };
    let tools = request.tool_names();
    calls.filter(|calls| !calls.is_empty() && calls.iter().all(|(tool, _)| tools.contains(tool)))
}

fn tagged(
    generated: &str,
    open: &str,
    close: &str,
    read: impl Fn(&str) -> Option<(String, String)>,
) -> Option<Vec<(String, String)>> {
    generated.split_terminator(close).map(|call| read(call.trim().strip_prefix(open)?)).collect()
}

/// `NAME>{…}`, in which Llama often gets the `>` wrong.
fn llama_call(call: &str) -> Option<(String, String)> {
    let (name, arguments) = call.split_at(call.find('{')?);
    let arguments = arguments.trim_end_matches(['>', ')', ' ', '\n']);
    Some((name.trim_end_matches(['>', '=', '(', ' ', '\n']).into(), arguments.into()))
}

/// An object of a name and arguments, and nothing else: another member may be a stray argument.
fn json_call(call: Json<'_>) -> Option<(String, String)> {
    let [name, arguments, parameters] = call.fields(["name", "arguments", "parameters"]);
    let (arguments, mut members) = (arguments.or(parameters), call.members());
    let is_call = members.by_ref().count() == 2 && members.reached_the_end() && arguments.exists();
    is_call.then(|| (name.text().into(), arguments.text_or_source().into()))
}
