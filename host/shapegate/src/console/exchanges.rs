//! The journal's rows and captures.

use std::sync::Arc;

use axum::{
    Json,
    body::Body,
    extract::{Query, State},
    response::IntoResponse,
};
use futures_util::stream;
use http::{
    StatusCode,
    header::{CONTENT_DISPOSITION, CONTENT_TYPE},
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use shapegate_answer::Finish;

use super::{
    api::{ApiResult, Refusal},
    shown::Shown,
};
use crate::{
    journal::{self, Case, Filter, Listing},
    offload::off_thread,
    services::Services,
};

#[derive(Deserialize)]
pub struct Id {
    id: String,
}

#[derive(Serialize)]
pub struct Opened {
    entry: Box<RawValue>,
    captures: Vec<ShownCase>,
}

#[derive(Serialize)]
struct ShownCase {
    attempt: u32,
    answer: usize,
    contract: Option<String>,
    schema: Option<String>,
    name: Option<String>,
    tool: Option<String>,
    finish: Finish,
    source_text: String,
    #[serde(flatten)]
    shown: Shown,
}

pub async fn list(
    State(services): State<Arc<Services>>,
    Query(filter): Query<Filter>,
) -> ApiResult<Listing> {
    Ok(Json(services.journal.read(move |db| Listing::read(db, &filter)).await?))
}

pub async fn one(
    State(services): State<Arc<Services>>,
    Query(Id { id }): Query<Id>,
) -> ApiResult<Opened> {
    let journal = &services.journal;
    // It may have ended this very second.
    journal.flush().await;
    let found = journal.read(move |db| journal::find(db, &id)).await?;
    let (entry, cases) =
        found.ok_or(Refusal(StatusCode::NOT_FOUND, "The journal has no such exchange.".into()))?;
    let capture = |case: Case| ShownCase {
        attempt: case.attempt,
        answer: case.answer,
        contract: case.contract,
        schema: case.schema.map(|schema| format!("{schema:#}")),
        name: case.name,
        tool: case.tool,
        finish: case.finish,
        source_text: case.source_text,
        shown: Shown::new(&case.text, case.repaired.as_deref(), &case.violations, &case.changes),
    };
    let captures = off_thread(move || cases.into_iter().map(capture).collect()).await;
    Ok(Json(Opened { entry, captures }))
}

/// A page at a time, so that a slow download does not hold the journal.
pub async fn export(State(services): State<Arc<Services>>) -> impl IntoResponse {
    services.journal.flush().await;
    let pages = stream::try_unfold(0, move |place| {
        let services = services.clone();
        async move { services.journal.read(move |db| journal::captures_after(db, place)).await }
    });
    let headers = [
        (CONTENT_TYPE, "application/jsonl"),
        (CONTENT_DISPOSITION, "attachment; filename=captures.jsonl"),
    ];
    (headers, Body::from_stream(pages))
}
