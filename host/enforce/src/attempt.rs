//! The request that one attempt sends. A re-ask is the first one again, with the failed turns after it.

use std::sync::Arc;

use shapegate_answer::Schema;
use shapegate_dialect::{Instruction, Output, Reply, Request};

use crate::{
    binding::Binding,
    contract::Contract,
    model::Model,
    plan::Plan,
    record::AttemptKind,
    settings::{Delivery, OnFailure},
};

pub struct Attempt {
    pub request: Request,
    /// The upstream that it goes to, if that is not the app's own.
    pub other_upstream: Option<Arc<str>>,
    pub kind: AttemptKind,
    /// How the model learns of the schema.
    pub told: Told,
    /// The first attempt's request, which re-asks on the same model start from.
    first_request: Request,
    /// The first reply's candidate that a re-ask is for. None for the first attempt.
    pub(crate) candidate: Option<usize>,
    pub(crate) is_escalated: bool,
    /// The failed turns that it carries, the oldest first.
    pub(crate) turns: Vec<FailedTurn>,
}

/// What an attempt adds to the app's request, to tell the model what to answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Told {
    Nothing,
    Prompt,
    /// The schema, in the provider's own field.
    Native,
    /// The schema, on a hidden tool.
    Tool,
}

/// A turn of the model's, and what it is told about it.
#[derive(Clone)]
pub(crate) struct FailedTurn {
    /// Its index among the exchange's replies.
    pub reply: usize,
    pub candidate: usize,
    /// Each failed answer's place in that reply, and what to say of it.
    pub feedback: Vec<(usize, String)>,
}

impl Attempt {
    pub fn first(plan: &Plan) -> Self {
        let (request, told) = instruct(&plan.request, plan.enforced_text().map(AsRef::as_ref));
        let (kind, turns) = (AttemptKind::First, Vec::new());
        Self {
            first_request: request.clone(),
            request,
            other_upstream: None,
            kind,
            told,
            candidate: None,
            is_escalated: false,
            turns,
        }
    }

    /// Asks for `candidate` again, on `model` if that is given. With no `turns` it is a fresh sample.
    /// No attempt follows one that was escalated.
    pub(crate) fn again(
        &self,
        plan: &Plan,
        candidate: usize,
        model: Option<&Model>,
        mut turns: Vec<FailedTurn>,
        replies: &[Reply],
    ) -> Self {
        let (base, told) = match model {
            // Another model may need another delivery.
            Some(model) => {
                instruct(&model.request(&plan.request), plan.enforced_text().map(AsRef::as_ref))
            }
            None => (self.first_request.again(None), self.told),
        };
        // A turn that calls the hidden tool fits only a request that has it.
        if self.told == Told::Tool && told != Told::Tool {
            turns.clear();
        }
        let request = turns.iter().fold(base, |request, turn| {
            request.with_feedback(&replies[turn.reply], turn.candidate, &turn.feedback)
        });
        let kind = if turns.is_empty() { AttemptKind::Resample } else { AttemptKind::Feedback };
        Self {
            request,
            other_upstream: model.and_then(|model| model.upstream.clone()),
            kind,
            told,
            first_request: self.first_request.clone(),
            candidate: Some(candidate),
            is_escalated: model.is_some(),
            turns,
        }
    }

    pub fn is_first(&self) -> bool {
        self.candidate.is_none()
    }

    /// The provider keeps a stored reply for the app's next turn, and `forward` may need the first.
    pub(crate) fn is_needed_whole(&self, contract: &Contract) -> bool {
        self.request.ask().stored
            || (self.is_first() && contract.settings.on_failure == OnFailure::Forward)
    }

    /// What the model is told about its last turn.
    pub fn feedback(&self) -> impl Iterator<Item = &str> {
        self.turns.last().into_iter().flat_map(|turn| &turn.feedback).map(|(_, text)| &**text)
    }
}

/// Where a request cannot take the delivery that its contract asks for, it gets what it can.
fn instruct(request: &Request, binding: Option<&Binding>) -> (Request, Told) {
    let untouched = || (request.clone(), Told::Nothing);
    let Some(binding) = binding else { return untouched() };
    let (prompt, schema) = (binding.prompt(), binding.document());
    let name = binding.terms.name.as_deref().unwrap_or("answer");
    let with = |instruction, told| Some((request.instructed(instruction)?, told));

    let both = || with(Instruction::Both { prompt }, Told::Prompt);
    let native = || match (&request.ask().output, &binding.contract.schema) {
        (Output::Schema(_), _) | (Output::AnyJson | Output::AnyObject, None) => Some(untouched()),
        (_, configured) => {
            let configured = configured.as_ref().and_then(|schema| schema.documents().next());
            with(Instruction::Native { name, schema: configured.unwrap_or(schema) }, Told::Native)
        }
    };
    let is_shown = request.ask().shows_schema
        && matches!(request.ask().output, Output::Schema(_))
        && adds_nothing(binding);
    let auto = || match request.ask().prefers_native || is_shown {
        true => native().or_else(both),
        false => both().or_else(native),
    };
    let instructed = match binding.contract.settings.delivery {
        Delivery::Auto => auto(),
        Delivery::Prompt => with(Instruction::Prompt { prompt }, Told::Prompt).or_else(native),
        Delivery::Native => native().or_else(both),
        Delivery::Tool => with(Instruction::Tool { name, schema }, Told::Tool).or_else(auto),
    };
    instructed.unwrap_or_else(untouched)
}

/// Whether the request's own schema says all that the prompt would.
fn adds_nothing(binding: &Binding) -> bool {
    let own = binding.request_schema.as_ref().map(Schema::fingerprint);
    binding.contract.schema.as_ref().is_none_or(|schema| Some(schema.fingerprint()) == own)
}
