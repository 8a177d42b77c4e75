//! The dates of a text, each with every day that it can be read as.

mod gaps;

use std::{collections::BTreeSet, ops::Range};

use chrono::{Datelike, NaiveDate, Weekday};

use self::gaps::{
    LONGEST_GAP, Name, has_field_names, name_after, name_before, name_between, only_links,
    without_ending,
};
use crate::{
    convention::Convention,
    locale,
    money::is_currency,
    order::{self, Order},
    text::{
        Runs, around, is_cased, is_digit, is_group_space, is_thai, is_word, leads_in, word_after,
        word_before,
    },
    words::{is_letter, words},
};

/// What stands between the ends of a span, or a pair of days. CLDR has only the dashes.
#[rustfmt::skip]
const SPAN_LINKS: [&str; 16] = [
    " to ", " until ", " through ", " bis ", " au ", " al ", " tot ", " till ", " по ", " and ",
    " und ", " et ", " y ", " a ", "–", "-",
];
/// The same in Chinese, Japanese and Korean.
const SPAN_MARKS: [char; 6] = ['~', '〜', '至', '到', '-', '–'];
/// What marks a date as one of a lunar calendar, before it and after it.
const LUNAR_LABELS: [&str; 7] = ["农历", "農曆", "阴历", "陰曆", "旧暦", "陰暦", "음력"];
const LUNAR_ERAS: [&str; 4] = ["هـ", "ه", "هجري", "AH"];
/// What a figure may be the number of.
const NUMBER_LABELS: [&str; 12] = [
    "chapter", "edition", "figure", "heft", "issue", "no", "number", "page", "qty", "quantity",
    "table", "vol",
];
/// Stands in for a missing year while dates are read. It is a leap year.
const NO_YEAR: i32 = 4;
/// Thailand counts its years from this many before ours.
const BUDDHIST_ERA: i32 = 543;

pub struct Date {
    /// Its runs of digits.
    pub runs: Range<usize>,
    /// Without a year, those that the text gives in full elsewhere.
    pub days: Vec<NaiveDate>,
    pub has_year: bool,
    /// False if its numbers may as well be numbers of their own, as in "3 set 45".
    pub is_sure: bool,
}

/// In the text's order.
pub fn dates(runs: &Runs, convention: &Convention) -> Vec<Date> {
    let (mut dates, mut run) = (Vec::<Date>::new(), 0);
    let orders = order::stated(runs.text);
    while run < runs.count() {
        let last = dates.last().filter(|last| last.is_sure && last.runs.end == run);
        let is_free = last.is_some() || !leads_in(runs.before(run));
        let read = || {
            (last.and_then(|last| end_of_span(runs, last)))
                .or_else(|| in_stated_order(runs, run, &orders))
                .or_else(|| span_of_days(runs, run, convention))
                .or_else(|| date_at(runs, run, convention))
        };
        let date = is_free.then(read).flatten();
        run = date.as_ref().filter(|date| date.is_sure).map_or(run + 1, |date| date.runs.end);
        dates.extend(date);
    }
    settle(runs, &mut dates);
    dates
}

/// Applies what the text says beside a date, and what its other dates say.
fn settle(runs: &Runs, dates: &mut [Date]) {
    for date in dates.iter_mut() {
        let before = runs.before(date.runs.start).trim_end_matches([' ', ',', '.', ':', '(', ')']);
        let after = runs.after(date.runs.end - 1).trim_start_matches([' ', ',', '(']);
        if LUNAR_LABELS.iter().any(|it| before.ends_with(it)) {
            date.days.clear();
        } else if LUNAR_ERAS.contains(&word_after(after)) {
            // Beside a year of ours, the letters are something else.
            date.days.retain(|day| day.year() >= 1900);
        }
        // After a date, "Sun" may begin a name.
        let names = [word_before(before)]
            .into_iter()
            .chain(Some(word_after(after)).filter(|it| it.len() > 3));
        if let Some(weekday) =
            names.flat_map(str::parse::<Weekday>).next().filter(|_| date.has_year)
        {
            date.narrow(|day| day.weekday() == weekday);
        }
    }
    // "03/04/2027 (3 April 2027)" is one day.
    for at in 1..dates.len() {
        if let [.., one, other] = &mut dates[..=at]
            && one.runs.end == other.runs.start
            && runs.after(one.runs.end - 1).trim_start_matches(' ').starts_with('(')
        {
            one.narrow(|day| other.days.contains(day));
            other.narrow(|day| one.days.contains(day));
        }
    }
    let full = dates.iter().filter(|date| date.has_year).flat_map(|date| &date.days);
    let full = BTreeSet::from_iter(full.map(|day| (day.with_year(NO_YEAR), *day)));
    for date in dates.iter_mut().filter(|date| !date.has_year) {
        let alike = |day: &NaiveDate| {
            full.range((Some(*day), NaiveDate::MIN)..=(Some(*day), NaiveDate::MAX))
        };
        date.days = date.days.iter().flat_map(alike).map(|(_, day)| *day).collect();
    }
}

