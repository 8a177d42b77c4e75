//! Where each exchange's record goes.

mod labels;
mod metrics;
mod record;

use anyhow::Result;
pub use metrics::Metrics;
pub use record::{Attempt, AttemptKind, Capture, Judged, Label, Outcome, Record};

use crate::state::State;

pub struct Telemetry {
    pub metrics: Metrics,
}

impl Telemetry {
    pub fn new(_state: &State) -> Result<Self> {
        Ok(Self { metrics: Metrics::new()? })
    }

    /// Called on the request path, so it never blocks.
    pub fn record(&self, record: Record) {
        self.metrics.record(&record);
    }

    /// Returns once every record so far is written.
    pub async fn flush(&self) {}
}
