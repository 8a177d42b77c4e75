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
    journal::{self, Case, Filter, Kept, Listing},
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
    fallback: Option<String>,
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
    let found = journal.read(move |db| Kept::find(db, &bare(&id))).await?;
    let Kept { entry, cases, fallback } =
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
    Ok(Json(Opened { entry, captures, fallback }))
}

/// The id in what was pasted, which may be a header's line, in quotes or in upper case.
fn bare(pasted: &str) -> String {
    let runs = pasted.split(|c: char| !c.is_ascii_hexdigit());
    runs.max_by_key(|run| run.len()).unwrap_or_default().to_ascii_lowercase()
}

/// A page at a time, so that a slow download does not hold the journal.
pub async fn export(
    State(services): State<Arc<Services>>,
    Query(filter): Query<Filter>,
) -> impl IntoResponse {
    services.journal.flush().await;
    let pages = stream::try_unfold(0, move |place| {
        let (services, filter) = (services.clone(), filter.clone());
        let read = move |db: &_| journal::captures_after(db, &filter, place);
        async move { services.journal.read(read).await }
    });
    let headers = [
        (CONTENT_TYPE, "application/jsonl"),
        (CONTENT_DISPOSITION, "attachment; filename=captures.jsonl"),
    ];
    (headers, Body::from_stream(pages))
}
