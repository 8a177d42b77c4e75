//! Whether there is another attempt, and of what kind.

use std::collections::BTreeSet;

use shapegate_answer::Violation;
use shapegate_dialect::{Ending, Reply};

use crate::{
    answers::{AnswerState, is_loop},
    attempt::{Attempt, FailedTurn},
    fallback::can_stand_in,
    outcome::Reason,
    outlet::Sent,
    plan::Plan,
    record::AttemptKind,
    settings::Reask,
};

/// An exchange after an attempt.
pub struct Situation<'a> {
    pub plan: &'a Plan,
    pub answers: &'a [AnswerState],
    pub replies: &'a [Reply],
    /// The index of the reply that the app's is made from.
    pub first: usize,
    pub last: &'a Attempt,
    pub attempts_made: u32,
    /// The name of the app's own upstream.
    pub upstream: &'a str,
    /// The provider has refused a request that carried feedback.
    pub feedback_is_refused: bool,
    pub sent: Sent<'a>,
}

impl Situation<'_> {
    /// None if every answer is settled. An error says why asking again cannot or may not help.
    pub fn next(&self) -> Option<Result<Attempt, Reason>> {
        // The answers that nothing can stand in for come first, since the exchange needs them all.
        let open = self.answers.iter().filter(|answer| answer.is_open());
        let answer = open.min_by_key(|answer| self.can_stand_in(answer))?;
        Some(self.reask(answer))
    }

    fn reask(&self, answer: &AnswerState) -> Result<Attempt, Reason> {
        let (plan, settings, candidate) = (self.plan, &answer.contract.settings, answer.candidate);
        let allowed = plan.overrides.as_ref().and_then(|caller| caller.attempts);
        let left = allowed.unwrap_or(settings.attempts.get()).saturating_sub(self.attempts_made);
        self.check_hope(candidate, left as usize)?;

        // The latest reply is this candidate's failed turn only if it was asked for this candidate.
        let goes_on = self.last.candidate == Some(candidate);
        let (reply, own) =
            if goes_on { (self.replies.len() - 1, 0) } else { (self.first, candidate) };
        let is_void = self.replies[reply].ending(own) == Some(Ending::Failed);
        let open = || self.answers.iter().filter(|it| it.candidate == candidate && it.is_open());
        let is_stuck = self.last.kind == AttemptKind::Feedback && open().all(repeats_itself);
        // Shown its loop, a model goes on with it. At temperature 0 there is nothing else to try.
        let loops =
            open().any(|it| is_loop(it.last_violations())) && !plan.request.ask().deterministic;
        let prefers_sample = is_void
            || loops
            || settings.reask == Reask::Resample
            || (settings.reask == Reask::Auto && is_stuck);
        // Only feedback can tell the model which values have left. It must not press them on a model
        // that has cast doubt on them.
        let has_doubted = |answer: &AnswerState| {
            self.sent.of(answer).is_taken_back()
                || answer.violations.iter().flatten().any(|it| it.code == "diverged")
                || answer.violations.iter().rev().skip(1).flatten().any(Violation::casts_doubt)
        };
        let resamples = self.feedback_is_refused
            || if self.sent.text.is_empty() { prefers_sample } else { open().any(has_doubted) };

        let is_futile = resamples && plan.request.ask().deterministic && !is_void;
        let model = (settings.escalate_to.as_ref().filter(|_| left == 1 || is_futile))
            .map(|model| model.seen_from(self.upstream))
            .filter(|model| model.is_unlocked_by(self.replies) && model.can_follow(&plan.request));
        if is_futile && model.is_none() {
            return Err(Reason::Deterministic);
        }
        let mut turns = Vec::new();
        if !resamples {
            turns.extend(self.last.turns.iter().filter(|_| goes_on).cloned());
            let feedback = open().flat_map(|answer| answer.feedback.clone()).collect();
            turns.push(FailedTurn { reply, candidate: own, feedback });
        }
        tracing::debug!(
            candidate,
            left,
            resamples,
            is_stuck,
            is_void,
            loops,
            escalates = model.is_some(),
            "there is hope in asking again"
        );
        Ok(self.last.again(plan, candidate, model.as_ref(), turns, self.replies))
    }

    fn check_hope(&self, candidate: usize, attempts_left: usize) -> Result<(), Reason> {
        let needed =
            self.answers.iter().filter(|answer| answer.has_failed() && !self.can_stand_in(answer));
        // One answer that is lost for good fails the exchange, whatever becomes of the others.
        if let Some(reason) = needed.clone().find_map(|answer| answer.reason) {
            return Err(reason);
        }
        // The token limit would cut another attempt off too, unless a loop has used it up.
        let mut own = self.answers.iter().filter(|answer| answer.candidate == candidate);
        let has_looped = own.any(|answer| answer.violations.first().is_some_and(|it| is_loop(it)));
        // Each candidate takes an attempt of its own.
        let candidates: BTreeSet<_> = needed.map(|answer| answer.candidate).collect();
        if attempts_left < candidates.len().max(1) || self.last.is_escalated {
            Err(Reason::Attempts)
        } else if self.replies[self.first].ending(candidate) == Some(Ending::Length) && !has_looped
        {
            Err(Reason::TokenLimit)
        } else if self.plan.request.ask().unrepeatable {
            Err(Reason::Unrepeatable)
        } else {
            Ok(())
        }
    }

    fn can_stand_in(&self, answer: &AnswerState) -> bool {
        can_stand_in(self.plan, answer, &self.replies[self.first], self.sent)
    }
}

/// Whether the last two attempts failed at the same paths for the same causes.
fn repeats_itself(answer: &AnswerState) -> bool {
    fn causes(violations: &[Violation]) -> BTreeSet<(&str, &str)> {
        violations.iter().map(|found| (&*found.path, &*found.code)).collect()
    }
    matches!(&*answer.violations, [.., before, last] if causes(before) == causes(last))
}
