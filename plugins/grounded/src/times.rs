//! The times of day in a text, each with the date that it belongs to.

use chrono::{NaiveTime, TimeDelta};

use crate::{
    dates::Date,
    locale,
    text::{Runs, is_digit, is_group_space},
    words::{is_letter, words},
};

/// What follows an hour in the place of a colon. CLDR has these only in its longest patterns.
const HOUR_MARKS: [&str; 7] = ["h", "Uhr", "時", "时", "點", "点", "시"];

pub struct Time<'a> {
    pub readings: Vec<NaiveTime>,
    /// How far ahead of UTC it is, if the text says so in figures.
    pub offset: Option<TimeDelta>,
    pub date: Option<&'a Date>,
}

/// A time belongs to the date before it, unless its line gives times before their dates.
pub fn times<'a>(runs: &Runs, dates: &'a [Date]) -> Vec<Time<'a>> {
    let (mut times, mut run) = (Vec::<Time>::new(), 0);
    let (mut dates, mut last) = (dates.iter().filter(|date| date.is_sure).peekable(), None);
    let first = dates.peek().copied();
    // The times from this one on stand before any date on their line.
    let (mut leading, mut is_time_first) = (0, None);
    while run < runs.count() {
        if run > 0 && runs.gap(run - 1).is_some_and(|gap| gap.contains('\n')) {
            (leading, is_time_first) = (times.len(), None);
        }
        if let Some(date) = dates.next_if(|date| date.runs.start <= run) {
            if *is_time_first.get_or_insert(false) {
                times[leading..].iter_mut().for_each(|time| time.date = Some(date));
            }
            (leading, last, run) = (times.len(), Some(date), run.max(date.runs.end));
        } else if let Some((time, end)) = time_at(runs, run) {
            is_time_first.get_or_insert(true);
            times.push(Time { date: last.or(first), ..time });
            while run < runs.count() && runs.place(run).start < end {
                run += 1;
            }
        } else {
            run += 1;
        }
    }
    times
}

/// The time that begins at a run, and where it ends in the text.
fn time_at<'a>(runs: &Runs, run: usize) -> Option<(Time<'a>, usize)> {
    let hour = runs.small(run)?;
    let part = |run: usize, marks: &[&str]| {
        let is_marked = marks.contains(&runs.gap(run)?.trim_matches(is_group_space));
        runs.small(run + 1).filter(|_| is_marked)
    };
    let padded = |run, marks| part(run, marks).filter(|_| runs.digits(run + 1).len() == 2);
    let minute = padded(run, &[":", "."]).or_else(|| part(run, &HOUR_MARKS));
    let second = minute.and_then(|_| padded(run + 1, &[":"]));
    let mut last = run + usize::from(minute.is_some()) + usize::from(second.is_some());
    let mut nanoseconds = 0;
    if second.is_some() && runs.gap(last) == Some(".") {
        last += 1;
        nanoseconds = format!("{:0<9.9}", runs.digits(last)).parse().ok()?;
    }
    let after = runs.after(last).trim_start_matches(is_group_space);
    let is_afternoon =
        half_after(after).or_else(|| half_before(runs.before(run))).filter(|_| hour <= 12);
    let has_mark = |mark: &&str| {
        after.strip_prefix(mark).is_some_and(|rest| !rest.starts_with(char::is_lowercase))
    };
    if minute.is_none() && is_afternoon.is_none() && !HOUR_MARKS.iter().any(has_mark) {
        return None;
    }
    let hours = match is_afternoon {
        Some(is_afternoon) => vec![hour % 12 + 12 * u32::from(is_afternoon)],
        // "3:30" may be in the afternoon, and "03:30" is not.
        None if hour < 12 && !runs.digits(run).starts_with('0') && second.is_none() => {
            vec![hour, hour + 12]
        }
        None => vec![hour],
    };
    let (minute, second) = (minute.unwrap_or(0), second.unwrap_or(0));
    let read = |hour| NaiveTime::from_hms_nano_opt(hour, minute, second, nanoseconds);
    // In "10:00-11:00" the second time is no offset.
    let is_span = after.starts_with('-')
        && !runs.before(run).ends_with('T')
        && runs.digits(last + 1).len() < 4;
    let (offset, rest) = offset(after).filter(|_| !is_span).unzip();
    let time = Time { readings: hours.into_iter().filter_map(read).collect(), offset, date: None };
    Some((time, runs.text.len() - rest.unwrap_or(after).len()))
}

/// Reads "Z", "+02:00", "-0500", "UTC" or "GMT+2", and gives what follows it.
pub fn offset(text: &str) -> Option<(TimeDelta, &str)> {
    let named = ["UTC", "GMT", "Z", "z"].iter().find_map(|name| text.strip_prefix(name));
    let signed = named.unwrap_or(text);
    let Some(figure) = signed.strip_prefix(['+', '-']).filter(|it| it.starts_with(is_digit)) else {
        return Some((TimeDelta::zero(), named.filter(|rest| !rest.starts_with(is_letter))?));
    };
    let rest = figure.trim_start_matches(|it: char| it.is_ascii_digit() || it == ':');
    let digits = figure[..figure.len() - rest.len()].replace(':', "");
    let value = i64::from(digits.parse::<u16>().ok()?);
    let minutes = if digits.len() <= 2 { value * 60 } else { value / 100 * 60 + value % 100 };
    Some((TimeDelta::minutes(if signed.starts_with('-') { -minutes } else { minutes }), rest))
}

/// "PM", "p. m.", "μ.μ.".
fn half_after(after: &str) -> Option<bool> {
    let near = after[..after.floor_char_boundary(32)]
        .split(|it| !is_letter(it) && !". \u{A0}\u{202F}".contains(it))
        .next()?;
    let words = Vec::from_iter(words(near).take(2));
    (1..=words.len()).find_map(|count| locale::is_afternoon(&words[..count].concat()))
}

/// "下午" and "오후", which may follow the date without a space.
fn half_before(before: &str) -> Option<bool> {
    let before = before.trim_end_matches(is_group_space);
    let (start, _) = before.char_indices().nth_back(1)?;
    let name = Some(&before[start..])
        .filter(|name| name.chars().all(|it| !it.is_ascii() && is_letter(it)))?;
    locale::is_afternoon(&words(name).next()?)
}
