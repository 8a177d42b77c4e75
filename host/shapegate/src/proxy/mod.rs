//! The HTTP side: from an app's request to an exchange, or straight to the upstream.

pub mod body;
mod capacity;
pub mod headers;
mod route;
mod tunnel;
mod upstream;

use std::sync::Arc;

pub use body::Body;
use body::{Collected, Watched};
use bytes::Bytes;
pub use capacity::{Capacity, Lease};
use http::{
    HeaderMap, HeaderValue, Method, Request, Response, StatusCode, Version, header, request,
};
use hyper::body::Incoming;
use route::Route;
pub use route::has_dot_segment;
use serde_json::value::RawValue;
use shapegate_dialect::{Dialect, Failure};
use tokio::time::Instant;
pub use upstream::Upstream;

use crate::{
    config::UpstreamDialect,
    exchange,
    gate::Gate,
    state::{Contract, State},
};

/// An app's request, without its body.
pub struct Inbound {
    pub gate: Arc<Gate>,
    pub state: Arc<State>,
    pub upstream: Arc<Upstream>,
    /// The contract that the path or the header names.
    pub named: Option<Arc<Contract>>,
    /// The path and query, without shapegate's prefixes.
    pub target: String,
    /// Those that go upstream.
    pub headers: HeaderMap,
    /// What this request and its replies hold in memory.
    pub buffered: Lease,
    /// When its body had arrived.
    pub came: Instant,
    method: Method,
    /// The worker whose pool its calls use. None for a connection of their own.
    pool: Option<usize>,
    open: Lease,
}

pub async fn handle(gate: Arc<Gate>, worker: usize, request: Request<Incoming>) -> Response<Body> {
    let route = Route::of(&request);
    let posted = route.as_ref().ok().filter(|_| request.method() == Method::POST);
    let dialect = posted.and_then(|route| shapegate_dialect::find(route.path()));
    let keeps_alive = request.version() == Version::HTTP_11;
    let served = async { serve(&gate, worker, route?, dialect, request).await };
    let mut response = served.await.unwrap_or_else(|failure| {
        refuse(dialect.unwrap_or(UpstreamDialect::default().get()), &failure, None)
    });
    if keeps_alive && gate.draining.is_cancelled() {
        response
            .headers_mut()
            .entry(header::CONNECTION)
            .or_insert(HeaderValue::from_static("close"));
    }
    response
}

async fn serve(
    gate: &Arc<Gate>,
    worker: usize,
    route: Route,
    dialect: Option<&'static dyn Dialect>,
    mut request: Request<Incoming>,
) -> Result<Response<Body>, Failure> {
    let state = gate.state();
    let mut open = gate.open_requests.lease(state.limits().open_requests);
    if !open.grow(1) {
        return Err(overloaded(gate, "open_requests"));
    }
    let upstream = route.upstream(&state)?;
    let named = route.contract(&state, request.headers())?;
    let structured = request.method() == Method::POST && route.path() == "/v1/structured";
    let upgrade = tunnel::Upgrade::take(&mut request).filter(|_| dialect.is_none());

    // The URI is dropped here: it is a slice of the connection's read buffer, and would keep it.
    let (request::Parts { method, mut headers, .. }, body) = request.into_parts();
    headers::strip(&mut headers);
    headers.remove(header::HOST);
    let body = Watched::new(body, state.limits().app_silence, ());
    let buffered = gate.buffered.lease(state.limits().buffered);
    let mut inbound = Inbound {
        gate: gate.clone(),
        state,
        upstream,
        named,
        target: route.target,
        headers,
        buffered,
        came: Instant::now(),
        method,
        pool: Some(worker),
        open,
    };

    if let Some(upgrade) = upgrade {
        return Box::pin(tunnel::open(inbound, upgrade)).await;
    }
    if dialect.is_none() && !structured {
        return inbound.forward(body::boxed(body)).await;
    }
    let collected = body::collect(body, &mut inbound).await?;
    inbound.came = Instant::now();
    match (collected, dialect) {
        (collected, Some(dialect)) => exchange::begin(inbound, dialect, collected).await,
        (Collected::Whole(body), None) => Box::pin(exchange::structured(inbound, body)).await,
        (Collected::TooLarge(_), None) => Err(failure(413, "request-limit", inbound.too_large())),
    }
}

impl Inbound {
    /// One call to the upstream. The reply's headers are ready for the app.
    pub async fn send(
        &self,
        target: &str,
        headers: HeaderMap,
        body: Body,
    ) -> Result<Response<Incoming>, Failure> {
        let mut request = Request::new(body);
        (*request.method_mut(), *request.headers_mut()) = (self.method.clone(), headers);
        let mut response = self.upstream.send(self.pool, target, request).await?;
        headers::strip(response.headers_mut());
        Ok(response)
    }

    /// Sends the request as it came, and lets the reply flow back.
    pub async fn forward(mut self, body: Body) -> Result<Response<Body>, Failure> {
        let headers = std::mem::take(&mut self.headers);
        let response = self.send(&self.target, headers, body).await?;
        Ok(self.flow(response))
    }

    /// The request counts as open until this reply's body ends.
    pub fn flow(&mut self, response: Response<Incoming>) -> Response<Body> {
        let (silence, open) = (self.state.limits().upstream_silence, self.open.take());
        response.map(|body| body::boxed(Watched::new(body, silence, open)))
    }

    /// Local servers may close a connection just after a stream, unannounced, which is when a
    /// re-ask would take it from the pool. Without TLS a new one costs little.
    pub fn note_stream(&mut self) {
        self.pool = self.pool.filter(|_| !self.upstream.is_plain());
    }

    /// Counts `bytes` against the limit on buffers.
    pub fn hold(&mut self, bytes: usize) -> Result<(), Failure> {
        if self.buffered.grow(bytes) { Ok(()) } else { Err(overloaded(&self.gate, "buffered")) }
    }

    pub fn too_large(&self) -> String {
        format!(
            "the request is past limits.request_size ({} bytes)",
            self.state.limits().request_size
        )
    }
}

pub fn failure(status: u16, code: &'static str, message: impl Into<String>) -> Failure {
    Failure { status, code, message: message.into() }
}

fn overloaded(gate: &Gate, limit: &str) -> Failure {
    gate.telemetry.metrics.shed(limit);
    failure(503, "overloaded", format!("shapegate is at limits.{limit}; try again shortly"))
}

/// An error of shapegate's own, in the dialect's shape.
pub fn refuse(dialect: &dyn Dialect, failure: &Failure, mark: Option<&RawValue>) -> Response<Body> {
    let mut response = json(dialect.error(failure, mark));
    *response.status_mut() =
        StatusCode::from_u16(failure.status).unwrap_or(StatusCode::BAD_GATEWAY);
    match failure.status {
        503 => response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1")),
        // Whether to risk a second call is the app's choice, as it would be without a proxy.
        408 | 502 | 504 => None,
        _ => response.headers_mut().insert("x-should-retry", HeaderValue::from_static("false")),
    };
    response
}

pub fn json(bytes: Bytes) -> Response<Body> {
    let mut response = Response::new(body::whole(bytes));
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
