//! What governs one value: a set of subschemas that all apply to it.

use indexmap::IndexSet;
use serde_json::Value;

use crate::{
    Schema, budget,
    schema::{Kinds, Node, NodeId},
    union::Union,
};

#[derive(Clone, Default)]
pub(crate) struct Subschemas<'a> {
    /// Those that it was made from. They imply the others.
    heads: Vec<Node<'a>>,
    /// With everything that `$ref` and `allOf` lead to.
    nodes: IndexSet<Node<'a>>,
}

impl<'a> Subschemas<'a> {
    pub fn new(nodes: impl IntoIterator<Item = Node<'a>>) -> Self {
        let mut subschemas = Self::default();
        nodes.into_iter().for_each(|node| subschemas.add(node));
        subschemas
    }

    pub fn root(schema: &'a Schema) -> Self {
        Self::new(schema.roots())
    }

    pub fn ids(&self) -> Vec<NodeId> {
        self.heads.iter().map(|node| node.id()).collect()
    }

    pub fn add(&mut self, node: Node<'a>) {
        let (mut next, is_new) = self.nodes.insert_full(node);
        if !is_new {
            return;
        }
        self.heads.push(node);
        while let Some(node) = self.get(next) {
            budget::spend(16);
            self.nodes.extend(node.static_target().into_iter().chain(node.list("allOf")));
            next += 1;
        }
    }

    pub fn with(&self, node: Node<'a>) -> Self {
        budget::spend(self.nodes.len());
        let mut subschemas = self.clone();
        subschemas.add(node);
        subschemas
    }

    /// Adds what `more` gives for each node, and for those that it added.
    pub fn grow<I: IntoIterator<Item = Node<'a>>>(&mut self, mut more: impl FnMut(Node<'a>) -> I) {
        let mut next = 0;
        while let Some(node) = self.get(next) {
            more(node).into_iter().for_each(|node| self.add(node));
            next += 1;
        }
    }

    /// Everything that may govern some value here. Such a set is for looking up, not for validating.
    pub fn with_every_branch(&self) -> Self {
        let mut subschemas = self.clone();
        subschemas.grow(|node| {
            let conditional =
                ["then", "else"].into_iter().filter_map(move |keyword| node.child(keyword));
            let dependent = node.dependents().map(|(_, dependent)| dependent);
            node.list("anyOf")
                .chain(node.list("oneOf"))
                .chain(conditional)
                .chain(dependent)
                .chain(node.target())
        });
        subschemas
    }

    /// Like [`Subschemas::with_every_branch`], without the branches that `value` is plainly not meant for.
    pub fn with_likely_branches(&self, value: &Value) -> Self {
        let mut subschemas = self.clone();
        subschemas.grow(|node| {
            let likely = Union::all_of(node).flat_map(|union| union.likely(value));
            likely.chain(consequences(node, value)).chain(node.target()).collect::<Vec<_>>()
        });
        subschemas
    }

    fn get(&self, index: usize) -> Option<Node<'a>> {
        self.nodes.get_index(index).copied()
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'a>> {
        budget::spend(self.nodes.len());
        self.nodes.iter().copied()
    }

    /// Adding a node never changes the order of these.
    pub fn unions(&self) -> impl Iterator<Item = Union<'a>> {
        self.nodes().flat_map(Union::all_of)
    }

    pub fn accepts(&self, value: &Value) -> bool {
        self.heads.iter().all(|node| node.accepts(value))
    }

    pub fn kinds(&self) -> Kinds {
        self.heads.iter().fold(Kinds::ALL, |kinds, node| kinds & node.kinds())
    }

    /// The values that an `enum` or a `const` allows.
    pub fn choices(&self) -> Option<&'a [Value]> {
        self.nodes().find_map(Node::choices)
    }

    /// The keys that it declares or requires. Some may repeat.
    pub fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.nodes()
            .flat_map(|node| node.named("properties").map(|(key, _)| key).chain(node.required()))
    }

    pub fn required(&self) -> impl Iterator<Item = &'a str> {
        self.nodes().flat_map(Node::required)
    }

    pub fn requires(&self, key: &str) -> bool {
        self.required().inspect(|_| budget::spend(1)).any(|required| required == key)
    }

    pub fn names(&self, key: &str) -> bool {
        self.nodes().any(|node| node.property(key).is_some()) || self.requires(key)
    }

    /// Whether it names `key`, or has a pattern for it.
    pub fn declares(&self, key: &str) -> bool {
        self.names(key) || self.nodes().any(|node| node.patterned(key).next().is_some())
    }

    /// Whether no value may stand under `key`.
    pub fn forbids(&self, key: &str) -> bool {
        self.member(key).kinds() == Kinds::NONE
    }

    pub fn member(&self, key: &str) -> Self {
        let own = |node: Node<'a>| {
            let mut found: Vec<_> =
                node.property(key).into_iter().chain(node.patterned(key)).collect();
            if found.is_empty() {
                found.extend(node.child("additionalProperties"));
            }
            found
        };
        self.child(own, "unevaluatedProperties")
    }

    pub fn item(&self, index: usize) -> Self {
        self.child(
            |node| {
                node.prefix_items().nth(index).or_else(|| node.other_items()).into_iter().collect()
            },
            "unevaluatedItems",
        )
    }

    /// For a step of a path, when it is not known what kind of value it goes through.
    pub fn member_or_item(&self, segment: &str) -> Self {
        let item = segment.parse().map(|index| self.item(index)).unwrap_or_default();
        Self::new(self.member(segment).heads.into_iter().chain(item.heads))
    }

    /// The subschemas of a child, which each node governs through `own`, or else through `unevaluated`.
    fn child(&self, own: impl Fn(Node<'a>) -> Vec<Node<'a>>, unevaluated: &str) -> Self {
        let mut subschemas = Self::default();
        for node in self.nodes() {
            own(node).into_iter().for_each(|child| subschemas.add(child));
            let may_evaluate = |inner: Node<'a>| {
                let has_rest = inner != node && inner.get(unevaluated).is_some();
                let is_unclear = inner.is_opaque()
                    || inner.get("if").or_else(|| inner.get("contains")).is_some();
                has_rest || is_unclear || !own(inner).is_empty()
            };
            if let Some(rest) = node.child(unevaluated)
                && !Self::new([node]).with_every_branch().nodes().any(may_evaluate)
            {
                subschemas.add(rest);
            }
        }
        subschemas
    }
}

/// The subschemas of `node` that apply because of what `value` holds.
pub(crate) fn consequences<'a>(node: Node<'a>, value: &Value) -> Vec<Node<'a>> {
    let branch = node
        .child("if")
        .and_then(|test| node.child(if test.accepts(value) { "then" } else { "else" }));
    node.dependents()
        .filter(|(key, _)| value.get(key).is_some())
        .map(|(_, node)| node)
        .chain(branch)
        .collect()
}
