//! The form in which texts are compared, and where their words begin and end.

use std::borrow::Cow;

use unicode_normalization::{
    UnicodeNormalization,
    char::{decompose_compatible, is_combining_mark},
};

/// A text in one Unicode form, in lower case, with plain quotes and dashes, and without spacing.
pub struct Squeezed {
    pub text: String,
    /// For each offset into `text`, whether a word, number or code of the original goes on across it.
    pub mid_word: Vec<bool>,
}

impl Squeezed {
    pub fn new(original: &str) -> Self {
        let original = normalized(original);
        let (mut text, mut mid_word) =
            (String::with_capacity(original.len()), Vec::with_capacity(original.len() + 1));
        let (mut previous, mut is_joined, mut is_code) = (' ', false, false);
        for (at, character) in original.char_indices() {
            let (before, after) = (&original[..at], &original[at + character.len_utf8()..]);
            let joins = !character.is_alphanumeric() && joins(before, character, after);
            let is_sign = is_minus(character) && !previous.is_alphanumeric();
            // The unit in "500g" is a word of its own, but no part of the code "AB12CD" is.
            let goes_on = is_word(previous)
                && is_word(character)
                && (is_code || is_digit(character) || !is_digit(previous));
            if !character.is_whitespace() {
                mid_word.push(is_joined || joins || goes_on || is_combining_mark(character));
                if character.is_ascii() {
                    text.push(character.to_ascii_lowercase());
                } else {
                    // By way of upper case, so that "ß" is "SS" and both small sigmas are one.
                    text.extend(plain(character).to_uppercase().flat_map(char::to_lowercase));
                }
                mid_word.resize(text.len(), true);
            }
            is_code = is_word(character) && (is_code || !is_digit(character));
            is_joined = joins || is_sign && after.starts_with(is_digit);
            previous = character;
        }
        mid_word.push(false);
        Self { text, mid_word }
    }
}

/// NFKC without invisible characters, except that "10²" does not become "102".
fn normalized(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let mut decomposed = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{AD}' | '\u{200B}' | '\u{2060}' | '\u{FEFF}' => {}
            '´' => decomposed.push('\''),
            _ if character.is_ascii() || character.is_numeric() && !is_wide_digit(character) => {
                decomposed.push(character)
            }
            _ => decompose_compatible(character, |part| decomposed.push(part)),
        }
    }
    decomposed.nfc().collect()
}

fn is_wide_digit(character: char) -> bool {
    ('０'..='９').contains(&character)
}

fn plain(character: char) -> char {
    match character {
        '‘' | '’' | '‚' | 'ʼ' | '′' => '\'',
        '“' | '”' | '„' => '"',
        '‐' | '‒' | '–' | '—' | '−' => '-',
        other => other,
    }
}

fn is_minus(character: char) -> bool {
    matches!(character, '-' | '−')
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
            ' ' => in_number && digits(before.chars().rev()) <= 3 && digits(after.chars()) == 3,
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

/// Numerals that are letters too, as in Chinese, and footnote marks are left out.
fn is_digit(character: char) -> bool {
    character.is_ascii_digit()
        || !character.is_ascii()
            && character.is_numeric()
            && !character.is_alphabetic()
            && !matches!(character, '¹' | '²' | '³' | '⁰'..='⁹' | '①'..='⓿')
}

/// Scripts without letter case are left out: many put no spaces between words, or attach particles.
fn is_word(character: char) -> bool {
    is_digit(character) || character.is_lowercase() || character.is_uppercase()
}
