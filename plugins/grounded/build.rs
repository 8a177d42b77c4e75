//! Draws the tables of `src/locale.rs` from Unicode's CLDR, by having ICU4X write dates, times and
//! numbers in every locale that it knows. A call then only searches sorted, constant data.
//! What ICU4X lacks comes from the files in `cldr/`.

#[path = "src/words.rs"]
mod words;

extern crate alloc;

use std::{collections::BTreeSet, env, fmt::Debug, fs, path::Path};

use icu_datetime::{
    DateTimeFormatter, NoCalendarFormatter,
    fieldsets::{
        M, T, Y, YM, YMD,
        enums::{
            CalendarPeriodFieldSet as Period, CompositeDateTimeFieldSet as Fields, DateFieldSet,
        },
    },
    input::{Date, DateTime, Time},
    provider::names::DatetimeNamesMonthGregorianV1,
};
use icu_decimal::{CompactDecimalFormatter, provider::DecimalDigitsV1};
use icu_locale_core::Locale;
use icu_provider::{DataIdentifierCow, DataProvider, DataRequest, IterableDataProvider};

use words::words;

/// ICU4X's own data, in the form that can be listed.
struct Listed;

const _: () = {
    use icu_datetime_data::*;
    use icu_decimal_data::__impl_decimal_digits_v1;
    mod icu {
        pub use {icu_datetime as datetime, icu_decimal as decimal};
    }
    make_provider!(Listed);
    impl_datetime_names_month_gregorian_v1!(Listed, ITER);
    icu_decimal_data::impl_decimal_digits_v1!(Listed, ITER);
};

/// The calendars that have the Gregorian months and count years from another start.
const ERA_CALENDARS: [(&str, &str); 2] = [("ja", "japanese"), ("zh-Hant", "roc")];

/// Names that are everyday words too: "min" is a thousand in Azerbaijani.
const LOOKALIKES: [&str; 21] = [
    "apres", "bill", "efter", "este", "etter", "faiz", "form", "gold", "mark", "marks", "mile",
    "min", "poslij", "posto", "real", "rights", "sol", "sang", "sore", "tarda", "tenga",
];

/// Everyday names for parts of the day, each with CLDR's, whose word is too short to be found in them.
const EVERYDAY_PERIODS: [(&str, &str); 8] = [
    ("domanisera", "di sera"),
    ("iaften", "om aftenen"),
    ("ierisera", "di sera"),
    ("ikvall", "på kvällen"),
    ("questasera", "di sera"),
    ("stamane", "di mattina"),
    ("stasera", "di sera"),
    ("toinay", "tối"),
];

/// Everyday ways to write a currency with two decimals that CLDR lacks.
const EVERYDAY_CODES: [&str; 10] =
    ["Fr", "Gs", "KSh", "RMB", "RP", "TL", "chf", "eur", "gbp", "usd"];
const EVERYDAY_NAMES: [&str; 4] = ["đ", "грн", "元", "块"];

#[derive(Default)]
struct Tables {
    months: BTreeSet<(String, u8)>,
    full_months: BTreeSet<(String, bool)>,
    links: BTreeSet<String>,
    field_names: BTreeSet<String>,
    eras: BTreeSet<(String, i32)>,
    dotted_months: BTreeSet<(String, u8)>,
    day_periods: BTreeSet<(String, u32)>,
    day_period_stems: BTreeSet<(String, u32)>,
    scales: BTreeSet<(String, u8)>,
    short_scales: BTreeSet<(String, u8)>,
}

