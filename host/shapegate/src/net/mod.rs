//! HTTP plumbing that knows nothing of exchanges.

pub mod alarm;
pub mod body;
pub mod headers;
pub mod key;
pub mod open_requests;
pub mod reply;
pub mod tls;

use percent_encoding::percent_decode_str;

/// Servers differ in what they decode before they resolve a path, so every spelling counts.
pub fn has_dot_segment(path: &str) -> bool {
    let path = percent_decode_str(path).decode_utf8_lossy();
    path.contains('.')
        && path
            .split(['/', '\\'])
            .any(|segment| matches!(segment.split(';').next(), Some("." | "..")))
}
