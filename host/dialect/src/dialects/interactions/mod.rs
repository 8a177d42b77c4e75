//! Gemini's Interactions.

mod conversation;
mod reply;
mod request;

use crate::Dialect;

pub struct Interactions;

impl Dialect for Interactions {
    fn name(&self) -> &'static str {
        "gemini-interactions"
    }

    fn serves(&self, path: &str) -> bool {
        path.ends_with("/interactions")
    }
}
