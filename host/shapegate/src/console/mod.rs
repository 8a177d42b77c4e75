//! The console: static files, and the API that they call.

mod api;
mod exchanges;
pub mod guard;
mod playground;
mod scripted;
mod sessions;
mod shown;
mod status;

use std::{net::SocketAddr, sync::Arc};

use api::ApiResult;
use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Query, State},
    routing::{get, post},
};
use guard::Guard;
use http::header::CONTENT_TYPE;

use crate::{
    journal::{Report, Scope},
    services::Services,
};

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
    "filters.js",
    "first-steps.js",
    "format.js",
    "outcomes.js",
    "parts.js",
    "scroll.js",
    "pages/config.js",
    "pages/contract.js",
    "pages/exchange.js",
    "pages/exchanges.js",
    "pages/overview.js",
    "pages/playground.js",
    "playground/draft.js",
    "playground/editor.js",
    "playground/presets.js",
    "playground/results.js",
    "report/apps.js",
    "report/fields.js",
    "report/opinions.js",
    "report/scope.js",
    "report/shadows.js",
    "report/summary.js",
    "report/tree.js",
    "report/upstreams.js"
];

pub fn router(guard: &Arc<Guard>, proxy: SocketAddr) -> Router<Arc<Services>> {
    let signed_in = guard.has_token();
    let mut router = Router::new()
        .route("/", post(guard::sign_in).with_state(guard.clone()))
        .route("/sign-out", post(guard::sign_out).with_state(guard.clone()))
        .route(
            "/api/status",
            get(async move |State(services): State<Arc<Services>>| {
                status::status(&services, proxy, signed_in)
            }),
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

async fn report(
    State(services): State<Arc<Services>>,
    Query(scope): Query<Scope>,
) -> ApiResult<Report> {
    let state = services.state();
    let read = move |db: &_| Report::read(db, &scope, &state.file.config);
    Ok(Json(services.journal.read(read).await?))
}
