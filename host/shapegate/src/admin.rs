//! The admin listener: metrics and health checks.

use std::sync::Arc;

use axum::{Router, extract::State, response::IntoResponse, routing::get};
use http::{StatusCode, header::CONTENT_TYPE};
use tokio::net::TcpListener;

use crate::gate::Gate;

pub async fn serve(listener: TcpListener, gate: Arc<Gate>) {
    let router = Router::new()
        .route("/metrics", get(metrics))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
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
