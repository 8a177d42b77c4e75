//! Finds, in a re-ask's reply, the answer for each slot that is still open.

use serde_json::Value;
use shapegate_answer::Violation;
use shapegate_dialect::{Kind, Reply};

use super::Slot;

/// The index of a slot, with the place of its answer or why there is none.
pub type Pairs = Vec<(usize, Result<usize, Violation>)>;

pub fn pair(slots: &[Slot], candidate: usize, first: &Reply, again: &Reply) -> Pairs {
    let open =
        slots.iter().enumerate().filter(|(_, slot)| slot.candidate == candidate && slot.is_open());
    let places = |wanted: &dyn Fn(&Kind) -> bool| -> Vec<usize> {
        again
            .answers()
            .iter()
            .enumerate()
            .filter(|(_, answer)| wanted(&answer.kind))
            .map(|(place, _)| place)
            .collect()
    };
    let calls = places(&|kind| matches!(kind, Kind::Call(_)));
    let find = |slot: &Slot| match &slot.kind {
        Kind::Text => (places(&|kind| *kind == Kind::Text)
            .first()
            .copied()
            .filter(|_| calls.is_empty()))
        .ok_or_else(|| {
            Violation::new("", "empty", "the answer must be the text of the reply, not a tool call")
        }),
        Kind::MissingCall => (calls.first().copied().filter(|_| calls.len() == 1))
            .ok_or_else(|| Violation::new("", "missing-call", "exactly one tool call is required")),
        Kind::Call(tool) => {
            let set: Vec<_> = slots
                .iter()
                .filter(|other| other.candidate == candidate && other.kind == slot.kind)
                .collect();
            pair_call(slot, &set, &places(&|kind| *kind == slot.kind), first, again).ok_or_else(
                || {
                    let message = format!(
                        "exactly {} call(s) of {tool} are required, in the same order as before",
                        set.len()
                    );
                    Violation::new("", "missing-call", message)
                },
            )
        }
    };
    open.map(|(index, slot)| (index, find(slot))).collect()
}

/// `set` has the first reply's calls of one tool, and `places` the re-ask's. A call that repeats
/// a good one must never take a failed one's place: it would run twice, and the other not at all.
fn pair_call(
    slot: &Slot,
    set: &[&Slot],
    places: &[usize],
    first: &Reply,
    again: &Reply,
) -> Option<usize> {
    let parse = |text: &str| serde_json::from_str::<Value>(text).ok();
    let repeats = |good: &Slot, place: usize| {
        let said = Some(first.answers()[good.place].text.as_str());
        let call = parse(&again.answers()[place].text);
        call.is_some()
            && [said, good.replacement.as_deref()]
                .into_iter()
                .flatten()
                .any(|text| parse(text) == call)
    };
    let (open, good): (Vec<&Slot>, Vec<&Slot>) = set.iter().partition(|slot| slot.is_open());
    let among = |slots: &[&Slot]| slots.iter().position(|other| other.place == slot.place);

    let new: Vec<_> = places
        .iter()
        .copied()
        .filter(|place| !good.iter().any(|good| repeats(good, *place)))
        .collect();
    if new.len() == open.len() {
        return Some(new[among(&open)?]);
    }
    // The whole set again, with a good call reworded.
    let place = *places.get(among(set)?).filter(|_| places.len() == set.len())?;
    new.contains(&place).then_some(place)
}
