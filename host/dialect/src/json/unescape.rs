//! Decodes the text of strings.

use std::borrow::Cow;

use super::scan::find_near;

/// Decodes strings one after another, so that a surrogate pair may be split between two.
/// A surrogate that stays alone reads as U+FFFD.
#[derive(Clone, Copy, Default)]
pub struct Unescaper {
    high_surrogate: Option<u16>,
}

impl Unescaper {
    /// Like [`Self::push`], with no copy of a text that has no escapes.
    pub fn decode<'a>(&mut self, escaped: &'a str) -> Cow<'a, str> {
        if self.high_surrogate.is_none() && !escaped.contains('\\') {
            return escaped.into();
        }
        let mut text = String::new();
        self.push(escaped, &mut text);
        text.into()
    }

    /// `rest` is what stands between the quotes.
    pub fn push(&mut self, mut rest: &str, text: &mut String) {
        text.reserve(rest.len());
        while !rest.is_empty() {
            let bytes = rest.as_bytes();
            let plain = find_near(bytes, b'\\')
                .or_else(|| memchr::memchr(b'\\', bytes))
                .unwrap_or(bytes.len());
            if plain > 0 {
                self.flush(text);
                text.push_str(&rest[..plain]);
            }
            let (unit, length) = match bytes.get(plain + 1) {
                None => return,
                Some(b'u') => {
                    let digits = rest.get(plain + 2..plain + 6);
                    (digits.and_then(|hex| u16::from_str_radix(hex, 16).ok()).unwrap_or(0xFFFD), 6)
                }
                Some(b'n') => (0x0A, 2),
                Some(b't') => (0x09, 2),
                Some(b'r') => (0x0D, 2),
                Some(b'b') => (0x08, 2),
                Some(b'f') => (0x0C, 2),
                Some(&other) => (other.into(), 2),
            };
            self.push_unit(unit, text);
            rest = rest.get(plain + length..).unwrap_or_default();
        }
    }

    #[inline]
    fn push_unit(&mut self, unit: u16, text: &mut String) {
        if let Some(whole) = char::from_u32(unit.into()) {
            self.flush(text);
            text.push(whole);
        } else if unit < 0xDC00 {
            self.flush(text);
            self.high_surrogate = Some(unit);
        } else {
            let pair = char::decode_utf16(self.high_surrogate.take().into_iter().chain([unit]));
            text.extend(pair.map(|whole| whole.unwrap_or(char::REPLACEMENT_CHARACTER)));
        }
    }

    pub fn flush(&mut self, text: &mut String) {
        if self.high_surrogate.take().is_some() {
            text.push(char::REPLACEMENT_CHARACTER);
        }
    }
}
