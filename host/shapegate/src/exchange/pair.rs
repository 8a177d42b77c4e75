//! Finds, in a re-ask's reply, the answer for each slot that is still open.
//!
//! A call that repeats a good one must never take a failed one's place: it would run twice, and
//! the other not at all. Where it is not clear which call is which, the attempt has failed.

use std::{cmp::Ordering, collections::HashSet};

use indexmap::IndexMap;
use serde_json::Value;
use shapegate_answer::Violation;
use shapegate_dialect::{Kind, ToolChoice};

use super::{Exchange, Slot};

/// The index of a slot, with the place of its answer or why there is none.
pub type Pairs = Vec<(usize, Result<usize, Violation>)>;

impl Exchange {
    pub(super) fn pair(&self, candidate: usize) -> Pairs {
        let answers = self.latest().answers();
        let mut sets = IndexMap::<&str, (Vec<usize>, Vec<usize>)>::new();
        let mut pairs = Pairs::new();
        let calls: Vec<_> = (0..answers.len())
            .filter(|place| matches!(answers[*place].kind, Kind::Call(_)))
            .collect();

        for (index, slot) in
            self.slots.iter().enumerate().filter(|(_, slot)| slot.candidate == candidate)
        {
            match &slot.kind {
                Kind::Call(tool) => sets.entry(tool).or_default().0.push(index),
                _ if !slot.is_open() => {}
                Kind::Text => {
                    let text = answers
                        .iter()
                        .position(|answer| answer.kind == Kind::Text)
                        .filter(|_| calls.is_empty());
                    let wanted = || {
                        Violation::new(
                            "",
                            "empty",
                            "the answer must be the reply's text, not a tool call",
                        )
                    };
                    pairs.push((index, text.ok_or_else(wanted)));
                }
                Kind::MissingCall => pairs.push((index, self.demanded_call(&calls))),
            }
        }
        for place in calls {
            if let Kind::Call(tool) = &answers[place].kind {
                sets.entry(tool).and_modify(|(_, places)| places.push(place));
            }
        }
        for (tool, (set, places)) in sets {
            let open = set.iter().filter(|index| self.slots[**index].is_open());
            let found = self.pair_calls(&set, &places);
            pairs.extend(open.enumerate().map(|(nth, index)| {
                (
                    *index,
                    found
                        .as_ref()
                        .map(|places| places[nth])
                        .ok_or_else(|| missing_calls(tool, set.len())),
                )
            }));
        }
        pairs
    }

    fn demanded_call(&self, calls: &[usize]) -> Result<usize, Violation> {
        let wanted = |what: &str| {
            Err(Violation::new(
                "",
                "missing-call",
                format!("exactly one call of {what} is required"),
            ))
        };
        match (calls, &self.request.ask().tool_choice) {
            ([call], ToolChoice::Forced(tool))
                if self.latest().answers()[*call].kind == Kind::Call(tool.clone()) =>
            {
                Ok(*call)
            }
            (_, ToolChoice::Forced(tool)) => wanted(tool),
            ([call], _) => Ok(*call),
            _ => wanted("a tool"),
        }
    }

    /// `set` has the slots of one tool, and `places` the re-ask's calls of it. Returns a place for
    /// each open slot.
    fn pair_calls(&self, set: &[usize], places: &[usize]) -> Option<Vec<usize>> {
        let set: Vec<_> = set.iter().map(|index| &self.slots[*index]).collect();
        let (open, good): (Vec<&Slot>, Vec<&Slot>) = set.iter().partition(|slot| slot.is_open());
        let said = |slot: &Slot| self.replies[0].answers()[slot.place].text.as_str();
        let calls: Vec<_> = places
            .iter()
            .map(|place| (*place, arguments(&self.latest().answers()[*place].text)))
            .collect();

        let spellings = |slot: &Slot| [arguments(said(slot)), arguments(self.delivered(slot))];
        let repeats: HashSet<_> = good.iter().flat_map(|slot| spellings(slot)).collect();
        let made: HashSet<_> = calls.iter().map(|(_, call)| call).collect();
        // A good call that did not come back as it was may have come back reworded.
        let absent = good
            .iter()
            .map(|slot| spellings(slot))
            .filter(|both| !both.iter().any(|call| made.contains(call)));
        let of_good: HashSet<_> = absent.flatten().flatten().collect();
        let of_failed: HashSet<_> = open.iter().flat_map(|slot| arguments(said(slot))).collect();
        // Greater for a call that is more like a good one than like a failed one.
        let leaning = |call: &Vec<String>| {
            let shared = |members: &HashSet<String>| {
                call.iter().filter(|member| members.contains(*member)).count()
            };
            if repeats.contains(call) {
                Ordering::Greater
            } else {
                shared(&of_good).cmp(&shared(&of_failed))
            }
        };

        let new: Vec<_> = calls
            .iter()
            .filter(|(_, call)| leaning(call).is_le())
            .map(|(place, _)| *place)
            .collect();
        if new.len() == open.len() {
            return Some(new);
        }
        // The whole set again, with no sign that its order has changed.
        let in_place = |(slot, (_, call)): (&&Slot, &(usize, Vec<String>))| {
            if slot.is_open() { leaning(call).is_le() } else { leaning(call).is_ge() }
        };
        (set.len() == calls.len() && set.iter().zip(&calls).all(in_place)).then(|| {
            set.iter()
                .zip(places)
                .filter(|(slot, _)| slot.is_open())
                .map(|(_, place)| *place)
                .collect()
        })
    }

    /// The text that the app gets for a good slot.
    pub(super) fn delivered<'a>(&'a self, slot: &'a Slot) -> &'a str {
        slot.replacement.as_deref().unwrap_or(&self.replies[0].answers()[slot.place].text)
    }

    /// What tells a good call from the others of its reply.
    pub(super) fn identity(&self, slot: &Slot) -> Option<(usize, String, Vec<String>)> {
        let Kind::Call(tool) = &slot.kind else { return None };
        (!slot.has_failed())
            .then(|| (slot.candidate, tool.clone(), arguments(self.delivered(slot))))
    }
}

pub fn missing_calls(tool: &str, count: usize) -> Violation {
    let message = format!(
        "exactly {count} call(s) of {tool} are required, for the same things and in the same order as before"
    );
    Violation::new("", "missing-call", message)
}

/// A call's members, each in one spelling and in order. Text that is no object is one member.
fn arguments(text: &str) -> Vec<String> {
    let Ok(Value::Object(members)) = serde_json::from_str(text) else {
        return vec![text.to_owned()];
    };
    let mut members: Vec<_> =
        members.into_iter().map(|(key, value)| format!("{key:?}:{}", plain(value))).collect();
    members.sort();
    members
}

fn plain(value: Value) -> Value {
    match value {
        Value::Number(number) if number.as_str().contains(['.', 'e', 'E']) => match number.as_f64()
        {
            Some(float) => float.to_string().parse().map_or(Value::Number(number), Value::Number),
            None => Value::Number(number),
        },
        Value::Array(items) => items.into_iter().map(plain).collect(),
        Value::Object(mut members) => {
            members.sort_keys();
            members.into_iter().map(|(key, value)| (key, plain(value))).collect()
        }
        other => other,
    }
}
