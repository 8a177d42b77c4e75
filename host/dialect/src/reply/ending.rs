//! Frames that shapegate makes to end a reply: one that was stopped early, or one whose provider
//! reported a bad generation as an error.

use bytes::Bytes;

use super::{Cut, Draft, Frame, Framer, Role, generation::Generation};
use crate::{
    Ending, Reply, Request,
    dialect::{Blocks, Framing, Stream},
    json::{Json, Raw},
    relay::{CandidateEdit, Edit},
};

impl Reply {
    /// A closed reply of what the model generated, if this error reports a bad generation. It is a
    /// stream if the request asks for one.
    pub fn from_error(request: &Request, status: u16, body: &[u8]) -> Option<Self> {
        let error = Some(Json::new(body)).filter(|error| error.is_valid())?;
        let generation = Generation::read(request, status, error)?;
        let streamed = request.ask().streamed;
        let framing = if streamed { request.dialect().wire().framing } else { Framing::Whole };
        let mut reply = Self { framer: Framer::new(framing), ..Self::new(request, "") };
        reply.end_with(generation, Bytes::copy_from_slice(error.bytes()))?;
        reply.close().ok().map(|()| reply)
    }

    /// The provider's error, if this reply stands for one that reports a bad generation.
    pub fn generation_error(&self) -> Option<Bytes> {
        self.all.generation_error.clone()
    }

    /// Whether shapegate made all of it, its id included.
    pub(crate) fn is_made(&self) -> bool {
        self.all.is_made
    }

    /// Puts what the model generated in the place of the last frame, if that is such an error.
    pub(super) fn recover(&mut self) -> Option<()> {
        let error = self.all.frames.all_whole().next_back()?.data.clone();
        let generation = Generation::read(&self.request, 200, Json::new(&error)).filter(|_| {
            self.all.finished == 0 && (self.is_stream() || self.all.parts.is_empty())
        })?;
        let mut recovered = self.clone();
        let last = recovered.all.frames.all_whole().next_back()?;
        *last = Frame { first_piece: last.first_piece, ..Frame::default() };
        recovered.all.has_error = false;
        if self.all.parts.is_empty() && !self.is_stream() {
            recovered.all.candidates.clear();
        }
        recovered.end_with(generation, error)?;
        *self = recovered;
        Some(())
    }

    fn end_with(&mut self, mut generation: Generation, error: Bytes) -> Option<()> {
        // Which of it has been streamed already is not known.
        let has_calls = self.all.parts.iter().any(|part| part.role.is_call());
        let said = self.answers().first().map_or("", |answer| &answer.text);
        match generation.text.strip_prefix(said) {
            Some(rest) if !has_calls => generation.text = rest.into(),
            None if !has_calls && generation.text.is_empty() => {}
            _ => generation = Generation::nothing(Ending::Failed),
        }
        let begun = self.candidates().next().is_some();
        let empty = (!begun).then(|| self.request.dialect().empty_reply(self, &made_id(&error)));
        let frames = match empty {
            Some(empty) if !self.is_stream() => {
                // New ids derive from the head, which is yet to be made.
                let id = made_id(&error);
                let parts = self
                    .drafts(&generation)
                    .map(|draft| (draft.role, Draft { seed: &id, ..draft }.encode()));
                let edit = ending_with(parts.collect(), !generation.calls.is_empty());
                vec![self.edited(empty?.json(), 0, edit)?]
            }
            Some(empty) => {
                self.append([empty?])?;
                self.last_frames(&generation, has_calls)
            }
            None => self.last_frames(&generation, has_calls),
        };
        self.void_open_reasoning();
        self.append(frames)?;
        self.append_sentinel();
        self.all.candidates.first_mut()?.overruled = Some(generation.ending);
        self.all.generation_error = Some(error);
        Some(())
    }

    fn drafts<'a>(&'a self, generation: &'a Generation) -> impl Iterator<Item = Draft<'a>> {
        let text = Some((Role::Text, "", &*generation.text)).filter(|(.., text)| !text.is_empty());
        let calls = generation.calls.iter().map(|(tool, text)| (Role::Call, &**tool, &**text));
        let first = if self.blocks().is_some() { self.all.parts.len() } else { 0 };
        text.into_iter().chain(calls).zip(first..).map(|((role, tool, text), index)| Draft {
            index,
            ..Draft::new(self, 0, role, tool, text)
        })
    }

