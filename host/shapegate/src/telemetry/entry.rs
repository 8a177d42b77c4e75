//! A record as JSON: the line of `--log json`, and the body of a journal row.

use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use serde::Serialize;
use shapegate_enforce::{AttemptKind, AttemptRecord, Judged, Label, Mode, Outcome, Reason, Record};

use super::labels::clip;

const MOST_LABELS: usize = 100;

/// Leaves each label once and of bounded length, so that an answer with a million items weighs no
/// more on the journal and the log than any other.
pub fn condense(record: &mut Record) {
    for judged in record.attempts.iter_mut().flat_map(|attempt| &mut attempt.answers) {
        for labels in [&mut judged.violations, &mut judged.changes] {
            let distinct: IndexSet<_> = labels.drain(..).collect();
            let clipped =
                |Label { path, code }| Label { path: clip(&path).into(), code: clip(&code).into() };
            labels.extend(distinct.into_iter().take(MOST_LABELS).map(clipped));
        }
    }
}

/// It leaves out captures, so it holds no prompt, answer or value.
#[derive(Serialize)]
pub struct Entry<'a> {
    timestamp: Timestamp,
    id: &'a str,
    trace_id: Option<&'a str>,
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
}

#[derive(Serialize)]
struct AttemptEntry<'a> {
    kind: AttemptKind,
    model: &'a str,
    status: Option<u16>,
    input_tokens: u64,
    output_tokens: u64,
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
    violations: &'a [Label],
    changes: &'a [Label],
}

impl<'a> From<&'a Record> for Entry<'a> {
    fn from(record: &'a Record) -> Self {
        Self {
            timestamp: record.started,
            id: &record.id,
            trace_id: record.trace_id.as_deref(),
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
        }
    }
}

impl<'a> From<&'a AttemptRecord> for AttemptEntry<'a> {
    fn from(attempt: &'a AttemptRecord) -> Self {
        Self {
            kind: attempt.kind,
            model: clip(&attempt.model),
            status: attempt.status,
            input_tokens: attempt.usage.input_tokens,
            output_tokens: attempt.usage.output_tokens,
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
            violations: &judged.violations,
            changes: &judged.changes,
        }
    }
}

fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}
