//! The keys that some subschemas name, indexed so that each key of an answer costs one look-up.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use crate::{Terms, json, subschemas::Subschemas, symbol};

pub(crate) struct Keys {
    /// By its folded form, each name, or none if several fold alike.
    folded: HashMap<String, Option<String>>,
    required: HashSet<String>,
}

impl Keys {
    pub fn of(subschemas: &Subschemas<'_>) -> Self {
        let mut folded = HashMap::new();
        for name in subschemas.keys() {
            let only = folded.entry(json::fold(name)).or_insert_with(|| Some(name.to_owned()));
            only.take_if(|only| only != name);
        }
        Self { folded, required: subschemas.required().map(str::to_owned).collect() }
    }

    pub fn requires(&self, key: &str) -> bool {
        self.required.contains(key)
    }

    /// Whether `key` is declared, in this spelling or another.
    pub fn knows(&self, subschemas: &Subschemas<'_>, key: &str) -> bool {
        self.folded.contains_key(&json::fold(key)) || has_pattern(subschemas, key)
    }

    /// The one declared key that `key`, which is not declared, is a spelling of.
    pub fn spelling(&self, subschemas: &Subschemas<'_>, key: &str) -> Option<&str> {
        let name = self.folded.get(&json::fold(key))?.as_deref().filter(|name| *name != key)?;
        let is_symbol = name.chars().nth(1).is_some() && symbol::may_differ(key, name);
        (!is_symbol && !has_pattern(subschemas, key)).then_some(name)
    }

    /// Each key of `members` that is a spelling of an absent one, with that one.
    pub fn spellings(
        &self,
        subschemas: &Subschemas<'_>,
        members: &Map<String, Value>,
    ) -> Vec<(String, String)> {
        let names = members.keys().filter_map(|key| Some((key, self.spelling(subschemas, key)?)));
        let absent = names.filter(|(_, name)| !members.contains_key(*name));
        absent.map(|(key, name)| (key.clone(), name.to_owned())).collect()
    }

    /// Whether a declared key other than `key` folds as it does.
    pub fn has_other_spelling(&self, key: &str) -> bool {
        self.folded.get(&json::fold(key)).is_some_and(|name| name.as_deref() != Some(key))
    }

    /// Whether a null that fails under `key` stands for leaving an optional field out. In a tool's
    /// arguments it may mean "clear this".
    pub fn may_omit_null(&self, subschemas: &Subschemas<'_>, key: &str, terms: &Terms) -> bool {
        !terms.arguments && is_property(subschemas, key) && !self.requires(key)
    }
}

pub(crate) fn is_property(subschemas: &Subschemas<'_>, key: &str) -> bool {
    subschemas.nodes().any(|node| node.property(key).is_some())
}

fn has_pattern(subschemas: &Subschemas<'_>, key: &str) -> bool {
    subschemas.nodes().any(|node| node.patterned(key).next().is_some())
}
