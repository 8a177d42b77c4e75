//! What the source text says. Each kind of thing is read once, and only if a claim asks for it.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

use chrono::{Datelike, Days, NaiveDate, NaiveTime, TimeDelta, Timelike};

use crate::{
    claim::{Claim, Meaning, SHARED_DIGITS, significant},
    convention::Convention,
    dates::{self, Date},
    numbers::{self, Number},
    sign::Sign,
    text::Runs,
    times::{self, Time},
};

/// The most characters between a date and a time that is plainly its own, as in ", starting at ".
const LONGEST_LINK: usize = 24;

/// A time, with its day if it has one.
type Moment = (Option<NaiveDate>, NaiveTime);

pub struct Source<'a> {
    pub runs: Runs<'a>,
    convention: Convention<'a>,
    ignores_sign: bool,
    dates: OnceCell<Vec<Date>>,
    numbers: OnceCell<Vec<Number>>,
    days: OnceCell<BTreeSet<NaiveDate>>,
    months: OnceCell<BTreeSet<NaiveDate>>,
    times: OnceCell<Times>,
}

#[derive(Default)]
struct Times {
    /// As the text writes them, with and without their days, and whether one of them has no offset.
    written: BTreeMap<Moment, bool>,
    /// Those that have an offset, in UTC.
    instants: BTreeSet<Moment>,
    /// The days that the text gives with no time beside them.
    bare_days: BTreeSet<NaiveDate>,
}

impl<'a> Source<'a> {
    /// `text` is normalized. Only what bears on `claims` is read.
    pub fn new(text: &'a str, claims: &[Claim], ignores_sign: bool) -> Self {
        Self {
            runs: runs_for(text, claims),
            convention: Convention::new(text),
            ignores_sign,
            dates: OnceCell::new(),
            numbers: OnceCell::new(),
            days: OnceCell::new(),
            months: OnceCell::new(),
            times: OnceCell::new(),
        }
    }

    pub fn dates(&self) -> &[Date] {
        self.dates.get_or_init(|| dates::dates(&self.runs, &self.convention))
    }

    pub fn numbers(&self) -> &[Number] {
        self.numbers.get_or_init(|| numbers::numbers(&self.runs, self.dates(), &self.convention))
    }

