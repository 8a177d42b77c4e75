//! A compiled schema.

mod bundle;
mod document;
mod fields;
mod formats;
mod kinds;
mod lenient;
mod metered;
mod node;
mod pattern;
mod validator;

use std::{collections::HashSet, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use self::document::Document;
pub use self::{bundle::bundle, fields::DeclaredField};
pub(crate) use self::{
    kinds::Kinds,
    node::{Node, NodeId},
};
use crate::{
    Limit, Limits, Violation,
    budget::{self, Budget},
    json,
    subschemas::Subschemas,
    validate,
};

/// Cheap to clone.
#[derive(Clone)]
pub struct Schema {
    documents: Arc<[Arc<Document>]>,
    fingerprint: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SchemaOptions {
    /// Assert `format`.
    pub formats: bool,
    /// Read the schema as the library that wrote it means it, as for a request's own.
    pub lenient: bool,
    pub compile_time: Duration,
}

impl Default for SchemaOptions {
    fn default() -> Self {
        Self { formats: true, lenient: false, compile_time: Duration::from_secs(1) }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum SchemaError {
    /// `path` is a JSON Pointer into the schema.
    #[error("at {path:?}: {cause}")]
    Invalid { path: String, cause: String },
    #[error("{0}")]
    PastLimit(String),
}

impl SchemaError {
    fn invalid(path: impl Into<String>, cause: impl ToString) -> Self {
        Self::Invalid { path: path.into(), cause: cause.to_string() }
    }
}

/// A keyword of a request's own schema that could not be read, and so is not enforced.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ignored {
    /// A JSON Pointer to the subschema that holds the keyword.
    pub path: String,
    pub keyword: String,
    /// It quotes no value of the schema.
    pub cause: String,
}

impl Schema {
    pub fn compile(json: Value, options: SchemaOptions) -> Result<Self, SchemaError> {
        let compiled = Budget::new(options.compile_time).run(|| {
            budget::need(Duration::ZERO);
            Document::compile(json, options)
        });
        let document = compiled.map_err(|limit| {
            SchemaError::PastLimit(match limit {
                Limit::Time => {
                    format!("the schema takes more than {:?} to compile", options.compile_time)
                }
                _ => "the schema's references lead to its parts in too many ways".into(),
            })
        })??;
        let fingerprint = fingerprint(&document.written().to_string());
        Ok(Self { documents: Arc::new([Arc::new(document)]), fingerprint })
    }

    /// What meets both schemas. Nothing is compiled again.
    pub fn and(&self, other: &Self) -> Self {
        Self {
            documents: self.documents.iter().chain(other.documents.iter()).cloned().collect(),
            fingerprint: fingerprint(&[&*self.fingerprint, &*other.fingerprint].concat()),
        }
    }

    /// The documents that an answer must meet, as they were written: one, or two after [`Schema::and`].
    pub fn documents(&self) -> impl Iterator<Item = &Value> {
        self.documents.iter().map(|document| document.written())
    }

    pub fn title(&self) -> Option<&str> {
        self.documents().find_map(|json| json.get("title")?.as_str())
    }

    /// Twelve hex digits that change when the schema does.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Like [`Schema::fingerprint`], but it changes only when the names of the fields do.
    pub fn fields_fingerprint(&self) -> Arc<str> {
        fingerprint(&self.fields().into_iter().map(|field| field.path).collect::<String>())
    }

    /// The keywords that a lenient reading left out.
    pub fn ignored(&self) -> impl Iterator<Item = &Ignored> {
        self.documents.iter().flat_map(|document| &document.ignored)
    }

    /// The root and the fields under it, in the schema's order. Of a huge schema, only the first.
    pub fn fields(&self) -> Vec<DeclaredField> {
        fields::under(self.roots())
    }

    /// Whether some object may lack a declared key and have others, of which the schema says nothing.
    pub(crate) fn allows_stray_keys(&self) -> bool {
        let is_such = |node: Node<'_>| {
            let declared = node.get("properties").and_then(Value::as_object);
            declared.is_some_and(|declared| {
                let required: HashSet<_> = node.required().collect();
                node.get("additionalProperties").is_none()
                    && declared.keys().any(|key| !required.contains(&**key))
            })
        };
        let mut documents = self.documents.iter();
        documents.any(|it| *it.allows_stray_keys.get_or_init(|| it.subschemas().any(is_such)))
    }

    /// About how many bytes it keeps alive. Of a pattern that others hold too, it counts its share.
    pub fn footprint(&self) -> usize {
        self.documents.iter().map(|document| document.footprint()).sum()
    }

    /// Whether judging a small answer stops within a millisecond or so of its time limit. It does
    /// not with a large or backtracking pattern for keys, or with thousands of subschemas.
    pub fn is_interruptible(&self) -> bool {
        self.documents.iter().all(|document| document.is_interruptible())
    }

    /// Whether `value` is valid as it stands. False if that cannot be told within the default limits.
    pub fn is_met_by(&self, value: &Value) -> bool {
        self.roots().all(|root| root.is_met_by(value))
    }

    /// How `value` fails as it stands, within the default limits.
    pub fn violations(&self, value: &Value) -> Vec<Violation> {
        let limits = Limits::default();
        let found = Budget::aside()
            .run(|| validate::violations(&Subschemas::root(self), value, "", limits.violations));
        found.unwrap_or_else(|limit| vec![limit.violation(&limits)])
    }

    /// `path` with only the names that the schema declares, and `*` for items and other keys.
    pub fn label(&self, path: &str) -> String {
        let label = || {
            let (mut subschemas, mut label) = (Subschemas::root(self), String::new());
            for segment in json::segments(path) {
                let possible = subschemas.with_every_branch();
                label = json::join(&label, if possible.names(&segment) { &segment } else { "*" });
                subschemas = possible.member_or_item(&segment);
            }
            label
        };
        Budget::aside().run(label).unwrap_or_else(|_| "/*".into())
    }

    /// The subschemas that may govern the value at `path` in `answer`, references resolved.
    /// The list is flat: what a `$ref`, an `allOf` or a union leads to is an entry of its own.
    pub fn schemas_at(&self, answer: &Value, path: &str) -> Vec<Value> {
        let schemas = || {
            let (mut subschemas, mut value) = (Subschemas::root(self), Some(answer));
            for segment in json::segments(path) {
                let likely = value.map_or_else(
                    || subschemas.with_every_branch(),
                    |value| subschemas.with_likely_branches(value),
                );
                (subschemas, value) = match (value, segment.parse::<usize>()) {
                    (Some(Value::Object(members)), _) => {
                        (likely.member(&segment), members.get(&segment))
                    }
                    (Some(Value::Array(items)), Ok(index)) => {
                        (likely.item(index), items.get(index))
                    }
                    _ => (likely.member_or_item(&segment), None),
                };
            }
            let possible = subschemas.with_every_branch();
            possible
                .nodes()
                .filter(|node| node.resolved() == *node)
                .map(|node| node.json().clone())
                .collect()
        };
        Budget::aside().run(schemas).unwrap_or_default()
    }

    /// The root of each document.
    pub(crate) fn roots(&self) -> impl Iterator<Item = Node<'_>> {
        self.documents.iter().map(|document| Node::root(document))
    }

    /// The node that [`Node::id`] gave `id` for.
    pub(crate) fn node(&self, id: NodeId) -> Node<'_> {
        self.roots().find_map(|root| root.find(id)).expect("the id is of this schema")
    }
}

fn fingerprint(text: &str) -> Arc<str> {
    let digest = Sha256::digest(text);
    format!("{:012x}", digest[..6].iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte))).into()
}
