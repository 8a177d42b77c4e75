//! Decides which frames may leave before the whole judgement.

use std::collections::{BTreeMap, BTreeSet};

use super::{Flow, answer_states::AnswerStates};
use crate::{
    Ending, Reply,
    reply::{Frame, Piece},
};

/// Every frame is looked at a fixed number of times, however often it is asked.
pub struct Holdback {
    flow: Flow,
    /// The first frame that has to wait.
    next: usize,
    /// Later frames that were let past it.
    ahead: BTreeSet<usize>,
    /// Frames before this one have had their chance to overtake.
    offered: usize,
    /// Frames before this one have been searched for something to show.
    searched: usize,
    /// For each candidate, its latest prose or reasoning that could not overtake.
    stuck: BTreeMap<usize, usize>,
    /// Frames that may leave, once there is something to show.
    ready: Vec<usize>,
    is_open: bool,
}

/// Whether the app may get a later reply's id, which no SDK takes once it has seen another.
fn may_change_id(first: &Reply) -> bool {
    let ask = first.request.ask();
    let lacks_call = || first.candidates().next().is_some_and(|only| first.lacks_call(only));
    first.is_made() || ask.stored && !ask.unrepeatable && lacks_call()
}

impl Holdback {
    pub fn new(flow: Flow) -> Self {
        let (ahead, stuck, ready) = Default::default();
        Self { flow, next: 0, ahead, offered: 0, searched: 0, stuck, ready, is_open: false }
    }

    /// There is something to show that no frame holds.
    pub fn open(&mut self) {
        self.is_open = true;
    }

    /// Whether nothing waits before the frame in which `part` begins.
    pub fn has_reached(&self, first: &Reply, part: usize) -> bool {
        let start = first.part(part).pieces.first();
        let waiting = first.all.frames.get(self.next).map(|it| it.first_piece + it.pieces.len());
        start.is_some_and(|start| waiting.is_none_or(|end| start < end))
    }

    /// How many frames at the start have left.
    pub fn sent(&self) -> usize {
        if self.is_open && self.ready.is_empty() { self.next } else { 0 }
    }

    /// The frames that leave now.
    pub fn release(&mut self, first: &Reply, answer_states: &AnswerStates) -> Vec<usize> {
        if self.flow == Flow::Hold || !first.is_stream() || may_change_id(first) {
            return Vec::new();
        }
        while let Some(frame) = first.all.frames.get(self.next) {
            if !self.ahead.remove(&self.next) {
                if !self.may_leave(&frame, first, answer_states) {
                    break;
                }
                self.admit(self.next, &frame);
            }
            self.next += 1;
        }
        // Blocks are numbered in the order in which they open, so none can overtake another.
        if first.blocks().is_none() {
            self.overtake(first, answer_states);
        }
        if self.is_open { std::mem::take(&mut self.ready) } else { Vec::new() }
    }

    pub fn held_bytes(&self) -> usize {
        (2 * self.ahead.len() + self.ready.capacity()) * size_of::<usize>()
    }

    /// The frames that have not left, in the upstream's order.
    pub fn rest(&self, first: &Reply) -> Vec<usize> {
        let waiting =
            (self.next..first.all.frames.len()).filter(|frame| !self.ahead.contains(frame));
        let mut rest: Vec<_> = self.ready.iter().copied().chain(waiting).collect();
        rest.sort_unstable();
        rest
    }

    fn shows(&self, frame: &Frame) -> bool {
        frame.has_reasoning || frame.has_prose && self.flow == Flow::Prose
    }

    fn admit(&mut self, number: usize, frame: &Frame) {
        self.is_open |= self.shows(frame);
        self.ready.push(number);
    }

    fn may_leave(&self, frame: &Frame, first: &Reply, answer_states: &AnswerStates) -> bool {
        let is_prose = self.flow == Flow::Prose;
        let ends_well = |&candidate: &usize| {
            is_prose
                && first.ending(candidate) == Some(Ending::Stop)
                && !first.lacks_call(candidate)
        };
        let may_be_a_call = |part: usize, end: usize| {
            // A block that has opened cannot be taken back, and Anthropic refuses an empty one.
            let may_stay_empty = first.blocks().is_some() && part + 1 == first.all.parts.len();
            let Some(place) = first.all.place(part) else { return may_stay_empty };
            let Some(flowable) = answer_states.get(place).flowable else { return false };
            let rest = first.answers()[place].text.get(flowable..end);
            (flowable == 0 && may_stay_empty)
                || rest.is_some_and(|rest| !rest.trim_start().is_empty())
        };
        let piece_may_leave = |&Piece { part, text_end, .. }: &Piece| {
            let place = first.all.place(part).map(|place| answer_states.get(place));
            match first.part(part).is_text {
                true if is_prose => {
                    !first.request.hides_tool()
                        && !place.is_some_and(|text| text.is_lifted())
                        && !may_be_a_call(part, text_end)
                }
                // Once the answer leaves through `grow`, its own pieces are passed over.
                true => place.is_some_and(|text| text.grown.is_some()),
                false if first.part(part).is_draft => is_prose,
                false => place.is_none_or(|call| {
                    is_prose && (call.settled.is_some() || call.grown.is_some())
                }),
            }
        };
        // The last frames carry the ending, the usage and the mark.
        !frame.is_final
            && frame.finishes.iter().all(ends_well)
            && frame.pieces.iter().all(piece_may_leave)
    }

    /// Lets prose and reasoning past what waits, but only as far as there is something to show.
    fn overtake(&mut self, first: &Reply, answer_states: &AnswerStates) {
        let frames = &first.all.frames;
        let shows = |&number: &usize| frames.get(number).is_some_and(|frame| self.shows(&frame));
        let last_shown = (self.searched.max(self.next)..frames.len()).rfind(shows);
        self.searched = frames.len();
        let Some(last_shown) = last_shown else { return };
        for number in self.offered.max(self.next)..=last_shown {
            let Some(frame) = &frames.get(number) else { continue };
            let parts = || frame.pieces.iter().map(|piece| first.part(piece.part));
            let passes = !frame.pieces.is_empty()
                && frame.finishes.is_empty()
                && self.may_leave(frame, first, answer_states)
                && parts()
                    .all(|part| !part.role.is_call() && self.is_its_turn(part.candidate, first));
            if passes {
                self.ahead.insert(number);
                self.admit(number, frame);
            } else if self.flow == Flow::Prose || frame.has_reasoning {
                self.stuck.extend(
                    parts()
                        .filter(|part| !part.role.is_call())
                        .map(|part| (part.candidate, number)),
                );
            }
        }
        self.offered = last_shown + 1;
    }

    /// A candidate's words keep their order, and OpenAI's Python SDK must meet candidates in theirs.
    fn is_its_turn(&self, candidate: usize, first: &Reply) -> bool {
        let has_passed = |frame: usize| frame < self.next || self.ahead.contains(&frame);
        let previous = candidate
            .checked_sub(1)
            .and_then(|previous| first.all.candidates[previous].first_frame);
        self.stuck.get(&candidate).copied().is_none_or(has_passed)
            && previous.is_none_or(has_passed)
    }
}
