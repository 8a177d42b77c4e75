//! Judges what one attempt's reply has for an answer, and moves the answer's state on.

use std::sync::Arc;

use shapegate_answer::{
    Finish, Judgement, LoopFinder, Objection, Rejection, Verdict, Violation, ends_in_loop,
};
use shapegate_dialect::{Ending, Kind, Reply, Unjudgeable};

use crate::{
    answers::{AnswerState, is_loop},
    attempt::Attempt,
    binding::Binding,
    contract::Contract,
    host::OtherCall,
    judge::{Said, judge_alone, note_repair, read_change, rejected},
    outcome::{Fault, Outcome, Reason},
    outlet::Sent,
    plan::Plan,
    record::{Capture, Judged},
    settings::Mode,
    shadow::ShadowJob,
    turn::{Found, feedback},
};

/// Why a stream was not read to its end, and the place of the answer that showed it.
#[derive(Clone)]
pub struct Stopped {
    pub place: usize,
    pub cause: StopCause,
}

#[derive(Clone)]
pub enum StopCause {
    /// Nothing that follows could mend these violations.
    Certain(Rejection),
    Loop,
    /// The answer is too large, which judging will say.
    PastSize,
}

/// One attempt and its reply.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    pub plan: &'a Plan,
    pub attempt: &'a Attempt,
    /// From 1.
    pub number: u32,
    pub reply: &'a Reply,
    /// The reply whose form the app's has. It is `reply` itself in the first round.
    pub first: &'a Reply,
    pub stopped: Option<&'a Stopped>,
    pub sent: Sent<'a>,
}

/// The calls that would reach the app beside an answer.
pub type Others<'a> = &'a (dyn Fn() -> Vec<OtherCall> + Sync);