impl Date {
    /// Keeps the readings that fit, if any do.
    fn narrow(&mut self, fits: impl Fn(&NaiveDate) -> bool) {
        if self.days.iter().any(&fits) {
            self.days.retain(fits);
        }
    }
}

/// The first day of each month that is given with its year alone: "March 2027", "03/2027".
pub fn months(runs: &Runs) -> Vec<NaiveDate> {
    let at = |run: usize| {
        let gap = runs.gap(run).unwrap_or_default();
        let is_numeric = matches!(gap, "/" | "-" | ".") && !leads_in(runs.before(run));
        let (year, months) = match (runs.small(run), runs.digits(run).len()) {
            // "4/10" is more often a score or a day.
            (Some(month), 2) if is_numeric && gap == "/" => (run + 1, vec![month]),
            (Some(month), _) if is_numeric && runs.digits(run + 1).len() == 4 => {
                (run + 1, vec![month])
            }
            (_, 4) if is_numeric || has_field_names(gap) => {
                (run, Vec::from_iter(runs.small(run + 1)))
            }
            (_, 4) => (run, name_before(runs.before(run)).map_or_else(Vec::new, |it| it.months)),
            _ => return Vec::new(),
        };
        if is_numeric && goes_on(runs.after(run + 1), gap) {
            return Vec::new();
        }
        days(&years(runs, year), &months, Some(1))
    };
    let with_start = |run: usize| {
        let ends = at(run);
        let starts =
            Vec::from_iter(ends.iter().filter_map(|end| first_month(runs.before(run), *end)));
        [ends, starts].concat()
    };
    (0..runs.count()).flat_map(with_start).collect()
}

/// The start of "Jan - Mar 2027", from what stands before the year.
fn first_month(before: &str, end: NaiveDate) -> Option<NaiveDate> {
    let lead = before.trim_end_matches([' ', '.']).trim_end_matches(is_letter);
    let lead = SPAN_LINKS
        .iter()
        .find_map(|link| lead.trim_end_matches(' ').strip_suffix(link.trim_end()))?;
    let name = name_before(lead).filter(|it| locale::is_full_month(&it.text) || it.is_english())?;
    days(&[end.year(), end.year() - 1], &name.months, Some(1)).into_iter().find(|it| *it < end)
}

fn date_at(runs: &Runs, run: usize, convention: &Convention) -> Option<Date> {
    if runs.digits(run).len() > 4 {
        return compact(runs, run);
    }
    let named = || {
        let date = day_first(runs, run).or_else(|| month_first(runs, run, run));
        if date.as_ref().is_some_and(|date| runs.digits(date.runs.end - 1).len() == 4) {
            return date;
        }
        // In "2 March 14, 2027" and "2041 March 14, 2027", the first number is no part of the date.
        let date = date.or_else(|| year_first(runs, run)).or_else(|| without_year(runs, run))?;
        let next = day_first(runs, run + 1).or_else(|| month_first(runs, run + 1, run + 1));
        let is_rival = |next: Date| runs.digits(next.runs.end - 1).len() == 4;
        let is_contested = date.runs.len() > 1 || runs.gap(run).and_then(name_between).is_some();
        (!(is_contested && next.is_some_and(is_rival))).then_some(date)
    };
    (numeric(runs, run, convention).or_else(|| around_time(runs, run)))
        .or_else(named)
        .or_else(|| short_without_year(runs, run))
}

