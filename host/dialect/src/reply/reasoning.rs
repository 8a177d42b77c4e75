//! The words of a candidate's reasoning.

use super::Role;
use crate::{Reply, json::Json};

/// Where providers put the words. Summaries are not the model's own, and are left out.
const KEYS: [&str; 4] =
    ["reasoning_content", "reasoning", "thinking", "reasoningContent.reasoningText.text"];

impl Reply {
    pub fn reasoning(&self, candidate: usize) -> String {
        let others = self.parts_of(candidate).filter(|&part| self.part(part).role == Role::Other);
        others.map(|part| words(self.assembled(part).json())).collect()
    }

    /// Whether the reasoning may have led up to a tool that the provider runs. Chat does not show
    /// where that happens, and Groq at most lists such tools afterwards.
    pub fn may_have_run_tool(&self, candidate: usize) -> bool {
        let mut others = self.parts_of(candidate).filter(|&it| self.part(it).role == Role::Other);
        !self.all.candidates[candidate].tools_at.is_empty()
            || self.request.members().get("tools").is_filled() && !self.request.shows_all_tools()
            || others.any(|part| self.assembled(part).json().get("executed_tools").is_filled())
    }
}

fn words(part: Json<'_>) -> String {
    let [kind, thought, text, content] = part.fields(["type", "thought", "text", "content"]);
    if kind.is("reasoning") {
        return content.items().map(|item| item.get("text").text()).collect();
    }
    let own = [part].into_iter().chain(thought.is_true().then_some(text));
    let mut found = own.chain(KEYS.map(|key| part.get(key)));
    found.find(|it| it.is_string() && it.is_filled()).unwrap_or_default().text().into()
}
