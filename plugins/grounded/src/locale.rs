//! What the languages of Unicode's CLDR call things. Words are in the form of `words.rs`.

include!(concat!(env!("OUT_DIR"), "/cldr.rs"));

/// CLDR has no dates with ordinals, such as "the 14th day of March".
const ORDINAL_LINKS: [&str; 3] = ["day", "of", "the"];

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

/// Whether `name` stands for the hours after noon or, if false, for those before it.
pub fn is_afternoon(name: &str) -> Option<bool> {
    values(DAY_HALVES, name).next()
}

/// The powers of ten that `name` is in some language, as "million" is 6.
pub fn scales(name: &str) -> impl Iterator<Item = u8> {
    values(SCALES, name)
}

pub fn ascii_digit(digit: char) -> Option<char> {
    let zero = ZEROS.iter().rfind(|zero| **zero <= digit)?;
    char::from_digit(digit as u32 - *zero as u32, 10)
}

fn values<T: Copy>(table: &'static [(&str, T)], name: &str) -> impl Iterator<Item = T> {
    let rows = &table[table.partition_point(|(known, _)| *known < name)..];
    rows.iter().take_while(move |(known, _)| *known == name).map(|(_, value)| *value)
}
