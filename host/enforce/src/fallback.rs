//! What stands in for an answer when the model gave no good one.

use std::sync::Arc;

use shapegate_answer::{Finish, Judgement, Origin, Rule, Terms, Verdict};
use shapegate_dialect::{Ending, Kind, Reply};

use crate::{
    answers::AnswerState,
    binding::Binding,
    host::{Host, RuleContext},
    judge::describe,
    outcome::Outcome,
    outlet::Sent,
    plan::Plan,
    select::sole_tool,
    settings::OnFailure,
};

/// Settles a failed answer with the first of these that applies: the fallback, leaving a cut-off
/// call out, or the first answer as it came.
pub(crate) async fn stand_in(
    plan: &Plan,
    (answers, id): (&mut [AnswerState], usize),
    first: &Reply,
    sent: Sent<'_>,
) {
    let sent = sent.of(&answers[id]);
    let fallback = usable_fallback(plan, (answers, id), first, sent).await;
    let answer = &mut answers[id];
    if let Some(text) = fallback {
        (answer.outcome, answer.replacement) = (Outcome::Degraded, Some(text));
        answer.kind = sole_tool(&plan.request).map_or(Kind::Text, Kind::Call);
    } else if is_left_out(answer, first, sent) {
        answer.outcome = Outcome::Truncated;
    } else if is_forwarded(plan, answer, sent) {
        answer.outcome = Outcome::Invalid;
    }
}

/// Whether the app may get a reply although `answer` has failed.
pub(crate) fn can_stand_in(
    plan: &Plan,
    answer: &AnswerState,
    first: &Reply,
    sent: Sent<'_>,
) -> bool {
    let sent = sent.of(answer);
    is_left_out(answer, first, sent)
        || is_forwarded(plan, answer, sent)
        || fallback(plan, answer, sent).is_some()
}

/// Agents recover from a token limit, and an error would end their run.
fn is_left_out(answer: &AnswerState, first: &Reply, sent: Sent<'_>) -> bool {
    answer.outcome == Outcome::Rejected
        && answer.kind != Kind::Text
        && sent.text.is_empty()
        && first.ending(answer.candidate) == Some(Ending::Length)
}

/// The app can tell for itself that an answer fails its schema, but knows nothing of rules.
fn is_forwarded(plan: &Plan, answer: &AnswerState, sent: Sent<'_>) -> bool {
    answer.outcome == Outcome::Rejected
        && answer.contract.settings.on_failure == OnFailure::Forward
        && !answer.is_forbidden
        && !answer.is_outdated
        && plan.overrides.is_none()
        && sent.text.is_empty()
}

fn fallback<'a>(plan: &'a Plan, answer: &'a AnswerState, sent: Sent<'_>) -> Option<&'a str> {
    let callers = plan.overrides.as_ref().and_then(|caller| caller.fallback.as_deref());
    let text = callers.or(answer.contract.fallback.as_deref())?;
    let fits = match &answer.kind {
        Kind::Text => true,
        Kind::Call(tool) => sole_tool(&plan.request).as_ref() == Some(tool),
        Kind::MissingCall => sole_tool(&plan.request).is_some(),
    };
    // After the headers, a fallback could go unnoticed.
    (fits && !sent.headers).then_some(text)
}

async fn usable_fallback(
    plan: &Plan,
    (answers, id): (&[AnswerState], usize),
    first: &Reply,
    sent: Sent<'_>,
) -> Option<String> {
    let answer = &answers[id];
    let (text, binding) = (fallback(plan, answer, sent)?, answer.binding.as_ref()?);
    let mut terms = binding.terms.clone();
    // A plugin that has just failed cannot be asked.
    if answer.outcome == Outcome::Failed {
        terms.rules = [].into();
    }
    fitted(plan, (answers, id), text, &terms, first, sent).await
}

/// What the reply would hold if `text` took an answer's place. None unless it is valid there.
pub(crate) async fn fitted(
    plan: &Plan,
    (answers, id): (&[AnswerState], usize),
    text: &str,
    terms: &Terms,
    first: &Reply,
    sent: Sent<'_>,
) -> Option<String> {
    let (answer, binding) = (&answers[id], answers[id].binding.as_ref()?);
    let beside = answers[..id].iter().chain(&answers[id + 1..]);
    let beside = beside.filter(|it| it.candidate == answer.candidate && !it.has_failed());
    let others = || beside.filter_map(|it| it.as_other_call(first)).collect();
    let context = plan.rule_context(binding, answer.tool(), &plan.request, 0, others);
    let verdict = plan.host.judge(text, Finish::Stop, terms, context).await.verdict;
    tracing::debug!(is_valid = verdict == Verdict::Valid, "a stand-in was judged");
    let text = sent.continuation(answer.prefill(first), text, answer.said(first)).ok()?;
    (verdict == Verdict::Valid).then_some(text)
}

/// Checks a fallback before there is a request. An error lists how it fails. A rule that reads the
/// request has its say only when the fallback is used.
pub async fn check_fallback(host: &dyn Host, binding: &Binding, text: &str) -> Result<(), String> {
    let each_rule = binding.terms.rules.iter().map(|rule| Arc::from([rule.clone()]));
    let rule_sets: Vec<Arc<[Arc<dyn Rule>]>> = [[].into()].into_iter().chain(each_rule).collect();
    for rules in rule_sets {
        let origin = Origin { contract: binding.label.to_string(), ..Origin::default() };
        let context = RuleContext::offline(origin, String::new(), Default::default());
        let terms = Terms { rules, ..binding.terms.clone() };
        let judgement = host.judge(text, Finish::Stop, &terms, context.clone()).await;
        if judgement.verdict != Verdict::Valid && !context.request_was_read() {
            return Err(findings(&judgement));
        }
    }
    Ok(())
}

fn findings(Judgement { violations, changes, .. }: &Judgement) -> String {
    let changes =
        changes.iter().map(|change| format!("{} would be changed ({})", change.path, change.code));
    violations.iter().map(describe).chain(changes).collect::<Vec<_>>().join("; ")
}
