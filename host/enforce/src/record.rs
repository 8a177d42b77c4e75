//! The one record in which an exchange ends. Metrics, the log line and the journal derive from it.

use std::{borrow::Cow, sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shapegate_answer::{Change, Finish, Judgement, Schema, Violation};
use shapegate_dialect::{Request, TokenCount};

use crate::{
    binding::Binding,
    contract::Contract,
    conversation::Conversation,
    host::OtherCall,
    judge::Said,
    outcome::{Outcome, Reason},
    settings::Mode,
    shadow::ShadowJob,
};

/// Outside [`Capture`], it holds no prompt, answer, value or undeclared key. Its ids and times are
/// left to whoever drives the exchange.
#[derive(Default)]
pub struct Record {
    /// The value of `x-shapegate-id`.
    pub id: String,
    pub trace_id: Option<String>,
    /// The request's `traceparent` and `tracestate`, while traces are on.
    pub parent_headers: Vec<(String, String)>,
    pub started: Timestamp,
    /// The name that the app gave itself. Empty if it gave none.
    pub app: String,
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
    pub reason: Option<Reason>,
    /// What the exchange counts as, if the answer that decided it was only observed.
    pub observed: Option<Outcome>,
    /// The fallback that the app got. A caller's own is kept only under `capture`.
    pub fallback: Option<String>,
    pub attempts: Vec<AttemptRecord>,
    /// The calls that `confirm` made to other models. They are no re-asks.
    pub opinions: Vec<AttemptRecord>,
    pub comparisons: Vec<Comparison>,
    pub duration: Duration,
    /// The part of `duration` that was not spent waiting on an upstream or the app.
    pub overhead: Duration,
}

impl AsMut<Self> for Record {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

impl Record {
    pub fn conclude(&mut self, outcome: Outcome, reason: Option<Reason>) {
        (self.outcome, self.reason) = (outcome, reason);
    }

    pub fn begin_attempt(&mut self, kind: AttemptKind, model: String) {
        self.attempts.push(AttemptRecord { kind, model, ..AttemptRecord::default() });
    }

    pub fn attempt(&mut self) -> &mut AttemptRecord {
        self.attempts.last_mut().expect("an attempt has begun")
    }

    /// Every call that cost tokens, with the name of the upstream that it went to.
    pub fn calls(&self) -> impl Iterator<Item = (&str, &AttemptRecord)> {
        let calls = self.attempts.iter().chain(&self.opinions);
        calls.map(|call| (call.other_upstream.as_deref().unwrap_or(&self.upstream), call))
    }

    /// The record as it is counted, once the app has been told of it.
    pub fn into_counted(mut self) -> Self {
        if let Some(outcome) = self.observed.take() {
            self.reason = self.reason.filter(|_| outcome == self.outcome);
            (self.mode, self.outcome) = (Mode::Observe, outcome);
        }
        self
    }

    /// The defaults have no name, and leave the record's as it is.
    pub(crate) fn count_under(&mut self, contract: &Contract) {
        if let Some(name) = &contract.name {
            (self.contract, self.configured) = (name.clone(), true);
        }
    }

    pub(crate) fn count_under_binding(&mut self, binding: &Binding) {
        (self.contract, self.configured) = (binding.label.clone(), binding.contract.name.is_some());
    }
}

#[derive(Default)]
pub struct AttemptRecord {
    pub kind: AttemptKind,
    pub model: String,
    /// The upstream that it went to, if that is not the app's own.
    pub other_upstream: Option<Arc<str>>,
    /// The upstream's status, if it answered.
    pub status: Option<u16>,
    /// Why it gave nothing to judge.
    pub fault: Option<Reason>,
    pub tokens: TokenCount,
    /// How long after the exchange's start the call began.
    pub after: Duration,
    pub upstream: Duration,
    /// The call was cancelled at a violation that nothing could mend.
    pub stopped_early: bool,
    pub answers: Vec<Judged>,
}

impl AttemptRecord {
    /// How the upstream failed, if it did: by its status, or by a word where that says nothing.
    pub fn error(&self) -> Option<Cow<'static, str>> {
        Some(match (self.fault?, self.status) {
            (_, Some(status @ 300..)) => status.to_string().into(),
            (Reason::UpstreamError, None) => "unreachable".into(),
            (Reason::UpstreamError, Some(_)) => "broke-off".into(),
            (Reason::UpstreamTimeout, _) => "timeout".into(),
            (Reason::BadReply, _) => "bad-reply".into(),
            _ => return None,
        })
    }

    /// Whether it may have cost tokens that nobody has told of. A call that was refused cost none.
    pub fn is_unreported(&self) -> bool {
        let was_refused = self.fault.is_some() && self.status.is_none_or(|status| status >= 300);
        !self.tokens.is_whole() && !was_refused
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AttemptKind {
    #[default]
    First,
    Feedback,
    Resample,
    /// The opinion of the model in `confirm`.
    Confirm,
    /// The opinion of the model in `escalate_to`.
    Tiebreak,
}

/// What came of comparing one candidate's answers under a contract with other models'.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// A name from the config.
    pub contract: Arc<str>,
    pub result: Agreement,
    /// The fields at which the first two models differ, each once, as in a [`Label`].
    pub disagreements: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Agreement {
    Agreed,
    /// No model had a value at any of the paths.
    Empty,
    /// The tie was broken for the app's own model.
    Upheld,
    /// The tie was broken against it.
    Overruled,
    /// There is no majority.
    Disagreed,
    /// No other model gave a good answer.
    Unanswered,
}

impl Agreement {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Agreed => "agreed",
            Self::Empty => "empty",
            Self::Upheld => "upheld",
            Self::Overruled => "overruled",
            Self::Disagreed => "disagreed",
            Self::Unanswered => "unanswered",
        }
    }
}

/// One answer of one attempt.
pub struct Judged {
    /// The answer's id, which is the same in every attempt and in the reply's mark.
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
    /// The plugin that is to blame for the outcome `Failed`.
    pub failed_plugin: Option<String>,
    /// Present if `capture` or `capture_valid` keeps the answer.
    pub capture: Option<Capture>,
    /// Present for a first answer whose contract has a shadow.
    pub shadow: Option<Box<ShadowJob>>,
}

impl Judged {
    pub(crate) fn new(
        answer: usize,
        binding: &Binding,
        tool: Option<&str>,
        judgement: &Judgement,
    ) -> Self {
        let (schema, contract) = (&binding.terms.schema, &binding.contract);
        let label =
            |path: &str, code: &str| Label { path: schema.label(path), code: code.to_owned() };
        let Judgement { verdict, violations, changes, .. } = judgement;
        Self {
            answer,
            contract: binding.label.clone(),
            configured: contract.name.is_some(),
            tool: tool.map(str::to_owned),
            schema: schema.clone(),
            plugins: contract.plugins.clone(),
            outcome: Outcome::of(verdict).0,
            violations: violations.iter().map(|found| label(&found.path, &found.code)).collect(),
            changes: changes.iter().map(|found| label(&found.path, &found.code)).collect(),
            failed_plugin: judgement.failed_plugin.clone(),
            capture: None,
            shadow: None,
        }
    }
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
    pub conversation: Conversation,
    pub violations: Vec<Violation>,
    /// Whether those are of the model's turn, such as a call of an unknown tool, and not of `text`.
    pub is_bad_turn: bool,
    pub changes: Vec<Change>,
}

impl Capture {
    pub(crate) fn new(
        binding: &Binding,
        said: Said<'_>,
        judgement: &Judgement,
        request: &Request,
        other_calls: &[OtherCall],
        is_bad_turn: bool,
    ) -> Self {
        Self {
            text: said.text.to_owned(),
            finish: said.finish,
            repaired: Outcome::of(&judgement.verdict).1.map(str::to_owned),
            request_schema: binding.request_schema.clone(),
            name: binding.terms.name.as_deref().map(str::to_owned),
            source_text: request.source_text(),
            conversation: Conversation::of(request, other_calls),
            violations: judgement.violations.clone(),
            is_bad_turn,
            changes: judgement.changes.clone(),
        }
    }
}
