//! The console: static files, and the API that they call.

mod exchanges;
pub mod guard;
mod playground;
mod shown;
mod status;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Query, State},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use guard::Guard;
use http::{StatusCode, header::CONTENT_TYPE};
use serde::Deserialize;

use crate::{gate::Gate, journal::Report};

macro_rules! embed {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("web/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &embed![
    "index.html",
    "icon.svg",
    "base.css",
    "parts.css",
    "api.js",
    "app.js",
    "charts.js",
    "dom.js",
    "format.js",
    "parts.js",
    "presets.js",
    "report.js",
    "pages/config.js",
    "pages/contract.js",
    "pages/exchange.js",
    "pages/exchanges.js",
    "pages/overview.js",
    "pages/playground.js"
];

pub fn router(guard: &Arc<Guard>) -> Router<Arc<Gate>> {
    let signed_in = guard.has_token();
    let mut router = Router::new()
        .route("/", post(guard::sign_in).with_state(guard.clone()))
        .route("/sign-out", post(guard::sign_out))
        .route(
            "/api/status",
            get(async move |State(gate): State<Arc<Gate>>| status::status(&gate, signed_in)),
        )
        .route("/api/contract", get(status::contract))
        .route("/api/report", get(report))
        .route("/api/exchanges", get(exchanges::list))
        .route("/api/exchange", get(exchanges::one))
        .route("/api/captures.jsonl", get(exchanges::export))
        .route(
            "/api/playground",
            post(playground::try_out).layer(DefaultBodyLimit::max(playground::MOST_BYTES)),
        );
    for &(name, text) in FILES {
        let kind = match name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        let path = format!("/{}", name.trim_end_matches("index.html"));
        router = router.route(&path, get(async move || ([(CONTENT_TYPE, kind)], text)));
    }
    router
}

/// Why the API gives no answer, in plain text for the page to show.
struct Refusal(StatusCode, String);

type Answer<T> = Result<Json<T>, Refusal>;

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, format!("The journal cannot be read: {error}"))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, self.1).into_response()
    }
}

#[derive(Deserialize)]
struct Scope {
    #[serde(default)]
    range: String,
    contract: Option<String>,
}

async fn report(State(gate): State<Arc<Gate>>, Query(scope): Query<Scope>) -> Answer<Report> {
    let read = move |db: &_| Report::read(db, &scope.range, scope.contract.as_deref());
    Ok(Json(gate.telemetry.journal.read(read).await?))
}
