//! One schema document, indexed so that it can be walked with its references resolved.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use jsonschema::{Draft, Registry};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use serde_json::Value;

use super::{
    Ignored, Kinds, Node, SchemaError, SchemaOptions, kinds,
    lenient::{Clash, Reading},
    pattern::Patterns,
    validator::{Assertion, Validators},
};
use crate::{budget, json, number};

/// The URI of a document that has no `$id`.
pub(super) const BASE: &str = "json-schema:///";
/// What to escape when a JSON Pointer is the fragment of a URI.
pub(super) const POINTER_ESCAPES: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'~').remove(b'$').remove(b'_').remove(b'-').remove(b'.');

const MAX_DEPTH: usize = 128;
/// For the pointers to all of a document's objects together, which the validator keeps too.
const MAX_POINTER_BYTES: usize = 64 << 20;
/// References that others refer to. In drafts 4 to 7, compiling a chain of them cannot be interrupted.
const MAX_ALIASES: usize = 2000;
/// Compiling recurses through the document and several references deep. Untouched pages are free.
pub(super) const COMPILE_STACK: usize = 64 << 20;

pub(super) struct Document {
    /// Boxed, because entries are found by the addresses of its values.
    pub json: Box<Value>,
    /// What `json` was read from, if a lenient reading changed it.
    written: Option<Value>,
    /// One for each object and boolean in `json`, the root first.
    pub entries: Vec<Entry>,
    indices: HashMap<usize, usize>,
    pub patterns: Arc<Patterns>,
    pub validators: Validators,
    pub ignored: Vec<Ignored>,
    /// The folded keys that the root, and that its items, may declare.
    pub keys: OnceLock<[HashSet<String>; 2]>,
    pub allows_stray_keys: OnceLock<bool>,
}

#[derive(Default)]
pub(super) struct Entry {
    pub pointer: String,
    pub draft: Draft,
    /// It is a subschema that validation can come to.
    pub reachable: bool,
    pub target: Option<usize>,
    pub kinds: Kinds,
    pub assertions: OnceLock<Vec<Assertion>>,
}

