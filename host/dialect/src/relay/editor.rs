//! Turns the first reply's frames into the app's, with settled answers in their places.

mod live;
mod position;
mod prose;
mod stencil;

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use self::stencil::Stencil;
use super::{
    Settled,
    answer_states::{AnswerState, AnswerStates},
    edit::{CandidateEdit, Edit},
    writer::Outgoing,
};
use crate::{
    Reply,
    dialect::{Blocks, Stream},
    json::{Json, Raw, ToJson},
    reply::{Draft, Frame, Part, Piece, Role},
};

#[derive(Default)]
pub struct Editor {
    pub answer_states: AnswerStates,
    /// Whether any frame may have to change.
    pub is_editing: bool,
    /// The live answer whose block is open. Nothing else leaves until it closes.
    pub open_block: Option<usize>,
    /// The candidates whose text is lifted.
    new_texts: BTreeSet<usize>,
    /// The blocks that have left, in order.
    blocks: Vec<Block>,
    /// The index under which each part that is kept has left.
    indexes: BTreeMap<usize, usize>,
    /// For each candidate, the places of the calls that it goes without, in order.
    gone: BTreeMap<usize, Vec<usize>>,
    /// For each candidate, the lowest number that no call of the app's stream has.
    free_numbers: BTreeMap<usize, usize>,
    /// How many blocks have been written that stand for no part.
    new_blocks: usize,
    /// The call whose start has left through [`Self::grow`], and whose rest has not.
    live_call: Option<usize>,
    /// The frame of the latest live answer, by its place, from its second piece on.
    stencil: Option<(usize, Option<Stencil>)>,
    /// How much text has left through [`Self::grow`].
    grown_bytes: usize,
}

enum Block {
    Kept(usize),
    Written(Raw),
}

impl Editor {
    pub fn new(first: &Reply) -> Self {
        Self { is_editing: first.request.hides_tool(), ..Self::default() }
    }

    pub fn held_bytes(&self) -> usize {
        let block = size_of::<Block>() + 2 * size_of::<(usize, usize)>();
        self.grown_bytes + self.blocks.capacity() * block + self.answer_states.held_bytes()
    }

    pub fn settle(&mut self, place: usize, settled: Settled) {
        let place = self.answer_states.get_mut(place);
        place.settled = Some(settled);
        self.is_editing |= place.is_replaced() || place.is_gone();
    }

    /// Decides which texts must be written anew, now that every answer is as it will stay.
    pub fn conclude(&mut self, first: &Reply, joins_text: bool) {
        // The last event that shapegate made for it lacks its list of blocks.
        self.is_editing |= first.all.generation_error.is_some();
        for (number, candidate) in first.all.candidates.iter().enumerate() {
            let places = candidate.calls.iter().filter_map(|&call| first.part(call).place);
            let gone: Vec<_> =
                places.filter(|&place| self.answer_states.get(place).is_gone()).collect();
            self.gone.extend((!gone.is_empty()).then_some((number, gone)));
            let Some(text) = candidate.text else { continue };
            self.resolve_prose(first, text);
            // SDKs parse each block of text by itself, and each copy of it.
            let is_scattered = joins_text
                && (candidate.text_parts.len() > 1 || candidate.has_two_texts)
                && matches!(first.wire().stream, Stream::Blocks(_))
                && self.answer_states.get(text).settled.is_some()
                && Json::new(first.answers()[text].text.as_bytes()).is_valid();
            if is_scattered || first.request.hides_tool() && !candidate.calls.is_empty() {
                (self.answer_states.get_mut(text).rewrapped, self.is_editing) = (true, true);
            }
            self.new_texts.extend(self.answer_states.get(text).is_lifted().then_some(number));
        }
    }

