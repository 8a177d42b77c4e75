//! The keys that some subschemas name, indexed so that each key of an answer costs one look-up.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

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

    /// `key`, without marks that no declared key accounts for, and the entry of its folded form.
    fn find<'k>(&self, key: &'k str) -> Option<(Cow<'k, str>, Option<&str>)> {
        let entry = |key: Cow<'k, str>| {
            let name = self.folded.get(&json::fold(&key))?;
            Some((key, name.as_deref()))
        };
        entry(key.into()).or_else(|| entry(unmarked(key)?.into()))
    }

    /// Whether `key` is declared, in this spelling or another.
    pub fn knows(&self, subschemas: &Subschemas<'_>, key: &str) -> bool {
        self.find(key).is_some() || has_pattern(subschemas, key)
    }

    /// The one declared key that `key`, which is not declared, is a spelling of.
    pub fn spelling(&self, subschemas: &Subschemas<'_>, key: &str) -> Option<&str> {
        let (bare, name) = self.find(key)?;
        let name = name.filter(|name| *name != key)?;
        let is_symbol = name.chars().nth(1).is_some() && symbol::may_differ(&bare, name);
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
        self.find(key).is_some_and(|(_, name)| name != Some(key))
    }

    /// Whether a null that fails under `key` stands for leaving an optional field out. In a tool's
    /// arguments it may mean "clear this".
    pub fn may_omit_null(&self, subschemas: &Subschemas<'_>, key: &str, terms: &Terms) -> bool {
        !terms.arguments && is_property(subschemas, key) && !self.requires(key)
    }
}

/// `key` without the spaces, quotes and colon that belong around a key, and without Markdown's `\_`.
/// None if it has no such marks.
fn unmarked(key: &str) -> Option<String> {
    let is_mark = |letter: char| letter.is_whitespace() || matches!(letter, '"' | '\'' | '`');
    let bare = key.trim_start_matches(is_mark).trim_end_matches(|it| is_mark(it) || it == ':');
    // A lone prime is a part of a name, as in `x'`.
    let is_paired =
        key.matches('\'').count() == bare.matches('\'').count() || key.starts_with('\'');
    (is_paired && (bare != key || key.contains("\\_"))).then(|| bare.replace("\\_", "_"))
}

pub(crate) fn is_property(subschemas: &Subschemas<'_>, key: &str) -> bool {
    subschemas.nodes().any(|node| node.property(key).is_some())
}

fn has_pattern(subschemas: &Subschemas<'_>, key: &str) -> bool {
    subschemas.nodes().any(|node| node.patterned(key).next().is_some())
}
