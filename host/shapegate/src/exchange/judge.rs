//! Judges the latest reply's answers, each for its slot.

use std::{borrow::Cow, collections::HashSet};

use serde::de::IgnoredAny;
use shapegate_answer::{Change, Finish, Judgement, Verdict, Violation};
use shapegate_dialect::{Ending, Kind, ToolChoice, Unjudgeable};

use super::{
    App, Exchange, Next, Slot,
    attempt::UPSTREAM_ERROR,
    pair::{self, Pairs},
    plan,
};
use crate::{config::Mode, judging, state::Unbound, telemetry::Outcome};

/// The place of a slot's answer in the latest reply, or why it has none.
type Place = Result<usize, Violation>;

impl Exchange {
    /// `stopped_at` has the violations at which the attempt was stopped early, if it was. Returns
    /// the slots that were judged.
    pub(super) async fn judge(
        &mut self,
        next: &Next,
        stopped_at: Option<Vec<Violation>>,
    ) -> Vec<usize> {
        let (pairs, good) = match next.candidate {
            None => (self.open_slots(), HashSet::new()),
            Some(candidate) => (
                self.pair(candidate),
                self.slots.iter().filter_map(|slot| self.identity(slot)).collect(),
            ),
        };
        for (index, place) in &pairs {
            let slot =
                self.judged(self.slots[*index].clone(), next, place, stopped_at.as_deref()).await;
            // Only once it is mended can a call turn out to repeat a good one.
            match (!good.is_empty())
                .then(|| self.identity(&slot))
                .flatten()
                .filter(|call| good.contains(call))
            {
                Some((_, tool, _)) => {
                    let count = self.slots.iter().filter(|other| other.kind == slot.kind).count();
                    self.slots[*index].violations.push(vec![pair::missing_calls(&tool, count)]);
                    self.slots[*index].last_place = slot.last_place;
                }
                None => self.slots[*index] = slot,
            }
        }
        pairs.into_iter().map(|(index, _)| index).collect()
    }

    /// Judges the calls that have ended in a first reply that is still arriving.
    pub(super) async fn judge_ended_calls(&mut self, next: &Next, app: &mut App) {
        for place in self.judged_up_to()..self.replies[0].answers().len() {
            let (first, answer) = (&self.replies[0], &self.replies[0].answers()[place]);
            if !matches!(answer.kind, Kind::Call(_)) {
                continue;
            }
            // Arguments that are not even whole JSON wait until it is known why the reply ended.
            let whole = || serde_json::from_str::<IgnoredAny>(&answer.text).is_ok();
            if !answer.ended || first.ending(answer.candidate).is_some() || !whole() {
                break;
            }
            let slot =
                self.judged(self.slot(place, answer.kind.clone()), next, &Ok(place), None).await;
            self.slots.push(slot);
            self.settle(self.slots.len() - 1, app);
        }
    }

    pub(super) fn has_ended_call(&self) -> bool {
        self.replies[0].answers()[self.judged_up_to()..].iter().any(|answer| answer.ended)
    }

    fn judged_up_to(&self) -> usize {
        self.slots.last().map_or(0, |slot| slot.place + 1)
    }

    /// Gives a slot to each answer of the first reply that has none. Text beside calls is prose.
    fn open_slots(&mut self) -> Pairs {
        let (first, known, judged_up_to) =
            (&self.replies[0], self.slots.len(), self.judged_up_to());
        let calls = first.answers().iter().filter(|answer| answer.kind != Kind::Text);
        let calling: HashSet<_> = calls.map(|answer| answer.candidate).collect();
        for (place, answer) in first.answers().iter().enumerate() {
            let void = first.ending(answer.candidate) == Some(Ending::Failed);
            let kind = match &answer.kind {
                Kind::Text if calling.contains(&answer.candidate) => continue,
                Kind::Call(_) if place < judged_up_to => continue,
                // The provider failed to make a call of what the model said.
                Kind::Text if void && self.plan.text.is_none() => Kind::MissingCall,
                kind => kind.clone(),
            };
            self.slots.push(self.slot(place, kind));
        }
        (known..self.slots.len()).map(|index| (index, Ok(self.slots[index].place))).collect()
    }

