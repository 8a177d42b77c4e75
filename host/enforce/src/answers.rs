//! Where each answer of the app's reply stands, through all attempts.

use std::sync::Arc;

use shapegate_answer::{Change, LoopFinder, Violation};
use shapegate_dialect::{Kind, Prefill, Reply};

use crate::{
    binding::Binding,
    contract::Contract,
    host::OtherCall,
    outcome::{Outcome, Reason},
    plan::Plan,
    turn::Found,
};

/// An answer that the app's reply needs. Its index among the exchange's answers is its id.
#[derive(Clone)]
pub struct AnswerState {
    /// Where it stands in the first reply. None if it is to be added there.
    pub place: Option<usize>,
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
    /// The reply and the place of the later call that it was taken from, which lends it its ids.
    pub taken_from: Option<(usize, usize)>,
    /// The arguments of a call that the first reply wrote as text.
    pub written: Option<String>,
    /// What becomes of the candidate's text if this answer is delivered.
    pub prose: Option<ProseEdit>,
    /// The model did something else instead, so the reply goes without it.
    pub is_dropped: bool,
    /// It has been let out to the app, and cannot be taken back.
    pub has_left: bool,
    /// The model has since changed or left out a good call of its turn.
    pub is_outdated: bool,
    pub changes: Vec<Change>,
    /// Those of each attempt that failed it.
    pub violations: Vec<Vec<Violation>>,
    /// A rule refused it in some attempt, or could not be asked about it.
    pub is_forbidden: bool,
    /// What to tell the model, by the places of the last reply that was asked for it.
    pub feedback: Vec<(usize, String)>,
}

/// Text keeps its first `keep` bytes, and gains `more`.
#[derive(Clone)]
pub struct ProseEdit {
    pub keep: usize,
    pub more: String,
}

impl AnswerState {
    /// An answer that is not judged yet, and has no place in the first reply.
    pub fn added(plan: &Plan, candidate: usize, kind: Kind) -> Self {
        Self {
            place: None,
            candidate,
            contract: plan.governing(&kind).contract,
            kind,
            binding: None,
            outcome: Outcome::Rejected,
            reason: None,
            observed: None,
            replacement: None,
            taken_from: None,
            written: None,
            prose: None,
            is_dropped: false,
            has_left: false,
            is_outdated: false,
            changes: Vec::new(),
            violations: Vec::new(),
            is_forbidden: false,
            feedback: Vec::new(),
        }
    }

    /// An answer of the first reply that is not judged yet.
    pub fn first(plan: &Plan, candidate: usize, found: &Found<'_>) -> Self {
        Self {
            place: found.written_at.is_none().then_some(found.place),
            written: found.written_at.map(|_| found.text.to_string()),
            prose: found.written_at.map(|keep| ProseEdit { keep, more: String::new() }),
            ..Self::added(plan, candidate, found.kind.clone())
        }
    }

    /// Whether another attempt may fill it.
    pub fn is_open(&self) -> bool {
        self.outcome == Outcome::Rejected && self.reason.is_none()
    }

    pub fn has_failed(&self) -> bool {
        self.outcome.is_refusal()
    }

    pub fn tool(&self) -> Option<&str> {
        self.kind.tool().filter(|_| !self.is_dropped)
    }

    pub fn last_violations(&self) -> &[Violation] {
        self.violations.last().map_or(&[], Vec::as_slice)
    }

    /// What the first reply had for it.
    pub fn said<'a>(&'a self, first: &'a Reply) -> &'a str {
        let came = || self.place.map_or("", |place| &first.answers()[place].text);
        self.written.as_deref().unwrap_or_else(came)
    }

    /// The start of it that the app has written itself.
    pub fn prefill<'a>(&self, first: &'a Reply) -> Prefill<'a> {
        self.place.map(|place| first.prefill(place)).unwrap_or_default()
    }

    /// The text that the app gets for it, if it has not failed.
    pub fn delivered<'a>(&'a self, first: &'a Reply) -> &'a str {
        self.replacement.as_deref().unwrap_or_else(|| self.said(first))
    }

    /// How the rules of another answer see it.
    pub fn as_other_call(&self, first: &Reply) -> Option<OtherCall> {
        Some(OtherCall { tool: self.tool()?.into(), arguments: self.delivered(first).into() })
    }

    /// The app gets the first answer as it came.
    pub fn skip(&mut self, reason: Reason) {
        (self.outcome, self.reason) = (Outcome::Skipped, Some(reason));
        (self.replacement, self.changes) = (None, Vec::new());
    }

    /// Something else is to be judged in its place.
    pub fn reopen(&mut self) {
        (self.outcome, self.reason, self.observed) = (Outcome::Rejected, None, None);
    }

    pub fn drop_out(&mut self) {
        (self.outcome, self.is_dropped, self.replacement) = (Outcome::Reasked, true, None);
        (self.reason, self.observed, self.changes) = (None, None, Vec::new());
    }
}

pub fn is_loop(violations: &[Violation]) -> bool {
    violations.contains(&LoopFinder::violation())
}

/// No open answer will be asked for again.
pub fn give_up(answers: &mut [AnswerState], reason: Reason) {
    for answer in answers.iter_mut().filter(|answer| answer.is_open()) {
        answer.reason = Some(reason);
    }
}
