//! All that a reply has said so far: frames hold pieces, pieces make parts, and parts answers.

use std::{collections::BTreeMap, ops::Range};

use bytes::Bytes;

use super::frames::Frames;
use crate::{Answer, Ending, Kind, json::Unescaper};

#[derive(Clone, Default)]
pub struct Transcript {
    pub frames: Frames,
    pub parts: Vec<Part>,
    pub candidates: Vec<Candidate>,
    pub answers: Vec<Answer>,
    /// The first and the latest usage. Streams send running totals, but may not repeat every one.
    pub usage: [Bytes; 2],
    /// The frame that ends a stream of blocks has come.
    pub done: bool,
    pub has_error: bool,
    /// The last event lists none of the blocks that came before it.
    pub repeats_nothing: bool,
    /// The provider's report of a bad generation, in whose place the last frames stand.
    pub generation_error: Option<Bytes>,
    /// How many candidates have ended.
    pub finished: usize,
    pub has_sentinel: bool,
    /// Shapegate made the first candidate's first frame.
    pub is_made: bool,
    /// The memory behind the parts and answers: their texts, names, blocks and keys.
    pub part_bytes: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    Text,
    Call,
    /// A call for the app whose input is not JSON arguments.
    FreeCall,
    /// Reasoning, a tool that the provider runs, or anything else that is no answer.
    #[default]
    Other,
}

impl Role {
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::FreeCall)
    }
}

/// One block, item or step of a candidate's turn.
#[derive(Clone, Default)]
pub struct Part {
    pub candidate: usize,
    pub role: Role,
    /// Whether it belongs to the candidate's text, as a hidden call does too.
    pub is_text: bool,
    /// Commentary that holds JSON, or still may, which an app could take for the answer.
    pub is_draft: bool,
    /// A call's tool.
    pub name: String,
    /// The answer that a call is, or that a hidden call belongs to.
    pub place: Option<usize>,
    /// Its share of its answer's text.
    pub text: Range<usize>,
    /// Its own JSON, as last seen.
    pub block: Bytes,
    pub pieces: PieceNumbers,
    /// A block of a stream that has not closed.
    pub open: bool,
    /// Reasoning that was cut short. Without its signature it would break the app's next request.
    pub is_void: bool,
    /// The provider took the block back, and the next one has its number.
    pub is_withdrawn: bool,
    /// Its arguments came as an object, and not as the model's own text.
    pub is_parsed: bool,
    pub is_ill_formed: bool,
    pub unescaper: Unescaper,
}

/// The numbers of a part's pieces, which mostly come at even steps.
#[derive(Clone, Default)]
pub struct PieceNumbers(Vec<Steps>);

#[derive(Clone, Copy)]
struct Steps {
    first: usize,
    last: usize,
    step: usize,
}

impl PieceNumbers {
    /// Gives the bytes by which it has grown.
    pub fn push(&mut self, number: usize) -> usize {
        let room = self.0.capacity();
        match self.0.last_mut() {
            Some(steps) if steps.first == steps.last || steps.last + steps.step == number => {
                (steps.step, steps.last) = (number - steps.last, number);
            }
            _ => self.0.push(Steps { first: number, last: number, step: 1 }),
        }
        (self.0.capacity() - room) * size_of::<Steps>()
    }

    pub fn first(&self) -> Option<usize> {
        self.0.first().map(|steps| steps.first)
    }

    pub fn last(&self) -> Option<usize> {
        self.0.last().map(|steps| steps.last)
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(|steps| (steps.first..=steps.last).step_by(steps.step))
    }
}

#[derive(Clone, Default)]
pub struct Candidate {
    pub first_frame: Option<usize>,
    pub finish_frame: Option<usize>,
    pub ending: Option<Ending>,
    /// An ending that outranks the one that the provider states.
    pub overruled: Option<Ending>,
    /// The place of its text.
    pub text: Option<usize>,
    pub text_parts: Vec<usize>,
    /// How much of its text came before each tool that the provider ran.
    pub tools_at: Vec<usize>,
    /// How many of its parts are drafts.
    pub drafts: usize,
    /// Its parts that are calls, hidden ones too.
    pub calls: Vec<usize>,
    /// How many of those came before its latest finish.
    pub finished_calls: usize,
    pub ran_server_tool: bool,
    /// The provider repeated its text with other content.
    pub has_two_texts: bool,
    /// Its parts, by what the provider calls them.
    pub keys: BTreeMap<Vec<u8>, usize>,
}

impl Transcript {
    pub fn add_answer(&mut self, candidate: usize, kind: Kind) -> usize {
        self.answers.push(Answer { candidate, kind, text: String::new(), ended: false });
        self.answers.len() - 1
    }

    pub fn text_place(&mut self, candidate: usize) -> usize {
        let known = self.candidates[candidate].text;
        let place = known.unwrap_or_else(|| self.add_answer(candidate, Kind::Text));
        *self.candidates[candidate].text.insert(place)
    }

    /// The answer that a part belongs to. Text has none until there is some.
    pub fn place(&self, part: usize) -> Option<usize> {
        let part = &self.parts[part];
        if part.is_text { self.candidates[part.candidate].text } else { part.place }
    }

    pub fn text(&self, part: usize) -> &str {
        self.place(part)
            .map_or("", |place| &self.answers[place].text[self.parts[part].text.clone()])
    }

    pub fn held_bytes(&self) -> usize {
        let lists = self.parts.capacity() * size_of::<Part>()
            + self.candidates.capacity() * size_of::<Candidate>()
            + self.answers.capacity() * size_of::<Answer>();
        let usage = self.usage[0].len() + self.usage[1].len();
        self.frames.held_bytes() + self.part_bytes + lists + usage
    }
}
