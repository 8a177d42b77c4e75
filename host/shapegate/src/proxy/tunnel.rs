//! Upgraded connections, such as WebSockets. Their bytes flow both ways unread.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode, header};
use hyper::{body::Incoming, upgrade::OnUpgrade};
use hyper_util::rt::TokioIo;
use shapegate_dialect::Failure;
use shapegate_enforce::Generation;

use crate::{
    config::UpstreamDialect,
    exchange::{self, Inbound},
    net::{
        body::{self, Body},
        headers,
    },
};

pub struct Upgrade {
    protocol: HeaderValue,
    app: OnUpgrade,
}

impl Upgrade {
    pub fn take(request: &mut Request<Incoming>) -> Option<Self> {
        // A tunnel that speaks HTTP/2 would carry requests past every check.
        let is_http = |protocol: &&HeaderValue| {
            protocol.to_str().map_or(true, |name| name.to_ascii_lowercase().contains("h2"))
        };
        let protocol =
            request.headers().get(header::UPGRADE).filter(|protocol| !is_http(protocol))?.clone();
        hyper::body::Body::is_end_stream(request.body())
            .then(|| Self { protocol, app: hyper::upgrade::on(request) })
    }
}

/// Sessions may generate, and what they say is not read, so each is counted.
pub async fn open(inbound: Inbound, upgrade: Upgrade) -> Result<Response<Body>, Failure> {
    let connect = |inbound| connect(inbound, upgrade);
    match Generation::WebSocket.unjudged(inbound.contract(), b"") {
        Some(why) => {
            Ok(exchange::unjudged(inbound, why, UpstreamDialect::default().get(), connect).await)
        }
        None => connect(inbound).await,
    }
}

async fn connect(mut inbound: Inbound, upgrade: Upgrade) -> Result<Response<Body>, Failure> {
    let mut request = Request::new(body::whole(Bytes::new()));
    (*request.method_mut(), *request.headers_mut()) =
        (inbound.method.clone(), inbound.headers.clone());
    offer(request.headers_mut(), upgrade.protocol);
    let mut response = inbound.upstream.send(None, &inbound.target, request).await?;

    let agreed = response.headers().get(header::UPGRADE).cloned();
    headers::strip(response.headers_mut());
    if let (StatusCode::SWITCHING_PROTOCOLS, Some(protocol)) = (response.status(), agreed) {
        offer(response.headers_mut(), protocol);
        let (upstream, open) =
            (hyper::upgrade::on(&mut response), (inbound.open.take(), inbound.memory.take()));
        inbound.services.work.spawn(async move {
            let _open = open;
            let (app, upstream) = tokio::try_join!(upgrade.app, upstream).ok()?;
            tokio::io::copy_bidirectional(&mut TokioIo::new(app), &mut TokioIo::new(upstream))
                .await
                .ok()
        });
    }
    Ok(inbound.flow(response))
}

fn offer(headers: &mut HeaderMap, protocol: HeaderValue) {
    headers.insert(header::CONNECTION, HeaderValue::from_static("upgrade"));
    headers.insert(header::UPGRADE, protocol);
}
