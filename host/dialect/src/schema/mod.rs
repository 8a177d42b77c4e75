//! Schemas on their way from a request to JSON Schema, and from a contract to a provider.

mod described;
mod gemini;
pub mod lower;
pub mod target;

use bytes::Bytes;
use serde_json::{Map, Value};

use crate::{Malformed, json::Json};

/// A schema as a request carries it.
#[derive(Clone, Debug)]
pub struct WireSchema {
    /// The name that the request gives the schema or its tool.
    pub name: Option<String>,
    /// As on the wire. With `notation`, it is the key to cache a compiled schema by.
    pub raw: Bytes,
    pub notation: Notation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Notation {
    JsonSchema,
    /// JSON Schema with bounds moved into descriptions.
    Anthropic,
    Gemini,
}

impl WireSchema {
    /// None if `schema` does not exist. It is copied, so that a cache does not pin the request.
    pub(crate) fn new(name: Json<'_>, schema: Json<'_>, notation: Notation) -> Option<Self> {
        schema.exists().then(|| Self {
            name: name.filled().map(|name| name.text().into_owned()),
            raw: Bytes::copy_from_slice(schema.bytes()),
            notation,
        })
    }

    /// A tool that is declared without parameters takes any object.
    pub(crate) fn of_tool(name: Json<'_>, schema: Json<'_>, notation: Notation) -> Option<Self> {
        Self::new(name, schema.or(Json::new(br#"{"type":"object"}"#)), notation)
    }

    pub fn json_schema(&self) -> Result<Value, Malformed> {
        let mut schema = serde_json::from_slice(&self.raw)
            .map_err(|error| Malformed(format!("the schema cannot be read as JSON: {error}")))?;
        match self.notation {
            Notation::JsonSchema => {}
            Notation::Anthropic => visit(&mut schema, &mut described::recover_bounds),
            Notation::Gemini => schema = gemini::to_json_schema(schema),
        }
        Ok(schema)
    }
}

/// A schema on its way into a provider's native field, or onto a hidden tool.
#[derive(Clone, Copy)]
pub struct Native<'a> {
    pub name: &'a str,
    pub schema: &'a Value,
    pub lowers: bool,
}

impl Native<'_> {
    pub fn lowered(self, target: &target::Target) -> Option<Value> {
        if self.lowers { lower::lower(self.schema, target) } else { Some(self.schema.clone()) }
    }

    pub fn for_grammar(self) -> Value {
        if self.lowers { lower::for_grammar(self.schema) } else { self.schema.clone() }
    }
}

/// Visits a schema and those under it that a value must meet. It stays out of `not`, `if` and
/// `oneOf`, where a stricter branch can make a looser whole, and the other way round.
fn visit(schema: &mut Value, visitor: &mut impl FnMut(&mut Map<String, Value>)) {
    let Value::Object(schema) = schema else { return };
    visitor(schema);
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(|schema| visit(schema, visitor));
            }
            ("anyOf" | "allOf" | "prefixItems" | "items", Value::Array(listed)) => {
                listed.iter_mut().for_each(|schema| visit(schema, visitor));
            }
            ("items" | "additionalProperties", schema) => visit(schema, visitor),
            _ => {}
        }
    }
}

fn has_type(schema: &Map<String, Value>, name: &str) -> bool {
    match schema.get("type") {
        Some(Value::Array(names)) => names.iter().any(|listed| listed == name),
        single => single.is_some_and(|single| single == name),
    }
}
