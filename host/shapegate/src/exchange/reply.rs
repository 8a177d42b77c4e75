//! Reply: the fallback, the outcome, and what the app gets for it.

use bytes::Bytes;
use http::Response;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use shapegate_answer::{Change, Finish, Origin, Verdict, Violation};
use shapegate_dialect::{Failure, Kind, ToolChoice};

use super::{App, Exchange, Fault, Slot, attempt::UPSTREAM_ERROR, plan::NO_ANSWER};
use crate::{
    config::OnFailure,
    judging,
    proxy::{self, Lease, body, failure},
    telemetry::{Outcome, Record},
};

/// The `shapegate` key of a body that shapegate wrote or rewrote.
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

    pub fn to_raw(&self) -> Box<RawValue> {
        to_raw_value(self).expect("a mark is plain data")
    }
}

impl Exchange {
    /// Puts the fallback, or the first answer as it came, in the slots that have no good answer.
    pub(super) async fn fall_back(&mut self, app: &mut App) {
        for index in 0..self.slots.len() {
            let slot = &self.slots[index];
            if !slot.has_failed() {
                continue;
            }
            // After the headers, a fallback could go unnoticed.
            let fallback = if app.has_begun() { None } else { self.usable_fallback(slot).await };
            let (forwards, forced) = (self.forwards(slot), self.forced_tool());
            let slot = &mut self.slots[index];
            if fallback.is_some() {
                (slot.outcome, slot.replacement) = (Outcome::Degraded, fallback);
                if let (Kind::MissingCall, Some(tool)) = (&slot.kind, forced) {
                    slot.kind = Kind::Call(tool);
                }
            } else if forwards {
                slot.outcome = Outcome::Invalid;
            } else {
                continue;
            }
            self.settle(&self.slots[index], app);
        }
    }

    /// Whether something may go in the place of a failed answer.
    pub(super) fn can_stand_in(&self, slot: &Slot) -> bool {
        self.forwards(slot) || self.fallback(slot).is_some()
    }

    fn forwards(&self, slot: &Slot) -> bool {
        slot.outcome == Outcome::Rejected
            && slot.contract.settings.on_failure == OnFailure::Forward
            && self.plan.structured.is_none()
            && self.sent().is_empty()
    }

    fn fallback<'a>(&'a self, slot: &'a Slot) -> Option<&'a str> {
        let fits = match &slot.kind {
            Kind::Text => true,
            Kind::Call(tool) => self.forced_tool().as_ref() == Some(tool),
            Kind::MissingCall => self.forced_tool().is_some(),
        };
        let callers = self.plan.structured.as_ref().and_then(|caller| caller.fallback.as_deref());
        callers.or(slot.contract.fallback.as_deref()).filter(|_| fits)
    }

    fn forced_tool(&self) -> Option<String> {
        match &self.request.ask().tool_choice {
            ToolChoice::Forced(tool) => Some(tool.clone()),
            ToolChoice::Required => {
                <[_; 1]>::try_from(self.request.tool_names()).ok().map(|[tool]| tool)
            }
            ToolChoice::Offered => None,
        }
    }

    async fn usable_fallback(&self, slot: &Slot) -> Option<String> {
        let (fallback, binding) = (self.fallback(slot)?, slot.binding.as_ref()?);
        let mut terms = binding.terms.clone();
        // Rules saw it at load if the contract has a schema, and a failed plugin cannot see it now.
        if slot.contract.schema.is_some() || slot.outcome == Outcome::Failed {
            terms.rules = [].into();
        }
        let origin = Origin { contract: binding.label.to_string(), ..Origin::default() };
        let judgement = judging::judge(
            fallback,
            Finish::Stop,
            &terms,
            &judging::offline(origin, String::new()),
        )
        .await;
        self.after_prefill(slot, fallback).ok().filter(|_| judgement.verdict == Verdict::Valid)
    }

    /// The worst outcome among the answers is the exchange's.
    pub(super) fn conclude(&mut self) {
        let nothing = if self.replies[0].has_error() { UPSTREAM_ERROR } else { NO_ANSWER };
        match self.slots.iter().rev().max_by_key(|slot| slot.outcome) {
            Some(worst) => {
                self.recorder.name(&worst.contract, worst.binding.as_deref());
                self.recorder.conclude(worst.outcome, worst.reason);
            }
            None => self.recorder.conclude(Outcome::Skipped, Some(nothing)),
        }
    }

