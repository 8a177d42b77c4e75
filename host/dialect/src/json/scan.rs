//! Finds where JSON values start and end, without reading what they hold. It looks at 64 bytes at
//! a time, as one bit for each, in the manner of simdjson.

use wide::u8x16;

const BLOCK: usize = 64;

/// The length of the value that `bytes` starts with. Inside it, only quotes and brackets are checked.
#[inline]
pub fn value_end(bytes: &[u8]) -> Option<usize> {
    match bytes.first()? {
        b'"' => short_string_end(bytes).or_else(|| string_end(bytes, 1)),
        b'{' | b'[' => container_end(bytes),
        _ => {
            let is_scalar =
                |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
            Some(bytes.iter().take_while(is_scalar).count()).filter(|&length| length > 0)
        }
    }
}

/// Most strings are short keys without escapes.
#[inline]
fn short_string_end(bytes: &[u8]) -> Option<usize> {
    let length = find_near(&bytes[1..], b'"')?;
    (bytes[length] != b'\\').then_some(length + 2)
}

/// `byte` among the first 16, or None if there are fewer. One comparison beats a call of `memchr`.
#[inline(always)]
pub fn find_near(bytes: &[u8], byte: u8) -> Option<usize> {
    let found = u8x16::from_array(*bytes.first_chunk()?).simd_eq(u8x16::splat(byte)).to_bitmask();
    (found != 0).then_some(found.trailing_zeros() as usize)
}

/// The end of the string that goes on at `at`.
pub fn string_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    let mut starts_escaped = escaped(bytes, at);
    while at < bytes.len() {
        let block = Block::at(bytes, at);
        let (quotes, closing) = (block.find(b'"'), block.unescaped_quotes(&mut starts_escaped));
        if closing != 0 {
            return Some(at + closing.trailing_zeros() as usize + 1);
        }
        at += BLOCK;
        if quotes == 0 {
            // Long text without quotes, such as an image, is quicker searched than scanned.
            at += memchr::memchr(b'"', bytes.get(at..)?)?;
            starts_escaped = escaped(bytes, at);
        }
    }
    None
}

fn container_end(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut depth, mut starts_escaped) = (0, 0_usize, false);
    while at < bytes.len() {
        let block = Block::at(bytes, at);
        let in_string = running_parity(block.unescaped_quotes(&mut starts_escaped));
        let mut brackets = block.brackets() & !in_string;
        while brackets != 0 {
            let bracket = at + brackets.trailing_zeros() as usize;
            depth = if matches!(bytes[bracket], b'{' | b'[') { depth + 1 } else { depth - 1 };
            if depth == 0 {
                return Some(bracket + 1);
            }
            brackets &= brackets - 1;
        }
        at += BLOCK;
        if in_string >> (BLOCK - 1) == 1 {
            (at, starts_escaped) = (string_end(bytes, at.min(bytes.len()))?, false);
        }
    }
    None
}

#[derive(Clone, Copy)]
struct Block([u8x16; 4]);

impl Block {
    /// Padded with zeros past the end.
    #[inline(always)]
    fn at(bytes: &[u8], at: usize) -> Self {
        let rest = &bytes[at..];
        let block = rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; BLOCK];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        let lanes = block.as_chunks().0;
        Self([
            u8x16::from_array(lanes[0]),
            u8x16::from_array(lanes[1]),
            u8x16::from_array(lanes[2]),
            u8x16::from_array(lanes[3]),
        ])
    }

    #[inline(always)]
    fn bits(self, test: impl Fn(u8x16) -> u8x16) -> u64 {
        let lane = |number: usize| u64::from(test(self.0[number]).to_bitmask()) << (16 * number);
        lane(0) | lane(1) | lane(2) | lane(3)
    }

    #[inline(always)]
    fn find(self, byte: u8) -> u64 {
        self.bits(|lane| lane.simd_eq(u8x16::splat(byte)))
    }

    /// Square brackets differ from curly ones in one bit.
    #[inline(always)]
    fn brackets(self) -> u64 {
        self.bits(|lane| {
            let curly = lane | u8x16::splat(0x20);
            curly.simd_eq(u8x16::splat(b'{')) | curly.simd_eq(u8x16::splat(b'}'))
        })
    }

    /// `starts_escaped` carries a backslash over from one block to the next.
    #[inline(always)]
    fn unescaped_quotes(self, starts_escaped: &mut bool) -> u64 {
        const ODD: u64 = 0xAAAA_AAAA_AAAA_AAAA;
        let carried = u64::from(*starts_escaped);
        let backslashes = self.find(b'\\') & !carried;
        // The borrow runs through each run of backslashes. It leaves a bit on every other one,
        // counted from the run's start, and on the byte after the run if that is escaped.
        let marks = (backslashes << 1 | ODD).wrapping_sub(backslashes) ^ ODD;
        *starts_escaped = (marks & backslashes) >> (BLOCK - 1) == 1;
        self.find(b'"') & !(marks ^ (backslashes | carried))
    }
}

/// Each bit becomes whether an odd number of bits is set up to it.
#[inline(always)]
fn running_parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(bits, |bits, shift| bits ^ bits << shift)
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

fn escaped(bytes: &[u8], at: usize) -> bool {
    bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

#[cfg(test)]
mod tests {
    use proptest::{
        collection::vec,
        prelude::*,
        sample::select,
        test_runner::{Config, RngSeed},
    };

    /// One byte at a time. Like the scanner, it lets a backslash hide a quote anywhere.
    fn plain_end(bytes: &[u8]) -> Option<usize> {
        let (mut depth, mut in_string, mut is_escaped) = (0, false, false);
        let closes = |&byte: &u8| {
            match byte {
                b'"' if !is_escaped => in_string = !in_string,
                b'{' | b'[' if !in_string => depth += 1,
                b'}' | b']' if !in_string => depth -= 1,
                _ => {}
            }
            is_escaped = byte == b'\\' && !is_escaped;
            depth == 0 && !in_string
        };
        bytes.iter().position(closes).map(|last| last + 1)
    }

    proptest! {
        #![proptest_config(Config { cases: 5000, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

        #[test]
        fn blocks_find_the_same_end_as_bytes(
            first in select(&["\"", "{", "[[[["]),
            runs in vec((select(&["\"", "\\", "\\\"", "a", "é", "{", "}", "[", "]"]), select(&[1, 1, 1, 2, 3, 15, 63, 64, 131])), 0..30),
        ) {
            let text = runs.iter().fold(first.to_string(), |text, (piece, times)| text + &piece.repeat(*times));
            prop_assert_eq!(super::value_end(text.as_bytes()), plain_end(text.as_bytes()));
        }
    }
}
