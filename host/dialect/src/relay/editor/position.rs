//! Where each written answer stands, and how the calls of a stream are numbered.

use super::{Block, Editor};
use crate::{
    Reply,
    json::{Json, Raw},
    relay::answer_states::{Position, SentPiece},
    reply::{Draft, Part, Piece, Role},
};

impl Editor {
    /// Notes a piece of a stream that is about to leave, unless its answer is written anew.
    pub(super) fn note_leaving(&mut self, first: &Reply, number: usize, piece: &Piece) {
        let (part, place) = (first.part(piece.part), first.all.place(piece.part));
        let Some(place) = place.filter(|&place| !self.answer_states.get(place).is_lifted()) else {
            return;
        };
        if part.is_text {
            self.answer_states.get_mut(place).last_piece =
                Some(SentPiece { number, part: piece.part, text_end: piece.text_end });
        } else if part.pieces.first() == Some(number) {
            self.take_number(first, part.candidate, Some(piece.part));
        }
    }

    /// A piece of a call with a lower index, if calls before it are gone from a stream that counts calls.
    pub(super) fn renumbered(&self, first: &Reply, part: usize, piece: Json<'_>) -> Option<Raw> {
        let before = self.gone_before(first.part(part)).filter(|_| first.is_stream())?;
        Some(piece.set("index", piece.get("index").count()?.checked_sub(before)?))
    }

    fn gone_before(&self, part: &Part) -> Option<usize> {
        let before =
            self.gone.get(&part.candidate)?.partition_point(|&gone| Some(gone) < part.place);
        (before > 0 && !part.is_text).then_some(before)
    }

    /// A call keeps the number that the upstream gave it, unless that is missing or taken.
    fn take_number(&mut self, first: &Reply, candidate: usize, part: Option<usize>) -> usize {
        let own = part.map(|part| first.part(part)).and_then(|part| {
            let stated = Json::new(&part.block).get("index").count()?;
            stated.checked_sub(self.gone_before(part).unwrap_or(0))
        });
        let free = self.free_numbers.entry(candidate).or_default();
        let number = own.unwrap_or(0).max(*free);
        *free = number.saturating_add(1);
        number
    }

    pub(super) fn position(&mut self, first: &Reply, place: usize, role: Role) -> Position {
        if let Some(known) = self.answer_states.get(place).position {
            return known;
        }
        let candidate = first.answers()[place].candidate;
        let part = match role {
            // A block that has left is closed, and cannot be stood for.
            Role::Text => (first.all.candidates[candidate].text_parts.iter().copied())
                .rfind(|&part| first.part(part).role == role)
                .filter(|part| first.blocks().is_none() || !self.indexes.contains_key(part)),
            _ => first.call_at(place),
        };
        let call_number = role.is_call().then(|| self.take_number(first, candidate, part));
        let index = match first.blocks() {
            // It only sets new ids apart.
            None => place,
            Some(_) => {
                self.blocks.push(Block::Written(Raw::default()));
                self.blocks.len() - 1
            }
        };
        let position = Position { index, part, call_number, nth_new: self.new_blocks };
        self.new_blocks += usize::from(part.is_none());
        *self.answer_states.get_mut(place).position.insert(position)
    }

    /// What is written at `place`, and how much of its text has left already.
    pub(super) fn draft<'a>(&'a mut self, first: &'a Reply, place: usize) -> (Draft<'a>, usize) {
        self.answer_states.get_mut(place).written = true;
        let position = self.position(first, place, self.answer_states.content(first, place).0);
        let (state, (role, name, text)) =
            (self.answer_states.get(place), self.answer_states.content(first, place));
        let own = || position.part.map(|part| (first.part(part).role, first.assembled(part)));
        let (role, origin) = state.adopted.clone().or_else(own).unwrap_or((role, Raw::default()));
        let draft = Draft {
            origin,
            ..Draft::new(first, first.answers()[place].candidate, role, name, text)
        };
        (position.apply(draft), state.grown.as_ref().map_or(0, String::len))
    }
}

impl Position {
    pub(super) fn apply(self, draft: Draft<'_>) -> Draft<'_> {
        let Self { index, part, call_number, nth_new } = self;
        Draft { index, part, call_number, nth_new, ..draft }
    }
}
