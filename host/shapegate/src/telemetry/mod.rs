//! The metrics and the log, which derive from each exchange's record.

mod entry;
mod labels;
pub mod log;
mod metrics;

pub use entry::{Entry, LiveAnswer, ShadowEntry, condense};
pub use labels::Labels;
pub use metrics::Metrics;
