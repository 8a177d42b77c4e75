//! Whether an answer still stands when it is read together with its preamble.

use std::sync::Arc;

use serde_json::Value;
use shapegate_answer::{Context, Finish, Judgement, Terms, Verdict, Violation, json_equal};
use shapegate_dialect::Preamble;

use crate::host::Host;

pub async fn objection(
    host: &dyn Host,
    terms: &Terms,
    context: Arc<dyn Context>,
    preamble: Preamble,
    answer: &str,
) -> Option<Violation> {
    let terms = &Terms { rules: Arc::new([]), reject_prose: false, ..terms.clone() };
    let read = |text: String| {
        let context = context.clone();
        async move { (host.judge(&text, Finish::Stop, terms, context).await, text) }
    };
    if [&*preamble.unmarked, answer].iter().all(|text| text.contains(['{', '['])) {
        let joined = read(format!("{}\n{answer}", preamble.unmarked)).await;
        // A tool may have settled what the model doubted before it.
        if disclaimer(&joined.0).is_none() && !is_same(&joined, &read(answer.into()).await) {
            let message = "there is JSON on both sides of a tool; give one answer, last";
            return Some(Violation::new("", "ambiguous", message));
        }
    }
    if preamble.after_tools.trim().is_empty() {
        return None;
    }
    let (joined, _) = read(format!("{}\n{answer}", preamble.after_tools)).await;
    disclaimer(&joined).cloned()
}

fn disclaimer(judgement: &Judgement) -> Option<&Violation> {
    judgement.violations.iter().find(|violation| violation.code == "disclaimed")
}

/// Whether two texts give the same value, or the same violations.
fn is_same(one: &(Judgement, String), other: &(Judgement, String)) -> bool {
    let value = |(judgement, text): &(Judgement, String)| match &judgement.verdict {
        Verdict::Valid => serde_json::from_str::<Value>(text).ok(),
        Verdict::Repaired(mended) => serde_json::from_str(mended).ok(),
        _ => None,
    };
    match (value(one), value(other)) {
        (Some(one), Some(other)) => json_equal(&one, &other),
        (None, None) => one.0.violations == other.0.violations,
        _ => false,
    }
}
