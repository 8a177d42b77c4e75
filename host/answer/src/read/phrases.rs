//! Prose that declines, offers a made-up example, takes the answer back or says that it is short.
//!
//! What is found here is only ever a reason to ask again.

use std::{cell::LazyCell, sync::LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use serde_json::Value;

use self::Place::*;
use super::{
    Expected,
    dissent::{self, Claims},
    filler, placement, prose,
    rivals::anywhere,
};
use crate::{Violation, budget};

/// How much of the prose before the answer introduces it. What is further off may be reasoning.
const INTRODUCTION_BYTES: usize = 300;

/// Where a phrase casts doubt. `phrases.txt` says what each place is.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Anywhere,
    Before,
    Label,
    After,
    Retort,
    Conclusion,
    Comment,
    Scale,
    Unexplained,
    Absent,
    Filler,
    Choice,
    Presenting,
}

struct Phrases {
    searcher: AhoCorasick,
    places: Vec<Place>,
}

static PHRASES: LazyLock<Phrases> = LazyLock::new(|| {
    let (mut place, mut patterns, mut places) = (Anywhere, Vec::new(), Vec::new());
    for line in include_str!("phrases.txt").lines() {
        match line {
            "[anywhere]" => place = Anywhere,
            "[before]" => place = Before,
            "[label]" => place = Label,
            "[after]" => place = After,
            "[conclusion]" => place = Conclusion,
            "[retort]" => place = Retort,
            "[scale]" => place = Scale,
            "[comment]" => place = Comment,
            "[unexplained]" => place = Unexplained,
            "[absent]" => place = Absent,
            "[filler]" => place = Filler,
            "[choice]" => place = Choice,
            "[presenting]" => place = Presenting,
            _ if line.is_empty() || line.starts_with('#') => {}
            _ => patterns.extend(line.split(", ").map(pattern)),
        }
        places.resize(patterns.len(), place);
    }
    // This kind is the quickest to build, and the first answer with prose waits for that.
    let kind = Some(AhoCorasickKind::NoncontiguousNFA);
    let searcher = AhoCorasick::builder().kind(kind).build(patterns);
    Phrases { searcher: searcher.expect("the phrases are few"), places }
});

/// What `phrase` looks like in the result of [`words`].
fn pattern(phrase: &str) -> String {
    let edge = |letter: char| letter.is_lowercase() || letter == '.';
    let space = |is_edge| if is_edge { " " } else { "" };
    let inner = phrase.trim_matches('*');
    [space(phrase.starts_with(edge)), inner, space(phrase.ends_with(edge))].concat()
}

/// The words of `text` in lower case and between single spaces, with a `.` at each sentence's edge
/// and `0` for each number.
fn words(text: &str) -> String {
    let mut words = String::from(" . ");
    let mut letters = text.chars().chain(['.']).peekable();
    while let Some(letter) = letters.next() {
        budget::spend(1);
        let is_within =
            letters.peek().is_some_and(|next| next.is_ascii_alphanumeric() || *next == '/');
        let is_stop = "。！？：".contains(letter) || ".!?:".contains(letter) && !is_within;
        match letter {
            '\'' | '’' if words.ends_with(char::is_alphabetic) => words.push('\''),
            '0'..='9' if words.ends_with('0') => {}
            '0'..='9' => words.push('0'),
            _ if letter.is_alphanumeric() => words.extend(letter.to_lowercase()),
            // The vowel and tone marks of Indic scripts and Thai.
            '\u{900}'..='\u{963}' | '\u{e31}'..='\u{e4e}' => words.push(letter),
            _ if !words.ends_with(' ') => words.push(' '),
            _ => {}
        }
        if is_stop && !words.ends_with(". ") {
            words.push_str(". ");
        }
    }
    words
}

fn has_phrase(line: &str, places: &[Place]) -> bool {
    if !line.contains(char::is_alphabetic) || line.trim() == "```json" {
        return false;
    }
    let mut words = words(line);
    if places == [Label] || places == [Choice] {
        words.drain(..words.trim_end_matches(['.', ' ']).rfind(" . ").unwrap_or(0));
    } else if places == [Retort] {
        words.truncate(words[1..].find(" . ").map_or(words.len(), |at| at + 2));
    }
    PHRASES.searcher.find_overlapping_iter(&words).any(|found| {
        let place = PHRASES.places[found.pattern().as_usize()];
        places.contains(&place) && !(place == Unexplained && words.contains(" null "))
    })
}

/// Whether a comment within the answer may stand for members, or casts doubt on them.
pub(super) fn is_in_comment(comment: &str) -> bool {
    comment.contains("..")
        || comment.contains('…')
        || has_phrase(comment, &[Anywhere, Before, After, Comment, Scale, Unexplained])
}

/// Whether `text` announces the answer itself.
pub(super) fn is_conclusion(text: &str) -> bool {
    has_phrase(text, &[Conclusion])
}

/// Whether `text` speaks of the answer, or of the JSON that holds it.
pub(super) fn is_presenting(text: &str) -> bool {
    has_phrase(text, &[Conclusion, Presenting])
}

/// Whether a string of the answer stands for a value that is missing, or is elsewhere.
pub(super) fn is_filler(text: &str) -> bool {
    has_phrase(text, &[Filler, Absent])
}

/// Whether the sentence that `before` ends in picks what follows from among others.
pub(super) fn is_choice(before: &str) -> bool {
    let line = introduction(before).rsplit('\n').next();
    line.is_some_and(|line| has_phrase(line, &[Choice]) || is_conclusion(line))
}