/// A date whose mark and year have the form that the text states, as in "MM.DD.YYYY".
fn in_stated_order(runs: &Runs, run: usize, orders: &[Order]) -> Option<Date> {
    let gap = runs.gap(run).filter(|gap| runs.gap(run + 1) == Some(gap))?;
    let fits = |order: &&Order| {
        order.mark == gap
            && runs.digits(run + order.fields[0]).len() == order.year_digits
            && !goes_on(runs.after(run + 2), gap)
    };
    let found = orders.iter().filter(fits).flat_map(|order| in_order(runs, run, order.fields));
    date(run..run + 3, found.collect(), true)
}

fn in_order(runs: &Runs, run: usize, [year, month, day]: [usize; 3]) -> Vec<NaiveDate> {
    days(&years(runs, run + year), runs.small(run + month).as_slice(), runs.small(run + day))
}

/// "Mar 14 15:30:00 UTC 2027", as Unix writes it.
fn around_time(runs: &Runs, run: usize) -> Option<Date> {
    let has_time = [1, 2].iter().all(|at| runs.gap(run + at) == Some(":"));
    let zone = runs.gap(run + 3).filter(|_| has_time && runs.gap(run) == Some(" "))?;
    let is_year = zone.ends_with(' ')
        && zone.trim_matches(' ').chars().all(|it| it.is_ascii_uppercase())
        && zone.len() <= 8
        && runs.digits(run + 4).starts_with(['1', '2'])
        && runs.digits(run + 4).len() == 4;
    let name = name_before(runs.before(run)).filter(|_| is_year)?;
    // A log's line has no year, and may go on with any number.
    let lead = runs.before(run).trim_end().trim_end_matches(is_letter);
    word_before(lead).parse::<Weekday>().ok()?;
    date(run..run + 1, days(&last_years(runs, run + 4)?, &name.months, runs.small(run)), true)
}

/// What follows "2027年3月14日" in a span, and shares its year or its month: "至16日", "~4月2日".
fn end_of_span(runs: &Runs, start: &Date) -> Option<Date> {
    let run = start.runs.end;
    let link = runs.gap(run - 1).filter(|gap| is_day_mark(gap) && is_span_mark(gap))?;
    let has_month = !is_day_mark(runs.after(run)) && runs.gap(run).is_some_and(has_field_names);
    let last = run + usize::from(has_month);
    (start.has_year && !link.contains('\n') && is_day_mark(runs.after(last))).then_some(())?;
    let ends = start.days.iter().filter_map(|first| {
        let month = if has_month { runs.small(run)? } else { first.month() };
        let years = [first.year(), first.year() + i32::from(has_month)];
        days(&years, &[month], runs.small(last)).into_iter().find(|it| it > first)
    });
    date(run..last + 1, ends.collect(), true)
}

fn is_day_mark(after: &str) -> bool {
    after.starts_with(['日', '号', '號', '일'])
}

fn is_span_mark(gap: &str) -> bool {
    gap.len() <= LONGEST_GAP && gap.trim_end().ends_with(SPAN_MARKS)
}

/// A span whose first day shares the last one's month or year: "14–16 March 2027", "March 14-16, 2027",
/// "28 Feb to 3 Mar 2027", "01.03.-31.03.2027".
fn span_of_days(runs: &Runs, run: usize, convention: &Convention) -> Option<Date> {
    let first = runs.small(run)?;
    let has_month = runs.gap(run) == Some(".") && runs.gap(run + 1)?.starts_with('.');
    let last = run + 1 + usize::from(has_month);
    let gap = runs.gap(last - 1).filter(|gap| gap.len() <= LONGEST_GAP && !gap.contains('\n'))?;
    let (own, next) = SPAN_LINKS.iter().find_map(|link| gap.split_once(link))?;
    let by_day = || {
        let dotted = numeric(runs, last, convention).filter(|_| runs.gap(last) == Some("."));
        dotted.or_else(|| day_first(runs, last)).filter(|_| only_links(next))
    };
    let (months, end) = if has_month {
        (Some(vec![runs.small(run + 1)?]), by_day()?)
    } else if !only_links(without_ending(own)) {
        (Some(name_between(own)?.months), by_day()?)
    } else if !only_links(next) {
        name_between(next)?;
        (Some(name_before(runs.before(run))?.months), month_first(runs, last, last)?)
    } else {
        // "Room 3 - 5 March 2027" is no span.
        let is_labelled = !word_before(runs.before(run)).is_empty();
        let end = by_day()
            .filter(|_| own != " " || !is_labelled)
            .or_else(|| month_first(runs, run, last))?;
        (None, Some(end).filter(|_| Some(first) < runs.small(last))?)
    };
    let starts = end.days.iter().filter_map(|end| match &months {
        Some(months) => {
            days(&[end.year(), end.year() - 1], months, Some(first)).into_iter().find(|it| it < end)
        }
        None => end.with_day(first),
    });
    let days = starts.chain(end.days.iter().copied()).collect();
    Some(Date { runs: run..end.runs.end, days, ..end })
}

