//! Send and read: one call to the upstream.

use std::{pin::pin, time::Duration};

use bytes::Bytes;
use futures_util::StreamExt;
use http::{HeaderMap, HeaderValue, Response, header, response::Parts};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use shapegate_answer::Violation;
use shapegate_dialect::{Failure, Flow, Malformed, Relay, Reply};
use tokio::time::{Instant, timeout_at};

use super::{App, Exchange, Next, Watch};
use crate::proxy::{
    body::{self, Watched},
    failure, headers,
};

/// After a certain violation, a stream gets this long to end by itself. One that does has told
/// its usage and all its faults, and its connection can be used again.
const LAST_WORDS: Duration = Duration::from_millis(50);

pub const UPSTREAM_ERROR: &str = "upstream-error";

/// Why an attempt gave nothing to judge.
pub enum Fault {
    /// The upstream's own error or redirect.
    Status(Box<Response<Incoming>>),
    Failure(Failure),
    /// The time for re-asks is over.
    Deadline,
}

impl Fault {
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Status(_) => UPSTREAM_ERROR,
            Self::Failure(failure) => failure.code,
            Self::Deadline => "deadline",
        }
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure)
    }
}

impl Exchange {
    pub(super) async fn send(
        &mut self,
        next: &Next,
        app: &mut App,
    ) -> Result<Response<Incoming>, Fault> {
        let mut headers = self.edited_headers();
        // Decompressing would cost more than the bytes do. A compressed reply is read all the same.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if next.candidate.is_some() {
            // It stands for the first request's body.
            headers.remove("idempotency-key");
        }
        let body = next.request.body();
        self.inbound.hold(body.len())?;

        self.recorder.begin_attempt(next.kind, &next.request.ask().model);
        let deadline = self.deadline(next);
        // Pinned here, or each layer of waiting would keep room for its own copy.
        let call = pin!(self.inbound.send(next.request.target(), headers, body::whole(body)));
        let response =
            self.recorder.idle(app.wait(until(deadline, call))).await.ok_or(Fault::Deadline)??;
        self.recorder.attempt().status = Some(response.status().as_u16());
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(Fault::Status(Box::new(response)))
        }
    }

    /// The app's headers, for a body that may differ from the app's.
    pub(super) fn edited_headers(&self) -> HeaderMap {
        let mut headers = self.inbound.headers.clone();
        headers::forget_body(&mut headers);
        headers.remove(header::EXPECT);
        headers
    }

    /// Reads a reply to its end, letting flow what may. Returns the violations at which it stopped
    /// early, if it did.
    pub(super) async fn read(
        &mut self,
        next: &Next,
        response: Response<Incoming>,
        app: &mut App,
    ) -> Result<Option<Vec<Violation>>, Fault> {
        let (head, incoming) = response.into_parts();
        let incoming = Watched::new(incoming, self.inbound.state.limits().upstream_silence, ());
        let mut chunks = body::decompress(incoming.into_data_stream().boxed(), &head.headers)?;
        self.replies.push(Reply::new(&next.request, content_type(&head.headers)));
        if next.candidate.is_none() {
            self.prepare_reply(head, app);
        }

        let (mut size, mut deadline, mut certain) = (0, self.deadline(next), None);
        while let Some(chunk) = self.recorder.idle(app.wait(until(deadline, chunks.next()))).await {
            let Some(chunk) = chunk else {
                self.close_reply()?;
                return Ok(None);
            };
            let chunk = chunk.map_err(|error| self.inbound.upstream.broken(&error))?;
            self.take_chunk(chunk, &mut size)?;
            if self.latest().is_stream() && certain.is_none() {
                certain = self.follow(next, app).await;
                if certain.is_some() {
                    deadline = Some(Instant::now() + LAST_WORDS);
                }
            }
        }
        let violations = certain.ok_or(Fault::Deadline)?;
        let usage = self.latest().usage();
        self.recorder.end_attempt(usage).stopped_early = true;
        Ok(Some(violations))
    }

    /// Adds to the latest reply, of which `size` bytes have come.
    pub(super) fn take_chunk(&mut self, chunk: Bytes, size: &mut usize) -> Result<(), Failure> {
        let limit = self.inbound.state.limits().reply_size;
        *size += chunk.len();
        if *size > limit {
            return Err(failure(
                422,
                "reply-limit",
                format!("the reply is past limits.reply_size ({limit} bytes)"),
            ));
        }
        self.inbound.hold(chunk.len())?;
        self.replies.last_mut().expect("a reply is being read").push(chunk).map_err(bad_reply)
    }

    pub(super) fn close_reply(&mut self) -> Result<(), Failure> {
        let reply = self.replies.last_mut().expect("a reply is being read");
        let closed = reply.close().map_err(bad_reply);
        self.recorder.end_attempt(reply.usage());
        closed
    }

    pub(super) fn latest(&self) -> &Reply {
        self.replies.last().expect("an attempt has been answered")
    }

    fn prepare_reply(&mut self, mut head: Parts, app: &mut App) {
        let first = &self.replies[0];
        let text = self.plan.enforced_text();
        headers::forget_body(&mut head.headers);
        if first.is_stream() {
            self.watch = text.and_then(|binding| Watch::new(binding, self.request.ask()));
            self.inbound.note_stream();
            headers::detach(&mut self.inbound.headers);
            headers::detach(&mut head.headers);
            self.recorder.stamp_pending(&mut head.headers);
            let limits = self.inbound.state.limits();
            app.keep_alive(self.recorder.came + limits.header_wait, limits.keep_alive);
        }
        let flow = match (&self.watch, text) {
            (Some(watch), _) if watch.is_live() => Flow::Live,
            (_, None) if first.is_stream() => Flow::Prose,
            _ => Flow::Hold,
        };
        app.relay = Some(Relay::new(first, flow));
        app.head = Some(Box::new(head));
    }

    /// The first attempt takes as long as the app will wait.
    pub(super) fn deadline(&self, next: &Next) -> Option<Instant> {
        next.candidate.map(|_| self.recorder.came + self.inbound.state.limits().reask_time)
    }
}

pub fn content_type(headers: &HeaderMap) -> &str {
    headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn bad_reply(error: Malformed) -> Failure {
    failure(502, "bad-reply", format!("the upstream's reply cannot be read: {error}"))
}

async fn until<T>(deadline: Option<Instant>, future: impl Future<Output = T>) -> Option<T> {
    match deadline {
        Some(deadline) if deadline <= Instant::now() => None,
        Some(deadline) => timeout_at(deadline, future).await.ok(),
        None => Some(future.await),
    }
}
