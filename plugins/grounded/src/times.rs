//! The times of day in a text, each with the date that it belongs to.

use std::ops::Range;

use chrono::{NaiveTime, TimeDelta, Timelike};

use crate::{
    dates::Date,
    money, periods,
    text::{Runs, is_digit, is_group_space, is_minus},
    words::is_letter,
};

/// What follows an hour in the place of a colon. CLDR has these only in its longest patterns.
const HOUR_MARKS: [&str; 10] =
    ["h", "heures", "o'clock", "Uhr", "uur", "時", "时", "點", "点", "시"];

pub struct Time<'a> {
    pub readings: Vec<NaiveTime>,
    /// How far ahead of UTC it is, if the text says so in figures.
    pub offset: Option<TimeDelta>,
    pub date: Option<&'a Date>,
    /// Whether it ends a span that crosses midnight.
    pub is_next_day: bool,
    /// Whether it is past noon on a clock of 24 hours.
    is_late: bool,
    pub place: Range<usize>,
}

/// Whether the text at `place` shows another time by itself, as "7:30" from "7:30 pm" does.
pub fn is_misleading(text: &str, place: Range<usize>) -> bool {
    let all = times(&Runs::new(text), &[]);
    times(&Runs::new(&text[place.clone()]), &[]).iter().any(|alone| {
        let whole = all.iter().find(|it| it.place.start == place.start + alone.place.start);
        let shown = whole.zip(alone.readings.first());
        shown.is_some_and(|(whole, shown)| !whole.readings.contains(shown))
    })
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
        } else if let Some(time) = time_at(runs, run) {
            let end = time.place.end;
            is_time_first.get_or_insert(true);
            times.push(Time { date: last.or(first), ..time });
            while run < runs.count() && runs.place(run).start < end {
                run += 1;
            }
        } else {
            run += 1;
        }
    }
    let gap = |a: &Time, b: &Time| &runs.text[a.place.end..b.place.start];
    for line in times.chunk_by_mut(|a, b| !gap(a, b).contains('\n')) {
        // Beside "14:00", "9:30" is in the morning.
        if line.iter().any(|time| time.is_late) {
            let is_by_day =
                |time: &&mut Time| time.readings.first().is_some_and(|it| it.hour() > 5);
            line.iter_mut().filter(is_by_day).for_each(|time| time.readings.truncate(1));
        }
        for at in 1..line.len() {
            if let [.., start, end] = &mut line[..=at] {
                read_as_span(gap(start, end), start, end);
            }
        }
    }
    times
}

/// One end of a span settles the other, as in "3:30-4:30 PM", and it may end on the next day.
fn read_as_span(gap: &str, start: &mut Time, end: &mut Time) {
    // The hyphen of "check-out" is no dash.
    let is_dash =
        |(at, _): (usize, &str)| !gap[at..].chars().nth(1).is_some_and(char::is_lowercase);
    let has_dash = gap.match_indices(|it| is_minus(it) || "—~〜至到".contains(it)).any(is_dash);
    // Room for "pm until", and for the "点到下午" of Chinese.
    let is_short = gap.chars().count() <= 12 && gap.split_whitespace().count() <= 3;
    if !is_short
        || gap.contains(|it: char| is_digit(it) || ",;|、".contains(it))
        || !has_dash && !gap.contains(|it| is_letter(it) || it == '/')
    {
        return;
    }
    let length =
        |(from, to): &(NaiveTime, NaiveTime)| (*to - *from).num_seconds().rem_euclid(86_400);
    let spans = start.readings.iter().flat_map(|from| end.readings.iter().map(|to| (*from, *to)));
    let is_settled = start.readings.len() == 1 || end.readings.len() == 1;
    // A word between two times may be "to", but it may also be "or", or the next time's label.
    let link = gap.split_whitespace().next_back().unwrap_or_default();
    let is_link = link.chars().count() <= 5 && !link.contains(char::is_uppercase);
    let most_hours = if start.readings.len() == end.readings.len() { 12 } else { 6 };
    let is_span =
        |span: &_| is_settled && (has_dash || is_link && length(span) <= most_hours * 3600);
    if let Some((from, to)) = spans.min_by_key(length).filter(is_span) {
        (start.readings, end.readings) = (vec![from], vec![to]);
        end.is_next_day = start.is_next_day || to < from;
    }
}

/// The time that begins at a run.
fn time_at<'a>(runs: &Runs, run: usize) -> Option<Time<'a>> {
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
    let before = runs.before(run);
    let unmarked = HOUR_MARKS.iter().find_map(|mark| {
        after.strip_prefix(mark).filter(|rest| !rest.starts_with(char::is_lowercase))
    });
    let rest = unmarked.unwrap_or(after);
    // "$12.30" is a price.
    if runs.gap(run) == Some(".") && money::decimals(before, runs.after(last)).is_some() {
        return None;
    }
    // "3時10分前" may be ten to three, or just before ten past.
    let is_short_of = ["分前", "분 전", "분전"].iter().any(|it| after.starts_with(it))
        && !["分前後", "분 전후", "분전후"].iter().any(|it| after.starts_with(it));
    if is_short_of
        && minute.is_some_and(|it| it < 30)
        && matches!(runs.gap(run)?.trim(), "時" | "시")
    {
        return None;
    }
    let named = (hour <= 12).then(|| periods::named(before, rest)).flatten();
    // The 3 of "3-5 pm".
    let begins_span = || {
        runs.gap(run).is_some_and(|gap| gap.parse().is_ok_and(is_minus))
            && runs.small(run + 1).is_some_and(|end| end <= 12 && hour <= 12)
            && periods::named("", runs.after(run + 1)).is_some()
    };
    if minute.is_none() && named.is_none() && unmarked.is_none() && !begins_span() {
        return None;
    }
    let is_open = hour < 12 && !runs.digits(run).starts_with('0') && second.is_none();
    let mentioned = || {
        let rest = unmarked.unwrap_or(runs.after(last));
        (is_open || hour == 12).then(|| periods::mentioned(before, rest)).flatten()
    };
    let hours = match named.or_else(mentioned) {
        Some(period) => periods::hours_in(period, hour),
        // "3:30" may be in the afternoon, and "03:30" is not.
        None if is_open => vec![hour, hour + 12],
        None => vec![hour],
    };
    let (minute, second) =
        (minute.or_else(|| periods::minutes(before, rest))?, second.unwrap_or(0));
    let read = |hour| NaiveTime::from_hms_nano_opt(hour, minute, second, nanoseconds);
    // In "10:00-11:00" the second time is no offset.
    let is_span = after.starts_with('-')
        && !runs.before(run).ends_with('T')
        && runs.digits(last + 1).len() < 4;
    let zone =
        ["AM", "PM", "am", "pm", "a.m.", "p.m."].iter().find_map(|half| rest.strip_prefix(half));
    let zone = zone.unwrap_or(rest).trim_start_matches([' ', '(']);
    let named_offset = || offset(zone).filter(|_| zone.starts_with(is_letter));
    let (offset, rest) = offset(after).filter(|_| !is_span).or_else(named_offset).unzip();
    Some(Time {
        readings: hours.into_iter().filter_map(read).collect(),
        offset,
        date: None,
        is_next_day: false,
        is_late: (13..24).contains(&hour) && runs.gap(run) != Some("."),
        place: before.len()..runs.text.len() - rest.unwrap_or(after).len(),
    })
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
