//! One line of the input: an answer's text, or one result of a provider's batch.

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};
use shapegate_answer::Finish;
use shapegate_dialect::{Ending, Kind, Reply, Request};

use super::Answer;
use crate::files;

/// The members that any of the forms has. Which form a line is in decides how they are read.
#[derive(Deserialize)]
pub struct Entry<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    custom_id: Option<&'a RawValue>,
    text: Option<&'a RawValue>,
    finish: Option<&'a RawValue>,
    source_text: Option<&'a RawValue>,
    /// OpenAI's.
    response: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
    /// Anthropic's.
    result: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct OpenAiResponse {
    status_code: u16,
    body: Box<RawValue>,
}

#[derive(Deserialize)]
struct AnthropicResult {
    r#type: String,
    message: Option<Box<RawValue>>,
    error: Option<Box<RawValue>>,
}

/// An answer, or why the provider gave none.
pub type Given = Result<Answer, String>;

impl<'a> Entry<'a> {
    pub fn parse(line: &'a [u8]) -> Result<Self> {
        let line = str::from_utf8(line).ok().context("it is not valid UTF-8; save it as UTF-8")?;
        ensure!(line.trim_start().starts_with('{'), "it is not a JSON object on one line");
        files::parse_line(line).map_err(|error| anyhow!("it is not JSON: {error}"))
    }

    /// In a batch, `id` is the provider's own, and `custom_id` is the one that the user gave.
    pub fn id(&self) -> Option<&'a RawValue> {
        self.custom_id.or(self.id)
    }

    /// With `tool`, only the calls of that tool count.
    pub fn answers(&self, tool: Option<&str>) -> Result<Vec<Given>> {
        let none = |cause: String| Ok(vec![Err(cause)]);
        match self {
            Self { text: Some(text), .. } => Ok(vec![Ok(Answer {
                text: read("text", text)?,
                finish: self.finish.map_or(Ok(Finish::Stop), |finish| read("finish", finish))?,
                tool: None,
                source: self.source_text.map(|source| read("source_text", source)).transpose()?,
            })]),
            Self { custom_id: Some(_), error: Some(error), .. } => none(failure(error)),
            Self { custom_id: Some(_), response: Some(response), .. } => {
                let OpenAiResponse { status_code, body } = read("response", response)?;
                if !(200..300).contains(&status_code) {
                    return none(format!("{} (status {status_code})", failure(&body)));
                }
                in_reply(openai_dialect(&body)?, &body, tool)
            }
            Self { custom_id: Some(_), result: Some(result), .. } => {
                match read("result", result)? {
                    AnthropicResult { message: Some(body), .. } => {
                        in_reply("anthropic", &body, tool)
                    }
                    AnthropicResult { error: Some(error), .. } => none(failure(&error)),
                    AnthropicResult { r#type, .. } => {
                        none(format!("the request's result is {type:?}"))
                    }
                }
            }
            _ => bail!("it has no `text`, and is no batch result of OpenAI or Anthropic"),
        }
    }
}

fn read<T: DeserializeOwned>(key: &str, member: &RawValue) -> Result<T> {
    serde_json::from_str(member.get()).map_err(|error| {
        // The position would be one within the member.
        let error = error.to_string();
        anyhow!("`{key}` is wrong: {}", error.rsplit_once(" at line ").map_or(&*error, |it| it.0))
    })
}

/// The provider's message, which is in `error` or in its member of that name.
fn failure(error: &RawValue) -> String {
    let json: Value = serde_json::from_str(error.get()).unwrap_or_default();
    let message = json["message"].as_str().or(json["error"]["message"].as_str());
    format!("the request failed: {}", message.unwrap_or(error.get()))
}

/// A batch's result does not say which endpoint it is from.
fn openai_dialect(body: &RawValue) -> Result<&'static str> {
    #[derive(Deserialize)]
    struct Body {
        object: Option<String>,
    }
    match read::<Body>("body", body)?.object.as_deref() {
        Some("response") => Ok("openai-responses"),
        Some("chat.completion") | None => Ok("openai-chat"),
        Some(other) => bail!("its body is a {other:?}, and not a chat completion or a response"),
    }
}

/// Each candidate's calls or, if it made none, its text.
fn in_reply(dialect: &str, body: &RawValue, tool: Option<&str>) -> Result<Vec<Given>> {
    let dialect = shapegate_dialect::named(dialect).expect("the dialect exists");
    let read = || {
        let request = Request::parse(dialect, "/", Bytes::from_static(b"{}"))?;
        let mut reply = Reply::new(&request, "application/json");
        reply.push(Bytes::copy_from_slice(body.get().as_bytes()))?;
        reply.close().map(|()| reply)
    };
    let reply = read().map_err(|fault| anyhow!("its reply cannot be read: {}", fault.0))?;
    if reply.has_error() {
        return Ok(vec![Err(failure(body))]);
    }
    let calls = reply.answers().iter().filter(|answer| answer.kind.tool().is_some());
    let callers: HashSet<_> = calls.map(|call| call.candidate).collect();
    let given = reply.answers().iter().enumerate().filter_map(|(place, answer)| {
        let called = match &answer.kind {
            Kind::Call(name) if tool.is_none_or(|tool| tool == name) => Some(name.clone()),
            Kind::Text if !callers.contains(&answer.candidate) => None,
            _ => return None,
        };
        let finish = match reply.ending(answer.candidate) {
            Some(Ending::Refusal) => return Some(Err("the model refused".into())),
            Some(Ending::Fragment | Ending::Failed) => {
                return Some(Err("the model did not finish its turn".into()));
            }
            _ if called.is_none() && tool.is_some() => {
                return Some(Err("the model made no call".into()));
            }
            _ if reply.is_cut_off(place) => {
                return Some(Err("the token limit cut the call off".into()));
            }
            _ if reply.breaks_off_at_tool(place) => {
                return Some(Err("the model gave no whole answer after its last tool".into()));
            }
            Some(Ending::Length) => Finish::Length,
            Some(Ending::Stop) => Finish::Stop,
            Some(Ending::StopSequence) | None => Finish::Interrupted,
        };
        let text = reply.blocks_apart(place).unwrap_or_else(|| answer.text.clone());
        Some(Ok(Answer { text, finish, tool: called, source: None }))
    });
    Ok(given.collect())
}
