//! A subschema, and the ways from it to others.

use std::{
    collections::HashSet,
    hash::{Hash, Hasher},
};

use jsonschema::Draft;
use serde_json::Value;

use super::{Kinds, document::Document, validator::Validators};
use crate::{budget::Budget, flat::FlatValue, json, subschemas::Subschemas};

#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub(super) document: &'a Document,
    pub(super) index: usize,
    pub(super) draft: Draft,
    json: &'a Value,
}

/// Names a node without borrowing its schema.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct NodeId {
    document: usize,
    index: usize,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.json, other.json)
    }
}

impl Eq for Node<'_> {}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.json, state);
    }
}

impl<'a> Node<'a> {
    pub(super) fn root(document: &'a Document) -> Self {
        Self::at(document, 0)
    }

    pub(super) fn at(document: &'a Document, index: usize) -> Self {
        let entry = &document.entries[index];
        let json =
            document.json.pointer(&entry.pointer).expect("an entry points into its document");
        Self::in_draft(document, json, index, entry.draft)
    }

    pub(super) fn in_draft(
        document: &'a Document,
        json: &'a Value,
        index: usize,
        draft: Draft,
    ) -> Self {
        Self { document, index, draft, json }
    }

    fn node(self, json: &'a Value) -> Option<Self> {
        let index = self.document.index_of(json)?;
        Some(Self::in_draft(self.document, json, index, self.document.entries[index].draft))
    }

    pub fn id(self) -> NodeId {
        NodeId { document: std::ptr::from_ref(self.document).addr(), index: self.index }
    }

    /// The node with this id, if it is in the same document.
    pub(super) fn find(self, id: NodeId) -> Option<Self> {
        (id.document == self.id().document).then(|| Self::at(self.document, id.index))
    }

