//! A record as JSON: the line of `--log json`, and the body of a journal row.

use std::{borrow::Cow, sync::Arc, time::Duration};

use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use serde::Serialize;
use shapegate_enforce::{
    AttemptKind, AttemptRecord, Comparison, Judged, Label, Mode, Outcome, Reason, Record, Shadowed,
};

use super::labels::clip;

const MOST_LABELS: usize = 100;

/// Leaves each label once and of bounded length, so that an answer with a million items weighs no
/// more on the journal and the log than any other.
pub fn condense(record: &mut Record) {
    let calls = record.attempts.iter_mut().chain(&mut record.opinions);
    for judged in calls.flat_map(|call| &mut call.answers) {
        condense_labels(&mut judged.violations);
        condense_labels(&mut judged.changes);
    }
}

fn condense_labels(labels: &mut Vec<Label>) {
    let distinct: IndexSet<_> = labels.drain(..).collect();
    let clipped =
        |Label { path, code }| Label { path: clip(&path).into(), code: clip(&code).into() };
    labels.extend(distinct.into_iter().take(MOST_LABELS).map(clipped));
}

/// An answer that a shadow has had its say on.
#[derive(Serialize)]
pub struct ShadowEntry {
    #[serde(flatten)]
    pub live: LiveAnswer,
    pub contract: Arc<str>,
    pub mode: &'static str,
    pub outcome: Outcome,
    pub reason: Option<&'static str>,
    pub violations: Vec<Label>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_plugin: Option<String>,
}

/// A first answer, as its own contract judged it.
#[derive(Serialize)]
pub struct LiveAnswer {
    /// The exchange's.
    pub id: String,
    pub answer: usize,
    pub app: String,
    pub model: String,
    pub live_contract: Arc<str>,
    pub live_outcome: Outcome,
}

impl ShadowEntry {
    pub fn new(live: LiveAnswer, shadowed: Shadowed) -> Self {
        let Shadowed { contract, outcome, reason, mut violations, failed_plugin } = shadowed;
        condense_labels(&mut violations);
        Self { live, contract, mode: "shadow", outcome, reason, violations, failed_plugin }
    }

    /// Whether the answer was good, and would not be under the shadow.
    pub fn is_newly_refused(&self) -> bool {
        self.live.live_outcome.is_good() && self.outcome.is_refusal()
    }
}

impl LiveAnswer {
    pub fn new(record: &Record, judged: &Judged) -> Self {
        Self {
            id: record.id.clone(),
            answer: judged.answer,
            app: record.app.clone(),
            model: clip(&record.model).into(),
            live_contract: judged.contract.clone(),
            live_outcome: judged.outcome,
        }
    }
}

/// It leaves out captures, so it holds no prompt, answer or value.
#[derive(Serialize)]
pub struct Entry<'a> {
    timestamp: Timestamp,
    id: &'a str,
    trace_id: Option<&'a str>,
    app: &'a str,
    upstream: &'a str,
    dialect: &'a str,
    contract: &'a str,
    model: &'a str,
    mode: Mode,
    streamed: bool,
    outcome: Outcome,
    reason: Option<Reason>,
    duration_ms: f64,
    overhead_ms: f64,
    attempts: Vec<AttemptEntry<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    opinions: Vec<AttemptEntry<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    comparisons: &'a [Comparison],
}

#[derive(Serialize)]
struct AttemptEntry<'a> {
    kind: AttemptKind,
    model: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    upstream: Option<&'a str>,
    status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Cow<'static, str>>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    upstream_ms: f64,
    stopped_early: bool,
    answers: Vec<AnswerEntry<'a>>,
}

#[derive(Serialize)]
struct AnswerEntry<'a> {
    answer: usize,
    contract: &'a str,
    tool: Option<&'a str>,
    schema: &'a str,
    plugins: IndexMap<&'a str, &'a str>,
    outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    failed_plugin: Option<&'a str>,
    violations: &'a [Label],
    changes: &'a [Label],
}

impl<'a> From<&'a Record> for Entry<'a> {
    fn from(record: &'a Record) -> Self {
        Self {
            timestamp: record.started,
            id: &record.id,
            trace_id: record.trace_id.as_deref(),
            app: &record.app,
            upstream: &record.upstream,
            dialect: record.dialect,
            contract: clip(&record.contract),
            model: clip(&record.model),
            mode: record.mode,
            streamed: record.streamed,
            outcome: record.outcome,
            reason: record.reason,
            duration_ms: millis(record.duration),
            overhead_ms: millis(record.overhead),
            attempts: record.attempts.iter().map(AttemptEntry::from).collect(),
            opinions: record.opinions.iter().map(AttemptEntry::from).collect(),
            comparisons: &record.comparisons,
        }
    }
}

impl<'a> From<&'a AttemptRecord> for AttemptEntry<'a> {
    fn from(attempt: &'a AttemptRecord) -> Self {
        Self {
            kind: attempt.kind,
            model: clip(&attempt.model),
            upstream: attempt.other_upstream.as_deref(),
            status: attempt.status,
            error: attempt.error(),
            input_tokens: attempt.tokens.input,
            output_tokens: attempt.tokens.output,
            upstream_ms: millis(attempt.upstream),
            stopped_early: attempt.stopped_early,
            answers: attempt.answers.iter().map(AnswerEntry::from).collect(),
        }
    }
}

impl<'a> From<&'a Judged> for AnswerEntry<'a> {
    fn from(judged: &'a Judged) -> Self {
        Self {
            answer: judged.answer,
            contract: clip(&judged.contract),
            tool: judged.tool.as_deref().map(clip),
            schema: judged.schema.fingerprint(),
            plugins: judged
                .plugins
                .iter()
                .map(|(name, fingerprint)| (&**name, &**fingerprint))
                .collect(),
            outcome: judged.outcome,
            failed_plugin: judged.failed_plugin.as_deref(),
            violations: &judged.violations,
            changes: &judged.changes,
        }
    }
}

fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}
