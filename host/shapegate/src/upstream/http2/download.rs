//! A reply's body on its way down.
//!
//! `h2` hands out slices of a read buffer that all of a connection's streams share. Left unread, a
//! window of small events would keep a whole buffer alive for each. So a task copies each out as
//! it comes, and the window opens again only as the copies are read.

use std::{
    future::poll_fn,
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use h2::{FlowControl, RecvStream, SendStream};
use http::{HeaderMap, Response, header};
use hyper::body::{Body as HttpBody, Frame, SizeHint};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::{connection::Slot, upload::Upload};
use crate::{
    memory::Holding,
    net::body::{self, Body},
};

enum Piece {
    Data(Bytes),
    Last(Bytes),
    Trailers(Box<HeaderMap>),
    Broken(io::Error),
}

pub struct Download {
    /// The stream's window bounds it.
    pieces: mpsc::UnboundedReceiver<Piece>,
    window: FlowControl,
    /// The bytes still to come, if the reply told its length.
    left: Option<u64>,
    has_ended: bool,
    /// With the task goes the last handle on the stream, and `h2` then cancels it.
    _copying: AbortOnDropHandle<Holding>,
    _slot: Slot,
}

impl Download {
    /// A reply may begin before its request has ended. `rest` then goes on beside it.
    pub fn begin(
        response: Response<RecvStream>,
        is_head: bool,
        slot: Slot,
        rest: Option<Upload>,
        mut outgoing: SendStream<Bytes>,
    ) -> Response<Body> {
        let length = response.headers().get(header::CONTENT_LENGTH).filter(|_| !is_head);
        let left = length.and_then(|length| length.to_str().ok()?.parse().ok());
        response.map(|mut incoming| {
            if incoming.is_end_stream() {
                return body::whole(Bytes::new());
            }
            let window = incoming.flow_control().clone();
            let (sender, pieces) = mpsc::unbounded_channel();
            let copying = copy(incoming, sender, slot.memory());
            let task = match rest {
                None => tokio::spawn(copying),
                Some(mut rest) => {
                    tokio::spawn(async move { rest.during(&mut outgoing, copying).await })
                }
            };
            let _copying = AbortOnDropHandle::new(task);
            body::boxed(Self { pieces, window, left, has_ended: false, _copying, _slot: slot })
        })
    }
}

/// `unread` counts the copies that wait, which they may do for longer than this takes.
async fn copy(
    mut incoming: RecvStream,
    pieces: mpsc::UnboundedSender<Piece>,
    mut unread: Holding,
) -> Holding {
    let broken = |error| Piece::Broken(io::Error::other(error));
    let last = loop {
        let data = poll_fn(|cx| incoming.poll_data(cx)).await;
        unread.set_replies(incoming.flow_control().used_capacity());
        match data {
            Some(Ok(data)) if incoming.is_end_stream() => break Piece::Last(data),
            Some(Ok(data)) => drop(pieces.send(Piece::Data(Bytes::copy_from_slice(&data)))),
            Some(Err(error)) => break broken(error),
            None => match incoming.trailers().await {
                Ok(Some(trailers)) => break Piece::Trailers(Box::new(trailers)),
                Ok(None) => break Piece::Last(Bytes::new()),
                Err(error) => break broken(error),
            },
        }
    };
    let _ = pieces.send(last);
    unread
}

impl HttpBody for Download {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if self.has_ended {
            return Poll::Ready(None);
        }
        // Only a worker that stops ends the task without a last piece.
        let piece = ready!(self.pieces.poll_recv(cx))
            .unwrap_or_else(|| Piece::Broken(io::ErrorKind::ConnectionAborted.into()));
        self.has_ended = !matches!(piece, Piece::Data(_));
        Poll::Ready(match piece {
            Piece::Last(data) if data.is_empty() => None,
            Piece::Data(data) | Piece::Last(data) => {
                // It fails only for more than was received.
                let _ = self.window.release_capacity(data.len());
                self.left = self.left.map(|left| left.saturating_sub(data.len() as u64));
                Some(Ok(Frame::data(data)))
            }
            Piece::Trailers(trailers) => Some(Ok(Frame::trailers(*trailers))),
            Piece::Broken(error) => Some(Err(error)),
        })
    }

    fn is_end_stream(&self) -> bool {
        self.has_ended
    }

    fn size_hint(&self) -> SizeHint {
        self.left.map_or_else(SizeHint::default, SizeHint::with_exact)
    }
}
