//! Judges the answers of one attempt's reply, and moves their states on.

use std::{borrow::Cow, sync::Arc};

use shapegate_answer::{Finish, Judgement, Objection, Rejection, Stage, Verdict, Violation};
use shapegate_dialect::{Ending, Kind, Reply, Unjudgeable};

use crate::{
    answers::{AnswerState, governing},
    attempt::Attempt,
    binding::Binding,
    contract::Contract,
    judge::{Said, judge_alone, note_repair, rejected},
    outcome::{Fault, Outcome, Reason},
    outlet::Sent,
    plan::Plan,
    record::{Capture, Judged},
    select::sole_tool,
    settings::Mode,
};

/// The place of an answer in an attempt's reply, or why it has none there.
pub type Found = Result<usize, Violation>;

/// One attempt and its reply.
pub struct Round<'a> {
    pub plan: &'a Plan,
    pub attempt: &'a Attempt,
    /// From 1.
    pub number: u32,
    pub reply: &'a Reply,
    /// The reply of the first attempt, whose form the app's has.
    pub first: &'a Reply,
    /// The violations at which the attempt was stopped early, if it was.
    pub stopped_at: Option<&'a Rejection>,
    pub sent: Sent<'a>,
}

/// Why an answer is not judged.
enum NotJudged {
    Nothing(Reason),
    Cannot(Fault),
}

