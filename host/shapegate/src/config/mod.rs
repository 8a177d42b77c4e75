//! `shapegate.toml`, as written. The doc comments become the descriptions in its JSON Schema.

mod container;
mod file;
mod limits;

use std::{net::SocketAddr, num::NonZeroUsize, path::PathBuf, time::Duration};

use bytesize::ByteSize;
pub use file::{ConfigFile, Options};
use indexmap::IndexMap;
pub use limits::Limits;
use schemars::JsonSchema;
use serde::Deserialize;
use shapegate_enforce::{ContractConfig, Defaults};

/// Shapegate's configuration. Every key is optional, and paths are relative to the file.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Where apps connect.
    pub listen: SocketAddr,
    /// Where the console, /metrics, /healthz and /readyz are served.
    pub admin: SocketAddr,
    /// The folder in which a file NAME.wasm is the plugin NAME.
    pub plugins: PathBuf,
    /// Holds the journal and compiled plugins. The default is the platform's state folder.
    pub data_dir: Option<PathBuf>,
    /// How many threads serve apps. The default is one for each core.
    pub workers: Option<NonZeroUsize>,
    pub tls: Option<Tls>,
    /// The APIs behind the proxy. `default` serves paths without the prefix /upstreams/NAME.
    pub upstreams: IndexMap<String, UpstreamConfig>,
    pub defaults: Defaults,
    /// Named contracts. A version is part of the name, as in "review@1".
    pub contracts: IndexMap<String, ContractConfig>,
    pub reask_budget: Option<ReaskBudget>,
    pub journal: JournalConfig,
    pub limits: Limits,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 8700).into(),
            admin: ([127, 0, 0, 1], 8701).into(),
            plugins: "plugins".into(),
            data_dir: None,
            workers: None,
            tls: None,
            upstreams: IndexMap::new(),
            defaults: Defaults::default(),
            contracts: IndexMap::new(),
            reask_budget: None,
            journal: JournalConfig::default(),
            limits: Limits::default(),
        }
    }
}

impl Config {
    pub fn worker_count(&self) -> usize {
        self.workers.map_or_else(cores, usize::from)
    }

    pub fn plugin_file(&self, name: &str) -> PathBuf {
        self.plugins.join(format!("{name}.wasm"))
    }
}

/// An environment variable, unless it is blank.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Serves apps over HTTPS.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    /// The certificate and its chain, as PEM.
    pub cert_file: PathBuf,
    /// Its private key, as PEM.
    pub key_file: PathBuf,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UpstreamConfig {
    /// The rest of a request's path is appended to it.
    pub url: String,
    /// A private certificate authority, as PEM, trusted beside the system's.
    pub ca_file: Option<PathBuf>,
    /// What /v1/structured speaks. A proxied request's dialect comes from its path.
    pub dialect: UpstreamDialect,
    /// The environment variable that holds the operator's own key for it. With this, no app can
    /// reach it, and it serves only `confirm` and `escalate_to`.
    pub key_env: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum UpstreamDialect {
    #[default]
    OpenaiChat,
    Anthropic,
    Gemini,
    Ollama,
}

impl UpstreamDialect {
    pub fn get(self) -> &'static dyn shapegate_dialect::Dialect {
        let name = match self {
            Self::OpenaiChat => "openai-chat",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
        };
        shapegate_dialect::named(name).expect("these dialects are registered")
    }
}

/// Caps re-asks, so that a bad model release cannot multiply the bill. Off unless set.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReaskBudget {
    /// Re-asks allowed for each exchange of the last minute, such as 0.2.
    #[schemars(range(min = 0, max = 100))]
    pub share: f64,
    /// Re-asks allowed in any minute, however light the traffic. The default is 10.
    #[serde(default = "ReaskBudget::default_floor")]
    pub floor: u32,
}

impl ReaskBudget {
    fn default_floor() -> u32 {
        10
    }
}

/// How much the journal keeps. The oldest rows go first.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JournalConfig {
    /// Such as "30d".
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub max_age: Duration,
    /// Such as "256 MiB".
    #[schemars(with = "String")]
    pub max_size: ByteSize,
}

impl Default for JournalConfig {
    fn default() -> Self {
        Self { max_age: Duration::from_hours(30 * 24), max_size: ByteSize::mib(256) }
    }
}
