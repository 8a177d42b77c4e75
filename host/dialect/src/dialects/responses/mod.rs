//! OpenAI's Responses.

mod reply;
mod request;

use super::common::is_top_level;
use crate::Dialect;

pub struct Responses;

impl Dialect for Responses {
    fn name(&self) -> &'static str {
        "openai-responses"
    }

    fn serves(&self, path: &str) -> bool {
        is_top_level(path, "/responses")
    }
}
