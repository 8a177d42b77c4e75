//! All that a schema says of one value, gathered from its references and `allOf`s.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::schema::{Kinds, Node};

/// The subschemas that one value must meet.
#[derive(Default)]
pub(crate) struct Shape<'a> {
    pub parts: Vec<Part<'a>>,
    /// Those that the caller kept out of `parts`.
    pub named: Vec<Part<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub node: Node<'a>,
    /// It came from a union with null, so null is exempt from it.
    pub or_null: bool,
}

#[derive(Default)]
pub(crate) struct Field<'a> {
    /// Empty if it is only named as required.
    pub nodes: Vec<Node<'a>>,
    pub required: bool,
}

const UNIONS: [&str; 2] = ["anyOf", "oneOf"];

impl<'a> Shape<'a> {
    pub fn of(nodes: &[Node<'a>]) -> Self {
        Self::opening(nodes, |_| true)
    }

    /// Looks only into the subschemas that `open` accepts.
    pub fn opening(nodes: &[Node<'a>], mut open: impl FnMut(Node<'a>) -> bool) -> Self {
        let mut shape = Self::default();
        let mut seen = HashSet::new();
        let mut pending: Vec<_> =
            nodes.iter().rev().map(|&node| Part { node, or_null: false }).collect();
        while let Some(part @ Part { node, or_null }) = pending.pop() {
            if !seen.insert(node.id()) {
                continue;
            }
            if !open(node) {
                shape.named.push(part);
                continue;
            }
            shape.parts.push(part);
            let start = pending.len();
            pending.extend(
                node.target()
                    .into_iter()
                    .chain(node.list("allOf"))
                    .map(|node| Part { node, or_null }),
            );
            let nullable = UNIONS.iter().filter_map(|keyword| beside_null(node, keyword));
            pending.extend(nullable.map(|node| Part { node, or_null: true }));
            pending[start..].reverse();
        }
        shape
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'a>> {
        self.parts.iter().map(|part| part.node)
    }

    /// A keyword's value in each part that has it.
    pub fn values(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.nodes().filter_map(move |node| node.get(keyword))
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.values(keyword).next().is_some()
    }

    /// The highest of a lower limit such as `minItems`.
    pub fn least(&self, keyword: &str) -> usize {
        self.values(keyword).filter_map(count).max().unwrap_or(0)
    }

    /// The lowest of an upper limit such as `maxItems`.
    pub fn most(&self, keyword: &str) -> usize {
        self.values(keyword).filter_map(count).min().unwrap_or(usize::MAX)
    }

    pub fn children(&self, keyword: &str) -> Vec<Node<'a>> {
        self.nodes().filter_map(|node| node.child(keyword)).collect()
    }

    /// The texts of an annotation, which drafts 4 to 7 also allow beside a `$ref`.
    pub fn annotations(&self, keyword: &str) -> impl Iterator<Item = &'a str> {
        self.nodes().filter_map(move |node| node.json().get(keyword)?.as_str())
    }

    /// Its types include null, or a union adds it and nothing names a type.
    pub fn offers_null(&self) -> bool {
        let mut all = self.parts.iter().chain(&self.named);
        let offered = self
            .types()
            .map_or_else(|| all.clone().any(|part| part.or_null), |types| types.contains(&"null"));
        offered && all.all(|part| part.or_null || part.node.kinds().has(Kinds::NULL))
    }

    /// The types that every part allows, if any part names some.
    pub fn types(&self) -> Option<Vec<&'a str>> {
        self.parts
            .iter()
            .filter_map(|part| {
                let mut types = strings(part.node.get("type")?);
                if part.or_null && !types.contains(&"null") {
                    types.push("null");
                }
                Some(types)
            })
            .reduce(|ours, theirs| {
                let within = |name, types: &[&str]| {
                    types.contains(&name) || (name == "integer" && types.contains(&"number"))
                };
                let all = ours.iter().chain(&theirs).copied();
                let common: IndexSet<_> =
                    all.filter(|name| within(name, &ours) && within(name, &theirs)).collect();
                common.into_iter().collect()
            })
    }

    /// The fields that an answer may hold, in the schema's order.
    pub fn fields(&self) -> IndexMap<&'a str, Field<'a>> {
        let mut fields = IndexMap::<_, (Field<'a>, usize)>::new();
        let mut closed_parts = 0;
        for node in self.nodes() {
            let closed = usize::from(is_closed(node));
            closed_parts += closed;
            for (name, property) in node.named("properties") {
                let (field, declared_by_closed) = fields.entry(name).or_default();
                field.nodes.push(property);
                *declared_by_closed += closed;
            }
        }
        for name in self.nodes().flat_map(|node| node.required()) {
            fields.entry(name).or_default().0.required = true;
        }
        let allowed = fields
            .into_iter()
            .filter(|(_, (field, declared))| field.required || *declared == closed_parts);
        allowed.map(|(name, (field, _))| (name, field)).collect()
    }
}

/// Each `anyOf` and `oneOf` with its branches, but for one that only adds null to a [`Part`].
pub(crate) fn unions<'a>(node: Node<'a>) -> impl Iterator<Item = (&'static str, Vec<Node<'a>>)> {
    let keywords = UNIONS.into_iter().filter(move |keyword| node.get(keyword).is_some());
    keywords
        .filter(move |keyword| beside_null(node, keyword).is_none())
        .map(move |keyword| (keyword, node.list(keyword).collect()))
}

/// It allows no field beyond its `properties`.
pub(crate) fn is_closed(node: Node<'_>) -> bool {
    node.get("additionalProperties") == Some(&Value::Bool(false))
        && node.get("patternProperties").is_none()
}

/// For each field that requires others, their names.
pub(crate) fn dependent_fields<'a>(
    node: Node<'a>,
) -> impl Iterator<Item = (&'a str, Vec<&'a str>)> {
    let tables = ["dependentRequired", "dependencies"]
        .into_iter()
        .filter_map(move |keyword| node.get(keyword));
    let entries = tables.filter_map(Value::as_object).flatten();
    entries
        .map(|(name, others)| (name.as_str(), strings(others)))
        .filter(|(_, others)| !others.is_empty())
}

/// Every subschema that applies to the value or to something in it.
pub(crate) fn subschemas(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.target().into_iter().chain(node.applied())
}

/// A count, which a schema may spell `2.0`.
pub(crate) fn count(value: &Value) -> Option<usize> {
    value.as_f64().map(|count| count as usize)
}

fn strings(value: &Value) -> Vec<&str> {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
        .collect()
}

/// The other branch of a union of one schema and null, as Pydantic and Zod write a nullable field.
fn beside_null<'a>(node: Node<'a>, keyword: &'static str) -> Option<Node<'a>> {
    let is_null = |node: Node<'_>| {
        node.json().as_object().is_some_and(|only| only.len() == 1) && node.json()["type"] == "null"
    };
    let mut branches = node.list(keyword);
    let other = match (branches.next()?, branches.next()?, branches.next()) {
        (null, other, None) | (other, null, None) if is_null(null) => other,
        _ => return None,
    };
    // Under `oneOf`, null fails if the other branch takes it too.
    let is_distinct = keyword == "anyOf" || !other.kinds().has(Kinds::NULL);
    (is_distinct && other.kinds() != Kinds::NONE).then_some(other)
}