/// "20270314", which may as well be a number unless a time follows.
fn compact(runs: &Runs, run: usize) -> Option<Date> {
    let digits =
        Some(runs.digits(run)).filter(|it| it.len() == 8 && !goes_on(runs.after(run), "-"))?;
    let (year, month, day) = (digits[..4].parse(), digits[4..6].parse(), digits[6..].parse());
    date(run..run + 1, days(&[year.ok()?], &[month.ok()?], day.ok()), runs.gap(run) == Some("T"))
}

/// "14.03.2027", "3/14/27", "2027-03-14", "2027年3月14日".
fn numeric(runs: &Runs, run: usize, convention: &Convention) -> Option<Date> {
    let (gap, next_gap) = (runs.gap(run)?, runs.gap(run + 1)?);
    let is_marked = gap == next_gap && matches!(gap.trim_matches(is_group_space), "/" | "-" | ".");
    if !(is_marked || has_field_names(gap) && (next_gap == ", " || has_field_names(next_gap)))
        || goes_on(runs.after(run + 2), gap)
    {
        return None;
    }
    let read = |fields| in_order(runs, run, fields);
    let (year_first, day_first) = (read([0, 1, 2]), read([2, 1, 0]));
    let found = if is_marked {
        // No locale puts dots after a month that comes first, though some people do.
        let is_ruled_out = gap.contains('.') && !day_first.is_empty();
        let month_first = if is_ruled_out { Vec::new() } else { read([2, 0, 1]) };
        let is_padded = (run + 1..=run + 2).all(|run| runs.digits(run).len() == 2);
        let is_only = day_first.is_empty() && month_first.is_empty();
        let has_year_first = !year_first.is_empty()
            && (runs.digits(run).len() == 4
                || is_padded && (is_only || convention.may_be_year_first()));
        let is_open = !day_first.is_empty() && !month_first.is_empty();
        let year_last = match is_open.then(|| convention.is_day_first()).flatten() {
            Some(true) => day_first,
            Some(false) => month_first,
            None => [day_first, month_first].concat(),
        };
        [year_last, if has_year_first { year_first } else { Vec::new() }].concat()
    } else if gap.starts_with(is_group_space) && runs.digits(run + 2).len() == 4 {
        day_first
    } else {
        year_first
    };
    let has_long_year = [run, run + 2].iter().any(|run| runs.digits(*run).len() == 4);
    date(run..run + 3, found, has_long_year || !gap.contains(' '))
}

/// Whether the date at `run` can only have its day first, as "25/04/2027", or only its month.
pub fn shows_day_first(runs: &Runs, run: usize) -> Option<bool> {
    let gap =
        runs.gap(run).filter(|gap| matches!(*gap, "/" | "-") && runs.gap(run + 1) == Some(gap))?;
    let is_date = matches!(runs.digits(run + 2).len(), 2 | 4)
        && !leads_in(runs.before(run))
        && !goes_on(runs.after(run + 2), gap);
    match (runs.small(run).filter(|_| is_date)?, runs.small(run + 1)?) {
        (13..=31, 1..=12) => Some(true),
        (1..=12, 13..=31) => Some(false),
        _ => None,
    }
}

/// "14. März 2027", "14th of March, 2027", "14-MAR-27".
fn day_first(runs: &Runs, run: usize) -> Option<Date> {
    let (day, years) = (runs.small(run)?, last_years(runs, run + 1)?);
    let gap = runs.gap(run)?;
    let name = name_between(gap).filter(|name| !is_count(runs, run + 1, name))?;
    if is_numbering(runs.before(run), gap) {
        return None;
    }
    // "5. listopada" is in October in Croatian, and "5 listopada" in November in Polish.
    let fits = |month: &u32| locale::follows_dot(&name.text, *month) == gap.starts_with('.');
    let fitting = Vec::from_iter(name.months.iter().copied().filter(fits));
    let months = if fitting.is_empty() { &name.months } else { &fitting };
    date(run..run + 2, days(&years, months, Some(day)), name.is_sure(runs, run + 1))
}

