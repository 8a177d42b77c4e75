//! The metrics, the log and the traces, which derive from each exchange's record.

mod entry;
mod labels;
pub mod log;
mod metrics;
pub mod traces;

pub use entry::{Entry, LiveAnswer, ShadowEntry, condense};
pub use labels::Labels;
pub use metrics::Metrics;
