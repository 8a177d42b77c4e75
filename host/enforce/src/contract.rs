//! Contracts, loaded.

use std::sync::Arc;

use indexmap::IndexMap;
use shapegate_answer::{Rule, Schema, Stage};

use crate::{
    confirm::Confirm,
    settings::{Match, Mode, Settings, Stream},
};

/// All the contracts of a config.
pub struct Contracts {
    /// The nameless contract for requests' own schemas.
    pub defaults: Arc<Contract>,
    pub named: IndexMap<String, Arc<Contract>>,
}

#[derive(Clone)]
pub struct Contract {
    /// None for the defaults.
    pub name: Option<Arc<str>>,
    /// The name of the matched contract that this one has been added to, if any.
    pub added_to: Option<Arc<str>>,
    pub schema: Option<Schema>,
    pub matches: Option<Match>,
    pub settings: Settings,
    /// The name of the contract that judges its first answers too, on the side.
    pub shadow: Option<Arc<str>>,
    pub confirm: Option<Confirm>,
    /// JSON text.
    pub fallback: Option<String>,
    /// Those of `[defaults]`, then its own.
    pub rules: Arc<[Arc<dyn Rule>]>,
    /// The name and fingerprint of each rule's plugin.
    pub plugins: Arc<[(String, String)]>,
}

impl Contract {
    /// The tool whose arguments alone it governs.
    pub fn tool(&self) -> Option<&str> {
        self.matches.as_ref()?.tool.as_deref()
    }

    /// Its name without the version: `review` for `review@2`.
    pub fn family(&self) -> Option<&str> {
        self.name.as_deref()?.split('@').next()
    }

    pub fn is_enforced(&self) -> bool {
        self.settings.mode == Mode::Enforce
    }

    /// Whether it refuses what cannot be judged.
    pub fn is_strict(&self) -> bool {
        self.name.is_some() && self.is_enforced()
    }

    /// What tells it from other contracts, since one that is added to another is made anew each time.
    pub fn names(&self) -> [Option<Arc<str>>; 2] {
        [self.name.clone(), self.added_to.clone()]
    }

    /// Whether its answers wait for a second model, where it is enforced.
    pub(crate) fn holds_for_vote(&self) -> bool {
        self.confirm.as_ref().is_some_and(Confirm::holds_answers)
    }

    /// Whether the values of a streamed answer leave as they come.
    pub(crate) fn is_live(&self) -> bool {
        self.settings.stream == Stream::Live && !self.holds_for_vote()
    }

    /// Whether a rule or a vote may refuse an answer that meets its schema.
    pub(crate) fn has_checks(&self) -> bool {
        self.holds_for_vote() || self.rules.iter().any(|rule| rule.serves(Stage::Check))
    }

    /// This contract, which has no schema, together with all that `matched` demands.
    pub(crate) fn added_to(&self, matched: &Self, defaults: &Self) -> Self {
        let own = defaults.rules.len()..;
        Self {
            name: self.name.clone(),
            added_to: matched.name.clone(),
            schema: matched.schema.clone(),
            matches: matched.matches.clone(),
            settings: self.settings.added_to(&matched.settings, &defaults.settings),
            shadow: self.shadow.clone().or_else(|| matched.shadow.clone()),
            confirm: Confirm::both(self.confirm.as_ref(), matched.confirm.as_ref()),
            fallback: self.fallback.clone().or_else(|| matched.fallback.clone()),
            rules: [&matched.rules, &self.rules[own.clone()]].concat().into(),
            plugins: [&matched.plugins, &self.plugins[own]].concat().into(),
        }
    }
}
