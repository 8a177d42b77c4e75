//! Whether the prose around an answer leaves it standing.
//!
//! It does, unless it has a phrase that casts doubt, or gives another value. Talk that is merely
//! unknown is no evidence, since most models reason before they answer and explain after it.

use std::cell::LazyCell;

use serde_json::Value;

use super::{
    Expected, additions, aside,
    claims::Claims,
    dissent,
    expected::Likeness,
    filler,
    phrases::{self, Place::*, has_phrase},
    placement, prose,
    rivals::anywhere,
    words::QUOTES,
};
use crate::Violation;

/// Whether a short lead-in may cast doubt on an answer that is yet to come.
pub(super) fn is_in_lead_in(before: &str) -> bool {
    let places = [Anywhere, Before, Short, Unexplained, Absent];
    before.lines().any(|line| opens_with_sign(line) || has_phrase(line, &places))
        || doubtful_label(before).is_some()
        || aside::around(before, "").is_some()
}

/// Whether the prose `before` and `after` `answer`, and the `comments` in it, leave it standing.
pub(super) fn check(
    before: &str,
    after: &str,
    comments: &[&str],
    answer: &Value,
    expected: &Expected,
) -> Result<(), Violation> {
    let near = phrases::introduction(before);
    let claims = LazyCell::new(|| Claims::of(answer, expected));
    let has_words =
        |prose: &&str| prose.contains(char::is_alphanumeric) && prose.trim() != "```json";
    let all = || comments.iter().copied().chain(before.lines()).chain(after.lines());
    let is_comparable = |it: &&str| has_words(it) && dissent::is_possible(it, answer, expected);
    let later = || comments.iter().copied().chain([after]);
    let later_dissent = || {
        is_comparable(&&*Vec::from_iter(later()).join("\n")).then_some(())?;
        later().filter(has_words).find_map(|prose| dissent::after(prose, &claims))
    };
    let nearby = || comments.iter().copied().chain(near.lines()).chain(after.lines());

    let (is_blank, has_list) = (filler::is_blank(answer), anywhere(answer, &Value::is_array));
    // Null, false and an empty list are honest ways to say that something is absent.
    let is_gap = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    let shows_absence = anywhere(answer, &is_gap) || is_blank && !filler::is_in(answer);
    let casts_doubt = |line: &&str| {
        let mut places = vec![Anywhere];
        places.extend(has_list.then_some(Short));
        places.extend(is_blank.then_some(Failure));
        let own = unquoted(line);
        opens_with_sign(line)
            || has_phrase(&own, &places)
            || !is_blank && has_phrase(&own, &[Unexplained]) && !is_about_null(line, answer)
    };
    let approves = anywhere(answer, &|value| value == true);
    let takes_back: &[_] = if approves { &[After, Rejection] } else { &[After] };
    let rejects = |line: &&str| {
        approves && has_phrase(line, &[Rejection]) && !anywhere(answer, &|value| value == false)
    };
    let is_at_most_one = || is_blank && has_list || expected.likeness(answer) == Likeness::Item;
    let is_scale = |line: &&str| has_phrase(line, &[Scale]) && claims.may_be_scaled_by(line);
    let may_stand_for_values = |comment: &&str| match comment.strip_prefix(['(', '（']) {
        Some(aside) => has_list && !aside.starts_with(char::is_uppercase),
        None => has_list || phrases::is_in_comment(comment),
    };
    let doubtful = (all().find(casts_doubt))
        .or_else(|| near.lines().find(|line| has_phrase(line, &[Before])))
        .or_else(|| doubtful_label(before))
        .or_else(|| aside::around(before, after))
        .or_else(|| after.lines().find(|line| has_phrase(line, takes_back)))
        .or_else(|| near.lines().rfind(has_words).filter(rejects))
        .or_else(|| after.lines().find(has_words).filter(|line| has_phrase(line, &[Retort])))
        .or_else(|| trailing_comment(before, after).filter(may_stand_for_values))
        .or_else(|| after.lines().find(|line| has_list && line.starts_with("//")))
        .or_else(|| near.lines().chain(after.lines()).find(is_scale))
        .or_else(|| nearby().find(|line| !shows_absence && has_phrase(line, &[Absent])))
        .or_else(later_dissent)
        .or_else(|| Some(after).filter(has_words).and_then(|it| additions::new_value(it, &claims)))
        .or_else(|| has_list.then(|| additions::other_list(after, &claims)).flatten())
        .or_else(|| additions::counting_line(near).filter(|_| is_at_most_one()))
        .or_else(|| additions::continuation(after, &claims))
        .or_else(|| announcement(before, after))
        .or_else(|| Some(near).filter(is_comparable).and_then(|it| dissent::before(it, &claims)))
        .or_else(|| all().flat_map(dissent::boxed).find(|it| claims.is_new_formula(it)));
    let Some(got) = doubtful.map(placement::quote) else { return Ok(()) };
    let message = format!("expected a real, whole and final answer, got one with the text {got}");
    Err(Violation::new("", "disclaimed", message))
}

