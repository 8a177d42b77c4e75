//! HTTP/2 connections to an upstream, as many as its calls need.
//!
//! This is built on the crate `h2`. hyper's client keeps one connection to a host, and does not
//! tell how many streams are open on it or let a reader choose when a window opens again.

mod connection;
mod download;
mod upload;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
use connection::{Connection, MOST_STREAMS, Phase, Slot};
use download::Download;
use h2::client::SendRequest;
use http::{Method, Request, Response, Version, header, request::Parts};
use hyper::body::Body as _;
use parking_lot::Mutex;
use tokio::time::sleep;
use upload::Upload;

use super::{dialer::Dialer, http1};
use crate::net::body::{self, Body};

/// A call that is turned away as the first of a new connection waits this long, each time in turn,
/// and then fails. Any other only came too late for its connection, and goes again at once.
const PAUSES_MS: [u64; 4] = [0, 50, 200, 750];
const MOST_RESENDS: usize = 100;

pub type Cause = Arc<dyn std::error::Error + Send + Sync>;

pub enum Error {
    Connect(Cause),
    Call(Cause),
}

pub enum Sent {
    Answered(Response<Body>),
    /// The upstream speaks only HTTP/1.1, so the request is handed back.
    NeedsHttp1(Request<Body>),
}

enum Miss {
    Failed(Error),
    /// The upstream is certain not to have processed the request.
    TurnedAway {
        cause: Cause,
        was_first: bool,
    },
    NeedsHttp1,
}

pub struct Pool {
    dialer: Arc<Dialer>,
    http1: Arc<http1::Pool>,
    /// `limits.buffered`.
    buffered: usize,
    /// The oldest is filled first, so that those which a burst opened fall idle and close.
    connections: Mutex<Vec<Arc<Connection>>>,
    /// The upstream's last word on streams per connection, which a new one is expected to repeat.
    expected_limit: AtomicUsize,
    is_declined: AtomicBool,
}

impl Pool {
    pub fn new(dialer: Arc<Dialer>, http1: Arc<http1::Pool>, buffered: usize) -> Self {
        Self {
            dialer,
            http1,
            buffered,
            connections: Mutex::default(),
            expected_limit: AtomicUsize::new(MOST_STREAMS),
            is_declined: AtomicBool::new(false),
        }
    }

    /// Whether the upstream has chosen HTTP/1.1.
    pub fn is_declined(&self) -> bool {
        self.is_declined.load(Relaxed)
    }

    /// Sends the request again only when RFC 9113, 8.7 says that it was not processed.
    pub async fn send(&self, request: Request<Body>) -> Result<Sent, Error> {
        let (mut head, body) = request.into_parts();
        let takes_body = matches!(head.method, Method::POST | Method::PUT | Method::PATCH);
        if let Some(length) = body.size_hint().exact().filter(|length| *length > 0 || takes_body) {
            head.headers.entry(header::CONTENT_LENGTH).or_insert(length.into());
        }
        let (mut upload, mut pauses, mut resends) = (Upload::new(body), PAUSES_MS.iter(), 0);
        loop {
            let (cause, was_first) = match self.send_once(&head, &mut upload).await {
                Ok(response) => return Ok(Sent::Answered(response)),
                Err(Miss::Failed(error)) => return Err(error),
                Err(Miss::NeedsHttp1) => {
                    return Ok(Sent::NeedsHttp1(Request::from_parts(head, body::boxed(upload))));
                }
                Err(Miss::TurnedAway { cause, was_first }) => (cause, was_first),
            };
            resends += 1;
            match if was_first { pauses.next() } else { Some(&0) } {
                Some(&pause) if resends <= MOST_RESENDS && upload.rewind() => {
                    tracing::debug!(%cause, "the upstream did not take the call, so it goes again");
                    sleep(Duration::from_millis(pause)).await;
                }
                _ => return Err(Error::Call(cause)),
            }
        }
    }

    async fn send_once(&self, head: &Parts, upload: &mut Upload) -> Result<Response<Body>, Miss> {
        let (slot, mut sender) = self.slot().await?;
        let mut request = Request::from_parts(head.clone(), ());
        *request.version_mut() = Version::HTTP_2;
        let (mut answering, mut outgoing) =
            sender.send_request(request, upload.is_end_stream()).map_err(|error| {
                // The connection's error, and not the request's, leaves it unsent.
                if error.is_io() || error.is_go_away() {
                    Miss::TurnedAway { cause: Arc::new(error), was_first: true }
                } else {
                    Miss::Failed(Error::Call(Arc::new(error)))
                }
            })?;
        let was_first = answering.stream_id().as_u32() == 1;
        match upload.during(&mut outgoing, &mut answering).await {
            Ok(response) => {
                let is_head = head.method == Method::HEAD;
                Ok(Download::begin(response, is_head, slot, upload.take_rest(), outgoing))
            }
            Err(error) if is_unprocessed(&error) => {
                slot.retire_connection();
                Err(Miss::TurnedAway { cause: Arc::new(error), was_first })
            }
            Err(error) => Err(Miss::Failed(Error::Call(Arc::new(error)))),
        }
    }

    /// Waits for room on an open connection.
    async fn slot(&self) -> Result<(Slot, SendRequest<Bytes>), Miss> {
        loop {
            let slot = self.reserve();
            match slot.opened().await {
                Phase::Open(sender) => {
                    let limit = connection::stream_limit(&sender);
                    self.expected_limit.store(limit.max(1), Relaxed);
                    // Where more waited than it turns out to allow, some move on.
                    if slot.taken() <= limit {
                        return Ok((slot, sender));
                    }
                }
                Phase::Failed(cause) => {
                    return self.queue().ok_or(Miss::Failed(Error::Connect(cause)));
                }
                Phase::Declined => {
                    self.is_declined.store(true, Relaxed);
                    return Err(Miss::NeedsHttp1);
                }
                Phase::Opening | Phase::Retired => {
                    let cause = Arc::new(std::io::Error::other("it closed a new connection"));
                    return Err(Miss::TurnedAway { cause, was_first: true });
                }
            }
        }
    }

    /// A connection that is still opening has slots too, so a burst shares its handshakes.
    fn reserve(&self) -> Slot {
        let (mut connections, expected) =
            (self.connections.lock(), self.expected_limit.load(Relaxed));
        let mut index = 0;
        while let Some(connection) = connections.get(index) {
            match connection.has_room(expected) {
                Some(true) => return connection.slot(),
                Some(false) => index += 1,
                None => drop(connections.remove(index)),
            }
        }
        let connection = Connection::open(self.dialer.clone(), self.http1.clone(), self.buffered);
        connections.push(connection.clone());
        connection.slot()
    }

    /// When the upstream takes no more connections, a call waits its turn on one that is open.
    fn queue(&self) -> Option<(Slot, SendRequest<Bytes>)> {
        let connections = self.connections.lock();
        let open = connections.iter().filter_map(|it| Some((it.slot(), it.sender()?)));
        open.min_by_key(|(slot, _)| slot.taken()).filter(|(slot, _)| slot.taken() <= MOST_STREAMS)
    }
}

/// `h2` gives the peer's GOAWAY as an error only to the streams above its last stream id. The
/// others run on, and get an I/O error if the connection then closes.
fn is_unprocessed(error: &h2::Error) -> bool {
    error.is_remote() && (error.is_go_away() || error.reason() == Some(h2::Reason::REFUSED_STREAM))
}