impl Document {
    pub fn compile(json: Value, options: SchemaOptions) -> Result<Self, SchemaError> {
        if !json.is_object() && !json.is_boolean() {
            return Err(SchemaError::invalid(
                "",
                format!("a schema is an object, not {}", json::quote(&json)),
            ));
        }
        if !options.lenient {
            return Self::build(json, Patterns::new(false), options, |_, _| {});
        }
        let mut reading = Reading::of(&json);
        let document = loop {
            let mut suspects = Vec::new();
            let note = |node: Node<'_>, kinds| {
                suspects.extend(Clash::may_be_in(node, kinds).then_some(node.index));
            };
            match Self::build(reading.json.clone(), reading.patterns.clone(), options, note) {
                Ok(document) => {
                    let suspects = suspects.into_iter().map(|index| Node::at(&document, index));
                    let clashes: Vec<_> = suspects.flat_map(Clash::all_in).collect();
                    if clashes.is_empty() {
                        break document;
                    }
                    clashes.into_iter().for_each(|clash| reading.settle(clash));
                }
                Err(error) => reading.ignore_refused(error)?,
            }
        };
        reading.ensure_something_is_left()?;
        let written = (json != reading.json).then_some(json);
        Ok(Self { written, ignored: reading.ignored, ..document })
    }

    fn build(
        json: Value,
        mut patterns: Patterns,
        options: SchemaOptions,
        each: impl FnMut(Node<'_>, Kinds),
    ) -> Result<Self, SchemaError> {
        let draft = Draft::default().detect(&json);
        if draft == Draft::Unknown {
            let cause =
                format!("{} is not one of drafts 4 to 2020-12", json::quote(&json["$schema"]));
            return Err(SchemaError::invalid("/$schema", cause));
        }
        let json = Box::new(json);
        let mut index = Index::default();
        index.add(&json, String::new(), 0)?;
        let Index { entries, indices, .. } = index;
        let validators = Validators::new(options);
        let mut document = Self {
            json,
            written: None,
            entries,
            indices,
            patterns: Arc::default(),
            validators,
            ignored: Vec::new(),
            keys: OnceLock::new(),
            allows_stray_keys: OnceLock::new(),
        };
        stacker::grow(COMPILE_STACK, || {
            document.link(draft)?;
            patterns.add_all(document.subschemas())?;
            document.patterns = Arc::new(patterns);
            for (index, kinds) in kinds::of_entries(&document, each).into_iter().enumerate() {
                document.entries[index].kinds = kinds;
            }
            Validators::compile_root(&document)
        })?;
        Ok(document)
    }

    pub fn written(&self) -> &Value {
        self.written.as_ref().unwrap_or(&self.json)
    }

    pub fn index_of(&self, json: &Value) -> Option<usize> {
        self.indices.get(&address(json)).copied()
    }

    pub fn subschemas(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.entries.len())
            .filter(|index| self.entries[*index].reachable)
            .map(|index| Node::at(self, index))
    }

    /// Those whose `pattern` is usable, though not in the syntax of ECMA-262.
    pub fn nodes_with_foreign_patterns(&self) -> impl Iterator<Item = Node<'_>> {
        let foreign = self.patterns.foreign();
        let candidates = if foreign.is_empty() { 0 } else { self.entries.len() };
        (0..candidates).map(|index| Node::at(self, index)).filter(move |node| {
            budget::spend(8);
            node.json()["pattern"].as_str().is_some_and(|text| foreign.contains(text))
        })
    }

    pub fn is_interruptible(&self) -> bool {
        self.patterns.are_interruptible() && !self.is_large()
    }

    pub fn footprint(&self) -> usize {
        let pointers: usize = self.entries.iter().map(|entry| entry.pointer.len()).sum();
        (8 << 10) + weight(&self.json) + 4 * pointers + self.patterns.footprint()
    }

    pub fn is_large(&self) -> bool {
        self.entries.len() > 2000
    }

    /// Whether anything below the root has an id of its own.
    pub fn has_inner_ids(&self) -> bool {
        json::children(&self.json).any(has_ids)
    }

    /// Marks what validation can come to, and resolves each reference on the way.
    fn link(&mut self, draft: Draft) -> Result<(), SchemaError> {
        let mut links = Vec::new();
        {
            let registry = self.registry(draft)?;
            let base = jsonschema::uri::from_str(BASE).expect("the base is a URI");
            let resolver =
                registry.resolver(base).in_subresource(draft.create_resource_ref(&self.json));
            let mut pending = vec![(
                &*self.json,
                resolver.map_err(|error| SchemaError::invalid("/$id", error))?,
                draft,
            )];
            let mut seen = HashSet::new();
            while let Some((json, resolver, draft)) = pending.pop() {
                budget::spend(32);
                let Some(index) = self.index_of(json).filter(|index| seen.insert(*index)) else {
                    continue;
                };
                let node = Node::in_draft(self, json, index, draft);
                let fault = |keyword: &str, error| {
                    SchemaError::invalid(json::join(node.pointer(), keyword), error)
                };
                let mut target = None;
                if let Some((keyword, reference)) = node.reference() {
                    let found = resolver
                        .lookup(reference)
                        .map_err(|error| fault(keyword, error))?
                        .into_inner();
                    target = self.index_of(found.0);
                    pending.push(found);
                }
                for child in node.applied().into_iter().map(Node::json) {
                    let draft = draft.detect(child);
                    let resolver = resolver.in_subresource(draft.create_resource_ref(child));
                    pending.push((child, resolver.map_err(|error| fault("$id", error))?, draft));
                }
                links.push((index, draft, target));
            }
        }
        for (index, draft, target) in links {
            let entry = &mut self.entries[index];
            (entry.reachable, entry.draft, entry.target) = (true, draft, target);
        }
        let targets = self.entries.iter().filter_map(|entry| entry.target);
        if targets
            .filter(|target| self.entries[*target].target.is_some())
            .collect::<HashSet<_>>()
            .len()
            > MAX_ALIASES
        {
            return Err(SchemaError::PastLimit(format!(
                "more than {MAX_ALIASES} references are the targets of other references"
            )));
        }
        Ok(())
    }

    /// Holds this document and the metaschemas. Nothing else can be fetched.
    pub fn registry(&self, draft: Draft) -> Result<Registry<'_>, SchemaError> {
        let builder = Registry::new().add(BASE, draft.create_resource_ref(&self.json));
        builder.and_then(|builder| builder.draft(draft).prepare()).map_err(|error| match error {
            jsonschema::ReferencingError::Unretrievable { uri, .. } => {
                let name = uri.strip_prefix(BASE).unwrap_or(&uri);
                let refers = |index: &usize| {
                    let reference = Node::at(self, *index).reference();
                    reference.is_some_and(|(_, text)| {
                        text.split('#').next().is_some_and(|file| file.ends_with(name))
                    })
                };
                let subschemas = (0..self.entries.len()).find(refers);
                let path = subschemas.map_or(String::new(), |index| {
                    json::join(&self.entries[index].pointer, "$ref")
                });
                SchemaError::invalid(
                    path,
                    format!("{name} is outside this schema, and is never fetched"),
                )
            }
            error => SchemaError::invalid("", error),
        })
    }
}

