//! Reply: the outcome, and what the app gets for it.

use bytes::Bytes;
use http::Response;
use shapegate_dialect::Failure;

use super::{App, Exchange, Fault, attempt::UPSTREAM_ERROR, mark::Mark, plan::NO_ANSWER};
use crate::{
    proxy::{self, Lease, body, failure},
    telemetry::{Outcome, Record},
};

impl Exchange {
    /// The worst outcome among the answers is the exchange's.
    pub(super) fn conclude(&mut self) {
        // A stream's candidates may begin in any order.
        self.slots.sort_by_key(|slot| (slot.candidate, slot.place));
        let nothing = if self.replies[0].has_error() { UPSTREAM_ERROR } else { NO_ANSWER };
        match self.slots.iter().rev().max_by_key(|slot| slot.outcome) {
            Some(worst) => {
                self.recorder.name(&worst.contract, worst.binding.as_deref());
                self.recorder.conclude(worst.outcome, worst.reason);
                if !self.plan.enforces(&worst.contract) {
                    self.recorder.observed = Some(worst.observed.unwrap_or(worst.outcome));
                }
            }
            None => self.recorder.conclude(Outcome::Skipped, Some(nothing)),
        }
    }

    pub(super) async fn reply(mut self: Box<Self>, mut app: App) {
        self.conclude();
        let Record { outcome, reason, .. } = *self.recorder.record();
        // Half a live answer, or none for a caller who gets nothing else, is no reply.
        let owed = !self.sent().is_empty() || self.plan.structured.is_some();
        if matches!(outcome, Outcome::Rejected | Outcome::Failed)
            || (outcome == Outcome::Skipped && owed)
        {
            self.recorder.conclude(outcome.max(Outcome::Rejected), reason);
            let failure = self.refusal();
            return self.fail(&failure, app).await;
        }
        if self.plan.structured.is_some() {
            let mut response = proxy::json(self.structured_body());
            self.recorder.stamp(response.headers_mut());
            return app.give(response).await;
        }

        let untouched =
            self.slots.iter().all(|slot| matches!(slot.outcome, Outcome::Valid | Outcome::Skipped));
        let mark = (!untouched || app.has_begun()).then(|| self.mark().to_raw());
        let relay = app.relay.take().expect("the first attempt was answered");
        let bytes = relay.finish(&self.replies[0], &self.replies[1..], mark.as_deref());
        let bytes = Bytes::from_owner(Held(bytes, self.inbound.buffered.take()));
        match app.head.take() {
            Some(mut head) => {
                self.recorder.stamp(&mut head.headers);
                app.give(Response::from_parts(*head, body::whole(bytes))).await;
            }
            None => app.write(bytes).await,
        }
    }

    /// The first attempt gave nothing to judge.
    pub(super) async fn reply_to_fault(mut self: Box<Self>, fault: Fault, app: App) {
        let reason = Some(fault.reason());
        match fault {
            Fault::Status(response) => {
                self.recorder.conclude(Outcome::Skipped, reason);
                let mut response = self.inbound.flow(*response);
                self.recorder.stamp(response.headers_mut());
                app.give(response).await;
            }
            Fault::Failure(failure) => {
                let outcome =
                    if failure.status == 422 { Outcome::Rejected } else { Outcome::Skipped };
                self.recorder.conclude(outcome, reason);
                self.fail(&failure, app).await;
            }
            Fault::Deadline => unreachable!("only re-asks have a deadline"),
        }
    }

    async fn fail(&mut self, failure: &Failure, mut app: App) {
        let mark = self.mark().to_raw();
        match app.relay.take().filter(|_| app.has_begun()) {
            Some(relay) => {
                let (bytes, abort) = relay.fail(&self.replies[0], failure, Some(&mark));
                app.write(bytes).await;
                if abort {
                    app.abort().await;
                }
            }
            None => {
                let dialect = if self.plan.structured.is_some() {
                    super::structured::errors()
                } else {
                    self.request.dialect()
                };
                let mut response = proxy::refuse(dialect, failure, Some(&mark));
                self.recorder.stamp(response.headers_mut());
                app.give(response).await;
            }
        }
    }

    pub(super) fn mark(&self) -> Mark<'_> {
        Mark::new(self.recorder.record(), &self.slots, self.inbound.state.limits().violations)
    }

    fn refusal(&self) -> Failure {
        let record = self.recorder.record();
        let (contract, faults) = (&record.contract, self.mark().faults());
        if record.outcome == Outcome::Failed {
            return failure(
                424,
                "plugin-failed",
                format!("shapegate could not judge the answer for {contract:?}: {faults}"),
            );
        }
        let why = match record.reason.unwrap_or_default() {
            "attempts" => String::new(),
            "token-limit" => match &self.request.ask().token_limit {
                Some(limit) => format!(" (it was cut off by the token limit {limit})"),
                None => " (it was cut off by the model's token limit)".into(),
            },
            reason => format!(" ({reason})"),
        };
        let (attempts, colon) = (record.attempts.len(), if faults.is_empty() { "" } else { ": " });
        let plural = if attempts == 1 { "" } else { "s" };
        let message = format!(
            "shapegate got no good answer for {contract:?} in {attempts} attempt{plural}{why}{colon}{faults}"
        );
        failure(
            422,
            if record.reason == Some("token-limit") { "truncated" } else { "rejected" },
            message,
        )
    }
}

/// A reply counts as buffered until the app has read it.
struct Held(Bytes, #[expect(dead_code, reason = "it is kept to be dropped")] Lease);

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
