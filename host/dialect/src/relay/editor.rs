//! Turns the first reply's frames into the app's, with settled answers in their places.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Settled,
    answer_states::AnswerStates,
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
    /// For each candidate, the places that are left out, in order.
    left_out: BTreeMap<usize, Vec<usize>>,
}

enum Block {
    Kept(usize),
    Written(Raw),
}

impl Editor {
    pub fn new(first: &Reply) -> Self {
        Self { is_editing: first.request.hides_tool(), ..Self::default() }
    }

    pub fn settle(&mut self, place: usize, settled: Settled) {
        let place = self.answer_states.get_mut(place);
        place.settled = Some(settled);
        self.is_editing |= place.is_replaced() || place.is_left_out();
    }

    /// From now on the text at `place` leaves through [`Self::grow`]. Gives what has left of it.
    pub fn go_live(&mut self, first: &Reply, place: usize) -> &mut String {
        self.new_texts.insert(first.answers()[place].candidate);
        self.is_editing = true;
        self.answer_states.get_mut(place).grown.get_or_insert_default()
    }

    pub fn grow(&mut self, first: &Reply, place: usize, text: &str, out: &mut Vec<Outgoing<'_>>) {
        self.go_live(first, place).push_str(text);
        let candidate = first.answers()[place].candidate;
        let mut draft = Draft::new(first, candidate, Role::Text, "", text);
        let Some(blocks) = first.blocks() else {
            let parts = Some(vec![(Role::Text, draft.encode())]);
            let edit = CandidateEdit { parts, ..CandidateEdit::default() };
            return out.extend(first.chunk(candidate, edit).map(Outgoing::New));
        };
        let (index, origin) = self.position(first, place, Role::Text);
        draft.part = origin;
        // Assembling the block, or copying its text, for every value would be quadratic.
        let origin = origin.map(|part| Json::new(&first.part(part).block));
        (draft.index, draft.origin) = (index, self.live_origin(index, origin));
        if self.open_block.replace(place).is_none() {
            out.extend(blocks.open(&draft).into_iter().map(Outgoing::New));
        }
        out.extend(blocks.grow(&draft, text).map(Outgoing::New));
    }

    /// The ids of a live block, read once and kept in its place until it is written.
    fn live_origin(&mut self, index: usize, block: Option<Json<'_>>) -> Raw {
        match &self.blocks[index] {
            Block::Written(origin) if self.open_block.is_some() => origin.clone(),
            _ => {
                let origin = block.map(|block| block.remove("content")).into_raw();
                self.blocks[index] = Block::Written(origin.clone());
                origin
            }
        }
    }

