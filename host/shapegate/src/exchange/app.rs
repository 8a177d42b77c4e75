//! The app's end of an exchange: headers that wait for the outcome, keep-alives, and the body.

use std::{
    future::poll_fn,
    io,
    pin::{Pin, pin},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use futures_util::FutureExt;
use http::{Response, response::Parts};
use hyper::body::Frame;
use tokio::time::Instant;

use crate::{
    net::{
        alarm::Alarm,
        body::{self, Body},
    },
    offload::Movable,
};

pub struct App {
    outbox: Outbox,
    /// The first reply's status and headers, until they leave.
    pub head: Option<Box<Parts>>,
    /// When a held stream must next show a sign of life, and how often after that.
    beat: Option<(Instant, Duration)>,
    alarm: Alarm,
}

/// The part on its way to the app. One task holds both ends, so neither has to wake the other.
#[derive(Clone, Default)]
struct Outbox(Arc<Mutex<Option<Part>>>);

impl Outbox {
    fn part(&self) -> MutexGuard<'_, Option<Part>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

enum Part {
    Whole(Box<Response<Body>>),
    Head(Box<Parts>),
    Data(Bytes),
    /// Breaks the connection, so that the body never looks finished.
    Abort,
}

impl App {
    pub fn drive<F>(exchange: impl FnOnce(Self) -> F) -> Driven
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let outbox = Outbox::default();
        let app = Self { outbox: outbox.clone(), head: None, beat: None, alarm: Alarm::default() };
        Driven { exchange: Some(Movable::new(exchange(app))), outbox, aborted: false }
    }

    pub fn keep_alive(&mut self, from: Instant, every: Duration) {
        self.beat = Some((from, every));
    }

    /// Waits for the upstream, and keeps a held stream alive meanwhile with what `filler` gives.
    pub async fn wait<T>(
        &mut self,
        future: impl Future<Output = T>,
        mut filler: impl FnMut() -> Bytes,
    ) -> T {
        let mut future = pin!(future);
        loop {
            let Some((at, every)) = self.beat else { return future.await };
            let alarm = &mut self.alarm;
            let done = poll_fn(|cx| {
                let now = Instant::now();
                // A steady upstream would otherwise keep the alarm from ever being looked at.
                if now < at
                    && let Poll::Ready(done) = future.as_mut().poll(cx)
                {
                    return Poll::Ready(Some(done));
                }
                alarm.poll(cx, now, at).map(|()| None)
            });
            if let Some(done) = done.await {
                return done;
            }
            self.beat = Some((Instant::now() + every, every));
            self.write(filler()).await;
        }
    }

    /// Sends a part of a stream, after the headers if they have not left.
    pub async fn write(&mut self, bytes: Bytes) {
        if bytes.is_empty() {
            return;
        }
        if let Some(head) = self.head.take() {
            self.send(Part::Head(head)).await;
        }
        if let Some((at, every)) = &mut self.beat {
            *at = Instant::now() + *every;
        }
        self.send(Part::Data(bytes)).await;
    }

    pub async fn abort(&self) {
        self.send(Part::Abort).await;
    }

    /// The whole reply, when nothing has left.
    pub async fn give(&self, response: Response<Body>) {
        self.send(Part::Whole(Box::new(response))).await;
    }

    async fn send(&self, part: Part) {
        // Whoever takes the part before it polls this future again.
        poll_fn(|_| if self.outbox.part().is_none() { Poll::Ready(()) } else { Poll::Pending })
            .await;
        *self.outbox.part() = Some(part);
    }
}

/// An exchange is never spawned, so a hang-up drops it, and with it the call to the upstream.
pub struct Driven {
    exchange: Option<Movable<()>>,
    outbox: Outbox,
    aborted: bool,
}

impl Driven {
    /// Runs the exchange until it has headers to give, and then as the response's body.
    pub async fn response(mut self) -> Response<Body> {
        match poll_fn(|cx| self.poll_part(cx)).await {
            Some(Part::Whole(response)) => *response,
            Some(Part::Head(head)) => Response::from_parts(*head, body::boxed(self)),
            _ => unreachable!("an exchange begins its reply with headers"),
        }
    }

    fn poll_part(&mut self, cx: &mut Context<'_>) -> Poll<Option<Part>> {
        self.exchange.take_if(|exchange| exchange.poll_unpin(cx).is_ready());
        match self.outbox.part().take() {
            None if self.exchange.is_some() => Poll::Pending,
            part => Poll::Ready(part),
        }
    }
}

impl hyper::body::Body for Driven {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if self.aborted {
            return Poll::Ready(Some(Err(io::ErrorKind::ConnectionAborted.into())));
        }
        match ready!(self.poll_part(cx)) {
            None => Poll::Ready(None),
            Some(Part::Data(bytes)) => Poll::Ready(Some(Ok(Frame::data(bytes)))),
            Some(_) => {
                // hyper flushes what it has only when the body pauses.
                self.aborted = true;
                cx.waker().wake_by_ref();
                Poll::Pending
            }
        }
    }
}
