//! One HTTP/2 connection, from its handshake to its close.

use std::{
    future::poll_fn,
    io,
    pin::{Pin, pin},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    task::{Context, Poll, Waker},
    time::Duration,
};

use bytes::Bytes;
use h2::{Ping, PingPong, client::SendRequest};
use hyper_util::{client::legacy::connect::Connection as _, rt::TokioIo};
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until, timeout, timeout_at},
};
use tokio_util::io::InspectReader;
use tower::BoxError;

use super::Cause;
use crate::{
    memory::{Holding, MEMORY},
    upstream::{
        IDLE_TIME,
        dialer::{Dialer, Socket},
        http1,
    },
};

/// The most of a reply that waits for a slow reader, and the most that comes in one round trip.
const STREAM_WINDOW: u32 = 256 << 10;
/// The same while memory is short, so that a stream which pauses stops growing.
const NARROW_WINDOW: u32 = 16 << 10;
const CONNECTION_WINDOW: u32 = 1 << 30;
pub const MOST_STREAMS: usize = 1000;
// Even if every stream stalls, the connection's window stays open.
const _: () = assert!(MOST_STREAMS as u32 * STREAM_WINDOW < CONNECTION_WINDOW / 2);

const PING_WAIT: Duration = Duration::from_secs(20);

type Inspected = InspectReader<TokioIo<Socket>, Box<dyn FnMut(&[u8]) + Send>>;
type Wire = h2::client::Connection<Inspected>;

#[derive(Clone)]
pub enum Phase {
    Opening,
    Open(SendRequest<Bytes>),
    /// It takes no more calls, and closes when those on it have ended.
    Retired,
    /// The upstream chose HTTP/1.1.
    Declined,
    Failed(Cause),
}

pub struct Connection {
    phase: watch::Sender<Phase>,
    slots_taken: AtomicUsize,
    /// When a call last ended, or a ping was answered.
    last_heard: Mutex<Instant>,
    /// `limits.buffered`.
    buffered: usize,
}

/// One call's room on a connection, until its reply has been read or dropped.
pub struct Slot(Arc<Connection>);

impl Connection {
    /// It opens in a task of its own, since any one of the calls that wait for it may be dropped.
    pub fn open(dialer: Arc<Dialer>, http1: Arc<http1::Pool>, buffered: usize) -> Arc<Self> {
        let connection = Arc::new(Self {
            phase: watch::Sender::new(Phase::Opening),
            slots_taken: AtomicUsize::new(0),
            last_heard: Mutex::new(Instant::now()),
            buffered,
        });
        let this = connection.clone();
        tokio::spawn(async move {
            let end = this.run(&dialer, &http1).await;
            this.phase.send_replace(end.unwrap_or_else(|error| Phase::Failed(error.into())));
        });
        connection
    }

    /// None if it will never take another call.
    pub fn has_room(&self, expected_limit: usize) -> Option<bool> {
        let is_opening = matches!(*self.phase.borrow(), Phase::Opening);
        let limit = if is_opening { expected_limit } else { stream_limit(&self.sender()?) };
        Some(self.slots_taken.load(Relaxed) < limit)
    }

    /// None unless it is open, and has had neither a GOAWAY nor an error.
    pub fn sender(&self) -> Option<SendRequest<Bytes>> {
        let Phase::Open(mut sender) = self.phase.borrow().clone() else { return None };
        let ready = sender.poll_ready(&mut Context::from_waker(Waker::noop()));
        matches!(ready, Poll::Ready(Ok(()))).then_some(sender)
    }

    pub fn slot(self: &Arc<Self>) -> Slot {
        self.slots_taken.fetch_add(1, Relaxed);
        Slot(self.clone())
    }

