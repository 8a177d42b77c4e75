//! The form in which texts are compared, and where their words begin and end.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use crate::{
    symbol,
    text::{is_digit, is_group_space, is_raised, is_word},
};

/// A text in one Unicode form, in lower case, with plain quotes and dashes, and without spacing.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Squeezed {
    pub text: String,
    /// For each offset into `text`, whether a word, number or code of the original goes on across it.
    pub mid_word: Vec<bool>,
    /// For each offset into `text`, whether it parts an amount from its sign or its decimal point.
    pub mid_amount: Vec<bool>,
    /// For each byte of `text`, how the original has it.
    cases: Vec<Case>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Case {
    is_capital: bool,
    is_meaning: bool,
}

impl Squeezed {
    /// `original` is normalized, and `amounts` are places in it, in order.
    pub fn new(original: &str, amounts: &[Range<usize>]) -> Self {
        let (mut amounts, mut mid_amount) = (amounts.iter().peekable(), Vec::new());
        let (mut text, mut mid_word) =
            (String::with_capacity(original.len()), Vec::with_capacity(original.len() + 1));
        let (mut previous, mut is_joined, mut is_code) = (' ', false, false);
        let (mut cases, mut in_symbol) = (Vec::with_capacity(original.len()), false);
        for (at, character) in original.char_indices() {
            let (before, after) = (&original[..at], &original[at + character.len_utf8()..]);
            let joins = !character.is_alphanumeric() && joins(before, character, after);
            if !previous.is_alphabetic() {
                in_symbol = character.is_alphabetic() && begins_symbol(before, &original[at..]);
            }
            // The unit in "500g" is a word of its own, but no part of the code "AB12CD" is.
            let goes_on = is_word(previous)
                && is_word(character)
                && (is_code || is_digit(character) || !is_digit(previous));
            if !character.is_whitespace() {
                let is_tied = is_joined || joins || goes_on;
                mid_word.push(
                    is_tied || is_combining_mark(character) || is_suffix(before, character, after),
                );
                while amounts.next_if(|amount| amount.end <= at).is_some() {}
                let is_inside = amounts.peek().is_some_and(|amount| amount.start < at);
                if character.is_ascii() {
                    text.push(character.to_ascii_lowercase());
                } else {
                    // By way of upper case, so that "ß" is "SS" and both small sigmas are one.
                    text.extend(plain(character).to_uppercase().flat_map(char::to_lowercase));
                }
                mid_word.resize(text.len(), true);
                mid_amount.resize(text.len(), is_inside);
                let is_capital = character.is_uppercase();
                cases.resize(text.len(), Case { is_capital, is_meaning: in_symbol });
            }
            is_code = is_word(character) && (is_code || !is_digit(character));
            is_joined = joins;
            previous = character;
        }
        mid_word.push(false);
        mid_amount.push(false);
        Self { text, mid_word, mid_amount, cases }
    }

    /// Whether `part`, whose text is at `start`, has the same letter case wherever that is meaning.
    pub fn has_symbols_of(&self, part: &Self, start: usize) -> bool {
        let mut pairs = self.cases[start..].iter().zip(&part.cases);
        pairs.all(|(a, b)| a.is_capital == b.is_capital || !(a.is_meaning || b.is_meaning))
    }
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

/// Whether `mark` ends the number or symbol `before` it: "12.50-", "A-", "C++", "10²".
fn is_suffix(before: &str, mark: char, after: &str) -> bool {
    // After a longer word, a hyphen is a dash and a raised digit is a footnote.
    let is_short = || before.chars().rev().take(3).take_while(|it| it.is_alphabetic()).count() < 3;
    let follows_word = || before.ends_with(is_word);
    match mark {
        '+' => before.ends_with(|left| is_word(left) || left == '+'),
        '#' | '♯' | '♭' => follows_word() && (is_short() || !after.starts_with(is_digit)),
        '-' | '−' => {
            follows_word()
                && (is_short() || before.ends_with(char::is_uppercase))
                && !after.starts_with(|right: char| right.is_alphabetic() || right == '-')
        }
        _ => is_raised(mark) && (before.ends_with(is_raised) || follows_word() && is_short()),
    }
}

fn plain(character: char) -> char {
    match character {
        '‘' | '’' | '‚' | 'ʼ' | '′' => '\'',
        '“' | '”' | '„' => '"',
        '‐' | '‒' | '–' | '—' | '−' => '-',
        other => other,
    }
}

/// Whether `mark` ties what is `before` it to what is `after` it, as in "12,500.00" or "INV-2026".
fn joins(before: &str, mark: char, after: &str) -> bool {
    let (Some(left), Some(right)) = (before.chars().next_back(), after.chars().next()) else {
        return false;
    };
    let in_number = is_digit(left) && is_digit(right);
    is_word(left)
        && is_word(right)
        && match mark {
            '-' | '‐' | '_' | '@' | '+' => true,
            // Before a capital, it may end a sentence whose space was lost.
            '.' => !right.is_uppercase() || left.is_uppercase(),
            '/' => is_digit(left) || is_digit(right),
            ',' | ':' | '٫' | '٬' => in_number,
            // "O'Brien" is one word, and "Ann's" holds "Ann".
            '\'' | '’' => {
                in_number || left.is_uppercase() && right.is_uppercase() && !is_possessive(after)
            }
            _ if is_group_space(mark) => {
                in_number && digits(before.chars().rev()) <= 3 && digits(after.chars()) == 3
            }
            _ => false,
        }
}

fn is_possessive(after: &str) -> bool {
    after.strip_prefix('S').is_some_and(|rest| !rest.starts_with(is_word))
}

/// How many digits `characters` begins with, counted up to four.
fn digits(characters: impl Iterator<Item = char>) -> usize {
    characters.take(4).take_while(|character| is_digit(*character)).count()
}