/// About how many bytes a part of a schema takes, with the validators that are compiled from it
/// once an answer has failed.
fn weight(json: &Value) -> usize {
    let own = match json {
        Value::Object(members) => 2048 + members.keys().map(|key| 4 * key.len()).sum::<usize>(),
        Value::String(text) => 4 * text.len(),
        _ => 0,
    };
    512 + own + json::children(json).map(weight).sum::<usize>()
}

/// Whether `json` or anything in it has an id.
pub(super) fn has_ids(json: &Value) -> bool {
    ["$id", "id"].iter().any(|keyword| json[keyword].is_string())
        || json::children(json).any(has_ids)
}

pub(super) fn address(json: &Value) -> usize {
    std::ptr::from_ref(json).addr()
}

#[derive(Default)]
struct Index {
    entries: Vec<Entry>,
    indices: HashMap<usize, usize>,
    pointer_bytes: usize,
}

impl Index {
    fn add(&mut self, json: &Value, pointer: String, depth: usize) -> Result<(), SchemaError> {
        budget::spend(8);
        self.pointer_bytes += pointer.len();
        let past = |limit: String| Err(SchemaError::PastLimit(limit));
        if self.pointer_bytes > MAX_POINTER_BYTES {
            return past(format!(
                "the paths to the schema's parts take more than {} MiB",
                MAX_POINTER_BYTES >> 20
            ));
        }
        if depth == MAX_DEPTH && json::is_container(json) {
            return past(format!("the schema is nested more than {MAX_DEPTH} deep"));
        }
        if json.is_object() || json.is_boolean() {
            self.indices.insert(address(json), self.entries.len());
            self.entries.push(Entry { pointer: pointer.clone(), ..Entry::default() });
        }
        match json {
            Value::Object(members) => members.iter().try_for_each(|(key, member)| {
                self.add(member, json::join(&pointer, key), depth + 1)
            }),
            Value::Array(items) => (0..).zip(items).try_for_each(|(index, item)| {
                self.add(item, format!("{pointer}/{index}"), depth + 1)
            }),
            Value::Number(number) if number::width(number.as_str()) > number::MAX_DIGITS => past(
                format!("the number at {pointer:?} has more than {} digits", number::MAX_DIGITS),
            ),
            _ => Ok(()),
        }
    }
}
