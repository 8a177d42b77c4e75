//! What has become of each answer.

use std::collections::BTreeMap;

use super::Settled;
use crate::{Ending, Kind, Reply, ToolChoice, json::Raw, reply::Role};

#[derive(Default)]
pub struct AnswerStates(BTreeMap<usize, AnswerState>);

#[derive(Default)]
pub struct AnswerState {
    pub settled: Option<Settled>,
    /// It keeps its text, but must be written anew.
    pub rewrapped: bool,
    /// Some of it has left as it came.
    pub left: bool,
    /// What has left through `grow`.
    pub grown: Option<String>,
    /// How much of a text may leave as prose, if not all.
    pub flowable: Option<usize>,
    /// The latest piece of a text that has left as it came.
    pub last_piece: Option<SentPiece>,
    /// There once it has begun to be written.
    pub position: Option<Position>,
    pub written: bool,
    /// The call of a later reply that lends it its ids and signatures.
    pub adopted: Option<(Role, Raw)>,
}

#[derive(Clone, Copy)]
pub struct SentPiece {
    pub number: usize,
    pub part: usize,
    pub text_end: usize,
}

/// Where an answer is written, as [`crate::reply::Draft`] says it.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub index: usize,
    pub part: Option<usize>,
    pub call_number: Option<usize>,
    pub nth_new: usize,
}

static UNTOUCHED: AnswerState = AnswerState {
    settled: None,
    rewrapped: false,
    left: false,
    grown: None,
    flowable: None,
    last_piece: None,
    position: None,
    written: false,
    adopted: None,
};

impl AnswerState {
    pub fn is_replaced(&self) -> bool {
        matches!(
            self.settled,
            Some(Settled::Replaced(_) | Settled::Call { .. } | Settled::Prose { .. })
        )
    }

    /// Whether the reply goes without it.
    pub fn is_gone(&self) -> bool {
        matches!(self.settled, Some(Settled::LeftOut | Settled::Dropped))
    }

    /// Whether the model's later words count in its place, so that its candidate ends normally.
    fn is_superseded(&self) -> bool {
        self.is_replaced() || matches!(self.settled, Some(Settled::Dropped))
    }

    /// Whether its own pieces are dropped.
    pub fn is_lifted(&self) -> bool {
        let is_rewritten = self.is_replaced() || self.rewrapped || self.grown.is_some();
        !self.left && (is_rewritten || self.is_gone())
    }

    /// Prose that has left stays, but a call can still follow it.
    pub fn is_due(&self) -> bool {
        !self.written
            && !self.is_gone()
            && (self.is_lifted() || matches!(self.settled, Some(Settled::Call { .. })))
    }
}

impl AnswerStates {
    pub fn get(&self, place: usize) -> &AnswerState {
        self.0.get(&place).unwrap_or(&UNTOUCHED)
    }

    pub fn get_mut(&mut self, place: usize) -> &mut AnswerState {
        self.0.entry(place).or_default()
    }

    pub fn held_bytes(&self) -> usize {
        2 * self.0.len() * size_of::<AnswerState>()
    }

    pub fn of(
        &self,
        first: &Reply,
        candidate: usize,
    ) -> impl Iterator<Item = (usize, &AnswerState)> {
        let is_its = move |number: usize| {
            first.answers().get(number).is_some_and(|answer| answer.candidate == candidate)
        };
        self.0
            .iter()
            .map(|(&number, place)| (number, place))
            .filter(move |&(number, _)| is_its(number))
    }

    pub fn any_replaced(&self) -> bool {
        self.0.values().any(AnswerState::is_superseded)
    }

    /// The place that is written for `part`, if the part itself is dropped.
    pub fn lifted(&self, first: &Reply, part: usize) -> Option<usize> {
        // A draft goes when the answer is written anew.
        let text = first.all.candidates[first.part(part).candidate].text.filter(|&text| {
            first.part(part).is_draft
                && matches!(self.get(text).settled, Some(Settled::Replaced(_)))
        });
        first.all.place(part).or(text).filter(|&place| self.get(place).is_lifted())
    }

    /// Whether some answer of the candidate's is settled, and no call is in doubt.
    pub fn is_decided(&self, first: &Reply, candidate: usize) -> bool {
        let calls =
            first.all.candidates[candidate].calls.iter().filter_map(|&call| first.part(call).place);
        calls.into_iter().all(|call| self.get(call).settled.is_some())
            && self.of(first, candidate).any(|(_, place)| place.settled.is_some())
    }

    /// Some if the candidate's ending no longer fits its answers: whether it now has calls.
    pub fn new_ending(&self, first: &Reply, candidate: usize) -> Option<bool> {
        let calls = &first.all.candidates[candidate].calls;
        let mut replaced = self.of(first, candidate).filter(|(_, place)| place.is_replaced());
        let is_replaced = self.of(first, candidate).any(|(_, place)| place.is_superseded());
        let stays =
            |&call: &usize| first.part(call).place.is_some_and(|at| !self.get(at).is_gone());
        let has_calls = calls.iter().any(|call| !first.part(*call).is_text && stays(call))
            || replaced.any(|(number, _)| self.content(first, number).0 == Role::Call);
        let changes = match first.ending(candidate) {
            Some(Ending::Stop | Ending::StopSequence) => has_calls == calls.is_empty(),
            _ => is_replaced && self.is_decided(first, candidate),
        };
        changes.then_some(has_calls)
    }

    /// Whether each live answer begins with what has left of it.
    pub fn agree_with_what_left(&self, first: &Reply) -> bool {
        self.0.iter().filter_map(|(&number, place)| Some((number, place.grown.as_ref()?))).all(
            |(number, grown)| {
                let (role, _, text) = self.content(first, number);
                let is_same_kind = role.is_call() == first.call_at(number).is_some();
                is_same_kind && !self.get(number).is_gone() && text.starts_with(grown)
            },
        )
    }

    /// The role, tool and text of what stands at a place.
    pub fn content<'a>(&'a self, first: &'a Reply, place: usize) -> (Role, &'a str, &'a str) {
        let answer = &first.answers()[place];
        let text = match &self.get(place).settled {
            Some(Settled::Call { tool, arguments }) => return (Role::Call, tool, arguments),
            Some(Settled::Replaced(text)) => text,
            _ => &answer.text,
        };
        match (&answer.kind, &first.request.ask().tool_choice) {
            (Kind::Call(tool), _) | (Kind::MissingCall, ToolChoice::Forced(tool)) => {
                (Role::Call, tool, text)
            }
            (Kind::Text | Kind::MissingCall, _) => (Role::Text, "", text),
        }
    }
}
