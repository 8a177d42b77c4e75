//! Ollama's `/api/chat` and `/api/generate`, which differ in little but where the text is.

mod conversation;
mod reply;
mod request;

use crate::Dialect;

pub struct Ollama {
    is_chat: bool,
}

pub static CHAT: Ollama = Ollama { is_chat: true };
pub static GENERATE: Ollama = Ollama { is_chat: false };

impl Dialect for Ollama {
    fn name(&self) -> &'static str {
        if self.is_chat { "ollama" } else { "ollama-generate" }
    }

    fn serves(&self, path: &str) -> bool {
        path.ends_with(if self.is_chat { "/api/chat" } else { "/api/generate" })
    }
}
