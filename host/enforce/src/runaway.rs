//! Finds the answer of a stream that is not worth reading on, whatever its schema.

use shapegate_answer::LoopFinder;
use shapegate_dialect::{Kind, Reply};

use crate::{
    attempt::Attempt,
    plan::Plan,
    round::{StopCause, Stopped},
    settings::OnFailure,
};

/// Follows the latest answer of one attempt.
#[derive(Default)]
pub struct Runaway {
    place: usize,
    finder: LoopFinder,
}

impl Runaway {
    pub fn check(&mut self, plan: &Plan, attempt: &Attempt, reply: &Reply) -> Option<Stopped> {
        let (answer, earlier) = reply.answers().split_last()?;
        let place = earlier.len();
        if attempt.request.ask().candidates > 1
            || (answer.kind == Kind::Text && plan.text.is_none())
        {
            return None;
        }
        if self.place != place {
            *self = Self { place, finder: LoopFinder::default() };
        }
        let is_past_size = answer.text.len() > plan.host.limits().answer.answer_bytes;
        let is_growing = !answer.ended && !reply.is_free_call(place);
        let loops = !is_past_size && is_growing && self.finder.is_looping(&answer.text);
        if !is_past_size && !loops {
            return None;
        }
        let contract = plan.governing(&answer.kind).contract;
        let (cause, is_needed) = match loops {
            true => (StopCause::Loop, attempt.is_needed_whole(&contract)),
            false => (StopCause::PastSize, contract.settings.on_failure == OnFailure::Forward),
        };
        (plan.enforces(&contract) && !is_needed).then_some(Stopped { place, cause })
    }
}
