//! The admin listener: the console, metrics and health checks.

use std::sync::Arc;

use axum::{extract::State, middleware::from_fn_with_state, response::IntoResponse, routing::get};
use http::{StatusCode, header::CONTENT_TYPE};
use tokio::net::TcpListener;

use crate::{
    console::{
        self,
        guard::{self, Guard},
    },
    gate::Gate,
};

pub async fn serve(listener: TcpListener, gate: Arc<Gate>) {
    let address = listener.local_addr().expect("it is listening");
    let guard = Arc::new(Guard::new(address));
    let router = console::router(&guard)
        .route("/metrics", get(metrics))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .layer(from_fn_with_state(guard, guard::check))
        .with_state(gate);
    // It never returns: axum waits out errors in accepting.
    let _ = axum::serve(listener, router).await;
}

async fn metrics(State(gate): State<Arc<Gate>>) -> impl IntoResponse {
    ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], gate.telemetry.metrics.text())
}

async fn ready(State(gate): State<Arc<Gate>>) -> impl IntoResponse {
    if gate.draining.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "draining\n")
    } else {
        (StatusCode::OK, "ok\n")
    }
}
