//! What the words around a time say about it: the part of the day, and parts of an hour.

use crate::{
    fractions, locale,
    text::{is_east_asian, is_group_space, word_before},
    words::{is_letter, words},
};

/// How far from a time its words are looked for, in bytes and in words.
const NEAR_BYTES: usize = 48;
const NEAR_WORDS: usize = 4;
const MORNING: u32 = 0xFFF;

/// Beside a bare hour, these add or take away minutes, so the time is not that hour.
const MINUTES_BEFORE: [&str; 17] = [
    "dreiviertel",
    "five",
    "funf",
    "halb",
    "half",
    "halv",
    "kvart",
    "kwart",
    "minuten",
    "minutes",
    "past",
    "quarter",
    "ten",
    "twenty",
    "viertel",
    "zehn",
    "zwanzig",
];
const MINUTES_AFTER: [&str; 5] = ["fifteen", "meno", "menos", "moins", "thirty"];

/// The hours of the part of the day that is named right beside a time, with a bit for each.
pub fn named(before: &str, after: &str) -> Option<u32> {
    let words = words_after(after);
    let phrase =
        (1..=words.len()).rev().find_map(|count| locale::day_period(&words[..count].concat()));
    // In "8:30 am Abend", "am" is German.
    let german = || words.get(1).filter(|_| words[0] == "am").and_then(|word| inflected(word));
    unspaced(before).or_else(german).or(phrase)
}

/// The same for a looser mention: "tonight at 8:30", "8:30 tomorrow evening", "8:30p".
pub fn mentioned(before: &str, after: &str) -> Option<u32> {
    if after.strip_prefix(['a', 'p']).is_some_and(|rest| !rest.starts_with(is_letter)) {
        return Some(if after.starts_with('a') { MORNING } else { MORNING << 12 });
    }
    // Only words such as "at" may stand between, since "the night shift ends at 6:00" in the morning.
    let before = before.trim_end_matches([':', ' ']);
    let is_at = |text: &&str| words(word_before(text)).any(|word| locale::is_at(&word));
    let leading = words_before(before.strip_suffix('.').filter(is_at).unwrap_or(before));
    let links =
        leading.iter().rev().take_while(|word| word.len() <= 3 || locale::is_at(word)).count();
    let leading = &leading[..leading.len() - links];
    let phrase =
        || (0..leading.len()).find_map(|start| locale::day_period(&leading[start..].concat()));
    let following = words_after(after);
    let later = |start: usize| {
        let phrase = (start + 1..=following.len()).rev().map(|end| following[start..end].concat());
        phrase
            .filter(|it| it.len() > 3)
            .find_map(|it| locale::day_period(&it))
            .or_else(|| inflected(&following[start]))
    };
    phrase()
        .or_else(|| inflected(leading.last()?))
        .or_else(|| (0..following.len().min(3)).find_map(later))
}

/// Those of an hour's two readings that are nearest to `period`: 2 "at night" is 02:00.
pub fn hours_in(period: u32, hour: u32) -> Vec<u32> {
    let distance = |hour: u32| {
        let hours = (0..24).filter(|it| period >> it & 1 == 1);
        hours.map(|it| hour.abs_diff(it).min(24 - hour.abs_diff(it))).min()
    };
    let both = [hour % 12, hour % 12 + 12];
    both.into_iter()
        .filter(|it| both.iter().all(|other| distance(*it) <= distance(*other)))
        .collect()
}

/// The minutes of a time that has only its hour in digits. None if they are words that are not read.
pub fn minutes(before: &str, after: &str) -> Option<u32> {
    let (leading, following) = (words_before(before), words_after(after));
    let next = after.trim_start_matches(is_group_space);
    if let Some((above, below, _)) = fractions::spelled(after) {
        return Some(60 * above / below);
    }
    if leading.ends_with(&["half".into(), "past".into()]) {
        return Some(30);
    }
    let is_spelled = next.starts_with(|it| "一二两三四五六七八九十零过過差".contains(it))
        || before.ends_with('分')
        || leading.iter().rev().take(2).any(|word| MINUTES_BEFORE.contains(&&**word))
        || following.first().is_some_and(|word| MINUTES_AFTER.contains(&&**word));
    (!is_spelled).then_some(0)
}

/// "下午", "저녁" and "夜の", which may follow the date without a space.
fn unspaced(before: &str) -> Option<u32> {
    let before = before.trim_end_matches(is_group_space).trim_end_matches(['の', '的']);
    let starts = before.char_indices().rev().take(2).take_while(|(_, it)| is_east_asian(*it));
    starts.filter_map(|(start, _)| locale::day_period(&words(&before[start..]).next()?)).last()
}

/// A stem with a few more letters at either end: "tonight", "вечером", "vanavond".
fn inflected(word: &str) -> Option<u32> {
    let starts = word.char_indices().take(4).map(|(at, _)| at);
    starts
        .flat_map(|start| {
            let rest = &word[start..];
            let ends =
                rest.char_indices().rev().take(if start == 0 { 2 } else { 1 }).map(|(at, _)| at);
            [rest.len()].into_iter().chain(ends).map(move |end| &rest[..end])
        })
        .filter(|stem| stem.len() > 4 || stem.len() == word.len())
        .find_map(locale::day_period_stem)
}

fn is_in_clause(character: char) -> bool {
    is_letter(character) || is_group_space(character) || "'’-(".contains(character)
}

/// Dots are passed over for "p. m.", but not before a new sentence.
fn words_after(after: &str) -> Vec<String> {
    let near = &after[..after.floor_char_boundary(NEAR_BYTES)];
    let is_end = |(at, it): &(usize, char)| {
        let is_short = || near[..*at].chars().rev().take_while(|it| is_letter(*it)).count() == 1;
        !(is_in_clause(*it) || *it == '.' && is_short())
    };
    let end = near.char_indices().find(is_end).map_or(near.len(), |(at, _)| at);
    words(&near[..end]).take(NEAR_WORDS).collect()
}

fn words_before(before: &str) -> Vec<String> {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(NEAR_BYTES))..];
    let mut words = Vec::from_iter(
        words(&near[near.trim_end_matches(is_in_clause).len()..]).rev().take(NEAR_WORDS),
    );
    words.reverse();
    words
}