    /// Decides which texts must be written anew, now that every answer is as it will stay.
    pub fn conclude(&mut self, first: &Reply, joins_text: bool) {
        // The last event that shapegate made for it lacks its list of blocks.
        self.is_editing |= first.all.generation_error.is_some();
        for (number, candidate) in first.all.candidates.iter().enumerate() {
            let left_out = self.answer_states.of(first, number).filter(|(_, it)| it.is_left_out());
            let left_out: Vec<_> = left_out.map(|(place, _)| place).collect();
            self.left_out.extend((!left_out.is_empty()).then_some((number, left_out)));
            let Some(text) = candidate.text else { continue };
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

    pub fn close_live_block(&mut self, first: &Reply, out: &mut Vec<Outgoing<'_>>) {
        if let Some((place, blocks)) = self.open_block.zip(first.blocks()) {
            self.write_block(first, place, blocks, out);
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
        let frame = &first.all.frames[number];
        let pieces = first.all.pieces_in(frame);
        if let ([piece], Some(blocks)) = (pieces, first.blocks())
            && piece.raw.len() == frame.data.len()
        {
            return self.edit_block_frame(first, frame, blocks, out);
        }
        if frame.data.is_empty() || !self.is_editing && !usage.exists() {
            for piece in pieces {
                self.keep(first, piece.part);
            }
            return out.push(Outgoing::Kept(frame));
        }
        let mut candidates = self.replace_pieces(first, frame);
        for &candidate in &frame.finishes {
            if first.all.candidates[candidate].finish_frame == Some(number) {
                self.finish(
                    first,
                    number,
                    candidate,
                    candidates.entry(candidate).or_default(),
                    out,
                );
            }
        }
        let (streamed, request) = (first.is_stream(), &first.request);
        let edit = Edit { streamed, request, usage, candidates, new_texts: &self.new_texts };
        let data = Json::new(&frame.data);
        let rewritten = first.request.dialect().rewrite(data, &edit);
        out.extend(rewritten.map(|new| {
            if new.json() == data { Outgoing::Kept(frame) } else { Outgoing::New(new) }
        }));
    }

    fn edit_block_frame<'a>(
        &mut self,
        first: &Reply,
        frame: &'a Frame,
        blocks: &dyn Blocks,
        out: &mut Vec<Outgoing<'a>>,
    ) {
        let (piece, part) = (frame.pieces.start, first.all.pieces[frame.pieces.start].part);
        match self.answer_states.lifted(first, part) {
            Some(place) if self.is_written_at(first, piece, place) => {
                self.write_block(first, place, blocks, out)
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
                if *is_withdrawn && pieces.last() == Some(&piece) {
                    self.blocks.pop_if(|last| matches!(last, Block::Kept(kept) if *kept == part));
                }
            }
        }
    }

    /// The new pieces of each candidate that has a lifted one in `frame`.
    fn replace_pieces(&mut self, first: &Reply, frame: &Frame) -> BTreeMap<usize, CandidateEdit> {
        let (mut lists, mut changed) = (BTreeMap::<usize, Vec<_>>::new(), BTreeSet::new());
        for (number, piece) in frame.pieces.clone().zip(first.all.pieces_in(frame)) {
            let candidate = first.part(piece.part).candidate;
            let list = lists.entry(candidate).or_default();
            if let Some(place) = self.answer_states.lifted(first, piece.part) {
                changed.insert(candidate);
                if self.is_written_at(first, number, place) {
                    list.push(self.write_part(first, place));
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

    /// A piece of a call with a lower index, if calls before it are left out of a stream that counts calls.
    fn renumbered(&self, first: &Reply, part: usize, piece: Json<'_>) -> Option<Raw> {
        let Part { candidate, place, .. } = first.part(part);
        let before = self.left_out.get(candidate)?.partition_point(|&out| Some(out) < *place);
        let index = piece.get("index").count()?.checked_sub(before)?;
        (before > 0 && first.is_stream()).then(|| piece.set("index", index))
    }

    /// Writes the answers that had no piece left to stand in, and mends the ending.
    fn finish(
        &mut self,
        first: &Reply,
        frame: usize,
        candidate: usize,
        edit: &mut CandidateEdit,
        out: &mut Vec<Outgoing<'_>>,
    ) {
        let due = self.answer_states.of(first, candidate).filter(|(_, place)| place.is_due());
        let due: Vec<_> = due.map(|(number, _)| number).collect();
        // No block can come before the frame that starts the stream.
        let is_head = first.all.candidates[candidate].first_frame == Some(frame);
        match first.blocks().filter(|_| !is_head) {
            Some(blocks) if self.is_editing => {
                due.into_iter().for_each(|place| self.write_block(first, place, blocks, out));
                edit.parts = (!first.all.repeats_nothing).then(|| self.all_blocks(first));
            }
            None if !due.is_empty() => {
                let pieces = first.all.pieces_in(&first.all.frames[frame]).iter();
                let own = pieces.filter(|piece| first.part(piece.part).candidate == candidate);
                let parts =
                    edit.parts.get_or_insert_with(|| own.map(|piece| kept(first, piece)).collect());
                parts.extend(due.into_iter().map(|place| self.write_part(first, place)));
            }
            _ => {}
        }
        edit.is_cut_off = self.left_out.contains_key(&candidate);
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
    fn is_written_at(&self, first: &Reply, piece: usize, place: usize) -> bool {
        let part = first.part(first.all.pieces[piece].part);
        let last_text = first.all.candidates[part.candidate].text_parts.last();
        let anchor = match part.is_text {
            true => last_text.and_then(|&last| first.part(last).pieces.last()),
            false => part.pieces.first(),
        };
        let place = self.answer_states.get(place);
        anchor == Some(&piece) && place.is_due() && place.grown.is_none()
    }

    /// The index of what is written at `place`, and the part that it stands for.
    fn position(&mut self, first: &Reply, place: usize, role: Role) -> (usize, Option<usize>) {
        let candidate = &first.all.candidates[first.answers()[place].candidate];
        *self.answer_states.get_mut(place).position.get_or_insert_with(|| {
            let call =
                candidate.calls.binary_search_by_key(&Some(place), |&call| first.part(call).place);
            let origin = match role {
                Role::Text => candidate
                    .text_parts
                    .iter()
                    .copied()
                    .rfind(|&part| first.part(part).role == role),
                _ => call.ok().map(|call| candidate.calls[call]),
            };
            if first.blocks().is_none() {
                return (call.unwrap_or(candidate.calls.len()), origin);
            }
            self.blocks.push(Block::Written(Raw::default()));
            (self.blocks.len() - 1, origin)
        })
    }

    /// What is written at `place`, and how much of its text has left already.
    fn draft<'a>(&'a mut self, first: &'a Reply, place: usize) -> (Draft<'a>, usize) {
        self.answer_states.get_mut(place).written = true;
        let (index, part) = self.position(first, place, self.answer_states.content(first, place).0);
        let (role, name, text) = self.answer_states.content(first, place);
        let role = part.map_or(role, |part| first.part(part).role);
        let draft = Draft::new(first, first.answers()[place].candidate, role, name, text);
        let own = part.map(|part| {
            let own = first.assembled(part);
            self.renumbered(first, part, own.json()).unwrap_or(own)
        });
        let origin = self.answer_states.get(place).adopted.clone().or(own).into_raw();
        (
            Draft { index, part, origin, ..draft },
            self.answer_states.get(place).grown.as_ref().map_or(0, String::len),
        )
    }

    fn write_part(&mut self, first: &Reply, place: usize) -> (Role, Raw) {
        let (mut draft, grown) = self.draft(first, place);
        draft.text.to_mut().replace_range(..grown, "");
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

fn kept(first: &Reply, piece: &Piece) -> (Role, Raw) {
    (first.part(piece.part).role, Json::new(&piece.raw).into_raw())
}
