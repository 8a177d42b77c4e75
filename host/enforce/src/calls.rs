//! Finds, in a re-ask's reply, what takes the place of each answer that is still open.
//!
//! A call that repeats a good one must never take a failed one's place: it would run twice, and
//! the other not at all. Where it is not clear which call is which, the attempt has failed.

use std::{cmp::Ordering, collections::HashSet};

use indexmap::IndexMap;
use serde_json::{Value, json};
use shapegate_answer::{Violation, json_digest};
use shapegate_dialect::{Kind, Reply, ToolChoice};

use crate::{answers::AnswerState, round::Found};

/// A call's members, each as a digest of its key and value, in order.
type Arguments = Vec<u64>;

/// The first reply, with the states of its answers, and a re-ask's reply.
pub struct Replies<'a> {
    pub answers: &'a [AnswerState],
    pub first: &'a Reply,
    pub latest: &'a Reply,
}

impl Replies<'_> {
    /// The id of each open answer of `candidate`, with what the re-ask has for it.
    pub fn find(&self, candidate: usize, tool_choice: &ToolChoice) -> Vec<(usize, Found)> {
        let said = self.latest.answers();
        let calls: Vec<_> =
            (0..said.len()).filter(|place| matches!(said[*place].kind, Kind::Call(_))).collect();
        let mut ids_by_tool = IndexMap::<&str, Vec<usize>>::new();
        let mut found = Vec::new();
        for (id, answer) in self.answers.iter().enumerate() {
            match &answer.kind {
                _ if answer.candidate != candidate => {}
                Kind::Call(tool) => ids_by_tool.entry(tool).or_default().push(id),
                _ if !answer.is_open() => {}
                Kind::Text => {
                    let text = said.iter().position(|answer| answer.kind == Kind::Text);
                    let message = "the answer must be the reply's text, not a tool call";
                    let wanted = || Violation::new("", "empty", message);
                    found.push((id, text.filter(|_| calls.is_empty()).ok_or_else(wanted)));
                }
                Kind::MissingCall => found.push((id, self.demanded_call(&calls, tool_choice))),
            }
        }
        for (tool, ids) in ids_by_tool {
            let of_tool =
                |place: &usize| matches!(&said[*place].kind, Kind::Call(it) if it == tool);
            let places =
                self.find_calls(&ids, &Vec::from_iter(calls.iter().copied().filter(of_tool)));
            let open = ids.iter().filter(|id| self.answers[**id].is_open());
            found.extend(open.enumerate().map(|(nth, id)| match &places {
                Some(places) => (*id, Ok(places[nth])),
                None => (*id, Err(missing_calls(tool, ids.len()))),
            }));
        }
        found
    }

    fn demanded_call(&self, calls: &[usize], tool_choice: &ToolChoice) -> Found {
        let wanted = |what: &str| {
            let message = format!("exactly one call of {what} is required");
            Err(Violation::new("", "missing-call", message))
        };
        match (calls, tool_choice) {
            ([call], ToolChoice::Forced(tool))
                if self.latest.answers()[*call].kind == Kind::Call(tool.clone()) =>
            {
                Ok(*call)
            }
            (_, ToolChoice::Forced(tool)) => wanted(tool),
            ([call], _) => Ok(*call),
            _ => wanted("a tool"),
        }
    }

    /// `ids` are the answers that call one tool, and `places` the re-ask's calls of it. Gives a
    /// place for each of those answers that is open.
    fn find_calls(&self, ids: &[usize], places: &[usize]) -> Option<Vec<usize>> {
        let all: Vec<_> = ids.iter().map(|id| &self.answers[*id]).collect();
        let (open, good): (Vec<&AnswerState>, Vec<_>) = all.iter().partition(|it| it.is_open());
        let said = |answer: &AnswerState| arguments(&self.first.answers()[answer.place].text);
        let calls: Vec<_> =
            places.iter().map(|place| arguments(&self.latest.answers()[*place].text)).collect();

        let spellings =
            |answer: &&AnswerState| [said(answer), arguments(answer.delivered(self.first))];
        let repeats: HashSet<_> = good.iter().flat_map(spellings).collect();
        let made: HashSet<_> = calls.iter().collect();
        // A good call that did not come back as it was may have come back reworded.
        let absent =
            good.iter().map(spellings).filter(|both| !both.iter().any(|call| made.contains(call)));
        let of_good: HashSet<_> = absent.flatten().flatten().collect();
        let of_failed: HashSet<_> = open.iter().flat_map(|answer| said(answer)).collect();
        // Greater for a call that is more like a good one than like a failed one.
        let leaning = |call: &Arguments| {
            let shared =
                |members: &HashSet<u64>| call.iter().filter(|it| members.contains(it)).count();
            match repeats.contains(call) {
                true => Ordering::Greater,
                false => shared(&of_good).cmp(&shared(&of_failed)),
            }
        };

        let new = places.iter().zip(&calls).filter(|(_, call)| leaning(call).is_le());
        let new: Vec<_> = new.map(|(place, _)| *place).collect();
        if new.len() == open.len() {
            return Some(new);
        }
        // All of them again, with no sign that their order has changed.
        let is_in_place = |(answer, call): (&&AnswerState, &Arguments)| match answer.is_open() {
            true => leaning(call).is_le(),
            false => leaning(call).is_ge(),
        };
        let of_open = all.iter().zip(places).filter(|(answer, _)| answer.is_open());
        (all.len() == calls.len() && all.iter().zip(&calls).all(is_in_place))
            .then(|| of_open.map(|(_, place)| *place).collect())
    }
}

/// What tells a good call from the others of its reply.
pub fn identity(answer: &AnswerState, first: &Reply) -> Option<(usize, String, Arguments)> {
    let tool = answer.tool().filter(|_| !answer.has_failed())?;
    Some((answer.candidate, tool.to_owned(), arguments(answer.delivered(first))))
}

pub fn missing_calls(tool: &str, count: usize) -> Violation {
    let message = format!(
        "exactly {count} call(s) of {tool} are required, for the same things and in the same order as before"
    );
    Violation::new("", "missing-call", message)
}

/// Text that is no object is one member.
fn arguments(text: &str) -> Arguments {
    let Ok(Value::Object(members)) = serde_json::from_str(text) else {
        return vec![json_digest(&text.into())];
    };
    let mut members: Vec<_> = members.iter().map(|member| json_digest(&json!(member))).collect();
    members.sort_unstable();
    members
}
