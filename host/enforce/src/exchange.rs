//! One request from an app, with all its attempts, as a machine that is fed the upstream's replies.
//!
//! For each attempt, the driver sends [`Exchange::attempt`] and reports what came of it: either
//! `begin_reply`, `push` for each chunk, and `end_reply`; or `take_error`; or `take_fault`. Then it
//! calls `judge` and `reask`. When that is false, `finish` says what the app gets.

use std::collections::HashSet;

use bytes::Bytes;
use serde::de::IgnoredAny;
use shapegate_answer::Rejection;
use shapegate_dialect::{Answer, Kind, Reply};

use crate::{
    answers::{AnswerState, give_up, governing},
    attempt::Attempt,
    calls::{self, Replies},
    conclusion::{Conclusion, Ended},
    fallback,
    next::Situation,
    outcome::{Fault, Reason},
    outlet::Outlet,
    plan::Plan,
    record::{AttemptKind, Record},
    round::{Found, Round},
    settings::{Mode, OnFailure},
};

pub struct Exchange {
    pub record: Record,
    plan: Plan,
    attempt: Attempt,
    heard: Heard,
    /// One for each attempt that the upstream answered. The first is the app's envelope.
    replies: Vec<Reply>,
    answers: Vec<AnswerState>,
    /// There once the first attempt has been answered.
    outlet: Option<Outlet>,
    feedback_is_refused: bool,
}

/// What has come of the present attempt.
#[derive(Default)]
struct Heard {
    bytes: usize,
    /// Why its rest is not worth reading. With no violations, its answer is past the size limit.
    certain: Option<Rejection>,
    /// Why there is nothing to judge.
    fault: Option<Fault>,
}

/// What a chunk of a reply has led to.
#[derive(Default)]
pub struct Progress {
    /// To be sent to the app now, after the headers if they have not left.
    pub for_app: Vec<Bytes>,
    /// The attempt is certain to fail, so its rest need not be read.
    pub is_hopeless: bool,
}

impl AsMut<Record> for Exchange {
    fn as_mut(&mut self) -> &mut Record {
        &mut self.record
    }
}

impl Exchange {
    pub fn new(plan: Plan) -> Self {
        let (mut record, attempt) = (plan.record(), Attempt::first(&plan));
        tracing::debug!(
            contract = plan.selection.foremost().name.as_deref(),
            mode = plan.mode.as_str(),
            text_is_answer = plan.text.is_some(),
            told = ?attempt.told,
            "the request will be judged"
        );
        record.begin_attempt(attempt.kind, record.model.clone());
        Self {
            record,
            plan,
            attempt,
            heard: Heard::default(),
            replies: Vec::new(),
            answers: Vec::new(),
            outlet: None,
            feedback_is_refused: false,
        }
    }

    /// The attempt to make now.
    pub fn attempt(&self) -> &Attempt {
        &self.attempt
    }

    /// The reply that the app's is made from, once it has begun.
    pub fn first_reply(&self) -> Option<&Reply> {
        self.replies.first()
    }

    /// The upstream has answered with success.
    pub fn begin_reply(&mut self, status: u16, content_type: &str) {
        self.record.attempt().status = Some(status);
        self.add_reply(Reply::new(&self.attempt.request, content_type));
    }

    /// Takes more of the reply's body, decompressed.
    pub async fn push(&mut self, chunk: Bytes) -> Result<Progress, Fault> {
        let limit = self.plan.host.limits().reply_bytes;
        self.heard.bytes += chunk.len();
        if self.heard.bytes > limit {
            let cause = format!("the reply is past limits.reply_size ({limit} bytes)");
            return Err(Fault::new(Reason::ReplyLimit, cause));
        }
        let reply = self.replies.last_mut().expect("a reply has begun");
        reply.push(chunk)?;
        let mut progress = Progress::default();
        if reply.is_stream() && self.plan.mode == Mode::Enforce && self.heard.certain.is_none() {
            self.heard.certain = self.follow(&mut progress.for_app).await;
            progress.is_hopeless = self.heard.certain.is_some();
        }
        Ok(progress)
    }

    /// The reply's body has ended, or with `is_early`, is read no further because it is hopeless.
    pub fn end_reply(&mut self, is_early: bool) -> Result<(), Fault> {
        let (reply, attempt) =
            (self.replies.last_mut().expect("it has begun"), self.record.attempt());
        let closed = if is_early { Ok(()) } else { reply.close() };
        (attempt.usage, attempt.stopped_early) = (reply.usage(), is_early);
        // A reply that has ended by itself is judged whole, so that all its faults are known.
        self.heard.certain.take_if(|_| !is_early);
        Ok(closed?)
    }

    /// A whole reply at once, under status 200.
    pub async fn take_reply(&mut self, content_type: &str, body: Bytes) -> Result<(), Fault> {
        self.begin_reply(200, content_type);
        self.push(body).await?;
        self.end_reply(false)
    }

