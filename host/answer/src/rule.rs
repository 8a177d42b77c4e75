//! How judging reaches rules, without knowing what runs them.

use std::{future::Future, pin::Pin, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AnswerJson, Schema, Violation};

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

/// Whether rules found some of an answer's violations, from the mildest case to the gravest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Objection {
    #[default]
    None,
    /// A rule did, and the model may try again.
    Mendable,
    /// A rule did that allows no re-ask.
    Final,
}

/// All that is known to be wrong with an answer.
#[derive(Clone, Debug, Default)]
pub struct Rejection {
    pub violations: Vec<Violation>,
    pub objection: Objection,
}

impl Rejection {
    pub(crate) fn add(&mut self, rule: &dyn Rule, violations: Vec<Violation>) {
        if !violations.is_empty() {
            let objection =
                if rule.allows_reask() { Objection::Mendable } else { Objection::Final };
            self.objection = self.objection.max(objection);
            self.violations.extend(violations);
        }
    }
}

/// For violations that no rule found.
impl From<Vec<Violation>> for Rejection {
    fn from(violations: Vec<Violation>) -> Self {
        Self { violations, objection: Objection::None }
    }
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

    /// Whether the model may be asked again after this rule has found a violation.
    fn allows_reask(&self) -> bool {
        true
    }

    /// False if it is known never to ask for the conversation.
    fn may_read_conversation(&self) -> bool {
        true
    }

    /// An error is the plugin's own failure.
    fn evaluate(&self, call: Call) -> Evaluation<'_>;
}

pub type Evaluation<'a> = Pin<Box<dyn Future<Output = Result<Vec<Finding>, String>> + Send + 'a>>;

/// What one call of a rule may know.
#[derive(Clone)]
pub struct Call {
    pub stage: Stage,
    pub answer: AnswerJson,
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

    /// The turns, and the calls before and beside the answer, as the JSON of the plugin contract.
    fn conversation(&self) -> String;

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

impl CallReport<'_> {
    /// The `result` of a second report on a call, whose edit could not be used.
    pub const BAD_EDIT: &'static str = "bad-edit";
}
