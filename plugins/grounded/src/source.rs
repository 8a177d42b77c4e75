//! What the source text says. Each kind of thing is read once, and only if a claim asks for it.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

use crate::{
    claim::{Claim, Meaning, SHARED_DIGITS, significant},
    convention::Convention,
    dates::{self, Date},
    numbers::{self, Number},
    sign::Sign,
    text::Runs,
    times,
};

/// The most bytes between a date and its time, as in " a las ".
const LONGEST_LINK: usize = 10;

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
    written: BTreeMap<(Option<NaiveDate>, NaiveTime), bool>,
    /// Those that have a day and an offset, in UTC.
    instants: BTreeSet<NaiveDateTime>,
    /// The days that the text gives with no time right after them.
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
        let instant =
            day.zip(offset).and_then(|(day, by)| day.and_time(time).checked_sub_signed(by));
        times.written.get(&(day, time)).is_some_and(|is_local| *is_local || instant.is_none())
            || instant.is_some_and(|instant| times.instants.contains(&instant))
            || time == NaiveTime::MIN && day.is_some_and(|day| times.bare_days.contains(&day))
    }

    fn read_times(&self) -> Times {
        let mut times = Times::default();
        let all = times::times(&self.runs, self.dates());
        for date in self.dates() {
            let next = self.runs.place(date.runs.end).start;
            let is_close = self
                .runs
                .gap(date.runs.end - 1)
                .is_some_and(|gap| gap.len() <= LONGEST_LINK && !gap.contains('\n'));
            // "12.50" after a date is as likely a price.
            let is_timed = is_close
                && self.runs.gap(date.runs.end) != Some(".")
                && all.binary_search_by_key(&next, |time| time.place.start).is_ok();
            times.bare_days.extend(date.days.iter().filter(|_| !is_timed));
        }
        for time in all {
            let days = time.date.into_iter().flat_map(|date| &date.days);
            let days = days.map(|day| if time.is_next_day { day.succ_opt() } else { Some(*day) });
            for day in days.chain([None]) {
                for reading in &time.readings {
                    *times.written.entry((day, *reading)).or_default() |= time.offset.is_none();
                    let instant = || day?.and_time(*reading).checked_sub_signed(time.offset?);
                    times.instants.extend(instant());
                }
            }
        }
        times
    }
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
