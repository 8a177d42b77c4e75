//! Sentences that only present the answer, or are only polite.
//!
//! One unknown word keeps a sentence from being plain, so no word can vouch for the others.

use std::sync::LazyLock;

use super::{Expected, phrases};
use crate::budget;

/// A longer sentence has something of its own to say.
const PLAIN_BYTES: usize = 200;

/// The pieces of plain sentences.
static PLAIN: LazyLock<Vec<&str>> = LazyLock::new(|| section(0).collect());

/// The same beside an answer without data, where an unknown word may tell of a failure.
static NOTHING: LazyLock<Vec<&str>> =
    LazyLock::new(|| section(0).filter(|piece| !piece.contains('_')).chain(section(1)).collect());

fn section(index: usize) -> impl Iterator<Item = &'static str> {
    let lines = include_str!("plain.txt").split("\n[nothing]").nth(index).unwrap_or("").lines();
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with(['#', '[']));
    lines.flat_map(|line| line.split(", "))
}

/// Whether `text` is all stock phrases and names from the schema.
pub(super) fn is_plain(text: &str, expected: &Expected) -> bool {
    is_made_of(text, &PLAIN, expected)
}

/// Whether `text` is plain, or only says that there was nothing to find.
pub(super) fn finds_nothing(text: &str, expected: &Expected) -> bool {
    is_made_of(text, &NOTHING, expected)
}

fn is_made_of(text: &str, pieces: &[&str], expected: &Expected) -> bool {
    if text.len() > PLAIN_BYTES {
        return false;
    }
    let words = phrases::words(text);
    let mut is_reached = vec![false; words.len() + 1];
    is_reached[0] = true;
    for (at, letter) in words.char_indices() {
        if !is_reached[at] {
            continue;
        } else if matches!(letter, ' ' | '.') {
            is_reached[at + 1] = true;
            continue;
        }
        budget::spend(32);
        let here = &words[at..];
        let key = here
            .split_once(' ')
            .filter(|(word, _)| expected.declares(word) || expected.is_wrapper(word));
        let rests = pieces.iter().filter_map(|piece| after_piece(here, piece));
        for rest in rests.chain(key.map(|(_, rest)| rest)) {
            is_reached[words.len() - rest.len()] = true;
        }
    }
    is_reached[words.len()]
}

/// What is left of `words` after `piece`, if they begin with it.
fn after_piece<'a>(words: &'a str, piece: &str) -> Option<&'a str> {
    // In "the sender's verdict", the unknown word gives the value to someone else.
    if piece.starts_with('_') && words.split(' ').next().is_some_and(|word| word.contains('\'')) {
        return None;
    }
    let mut parts = piece.split('_');
    let first = words.strip_prefix(parts.next()?)?;
    let rest = parts.try_fold(first, |rest, part| rest[rest.find(' ')?..].strip_prefix(part))?;
    let is_mid_word = piece.ends_with(char::is_lowercase) && rest.starts_with(char::is_lowercase);
    (!is_mid_word).then_some(rest)
}