    fn last_frames(&self, generation: &Generation, has_calls: bool) -> Vec<Raw> {
        let calls = has_calls || !generation.calls.is_empty();
        let Some(blocks) = self.blocks() else {
            let parts = self.drafts(generation).map(|draft| (draft.role, draft.encode()));
            let parts = Some(parts.collect::<Vec<_>>()).filter(|parts| !parts.is_empty());
            let edit = CandidateEdit { parts, ..ending_with(Vec::new(), calls) };
            return self.chunk(0, edit).into_iter().collect();
        };
        let mut frames = self.close_open_blocks(blocks);
        for draft in self.drafts(generation) {
            frames.extend(blocks.open(&draft));
            frames.extend(blocks.grow(&draft, &draft.text));
            frames.extend(blocks.close(&draft));
        }
        frames.extend(blocks.end(self.head(0), self.raw_usage().json(), calls));
        frames
    }

    /// This stream with a normal end for those of `candidates` that lack one. None if none does.
    pub(crate) fn with_an_end(&self, candidates: &[usize]) -> Option<Self> {
        let mut unfinished = candidates
            .iter()
            .copied()
            .filter(|&number| self.all.candidates[number].finish_frame.is_none())
            .peekable();
        if !self.is_stream()
            || candidates.is_empty()
            || self.is_accepted() && unfinished.peek().is_none()
        {
            return None;
        }
        let calls = |number: usize| !self.all.candidates[number].calls.is_empty();
        let frames: Vec<_> = match self.blocks() {
            Some(_) if self.all.done && unfinished.peek().is_none() => return None,
            Some(blocks) => {
                let end = blocks.end(self.head(0), self.raw_usage().json(), calls(0));
                [self.close_open_blocks(blocks), end].concat()
            }
            None => unfinished
                .filter_map(|number| {
                    let ends_with_calls = Some(calls(number));
                    self.chunk(number, CandidateEdit { ends_with_calls, ..Default::default() })
                })
                .collect(),
        };
        let mut ended = Self { framer: Framer::new(self.framing()), ..self.clone() };
        ended.void_open_reasoning();
        let old_ends = ended
            .all
            .frames
            .all_whole()
            .filter(|frame| frame.is_final && frame.finishes.is_empty());
        old_ends.for_each(|frame| (frame.raw, frame.data) = (Bytes::new(), Bytes::new()));
        ended.append(frames)?;
        ended.append_sentinel();
        Some(ended)
    }

    fn close_open_blocks(&self, blocks: &dyn Blocks) -> Vec<Raw> {
        let open = (0..self.all.parts.len()).filter(|&part| self.part(part).open);
        let closing = open.flat_map(|part| match Draft::as_it_came(self, part) {
            // Nothing may have opened inside it yet.
            empty if empty.role == Role::Text && empty.text.is_empty() => {
                blocks.close(&Draft { role: Role::Other, ..empty })
            }
            begun => blocks.close(&begun),
        });
        closing.collect()
    }

    fn void_open_reasoning(&mut self) {
        for part in &mut self.all.parts {
            part.is_void = part.open && part.role == Role::Other;
        }
    }

    /// The frames agree with what has been read, unless that was at fault already.
    fn append(&mut self, frames: impl IntoIterator<Item = Raw>) -> Option<()> {
        let mut cuts = frames.into_iter().map(|data| Cut { data: data.into(), ..Cut::default() });
        cuts.try_for_each(|cut| self.decode(cut)).ok()
    }

    fn append_sentinel(&mut self) {
        let sentinel = match self.framing() {
            Framing::Whole => "",
            Framing::List => "]",
            _ => self.wire().sentinel,
        };
        self.all.frames.push(Frame { raw: sentinel.into(), ..Frame::default() });
    }

    /// A new chunk that says only `edit`.
    pub(crate) fn chunk(&self, candidate: usize, edit: CandidateEdit) -> Option<Raw> {
        let Stream::Chunks(blank) = self.wire().stream else { return None };
        self.edited(blank(self.head(candidate), candidate).json(), candidate, edit)
    }

    fn edited(&self, frame: Json<'_>, candidate: usize, edit: CandidateEdit) -> Option<Raw> {
        let edit = Edit {
            streamed: self.is_stream(),
            request: &self.request,
            usage: Json::ABSENT,
            candidates: [(candidate, edit)].into(),
            new_texts: &Default::default(),
        };
        self.request.dialect().rewrite(frame, &edit)
    }
}

fn ending_with(parts: Vec<(Role, Raw)>, calls: bool) -> CandidateEdit {
    CandidateEdit { parts: Some(parts), ends_with_calls: Some(calls), ..Default::default() }
}

/// The same generation can come twice in one conversation, whose calls must differ in their ids.
fn made_id(error: &[u8]) -> String {
    use std::hash::{BuildHasher, RandomState};
    format!("shapegate-{:016x}", RandomState::new().hash_one(error))
}
