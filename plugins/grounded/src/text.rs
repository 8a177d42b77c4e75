//! The one form in which a text is read, and the kinds of its characters.

use std::{borrow::Cow, ops::Range};

use unicode_normalization::{
    IsNormalized, UnicodeNormalization, char::decompose_compatible, is_nfc_quick,
};

use crate::{dashes, entities, locale, words::is_letter};

/// How many bytes on either side of something can bear on what it means.
const NEAR_BYTES: usize = 96;
/// The same in runs of digits.
const NEAR_RUNS: usize = 8;

/// NFKC with ASCII digits and without invisible characters, except that "10²" does not become "102"
/// and that the spaces which group digits stay apart from others.
pub fn normalized(text: &str) -> Cow<'_, str> {
    let text = entities::decoded(text);
    if text.is_ascii() {
        return text;
    }
    let (mut all, mut rest) = (String::with_capacity(text.len()), &*text);
    // Only what is not ASCII can change, together with the letter before it.
    while let Some(start) = rest.bytes().position(|byte| !byte.is_ascii()) {
        let end =
            rest[start..].find(|it: char| it.is_ascii()).map_or(rest.len(), |end| start + end);
        let start = start.saturating_sub(1);
        all.push_str(&rest[..start]);
        let part = decomposed(&rest[start..end]);
        if is_nfc_quick(part.chars()) == IsNormalized::Yes {
            all.push_str(&part);
        } else {
            all.extend(part.nfc());
        }
        rest = &rest[end..];
    }
    dashes::hyphenated(&(all + rest)).into()
}

fn decomposed(text: &str) -> String {
    let mut decomposed = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            _ if character.is_ascii() || is_group_space(character) => decomposed.push(character),
            '\u{AD}' | '\u{200B}' | '\u{2060}' | '\u{FEFF}' => {}
            // The marks that set the direction of writing.
            '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' => {}
            '\u{2066}'..='\u{2069}' => {}
            '™' | '®' | '℠' => {}
            // The first year of an era.
            '年' if decomposed.strip_suffix('元').and_then(locale::era).is_some() => {
                decomposed.pop();
                decomposed.push_str("1年");
            }
            '∕' => decomposed.push('/'),
            '´' => decomposed.push('\''),
            '⋅' | '•' | '∙' | '‧' | '\u{387}' => decomposed.push('·'),
            '№' => decomposed.push_str("No "),
            _ if character.is_numeric() && !('０'..='９').contains(&character) => {
                decomposed.push(locale::ascii_digit(character).unwrap_or(character))
            }
            _ => decompose_compatible(character, |part| decomposed.push(part)),
        }
    }
    decomposed
}

/// The text near `place`, and the place in it.
pub fn around(text: &str, place: Range<usize>) -> (&str, Range<usize>) {
    let start = text.ceil_char_boundary(place.start.saturating_sub(NEAR_BYTES));
    let end = text.floor_char_boundary(place.end + NEAR_BYTES);
    (&text[start..end], place.start - start..place.end - start)
}

/// The letters that `after` begins with, at once or after one space.
pub fn word_after(after: &str) -> &str {
    let near = after.strip_prefix(is_group_space).unwrap_or(after);
    let near = &near[..near.floor_char_boundary(NEAR_BYTES)];
    &near[..near.len() - near.trim_start_matches(is_letter).len()]
}

/// The letters that `before` ends with, at once or before one space.
pub fn word_before(before: &str) -> &str {
    let near = before.strip_suffix(is_group_space).unwrap_or(before);
    let near = &near[near.ceil_char_boundary(near.len().saturating_sub(NEAR_BYTES))..];
    &near[near.trim_end_matches(is_letter).len()..]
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

    /// Without the runs that are far from every wanted one. Only the wanted ones keep their meaning.
    pub fn near(self, is_wanted: impl Fn(&str) -> bool) -> Self {
        let (mut places, mut next) = (Vec::new(), 0);
        for run in (0..self.count()).filter(|run| is_wanted(self.digits(*run))) {
            let end = self.count().min(run + 1 + NEAR_RUNS);
            places.extend_from_slice(&self.places[next.max(run.saturating_sub(NEAR_RUNS))..end]);
            next = end;
        }
        Self { places, ..self }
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

/// A letter of Chinese, Japanese or Korean.
pub fn is_east_asian(character: char) -> bool {
    matches!(character, '\u{3040}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7A3}')
}

pub fn is_thai(character: char) -> bool {
    matches!(character, 'ก'..='ฮ')
}

pub fn is_word(character: char) -> bool {
    is_digit(character) || is_cased(character)
}

/// Whether digits after `before` go on from a code or another figure: "INV-17", "10:30", "A17".
/// Those of "EUR17" and "Rp17" do not, but a currency as short as that of "R17" may be any letter.
pub fn leads_in(before: &str) -> bool {
    let word = if before.ends_with(is_cased) { word_before(before) } else { "" };
    let code = &word[word.trim_end_matches(is_cased).len()..];
    let is_currency = code.chars().count() + usize::from(code.contains(char::is_lowercase)) > 2
        && locale::currency_code(code).is_some();
    let lead = if is_currency { &before[..before.len() - code.len()] } else { before };
    // "USD10-USD20" is a span.
    let low = lead.strip_suffix('-').filter(|_| is_currency).and_then(|it| {
        it.trim_end_matches(|it| is_digit(it) || ".,".contains(it)).strip_suffix(code)
    });
    is_tied(low.unwrap_or(lead))
}

/// Whether the place between `before` and `after` is in a code such as "AA:0B:CC" or "fe80::1".
pub fn is_in_hex_code(before: &str, after: &str) -> bool {
    let is_inner = |it: &char| is_word(*it) || *it == ':';
    let left = Vec::from_iter(before.chars().rev().take(NEAR_BYTES).take_while(is_inner));
    let right = after.chars().take(NEAR_BYTES).take_while(is_inner);
    let code = String::from_iter(left.into_iter().rev().chain(right));
    let is_group = |it: &str| it.len() <= 4 && it.chars().all(|it| it.is_ascii_hexdigit());
    // A label may stand before it, as in "MAC:AA:0B:CC".
    let groups = || code.trim_matches(':').split(':').skip_while(|it| !is_group(it));
    groups().count() > 2 && groups().all(is_group) && groups().any(|it| it.contains(is_cased))
}

fn is_tied(before: &str) -> bool {
    let mut last = before.chars().rev();
    match (last.next(), last.next()) {
        (Some(letter), _) if is_word(letter) => true,
        (Some('-' | '‐' | '/' | '_'), Some(left)) => is_word(left),
        (Some(':' | '^' | '.' | '⁄'), Some(left)) => is_digit(left),
        _ => false,
    }
}
