//! Where a text breaks off and goes on: at a tool that the provider runs, and between blocks.

use crate::{Answer, Ending, Kind, Prefill, Reply, dialect::Stream, json::Json};

impl Reply {
    /// Whether the candidate has commentary that holds JSON, or still may.
    pub fn has_draft(&self, candidate: usize) -> bool {
        self.all.candidates.get(candidate).is_some_and(|it| it.drafts > 0)
    }

    /// The text at `place` before each tool that the provider ran, where there is some, and the rest.
    pub fn stretches(&self, place: usize) -> (Vec<&str>, &str) {
        let Answer { candidate, kind, text, .. } = &self.all.answers[place];
        let tools = self.all.candidates[*candidate].tools_at.iter().filter(|_| *kind == Kind::Text);
        let (mut before, mut start) = (Vec::new(), 0);
        for &at in tools {
            if !text[start..at].trim_start().is_empty() {
                before.push(&text[std::mem::replace(&mut start, at)..at]);
            }
        }
        (before, &text[start..])
    }

    /// Whether the model was still at work on the JSON that it wrote before a tool: the JSON is
    /// open there, or only prose or the token limit comes after it.
    pub fn breaks_off_at_tool(&self, place: usize) -> bool {
        let (mut before, rest) = self.stretches(place);
        let is_cut = self.ending(self.all.answers[place].candidate) == Some(Ending::Length);
        let last = if rest.trim().is_empty() && !is_cut { before.pop() } else { Some(rest) };
        let has_json = |text: &str| text.contains(['{', '[']);
        let mut prefill = self.prefill(place).as_str();
        before.into_iter().any(|text| {
            let text = [std::mem::take(&mut prefill), text].concat();
            Prefill::new(&text).is_open()
                || !last.is_some_and(has_json) && (is_cut || has_json(&text))
        })
    }

    /// The text at `place` with a line break between what must not run together: the two sides of a
    /// tool, a sentence and the JSON after it, or two numbers. None if there is no such place.
    pub fn blocks_apart(&self, place: usize) -> Option<String> {
        let (mut lines, rest) = self.stretches(place);
        lines.extend(Some(rest).filter(|rest| !lines.is_empty() && !rest.trim().is_empty()));
        if lines.len() > 1 {
            return Some(lines.join("\n"));
        }
        let Answer { candidate, kind, text, .. } = &self.all.answers[place];
        if *kind != Kind::Text
            || !self.request.ask().prefill.is_empty()
            || text.starts_with(['"', '{', '['])
        {
            return None;
        }
        let has_blocks = matches!(self.wire().stream, Stream::Blocks(_));
        let json_start = text.find(['{', '[']).filter(|_| has_blocks);
        let is_number = super::usage::is_number(text);
        let parts = self.all.candidates[*candidate].text_parts.iter().map(|&it| self.part(it));
        // A message may hold several texts.
        let starts = parts.flat_map(|part| {
            let texts = Json::new(&part.block).get("content").items();
            let ends = texts.scan(part.text.start, |at, it| {
                *at += it.get("text").text().len();
                Some(*at)
            });
            [part.text.start].into_iter().chain(ends)
        });
        let (start, rest) = starts.filter_map(|at| text.split_at_checked(at)).find(
            |(start, rest)| match is_number {
                true => !start.trim_start().is_empty() && !rest.trim_end().is_empty(),
                false => Some(start.len()) == json_start && start.ends_with(['.', '!', '。', '！']),
            },
        )?;
        Some([start, "\n", rest].concat())
    }
}
