//! The admin listener: the console, metrics and health checks.

use std::{net::SocketAddr, sync::Arc};

use axum::{extract::State, middleware::from_fn_with_state, response::IntoResponse, routing::get};
use http::{StatusCode, header::CONTENT_TYPE};
use tokio::net::TcpListener;

use crate::{
    console::{
        self,
        guard::{self, Guard},
    },
    services::Services,
};

/// `proxy` is where apps connect.
pub async fn serve(listener: TcpListener, proxy: SocketAddr, services: Arc<Services>) {
    let address = listener.local_addr().expect("it is listening");
    let guard = Arc::new(Guard::new(address));
    let router = console::router(&guard, proxy)
        .route("/metrics", get(metrics))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .layer(from_fn_with_state(guard, guard::check))
        .with_state(services);
    // It never returns: axum waits out errors in accepting.
    let _ = axum::serve(listener, router).await;
}

async fn metrics(State(services): State<Arc<Services>>) -> impl IntoResponse {
    ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], services.metrics.text())
}

async fn ready(State(services): State<Arc<Services>>) -> impl IntoResponse {
    if services.draining.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "draining\n")
    } else {
        (StatusCode::OK, "ok\n")
    }
}
