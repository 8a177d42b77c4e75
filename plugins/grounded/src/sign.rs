//! What the marks around a number say about its sign.

use std::ops::Range;

use crate::{
    text::{is_digit, is_east_asian, is_group_space, is_minus, is_word, word_before},
    words::is_letter,
};

/// CLDR has the words for a minus only in its rules for spelling numbers, which ICU4X lacks.
const MINUS_WORDS: [&str; 12] = [
    "eksi",
    "meno",
    "menos",
    "miinus",
    "minus",
    "moins",
    "mínusz",
    "negative",
    "μείον",
    "минус",
    "мінус",
    "سالب",
];
const UNSPACED_MINUS_WORDS: [&str; 8] =
    ["マイナス", "氷点下", "零下", "负", "負", "마이너스", "영하", "ลบ"];
/// Before a word for "less", these make it "at least" or "more or less".
const AT_LEAST: [&str; 8] = ["al", "ao", "au", "du", "lo", "o", "ou", "pelo"];
const BELOW_ZERO: [&str; 6] =
    ["below zero", "unter null", "bajo cero", "sous zéro", "sotto zero", "ниже нуля"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    Plus,
    Minus,
    /// The marks are as likely to be punctuation.
    Either,
}

/// The sign of the digits at `place`, and their place together with its marks.
pub fn sign(text: &str, place: Range<usize>) -> (Sign, Range<usize>) {
    let (before, after) = (&text[..place.start], &text[place.end..]);
    let (bare_before, bare_after) =
        (without_currency_before(before), without_currency_after(after));
    let has_currency = bare_before.len() < before.len() || bare_after.len() < after.len();
    let is_amount = has_currency || has_cents_or_groups(&text[place.clone()]);
    let doubtful = |is_sure: bool| if is_sure && is_amount { Sign::Minus } else { Sign::Either };

    // "-12.50", "$-12.50", "-$12.50".
    let attached = [before, bare_before].into_iter().find_map(|it| it.strip_suffix(is_minus));
    if let Some(lead) = attached.filter(|lead| !lead.ends_with(is_word)) {
        let sign = if lead.ends_with(is_minus) { Sign::Either } else { Sign::Minus };
        return (sign, lead.len()..place.end);
    }
    if let Some(spelled) = spelled_sign(bare_before, after, place.clone()) {
        return spelled;
    }
    // "12.50-", but not "12-day" or "$10-$20".
    let is_end = |rest: &&str| {
        !rest.starts_with(|it: char| it.is_alphanumeric() || is_minus(it) || is_currency(it))
    };
    if let Some(rest) = after.strip_prefix(is_minus).filter(is_end) {
        return (doubtful(true), place.start..text.len() - rest.len());
    }
    let opened = bare_before.trim_end_matches(is_group_space);
    // "(12.50)" in accounts, but perhaps an aside in "a mug ($12.50)" and "three (3) mugs".
    let closed = bare_after.trim_start_matches(is_group_space).strip_prefix(')');
    if let (Some(lead), Some(rest)) = (opened.strip_suffix('('), closed) {
        return (
            doubtful(!(has_currency && follows_word(lead))),
            lead.len()..text.len() - rest.len(),
        );
    }
    // "Discount: - 12.50", but a dash in "Mug - 12.50", and a bullet in a list.
    match opened.strip_suffix(is_minus).filter(|_| opened.len() < bare_before.len()) {
        Some(lead) if opened.ends_with('−') => (doubtful(true), lead.len()..place.end),
        Some(lead) if !is_bullet(lead, bare_after) => {
            (doubtful(!follows_word(lead) && !lead.ends_with(is_word)), lead.len()..place.end)
        }
        _ => (Sign::Plus, place),
    }
}

