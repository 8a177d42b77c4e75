//! An app's request without its body, and the ways to send it on.

use std::{io, sync::Arc};

use http::{HeaderMap, Method, Request, Response};
use shapegate_dialect::Failure;
use shapegate_enforce::{Contract, Fault, Reason};
use tokio::time::Instant;

use crate::{
    net::{
        body::{self, Body, Collected, Timed, causes},
        capacity::Lease,
        headers,
        reply::failure,
    },
    services::Services,
    state::State,
    upstream::{Upstream, UpstreamBody},
};

pub struct Inbound {
    pub services: Arc<Services>,
    pub state: Arc<State>,
    /// The name that the app gives itself. Empty if it gives none.
    pub app: String,
    pub upstream: Arc<Upstream>,
    /// The contract that the path or the header names.
    pub named: Option<Arc<Contract>>,
    pub method: Method,
    /// The path and query, without shapegate's prefixes.
    pub target: String,
    /// Those that go upstream.
    pub headers: HeaderMap,
    /// What this request and its replies hold in memory.
    pub buffered: Lease,
    /// Its share of `limits.open_requests`.
    pub open: Lease,
    /// When its body had arrived.
    pub came: Instant,
    /// The worker whose pool its calls use. None for a connection of their own.
    pub pool: Option<usize>,
}

impl Inbound {
    /// The named contract, or else the defaults.
    pub fn contract(&self) -> &Arc<Contract> {
        self.named.as_ref().unwrap_or(&self.state.contracts.defaults)
    }

    /// Reads the request's body, as far as it may be inspected.
    pub async fn collect(&mut self, body: Timed<()>) -> Result<Collected, Failure> {
        let limit = self.state.limits().request_size;
        let broken = |error: io::Error| match error.kind() {
            io::ErrorKind::TimedOut => {
                failure(408, "slow-request", "the request's body paused past limits.app_silence")
            }
            _ => failure(
                400,
                "bad-request",
                format!("the request's body broke off: {}", causes(&error)),
            ),
        };
        let collected = body::collect(body, limit, |bytes| Ok(self.hold(bytes)?), broken).await;
        self.came = Instant::now();
        collected
    }

    /// One call to the upstream. The reply's headers are ready for the app.
    pub async fn send(
        &self,
        target: &str,
        headers: HeaderMap,
        body: Body,
    ) -> Result<Response<UpstreamBody>, Fault> {
        let mut request = Request::new(body);
        (*request.method_mut(), *request.headers_mut()) = (self.method.clone(), headers);
        let mut response = self.upstream.send(self.pool, target, request).await?;
        headers::strip(response.headers_mut());
        Ok(response)
    }

    /// Sends the request as it came, and lets the reply flow back.
    pub async fn forward(mut self, body: Body) -> Result<Response<Body>, Failure> {
        self.forward_and_keep(body).await
    }

    pub async fn forward_and_keep(&mut self, body: Body) -> Result<Response<Body>, Failure> {
        let headers = std::mem::take(&mut self.headers);
        let response = self.send(&self.target, headers, body).await?;
        Ok(self.flow(response))
    }

    /// The request counts as open until this reply's body ends.
    pub fn flow(&mut self, response: Response<UpstreamBody>) -> Response<Body> {
        let (silence, open) = (self.state.limits().upstream_silence, self.open.take());
        response.map(|body| body::boxed(Timed::new(body, silence, open)))
    }

    /// Counts `bytes` against the limit on buffers.
    pub fn hold(&mut self, bytes: usize) -> Result<(), Fault> {
        if self.buffered.grow(bytes) { Ok(()) } else { Err(overloaded(&self.services, "buffered")) }
    }

    pub fn too_large(&self) -> String {
        let limit = self.state.limits().request_size;
        format!("the request is past limits.request_size ({limit} bytes)")
    }
}

pub fn overloaded(services: &Services, limit: &str) -> Fault {
    services.metrics.shed(limit);
    Fault::new(Reason::Overloaded, format!("shapegate is at limits.{limit}; try again shortly"))
}

pub fn named_contract(state: &State, name: &str) -> Result<Arc<Contract>, Failure> {
    let unknown =
        || failure(400, "unknown-contract", format!("shapegate's config has no contract {name:?}"));
    state.contracts.named.get(name).cloned().ok_or_else(unknown)
}
