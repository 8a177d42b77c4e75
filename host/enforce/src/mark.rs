//! The `shapegate` key of a body that shapegate wrote or rewrote.

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use shapegate_answer::{Change, Violation};

use crate::{
    answers::AnswerState,
    judge::describe,
    outcome::{Outcome, Reason},
    record::{Comparison, Record},
};

/// Or the mark of a long answer could be many times its size.
const MOST_CHANGES: usize = 100;

#[derive(Serialize)]
pub struct Mark<'a> {
    outcome: Outcome,
    degraded: bool,
    attempts: usize,
    contract: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
    changes: Vec<OfAnswer<&'a Change>>,
    changes_total: usize,
    violations: Vec<OfAnswer<&'a Violation>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    comparisons: &'a [Comparison],
    usage: Vec<Spent<'a>>,
}

#[derive(Serialize)]
struct OfAnswer<T> {
    answer: usize,
    #[serde(flatten)]
    finding: T,
}

#[derive(Serialize)]
struct Spent<'a> {
    model: &'a str,
    input_tokens: u64,
    output_tokens: u64,
    /// Apps add these numbers up, so one that is unknown is marked and stays a number.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unreported: bool,
}

impl<'a> Mark<'a> {
    pub fn new(record: &'a Record, answers: &'a [AnswerState], most_violations: usize) -> Self {
        let violations = |answer: &'a AnswerState| match answer.outcome {
            Outcome::Invalid => answer.violations.first().map_or(&[][..], Vec::as_slice),
            outcome if outcome.is_grave() => answer.last_violations(),
            _ => &[],
        };
        let spent = record.calls().map(|(_, attempt)| Spent {
            model: &attempt.model,
            input_tokens: attempt.tokens.input.unwrap_or(0),
            output_tokens: attempt.tokens.output.unwrap_or(0),
            unreported: attempt.is_unreported(),
        });
        Self {
            outcome: record.outcome,
            degraded: answers.iter().any(|answer| answer.outcome == Outcome::Degraded)
                && !record.outcome.is_refusal(),
            attempts: record.attempts.len(),
            contract: &record.contract,
            reason: record.reason,
            changes: with_ids(answers, |answer| &answer.changes).take(MOST_CHANGES).collect(),
            changes_total: answers.iter().map(|answer| answer.changes.len()).sum(),
            violations: with_ids(answers, violations).take(most_violations).collect(),
            comparisons: &record.comparisons,
            usage: spent.collect(),
        }
    }

    /// The violations, as people read them.
    pub fn described(&self) -> String {
        let each = self.violations.iter().map(|found| describe(found.finding));
        each.collect::<Vec<_>>().join("; ")
    }

    pub fn to_raw(&self) -> Box<RawValue> {
        to_raw_value(self).expect("a mark is plain data")
    }
}

fn with_ids<'a, T: 'a>(
    answers: &'a [AnswerState],
    findings: impl Fn(&'a AnswerState) -> &'a [T],
) -> impl Iterator<Item = OfAnswer<&'a T>> {
    answers.iter().enumerate().flat_map(move |(id, answer)| {
        findings(answer).iter().map(move |finding| OfAnswer { answer: id, finding })
    })
}
