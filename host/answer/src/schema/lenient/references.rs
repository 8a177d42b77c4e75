//! Keeps references pointing at what they meant, though the reading moves some keywords.

use std::collections::HashSet;

use jsonschema::Draft;
use percent_encoding::{percent_decode_str, utf8_percent_encode};
use serde_json::Value;

use super::{Cause, name_in, null, values};
use crate::{
    budget, json,
    schema::document::{POINTER_ESCAPES, address, has_ids},
};

pub(super) struct References<'a> {
    root: &'a Value,
    has_ids: bool,
    /// The subschemas around the one at hand, outermost first.
    scopes: Vec<Scope<'a>>,
    /// The addresses of the subschemas that have been read.
    read: HashSet<usize>,
    targets: Vec<Target<'a>>,
}

struct Scope<'a> {
    json: &'a Value,
    path_length: usize,
    /// It has an id of its own, so pointers below it start from it.
    is_resource: bool,
}

pub(super) struct Target<'a> {
    pub json: &'a Value,
    pub path: String,
    pub new_path: String,
}

impl<'a> References<'a> {
    pub fn new(root: &'a Value) -> Self {
        Self {
            root,
            has_ids: has_ids(root),
            scopes: Vec::new(),
            read: HashSet::new(),
            targets: Vec::new(),
        }
    }

    pub fn root(&self) -> &'a Value {
        self.root
    }

    pub fn enter(&mut self, json: &'a Value, path_length: usize, draft: Draft) {
        let own = json.get(draft.id_keyword()).and_then(|own| id(own, draft));
        let is_resource = path_length > 0 && own.is_some_and(|own| !own.starts_with('#'));
        self.read.insert(address(json));
        self.scopes.push(Scope { json, path_length, is_resource });
    }

    pub fn leave(&mut self) {
        self.scopes.pop();
    }

    /// Something that a reference leads to, and that has not been read as a subschema.
    pub fn next_unread(&mut self) -> Option<Target<'a>> {
        std::iter::from_fn(|| self.targets.pop())
            .find(|target| !self.read.contains(&address(target.json)))
    }

    /// The reference to write for `written`, which stands in the subschema at `path`.
    pub fn follow(&mut self, written: &Value, path: &str, draft: Draft) -> Result<String, Cause> {
        let reference = values::text(written)?;
        let Some(pointer) = reference.strip_prefix('#').filter(|rest| rest.starts_with('/')) else {
            let may_be_known = self.has_ids && jsonschema::uri::from_str(reference).is_ok()
                || reference.is_empty()
                || reference.starts_with('#')
                || reference.contains("://json-schema.org/");
            return may_be_known.then(|| reference.into()).ok_or("it refers outside the schema");
        };
        let pointer = percent_decode_str(pointer).decode_utf8_lossy();
        let target = match self.scopes.iter().rfind(|scope| scope.is_resource) {
            Some(resource) => locate(resource.json, pointer.into_owned(), draft),
            None => locate(self.root, pointer.to_string(), draft)
                .or_else(|| self.stray(&pointer, path, draft)),
        };
        let target = target.ok_or("it refers to no part of the schema")?;
        let reference = format!("#{}", utf8_percent_encode(&target.new_path, POINTER_ESCAPES));
        if target.json.is_object() && !self.scopes.iter().any(|scope| scope.is_resource) {
            self.targets.push(target);
        }
        Ok(reference)
    }

    /// A definition that is under the other of its two keywords, or in a schema that was pasted into
    /// this one with its references as they were.
    fn stray(&self, pointer: &str, path: &str, draft: Draft) -> Option<Target<'a>> {
        let folders = ["/$defs/", "/definitions/"];
        let name = folders.iter().find_map(|folder| pointer.strip_prefix(folder))?;
        self.scopes.iter().rev().find_map(|scope| {
            let home = &path[..scope.path_length];
            folders
                .iter()
                .find_map(|folder| locate(self.root, [home, folder, name].concat(), draft))
        })
    }
}

/// The schema at `path`, with the path that it has after the reading.
fn locate(root: &Value, path: String, draft: Draft) -> Option<Target<'_>> {
    budget::spend(16 + path.len());
    let (mut json, mut new_path) = (root, String::new());
    for segment in json::segments(&path) {
        let mut name = segment.as_str();
        json = match json {
            Value::Object(keywords) => {
                if null::moves(keywords, name) {
                    new_path += "/anyOf/0";
                }
                let child = keywords.get(name)?;
                // A property may be called `id` too.
                name = if name == "id" { name } else { name_in(draft, keywords, name) };
                child
            }
            list => list.get(segment.parse::<usize>().ok()?)?,
        };
        new_path += &json::join("", name);
    }
    (json.is_object() || json.is_boolean()).then_some(Target { json, path, new_path })
}

/// An id that `draft` can use. Generators write a subschema's own pointer there, which names nothing.
pub(super) fn id(written: &Value, draft: Draft) -> Option<&str> {
    let id = written.as_str().filter(|id| jsonschema::uri::from_str(id).is_ok())?;
    let fragment = id.split_once('#').map_or("", |(_, fragment)| fragment);
    (fragment.is_empty() || draft <= Draft::Draft7 && !fragment.contains('/')).then_some(id)
}
