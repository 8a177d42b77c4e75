//! OpenAI's Chat Completions, with the spellings of Azure, OpenRouter, DeepSeek, vLLM and llama.cpp.

pub(super) mod conversation;
mod message;
mod reply;
mod request;

use crate::Dialect;

pub struct Chat;

impl Dialect for Chat {
    fn name(&self) -> &'static str {
        "openai-chat"
    }

    fn serves(&self, path: &str) -> bool {
        path.ends_with("/chat/completions")
    }
}