impl Round<'_> {
    /// Judges `found`, answers of the first reply, and adds them to `answers`.
    pub async fn judge_first(
        &self,
        candidate: usize,
        found: &[Found<'_>],
        answers: &mut Vec<AnswerState>,
        judged: &mut Vec<Judged>,
    ) {
        for (index, this) in found.iter().enumerate() {
            let mut answer = AnswerState::first(self.plan, candidate, this);
            let earlier = answers.iter().filter(|answer| answer.candidate == candidate);
            let others = || self.other_calls(earlier.clone(), &found[index + 1..]);
            self.judge(answers.len(), &mut answer, this, &others, judged).await;
            answers.push(answer);
        }
    }

    /// Judges `found` as the answer `id`, and adds what is to be recorded of that to `judged`.
    pub async fn judge(
        &self,
        id: usize,
        answer: &mut AnswerState,
        found: &Found<'_>,
        others: Others<'_>,
        judged: &mut Vec<Judged>,
    ) {
        let plan = self.plan;
        let governing = plan.governing(&found.kind);
        let before =
            (std::mem::replace(&mut answer.contract, governing.contract), answer.binding.clone());
        if let Some(reason) = self.nothing_to_judge(answer.candidate) {
            self.leave_unjudged(answer, reason);
        } else if found.kind == Kind::Text && plan.text.is_none() {
            answer.skip(Reason::NoAnswer);
        } else {
            match self.bind(answer, found).await {
                Ok(binding) => {
                    judged.push(self.judge_bound(id, answer, &binding, found, others).await);
                    answer.binding = Some(binding);
                    if let Some(observer) = governing.observer.filter(|_| self.number == 1) {
                        let said = self.said(answer, found);
                        judged.extend(
                            Box::pin(self.observe(id, observer, found, said, others)).await,
                        );
                    }
                }
                Err(Fault { reason, cause }) if plan.is_strict(&answer.contract) => {
                    answer.reason = Some(reason);
                    answer.is_forbidden |= answer.contract.has_checks();
                    answer.violations.push(vec![Violation::new("", reason.as_str(), cause)]);
                }
                Err(fault) if fault.reason == Reason::Fragment => {
                    self.leave_unjudged(answer, fault.reason)
                }
                Err(fault) => self.skip(answer, found, fault.reason),
            }
        }
        // A contract that observes, in an exchange where another enforces.
        let is_observed = plan.mode == Mode::Enforce && !plan.enforces(&answer.contract);
        if is_observed && !matches!(answer.outcome, Outcome::Valid | Outcome::Skipped) {
            answer.observed = Some(answer.outcome);
            self.skip(answer, found, Reason::Observed);
        }
        // Something else was tried in its place, and has failed too.
        if answer.kind != found.kind {
            (answer.contract, answer.binding) = before;
        }
        tracing::debug!(
            answer = id,
            attempt = self.number,
            contract = answer.contract.name.as_deref(),
            outcome = answer.outcome.as_str(),
            reason = answer.reason.map(Reason::as_str),
            violations = answer.has_failed().then(|| answer.last_violations().len()),
            "an answer was looked at"
        );
    }

    /// Why the reply holds no answer at all for a candidate of the first, if it does not.
    pub fn nothing_to_judge(&self, candidate: usize) -> Option<Reason> {
        match self.ending(candidate) {
            _ if self.reply.has_error() => Some(Reason::UpstreamError),
            Some(Ending::Refusal) => Some(Reason::Refusal),
            _ => None,
        }
    }

    pub fn other_calls<'b>(
        &self,
        judged: impl Iterator<Item = &'b AnswerState>,
        unjudged: &[Found<'_>],
    ) -> Vec<OtherCall> {
        let judged = judged.filter_map(|it| it.as_other_call(self.first));
        judged.chain(unjudged.iter().filter_map(Found::as_other_call)).collect()
    }

    fn ending(&self, candidate: usize) -> Option<Ending> {
        self.reply.ending(if self.is_first() { candidate } else { 0 })
    }

    fn is_first(&self) -> bool {
        std::ptr::eq(self.reply, self.first)
    }

    /// A first answer goes as it came. One that has failed stays failed.
    fn leave_unjudged(&self, answer: &mut AnswerState, reason: Reason) {
        if self.is_first() { answer.skip(reason) } else { answer.reason = Some(reason) }
    }

    /// The app gets what the model said.
    fn skip(&self, answer: &mut AnswerState, found: &Found<'_>, reason: Reason) {
        if self.is_first() {
            answer.skip(reason);
        } else if found.kind == Kind::MissingCall {
            (answer.outcome, answer.reason) = (Outcome::Rejected, Some(reason));
        } else {
            answer.skip(reason);
            (answer.kind, answer.replacement) = (found.kind.clone(), Some(found.text.to_string()));
        }
    }

    async fn bind(&self, answer: &AnswerState, found: &Found<'_>) -> Result<Arc<Binding>, Fault> {
        match (&found.kind, &self.plan.text) {
            _ if self.ending(answer.candidate) == Some(Ending::Fragment) => {
                Err(Unjudgeable::Fragment.into())
            }
            (Kind::Text, Some(binding)) => Ok(binding.clone()),
            (kind, _) => self.plan.bind(answer.contract.clone(), kind).await,
        }
    }

    async fn judge_bound(
        &self,
        id: usize,
        answer: &mut AnswerState,
        binding: &Binding,
        found: &Found<'_>,
        others: Others<'_>,
    ) -> Judged {
        let (said, sent) = (self.said(answer, found), self.sent.of(answer));
        let mut judgement = self.judgement(binding, found, said, others).await;
        if said.finish == Finish::Length
            && judgement.verdict == Verdict::Rejected
            && self.loops(answer, found)
        {
            judgement = rejected(vec![LoopFinder::violation()]);
        }
        let good = match &judgement.verdict {
            Verdict::Repaired(text) => Some(text.as_str()),
            Verdict::Valid if !self.is_first() || !sent.text.is_empty() => Some(said.text),
            _ => None,
        };
        let (prefill, own) = (answer.prefill(self.first), &self.reply.answers()[found.place].text);
        let rest = good.map(|good| sent.continuation(prefill, good, own)).transpose();
        let replacement = rest.unwrap_or_else(|violation| {
            // A re-ask must repeat the values that have left, and they would be altered again.
            answer.reason =
                (self.is_first() && !sent.text.is_empty()).then_some(Reason::AlreadySent);
            judgement = rejected(vec![violation]);
            None
        });
        let judged = self.judged(id, binding, found, said, &judgement, others);

        answer.is_forbidden |= judgement.objection != Objection::None;
        answer.outcome = match judged.outcome {
            outcome if outcome.is_good() && self.number > 1 => Outcome::Reasked,
            outcome => outcome,
        };
        if !answer.has_failed() {
            (answer.kind, answer.replacement) = (found.kind.clone(), replacement);
            answer.changes = judgement.changes;
            return judged;
        }
        answer.reason = answer.reason.or(match judgement.verdict {
            Verdict::PluginFailed => Some(Reason::PluginFailed),
            Verdict::PastLimit(_) => Some(Reason::AnswerLimit),
            _ if judgement.objection == Objection::Final => Some(Reason::NoReask),
            _ if said.finish == Finish::Length && !is_loop(&judgement.violations) => {
                Some(Reason::TokenLimit)
            }
            _ => None,
        });
        answer.is_forbidden |=
            answer.reason == Some(Reason::AnswerLimit) && answer.contract.has_checks();
        let is_call = found.kind != Kind::Text;
        answer.feedback = vec![(found.place, feedback(&judgement.violations, is_call, sent.text))];
        answer.violations.push(judgement.violations);
        judged
    }

    async fn judgement(
        &self,
        binding: &Binding,
        found: &Found<'_>,
        said: Said<'_>,
        others: Others<'_>,
    ) -> Judgement {
        let stop = self.stop_at(found);
        if let Some(StopCause::Certain(rejection)) = stop {
            return rejected(rejection.clone());
        } else if !found.violations.is_empty() {
            return rejected(found.violations.clone());
        }
        let request = &self.attempt.request;
        let context = self.plan.rule_context(binding, found.tool(), request, self.number, others);
        let mut judgement = judge_alone(&*self.plan.host, binding, said, context).await;

        let was_refused = self.is_first() && self.reply.generation_error().is_some();
        let around =
            [(matches!(stop, Some(StopCause::Loop)), "loop"), (was_refused, "failed-generation")];
        let around =
            around.into_iter().filter(|(holds, _)| *holds).map(|(_, code)| read_change(code));
        for change in found.changes.iter().cloned().chain(around).rev() {
            note_repair(&mut judgement, said.text, change);
        }
        judgement
    }

    /// Judges a first answer under a second contract, for the record alone.
    async fn observe(
        &self,
        id: usize,
        observer: Arc<Contract>,
        found: &Found<'_>,
        said: Said<'_>,
        others: Others<'_>,
    ) -> Option<Judged> {
        if self.stop_at(found).is_some() {
            return None;
        }
        let binding = self.plan.bind(observer, &found.kind).await.ok()?;
        let judgement = self.judgement(&binding, found, said, others).await;
        Some(self.judged(id, &binding, found, said, &judgement, others))
    }

    fn stop_at(&self, found: &Found<'_>) -> Option<&StopCause> {
        self.stopped.filter(|stopped| stopped.place == found.place).map(|stopped| &stopped.cause)
    }

    /// Whether an answer that was cut off had run into a loop, in itself or in the reasoning before.
    fn loops(&self, answer: &AnswerState, found: &Found<'_>) -> bool {
        let candidate = if self.is_first() { answer.candidate } else { 0 };
        matches!(self.stop_at(found), Some(StopCause::Loop))
            || ends_in_loop(&found.text)
            || (found.text.trim().is_empty() && ends_in_loop(&self.reply.reasoning(candidate)))
    }

    fn said<'b>(&self, answer: &AnswerState, found: &'b Found<'_>) -> Said<'b> {
        let own = &self.reply.answers()[found.place].text;
        // A stop sequence may pass for a normal stop, but hardly between a tool's name and its arguments.
        let is_bare_call = found.kind != Kind::Text && own.trim().is_empty();
        let may_be_unfinished = self.attempt.request.ask().stop_sequences && !is_bare_call
            || self.reply.prefill(found.place).may_be_restarted_by(own);
        let finish = match self.ending(answer.candidate) {
            _ if matches!(self.stop_at(found), Some(StopCause::Loop)) => Finish::Length,
            Some(Ending::Length) => Finish::Length,
            Some(Ending::Stop) if !may_be_unfinished => Finish::Stop,
            _ => Finish::Interrupted,
        };
        Said { text: &found.text, finish }
    }

    fn judged(
        &self,
        id: usize,
        binding: &Binding,
        found: &Found<'_>,
        said: Said<'_>,
        judgement: &Judgement,
        others: Others<'_>,
    ) -> Judged {
        let (settings, request) = (&binding.contract.settings, &self.plan.request);
        let is_kept = match judgement.verdict {
            Verdict::Valid if self.number == 1 => settings.capture_valid.draw(),
            _ => settings.capture,
        };
        let is_bad_turn = !found.violations.is_empty();
        let capture = is_kept
            .then(|| Capture::new(binding, said, judgement, request, &others(), is_bad_turn));
        let shadow = (binding.contract.shadow.is_some() && self.number == 1).then(|| {
            let is_whole = self.stop_at(found).is_none();
            Box::new(ShadowJob::new(request, binding, found, said.finish, is_whole, others()))
        });
        Judged { capture, shadow, ..Judged::new(id, binding, found.tool(), judgement) }
    }
}
