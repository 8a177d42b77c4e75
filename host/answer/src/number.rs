//! Numbers by their exact value, and by their spelling.

use std::collections::HashMap;

use serde_json::Number;

/// The most digits that a number may have when written out. Exact arithmetic on more is too slow.
pub(crate) const MAX_DIGITS: usize = 4000;

/// A number's value: `digits` times ten to the `exponent`, with no zero at either end of `digits`.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Decimal {
    negative: bool,
    digits: String,
    exponent: i64,
}

impl Decimal {
    pub fn of(number: &Number) -> Self {
        let (mantissa, exponent) = split_exponent(number.as_str());
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole.trim_start_matches('-'), fraction].concat();
        let leading = all.trim_end_matches('0');
        let digits = leading.trim_start_matches('0').to_owned();
        if digits.is_empty() {
            return Self { negative: false, digits, exponent: 0 };
        }
        let shift = (all.len() - leading.len()) as i64 - fraction.len() as i64;
        Self { negative: whole.starts_with('-'), digits, exponent: exponent.saturating_add(shift) }
    }

    pub fn is_positive(&self) -> bool {
        !self.negative && !self.digits.is_empty()
    }
}

fn split_exponent(text: &str) -> (&str, i64) {
    match text.bytes().position(|byte| matches!(byte, b'e' | b'E')) {
        Some(at) => (&text[..at], text[at + 1..].parse().unwrap_or(i64::MAX)),
        None => (text, 0),
    }
}

/// About how many digits the JSON number `text` has when written out.
pub(crate) fn width(text: &str) -> usize {
    let exponent = split_exponent(text).1.unsigned_abs();
    text.len().saturating_add(usize::try_from(exponent).unwrap_or(usize::MAX))
}

/// Whether the dot in `text` may group thousands, as it does in much of the world: `1.234`.
pub(crate) fn may_be_grouped(text: &str) -> bool {
    text.trim_start_matches('-').split_once('.').is_some_and(|(first, group)| {
        first.len() <= 3 && first != "0" && group.len() == 3 && group.parse::<u16>().is_ok()
    })
}

/// How the model spelled its exponents. A `Number` keeps every digit, but turns `1E5` into `1e+5`.
#[derive(Default)]
pub(crate) struct Spellings {
    originals: HashMap<String, String>,
    /// Some number stands for more than one spelling, so none may be taken for a string.
    pub lost: bool,
}

impl Spellings {
    /// The number that `text` spells, if it is a JSON number.
    pub fn read(&mut self, text: &str) -> Option<Number> {
        let mut number: Number = text.parse().ok()?;
        // Spellings that would fall together are kept apart by zeros before the exponent's digits.
        while let Some(at) = number.as_str().find('e') {
            if self.originals.entry(number.as_str().to_owned()).or_insert_with(|| text.to_owned())
                == text
            {
                break;
            }
            let (head, digits) = number.as_str().split_at(at + "e+".len());
            number = format!("{head}0{digits}").parse().ok()?;
        }
        Some(number)
    }

    pub fn spell<'a>(&'a self, number: &'a str) -> &'a str {
        self.originals.get(number).map_or(number, String::as_str)
    }
}
