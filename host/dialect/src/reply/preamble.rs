//! What a model says on its way to the answer: commentary, and text before a tool that the provider runs.

use crate::{Answer, Kind, Reply, json::Json};

impl Reply {
    /// The preamble of the answer at `place`, which is mostly empty, and what follows it.
    pub fn split_preamble(&self, place: usize) -> (&str, &str) {
        let Answer { candidate, kind, text, .. } = &self.all.answers[place];
        let end =
            if *kind == Kind::Text { self.all.candidates[*candidate].preamble_end } else { 0 };
        if text[..end].trim_start().is_empty() { ("", text) } else { text.split_at(end) }
    }

    /// Whether the preamble has other JSON, which may be a part of the answer as well as a draft.
    /// Commentary does not count, because the provider says that it is neither.
    pub fn has_rival_draft(&self, place: usize) -> bool {
        let (preamble, answer) = self.split_preamble(place);
        let parts = &self.all.candidates[self.all.answers[place].candidate].text_parts;
        let parts = parts.iter().map(|&part| self.part(part));
        let plain = parts.filter(|part| !Json::new(&part.block).get("phase").is("commentary"));
        let texts =
            plain.filter_map(|it| preamble.get(it.text.start..it.text.end.min(preamble.len())));
        texts.chain([self.prefill(place).as_str()]).any(|text| {
            let opens_line = |line: &str| line.trim_start().starts_with(['{', '[']);
            text.trim() != answer.trim() && (text.contains("{\"") || text.lines().any(opens_line))
        })
    }
}