    /// The upstream has answered with an error or a redirect.
    pub fn take_error(&mut self, status: u16, body: &[u8]) {
        self.record.attempt().status = Some(status);
        let failed = Reply::from_error(&self.attempt.request, status, body);
        if let Some(reply) = failed.filter(|_| self.plan.mode == Mode::Enforce) {
            tracing::debug!(status, "the provider's error reports a bad generation");
            return self.add_reply(reply);
        }
        let is_passing = self.attempt.is_first() || matches!(status, 408 | 429 | 500..);
        let reason = if is_passing { Reason::UpstreamError } else { Reason::ReaskRefused };
        self.take_fault(Fault::new(reason, format!("the upstream answered {status}")));
    }

    /// The attempt has given nothing to judge.
    pub fn take_fault(&mut self, fault: Fault) {
        tracing::debug!(reason = fault.reason.as_str(), "the attempt gave nothing to judge");
        self.heard.fault = Some(fault);
    }

    /// Reads, mends, validates and checks each answer of the attempt that has ended.
    pub async fn judge(&mut self) {
        let status = self.record.attempt().status;
        match (&self.heard.fault, self.attempt.candidate) {
            // Calls that were judged as they ended are of no use without the rest of the reply.
            (Some(_), None) => self.answers.clear(),
            // Some providers refuse a conversation that holds a failed turn.
            (Some(_), Some(_))
                if self.attempt.kind == AttemptKind::Feedback
                    && matches!(status, Some(400 | 413 | 422)) =>
            {
                self.feedback_is_refused = true;
            }
            (Some(fault), Some(_)) => give_up(&mut self.answers, fault.reason),
            (None, None) => {
                let new = AnswerState::all_of(&self.plan, &self.replies[0], self.judged_places());
                self.judge_new(new).await;
            }
            (None, Some(candidate)) => Box::pin(self.judge_reask(candidate)).await,
        }
    }

    /// Whether there is another attempt. `may_reask` has the last word, for the limits that take a
    /// clock or other exchanges into account.
    pub fn reask(&mut self, may_reask: impl FnOnce() -> Result<(), Reason>) -> bool {
        let Some(outlet) = &mut self.outlet else { return false };
        let situation = Situation {
            plan: &self.plan,
            answers: &self.answers,
            replies: &self.replies,
            last: &self.attempt,
            attempts_made: self.record.attempts.len() as u32,
            feedback_is_refused: self.feedback_is_refused,
            sent: outlet.sent(),
        };
        let Some(next) = situation.next() else { return false };
        match next.and_then(|attempt| may_reask().map(|()| attempt)) {
            Ok(attempt) => {
                tracing::debug!(kind = ?attempt.kind, told = ?attempt.told, "it is asked again");
                outlet.restart();
                self.record.begin_attempt(attempt.kind, attempt.request.ask().model.clone());
                (self.attempt, self.heard) = (attempt, Heard::default());
                true
            }
            Err(reason) => {
                tracing::debug!(reason = reason.as_str(), "it is not asked again");
                give_up(&mut self.answers, reason);
                false
            }
        }
    }

    /// What may leave for the app now that answers have been settled. Often nothing.
    pub fn flow(&mut self) -> Bytes {
        self.outlet.as_mut().map(|outlet| outlet.flow(&self.replies[0])).unwrap_or_default()
    }

    /// Bytes that keep a held stream's connection open, and that its SDK passes over.
    pub fn keep_alive(&mut self) -> Bytes {
        self.outlet.as_mut().map(Outlet::keep_alive).unwrap_or_default()
    }

    /// Settles the answers that are still failed, and concludes the record.
    pub async fn finish(&mut self) -> Conclusion {
        if let Some(outlet) = &mut self.outlet {
            for answer in self.answers.iter_mut().filter(|answer| answer.has_failed()) {
                let first = &self.replies[0];
                Box::pin(fallback::stand_in(&self.plan, answer, first, outlet.sent())).await;
                tracing::debug!(outcome = answer.outcome.as_str(), "an answer was never good");
                outlet.settle(answer, first);
            }
        }
        let outlet = self.outlet.take();
        self.ended().conclude(outlet)
    }

    /// Concludes the record with what the answers are now, for a reply that the app has already.
    pub fn finish_observed(&mut self) {
        self.ended().count();
    }

