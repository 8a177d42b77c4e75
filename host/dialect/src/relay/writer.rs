//! Frames JSON for the app.

use std::{
    borrow::Cow,
    mem::{replace, take},
};

use bytes::Bytes;

use crate::{
    Reply,
    dialect::{Blocks, Framing, Raise, Wire},
    json::{Json, Raw, ToJson},
    reply::{Frame, aws, ends_blank},
};

pub enum Outgoing<'a> {
    Kept(Cow<'a, Frame>),
    New(Raw),
}

impl Outgoing<'_> {
    pub fn data(&self) -> Json<'_> {
        match self {
            Self::Kept(frame) => Json::new(&frame.data),
            Self::New(data) => data.json(),
        }
    }
}

pub struct Writer {
    framing: Framing,
    wire: Wire,
    blocks: Option<&'static dyn Blocks>,
    /// The app asked for a stream, or is known to get one.
    is_awaited: bool,
    /// How many frames of JSON have left.
    written: usize,
    /// Once a frame is new, the events after it are numbered anew.
    renumbers: bool,
    /// What the latest frame lacks of its end, as a body's last may. It is sent if more follows.
    owed: &'static str,
}

impl Writer {
    pub fn new(first: &Reply) -> Self {
        Self {
            framing: first.framing(),
            wire: first.wire(),
            blocks: first.blocks(),
            is_awaited: first.request.ask().streamed,
            written: 0,
            renumbers: false,
            owed: "",
        }
    }

    /// A reply's framing is only a guess until its body has begun.
    fn follow(&mut self, first: &Reply) {
        (self.framing, self.blocks) = (first.framing(), first.blocks());
        self.is_awaited |= first.all.frames.len() > 0;
    }

    pub fn keep_alive(&mut self) -> Bytes {
        let idle = match self.framing {
            _ if !self.is_awaited => "",
            Framing::Whole => "",
            Framing::Aws => return aws::keep_alive().into(),
            Framing::Events => self.wire.keep_alive,
            // A blank line between lines of JSON is an error to Ollama's Python SDK.
            Framing::Lines | Framing::List => " ",
        };
        [take(&mut self.owed), idle].concat().into()
    }

    pub fn write(&mut self, first: &Reply, frames: Vec<Outgoing<'_>>) -> Bytes {
        self.follow(first);
        let mut framed = frames.into_iter().map(|frame| match frame {
            Outgoing::Kept(frame) if self.can_keep(&frame) => self.keep(&frame),
            Outgoing::Kept(frame) => self.frame(Json::new(&frame.data).into_raw()).into(),
            Outgoing::New(data) => self.frame(data).into(),
        });
        match framed.len() {
            0 | 1 => framed.next().unwrap_or_default(),
            _ => framed.collect::<Vec<Bytes>>().concat().into(),
        }
    }

    /// The flag is true if the connection must be aborted.
    pub fn raise(mut self, first: &Reply, error: Raw) -> (Bytes, bool) {
        self.follow(first);
        let error = if self.framing == Framing::Aws { aws::as_exception(error) } else { error };
        let mut out = self.frame(error.clone());
        if self.framing == Framing::Events && self.wire.raise == Raise::EventAndBare {
            on_one_line(error.json(), &mut out);
        }
        let is_one_value = matches!(self.framing, Framing::Whole | Framing::List);
        (out.into(), is_one_value || self.wire.raise == Raise::EventAndAbort)
    }

    fn sequence_key(&self) -> Option<&'static str> {
        self.blocks?.sequence_key()
    }

    fn can_keep(&self, frame: &Frame) -> bool {
        let opens_list = || frame.raw.trim_ascii_start().starts_with(b"[");
        let is_misplaced = self.renumbers && self.sequence_key().is_some()
            || self.framing == Framing::List && opens_list() != (self.written == 0);
        frame.data.is_empty() || !frame.raw.is_empty() && !is_misplaced
    }

    fn keep(&mut self, Frame { raw, data, .. }: &Frame) -> Bytes {
        self.written += usize::from(!data.is_empty());
        let lacks = match (self.framing, raw.strip_suffix(b"\n")) {
            _ if raw.is_empty() => return Bytes::new(),
            (Framing::Events, before) if !before.is_some_and(ends_blank) => "\n\n",
            (Framing::Lines, None) if !data.is_empty() => "\n",
            _ => "",
        };
        match replace(&mut self.owed, lacks) {
            "" => raw.clone(),
            owed => [owed.as_bytes(), raw].concat().into(),
        }
    }

    fn frame(&mut self, mut data: Raw) -> Vec<u8> {
        let mut out = Vec::with_capacity(data.json().bytes().len() + 64);
        out.extend(take(&mut self.owed).as_bytes());
        if let Some(key) = self.sequence_key() {
            data = data.set(key, self.written);
        }
        if let Some(blocks) = self.blocks.filter(|_| self.framing == Framing::Events) {
            // Still escaped, a name cannot break the line.
            out.extend([b"event: ", data.json().get(blocks.event_key()).escaped(), b"\n"].concat());
        }
        let (before, after) = match self.framing {
            Framing::Aws => return aws::frame(data.json()),
            Framing::Whole => ("", ""),
            Framing::Events => ("data: ", "\n\n"),
            Framing::Lines => ("", "\n"),
            Framing::List => (if self.written == 0 { "[" } else { ",\r\n" }, ""),
        };
        out.extend(before.as_bytes());
        on_one_line(data.json(), &mut out);
        out.extend(after.as_bytes());
        (self.written, self.renumbers) = (self.written + 1, true);
        out
    }
}

/// Some SDKs also split lines at U+0085, U+2028 and U+2029, which can only stand inside strings.
fn on_one_line(data: Json<'_>, out: &mut Vec<u8>) {
    let mut rest = data.bytes();
    while let Some(at) = rest.iter().position(|byte| matches!(byte, b'\n' | b'\r' | 0xC2 | 0xE2)) {
        let (written, length): (&[u8], usize) = match rest[at..] {
            [b'\n' | b'\r', ..] => (b" ", 1),
            [0xC2, 0x85, ..] => (b"\\u0085", 2),
            [0xE2, 0x80, 0xA8, ..] => (b"\\u2028", 3),
            [0xE2, 0x80, 0xA9, ..] => (b"\\u2029", 3),
            _ => (&rest[at..=at], 1),
        };
        out.extend_from_slice(&rest[..at]);
        out.extend_from_slice(written);
        rest = &rest[at + length..];
    }
    out.extend_from_slice(rest);
}
