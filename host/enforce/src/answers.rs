//! Where each answer of the app's reply stands, through all attempts.

use std::{collections::HashSet, sync::Arc};

use shapegate_answer::{Change, Violation};
use shapegate_dialect::{Ending, Kind, Reply};

use crate::{
    binding::Binding,
    contract::Contract,
    outcome::{Outcome, Reason},
    plan::Plan,
    select::{Governing, sole_tool},
};

/// An answer that the app's reply needs. Its index among the exchange's answers is its id.
#[derive(Clone)]
pub struct AnswerState {
    /// Where it stands in the first reply.
    pub place: usize,
    pub candidate: usize,
    pub kind: Kind,
    pub contract: Arc<Contract>,
    pub binding: Option<Arc<Binding>>,
    /// `Rejected` until there is a good answer.
    pub outcome: Outcome,
    /// Why it was skipped, or why it will not be asked for again.
    pub reason: Option<Reason>,
    /// What would have become of it, if it was skipped because its contract observes.
    pub observed: Option<Outcome>,
    /// The text that the app gets, where that is not the first answer as it came.
    pub replacement: Option<String>,
    pub changes: Vec<Change>,
    /// Those of each attempt that failed it.
    pub violations: Vec<Vec<Violation>>,
    /// A rule refused it in some attempt, or could not be asked about it.
    pub is_forbidden: bool,
    /// Where it stood in the last reply that was asked for it.
    pub last_place: usize,
}

impl AnswerState {
    /// The answer at `place` in the first reply, not judged yet.
    pub fn new(plan: &Plan, first: &Reply, place: usize, kind: Kind) -> Self {
        let binding = plan.text.clone().filter(|_| kind == Kind::Text);
        let contract = match &binding {
            Some(binding) => binding.contract.clone(),
            None => governing(plan, &kind).contract,
        };
        Self {
            place,
            candidate: first.answers()[place].candidate,
            kind,
            contract,
            binding,
            outcome: Outcome::Rejected,
            reason: None,
            observed: None,
            replacement: None,
            changes: Vec::new(),
            violations: Vec::new(),
            is_forbidden: false,
            last_place: place,
        }
    }

    /// The answers of a first reply that has ended, less the calls before the place `judged`.
    pub fn all_of(plan: &Plan, first: &Reply, judged: usize) -> Vec<Self> {
        let calls = first.answers().iter().filter(|answer| answer.kind != Kind::Text);
        let calling: HashSet<_> = calls.map(|answer| answer.candidate).collect();
        let mut all = Vec::new();
        for (place, answer) in first.answers().iter().enumerate() {
            let is_void = first.ending(answer.candidate) == Some(Ending::Failed);
            let kind = match &answer.kind {
                // Text beside calls is prose.
                Kind::Text if calling.contains(&answer.candidate) => continue,
                Kind::Call(_) if place < judged => continue,
                // The provider failed to make a call of what the model said.
                Kind::Text if is_void && plan.text.is_none() => Kind::MissingCall,
                kind => kind.clone(),
            };
            all.push(Self::new(plan, first, place, kind));
        }
        // A stream's candidates may begin in any order.
        all.sort_by_key(|answer| answer.candidate);
        all
    }

    /// Whether another attempt may fill it.
    pub fn is_open(&self) -> bool {
        self.outcome == Outcome::Rejected && self.reason.is_none()
    }

    pub fn has_failed(&self) -> bool {
        self.outcome.is_refusal()
    }

    pub fn tool(&self) -> Option<&str> {
        match &self.kind {
            Kind::Call(tool) => Some(tool),
            Kind::Text | Kind::MissingCall => None,
        }
    }

    pub fn last_violations(&self) -> &[Violation] {
        self.violations.last().map_or(&[], Vec::as_slice)
    }

    /// The text that the app gets for it, if it has not failed.
    pub fn delivered<'a>(&'a self, first: &'a Reply) -> &'a str {
        self.replacement.as_deref().unwrap_or(&first.answers()[self.place].text)
    }

    /// `tool` is the one that the new answer calls.
    pub fn fill(&mut self, outcome: Outcome, replacement: Option<String>, tool: Option<&str>) {
        (self.outcome, self.replacement) = (outcome, replacement);
        if let (Kind::MissingCall, Some(tool)) = (&self.kind, tool) {
            self.kind = Kind::Call(tool.to_owned());
        }
    }

    /// The app gets the first answer as it came.
    pub fn skip(&mut self, reason: Reason) {
        (self.outcome, self.reason) = (Outcome::Skipped, Some(reason));
        (self.replacement, self.changes) = (None, Vec::new());
    }
}

/// No open answer will be asked for again.
pub fn give_up(answers: &mut [AnswerState], reason: Reason) {
    for answer in answers.iter_mut().filter(|answer| answer.is_open()) {
        answer.reason = Some(reason);
    }
}

pub fn governing(plan: &Plan, kind: &Kind) -> Governing {
    match kind {
        Kind::Text => plan.selection.governing(None),
        Kind::Call(tool) => plan.selection.governing(Some(tool)),
        Kind::MissingCall => match sole_tool(&plan.request) {
            Some(tool) => plan.selection.governing(Some(&tool)),
            None => plan.selection.governing_other_calls(),
        },
    }
}
