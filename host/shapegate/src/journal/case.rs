//! A captured answer with all that is needed to judge it again: one line of a regression set.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shapegate_answer::{Change, Finish, Violation};
use shapegate_enforce::{Conversation, Outcome, Record};

/// Only `text` and `outcome` are needed, so that cases can be written by hand.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// The exchange's.
    #[serde(default)]
    pub id: String,
    /// From 1.
    #[serde(default = "first")]
    pub attempt: u32,
    #[serde(default)]
    pub answer: usize,
    /// A contract from the config.
    pub contract: Option<String>,
    /// The request's own schema.
    pub schema: Option<Value>,
    /// What the request calls that schema.
    pub name: Option<String>,
    pub tool: Option<String>,
    #[serde(default)]
    pub model: String,
    #[serde(default)]
    pub source_text: String,
    /// Absent from what was captured before rules could read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<Conversation>,
    /// What the model said.
    pub text: String,
    #[serde(default = "stop")]
    pub finish: Finish,
    /// The proxy cancelled the call, so `text` is only the start of an answer.
    #[serde(default)]
    pub stopped_early: bool,
    /// The violations are of the model's turn, such as a call of an unknown tool, not of `text`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bad_turn: bool,
    pub outcome: Outcome,
    /// The text that the app got, if that is not `text`.
    pub repaired: Option<String>,
    #[serde(default)]
    pub violations: Vec<Violation>,
    #[serde(default)]
    pub changes: Vec<Change>,
}

fn first() -> u32 {
    1
}

fn stop() -> Finish {
    Finish::Stop
}

impl Case {
    pub fn all_of(record: &Record) -> impl Iterator<Item = Self> {
        record.attempts.iter().zip(1..).flat_map(move |(attempt, number)| {
            attempt.answers.iter().filter_map(move |judged| {
                let capture = judged.capture.as_ref()?;
                Some(Self {
                    id: record.id.clone(),
                    attempt: number,
                    answer: judged.answer,
                    contract: judged.configured.then(|| judged.contract.to_string()),
                    schema: capture
                        .request_schema
                        .as_ref()
                        .and_then(|schema| schema.documents().next().cloned()),
                    name: capture.name.clone(),
                    tool: judged.tool.clone(),
                    model: attempt.model.clone(),
                    source_text: capture.source_text.clone(),
                    conversation: Some(capture.conversation.clone()),
                    text: capture.text.clone(),
                    finish: capture.finish,
                    stopped_early: attempt.stopped_early,
                    bad_turn: capture.is_bad_turn,
                    outcome: judged.outcome,
                    repaired: capture.repaired.clone(),
                    violations: capture.violations.clone(),
                    changes: capture.changes.clone(),
                })
            })
        })
    }

    /// What its answer counts under, unless that is the fingerprint of a schema with no name.
    pub fn label(&self) -> Option<&str> {
        self.contract.as_deref().or(self.tool.as_deref()).or(self.schema_name())
    }

    pub fn schema_name(&self) -> Option<&str> {
        self.name.as_deref().or_else(|| self.schema.as_ref()?["title"].as_str())
    }

    pub fn line(&self) -> String {
        serde_json::to_string(self).expect("a case is JSON") + "\n"
    }
}
