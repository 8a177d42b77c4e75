//! Exchanges that are only observed or counted. The reply flows back as it comes, and a copy is read.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, Response, header};
use hyper::body::{Body as HttpBody, Frame, SizeHint};
use shapegate_enforce::{Exchange, Fault, Outcome, Plan, Reason, Unjudged};
use tokio::runtime::Handle;
use tracing::{Instrument, Span};

use super::{
    inbound::Inbound,
    opinions::Opinions,
    recorder::{Recorded, new_id},
    unjudged::only_attempt,
};
use crate::{
    net::{
        body::{self, Body},
        headers,
    },
    offload::{self, Movable},
};

/// Events up to this size are read as they pass, which leaves only their differences to be kept.
const SMALL_EVENT: usize = 64 << 10;

pub async fn observe(mut inbound: Inbound, plan: Plan) -> Response<Body> {
    let (id, span) = new_id();
    let exchange = span.in_scope(|| Exchange::new(plan.with_listener(inbound.services.clone())));
    let exchange = exchange.with_opinions(fastrand::f64);
    let opinions = Opinions::of(&exchange, &inbound);
    let mut recorded = Recorded::new(exchange, &inbound, id);
    let mut response = forward(&mut inbound, &mut recorded).await;
    recorded.stamp_id(response.headers_mut());
    if !response.status().is_success() {
        recorded.record().conclude(Outcome::Skipped, Some(Reason::UpstreamError));
    }
    tee(response, inbound, recorded, opinions, span)
}

/// For a request that was read but cannot be judged. The copy only tells what the reply cost.
pub async fn count(mut inbound: Inbound, why: Unjudged, plan: Plan) -> Response<Body> {
    let ((id, span), reason) = (new_id(), why.fault.reason);
    tracing::debug!(parent: &span, reason = reason.as_str(), refused = false, "it cannot be judged");
    let mut recorded = Recorded::new(Exchange::with_record(plan, why.record), &inbound, id);
    // It may have been given the contract's prompt.
    let length = recorded.subject.attempt().request.body().len();
    inbound.headers.insert(header::CONTENT_LENGTH, length.into());
    let mut response = forward(&mut inbound, &mut recorded).await;
    recorded.record().conclude(Outcome::Skipped, Some(reason));
    recorded.stamp(response.headers_mut());
    tee(response, inbound, recorded, None, span)
}

async fn forward(inbound: &mut Inbound, recorded: &mut Recorded<Exchange>) -> Response<Body> {
    let request = recorded.subject.attempt().request.clone();
    let call = inbound.forward_and_keep(body::whole(request.body()));
    only_attempt(recorded, request.dialect(), call).await
}

fn tee(
    response: Response<Body>,
    inbound: Inbound,
    mut recorded: Recorded<Exchange>,
    opinions: Option<Box<Opinions>>,
    span: Span,
) -> Response<Body> {
    if !response.status().is_success() {
        return response;
    }
    recorded.clock.rest();
    let headers = response.headers().clone();
    recorded.subject.begin_reply(response.status().as_u16(), headers::content_type(&headers));
    let copy = ReplyCopy {
        inbound,
        recorded,
        opinions,
        headers,
        chunks: Vec::new(),
        bytes: 0,
        charged: 0,
        fault: None,
    };
    response
        .map(|body| body::boxed(Tee { body, copy: Some(Box::new(copy)), has_ended: false, span }))
}

/// What has come of a reply, to be judged once the app is done with it.
struct ReplyCopy {
    inbound: Inbound,
    recorded: Recorded<Exchange>,
    opinions: Option<Box<Opinions>>,
    headers: HeaderMap,
    /// Those that have not been read yet.
    chunks: Vec<Bytes>,
    bytes: usize,
    /// The most that the exchange has held of the chunks that have been read.
    charged: usize,
    /// Why those could not be read.
    fault: Option<Fault>,
}