/// Whether a figure before a month's name numbers something else, as in "Vol. 12, March 2027".
fn is_numbering(before: &str, gap: &str) -> bool {
    let lead = before.trim_end_matches(' ');
    let label = word_before(lead.trim_end_matches(['.', ':']));
    let is_among = |labels: &[&str]| labels.iter().any(|it| it.eq_ignore_ascii_case(label));
    // Without a comma or a line's end, "Issue 14 March 2027" is a date.
    let is_parted = gap.trim_start_matches(' ').starts_with([',', '\r', '\n']);
    let is_total = lead.strip_suffix(" of").is_some_and(|it| it.ends_with(is_digit));
    before.ends_with('#')
        || is_among(&["page", "vol", "volume"]) && !lead.ends_with([':', '.'])
        || is_among(&["no", "nr", "vol"])
            && lead.ends_with('.')
            && label.starts_with(char::is_uppercase)
        || is_parted && (is_total || is_among(&NUMBER_LABELS))
}

/// Whether two digits after a month's name count something, as in "on 14 March 25 people came".
fn is_count(runs: &Runs, run: usize, name: &Name) -> bool {
    let (after, word) = (runs.after(run), word_after(runs.after(run)));
    let is_before_time =
        runs.gap(run).is_some_and(|gap| gap.len() <= 4) && runs.gap(run + 1) == Some(":");
    // A statement's row reads "14 Mar 27 Tesco".
    let is_row = name.text.chars().count() <= 3 && word.starts_with(char::is_uppercase);
    let has_unit =
        after.trim_start_matches(is_group_space).starts_with(|it| it == '%' || is_currency(it));
    runs.digits(run).len() == 2
        && runs.before(run).ends_with(char::is_whitespace)
        && (has_unit || !word.is_empty() && !is_row && !is_before_time && !is_year_mark(word))
}

/// The "г." after a Russian year. English links such as "of" begin other phrases as well.
fn is_year_mark(word: &str) -> bool {
    !word.is_ascii() && words(word).all(|word| locale::is_link(&word))
}

/// "March 14th, 2027", where the name stands before the run `first`.
fn month_first(runs: &Runs, first: usize, run: usize) -> Option<Date> {
    let (day, years) = (runs.small(run)?, last_years(runs, run + 1)?);
    let gap = runs.gap(run).filter(|gap| only_links(without_ending(gap)))?;
    let name = name_before(runs.before(first))?;
    // In "March 14, 20 people came", 20 is no year, and neither is 16 in "March 14-16".
    let is_year = runs.digits(run + 1).len() == 4
        || gap.ends_with(['\'', '’'])
        || matches!(gap, "-" | "/") && runs.before(first).ends_with(gap);
    let found = days(&years, &name.months, Some(day).filter(|_| is_year));
    date(first..run + 2, found, name.is_sure(runs, run + 1))
}

/// "2027. március 14.", "2027-Mar-14", "2027. gada 14. marts".
fn year_first(runs: &Runs, run: usize) -> Option<Date> {
    let day = runs.small(run + 1).filter(|_| runs.digits(run).len() == 4)?;
    let gap = runs.gap(run).filter(|_| !goes_on(runs.after(run + 1), ","))?;
    let is_linked = || gap.contains(is_letter) && only_links(gap);
    let name =
        name_between(gap).or_else(|| name_after(runs.after(run + 1)).filter(|_| is_linked()))?;
    date(run..run + 2, days(&years(runs, run), &name.months, Some(day)), name.is_sure(runs, run))
}

/// "14 March" and "March 14" name no day, and their 14 is no number.
fn without_year(runs: &Runs, run: usize) -> Option<Date> {
    runs.small(run).filter(|day| (1..=31).contains(day) && !goes_on(runs.after(run), ","))?;
    let before = Some(runs.before(run)).filter(|it| it.trim_end_matches(' ').ends_with(is_letter));
    // Other languages seldom put the month first, and "Marco 3" is no date.
    let name = (name_after(runs.after(run)).filter(|name| locale::is_full_month(&name.text)))
        .or_else(|| name_before(before?).filter(|name| locale::is_english_month(&name.text)))?;
    let days = days(&[NO_YEAR], &name.months, runs.small(run));
    Some(Date { runs: run..run + 1, days, has_year: false, is_sure: true })
}

