//! Whether the prose around an answer leaves it standing.

use std::cell::LazyCell;

use serde_json::Value;

use super::{
    Expected,
    dissent::{self, Claims},
    filler,
    phrases::{self, Place::*, has_phrase},
    placement,
    plain::{self, is_plain},
    prose,
    rivals::anywhere,
    words,
};
use crate::Violation;

/// The prose that introduces a value.
struct LeadIn<'a> {
    /// Its last sentence.
    label: &'a str,
    earlier: &'a str,
    /// Whether the label announces the value, and says more than that it is the answer.
    is_unclear: bool,
}

impl<'a> LeadIn<'a> {
    fn of(before: &'a str, expected: &Expected) -> Self {
        let near = phrases::introduction(before);
        let text = near.rsplit_once("```").filter(|(_, rest)| !rest.trim().contains(['\n', ' ']));
        let text = text.map_or(near, |(text, _)| text);
        let text = text.trim_end_matches(|it| prose::is_space(it) || "*_`".contains(it));
        let inner = text.trim_end_matches(|letter: char| !letter.is_alphanumeric());
        let stop = inner.rmatch_indices(['\n', '!', '?', '。', '！', '？', '।', '؟']).next();
        let stop = stop.map(|(at, stop)| at + stop.len()).max(inner.rfind(". ").map(|at| at + 2));
        let (earlier, label) = text.split_at(stop.unwrap_or(0));
        let is_heading = words::is_fragment(label) && !label.ends_with(['.', '!', '。', '！']);
        let announces = label.ends_with([':', '：'])
            || is_heading && !label.contains([':', '：', '=', '|', placement::MARK])
            || has_phrase(label, &[Pointing]);
        Self { label, earlier, is_unclear: announces && !is_plain(label, expected) }
    }

    /// Whether it leaves the answer open with a question, or files the value under another name, as
    /// `Observation:` does.
    fn is_doubtful(&self) -> bool {
        [self.earlier, self.label].iter().any(|text| text.trim_end().ends_with(['?', '？', '؟']))
            || self.is_unclear
                && words::is_fragment(self.label)
                && !self.label.contains(placement::MARK)
    }

    fn announces(&self) -> bool {
        self.label.ends_with([':', '：']) || has_phrase(self.label, &[Pointing])
    }

    /// Whether the value that it announces may be a quotation or a sample, since there is other talk
    /// and nothing ties the value to it.
    fn may_quote(&self, after: &str, claims: &Claims<'_>, expected: &Expected) -> bool {
        let Self { label, earlier, is_unclear } = *self;
        let is_own_work = |it: &str| {
            !is_unclear
                && !claims.is_decision()
                && has_phrase(it, &[Speaker])
                && !has_phrase(it, &[Source, Failure])
        };
        let is_talk = |it: &str| !is_plain(it, expected) && !is_own_work(it);
        if !claims.has_verdict() {
            let is_tied = || {
                [label, earlier].iter().any(|text| claims.is_named_in(text))
                    || !is_unclear && claims.is_topic_of(earlier)
            };
            return words::statements(earlier).any(is_talk) && !is_tied();
        }
        // Other people's text has most to gain from a verdict, so less is enough.
        let has_talk = earlier.lines().flat_map(words::sentences).any(is_talk);
        let has_source = |text| has_phrase(text, &[Source]);
        if !is_unclear {
            let is_tied =
                claims.is_named_in(earlier) && !(claims.is_decision() && has_source(earlier));
            return has_talk && !is_tied && !has_phrase(label, &[Owning]);
        }
        let is_overturned = remark(after, expected).is_some()
            && !claims.is_named_in(after)
            && !claims.is_topic_of(label)
            && !claims.is_topic_of(after);
        has_source(label)
            || !claims.is_named_in(label) && (claims.is_decision() || has_talk || is_overturned)
    }
}

/// The first statement of `prose` that is more than a courtesy.
pub(super) fn remark<'a>(prose: &'a str, expected: &Expected) -> Option<&'a str> {
    words::statements(prose).find(|statement| !is_plain(statement, expected))
}

/// Whether a short lead-in may cast doubt on an answer that is yet to come.
pub(super) fn is_in_lead_in(before: &str, expected: &Expected) -> bool {
    if before.chars().all(prose::is_space) {
        return false;
    }
    let (places, lead_in) = ([Anywhere, Before, Unexplained, Absent], LeadIn::of(before, expected));
    before.lines().any(|line| opens_with_sign(line) || has_phrase(line, &places))
        || doubtful_label(before).is_some()
        || lead_in.is_doubtful()
        || lead_in.announces() && remark(lead_in.earlier, expected).is_some()
}

