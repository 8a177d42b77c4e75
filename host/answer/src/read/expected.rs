//! What the answer looks like from afar, to tell it from other values in the text.

use std::{iter::successors, sync::Arc};

use serde_json::{Map, Value};

use super::{chooser::truncated, prose, rivals::anywhere};
use crate::{Finish, Schema, Terms, Violation, json, schema::Kinds, subschemas::Subschemas};

/// Keys that say nothing about the value under them. `error` does, even as a schema's name.
const WRAPPERS: [&str; 13] = [
    "result",
    "results",
    "value",
    "values",
    "properties",
    "data",
    "response",
    "output",
    "answer",
    "json",
    "items",
    "arguments",
    "parameters",
];

/// How much a value resembles the answer, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    Unlike,
    /// The schema itself.
    Echo,
    /// One item, where the answer is a list of them.
    Item,
    Answer,
}

pub(crate) struct Expected {
    schema: Schema,
    name: Option<Arc<str>>,
}

impl Expected {
    pub fn of(terms: &Terms) -> Self {
        Self { schema: terms.schema.clone(), name: terms.name.clone() }
    }

    /// The kinds of value that the answer may be. A schema that has keys but no `type` means an object.
    pub fn kinds(&self) -> Kinds {
        let kinds = self.schema.roots().fold(Kinds::ALL, |kinds, root| kinds & root.kinds());
        if kinds == Kinds::ALL && self.has_keys() { Kinds::OBJECT } else { kinds }
    }

    pub fn has_keys(&self) -> bool {
        self.schema.roots().any(|root| !root.root_keys()[0].is_empty())
    }

    /// Whether `key`, in any spelling, is one of the answer's.
    pub fn declares(&self, key: &str) -> bool {
        self.schema.roots().any(|root| {
            root.property(key).is_some() || root.root_keys()[0].contains(&json::fold(key))
        })
    }

    fn declares_for_items(&self, key: &str) -> bool {
        self.schema.roots().any(|root| root.root_keys()[1].contains(&json::fold(key)))
    }

    /// Whether the brace that `root` lacks may be that of an inner object: one at its end holds a key
    /// that `root` could have too.
    pub(super) fn may_lack_inner_brace(&self, root: &Value) -> bool {
        let inner = successors(Some(root), |value| value.as_object()?.values().next_back());
        inner.skip(1).filter_map(Value::as_object).any(|members| {
            members.keys().skip(1).any(|key| self.declares(key) && root.get(key).is_none())
        })
    }

