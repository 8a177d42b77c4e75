//! The one record in which an exchange ends. Metrics, the log line and the journal derive from it.

use std::{sync::Arc, time::Duration};

use indexmap::IndexSet;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shapegate_answer::{Change, Finish, Schema, Verdict, Violation};
use shapegate_dialect::Usage;

use super::labels::clip;
use crate::config::Mode;

const MOST_LABELS: usize = 100;

/// How an exchange ended, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Valid,
    Repaired,
    Reasked,
    Skipped,
    Degraded,
    Invalid,
    Rejected,
    Failed,
    Cancelled,
}

impl Outcome {
    /// What would become of an answer without a re-ask, and its text if that was repaired.
    pub fn of(verdict: &Verdict) -> (Self, Option<&str>) {
        match verdict {
            Verdict::Valid => (Self::Valid, None),
            Verdict::Repaired(text) => (Self::Repaired, Some(text)),
            Verdict::Invalid | Verdict::PastLimit(_) => (Self::Rejected, None),
            Verdict::PluginFailed => (Self::Failed, None),
        }
    }

    /// Whether there was no good answer from the model.
    pub fn is_grave(self) -> bool {
        matches!(self, Self::Degraded | Self::Invalid | Self::Rejected | Self::Failed)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Valid => "valid",
            Self::Repaired => "repaired",
            Self::Reasked => "reasked",
            Self::Skipped => "skipped",
            Self::Degraded => "degraded",
            Self::Invalid => "invalid",
            Self::Rejected => "rejected",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

/// Outside [`Capture`], it holds no prompt, answer, value or undeclared key.
pub struct Record {
    /// The value of `x-shapegate-id`.
    pub id: String,
    pub trace_id: Option<String>,
    pub started: Timestamp,
    pub upstream: Arc<str>,
    pub dialect: &'static str,
    /// The contract of the answer that decided the outcome. Empty if there was none.
    pub contract: Arc<str>,
    /// Whether `contract` is a name from the config.
    pub configured: bool,
    pub model: String,
    pub mode: Mode,
    pub streamed: bool,
    pub outcome: Outcome,
    /// Why it was skipped, or why there was no further re-ask.
    pub reason: Option<&'static str>,
    pub attempts: Vec<Attempt>,
    pub duration: Duration,
    /// The part of `duration` that was not spent waiting on an upstream or the app.
    pub overhead: Duration,
}

impl Record {
    /// Leaves each label once and of bounded length, so that an answer with a million items weighs
    /// no more on the journal and the log than any other.
    pub fn condense(&mut self) {
        for judged in self.attempts.iter_mut().flat_map(|attempt| &mut attempt.answers) {
            for labels in [&mut judged.violations, &mut judged.changes] {
                let distinct: IndexSet<_> = labels.drain(..).collect();
                let clipped = |Label { path, code }| Label {
                    path: clip(&path).into(),
                    code: clip(&code).into(),
                };
                labels.extend(distinct.into_iter().take(MOST_LABELS).map(clipped));
            }
        }
    }
}

pub struct Attempt {
    pub kind: AttemptKind,
    pub model: String,
    /// The upstream's status, if it answered.
    pub status: Option<u16>,
    pub usage: Usage,
    pub upstream: Duration,
    /// The call was cancelled at a violation that nothing could mend.
    pub stopped_early: bool,
    pub answers: Vec<Judged>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AttemptKind {
    First,
    Feedback,
    Resample,
}

/// One answer of one attempt.
pub struct Judged {
    /// Its place in the reply that the app gets.
    pub answer: usize,
    pub contract: Arc<str>,
    pub configured: bool,
    pub tool: Option<String>,
    pub schema: Schema,
    /// The name and fingerprint of each rule's plugin.
    pub plugins: Arc<[(String, String)]>,
    /// `Valid`, `Repaired`, `Rejected` or `Failed`: what would become of it without a re-ask.
    pub outcome: Outcome,
    pub violations: Vec<Label>,
    pub changes: Vec<Label>,
    /// Present when `capture` is on and the answer was not plainly valid.
    pub capture: Option<Capture>,
}

/// A violation or a change, with a `path` that holds only names that the schema declares.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Label {
    pub path: String,
    pub code: String,
}

pub struct Capture {
    /// What the model said.
    pub text: String,
    pub finish: Finish,
    /// The answer after its changes, if that was good.
    pub repaired: Option<String>,
    /// The request's own schema, as JSON Schema, and its name.
    pub request_schema: Option<Schema>,
    pub name: Option<String>,
    /// What rules could read as the source text.
    pub source_text: String,
    pub violations: Vec<Violation>,
    pub changes: Vec<Change>,
}
