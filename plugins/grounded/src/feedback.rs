//! What the model reads about a value that the source text lacks.
//!
//! A model takes any value that it is shown, so a hint names only what the claim is a misreading of.

use chrono::{Datelike, NaiveDate};
use serde_json::Value;
use shapegate_plugin::schemas_at;

use crate::{
    claim::{Claim, Meaning, SHARED_DIGITS, significant},
    money,
    sign::Sign,
    source::Source,
    text::word_after,
};

pub fn complaint(claim: &Claim) -> String {
    let shown = if claim.is_string { format!("\"{}\"", claim.text) } else { claim.text.clone() };
    match claim.meaning {
        Some(Meaning::Number(_)) => {
            format!("the number {shown} is not in the text that you were given")
        }
        Some(Meaning::Day(_)) => format!("the date {shown} is not in the text that you were given"),
        _ => format!("{shown} is not in the text that you were given"),
    }
}

/// How to get it right. This takes a pass over the source text.
pub fn advice(claim: &Claim, source: &Source) -> String {
    let hint = match &claim.meaning {
        Some(Meaning::Number(value)) => number_hint(value, source),
        Some(Meaning::Time(Some(day), ..)) if source.days().contains(day) => {
            Some("it has that date, but not with that time and offset".into())
        }
        Some(Meaning::Day(day) | Meaning::Time(Some(day), ..)) => date_hint(*day, source),
        _ => None,
    };
    hint.unwrap_or_else(|| {
        let otherwise =
            if may_be_null(&claim.path) { ". If the text does not give it, use null" } else { "" };
        format!("copy it from there, never make it up{otherwise}")
    })
}

/// The text's number with the same digits, or with more of them: a wrong scale, sign or rounding.
fn number_hint(value: &str, source: &Source) -> Option<String> {
    let size = value.trim_start_matches('-');
    let wanted = significant(size);
    let likeness = |known: &str| {
        let digits = significant(known);
        let shared = digits.bytes().zip(wanted.bytes()).take_while(|(a, b)| a == b).count();
        let is_alike = known == size
            || digits == wanted && shared > 1
            || shared >= SHARED_DIGITS && shared + 1 >= wanted.len();
        is_alike.then_some((known == size, shared))
    };
    let alike = source.numbers().iter().rev().filter_map(|number| {
        Some((number.values.iter().filter_map(|known| likeness(known)).max()?, number))
    });
    let ((is_same_size, _), number) = alike.max_by_key(|(likeness, _)| *likeness)?;
    let written = &source.runs.text[number.place.clone()];
    // What follows may be a scale that is not known here, and the model may have read it well.
    let after = &source.runs.text[number.place.end..];
    let may_be_scaled = !word_after(after).is_empty()
        && money::trailing(after).is_none()
        && number.values.iter().any(|known| significant(known) == wanted);
    Some(if is_same_size {
        format!("it has \"{written}\", so check how that is written, and its sign")
    } else if number.is_inferred || may_be_scaled {
        format!("it has \"{written}\", so check its decimal mark and its scale")
    } else {
        let signs: &[&str] = match number.sign {
            Sign::Plus => &[""],
            Sign::Minus => &["-"],
            Sign::Either => &["", "-"],
        };
        let signed = |sign| number.values.iter().map(move |value| format!("{sign}{value}"));
        let readings = Vec::from_iter(signs.iter().flat_map(signed));
        format!("if you mean its \"{written}\", that is {}", readings.join(" or "))
    })
}

/// The text's date in another month or year, or that has the day and the month the other way round.
fn date_hint(day: NaiveDate, source: &Source) -> Option<String> {
    let fields = |day: &NaiveDate| [day.year().unsigned_abs(), day.month(), day.day()];
    let [year, month, of_month] = fields(&day);
    let is_alike = |known: &NaiveDate| {
        let same = fields(known).into_iter().zip(fields(&day)).filter(|(a, b)| a == b);
        same.count() == 2 && known.day() == of_month || fields(known) == [year, of_month, month]
    };
    let date = source.dates().iter().find(|date| date.days.iter().any(is_alike))?;
    let readings = Vec::from_iter(date.days.iter().map(NaiveDate::to_string));
    let written = &source.runs.text[source.runs.span(&date.runs)];
    Some(format!("if you mean its date with \"{written}\", that is {}", readings.join(" or ")))
}

fn may_be_null(path: &str) -> bool {
    let allows_null = |schema: Value| {
        schema["type"] == "null"
            || schema["type"].as_array().is_some_and(|all| all.contains(&"null".into()))
    };
    schemas_at(path).iter().any(|schema| serde_json::from_str(schema).is_ok_and(allows_null))
}
