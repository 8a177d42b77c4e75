//! Groups the paths of values that have the same schemas, such as the items of a list.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;
use shapegate_plugin::schemas_at;

/// An index or key that no answer has. With no value there to rule out a branch, the host gives
/// every schema that may apply.
const ANY: &str = "4294967295";

/// What tells children apart, for each place that has been passed.
#[derive(Default)]
pub struct Places(BTreeMap<String, Children>);

impl Places {
    /// `path`, with [`ANY`] for each index or key that no schema singles out.
    pub fn of(&mut self, path: &str) -> String {
        path.split('/').skip(1).fold(String::new(), |place, segment| {
            let children = self.0.entry(place.clone()).or_insert_with(|| Children::at(&place));
            [place.as_str(), "/", if children.singles_out(segment) { segment } else { ANY }]
                .concat()
        })
    }
}

#[derive(Default)]
struct Children {
    keys: BTreeSet<String>,
    tuple_length: usize,
    has_patterns: bool,
}

impl Children {
    fn at(place: &str) -> Self {
        let mut children = Self::default();
        for schema in schemas_at(place) {
            // A boolean schema does not read as one, and singles out nothing.
            let schema: Container = serde_json::from_str(&schema).unwrap_or_default();
            for tuple in schema.prefix_items.into_iter().chain(schema.items) {
                let items: Vec<IgnoredAny> = serde_json::from_str(tuple.get()).unwrap_or_default();
                children.tuple_length = children.tuple_length.max(items.len());
            }
            children.keys.extend(schema.properties.into_keys());
            children.has_patterns |= schema.pattern_properties.is_some();
        }
        children
    }

    fn singles_out(&self, segment: &str) -> bool {
        self.has_patterns
            || segment.parse().is_ok_and(|index: usize| index < self.tuple_length)
            || self.keys.contains(&segment.replace("~1", "/").replace("~0", "~"))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Container<'a> {
    properties: BTreeMap<String, IgnoredAny>,
    pattern_properties: Option<IgnoredAny>,
    prefix_items: Option<&'a RawValue>,
    items: Option<&'a RawValue>,
}
