//! HTTP bodies: timing them, collecting them and decompressing them.

use std::{
    error::Error,
    io,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use async_compression::tokio::bufread::{BrotliDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::{HeaderMap, header};
use http_body_util::{BodyExt, BodyStream, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::body::{Body as HttpBody, Frame, Incoming, SizeHint};
use shapegate_enforce::{Fault, Reason};
use tokio::time::Instant;
use tokio_util::io::{ReaderStream, StreamReader};
use tower::BoxError;

use super::alarm::Alarm;

use crate::offload;

pub type Body = UnsyncBoxBody<Bytes, io::Error>;
pub type Chunks = Pin<Box<dyn Stream<Item = io::Result<Bytes>> + Send>>;

pub fn boxed(body: impl HttpBody<Data = Bytes, Error = io::Error> + Send + 'static) -> Body {
    body.boxed_unsync()
}

pub fn whole(bytes: Bytes) -> Body {
    boxed(Full::new(bytes).map_err(|never| match never {}))
}

pub fn known_size(body: &Body) -> usize {
    body.size_hint().lower() as usize
}

/// A body that fails with `TimedOut` after too long a silence, and keeps `K` until it is dropped.
pub struct Timed<K, B = Incoming> {
    body: B,
    silence: Duration,
    /// Set only while waiting, so a body that has already arrived costs no timer.
    waiting_since: Option<Instant>,
    alarm: Alarm,
    _kept: K,
}

impl<K, B> Timed<K, B> {
    pub fn new(body: B, silence: Duration, kept: K) -> Self {
        Self { body, silence, waiting_since: None, alarm: Alarm::default(), _kept: kept }
    }
}

impl<K: Unpin, B> HttpBody for Timed<K, B>
where
    B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Unpin,
{
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let this = self.get_mut();
        if let Poll::Ready(frame) = Pin::new(&mut this.body).poll_frame(cx) {
            this.waiting_since = None;
            return Poll::Ready(frame.map(|frame| frame.map_err(io::Error::other)));
        }
        let now = Instant::now();
        let Some(deadline) = this.waiting_since.get_or_insert(now).checked_add(this.silence) else {
            return Poll::Pending;
        };
        ready!(this.alarm.poll(cx, now, deadline));
        Poll::Ready(Some(Err(io::ErrorKind::TimedOut.into())))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

pub enum Collected {
    Whole(Bytes),
    /// Past the limit on inspection. It is still the whole body, to be forwarded.
    TooLarge(Body),
}

impl Collected {
    /// The bytes that can be looked at, which are none past the limit, and the body to send on.
    pub fn split(self) -> (Bytes, Body) {
        match self {
            Self::Whole(bytes) => (bytes.clone(), whole(bytes)),
            Self::TooLarge(body) => (Bytes::new(), body),
        }
    }
}

/// `hold` accounts for each chunk's bytes, and `broken` says what an error in the body means.
pub async fn collect<E>(
    mut body: impl HttpBody<Data = Bytes, Error = io::Error> + Send + Unpin + 'static,
    limit: usize,
    mut hold: impl FnMut(usize) -> Result<(), E>,
    broken: impl Fn(io::Error) -> E,
) -> Result<Collected, E> {
    let (mut chunks, mut size) = (Vec::<Bytes>::new(), 0);
    while size + body.size_hint().lower() <= limit as u64 {
        let frame = if body.is_end_stream() { None } else { body.frame().await };
        let Some(frame) = frame else {
            // Joining is the first of several passes over it, which the caller goes on to make.
            offload::before_scanning(size as usize).await;
            return Ok(Collected::Whole(chunks.concat().into()));
        };
        if let Ok(chunk) = frame.map_err(&broken)?.into_data() {
            hold(chunk.len())?;
            size += chunk.len() as u64;
            chunks.push(chunk);
        }
    }
    let read = stream::iter(chunks).map(|chunk| Ok(Frame::data(chunk)));
    Ok(Collected::TooLarge(boxed(StreamBody::new(read.chain(BodyStream::new(body))))))
}

/// Decompresses a piece at a time, so that the reader can stop a bomb.
pub fn decompress(mut chunks: Chunks, headers: &HeaderMap) -> Result<Chunks, Fault> {
    let codings = headers.get_all(header::CONTENT_ENCODING).iter();
    for coding in codings.flat_map(|value| value.as_bytes().split(|byte| *byte == b',')).rev() {
        chunks = match &*coding.trim_ascii().to_ascii_lowercase() {
            b"" | b"identity" => chunks,
            b"gzip" | b"x-gzip" => {
                let mut decoder = GzipDecoder::new(StreamReader::new(chunks));
                decoder.multiple_members(true);
                ReaderStream::new(decoder).boxed()
            }
            b"deflate" => ReaderStream::new(ZlibDecoder::new(StreamReader::new(chunks))).boxed(),
            b"br" => ReaderStream::new(BrotliDecoder::new(StreamReader::new(chunks))).boxed(),
            b"zstd" => ReaderStream::new(ZstdDecoder::new(StreamReader::new(chunks))).boxed(),
            _ => {
                let cause = "the upstream's reply has an unknown content encoding";
                return Err(Fault::new(Reason::BadReply, cause));
            }
        };
    }
    Ok(chunks)
}

/// An error with its causes, which hyper's own text leaves out.
pub fn causes(error: &(dyn Error + 'static)) -> String {
    let mut chain: Vec<_> = anyhow::Chain::new(error).map(ToString::to_string).collect();
    chain.dedup();
    chain.join(": ")
}