    async fn run(&self, dialer: &Dialer, http1: &http1::Pool) -> Result<Phase, BoxError> {
        let deadline = Instant::now() + dialer.patience;
        let socket = dialer.dial(true).await?;
        if !socket.connected().is_negotiated_h2() {
            http1.adopt(socket);
            return Ok(Phase::Declined);
        }
        let has_spoken = Arc::new(AtomicBool::new(false));
        let noted = has_spoken.clone();
        let socket: Inspected =
            InspectReader::new(TokioIo::new(socket), Box::new(move |_| noted.store(true, Relaxed)));
        let greeted = timeout_at(deadline, greet(socket)).await.map_err(io::Error::from)??;
        let Some((sender, mut wire)) = greeted else { return Ok(Phase::Retired) };
        let pings = wire.ping_pong().expect("it is taken once");
        self.phase.send_replace(Phase::Open(sender));
        tokio::select! {
            biased;
            // Each stream is told of an error.
            _ = self.drive(wire) => {}
            () = self.until_stale(pings, &has_spoken) => {}
        }
        Ok(Phase::Retired)
    }

    /// Moves the connection's bytes, with windows that follow the memory in use.
    fn drive(&self, mut wire: Wire) -> impl Future<Output = Result<(), h2::Error>> {
        let mut is_narrow = false;
        poll_fn(move |cx| {
            let is_short = MEMORY.is_short(self.buffered, is_narrow);
            let window = if is_short { NARROW_WINDOW } else { STREAM_WINDOW };
            // It fails until the upstream has acknowledged the change before it.
            if is_short != is_narrow && wire.set_initial_window_size(window).is_ok() {
                is_narrow = is_short;
            }
            Pin::new(&mut wire).poll(cx)
        })
    }

    /// Ends once the connection has been idle for too long, or has gone silent.
    async fn until_stale(&self, mut pings: PingPong, has_spoken: &AtomicBool) {
        loop {
            let due = *self.last_heard.lock() + IDLE_TIME;
            if Instant::now() < due {
                sleep_until(due).await;
            } else if self.slots_taken.load(Relaxed) == 0 {
                // Without its sender, `h2` says goodbye and closes.
                self.phase.send_replace(Phase::Retired);
                return sleep(PING_WAIT).await;
            } else if is_alive(&mut pings, has_spoken).await {
                *self.last_heard.lock() = Instant::now();
            } else {
                return;
            }
        }
    }
}

/// On a busy connection the answer to a ping waits behind all that was sent before it, so any
/// bytes that come meanwhile are a reason to wait on.
async fn is_alive(pings: &mut PingPong, has_spoken: &AtomicBool) -> bool {
    let mut pong = pin!(pings.ping(Ping::opaque()));
    loop {
        has_spoken.store(false, Relaxed);
        match timeout(PING_WAIT, &mut pong).await {
            Ok(pong) => return pong.is_ok(),
            Err(_) if has_spoken.load(Relaxed) => {}
            Err(_) => return false,
        }
    }
}

/// Waits for the upstream's settings, so that no call is sent past its limit on streams. None if
/// the upstream goes away first.
async fn greet(socket: Inspected) -> Result<Option<(SendRequest<Bytes>, Wire)>, h2::Error> {
    let (sender, mut wire) = h2::client::Builder::new()
        .initial_max_send_streams(0)
        .initial_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_header_list_size(64 << 10)
        .enable_push(false)
        .handshake(socket)
        .await?;
    let is_open = poll_fn(|cx| match Pin::new(&mut wire).poll(cx) {
        Poll::Ready(ended) => Poll::Ready(ended.map(|()| false)),
        Poll::Pending if stream_limit(&sender) > 0 => Poll::Ready(Ok(true)),
        Poll::Pending => Poll::Pending,
    });
    Ok(is_open.await?.then_some((sender, wire)))
}

pub fn stream_limit(sender: &SendRequest<Bytes>) -> usize {
    sender.current_max_send_streams().min(MOST_STREAMS)
}

impl Slot {
    /// The connection's phase, once that is no longer `Opening`.
    pub async fn opened(&self) -> Phase {
        let mut phases = self.0.phase.subscribe();
        let phase = phases.wait_for(|phase| !matches!(phase, Phase::Opening)).await;
        phase.expect("the slot keeps the sender").clone()
    }

    /// How many of the connection's slots are taken, this one included.
    pub fn taken(&self) -> usize {
        self.0.slots_taken.load(Relaxed)
    }

    pub fn memory(&self) -> Holding {
        MEMORY.holding(self.0.buffered)
    }

    pub fn retire_connection(&self) {
        self.0.phase.send_replace(Phase::Retired);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.slots_taken.fetch_sub(1, Relaxed);
        *self.0.last_heard.lock() = Instant::now();
    }
}
