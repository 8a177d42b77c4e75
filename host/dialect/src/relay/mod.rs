//! Writes the first attempt's reply to the app. The holdback says which frames leave when, the editor
//! what they then hold, and the writer how they are framed.

mod answer_states;
mod edit;
mod editor;
mod envelope;
mod holdback;
mod writer;

use bytes::Bytes;
pub use edit::{CandidateEdit, Edit};
use editor::Editor;
use holdback::Holdback;
use serde_json::value::RawValue;
use writer::{Outgoing, Writer};

use crate::{
    Ending, Failure, Kind, Reply,
    dialect::{Arguments, MARK},
    json::{Json, Raw, ToJson},
    reply::{Role, usage},
};

/// How many frames of a held stream are unpacked at a time.
const BATCH: usize = 64;

/// What may leave before the whole judgement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Nothing.
    Hold,
    /// Text is prose, and flows with reasoning. A call waits until it is settled. Nothing leaves
    /// until there is prose or reasoning to show, so that headers can still carry the outcome.
    Prose,
    /// Reasoning flows, and the text answer leaves through [`Relay::grow`]. Nothing leaves until
    /// there is something to show.
    Live,
}

/// What stands in an answer's place.
#[derive(Clone, Debug)]
pub enum Settled {
    AsItCame,
    /// Other text or arguments. A candidate whose answers are all replaced ends normally, whatever
    /// ended it upstream. In a live stream this is the whole text, of which a part has left.
    Replaced(String),
    /// A call in the place of a `MissingCall`, of a text answer, or of a call of another tool.
    Call {
        tool: String,
        arguments: String,
    },
    /// No call at all, where the token limit ended the candidate. It keeps that ending.
    LeftOut,
    /// Nothing, where the model did something else instead. The candidate ends normally.
    Dropped,
    /// The text's first `keep` bytes, or as many as have left, and then the paragraph `more`.
    Prose {
        keep: usize,
        more: String,
    },
}

/// Writes the first attempt's reply to the app. It alone decides what is held and what flows.
pub struct Relay {
    flow: Flow,
    holdback: Holdback,
    editor: Editor,
    writer: Writer,
}

impl Relay {
    pub fn new(first: &Reply, flow: Flow) -> Self {
        Self {
            flow,
            holdback: Holdback::new(flow),
            editor: Editor::new(first),
            writer: Writer::new(first),
        }
    }

    /// What may leave now, after a `push` or a `settle`. Often nothing.
    pub fn flow(&mut self, first: &Reply) -> Bytes {
        let out = self.release(first);
        self.writer.write(first, out)
    }

    /// About how much memory it holds.
    pub fn held_bytes(&self) -> usize {
        self.holdback.held_bytes() + self.editor.held_bytes()
    }

    pub(crate) fn sent_frames(&self) -> usize {
        self.holdback.sent()
    }

    pub fn settle(&mut self, place: usize, settled: Settled) {
        self.editor.settle(place, settled);
    }

    /// No more of the prose at `place` may leave than its first `length` bytes and white space.
    pub fn limit_prose(&mut self, place: usize, length: usize) {
        self.editor.answer_states.get_mut(place).flowable = Some(length);
    }

    /// The answer at `place` is to be the call at `later_place`, with that call's ids and
    /// signatures. A call that the first reply made itself keeps its own.
    pub fn adopt(&mut self, first: &Reply, place: usize, later: &Reply, later_place: usize) {
        let Some(part) = later.call_at(later_place) else { return };
        // Its index counts the later reply's calls.
        let (role, call) = (later.part(part).role, later.assembled(part).remove("index"));
        // The id of a call that was read from an error is shapegate's own.
        let has_own = first.call_at(place).is_some() && first.generation_error().is_none();
        // Some servers number their calls from 0 in every reply.
        let mut calls = first.all.candidates.iter().flat_map(|candidate| &candidate.calls);
        let id = call_id(call.json());
        let is_taken =
            id.is_filled() && calls.any(|&own| call_id(first.assembled(own).json()) == id);
        if role == Role::FreeCall || !(has_own || is_taken) {
            self.editor.answer_states.get_mut(place).adopted = Some((role, call));
        }
    }

    /// Whether the answer at `place` can leave through [`Self::grow`] now.
    pub fn can_grow(&self, first: &Reply, place: usize) -> bool {
        match first.call_at(place) {
            _ if !first.is_stream() || first.is_made() => false,
            Some(call) => {
                self.flow == Flow::Prose
                    && first.wire().arguments != Arguments::Object
                    && self.holdback.has_reached(first, call)
            }
            None => {
                self.flow == Flow::Live
                    && first.answers().get(place).is_some_and(|it| it.kind == Kind::Text)
            }
        }
    }

    /// Sends more of a live answer. Where the answer cannot be live, it waits for `finish`.
    pub fn grow(&mut self, first: &Reply, place: usize, text: &str) -> Bytes {
        if text.is_empty() || !self.can_grow(first, place) {
            return self.flow(first);
        }
        self.holdback.open();
        // A live block opens where the upstream's did. Chunks with text may also hold the role or
        // reasoning, which come first.
        if first.blocks().is_none() {
            self.editor.go_live(first, place);
        }
        let mut out = self.release(first);
        self.editor.grow(first, place, text, &mut out);
        self.writer.write(first, out)
    }

    /// Bytes that the dialect's SDKs pass over, between any two frames.
    pub fn keep_alive(&mut self) -> Bytes {
        self.writer.keep_alive()
    }

