//! The contract key `confirm`: what it says, how answers are compared, and who has the majority.

mod ballot;
mod compare;
mod path;

use std::sync::Arc;

pub(crate) use ballot::{Ballot, Given, Vote};
pub use compare::plain;
pub use path::FieldPath;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{model::Model, settings::Share};

/// Puts the same request to a second model, and compares the two answers.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Confirm {
    /// The second model.
    pub model: String,
    /// The one of [upstreams] that serves it. The default is the app's own.
    pub upstream: Option<Arc<str>>,
    /// Where the answers must agree, as JSON Pointers with * for every item or key.
    #[schemars(with = "Vec<String>", length(min = 1))]
    pub paths: Vec<FieldPath>,
    /// Compares only this part of the traffic, such as 0.05, on the side, and alters nothing.
    pub share: Option<Share>,
}

impl Confirm {
    pub fn model(&self) -> Model {
        Model { name: self.model.clone(), upstream: self.upstream.clone() }
    }

    /// Whether an answer waits for the second model, where its contract is enforced.
    pub(crate) fn holds_answers(&self) -> bool {
        self.share.is_none()
    }

    /// A named contract's, added to a matched one's. It lets nothing pass that `matched` would hold.
    pub(crate) fn both(named: Option<&Self>, matched: Option<&Self>) -> Option<Self> {
        match (named, matched) {
            (Some(named), Some(matched)) if matched.holds_answers() => {
                let mut both = matched.clone();
                both.paths.extend(named.paths.iter().filter(|_| named.holds_answers()).cloned());
                Some(both)
            }
            _ => named.or(matched).cloned(),
        }
    }
}
