//! Exchanges whose reply flows back as it comes: those that are skipped, and those observed.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, Response};
use hyper::body::{Body as HttpBody, Frame, SizeHint};
use shapegate_dialect::{Ask, Dialect, Failure, Reply};
use tokio::runtime::Handle;

use super::{
    Exchange, Next, Plan, Recorder,
    attempt::{UPSTREAM_ERROR, content_type},
    mark::Mark,
    plan::{FRAGMENT, NO_ANSWER},
};
use crate::{
    proxy::{self, Body, Inbound, body, failure},
    state::Unbound,
    telemetry::{AttemptKind, Outcome},
};

/// A request whose body could not be inspected.
pub async fn unread(
    inbound: Inbound,
    dialect: &'static dyn Dialect,
    body: Body,
    why: Unbound,
) -> Response<Body> {
    let plan = Plan::under(inbound.named.clone().unwrap_or_else(|| inbound.state.defaults.clone()));
    let recorder = Recorder::new(&inbound, dialect, &Ask::default(), &plan);
    skip(inbound, dialect, recorder, body, &why, plan.is_strict(&plan.contract)).await
}

async fn skip(
    inbound: Inbound,
    dialect: &'static dyn Dialect,
    mut recorder: Recorder,
    body: Body,
    why: &Unbound,
    strict: bool,
) -> Response<Body> {
    let mut response = if strict {
        recorder.conclude(Outcome::Rejected, Some(why.reason));
        let contract = &recorder.record().contract;
        let failure = failure(
            422,
            why.reason,
            format!("shapegate cannot enforce {contract:?}: {}", why.cause),
        );
        proxy::refuse(dialect, &failure, Some(&Mark::new(recorder.record(), &[], 0).to_raw()))
    } else {
        let response = call(&mut recorder, dialect, inbound.forward(body)).await;
        recorder.conclude(Outcome::Skipped, Some(why.reason));
        response
    };
    recorder.stamp(response.headers_mut());
    response
}

/// Makes the one attempt of an exchange that is not enforced.
async fn call(
    recorder: &mut Recorder,
    dialect: &dyn Dialect,
    call: impl Future<Output = Result<Response<Body>, Failure>>,
) -> Response<Body> {
    recorder.begin_attempt(AttemptKind::First, &recorder.record().model.clone());
    let response = recorder.idle(call).await;
    recorder.attempt().status = response.as_ref().ok().map(|response| response.status().as_u16());
    response.unwrap_or_else(|failure| proxy::refuse(dialect, &failure, None))
}

impl Exchange {
    pub(super) async fn skip(mut self: Box<Self>) -> Response<Body> {
        let why = self.plan.unjudgeable.take().expect("only such exchanges are skipped");
        // Where no answer is asked for, a contract has none to enforce.
        let strict = self.plan.is_strict(&self.plan.contract) && why.reason != NO_ANSWER;
        let mut request = self.request.clone();
        // The rest of an answer must be asked for as its start was.
        if why.reason == FRAGMENT && self.plan.enforced_text().is_some() {
            request = Some(self.instruct()).filter(|sent| !sent.hides_tool()).unwrap_or(request);
            self.inbound.headers = self.edited_headers();
        }
        skip(
            self.inbound,
            request.dialect(),
            self.recorder,
            body::whole(request.body()),
            &why,
            strict,
        )
        .await
    }

    pub(super) async fn observe(mut self: Box<Self>) -> Response<Body> {
        let inbound = &mut self.inbound;
        let (headers, body) =
            (std::mem::take(&mut inbound.headers), body::whole(self.request.body()));
        let forwarded = async {
            let response = inbound.send(&inbound.target, headers, body).await?;
            Ok(inbound.flow(response))
        };
        let mut response = call(&mut self.recorder, self.request.dialect(), forwarded).await;
        self.recorder.stamp_id(response.headers_mut());
        if !response.status().is_success() {
            self.recorder.conclude(Outcome::Skipped, Some(UPSTREAM_ERROR));
            return response;
        }
        self.recorder.rest();
        let headers = response.headers().clone();
        response.map(|body| {
            body::boxed(Tee {
                body,
                headers,
                chunks: Vec::new(),
                size: 0,
                ended: false,
                exchange: Some(self),
            })
        })
    }

    /// `ended` is false if the app hung up first.
    async fn judge_on_the_side(
        mut self: Box<Self>,
        headers: HeaderMap,
        chunks: Vec<Bytes>,
        ended: bool,
    ) {
        self.replies.push(Reply::new(&self.request, content_type(&headers)));
        drop(self.inbound.buffered.take());
        let read = async {
            let (mut chunks, mut size) =
                (body::decompress(stream::iter(chunks).map(Ok).boxed(), &headers)?, 0);
            while let Some(chunk) = chunks.next().await {
                self.take_chunk(
                    chunk.map_err(|error| self.inbound.upstream.broken(&error))?,
                    &mut size,
                )?;
                tokio::task::consume_budget().await;
            }
            self.close_reply()
        };
        match read.await {
            Ok(()) => {
                self.judge(&Next::first(&self.request), None).await;
                self.conclude();
            }
            Err(failure) if ended => self.recorder.conclude(Outcome::Skipped, Some(failure.code)),
            Err(_) => {}
        }
    }
}

/// Passes a body on, and has a copy judged once the app is done with it.
struct Tee {
    body: Body,
    headers: HeaderMap,
    chunks: Vec<Bytes>,
    size: usize,
    ended: bool,
    /// None once the copy has been given up.
    exchange: Option<Box<Exchange>>,
}

impl Tee {
    fn keep(&mut self, chunk: &Bytes) {
        let Some(exchange) = &mut self.exchange else { return };
        self.size += chunk.len();
        let reason = if self.size > exchange.inbound.state.limits().reply_size {
            "reply-limit"
        } else if !exchange.inbound.buffered.grow(chunk.len()) {
            "overloaded"
        } else {
            // A slice would keep the connection's whole read buffer alive.
            return self.chunks.push(Bytes::copy_from_slice(chunk));
        };
        exchange.recorder.conclude(Outcome::Skipped, Some(reason));
        (self.exchange, self.chunks) = (None, Vec::new());
    }
}

impl HttpBody for Tee {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx));
        match &frame {
            Some(Ok(frame)) => frame.data_ref().into_iter().for_each(|chunk| self.keep(chunk)),
            _ => self.ended = true,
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
        let (Some(mut exchange), Ok(runtime)) = (self.exchange.take(), Handle::try_current())
        else {
            return;
        };
        exchange.recorder.stop_attempt_clock();
        let (headers, chunks) =
            (std::mem::take(&mut self.headers), std::mem::take(&mut self.chunks));
        let work = exchange.inbound.gate.work.clone();
        work.spawn_on(
            exchange.judge_on_the_side(headers, chunks, self.ended || self.body.is_end_stream()),
            &runtime,
        );
    }
}
