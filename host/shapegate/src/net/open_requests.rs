//! The count that `limits.open_requests` bounds.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

#[derive(Default)]
pub struct OpenRequests(Arc<AtomicUsize>);

/// One of them, until it is dropped.
pub struct OpenRequest(Arc<AtomicUsize>);

impl OpenRequests {
    pub fn is_empty(&self) -> bool {
        self.0.load(Relaxed) == 0
    }

    /// None if `limit` are open. It comes with each request, because a reload may change it.
    pub fn admit(&self, limit: usize) -> Option<OpenRequest> {
        self.0.fetch_update(Relaxed, Relaxed, |open| (open < limit).then_some(open + 1)).ok()?;
        Some(OpenRequest(self.0.clone()))
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}
