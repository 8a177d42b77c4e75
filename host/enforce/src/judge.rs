//! Judges one answer by itself. Exchanges, `check` and `replay` all come through here.

use std::sync::Arc;

use shapegate_answer::{
    Change, Finish, Judgement, Rejection, Verdict, Violation, markup::markup_in_values,
};

use crate::{
    binding::Binding,
    host::{Host, RuleContext},
    outcome::Outcome,
};

/// The codes of the violations which say that no answer could be taken from a text.
pub const READING_CODES: [&str; 12] = [
    "empty",
    "no-json",
    "schema-echo",
    "syntax",
    "truncated",
    "ambiguous",
    "disclaimed",
    "prose",
    "duplicate-key",
    "placeholder",
    "lone-surrogate",
    "number-size",
];

/// What the model said for one answer.
#[derive(Clone, Copy)]
pub struct Said<'a> {
    pub text: &'a str,
    pub finish: Finish,
}

pub async fn judge_alone(
    host: &dyn Host,
    binding: &Binding,
    Said { text, finish }: Said<'_>,
    context: Arc<RuleContext>,
) -> Judgement {
    let has_no_parameters = || binding.terms.schema.fields().iter().all(|it| it.path.is_empty());
    // Servers differ in how they say that a call has no arguments.
    let is_bare = binding.terms.arguments
        && finish != Finish::Length
        && match text.trim() {
            "" => finish == Finish::Stop || has_no_parameters(),
            word => word == "null",
        };
    let meant = if is_bare { "{}" } else { text };
    let mut judgement = host.judge(meant, finish, &binding.terms, context.clone()).await;
    if is_bare {
        note_repair(&mut judgement, meant, read_change("no-arguments"));
    }
    // The SDKs raise on a reply that says it was cut off, whatever its text.
    if !binding.terms.arguments && finish == Finish::Length && judgement.verdict == Verdict::Valid {
        note_repair(&mut judgement, meant, read_change("finish-reason"));
    }

    let (outcome, repaired) = Outcome::of(&judgement.verdict);
    let markup = outcome.is_good().then(|| markup_in_values(repaired.unwrap_or(meant)));
    let markup = markup.unwrap_or_default();
    if !markup.is_empty() {
        // An app that works on chat templates has their markup in its request.
        let request = context.all_text();
        let stray = markup.into_iter().filter(|(_, markup)| !request.contains(markup));
        let violations = stray.map(|(violation, _)| violation);
        judgement.violations = violations.take(binding.terms.limits.violations).collect();
        if !judgement.violations.is_empty() {
            judgement.verdict = Verdict::Rejected;
        }
    }
    judgement
}

/// A change to what is around an answer.
pub(crate) fn read_change(code: &str) -> Change {
    Change { path: String::new(), code: code.into(), by: "read".into(), from: None, to: None }
}

/// Records a change that was made before the judgement of `text`.
pub(crate) fn note_repair(judgement: &mut Judgement, text: &str, change: Change) {
    if judgement.verdict == Verdict::Valid {
        judgement.verdict = Verdict::Repaired(text.to_owned());
    }
    judgement.changes.insert(0, change);
}

pub(crate) fn rejected(rejection: impl Into<Rejection>) -> Judgement {
    let Rejection { violations, objection } = rejection.into();
    Judgement {
        verdict: Verdict::Rejected,
        changes: Vec::new(),
        violations,
        objection,
        failed_plugin: None,
    }
}

/// A violation as people read it.
pub fn describe(violation: &Violation) -> String {
    match violation.path.as_str() {
        "" => violation.message.clone(),
        path => format!("{path}: {}", violation.message),
    }
}
