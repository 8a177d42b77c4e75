//! Runs rule plugins: WASI components, each call on a fresh instance.

use std::{path::PathBuf, sync::Arc, time::Duration};

use serde_json::Value;
use shapegate_answer::{Rule, Stage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub time: Duration,
    /// Over all of an instance's memories.
    pub memory_bytes: usize,
}

/// One for the process. Cheap to clone.
#[derive(Clone)]
pub struct Sandbox;

/// A compiled component. Cheap to clone.
#[derive(Clone)]
pub struct Plugin;

/// What a plugin says of itself.
#[derive(Clone, Debug)]
pub struct Description {
    pub description: Option<String>,
    pub stages: Vec<Stage>,
    pub settings: Option<Value>,
}

/// The component of a plugin that is built into the binary.
pub fn bundled(_name: &str) -> Option<&'static [u8]> {
    todo!()
}

/// The names of the plugins that are built into the binary.
pub fn bundled_names() -> impl Iterator<Item = &'static str> {
    std::iter::empty()
}

impl Sandbox {
    /// `cache` is a folder that keeps compiled code between runs.
    pub fn new(_cache: Option<PathBuf>) -> anyhow::Result<Self> {
        todo!()
    }

    /// Compiles off the async threads. Bytes that a living plugin came from are not compiled again.
    pub async fn load(&self, _name: &str, _component: &[u8]) -> anyhow::Result<Plugin> {
        todo!()
    }
}

impl Plugin {
    pub fn name(&self) -> &str {
        todo!()
    }

    /// Twelve hex digits that change when the component does.
    pub fn fingerprint(&self) -> &str {
        todo!()
    }

    pub fn description(&self) -> &Description {
        todo!()
    }

    /// Fails, with the cause, if the plugin refuses the settings.
    pub async fn rule(&self, _settings: &Value, _limits: Limits) -> anyhow::Result<Arc<dyn Rule>> {
        todo!()
    }
}