fn main() {
    let (mut tables, mut english) = (Tables::default(), Tables::default());
    let ids = IterableDataProvider::<DatetimeNamesMonthGregorianV1>::iter_ids(&Listed).unwrap();
    let locales: BTreeSet<_> = ids.iter().map(|id| id.locale.to_string()).collect();
    for locale in locales.iter().filter(|locale| *locale != "und") {
        tables.add_dates(locale);
        tables.add_day_halves(locale);
        tables.add_scales(locale);
    }
    let thai_year = date_writer("th", "buddhist", Fields::CalendarPeriod(Period::Y(Y::long())));
    tables.links.extend(words(&thai_year(2031, 1)));
    for (locale, calendar) in ERA_CALENDARS {
        tables.add_eras(locale, calendar);
    }
    for locale in ["en", "en-GB"] {
        english.add_dates(locale);
        english.add_scales(locale);
    }
    // Other languages' shortest scales are units too, as "km" and "kr" are.
    for scales in [&mut tables.scales, &mut tables.short_scales] {
        scales.retain(|(name, _)| name.len() > 2 && !LOOKALIKES.contains(&&**name));
    }
    tables.add_day_periods();
    for periods in [&mut tables.day_periods, &mut tables.day_period_stems] {
        periods.retain(|(name, _)| !LOOKALIKES.contains(&&**name));
    }
    let months = overruled(tables.months, english.months);
    tables
        .dotted_months
        .retain(|(name, month)| months.iter().any(|it| it.0 == *name && it.1 != *month));
    let english_scales = &english.scales | &english.short_scales;
    let name =
        |text| Some(words(text).collect::<String>()).filter(|it| !LOOKALIKES.contains(&&**it));
    let currency_codes =
        rows(include_str!("cldr/currency-codes.tsv")).chain(EVERYDAY_CODES.map(|it| (it, 2)));
    let currency_names = rows(include_str!("cldr/currency-names.tsv"))
        .chain(EVERYDAY_NAMES.map(|it| (it, 2)))
        .filter_map(|(text, decimals)| Some((name(text)?, decimals)));
    let source = [
        table("MONTHS", "(&str, u8)", months),
        table("DOTTED_MONTHS", "(&str, u8)", tables.dotted_months),
        table("FULL_MONTHS", "(&str, bool)", tables.full_months),
        table("LINKS", "&str", tables.links),
        table("FIELD_NAMES", "&str", tables.field_names),
        table("ERAS", "(&str, i32)", tables.eras),
        table("DAY_PERIODS", "(&str, u32)", tables.day_periods),
        table("DAY_PERIOD_STEMS", "(&str, u32)", tables.day_period_stems),
        table("CURRENCY_CODES", "(&str, u8)", currency_codes.collect()),
        table("CURRENCY_NAMES", "(&str, u8)", currency_names.collect()),
        table("AT", "&str", wordings("at").flat_map(words).collect()),
        table("PER", "&str", wordings("per").flat_map(words).filter(|it| it.len() > 1).collect()),
        table("PERCENT", "&str", wordings("percent").filter_map(name).collect()),
        table("SHORT_SCALES", "(&str, u8)", overruled(tables.short_scales, english_scales.clone())),
        table("SCALES", "(&str, u8)", overruled(tables.scales, english_scales)),
        table("ZEROS", "char", zeros()),
    ];
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap()).join("cldr.rs"), source.concat())
        .unwrap();
    println!("cargo::rerun-if-changed=build.rs");
}

/// An English word has only its English meaning, though "Jan" is June in another language.
fn overruled(
    mut all: BTreeSet<(String, u8)>,
    english: BTreeSet<(String, u8)>,
) -> BTreeSet<(String, u8)> {
    all.retain(|(name, _)| english.iter().all(|(known, _)| known != name));
    &all | &english
}

fn table(name: &str, row: &str, rows: BTreeSet<impl Debug>) -> String {
    format!("static {name}: &[{row}] = &{:#?};\n", Vec::from_iter(rows))
}

fn rows(file: &str) -> impl Iterator<Item = (&str, u32)> {
    let rows = file.lines().filter_map(|line| line.split_once('\t'));
    rows.map(|(name, value)| (name, value.parse().unwrap()))
}

/// How each language says `meaning`.
fn wordings(meaning: &str) -> impl Iterator<Item = &'static str> {
    let lines = include_str!("cldr/meanings.tsv").lines();
    lines.filter_map(move |line| line.strip_prefix(meaning)?.strip_prefix('\t'))
}

fn with_latin_digits(locale: &str, keyword: &str) -> Locale {
    format!("{locale}-u-{keyword}-nu-latn").parse().unwrap()
}

fn date_writer(locale: &str, calendar: &str, fields: Fields) -> impl Fn(i32, u8) -> String {
    let locale = with_latin_digits(locale, &format!("ca-{calendar}"));
    let formatter = DateTimeFormatter::try_new(locale.into(), fields).unwrap();
    move |year, month| {
        let date = Date::try_new_iso(year, month, 27).unwrap();
        formatter.format(&DateTime { date, time: Time::start_of_day() }).to_string()
    }
}

fn numbers(text: &str) -> impl Iterator<Item = i32> {
    text.split(|digit: char| !digit.is_ascii_digit()).filter_map(|digits| digits.parse().ok())
}

impl Tables {
    /// What all twelve months' dates have in common links the fields. The rest names the month.
    fn add_dates(&mut self, locale: &str) {
        for (fields, is_full) in forms() {
            let write = date_writer(locale, "gregory", fields);
            let dates: Vec<Vec<_>> =
                (1..=12).map(|month| words(&write(2031, month)).collect()).collect();
            let is_shared = |word: &&String| dates.iter().all(|date| date.contains(word));
            let shared = dates[0].iter().filter(is_shared).cloned();
            if numbers(&write(2031, 11)).any(|number| number == 11) {
                self.field_names.extend(shared);
                continue;
            }
            self.links.extend(shared);
            for (month, date) in (1..).zip(&dates) {
                let name: String = date.iter().filter(|it| !is_shared(it)).cloned().collect();
                // Among so many languages, most short words are some month.
                if is_full && name.chars().count() > if locale == "en" { 3 } else { 4 } {
                    self.full_months.insert((name.clone(), locale == "en"));
                }
                if write(2031, month).contains("27. ") {
                    self.dotted_months.insert((name.clone(), month));
                }
                self.months.insert((name, month));
            }
        }
    }

