//! One answer of a stream, judged while it arrives, across its attempts.

use std::sync::Arc;

use shapegate_answer::{Context, Limit, Live, Rejection, Stop};

use crate::{attempt::Attempt, binding::Binding, lane::Lane, plan::Plan};

/// One slow moment, such as a schema's first failure, says little about the rest of a stream.
const FORGIVEN_RESTARTS: u32 = 2;

pub struct GrowingAnswer {
    pub live: Live,
    pub binding: Arc<Binding>,
    /// For a call, its tool and its place in the first reply.
    pub call: Option<(String, usize)>,
    /// How much of this attempt's text has been looked at. None once there is no more to learn.
    seen: Option<usize>,
    /// What rules are told of this attempt.
    context: Option<Arc<dyn Context>>,
    /// How often it has run out of a lane's time, and the lane that it keeps to because of that.
    restarts: u32,
    least_lane: Lane,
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
            restarts: 0,
            least_lane: Lane::Serving,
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
        let (mut text, mut lane) = (&said[seen..], self.least_lane);
        let pushed = loop {
            lane = lane.max(Lane::for_judging(text, &self.binding.terms));
            self.live.limit_pushes(lane.time());
            let push = self.live.push(text, context, &mut released);
            let pushed = match lane {
                Lane::Serving => push.await,
                _ => plan.host.follow_in(lane, text, Box::pin(push)).await,
            };
            let (Err(Stop::PastLimit(Limit::Time)), Some(next)) = (&pushed, lane.next()) else {
                break pushed;
            };
            // Work that was cut short cannot be taken up again.
            self.live.restart();
            (text, lane, self.restarts) = (said, next, self.restarts + 1);
            if self.restarts > FORGIVEN_RESTARTS {
                self.least_lane = lane;
            }
        };
        self.seen = (!matches!(pushed, Err(Stop::PastLimit(_)))).then_some(said.len());
        match pushed {
            Err(Stop::Rejected(rejection)) => (released, Some(rejection)),
            _ => (released, None),
        }
    }
}
