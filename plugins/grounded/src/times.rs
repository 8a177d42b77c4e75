//! The times of day in a text, each with the date that it belongs to.

use std::ops::Range;

use chrono::{NaiveTime, TimeDelta, Timelike};

use crate::{
    dates::Date,
    money, periods,
    text::{Runs, is_digit, is_group_space, is_minus, word_after},
    words::is_letter,
};

/// What follows an hour in the place of a colon. CLDR has these only in its longest patterns.
const HOUR_MARKS: [&str; 10] =
    ["h", "heures", "o'clock", "Uhr", "uur", "時", "时", "點", "点", "시"];

/// The most characters between a time and a date such as "3/14", which is a date only beside it.
const LONGEST_LINK: usize = 12;
/// No zone is further from UTC.
const MOST_HOURS: i64 = 14;

pub struct Time<'a> {
    pub readings: Vec<NaiveTime>,
    /// How far ahead of UTC it is, if the text says so in figures.
    pub offset: Option<TimeDelta>,
    pub date: Option<&'a Date>,
    /// How many days after its date it is, as the end of a span that crosses midnight is.
    pub days_later: u64,
    /// False if it may as well be a price, as "12.50" may.
    pub is_sure: bool,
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
    let first = dates.iter().find(|date| date.is_sure);
    let mut dates = dates.iter().filter(|date| date.is_sure || !date.has_year).peekable();
    let mut last = None;
    // The times from this one on stand before any date on their line.
    let (mut leading, mut is_time_first) = (0, None);
    while run < runs.count() {
        if run > 0 && runs.gap(run - 1).is_some_and(|gap| gap.contains('\n')) {
            (leading, is_time_first) = (times.len(), None);
        }
        if let Some(date) = dates.next_if(|date| date.runs.start <= run) {
            if !date.is_sure {
                let is_near =
                    |gap: &str| gap.chars().nth(LONGEST_LINK).is_none() && !gap.contains('\n');
                let leads = runs.gap(date.runs.end - 1).is_some_and(is_near)
                    && time_at(runs, date.runs.end).is_some_and(|time| time.is_sure);
                let follows = times.last().is_some_and(|time| {
                    let gap = runs.text.get(time.place.end..runs.place(date.runs.start).start);
                    gap.is_some_and(|gap| is_near(gap) && gap.contains(char::is_lowercase))
                });
                if date.runs.start < run || !leads && !follows {
                    continue;
                }
            }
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
    let span = spans.min_by_key(length).filter(is_span);
    // In "10:00 CET / 09:00 UTC", the first time has a zone of its own.
    let has_zone = without_half(gap).contains(|it: char| it.is_uppercase() || "/(".contains(it));
    if (has_dash || span.is_some()) && !has_zone {
        start.offset = start.offset.or(end.offset);
    }
    if let Some((from, to)) = span {
        (start.readings, end.readings) = (vec![from], vec![to]);
        end.days_later = end.days_later.max(start.days_later).max((to < from).into());
    }
}

/// The time that begins at a run.
fn time_at<'a>(runs: &Runs, run: usize) -> Option<Time<'a>> {
    let Some(hour) = runs.small(run) else { return compact(runs, run) };
    let part = |run: usize, marks: &[&str]| {
        let is_marked = marks.contains(&runs.gap(run)?.trim_matches(is_group_space));
        runs.small(run + 1).filter(|_| is_marked)
    };
    let padded = |run, marks| part(run, marks).filter(|_| runs.digits(run + 1).len() == 2);
    let minute = padded(run, &[":", "."]).or_else(|| part(run, &HOUR_MARKS));
    let second = minute.and_then(|_| {
        padded(run + 1, &[":"]).or_else(|| {
            part(run + 1, &["分", "분"]).filter(|_| runs.after(run + 2).starts_with(['秒', '초']))
        })
    });
    let mut last = run + usize::from(minute.is_some()) + usize::from(second.is_some());
    let mut nanoseconds = 0;
    // A log has "15:30:00,123".
    let has_comma = runs.gap(last) == Some(",") && runs.digits(last + 1).len() == 3;
    if second.is_some() && (runs.gap(last) == Some(".") || has_comma) {
        last += 1;
        nanoseconds = format!("{:0<9.9}", runs.digits(last)).parse().ok()?;
    }
    let after = runs.after(last).trim_start_matches(is_group_space);
    let before = runs.before(run);
    let unmarked = HOUR_MARKS.iter().find_map(|mark| {
        after.strip_prefix(mark).filter(|rest| !rest.starts_with(char::is_lowercase))
    });
    let rest = unmarked.unwrap_or(after);
    // "3時間" and "2h 30m" are lengths of time.
    if unmarked.is_some_and(|rest| rest.starts_with(['間', '间', '간']))
        || runs.gap(run) == Some("h ") && matches!(word_after(after), "m" | "min" | "mins")
    {
        return None;
    }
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
    let is_day_end = (hour, minute, second) == (24, 0, 0);
    let read = |hour| {
        NaiveTime::from_hms_nano_opt(if is_day_end { 0 } else { hour }, minute, second, nanoseconds)
    };
    let (zone, is_exact) = (without_half(rest), runs.gap(run + 1) == Some(":") && last > run + 1);
    // In "10:00-11:00" the second time is no offset, but a span's ends are written alike.
    let is_end = !is_exact
        || runs.digits(last + 1).len() < 2
        || runs.gap(last + 1) == Some(":") && runs.gap(last + 2) == Some(":");
    let is_span = zone.starts_with(is_minus)
        && !before.ends_with('T')
        && runs.digits(last + 1).len() < 4
        && is_end;
    let days_later = days_later(zone).filter(|_| !is_exact);
    let stated = offset(zone).filter(|_| !is_span && days_later.is_none());
    let (offset, rest) = stated.or_else(|| later_offset(zone, is_exact)).unzip();
    Some(Time {
        readings: hours.into_iter().filter_map(read).collect(),
        offset,
        date: None,
        days_later: days_later.unwrap_or(is_day_end.into()),
        is_sure: runs.gap(run) != Some(".") || unmarked.is_some() || named.is_some(),
        is_late: (13..24).contains(&hour) && runs.gap(run) != Some("."),
        place: before.len()..runs.text.len() - rest.unwrap_or(after).len(),
    })
}

/// The time of "20270314T153000Z".
fn compact<'a>(runs: &Runs, run: usize) -> Option<Time<'a>> {
    let (day, digits) = (run.checked_sub(1)?, runs.digits(run));
    (runs.gap(day) == Some("T") && runs.digits(day).len() == 8 && matches!(digits.len(), 4 | 6))
        .then_some(())?;
    let field = |at: usize| digits.get(at..at + 2).and_then(|it| it.parse().ok()).unwrap_or(0);
    let (offset, rest) = offset(runs.after(run)).unzip();
    Some(Time {
        readings: vec![NaiveTime::from_hms_opt(field(0), field(2), field(4))?],
        offset,
        date: None,
        days_later: 0,
        is_sure: true,
        is_late: false,
        place: runs.place(run).start..runs.text.len() - rest.unwrap_or(runs.after(run)).len(),
    })
}

fn without_half(after: &str) -> &str {
    let after = after.trim_start_matches(is_group_space);
    let rest =
        ["AM", "PM", "am", "pm", "a.m.", "p.m."].iter().find_map(|it| after.strip_prefix(it));
    rest.unwrap_or(after).trim_start_matches(is_group_space)
}

/// The "+1" or "(+1 day)" after a time of arrival, but not that of a telephone number.
fn days_later(after: &str) -> Option<u64> {
    let (days, rest) = after.trim_start_matches('(').strip_prefix('+')?.split_at_checked(1)?;
    let goes_on = rest.trim_start_matches([' ', ':', '.', '-', '(']).starts_with(is_digit);
    days.parse().ok().filter(|days| matches!(days, 1 | 2) && !goes_on)
}

/// An offset in parentheses, after a zone's name, or after the year of "15:30:00 2027 +0100".
fn later_offset(after: &str, is_exact: bool) -> Option<(TimeDelta, &str)> {
    let rest = after.trim_start_matches(is_digit);
    if is_exact && after.len() - rest.len() == 4 {
        return offset(rest.strip_prefix(' ')?);
    }
    let zone = after.trim_start_matches(|it: char| it.is_ascii_uppercase());
    offset(Some(zone.trim_start_matches([' ', '('])).filter(|it| it.starts_with(is_letter))?)
}

/// Reads "Z", "+02:00", "-0500", "UTC" or "GMT+2", and gives what follows it.
pub fn offset(text: &str) -> Option<(TimeDelta, &str)> {
    let named = ["UTC", "GMT", "Z", "z"].iter().find_map(|name| text.strip_prefix(name));
    let zero = || Some((TimeDelta::zero(), named.filter(|rest| !rest.starts_with(is_letter))?));
    let signed = named.map_or(text, |rest| rest.trim_start_matches(is_group_space));
    let figure = signed.strip_prefix(|it| it == '+' || is_minus(it));
    let Some(figure) = figure.filter(|it| it.starts_with(is_digit)) else { return zero() };
    let rest = figure.trim_start_matches(|it: char| it.is_ascii_digit() || it == ':');
    // "10:00 UTC-11:00 UTC" is a span.
    if named.is_some() && matches!(word_after(rest), "UTC" | "GMT" | "AM" | "PM" | "am" | "pm") {
        return zero();
    }
    let digits = figure[..figure.len() - rest.len()].replace(':', "");
    let value = i64::from(digits.parse::<u16>().ok()?);
    let minutes = if digits.len() <= 2 { value * 60 } else { value / 100 * 60 + value % 100 };
    let offset = TimeDelta::minutes(if signed.starts_with('+') { minutes } else { -minutes });
    (minutes <= MOST_HOURS * 60).then_some((offset, rest)).or_else(zero)
}
