//! What a reply knows of each of its calls.

use super::Role;
use crate::{
    Ending, Kind, Reply,
    dialect::{Arguments, Stream},
    json::Json,
};

impl Reply {
    /// Whether the token limit cut off the call at `place`, or the last hidden call of the text
    /// there. Some providers close its arguments themselves, so it may look whole.
    pub fn is_cut_off(&self, place: usize) -> bool {
        let Some(answer) = self.answers().get(place) else { return false };
        if self.ending(answer.candidate) != Some(Ending::Length) {
            return false;
        }
        let last = self.all.candidates[answer.candidate].calls.last().copied();
        let hidden = last.filter(|&call| self.part(call).place == Some(place));
        let Some(call) = self.call_at(place).or(hidden) else { return false };
        let part = self.part(call);
        let text = if part.is_text { self.all.text(call) } else { &answer.text };
        // Gemini may end a stream with an empty text.
        let is_last = self.all.parts[call + 1..].iter().all(|later| {
            later.candidate != part.candidate
                || later.role == Role::Other
                    && Json::new(&later.block).get("text").bytes() == b"\"\""
        });
        let may_look_whole = part.role == Role::FreeCall
            || text.chars().all(|it| it.is_whitespace() || matches!(it, '{' | '}'))
            || part.is_parsed && matches!(self.wire().stream, Stream::Blocks(_));
        if may_look_whole { is_last } else { !Json::new(text.as_bytes()).is_valid() }
    }

    /// Whether the call at `place` takes something other than JSON arguments.
    pub fn is_free_call(&self, place: usize) -> bool {
        self.call_at(place).is_some_and(|call| self.part(call).role == Role::FreeCall)
    }

    /// Whether the call at `place` is not in the form that the API promises, so that SDKs garble it.
    pub fn is_ill_formed(&self, place: usize) -> bool {
        self.call_at(place).map(|call| self.part(call)).is_some_and(|call| {
            let is_object =
                || call.is_parsed || Json::new(&call.block).get("arguments").is_object();
            call.role == Role::Call
                && (call.is_ill_formed || self.wire().arguments == Arguments::Text && is_object())
        })
    }

    /// Whether the call at `place` carries Gemini's signature, in any of its spellings.
    pub fn is_signed(&self, place: usize) -> bool {
        self.call_at(place).map(|call| self.assembled(call)).is_some_and(|call| {
            let keys = ["thoughtSignature", "extra_content.google.thought_signature"];
            keys.iter().any(|key| call.json().get(key).is_filled())
        })
    }

    /// Whether the answer at `place` follows reasoning that OpenAI refuses to take back without it.
    pub fn is_tied_to_reasoning(&self, place: usize) -> bool {
        let text =
            || self.all.candidates[self.answers()[place].candidate].text_parts.first().copied();
        let is_text = self.answers()[place].kind == Kind::Text;
        if is_text { text() } else { self.call_at(place) }.is_some_and(|part| self.is_tied(part))
    }

    pub(crate) fn is_tied(&self, part: usize) -> bool {
        part.checked_sub(1).is_some_and(|part| {
            let [kind, sealed, content] =
                Json::new(&self.part(part).block).fields(["type", "encrypted_content", "content"]);
            kind.is("reasoning") && (sealed.is_filled() || !content.is_filled())
        })
    }

    /// A place for one more call at the end of a candidate. No more may be pushed.
    pub fn add_call(&mut self, candidate: usize) -> usize {
        self.all.add_answer(candidate, Kind::MissingCall)
    }

    /// The part that the call at `place` is. None for any other answer.
    pub(crate) fn call_at(&self, place: usize) -> Option<usize> {
        let answer = self.answers().get(place).filter(|answer| answer.kind != Kind::Text)?;
        let calls = &self.all.candidates[answer.candidate].calls;
        let found = calls.binary_search_by_key(&Some(place), |&call| self.part(call).place);
        found.ok().map(|position| calls[position])
    }
}
