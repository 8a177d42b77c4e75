//! Replies that shapegate writes itself.

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode, header};
use serde_json::value::RawValue;
use shapegate_dialect::{Dialect, Failure};

use super::body::{self, Body};

pub fn failure(status: u16, code: &'static str, message: impl Into<String>) -> Failure {
    Failure { status, code, message: message.into() }
}

/// An error of shapegate's own, in the dialect's shape.
pub fn refuse(dialect: &dyn Dialect, failure: &Failure, mark: Option<&RawValue>) -> Response<Body> {
    let mut response = json(dialect.error(failure, mark));
    *response.status_mut() =
        StatusCode::from_u16(failure.status).unwrap_or(StatusCode::BAD_GATEWAY);
    match failure.status {
        503 => response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1")),
        // Whether to risk a second call is the app's choice, as it would be without a proxy.
        408 | 502 | 504 => None,
        _ => response.headers_mut().insert("x-should-retry", HeaderValue::from_static("false")),
    };
    response
}

pub fn json(bytes: Bytes) -> Response<Body> {
    let mut response = Response::new(body::whole(bytes));
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
