//! Runs rule plugins: WASI components, each call on a fresh instance.

mod call;
mod call_error;
mod clock;
mod compile;
mod engine;
mod guest;
mod host_stack;
mod memory;
mod output;
mod plugin;
mod rule;
mod table;
mod ticker;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use sha2::{Digest, Sha256};

use engine::Engine;
use plugin::Loaded;
pub use plugin::{Description, Plugin};
pub use rule::RuleOptions;
pub use table::{Table, Tables};

/// The plugin contract that this host speaks. It runs plugins built for any version 1.
pub const CONTRACT_VERSION: &str = "1.1.0";

/// The plugin contract, as WIT.
pub const CONTRACT: &str = include_str!("../wit/rule.wit");

const BUNDLED: [(&str, &[u8]); 4] = [
    ("enum-normalize", include_bytes!("../bundled/enum-normalize.wasm")),
    ("expression", include_bytes!("../bundled/expression.wasm")),
    ("grounded", include_bytes!("../bundled/grounded.wasm")),
    ("range", include_bytes!("../bundled/range.wasm")),
];

/// The component of a plugin that is built into the binary.
pub fn bundled(name: &str) -> Option<&'static [u8]> {
    BUNDLED.iter().find(|(known, _)| *known == name).map(|(_, component)| *component)
}

/// The names of the plugins that are built into the binary.
pub fn bundled_names() -> impl Iterator<Item = &'static str> {
    BUNDLED.iter().map(|(name, _)| *name)
}

/// What one call may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// On a CPU, or sleeping. Waiting for a slot or for its turn is not the plugin's time.
    pub time: Duration,
    /// Over all of an instance's memories.
    pub memory_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_millis(250), memory_bytes: 128 << 20 }
    }
}

/// One for the process. Cheap to clone.
#[derive(Clone)]
pub struct Sandbox {
    engine: Arc<Engine>,
    /// By the SHA-256 of their components.
    living: Arc<Mutex<HashMap<String, Weak<Loaded>>>>,
}

impl Sandbox {
    /// `cache` is a folder that keeps compiled code between runs.
    pub fn new(cache: Option<PathBuf>) -> anyhow::Result<Self> {
        Ok(Self { engine: Arc::new(Engine::new(cache)?), living: Arc::default() })
    }

    /// Compiles off the async threads. Bytes that a living plugin came from are not compiled again.
    /// An error gives the cause alone: the caller knows the file.
    pub async fn load(&self, name: &str, component: &[u8]) -> anyhow::Result<Plugin> {
        let component = component.to_vec();
        let hash = move || (format!("{:x}", Sha256::digest(&component)), component);
        let (digest, component) = tokio::task::spawn_blocking(hash).await?;

        let known =
            self.living.lock().expect("never poisoned").get(&digest).and_then(Weak::upgrade);
        if let Some(loaded) = known {
            return Ok(Plugin::new(name, loaded));
        }

        let engine = self.engine.clone();
        let compiled =
            tokio::task::spawn_blocking(move || compile::compile(engine, &component)).await??;
        let loaded = Arc::new(Loaded::describe(compiled, &digest).await?);

        let mut living = self.living.lock().expect("never poisoned");
        living.retain(|_, other| other.strong_count() > 0);
        living.insert(digest, Arc::downgrade(&loaded));
        Ok(Plugin::new(name, loaded))
    }
}
