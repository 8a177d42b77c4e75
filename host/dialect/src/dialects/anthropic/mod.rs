//! Anthropic's Messages, also on Vertex.

mod conversation;
mod reply;
mod request;

pub use request::{refuses_forced_tools, version};

use crate::Dialect;

pub struct Anthropic;

impl Dialect for Anthropic {
    fn name(&self) -> &'static str {
        "anthropic"
    }

    fn serves(&self, path: &str) -> bool {
        let on_vertex = path
            .split_once("/publishers/anthropic/models/")
            .and_then(|(_, call)| call.split_once(':'));
        match on_vertex {
            Some((model, verb)) => {
                model != "count-tokens" && matches!(verb, "rawPredict" | "streamRawPredict")
            }
            None => path.strip_suffix("/messages").is_some_and(|parent| !is_other_resource(parent)),
        }
    }
}

/// Other APIs have messages too, as in `/v1/threads/ID/messages`.
fn is_other_resource(path: &str) -> bool {
    let collection = path.rsplit('/').nth(1).unwrap_or_default();
    ["threads", "completions", "conversations", "sessions"].contains(&collection)
}
