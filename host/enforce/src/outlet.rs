//! What leaves for the app before the exchange has ended, and what a live answer has sent.

use std::sync::Arc;

use bytes::Bytes;
use shapegate_answer::{Live, Rejection, Stop, Violation};
use shapegate_dialect::{Flow, Kind, Relay, Reply, Settled};

use crate::{
    answers::AnswerState,
    attempt::Attempt,
    binding::Binding,
    outcome::Outcome,
    plan::Plan,
    settings::{OnFailure, Stream},
};

/// The app's reply, which is the first attempt's with good answers in the places of failed ones.
pub struct Outlet {
    pub relay: Relay,
    text: Option<GrowingText>,
    /// Something has left, and so have the headers before it.
    has_begun: bool,
}

/// The text answer of a stream, judged while it arrives, across its attempts.
struct GrowingText {
    live: Live,
    binding: Arc<Binding>,
    releases: bool,
    /// How much of this attempt's text has been looked at. None once there is no more to learn.
    seen: Option<usize>,
}

/// What has left, and cannot be taken back.
#[derive(Clone, Copy, Default)]
pub struct Sent<'a> {
    pub headers: bool,
    /// The start of a live answer.
    pub text: &'a str,
    live: Option<&'a Live>,
}

impl Outlet {
    pub fn new(plan: &Plan, first: &Reply) -> Self {
        let (ask, binding) = (plan.request.ask(), plan.enforced_text());
        // Otherwise it is not known until the end whether the text is one whole answer.
        let is_one_answer = ask.candidates <= 1 && !ask.offers_tools && ask.prefill.is_empty();
        let text = binding.filter(|_| first.is_stream() && is_one_answer).map(|binding| {
            let releases = binding.contract.settings.stream == Stream::Live;
            let live = Live::new(binding.terms.clone(), releases);
            GrowingText { live, binding: binding.clone(), releases, seen: Some(0) }
        });
        let flow = match (&text, binding) {
            (Some(text), _) if text.releases => Flow::Live,
            (_, None) if first.is_stream() => Flow::Prose,
            _ => Flow::Hold,
        };
        tracing::debug!(?flow, is_stream = first.is_stream(), "the first reply has begun");
        Self { relay: Relay::new(first, flow), text, has_begun: false }
    }

    pub fn sent(&self) -> Sent<'_> {
        let live = self.text.as_ref().map(|text| &text.live);
        Sent { headers: self.has_begun, text: live.map_or("", Live::sent), live }
    }

    /// What may leave now. Often nothing.
    pub fn flow(&mut self, first: &Reply) -> Bytes {
        let bytes = self.relay.flow(first);
        self.leave(bytes)
    }

    pub fn keep_alive(&mut self) -> Bytes {
        let bytes = self.relay.keep_alive();
        self.leave(bytes)
    }

    fn leave(&mut self, bytes: Bytes) -> Bytes {
        self.has_begun |= !bytes.is_empty();
        bytes
    }

    /// Tells the relay what stands in an answer's place, unless it has failed.
    pub fn settle(&mut self, answer: &AnswerState, first: &Reply) {
        let was_call = matches!(first.answers()[answer.place].kind, Kind::Call(_));
        let settled = match (answer.replacement.clone(), answer.tool()) {
            _ if answer.has_failed() => return,
            _ if answer.outcome == Outcome::Truncated && was_call => Settled::LeftOut,
            (None, _) => Settled::AsItCame,
            (Some(arguments), Some(tool)) if !was_call => {
                Settled::Call { tool: tool.to_owned(), arguments }
            }
            (Some(text), _) => Settled::Replaced(text),
        };
        self.relay.settle(answer.place, settled);
    }

    /// A new attempt begins, whose text must begin with the values that have left.
    pub fn restart(&mut self) {
        if let Some(text) = &mut self.text {
            text.live.restart();
            text.seen = Some(0);
        }
    }

    /// Judges what has been added to the text of the last of `replies`. Gives what may leave, and
    /// the violations, if they are certain and the rest of the reply is of no use.
    pub async fn follow_text(
        &mut self,
        plan: &Plan,
        (attempt, number): (&Attempt, u32),
        replies: &[Reply],
    ) -> Option<(Bytes, Option<Rejection>)> {
        let (first, reply, text) = (replies.first()?, replies.last()?, self.text.as_mut()?);
        let said = &reply.answers()[text_place(reply)?].text;
        let seen = text.seen.filter(|seen| *seen < said.len())?;
        // The provider keeps a stored reply for the app's next turn, and `forward` may need the first.
        let is_needed_whole = attempt.request.ask().stored
            || (attempt.is_first()
                && text.binding.contract.settings.on_failure == OnFailure::Forward);
        if !text.releases && (is_needed_whole || reply.ending(0).is_some()) {
            return None;
        }

        let context =
            plan.rule_context(&text.binding, None, &attempt.request, number, Vec::new) as _;
        let mut released = String::new();
        let pushed = text.live.push(&said[seen..], &context, &mut released).await;
        text.seen = pushed.is_ok().then_some(said.len());
        let bytes = match released.is_empty() {
            true => Bytes::new(),
            false => self.relay.grow(first, text_place(first).unwrap_or_default(), &released),
        };
        let certain = match pushed {
            Err(Stop::Rejected(rejection)) if !is_needed_whole => Some(rejection),
            _ => None,
        };
        Some((self.leave(bytes), certain))
    }
}

impl Sent<'_> {
    /// The reply's text for a good answer. The app may have its start already: from a live stream,
    /// where it is part of that text, or as its own prefill, where it is not.
    pub fn continuation(&self, prefill: &str, answer: &str) -> Result<String, Violation> {
        let prefill = prefill.trim_start();
        match self.live {
            Some(live) if !self.text.is_empty() => Ok([self.text, &live.rest(answer)?].concat()),
            _ if prefill.is_empty() => Ok(answer.to_owned()),
            _ => (answer.trim_start().strip_prefix(prefill).map(str::to_owned)).ok_or_else(|| {
                Violation::new("", "prefill", "the answer must be JSON that goes on from its start")
            }),
        }
    }
}

fn text_place(reply: &Reply) -> Option<usize> {
    reply.answers().iter().position(|answer| answer.kind == Kind::Text)
}