    pub(super) async fn reply(mut self: Box<Self>, mut app: App) {
        self.conclude();
        let Record { outcome, reason, .. } = *self.recorder.record();
        // Half a live answer, or none for a caller who gets nothing else, is no reply.
        let owed = !self.sent().is_empty() || self.plan.structured.is_some();
        if matches!(outcome, Outcome::Rejected | Outcome::Failed)
            || (outcome == Outcome::Skipped && owed)
        {
            self.recorder.conclude(outcome.max(Outcome::Rejected), reason);
            let failure = self.refusal();
            return self.fail(&failure, app).await;
        }
        if self.plan.structured.is_some() {
            let mut response = proxy::json(self.structured_body());
            self.recorder.stamp(response.headers_mut());
            return app.give(response).await;
        }

        let untouched =
            self.slots.iter().all(|slot| matches!(slot.outcome, Outcome::Valid | Outcome::Skipped));
        let mark = (!untouched || app.has_begun()).then(|| self.mark().to_raw());
        let relay = app.relay.take().expect("the first attempt was answered");
        let bytes = relay.finish(&self.replies[0], &self.replies[1..], mark.as_deref());
        let bytes = Bytes::from_owner(Held(bytes, self.inbound.buffered.take()));
        match app.head.take() {
            Some(mut head) => {
                self.recorder.stamp(&mut head.headers);
                app.give(Response::from_parts(*head, body::whole(bytes))).await;
            }
            None => app.write(bytes).await,
        }
    }

    /// The first attempt gave nothing to judge.
    pub(super) async fn reply_to_fault(mut self: Box<Self>, fault: Fault, app: App) {
        let reason = Some(fault.reason());
        match fault {
            Fault::Status(response) => {
                self.recorder.conclude(Outcome::Skipped, reason);
                let mut response = self.inbound.flow(*response);
                self.recorder.stamp(response.headers_mut());
                app.give(response).await;
            }
            Fault::Failure(failure) => {
                let outcome =
                    if failure.status == 422 { Outcome::Rejected } else { Outcome::Skipped };
                self.recorder.conclude(outcome, reason);
                self.fail(&failure, app).await;
            }
            Fault::Deadline => unreachable!("only re-asks have a deadline"),
        }
    }

    async fn fail(&mut self, failure: &Failure, mut app: App) {
        let mark = self.mark().to_raw();
        match app.relay.take().filter(|_| app.has_begun()) {
            Some(relay) => {
                let (bytes, abort) = relay.fail(&self.replies[0], failure, Some(&mark));
                app.write(bytes).await;
                if abort {
                    app.abort().await;
                }
            }
            None => {
                let dialect = if self.plan.structured.is_some() {
                    super::structured::errors()
                } else {
                    self.request.dialect()
                };
                let mut response = proxy::refuse(dialect, failure, Some(&mark));
                self.recorder.stamp(response.headers_mut());
                app.give(response).await;
            }
        }
    }

    pub(super) fn mark(&self) -> Mark<'_> {
        Mark::new(self.recorder.record(), &self.slots, self.inbound.state.limits().violations)
    }

    fn refusal(&self) -> Failure {
        let record = self.recorder.record();
        let mark = self.mark();
        let faults: Vec<_> =
            mark.violations.iter().map(|placed| judging::describe(placed.finding)).collect();
        let (contract, faults) = (&record.contract, faults.join("; "));
        if record.outcome == Outcome::Failed {
            return failure(
                424,
                "plugin-failed",
                format!("shapegate could not judge the answer for {contract:?}: {faults}"),
            );
        }
        let why = match record.reason.unwrap_or_default() {
            "attempts" => String::new(),
            "token-limit" => match &self.request.ask().token_limit {
                Some(limit) => format!(" (it was cut off by the token limit {limit})"),
                None => " (it was cut off by the model's token limit)".into(),
            },
            reason => format!(" ({reason})"),
        };
        let (attempts, colon) = (record.attempts.len(), if faults.is_empty() { "" } else { ": " });
        let plural = if attempts == 1 { "" } else { "s" };
        let message = format!(
            "shapegate got no good answer for {contract:?} in {attempts} attempt{plural}{why}{colon}{faults}"
        );
        failure(
            422,
            if record.reason == Some("token-limit") { "truncated" } else { "rejected" },
            message,
        )
    }
}

/// A reply counts as buffered until the app has read it.
struct Held(Bytes, #[expect(dead_code, reason = "it is kept to be dropped")] Lease);

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