    /// Those of `claims` whose meaning the text does not have, in any spelling.
    pub fn unsaid<'c>(&self, claims: &'c [Claim]) -> Vec<&'c Claim> {
        let values = OnceCell::new();
        let is_unsaid = |claim: &&Claim| match &claim.meaning {
            None => true,
            Some(Meaning::Number(value)) => {
                let values = values.get_or_init(|| self.values());
                !self.has_number(values, value, claim.is_string)
            }
            Some(Meaning::Month(first)) => !self.months().contains(first),
            Some(Meaning::Day(day)) => !self.days().contains(day),
            Some(Meaning::Time(day, time, offset)) => !self.has_time(*day, *time, *offset),
        };
        claims.iter().filter(is_unsaid).collect()
    }

    /// Each value with its sign, and whether it is a label.
    fn values(&self) -> BTreeSet<(&str, Sign, bool)> {
        let mut values = BTreeSet::new();
        for number in self.numbers() {
            values.extend(number.values.iter().map(|it| (&**it, number.sign, number.is_label)));
        }
        values
    }

    fn has_number(
        &self,
        values: &BTreeSet<(&str, Sign, bool)>,
        value: &str,
        is_string: bool,
    ) -> bool {
        let size = value.trim_start_matches('-');
        let opposite = if size == value { Sign::Minus } else { Sign::Plus };
        let fits = |sign: &Sign| *sign != opposite || self.ignores_sign || size == "0";
        // The string "123" is not the code "00123".
        let has = |sign| {
            values.contains(&(size, sign, false))
                || !is_string && values.contains(&(size, sign, true))
        };
        [Sign::Plus, Sign::Minus, Sign::Either].into_iter().filter(fits).any(has)
    }

    pub fn days(&self) -> &BTreeSet<NaiveDate> {
        self.days.get_or_init(|| self.dates().iter().flat_map(|date| date.days.clone()).collect())
    }

    fn months(&self) -> &BTreeSet<NaiveDate> {
        let of_days = || self.days().iter().filter_map(|day| day.with_day(1));
        self.months.get_or_init(|| of_days().chain(dates::months(&self.runs)).collect())
    }

    /// An offset counts only if the text gives one too. Midnight is how a date fills a date-time.
    fn has_time(&self, day: Option<NaiveDate>, time: NaiveTime, offset: Option<TimeDelta>) -> bool {
        let times = self.times.get_or_init(|| self.read_times());
        let instant = offset.and_then(|offset| in_utc((day, time), offset));
        times.written.get(&(day, time)).is_some_and(|is_local| *is_local || instant.is_none())
            || instant.is_some_and(|instant| times.instants.contains(&instant))
            || time == NaiveTime::MIN && day.is_some_and(|day| times.bare_days.contains(&day))
    }

    fn read_times(&self) -> Times {
        let mut times = Times::default();
        let all = times::times(&self.runs, self.dates());
        let timed = all.iter().filter(|time| self.is_beside_its_date(time));
        let timed = BTreeSet::from_iter(timed.filter_map(|time| Some(time.date?.runs.start)));
        let bare = self.dates().iter().filter(|it| it.has_year && !timed.contains(&it.runs.start));
        times.bare_days.extend(bare.flat_map(|date| &date.days));
        for time in all {
            let days = time.date.into_iter().flat_map(|date| &date.days);
            let days = days.map(|day| day.checked_add_days(Days::new(time.days_later)));
            // A value may leave out the fraction of a second.
            let whole = time.readings.iter().filter_map(|it| it.with_nanosecond(0));
            let readings = BTreeSet::from_iter(whole.chain(time.readings.iter().copied()));
            for day in days.chain([None]) {
                for moment in readings.iter().map(|reading| (day, *reading)) {
                    *times.written.entry(moment).or_default() |= time.offset.is_none();
                    times.instants.extend(time.offset.and_then(|offset| in_utc(moment, offset)));
                }
            }
        }
        times
    }

    /// In the same sentence, or at the start of the next line.
    fn is_beside_its_date(&self, time: &Time) -> bool {
        let Some(date) = time.date.filter(|_| time.is_sure) else { return false };
        let (text, date) = (self.runs.text, self.runs.span(&date.runs));
        let (gap, lines) = match text.get(date.end..time.place.start) {
            Some(gap) => (gap, 2),
            None => (text.get(time.place.end..date.start).unwrap_or_default(), 1),
        };
        let begins_sentence = |it: &str| it.starts_with(char::is_uppercase);
        gap.chars().nth(LONGEST_LINK).is_none()
            && gap.split('\n').count() <= lines
            && !gap.contains(".\n")
            && !gap.split(". ").skip(1).any(begins_sentence)
    }
}

fn in_utc((day, time): Moment, offset: TimeDelta) -> Option<Moment> {
    let Some(day) = day else { return Some((None, time - offset)) };
    day.and_time(time).checked_sub_signed(offset).map(|it| (Some(it.date()), it.time()))
}

/// The runs near those that a claimed number may begin with, or that may be a claimed date's day.
fn runs_for<'a>(text: &'a str, claims: &[Claim]) -> Runs<'a> {
    let (mut starts, mut days) = (BTreeSet::new(), BTreeSet::new());
    for meaning in claims.iter().filter_map(|claim| claim.meaning.as_ref()) {
        match meaning {
            Meaning::Number(value) => {
                let digits = significant(value);
                let lengths = digits.len().min(1)..=digits.len().min(SHARED_DIGITS);
                starts.extend(
                    lengths.map(|length| digits[..length].trim_end_matches('0').to_owned()),
                );
            }
            Meaning::Day(day) => days.extend([day.day()]),
            // A time's date may be any way off, and a month has no one run.
            Meaning::Month(_) | Meaning::Time(..) => return Runs::new(text),
        }
    }
    if starts.is_empty() && days.is_empty() {
        return Runs::new("");
    }
    Runs::new(text).near(|digits| {
        let start = digits.trim_start_matches('0');
        let day = if digits.len() == 8 { &digits[6..] } else { digits };
        starts.contains(start[..start.len().min(SHARED_DIGITS)].trim_end_matches('0'))
            || day.parse().is_ok_and(|day| days.contains(&day))
    })
}
