//! The dashes that stand for a code's hyphens, and not for "to" or a pause, and the hyphens
//! that break a word at a line's end.

use crate::{
    claim::is_padded,
    locale,
    text::{is_digit, is_word},
};

pub const HYPHENS: [char; 2] = ['-', '‐'];

/// With hyphens in "INV–2026–017", but not in "10–12" or "London–Paris".
pub fn hyphenated(text: &str) -> String {
    let is_inner = |it| is_word(it) || is_dash(it) || it == '-';
    let (mut all, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(at) = rest.find(is_dash) {
        let start = rest[..at].trim_end_matches(is_inner).len();
        let end = rest.len() - rest[at..].trim_start_matches(is_inner).len();
        all.push_str(&rest[..start]);
        let word = &rest[start..end];
        let is_code = is_code(&all, word);
        all.extend(word.chars().map(|it| if is_code && is_dash(it) { '-' } else { it }));
        rest = &rest[end..];
    }
    all + rest
}

/// With "manu-" and "facturer" as one word, if any line's end breaks a word.
pub fn unbroken(text: &str) -> Option<String> {
    let (mut all, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(HYPHENS) {
        if let Some(rest) = after_break(&text[..at], &text[at..]).filter(|it| ends_word(it)) {
            all.push_str(&text[copied..at]);
            copied = text.len() - rest.len();
        }
    }
    (copied > 0).then(|| all + &text[copied..])
}

/// The next line, if `after` begins with a hyphen that ends a line in the middle of a word.
pub fn after_break<'a>(before: &str, after: &'a str) -> Option<&'a str> {
    let rest = after.strip_prefix(HYPHENS)?.trim_start_matches([' ', '\r']).strip_prefix('\n')?;
    Some(rest.trim_start_matches(' '))
        .filter(|it| before.ends_with(char::is_lowercase) && it.starts_with(char::is_alphabetic))
}

/// Whether `line` begins with the end of a word, and not with the value of a label such as "Mail-".
pub fn ends_word(line: &str) -> bool {
    let rest = line.trim_start_matches(char::is_lowercase);
    rest.len() < line.len()
        && !rest.trim_start_matches(['@', '.', ':', '/', '_']).starts_with(is_word)
}

fn is_dash(character: char) -> bool {
    matches!(character, '‒'..='―' | '−')
}

fn is_code(before: &str, word: &str) -> bool {
    let parts = Vec::from_iter(word.split(is_dash).filter(|part| !part.is_empty()));
    let follows_number = before.strip_suffix(' ').is_some_and(|it| it.ends_with(is_digit));
    let are_all = |part: &str, kind: fn(char) -> bool| !part.is_empty() && part.chars().all(kind);
    let is_prefix = |part: &str| part.len() <= 4 && are_all(part, char::is_uppercase);
    // A long dash after a word is a pause.
    let is_name = |part: &str| {
        part.starts_with(char::is_uppercase) && !part.contains(is_digit) && !word.contains('—')
    };
    let is_tied = |pair: &[&str]| {
        let left = pair[0].rsplit('-').next().unwrap_or_default();
        let right = pair[1].split('-').next().unwrap_or_default();
        // "Q1–Q3" is a span, and "AB12–CD34" is not.
        let series = [left, right].map(|part| Some(&part[..part.find(is_digit)?]));
        let is_long = right.len() > 2 && are_all(right, is_digit);
        // In "9 AM–5 PM", the letters are the first number's.
        let is_unit = follows_number
            && (!is_long
                || !is_prefix(left)
                || left.len() < 3
                || locale::currency_code(left).is_some());
        !is_unit && (is_prefix(left) && right.contains(is_digit) || is_name(left) && is_long)
            || are_all(left, is_digit) && right == pair[1] && right.len() <= 2 && is_prefix(right)
            || matches!(series, [Some(one), Some(other)] if one != other && is_prefix(other))
            || are_all(left, is_digit)
                && is_long
                && left.len() != right.len()
                && (is_padded(right) || left.len() > right.len())
    };
    parts.len() > 2 && parts.iter().filter(|part| part.contains(is_digit)).count() > 1
        || parts.windows(2).any(is_tied)
}
