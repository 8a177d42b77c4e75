//! One request from an app, with all its attempts, as a machine that is fed the upstream's replies.
//!
//! For each attempt, the driver sends [`Exchange::attempt`] and reports what came of it: either
//! `begin_reply`, `push` for each chunk, and `end_reply`; or `take_error`; or `take_fault`. Then it
//! calls `judge` and `reask`. When that is false, `finish` says what the app gets.

mod opinions;

use bytes::Bytes;
pub use opinions::Need;
use opinions::Panel;
use shapegate_dialect::{Reply, is_json};

use crate::{
    answers::{AnswerState, give_up},
    attempt::Attempt,
    conclusion::{Conclusion, Ended},
    fallback,
    next::Situation,
    outcome::{Fault, Reason},
    outlet::Outlet,
    plan::Plan,
    record::{AttemptKind, Record},
    replace::{Replacing, StartOver},
    round::{Round, StopCause, Stopped},
    runaway::Runaway,
    settings::Mode,
    turn::Turn,
};

pub struct Exchange {
    pub record: Record,
    plan: Plan,
    attempt: Attempt,
    heard: Heard,
    /// One for each attempt that the upstream answered.
    replies: Vec<Reply>,
    /// The index of the reply that the app's is made from. It is 0 unless the exchange starts over.
    first: usize,
    answers: Vec<AnswerState>,
    /// There once the first attempt has been answered.
    outlet: Option<Outlet>,
    feedback_is_refused: bool,
    /// There if a contract has `confirm`.
    panel: Option<Box<Panel>>,
}

/// What has come of the present attempt.
#[derive(Default)]
struct Heard {
    bytes: usize,
    runaway: Runaway,
    /// Why the rest of the reply is not worth reading.
    stopped: Option<Stopped>,
    /// The calls that have not been judged yet must wait for the reply's end.
    calls_wait: bool,
    /// Why there is nothing to judge.
    fault: Option<Fault>,
}

/// What a chunk of a reply has led to.
#[derive(Default)]
pub struct Progress {
    /// To be sent to the app now, after the headers if they have not left.
    pub for_app: Bytes,
    /// The attempt is certain to fail, so its rest need not be read.
    pub is_hopeless: bool,
}

impl Progress {
    fn send(&mut self, bytes: Bytes) {
        if self.for_app.is_empty() {
            self.for_app = bytes;
        } else if !bytes.is_empty() {
            self.for_app = [&self.for_app[..], &bytes].concat().into();
        }
    }
}

/// The present round, borrowing only the fields that judging does not change.
macro_rules! round {
    ($exchange:ident) => {
        Round {
            plan: &$exchange.plan,
            attempt: &$exchange.attempt,
            number: $exchange.record.attempts.len() as u32,
            reply: $exchange.replies.last().expect("an attempt has been answered"),
            first: &$exchange.replies[$exchange.first],
            stopped: $exchange.heard.stopped.as_ref(),
            sent: $exchange.outlet.as_ref().map(Outlet::sent).unwrap_or_default(),
        }
    };
}

impl AsMut<Record> for Exchange {
    fn as_mut(&mut self) -> &mut Record {
        &mut self.record
    }
}

impl Exchange {
    pub fn new(plan: Plan) -> Self {
        let record = plan.record();
        let exchange = Self::with_record(plan, record);
        let Self { plan, attempt, .. } = &exchange;
        tracing::debug!(
            contract = plan.selection.foremost().name.as_deref(),
            mode = plan.mode.as_str(),
            text_is_answer = plan.text.is_some(),
            told = ?attempt.told,
            "the request will be judged"
        );
        exchange
    }

    /// Goes on with a record that is begun, as that of a request that cannot be judged is.
    pub fn with_record(plan: Plan, mut record: Record) -> Self {
        let attempt = Attempt::first(&plan);
        record.begin_attempt(attempt.kind, record.model.clone());
        Self {
            record,
            plan,
            attempt,
            heard: Heard::default(),
            replies: Vec::new(),
            first: 0,
            answers: Vec::new(),
            outlet: None,
            feedback_is_refused: false,
            panel: None,
        }
    }

    /// The attempt to make now.
    pub fn attempt(&self) -> &Attempt {
        &self.attempt
    }

    /// The reply that the app's is made from, once it has begun.
    pub fn first_reply(&self) -> Option<&Reply> {
        self.replies.get(self.first)
    }

    /// About how much memory its replies and their live judging take now. Requests, schemas and the
    /// passing work of [`Self::judge`] are not in it.
    pub fn held_bytes(&self) -> usize {
        let replies = self.replies.iter().map(Reply::held_bytes).sum::<usize>();
        replies + self.outlet.as_ref().map_or(0, Outlet::held_bytes)
    }

