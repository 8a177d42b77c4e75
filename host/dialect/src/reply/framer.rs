//! Cuts a body into frames, in linear time however it arrives.

use std::borrow::Cow;

use bytes::{Bytes, BytesMut};

use super::aws;
use crate::{Malformed, dialect::Framing, json::Json};

/// Bytes of the body, such that all the frames end to end are the body again.
#[derive(Default)]
pub struct Cut {
    pub raw: Bytes,
    /// The JSON in it. Empty for a comment or padding.
    pub data: Bytes,
    /// `[DONE]`, or the bracket that closes a list.
    pub is_sentinel: bool,
    pub is_error: bool,
}

#[derive(Clone)]
pub struct Framer {
    /// Only a guess, until the body has begun.
    pub framing: Framing,
    /// Until then: how the dialect would frame this reply.
    expected: Option<Framing>,
    buffer: BytesMut,
    scanned: usize,
    /// Where the body starts after its padding, and the first line feed after that.
    start: usize,
    first_feed: Option<usize>,
    list: ListScan,
}

#[derive(Clone, Default)]
struct ListScan {
    depth: usize,
    item_start: usize,
    in_string: bool,
    escaped: bool,
}

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// Whether a line feed after `before` ends a blank line, and so an event.
pub fn ends_blank(before: &[u8]) -> bool {
    matches!(before, [] | [b'\r'] | [.., b'\n'] | [.., b'\n', b'\r'])
}

pub fn not_json() -> Malformed {
    Malformed("the upstream's reply is not the JSON that its API sends".into())
}

impl Framer {
    pub fn new(framing: Framing) -> Self {
        let (buffer, list) = Default::default();
        Self { framing, expected: None, buffer, scanned: 0, start: 0, first_feed: None, list }
    }

