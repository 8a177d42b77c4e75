//! The loop of an enforced exchange: call the upstream, have the reply judged, and obey.

use std::{pin::pin, time::Duration};

use bytes::Bytes;
use futures_util::StreamExt;
use http::{HeaderValue, Response, StatusCode, header, response::Parts};
use http_body_util::BodyExt;
use shapegate_dialect::Dialect;
use shapegate_enforce::{Conclusion, Exchange, Fault, Lane, Plan, Reason};
use tokio::time::{Instant, timeout_at};
use tracing::Instrument;

use super::{
    app::App,
    inbound::Inbound,
    opinions::Opinions,
    recorder::{Recorded, new_id},
};
use crate::{
    memory::Holding,
    net::{
        body::{self, Body, Timed},
        headers, reply,
    },
    offload::{self, Movable},
    upstream::UpstreamBody,
};

/// After a certain violation, a stream gets this long to end by itself. One that does has told
/// its usage and all its faults, and its connection can be used again.
const LAST_WORDS: Duration = Duration::from_millis(50);
/// Replies up to this size have few enough changes to be recorded on a serving thread.
const QUICK_RECORD: usize = 128 << 10;

struct Driver {
    inbound: Inbound,
    recorded: Recorded<Exchange>,
    app: App,
    /// The upstream's errors, by the index of their attempt. The app may get one in the end.
    errors: Vec<(usize, Response<Body>)>,
    opinions: Option<Box<Opinions>>,
    request_bytes: usize,
    /// How much of the first reply the app has yet to get. It is held in less until it is written.
    unsent_bytes: usize,
}

/// An error of shapegate's own takes the shape of `error_dialect`.
/// It is not `async`, since each caller's future would then keep room for a copy of the exchange.
pub fn enforce(
    inbound: Inbound,
    plan: Plan,
    error_dialect: &'static dyn Dialect,
) -> impl Future<Output = Response<Body>> {
    let (id, span) = new_id();
    let exchange = span.in_scope(|| Exchange::new(plan.with_listener(inbound.services.clone())));
    let exchange = exchange.with_opinions(fastrand::f64);
    let opinions = Opinions::of(&exchange, &inbound);
    let recorded = Recorded::new(exchange, &inbound, id);
    let driver = |app| {
        Box::new(Driver {
            inbound,
            recorded,
            app,
            errors: Vec::new(),
            request_bytes: 0,
            unsent_bytes: 0,
            opinions,
        })
    };
    App::drive(|app| driver(app).run(error_dialect).instrument(span)).response()
}

impl Driver {
    /// The whole way, for every dialect, streamed or not.
    async fn run(mut self: Box<Self>, error_dialect: &dyn Dialect) {
        if self.inbound.state.file.config.reask_budget.is_some() {
            self.inbound.services.recent.count_exchange();
        }
        self.start_opinions();
        loop {
            if let Err(fault) = self.call().await {
                self.recorded.subject.take_fault(fault);
            }
            self.recorded.stop_attempt_clock();
            self.before_going_over_all().await;
            self.recorded.subject.judge().await;
            self.before_going_over_all().await;

            if !self.recorded.subject.reask(|| self.inbound.may_ask_again(true)) {
                break;
            }
            let settled = self.recorded.subject.flow();
            self.recorded.clock.idle(self.app.write(settled)).await;
        }
        if self.opinions.is_some() {
            Box::pin(self.hear_opinions()).await;
        }
        self.make_room(self.unsent_bytes).await;
        self.before_going_over_all().await;
        let lane_for_record = Lane::by_size(self.recorded.subject.held_bytes(), QUICK_RECORD);
        let conclusion = self.recorded.subject.finish().await;
        self.conclude(conclusion, error_dialect).await;
        if self.recorded.subject.begin_side_checks() {
            let work = self.inbound.services.work.clone();
            work.spawn(Movable::new(self.check_aside().in_current_span()));
        } else {
            offload::move_to(lane_for_record).await;
        }
    }

    fn before_going_over_all(&self) -> impl Future<Output = ()> + use<> {
        let replies = self.unsent_bytes.max(self.recorded.subject.held_bytes());
        offload::before_scanning(self.request_bytes + replies)
    }

