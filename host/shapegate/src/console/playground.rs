//! Judges pasted answers as the attempts of one exchange. It leaves no record.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::{Context, Result, anyhow, ensure};
use axum::Json;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shapegate_answer::{Advice, Finish, Judgement, Origin, Schema, SchemaOptions, Verdict};
use tokio::{runtime::Handle, sync::Semaphore};

use super::{Answer, Refusal, shown::Shown};
use crate::{
    config::{OnFailure, Reask},
    gate::Gate,
    judging,
    state::{Binding, Contract, State},
    telemetry::{AttemptKind, Outcome},
};

pub const MOST_BYTES: usize = 1 << 20;
const MOST_ANSWERS: usize = 5;
const READING_CODES: [&str; 9] = [
    "lone-surrogate",
    "number-size",
    "placeholder",
    "empty",
    "no-json",
    "syntax",
    "truncated",
    "ambiguous",
    "duplicate-key",
];

/// One at a time, so that the playground cannot take the proxy's threads.
static TURN: Semaphore = Semaphore::const_new(1);

#[derive(Deserialize)]
pub struct Input {
    /// Lends its rules and settings.
    contract: Option<String>,
    schema: String,
    answers: Vec<String>,
    fallback: String,
    /// What rules read as the source text.
    source: String,
}

#[derive(Serialize)]
pub struct Trial {
    prompt: String,
    example: String,
    advice: Vec<Advice>,
    attempts: Vec<Tried>,
    reply: Option<Value>,
}

#[derive(Serialize)]
struct Tried {
    outcome: Outcome,
    /// No JSON could be taken from the text.
    unread: bool,
    reask: Option<Value>,
    #[serde(flatten)]
    shown: Shown,
}

pub async fn try_out(
    gate: axum::extract::State<Arc<Gate>>,
    Json(input): Json<Input>,
) -> Answer<Trial> {
    let (state, turn) = (gate.state(), TURN.acquire().await);
    let tried = judging::off_thread(move || {
        let _turn = turn;
        trial(&state, &input)
    });
    tried
        .await
        .map(Json)
        .map_err(|error| Refusal(StatusCode::UNPROCESSABLE_ENTITY, format!("{error:#}")))
}

fn trial(state: &State, input: &Input) -> Result<Trial> {
    ensure!(
        input.answers.len() <= MOST_ANSWERS,
        "The playground takes up to {MOST_ANSWERS} answers."
    );
    let binding = bind(state, input)?;
    let schema = &binding.terms.schema;
    let judge = |text: &str, attempt: usize| {
        let origin = Origin {
            contract: binding.label.to_string(),
            attempt: attempt as u32,
            ..Origin::default()
        };
        let context = judging::offline(origin, input.source.clone());
        Handle::current().block_on(shapegate_answer::judge(
            text,
            Finish::Stop,
            &binding.terms,
            &context,
        ))
    };
    let fallback = Some(input.fallback.trim()).filter(|text| !text.is_empty());
    if let Some(judgement) = fallback.map(|text| judge(text, 0)) {
        ensure!(
            judgement.verdict == Verdict::Valid,
            "The fallback does not meet the contract: {}",
            judging::faults(&judgement)
        );
    }

    let mut judged: Vec<(&str, Judgement)> = Vec::new();
    for text in input.answers.iter().filter(|text| !text.is_empty()) {
        if judged.last().is_none_or(|(_, last)| last.verdict == Verdict::Invalid) {
            judged.push((text, judge(text, judged.len() + 1)));
        }
    }
    Ok(Trial {
        prompt: binding.prompt().into(),
        example: shapegate_answer::example(schema)
            .map_or_else(|why| format!("None could be made: {why}"), |json| format!("{json:#}")),
        advice: shapegate_answer::advise(schema),
        attempts: attempts(&binding, &judged),
        reply: reply(&binding, &judged, fallback),
    })
}

