//! Finds where JSON values start and end, without reading what they hold.

/// The length of the value that `bytes` starts with. Inside it, only quotes and brackets are checked.
pub fn value_end(bytes: &[u8]) -> Option<usize> {
    match bytes.first()? {
        b'"' => string_end(bytes, 0),
        b'{' | b'[' => container_end(bytes),
        _ => {
            let is_scalar = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
            Some(bytes.iter().take_while(is_scalar).count()).filter(|&length| length > 0)
        }
    }
}

fn container_end(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0_usize);
    loop {
        match bytes.get(at)? {
            b'"' => {
                at = string_end(bytes, at)?;
                continue;
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

/// The start of the object that `bytes` ends with, found from the end.
pub fn object_start(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (bytes.len(), 0_usize);
    loop {
        at = at.checked_sub(1)?;
        match bytes[at] {
            b'"' => at = memchr::memrchr_iter(b'"', &bytes[..at]).find(|&q| !escaped(bytes, q))?,
            b'}' | b']' => depth += 1,
            b'{' | b'[' if depth <= 1 => return Some(at),
            b'{' | b'[' => depth -= 1,
            _ => {}
        }
    }
}

#[inline]
fn string_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += 1 + next_quote(&bytes[at + 1..])?;
        if bytes[at - 1] != b'\\' || !escaped(bytes, at) {
            return Some(at + 1);
        }
    }
}

fn escaped(bytes: &[u8], quote: usize) -> bool {
    bytes[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

/// Most strings are short keys, for which one step on a wide word beats a call of `memchr`.
#[inline]
fn next_quote(bytes: &[u8]) -> Option<usize> {
    const ONES: u128 = u128::MAX / 255;
    let Some((head, rest)) = bytes.split_first_chunk::<16>() else {
        return bytes.iter().position(|&byte| byte == b'"');
    };
    let word = u128::from_le_bytes(*head) ^ (ONES * u128::from(b'"'));
    match word.wrapping_sub(ONES) & !word & (ONES << 7) {
        0 => memchr::memchr(b'"', rest).map(|at| at + 16),
        quotes => Some(quotes.trailing_zeros() as usize / 8),
    }
}

/// Decodes strings one after another, so that a surrogate pair may be split between two.
/// A surrogate that stays alone reads as U+FFFD.
#[derive(Clone, Copy, Default)]
pub struct Unescaper {
    high_surrogate: Option<u16>,
}

impl Unescaper {
    /// `rest` is what stands between the quotes.
    pub fn push(&mut self, mut rest: &str, text: &mut String) {
        text.reserve(rest.len());
        while !rest.is_empty() {
            let plain = rest.bytes().position(|byte| byte == b'\\').unwrap_or(rest.len());
            if plain > 0 {
                self.flush(text);
                text.push_str(&rest[..plain]);
            }
            let (unit, length) = match rest.as_bytes().get(plain + 1) {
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
