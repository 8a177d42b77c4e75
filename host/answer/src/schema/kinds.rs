//! Which kinds of value a subschema may accept.

use std::ops::{BitAnd, BitOr};

use serde_json::Value;

use super::{Node, document::Document};
use crate::budget;

/// A set of JSON types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Kinds(u8);

impl Kinds {
    pub const NONE: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(2);
    pub const INTEGER: Self = Self(4);
    pub const FRACTION: Self = Self(8);
    pub const NUMBER: Self = Self(4 | 8);
    pub const STRING: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const OBJECT: Self = Self(64);
    pub const ALL: Self = Self(127);

    const NAMED: [(Self, &str, &str); 7] = [
        (Self::OBJECT, "object", "an object"),
        (Self::ARRAY, "array", "an array"),
        (Self::STRING, "string", "a string"),
        (Self::NUMBER, "number", "a number"),
        (Self::INTEGER, "integer", "an integer"),
        (Self::BOOLEAN, "boolean", "true or false"),
        (Self::NULL, "null", "null"),
    ];

    /// Any number counts as both kinds of number.
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(_) => Self::NUMBER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    /// What a `type` keyword allows.
    pub fn named(names: &Value) -> Self {
        match names {
            Value::Array(names) => names.iter().map(Self::named).fold(Self::NONE, Self::bitor),
            name => Self::NAMED
                .iter()
                .find(|(_, known, _)| name == known)
                .map_or(Self::NONE, |named| named.0),
        }
    }

    pub fn has(self, any_of: Self) -> bool {
        self & any_of != Self::NONE
    }

    pub fn admits(self, value: &Value) -> bool {
        self.has(Self::of(value))
    }

    /// As in "a string or null".
    pub fn describe(mut self) -> String {
        let mut phrases = Vec::new();
        for (kinds, _, phrase) in Self::NAMED {
            if self & kinds == kinds {
                phrases.push(phrase);
                self.0 &= !kinds.0;
            }
        }
        if phrases.is_empty() { "no value".into() } else { phrases.join(" or ") }
    }
}

impl Default for Kinds {
    fn default() -> Self {
        Self::ALL
    }
}

impl BitAnd for Kinds {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Kinds {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The kinds of each entry of `document`. They may be too many, never too few. `each` is shown
/// every subschema with its kinds.
pub(super) fn of_entries(document: &Document, mut each: impl FnMut(Node<'_>, Kinds)) -> Vec<Kinds> {
    let mut known = vec![None; document.entries.len()];
    for node in document.subschemas() {
        each(node, of_node(node, &mut known));
    }
    known.into_iter().map(Option::unwrap_or_default).collect()
}

fn of_node(node: Node<'_>, known: &mut [Option<Kinds>]) -> Kinds {
    if let Some(kinds) = known[node.index] {
        return kinds;
    }
    // A cycle of references finds this.
    known[node.index] = Some(Kinds::ALL);
    let kinds = budget::descend(|| {
        let mut kinds = if node.json() == false {
            Kinds::NONE
        } else {
            node.get("type").map_or(Kinds::ALL, Kinds::named)
        };
        if let Some(choices) = node.choices() {
            kinds = kinds & choices.iter().map(Kinds::of).fold(Kinds::NONE, Kinds::bitor);
        }
        for part in node.list("allOf").chain(node.static_target()) {
            kinds = kinds & of_node(part, known);
        }
        for union in ["anyOf", "oneOf"] {
            let branches = node.list(union).map(|branch| of_node(branch, known));
            kinds = kinds & branches.reduce(Kinds::bitor).unwrap_or_default();
        }
        kinds
    });
    known[node.index] = Some(kinds);
    kinds
}
