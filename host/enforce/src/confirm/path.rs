//! A path to the values that are compared, by `confirm` or by `eval`.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shapegate_answer::{DeclaredField, Schema};

/// The step for every item or key.
pub const EVERY: &str = "*";

/// A JSON Pointer, in which `*` stands for every item or key.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FieldPath {
    written: String,
    pub(super) steps: Vec<String>,
}

impl TryFrom<String> for FieldPath {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        if !written.is_empty() && !written.starts_with('/') {
            return Err(format!("{written:?} must be a JSON Pointer, such as \"/lines/*/price\""));
        }
        Ok(Self { steps: steps(&written), written })
    }
}

impl From<FieldPath> for String {
    fn from(path: FieldPath) -> Self {
        path.written
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.written)
    }
}

impl FieldPath {
    /// The value here, or null. Each `*` gives the list or the object of what its members hold.
    pub fn select(&self, value: &Value) -> Value {
        select(&self.steps, value)
    }

    /// Whether it has a `*`.
    pub fn has_every(&self) -> bool {
        self.steps.iter().any(|step| step == EVERY)
    }

    /// Whether an answer that meets `schema` can have a value here, as far as the schema says.
    pub fn fits(&self, schema: &Schema) -> bool {
        self.is_named_in(schema) || self.leads_on(0, "", &schema.fields())
    }

    /// Whether the schema declares each of its keys. This finds a field however large the schema is.
    pub(super) fn is_named_in(&self, schema: &Schema) -> bool {
        let example = self.written.replace("/*", "/0");
        self.steps.last().is_none_or(|last| last != EVERY) && schema.label(&example) == self.written
    }

    /// Whether the steps from `taken` on can be taken from the field at `at`.
    fn leads_on(&self, taken: usize, at: &str, fields: &[DeclaredField]) -> bool {
        let Some(step) = self.steps.get(taken) else { return true };
        let kind = fields.iter().find(|field| field.path == at).map_or("any", |field| &field.kind);
        let takes_step = kind == "any"
            || kind.contains("object")
            || (kind.contains("array") && (step == EVERY || step.parse::<usize>().is_ok()));
        let inner = fields.iter().filter_map(|field| {
            let (parent, key) = field.path.rsplit_once('/')?;
            (parent == at).then(|| (&field.path, unescape(key)))
        });
        let mut inner = inner.peekable();
        // A field that declares nothing below it may hold anything.
        takes_step
            && (inner.peek().is_none()
                || inner.any(|(path, key)| {
                    (key == *step || key == EVERY || step == EVERY)
                        && self.leads_on(taken + 1, path, fields)
                }))
    }
}

fn select(steps: &[String], value: &Value) -> Value {
    let Some((step, rest)) = steps.split_first() else { return value.clone() };
    match (value, step.parse::<usize>()) {
        (Value::Array(items), Ok(index)) => select(rest, items.get(index).unwrap_or(&Value::Null)),
        (Value::Array(items), _) if step == EVERY => {
            items.iter().map(|item| select(rest, item)).collect()
        }
        (Value::Object(members), _) if step == EVERY => {
            members.iter().map(|(key, member)| (key, select(rest, member))).collect()
        }
        _ => select(rest, &value[step]),
    }
}

fn steps(pointer: &str) -> Vec<String> {
    pointer.split('/').skip(1).map(unescape).collect()
}

fn unescape(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}
