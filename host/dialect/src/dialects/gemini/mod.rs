//! Gemini's generateContent, also on Vertex.

mod conversation;
mod partial;
mod reply;
mod request;

use crate::Dialect;

pub struct Gemini;

impl Dialect for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn serves(&self, path: &str) -> bool {
        path.ends_with(":generateContent") || path.ends_with(":streamGenerateContent")
    }
}
