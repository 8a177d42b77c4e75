//! The names and types of a schema's fields. Descriptions and enum values stay out: in a
//! request's schema they are part of the prompt.

use indexmap::IndexMap;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use shapegate_answer::Schema;

const MOST_FIELDS: usize = 500;
const MOST_PATH_BYTES: usize = 200;
const MOST_STEPS: usize = 20_000;
const MOST_DEPTH: usize = 64;
/// Some apps send another schema with every request.
const REFRESH_SECONDS: i64 = 60;

#[derive(Serialize, Deserialize)]
pub struct Outline {
    fingerprint: String,
    fields: Vec<Field>,
}

#[derive(Serialize, Deserialize)]
struct Field {
    /// As in a label: `*` stands for items and other keys.
    path: String,
    #[serde(rename = "type")]
    kind: String,
    required: bool,
}

impl Outline {
    pub fn of(schema: &Schema) -> Self {
        let mut walk = Walk::default();
        for root in schema.documents() {
            walk.visit(root, root, "", true);
        }
        let field = |(path, (kinds, required)): (String, (Vec<&str>, bool))| Field {
            path,
            kind: if kinds.is_empty() { "any".into() } else { kinds.join(" or ") },
            required,
        };
        Self {
            fingerprint: schema.fingerprint().into(),
            fields: walk.fields.into_iter().map(field).collect(),
        }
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
        let mut recent =
            db.prepare_cached("SELECT 1 FROM outlines WHERE contract = ? AND time > ?")?;
        if !recent.exists(params![contract, now - REFRESH_SECONDS])? {
            let outline = serde_json::to_string(&Self::of(schema)).expect("an outline is JSON");
            db.execute("REPLACE INTO outlines VALUES (?, ?, ?)", params![contract, now, outline])?;
        }
        Ok(())
    }
}

#[derive(Default)]
struct Walk<'a> {
    fields: IndexMap<String, (Vec<&'a str>, bool)>,
    /// The subschemas being visited, at which recursion stops.
    open: Vec<&'a Value>,
    steps: usize,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, root: &'a Value, schema: &'a Value, path: &str, required: bool) {
        self.steps += 1;
        let full = self.fields.len() >= MOST_FIELDS && !self.fields.contains_key(path);
        if full
            || self.steps > MOST_STEPS
            || self.open.len() > MOST_DEPTH
            || path.len() > MOST_PATH_BYTES
        {
            return;
        }
        let field = self.fields.entry(path.into()).or_default();
        field.1 |= required;
        let kinds = match &schema["type"] {
            _ if schema.get("enum").or(schema.get("const")).is_some() => vec!["enum"],
            Value::Array(kinds) => kinds.iter().filter_map(Value::as_str).collect(),
            kind => kind.as_str().into_iter().collect(),
        };
        for kind in kinds {
            if !field.0.contains(&kind) {
                field.0.push(kind);
            }
        }
        if self.open.iter().any(|open| std::ptr::eq(*open, schema)) {
            return;
        }

        self.open.push(schema);
        let listed = |keyword| schema[keyword].as_array().into_iter().flatten();
        let named = |keyword| schema[keyword].as_object().into_iter().flatten();
        let single = |keyword| Some(&schema[keyword]).filter(|inner| inner.is_object());
        let pointer = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'));
        let target = pointer.and_then(|pointer| {
            root.pointer(&percent_encoding::percent_decode_str(pointer).decode_utf8_lossy())
        });
        let branches = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(listed);
        for same in target
            .into_iter()
            .chain(branches)
            .chain(["then", "else"].into_iter().filter_map(single))
        {
            self.visit(root, same, path, required);
        }
        for (name, inner) in named("properties").take(MOST_FIELDS) {
            let step = name.replace('~', "~0").replace('/', "~1");
            self.visit(
                root,
                inner,
                &format!("{path}/{step}"),
                listed("required").take(MOST_FIELDS).any(|key| key == name),
            );
        }
        let rest = ["items", "additionalProperties"].into_iter().filter_map(single);
        let tuple = ["prefixItems", "items"].into_iter().flat_map(listed);
        for inner in tuple.chain(rest).chain(named("patternProperties").map(|(_, inner)| inner)) {
            self.visit(root, inner, &format!("{path}/*"), true);
        }
        self.open.pop();
    }
}