    pub(super) fn subschemas(&self) -> Subschemas<'_> {
        Subschemas::root(&self.schema)
    }

    /// Whether a string that an `enum` or a `const` of the schema gives passes `test`.
    pub(super) fn has_option(&self, test: impl Fn(&str) -> bool) -> bool {
        let passes = |option: &Value| option.as_str().is_some_and(&test);
        let has_one = |node: &Value| {
            node.get("enum")
                .into_iter()
                .flat_map(json::children)
                .chain(node.get("const"))
                .any(passes)
        };
        self.schema.documents().any(|schema| anywhere(schema, &has_one))
    }

    pub fn is_wrapper(&self, key: &str) -> bool {
        let folded = json::fold(key);
        let mut names = WRAPPERS.into_iter().chain(self.name.as_deref()).chain(self.schema.title());
        let is_neutral = names.any(|name| json::fold(name) == folded)
            && !matches!(&*folded, "error" | "errors" | "refusal");
        is_neutral && !self.declares(key) && !self.declares_for_items(key)
    }

    /// Whether an object with this member may be the schema. `value` is none while it is being read.
    pub fn may_echo(&self, key: &str, value: Option<&Value>) -> bool {
        self.schema
            .documents()
            .filter_map(|schema| schema.get(key))
            .any(|own| value.is_none_or(|value| is_part(value, own)))
    }

    /// The same, for a string of which only `start` has come.
    pub fn may_begin_echo(&self, key: &str, start: &str) -> bool {
        let mut own = self.schema.documents().filter_map(|schema| schema.get(key)?.as_str());
        own.any(|own| own.starts_with(start))
    }

    pub(super) fn likeness(&self, value: &Value) -> Likeness {
        let kinds = self.kinds();
        let Value::Object(members) = value else {
            return if kinds.admits(value) { Likeness::Answer } else { Likeness::Unlike };
        };
        let wraps = |(key, inner): (&String, &Value)| {
            self.is_wrapper(key) && self.likeness(inner) == Likeness::Answer
        };
        if self.is_echo(members) {
            Likeness::Echo
        } else if kinds.admits(value)
            && (members.keys().any(|key| self.declares(key)) || !self.has_keys())
            || members.iter().any(wraps)
        {
            Likeness::Answer
        } else if kinds.has(Kinds::ARRAY) && members.keys().any(|key| self.declares_for_items(key))
        {
            Likeness::Item
        } else {
            Likeness::Unlike
        }
    }

    /// The likeness of `text`, which could be read only as far as `salvaged`.
    pub(super) fn likeness_of_part(&self, salvaged: &Value, text: &str, is_cut: bool) -> Likeness {
        let is_empty = json::children(salvaged).next().is_none();
        let may_begin = |letter| match prose::narrow(letter) {
            '{' => self.kinds().has(Kinds::OBJECT),
            '[' => self.kinds().has(Kinds::ARRAY),
            _ => false,
        };
        match self.likeness(salvaged) {
            // Reasoning may have ended in it, and then nothing before it can be trusted.
            _ if prose::last_closing_tag(text, 0..text.len()).is_some() => Likeness::Answer,
            Likeness::Echo => Likeness::Echo,
            _ if is_empty && is_cut && self.kinds().admits(salvaged) => Likeness::Answer,
            _ if prose::keys_with_values(text).any(|key| self.declares(key)) => Likeness::Answer,
            // With no keys to know the answer by, any bracket of its kind may begin it.
            _ if !self.has_keys() && text.chars().skip(1).any(may_begin) => Likeness::Answer,
            _ if is_empty => Likeness::Unlike,
            likeness => likeness,
        }
    }

    /// A copy of the schema or of its beginning, or a schema for the same keys in the model's own words.
    fn is_echo(&self, members: &Map<String, Value>) -> bool {
        let is_copied = |(key, value): (&String, &Value)| self.may_echo(key, Some(value));
        if !members.iter().all(|member| is_copied(member) || !self.declares(member.0))
            || members.keys().all(|key| self.declares(key))
        {
            return false;
        }
        let is_copy = members.iter().all(is_copied)
            && (members.len() > 1 || members.values().any(json::is_container));
        let properties = members.get("properties").and_then(Value::as_object);
        is_copy
            || properties.is_some_and(|inner| {
                inner.keys().any(|key| self.declares(key)) && inner.values().all(is_schema)
            })
    }

    /// Whether the best value of a text, which has this likeness, is worth judging.
    pub(super) fn admit(&self, likeness: Likeness, finish: Finish) -> Result<(), Violation> {
        match likeness {
            Likeness::Echo => Err(self.missing("schema-echo", "the schema itself", finish)),
            // More items may have been about to come.
            Likeness::Item if finish != Finish::Stop => Err(truncated()),
            _ => Ok(()),
        }
    }

    /// The violation of a text that holds no answer.
    pub(super) fn missing(&self, code: &str, got: &str, finish: Finish) -> Violation {
        match finish {
            Finish::Length => truncated(),
            _ => Violation::new("", code, format!("expected {}, got {got}", self.describe())),
        }
    }

    /// What the model is told that it should have written.
    fn describe(&self) -> String {
        let kinds = self.kinds();
        let subschemas = self.subschemas();
        let keys = crate::validate::list(subschemas.keys().map(json::quote_text));
        match kinds {
            Kinds::ALL => "JSON".into(),
            Kinds::OBJECT if !keys.is_empty() => format!("a JSON object with the keys {keys}"),
            _ => format!("{} in JSON", kinds.describe()),
        }
    }
}

/// Whether `part` is `whole` with members left out. Null stands for a value that was cut off.
fn is_part(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Null, _) => true,
        (Value::Object(part), Value::Object(whole)) => part
            .iter()
            .all(|(key, inner)| whole.get(key).is_some_and(|whole| is_part(inner, whole))),
        (Value::Array(part), Value::Array(whole)) => {
            part.len() <= whole.len()
                && part.iter().zip(whole).all(|(part, whole)| is_part(part, whole))
        }
        _ => json::same(part, whole),
    }
}

fn is_schema(value: &Value) -> bool {
    let has_type = value.get("type").is_some_and(|names| Kinds::named(names) != Kinds::NONE);
    has_type
        || ["$ref", "enum", "anyOf", "oneOf", "allOf"]
            .into_iter()
            .any(|keyword| value.get(keyword).is_some())
}
