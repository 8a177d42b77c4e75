//! The `shapegate` key of a body that shapegate wrote or rewrote.

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use shapegate_answer::{Change, Violation};

use super::Slot;
use crate::{
    judging,
    telemetry::{Outcome, Record},
};

#[derive(Serialize)]
pub struct Mark<'a> {
    outcome: Outcome,
    degraded: bool,
    attempts: usize,
    contract: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
    changes: Vec<Placed<&'a Change>>,
    violations: Vec<Placed<&'a Violation>>,
    usage: Vec<Spent<'a>>,
}

#[derive(Serialize)]
struct Placed<T> {
    answer: usize,
    #[serde(flatten)]
    finding: T,
}

#[derive(Serialize)]
struct Spent<'a> {
    model: &'a str,
    input_tokens: u64,
    output_tokens: u64,
}

impl<'a> Mark<'a> {
    pub fn new(record: &'a Record, slots: &'a [Slot], most_violations: usize) -> Self {
        let violations = |slot: &'a Slot| match slot.outcome {
            Outcome::Invalid => slot.violations.first().map_or(&[][..], Vec::as_slice),
            Outcome::Degraded | Outcome::Rejected | Outcome::Failed => slot.last_violations(),
            _ => &[],
        };
        fn placed<'a, T: 'a>(
            slots: &'a [Slot],
            of: impl Fn(&'a Slot) -> &'a [T],
        ) -> impl Iterator<Item = Placed<&'a T>> {
            let each = move |(answer, slot)| {
                of(slot).iter().map(move |finding| Placed { answer, finding })
            };
            slots.iter().enumerate().flat_map(each)
        }
        let spent = record.attempts.iter().map(|attempt| Spent {
            model: &attempt.model,
            input_tokens: attempt.usage.input_tokens,
            output_tokens: attempt.usage.output_tokens,
        });
        Self {
            outcome: record.outcome,
            degraded: slots.iter().any(|slot| slot.outcome == Outcome::Degraded)
                && record.outcome <= Outcome::Invalid,
            attempts: record.attempts.len(),
            contract: &record.contract,
            reason: record.reason,
            changes: placed(slots, |slot| &slot.changes).collect(),
            violations: placed(slots, violations).take(most_violations).collect(),
            usage: spent.collect(),
        }
    }

    /// The violations, as people read them.
    pub fn faults(&self) -> String {
        let each = self.violations.iter().map(|placed| judging::describe(placed.finding));
        each.collect::<Vec<_>>().join("; ")
    }

    pub fn to_raw(&self) -> Box<RawValue> {
        to_raw_value(self).expect("a mark is plain data")
    }
}
