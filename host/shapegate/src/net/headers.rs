//! The headers that a proxy must not pass on, and shapegate's own.

use http::{HeaderMap, HeaderName, HeaderValue, header};

pub const APP: HeaderName = HeaderName::from_static("x-shapegate-app");
pub const CONTRACT: HeaderName = HeaderName::from_static("x-shapegate-contract");
pub const OUTCOME: HeaderName = HeaderName::from_static("x-shapegate-outcome");
pub const REASON: HeaderName = HeaderName::from_static("x-shapegate-reason");
pub const ATTEMPTS: HeaderName = HeaderName::from_static("x-shapegate-attempts");
pub const ID: HeaderName = HeaderName::from_static("x-shapegate-id");
/// It stands for the body of the app's own request, and of no other.
pub const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

/// Removes hop-by-hop headers (RFC 9110, 7.6.1), and `x-shapegate-*`, which neither side may forge.
pub fn strip(headers: &mut HeaderMap) {
    let listed = headers
        .get_all(header::CONNECTION)
        .iter()
        .flat_map(|value| value.as_bytes().split(|byte| *byte == b','));
    let mut unwanted: Vec<_> =
        listed.filter_map(|name| HeaderName::from_bytes(name.trim_ascii()).ok()).collect();
    for name in headers.keys() {
        match name.as_str() {
            // The encoding framed the body, so a length beside it is false.
            "transfer-encoding" => {
                unwanted.extend([header::TRANSFER_ENCODING, header::CONTENT_LENGTH])
            }
            "connection"
            | "keep-alive"
            | "proxy-connection"
            | "proxy-authenticate"
            | "proxy-authorization"
            | "te"
            | "trailer"
            | "upgrade" => unwanted.push(name.clone()),
            other if other.starts_with("x-shapegate-") => unwanted.push(name.clone()),
            _ => {}
        }
    }
    for name in unwanted {
        headers.remove(name);
    }
}

/// Removes what describes a body's bytes, for a body that shapegate has written.
pub fn forget_body(headers: &mut HeaderMap) {
    const DIGEST: HeaderName = HeaderName::from_static("content-digest");
    for name in [header::CONTENT_LENGTH, header::CONTENT_ENCODING, header::ETAG, DIGEST] {
        headers.remove(name);
    }
}

/// Values are slices of their connection's read buffer. Copies let it go while a stream is open.
pub fn detach(headers: &mut HeaderMap) {
    for value in headers.values_mut() {
        *value = HeaderValue::from_bytes(value.as_bytes()).expect("it was a header's value");
    }
}

/// The trace id of a W3C `traceparent` header.
pub fn trace_id(headers: &HeaderMap) -> Option<String> {
    let id = headers.get("traceparent")?.to_str().ok()?.split('-').nth(1)?;
    let hex = id.len() == 32 && id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    (hex && id.bytes().any(|byte| byte != b'0')).then(|| id.to_owned())
}

pub fn content_type(headers: &HeaderMap) -> &str {
    headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
