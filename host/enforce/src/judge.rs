//! Judges one answer by itself. Exchanges, `check` and `replay` all come through here.

use std::sync::Arc;

use shapegate_answer::{Change, Context, Finish, Judgement, Rejection, Verdict, Violation};

use crate::{binding::Binding, host::Host};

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
    context: Arc<dyn Context>,
) -> Judgement {
    // Servers differ in how they say that a call has no arguments.
    let is_bare =
        binding.terms.arguments && finish != Finish::Length && matches!(text.trim(), "" | "null");
    let meant = if is_bare { "{}" } else { text };
    let mut judgement = host.judge(meant, finish, &binding.terms, context).await;
    if is_bare {
        note_repair(&mut judgement, meant, "no-arguments");
    }
    // The SDKs raise on a reply that says it was cut off, whatever its text.
    if !binding.terms.arguments && finish == Finish::Length && judgement.verdict == Verdict::Valid {
        note_repair(&mut judgement, meant, "finish-reason");
    }
    judgement
}

/// Records a change to what is around a good answer, whose own text is `text`.
pub(crate) fn note_repair(judgement: &mut Judgement, text: &str, code: &str) {
    if judgement.verdict == Verdict::Valid {
        judgement.verdict = Verdict::Repaired(text.to_owned());
    }
    let (code, by) = (code.into(), "read".into());
    judgement.changes.insert(0, Change { path: String::new(), code, by, from: None, to: None });
}

pub(crate) fn rejected(rejection: impl Into<Rejection>) -> Judgement {
    let Rejection { violations, objection } = rejection.into();
    Judgement { verdict: Verdict::Rejected, changes: Vec::new(), violations, objection }
}

/// A violation as people read it.
pub fn describe(violation: &Violation) -> String {
    match violation.path.as_str() {
        "" => violation.message.clone(),
        path => format!("{path}: {}", violation.message),
    }
}
