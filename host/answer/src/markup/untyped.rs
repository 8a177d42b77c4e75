//! Builds a call's JSON from values that markup gives as plain text.

use std::cell::{Cell, LazyCell};

use serde_json::Value;

use super::{Tools, cursor::enclosed_length};
use crate::schema::Kinds;

/// How many subschemas are consulted about one value. It also ends a cycle of references.
const MAX_SUBSCHEMAS: usize = 256;

pub(super) fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

type Fetch<'a> = Box<dyn FnOnce() -> Value + 'a>;

pub(super) struct Arguments<'a> {
    schema: LazyCell<Value, Fetch<'a>>,
    members: Vec<String>,
}

impl<'a> Arguments<'a> {
    pub fn of(tool: &'a str, tools: &'a dyn Tools) -> Self {
        let schema = move || tools.schema(super::mend_name(tool, tools.names())?);
        let schema = LazyCell::new(Box::new(move || schema().unwrap_or_default()) as Fetch<'a>);
        Self { schema, members: Vec::new() }
    }

    /// Adds a value of which the markup says whether it is a string.
    pub fn typed(&mut self, key: &str, text: &str, is_string: bool) {
        let json = if is_string { None } else { other_than_string(text.trim_ascii()) };
        let json = json.map_or_else(|| quoted(text), str::to_owned);
        self.members.push(format!("{}:{json}", quoted(key)));
    }

    /// Adds a value whose type only the schema can tell. Says whether that is a string.
    pub fn untyped(&mut self, key: &str, text: &str) -> bool {
        let fits = |value: &Value| {
            let search = Search { root: &self.schema, left: Cell::new(MAX_SUBSCHEMAS), value };
            search.fits(&self.schema, Some(key))
        };
        let other = || serde_json::from_str::<Value>(other_than_string(text.trim_ascii())?).ok();
        let is_string = match fits(&text.into()) {
            Some(false) => false,
            // It may well mean that there is no value, so it must not pass for the word.
            Some(true) if self.is_optional(key) && other() == Some(Value::Null) => {
                fits(&"".into()) != Some(true)
            }
            // Digits are as good a string as a number, but a template writes null as it does "None".
            Some(true) => other().is_none_or(|value| {
                value.is_number() || value.is_string() || fits(&value) != Some(true)
            }),
            None if self.schema.is_null() => true,
            // A number must not lose its spelling, as "1.10" would.
            None => other().is_none_or(|value| {
                value.is_string() || value.as_f64().is_some_and(|it| it.to_string() != text)
            }),
        };
        self.typed(key, text, is_string);
        is_string
    }

    fn is_optional(&self, key: &str) -> bool {
        let mut required = self.schema["required"].as_array().into_iter().flatten();
        self.schema["properties"].get(key).is_some() && !required.any(|name| name == key)
    }

    pub fn into_json(self) -> String {
        format!("{{{}}}", self.members.join(","))
    }
}

/// `text` as exactly one value, so that it cannot add members of its own. Templates print Python's literals.
fn other_than_string(text: &str) -> Option<&str> {
    match text {
        "True" => Some("true"),
        "False" => Some("false"),
        "None" => Some("null"),
        _ if text.starts_with(['{', '[']) => {
            (enclosed_length(text) == Some(text.len())).then_some(text)
        }
        _ => serde_json::from_str::<Value>(text).is_ok().then_some(text),
    }
}

/// Asks a schema about the type of one value. Compiling it would cost far more than this.
struct Search<'a> {
    root: &'a Value,
    left: Cell<usize>,
    value: &'a Value,
}

impl Search<'_> {
    /// Whether `schema`, or its property `key`, allows the value's type. None if it does not say.
    fn fits(&self, schema: &Value, key: Option<&str>) -> Option<bool> {
        self.left.set(self.left.get().checked_sub(1)?);
        let own = match key {
            Some(key) => self.member(schema, key).and_then(|member| self.fits(member, None)),
            None if self.value.is_null() && schema["nullable"] == true => return Some(true),
            None => self.is_listed(schema),
        };
        let list = |keyword| schema[keyword].as_array().into_iter().flatten();
        let target =
            schema["$ref"].as_str().and_then(|to| self.root.pointer(to.strip_prefix('#')?));
        let parts = list("allOf").chain(target).map(|part| self.fits(part, key));
        let unions = ["anyOf", "oneOf"].map(|union| {
            list(union).filter_map(|branch| self.fits(branch, key)).reduce(|any, fits| any || fits)
        });
        parts.chain(unions).chain([own]).flatten().reduce(|all, fits| all && fits)
    }

    fn member<'s>(&self, schema: &'s Value, key: &str) -> Option<&'s Value> {
        let other = || schema.get("additionalProperties");
        let has_patterns = schema.get("patternProperties").is_some();
        schema["properties"].get(key).or_else(|| other().filter(|_| !has_patterns))
    }

    fn is_listed(&self, schema: &Value) -> Option<bool> {
        if let Some(only) = schema.get("const") {
            return Some(only == self.value);
        }
        let choices = schema["enum"].as_array().map(|choices| choices.contains(self.value));
        let kinds = schema.get("type").map(Kinds::named).filter(|kinds| *kinds != Kinds::NONE);
        choices.or(kinds.map(|kinds| kinds.admits(self.value)))
    }
}
