//! A reply's frames, kept at about the cost of what they say.
//!
//! The events of a token stream are nearly all framing. So of a run of like frames only the first
//! is kept whole, and each of the others as its difference from that, which gives it back byte for
//! byte. A frame of text that the app has been sent is not kept at all.

use std::{borrow::Cow, ops::Range};

use bytes::{Bytes, BytesMut};

use super::{
    aws,
    difference::{Difference, put, take},
};
use crate::dialect::Framing;

/// A run's first frame grows less like the latest, so a new run starts after this many bytes.
const RUN_BYTES: usize = 16 << 10;

/// A run's room grows by this much, since doubling would waste a third of it.
const RUN_STEP: usize = 1 << 10;

#[derive(Clone, Default)]
pub struct Frame {
    /// Empty if shapegate made the frame.
    pub raw: Bytes,
    pub data: Bytes,
    pub pieces: Vec<Piece>,
    /// The number of its first piece among all of the reply's.
    pub first_piece: usize,
    /// The candidates that end here.
    pub finishes: Vec<usize>,
    /// A candidate or a part begins here.
    pub is_first: bool,
    /// No candidate goes on after it.
    pub is_final: bool,
    pub has_prose: bool,
    pub has_reasoning: bool,
    pub has_usage: bool,
    /// Its piece of text holds nothing that a re-ask or a later edit needs but that text.
    pub is_bare_text: bool,
}

/// What one frame holds of one part.
#[derive(Clone)]
pub struct Piece {
    pub part: usize,
    pub raw: Bytes,
    /// For a piece of text, how long its candidate's text is after its frame.
    pub text_end: usize,
}

#[derive(Clone, Default)]
pub struct Frames {
    runs: Vec<Run>,
    /// The frames since the last [`Self::pack`], which follow the `packed` ones.
    fresh: Vec<Frame>,
    packed: usize,
    pieces: usize,
    run_bytes: usize,
    fresh_bytes: usize,
}

/// Frames in a row with equally many pieces.
#[derive(Clone)]
struct Run {
    number: usize,
    first: Frame,
    /// For each later frame: its flags, the part and `text_end` of each piece, and its difference.
    records: Vec<u8>,
    /// Where each record starts.
    starts: Vec<u16>,
}

impl Frames {
    pub fn len(&self) -> usize {
        self.packed + self.fresh.len()
    }

    pub fn piece_count(&self) -> usize {
        self.pieces
    }

    pub fn held_bytes(&self) -> usize {
        self.run_bytes + self.fresh_bytes + self.runs.capacity() * size_of::<Run>()
    }

    pub fn push(&mut self, frame: Frame) {
        let frame = Frame { first_piece: self.pieces, ..frame };
        self.pieces += frame.pieces.len();
        self.fresh_bytes += size_of::<Frame>() + frame.held_bytes();
        self.fresh.push(frame);
    }

    /// None past the end, and for a frame that was not kept.
    pub fn get(&self, number: usize) -> Option<Cow<'_, Frame>> {
        if let Some(fresh) = number.checked_sub(self.packed) {
            return self.fresh.get(fresh).map(Cow::Borrowed);
        }
        let run = self.runs[..self.runs.partition_point(|run| run.number <= number)].last()?;
        run.get(number - run.number)
    }

    /// A frame in which something begins or ends, since those are always kept whole.
    pub fn whole(&self, number: usize) -> Option<&Frame> {
        match self.get(number)? {
            Cow::Borrowed(frame) => Some(frame),
            Cow::Owned(_) => None,
        }
    }

    /// All the frames that are kept whole.
    pub fn all_whole(&mut self) -> impl DoubleEndedIterator<Item = &mut Frame> {
        self.runs.iter_mut().map(|run| &mut run.first).chain(&mut self.fresh)
    }

    /// None if its frame was not kept.
    pub fn piece(&self, number: usize) -> Option<Bytes> {
        let fresh = &self.fresh[..self.fresh.partition_point(|it| it.first_piece <= number)];
        let frame = fresh.last().map(Cow::Borrowed).or_else(|| {
            let runs = self.runs.partition_point(|run| run.first.first_piece <= number);
            let run = self.runs[..runs].last()?;
            run.get((number - run.first.first_piece).checked_div(run.first.pieces.len())?)
        })?;
        Some(frame.pieces.get(number - frame.first_piece)?.raw.clone())
    }

    /// Lets go of the bytes that the fresh frames came in. The app has been sent the frames before `sent`.
    pub fn pack(&mut self, framing: Framing, sent: usize) {
        for frame in self.fresh.drain(..) {
            let number = self.packed;
            self.packed += 1;
            if number < sent && frame.is_bare_text && frame.pieces.len() == 1 && frame.is_plain() {
                continue;
            }
            if let Some(run) = self.runs.last_mut().filter(|run| run.end() == number) {
                self.run_bytes -= run.held_bytes();
                let is_added = run.add(&frame, framing);
                self.run_bytes += run.held_bytes();
                if is_added {
                    continue;
                }
            }
            let first = frame.detached();
            self.run_bytes += first.held_bytes();
            self.runs.push(Run { number, first, records: Vec::new(), starts: Vec::new() });
        }
        self.fresh_bytes = 0;
        self.fresh.shrink_to(4);
    }
}