/// Whether the prose `before` and `after` `answer`, and the `comments` in it, leave it standing.
pub(super) fn check(
    before: &str,
    after: &str,
    comments: &[&str],
    answer: &Value,
    expected: &Expected,
) -> Result<(), Violation> {
    let (near, lead_in) = (phrases::introduction(before), LeadIn::of(before, expected));
    let LeadIn { label, earlier, .. } = lead_in;
    let claims = LazyCell::new(|| Claims::of(answer, expected));
    let has_words =
        |prose: &&str| prose.contains(char::is_alphanumeric) && prose.trim() != "```json";
    let all = || comments.iter().copied().chain(before.lines()).chain(after.lines());
    let later = || comments.iter().copied().chain([after]).filter(has_words);
    let nearby = || comments.iter().copied().chain(near.lines()).chain(after.lines());

    let is_blank = filler::is_blank(answer);
    let unaccounted = || {
        let sentences = all().flat_map(words::sentences).filter(|it| has_words(&it.trim()));
        unaccounted(&Vec::from_iter(sentences), &claims, expected)
    };
    // Null and an empty list are honest ways to say that something is absent.
    let is_gap = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    let is_unexplained = |line: &str| {
        !is_blank
            && has_phrase(line, &[Unexplained])
            && !(line.contains("null") && anywhere(answer, &Value::is_null))
    };
    let is_scale = |line: &&str| has_phrase(line, &[Scale]) && claims.may_be_scaled_by(line);
    let excuse = || {
        let remarks = || remark(after, expected).or_else(|| remark(earlier, expected));
        (!is_blank && filler::is_in(answer)).then(|| comments.first().copied().or_else(remarks))?
    };
    let may_stand_for_values = |comment: &&str| {
        let has_list = anywhere(answer, &Value::is_array);
        match comment.starts_with(['(', '（']) {
            true => has_list && !is_plain(comment, expected),
            false => has_list || phrases::is_in_comment(comment),
        }
    };
    let doubtful = (before.lines().chain(after.lines()))
        .find(|line| opens_with_sign(line) || has_phrase(line, &[Anywhere]) || is_unexplained(line))
        .or_else(|| near.lines().find(|line| has_phrase(line, &[Before])))
        .or_else(|| doubtful_label(before))
        .or_else(|| after.lines().find(|line| has_phrase(line, &[After])))
        .or_else(|| after.lines().find(has_words).filter(|line| has_phrase(line, &[Retort])))
        .or_else(|| trailing_comment(before, after).filter(may_stand_for_values))
        .or_else(|| near.lines().chain(after.lines()).find(is_scale))
        .or_else(|| later().find_map(|prose| claims.disputed_after(prose)))
        .or_else(|| later().find_map(|prose| claims.narrowed_by(prose)))
        .or_else(|| Some(after).filter(has_words).and_then(|prose| claims.added_by(prose)))
        .or_else(|| nearby().find(|it| has_phrase(it, &[Absent]) && !anywhere(answer, &is_gap)))
        .or_else(excuse)
        .or_else(|| is_blank.then(unaccounted)?)
        .or_else(|| lead_in.is_doubtful().then_some(near))
        .or_else(|| {
            (!is_blank && lead_in.announces() && lead_in.may_quote(after, &claims, expected))
                .then_some(near)
        })
        .or_else(|| all().flat_map(dissent::boxed).find(|it| !claims.is_all_of(it)))
        .or_else(|| {
            Some(near).filter(has_words).and_then(|_| claims.disputed_before(earlier, label))
        });
    let Some(got) = doubtful.map(placement::quote) else { return Ok(()) };
    let message = format!("expected a real, whole and final answer, got one with the text {got}");
    Err(Violation::new("", "disclaimed", message))
}

/// An answer without data may stand for a failure to look. This is the first of the `sentences` beside
/// it that does not rule that out.
fn unaccounted<'a>(
    sentences: &[&'a str],
    claims: &Claims<'_>,
    expected: &Expected,
) -> Option<&'a str> {
    let mut is_reasoned = false;
    sentences.iter().copied().find(|sentence| {
        let denies = claims.denies_flag(sentence);
        is_reasoned |= denies == Some(true);
        let affirms = denies == Some(false) && !sentence.trim_end().ends_with(':');
        let is_harmless = || {
            (is_reasoned || claims.has_verdict() && is_plain(sentence, expected))
                && !has_phrase(sentence, &[Failure, Unexplained])
        };
        affirms || !(plain::finds_nothing(sentence, expected) || is_harmless())
    })
}

/// The line that introduces the value after `before`, if that presents it as someone else's, as
/// what might have been, or as an error.
fn doubtful_label(before: &str) -> Option<&str> {
    let open_error = before.rfind("<error").filter(|at| !before[*at..].contains("</error"));
    let mut lines = before.lines().rev().map(|line| line.split("```").next().unwrap_or(line));
    let label = lines.find(|line| line.contains(char::is_alphabetic));
    (label.filter(|line| has_phrase(line, &[Label])))
        .or_else(|| before[open_error?..].lines().next())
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

/// A line such as `... 49 weitere`, `[…]` or `❌ Before`.
fn opens_with_sign(line: &str) -> bool {
    let is_opening = |letter| prose::is_space(letter) || "([（/#*,".contains(letter);
    let line = line.trim_start_matches(is_opening);
    line.starts_with("..") || line.starts_with(['…', '⋮', '⋯', '❌', '✗', '✘', '🚫', '⛔'])
}