/// "Mar 14", "14 Mar", "3/14", "14.03." and "3月14日", which may as well be other things.
fn short_without_year(runs: &Runs, run: usize) -> Option<Date> {
    let first = runs.small(run)?;
    let read = |month, day| days(&[NO_YEAR], &[month], Some(day));
    let in_figures = || {
        let (gap, second, after) = (runs.gap(run)?, runs.small(run + 1)?, runs.after(run + 1));
        let found = match gap {
            _ if goes_on(after, gap) => return None,
            "/" => [read(first, second), read(second, first)].concat(),
            "." if after.starts_with('.') => read(second, first),
            _ if is_day_mark(after) && has_field_names(gap) => read(first, second),
            _ => return None,
        };
        date(run..run + 2, found, false)
    };
    let named = || {
        let (before, after) =
            (runs.before(run), Some(runs.after(run)).filter(|it| !goes_on(it, ","))?);
        let is_long = |name: &Name| name.text.chars().count() > 2;
        let is_english = |name: &Name| name.is_english() && !before.ends_with('\n');
        let name =
            name_after(after).filter(is_long).or_else(|| name_before(before).filter(is_english))?;
        date(run..run + 1, days(&[NO_YEAR], &name.months, Some(first)), false)
    };
    in_figures().or_else(named).map(|date| Date { has_year: false, ..date })
}

fn date(runs: Range<usize>, mut days: Vec<NaiveDate>, is_sure: bool) -> Option<Date> {
    days.dedup();
    (!days.is_empty()).then_some(Date { runs, days, has_year: true, is_sure })
}

fn days(years: &[i32], months: &[u32], day: Option<u32>) -> Vec<NaiveDate> {
    let pairs = years.iter().flat_map(|year| months.iter().map(move |month| (*year, *month)));
    pairs.filter_map(|(year, month)| NaiveDate::from_ymd_opt(year, month, day?)).collect()
}

/// The years that a run may stand for. Programs put the turn of the century between 30 and 69.
fn years(runs: &Runs, run: usize) -> Vec<i32> {
    let Ok(year) = runs.digits(run).parse::<i32>() else { return Vec::new() };
    let era = |run: usize| locale::era(runs.before(run).trim_end());
    // The end of a span is in the era of its start.
    let carried =
        || era(run.checked_sub(3)?).filter(|_| runs.gap(run - 1).is_some_and(is_span_mark));
    if let Some(start) = era(run).or_else(carried).filter(|_| year < 1000) {
        return vec![start + year];
    }
    let is_in_thai = || {
        let near = around(runs.text, runs.place(run)).0;
        !near.is_ascii() && near.contains(is_thai)
    };
    match (runs.digits(run).len(), year) {
        (2, ..40) if is_in_thai() => vec![2000 + year, 2500 + year - BUDDHIST_ERA],
        (2, 40..80) if is_in_thai() => vec![2500 + year - BUDDHIST_ERA],
        (2, ..30) => vec![2000 + year],
        (2, 30..69) => vec![2000 + year, 1900 + year],
        (2, _) => vec![1900 + year],
        (4, 2400..2700) => vec![year - BUDDHIST_ERA],
        (4, 1000..) => vec![year],
        _ => Vec::new(),
    }
}

/// The years of a run that ends a date with a month's name.
fn last_years(runs: &Runs, run: usize) -> Option<Vec<i32>> {
    let mark = if runs.digits(run).len() == 2 { "," } else { "" };
    Some(years(runs, run)).filter(|years| !years.is_empty() && !goes_on(runs.after(run), mark))
}

/// Whether the digits before `after` are only the start of a figure or a code. `mark` is one more
/// mark that would tie them to it.
fn goes_on(after: &str, mark: &str) -> bool {
    let rest = after.trim_start_matches(is_cased);
    let is_marked =
        |rest: &str| rest.starts_with(is_digit) || mark == "-" && rest.starts_with(is_word);
    let is_decimal = after.strip_prefix('.').is_some_and(|rest| rest.starts_with(is_digit));
    let is_hour = mark == "," && after.strip_prefix(':').is_some_and(is_marked);
    is_decimal
        || is_hour
        || mark.len() == 1 && after.strip_prefix(mark).is_some_and(is_marked)
        || rest.starts_with(is_digit) && &after[..after.len() - rest.len()] != "T"
}
