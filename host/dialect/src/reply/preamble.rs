//! What a model says on its way to the answer: commentary, and text before a tool that the provider runs.

use crate::{Answer, Kind, Reply, dialect::Stream, json::Json};

/// The parts of a preamble that bear on the answer.
pub struct Preamble {
    /// All but commentary, of which the provider says that it is neither a draft nor a part of the answer.
    pub unmarked: String,
    /// What no tool follows.
    pub after_tools: String,
}

impl Reply {
    /// The preamble of the answer at `place`, which is mostly empty, and what follows it.
    pub fn split_preamble(&self, place: usize) -> (&str, &str) {
        let Answer { candidate, kind, text, .. } = &self.all.answers[place];
        let end =
            if *kind == Kind::Text { self.all.candidates[*candidate].preamble_end } else { 0 };
        if text[..end].trim_start().is_empty() { ("", text) } else { text.split_at(end) }
    }

    pub fn preamble(&self, place: usize) -> Option<Preamble> {
        let all = Some(self.split_preamble(place).0).filter(|all| !all.is_empty())?;
        let candidate = &self.all.candidates[self.all.answers[place].candidate];
        let parts = candidate.text_parts.iter().map(|&part| self.part(part));
        let plain = parts.filter(|part| !Json::new(&part.block).get("phase").is("commentary"));
        let texts = plain.filter_map(|it| all.get(it.text.start..it.text.end.min(all.len())));
        Some(Preamble {
            unmarked: [self.prefill(place).as_str()].into_iter().chain(texts).collect(),
            after_tools: all[candidate.last_tool_at.unwrap_or(0)..].into(),
        })
    }

    /// The text at `place` with a line break between blocks that must not run together: a sentence
    /// and the JSON after it, or two numbers. None if there are no such blocks.
    pub fn blocks_apart(&self, place: usize) -> Option<String> {
        let Answer { candidate, text, .. } = &self.all.answers[place];
        let has_blocks = matches!(self.wire().stream, Stream::Blocks(_));
        if !has_blocks || !self.request.ask().prefill.is_empty() || text.starts_with('"') {
            return None;
        }
        let (json_start, is_number) = (text.find(['{', '[']), super::usage::is_number(text));
        let parts = self.all.candidates[*candidate].text_parts.iter();
        let mut starts = parts.map(|&part| self.part(part).text.start);
        let at = starts.find(|&at| match is_number {
            true => !text[..at].trim_start().is_empty() && !text[at..].trim_end().is_empty(),
            false => Some(at) == json_start && text[..at].ends_with(['.', '!', '。', '！']),
        })?;
        Some([&text[..at], "\n", &text[at..]].concat())
    }
}
