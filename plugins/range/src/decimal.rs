//! Numbers as they are written: no digit is lost to floating point.

use std::{cmp::Ordering, fmt};

/// ±0.`digits` × 10^`point`. The digits have no zero at either end, so zero has none.
#[derive(Clone, PartialEq, Eq)]
pub struct Decimal {
    negative: bool,
    digits: String,
    point: i64,
}

impl Decimal {
    /// Reads a JSON number, which may also have a plus sign.
    pub fn parse(text: &str) -> Option<Self> {
        let (negative, text) = signed(text);
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
        let (shrinks, exponent) = signed(exponent);
        let is_digits =
            |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        if ![whole, fraction, exponent].into_iter().all(is_digits) {
            return None;
        }
        let exponent = i64::from(exponent.parse().unwrap_or(u32::MAX));
        let all = [whole, fraction].concat();
        let significant = all.trim_start_matches('0');
        let point = significant.len() as i64 - fraction.len() as i64
            + if shrinks { -exponent } else { exponent };
        Some(match significant.trim_end_matches('0') {
            "" => Self { negative: false, digits: String::new(), point: 0 },
            digits => Self { negative, digits: digits.into(), point },
        })
    }

    pub fn hundredths(self) -> Self {
        Self { point: if self.digits.is_empty() { 0 } else { self.point - 2 }, ..self }
    }

    /// The value, if it is a small whole number.
    pub fn whole(&self) -> Option<u32> {
        self.to_string().parse().ok()
    }

    fn sign(&self) -> i8 {
        if self.negative { -1 } else { i8::from(!self.digits.is_empty()) }
    }
}

fn signed(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let size = (self.point, &self.digits).cmp(&(other.point, &other.digits));
        Some(self.sign().cmp(&other.sign()).then(if self.negative { size.reverse() } else { size }))
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { negative, digits, point } = self;
        let sign = if *negative { "-" } else { "" };
        let places = point.unsigned_abs() as usize;
        match point {
            _ if digits.is_empty() => out.write_str("0"),
            -20..=0 => write!(out, "{sign}0.{}{digits}", "0".repeat(places)),
            1..=20 if places >= digits.len() => write!(out, "{sign}{digits:0<places$}"),
            1..=20 => write!(out, "{sign}{}.{}", &digits[..places], &digits[places..]),
            _ => write!(out, "{sign}0.{digits}e{point}"),
        }
    }
}