    /// An object or a boolean.
    pub fn json(self) -> &'a Value {
        self.json
    }

    /// Its index in its document.
    pub fn pointer(self) -> &'a str {
        &self.document.entries[self.index].pointer
    }

    /// A keyword's value, unless the draft ignores it: it is from a later one, or stands beside a
    /// `$ref` in drafts 4 to 7.
    pub fn get(self, keyword: &str) -> Option<&'a Value> {
        let value = self.json.get(keyword)?;
        let is_old = matches!(self.draft, Draft::Draft4 | Draft::Draft6 | Draft::Draft7);
        let is_beside_reference = is_old && keyword != "$ref" && self.json.get("$ref").is_some();
        let is_later =
            !self.draft.is_known_keyword(keyword) && Draft::Draft202012.is_known_keyword(keyword);
        (!is_beside_reference && !is_later).then_some(value)
    }

    /// The keyword by which it refers to another schema, and the reference.
    pub(super) fn reference(self) -> Option<(&'static str, &'a str)> {
        ["$ref", "$dynamicRef", "$recursiveRef"]
            .into_iter()
            .find_map(|name| Some((name, self.get(name)?.as_str()?)))
    }

    /// What its reference names, with a dynamic one taken as static. A metaschema is no node.
    pub fn target(self) -> Option<Self> {
        self.document.entries[self.index].target.map(|index| Self::at(self.document, index))
    }

    /// The target that is certain to apply.
    pub fn static_target(self) -> Option<Self> {
        self.target().filter(|_| self.get("$ref").is_some())
    }

    /// Whether it refers to something that [`Node::static_target`] does not give.
    pub fn is_opaque(self) -> bool {
        let is_dynamic = self.get("$dynamicRef").or_else(|| self.get("$recursiveRef")).is_some();
        is_dynamic
            || self.get("$ref").is_some() && self.document.entries[self.index].target.is_none()
    }

    /// Its target if it is nothing but a reference, else itself.
    pub fn resolved(self) -> Self {
        let is_bare = self.json.as_object().is_some_and(|keywords| keywords.len() == 1);
        self.static_target().filter(|_| is_bare).unwrap_or(self)
    }

    pub fn child(self, keyword: &str) -> Option<Self> {
        self.node(self.get(keyword)?)
    }

    pub fn list(self, keyword: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.get(keyword)
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(move |json| self.node(json))
    }

    pub fn named(self, keyword: &str) -> impl Iterator<Item = (&'a str, Self)> + use<'a> {
        let members = self.get(keyword).and_then(Value::as_object).into_iter().flatten();
        members.filter_map(move |(name, json)| Some((name.as_str(), self.node(json)?)))
    }

    pub fn property(self, name: &str) -> Option<Self> {
        self.node(self.get("properties")?.get(name)?)
    }

    /// The subschema that declares it as the property `name`.
    pub fn holder(self, name: &str) -> Option<Self> {
        let pointer = self.pointer().strip_suffix(&json::join("/properties", name))?;
        self.node(self.document.json.pointer(pointer)?)
    }

    pub fn required(self) -> impl Iterator<Item = &'a str> {
        self.get("required")
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
    }

    /// The `patternProperties` that `key` matches.
    pub fn patterned(self, key: &str) -> impl Iterator<Item = Self> {
        let patterns = &self.document.patterns;
        self.named("patternProperties")
            .filter(move |(pattern, _)| patterns.matches_key(pattern, key))
            .map(|(_, node)| node)
    }

    /// A tuple's items, in any draft.
    pub fn prefix_items(self) -> impl Iterator<Item = Self> {
        self.list("prefixItems").chain(self.list("items"))
    }

    /// What governs the items after [`Node::prefix_items`].
    pub fn other_items(self) -> Option<Self> {
        self.child(if self.get("items")?.is_array() { "additionalItems" } else { "items" })
    }

    /// The subschemas that depend on a key being there.
    pub fn dependents(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.named("dependentSchemas").chain(self.named("dependencies"))
    }

    /// Every subschema that it applies, references aside.
    pub fn applied(self) -> Vec<Self> {
        let mut single = vec!["not", "if", "additionalProperties", "propertyNames", "contains"];
        single.extend(["unevaluatedProperties", "unevaluatedItems"]);
        if self.get("if").is_some() {
            single.extend(["then", "else"]);
        }
        let mut nodes: Vec<Self> =
            single.into_iter().filter_map(|keyword| self.child(keyword)).collect();
        nodes
            .extend(["allOf", "anyOf", "oneOf"].into_iter().flat_map(|keyword| self.list(keyword)));
        nodes.extend(self.prefix_items().chain(self.other_items()));
        let named = self
            .named("properties")
            .chain(self.named("patternProperties"))
            .chain(self.dependents());
        nodes.into_iter().chain(named.map(|(_, node)| node)).collect()
    }

    /// The values that its own `const` or `enum` allows.
    pub fn choices(self) -> Option<&'a [Value]> {
        self.get("const")
            .map(std::slice::from_ref)
            .or_else(|| Some(self.get("enum")?.as_array()?.as_slice()))
    }

    /// The kinds of value that it may accept.
    pub fn kinds(self) -> Kinds {
        self.document.entries[self.index].kinds
    }

    /// Whether `value` is valid here. It must run within a [`Budget`].
    pub fn accepts(self, value: &Value) -> bool {
        self.json.as_bool().unwrap_or_else(|| Validators::accepts(self, value))
    }

    /// [`Node::accepts`] for a root. False also where it takes a tree to tell.
    pub fn is_sure_to_accept(self, value: FlatValue<'_>) -> bool {
        self.json.as_bool().unwrap_or_else(|| Validators::root_accepts_flat(self.document, value))
    }

    /// [`Node::accepts`] for use outside a judgement. False past a limit.
    pub fn is_met_by(self, value: &Value) -> bool {
        Budget::aside().run(|| self.accepts(value)).unwrap_or(false)
    }

    /// Its keywords that look at `value` alone, and fail.
    pub fn failed_assertions(self, value: &Value) -> Vec<&'static str> {
        Validators::failed_assertions(self, value)
    }

    /// The folded keys that its document's root may declare, and those that the root's items may.
    pub fn root_keys(self) -> &'a [HashSet<String>; 2] {
        self.document.keys.get_or_init(|| {
            let root = Subschemas::new([Self::root(self.document)]).with_every_branch();
            let item = root.item(0).with_every_branch();
            [root, item].map(|subschemas| subschemas.keys().map(json::fold).collect())
        })
    }
}
