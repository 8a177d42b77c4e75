//! A request's body on its way up, which can start again while no reply has come.

use std::{
    future::poll_fn,
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use h2::SendStream;
use http_body_util::BodyExt;
use hyper::body::{Body as HttpBody, Frame};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::net::body::Body;

/// Bytes that all uploads together may keep of bodies that are still arriving from their apps. A
/// body that is in memory as a whole is always kept, since that costs nothing more.
static KEEPING: Semaphore = Semaphore::const_new(16 << 20);

#[derive(Default)]
pub struct Upload {
    body: Body,
    /// All that `body` has given, unless that became too much.
    kept: Option<Kept>,
    /// The frames to give again before any more of `body`, the next one last.
    again: Vec<Frame<Bytes>>,
    /// Whether the present stream has had the body's end, or takes no more.
    is_over: bool,
}

#[derive(Default)]
struct Kept {
    frames: Vec<Frame<Bytes>>,
    permits: Vec<SemaphorePermit<'static>>,
}

impl Upload {
    pub fn new(body: Body) -> Self {
        let is_over = body.is_end_stream();
        Self {
            body: body.fuse().boxed_unsync(),
            kept: Some(Kept::default()),
            again: Vec::new(),
            is_over,
        }
    }

    /// Goes back to the start. False if that was not kept.
    pub fn rewind(&mut self) -> bool {
        let Some(kept) = &self.kept else { return false };
        self.again = kept.frames.iter().rev().map(copy).collect();
        self.is_over = self.is_end_stream();
        true
    }

    /// What is left to send once the reply has begun, when there is no going back.
    pub fn take_rest(&mut self) -> Option<Self> {
        (!self.is_over).then(|| Self { kept: None, ..std::mem::take(self) })
    }

    /// Sends on `stream` until `future` ends.
    pub async fn during<T>(
        &mut self,
        stream: &mut SendStream<Bytes>,
        future: impl Future<Output = T>,
    ) -> T {
        let sending = async {
            while !self.is_over {
                // Whoever waits for the reply is told of the stream's error.
                self.is_over = self.send_next(stream).await.unwrap_or(true);
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = sending => never,
            done = future => done,
        }
    }

    /// Whether that was the end. It may be dropped at any wait without losing a frame.
    async fn send_next(&mut self, stream: &mut SendStream<Bytes>) -> Result<bool, h2::Error> {
        match self.frame().await.map(|frame| frame.map(Frame::into_data)) {
            None => stream.send_data(Bytes::new(), true)?,
            Some(Err(_)) => {
                self.kept = None;
                stream.send_reset(h2::Reason::CANCEL);
            }
            Some(Ok(Err(frame))) => {
                stream.send_trailers(frame.into_trailers().unwrap_or_default())?
            }
            Some(Ok(Ok(data))) if self.is_end_stream() => stream.send_data(data, true)?,
            Some(Ok(Ok(data))) => {
                stream.send_data(data, false)?;
                return Ok(!has_drained(stream).await);
            }
        }
        Ok(true)
    }

    fn keep(&mut self, frame: &Frame<Bytes>) {
        let Some(kept) = &mut self.kept else { return };
        let Some(data) = frame.data_ref().filter(|_| !self.body.is_end_stream()) else {
            return kept.frames.push(copy(frame));
        };
        match u32::try_from(data.len()).ok().and_then(|size| KEEPING.try_acquire_many(size).ok()) {
            Some(permit) => {
                kept.permits.push(permit);
                // A slice would keep the whole read buffer of the app's connection.
                kept.frames.push(Frame::data(Bytes::copy_from_slice(data)));
            }
            None => self.kept = None,
        }
    }
}

/// Waits until the upstream has room for more than it was given. False if the stream ends first.
async fn has_drained(stream: &mut SendStream<Bytes>) -> bool {
    stream.reserve_capacity(1);
    while stream.capacity() == 0 {
        if !matches!(poll_fn(|cx| stream.poll_capacity(cx)).await, Some(Ok(_))) {
            return false;
        }
    }
    // While the app is slow to send more, other streams may need the room.
    stream.reserve_capacity(0);
    true
}

fn copy(frame: &Frame<Bytes>) -> Frame<Bytes> {
    match frame.data_ref() {
        Some(data) => Frame::data(data.clone()),
        None => Frame::trailers(frame.trailers_ref().cloned().unwrap_or_default()),
    }
}

impl HttpBody for Upload {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if let Some(frame) = self.again.pop() {
            return Poll::Ready(Some(Ok(frame)));
        }
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx));
        if let Some(Ok(frame)) = &frame {
            self.keep(frame);
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.again.is_empty() && self.body.is_end_stream()
    }
}
