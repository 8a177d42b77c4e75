//! The values of an answer that the source text must bear out.

use chrono::{NaiveDate, NaiveTime, TimeDelta};
use shapegate_plugin::Document;

use crate::{decimal::Decimal, times};

pub struct Claim {
    pub path: String,
    /// A string's content, or a number's digits.
    pub text: String,
    pub is_string: bool,
    pub meaning: Option<Meaning>,
}

/// What a value says, however the source text writes it.
pub enum Meaning {
    /// As `Decimal` writes it.
    Number(String),
    /// By its first day.
    Month(NaiveDate),
    Day(NaiveDate),
    Time(Option<NaiveDate>, NaiveTime, Option<TimeDelta>),
}

/// A number that begins with this many of a claim's digits may be what the model misread.
pub const SHARED_DIGITS: usize = 3;

pub fn significant(value: &str) -> String {
    let digits = value.split('e').next().unwrap_or(value);
    digits.replace(['.', '-'], "").trim_matches('0').into()
}

/// Every string and number at or under `pattern`.
pub fn gather(
    document: Document,
    root: &str,
    pattern: &str,
    claims: &mut Vec<Claim>,
) -> serde_json::Result<()> {
    for (path, value) in document.select(pattern)? {
        let path = [root, &path].concat();
        let (text, is_string) = match value.get().as_bytes()[0] {
            b'"' => (serde_json::from_str::<String>(value.get())?, true),
            b'-' | b'0'..=b'9' => (value.get().into(), false),
            b'[' | b'{' => {
                gather(value.into(), &path, "/*", claims)?;
                continue;
            }
            _ => continue,
        };
        let meaning = if is_string { meaning(&text) } else { number(&text) };
        claims.push(Claim { path, text, is_string, meaning });
    }
    Ok(())
}

/// A string has a meaning if it is a plain decimal, or a date or time in the form of ISO 8601.
fn meaning(text: &str) -> Option<Meaning> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    if digits.starts_with(|it: char| it.is_ascii_digit()) && !digits.contains(['-', ':', 'e', 'E'])
    {
        return number(text).filter(|_| !is_padded(digits));
    }
    match (text.len(), text.split_at_checked(10).and_then(|(date, rest)| Some((day(date)?, rest))))
    {
        (_, Some((day, ""))) => Some(Meaning::Day(day)),
        (_, Some((day, rest))) => time(Some(day), rest.strip_prefix(['T', 't', ' '])?),
        (7, _) => day(&format!("{text}-01")).map(Meaning::Month),
        _ => time(None, text),
    }
}

/// Whether digits begin with a zero that adds nothing to their value, as those of a code may.
pub fn is_padded(digits: &str) -> bool {
    matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..])
}

fn number(text: &str) -> Option<Meaning> {
    Decimal::parse(text).map(|value| Meaning::Number(value.to_string()))
}

fn day(text: &str) -> Option<NaiveDate> {
    text.parse().ok().filter(|_| text.as_bytes()[4] == b'-')
}

fn time(day: Option<NaiveDate>, text: &str) -> Option<Meaning> {
    let (time, zone) = text.split_at(text.find(['Z', 'z', '+', '-']).unwrap_or(text.len()));
    let offset = match times::offset(zone) {
        Some((offset, "")) => Some(offset),
        _ if zone.is_empty() => None,
        _ => return None,
    };
    Some(Meaning::Time(day, time.parse().ok()?, offset))
}
