//! The names and types of a schema's fields. Descriptions and enum values stay out: in a
//! request's schema they are part of the prompt.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use shapegate_answer::{DeclaredField, Ignored, Schema};

/// Some apps send another schema with every request.
const REFRESH_SECONDS: i64 = 60;

#[derive(Serialize, Deserialize)]
pub struct FieldList {
    fingerprint: String,
    fields: Vec<DeclaredField>,
    /// The keywords of a request's schema that could not be used.
    #[serde(default)]
    ignored: Vec<Ignored>,
}

impl FieldList {
    pub fn of(schema: &Schema) -> Self {
        Self {
            fingerprint: schema.fingerprint().into(),
            fields: schema.fields(),
            ignored: schema.ignored().cloned().collect(),
        }
    }

    /// A contract's own schema has no ignored keywords, but the requests' beside it may.
    pub fn with_ignored_of(self, seen: Option<Self>) -> Self {
        Self { ignored: seen.map(|seen| seen.ignored).unwrap_or_default(), ..self }
    }

    /// The contracts under which a request's schema had keywords that were ignored, and how many.
    pub(super) fn ignored_counts(db: &Connection) -> rusqlite::Result<BTreeMap<String, i64>> {
        let sql = "SELECT contract, json_array_length(outline, '$.ignored') AS n FROM outlines WHERE n > 0";
        db.prepare_cached(sql)?.query_map([], |row| row.try_into())?.collect()
    }

    pub fn read(db: &Connection, contract: &str) -> anyhow::Result<Option<Self>> {
        let text =
            db.query_row("SELECT outline FROM outlines WHERE contract = ?", [contract], |row| {
                row.get::<_, String>(0)
            });
        Ok(text.optional()?.map(|text| serde_json::from_str(&text)).transpose()?)
    }

    pub(super) fn refresh(
        db: &Connection,
        contract: &str,
        schema: &Schema,
        now: i64,
    ) -> rusqlite::Result<()> {
        // The first schema with ignored keywords does not wait its turn.
        let mut recent = db.prepare_cached(
            "SELECT 1 FROM outlines WHERE contract = ? AND time > ?
             AND (NOT ? OR json_array_length(outline, '$.ignored') > 0)",
        )?;
        let has_ignored = schema.ignored().next().is_some();
        if !recent.exists(params![contract, now - REFRESH_SECONDS, has_ignored])? {
            let list = serde_json::to_string(&Self::of(schema)).expect("a list of fields is JSON");
            db.execute("REPLACE INTO outlines VALUES (?, ?, ?)", params![contract, now, list])?;
        }
        Ok(())
    }
}