    /// Content types are often missing or wrong, so the body's first bytes have the last word.
    pub fn guessing(guess: Framing, expected: Framing) -> Self {
        Self { expected: Some(expected), ..Self::new(guess) }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// What belongs to no frame yet.
    pub fn pending(&self) -> &[u8] {
        &self.buffer
    }

    pub fn held_bytes(&self) -> usize {
        self.buffer.capacity()
    }

    /// Stops sharing memory with the frames that have been cut.
    pub fn detach(&mut self) {
        self.buffer = BytesMut::from(&self.buffer[..]);
    }

    pub fn cut(&mut self) -> Result<Option<Cut>, Malformed> {
        if let Some(expected) = self.expected {
            let Some(framing) = self.recognise(expected)? else { return Ok(None) };
            (self.framing, self.expected, self.scanned) = (framing, None, 0);
        }
        match self.framing {
            Framing::Whole => Ok(None),
            Framing::Lines => Ok(self.through_line(|_| true).map(plain)),
            Framing::List => self.list_item(),
            Framing::Aws => aws::cut(&mut self.buffer),
            Framing::Events => self.through_line(ends_blank).map(event).transpose(),
        }
    }

    /// The frame that the end of the body ends.
    pub fn rest(&mut self) -> Result<Option<Cut>, Malformed> {
        match self.take(self.buffer.len()) {
            raw if raw.is_empty() => Ok(None),
            _ if self.framing == Framing::Aws => Err(aws::damaged()),
            raw if self.framing == Framing::Events => event(raw).map(Some),
            raw => Ok(Some(plain(raw))),
        }
    }

    fn take(&mut self, length: usize) -> Bytes {
        self.scanned = 0;
        self.buffer.split_to(length).freeze()
    }

    /// None until enough has come. An error page is refused at once, not when all of it has come.
    fn recognise(&mut self, expected: Framing) -> Result<Option<Framing>, Malformed> {
        let is_padding = |byte: &&u8| byte.is_ascii_whitespace() || !byte.is_ascii();
        self.start += self.buffer[self.start..].iter().take_while(is_padding).count();
        match self.buffer.get(self.start) {
            None => Ok(None),
            // The first byte of a message's length.
            Some(0 | 1) if expected == Framing::Aws => Ok(Some(expected)),
            Some(b'[') if expected == Framing::List => Ok(Some(expected)),
            Some(b'[') => Ok(Some(Framing::Whole)),
            Some(b'{') => {
                self.framing = if expected == Framing::Lines { expected } else { Framing::Whole };
                Ok(self.lines_or_whole())
            }
            // A comment, or a field such as `data`.
            Some(b':' | b'a'..=b'z') => Ok(Some(Framing::Events)),
            Some(_) => Err(not_json()),
        }
    }

    /// A body is lines of JSON if its first line is an object, and more follows or is expected to.
    fn lines_or_whole(&mut self) -> Option<Framing> {
        let from = std::mem::replace(&mut self.scanned, self.buffer.len()).max(self.start);
        let found = || memchr::memchr(b'\n', &self.buffer[from..]).map(|at| from + at);
        let feed = self.first_feed.or_else(found)?;
        self.first_feed = Some(feed);
        let follows = !self.buffer[feed.max(from)..].trim_ascii_start().is_empty();
        let is_line = || Json::new(&self.buffer[self.start..feed]).is_valid();
        (follows || self.framing == Framing::Lines)
            .then(|| if is_line() { Framing::Lines } else { Framing::Whole })
    }

    /// All up to the first line feed for which `ends_frame` holds of what comes before it.
    fn through_line(&mut self, ends_frame: impl Fn(&[u8]) -> bool) -> Option<Bytes> {
        let feeds = memchr::memchr_iter(b'\n', &self.buffer[self.scanned..]);
        let end = feeds.map(|at| self.scanned + at).find(|&at| ends_frame(&self.buffer[..at]));
        self.scanned = self.buffer.len();
        end.map(|end| self.take(end + 1))
    }

    fn list_item(&mut self) -> Result<Option<Cut>, Malformed> {
        while let Some(&byte) = self.buffer.get(self.scanned) {
            self.scanned += 1;
            let list = &mut self.list;
            match (byte, list.depth) {
                _ if list.escaped => list.escaped = false,
                (b'\\', _) if list.in_string => list.escaped = true,
                (b'"', 2..) => list.in_string = !list.in_string,
                _ if list.in_string => {}
                (b'[', 0) | (b'{' | b'[', 2..) => list.depth += 1,
                (b'{', 1) => (list.depth, list.item_start) = (2, self.scanned - 1),
                (b'}' | b']', 3..) => list.depth -= 1,
                (b'}', 2) => {
                    list.depth = 1;
                    let raw = self.take(self.scanned);
                    return Ok(Some(Cut {
                        data: raw.slice(self.list.item_start..),
                        raw,
                        ..Cut::default()
                    }));
                }
                (b']', 1) => {
                    list.depth = 0;
                    return Ok(Some(Cut {
                        raw: self.take(self.scanned),
                        is_sentinel: true,
                        ..Cut::default()
                    }));
                }
                (b',', 1) | (_, 2..) => {}
                _ if byte.is_ascii_whitespace() => {}
                _ => return Err(not_json()),
            }
        }
        Ok(None)
    }
}

fn plain(raw: Bytes) -> Cut {
    Cut { data: raw.slice_ref(without_bom(&raw).trim_ascii()), raw, ..Cut::default() }
}

fn event(raw: Bytes) -> Result<Cut, Malformed> {
    let text = without_bom(&raw).trim_ascii();
    // Gemini ends a failed stream with an error outside any event.
    if text.starts_with(b"{") {
        return Ok(plain(raw));
    }
    let (mut data, mut is_error) = (None::<Cow<'_, [u8]>>, false);
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text).chain([text.len()]) {
        let line = &text[std::mem::replace(&mut start, end + 1)..end];
        let colon = line.iter().position(|&byte| byte == b':').unwrap_or(line.len());
        let value = line.get(colon + 1..).unwrap_or_default().trim_ascii();
        match line[..colon].trim_ascii() {
            b"data" => match &mut data {
                Some(lines) => lines.to_mut().extend([b"\n", value].concat()),
                None => data = Some(value.into()),
            },
            b"event" => is_error = value == b"error",
            b"error" => is_error = true,
            field if field.iter().all(|byte| byte.is_ascii_alphabetic() || *byte == b'-') => {}
            _ => return Err(not_json()),
        }
    }
    let is_sentinel = data.as_deref() == Some(b"[DONE]");
    let data = match data.unwrap_or_default() {
        _ if is_sentinel => Bytes::new(),
        Cow::Borrowed(line) => raw.slice_ref(line),
        Cow::Owned(lines) => Bytes::copy_from_slice(lines.trim_ascii()),
    };
    Ok(Cut { raw, data, is_sentinel, is_error })
}
