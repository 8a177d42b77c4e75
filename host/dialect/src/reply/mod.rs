//! A reply, read as it arrives.

mod answer;
pub mod aws;
mod calls;
mod difference;
mod draft;
mod ending;
mod events;
mod framer;
mod frames;
mod generation;
mod prefill;
mod reasoning;
mod stretches;
mod transcript;
pub mod usage;

pub use answer::{Answer, Ending, Kind};
use bytes::Bytes;
pub use draft::Draft;
pub use events::Events;
use framer::{Cut, Framer};
pub use framer::{ends_blank, without_bom};
pub use frames::{Frame, Piece};
pub use prefill::Prefill;
use transcript::{Candidate, Transcript};
pub use transcript::{Part, Role};

use crate::{
    Malformed, Relay, Request, ToolChoice,
    dialect::{Blocks, Framing, Stream, Wire},
    json::{Json, Raw, ToJson},
};

/// One attempt's reply under status 2xx, read as it arrives. A body that is not streamed is one frame.
#[derive(Clone)]
pub struct Reply {
    pub(crate) request: Request,
    pub(crate) all: Transcript,
    framer: Framer,
    /// `close` has accepted it.
    closed: bool,
}

impl Reply {
    /// `request` is the one that was sent. `content_type` is only a hint: the body shows whether
    /// it is a stream, so [`Self::is_stream`] may change with its first bytes.
    pub fn new(request: &Request, content_type: &str) -> Self {
        let media_type = content_type.split(';').next().unwrap_or_default().trim();
        let is = |name: &str| media_type.eq_ignore_ascii_case(name);
        let (usual, streamed) = (request.dialect().wire().framing, request.ask().streamed);
        let guess = match usual {
            _ if is("text/event-stream") => Framing::Events,
            _ if !streamed && is("application/json") => Framing::Whole,
            usual => usual,
        };
        let framer = Framer::guessing(guess, if streamed { usual } else { Framing::Whole });
        Self { request: request.clone(), all: Transcript::default(), framer, closed: false }
    }

    pub fn is_stream(&self) -> bool {
        self.framing() != Framing::Whole
    }

    /// Takes more of the decompressed body, cut anywhere.
    pub fn push(&mut self, bytes: Bytes) -> Result<(), Malformed> {
        self.pack(None);
        self.framer.push(&bytes);
        let before = self.all.frames.len();
        while let Some(cut) = self.framer.cut()? {
            self.read(cut)?;
        }
        if self.all.frames.len() > before {
            self.framer.detach();
        }
        Ok(())
    }

    /// Shrinks what the last push brought, as the next would. Of the text that `relay` has sent,
    /// only the words stay, so no other relay can write this reply.
    pub fn pack(&mut self, relay: Option<&Relay>) {
        self.all.frames.pack(self.framer.framing, relay.map_or(0, Relay::sent_frames));
    }

    /// About how much memory it holds, beside its request.
    pub fn held_bytes(&self) -> usize {
        self.all.held_bytes() + self.framer.held_bytes()
    }

    /// How many bytes wait for the end of their frame, which may be all of a whole body.
    pub fn unread_bytes(&self) -> usize {
        self.pending().len()
    }

    /// The body has ended. It is an error if the reply has not. Each candidate that made no call
    /// then has a text answer, if only an empty one, and a `MissingCall` where a call was demanded.
    pub fn close(&mut self) -> Result<(), Malformed> {
        if let Some(cut) = self.framer.rest()? {
            self.read(cut).map_err(|fault| if self.is_stream() { broken_off() } else { fault })?;
        }
        if !self.has_error() && !self.closed {
            self.check_end()?;
            (0..self.all.candidates.len()).for_each(|number| self.complete(number));
        }
        self.all.answers.iter_mut().for_each(|answer| answer.ended = true);
        self.closed = true;
        if !self.has_error() && self.hides_limit() {
            self.all.candidates[0].overruled.get_or_insert(Ending::Length);
        }
        Ok(())
    }

    /// In order of appearance.
    pub fn answers(&self) -> &[Answer] {
        &self.all.answers
    }

    /// The place and the text of each candidate that has some.
    pub fn texts(&self) -> impl Iterator<Item = (usize, &str)> {
        let places = self.all.candidates.iter().filter_map(|candidate| candidate.text);
        places.map(|place| (place, &*self.all.answers[place].text))
    }

    /// The place of a candidate's text, which is made if it has none. No more may be pushed.
    pub fn text_place(&mut self, candidate: usize) -> usize {
        self.all.text_place(candidate)
    }

    pub fn ending(&self, candidate: usize) -> Option<Ending> {
        let candidate = self.all.candidates.get(candidate)?;
        candidate.ending.map(|stated| candidate.overruled.unwrap_or(stated))
    }