    fn add_eras(&mut self, locale: &str, calendar: &str) {
        let write = date_writer(locale, calendar, Fields::CalendarPeriod(Period::Y(Y::long())));
        for year in 1913..=2030 {
            let text = write(year, 12);
            let name: String =
                words(&text).filter(|word| !self.field_names.contains(word)).collect();
            if let Some(counted) = numbers(&text).next() {
                self.eras.insert((name, year - counted));
            }
        }
    }

    fn add_day_halves(&mut self, locale: &str) {
        let locale = with_latin_digits(locale, "hc-h12");
        let formatter = NoCalendarFormatter::try_new(locale.into(), T::hm()).unwrap();
        for hour in [9, 15] {
            let text = formatter.format(&Time::try_new(hour, 30, 0, 0).unwrap()).to_string();
            let name: String = words(&text).collect();
            // Other names in plain Latin letters are also everyday words of other languages.
            if !name.is_ascii() || name == "am" || name == "pm" {
                self.day_periods.insert((name, if hour > 12 { 0xFFF000 } else { 0xFFF }));
            }
        }
    }

    fn add_day_periods(&mut self) {
        let tomorrow = Vec::from_iter(wordings("tomorrow").flat_map(words));
        for (name, hours) in rows(include_str!("cldr/day-periods.tsv")) {
            let everyday = EVERYDAY_PERIODS.iter().filter(|(_, known)| *known == name);
            self.day_periods.extend(everyday.map(|(it, _)| (it.to_string(), hours)));

            let words = Vec::from_iter(words(name));
            // "la mañana" follows "por" as well as "de", and Chinese shortens "晚上" to "晚".
            let short = words.concat().trim_end_matches('上').into();
            let ending = words[words.len().saturating_sub(2)..].concat();
            let names = [words.concat(), ending, short]
                .into_iter()
                .filter(|it| it.len() > 3 || !it.is_ascii());
            self.day_periods.extend(names.map(|name| (name, hours)));

            let mut stem = words.iter().max_by_key(|word| word.len()).unwrap().clone();
            let letters = stem.chars().count();
            if letters > 5 {
                stem.pop();
            }
            // Short words are other languages' too, and "mañana" and "morgen" are also the next day.
            if letters > if words.len() == 1 { 3 } else { 4 }
                && !tomorrow.iter().any(|it| it.starts_with(&stem))
            {
                self.day_period_stems.insert((stem, hours));
            }
        }
    }

    fn add_scales(&mut self, locale: &str) {
        let locale = with_latin_digits(locale, "ca-gregory");
        let kinds = [CompactDecimalFormatter::try_new_long, CompactDecimalFormatter::try_new_short];
        for (new, scales) in kinds.into_iter().zip([&mut self.scales, &mut self.short_scales]) {
            let formatter = new((&locale).into(), Default::default()).unwrap();
            // Enough numbers for each plural form.
            for (power, lead) in (2..=11).flat_map(|power| [10, 15, 20, 50].map(|it| (power, it))) {
                let text = formatter.format(&(lead * 10_i64.pow(power)).into()).to_string();
                let exponent = formatter.compact_exponent_for_magnitude(power as i16 + 1);
                if let [name] = &Vec::from_iter(words(&text))[..]
                    && text.starts_with(|first: char| first.is_ascii_digit())
                {
                    scales.insert((name.clone(), exponent));
                }
            }
        }
    }
}

/// A month's name differs by its length, and by whether it stands with a day, a year or alone.
fn forms() -> [(Fields, bool); 6] {
    [
        (Fields::Date(DateFieldSet::YMD(YMD::long())), true),
        (Fields::Date(DateFieldSet::YMD(YMD::medium())), false),
        (Fields::CalendarPeriod(Period::YM(YM::long())), true),
        (Fields::CalendarPeriod(Period::YM(YM::medium())), false),
        (Fields::CalendarPeriod(Period::M(M::long())), true),
        (Fields::CalendarPeriod(Period::M(M::medium())), false),
    ]
}

/// The first of each script's ten digits.
fn zeros() -> BTreeSet<char> {
    let ids = IterableDataProvider::<DecimalDigitsV1>::iter_ids(&Listed).unwrap();
    let digits = |id: &DataIdentifierCow| {
        let request = DataRequest { id: id.as_borrowed(), ..Default::default() };
        *DataProvider::<DecimalDigitsV1>::load(&Listed, request).unwrap().payload.get()
    };
    let are_in_order = |digits: &[char; 10]| digits.iter().copied().eq((digits[0]..).take(10));
    ids.iter().map(digits).filter(are_in_order).map(|digits| digits[0]).collect()
}