    /// How many bytes of the present reply wait for the end of their frame, and so are not parsed yet.
    pub fn unread_bytes(&self) -> usize {
        self.replies.last().map_or(0, Reply::unread_bytes)
    }

    /// The upstream has answered with success.
    pub fn begin_reply(&mut self, status: u16, content_type: &str) {
        self.record.attempt().status = Some(status);
        self.add_reply(Reply::new(&self.attempt.request, content_type));
    }

    /// Takes more of the reply's body, decompressed.
    pub async fn push(&mut self, chunk: Bytes) -> Result<Progress, Fault> {
        let is_stream = self.hear(chunk)?.is_stream();
        let mut progress = Progress::default();
        if is_stream && self.plan.mode == Mode::Enforce && self.heard.stopped.is_none() {
            self.heard.stopped = self.follow(&mut progress).await;
            progress.is_hopeless = self.heard.stopped.is_some();
        }
        let is_first = self.first + 1 == self.replies.len();
        let relay = self.outlet.as_ref().filter(|_| is_first).map(|outlet| &outlet.relay);
        self.replies.last_mut().expect("a reply has begun").pack(relay);
        Ok(progress)
    }

    /// Like [`Self::push`], for a reply that goes to the app by another way.
    pub fn push_observed(&mut self, chunk: Bytes) -> Result<(), Fault> {
        self.hear(chunk)?.pack(None);
        Ok(())
    }

    fn hear(&mut self, chunk: Bytes) -> Result<&mut Reply, Fault> {
        let limit = self.plan.host.limits().reply_bytes;
        self.heard.bytes += chunk.len();
        if self.heard.bytes > limit {
            let cause = format!("the reply is past limits.reply_size ({limit} bytes)");
            return Err(Fault::new(Reason::ReplyLimit, cause));
        }
        let reply = self.replies.last_mut().expect("a reply has begun");
        reply.push(chunk)?;
        Ok(reply)
    }

    /// The reply's body has ended, or with `is_early`, is read no further because it is hopeless.
    pub fn end_reply(&mut self, is_early: bool) -> Result<(), Fault> {
        let (reply, attempt) =
            (self.replies.last_mut().expect("it has begun"), self.record.attempt());
        let closed = if is_early { Ok(()) } else { reply.close() };
        (attempt.tokens, attempt.stopped_early) = (reply.tokens(), is_early);
        attempt.fault = reply.has_error().then_some(Reason::UpstreamError);
        // A reply that has ended by itself is judged whole, so that all its faults are known.
        self.heard.stopped.take_if(|_| !is_early);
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
        let is_transient = self.attempt.is_first() || matches!(status, 408 | 429 | 500..);
        let reason = if is_transient { Reason::UpstreamError } else { Reason::ReaskRefused };
        self.take_fault(Fault::new(reason, format!("the upstream answered {status}")));
    }

