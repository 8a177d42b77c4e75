//! One answer of a stream, judged while it arrives, across its attempts.

use std::sync::Arc;

use shapegate_answer::{Context, Live, Rejection, Stop};

use crate::{attempt::Attempt, binding::Binding, plan::Plan};

pub struct GrowingAnswer {
    pub live: Live,
    pub binding: Arc<Binding>,
    /// For a call, its tool and its place in the first reply.
    pub call: Option<(String, usize)>,
    /// How much of this attempt's text has been looked at. None once there is no more to learn.
    seen: Option<usize>,
    /// What rules are told of this attempt.
    context: Option<Arc<dyn Context>>,
}

impl GrowingAnswer {
    pub fn new(binding: Arc<Binding>, call: Option<(String, usize)>) -> Self {
        let releases = binding.contract.is_live();
        Self {
            live: Live::new(binding.terms.clone(), releases),
            binding,
            call,
            seen: Some(0),
            context: None,
        }
    }

    /// Whether its values leave as they come. Otherwise it is only searched for a violation.
    pub fn releases(&self) -> bool {
        self.binding.contract.is_live()
    }

    /// A new attempt begins, whose answer must begin with the values that have left.
    pub fn restart(&mut self) {
        self.live.restart();
        (self.seen, self.context) = (Some(0), None);
    }

    /// `said` is all of the answer so far. Gives what may leave now, and what is certain to be wrong.
    pub async fn push(
        &mut self,
        plan: &Plan,
        (attempt, number): (&Attempt, u32),
        said: &str,
    ) -> (String, Option<Rejection>) {
        let mut released = String::new();
        let Some(seen) = self.seen.filter(|seen| *seen < said.len()) else {
            return (released, None);
        };
        let tool = self.call.as_ref().map(|(tool, _)| &**tool);
        let context = self.context.get_or_insert_with(|| {
            plan.rule_context(&self.binding, tool, &attempt.request, number, Vec::new)
        });
        let pushed = self.live.push(&said[seen..], context, &mut released).await;
        self.seen = pushed.is_ok().then_some(said.len());
        match pushed {
            Err(Stop::Rejected(rejection)) => (released, Some(rejection)),
            _ => (released, None),
        }
    }
}
