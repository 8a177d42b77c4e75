//! A scripted provider and a strict app for each API. Neither uses the crate's own JSON code.

mod app;
mod provider;

pub use app::{End, Seen, frames};
use bytes::Bytes;
use serde_json::{Value, json, value::RawValue};
use shapegate_dialect::{Flow, Relay, Reply, Request, Settled, find};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    /// Gemini without `alt=sse`.
    GeminiList,
    Interactions,
    Ollama,
    Generate,
    Llama,
}

use Api::*;

pub const ALL: [Api; 9] =
    [Chat, Responses, Anthropic, Gemini, GeminiList, Interactions, Ollama, Generate, Llama];
pub const WITH_TOOLS: [Api; 7] =
    [Chat, Responses, Anthropic, Gemini, GeminiList, Interactions, Ollama];
pub const WITH_FORCED_TOOLS: [Api; 6] =
    [Chat, Responses, Anthropic, Gemini, GeminiList, Interactions];

#[derive(Clone, Copy, Debug)]
pub enum Part<'a> {
    Think(&'a str),
    Text(&'a str),
    Call(&'a str, &'a str),
}

#[derive(Clone, Copy, Debug)]
pub struct Wire {
    pub api: Api,
    pub streamed: bool,
}

pub fn streams(apis: &[Api]) -> Vec<Wire> {
    apis.iter().map(|&api| Wire { api, streamed: true }).collect()
}

pub fn wires(apis: &[Api]) -> Vec<Wire> {
    apis.iter().flat_map(|&api| [false, true].map(|streamed| Wire { api, streamed })).collect()
}

impl Wire {
    pub fn request(self) -> Request {
        self.request_with(json!({}))
    }

    /// A request that offers the tool `save`, and may demand a call.
    pub fn tool_request(self, demanded: bool) -> Request {
        let save = json!({"name": "save", "parameters": {"type": "object"}});
        let (tools, key, choice) = match self.api {
            Anthropic => {
                (json!({"name": "save", "input_schema": {}}), "tool_choice", json!({"type": "any"}))
            }
            Gemini | GeminiList => (
                json!({"functionDeclarations": [save]}),
                "toolConfig",
                json!({"functionCallingConfig": {"mode": "ANY"}}),
            ),
            Responses => {
                (json!({"type": "function", "name": "save"}), "tool_choice", json!("required"))
            }
            Interactions => (
                json!({"type": "function", "name": "save"}),
                "generation_config",
                json!({"tool_choice": "any"}),
            ),
            _ => (json!({"type": "function", "function": save}), "tool_choice", json!("required")),
        };
        self.request_with(if demanded {
            json!({"tools": [tools], key: choice})
        } else {
            json!({"tools": [tools]})
        })
    }

    pub fn request_with(self, more: Value) -> Request {
        let messages = json!({"messages": [{"role": "user", "content": "Hi"}]});
        let contents = json!({"contents": [{"parts": [{"text": "Hi"}]}]});
        let (target, mut body) = match self.api {
            Chat => ("/v1/chat/completions", messages),
            Responses => ("/v1/responses", json!({"input": "Hi", "store": false})),
            Anthropic => ("/v1/messages", messages),
            Gemini if self.streamed => ("/v1/models/m:streamGenerateContent?alt=sse", contents),
            GeminiList if self.streamed => ("/v1/models/m:streamGenerateContent", contents),
            Gemini | GeminiList => ("/v1/models/m:generateContent", contents),
            Interactions => ("/v1beta/interactions", json!({"input": "Hi", "store": false})),
            Ollama => ("/api/chat", messages),
            Generate => ("/api/generate", json!({"prompt": "Hi"})),
            Llama => ("/completion", json!({"prompt": "Hi"})),
        };
        if !matches!(self.api, Gemini | GeminiList) {
            (body["model"], body["stream"]) = (json!("m"), json!(self.streamed));
        }
        body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        parse(target, &body.to_string())
    }

    pub fn start(self, request: &Request) -> Reply {
        let content_type = match self.api {
            Ollama | Generate if self.streamed => "application/x-ndjson",
            _ if self.streamed && self.api != GeminiList => "text/event-stream; charset=utf-8",
            _ => "application/json",
        };
        Reply::new(request, content_type)
    }

    pub fn read(self, request: &Request, body: &str) -> Reply {
        let mut reply = self.start(request);
        push(&mut reply, body);
        reply.close().unwrap_or_else(|fault| panic!("{self:?}: {fault}\n{body}"));
        reply
    }

    pub fn reply(self, request: &Request, parts: &[Part<'_>]) -> Reply {
        self.read(request, &self.script(parts, false).concat())
    }
}

pub fn whole(api: Api) -> Wire {
    Wire { api, streamed: false }
}

pub fn stream(api: Api) -> Wire {
    Wire { api, streamed: true }
}

pub fn parse(target: &str, body: &str) -> Request {
    let dialect = find(target.split('?').next().unwrap()).unwrap();
    Request::parse(dialect, target, Bytes::copy_from_slice(body.as_bytes())).unwrap()
}

pub fn body(request: &Request) -> Value {
    serde_json::from_slice(&request.body()).unwrap()
}

pub fn push(reply: &mut Reply, text: &str) {
    reply.push(Bytes::copy_from_slice(text.as_bytes())).unwrap();
}

pub fn text(bytes: Bytes) -> String {
    String::from_utf8(bytes.into()).unwrap()
}

pub fn events(frames: &[Value]) -> String {
    frames.iter().map(|frame| format!("data: {frame}\n\n")).collect()
}

pub fn mark() -> Box<RawValue> {
    RawValue::from_string(r#"{"outcome":"reasked"}"#.into()).unwrap()
}

pub fn replaced(text: &str) -> Settled {
    Settled::Replaced(text.into())
}

/// The whole reply, held until these places are settled.
pub fn held(first: &Reply, settled: impl IntoIterator<Item = (usize, Settled)>) -> String {
    let mut relay = Relay::new(first, Flow::Hold);
    settled.into_iter().for_each(|(place, settled)| relay.settle(place, settled));
    text(relay.finish(first, &[], None))
}
