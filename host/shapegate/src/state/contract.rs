//! A contract, loaded.

use std::sync::Arc;

use shapegate_answer::{Rule, Schema};

use crate::config::{Match, Mode, Settings};

#[derive(Clone)]
pub struct Contract {
    /// None for the defaults.
    pub name: Option<Arc<str>>,
    pub schema: Option<Schema>,
    pub matches: Option<Match>,
    pub settings: Settings,
    /// JSON text.
    pub fallback: Option<String>,
    /// Those of `[defaults]`, then its own.
    pub rules: Arc<[Arc<dyn Rule>]>,
    /// The name and fingerprint of each rule's plugin.
    pub plugins: Arc<[(String, String)]>,
}

impl Contract {
    /// The tool whose arguments it governs. Without one it governs the text output.
    pub fn tool(&self) -> Option<&str> {
        self.matches.as_ref()?.tool.as_deref()
    }

    pub fn is_enforced(&self) -> bool {
        self.settings.mode == Mode::Enforce
    }

    /// Whether it refuses what cannot be judged.
    pub fn is_strict(&self) -> bool {
        self.name.is_some() && self.is_enforced()
    }
}
