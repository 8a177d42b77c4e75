//! Cuts prose short or adds to it, where its start may have left as it came.

use super::Editor;
use crate::{
    Reply,
    relay::{Settled, answer_states::Position},
};

impl Editor {
    /// Turns a `Settled::Prose` into what is still to be written at `place`.
    pub(super) fn resolve_prose(&mut self, first: &Reply, place: usize) {
        let (text, state) = (&first.answers()[place].text, self.answer_states.get_mut(place));
        let Some(Settled::Prose { keep, more }) = state.settled.clone() else { return };
        let last = state.last_piece;
        let left = last.map_or(0, |piece| piece.text_end);
        let kept = &text[..keep.clamp(left, text.len())];
        let gap = if kept.trim().is_empty() || more.is_empty() { "" } else { "\n\n" };
        let new = [kept, gap, &more].concat();

        // A block that the app has seen open must be closed, with all the text that is in it.
        let open = last.filter(|piece| {
            let part = first.part(piece.part);
            first.blocks().is_some() && (part.open || part.pieces.last() != Some(piece.number))
        });
        let open = open.map(|piece| piece.part);
        let shown = open.map(|part| first.part(part).text.clone()).filter(|own| !own.is_empty());
        let start = shown.map_or(left, |own| own.start.min(left));
        state.settled = Some(match &new[start..] {
            _ if new == *text => Settled::AsItCame,
            "" if open.is_none() && (last.is_some() || !first.is_tied_to_reasoning(place)) => {
                Settled::Dropped
            }
            rest => Settled::Replaced(rest.to_owned()),
        });
        state.left &= new == *text;
        if let Some(part) = open.filter(|_| new != *text) {
            state.grown = Some(text[start..left].to_owned());
            let index = self.indexes[&part];
            state.position = Some(Position { index, part: Some(part), ..Position::default() });
            self.open_block = Some(place);
        }
    }
}
