//! The times of day in a text, each with the date that it belongs to.

use std::ops::Range;

use chrono::{NaiveTime, TimeDelta, Timelike, Weekday};

use crate::{
    dates::Date,
    locale, money, periods,
    text::{Runs, is_digit, is_group_space, is_minus, word_after, word_before},
    words::{is_letter, words},
};

/// What follows an hour in the place of a colon. CLDR has these only in its longest patterns.
const HOUR_MARKS: [&str; 10] =
    ["h", "heures", "o'clock", "Uhr", "uur", "時", "时", "點", "点", "시"];

/// These mark an hour only after a date, since elsewhere they are as often a length of time.
const LOOSE_HOUR_MARKS: [&str; 10] =
    ["H", "giờ", "horas", "hours", "hrs", "u", "ч", "час", "часа", "часов"];
/// What ties a time to the date after it. CLDR puts the date first.
const ON: [&str; 10] = ["am", "del", "den", "dnia", "du", "el", "il", "le", "on", "op"];

/// The most characters between a time and a date such as "3/14", which is a date only beside it.
const LONGEST_LINK: usize = 12;
/// The most words in a zone's name.
const ZONE_WORDS: usize = 4;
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

/// What stands between a date and the figure after it.
#[derive(Clone, Copy, PartialEq)]
enum Lead {
    /// Other words, or there is no date.
    Other,
    /// Only marks, or "AM" or "PM".
    Date,
    /// A word such as "at".
    At,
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

/// A time belongs to the date before it, unless "on" and a date follow it, or its line gives times
/// before their dates.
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
                    && time_at(runs, date.runs.end, Lead::Other).is_some_and(|time| time.is_sure);
                let follows = times.last().is_some_and(|time| {
                    let gap = runs.text.get(time.place.end..runs.place(date.runs.start).start);
                    gap.is_some_and(|gap| is_near(gap) && gap.contains(char::is_lowercase))
                });
                if date.runs.start < run || !leads && !follows {
                    continue;
                }
            }
            let open = &mut times[leading..];
            let count = if *is_time_first.get_or_insert(false) {
                open.len()
            } else {
                count_on(runs, open, date)
            };
            for time in open.iter_mut().rev().take(count) {
                time.date = Some(date);
                // "15:30, 14 March 2027 (UTC)".
                let zone = runs.after(date.runs.end - 1).strip_prefix(" (");
                time.offset = time.offset.or_else(|| Some(named_offset(zone?)?.0));
            }
            times.extend(spelled(runs, date));
            (leading, last, run) = (times.len(), Some(date), run.max(date.runs.end));
        } else if let Some(time) = time_at(runs, run, lead(runs, run, last)) {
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
            if let [.., start, end] = &mut line[..=at]
                && start.date.map(|it| &it.runs) == end.date.map(|it| &it.runs)
            {
                read_as_span(gap(start, end), start, end);
            }
        }
    }
    times
}

/// How many of the last `times` are tied to the `date` after them, as in "3-4 PM on 14 March".
fn count_on(runs: &Runs, times: &[Time], date: &Date) -> usize {
    let start = runs.place(date.runs.start).start;
    let is_tied = |time: &Time| {
        let Some(gap) = runs.text.get(time.place.end..start) else { return false };
        // After "15:30", "am" is German.
        let gap = if time.is_late { gap } else { without_half(gap) };
        let is_zone = |word: &&str| {
            HOUR_MARKS.contains(word)
                || word.chars().all(|it| it.is_ascii_uppercase() || "()".contains(it))
        };
        let mut rest = gap.split_whitespace().skip_while(is_zone);
        let is_in_date = |word: String| {
            locale::is_link(&word)
                || word.parse::<Weekday>().is_ok()
                || !locale::months(&word).is_empty()
        };
        time.is_sure
            && rest.next().is_some_and(|it| ON.contains(&it))
            && rest.flat_map(words).all(is_in_date)
    };
    let is_near = |from: usize, to: &Time| {
        let gap = runs.text.get(from..to.place.start);
        gap.is_some_and(|it| it.chars().nth(LONGEST_LINK).is_none() && !it.contains(". "))
    };
    match times {
        [.., last] if !is_tied(last) => 0,
        // The start of a span goes with its end, unless it is beside a date of its own.
        [.., first, last] if is_near(first.place.end, last) => {
            2 - usize::from(first.date.is_some_and(|own| is_near(runs.span(&own.runs).end, first)))
        }
        _ => 1,
    }
}

fn lead(runs: &Runs, run: usize, last: Option<&Date>) -> Lead {
    let gap = last.filter(|date| date.runs.end == run).and_then(|_| runs.gap(run - 1));
    let Some(gap) = gap.filter(|it| it.len() <= 2 * LONGEST_LINK && !it.contains('\n')) else {
        return Lead::Other;
    };
    if matches!(gap.trim_matches([' ', ',']), "" | "AM" | "PM") {
        return Lead::Date;
    }
    let mut words = words(gap).rev();
    let is_at = words.next().is_some_and(|it| locale::is_at(&it))
        && gap.trim_end_matches([' ', '.']).ends_with(char::is_lowercase)
        && words.all(|it| locale::is_at(&it) || locale::is_link(&it));
    if is_at { Lead::At } else { Lead::Other }
}