/// `line` without what it quotes after words of its own, since that is the source speaking.
fn unquoted(line: &str) -> String {
    let parts: Vec<_> = line.split(QUOTES).collect();
    match parts.len() % 2 == 1 && parts[0].contains(char::is_alphabetic) {
        true => parts.into_iter().step_by(2).collect(),
        false => line.into(),
    }
}

/// Whether `line` speaks of a null that `answer` has, by that word or by its key.
fn is_about_null(line: &str, answer: &Value) -> bool {
    let is_named = |(key, value): (&String, &Value)| value.is_null() && line.contains(key);
    anywhere(answer, &|value| match value {
        Value::Object(members) => members.iter().any(is_named),
        other => other.is_null() && line.contains("null"),
    })
}

/// The line that introduces the value after `before`, if that presents it as someone else's or as
/// what might have been. A finished sentence presents nothing unless it points on.
fn doubtful_label(before: &str) -> Option<&str> {
    let mut lines = before.lines().rev().map(|line| line.split("```").next().unwrap_or(line));
    let presents = |line: &&str| {
        !line.trim_end().ends_with(['.', '!', '。', '！']) || has_phrase(line, &[Pointing])
    };
    let label = lines.find(|line| line.contains(char::is_alphabetic)).filter(presents);
    label.filter(|line| line.starts_with('>') || has_phrase(line, &[Label]))
}

/// A comment that comes right after the answer, where more items might. Any text within its fence is one.
fn trailing_comment<'a>(before: &str, after: &'a str) -> Option<&'a str> {
    let is_fenced = before.matches("```").count() % 2 == 1;
    let in_fence = after.split_once("```").map(|(text, _)| text);
    let rest = after.trim_start_matches(|it| prose::is_space(it) || ",;`".contains(it));
    let is_same_line = !after[..after.len() - rest.len()].contains('\n');
    let is_marked =
        ["//", "/*", "<!--", "-- ", "(", "（"].iter().any(|mark| rest.starts_with(mark))
            || is_same_line && rest.starts_with('#');
    (in_fence.filter(|text| is_fenced && text.contains(char::is_alphanumeric)))
        .or_else(|| rest.lines().next().filter(|_| is_marked))
}

/// The last line of `after`, if it ends by announcing or opening something that never comes.
fn announcement<'a>(before: &str, after: &'a str) -> Option<&'a str> {
    let is_padding = |letter| prose::is_space(letter) || "`*_".contains(letter);
    let line = after.trim_end_matches(is_padding).lines().next_back()?.trim_start();
    let is_name = |name: &str| name.chars().all(|it| it.is_ascii_alphabetic() || it == '_');
    let tag = line.strip_suffix('>').and_then(|line| line.rsplit_once('<'));
    // A token such as `<eos>` opens nothing, and a tag that is open already has only lost its slash.
    let opens = |name: &str| {
        name.len() > "eos".len() && !name.contains("end") && !before.contains(&format!("<{name}>"))
    };
    let is_open = line.ends_with([':', '：'])
        || line.strip_prefix("```").is_some_and(is_name)
        || tag.is_some_and(|(_, name)| is_name(name) && opens(name));
    is_open.then_some(line)
}

/// A line such as `... 49 weitere`, `[…]` or `❌ Before`.
fn opens_with_sign(line: &str) -> bool {
    let is_opening = |letter| prose::is_space(letter) || "([（/#*,".contains(letter);
    let line = line.trim_start_matches(is_opening);
    line.starts_with("..") || line.starts_with(['…', '⋮', '⋯', '❌', '✗', '✘', '🚫', '⛔'])
}
