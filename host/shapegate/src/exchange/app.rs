//! The app's end of an exchange: headers that wait for the outcome, keep-alives, and the body.

use std::{
    future::poll_fn,
    io,
    pin::{Pin, pin},
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Response, response::Parts};
use hyper::body::Frame;
use tokio::{
    sync::mpsc,
    time::{Instant, timeout_at},
};

use crate::net::body::{self, Body};

pub struct App {
    parts: mpsc::Sender<Part>,
    /// The first reply's status and headers, until they leave.
    pub head: Option<Box<Parts>>,
    /// When a held stream must next show a sign of life, and how often after that.
    beat: Option<(Instant, Duration)>,
}

enum Part {
    Whole(Box<Response<Body>>),
    Head(Box<Parts>),
    Data(Bytes),
    /// Breaks the connection, so that the body never looks finished.
    Abort,
}

impl App {
    /// Runs an exchange until it has headers to give, and then as the response's body. It is never
    /// spawned, so a hang-up drops it, and with it the call to the upstream.
    pub async fn respond<F>(exchange: impl FnOnce(Self) -> F) -> Response<Body>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let (sender, parts) = mpsc::channel(2);
        let app = Self { parts: sender, head: None, beat: None };
        let mut driven = Driven { exchange: Some(Box::pin(exchange(app))), parts, aborted: false };
        match poll_fn(|cx| driven.poll_part(cx)).await {
            Some(Part::Whole(response)) => *response,
            Some(Part::Head(head)) => Response::from_parts(*head, body::boxed(driven)),
            _ => unreachable!("an exchange begins its reply with headers"),
        }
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
            // A steady upstream would otherwise keep the timer from ever being looked at.
            if Instant::now() < at
                && let Ok(done) = timeout_at(at, &mut future).await
            {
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
        // The receiver owns this future, so it cannot be gone.
        let _ = self.parts.send(part).await;
    }
}

struct Driven {
    exchange: Option<BoxFuture<'static, ()>>,
    parts: mpsc::Receiver<Part>,
    aborted: bool,
}

impl Driven {
    fn poll_part(&mut self, cx: &mut Context<'_>) -> Poll<Option<Part>> {
        loop {
            if let Ok(part) = self.parts.try_recv() {
                return Poll::Ready(Some(part));
            }
            let Some(exchange) = &mut self.exchange else { return Poll::Ready(None) };
            match exchange.as_mut().poll(cx) {
                Poll::Ready(()) => self.exchange = None,
                Poll::Pending if self.parts.is_empty() => return Poll::Pending,
                Poll::Pending => {}
            }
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
