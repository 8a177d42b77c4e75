//! Everything that config, schemas and plugins add up to. A state never changes: a reload builds
//! another, and an exchange keeps the one that it began with.

mod binding;
mod build;
mod contract;
mod reload;
mod sources;

use std::sync::Arc;

pub use binding::{Binding, Unbound};
pub use build::load_schema;
pub use contract::Contract;
use indexmap::IndexMap;
use jiff::Timestamp;
pub use reload::{Reloads, watch};
use shapegate_sandbox::Plugin;
pub use sources::Sources;
use tokio_rustls::TlsAcceptor;

use crate::{config::ConfigFile, proxy::Upstream};

pub struct State {
    pub file: ConfigFile,
    pub upstreams: IndexMap<String, Arc<Upstream>>,
    pub tls: Option<TlsAcceptor>,
    /// The nameless contract for requests' own schemas.
    pub defaults: Arc<Contract>,
    pub contracts: IndexMap<String, Arc<Contract>>,
    /// Those that a rule uses.
    pub plugins: IndexMap<String, LoadedPlugin>,
    bindings: binding::Cache,
}

#[derive(Clone)]
pub struct LoadedPlugin {
    pub plugin: Plugin,
    pub bundled: bool,
    /// When this version of it was first loaded.
    pub since: Timestamp,
}

impl State {
    pub fn limits(&self) -> &crate::config::Limits {
        &self.file.config.limits
    }
}
