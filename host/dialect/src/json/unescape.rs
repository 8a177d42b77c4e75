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

    /// `escaped` is what stands between the quotes.
    pub fn push(&mut self, escaped: &str, text: &mut String) {
        text.reserve(escaped.len());
        // What lies between these two is yet to be copied as it is.
        let (bytes, mut copied, mut at) = (escaped.as_bytes(), 0, 0);
        while let Some(rest) = bytes.get(at..) {
            let plain = find_near(rest, b'\\').or_else(|| memchr::memchr(b'\\', rest));
            at += plain.unwrap_or(rest.len());
            if let Some(plain) = escaped.get(copied..at).filter(|plain| !plain.is_empty()) {
                self.flush(text);
                text.push_str(plain);
            }
            let (unit, length) = match bytes.get(at + 1) {
                None => return,
                Some(b'u') => {
                    let digits = escaped.get(at + 2..at + 6);
                    (digits.and_then(|hex| u16::from_str_radix(hex, 16).ok()).unwrap_or(0xFFFD), 6)
                }
                Some(b'n') => (0x0A, 2),
                Some(b't') => (0x09, 2),
                Some(b'r') => (0x0D, 2),
                Some(b'b') => (0x08, 2),
                Some(b'f') => (0x0C, 2),
                Some(_) => {
                    (copied, at) = (at + 1, at + 2);
                    continue;
                }
            };
            self.push_unit(unit, text);
            (copied, at) = (at + length, at + length);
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
