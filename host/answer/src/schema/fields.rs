//! The names and types of a schema's fields. Descriptions and enum values stay out: in a request's
//! schema they are part of the prompt.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Node;
use crate::json;

const MOST_FIELDS: usize = 500;
const MOST_PATH_BYTES: usize = 200;
const MOST_STEPS: usize = 20_000;
const MOST_DEPTH: usize = 64;

/// Journals store this, so its serialised form must stay readable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeclaredField {
    /// As in a label: `*` stands for items and other keys.
    pub path: String,
    /// Such as `string or null`, `enum` or `any`.
    #[serde(rename = "type")]
    pub kind: String,
    pub required: bool,
}

pub(super) fn under<'a>(roots: impl Iterator<Item = Node<'a>>) -> Vec<DeclaredField> {
    let mut walk = Walk::default();
    roots.for_each(|root| walk.visit(root, "", true));
    let field = |(path, Found { kinds, required })| DeclaredField {
        path,
        kind: if kinds.is_empty() { "any".into() } else { Vec::from_iter(kinds).join(" or ") },
        required,
    };
    walk.fields.into_iter().map(field).collect()
}

#[derive(Default)]
struct Found<'a> {
    kinds: IndexSet<&'a str>,
    required: bool,
}

#[derive(Default)]
struct Walk<'a> {
    fields: IndexMap<String, Found<'a>>,
    /// The subschemas being visited, at which recursion stops.
    open: Vec<Node<'a>>,
    steps: usize,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, node: Node<'a>, path: &str, required: bool) {
        self.steps += 1;
        let is_full = self.fields.len() >= MOST_FIELDS && !self.fields.contains_key(path);
        if is_full
            || self.steps > MOST_STEPS
            || self.open.len() > MOST_DEPTH
            || path.len() > MOST_PATH_BYTES
        {
            return;
        }
        let found = self.fields.entry(path.into()).or_default();
        found.required |= required;
        match node.get("type") {
            _ if node.choices().is_some() => found.kinds.extend(["enum"]),
            Some(Value::Array(names)) => found.kinds.extend(names.iter().filter_map(Value::as_str)),
            name => found.kinds.extend(name.and_then(Value::as_str)),
        }
        if !self.open.contains(&node) {
            self.open.push(node);
            self.visit_inner(node, path, required);
            self.open.pop();
        }
    }

    fn visit_inner(&mut self, node: Node<'a>, path: &str, required: bool) {
        let single = |keyword| node.child(keyword).filter(|inner| inner.json().is_object());
        let branches = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|name| node.list(name));
        let conditional = ["then", "else"].into_iter().filter_map(single);
        for same in node.target().into_iter().chain(branches).chain(conditional) {
            self.visit(same, path, required);
        }
        let required: HashSet<_> = node.required().take(MOST_FIELDS).collect();
        for (name, inner) in node.named("properties").take(MOST_FIELDS) {
            self.visit(inner, &json::join(path, name), required.contains(name));
        }
        let rest = ["items", "additionalProperties"].into_iter().filter_map(single);
        let patterned = node.named("patternProperties").map(|(_, inner)| inner);
        for inner in node.prefix_items().chain(rest).chain(patterned) {
            self.visit(inner, &format!("{path}/*"), true);
        }
    }
}
