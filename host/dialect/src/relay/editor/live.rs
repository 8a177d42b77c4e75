//! Writes a live answer, which leaves a piece at a time.

use super::{Block, Editor, Stencil};
use crate::{
    Kind, Reply,
    json::{Raw, ToJson},
    relay::{edit::CandidateEdit, writer::Outgoing},
    reply::{Draft, Role},
};

impl Editor {
    /// From now on the answer at `place` leaves through [`Self::grow`]. Gives what has left of it.
    pub fn go_live(&mut self, first: &Reply, place: usize) -> &mut String {
        let answer = &first.answers()[place];
        match answer.kind {
            Kind::Text => drop(self.new_texts.insert(answer.candidate)),
            _ => self.live_call = Some(place),
        }
        self.is_editing = true;
        self.answer_states.get_mut(place).grown.get_or_insert_default()
    }

    pub fn grow(&mut self, first: &Reply, place: usize, text: &str, out: &mut Vec<Outgoing<'_>>) {
        let grown = self.go_live(first, place);
        let goes_on = !grown.is_empty();
        let room = grown.capacity();
        grown.push_str(text);
        self.grown_bytes += grown.capacity() - room;
        if goes_on && self.stencil.as_ref().is_none_or(|(own, _)| *own != place) {
            let stencil = Stencil::of(|text| self.live_frames(first, place, text, true).pop());
            self.stencil = Some((place, stencil));
        }
        match &self.stencil {
            Some((_, Some(stencil))) if goes_on => out.push(Outgoing::New(stencil.fill(text))),
            _ => {
                let frames = self.live_frames(first, place, text, goes_on);
                out.extend(frames.into_iter().map(Outgoing::New));
            }
        }
    }

    /// Once the answer has begun to leave, this is one frame, and changes nothing.
    fn live_frames(&mut self, first: &Reply, place: usize, text: &str, goes_on: bool) -> Vec<Raw> {
        let answer = &first.answers()[place];
        let (role, name) = match &answer.kind {
            Kind::Call(tool) => (Role::Call, &**tool),
            _ => (Role::Text, ""),
        };
        let mut draft = Draft { goes_on, ..Draft::new(first, answer.candidate, role, name, text) };
        let Some(blocks) = first.blocks() else {
            if role == Role::Call {
                draft = self.position(first, place, role).apply(draft);
                draft.origin =
                    draft.part.filter(|_| !goes_on).map(|part| first.assembled(part)).into_raw();
            }
            return Vec::from_iter(chunk(first, answer.candidate, (role, draft.encode())));
        };
        draft = self.position(first, place, role).apply(draft);
        let mut frames = Vec::new();
        // Assembling the block, or copying its text, for every value would be quadratic.
        if self.open_block.replace(place).is_none() {
            draft.origin =
                draft.part.map(|part| first.assembled(part).remove("content")).into_raw();
            self.blocks[draft.index] = Block::Written(draft.origin.clone());
            frames = blocks.open(&draft);
        } else if let Block::Written(origin) = &self.blocks[draft.index] {
            draft.origin = origin.clone();
        }
        frames.extend(blocks.grow(&draft, text));
        frames
    }

    /// Writes the rest of a live call once it is settled, so that what follows it can leave.
    pub fn close_settled_call(&mut self, first: &Reply, out: &mut Vec<Outgoing<'_>>) {
        let is_whole = |place: usize| {
            let (state, (.., text)) =
                (self.answer_states.get(place), self.answer_states.content(first, place));
            state.is_replaced() && state.grown.as_ref().is_some_and(|grown| text.starts_with(grown))
        };
        if self.live_call.is_some_and(is_whole) {
            self.close_live(first, out);
        }
    }

    /// Writes the rest of the open block, or of the live call.
    pub fn close_live(&mut self, first: &Reply, out: &mut Vec<Outgoing<'_>>) {
        let call = self.live_call.take();
        if let Some((place, blocks)) = self.open_block.zip(first.blocks()) {
            self.write_block(first, place, blocks, out);
        } else if let Some(place) = call {
            let rest = self.write_part(first, place);
            out.extend(chunk(first, first.answers()[place].candidate, rest).map(Outgoing::New));
        }
    }
}

fn chunk(first: &Reply, candidate: usize, part: (Role, Raw)) -> Option<Raw> {
    let edit = CandidateEdit { parts: Some(vec![part]), ..CandidateEdit::default() };
    first.chunk(candidate, edit)
}
