//! OpenAI's Responses.

mod conversation;
mod reply;
mod request;

use crate::Dialect;

pub struct Responses;

impl Dialect for Responses {
    fn name(&self) -> &'static str {
        "openai-responses"
    }

    fn serves(&self, path: &str) -> bool {
        path.ends_with("/responses")
    }
}