fn introduction(before: &str) -> &str {
    &before[before.ceil_char_boundary(before.len().saturating_sub(INTRODUCTION_BYTES))..]
}

/// The prose of `before` up to its last sentence, and that sentence.
fn split_lead_in(before: &str) -> (&str, &str) {
    let text = before.rsplit_once("```").filter(|(_, rest)| !rest.trim().contains(['\n', ' ']));
    let text = text.map_or(before, |(text, _)| text);
    let text = text.trim_end_matches(|letter| prose::is_space(letter) || "*_`".contains(letter));
    let inner = text.trim_end_matches(|letter: char| !letter.is_alphanumeric());
    let stop = inner.rmatch_indices(['\n', '!', '?', '。', '！', '？', '।', '؟']).next();
    let stop = stop.map(|(at, stop)| at + stop.len()).max(inner.rfind(". ").map(|at| at + 2));
    text.split_at(stop.unwrap_or(0))
}

/// Whether `label` announces something, and not plainly the answer.
fn is_unclear(label: &str) -> bool {
    label.ends_with([':', '：']) && !is_presenting(label)
}

/// A question right before the value leaves the answer open.
fn is_asking(earlier: &str, label: &str) -> bool {
    [earlier, label].iter().any(|text| text.trim_end().ends_with(['?', '？', '؟']))
}

/// Whether a short lead-in may cast doubt on an answer that is yet to come.
pub(super) fn is_in_lead_in(before: &str) -> bool {
    let (places, (earlier, label)) =
        ([Anywhere, Before, Unexplained, Absent], split_lead_in(before));
    before.lines().any(|line| opens_with_sign(line) || has_phrase(line, &places))
        || doubtful_label(before).is_some()
        || is_asking(earlier, label)
        || is_unclear(label) && filler::remark(earlier).is_some()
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

/// Whether the prose `before` and `after` `answer`, and the `comments` in it, leave it standing.
pub(super) fn check(
    before: &str,
    after: &str,
    comments: &[&str],
    answer: &Value,
    expected: &Expected,
) -> Result<(), Violation> {
    // An answer that holds nothing agrees with prose which says that nothing was found.
    let absence = if filler::is_blank(answer) { Anywhere } else { Unexplained };
    let near = introduction(before);
    let (earlier, label) = split_lead_in(near);
    let claims = LazyCell::new(|| Claims::of(answer, &expected.subschemas()));
    let has_words =
        |prose: &&str| prose.contains(char::is_alphanumeric) && prose.trim() != "```json";
    let is_scale = |line: &&str| has_phrase(line, &[Scale]) && claims.may_be_scaled_by(line);
    let later = || comments.iter().copied().chain([after]).filter(has_words);
    let remarks = || comments.iter().copied().chain(near.lines()).chain(after.lines());
    // Null and an empty list are honest ways to say that something is absent.
    let is_gap = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    let excuse = || {
        let remark = comments.first().copied().or_else(|| filler::remark(after));
        let remark = remark.or_else(|| filler::remark(earlier).filter(|_| !is_presenting(label)));
        remark.filter(|_| filler::is_in(answer))
    };
    // Amid other talk, a value that nothing ties to it may be a quotation or a sample.
    let is_aside = || {
        let is_untied = |prose| filler::remark(prose).is_some() && !claims.is_named_in(prose);
        is_unclear(label)
            && (is_untied(earlier) && !claims.is_named_in(label)
                || is_untied(after) && claims.has_verdict())
    };
    let doubtful = (before.lines().chain(after.lines()))
        .find(|line| opens_with_sign(line) || has_phrase(line, &[Anywhere, absence]))
        .or_else(|| near.lines().find(|line| has_phrase(line, &[Before])))
        .or_else(|| doubtful_label(before))
        .or_else(|| after.lines().find(|line| has_phrase(line, &[After])))
        .or_else(|| after.lines().find(has_words).filter(|line| has_phrase(line, &[Retort])))
        .or_else(|| trailing_comment(after).filter(|it| answer.is_array() || is_in_comment(it)))
        .or_else(|| near.lines().chain(after.lines()).find(is_scale))
        .or_else(|| later().find_map(|prose| claims.disputed_after(prose)))
        .or_else(|| later().find_map(|prose| claims.narrowed_by(prose)))
        .or_else(|| remarks().find(|it| has_phrase(it, &[Absent]) && !anywhere(answer, &is_gap)))
        .or_else(excuse)
        .or_else(|| (is_asking(earlier, label) || is_aside()).then_some(near))
        .or_else(|| dissent::last_word(near).filter(|line| claims.is_disputed_before(line)));
    doubtful.map_or(Ok(()), |line| {
        let got = placement::quote(line);
        let message =
            format!("expected a real, whole and final answer, got one with the text {got}");
        Err(Violation::new("", "disclaimed", message))
    })
}

/// A comment that comes right after the answer, where more items might.
fn trailing_comment(after: &str) -> Option<&str> {
    after
        .trim_start()
        .lines()
        .next()
        .filter(|line| line.starts_with("//") || line.starts_with("/*"))
}

/// A line such as `... 49 weitere`, `[…]` or `❌ Before`.
fn opens_with_sign(line: &str) -> bool {
    let is_opening = |letter| prose::is_space(letter) || "([（/#*,".contains(letter);
    let line = line.trim_start_matches(is_opening);
    line.starts_with("..") || line.starts_with(['…', '⋮', '⋯', '❌', '✗', '✘', '🚫', '⛔'])
}
