//! HTTP/1.1 connections to an upstream, in hyper's pool.

use std::{sync::Arc, time::Duration};

use http::Uri;
use hyper_util::{
    client::legacy::{self, ResponseFuture},
    rt::{TokioExecutor, TokioTimer},
};
use parking_lot::Mutex;
use tokio::time::Instant;
use tower::{BoxError, service_fn, util::BoxCloneSyncService};

use super::{
    IDLE_TIME,
    dialer::{Dialer, Socket},
};
use crate::net::body::Body;

/// Nothing watches a spare socket, so an older one might have been closed unseen.
const SPARE_TIME: Duration = Duration::from_secs(1);

/// A connection keeps its largest buffer, and the library's own limit is 408 KiB. A reply's headers
/// must fit.
const BUFFER: usize = 64 << 10;

/// It sends a request again only if none of it was written.
pub struct Pool {
    client: legacy::Client<BoxCloneSyncService<Uri, Socket, BoxError>, Body>,
    spare: Arc<Mutex<Option<(Socket, Instant)>>>,
}

impl Pool {
    pub fn new(dialer: Arc<Dialer>, most_idle: usize) -> Self {
        let spare = Arc::new(Mutex::new(None::<(Socket, Instant)>));
        let given = spare.clone();
        let connector = service_fn(move |_| {
            let spare = given.lock().take().filter(|(_, since)| since.elapsed() < SPARE_TIME);
            let dialer = dialer.clone();
            async move {
                match spare {
                    Some((socket, _)) => Ok(socket),
                    None => dialer.dial(false).await,
                }
            }
        });
        let client = legacy::Client::builder(TokioExecutor::new())
            .timer(TokioTimer::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIME)
            .http1_max_buf_size(BUFFER)
            .pool_max_idle_per_host(most_idle)
            .build(BoxCloneSyncService::new(connector));
        Self { client, spare }
    }

    /// Takes a socket on which the upstream was offered HTTP/2 and chose HTTP/1.1.
    pub fn adopt(&self, socket: Socket) {
        *self.spare.lock() = Some((socket, Instant::now()));
    }

    pub fn send(&self, request: http::Request<Body>) -> ResponseFuture {
        self.client.request(request)
    }
}