    /// `usage` is what this frame is to state, if that is new.
    pub fn edit<'a>(
        &mut self,
        first: &'a Reply,
        number: usize,
        usage: Json<'_>,
        out: &mut Vec<Outgoing<'a>>,
    ) {
        let frame = first.all.frames.get(number).expect("only frames that have left are let go");
        if first.is_stream() {
            frame.numbered_pieces().for_each(|(at, piece)| self.note_leaving(first, at, piece));
        }
        if let ([piece], Some(blocks)) = (&frame.pieces[..], first.blocks())
            && piece.raw.len() == frame.data.len()
        {
            return self.edit_block_frame(first, frame, blocks, out);
        }
        if frame.data.is_empty() || !self.is_editing && !usage.exists() {
            for piece in &frame.pieces {
                self.keep(first, piece.part);
            }
            return out.push(Outgoing::Kept(frame));
        }
        let mut candidates = self.replace_pieces(first, &frame);
        for &candidate in &frame.finishes {
            if first.all.candidates[candidate].finish_frame == Some(number) {
                self.finish(
                    first,
                    (number, &frame),
                    candidate,
                    candidates.entry(candidate).or_default(),
                    out,
                );
            }
        }
        let (streamed, request) = (first.is_stream(), &first.request);
        let edit = Edit { streamed, request, usage, candidates, new_texts: &self.new_texts };
        let rewritten = first.request.dialect().rewrite(Json::new(&frame.data), &edit);
        out.extend(rewritten.map(|new| {
            if new.json() == Json::new(&frame.data) {
                Outgoing::Kept(frame)
            } else {
                Outgoing::New(new)
            }
        }));
    }

    fn edit_block_frame<'a>(
        &mut self,
        first: &Reply,
        frame: Cow<'a, Frame>,
        blocks: &dyn Blocks,
        out: &mut Vec<Outgoing<'a>>,
    ) {
        let (piece, part) = (frame.first_piece, frame.pieces[0].part);
        match self.answer_states.lifted(first, part) {
            Some(place) if self.is_written_at(first, piece, part, place) => {
                self.write_block(first, place, blocks, out)
            }
            Some(_) if first.part(part).pieces.first() == Some(piece) => {
                let Some(empty) = emptied(first, part) else { return };
                let draft = Draft { index: self.blocks.len(), ..empty };
                out.extend(
                    [blocks.open(&draft), blocks.close(&draft)]
                        .concat()
                        .into_iter()
                        .map(Outgoing::New),
                );
                self.blocks.push(Block::Written(draft.origin));
            }
            Some(_) => {}
            None if self.drops(first, part) => {}
            None => {
                let (index, data) = (self.keep(first, part), Json::new(&frame.data));
                let is_moved =
                    |key| self.is_editing && data.get(key).count().is_some_and(|own| own != index);
                let moved = match blocks.index_key() {
                    Some(key) => is_moved(key).then(|| data.set(key, index)),
                    None => self.renumbered(first, part, data),
                };
                out.push(moved.map_or(Outgoing::Kept(frame), Outgoing::New));
                let Part { is_withdrawn, pieces, .. } = first.part(part);
                if *is_withdrawn && pieces.last() == Some(piece) {
                    self.blocks.pop_if(|last| matches!(last, Block::Kept(kept) if *kept == part));
                }
            }
        }
    }

    /// The new pieces of each candidate that has a lifted one in `frame`.
    fn replace_pieces(&mut self, first: &Reply, frame: &Frame) -> BTreeMap<usize, CandidateEdit> {
        let (mut lists, mut changed) = (BTreeMap::<usize, Vec<_>>::new(), BTreeSet::new());
        for (number, piece) in frame.numbered_pieces() {
            let candidate = first.part(piece.part).candidate;
            let list = lists.entry(candidate).or_default();
            if let Some(place) = self.answer_states.lifted(first, piece.part) {
                changed.insert(candidate);
                if self.is_written_at(first, number, piece.part, place) {
                    list.push(self.write_part(first, place));
                } else {
                    list.extend(emptied(first, piece.part).map(|empty| (empty.role, empty.origin)));
                }
            } else {
                self.keep(first, piece.part);
                let (role, raw) = kept(first, piece);
                let renumbered = self.renumbered(first, piece.part, raw.json());
                changed.extend(renumbered.is_some().then_some(candidate));
                list.push((role, renumbered.unwrap_or(raw)));
            }
        }
        let lists = lists.into_iter().filter(|(candidate, _)| changed.contains(candidate));
        lists
            .map(|(candidate, list)| {
                (candidate, CandidateEdit { parts: Some(list), ..CandidateEdit::default() })
            })
            .collect()
    }

    /// Writes the answers that had no piece left to stand in, and mends the ending.
    fn finish(
        &mut self,
        first: &Reply,
        (number, frame): (usize, &Frame),
        candidate: usize,
        edit: &mut CandidateEdit,
        out: &mut Vec<Outgoing<'_>>,
    ) {
        let due = self.answer_states.of(first, candidate).filter(|(_, place)| place.is_due());
        let due: Vec<_> = due.map(|(number, _)| number).collect();
        // No block can come before the frame that starts the stream.
        let is_head = first.all.candidates[candidate].first_frame == Some(number);
        match first.blocks().filter(|_| !is_head) {
            Some(blocks) if self.is_editing => {
                due.into_iter().for_each(|place| self.write_block(first, place, blocks, out));
                edit.parts = (!first.all.repeats_nothing).then(|| self.all_blocks(first));
            }
            None if !due.is_empty() => {
                let pieces = frame.pieces.iter();
                let own = pieces.filter(|piece| first.part(piece.part).candidate == candidate);
                let parts =
                    edit.parts.get_or_insert_with(|| own.map(|piece| kept(first, piece)).collect());
                parts.extend(due.into_iter().map(|place| self.write_part(first, place)));
            }
            _ => {}
        }
        let text =
            first.all.candidates[candidate].text.filter(|_| self.new_texts.contains(&candidate));
        if let Some((Role::Text, _, text)) = text.map(|at| self.answer_states.content(first, at)) {
            edit.final_text = text.into();
        }
        let is_left_out =
            |(_, it): (usize, &AnswerState)| matches!(it.settled, Some(Settled::LeftOut));
        edit.is_cut_off = self.answer_states.of(first, candidate).any(is_left_out);
        edit.ends_with_calls =
            self.answer_states.new_ending(first, candidate).filter(|_| !edit.is_cut_off);
    }

    /// The list of blocks that some streams repeat at their end. Those that are kept are `Other`.
    fn all_blocks(&mut self, first: &Reply) -> Vec<(Role, Raw)> {
        for part in 0..first.all.parts.len() {
            if self.answer_states.lifted(first, part).is_none() && !self.drops(first, part) {
                self.keep(first, part);
            }
        }
        let whole = |block: &Block| match block {
            Block::Kept(part) => match Draft::as_it_came(first, *part) {
                // Its annotations still hold.
                text if text.role == Role::Text && !first.part(*part).open => {
                    (Role::Other, text.origin_or(|| text.encode()))
                }
                other => (Role::Other, other.encode()),
            },
            Block::Written(written) => (Role::Text, written.clone()),
        };
        self.blocks.iter().map(whole).collect()
    }

    fn drops(&self, first: &Reply, part: usize) -> bool {
        first.part(part).is_void && !self.indexes.contains_key(&part)
    }

    /// Notes that a piece of `part` leaves as it came, and gives its block's index.
    fn keep(&mut self, first: &Reply, part: usize) -> usize {
        if !first.is_stream() {
            return part;
        }
        if let Some(place) = first.all.place(part) {
            self.answer_states.get_mut(place).left = true;
        }
        *self.indexes.entry(part).or_insert_with(|| {
            self.blocks.push(Block::Kept(part));
            self.blocks.len() - 1
        })
    }

    /// A call stands where it began. Text stands where it ended, after all that led up to it,
    /// unless it is live and may still grow.
    fn is_written_at(&self, first: &Reply, piece: usize, part: usize, place: usize) -> bool {
        let part = first.part(part);
        let last_text = first.all.candidates[part.candidate].text_parts.last();
        let anchor = match part.is_text || part.is_draft {
            true => last_text.and_then(|&last| first.part(last).pieces.last()),
            false => part.pieces.first(),
        };
        let place = self.answer_states.get(place);
        anchor == Some(piece) && place.is_due() && place.grown.is_none()
    }

    fn write_part(&mut self, first: &Reply, place: usize) -> (Role, Raw) {
        let (mut draft, grown) = self.draft(first, place);
        draft.text.to_mut().replace_range(..grown, "");
        draft.goes_on = grown > 0;
        (draft.role, draft.encode())
    }

    fn write_block(
        &mut self,
        first: &Reply,
        place: usize,
        blocks: &dyn Blocks,
        out: &mut Vec<Outgoing<'_>>,
    ) {
        let is_open = self.open_block.take().is_some();
        let (draft, grown) = self.draft(first, place);
        let opening = if is_open { Vec::new() } else { blocks.open(&draft) };
        let rest = Some(&draft.text[grown..]).filter(|rest| !rest.is_empty());
        let frames = opening.into_iter().chain(rest.and_then(|rest| blocks.grow(&draft, rest)));
        out.extend(frames.chain(blocks.close(&draft)).map(Outgoing::New));
        let (index, block) = (draft.index, draft.encode());
        self.blocks[index] = Block::Written(block);
    }
}

/// What stays of a message whose text has gone to a later one, if the reasoning before it needs it.
fn emptied(first: &Reply, id: usize) -> Option<Draft<'_>> {
    let part = first.part(id);
    let is_last = first.all.candidates[part.candidate].text_parts.last() == Some(&id);
    ((part.is_draft || part.role == Role::Text && !is_last) && first.is_tied(id)).then(|| Draft {
        origin: first.assembled(id).set("content", Json::EMPTY_LIST),
        ..Draft::new(first, part.candidate, Role::Other, "", "")
    })
}

fn kept(first: &Reply, piece: &Piece) -> (Role, Raw) {
    (first.part(piece.part).role, Json::new(&piece.raw).into_raw())
}