    /// When memory is full, an open exchange pauses. It is not refused.
    async fn make_room(&mut self, bytes: usize) {
        if !self.inbound.memory.try_grow(bytes) {
            let room = self.inbound.memory.grow(bytes);
            Box::pin(wait(&mut self.recorded, &mut self.app, None, room)).await;
        }
    }

    fn start_opinions(&mut self) {
        if let Some(opinions) = &mut self.opinions {
            opinions.start_early(&mut self.recorded.subject);
        }
    }

    async fn hear_opinions(&mut self) -> Option<()> {
        let opinions = self.opinions.as_mut()?;
        loop {
            let (index, call) = opinions.next(&mut self.recorded.subject).await?;
            let heard = wait(&mut self.recorded, &mut self.app, None, call).await?.ok()?;
            opinions.take(&mut self.recorded.subject, index, heard);
        }
    }

    async fn check_aside(mut self: Box<Self>) {
        if let Some(opinions) = &mut self.opinions {
            opinions.check_aside(&mut self.recorded).await;
        }
    }

    /// Sends the present attempt, and feeds the exchange with what comes of it.
    async fn call(&mut self) -> Result<(), Fault> {
        // The first request was counted when it came, and a re-ask is about as large.
        self.make_room(self.request_bytes).await;
        let attempt = self.recorded.subject.attempt();
        let (request, is_first) = (attempt.request.clone(), attempt.is_first());
        let (headers, body) = self.inbound.prepare(attempt)?;
        let target = self.inbound.target_of(&request, attempt.other_upstream.is_none());
        self.request_bytes = body::known_size(&body);

        // The first attempt takes as long as the app will wait.
        let deadline = (!is_first).then(|| self.inbound.reask_deadline());
        self.recorded.start_attempt_clock();
        let response = {
            // Pinned here, or each layer of waiting would keep room for its own copy.
            let call = pin!(self.inbound.send(target, headers, body));
            wait(&mut self.recorded, &mut self.app, deadline, call).await.ok_or_else(too_late)??
        };
        if response.status().is_success() {
            self.read(response, deadline).await
        } else {
            Box::pin(self.read_error(response, deadline)).await
        }
    }

    /// Reads a reply to its end, or until it is hopeless, and lets flow what may.
    async fn read(
        &mut self,
        response: Response<UpstreamBody>,
        mut deadline: Option<Instant>,
    ) -> Result<(), Fault> {
        let (head, incoming) = response.into_parts();
        let incoming = Timed::new(incoming, self.inbound.state.limits().upstream_silence, ());
        let mut chunks = body::decompress(incoming.into_data_stream().boxed(), &head.headers)?;
        let content_type = headers::content_type(&head.headers);
        self.recorded.subject.begin_reply(head.status.as_u16(), content_type);
        self.keep_head(head);

        let exchange = &self.recorded.subject;
        let is_first = exchange.attempt().is_first();
        // Each reply keeps its request.
        let reasks = (exchange.record.attempts.len() - 1) * self.request_bytes;
        let is_stream = exchange.first_reply().is_some_and(|first| first.is_stream());
        let mut is_hopeless = false;
        while let Some(chunk) =
            wait(&mut self.recorded, &mut self.app, deadline, chunks.next()).await
        {
            let unread = self.recorded.subject.unread_bytes();
            let Some(chunk) = chunk else {
                offload::before_scanning(unread).await;
                return self.recorded.subject.end_reply(false);
            };
            let chunk = chunk.map_err(|error| self.inbound.upstream.broken(&error))?;
            self.make_room(chunk.len()).await;
            if is_stream {
                offload::before_scanning(unread + chunk.len()).await;
            }
            self.unsent_bytes += if is_first { chunk.len() } else { 0 };
            let progress = self.recorded.subject.push(chunk).await?;
            self.unsent_bytes = self.unsent_bytes.saturating_sub(progress.for_app.len());
            self.inbound.memory.set_replies(reasks + self.recorded.subject.held_bytes());
            self.start_opinions();
            if !progress.for_app.is_empty() {
                self.recorded.clock.idle(self.app.write(progress.for_app)).await;
            }
            if progress.is_hopeless {
                (is_hopeless, deadline) = (true, Some(Instant::now() + LAST_WORDS));
            }
        }
        if is_hopeless { self.recorded.subject.end_reply(true) } else { Err(too_late()) }
    }

