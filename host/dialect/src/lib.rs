//! The wire formats of LLM providers, behind one trait. No I/O.
//!
//! A [`Request`] says what the app asks for and takes edits, a [`Reply`] finds the answers in what
//! the upstream sends, and a [`Relay`] writes the first reply to the app with good answers in the
//! places of failed ones. All three are the same for every provider. What differs is in
//! `dialects/`, behind [`Dialect`].

mod dialect;
mod dialects;
mod json;
mod relay;
mod reply;
mod request;
mod schema;

pub use dialect::{Dialect, Failure, Malformed};
pub use dialects::{find, named};
pub use json::is_json;
pub use relay::{Flow, Relay, Settled};
pub use reply::{Answer, Ending, Kind, Prefill, Reply, usage::TokenCount};
pub use request::{
    Ask, CallRules, Content, Conversation, Entry, History, Instruction, Output, Request, Speaker,
    ToolChoice, Unjudgeable,
};
pub use schema::{Notation, WireSchema};
