//! The one form in which a text is read, and the kinds of its characters.

use std::{borrow::Cow, ops::Range};

use unicode_normalization::{UnicodeNormalization, char::decompose_compatible};

use crate::locale;

/// NFKC with ASCII digits and without invisible characters, except that "10²" does not become "102"
/// and that the spaces which group digits stay apart from others.
pub fn normalized(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let mut decomposed = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            _ if character.is_ascii() || is_group_space(character) => decomposed.push(character),
            '\u{AD}' | '\u{200B}' | '\u{2060}' | '\u{FEFF}' => {}
            // The marks that set the direction of writing.
            '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' => {}
            '\u{2066}'..='\u{2069}' => {}
            '´' => decomposed.push('\''),
            '№' => decomposed.push_str("No "),
            _ if character.is_numeric() && !('０'..='９').contains(&character) => {
                decomposed.push(locale::ascii_digit(character).unwrap_or(character))
            }
            _ => decompose_compatible(character, |part| decomposed.push(part)),
        }
    }
    decomposed.nfc().collect()
}

/// A normalized text with its runs of digits, from which numbers, dates and times are read.
pub struct Runs<'a> {
    pub text: &'a str,
    places: Vec<Range<usize>>,
}

impl<'a> Runs<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut places = Vec::<Range<usize>>::new();
        for (at, _) in text.bytes().enumerate().filter(|(_, byte)| byte.is_ascii_digit()) {
            match places.last_mut() {
                Some(last) if last.end == at => last.end += 1,
                _ => places.push(at..at + 1),
            }
        }
        Self { text, places }
    }

    pub fn count(&self) -> usize {
        self.places.len()
    }

    /// Past the last run, the empty place at the text's end.
    pub fn place(&self, run: usize) -> Range<usize> {
        self.places.get(run).cloned().unwrap_or(self.text.len()..self.text.len())
    }

    /// From the first digit of some runs to their last.
    pub fn span(&self, runs: &Range<usize>) -> Range<usize> {
        self.place(runs.start).start..self.place(runs.end - 1).end
    }

    pub fn digits(&self, run: usize) -> &'a str {
        &self.text[self.place(run)]
    }

    /// The value of a run of one or two digits.
    pub fn small(&self, run: usize) -> Option<u32> {
        Some(self.digits(run)).filter(|digits| digits.len() <= 2)?.parse().ok()
    }

    pub fn before(&self, run: usize) -> &'a str {
        &self.text[..self.place(run).start]
    }

    pub fn after(&self, run: usize) -> &'a str {
        &self.text[self.place(run).end..]
    }

    /// What stands between a run and the next, if there is a next.
    pub fn gap(&self, run: usize) -> Option<&'a str> {
        Some(&self.text[self.places.get(run)?.end..self.places.get(run + 1)?.start])
    }
}

pub fn is_group_space(character: char) -> bool {
    matches!(character, ' ' | '\u{A0}' | '\u{2007}' | '\u{2009}' | '\u{202F}')
}

pub fn is_minus(character: char) -> bool {
    matches!(character, '-' | '−' | '–' | '‐' | '‒')
}

pub fn is_raised(character: char) -> bool {
    matches!(character, '¹' | '²' | '³' | '⁰'..='⁹')
}

/// Numerals that are letters too, as in Chinese, and footnote marks are left out.
pub fn is_digit(character: char) -> bool {
    character.is_ascii_digit()
        || !character.is_ascii()
            && character.is_numeric()
            && !character.is_alphabetic()
            && !is_raised(character)
            && !matches!(character, '①'..='⓿')
}

/// Scripts without letter case are left out: many put no spaces between words, or attach particles.
pub fn is_cased(character: char) -> bool {
    character.is_lowercase() || character.is_uppercase()
}

pub fn is_word(character: char) -> bool {
    is_digit(character) || is_cased(character)
}

/// Whether digits after `before` go on from a code or another figure: "INV-17", "10:30", "A17".
pub fn leads_in(before: &str) -> bool {
    let mut last = before.chars().rev();
    match (last.next(), last.next()) {
        (Some(letter), _) if is_word(letter) => true,
        (Some('-' | '‐' | '/' | '_'), Some(left)) => is_word(left),
        (Some(':' | '^' | '.' | '⁄'), Some(left)) => is_digit(left),
        _ => false,
    }
}
