//! One configured upstream, and the pooled connections to it.

mod dialer;
mod http1;
mod http2;

use std::{
    error::Error,
    io,
    path::Path,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, Result, ensure};
pub use dialer::Dialer;
use http::{HeaderValue, Request, Response, Uri, header, uri};
use http_body_util::Either;
use http2::Sent;
use hyper::body::Incoming;
use shapegate_dialect::Dialect;
use shapegate_enforce::{Fault, Reason};
use tokio::time::timeout;

use crate::{
    config::{Config, UpstreamConfig},
    net::{
        body::{Body, causes},
        tls,
    },
};

/// How long an unused connection is kept. Load balancers commonly close one after 60 s.
const IDLE_TIME: Duration = Duration::from_secs(50);

/// The body of a reply that came over HTTP/1.1, or else over HTTP/2.
pub type UpstreamBody = Either<Incoming, Body>;

pub struct Upstream {
    pub name: Arc<str>,
    /// What `/v1/structured` speaks.
    pub dialect: &'static dyn Dialect,
    /// Without a slash at its end.
    pub base_path: String,
    scheme: uri::Scheme,
    authority: uri::Authority,
    host: HeaderValue,
    dialer: Arc<Dialer>,
    silence: Duration,
    buffered: usize,
    /// For each worker, whose thread drives their connections.
    pools: Vec<OnceLock<Pools>>,
    unpooled: http1::Pool,
    /// llama.cpp promises to keep a connection, and closes it just after a stream. A request
    /// that met such a connection could not be sent again.
    closes_unannounced: AtomicBool,
}

struct Pools {
    http1: Arc<http1::Pool>,
    http2: http2::Pool,
}

impl Upstream {
    pub fn new(
        name: &str,
        upstream: &UpstreamConfig,
        ca_file: Option<&Path>,
        config: &Config,
    ) -> Result<Self> {
        // The URL is not quoted: it may hold a key.
        let wanted = "the url must be like https://host or http://host:port/base/path";
        let url: Uri = upstream.url.parse().context(wanted)?;
        let scheme = url
            .scheme()
            .filter(|scheme| matches!(scheme.as_str(), "http" | "https"))
            .context(wanted)?
            .clone();
        let authority = url.authority().context(wanted)?.clone();
        ensure!(
            url.query().is_none() && !authority.as_str().contains('@'),
            "the url must have no query and no credentials; apps send their own"
        );
        let base_path = url.path().trim_end_matches('/').to_owned();
        let tls = tls::trusting(&url, ca_file)?.with_no_client_auth();
        let dialer = Arc::new(Dialer::new(url, tls, config.limits.upstream_connect)?);

        Ok(Self {
            name: name.into(),
            dialect: upstream.dialect.get(),
            base_path,
            host: authority.as_str().parse()?,
            scheme,
            authority,
            silence: config.limits.upstream_silence,
            buffered: config.limits.buffered,
            pools: (0..config.worker_count()).map(|_| OnceLock::new()).collect(),
            unpooled: http1::Pool::new(dialer.clone(), 0),
            dialer,
            closes_unannounced: AtomicBool::new(false),
        })
    }

    /// A request that may have reached the model is never resent. Redirects are handed back.
    /// Without a worker's `pool`, it goes on an HTTP/1 connection of its own, which can be upgraded.
    pub async fn send(
        &self,
        pool: Option<usize>,
        target: &str,
        mut request: Request<Body>,
    ) -> Result<Response<UpstreamBody>, Fault> {
        let uri = Uri::builder().scheme(self.scheme.clone()).authority(self.authority.clone());
        *request.uri_mut() =
            uri.path_and_query([&self.base_path, target].concat()).build().map_err(|error| {
                Fault::new(Reason::BadTarget, format!("the path cannot be forwarded: {error}"))
            })?;
        let pools = pool.filter(|_| !self.closes_unannounced.load(Relaxed)).map(|worker| {
            self.pools[worker % self.pools.len()].get_or_init(|| {
                let http1 = Arc::new(http1::Pool::new(self.dialer.clone(), usize::MAX));
                let http2 = http2::Pool::new(self.dialer.clone(), http1.clone(), self.buffered);
                Pools { http1, http2 }
            })
        });
        let sent = timeout(self.silence, self.send_through(pools, request)).await;
        let mut response = sent.map_err(|_| self.timed_out("upstream_silence"))??;
        // The app's connection has a version of its own.
        *response.version_mut() = http::Version::default();
        if response.headers().get(header::SERVER).is_some_and(|name| name == "llama.cpp") {
            self.closes_unannounced.store(true, Relaxed);
        }
        Ok(response)
    }

    async fn send_through(
        &self,
        pools: Option<&Pools>,
        mut request: Request<Body>,
    ) -> Result<Response<UpstreamBody>, Fault> {
        if let Some(pools) = pools.filter(|pools| !self.is_plain() && !pools.http2.is_declined()) {
            // Boxed, so that other calls do not carry the room for it.
            request = match Box::pin(pools.http2.send(request)).await {
                Ok(Sent::Answered(response)) => return Ok(response.map(Either::Right)),
                Ok(Sent::NeedsHttp1(request)) => request,
                Err(http2::Error::Connect(cause)) => return Err(self.unreached(&*cause)),
                Err(http2::Error::Call(cause)) => return Err(self.broken(&*cause)),
            };
        }
        // Saves formatting it for each request. Over TLS, the pool leaves out a port of 443.
        if self.is_plain() {
            request.headers_mut().insert(header::HOST, self.host.clone());
        }
        match pools.map_or(&self.unpooled, |pools| &pools.http1).send(request).await {
            Ok(response) => Ok(response.map(Either::Left)),
            Err(error) if error.is_connect() => Err(self.unreached(&error)),
            Err(error) => Err(self.broken(&error)),
        }
    }

    pub fn url(&self) -> &Uri {
        &self.dialer.url
    }

    pub fn is_plain(&self) -> bool {
        self.scheme == uri::Scheme::HTTP
    }

    /// The fault for an error in a call or in its reply's body.
    pub fn broken(&self, error: &(dyn Error + 'static)) -> Fault {
        if is_timeout(error) {
            return self.timed_out("upstream_silence");
        }
        Fault::new(
            Reason::UpstreamError,
            format!("the call to upstream {:?} failed: {}", self.name, causes(error)),
        )
    }

    fn unreached(&self, error: &(dyn Error + 'static)) -> Fault {
        if is_timeout(error) { self.timed_out("upstream_connect") } else { self.broken(error) }
    }

    fn timed_out(&self, limit: &str) -> Fault {
        Fault::new(
            Reason::UpstreamTimeout,
            format!("upstream {:?} timed out (limits.{limit})", self.name),
        )
    }
}

fn is_timeout(error: &(dyn Error + 'static)) -> bool {
    anyhow::Chain::new(error)
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|io| io.kind() == io::ErrorKind::TimedOut)
}
