//! What a dialect is asked to change in one frame.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Request,
    json::{Json, Raw},
    reply::Role,
};

pub struct Edit<'a> {
    pub streamed: bool,
    pub request: &'a Request,
    /// The usage to state, if it is to change.
    pub usage: Json<'a>,
    pub candidates: BTreeMap<usize, CandidateEdit>,
    pub new_texts: &'a BTreeSet<usize>,
}

#[derive(Default)]
pub struct CandidateEdit {
    /// All that the frame now holds of the candidate's parts.
    pub parts: Option<Vec<(Role, Raw)>>,
    /// The candidate ends normally here, with or without calls.
    pub ends_with_calls: Option<bool>,
    /// The candidate ends here with a call left out, and must name the token limit as its reason.
    pub is_cut_off: bool,
    /// The candidate ends here, and this is all of its new text.
    pub final_text: String,
}

impl Edit<'_> {
    pub fn parts(&self, candidate: usize) -> Option<&[(Role, Raw)]> {
        self.candidates.get(&candidate)?.parts.as_deref()
    }

    /// The parts as one list.
    pub fn list(&self, candidate: usize) -> Option<Raw> {
        self.parts(candidate).map(|parts| Raw::list(parts.iter().map(|(_, part)| part)))
    }

    pub fn ends_with_calls(&self, candidate: usize) -> Option<bool> {
        self.candidates.get(&candidate)?.ends_with_calls
    }

    pub fn is_cut_off(&self, candidate: usize) -> bool {
        self.candidates.get(&candidate).is_some_and(|edit| edit.is_cut_off)
    }

    pub fn final_text(&self, candidate: usize) -> &str {
        self.candidates.get(&candidate).map_or("", |edit| &edit.final_text)
    }

    /// Whether the candidate's text is not the upstream's, so that what describes it is stale.
    pub fn has_new_text(&self, candidate: usize) -> bool {
        self.new_texts.contains(&candidate)
    }
}
