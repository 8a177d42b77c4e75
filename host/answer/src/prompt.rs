//! What the model is told.

use serde_json::Value;

use crate::{Schema, Violation};

/// The prompt for a schema. The same schema always gives the same text.
pub fn render(_schema: &Schema) -> String {
    todo!()
}

/// An answer that meets the schema, or why none could be made.
pub fn example(_schema: &Schema) -> Result<Value, String> {
    todo!()
}

/// What the model is told about a failed answer. `sent` is the JSON text that has already reached
/// the app in a live stream, with which the next answer must begin.
pub fn feedback(_violations: &[Violation], _arguments: bool, _sent: &str) -> String {
    todo!()
}
