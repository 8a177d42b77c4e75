//! Drives an exchange with a chat model that says what it is told to.

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shapegate_answer::Finish;
use shapegate_dialect::Request;
use shapegate_enforce::{
    Conclusion, Exchange, Judged, Mode, Outcome, Plan, READING_CODES, Reason, Told,
};

use super::shown::Shown;
use crate::config::UpstreamDialect;

/// A contract may allow any number, and each costs a judgement.
const MOST_ATTEMPTS: usize = 20;

/// An app's request.
pub struct Chat {
    pub model: String,
    pub source: String,
    /// The tool that the model calls. Without one, the answer is the text.
    pub tool: Option<String>,
    /// Whether the request leaves the model no choice but that call.
    pub forces_tool: bool,
    pub schema_name: Option<String>,
    pub schema: Option<Value>,
}

/// One turn of the model's.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Turn {
    Whole(String),
    /// With `no_call`, the model writes `text` in place of calling the tool.
    Described {
        text: String,
        finish: Finish,
        no_call: bool,
    },
}

impl Turn {
    fn text(&self) -> &str {
        let (Self::Whole(text) | Self::Described { text, .. }) = self;
        text
    }

    fn finish_reason(&self) -> Option<&'static str> {
        match self {
            Self::Described { finish: Finish::Length, .. } => Some("length"),
            Self::Described { finish: Finish::Interrupted, .. } => None,
            _ => Some("stop"),
        }
    }
}

#[derive(Serialize)]
pub struct Played {
    mode: Mode,
    told: Told,
    attempts: Vec<Tried>,
    /// None if there was no answer to play.
    reply: Option<Value>,
}

#[derive(Serialize)]
struct Tried {
    outcome: Outcome,
    /// The pasted answers had run out, so this is the last of them again.
    repeated: bool,
    /// No JSON could be taken from the text.
    unread: bool,
    reask: Option<Value>,
    #[serde(flatten)]
    shown: Shown,
}

impl Played {
    pub fn first_outcome(&self) -> Option<Outcome> {
        self.attempts.first().map(|tried| tried.outcome)
    }
}

/// The model gives `answers` in turn, and then repeats the last.
pub async fn play(plan: Plan, chat: &Chat, answers: &[Turn]) -> Result<Played> {
    let mut exchange = Exchange::new(plan);
    let (mode, told) = (exchange.record.mode, exchange.attempt().told);
    let mut played = Played { mode, told, attempts: Vec::new(), reply: None };
    let Some(last) = answers.last() else { return Ok(played) };
    for index in 0.. {
        let turn = answers.get(index).unwrap_or(last);
        let taken = exchange.take_reply("application/json", chat.reply(turn).to_string().into());
        taken.await.map_err(|fault| anyhow!(fault.cause))?;
        exchange.judge().await;
        let mut tried = Tried::new(turn.text(), exchange.record.attempt().answers.first());
        tried.repeated = index >= answers.len();

        let may_reask = || if index + 1 < MOST_ATTEMPTS { Ok(()) } else { Err(Reason::Deadline) };
        if mode == Mode::Enforce && exchange.reask(may_reask) {
            let attempt = exchange.attempt();
            let (kind, model) = (attempt.kind, &attempt.request.ask().model);
            let escalated_to = Some(model).filter(|model| **model != chat.model);
            let text = attempt.feedback().next();
            tried.reask = Some(json!({ "kind": kind, "text": text, "escalated_to": escalated_to }));
        }
        let is_last = tried.reask.is_none();
        played.attempts.push(tried);
        if is_last {
            break;
        }
    }

    let (status, body) = if mode == Mode::Observe {
        exchange.finish_observed();
        (200, chat.reply(&answers[0]))
    } else {
        match exchange.finish().await {
            Conclusion::Reply(body) => (200, serde_json::from_slice(&body)?),
            Conclusion::Error(failure, mark) => (failure.status, json!({ "shapegate": mark })),
            _ => unreachable!("the model gives no stream and no error"),
        }
    };
    let message = &body["choices"][0]["message"];
    let content = message.pointer("/tool_calls/0/function/arguments").or(message.get("content"));
    played.reply = Some(json!({
        "outcome": exchange.record.outcome,
        "reason": exchange.record.reason,
        "status": status,
        "content": content,
        "mark": body.get("shapegate").map(|mark| format!("{mark:#}")),
    }));
    Ok(played)
}

impl Tried {
    fn new(text: &str, judged: Option<&Judged>) -> Self {
        let capture = judged.and_then(|judged| judged.capture.as_ref());
        let (repaired, violations, changes) = capture.map_or((None, &[][..], &[][..]), |it| {
            (it.repaired.as_deref(), &it.violations, &it.changes)
        });
        Self {
            outcome: judged.map_or(Outcome::Skipped, |judged| judged.outcome),
            repeated: false,
            unread: violations.iter().any(|found| READING_CODES.contains(&&*found.code)),
            reask: None,
            shown: Shown::new(text, repaired, violations, changes),
        }
    }
}

impl Chat {
    pub fn request(&self) -> Result<Request> {
        let mut body = json!({ "model": self.model, "messages": [{ "role": "user", "content": self.source }] });
        if let Some(name) = &self.tool {
            let function = json!({ "name": name, "parameters": self.schema });
            body["tools"] = json!([{ "type": "function", "function": function }]);
            if self.forces_tool {
                body["tool_choice"] = json!({ "type": "function", "function": { "name": name } });
            }
        } else if let Some(schema) = &self.schema {
            let named = json!({ "name": self.schema_name, "schema": schema });
            body["response_format"] = json!({ "type": "json_schema", "json_schema": named });
        }
        let dialect = UpstreamDialect::OpenaiChat.get();
        Ok(Request::parse(dialect, "/v1/chat/completions", body.to_string().into())?)
    }

    fn reply(&self, turn: &Turn) -> Value {
        let (text, no_call) = (turn.text(), matches!(turn, Turn::Described { no_call: true, .. }));
        let message = match self.tool.as_ref().filter(|_| !no_call) {
            Some(name) => {
                let function = json!({ "name": name, "arguments": text });
                json!({ "tool_calls": [{ "id": "call_0", "type": "function", "function": function }] })
            }
            None => json!({ "content": text }),
        };
        json!({ "choices": [{ "index": 0, "message": message, "finish_reason": turn.finish_reason() }] })
    }
}
