//! What the source text says. Each kind of thing is read once, and only if a claim asks for it.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use aho_corasick::{Input, automaton::Automaton, nfa::noncontiguous::NFA};
use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

use crate::{
    claim::{Claim, Meaning, is_padded},
    dates::{self, Date},
    numbers::{self, Number},
    sign::Sign,
    squeeze::Squeezed,
    text::{Runs, is_digit},
    times,
};

pub struct Source<'a> {
    pub runs: Runs<'a>,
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
}

impl<'a> Source<'a> {
    /// `text` is normalized.
    pub fn new(text: &'a str, ignores_sign: bool) -> Self {
        Self {
            runs: Runs::new(text),
            ignores_sign,
            dates: OnceCell::new(),
            numbers: OnceCell::new(),
            days: OnceCell::new(),
            months: OnceCell::new(),
            times: OnceCell::new(),
        }
    }

    pub fn dates(&self) -> &[Date] {
        self.dates.get_or_init(|| dates::dates(&self.runs))
    }

    pub fn numbers(&self) -> &[Number] {
        self.numbers.get_or_init(|| numbers::numbers(&self.runs, self.dates()))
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

    /// Each value with its sign, and whether the text has it without leading zeros.
    fn values(&self) -> BTreeSet<(&str, Sign, bool)> {
        let mut values = BTreeSet::new();
        for number in self.numbers() {
            let digits =
                self.runs.text[number.place.clone()].trim_start_matches(|it| !is_digit(it));
            values.extend(number.values.iter().map(|it| (&**it, number.sign, is_padded(digits))));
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
            || time == NaiveTime::MIN && day.is_some_and(|day| self.days().contains(&day))
    }

    fn read_times(&self) -> Times {
        let mut times = Times::default();
        for time in times::times(&self.runs, self.dates()) {
            let days = time.date.into_iter().flat_map(|date| &date.days).copied().map(Some);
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

    /// Those of `texts` that are in the text. An empty one is not.
    pub fn occurring<'t>(
        &self,
        texts: &'t [Squeezed],
        whole_words: bool,
    ) -> Result<BTreeSet<&'t Squeezed>, String> {
        let wanted =
            Vec::from_iter(BTreeSet::from_iter(texts.iter().filter(|it| !it.text.is_empty())));
        if wanted.is_empty() {
            return Ok(BTreeSet::new());
        }
        let has_digits = Vec::from_iter(wanted.iter().map(|it| it.text.contains(is_digit)));
        let amounts = if has_digits.contains(&true) { self.marked_amounts() } else { Vec::new() };
        // One pass over the source, however many strings there are.
        let source = Squeezed::new(self.runs.text, &amounts);
        let searcher =
            NFA::new(wanted.iter().map(|it| &it.text)).map_err(|error| error.to_string())?;
        let hits = searcher.try_find_overlapping_iter(Input::new(&source.text));
        let mut is_found = vec![false; wanted.len()];
        for hit in hits.map_err(|error| error.to_string())? {
            let index = hit.pattern().as_usize();
            let is_cut =
                |at: usize| source.mid_word[at] || has_digits[index] && source.mid_amount[at];
            let is_part = whole_words && (is_cut(hit.start()) || is_cut(hit.end()));
            is_found[index] =
                is_found[index] || !is_part && source.has_symbols_of(wanted[index], hit.start());
        }
        Ok(wanted
            .into_iter()
            .zip(is_found)
            .filter_map(|(it, is_found)| is_found.then_some(it))
            .collect())
    }

    /// The places of the numbers that a minus or a leading point belongs to.
    fn marked_amounts(&self) -> Vec<Range<usize>> {
        let is_marked = |(sign, place): &(Sign, Range<usize>)| {
            *sign == Sign::Minus && !self.ignores_sign
                || self.runs.text[place.clone()].starts_with(['.', ','])
        };
        numbers::signs(&self.runs).filter(is_marked).map(|(_, place)| place).collect()
    }
}
