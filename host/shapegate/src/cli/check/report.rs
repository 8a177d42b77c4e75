//! What `check` says about an answer.

use serde::{Serialize, Serializer, ser::Error};
use serde_json::value::RawValue;
use shapegate_answer::{Change, Judgement, Violation};
use shapegate_enforce::Outcome;

#[derive(Default, Serialize)]
pub struct Report {
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<String>,
    /// The JSON text that an app would get.
    #[serde(serialize_with = "on_one_line")]
    pub value: Option<String>,
    pub changes: Vec<Change>,
    pub violations: Vec<Violation>,
    /// Why nothing was judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// Each answer of a reply that has several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    answers: Vec<Report>,
}

impl Report {
    pub fn of(judgement: Judgement, text: String, tool: Option<String>) -> Self {
        let (outcome, repaired) = Outcome::of(&judgement.verdict);
        let value = outcome.is_good().then(|| repaired.map_or(text, str::to_owned));
        let Judgement { changes, violations, .. } = judgement;
        Self { outcome, tool, value, changes, violations, ..Self::default() }
    }

    pub fn unjudged(outcome: Outcome, error: String) -> Self {
        Self { outcome, error: Some(error), ..Self::default() }
    }

    /// The report on a whole reply, which is as good as its worst answer.
    pub fn of_all(mut answers: Vec<Self>) -> Self {
        match answers.iter().map(|answer| answer.outcome).max() {
            None => Self::unjudged(Outcome::Skipped, "the reply holds no answer".into()),
            Some(_) if answers.len() == 1 => answers.remove(0),
            Some(outcome) => Self { outcome, answers, ..Self::default() },
        }
    }
}

/// Keeps the spelling of numbers. In JSON, a line can only end between tokens.
fn on_one_line<S: Serializer>(json: &Option<String>, serializer: S) -> Result<S::Ok, S::Error> {
    let joined = json.as_ref().map(|json| json.split(['\r', '\n']).map(str::trim).collect());
    joined.map(RawValue::from_string).transpose().map_err(Error::custom)?.serialize(serializer)
}
