//! A compiled schema.

use std::time::Duration;

use serde_json::Value;

/// Cheap to clone.
#[derive(Clone)]
pub struct Schema(std::sync::Arc<Value>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SchemaOptions {
    /// Assert `format`.
    pub formats: bool,
    /// A time may lack its offset, as in a request's own schema.
    pub naive_times: bool,
    pub compile_time: Duration,
}

impl Default for SchemaOptions {
    fn default() -> Self {
        Self { formats: true, naive_times: false, compile_time: Duration::from_secs(1) }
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

impl Schema {
    pub fn compile(json: Value, _options: SchemaOptions) -> Result<Self, SchemaError> {
        Ok(Self(json.into()))
    }

    /// What meets both schemas. Nothing is compiled again.
    pub fn and(&self, _other: &Self) -> Self {
        todo!()
    }

    /// The documents that an answer must meet: one, or two after [`Schema::and`].
    pub fn documents(&self) -> impl Iterator<Item = &Value> {
        std::iter::once(&*self.0)
    }

    pub fn title(&self) -> Option<&str> {
        todo!()
    }

    /// Twelve hex digits that change when the schema does.
    pub fn fingerprint(&self) -> &str {
        todo!()
    }

    /// `path` with only the names that the schema declares, and `*` for items and other keys.
    pub fn label(&self, _path: &str) -> String {
        todo!()
    }

    /// The subschemas that may govern the value at `path` in `answer`, references resolved.
    pub fn schemas_at(&self, _answer: &Value, _path: &str) -> Vec<Value> {
        todo!()
    }
}

/// Makes a configured schema self-contained. `load` is given each file that a `$ref` names, as a
/// path relative to the root schema's folder.
pub fn bundle(
    _root: Value,
    _load: &mut dyn FnMut(&str) -> Result<Value, String>,
) -> Result<Value, SchemaError> {
    todo!()
}
