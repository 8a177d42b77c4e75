//! The neutral events that a dialect finds in a frame.

use bytes::Bytes;
use serde_json::Value;

use super::{
    Frame, Piece,
    transcript::{Candidate, Part, Role, Transcript},
};
use crate::{Ending, Kind, Request, json::Json};

/// More than any provider allows. It bounds what a wild index can allocate.
const MAX_CANDIDATES: usize = 1024;

/// Takes the events of one frame. Parts are known by the numbers that [`Self::start`] gives.
pub struct Events<'a> {
    pub request: &'a Request,
    pub streamed: bool,
    pub(super) all: &'a mut Transcript,
    pub(super) frame: Frame,
    pub(super) fault: Option<&'static str>,
}

impl Events<'_> {
    /// Values come from the frame, unless the dialect had to make them.
    fn share(&self, value: Json<'_>) -> Bytes {
        match self.frame.data.as_ptr_range().contains(&value.bytes().as_ptr()) {
            true => self.frame.data.slice_ref(value.bytes()),
            false => Bytes::copy_from_slice(value.bytes()),
        }
    }

    /// A value that outlasts its frame, which in a stream is packed away.
    fn keep(&self, value: Json<'_>) -> Bytes {
        if self.streamed { Bytes::copy_from_slice(value.bytes()) } else { self.share(value) }
    }

    /// Announces a candidate, and gives the number to use for it.
    pub fn candidate(&mut self, mut number: usize) -> usize {
        if number >= MAX_CANDIDATES {
            (self.fault, number) = (Some("has more than 1024 candidates"), 0);
        }
        if self.all.candidates.len() <= number {
            self.all.candidates.resize_with(number + 1, Candidate::default);
        }
        let first_frame = &mut self.all.candidates[number].first_frame;
        if first_frame.is_none() {
            (*first_frame, self.frame.is_first) = (Some(self.all.frames.len()), true);
            self.all.is_made |= number == 0 && self.frame.raw.is_empty();
        }
        number
    }

    /// A part starts. `name` is a call's tool.
    pub fn start(&mut self, candidate: usize, role: Role, name: &str, block: Json<'_>) -> usize {
        let (id, candidate) = (self.all.parts.len(), self.candidate(candidate));
        let is_text = role == Role::Text || role == Role::Call && self.request.hides_tool();
        let place = role.is_call().then(|| match is_text {
            true => self.all.text_place(candidate),
            false => self.all.add_answer(candidate, Kind::Call(name.into())),
        });
        self.frame.is_first = true;
        self.all.part_bytes += 2 * name.len();
        self.all.parts.push(Part {
            candidate,
            role,
            is_text,
            name: name.into(),
            place,
            ..Part::default()
        });
        self.update(id, block);
        let candidate = &mut self.all.candidates[candidate];
        candidate.text_parts.extend(is_text.then_some(id));
        candidate.calls.extend(role.is_call().then_some(id));
        id
    }

    /// A part that is all in `block`. `text` is its text or arguments, in one or more values.
    pub fn whole<'t>(
        &mut self,
        candidate: usize,
        role: Role,
        name: &str,
        block: Json<'_>,
        text: impl IntoIterator<Item = Json<'t>>,
    ) {
        let part = self.start(candidate, role, name, block);
        self.piece(part, block);
        text.into_iter().for_each(|text| self.grow(part, text));
        self.end(part);
    }

    /// A piece of a candidate's only text, or of its only reasoning.
    pub fn continued(&mut self, candidate: usize, role: Role, piece: Json<'_>, text: Json<'_>) {
        let key = Json::new(if role == Role::Text { b"text" } else { b"other" });
        let part = self.find(candidate, key).unwrap_or_else(|| {
            let part = self.start(candidate, role, "", piece);
            self.label(part, key);
            part
        });
        self.piece(part, piece);
        self.grow(part, text);
    }

    /// Lets later frames find `part` by `key`.
    pub fn label(&mut self, part: usize, key: Json<'_>) {
        if self.streamed && key.exists() {
            let keys = &mut self.all.candidates[self.all.parts[part].candidate].keys;
            if keys.insert(key.bytes().into(), part).is_none() {
                self.all.part_bytes += 2 * size_of::<(Vec<u8>, usize)>() + key.bytes().len();
            }
        }
    }

    pub fn find(&self, candidate: usize, key: Json<'_>) -> Option<usize> {
        self.all.candidates.get(candidate)?.keys.get(key.bytes()).copied()
    }

    /// `frame` opens a block of a stream, which later frames know by any of `keys`.
    pub fn open(&mut self, part: usize, frame: Json<'_>, keys: &[Json<'_>]) {
        keys.iter().for_each(|&key| self.label(part, key));
        self.piece(part, frame);
        self.all.parts[part].open = true;
    }

    /// The block that `frame` goes on with.
    pub fn block_of(&mut self, frame: Json<'_>, keys: &[Json<'_>]) -> Option<usize> {
        let part = keys.iter().find_map(|&key| self.find(0, key));
        match part {
            Some(part) => self.piece(part, frame),
            None => self.fault = Some("goes on with a block that it never started"),
        }
        part
    }

    pub fn role(&self, part: usize) -> Role {
        self.all.parts[part].role
    }

    pub fn block(&self, part: usize) -> Json<'_> {
        Json::new(&self.all.parts[part].block)
    }

    pub fn name(&self, part: usize) -> &str {
        &self.all.parts[part].name
    }

    /// A call is not in the form that the API promises, and must be written anew.
    pub fn ill_formed(&mut self, part: usize) {
        self.all.parts[part].is_ill_formed = true;
    }

    pub fn text(&self, part: usize) -> &str {
        self.all.text(part)
    }

    pub fn calls(&self, candidate: usize) -> &[usize] {
        self.all.candidates.get(candidate).map_or(&[], |candidate| &candidate.calls)
    }

    pub fn pieces(&self, part: usize) -> Vec<Bytes> {
        let piece = |number: usize| match number.checked_sub(self.all.frames.piece_count()) {
            Some(position) => Some(self.frame.pieces[position].raw.clone()),
            None => self.all.frames.piece(number),
        };
        self.all.parts[part].pieces.iter().filter_map(piece).collect()
    }

    pub fn piece(&mut self, part: usize, raw: Json<'_>) {
        let number = self.all.frames.piece_count() + self.frame.pieces.len();
        self.all.part_bytes += self.all.parts[part].pieces.push(number);
        self.frame.pieces.push(Piece { part, raw: self.share(raw), text_end: 0 });
    }

    /// The piece of text that has just been added is needed to assemble its part.
    pub fn keep_piece(&mut self) {
        self.frame.is_bare_text = false;
    }

    pub fn update(&mut self, part: usize, block: Json<'_>) {
        let block = self.keep(block);
        if self.streamed {
            self.all.part_bytes += block.len();
            self.all.part_bytes -= self.all.parts[part].block.len();
        }
        self.all.parts[part].block = block;
    }

    /// More of a tool's name. Some servers send all of it every time.
    pub fn grow_name(&mut self, part: usize, more: &str) {
        let part = &mut self.all.parts[part];
        if more.is_empty() || part.name == more {
            return;
        }
        part.name.push_str(more);
        self.all.part_bytes += 2 * more.len();
        if let Some(answer) =
            part.place.filter(|_| !part.is_text).map(|at| &mut self.all.answers[at])
        {
            if let Kind::Call(name) = &mut answer.kind {
                name.push_str(more);
            }
            self.fault = self.fault.or(answer.ended.then_some("renames a call that had ended"));
        }
    }

    /// More of a part: a string's text, or any other value as it is written.
    pub fn grow(&mut self, part: usize, text: Json<'_>) {
        if text.is_string() {
            let quoted = text.source();
            let decoded = self.all.parts[part].unescaper.decode(&quoted[1..quoted.len() - 1]);
            self.grow_by(part, &decoded);
        } else if text.exists() {
            self.all.parts[part].is_parsed = true;
            self.grow_by(part, &text.source());
        }
    }

    pub fn grow_by(&mut self, id: usize, more: &str) {
        let (shows, part) = (!more.trim_start().is_empty(), &self.all.parts[id]);
        let place = match (part.role, part.place) {
            _ if more.is_empty() => return,
            (Role::Other, _) => return self.frame.has_reasoning |= shows,
            (_, Some(place)) => place,
            (_, None) => self.all.text_place(part.candidate),
        };
        let (part, answer) = (&mut self.all.parts[id], &mut self.all.answers[place]);
        if answer.ended {
            let adds = shows && !(answer.text.is_empty() && more == "{}");
            return self.fault =
                self.fault.or(adds.then_some("goes on with an answer that had ended"));
        }
        self.frame.has_prose |= shows && part.role == Role::Text;
        let start = if part.text.is_empty() { answer.text.len() } else { part.text.start };
        self.frame.is_bare_text = part.role == Role::Text;
        self.all.part_bytes -= answer.text.capacity();
        answer.text.push_str(more);
        self.all.part_bytes += answer.text.capacity();
        part.text = start..answer.text.len();
    }

    /// The provider repeats all of a part. Apps read either form, so the two must agree.
    pub fn confirm(&mut self, part: usize, all: &str) {
        match self.role(part) {
            Role::Text => {
                let rest = self.rest_of_text(
                    rest_of(all, self.text(part)),
                    self.text(part).trim() == all.trim(),
                );
                self.grow_by_rest(rest, |_| part);
            }
            _ => self.grow_by_rest(rest_of(all, self.text(part)), |_| part),
        }
    }

    /// Beside tools, vLLM parses its output a second time, and the prose comes out differently.
    fn rest_of_text<'t>(&mut self, rest: Option<&'t str>, only_spacing: bool) -> Option<&'t str> {
        let is_excused = rest.is_none() && (only_spacing || self.request.ask().offers_tools);
        self.all.candidates[0].has_two_texts |= is_excused;
        rest.or(is_excused.then_some(""))
    }

    /// What began as no answer may have left unjudged, so it must not end as one.
    pub fn confirm_role(&mut self, part: usize, role: Role) {
        if self.role(part) == Role::Other && role != Role::Other {
            self.fault = Some("ends a block as an answer that began as none");
        }
    }

    /// The provider repeats its only candidate's text, and each call with its block and tool.
    pub fn confirm_all<'t>(
        &mut self,
        text: &str,
        calls: impl Iterator<Item = (Role, Json<'t>, String, String)>,
    ) {
        let candidate = self.candidate(0);
        if !self.request.hides_tool() || self.calls(candidate).is_empty() {
            let known = self.all.candidates[candidate].text;
            let known = known.map_or("", |place| &self.all.answers[place].text);
            let rest = self.rest_of_text(rest_of(text, known), text.trim() == known.trim());
            self.grow_by_rest(rest, |events| {
                let last = events.all.candidates[candidate].text_parts.last().copied();
                last.unwrap_or_else(|| events.start(candidate, Role::Text, "", Json::ABSENT))
            });
        }
        for (position, (role, block, name, arguments)) in calls.enumerate() {
            let streamed = self.calls(candidate).get(position).copied();
            let part = streamed.unwrap_or_else(|| self.start(candidate, role, &name, block));
            if self.all.parts[part].name != name {
                self.fault = Some(DISAGREES);
            }
            self.confirm(part, &arguments);
        }
    }

    /// The last event's list of blocks is empty. ChatGPT's Codex backend always leaves it so.
    pub fn repeat_nothing(&mut self) {
        self.all.repeats_nothing = !self.all.parts.is_empty();
    }

    fn grow_by_rest(&mut self, rest: Option<&str>, part: impl FnOnce(&mut Self) -> usize) {
        match rest {
            None => self.fault = Some(DISAGREES),
            Some("") => {}
            Some(rest) => {
                let part = part(self);
                self.grow_by(part, rest);
            }
        }
    }

    /// No more of a call will come. Text ends only with the reply.
    pub fn end(&mut self, part: usize) {
        let part = &self.all.parts[part];
        if let Some(place) = part.place.filter(|_| !part.is_text) {
            self.all.answers[place].ended = true;
        }
    }

    /// A block closes. A call that had no deltas has the arguments that it opened with, at `key`.
    pub fn close(&mut self, part: usize, key: &str) {
        if self.role(part) == Role::Call && self.text(part).is_empty() {
            let block = self.all.parts[part].block.clone();
            self.grow(part, Json::new(&block).get(key).or(Json::EMPTY_OBJECT));
        }
        self.end(part);
        self.all.parts[part].open = false;
    }

    /// The latest block closes unfinished, and the SDKs drop it. A call is then no answer.
    pub fn withdraw(&mut self, id: usize) {
        let (part, answers) = (&mut self.all.parts[id], &mut self.all.answers);
        let is_latest = part.place.is_some_and(|place| place + 1 == answers.len());
        if is_latest && !part.is_text && answers.pop_if(|call| !call.ended).is_some() {
            (part.role, part.place, part.text) = (Role::Other, None, 0..0);
            self.all.candidates[part.candidate].calls.pop();
        }
        (part.open, part.is_withdrawn) = (false, true);
        self.recast(id, Role::Other);
    }

    /// The frame has prose to show, which is not yet part of the text.
    pub fn show_prose(&mut self) {
        self.frame.has_prose = true;
    }

    /// A block that might have held text turns out to hold media, or the other way round.
    pub fn recast(&mut self, id: usize, role: Role) {
        let part = &mut self.all.parts[id];
        if part.text.is_empty() && part.role != role && !part.role.is_call() {
            (part.role, part.is_text) = (role, role == Role::Text);
            let text_parts = &mut self.all.candidates[part.candidate].text_parts;
            text_parts.pop_if(|last| *last == id);
            text_parts.extend(part.is_text.then_some(id));
        }
    }

    /// A tool that the provider runs also meets a demand for a call.
    pub fn server_tool(&mut self) {
        let candidate = self.candidate(0);
        self.all.candidates[candidate].ran_server_tool = true;
    }

    pub fn set_draft(&mut self, part: usize, is_draft: bool) {
        let part = &mut self.all.parts[part];
        let drafts = &mut self.all.candidates[part.candidate].drafts;
        *drafts = *drafts + usize::from(is_draft) - usize::from(part.is_draft);
        part.is_draft = is_draft;
    }

    /// The provider runs a tool after the text so far.
    pub fn tool_boundary(&mut self, candidate: usize) {
        let candidate = self.candidate(candidate);
        let candidate = &mut self.all.candidates[candidate];
        candidate.tools_at.push(candidate.text.map_or(0, |at| self.all.answers[at].text.len()));
    }

    /// The candidate ends this way, whatever its finish says.
    pub fn overrule(&mut self, candidate: usize, ending: Ending) {
        let candidate = self.candidate(candidate);
        self.all.candidates[candidate].overruled = Some(ending);
    }

    pub fn finish(&mut self, number: usize, ending: Ending) {
        let number = self.candidate(number);
        let candidate = &mut self.all.candidates[number];
        self.all.finished += usize::from(candidate.ending.is_none());
        // Some gateways add a normal finish to every stream, whatever has ended it.
        if !matches!(candidate.ending, Some(Ending::Length | Ending::Refusal | Ending::Failed))
            || !matches!(ending, Ending::Stop | Ending::StopSequence)
        {
            candidate.ending = Some(ending);
        }
        candidate.finish_frame = Some(self.all.frames.len());
        let calls = candidate.calls.len();
        for call in std::mem::replace(&mut candidate.finished_calls, calls)..calls {
            self.end(self.calls(number)[call]);
        }
        self.frame.finishes.push(number);
        self.frame.is_final |= self.all.finished >= self.request.ask().candidates;
    }

    pub fn usage(&mut self, usage: Json<'_>) {
        if usage.is_object() && usage.is_filled() {
            let slot = usize::from(!self.all.usage[0].is_empty());
            self.all.usage[slot] = self.keep(usage);
            self.frame.has_usage = true;
        }
    }

    /// A stream of blocks ends here.
    pub fn done(&mut self) {
        (self.all.done, self.frame.is_final) = (true, true);
    }

    pub fn is_done(&self) -> bool {
        self.all.done
    }

    /// The frame is an error of the upstream's.
    pub fn error(&mut self) {
        (self.all.has_error, self.frame.is_final) = (true, true);
    }
}

const DISAGREES: &str = "repeats an answer with other content";

/// What `all` adds to `known`. None if they disagree.
fn rest_of<'t>(all: &'t str, known: &str) -> Option<&'t str> {
    let value = |text: &str| serde_json::from_str::<Value>(text).ok();
    let is_same = || all.is_empty() || value(all).is_some_and(|all| Some(all) == value(known));
    all.strip_prefix(known).or_else(|| is_same().then_some(""))
}
