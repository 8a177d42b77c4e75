//! How judging reaches rules, without knowing what runs them.

use std::{future::Future, pin::Pin, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Schema, Violation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Repair,
    Check,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    /// A correction: the new value at `path`, or none to remove what is there.
    Edit {
        path: String,
        code: String,
        value: Option<Value>,
    },
    Violation(Violation),
}

/// A plugin with its settings.
pub trait Rule: Send + Sync {
    /// The plugin's name.
    fn name(&self) -> &str;

    fn serves(&self, stage: Stage) -> bool;

    /// Whether what it finds at a value depends on that value alone, so that it can be asked before
    /// the rest of the answer has come. It then sees an answer that holds nothing but that value.
    fn is_local(&self) -> bool;

    /// The values that it may edit or reject in the check stage, as JSON Pointers with `*` for any
    /// item or key. A live stream sends none of them unchecked.
    fn watches(&self) -> &[String] {
        &[]
    }

    /// An error is the plugin's own failure.
    fn evaluate(&self, call: Call) -> Evaluation<'_>;
}

pub type Evaluation<'a> = Pin<Box<dyn Future<Output = Result<Vec<Finding>, String>> + Send + 'a>>;

/// What one call of a rule may know.
#[derive(Clone)]
pub struct Call {
    pub stage: Stage,
    pub answer: Arc<Value>,
    pub schema: Schema,
    /// How the answer fails its schema. Empty in the check stage.
    pub violations: Arc<[Violation]>,
    pub context: Arc<dyn Context>,
}

/// The exchange around an answer, as rules see it.
pub trait Context: Send + Sync {
    fn origin(&self) -> Origin;

    /// The user messages and tool results that the model was given.
    fn source_text(&self) -> String;

    /// Hears of every call of a rule once it has ended.
    fn called(&self, _report: CallReport<'_>) {}
}

/// Where an answer came from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Origin {
    pub contract: String,
    pub model: String,
    pub tool: Option<String>,
    pub attempt: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct CallReport<'a> {
    pub plugin: &'a str,
    /// `pass`, `edit`, `violation`, `error`, `trap`, `timeout` or `memory`.
    pub result: &'static str,
    pub elapsed: Duration,
    /// What the plugin printed or logged. It may quote the answer.
    pub output: &'a str,
}