impl Round<'_> {
    /// Judges what was `found` for the answer `id`. Gives what is to be recorded of that.
    pub async fn judge(&self, id: usize, answer: &mut AnswerState, found: &Found) -> Vec<Judged> {
        let (plan, mut judged) = (self.plan, Vec::new());
        answer.last_place = *found.as_ref().unwrap_or(&0);
        match self.bind(answer, found).await {
            Ok((tool, observer)) => {
                judged.extend(self.judge_bound(id, answer, found, tool.as_deref()).await);
                if let Some(observer) = observer.filter(|_| self.attempt.is_first()) {
                    judged.extend(Box::pin(self.observe(id, answer, observer)).await);
                }
            }
            // The first answer has failed, and stays failed.
            Err(NotJudged::Nothing(reason) | NotJudged::Cannot(Fault { reason, .. }))
                if !self.attempt.is_first() =>
            {
                answer.reason = Some(reason);
            }
            Err(NotJudged::Cannot(Fault { reason, cause })) if plan.is_strict(&answer.contract) => {
                answer.reason = Some(reason);
                answer.is_forbidden = has_checks(&answer.contract);
                answer.violations.push(vec![Violation::new("", reason.as_str(), cause)]);
            }
            Err(NotJudged::Nothing(reason) | NotJudged::Cannot(Fault { reason, .. })) => {
                answer.skip(reason);
            }
        }
        // A contract that observes, in an exchange where another enforces.
        let is_observed = plan.mode == Mode::Enforce && !plan.enforces(&answer.contract);
        if is_observed && !matches!(answer.outcome, Outcome::Valid | Outcome::Skipped) {
            answer.observed = Some(answer.outcome);
            answer.skip(Reason::Observed);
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
        judged
    }

    fn ending(&self, answer: &AnswerState) -> Option<Ending> {
        self.reply.ending(if self.attempt.is_first() { answer.candidate } else { 0 })
    }

    /// Finds what the answer is held to. Gives the tool that it calls or should call, and the
    /// contract that observes it besides.
    async fn bind(
        &self,
        answer: &mut AnswerState,
        found: &Found,
    ) -> Result<(Option<String>, Option<Arc<Contract>>), NotJudged> {
        match self.ending(answer) {
            _ if self.reply.has_error() => return Err(NotJudged::Nothing(Reason::UpstreamError)),
            Some(Ending::Refusal) => return Err(NotJudged::Nothing(Reason::Refusal)),
            _ if answer.kind == Kind::Text && answer.binding.is_none() => {
                return Err(NotJudged::Nothing(Reason::NoAnswer));
            }
            Some(Ending::Fragment) => return Err(NotJudged::Cannot(Unjudgeable::Fragment.into())),
            _ => {}
        }
        let tool = match found.as_ref().map(|place| &self.reply.answers()[*place].kind) {
            Ok(Kind::Call(tool)) => Some(tool.clone()),
            _ if answer.kind == Kind::MissingCall => sole_tool(&self.plan.request),
            _ => answer.tool().map(str::to_owned),
        };
        let Some(tool) = tool else {
            return Ok((None, governing(self.plan, &answer.kind).observer));
        };
        let governing = self.plan.selection.governing(Some(&tool));
        answer.contract = governing.contract.clone();
        let bound = self.plan.bind(governing.contract, Some(&tool)).await;
        answer.binding = Some(bound.map_err(NotJudged::Cannot)?);
        Ok((Some(tool), governing.observer))
    }

    async fn judge_bound(
        &self,
        id: usize,
        answer: &mut AnswerState,
        found: &Found,
        tool: Option<&str>,
    ) -> Option<Judged> {
        let (text, is_first) = (self.text(found), self.attempt.is_first());
        let said = Said { text: &text, finish: self.finish(answer) };
        let mut judgement = match (self.certain_violations(answer, found), &answer.binding) {
            (None, Some(binding)) => {
                let context = self.plan.rule_context(
                    binding,
                    tool,
                    &self.attempt.request,
                    self.number,
                    Vec::new,
                );
                judge_alone(&*self.plan.host, binding, said, context).await
            }
            (certain, _) => rejected(certain.unwrap_or_else(|| vec![missing_call()].into())),
        };
        answer.is_forbidden |= judgement.objection != Objection::None;
        if is_first
            && judgement.verdict == Verdict::Valid
            && self.reply.generation_error().is_some()
        {
            note_repair(&mut judgement, &text, "failed-generation");
        }

        let good = match &judgement.verdict {
            Verdict::Repaired(text) => Some(text.as_str()),
            Verdict::Valid if !is_first || !self.sent.text.is_empty() => Some(&*text),
            _ => None,
        };
        let rest = good.map(|good| self.sent.continuation(self.first.prefill(answer.place), good));
        let replacement = rest.transpose().unwrap_or_else(|violation| {
            // A re-ask must repeat the values that have left, and they would be altered again.
            answer.reason = (is_first && !self.sent.text.is_empty()).then_some(Reason::AlreadySent);
            judgement = rejected(vec![violation]);
            None
        });
        let judged =
            answer.binding.as_ref().map(|binding| self.judged(id, binding, tool, said, &judgement));

        match judgement.verdict {
            Verdict::Valid if is_first => answer.fill(Outcome::Valid, replacement, tool),
            Verdict::Repaired(_) if is_first => answer.fill(Outcome::Repaired, replacement, tool),
            Verdict::Valid | Verdict::Repaired(_) => {
                answer.fill(Outcome::Reasked, replacement, tool)
            }
            Verdict::Rejected if judgement.objection == Objection::Final => {
                answer.reason = Some(Reason::NoReask);
            }
            Verdict::Rejected if said.finish == Finish::Length => {
                answer.reason = Some(Reason::TokenLimit);
            }
            Verdict::Rejected => {}
            Verdict::PastLimit(_) => {
                answer.reason = Some(Reason::AnswerLimit);
                answer.is_forbidden |= has_checks(&answer.contract);
            }
            Verdict::PluginFailed => {
                (answer.outcome, answer.reason) = (Outcome::Failed, Some(Reason::PluginFailed));
            }
        }
        if answer.has_failed() {
            answer.violations.push(judgement.violations);
        } else {
            answer.changes = judgement.changes;
        }
        judged
    }

    /// Judges a first answer under a second contract, for the record alone.
    async fn observe(
        &self,
        id: usize,
        answer: &AnswerState,
        observer: Arc<Contract>,
    ) -> Option<Judged> {
        let (found, tool) = (Ok(answer.place), answer.tool());
        if self.certain_violations(answer, &found).is_some() {
            return None;
        }
        let binding = self.plan.bind(observer, tool).await.ok()?;
        let said = Said { text: &self.text(&found), finish: self.finish(answer) };
        let context =
            self.plan.rule_context(&binding, tool, &self.attempt.request, self.number, Vec::new);
        let judgement = judge_alone(&*self.plan.host, &binding, said, context).await;
        Some(self.judged(id, &binding, tool, said, &judgement))
    }

    /// What is known to be wrong without a look at the answer's text.
    fn certain_violations(&self, answer: &AnswerState, found: &Found) -> Option<Rejection> {
        let is_call = |place: usize| matches!(self.reply.answers()[place].kind, Kind::Call(_));
        let violations = match found {
            _ if self.ending(answer) == Some(Ending::Failed) => {
                let message = "the provider says that generation failed";
                vec![Violation::new("", "generation-failed", message)]
            }
            Err(violation) => vec![violation.clone()],
            // Some providers close the object of a cut-off call themselves, so it may look valid.
            Ok(place) if self.reply.is_cut_off(*place) => {
                vec![Violation::new("", "truncated", "the token limit cut the call off")]
            }
            Ok(_) if self.stopped_at.is_some() => return self.stopped_at.cloned(),
            Ok(place) if answer.kind != Kind::Text && !is_call(*place) => vec![missing_call()],
            Ok(_) => return None,
        };
        Some(violations.into())
    }

    /// The whole answer, with the start that the app's request gave it.
    fn text(&self, found: &Found) -> Cow<'_, str> {
        let Ok(place) = *found else { return "".into() };
        match (self.reply.prefill(place), &*self.reply.answers()[place].text) {
            ("", said) => said.into(),
            (prefill, said) => [prefill, said].concat().into(),
        }
    }

    fn finish(&self, answer: &AnswerState) -> Finish {
        match self.ending(answer) {
            Some(Ending::Length) => Finish::Length,
            Some(Ending::Stop) if !self.attempt.request.ask().stop_sequences => Finish::Stop,
            _ => Finish::Interrupted,
        }
    }

    fn judged(
        &self,
        id: usize,
        binding: &Binding,
        tool: Option<&str>,
        said: Said<'_>,
        judgement: &Judgement,
    ) -> Judged {
        let is_plainly_valid = judgement.verdict == Verdict::Valid && self.attempt.is_first();
        let capture = (binding.contract.settings.capture && !is_plainly_valid)
            .then(|| Capture::new(binding, said, judgement, &self.plan.request, &[]));
        Judged { capture, ..Judged::new(id, binding, tool, judgement) }
    }
}

fn missing_call() -> Violation {
    Violation::new("", "missing-call", "a tool call was required, and there was none")
}

/// Whether a rule might have refused an answer that it never saw.
fn has_checks(contract: &Contract) -> bool {
    contract.rules.iter().any(|rule| rule.serves(Stage::Check))
}