    async fn judged(
        &mut self,
        mut slot: Slot,
        next: &Next,
        place: &Place,
        stopped_at: Option<&[Violation]>,
    ) -> Slot {
        let is_first = next.candidate.is_none();
        let ending = self.latest().ending(if is_first { slot.candidate } else { 0 });
        slot.last_place = *place.as_ref().unwrap_or(&0);
        match self.bind(&mut slot, place, ending).await {
            Ok(tool) => self.judge_answer(&mut slot, tool, next, (place, ending), stopped_at).await,
            // The first answer has failed, and stays failed.
            Err(Unjudged::Nothing(reason) | Unjudged::Cannot(Unbound { reason, .. }))
                if !is_first =>
            {
                slot.reason = Some(reason);
            }
            Err(Unjudged::Cannot(why)) if self.plan.is_strict(&slot.contract) => {
                slot.reason = Some(why.reason);
                slot.violations.push(vec![Violation::new("", why.reason, why.cause)]);
            }
            Err(Unjudged::Nothing(reason) | Unjudged::Cannot(Unbound { reason, .. })) => {
                slot.skip(reason)
            }
        }
        // A contract that observes, in an exchange where another enforces.
        let observed = self.plan.mode == Mode::Enforce && !self.plan.enforces(&slot.contract);
        if observed && !matches!(slot.outcome, Outcome::Valid | Outcome::Skipped) {
            slot.observed = Some(slot.outcome);
            slot.skip("observed");
        }
        slot
    }

    /// Finds what the slot's answer is held to, and returns the tool that it calls or should call.
    async fn bind(
        &self,
        slot: &mut Slot,
        place: &Place,
        ending: Option<Ending>,
    ) -> Result<Option<String>, Unjudged> {
        match ending {
            _ if self.latest().has_error() => return Err(Unjudged::Nothing(UPSTREAM_ERROR)),
            Some(Ending::Refusal) => return Err(Unjudged::Nothing("refusal")),
            _ if slot.kind == Kind::Text && slot.binding.is_none() => {
                return Err(Unjudged::Nothing(plan::NO_ANSWER));
            }
            Some(Ending::Fragment) => {
                return Err(Unjudged::Cannot(plan::unjudgeable(Unjudgeable::Fragment)));
            }
            _ => {}
        }
        let kind = place.as_ref().map(|place| &self.latest().answers()[*place].kind);
        let tool = match (kind, &self.request.ask().tool_choice) {
            (Ok(Kind::Call(tool)), _) => tool,
            (_, ToolChoice::Forced(tool)) if slot.kind == Kind::MissingCall => tool,
            _ => return Ok(None),
        };
        slot.contract = self.plan.tool_contract(tool).clone();
        let bound =
            self.inbound.state.bind(&slot.contract, self.request.tool(tool), Some(tool)).await;
        slot.binding = Some(bound.map_err(Unjudged::Cannot)?);
        Ok(Some(tool.clone()))
    }

