//! The two ways to an upstream.

use std::{convert::Infallible, sync::Arc};

use anyhow::{Result, anyhow};
use bytes::Bytes;
use futures_util::FutureExt;
use http::{HeaderMap, Response};
use http_body_util::{BodyExt, Limited};
use hyper::{client, server, service::service_fn};
use hyper_util::rt::TokioIo;
use shapegate_dialect::Request;

use crate::{
    net::body::{self, Body, Timed},
    proxy,
    services::Services,
    state::State,
    upstream::Upstream,
};

pub async fn directly(
    state: &State,
    upstream: &Upstream,
    request: &Request,
    headers: HeaderMap,
) -> Result<Response<Bytes>> {
    let sent = upstream.send(Some(0), request.target(), post("/", request, headers)?).await;
    let (head, body) = sent.map_err(|fault| anyhow!(fault.cause))?.into_parts();
    let body = Timed::new(body, state.limits().upstream_silence, ());
    let body = Limited::new(body, state.limits().reply_size).collect().await;
    Ok(Response::from_parts(head, body.map_err(anyhow::Error::from_boxed)?.to_bytes()))
}

/// Through a connection in memory, so that no port is opened.
pub async fn by_proxy(
    services: &Arc<Services>,
    upstream: &Upstream,
    contract: &str,
    request: &Request,
    headers: HeaderMap,
) -> Result<Response<Bytes>> {
    let path = format!("/upstreams/{}/contracts/{contract}{}", upstream.name, request.target());
    let ((app, proxy), services) = (tokio::io::duplex(64 << 10), services.clone());
    let service = service_fn(move |request| {
        proxy::handle(services.clone(), 0, request).map(Ok::<_, Infallible>).boxed()
    });
    tokio::spawn(
        server::conn::http1::Builder::new().serve_connection(TokioIo::new(proxy), service),
    );
    let (mut sender, connection) = client::conn::http1::handshake(TokioIo::new(app)).await?;
    tokio::spawn(connection);
    let (head, body) = sender.send_request(post(&path, request, headers)?).await?.into_parts();
    Ok(Response::from_parts(head, body.collect().await?.to_bytes()))
}

fn post(path: &str, request: &Request, headers: HeaderMap) -> Result<http::Request<Body>> {
    let mut post = http::Request::post(path).body(body::whole(request.body()))?;
    *post.headers_mut() = headers;
    Ok(post)
}
