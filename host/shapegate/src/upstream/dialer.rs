//! Opens connections to one server: TCP, then the egress proxy's tunnel, then TLS.

use std::{io, time::Duration};

use anyhow::{Result, ensure};
use http::{Uri, uri::Scheme};
use hyper_rustls::{HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::{
    client::{
        legacy::connect::{HttpConnector, proxy::Tunnel},
        proxy::matcher::Matcher,
    },
    rt::TokioIo,
};
use rustls::ClientConfig;
use tokio::{net::TcpStream, time::timeout};
use tower::{BoxError, ServiceExt, util::BoxCloneSyncService};

pub type Socket = MaybeHttpsStream<TokioIo<TcpStream>>;
type Connector<T> = BoxCloneSyncService<Uri, T, BoxError>;

pub struct Dialer {
    pub url: Uri,
    offering_http1: Connector<Socket>,
    offering_both: Connector<Socket>,
    /// How long connecting may take.
    pub patience: Duration,
}

impl Dialer {
    pub fn new(url: Uri, tls: ClientConfig, patience: Duration) -> Result<Self> {
        let secure = url.scheme() == Some(&Scheme::HTTPS);
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        // A model can be silent for longer than a NAT remembers a connection.
        tcp.set_keepalive(Some(Duration::from_secs(30)));
        let route = match Matcher::from_env().intercept(&url).filter(|_| secure) {
            None => Connector::new(tcp.map_err(BoxError::from)),
            Some(proxy) => {
                let is_plain = proxy.uri().scheme() == Some(&Scheme::HTTP);
                ensure!(is_plain, "HTTPS_PROXY must be an http:// URL");
                let tunnel = Tunnel::new(proxy.uri().clone(), tcp);
                let tunnel =
                    proxy.basic_auth().into_iter().cloned().fold(tunnel, Tunnel::with_auth);
                Connector::new(tunnel.map_err(BoxError::from))
            }
        };
        let http1 = || {
            HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http().enable_http1()
        };
        Ok(Self {
            url,
            offering_http1: Connector::new(http1().wrap_connector(route.clone())),
            offering_both: Connector::new(http1().enable_http2().wrap_connector(route)),
            patience,
        })
    }

    /// If HTTP/2 is offered, the socket tells whether the server chose it.
    pub async fn dial(&self, offers_http2: bool) -> Result<Socket, BoxError> {
        let connector = if offers_http2 { &self.offering_both } else { &self.offering_http1 };
        let connecting = connector.clone().oneshot(self.url.clone());
        timeout(self.patience, connecting).await.map_err(io::Error::from)?
    }
}