    async fn judge_answer(
        &mut self,
        slot: &mut Slot,
        tool: Option<String>,
        next: &Next,
        (place, ending): (&Place, Option<Ending>),
        stopped_at: Option<&[Violation]>,
    ) {
        let (ask, is_first) = (next.request.ask(), next.candidate.is_none());
        let answer =
            place.as_ref().map(|place| &self.replies[self.replies.len() - 1].answers()[*place]);
        let said = answer.map_or("", |answer| &answer.text);
        // Some servers send no text at all for a tool that takes no arguments.
        let bare = answer.is_ok_and(|answer| {
            matches!(answer.kind, Kind::Call(_)) && answer.text.trim().is_empty()
        }) && ending != Some(Ending::Length)
            && slot.binding.as_ref().is_some_and(|binding| binding.declares_nothing());
        let text = match &slot.kind {
            _ if bare => Cow::Borrowed("{}"),
            Kind::Text if !ask.prefill.is_empty() => Cow::Owned([&ask.prefill, said].concat()),
            _ => Cow::Borrowed(said),
        };
        let finish = match ending {
            Some(Ending::Length) => Finish::Length,
            Some(Ending::Stop) if !ask.stop_sequences => Finish::Stop,
            _ => Finish::Interrupted,
        };

        let fault = |code, message: &str| invalid(vec![Violation::new("", code, message)]);
        let mut judgement = match (answer, stopped_at, &slot.binding) {
            _ if ending == Some(Ending::Failed) => {
                fault("generation-failed", "the provider says that generation failed")
            }
            (Err(violation), ..) => invalid(vec![violation.clone()]),
            (_, Some(violations @ [_, ..]), _) => invalid(violations.to_vec()),
            (Ok(answer), _, Some(binding))
                if slot.kind == Kind::Text || matches!(answer.kind, Kind::Call(_)) =>
            {
                let context = self.context(next, binding, tool.as_deref());
                Box::pin(judging::judge(&text, finish, &binding.terms, &context)).await
            }
            _ => fault("missing-call", "a tool call was required, and there was none"),
        };
        // The SDKs raise on a reply that says it was cut off, whatever its text.
        let seems_cut = is_first && finish == Finish::Length && slot.kind == Kind::Text;
        if judgement.verdict == Verdict::Valid && (bare || seems_cut) {
            judgement.verdict = Verdict::Repaired(text.to_string());
            let (code, by) =
                (if bare { "no-arguments" } else { "finish-reason" }.into(), "read".into());
            judgement.changes.push(Change { path: String::new(), code, by, from: None, to: None });
        }

        let good = match &judgement.verdict {
            Verdict::Repaired(text) => Some(text.as_str()),
            Verdict::Valid if !is_first || !self.sent().is_empty() => Some(&*text),
            _ => None,
        };
        let replacement = good
            .map(|good| self.continuation(slot, good))
            .transpose()
            .unwrap_or_else(|violation| {
                // A re-ask must repeat the values that have left, and they would be altered again.
                slot.reason = (is_first && !self.sent().is_empty()).then_some("already-sent");
                judgement = invalid(vec![violation]);
                None
            });
        if let Some(binding) = &slot.binding {
            self.recorder.judged(
                slot.place,
                binding,
                tool.as_deref(),
                (&text, finish),
                &judgement,
                &self.request,
            );
        }

        match judgement.verdict {
            Verdict::Valid if is_first => slot.fill(Outcome::Valid, replacement, tool),
            Verdict::Repaired(_) if is_first => slot.fill(Outcome::Repaired, replacement, tool),
            Verdict::Valid | Verdict::Repaired(_) => slot.fill(Outcome::Reasked, replacement, tool),
            Verdict::Invalid if finish == Finish::Length => slot.reason = Some("token-limit"),
            Verdict::Invalid => {}
            Verdict::PastLimit(_) => slot.reason = Some("answer-limit"),
            Verdict::PluginFailed => {
                (slot.outcome, slot.reason) = (Outcome::Failed, Some("plugin-failed"))
            }
        }
        if slot.has_failed() {
            slot.violations.push(judgement.violations);
        } else {
            slot.changes = judgement.changes;
        }
    }

    /// The reply's text for a good answer. The app may have its start already: from a live stream,
    /// where it is part of that text, or as its own prefill, where it is not.
    pub(super) fn continuation(&self, slot: &Slot, answer: &str) -> Result<String, Violation> {
        let (sent, prefill) = (self.sent(), self.request.ask().prefill.trim_start());
        match &self.watch {
            Some(watch) if !sent.is_empty() => Ok([sent, &watch.live.rest(answer)?].concat()),
            _ if slot.kind != Kind::Text || prefill.is_empty() => Ok(answer.to_owned()),
            _ => (answer.trim_start().strip_prefix(prefill).map(str::to_owned)).ok_or_else(|| {
                Violation::new("", "prefill", "the answer must be JSON that goes on from its start")
            }),
        }
    }
}

/// Why a slot's answer is not judged.
enum Unjudged {
    /// There is none, for this reason.
    Nothing(&'static str),
    Cannot(Unbound),
}

fn invalid(violations: Vec<Violation>) -> Judgement {
    Judgement { verdict: Verdict::Invalid, changes: Vec::new(), violations }
}
