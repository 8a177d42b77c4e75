//! Anthropic's Messages, also on Vertex.

mod reply;
mod request;

use super::common::is_top_level;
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
            None => is_top_level(path, "/messages"),
        }
    }
}
