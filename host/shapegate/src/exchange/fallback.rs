//! What stands in for an answer when there is no good one.

use shapegate_answer::{Finish, Origin, Verdict};
use shapegate_dialect::{Kind, ToolChoice};

use super::{App, Exchange, Slot};
use crate::{config::OnFailure, judging, telemetry::Outcome};

impl Exchange {
    /// Puts the fallback, or the first answer as it came, in the slots that have no good answer.
    pub(super) async fn fall_back(&mut self, app: &mut App) {
        for index in 0..self.slots.len() {
            let slot = &self.slots[index];
            if !slot.has_failed() {
                continue;
            }
            // After the headers, a fallback could go unnoticed.
            let fallback =
                if app.has_begun() { None } else { Box::pin(self.usable_fallback(slot)).await };
            let (forwards, forced) = (self.forwards(slot), self.forced_tool());
            let slot = &mut self.slots[index];
            if fallback.is_some() {
                slot.fill(Outcome::Degraded, fallback, forced);
            } else if forwards {
                slot.outcome = Outcome::Invalid;
            }
            self.settle(index, app);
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
        self.continuation(slot, fallback).ok().filter(|_| judgement.verdict == Verdict::Valid)
    }
}
