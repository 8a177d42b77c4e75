//! Everything that config, schemas and plugins add up to. A state never changes: a reload builds
//! another, and an exchange keeps the one that it began with.

mod build;
mod host;
mod loaded;
mod other_models;
mod sources;
mod table;

pub use build::{build, load, load_schema, sandbox};
pub use host::CachingHost;
pub use loaded::State;
pub use sources::Sources;
pub use table::LoadedTable;
