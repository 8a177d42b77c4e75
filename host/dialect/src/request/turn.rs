//! A failed turn, made fit to send back.

use super::Body;
use crate::{
    Reply,
    dialect::Stream,
    json::{Json, Raw, ToJson},
    reply::{Draft, Role},
};

const NOT_RUN: &str = "This call was not run, because another part of the same turn was not valid. \
                       Send all the calls of that turn again.";

/// One candidate's parts, and what to say of them.
pub struct Turn {
    /// Each as a whole body would hold it. Empty if the turn held only reasoning.
    pub parts: Vec<(Role, Raw)>,
    /// The user message that follows. A turn with calls has none: some providers refuse text
    /// after results, so the results carry all the feedback.
    pub note: Option<String>,
    /// The reply says that the provider has stored it.
    pub is_stored: bool,
    /// One for each call.
    results: Vec<String>,
    prefilled: bool,
}

impl Turn {
    pub(super) fn new(failed: &Reply, candidate: usize, feedback: &[(usize, String)]) -> Self {
        let mut unsaid: Vec<_> = feedback.iter().collect();
        let text = failed.all.candidates.get(candidate).and_then(|candidate| candidate.text);
        let mut unwritten_prefill = text.map_or("", |place| failed.prefill(place).as_str());
        let has_whole_blocks =
            !failed.is_stream() && matches!(failed.wire().stream, Stream::Blocks(_));
        let (mut parts, mut results) = (Vec::new(), Vec::new());
        for id in failed.parts_of(candidate) {
            let (part, mut draft) = (failed.part(id), Draft::as_it_came(failed, id));
            match part.role {
                // Without its end, a block lacks its signature.
                Role::Other if part.open || part.is_void || part.is_withdrawn => continue,
                Role::Text if draft.text.trim().is_empty() => continue,
                // Its citations still hold.
                Role::Text if has_whole_blocks && unwritten_prefill.is_empty() => {
                    draft.role = Role::Other
                }
                Role::Text => {
                    draft.text.to_mut().insert_str(0, std::mem::take(&mut unwritten_prefill))
                }
                Role::Call => draft.text = draft.arguments().json().source().into_owned().into(),
                Role::FreeCall | Role::Other => {}
            }
            if part.role.is_call() {
                let said = unsaid.extract_if(.., |(place, _)| Some(*place) == part.place);
                results.push(paragraphs(said).unwrap_or_else(|| NOT_RUN.into()));
            }
            parts.push((part.role, draft.encode()));
        }
        if parts.iter().all(|(role, _)| *role == Role::Other) {
            parts.clear();
        }
        let note = paragraphs(unsaid.into_iter());
        let note = match results.first_mut() {
            Some(result) => {
                result.extend(note.map(|note| format!("\n\n{note}")));
                None
            }
            None => note.or_else(|| Some("Answer again.".into())),
        };
        let head = failed.head(candidate);
        let is_stored = head.get("response").or(head).get("store").is_true();
        Self {
            parts,
            note,
            is_stored,
            results,
            prefilled: !failed.request.ask().prefill.is_empty(),
        }
    }

    /// Each call with its result.
    pub fn calls(&self) -> impl Iterator<Item = (Json<'_>, &str)> {
        let calls = self.parts.iter().filter(|(role, _)| role.is_call());
        calls.map(|(_, call)| call.json()).zip(self.results.iter().map(String::as_str))
    }

    /// The parts up to the last answer, for providers that refuse a turn which ends in reasoning.
    pub fn up_to_last_answer(&self) -> impl Iterator<Item = Json<'_>> + Clone {
        let last = self.parts.iter().rposition(|(role, _)| *role != Role::Other);
        self.parts[..last.map_or(0, |last| last + 1)].iter().map(|(_, part)| part.json())
    }

    /// Adds `messages` to the list at `key`. A prefill stays last, so that the next reply is the
    /// rest of an answer just as the first was.
    pub fn append(
        &self,
        body: &mut Body,
        key: &str,
        messages: impl IntoIterator<Item = impl ToJson>,
    ) {
        let list = body.get(key);
        let longer = match list.last_object() {
            prefill if self.prefilled && prefill.exists() => list.insert(prefill, messages),
            _ => list.push(messages),
        };
        body.set(key, longer);
    }
}

fn paragraphs<'a>(feedback: impl Iterator<Item = &'a (usize, String)>) -> Option<String> {
    feedback.map(|(_, text)| text.clone()).reduce(|all, text| all + "\n\n" + &text)
}