    fn ended(&mut self) -> Ended<'_> {
        Ended {
            plan: &self.plan,
            answers: &self.answers,
            replies: &self.replies,
            record: &mut self.record,
            fault: self.heard.fault.take(),
        }
    }

    fn add_reply(&mut self, reply: Reply) {
        self.outlet.get_or_insert_with(|| Outlet::new(&self.plan, &reply));
        self.replies.push(reply);
    }

    /// Acts on what has arrived of a stream. Gives violations if it is not worth reading on.
    async fn follow(&mut self, for_app: &mut Vec<Bytes>) -> Option<Rejection> {
        let mut send = |bytes: Bytes| for_app.extend(Some(bytes).filter(|bytes| !bytes.is_empty()));
        if self.is_past_size() {
            return Some(Rejection::default());
        }
        if self.attempt.is_first() {
            send(self.flow());
            let ended = self.ended_calls();
            if !ended.is_empty() {
                Box::pin(self.judge_new(ended)).await;
                send(self.flow());
            }
        }
        let attempt = (&self.attempt, self.record.attempts.len() as u32);
        let outlet = self.outlet.as_mut()?;
        let (bytes, certain) = outlet.follow_text(&self.plan, attempt, &self.replies).await?;
        send(bytes);
        certain
    }

    /// Whether the answer that is arriving is too large, and nothing needs the rest of the reply.
    fn is_past_size(&self) -> bool {
        let (plan, limit) = (&self.plan, self.plan.host.limits().answer.answer_bytes);
        let last = self.replies.last().and_then(|reply| reply.answers().last());
        last.is_some_and(|Answer { kind, text, .. }| {
            text.len() > limit && (*kind != Kind::Text || plan.text.is_some()) && {
                let contract = governing(plan, kind).contract;
                plan.request.ask().candidates <= 1
                    && plan.enforces(&contract)
                    && contract.settings.on_failure == OnFailure::Reject
            }
        })
    }

    /// The calls that can be judged in a first reply that is still arriving.
    fn ended_calls(&self) -> Vec<AnswerState> {
        let (plan, first) = (&self.plan, &self.replies[0]);
        // Until something has left, calls wait so that the headers can carry the outcome.
        let has_begun = self.outlet.as_ref().is_some_and(|outlet| outlet.sent().headers);
        let is_alone = plan.enforced_text().is_none() && plan.request.ask().candidates <= 1;
        if !has_begun || !is_alone || first.ending(0).is_some() {
            return Vec::new();
        }
        let answers = first.answers().iter().enumerate().skip(self.judged_places());
        answers
            .filter(|(_, answer)| matches!(answer.kind, Kind::Call(_)))
            // Arguments that are not even whole JSON wait until it is known why the reply ended.
            .take_while(|(_, call)| {
                call.ended && serde_json::from_str::<IgnoredAny>(&call.text).is_ok()
            })
            .map(|(place, call)| AnswerState::new(plan, first, place, call.kind.clone()))
            .collect()
    }

    fn judged_places(&self) -> usize {
        self.answers.last().map_or(0, |answer| answer.place + 1)
    }

    async fn judge_new(&mut self, new: Vec<AnswerState>) {
        for mut answer in new {
            let found = Ok(answer.place);
            self.judge_answer(self.answers.len(), &mut answer, &found).await;
            self.settle(&answer);
            self.answers.push(answer);
        }
    }

    async fn judge_reask(&mut self, candidate: usize) {
        let (first, latest) = (&self.replies[0], &self.replies[self.replies.len() - 1]);
        let good: HashSet<_> =
            self.answers.iter().filter_map(|answer| calls::identity(answer, first)).collect();
        let replies = Replies { answers: &self.answers, first, latest };
        for (id, found) in replies.find(candidate, &self.plan.request.ask().tool_choice) {
            let mut answer = self.answers[id].clone();
            self.judge_answer(id, &mut answer, &found).await;
            // Only once it is mended can a call turn out to repeat a good one.
            if let Some((_, tool, _)) =
                calls::identity(&answer, &self.replies[0]).filter(|call| good.contains(call))
            {
                let count = self.answers.iter().filter(|other| other.kind == answer.kind).count();
                self.answers[id].violations.push(vec![calls::missing_calls(&tool, count)]);
                self.answers[id].last_place = answer.last_place;
                continue;
            }
            if let (Some(outlet), Some(latest)) = (&mut self.outlet, self.replies.last())
                && answer.outcome.is_good()
            {
                outlet.relay.adopt(answer.place, latest, answer.last_place);
            }
            self.settle(&answer);
            self.answers[id] = answer;
        }
    }

    async fn judge_answer(&mut self, id: usize, answer: &mut AnswerState, found: &Found) {
        let round = Round {
            plan: &self.plan,
            attempt: &self.attempt,
            number: self.record.attempts.len() as u32,
            reply: self.replies.last().expect("an attempt has been answered"),
            first: &self.replies[0],
            stopped_at: self.heard.certain.as_ref().filter(|it| !it.violations.is_empty()),
            sent: self.outlet.as_ref().map(Outlet::sent).unwrap_or_default(),
        };
        let judged = round.judge(id, answer, found).await;
        self.record.attempt().answers.extend(judged);
    }

    fn settle(&mut self, answer: &AnswerState) {
        if let Some(outlet) = &mut self.outlet {
            outlet.settle(answer, &self.replies[0]);
        }
    }
}
