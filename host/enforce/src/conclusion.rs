//! An exchange's outcome, and what the app gets for it.

use bytes::Bytes;
use serde::Serialize;
use serde_json::value::RawValue;
use shapegate_dialect::{Failure, Reply};

use crate::{
    answers::AnswerState,
    mark::Mark,
    outcome::{Fault, Outcome, Reason},
    outlet::Outlet,
    plan::Plan,
    record::Record,
    settings::Mode,
};

/// What the app gets.
pub enum Conclusion {
    /// The first reply's body, or all of it that has not left.
    Reply(Bytes),
    /// The answer and its mark, for a caller who gets the answer alone.
    Data(Bytes),
    /// An error of shapegate's own, with its mark. Nothing has left.
    Error(Failure, Box<RawValue>),
    /// The error that the upstream gave to the attempt with this index, as it came.
    UpstreamError(usize),
    /// Ends a stream that has begun so that the SDK raises. With `abort`, the connection must be
    /// broken afterwards, because no event does that.
    Raise { bytes: Bytes, abort: bool },
}

/// An exchange that has had its last attempt.
pub(crate) struct Ended<'a> {
    pub plan: &'a Plan,
    pub answers: &'a [AnswerState],
    pub replies: &'a [Reply],
    pub record: &'a mut Record,
    /// Why the last attempt gave nothing to judge.
    pub fault: Option<Fault>,
}

