//! Prose as sentences and words, in a spelling that can be compared with an answer's values.

use super::{prose, slips};
use crate::budget;

/// No more words than this are a label, a value or an interjection, and no statement.
const FRAGMENT_WORDS: usize = 2;

/// A sentence of no more words than this has no room to explain.
pub(super) const SHORT_WORDS: usize = 6;

/// A longer key or value is not looked for.
pub(super) const TERM_WORDS: usize = 6;

pub(super) const QUOTES: [char; 8] = ['"', '“', '”', '„', '«', '»', '「', '」'];

pub(super) fn sentences(line: &str) -> impl Iterator<Item = &str> {
    let parts = line.split_inclusive(['!', '?', '。', '！', '？', '।', '؟']);
    parts.flat_map(|part| part.split(". "))
}

pub(super) fn is_fragment(text: &str) -> bool {
    (1..=FRAGMENT_WORDS).contains(&length(&words(text)))
}

pub(super) fn is_number(word: &str) -> bool {
    let is_digit = |letter: char| letter.is_numeric() || matches!(letter, '-' | '.' | ',');
    !word.is_empty() && word.chars().all(is_digit)
}

pub(super) fn is_name(word: &str) -> bool {
    word.starts_with(char::is_uppercase)
        && word.contains(char::is_lowercase)
        && !word.starts_with("I'")
}

fn plain(letter: char) -> char {
    match letter {
        '−' | '–' | '－' => '-',
        '０'..='９' | 'Ａ'..='Ｚ' | 'ａ'..='ｚ' => char::from((letter as u32 - 0xfee0) as u8),
        _ => letter,
    }
}

/// Korean has spaces, but joins its particles to the word before them.
pub(super) fn is_unspaced(letter: char) -> bool {
    prose::is_unspaced(letter) || ('가'..='힣').contains(&letter)
}

/// Each run of up to [`TERM_WORDS`] of `words`.
pub(super) fn terms(words: &[String]) -> Vec<String> {
    budget::spend(words.len() * TERM_WORDS);
    (1..=TERM_WORDS).flat_map(|count| words.windows(count)).map(|run| run.join(" ")).collect()
}

/// About how many words of English `words` come to.
pub(super) fn length(words: &[String]) -> usize {
    let letters = words.iter().filter(|word| word.starts_with(is_unspaced)).count();
    words.len() - letters / 2
}

/// The words of `text` in lower case, with each number in one spelling. A letter of a script without
/// spaces is a word of its own.
pub(super) fn words(text: &str) -> Vec<String> {
    budget::spend(1 + text.len() / 4);
    let (mut words, mut word, mut previous) = (Vec::new(), String::new(), ' ');
    let mut letters = text.chars().map(plain).chain([' ']).peekable();
    while let Some(letter) = letters.next() {
        let is_digit_next = letters.peek().is_some_and(char::is_ascii_digit);
        let is_in_number = is_digit_next
            && match letter {
                '.' | ',' => previous.is_ascii_digit(),
                '-' => !previous.is_alphanumeric(),
                _ => false,
            };
        let is_kept = letter.is_alphanumeric() || is_in_number;
        let is_edge = is_unspaced(letter)
            || is_unspaced(previous)
            || previous.is_lowercase() && letter.is_uppercase()
            || previous.is_ascii_digit() && letter.is_alphabetic()
            || previous.is_ascii_alphabetic() && letter >= 'Ͱ'
            || previous == 'T' && word.len() == 1 && letter.is_ascii_digit();
        if (is_edge || !is_kept) && !word.is_empty() {
            // The English words "a" and "I" are not the options of those names.
            let is_word_next =
                letter == ' ' && letters.peek().is_some_and(|it| it.is_alphanumeric());
            match (word.len(), previous) {
                (1, 'a') if is_word_next && !letters.clone().take(3).eq("is ".chars()) => {
                    word.push('n')
                }
                (1, 'A')
                    if words.is_empty() && is_word_next && !is_about_option(letters.clone()) =>
                {
                    word.push('n')
                }
                (1, 'I') if is_word_next || matches!(letter, '\'' | '’') => word = "me".into(),
                _ => {}
            }
            // The dots of 5.3.2026 are no decimal points.
            let dots = word.matches('.').count();
            words.extend(word.splitn(if dots > 1 { dots + 1 } else { 1 }, '.').map(respell));
            word.clear();
        }
        if is_kept {
            word.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    words
}

/// Whether `rest` shows that the "A" before it is no article.
fn is_about_option(rest: impl Iterator<Item = char>) -> bool {
    let next: String = rest.take_while(|letter| letter.is_alphabetic()).collect();
    ["is", "was", "ist", "est", "es", "and", "or", "fits", "seems", "because", "since"]
        .contains(&&*next)
}

/// A number without thousands separators, and without zeros that say nothing.
pub(super) fn respell(word: &str) -> String {
    if !is_number(word) {
        return word.into();
    }
    let is_grouped = word.split(',').skip(1).all(slips::is_group);
    let number = word.replace(',', if is_grouped { "" } else { "." });
    match number.contains('.') {
        true => number.trim_end_matches('0').trim_end_matches('.').into(),
        false => number.parse::<u64>().map_or(number, |number| number.to_string()),
    }
}