    /// The content type of what a relay writes for this reply.
    pub fn content_type(&self) -> &'static str {
        match self.framing() {
            Framing::Whole | Framing::List => "application/json",
            Framing::Events => "text/event-stream",
            Framing::Lines => "application/x-ndjson",
            Framing::Aws => "application/vnd.amazon.eventstream",
        }
    }

    /// The upstream reported an error inside this reply, which `close` then accepts.
    pub fn has_error(&self) -> bool {
        self.all.has_error
    }

    /// Takes a frame of the upstream's. Those after a bad generation only wind the stream up.
    fn read(&mut self, cut: Cut) -> Result<(), Malformed> {
        let had_error = self.has_error();
        if self.all.generation_error.is_none() {
            self.decode(cut)?;
        }
        if self.has_error() && !had_error {
            self.recover();
        }
        Ok(())
    }

    fn decode(
        &mut self,
        Cut { raw, mut data, is_sentinel, is_error }: Cut,
    ) -> Result<(), Malformed> {
        let json = Json::new(&data);
        if !((json.is_object() || json.is_list()) && json.is_valid()) {
            if !data.is_empty() && !is_error {
                return Err(framer::not_json());
            }
            data.clear();
        }
        self.all.has_sentinel |= is_sentinel;
        let frame = Frame { raw, data: data.clone(), is_final: is_sentinel, ..Frame::default() };
        let streamed = self.is_stream();
        let mut events =
            Events { request: &self.request, streamed, all: &mut self.all, frame, fault: None };
        if is_error {
            events.error();
        } else if !data.is_empty() {
            self.request.dialect().decode(Json::new(&data), &mut events);
        }
        let Events { mut frame, fault, .. } = events;
        for piece in &mut frame.pieces {
            let text = self.all.place(piece.part).map(|at| &self.all.answers[at].text);
            piece.text_end = text.map_or(0, String::len);
        }
        self.all.frames.push(frame);
        fault.map_or(Ok(()), |fault| Err(Malformed(format!("the upstream's reply {fault}"))))
    }

    fn check_end(&self) -> Result<(), Malformed> {
        let finished = self.candidates().all(|number| self.ending(number).is_some());
        let ended = match self.framing() {
            Framing::Whole => true,
            _ if self.blocks().is_some() => self.all.done,
            Framing::List => finished && self.all.has_sentinel,
            Framing::Events | Framing::Lines | Framing::Aws => finished || self.all.has_sentinel,
        };
        match self.candidates().next() {
            _ if !ended => Err(broken_off()),
            None => Err(Malformed("the upstream's reply has no candidate".into())),
            Some(_) => Ok(()),
        }
    }

    fn complete(&mut self, number: usize) {
        let whole = !self.is_stream();
        let candidate = &mut self.all.candidates[number];
        let Some(first_frame) = candidate.first_frame else { return };
        // A server that gives no reason may not have let the model stop by itself.
        candidate.ending.get_or_insert(Ending::StopSequence);
        if whole && candidate.finish_frame.replace(first_frame).is_none() {
            let frame = self.all.frames.all_whole().nth(first_frame);
            frame.expect("a whole body is never packed").finishes.push(number);
        }
        if candidate.calls.is_empty() {
            self.all.text_place(number);
        }
        if self.lacks_call(number) {
            self.all.add_answer(number, Kind::MissingCall);
        }
    }

    pub(crate) fn lacks_call(&self, number: usize) -> bool {
        let Candidate { calls, ran_server_tool, .. } = &self.all.candidates[number];
        self.request.ask().tool_choice != ToolChoice::Offered
            && calls.is_empty()
            && !ran_server_tool
    }

    pub(crate) fn is_accepted(&self) -> bool {
        self.closed && !self.has_error()
    }

    pub(crate) fn wire(&self) -> Wire {
        self.request.dialect().wire()
    }

    pub(crate) fn framing(&self) -> Framing {
        self.framer.framing
    }

    /// Some, if this is a stream of blocks.
    pub(crate) fn blocks(&self) -> Option<&'static dyn Blocks> {
        match self.wire().stream {
            Stream::Blocks(blocks) if self.is_stream() => Some(blocks),
            _ => None,
        }
    }

    pub(crate) fn pending(&self) -> &[u8] {
        self.framer.pending()
    }

    pub fn candidates(&self) -> impl Iterator<Item = usize> {
        (0..self.all.candidates.len())
            .filter(|&number| self.all.candidates[number].first_frame.is_some())
    }

    /// A candidate's first frame.
    pub(crate) fn head(&self, candidate: usize) -> Json<'_> {
        let first = self.all.candidates.get(candidate).and_then(|candidate| candidate.first_frame);
        let first = first.and_then(|number| self.all.frames.whole(number));
        first.map_or(Json::ABSENT, |first| Json::new(&first.data))
    }

    pub(crate) fn part(&self, part: usize) -> &Part {
        &self.all.parts[part]
    }

    pub(crate) fn parts_of(&self, candidate: usize) -> impl Iterator<Item = usize> {
        (0..self.all.parts.len()).filter(move |&part| self.part(part).candidate == candidate)
    }

    pub(crate) fn assembled(&self, part: usize) -> Raw {
        let part = self.part(part);
        let pieces: Vec<_> =
            part.pieces.iter().filter_map(|it| self.all.frames.piece(it)).collect();
        let pieces = pieces.iter().map(|piece| Json::new(piece));
        self.request.dialect().assemble(Json::new(&part.block), &pieces.collect::<Vec<_>>())
    }

    fn raw_usage(&self) -> Raw {
        Json::new(&self.all.usage[0]).into_raw().overlay(Json::new(&self.all.usage[1]))
    }
}

fn broken_off() -> Malformed {
    Malformed("the upstream's stream broke off before its end".into())
}
