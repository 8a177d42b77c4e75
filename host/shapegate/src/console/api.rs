//! What the console's API gives.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::StatusCode;

/// Why the API has nothing to give, in plain text for the page to show.
pub struct Refusal(pub StatusCode, pub String);

pub type ApiResult<T> = Result<Json<T>, Refusal>;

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