/// A time in words after a date. "At noon" is read, and "下午三点" only shows that there is one.
fn spelled<'a>(runs: &Runs, date: &'a Date) -> Option<Time<'a>> {
    let after = runs.after(date.runs.end - 1);
    let link = word_after(after);
    let readings = if link.starts_with('日') {
        let (hour, _) = link.split_once(['点', '點', '時'])?;
        (hour.chars().count() <= 5 && hour.ends_with(|it| "一二两三四五六七八九十".contains(it)))
            .then(Vec::new)?
    } else {
        let name = word_after(after.strip_prefix(' ')?.strip_prefix(link)?);
        let is_noon = name.starts_with(char::is_lowercase)
            && locale::is_at(&words(link).next()?)
            && locale::day_period(&words(name).next()?) == Some(1 << 12);
        vec![NaiveTime::from_hms_opt(12, 0, 0).filter(|_| is_noon)?]
    };
    let end = runs.text.len() - after.len();
    Some(Time {
        readings,
        offset: None,
        date: Some(date),
        days_later: 0,
        is_sure: true,
        is_late: false,
        place: end..end,
    })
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
fn time_at<'a>(runs: &Runs, run: usize, lead: Lead) -> Option<Time<'a>> {
    let Some(hour) = runs.small(run) else { return compact(runs, run, lead) };
    let part = |run: usize, marks: &[&str]| {
        let is_marked = marks.contains(&runs.gap(run)?.trim_matches(is_group_space));
        runs.small(run + 1).filter(|_| is_marked)
    };
    let padded = |run, marks| part(run, marks).filter(|_| runs.digits(run + 1).len() == 2);
    let minute = padded(run, &[":", "."]).or_else(|| part(run, &HOUR_MARKS));
    let minute = minute.or_else(|| padded(run, &LOOSE_HOUR_MARKS).filter(|_| lead != Lead::Other));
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
    let unmarked = unmarked.or_else(|| after_hour(runs.after(last)).filter(|_| lead == Lead::At));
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
    // "PM 3:30", unless the letters end the time before, and "3:30" with "PM" alone on the next line.
    let named = named.or_else(|| {
        minute.filter(|_| hour <= 12 && runs.gap(run) == Some(":"))?;
        let is_half = |word: &&str| matches!(*word, "AM" | "PM");
        let is_free = |half: &&str| {
            lead == Lead::Date
                || !before
                    .trim_end_matches(' ')
                    .trim_end_matches(half)
                    .trim_end()
                    .ends_with(is_digit)
        };
        let below =
            || rest.trim_start_matches('\r').strip_prefix('\n')?.lines().next().map(str::trim);
        let half = Some(word_before(before))
            .filter(is_half)
            .filter(is_free)
            .or_else(|| below().filter(is_half))?;
        periods::named("", half)
    });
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
    let period = named.or_else(mentioned);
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
    // These forms have a clock of 24 hours.
    let is_full_day = before.strip_suffix('T').is_some_and(|it| it.ends_with(is_digit))
        || hour >= 10
            && (offset.is_some() || runs.gap(run) == Some("h") || after.starts_with("Uhr"));
    let hours = match period {
        Some(period) => periods::hours_in(period, hour),
        // "3:30" may be in the afternoon, and "03:30" is not.
        None if is_open && !is_full_day => vec![hour, hour + 12],
        None => vec![hour],
    };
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

/// What follows a figure after "at" that can only be a time, unlike "15 Main Street" or "5%".
fn after_hour(after: &str) -> Option<&str> {
    let (rest, word) = (after.trim_start_matches(is_group_space), word_after(after));
    let next = rest.strip_prefix(['.', ',', ';', ')', '"']);
    let is_end = rest.is_empty()
        || rest.starts_with(['\r', '\n'])
        || next.is_some_and(|it| !it.starts_with(is_digit));
    if LOOSE_HOUR_MARKS.contains(&word) { rest.strip_prefix(word) } else { is_end.then_some(rest) }
}

/// The time of "20270314T153000Z" or "14 March 2027 at 1530 hrs".
fn compact<'a>(runs: &Runs, run: usize, lead: Lead) -> Option<Time<'a>> {
    let (day, digits) = (run.checked_sub(1)?, runs.digits(run));
    let is_iso = runs.gap(day) == Some("T") && runs.digits(day).len() == 8;
    let is_marked = lead == Lead::At && matches!(word_after(runs.after(run)), "hrs" | "hours");
    ((is_iso || is_marked) && matches!(digits.len(), 4 | 6)).then_some(())?;
    let field = |at: usize| digits.get(at..at + 2).and_then(|it| it.parse().ok()).unwrap_or(0);
    let (offset, rest) = offset(runs.after(run)).or_else(|| named_offset(runs.after(run))).unzip();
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
    named_offset(after)
}

/// An offset that begins with "UTC" or "GMT", with only a zone's name before it: "Eastern Time (UTC-5)".
fn named_offset(mut after: &str) -> Option<(TimeDelta, &str)> {
    for _ in 0..=ZONE_WORDS {
        after = after.trim_start_matches([' ', ',', '|', '(', '[']);
        let word = word_after(after);
        if matches!(word, "UTC" | "GMT" | "utc" | "gmt") {
            // In "10:00 CET, UTC 09:00", it is the next time's.
            let has_time = |rest: &str| {
                let figure = rest.trim_start_matches([' ', ':']);
                figure.starts_with(is_digit) && figure.trim_start_matches(is_digit).starts_with(':')
            };
            return offset(after).filter(|_| !has_time(&after[word.len()..]));
        }
        if word.is_empty()
            || word.starts_with(char::is_lowercase) && !matches!(word, "hrs" | "hours" | "time")
        {
            return None;
        }
        after = after.strip_prefix(word)?;
    }
    None
}

/// Reads "Z", "+02:00", "-0500", "UTC" or "GMT+2", and gives what follows it.
pub fn offset(text: &str) -> Option<(TimeDelta, &str)> {
    let named =
        ["UTC", "GMT", "utc", "gmt", "Z", "z"].iter().find_map(|name| text.strip_prefix(name));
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
