//! An app's request without its body, and the ways to send it on.

use std::{io, sync::Arc};

use http::{HeaderMap, HeaderValue, Method, Request, Response, header};
use shapegate_dialect::{Dialect, Failure};
use shapegate_enforce::{Attempt, Contract, Fault, Reason};
use tokio::time::Instant;

use crate::{
    memory::{Holding, MEMORY},
    net::{
        body::{self, Body, Collected, Timed, causes},
        headers, key,
        open_requests::OpenRequest,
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
    pub memory: Holding,
    /// None for a call that is made beside an app's own.
    pub open: Option<OpenRequest>,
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
        // Once as it came, and once as it is sent on.
        let admit = |bytes| match self.memory.admit(2 * bytes) {
            true => Ok(()),
            false => Err(overloaded(&self.services, "buffered").into()),
        };
        let collected = body::collect(body, limit, admit, broken).await;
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

    /// The headers and the body with which `attempt` is sent. An attempt for another upstream
    /// turns this request to it for good.
    pub fn prepare(&mut self, attempt: &Attempt) -> Result<(HeaderMap, Body), Fault> {
        let request = &attempt.request;
        if let Some(name) = &attempt.other_upstream {
            self.turn_to(name, request.dialect())?;
        }
        let mut headers = self.headers.clone();
        headers::forget_body(&mut headers);
        headers.remove(header::EXPECT);
        // Decompressing would cost more than the bytes do. A compressed reply is read all the same.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if !attempt.is_first() {
            headers.remove(headers::IDEMPOTENCY_KEY);
        }
        Ok((headers, body::whole(request.body())))
    }

    /// Where a request goes whose attempt has been prepared.
    pub fn target_of<'a>(&self, request: &'a shapegate_dialect::Request, is_own: bool) -> &'a str {
        if is_own { request.target() } else { under_base(&self.upstream, request.target()) }
    }

    /// The app's headers and the upstream change together, so that no key can go to the wrong one.
    fn turn_to(&mut self, name: &str, dialect: &dyn Dialect) -> Result<(), Fault> {
        let (upstream, key) = match self.state.keyed_upstreams.get(name) {
            Some((upstream, key)) => (upstream, Some(key)),
            None => (&self.state.upstreams[name], None),
        };
        if upstream.dialect.name() != self.upstream.dialect.name() {
            let cause = format!("upstream {name:?} has another dialect than the app's own");
            return Err(Fault::new(Reason::ReaskRefused, cause));
        }
        self.headers = key::headers_for(key, dialect, &self.headers);
        self.upstream = upstream.clone();
        Ok(())
    }

    /// The same request, for a call that is made beside the app's own.
    pub fn beside(&self) -> Self {
        let mut headers = self.headers.clone();
        headers.remove(headers::IDEMPOTENCY_KEY);
        headers::detach(&mut headers);
        Self {
            services: self.services.clone(),
            state: self.state.clone(),
            app: self.app.clone(),
            upstream: self.upstream.clone(),
            named: self.named.clone(),
            method: self.method.clone(),
            target: self.target.clone(),
            headers,
            memory: MEMORY.holding(self.state.limits().buffered),
            open: None,
            came: self.came,
            pool: self.pool,
        }
    }

    pub fn reask_deadline(&self) -> Instant {
        self.came + self.state.limits().reask_time
    }

    /// Whether there is time for a further call, and room in the budget if it `is_budgeted`.
    pub fn may_ask_again(&self, is_budgeted: bool) -> Result<(), Reason> {
        match self.state.file.config.reask_budget.filter(|_| is_budgeted) {
            _ if Instant::now() >= self.reask_deadline() => Err(Reason::Deadline),
            Some(budget) if !self.services.recent.spend_reask(budget) => Err(Reason::ReaskBudget),
            _ => Ok(()),
        }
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
        let silence = self.state.limits().upstream_silence;
        let kept = (self.open.take(), self.memory.take());
        response.map(|body| body::boxed(Timed::new(body, silence, kept)))
    }

    pub fn too_large(&self) -> String {
        let limit = self.state.limits().request_size;
        format!("the request is past limits.request_size ({limit} bytes)")
    }
}

/// An upstream's URL may end in the version that a provider's usual path starts with.
pub fn under_base<'a>(upstream: &Upstream, usual: &'a str) -> &'a str {
    let (version, rest) = usual.split_at(usual[1..].find('/').map_or(0, |end| end + 1));
    if upstream.base_path.ends_with(version) { rest } else { usual }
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
