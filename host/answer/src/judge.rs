//! From a model's text to a judged answer.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{Change, Context, Rule, Schema, Violation};

/// Why the model's text ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finish {
    /// The model stopped by itself.
    Stop,
    /// Something else may have stopped it, such as a stop sequence.
    Interrupted,
    /// The token limit.
    Length,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub answer_bytes: usize,
    pub depth: usize,
    /// For reading, aligning and validating. Rules have limits of their own.
    pub time: Duration,
    /// How many violations a judgement lists.
    pub violations: usize,
    /// How many violations repair rules see.
    pub repair_violations: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            answer_bytes: 8 << 20,
            depth: 100,
            time: Duration::from_secs(1),
            violations: 20,
            repair_violations: 10_000,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    AnswerBytes,
    Depth,
    Time,
    /// A pattern's backtracking.
    Pattern,
}

/// What an answer is held to.
#[derive(Clone)]
pub struct Terms {
    pub schema: Schema,
    /// The schema's or tool's name, which a model may use as a wrapper key.
    pub name: Option<Arc<str>>,
    /// The answer is a tool call's arguments.
    pub arguments: bool,
    pub drop_unknown: bool,
    pub rules: Arc<[Arc<dyn Rule>]>,
    pub limits: Limits,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// Good as it stands, to be delivered byte for byte.
    Valid,
    /// Good after changes: the text to deliver.
    Repaired(String),
    /// The model's fault, so a re-ask may help.
    Invalid,
    /// Not judged to the end. The one violation names the limit.
    PastLimit(Limit),
    /// The one violation has the code `plugin-failed`, and names the plugin and the cause.
    PluginFailed,
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    /// In the order made. An invalid answer lists those made before it failed.
    pub changes: Vec<Change>,
    pub violations: Vec<Violation>,
}

/// Reads, aligns, repairs, validates and checks one answer.
pub async fn judge(_text: &str, _finish: Finish, _terms: &Terms, _context: &Arc<dyn Context>) -> Judgement {
    todo!()
}
