//! Tells a model that is stuck in a loop from one whose answer is only repetitive.
//!
//! A loop is text that repeats exactly. What holds the repeats decides how many are too many: white
//! space between tokens and the same key again say nothing, whereas a list may have any number of
//! equal items.

use crate::Violation;

/// The longest unit that is found to repeat. The text is looked at each time it has grown by as much.
const MAX_UNIT: usize = 512;

/// White space within a string, which may be padding.
const MAX_PADDING_BYTES: usize = 8 << 10;

/// A phrase is a loop when it has come so many times and fills so many bytes. The first pair is
/// past the few hundred times that someone may ask for, and the second is about 4,000 tokens.
const PHRASE_LIMITS: [(usize, usize); 2] = [(1024, 4 << 10), (32, 16 << 10)];

/// The same for the end of a text that was cut off.
const CUT_LIMIT: (usize, usize) = (4, 96);

/// Finds a loop in JSON text while it grows.
#[derive(Default)]
pub struct LoopFinder {
    at: usize,
    /// The containers and the string that are open, each with its first byte and where that is.
    open: Vec<(u8, usize)>,
    is_escaped: bool,
    /// The length of the unit that is repeating, and where it began to.
    repeating: Option<(usize, usize)>,
    is_looping: bool,
}

impl LoopFinder {
    /// What to tell of a text that loops.
    pub fn violation() -> Violation {
        Violation::new("", "loop", "expected the answer to end, got the same text over and over")
    }

    /// `text_so_far` begins with the text of the call before.
    pub fn is_looping(&mut self, text_so_far: &str) -> bool {
        let bytes = text_so_far.as_bytes();
        // A short answer, as most are, is never read.
        while !self.is_looping && bytes.len() >= (self.at + MAX_UNIT).max(2 * MAX_UNIT) {
            let end = self.at + MAX_UNIT;
            (self.at..end).for_each(|at| self.follow(bytes, at));
            self.at = end;
            self.is_looping = end >= 2 * MAX_UNIT && self.look_back(bytes);
        }
        self.is_looping
    }

    fn follow(&mut self, bytes: &[u8], at: usize) {
        let in_string = matches!(self.open.last(), Some((b'"', _)));
        match bytes[at] {
            _ if self.is_escaped => self.is_escaped = false,
            b'\\' => self.is_escaped = in_string,
            // Reasoning may leave anything open.
            b'>' if bytes[..at].ends_with(b"</think") && !matches!(bytes[0], b'{' | b'[') => {
                self.open.clear()
            }
            b'"' if in_string => drop(self.open.pop()),
            _ if in_string => {}
            b'"' if self.open.is_empty() && at > 0 => {}
            byte @ (b'"' | b'{' | b'[') => self.open.push((byte, at)),
            b'}' | b']' => drop(self.open.pop()),
            _ => {}
        }
    }

    fn look_back(&mut self, bytes: &[u8]) -> bool {
        let from = self.at - 2 * MAX_UNIT;
        let window = &bytes[from..self.at];
        let is_blank = window.iter().all(u8::is_ascii_whitespace);
        let unit = if is_blank { 1 } else { period(window) };
        let earlier = self.repeating.filter(|(earlier, _)| *earlier == unit);
        self.repeating = (unit <= MAX_UNIT).then(|| earlier.unwrap_or((unit, from)));
        let Some((_, start)) = self.repeating else { return false };
        let length = self.at - start;
        // What has opened within the last unit is a part of it.
        let holders = self.open.partition_point(|(_, at)| *at < self.at - unit);
        let holder = self.open[..holders].last().map(|(byte, _)| *byte);
        let is_long = PHRASE_LIMITS.iter().any(|limit| reaches(length, unit, *limit));
        let text = || unescaped(window);
        match holder {
            Some(b'"') if length < PHRASE_LIMITS[0].1 => false,
            Some(b'"') if text().trim().is_empty() => length >= MAX_PADDING_BYTES,
            Some(b'"') => is_long && is_phrase(&text()),
            // The window is twice as long as four spaces of indentation for each of 128 levels.
            _ if is_blank => true,
            Some(b'{') if window.windows(2).any(|pair| pair == b"\":") => true,
            Some(b'[') if window.contains(&b',') => false,
            _ => is_long && (is_phrase(&text()) || holder.is_none() && window.contains(&b'{')),
        }
    }
}

/// Whether a text that hit the token limit ends in a loop. It has no answer to lose, so a short one
/// is enough, and so are equal items. A table of numbers only needed more room.
pub fn ends_in_loop(text: &str) -> bool {
    let bytes = text.as_bytes();
    let blank = bytes.len() - bytes.trim_ascii_end().len();
    let loops_by = |unit: usize| {
        let length = CUT_LIMIT.1.max(unit * CUT_LIMIT.0);
        let Some(tail) = bytes.len().checked_sub(length).map(|from| &bytes[from..]) else {
            return false;
        };
        let is_table = || {
            let has = |test: fn(&u8) -> bool| tail.iter().any(test);

            has(u8::is_ascii_digit)
                && has(|byte| *byte == b',')
                && !unescaped(tail).contains(char::is_alphabetic)
        };
        tail[unit..] == tail[..length - unit] && !is_table()
    };
    blank >= CUT_LIMIT.1 || (1..=MAX_UNIT).any(loops_by)
}

/// A piece of a string's JSON, with white space for its escapes and without its ragged ends.
fn unescaped(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).replace("\\t", "\t");
    let text = text.replace("\\n", " ").replace("\\r", " ");
    let text = text.strip_prefix(['n', 'r', 't']).unwrap_or(&text);
    text.trim_matches(['\u{fffd}', '\\']).into()
}

fn reaches(length: usize, unit: usize, (times, bytes): (usize, usize)) -> bool {
    length >= bytes && length / unit >= times
}

/// Whether `text` is words, as against a ruler, a run of one letter, or the rows of a table or of code.
fn is_phrase(text: &str) -> bool {
    let letters = || text.chars().filter(|letter| letter.is_alphabetic());
    let has_cells = text.contains(['\t', '|', '<', '{', '['])
        || text
            .as_bytes()
            .windows(2)
            .any(|pair| matches!(pair, [b',' | b';', next] if *next != b' '));
    let first = letters().next();
    // Encoded data has no spaces, and neither have some scripts.
    let has_words = text.contains(' ') || !text.is_ascii() || text.contains("\\u");
    let is_varied = letters().any(|letter| Some(letter) != first)
        || first.is_some_and(|letter| !letter.is_ascii());
    let is_lower_case =
        !text.contains(|letter: char| letter.is_ascii_digit() || letter.is_ascii_uppercase());
    !has_cells
        && is_varied
        && (has_words || is_lower_case)
        && 2 * letters().count() >= text.chars().filter(|letter| *letter != ' ').count()
}

/// The length of the shortest unit of which `bytes` is a repetition, by the failure function of
/// Knuth, Morris and Pratt.
fn period(bytes: &[u8]) -> usize {
    let (mut borders, mut border) = ([0u16; 2 * MAX_UNIT], 0);
    for at in 1..bytes.len() {
        while border > 0 && bytes[at] != bytes[border] {
            border = borders[border - 1].into();
        }
        border += usize::from(bytes[at] == bytes[border]);
        borders[at] = border as u16;
    }
    bytes.len() - border
}
