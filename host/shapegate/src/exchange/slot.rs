//! Where each answer of the app's reply stands.

use std::sync::Arc;

use shapegate_answer::{Change, Violation};
use shapegate_dialect::{Kind, Settled, ToolChoice};

use super::{App, Exchange};
use crate::{
    state::{Binding, Contract},
    telemetry::Outcome,
};

/// A place in the app's reply that needs a good answer.
#[derive(Clone)]
pub struct Slot {
    pub place: usize,
    pub candidate: usize,
    pub kind: Kind,
    pub contract: Arc<Contract>,
    pub binding: Option<Arc<Binding>>,
    /// `Rejected` until there is a good answer.
    pub outcome: Outcome,
    /// Why it was skipped, or why it will not be asked for again.
    pub reason: Option<&'static str>,
    /// What would have become of it, if it was skipped because its contract observes.
    pub observed: Option<Outcome>,
    /// The text that the app gets, where that is not the first answer as it came.
    pub replacement: Option<String>,
    pub changes: Vec<Change>,
    /// Those of each attempt that failed it.
    pub violations: Vec<Vec<Violation>>,
    /// Where its last answer stood in the reply that brought it.
    pub last_place: usize,
}

impl Slot {
    /// Whether another attempt may fill it.
    pub fn is_open(&self) -> bool {
        self.outcome == Outcome::Rejected && self.reason.is_none()
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Outcome::Rejected | Outcome::Failed)
    }

    pub fn last_violations(&self) -> &[Violation] {
        self.violations.last().map_or(&[], Vec::as_slice)
    }

    /// `tool` is the one that the new answer calls.
    pub fn fill(&mut self, outcome: Outcome, replacement: Option<String>, tool: Option<String>) {
        (self.outcome, self.replacement) = (outcome, replacement);
        if let (Kind::MissingCall, Some(tool)) = (&self.kind, tool) {
            self.kind = Kind::Call(tool);
        }
    }

    /// The app gets the first answer as it came.
    pub fn skip(&mut self, reason: &'static str) {
        (self.outcome, self.reason) = (Outcome::Skipped, Some(reason));
        (self.replacement, self.changes) = (None, Vec::new());
    }
}

impl Exchange {
    /// An open slot for an answer of the first reply.
    pub(super) fn slot(&self, place: usize, kind: Kind) -> Slot {
        let contract = match (&kind, &self.plan.text, &self.request.ask().tool_choice) {
            (Kind::Call(tool), ..) | (Kind::MissingCall, _, ToolChoice::Forced(tool)) => {
                self.plan.tool_contract(tool)
            }
            (Kind::Text, Some(binding), _) => &binding.contract,
            _ => &self.plan.contract,
        };
        Slot {
            place,
            candidate: self.replies[0].answers()[place].candidate,
            contract: contract.clone(),
            binding: self.plan.text.clone().filter(|_| kind == Kind::Text),
            kind,
            outcome: Outcome::Rejected,
            reason: None,
            observed: None,
            replacement: None,
            changes: Vec::new(),
            violations: Vec::new(),
            last_place: place,
        }
    }

    /// Tells the relay what stands in a slot, unless it has failed.
    pub(super) fn settle(&self, index: usize, app: &mut App) {
        let slot = &self.slots[index];
        let Some(relay) = app.relay.as_mut().filter(|_| !slot.has_failed()) else { return };
        let was_call = matches!(self.replies[0].answers()[slot.place].kind, Kind::Call(_));
        let settled = match (slot.replacement.clone(), &slot.kind) {
            (None, _) => Settled::AsItCame,
            (Some(arguments), Kind::Call(tool)) if !was_call => {
                Settled::Call { tool: tool.clone(), arguments }
            }
            (Some(text), _) => Settled::Replaced(text),
        };
        relay.settle(slot.place, settled);
    }
}
