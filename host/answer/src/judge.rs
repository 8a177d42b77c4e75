//! From a model's text to a judged answer.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    AnswerJson, Change, Context, Objection, Rule, Schema, Stage, Violation,
    align::strays,
    budget::Budget,
    finding::MAX_RECORDED_BYTES,
    flat::{Flat, FlatValue, Token},
    json,
    mend::{Mender, Unmended},
    number::Spellings,
    read::{self, Expected, Reading},
    subschemas::Subschemas,
};

/// Values are cloned, written and dropped by recursion, which a small stack bears to this depth.
const MAX_DEPTH: usize = 500;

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
    /// More than 500 counts as 500.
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

impl Limits {
    pub(crate) fn depth(&self) -> usize {
        self.depth.min(MAX_DEPTH)
    }

    /// As much of `violations` as is listed.
    pub(crate) fn listed(&self, mut violations: Vec<Violation>) -> Vec<Violation> {
        violations.truncate(self.violations.max(1));
        for text in violations
            .iter_mut()
            .flat_map(|violation| [&mut violation.path, &mut violation.message])
        {
            text.truncate(json::clip(text, MAX_RECORDED_BYTES).len());
        }
        violations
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

impl Limit {
    /// The violation that names this limit.
    pub fn violation(self, limits: &Limits) -> Violation {
        let (code, message) = match self {
            Self::AnswerBytes => (
                "size-limit",
                format!("the answer is larger than the limit of {} bytes", limits.answer_bytes),
            ),
            Self::Depth => (
                "depth-limit",
                format!("the answer is nested deeper than the limit of {}", limits.depth()),
            ),
            Self::Time => (
                "time-limit",
                format!("judging the answer takes longer than the limit of {:?}", limits.time),
            ),
            Self::Pattern => {
                ("pattern-limit", "a pattern of the schema reached its backtracking limit".into())
            }
        };
        Violation::new("", code, message)
    }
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
    /// Any text around the answer, or comment in it, is a violation. A fence and reasoning are not.
    pub reject_prose: bool,
    pub rules: Arc<[Arc<dyn Rule>]>,
    pub limits: Limits,
}

impl Terms {
    pub(crate) fn rules_for(&self, stage: Stage) -> Vec<&dyn Rule> {
        self.rules.iter().map(Arc::as_ref).filter(|rule| rule.serves(stage)).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// Good as it stands, to be delivered byte for byte.
    Valid,
    /// Good after changes: the text to deliver.
    Repaired(String),
    /// The model's fault, so a re-ask may help.
    Rejected,
    /// Not judged to the end. The one violation names the limit.
    PastLimit(Limit),
    /// The one violation has the code `plugin-failed`, and names the plugin and the cause.
    PluginFailed,
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    /// In the order made. A rejected answer lists those made before it failed.
    pub changes: Vec<Change>,
    pub violations: Vec<Violation>,
    pub objection: Objection,
    /// The plugin that is to blame for [`Verdict::PluginFailed`].
    pub failed_plugin: Option<String>,
}

/// Reads, aligns, repairs, validates and checks one answer.
pub async fn judge(
    text: &str,
    finish: Finish,
    terms: &Terms,
    context: &Arc<dyn Context>,
) -> Judgement {
    let (mut changes, mut objection, mut failed_plugin) = (Vec::new(), Objection::None, None);
    let (verdict, violations) = match deliverable(text, finish, terms, context, &mut changes).await
    {
        Ok(None) => (Verdict::Valid, Vec::new()),
        Ok(Some(repaired)) => (Verdict::Repaired(repaired), Vec::new()),
        Err(Unmended::Rejected(rejection)) => {
            objection = rejection.objection;
            (Verdict::Rejected, terms.limits.listed(rejection.violations))
        }
        Err(Unmended::PastLimit(limit)) => {
            (Verdict::PastLimit(limit), vec![limit.violation(&terms.limits)])
        }
        Err(Unmended::Plugin(name, violation)) => {
            failed_plugin = Some(name);
            (Verdict::PluginFailed, vec![violation])
        }
    };
    Judgement { verdict, changes, violations, objection, failed_plugin }
}

/// The text to deliver, unless that is `text` itself.
async fn deliverable(
    text: &str,
    finish: Finish,
    terms: &Terms,
    context: &Arc<dyn Context>,
    changes: &mut Vec<Change>,
) -> Result<Option<String>, Unmended> {
    if text.len() > terms.limits.answer_bytes {
        return Err(Limit::AnswerBytes.into());
    }
    let mut budget = Budget::new(terms.limits.time);
    let checks = terms.rules_for(Stage::Check);
    let flat = budget.run(|| plain(text, finish, terms))?;
    if flat.is_some() && checks.is_empty() {
        return Ok(None);
    }
    let subschemas = &Subschemas::root(&terms.schema);
    let (answer, is_valid, mends, mut spellings) = match flat {
        Some(flat) => (flat.into(), true, Vec::new(), Spellings::default()),
        None => {
            let Reading { value, changes, spellings, .. } =
                budget.run(|| read::read(text, finish, terms))??;
            if changes.is_empty() {
                budget.run(|| read::check_escapes(text))??;
            }
            let is_valid = budget.run(|| {
                subschemas.accepts(&value) && strays::find(terms, subschemas, &value, "").is_none()
            })?;
            (AnswerJson::from(value), is_valid, changes, spellings)
        }
    };

    // The reader has not searched a text that it did not mend.
    let unsearched = if mends.is_empty() { text } else { "" };
    let (spellings, budget) = (&mut spellings, &mut budget);
    let mut mender =
        Mender { terms, context, budget, spellings, answer, path: "", subschemas, changes: mends };
    let mut outcome =
        if is_valid { Ok(()) } else { mender.repair(&terms.rules_for(Stage::Repair)).await };
    if outcome.is_ok() && !mender.changes.is_empty() {
        outcome = mender.doubt(unsearched);
    }
    if outcome.is_ok() {
        outcome = mender.check(&checks).await;
    }
    let answer = mender.answer;
    *changes = mender.changes;
    outcome?;
    if changes.is_empty() {
        return Ok(None);
    }
    Ok(Some(budget.run(|| json::write(&answer, spellings))?))
}

/// The answer, if it is valid as it stands and there would be no doubt about it.
fn plain<'t>(text: &'t str, finish: Finish, terms: &Terms) -> Option<Flat<'t>> {
    let flat = (finish == Finish::Stop).then(|| Flat::parse(text, terms.limits.depth()))??;
    let expected = Expected::of(terms);
    let may_wrap = |value: FlatValue<'_>| match value.token() {
        Token::String(quoted) => quoted.starts_with("\"{"),
        token => matches!(token, Token::Array(..) | Token::Object(..)),
    };
    let may_be_other = flat.root().members().into_iter().flatten().any(|(key, value)| {
        key == "properties"
            || (expected.may_echo(key, None) && !expected.declares(key))
            || (may_wrap(value) && expected.has_keys() && !expected.declares(key))
    });
    let is_valid = || terms.schema.roots().all(|root| root.is_sure_to_accept(flat.root()));
    let is_clear = || {
        read::check_escapes(text).is_ok() && !strays::may_be_in(&terms.schema, text, flat.root())
    };
    (!may_be_other && is_valid() && is_clear()).then_some(flat)
}
