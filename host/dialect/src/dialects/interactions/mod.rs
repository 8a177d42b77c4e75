//! Gemini's Interactions.

mod reply;
mod request;

use super::common::is_top_level;
use crate::Dialect;

pub struct Interactions;

impl Dialect for Interactions {
    fn name(&self) -> &'static str {
        "gemini-interactions"
    }

    fn serves(&self, path: &str) -> bool {
        is_top_level(path, "/interactions")
    }
}