    /// The attempt has given nothing to judge.
    pub fn take_fault(&mut self, fault: Fault) {
        tracing::debug!(reason = fault.reason.as_str(), "the attempt gave nothing to judge");
        self.record.attempt().fault = Some(fault.reason);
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
            (None, None) => self.judge_first().await,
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
            first: self.first,
            last: &self.attempt,
            attempts_made: self.record.attempts.len() as u32,
            upstream: &self.record.upstream,
            feedback_is_refused: self.feedback_is_refused,
            sent: outlet.sent(),
        };
        let Some(next) = situation.next() else { return false };
        match next.and_then(|attempt| may_reask().map(|()| attempt)) {
            Ok(attempt) => {
                tracing::debug!(kind = ?attempt.kind, told = ?attempt.told, "it is asked again");
                outlet.restart();
                self.record.begin_attempt(attempt.kind, attempt.request.ask().model.clone());
                self.record.attempt().other_upstream.clone_from(&attempt.other_upstream);
                (self.attempt, self.heard) = (attempt, Heard::default());
                self.settle(0);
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
        let first = self.replies.get(self.first);
        self.outlet
            .as_mut()
            .zip(first)
            .map(|(outlet, first)| outlet.flow(first))
            .unwrap_or_default()
    }

    /// Bytes that keep a held stream's connection open, and that its SDK passes over.
    pub fn keep_alive(&mut self) -> Bytes {
        self.outlet.as_mut().map(Outlet::keep_alive).unwrap_or_default()
    }

    /// Settles the answers that are still failed, and concludes the record.
    pub async fn finish(&mut self) -> Conclusion {
        if self.has_opinions() {
            Box::pin(self.count_votes()).await;
        }
        if let Some(outlet) = &mut self.outlet {
            for id in 0..self.answers.len() {
                if !self.answers[id].has_failed() {
                    continue;
                }
                let (first, sent) = (&self.replies[self.first], outlet.sent());
                Box::pin(fallback::stand_in(&self.plan, (&mut self.answers, id), first, sent))
                    .await;
                let outcome = self.answers[id].outcome.as_str();
                tracing::debug!(outcome, "an answer was never good");
            }
            outlet.settle_all(&mut self.answers, &mut self.replies, self.first);
            self.replies.swap(0, std::mem::take(&mut self.first));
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

    /// Acts on what has arrived of a stream. Says why if it is not worth reading on.
    async fn follow(&mut self, progress: &mut Progress) -> Option<Stopped> {
        let runaway = self.heard.runaway.check(&self.plan, &self.attempt, self.replies.last()?);
        if runaway.is_some() {
            return runaway;
        }
        if self.attempt.is_first() {
            progress.send(self.flow());
            if self.next_call().is_some() {
                Box::pin(self.follow_calls(progress)).await;
            }
        }
        let attempt = (&self.attempt, self.record.attempts.len() as u32);
        let replies = (&self.replies[self.first], self.replies.last()?);
        let (bytes, certain) =
            self.outlet.as_mut()?.follow_text(&self.plan, attempt, replies).await?;
        progress.send(bytes);
        certain.map(|(place, rejection)| Stopped { place, cause: StopCause::Certain(rejection) })
    }

    /// Sends a first reply's calls on while it is still arriving: each once it is judged, or live.
    async fn follow_calls(&mut self, progress: &mut Progress) -> Option<()> {
        while let Some(place) = self.next_call() {
            let (plan, first, outlet) = (&self.plan, &self.replies[0], self.outlet.as_mut()?);
            progress.send(outlet.follow_call(plan, (&self.attempt, 1), first, place).await);
            // Until something has left, calls wait so that the headers can carry the outcome.
            let call = &first.answers()[place];
            if !call.ended || !outlet.sent().headers || first.ending(0).is_some() {
                break;
            }
            // Broken arguments wait until it is known why the reply ended, and a call that may be
            // refused for the others waits for those.
            let found = Turn::new(plan, first, 0).call(place);
            let depends_on_others =
                plan.call_rules.one_at_a_time || plan.governing(&found.kind).contract.has_checks();
            self.heard.calls_wait = depends_on_others || !is_json(&call.text);
            if !self.heard.calls_wait {
                let (round, known) = (round!(self), self.answers.len());
                round
                    .judge_first(0, &[found], &mut self.answers, &mut self.record.attempt().answers)
                    .await;
                self.heard.calls_wait = self.answers[known].has_failed();
                self.settle(known);
                progress.send(self.flow());
            }
        }
        None
    }

    /// The place of the first call that has not been judged, unless it must wait for the end.
    fn next_call(&self) -> Option<usize> {
        let is_alone =
            self.plan.enforced_text().is_none() && self.plan.request.ask().candidates <= 1;
        let answers = self.replies[0].answers();
        (self.judged_places()..answers.len())
            .find(|place| answers[*place].kind.tool().is_some())
            .filter(|_| is_alone && !self.heard.calls_wait)
    }

    fn judged_places(&self) -> usize {
        self.answers.last().and_then(|answer| answer.place).map_or(0, |place| place + 1)
    }

    async fn judge_first(&mut self) {
        let (round, from) = (round!(self), self.judged_places());
        for candidate in round.first.candidates() {
            let found = Turn::new(&self.plan, round.first, candidate).answers(from);
            round
                .judge_first(
                    candidate,
                    &found,
                    &mut self.answers,
                    &mut self.record.attempt().answers,
                )
                .await;
        }
    }

    async fn judge_reask(&mut self, candidate: usize) {
        let (round, reply) = (round!(self), self.replies.len() - 1);
        let (answers, judged) = (&mut self.answers, &mut self.record.attempt().answers);
        if let Some(StartOver) =
            (Replacing { round, reply, candidate, answers, judged }).run().await
        {
            self.outlet = Some(Outlet::new(&self.plan, &self.replies[reply]));
            (self.first, self.answers) = (reply, Vec::new());
            self.judge_first().await;
        }
    }

    /// Lets the good answers from the id `from` on leave, while the others are still worked on.
    /// One beside an open answer waits if it can, since the model may yet change it.
    fn settle(&mut self, from: usize) {
        let Some(outlet) = &mut self.outlet else { return };
        let answers = &mut self.answers[from..];
        let open: Vec<_> =
            answers.iter().filter(|it| it.is_open()).map(|it| it.candidate).collect();
        for answer in answers.iter_mut().filter(|it| !it.is_dropped && !it.has_failed()) {
            let is_held = self.panel.is_some() && opinions::is_held(&self.plan, &answer.contract);
            let waits =
                open.contains(&answer.candidate) && outlet.sent().of(answer).text.is_empty();
            if !is_held && !waits {
                outlet.settle(answer, &self.replies, &self.replies[self.first]);
                answer.has_left |= answer.place.is_some();
            }
        }
    }
}