/// The pasted schema takes the place of the contract's, or else stands for a request's own.
fn bind(state: &State, input: &Input) -> Result<Binding> {
    let contract = match &input.contract {
        Some(name) => state
            .contracts
            .get(name)
            .with_context(|| format!("The config has no contract {name:?}."))?,
        None => &state.defaults,
    };
    let json = serde_json::from_str(&input.schema).context("The schema is not JSON")?;
    let (formats, lenient) = (contract.settings.formats, contract.schema.is_none());
    let options = SchemaOptions { formats, lenient, compile_time: state.limits().schema_time };
    let schema = Schema::compile(json, options)
        .map_err(|error| anyhow!("The schema cannot be used: {error}"))?;
    let contract = Arc::new(Contract { schema: Some(schema), ..Contract::clone(contract) });
    let arguments = contract.tool().is_some();
    Ok(Binding::new(contract, None, None, arguments, state.limits())
        .expect("the contract has a schema"))
}

fn attempts(binding: &Binding, judged: &[(&str, Judgement)]) -> Vec<Tried> {
    let faults = |index: usize| {
        judged[index]
            .1
            .violations
            .iter()
            .map(|found| (&found.path, &found.code))
            .collect::<BTreeSet<_>>()
    };
    let mut kind = AttemptKind::First;
    let mut attempts = Vec::new();
    for (index, (text, Judgement { verdict, changes, violations })) in judged.iter().enumerate() {
        let stuck = kind == AttemptKind::Feedback && faults(index - 1) == faults(index);
        kind = match binding.contract.settings.reask {
            Reask::Resample => AttemptKind::Resample,
            Reask::Auto if stuck => AttemptKind::Resample,
            _ => AttemptKind::Feedback,
        };
        let feedback = (kind == AttemptKind::Feedback)
            .then(|| shapegate_answer::feedback(violations, binding.terms.arguments, ""));
        let (outcome, repaired) = Outcome::of(verdict);
        attempts.push(Tried {
            outcome,
            unread: violations.iter().any(|found| READING_CODES.contains(&&*found.code)),
            reask: (index + 1 < judged.len()).then(|| json!({ "kind": kind, "text": feedback })),
            shown: Shown::new(text, repaired, violations, changes),
        });
    }
    attempts
}

/// What the app would get if these were all the attempts that the contract allows.
fn reply(binding: &Binding, judged: &[(&str, Judgement)], fallback: Option<&str>) -> Option<Value> {
    let ((first_text, first), (text, last)) = (judged.first()?, judged.last()?);
    let (own, repaired) = Outcome::of(&last.verdict);
    let forwards =
        own == Outcome::Rejected && binding.contract.settings.on_failure == OnFailure::Forward;
    let (outcome, status, content, violations) = match own {
        _ if !own.is_grave() => (
            if judged.len() > 1 { Outcome::Reasked } else { own },
            200,
            repaired.or(Some(text)),
            &last.violations,
        ),
        _ if fallback.is_some() => (Outcome::Degraded, 200, fallback, &last.violations),
        _ if forwards => (Outcome::Invalid, 200, Some(*first_text), &first.violations),
        Outcome::Failed => (own, 424, None, &last.violations),
        _ => (own, 422, None, &last.violations),
    };
    let changes = if own.is_grave() { &[][..] } else { &last.changes };
    let mark = json!({
        "outcome": outcome,
        "degraded": outcome == Outcome::Degraded,
        "attempts": judged.len(),
        "contract": binding.label,
        "changes": placed(changes),
        "violations": placed(violations),
    });
    let mark = (outcome != Outcome::Valid).then(|| format!("{mark:#}"));
    Some(json!({ "outcome": outcome, "status": status, "content": content, "mark": mark }))
}

/// As in a reply with one answer.
fn placed(findings: &[impl Serialize]) -> Value {
    #[derive(Serialize)]
    struct Placed<T> {
        answer: usize,
        #[serde(flatten)]
        finding: T,
    }
    findings.iter().map(|finding| json!(Placed { answer: 0, finding })).collect()
}