/// "minus 5", "零下5度", "5 degrees below zero", and the "▲500" of Japanese accounts.
fn spelled_sign(before: &str, after: &str, place: Range<usize>) -> Option<(Sign, Range<usize>)> {
    let before = before.strip_suffix(is_group_space).unwrap_or(before);
    let is_share = after.trim_start_matches(is_group_space).starts_with('%');
    let marked = |lead: &str, is_sure| {
        Some((if is_sure { Sign::Minus } else { Sign::Either }, lead.len()..place.end))
    };
    if let Some(lead) = before.strip_suffix(['▲', '△']) {
        // Elsewhere, it marks a price that has risen.
        let lead_word = word_before(lead.trim_end_matches([' ', ':']));
        return marked(
            lead,
            !is_share && !lead.trim_end().ends_with(is_digit) || lead_word.ends_with(is_east_asian),
        );
    }
    let word = word_before(before);
    let is_minus_word =
        MINUS_WORDS.iter().any(|it| it.len() == word.len() && *it == word.to_lowercase());
    let unspaced = || {
        UNSPACED_MINUS_WORDS
            .iter()
            .filter(|_| !word.is_ascii())
            .find_map(|it| before.strip_suffix(it))
    };
    if let Some(lead) = before.strip_suffix(word).filter(|_| is_minus_word).or_else(unspaced) {
        // "10 minus 5" and "minus 5%" take something away.
        let is_sure = !is_share && !lead.trim_end().ends_with(is_digit);
        return marked(lead, is_sure)
            .filter(|_| !AT_LEAST.contains(&&*word_before(lead).to_lowercase()));
    }
    let unit = after.trim_start_matches([' ', '°']);
    let rests = [unit, unit.trim_start_matches(is_letter).trim_start_matches(' ')];
    let rest = rests.iter().find_map(|rest| {
        BELOW_ZERO.iter().find_map(|it| {
            rest.split_at_checked(it.len()).filter(|(head, _)| head.eq_ignore_ascii_case(it))
        })
    })?;
    Some((Sign::Minus, place.start..place.end + after.len() - rest.1.len()))
}

/// "12.50" and "1,200", but not "12" or "2.5".
pub fn has_cents_or_groups(digits: &str) -> bool {
    digits
        .rsplit_once(|it: char| !it.is_ascii_digit())
        .is_some_and(|(_, last)| matches!(last.len(), 2 | 3))
}

fn follows_word(lead: &str) -> bool {
    let is_end =
        |it: char| it.is_alphanumeric() || is_letter(it) || is_currency(it) || ")\"”%".contains(it);
    lead.strip_suffix(' ').unwrap_or(lead).ends_with(is_end)
}

/// Whether a dash after `lead` opens a line that has words in it, or that is beside another such line.
fn is_bullet(lead: &str, after: &str) -> bool {
    let above = lead.trim_end_matches([' ', '\t']);
    if !(above.is_empty() || above.ends_with('\n')) {
        return false;
    }
    let mut below = after.lines();
    let has_words = below.next().is_some_and(|rest| rest.contains(is_letter));
    let mut beside = above.lines().next_back().into_iter().chain(below.next());
    has_words || beside.any(|line| line.trim_start().starts_with(is_minus))
}

pub fn is_currency(character: char) -> bool {
    matches!(character, '$' | '¢'..='¥' | '֏' | '؋' | '৳' | '฿' | '៛' | '\u{20A0}'..='\u{20CF}')
}

/// How many bytes of `characters` are a currency: a symbol with any capitals, or three capitals.
fn currency_length(characters: impl Iterator<Item = char>) -> Option<usize> {
    let is_part = |it: &char| it.is_ascii_uppercase() || is_currency(*it);
    let name: String = characters.take(5).take_while(is_part).collect();
    (name.len() == 3 || name.contains(is_currency)).then_some(name.len())
}

fn without_currency_before(before: &str) -> &str {
    let near = before.strip_suffix(is_group_space).unwrap_or(before);
    currency_length(near.chars().rev()).map_or(before, |length| &near[..near.len() - length])
}

fn without_currency_after(after: &str) -> &str {
    let near = after.strip_prefix(is_group_space).unwrap_or(after);
    currency_length(near.chars()).map_or(after, |length| &near[length..])
}