impl Run {
    fn end(&self) -> usize {
        self.number + 1 + self.starts.len()
    }

    fn held_bytes(&self) -> usize {
        self.records.capacity() + self.starts.capacity() * size_of::<u16>()
    }

    /// False if `frame` is too unlike the first, or could not be made again from its record.
    fn add(&mut self, frame: &Frame, framing: Framing) -> bool {
        let (first, start) = (&self.first, self.records.len());
        let is_like =
            first.is_plain() && frame.is_plain() && first.pieces.len() == frame.pieces.len();
        if !is_like || start > RUN_BYTES || frame.raw.len().max(first.raw.len()) > RUN_BYTES {
            return false;
        }
        let mut record = Vec::with_capacity(64);
        let flags = [frame.has_prose, frame.has_reasoning, frame.has_usage];
        record.push(flags.iter().rfold(0, |all, &flag| all << 1 | u8::from(flag)));
        for piece in &frame.pieces {
            put(piece.part, &mut record);
            put(piece.text_end, &mut record);
        }
        let head = record.len();
        Difference::write(&first.raw, &frame.raw, &mut record);

        let difference = Difference(&record[head..]);
        let is_found = |old: &[u8], new: &[u8]| {
            let moved = first.moved(old, difference);
            moved.is_some() && moved == span(&frame.raw, new)
        };
        let is_piece_found = |(old, new): (&Piece, &Piece)| match old.raw.len() == first.data.len()
        {
            true => new.raw == frame.data,
            false => is_found(&old.raw, &new.raw),
        };
        let is_added = (framing == Framing::Aws && !first.data.is_empty()
            || is_found(&first.data, &frame.data))
            && first.pieces.iter().zip(&frame.pieces).all(is_piece_found);
        if is_added {
            if self.records.capacity() < start + record.len() {
                self.records.reserve_exact(record.len() + start.min(RUN_STEP));
            }
            self.records.extend_from_slice(&record);
            self.starts.push(start as u16);
        }
        is_added
    }

    fn get(&self, position: usize) -> Option<Cow<'_, Frame>> {
        let first = &self.first;
        let Some(record) = position.checked_sub(1) else { return Some(Cow::Borrowed(first)) };
        let end = self.starts.get(position).map_or(self.records.len(), |&next| next.into());
        let (flags, mut record) =
            self.records[usize::from(*self.starts.get(record)?)..end].split_first()?;
        let mut pieces: Vec<_> = (0..first.pieces.len())
            .map(|_| Piece {
                part: take(&mut record),
                text_end: take(&mut record),
                raw: Bytes::new(),
            })
            .collect();
        let difference = Difference(record);
        let raw = Bytes::from(difference.apply(&first.raw));
        let data = match first.moved(&first.data, difference) {
            Some(data) => raw.slice(data),
            None => aws::cut(&mut BytesMut::from(&raw[..])).ok()??.data,
        };
        for (old, new) in first.pieces.iter().zip(&mut pieces) {
            new.raw = match old.raw.len() == first.data.len() {
                true => data.clone(),
                false => raw.slice(first.moved(&old.raw, difference)?),
            };
        }
        let [has_prose, has_reasoning, has_usage] = [0, 1, 2].map(|bit| flags >> bit & 1 == 1);
        Some(Cow::Owned(Frame {
            raw,
            data,
            first_piece: first.first_piece + position * pieces.len(),
            pieces,
            has_prose,
            has_reasoning,
            has_usage,
            ..Frame::default()
        }))
    }
}

impl Frame {
    /// Its pieces, with their numbers among all of the reply's.
    pub fn numbered_pieces(&self) -> impl Iterator<Item = (usize, &Piece)> {
        (self.first_piece..).zip(&self.pieces)
    }

    /// Nothing begins or ends in it, and it is the upstream's.
    fn is_plain(&self) -> bool {
        !(self.is_first || self.is_final || self.raw.is_empty()) && self.finishes.is_empty()
    }

    fn held_bytes(&self) -> usize {
        let apart = if span(&self.raw, &self.data).is_some() { 0 } else { self.data.len() };
        self.raw.len() + apart + self.pieces.capacity() * size_of::<Piece>()
    }

    /// Where `inner`, a slice of this frame, is in the frame that differs from it by `difference`.
    fn moved(&self, inner: &[u8], difference: Difference<'_>) -> Option<Range<usize>> {
        let Range { start, end } = span(&self.raw, inner)?;
        Some(difference.shift(start)..difference.shift(end))
    }

    /// The same in bytes of its own, since a slice keeps all of the chunk that it came in.
    fn detached(mut self) -> Self {
        let raw = Bytes::copy_from_slice(&self.raw);
        for inner in self.pieces.iter_mut().map(|piece| &mut piece.raw).chain([&mut self.data]) {
            if let Some(span) = span(&self.raw, inner) {
                *inner = raw.slice(span);
            }
        }
        self.pieces.shrink_to_fit();
        Self { raw, ..self }
    }
}

/// Where `inner` is in `outer`, if it is a slice of it. What is empty is at the start.
fn span(outer: &[u8], inner: &[u8]) -> Option<Range<usize>> {
    let start = if inner.is_empty() { 0 } else { outer.element_offset(&inner[0])? };
    Some(start..start + inner.len())
}
