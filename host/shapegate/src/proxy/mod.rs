//! Routes an app's request: to an exchange, or straight to the upstream.

mod route;
mod tunnel;

use std::sync::Arc;

use http::{HeaderValue, Method, Request, Response, Version, header, request};
use hyper::body::Incoming;
use route::Route;
use shapegate_dialect::{Dialect, Failure};
use shapegate_enforce::Generation;
use tokio::time::Instant;

use crate::{
    config::UpstreamDialect,
    exchange::{self, Inbound, overloaded},
    memory::{self, MEMORY},
    net::{
        body::{self, Body, Collected, Timed},
        headers,
        reply::{failure, refuse},
    },
    services::Services,
};

pub async fn handle(
    services: Arc<Services>,
    worker: usize,
    request: Request<Incoming>,
) -> Response<Body> {
    let route = Route::of(&request);
    let posted = route.as_ref().ok().filter(|_| request.method() == Method::POST);
    let dialect = posted.and_then(|route| shapegate_dialect::find(route.path()));
    let keeps_alive = request.version() == Version::HTTP_11;
    let served = async { serve(&services, worker, route?, dialect, request).await };
    let mut response = served.await.unwrap_or_else(|failure| {
        refuse(dialect.unwrap_or(UpstreamDialect::default().get()), &failure, None)
    });
    if keeps_alive && services.draining.is_cancelled() {
        response
            .headers_mut()
            .entry(header::CONNECTION)
            .or_insert(HeaderValue::from_static("close"));
    }
    response
}

async fn serve(
    services: &Arc<Services>,
    worker: usize,
    route: Route,
    dialect: Option<&'static dyn Dialect>,
    mut request: Request<Incoming>,
) -> Result<Response<Body>, Failure> {
    let state = services.state();
    let open = services.open_requests.admit(state.limits().open_requests);
    let open = open.ok_or_else(|| overloaded(services, "open_requests"))?;
    let mut memory = MEMORY.holding(state.limits().buffered);
    if !memory.admit(memory::REQUEST) {
        return Err(overloaded(services, "buffered").into());
    }
    route::refuse_signed(&request)?;
    let upstream = route.upstream(&state)?;
    let named = route.contract(&state, request.headers())?;
    let app = route.app(request.headers());
    let posted = Some(route.path()).filter(|_| request.method() == Method::POST);
    let is_structured = posted == Some("/v1/structured");
    let generation = posted.filter(|_| dialect.is_none()).and_then(Generation::at);
    let upgrade = tunnel::Upgrade::take(&mut request).filter(|_| dialect.is_none());

    // The URI is dropped here: it is a slice of the connection's read buffer, and would keep it.
    let (request::Parts { method, mut headers, .. }, body) = request.into_parts();
    headers::strip(&mut headers);
    headers.remove(header::HOST);
    let body = Timed::new(body, state.limits().app_silence, ());
    let mut inbound = Inbound {
        services: services.clone(),
        memory,
        state,
        app,
        upstream,
        named,
        method,
        target: route.target,
        headers,
        open: Some(open),
        came: Instant::now(),
        pool: Some(worker),
    };

    if let Some(upgrade) = upgrade {
        return Box::pin(tunnel::open(inbound, upgrade)).await;
    }
    if dialect.is_none() && generation.is_none() && !is_structured {
        return inbound.forward(body::boxed(body)).await;
    }
    match (inbound.collect(body).await?, dialect, generation) {
        (body, Some(dialect), _) => exchange::begin(inbound, dialect, body).await,
        (body, _, Some(generation)) => Box::pin(count(inbound, generation, body)).await,
        (Collected::Whole(body), ..) => Box::pin(exchange::structured(inbound, body)).await,
        (Collected::TooLarge(_), ..) => Err(failure(413, "request-limit", inbound.too_large())),
    }
}

/// Generation that no dialect reads must not pass unseen.
async fn count(
    inbound: Inbound,
    generation: Generation,
    body: Collected,
) -> Result<Response<Body>, Failure> {
    let (bytes, body) = body.split();
    let forward = |inbound: Inbound| inbound.forward(body);
    match generation.unjudged(inbound.contract(), &bytes) {
        Some(why) => {
            Ok(exchange::unjudged(inbound, why, UpstreamDialect::default().get(), forward).await)
        }
        None => forward(inbound).await,
    }
}
