//! Subschemas whose parts rule each other out. No library means that, so one part gives way.
//!
//! They are found in the compiled document, where references are resolved.

use indexmap::IndexMap;

use super::Cause;
use crate::{
    budget, json,
    schema::{Kinds, Node},
    subschemas::Subschemas,
};

/// What gives way: a keyword of the subschema at `path`, or a branch of the list there.
pub(in crate::schema) struct Clash {
    pub(super) path: String,
    pub(super) keyword: String,
    pub(super) cause: Cause,
}

impl Clash {
    fn new(path: &str, keyword: &str, cause: Cause) -> Self {
        Self { path: path.into(), keyword: keyword.into(), cause }
    }

    /// A quick test that spares most subschemas [`Clash::all_in`].
    pub fn may_be_in(node: Node<'_>, kinds: Kinds) -> bool {
        !has_values(kinds) || node.get("propertyNames").is_some() || is_intersection(node)
    }

    pub fn all_in(node: Node<'_>) -> Vec<Self> {
        // Below these, a looser part can make a stricter whole.
        if node.pointer().split('/').any(|segment| matches!(segment, "not" | "if")) {
            return Vec::new();
        }
        let mut clashes = of_types(node);
        if clashes.is_empty() && is_intersection(node) {
            clashes = of_keys(node);
        }
        // Pydantic describes the keys of a `dict` as they are once it has converted them.
        let keys = node.child("propertyNames").map_or(Kinds::NONE, Node::kinds);
        if keys != Kinds::NONE && !keys.has(Kinds::STRING) {
            clashes.push(Self::new(node.pointer(), "propertyNames", "it allows no string"));
        }
        clashes
    }
}

fn has_values(kinds: Kinds) -> bool {
    kinds | Kinds::NULL != Kinds::NULL
}

fn is_intersection(node: Node<'_>) -> bool {
    node.get("allOf").is_some() || node.get("$ref").and(node.get("properties")).is_some()
}

/// Of two parts with no type in common, the later gives way. Zod 3 writes a pipe as an `allOf` of
/// its input and its output.
fn of_types(node: Node<'_>) -> Vec<Clash> {
    let (mut so_far, mut clashes) = (Kinds::ALL, Vec::new());
    let mut meet = |path: &str, keyword: &str, kinds: Kinds| {
        let both = so_far & kinds;
        let leaves_nothing = both == Kinds::NONE && so_far != Kinds::NONE && kinds != Kinds::NONE;
        if leaves_nothing || has_values(so_far) && has_values(kinds) && !has_values(both) {
            clashes.push(Clash::new(path, keyword, "its type contradicts what stands beside it"));
        } else {
            so_far = both;
        }
    };
    let path = node.pointer();
    if let Some(choices) = node.choices() {
        let kinds = choices.iter().fold(Kinds::NONE, |kinds, choice| kinds | Kinds::of(choice));
        meet(path, "enum", kinds);
    }
    if let Some(target) = node.static_target() {
        meet(path, "$ref", target.kinds());
    }
    for (index, part) in node.list("allOf").enumerate() {
        meet(&json::join(path, "allOf"), &index.to_string(), part.kinds());
    }
    for union in ["anyOf", "oneOf"] {
        let kinds = node.list(union).map(Node::kinds).reduce(|all, kinds| all | kinds);
        meet(path, union, kinds.unwrap_or_default());
    }
    meet(path, "type", node.get("type").map_or(Kinds::ALL, Kinds::named));
    clashes
}

/// An object is not closed to the keys that another side of an intersection declares.
fn of_keys(node: Node<'_>) -> Vec<Clash> {
    let parts = node.list("allOf").chain(node.static_target());
    let parts = parts.map(|part| Subschemas::new([part]).with_every_branch().nodes().collect());
    let sides: Vec<Vec<_>> = parts.chain([vec![node]]).collect();
    // For each key, the side that declares it, or none if several do.
    let mut owners = IndexMap::new();
    for (side, nodes) in sides.iter().enumerate() {
        for node in nodes {
            for key in node.named("properties").map(|(key, _)| key).chain(node.required()) {
                budget::spend(1);
                owners.entry(key).or_insert(Some(side)).take_if(|owner| *owner != side);
            }
        }
    }
    let mut clashes = Vec::new();
    for (side, nodes) in sides.iter().enumerate() {
        let is_closed = |node: &&Node<'_>| {
            node.get("additionalProperties").is_some_and(|others| others == false)
        };
        for closed in nodes.iter().filter(is_closed) {
            budget::spend(owners.len());
            let lacks =
                |key| closed.property(key).or_else(|| closed.patterned(key).next()).is_none();
            if owners.iter().any(|(key, owner)| *owner != Some(side) && lacks(key)) {
                let cause = "it forbids a key that another part of the object declares";
                clashes.push(Clash::new(closed.pointer(), "additionalProperties", cause));
            }
        }
    }
    clashes
}
