//! Whether a text goes on from the request's prefill, or repeats it as Mistral's does.

use serde::de::IgnoredAny;

use crate::{Kind, Reply};

impl Reply {
    /// The start of the answer that the text at `place` lacks: the request's prefill, unless the
    /// provider repeated it. It is certain only once the text has ended.
    pub fn prefill(&self, place: usize) -> &str {
        let prefill = &self.request.ask().prefill;
        match self.answers().get(place) {
            Some(answer) if answer.kind == Kind::Text && !repeats(&answer.text, prefill) => prefill,
            _ => "",
        }
    }
}

/// After `[`, a text may begin with `[` either way. The reading that stays JSON for longer counts.
fn repeats(text: &str, prefill: &str) -> bool {
    !prefill.trim().is_empty()
        && text.trim_start().starts_with(prefill.trim())
        && fault(text) <= fault(&[prefill, text].concat())
}

/// How many bytes follow the first fault. None if the text is JSON.
fn fault(text: &str) -> Option<usize> {
    let mut unread = text.as_bytes();
    serde_json::from_reader::<_, IgnoredAny>(&mut unread).err().map(|_| unread.len())
}
