//! Config, schemas and plugins, loaded together.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use indexmap::IndexMap;
use jiff::Timestamp;
use shapegate_enforce::{Contract, Contracts, Host};
use shapegate_sandbox::Plugin;
use tokio_rustls::TlsAcceptor;

use super::table::LoadedTable;
use crate::{
    config::{ConfigFile, Limits},
    net::key::Key,
    upstream::Upstream,
};

pub struct State {
    pub file: ConfigFile,
    /// Those that apps can reach.
    pub upstreams: IndexMap<String, Arc<Upstream>>,
    /// Those that have the operator's own key. They are kept apart so that no route can find them.
    pub keyed_upstreams: IndexMap<String, (Arc<Upstream>, Key)>,
    pub tls: Option<TlsAcceptor>,
    pub contracts: Contracts,
    /// Those that a rule uses.
    pub plugins: IndexMap<String, LoadedPlugin>,
    /// The rules' tables, by their files.
    pub tables: HashMap<PathBuf, LoadedTable>,
    pub host: Arc<dyn Host>,
}

#[derive(Clone)]
pub struct LoadedPlugin {
    pub plugin: Plugin,
    pub bundled: bool,
    /// When this version of it was first loaded.
    pub since: Timestamp,
}

impl State {
    pub fn limits(&self) -> &Limits {
        &self.file.config.limits
    }

    /// The contract of this name, or with none, the defaults.
    pub fn contract(&self, name: Option<&str>) -> Result<&Arc<Contract>> {
        let Some(name) = name else { return Ok(&self.contracts.defaults) };
        let named = self.contracts.named.get(name);
        named.with_context(|| format!("the config has no contract {name:?}"))
    }
}
