//! What a rule can look up. It stays with the host, so its size costs a call nothing.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    sync::Arc,
};

use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, Visitor},
};

use crate::{call_error::CallError, guest::json_text};

/// A JSON object, with each value as the text that a guest gets.
pub struct Table(HashMap<Box<str>, Box<str>>);

/// One rule's tables, by name. Cheap to clone.
#[derive(Clone, Default)]
pub struct Tables(Option<Arc<BTreeMap<String, Arc<Table>>>>);

impl FromIterator<(String, Arc<Table>)> for Tables {
    fn from_iter<I: IntoIterator<Item = (String, Arc<Table>)>>(tables: I) -> Self {
        let tables = BTreeMap::from_iter(tables);
        Self((!tables.is_empty()).then(|| tables.into()))
    }
}

impl Tables {
    /// An unknown table is a failure. Were it taken for an empty one, a blocklist would block nothing.
    pub(crate) fn lookup(&self, name: &str, key: &str) -> Result<Option<&str>, CallError> {
        let Some(table) = self.0.as_ref().and_then(|tables| tables.get(name)) else {
            let names: Vec<_> = self.0.iter().flat_map(|tables| tables.keys()).collect();
            let message = format!("there is no table {name:?} among the rule's `tables` {names:?}");
            return Err(CallError::error(&message));
        };
        Ok(table.0.get(key).map(AsRef::as_ref))
    }
}

impl<'de> Deserialize<'de> for Table {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries)
    }
}

struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Table;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(r#"one JSON object of keys and values, such as {"A-17": 250},"#)
    }

    fn visit_map<M: MapAccess<'de>>(self, mut entries: M) -> Result<Table, M::Error> {
        let mut table = HashMap::new();
        while let Some(key) = entries.next_key::<Box<str>>()? {
            if table.contains_key(&key) {
                return Err(M::Error::custom(format!("the key {key:?} is given a second time")));
            }
            table.insert(key, json_text(&entries.next_value()?).into());
        }
        Ok(Table(table))
    }
}