impl ReplyCopy {
    fn keep(&mut self, chunk: &Bytes) -> Result<(), Reason> {
        self.bytes += chunk.len();
        if self.bytes > self.inbound.state.limits().reply_size {
            return Err(Reason::ReplyLimit);
        }
        let exchange = &mut self.recorded.subject;
        let more = if self.fault.is_some() {
            0
        } else if self.chunks.is_empty()
            && exchange.unread_bytes() < SMALL_EVENT
            && !self.headers.contains_key(header::CONTENT_ENCODING)
        {
            self.fault = exchange.push_observed(chunk.clone()).err();
            let more = exchange.held_bytes().saturating_sub(self.charged);
            self.charged += more;
            more
        } else {
            // A slice would keep the connection's whole read buffer alive.
            self.chunks.push(Bytes::copy_from_slice(chunk));
            chunk.len()
        };
        if self.inbound.memory.try_add(more) { Ok(()) } else { Err(Reason::Overloaded) }
    }

    fn is_skipped(&self) -> bool {
        self.recorded.subject.record.outcome == Outcome::Skipped
    }

    /// `has_ended` is false if the app hung up first.
    async fn judge(mut self: Box<Self>, has_ended: bool) {
        match self.read().await {
            _ if self.is_skipped() => return,
            Ok(()) => self.recorded.subject.judge().await,
            Err(fault) if has_ended => self.recorded.subject.take_fault(fault),
            Err(_) => return,
        }
        self.recorded.subject.finish_observed();
        if let Some(opinions) = &mut self.opinions
            && self.recorded.subject.begin_side_checks()
        {
            Box::pin(opinions.check_aside(&mut self.recorded)).await;
        }
    }

    async fn read(&mut self) -> Result<(), Fault> {
        self.fault.take().map_or(Ok(()), Err)?;
        offload::before_scanning(self.bytes).await;
        let chunks = stream::iter(std::mem::take(&mut self.chunks)).map(Ok).boxed();
        let mut chunks = body::decompress(chunks, &self.headers)?;
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| self.inbound.upstream.broken(&error))?;
            self.inbound.memory.grow(chunk.len()).await;
            offload::before_scanning(self.recorded.subject.unread_bytes() + chunk.len()).await;
            self.recorded.subject.push_observed(chunk)?;
            self.inbound.memory.set_replies(self.recorded.subject.held_bytes());
            tokio::task::consume_budget().await;
        }
        offload::before_scanning(self.recorded.subject.unread_bytes()).await;
        self.recorded.subject.end_reply(false)
    }
}

/// Passes a body on, and keeps a copy.
struct Tee {
    body: Body,
    /// None once it has been given up.
    copy: Option<Box<ReplyCopy>>,
    has_ended: bool,
    span: Span,
}

impl HttpBody for Tee {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx));
        match (&frame, &mut self.copy) {
            (Some(Ok(frame)), Some(copy)) => {
                if let Some(Err(reason)) = frame.data_ref().map(|chunk| copy.keep(chunk)) {
                    if !copy.is_skipped() {
                        copy.recorded.record().conclude(Outcome::Skipped, Some(reason));
                    }
                    self.copy = None;
                }
            }
            // Nothing will judge it, and so find that it is not whole.
            (Some(Err(error)), Some(copy)) if copy.is_skipped() => {
                copy.recorded.subject.take_fault(copy.inbound.upstream.broken(error));
                self.copy = None;
            }
            _ => self.has_ended = true,
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// On drop, because an app may hang up at a stream's last event without waiting for the body's end.
impl Drop for Tee {
    fn drop(&mut self) {
        let (Some(mut copy), Ok(runtime)) = (self.copy.take(), Handle::try_current()) else {
            return;
        };
        copy.recorded.stop_attempt_clock();
        let work = copy.inbound.services.work.clone();
        let judging = copy.judge(self.has_ended || self.body.is_end_stream());
        work.spawn_on(Movable::new(judging.instrument(self.span.clone())), &runtime);
    }
}
