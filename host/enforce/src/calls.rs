//! Compares the calls of a re-ask with those of the turn before, and finds their places.

use std::collections::HashSet;

use serde_json::{Map, Value};
use shapegate_answer::json_equal;
use shapegate_dialect::{Kind, Reply};

use crate::{answers::AnswerState, outcome::Outcome, turn::Found};

/// Whether a call of `tool` with `arguments` is the good call `answer` over again.
pub fn repeats(answer: &AnswerState, first: &Reply, tool: Option<&str>, arguments: &str) -> bool {
    let is_same = |own: &str| match (serde_json::from_str(own), serde_json::from_str(arguments)) {
        (Ok(own), Ok(other)) => json_equal(&own, &other),
        _ => own == arguments,
    };
    answer.tool() == tool
        && (is_same(answer.delivered(first))
            || answer.outcome != Outcome::Reasked && is_same(answer.said(first)))
}

/// Whether `call`, which equals a good one, is also what `failed` comes to once it is corrected.
pub fn is_twin(call: &Found<'_>, failed: &AnswerState, first: &Reply) -> bool {
    let made = members(&call.text);
    corrects(call, failed, first)
        && members(failed.said(first)).iter().any(|(key, value)| made.get(key) == Some(value))
}

/// Whether `call` is the `failed` one with nothing changed but what was wrong in it.
fn corrects(call: &Found<'_>, failed: &AnswerState, first: &Reply) -> bool {
    let wrong = failed.violations.first().into_iter().flatten();
    let wrong: HashSet<_> = wrong.filter_map(|it| it.path.split('/').nth(1)).collect();
    let made = members(&call.text);
    let is_kept = |(key, value): (&String, &Value)| {
        wrong.contains(key.as_str()) || made.get(key).is_none_or(|new| json_equal(new, value))
    };
    call.kind == failed.kind && members(failed.said(first)).iter().all(is_kept)
}

/// Whether `calls` are the `failed` ones over again, or some of them, and are silent on the `good` ones.
pub fn are_only_corrections(
    calls: &[Found<'_>],
    failed: &[&AnswerState],
    good: &[&AnswerState],
    first: &Reply,
) -> bool {
    let fits = |call: &Found<'_>, failed: &AnswerState| {
        call.kind == failed.kind || [&call.kind, &failed.kind].contains(&&Kind::MissingCall)
    };
    if (1..failed.len()).contains(&calls.len()) {
        return calls.iter().all(|call| failed.iter().any(|it| corrects(call, it, first)));
    }
    // Two calls that were glued together come again as two.
    let may_be_good = |call: &Found<'_>| good.iter().any(|it| it.kind == call.kind);
    (calls.len() == failed.len() || calls.len() > failed.len() && !calls.iter().any(may_be_good))
        && calls
            .iter()
            .all(|call| call.kind != Kind::Text && failed.iter().any(|it| fits(call, it)))
        && failed.iter().all(|it| calls.iter().any(|call| fits(call, it)))
}

/// Whether `call` may be the `good` one reworded.
fn may_reword(
    call: &Found<'_>,
    good: &AnswerState,
    failed: &[&AnswerState],
    first: &Reply,
) -> bool {
    let (own, of_good) = (words(&call.text), words(good.delivered(first)));
    let takes =
        |from: &HashSet<_>, other: &HashSet<_>| from.difference(other).any(|it| own.contains(it));
    // A failed call of another tool explains a shared word only if `call` has more of it.
    let failed_words = failed.iter().map(|it| (it.kind == good.kind, words(it.said(first))));
    let sources = failed_words.filter(|(is_alike, words)| *is_alike || takes(words, &of_good));
    let of_failed: HashSet<_> = sources.flat_map(|(_, words)| words).collect();
    let is_correction =
        takes(&of_failed, &of_good) && failed.iter().any(|it| corrects(call, it, first));
    call.kind == good.kind && takes(&of_good, &of_failed) && !is_correction
}

/// Whether `new`, which replace the `failed` calls, have no bearing on the `good` one. They have if
/// one may be that call reworded, or if they give up a value that it shares, as a debit does a credit's.
pub fn leave_standing(
    new: &[Found<'_>],
    failed: &[&AnswerState],
    good: &AnswerState,
    first: &Reply,
) -> bool {
    let stay: HashSet<_> = new.iter().flat_map(|call| values(&call.text)).collect();
    let others = failed.iter().filter(|it| it.kind != good.kind);
    let mut given_up = others.flat_map(|it| values(it.said(first))).filter(|it| !stay.contains(it));
    // A text of the good call may tell of an amount.
    let mut of_good = values(good.delivered(first));
    of_good.extend(Vec::from_iter(of_good.iter().flat_map(|value| amounts(value))));
    !new.iter().any(|call| may_reword(call, good, failed, first))
        && !given_up.any(|value| of_good.contains(&value))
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

/// Whether the first turn's prose speaks of a tool that is `gone`, or has a number where the `new`
/// prose has another, and that none of the `arguments` have.
pub fn is_stale(prose: &str, new: &str, gone: &[&str], arguments: &[&str]) -> bool {
    let numbers = |text| -> HashSet<&str> {
        str::split(text, |it: char| !it.is_ascii_digit()).filter(|it| !it.is_empty()).collect()
    };
    let (old, new) = (numbers(prose), numbers(new));
    let made: HashSet<_> = arguments.iter().flat_map(|it| numbers(it)).collect();
    gone.iter().any(|tool| prose.to_lowercase().contains(&tool.to_lowercase()))
        || old.difference(&new).any(|it| !made.contains(it))
            && new.difference(&old).any(|it| made.contains(it))
}

fn members(arguments: &str) -> Map<String, Value> {
    serde_json::from_str(arguments).unwrap_or_default()
}

/// The strings and numbers in a call's arguments, in lower case. Text that is no JSON is one string.
fn values(arguments: &str) -> HashSet<String> {
    let mut pending = vec![serde_json::from_str(arguments).unwrap_or_else(|_| arguments.into())];
    let mut values = HashSet::new();
    while let Some(value) = pending.pop() {
        match value {
            Value::Object(members) => pending.extend(members.into_values()),
            Value::Array(items) => pending.extend(items),
            Value::Number(number) => values.extend(number.as_f64().map(|it| it.to_string())),
            Value::String(text) if !text.is_empty() => drop(values.insert(text.to_lowercase())),
            _ => {}
        }
    }
    values
}

fn words(arguments: &str) -> HashSet<String> {
    let values = values(arguments);
    let words =
        values.iter().flat_map(|it| it.split(|it: char| !it.is_alphanumeric() && it != '.'));
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}

/// The numbers in `text` that are no part of a code, spelled as [`values`] spells them.
fn amounts(text: &str) -> impl Iterator<Item = String> {
    let figures = text.split(|it: char| !it.is_ascii_alphanumeric() && !".,".contains(it));
    let numbers =
        figures.map(|figure| figure.trim_end_matches('.').replace(',', "").parse::<f64>());
    numbers.flatten().map(|number| number.to_string())
}
