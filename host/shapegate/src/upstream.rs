//! One configured upstream, and the pooled connections to it.

use std::{
    error::Error,
    io,
    path::Path,
    sync::{
        Arc, LazyLock, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use http::{HeaderValue, Request, Response, Uri, header, uri};
use hyper::body::Incoming;
use hyper_rustls::{HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::{
    client::{
        legacy::{self, connect::HttpConnector, connect::proxy::Tunnel},
        proxy::matcher::{Intercept, Matcher},
    },
    rt::{TokioExecutor, TokioIo, TokioTimer},
};
use rustls::{ClientConfig, RootCertStore};
use shapegate_dialect::Dialect;
use shapegate_enforce::{Fault, Reason};
use tokio::{net::TcpStream, time::timeout};
use tower::{BoxError, ServiceExt, util::BoxCloneSyncService};

use crate::{
    config::{Config, UpstreamConfig},
    net::{
        body::{Body, causes},
        tls,
    },
};

type Connector<T> = BoxCloneSyncService<Uri, T, BoxError>;
type Client = legacy::Client<Connector<MaybeHttpsStream<TokioIo<TcpStream>>>, Body>;

static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

pub struct Upstream {
    pub name: Arc<str>,
    /// What `/v1/structured` speaks.
    pub dialect: &'static dyn Dialect,
    /// Without a slash at its end.
    pub base_path: String,
    scheme: uri::Scheme,
    authority: uri::Authority,
    host: HeaderValue,
    tls: ClientConfig,
    proxy: Option<Intercept>,
    connect_time: Duration,
    silence: Duration,
    /// A pool for each worker, whose connections are driven by that worker's thread.
    pools: Vec<OnceLock<Client>>,
    unpooled: OnceLock<Client>,
    /// llama.cpp promises to keep a connection, and closes it just after a stream. A request
    /// that met such a connection could not be sent again.
    closes_unannounced: AtomicBool,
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

        let secure = scheme == uri::Scheme::HTTPS;
        let mut roots = if secure { SYSTEM_ROOTS.clone() } else { RootCertStore::empty() };
        for certificate in ca_file.map(tls::certificates).transpose()?.unwrap_or_default() {
            roots.add(certificate).context("ca_file holds a bad certificate")?;
        }
        ensure!(
            !secure || !roots.is_empty(),
            "the system has no root certificates; install them, or set ca_file"
        );
        let proxy = Matcher::from_env().intercept(&url).filter(|_| secure);
        ensure!(
            proxy.as_ref().is_none_or(|proxy| proxy.uri().scheme() == Some(&uri::Scheme::HTTP)),
            "HTTPS_PROXY must be an http:// URL"
        );

        Ok(Self {
            name: name.into(),
            dialect: upstream.dialect.get(),
            base_path: url.path().trim_end_matches('/').to_owned(),
            host: authority.as_str().parse()?,
            scheme,
            authority,
            tls: ClientConfig::builder_with_provider(tls::provider())
                .with_safe_default_protocol_versions()?
                .with_root_certificates(roots)
                .with_no_client_auth(),
            proxy,
            connect_time: config.limits.upstream_connect,
            silence: config.limits.upstream_silence,
            pools: (0..config.worker_count()).map(|_| OnceLock::new()).collect(),
            unpooled: OnceLock::new(),
            closes_unannounced: AtomicBool::new(false),
        })
    }

    /// The pool sends a request again only if none of it was written, so one that may have
    /// reached the model is never resent. Redirects are handed back. Without a worker's `pool`,
    /// it goes on an HTTP/1 connection of its own, which can be upgraded.
    pub async fn send(
        &self,
        pool: Option<usize>,
        target: &str,
        mut request: Request<Body>,
    ) -> Result<Response<Incoming>, Fault> {
        let client = match pool.filter(|_| !self.closes_unannounced.load(Relaxed)) {
            Some(worker) => self.pools[worker % self.pools.len()].get_or_init(|| self.client(true)),
            None => self.unpooled.get_or_init(|| self.client(false)),
        };
        let uri = Uri::builder().scheme(self.scheme.clone()).authority(self.authority.clone());
        *request.uri_mut() =
            uri.path_and_query([&self.base_path, target].concat()).build().map_err(|error| {
                Fault::new(Reason::BadTarget, format!("the path cannot be forwarded: {error}"))
            })?;
        // Saves formatting it for each request. Over TLS the pool knows whether HTTP/2 forbids it.
        if self.is_plain() {
            request.headers_mut().insert(header::HOST, self.host.clone());
        }
        match timeout(self.silence, client.request(request)).await {
            Ok(Ok(mut response)) => {
                // The app's connection has a version of its own.
                *response.version_mut() = http::Version::default();
                if response.headers().get(header::SERVER).is_some_and(|name| name == "llama.cpp") {
                    self.closes_unannounced.store(true, Relaxed);
                }
                Ok(response)
            }
            Ok(Err(error)) if error.is_connect() && is_timeout(&error) => {
                Err(self.timed_out("upstream_connect"))
            }
            Ok(Err(error)) => Err(self.broken(&error)),
            Err(_) => Err(self.timed_out("upstream_silence")),
        }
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

    fn timed_out(&self, limit: &str) -> Fault {
        Fault::new(
            Reason::UpstreamTimeout,
            format!("upstream {:?} timed out (limits.{limit})", self.name),
        )
    }

    fn client(&self, pooled: bool) -> Client {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        // A model can be silent for longer than a NAT remembers a connection.
        tcp.set_keepalive(Some(Duration::from_secs(30)));
        let route: Connector<_> = match &self.proxy {
            None => Connector::new(tcp.map_err(BoxError::from)),
            Some(proxy) => {
                let tunnel = Tunnel::new(proxy.uri().clone(), tcp);
                let tunnel =
                    proxy.basic_auth().into_iter().cloned().fold(tunnel, Tunnel::with_auth);
                Connector::new(tunnel.map_err(BoxError::from))
            }
        };
        let https = HttpsConnectorBuilder::new()
            .with_tls_config(self.tls.clone())
            .https_or_http()
            .enable_http1();
        let https = if pooled {
            https.enable_http2().wrap_connector(route)
        } else {
            https.wrap_connector(route)
        };
        let limit = self.connect_time;
        let connector = https.map_future(move |connecting| async move {
            timeout(limit, connecting).await.map_err(io::Error::from)?
        });
        legacy::Client::builder(TokioExecutor::new())
            .timer(TokioTimer::new())
            .pool_timer(TokioTimer::new())
            // Under the 60 s after which load balancers commonly close an idle connection.
            .pool_idle_timeout(Duration::from_secs(50))
            .pool_max_idle_per_host(if pooled { usize::MAX } else { 0 })
            .http2_keep_alive_interval(Duration::from_secs(60))
            .build(Connector::new(connector))
    }
}

fn is_timeout(error: &(dyn Error + 'static)) -> bool {
    anyhow::Chain::new(error)
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|io| io.kind() == io::ErrorKind::TimedOut)
}