    /// An error may report a bad generation, which counts as a reply.
    async fn read_error(
        &mut self,
        response: Response<UpstreamBody>,
        deadline: Option<Instant>,
    ) -> Result<(), Fault> {
        let (head, incoming) = response.into_parts();
        let (limits, inbound) = (*self.inbound.state.limits(), &mut self.inbound);
        let (upstream, incoming) =
            (inbound.upstream.clone(), Timed::new(incoming, limits.upstream_silence, ()));
        let collected = body::collect(
            incoming,
            limits.answer_size,
            |bytes| {
                inbound.memory.add(bytes);
                Ok(())
            },
            |error| upstream.broken(&error),
        );
        let collected = wait(&mut self.recorded, &mut self.app, deadline, collected).await;
        let (bytes, body) = collected.ok_or_else(too_late)??.split();
        let exchange = &mut self.recorded.subject;
        exchange.take_error(head.status.as_u16(), &bytes);
        self.errors
            .push((exchange.record.attempts.len() - 1, Response::from_parts(head.clone(), body)));
        if let Some(content_type) = exchange.first_reply().map(|reply| reply.content_type()) {
            let mut head = Parts::clone(&head);
            head.status = StatusCode::OK;
            head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
            self.keep_head(head);
        }
        Ok(())
    }

    /// The first reply's status and headers are the app's.
    fn keep_head(&mut self, mut head: Parts) {
        let exchange = &self.recorded.subject;
        let Some(first) = exchange.first_reply().filter(|_| exchange.attempt().is_first()) else {
            return;
        };
        headers::forget_body(&mut head.headers);
        if first.is_stream() {
            // Local servers may close a connection just after a stream, unannounced, which is when
            // a re-ask would take it from the pool. Without TLS a new one costs little.
            self.inbound.pool.take_if(|_| self.inbound.upstream.is_plain());
            headers::detach(&mut self.inbound.headers);
            headers::detach(&mut head.headers);
            self.recorded.stamp_pending(&mut head.headers);
            let limits = self.inbound.state.limits();
            self.app.keep_alive(self.inbound.came + limits.header_wait, limits.keep_alive);
        }
        self.app.head = Some(Box::new(head));
    }

    async fn conclude(&mut self, conclusion: Conclusion, error_dialect: &dyn Dialect) {
        let mut response = match conclusion {
            Conclusion::Reply(bytes) => {
                self.inbound.memory.set_replies(bytes.len());
                let bytes = Bytes::from_owner(Held(bytes, self.inbound.memory.take()));
                let Some(head) = self.app.head.take() else { return self.app.write(bytes).await };
                Response::from_parts(*head, body::whole(bytes))
            }
            Conclusion::Data(bytes) => reply::json(bytes),
            Conclusion::Error(failure, mark) => reply::refuse(error_dialect, &failure, Some(&mark)),
            Conclusion::UpstreamError(attempt) => {
                let error = self.errors.drain(..).find(|(index, _)| *index == attempt);
                error.expect("the exchange was told of it").1
            }
            Conclusion::Raise { bytes, abort } => {
                self.app.write(bytes).await;
                if abort {
                    self.app.abort().await;
                }
                return;
            }
        };
        self.recorded.stamp(response.headers_mut());
        self.app.give(response).await;
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if let Some(opinions) = &mut self.opinions {
            opinions.dismiss(&mut self.recorded.subject);
        }
    }
}

/// Waits for the upstream, and keeps a held stream alive meanwhile. None once `deadline` has passed.
async fn wait<T>(
    Recorded { subject, clock, .. }: &mut Recorded<Exchange>,
    app: &mut App,
    deadline: Option<Instant>,
    future: impl Future<Output = T>,
) -> Option<T> {
    let limited = async {
        match deadline {
            Some(deadline) if deadline <= Instant::now() => None,
            Some(deadline) => timeout_at(deadline, future).await.ok(),
            None => Some(future.await),
        }
    };
    clock.idle(app.wait(limited, || subject.keep_alive())).await
}

pub fn too_late() -> Fault {
    Fault::new(Reason::Deadline, "limits.reask_time has passed")
}

/// A reply counts as buffered until the app has read it.
struct Held(Bytes, #[expect(dead_code, reason = "it is kept to be dropped")] Holding);

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
