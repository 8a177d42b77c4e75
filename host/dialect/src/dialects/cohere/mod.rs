//! Cohere's v2 chat.

mod conversation;
mod reply;
mod request;

use crate::Dialect;

pub struct Cohere;

impl Dialect for Cohere {
    fn name(&self) -> &'static str {
        "cohere"
    }

    fn serves(&self, path: &str) -> bool {
        path.ends_with("/v2/chat")
    }
}
