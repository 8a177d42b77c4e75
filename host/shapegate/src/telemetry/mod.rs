//! Where each exchange's record goes.

mod entry;
mod labels;
pub mod log;
mod metrics;
mod record;

use anyhow::Result;
pub use entry::Entry;
pub use labels::Labels;
pub use metrics::Metrics;
pub use record::{Attempt, AttemptKind, Capture, Judged, Label, Outcome, Record};

use crate::{config::ConfigFile, journal::Journal};

pub struct Telemetry {
    pub metrics: Metrics,
    pub journal: Journal,
}

impl Telemetry {
    pub fn new(file: &ConfigFile) -> Result<Self> {
        let metrics = Metrics::new()?;
        metrics.registry.register(Box::new(log::LOST_LINES.clone()))?;
        let journal = Journal::open(file.data_dir(), file.config.journal, &metrics.registry)?;
        Ok(Self { metrics, journal })
    }

    /// Called on the request path, so it never waits for a disk or a pipe.
    pub fn record(&self, mut record: Record) {
        self.metrics.record(&record);
        record.condense();
        self.journal.record(&record, &self.metrics.labels);
        log::record(&record);
    }

    /// Waits a moment for every record so far to be written.
    pub async fn flush(&self) {
        self.journal.flush().await;
    }
}
