//! The form in which strings are looked for, and what must agree beyond that form.

use std::ops::Range;

use crate::{
    symbol,
    text::{around, is_cased, is_digit, is_word},
};

/// Fewer digits than this, with a space among them, are two numbers and no telephone number.
const SHORTEST_SPACED_CODE: usize = 7;

/// A text in lower case, with plain quotes and dashes, and without spacing.
pub struct Squeezed<'a> {
    pub original: &'a str,
    pub text: String,
    /// For each byte of `text`, where its character is in `original`.
    origins: Vec<u32>,
}

impl<'a> Squeezed<'a> {
    /// `original` is normalized.
    pub fn new(original: &'a str) -> Self {
        let mut text = String::with_capacity(original.len());
        let mut origins = Vec::with_capacity(original.len());
        for (at, character) in original.char_indices().filter(|(_, it)| !it.is_whitespace()) {
            if character.is_ascii() {
                text.push(character.to_ascii_lowercase());
                origins.push(at as u32);
            } else if let Some(digit) = index_digit(&original[..at], character) {
                text.push(digit);
                origins.push(at as u32);
            } else {
                // By way of upper case, so that "ß" is "SS" and both small sigmas are one.
                text.extend(plain(character).to_uppercase().flat_map(char::to_lowercase));
                origins.resize(text.len(), at as u32);
            }
        }
        Self { original, text, origins }
    }

    /// The place in the original of some bytes of `text`, unless they end inside a character.
    pub fn place(&self, bytes: Range<usize>) -> Option<Range<usize>> {
        let is_edge = |at: usize| at == 0 || self.origins.get(at) != Some(&self.origins[at - 1]);
        let end = self.original.ceil_char_boundary(self.origin(bytes.end - 1) + 1);
        (is_edge(bytes.start) && is_edge(bytes.end)).then(|| self.origin(bytes.start)..end)
    }

    /// Whether `part`, whose text is at `start`, has the same letter case and spacing wherever
    /// those are meaning.
    pub fn agrees_with(&self, part: &Self, start: usize) -> bool {
        let is_short = part.text.len() < SHORTEST_SPACED_CODE
            && part.text.chars().all(|it| is_digit(it) || ".,".contains(it));
        let agrees = |at: usize| {
            let (here, there) = (self.origin(start + at), part.origin(at));
            let is_capital = |text: &str| text.starts_with(char::is_uppercase);
            let is_joined = at > 0
                && part.text.as_bytes()[at - 1..=at].iter().all(u8::is_ascii_digit)
                && part.gap(at).is_empty();
            let gap = if is_joined { self.gap(start + at) } else { "" };
            let is_one =
                gap.is_empty() || !is_short && gap.parse().is_ok_and(|it: char| !it.is_control());
            is_one
                && (is_capital(&self.original[here..]) == is_capital(&part.original[there..])
                    || !has_telling_case(self.original, here)
                        && !has_telling_case(part.original, there))
        };
        // Spaces may be lost or stray, but one that moves makes "Anna Lee" of "Ann Alee".
        let splits = |one: &Self, at: usize, other: &Self, there: usize| {
            let before = &other.original[..other.origin(there)];
            !one.gap(at).is_empty()
                && before.ends_with(is_cased)
                && other.original[before.len()..].starts_with(char::is_lowercase)
        };
        let is_respaced = (1..part.text.len()).any(|at| splits(self, start + at, part, at))
            && (1..part.text.len()).any(|at| splits(part, at, self, start + at));
        !is_respaced && (0..part.text.len()).all(agrees)
    }

    /// The spacing that the original has before a byte of `text`.
    fn gap(&self, at: usize) -> &str {
        let before = &self.original[..self.origin(at)];
        if self.origins[at - 1] == self.origins[at] {
            ""
        } else {
            &before[before.trim_end().len()..]
        }
    }

    fn origin(&self, at: usize) -> usize {
        self.origins[at] as usize
    }
}

/// Whether the letter at `at` is in a symbol, in a link's path, or in a key such as "xK9mPq2z".
fn has_telling_case(text: &str, at: usize) -> bool {
    let (near, place) = around(text, at..at);
    let (before, after) = near.split_at(place.start);
    let lead = before.rsplit(char::is_whitespace).next().unwrap_or_default();
    let is_in_path =
        lead.rsplit("://").next().and_then(|link| link.split_once(['/', '?'])).is_some_and(
            |(host, _)| {
                host.rsplit_once('.').is_some_and(|(_, domain)| {
                    domain.len() > 1 && domain.starts_with(char::is_alphabetic)
                })
            },
        );
    let code = &near[before.trim_end_matches(is_word).len()
        ..near.len() - after.trim_start_matches(is_word).len()];
    // "iPhone15" has one hump, and is a name.
    let humps = code.as_bytes().windows(2).filter(|pair| match pair {
        [left, right] if right.is_ascii_uppercase() => left.is_ascii_lowercase(),
        [left, right] => left.is_ascii_digit() && right.is_ascii_lowercase(),
        _ => false,
    });
    let is_key = code.contains(is_digit) && code.contains(char::is_uppercase) && humps.count() > 1;
    let (before, word) = near.split_at(before.trim_end_matches(char::is_alphabetic).len());
    is_in_path || is_key || begins_symbol(before, word)
}

/// Whether `rest` begins with a word whose letter case is meaning: "kWh", or the unit of "5 MB".
fn begins_symbol(before: &str, rest: &str) -> bool {
    let word = rest.split(|letter: char| !letter.is_alphabetic()).next().unwrap_or_default();
    // The letters in "SW1A" and "550e84" are no units.
    let in_code = before.ends_with(is_digit)
        && (before.trim_end_matches(is_digit).ends_with(|left| is_word(left) || left == '-')
            || rest[word.len()..].starts_with(is_digit));
    let follows_number = !in_code && before.trim_end().ends_with(is_digit);
    let is_mixed =
        word.chars().skip(1).any(char::is_uppercase) && word.contains(char::is_lowercase);
    if !(follows_number || is_mixed) {
        return false;
    }
    let (lower, upper) = (word.to_lowercase(), word.to_uppercase());
    // Two letters are as often "5TH" or "5 PM", unless they may be milli or mega, bits or bytes.
    let is_plain = lower.chars().count() == 2 && !lower.starts_with('m') && !lower.ends_with('b');
    if is_mixed {
        symbol::may_differ(word, &upper) && word.chars().count() <= 4
    } else {
        !is_plain && symbol::may_differ(&lower, &upper)
    }
}

/// The 2 of "CO₂". After a figure, as in "10₂", a lowered digit is no digit of it.
fn index_digit(before: &str, character: char) -> Option<char> {
    let digit = char::from_digit(u32::from(character).checked_sub('₀'.into())?, 10)?;
    let lead = before.chars().rev().take(4).find(|it| !matches!(it, '₀'..='₉'))?;
    (lead.is_alphabetic() || ")]".contains(lead)).then_some(digit)
}

fn plain(character: char) -> char {
    match character {
        '‘' | '’' | '‚' | 'ʼ' | '′' => '\'',
        '“' | '”' | '„' | '«' | '»' => '"',
        'İ' => 'I',
        'ẞ' => 'ß',
        '‐' | '‒' | '–' | '—' | '―' | '−' => '-',
        '·' | '٫' => '.',
        other => other,
    }
}
