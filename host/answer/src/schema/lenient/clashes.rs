//! Subschemas whose parts rule each other out. No library means that, so one part gives way.
//!
//! They are found in the compiled document, where references are resolved.

use indexmap::IndexSet;
use serde_json::{Value, json};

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
    pub(super) remedy: Remedy,
}

pub(super) enum Remedy {
    Remove,
    Replace(Value),
    /// The closed object takes these keys too.
    Declare(Vec<String>),
}

impl Clash {
    fn new(path: &str, keyword: &str, cause: Cause) -> Self {
        Self { path: path.into(), keyword: keyword.into(), cause, remedy: Remedy::Remove }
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
        clashes.extend(of_numbered_keys(node));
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

/// Libraries describe the keys of a map as they are once they have been converted to numbers.
fn of_numbered_keys(node: Node<'_>) -> Option<Clash> {
    let keys = node.child("propertyNames")?;
    if !keys.kinds().has(Kinds::NUMBER) || keys.kinds().has(Kinds::STRING) {
        return None;
    }
    let spelled = match Subschemas::new([keys]).choices() {
        Some(members) => json!({"enum": Value::from_iter(members.iter().map(Value::to_string))}),
        None if keys.kinds().has(Kinds::FRACTION) => json!({"pattern": r"^-?[0-9]+(\.[0-9]+)?$"}),
        None => json!({"pattern": "^-?[0-9]+$"}),
    };
    let cause = "it allows no string, so the keys are read as numbers";
    let clash = Clash::new(node.pointer(), "propertyNames", cause);
    Some(Clash { remedy: Remedy::Replace(spelled), ..clash })
}

/// Where an intersection forbids a key that it requires, its closed objects take the keys that the
/// other sides declare.
fn of_keys(node: Node<'_>) -> Vec<Clash> {
    let whole = Subschemas::new([node]);
    let is_forbidden = |key| {
        let forbids = |branch| Subschemas::new([branch]).forbids(key);
        whole.forbids(key) || whole.unions().any(|union| union.branches().all(forbids))
    };
    if !whole.required().any(is_forbidden) {
        return Vec::new();
    }
    let parts = node.list("allOf").chain(node.static_target());
    let parts = parts.map(|part| Subschemas::new([part]).with_every_branch().nodes().collect());
    let sides: Vec<Vec<_>> = parts.chain([vec![node]]).collect();
    let mut clashes = Vec::new();
    for (side, nodes) in sides.iter().enumerate() {
        let is_closed = |part: &&Node<'_>| {
            part.get("additionalProperties").is_some_and(|others| others == false)
        };
        for closed in nodes.iter().filter(is_closed).filter(|part| !is_shared(**part, node)) {
            let others = sides.iter().enumerate().filter(|(other, _)| *other != side);
            let lacking: IndexSet<_> = (others.flat_map(|(_, nodes)| nodes))
                .flat_map(|other| other.named("properties").map(|(key, _)| key))
                .inspect(|_| budget::spend(1))
                .filter(|key| closed.property(key).or(closed.patterned(key).next()).is_none())
                .collect();
            if !lacking.is_empty() {
                let cause = "it gives way to the keys that other parts of the object declare";
                let clash = Clash::new(closed.pointer(), "additionalProperties", cause);
                let keys = lacking.into_iter().map(String::from).collect();
                clashes.push(Clash { remedy: Remedy::Declare(keys), ..clash });
            }
        }
    }
    clashes
}

/// Whether a reference leads to `part` apart from `whole`, so that a change would show elsewhere.
fn is_shared(part: Node<'_>, whole: Node<'_>) -> bool {
    let entries = &whole.document.entries;
    budget::spend(entries.len());
    entries.iter().filter_map(|entry| entry.target).any(|target| {
        let holds = |node: Node<'_>| {
            let rest = node.pointer().strip_prefix(&*entries[target].pointer);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        holds(part) && !holds(whole)
    })
}
