//! Following a stream while it arrives: calls that have ended, and the text as it grows.

use std::sync::Arc;

use shapegate_answer::{Live, Stop, Violation};
use shapegate_dialect::{Answer, Ask, Kind};

use super::{App, Exchange, Next};
use crate::{
    config::{OnFailure, Stream},
    state::Binding,
};

/// The text answer of a stream, across its attempts.
pub struct Watch {
    pub live: Live,
    binding: Arc<Binding>,
    releasing: bool,
    /// How much of this attempt's text has been looked at. None once there is no more to learn.
    seen: Option<usize>,
}

impl Watch {
    /// None where it is not known until the end whether the text is one whole answer.
    pub fn new(binding: &Arc<Binding>, ask: &Ask) -> Option<Self> {
        let releasing = binding.contract.settings.stream == Stream::Live;
        (ask.candidates <= 1 && !ask.offers_tools && ask.prefill.is_empty()).then(|| Self {
            live: Live::new(binding.terms.clone(), releasing),
            binding: binding.clone(),
            releasing,
            seen: Some(0),
        })
    }

    pub fn is_live(&self) -> bool {
        self.releasing
    }

    pub fn restart(&mut self) {
        self.live.restart();
        self.seen = Some(0);
    }
}

impl Exchange {
    /// Acts on what has arrived. Returns violations if the attempt is not worth reading on: none
    /// for an answer that is past its size, which judging will say.
    pub(super) async fn follow(&mut self, next: &Next, app: &mut App) -> Option<Vec<Violation>> {
        if self.is_past_size() {
            return Some(Vec::new());
        }
        if next.candidate.is_none() {
            self.let_flow(app).await;
            // Until something has left, calls wait so that the headers can carry the outcome.
            if app.has_begun() && self.plan.enforced_text().is_none() && self.has_ended_call() {
                Box::pin(self.judge_ended_calls(next, app)).await;
                self.let_flow(app).await;
            }
        }
        self.follow_text(next, app).await
    }

    /// Whether the answer that is arriving is too large, and nothing needs the rest of the reply.
    fn is_past_size(&self) -> bool {
        let limit = self.inbound.state.limits().answer_size;
        let contract =
            match self.latest().answers().last().filter(|answer| answer.text.len() > limit) {
                Some(Answer { kind: Kind::Call(tool), .. }) => Some(self.plan.tool_contract(tool)),
                Some(_) => self.plan.text.as_ref().map(|binding| &binding.contract),
                None => None,
            };
        self.request.ask().candidates <= 1
            && contract.is_some_and(|contract| {
                self.plan.enforces(contract) && contract.settings.on_failure == OnFailure::Reject
            })
    }

    pub(super) async fn let_flow(&mut self, app: &mut App) {
        let bytes =
            app.relay.as_mut().map(|relay| relay.flow(&self.replies[0])).unwrap_or_default();
        if !bytes.is_empty() {
            self.recorder.idle(app.write(bytes)).await;
        }
    }

    async fn follow_text(&mut self, next: &Next, app: &mut App) -> Option<Vec<Violation>> {
        let reply = self.replies.last()?;
        let text = &reply.answers().iter().find(|answer| answer.kind == Kind::Text)?.text;
        let watch = self.watch.as_ref()?;
        let seen = watch.seen.filter(|seen| *seen < text.len())?;
        // The provider keeps a stored reply for the app's next turn, and `forward` may need the first.
        let needed_whole = next.request.ask().stored
            || (next.candidate.is_none()
                && watch.binding.contract.settings.on_failure == OnFailure::Forward);
        if !watch.releasing && (needed_whole || reply.ending(0).is_some()) {
            return None;
        }

        let context = self.context(next, &watch.binding, None);
        let (watch, mut released) = (self.watch.as_mut()?, String::new());
        let pushed = watch.live.push(&text[seen..], &context, &mut released).await;
        watch.seen = pushed.is_ok().then_some(text.len());

        if !released.is_empty() {
            let first = &self.replies[0];
            let place = first
                .answers()
                .iter()
                .position(|answer| answer.kind == Kind::Text)
                .unwrap_or_default();
            let bytes = app.relay.as_mut()?.grow(first, place, &released);
            self.recorder.idle(app.write(bytes)).await;
        }
        match pushed {
            Err(Stop::Invalid(violations)) if !needed_whole => Some(violations),
            _ => None,
        }
    }

    /// The JSON text that has reached the app.
    pub(super) fn sent(&self) -> &str {
        self.watch.as_ref().map_or("", |watch| watch.live.sent())
    }
}
