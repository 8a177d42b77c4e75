//! Tells the new calls of a re-ask from those that repeat good ones, and finds their places.
//!
//! A call that repeats a good one must never take a failed one's place: it would run twice, and
//! the other not at all. Where it is not clear which call is which, the attempt has failed.

use std::{cmp::Ordering, collections::HashSet};

use indexmap::IndexSet;
use serde_json::{Value, json};
use shapegate_answer::json_digest;
use shapegate_dialect::{Kind, Reply};

use crate::{answers::AnswerState, turn::Found};

/// A call's members, each as a digest of its key and value, in order.
pub type Arguments = Vec<u64>;

/// A re-ask's calls, less those that stand for good ones.
pub struct NewCalls<'a> {
    pub calls: Vec<Found<'a>>,
    /// Every good call came again, as it was or reworded.
    pub repeats_all: bool,
}

/// `earlier` are the answers of the candidate that was asked for again. None where it is not clear.
pub fn new_calls<'a>(
    earlier: &[&AnswerState],
    first: &Reply,
    calls: Vec<Found<'a>>,
) -> Option<NewCalls<'a>> {
    let open = earlier.iter().filter(|answer| answer.is_open());
    let of_failed: HashSet<_> = open.flat_map(|answer| arguments(answer.said(first))).collect();
    let good = earlier.iter().filter(|answer| !answer.is_open());
    let (mut repeated, mut repeats_all) = (HashSet::new(), true);
    for tool in good.filter_map(|answer| answer.tool()).collect::<IndexSet<_>>() {
        let answers: Vec<_> =
            earlier.iter().copied().filter(|it| it.tool() == Some(tool)).collect();
        let own: Vec<_> = (0..calls.len()).filter(|&at| calls[at].tool() == Some(tool)).collect();
        let made: Vec<_> = own.iter().map(|&at| arguments(&calls[at].text)).collect();
        let (are_repeats, all) = repeats(&answers, first, &made, &of_failed)?;
        repeated.extend(own.into_iter().zip(are_repeats).filter_map(|(at, is)| is.then_some(at)));
        repeats_all &= all;
    }
    let new = calls.into_iter().enumerate().filter(|(at, _)| !repeated.contains(at));
    Some(NewCalls { calls: new.map(|(_, call)| call).collect(), repeats_all })
}

/// `answers` call one tool, and so do the re-ask's `calls`. Says of each call whether it stands for
/// a good answer, and whether every good answer has one.
fn repeats(
    answers: &[&AnswerState],
    first: &Reply,
    calls: &[Arguments],
    of_failed: &HashSet<u64>,
) -> Option<(Vec<bool>, bool)> {
    let good = answers.iter().filter(|answer| !answer.is_open());
    let spellings: Vec<_> = good
        .map(|answer| [arguments(answer.said(first)), arguments(answer.delivered(first))])
        .collect();
    let (known, made): (HashSet<_>, HashSet<_>) =
        (spellings.iter().flatten().collect(), calls.iter().collect());
    // A good call that did not come back as it was may have come back reworded.
    let absent: Vec<_> =
        spellings.iter().filter(|both| !both.iter().any(|it| made.contains(it))).collect();
    let of_absent: HashSet<_> = absent.iter().copied().flatten().flatten().copied().collect();
    // Greater for a call that is more like a good one than like a failed one.
    let leaning = |call: &Arguments| {
        let shared = |members: &HashSet<u64>| call.iter().filter(|it| members.contains(it)).count();
        match known.contains(call) {
            true => Ordering::Greater,
            false => shared(&of_absent).cmp(&shared(of_failed)),
        }
    };
    let leanings: Vec<_> = calls.iter().map(leaning).collect();
    let count = |wanted| leanings.iter().filter(|it| **it == wanted).count();
    let reworded = count(Ordering::Greater) - calls.iter().filter(|it| known.contains(it)).count();

    let is_one_for_each = calls.len() - count(Ordering::Greater) == answers.len() - spellings.len();
    let is_clear =
        reworded == absent.len() || (reworded < absent.len() && count(Ordering::Equal) == 0);
    // All of them again, with no sign that their order has changed.
    let is_in_place = |(answer, leaning): (&&AnswerState, &Ordering)| match answer.is_open() {
        true => leaning.is_le(),
        false => leaning.is_ge(),
    };
    if !is_one_for_each
        && answers.len() == calls.len()
        && answers.iter().zip(&leanings).all(is_in_place)
        && answers.len() > spellings.len()
    {
        return Some((answers.iter().map(|answer| !answer.is_open()).collect(), true));
    }
    (is_one_for_each || is_clear).then(|| {
        (leanings.iter().map(|leaning| leaning.is_gt()).collect(), reworded >= absent.len())
    })
}

/// For each of `new`, the index in `open` of the answer whose place it takes, if there is one.
/// A call takes that of a call of the same tool, and failing that, of any call.
pub fn places(open: &[&AnswerState], new: &[Found<'_>]) -> Vec<Option<usize>> {
    let mut free: Vec<_> = (0..open.len()).collect();
    let mut take = |fits: &dyn Fn(&Kind) -> bool| {
        Some(free.remove(free.iter().position(|&index| fits(&open[index].kind))?))
    };
    let mut places: Vec<_> = new.iter().map(|found| take(&|kind| *kind == found.kind)).collect();
    for (place, found) in places.iter_mut().zip(new) {
        if place.is_none() && found.kind != Kind::Text {
            *place = take(&|kind| *kind != Kind::Text);
        }
    }
    places
}

/// What tells a good call from the others of its candidate.
pub fn identity(answer: &AnswerState, first: &Reply) -> Option<(String, Arguments)> {
    let tool = answer.tool().filter(|_| !answer.has_failed())?;
    Some((tool.to_owned(), arguments(answer.delivered(first))))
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
