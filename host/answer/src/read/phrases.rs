//! Prose that declines, offers a made-up example, takes the answer back or says that it is short.
//!
//! What is found here is only ever a reason to ask again.

use std::{cell::LazyCell, sync::LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, Match};

use self::Place::*;
use crate::budget;

/// How much of the prose before the answer introduces it. What is further off may be reasoning.
const INTRODUCTION_BYTES: usize = 300;

/// Where a phrase casts doubt. `phrases.txt` says what each place is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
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
    Negation,
    Failure,
    Intent,
    Showing,
    Withheld,
    Reluctant,
    Talk,
    Pointing,
    Short,
    Rejection,
    Addition,
    Aside,
    Particle,
    Courtesy,
    Reply,
    Harmless,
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
            "[negation]" => place = Negation,
            "[short]" => place = Short,
            "[rejection]" => place = Rejection,
            "[addition]" => place = Addition,
            "[aside]" => place = Aside,
            "[particle]" => place = Particle,
            "[courtesy]" => place = Courtesy,
            "[reply]" => place = Reply,
            "[harmless]" => place = Harmless,
            "[intent]" => place = Intent,
            "[showing]" => place = Showing,
            "[reluctant]" => place = Reluctant,
            "[talk]" => place = Talk,
            "[withheld]" => place = Withheld,
            "[failure]" => place = Failure,
            "[pointing]" => place = Pointing,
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

pub(super) fn has_phrase(line: &str, places: &[Place]) -> bool {
    if !line.contains(char::is_alphabetic) || line.trim() == "```json" {
        return false;
    }
    let mut words = words(line);
    if matches!(places, [Label | Choice | Pointing]) {
        words.drain(..words.trim_end_matches(['.', ' ']).rfind(" . ").unwrap_or(0));
    } else if matches!(places, [Retort | Particle]) {
        words.truncate(words[1..].find(" . ").map_or(words.len(), |at| at + 2));
    }
    let place = |found: &Match| PHRASES.places[found.pattern().as_usize()];
    let all = || PHRASES.searcher.find_overlapping_iter(&words);
    let harmless = LazyCell::new(|| Vec::from_iter(all().filter(|it| place(it) == Harmless)));
    all().filter(|found| places.contains(&place(found))).any(|found| {
        budget::spend(harmless.len());
        !harmless.iter().any(|it| it.start() <= found.start() && found.end() <= it.end())
    })
}

/// Whether a comment within the answer may stand for members, or casts doubt on them.
pub(super) fn is_in_comment(comment: &str) -> bool {
    comment.contains("..")
        || comment.contains('…')
        || has_phrase(comment, &[Anywhere, Before, After, Rejection, Short, Comment, Scale])
        || has_phrase(comment, &[Unexplained]) && !comment.contains("null")
}

/// Whether `text` announces the answer itself.
pub(super) fn is_conclusion(text: &str) -> bool {
    has_phrase(text, &[Conclusion])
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

pub(super) fn introduction(before: &str) -> &str {
    &before[before.ceil_char_boundary(before.len().saturating_sub(INTRODUCTION_BYTES))..]
}