    /// All that has not left. Unsettled answers go as they came; with nothing replaced, no `later`
    /// reply and no `mark`, that is the upstream's own bytes. Usage is summed over `later`. `mark`
    /// becomes the `shapegate` key of the body or the last event. `first` may have been stopped
    /// early, and is then given a proper end if an answer was replaced.
    ///
    /// Two things are rewritten even so: a hidden tool's call, and a settled JSON text that came in
    /// several blocks. A live answer that does not begin with what has left of it ends in an error.
    pub fn finish(mut self, first: &Reply, later: &[Reply], mark: Option<&RawValue>) -> Bytes {
        if !self.editor.answer_states.agree_with_what_left(first) {
            let message = "The answer does not begin with what has been sent of it.".into();
            return self.fail(first, &Failure { status: 422, code: "rejected", message }, mark).0;
        }
        if let Some(error) = first.generation_error().filter(|_| !self.has_recovered(first)) {
            return self.writer.raise(first, Json::new(&error).set(MARK, mark)).0;
        }
        let is_made = first.is_made();
        self.editor.conclude(first, self.flow != Flow::Prose);
        let ended = self.with_an_end(first, mark.is_some() || !later.is_empty());
        let first = ended.as_ref().unwrap_or(first);
        let total = if later.is_empty() {
            Raw::default()
        } else {
            usage::total([first].into_iter().chain(later))
        };
        let (rest, mut out) = (self.holdback.rest(first), Vec::new());
        let states_usage = rest.iter().copied().rfind(|&number| {
            let frame = first.all.frames.get(number);
            frame.is_some_and(|frame| frame.has_usage || !frame.finishes.is_empty())
        });
        self.editor.close_live(first, &mut out);
        let mut written = Vec::new();
        for number in rest {
            let usage = if Some(number) == states_usage { total.json() } else { Json::ABSENT };
            self.editor.edit(first, number, usage, &mut out);
            // Unpacked frames are large. The last with JSON in it waits, as it may get the mark.
            if out.len() >= BATCH && !is_made && out.last().is_some_and(|it| it.data().is_object())
            {
                let last = out.split_off(out.len() - 1);
                written.push(self.writer.write(first, std::mem::replace(&mut out, last)));
            }
        }
        if let Some(real) = later.iter().rfind(|reply| is_made && !reply.is_made()) {
            envelope::lend(real.head(0), &mut out);
        }
        // SDKs know an error by its very form, so one of the upstream's stays as it is.
        if let Some(mark) = mark.filter(|_| !first.has_error() || ended.is_some()) {
            mark_last(&mut out, mark);
        }
        let last = self.writer.write(first, out);
        let pending = if self.editor.is_editing { &[] } else { first.pending() };
        if written.is_empty() && pending.is_empty() {
            return last;
        }
        let all: Vec<_> =
            written.iter().chain([&last]).map(|it| &it[..]).chain([pending]).collect();
        all.concat().into()
    }

    /// Ends a stream whose headers have left so that the SDK raises. Nothing held is sent. The
    /// flag is true if the connection must then be aborted, because no event does that.
    ///
    /// Where no good answer was found for a bad generation, the app gets the provider's own error.
    pub fn fail(
        mut self,
        first: &Reply,
        failure: &Failure,
        mark: Option<&RawValue>,
    ) -> (Bytes, bool) {
        let dialect = first.request.dialect();
        let own = first.generation_error().filter(|_| failure.status == 422);
        let error = match own {
            // The form of a whole body is not that of a block's event.
            Some(error) if !first.is_made() || first.blocks().is_none() => {
                Json::new(&error).into_raw()
            }
            _ if first.is_stream() => dialect.error_event(failure),
            _ => dialect.error_body(failure),
        };
        let error = error.set(MARK, mark);
        let Some(last) = dialect.after_error(first.head(0), failure).filter(|_| first.is_stream())
        else {
            return self.writer.raise(first, error);
        };
        let error = self.writer.write(first, vec![Outgoing::New(error)]);
        let (last, aborts) = self.writer.raise(first, last.set(MARK, mark));
        ([error, last].concat().into(), aborts)
    }

    fn release<'a>(&mut self, first: &'a Reply) -> Vec<Outgoing<'a>> {
        let mut out = Vec::new();
        self.editor.close_settled_call(first, &mut out);
        if self.editor.open_block.is_none() {
            for number in self.holdback.release(first, &self.editor.answer_states) {
                self.editor.edit(first, number, Json::ABSENT, &mut out);
            }
        }
        out
    }

    /// Whether a reply that stands for a bad generation has become a success.
    fn has_recovered(&self, first: &Reply) -> bool {
        let answer_states = &self.editor.answer_states;
        answer_states.is_decided(first, 0)
            && (answer_states.any_replaced() || first.ending(0) == Some(Ending::StopSequence))
    }

    /// A stream that broke off must not look finished, unless its answers came from elsewhere.
    fn with_an_end(&self, first: &Reply, adds_to_end: bool) -> Option<Reply> {
        let answer_states = &self.editor.answer_states;
        let candidates: Vec<_> = if first.is_accepted() && (adds_to_end || self.editor.is_editing) {
            first.candidates().collect()
        } else if answer_states.any_replaced() {
            first
                .candidates()
                .filter(|&candidate| answer_states.is_decided(first, candidate))
                .collect()
        } else {
            return None;
        };
        first.with_an_end(&candidates)
    }
}

fn call_id(call: Json<'_>) -> Json<'_> {
    let ids = ["call_id", "id", "toolUse.toolUseId", "functionCall.id"].map(|key| call.get(key));
    ids.into_iter().fold(Json::ABSENT, Json::or)
}

fn mark_last(frames: &mut [Outgoing<'_>], mark: &RawValue) {
    for frame in frames.iter_mut().rev() {
        let data = frame.data();
        // llama.cpp lists several completions in one body.
        let last = if data.is_list() { data.last_object() } else { data };
        if last.exists() {
            return *frame = Outgoing::New(data.replace(last, last.set(MARK, mark)));
        }
    }
}
