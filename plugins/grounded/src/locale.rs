//! What the languages of Unicode's CLDR call things. Words are in the form of `words.rs`.

include!(concat!(env!("OUT_DIR"), "/cldr.rs"));

/// CLDR has no dates with ordinals, such as "the 14th day of March".
const ORDINAL_LINKS: [&str; 3] = ["day", "of", "the"];

/// Numerals that CLDR's compact numbers lack, since they begin at a thousand or at ten thousand.
const SMALL_SCALES: [(&str, u8); 5] =
    [("hundred", 2), ("\u{1107}\u{1162}\u{11A8}", 2), ("十", 1), ("千", 3), ("百", 2)];

/// The months that `name` is in some language.
pub fn months(name: &str) -> Vec<u32> {
    values(MONTHS, name).map(u32::from).collect()
}

/// Whether `name` is a month's, and is long enough to be no other word by chance.
pub fn is_full_month(name: &str) -> bool {
    values(FULL_MONTHS, name).next().is_some()
}

pub fn is_english_month(name: &str) -> bool {
    values(FULL_MONTHS, name).any(|is_english| is_english)
}

/// Whether the month's name `name` is an English one, in full or cut short.
pub fn begins_english_month(name: &str) -> bool {
    let longer = FULL_MONTHS[FULL_MONTHS.partition_point(|(known, _)| *known < name)..].iter();
    name == "may" || longer.take_while(|it| it.0.starts_with(name)).any(|it| it.1)
}

/// Whether `word` may stand in a date beside a month's name, as "de" does in Spanish.
pub fn is_link(word: &str) -> bool {
    LINKS.binary_search(&word).is_ok() || ORDINAL_LINKS.contains(&word)
}

/// Whether `word` may stand between the numbers of a date, as "年" does.
pub fn is_field_name(word: &str) -> bool {
    FIELD_NAMES.binary_search(&word).is_ok()
}

/// The year before the first of the era whose name `before` ends with.
pub fn era(before: &str) -> Option<i32> {
    ERAS.iter().find(|(name, _)| before.ends_with(name)).map(|(_, start)| *start)
}

/// Whether a language that has `name` for `month` puts a dot after the day.
pub fn follows_dot(name: &str, month: u32) -> bool {
    values(DOTTED_MONTHS, name).any(|known| u32::from(known) == month)
}

/// A bit for each hour of the part of the day that `name` is, as "pm" and "intheevening" are.
pub fn day_period(name: &str) -> Option<u32> {
    values(DAY_PERIODS, name).reduce(|all, hours| all | hours)
}

/// The same for the stem of such a name's main word, as "evenin" is.
pub fn day_period_stem(stem: &str) -> Option<u32> {
    values(DAY_PERIOD_STEMS, stem).reduce(|all, hours| all | hours)
}

/// The powers of ten that `name` is in some language. "mil" is 3, and "mil." may also be 6.
pub fn scales(name: &str, has_dot: bool) -> Vec<u8> {
    let mut powers = Vec::from_iter(values(SCALES, name));
    if has_dot || powers.is_empty() {
        powers.extend(values(SHORT_SCALES, name).chain(values(&SMALL_SCALES, name)));
    }
    powers
}

/// The decimal digits of the currency with this code or symbol, as it is written: "Ft", but not "ft".
pub fn currency_code(code: &str) -> Option<u8> {
    values(CURRENCY_CODES, code).max()
}

/// The same for a currency's name, or for its start. In Latin letters, that would be many a word.
pub fn currency_name(name: &str) -> Option<u8> {
    let may_be_start = !name.is_ascii() && name.chars().count() == 3;
    let next = CURRENCY_NAMES.get(CURRENCY_NAMES.partition_point(|(known, _)| *known < name));
    let started = next.filter(|(known, _)| may_be_start && known.starts_with(name));
    values(CURRENCY_NAMES, name).max().or(started.map(|(_, decimals)| *decimals))
}

/// Whether `word` may stand before a time, as "at" does.
pub fn is_at(word: &str) -> bool {
    AT.binary_search(&word).is_ok()
}

/// Whether `word` makes a rate, as "per" does.
pub fn is_per(word: &str) -> bool {
    PER.binary_search(&word).is_ok()
}

pub fn is_percent(name: &str) -> bool {
    PERCENT.binary_search(&name).is_ok()
}

pub fn ascii_digit(digit: char) -> Option<char> {
    let zero = ZEROS.iter().rfind(|zero| **zero <= digit)?;
    char::from_digit(digit as u32 - *zero as u32, 10)
}

fn values<T: Copy>(table: &'static [(&str, T)], name: &str) -> impl Iterator<Item = T> {
    let rows = &table[table.partition_point(|(known, _)| *known < name)..];
    rows.iter().take_while(move |(known, _)| *known == name).map(|(_, value)| *value)
}
