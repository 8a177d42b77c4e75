//! Re-ask: whether there is another attempt, and what it sends.

use indexmap::IndexMap;
use shapegate_answer::Violation;
use shapegate_dialect::{Ending, Kind, Request};
use tokio::time::Instant;

use super::{Exchange, Slot};
use crate::{config::Reask, telemetry::AttemptKind};

/// The attempt to make.
pub struct Next {
    pub request: Request,
    pub kind: AttemptKind,
    /// The candidate that a re-ask is for. None for the first attempt.
    pub candidate: Option<usize>,
    escalated: bool,
}

impl Next {
    pub fn first(request: &Request) -> Self {
        Self {
            request: request.clone(),
            kind: AttemptKind::First,
            candidate: None,
            escalated: false,
        }
    }
}

impl Exchange {
    pub(super) fn count_for_budget(&self) {
        if self.inbound.state.file.config.reask_budget.is_some() {
            self.inbound.gate.recent.count_exchange();
        }
    }

    /// None if every answer is settled, or if asking again cannot or may not help.
    pub(super) fn reask(&mut self, first: &Request, last: Next) -> Option<Next> {
        let slot = self.slots.iter().find(|slot| slot.is_open())?;
        match self.prepare(slot, first, &last) {
            Ok(next) => {
                if let Some(watch) = &mut self.watch {
                    watch.restart();
                }
                Some(next)
            }
            Err(reason) => {
                self.give_up(reason);
                None
            }
        }
    }

    /// No open slot will be asked for again.
    pub(super) fn give_up(&mut self, reason: &'static str) {
        for slot in self.slots.iter_mut().filter(|slot| slot.is_open()) {
            slot.reason = Some(reason);
        }
    }

    fn prepare(&self, slot: &Slot, first: &Request, last: &Next) -> Result<Next, &'static str> {
        let (ask, settings, config) =
            (self.request.ask(), &slot.contract.settings, &self.inbound.state.file.config);
        let allowed = self
            .plan
            .structured
            .as_ref()
            .and_then(|caller| caller.attempts)
            .unwrap_or(settings.attempts.get());
        let left = allowed.saturating_sub(self.recorder.attempts());
        // One answer that is lost for good fails the exchange, whatever becomes of the others.
        let lost = self
            .slots
            .iter()
            .find(|other| other.has_failed() && !other.is_open() && !self.can_stand_in(other));
        if let Some(reason) = lost.and_then(|lost| lost.reason) {
            return Err(reason);
        }
        let refusals = [
            (left == 0 || last.escalated, "attempts"),
            (self.replies[0].ending(slot.candidate) == Some(Ending::Length), "token-limit"),
            (ask.unrepeatable, "unrepeatable"),
            (Instant::now() >= self.recorder.came + config.limits.reask_time, "deadline"),
        ];
        if let Some((_, reason)) = refusals.into_iter().find(|(holds, _)| *holds) {
            return Err(reason);
        }

        // The failed turn is the latest one only if that was asked for this candidate.
        let (base, failed, candidate) = match last.candidate == Some(slot.candidate) {
            true => (&last.request, self.latest(), 0),
            false => (first, &self.replies[0], slot.candidate),
        };
        let open = || {
            self.slots.iter().filter(|other| other.candidate == slot.candidate && other.is_open())
        };
        let stuck = last.kind == AttemptKind::Feedback && open().all(repeats_itself);
        let void = failed.ending(candidate) == Some(Ending::Failed);
        // Only feedback can tell the model which values have left.
        let resample = self.sent().is_empty()
            && (void
                || settings.reask == Reask::Resample
                || (settings.reask == Reask::Auto && stuck));
        let futile = resample && ask.deterministic && !void;
        let escalate = settings.escalate_to.as_deref().filter(|_| left == 1 || futile);
        if futile && escalate.is_none() {
            return Err("deterministic");
        }
        if config.reask_budget.is_some_and(|budget| !self.inbound.gate.recent.spend_reask(budget)) {
            return Err("reask-budget");
        }

        let (request, kind) = if resample {
            (first.again(escalate), AttemptKind::Resample)
        } else {
            let mut feedback = IndexMap::<usize, String>::new();
            for slot in open() {
                let text = shapegate_answer::feedback(
                    slot.last_violations(),
                    matches!(slot.kind, Kind::Call(_)),
                    self.sent(),
                );
                feedback
                    .entry(slot.last_place)
                    .and_modify(|said| *said += &format!("\n{text}"))
                    .or_insert(text);
            }
            let feedback: Vec<_> = feedback.into_iter().collect();
            (
                base.again(escalate).with_feedback(failed, candidate, &feedback),
                AttemptKind::Feedback,
            )
        };
        Ok(Next { request, kind, candidate: Some(slot.candidate), escalated: escalate.is_some() })
    }
}

/// Whether the last two attempts failed at the same places for the same causes.
fn repeats_itself(slot: &Slot) -> bool {
    let [.., before, last] = slot.violations.as_slice() else { return false };
    let within = |these: &[Violation], those: &[Violation]| {
        these
            .iter()
            .all(|this| those.iter().any(|that| this.path == that.path && this.code == that.code))
    };
    within(before, last) && within(last, before)
}