impl Ended<'_> {
    /// Puts the outcome in the record. It is the worst among the answers.
    pub fn count(&mut self) {
        let (plan, record) = (self.plan, &mut *self.record);
        let Some(worst) = self.answers.iter().rev().max_by_key(|answer| answer.outcome) else {
            let has_error = self.replies.first().is_some_and(Reply::has_error);
            let nothing = if has_error { Reason::UpstreamError } else { Reason::NoAnswer };
            let reason = self.fault.as_ref().map_or(nothing, |fault| fault.reason);
            let is_refused = reason == Reason::ReplyLimit && plan.mode == Mode::Enforce;
            let outcome = if is_refused { Outcome::Rejected } else { Outcome::Skipped };
            return record.conclude(outcome, Some(reason));
        };
        let named = plan.selection.named();
        let is_unused = |name| self.answers.iter().all(|answer| answer.contract.name != name);
        // A good outcome under a contract's name would claim that the contract was met.
        if let Some(named) = named.filter(|named| named.schema.is_some() || named.tool().is_some())
            && worst.outcome.is_good()
            && is_unused(named.name.clone())
        {
            record.count_under(named);
            return record.conclude(Outcome::Skipped, Some(Reason::ContractUnused));
        }
        match &worst.binding {
            Some(binding) => record.count_under_binding(binding),
            None => record.count_under(&worst.contract),
        }
        record.conclude(worst.outcome, worst.reason);
        let is_callers = plan.overrides.as_ref().is_some_and(|caller| caller.fallback.is_some());
        if worst.outcome == Outcome::Degraded && (!is_callers || worst.contract.settings.capture) {
            record.fallback.clone_from(&worst.replacement);
        }
        if !plan.enforces(&worst.contract) {
            record.observed = Some(worst.observed.unwrap_or(worst.outcome));
        }
    }

    /// `outlet` is there if the first attempt was answered.
    pub fn conclude(mut self, outlet: Option<Outlet>) -> Conclusion {
        self.count();
        let sent = outlet.as_ref().map(Outlet::sent).unwrap_or_default();
        let (has_begun, is_half_sent) = (sent.headers, !sent.text.is_empty());
        let skipped = self.answers.iter().find(|answer| answer.outcome == Outcome::Skipped);
        // Half a live answer, or none for a caller who gets nothing else, is no reply.
        if let Some(skipped) = skipped.filter(|_| is_half_sent || self.plan.overrides.is_some()) {
            let is_upstreams = skipped.reason.is_some_and(Reason::is_transient);
            let outcome = if is_upstreams { Outcome::Skipped } else { Outcome::Rejected };
            self.record.conclude(outcome, skipped.reason);
            return self.refuse(outlet.filter(|_| has_begun));
        }
        let is_unanswered =
            self.answers.is_empty() && (self.fault.is_some() || self.plan.overrides.is_some());
        // Apps recover from a provider's own error about a bad generation, so they get that.
        let is_unmended = self.record.attempts[0].status.is_some_and(|status| status >= 300)
            && self.answers.iter().any(|answer| answer.replacement.is_none() && !answer.is_dropped);
        match outlet {
            Some(_) if is_unmended && !has_begun => Conclusion::UpstreamError(0),
            Some(outlet) if !self.record.outcome.is_refusal() && !is_unanswered => {
                self.deliver(outlet)
            }
            outlet => self.refuse(outlet.filter(|_| has_begun)),
        }
    }

    fn deliver(&self, outlet: Outlet) -> Conclusion {
        #[derive(Serialize)]
        struct Data<'a> {
            data: &'a RawValue,
            #[serde(flatten)]
            mark: Mark<'a>,
        }
        let (first, later) = self.replies.split_first().expect("an outlet has a first reply");
        if self.plan.overrides.is_some() {
            let data =
                serde_json::from_str(self.answers[0].delivered(first)).expect("it was judged");
            let body = serde_json::to_vec(&Data { data, mark: self.mark() });
            return Conclusion::Data(body.expect("it is plain data").into());
        }
        let is_untouched =
            |answer: &AnswerState| matches!(answer.outcome, Outcome::Valid | Outcome::Skipped);
        let is_marked =
            outlet.sent().headers || !later.is_empty() || !self.answers.iter().all(is_untouched);
        let mark = is_marked.then(|| self.mark().to_raw());
        Conclusion::Reply(outlet.relay.finish(first, later, mark.as_deref()))
    }

    /// `begun` is the outlet, if something has left through it.
    fn refuse(&self, begun: Option<Outlet>) -> Conclusion {
        let (failure, mark) = (self.failure(), self.mark().to_raw());
        if let Some(outlet) = begun {
            let (bytes, abort) = outlet.relay.fail(&self.replies[0], &failure, Some(&mark));
            return Conclusion::Raise { bytes, abort };
        }
        // The app's SDK knows how to wait and retry on what the provider said.
        let last = self.record.attempts.len().saturating_sub(1);
        match self.upstream_status() {
            Some(_) => Conclusion::UpstreamError(last),
            None => Conclusion::Error(failure, mark),
        }
    }

    /// The status of the upstream's own error, if that is why the exchange has failed.
    fn upstream_status(&self) -> Option<u16> {
        // Another upstream's error is the operator's business, and may quote their key.
        let status = self.record.attempts.last().filter(|it| it.other_upstream.is_none())?.status?;
        let is_cause = self.record.reason == Some(Reason::UpstreamError) && self.fault.is_some();
        (is_cause && status >= 300).then_some(status)
    }

    fn failure(&self) -> Failure {
        let Record { contract, attempts, reason, .. } = &*self.record;
        let reason = reason.unwrap_or(Reason::Attempts);
        let fault = self.fault.as_ref().filter(|fault| fault.reason == reason);
        let (status, violations) =
            (self.upstream_status().unwrap_or(reason.status()), self.mark().described());
        if let Some(fault) = fault.filter(|_| self.answers.is_empty()) {
            return fault.clone().into();
        }
        if reason == Reason::PluginFailed {
            let cause =
                format!("shapegate could not judge the answer for {contract:?}: {violations}");
            return Fault::new(reason, cause).into();
        }
        let why = match (reason, &self.plan.request.ask().token_limit, fault) {
            (Reason::Attempts | Reason::Unconfirmed, ..) => String::new(),
            (Reason::TokenLimit, Some((key, limit)), _) => {
                format!(" (it was cut off by the token limit {key} = {limit})")
            }
            (Reason::TokenLimit, None, _) => " (it was cut off by the model's token limit)".into(),
            (_, _, Some(fault)) => format!(" ({}: {})", reason.as_str(), fault.cause),
            _ => format!(" ({})", reason.as_str()),
        };
        let (count, colon) = (attempts.len(), if violations.is_empty() { "" } else { ": " });
        let plural = if count == 1 { "" } else { "s" };
        let message = format!(
            "shapegate got no good answer for {contract:?} in {count} attempt{plural}{why}{colon}{violations}"
        );
        let code = match reason {
            Reason::TokenLimit => "truncated",
            _ if reason.is_transient() => reason.as_str(),
            _ => "rejected",
        };
        Failure { status, code, message }
    }

    fn mark(&self) -> Mark<'_> {
        Mark::new(self.record, self.answers, self.plan.host.limits().answer.violations)
    }
}
