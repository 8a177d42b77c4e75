//! Rewrites a request's own schema into the JSON Schema that its library meant.
//!
//! The validator, the prompt and the feedback all work from the result, so they agree.

mod clashes;
mod names;
mod null;
mod references;
mod strings;
mod types;
mod values;

use std::collections::HashSet;

use jsonschema::Draft;
use serde_json::{Map, Value, json};

pub(super) use self::clashes::Clash;
use self::{clashes::Remedy, names::name_in, references::References};
use super::{Ignored, Kinds, SchemaError, pattern::Patterns};
use crate::{budget, json};

type Keywords = Map<String, Value>;
/// Why a keyword is ignored. It is static, so it cannot quote the schema.
type Cause = &'static str;

const MOST_IGNORED: usize = 100;
const MOST_NAME_BYTES: usize = 500;

/// Each keyword that governs what others leave over, with those others.
const LEFTOVERS: [(&str, &[&str]); 4] = [
    ("additionalProperties", &["properties", "patternProperties"]),
    ("unevaluatedProperties", &["properties", "patternProperties", "$ref", "allOf", "anyOf", "if"]),
    ("items", &["prefixItems"]),
    ("unevaluatedItems", &["prefixItems", "items", "$ref", "allOf", "anyOf", "if"]),
];

/// A schema as it is enforced.
pub(super) struct Reading {
    pub json: Value,
    /// Those that the reading has compiled so far.
    pub patterns: Patterns,
    pub ignored: Vec<Ignored>,
}

impl Reading {
    pub fn of(written: &Value) -> Self {
        if written.as_object().is_some_and(names::is_bare_properties) {
            return Self::of(&json!({"type": "object", "properties": written}));
        }
        let mut reader = Reader {
            draft: draft(written).unwrap_or_default(),
            path: String::new(),
            references: References::new(written),
            patterns: Patterns::new(true),
            ignored: Vec::new(),
            losses: 0,
        };
        let mut json = reader.subschema(written).unwrap_or_else(|_| written.clone());
        // A reference may lead under a keyword that JSON Schema does not know, such as `components`.
        while let Some(target) = reader.references.next_unread() {
            reader.path = target.path;
            if let (Some(place), Ok(read)) =
                (json.pointer_mut(&target.new_path), reader.subschema(target.json))
            {
                *place = read;
            }
        }
        Self { json, patterns: reader.patterns, ignored: reader.ignored }
    }

    /// Leaves out the keyword that `error` points into. It gives the error back if there is none.
    pub fn ignore_refused(&mut self, error: SchemaError) -> Result<(), SchemaError> {
        let SchemaError::Invalid { path, .. } = &error else { return Err(error) };
        let mut rest = path.as_str();
        while let Some((parent, last)) = rest.rsplit_once('/') {
            let keyword = json::unescape(last);
            let keywords = self.json.pointer_mut(parent).and_then(Value::as_object_mut);
            if keywords.and_then(|keywords| keywords.shift_remove(&keyword)).is_some() {
                report(&mut self.ignored, parent, &keyword, "its value cannot be used");
                return Ok(());
            }
            rest = parent;
        }
        Err(error)
    }

    /// Changes what gives way in a clash.
    pub fn settle(&mut self, Clash { path, keyword, cause, remedy }: Clash) {
        let gave_way = match (self.json.pointer_mut(&path), remedy) {
            (Some(Value::Object(keywords)), Remedy::Remove) => keywords.shift_remove(&keyword),
            (Some(Value::Object(keywords)), Remedy::Replace(new)) => {
                keywords.insert(keyword.clone(), new)
            }
            (Some(closed), Remedy::Declare(keys)) => {
                for key in keys {
                    closed["properties"][key] = json!({});
                }
                closed.get(&keyword).cloned()
            }
            (Some(branches), _) => (keyword.parse::<usize>().ok())
                .and_then(|index| Some(std::mem::replace(branches.get_mut(index)?, json!({})))),
            (None, _) => None,
        };
        if gave_way.is_some() {
            report(&mut self.ignored, &path, &keyword, cause);
        }
    }

    /// An answer that was held to nothing must not be called valid.
    pub fn ensure_something_is_left(&self) -> Result<(), SchemaError> {
        let draft = draft(&self.json).unwrap_or_default();
        let asserts = |entry| names::constrains(entry) && names::is_enforced(draft, entry.0);
        match (self.ignored.first(), self.json.as_object()) {
            (Some(first), Some(left)) if !left.iter().any(asserts) => {
                Err(SchemaError::invalid(json::join(&first.path, &first.keyword), &first.cause))
            }
            _ => Ok(()),
        }
    }
}

fn report(ignored: &mut Vec<Ignored>, path: &str, keyword: &str, cause: Cause) {
    if ignored.len() < MOST_IGNORED {
        let [path, keyword] = [path, keyword].map(|name| json::clip(name, MOST_NAME_BYTES).into());
        ignored.push(Ignored { path, keyword, cause: cause.into() });
    }
}

/// The draft that `root` names, however it spells the address.
fn draft(root: &Value) -> Option<Draft> {
    let address = root["$schema"].as_str()?;
    let drafts = [
        ("draft-04", Draft::Draft4),
        ("draft-0", Draft::Draft7),
        ("2019-09", Draft::Draft201909),
        ("2020-12", Draft::Draft202012),
        ("json-schema.org/schema", Draft::Draft202012),
    ];
    drafts.into_iter().find(|(mark, _)| address.contains(mark)).map(|(_, draft)| draft)
}

struct Reader<'a> {
    draft: Draft,
    /// Of the subschema at hand, in the schema as written.
    path: String,
    references: References<'a>,
    patterns: Patterns,
    ignored: Vec<Ignored>,
    /// How many keywords were ignored, reported or not.
    losses: usize,
}

impl<'a> Reader<'a> {
    fn ignore(&mut self, keyword: &str, cause: Cause) {
        self.losses += 1;
        report(&mut self.ignored, &self.path, keyword, cause);
    }

    fn below<T>(&mut self, segment: &str, read: impl FnOnce(&mut Self) -> T) -> T {
        let length = self.path.len();
        self.path += &json::join("", segment);
        let result = budget::descend(|| read(self));
        self.path.truncate(length);
        result
    }

    fn subschema(&mut self, written: &'a Value) -> Result<Value, Cause> {
        match written {
            Value::Object(keywords) => {
                self.references.enter(written, self.path.len(), self.draft);
                let read = self.keywords(keywords);
                self.references.leave();
                Ok(read.into())
            }
            Value::Bool(_) => Ok(written.clone()),
            // An unset one, and PHP's empty object.
            _ if written.is_null() || *written == json!([]) => Ok(json!({})),
            _ => values::flag(written)
                .or_else(|_| Ok(json!({ "type": types::names(written)? })))
                .map_err(|_: Cause| "it is not a schema"),
        }
    }

    fn keywords(&mut self, written: &'a Keywords) -> Keywords {
        let (mut read, mut lost) = (Keywords::new(), HashSet::new());
        for (keyword, value) in written {
            let (name, losses) = (name_in(self.draft, written, keyword), self.losses);
            match self.keyword(keyword, name, value) {
                // Below these, a looser part can make a stricter whole.
                Ok(_) if self.losses > losses && matches!(name, "not" | "if") => {
                    self.ignore(keyword, "a part of it is ignored");
                    lost.insert(name);
                }
                Ok(Some(branches)) if self.losses > losses && name == "oneOf" => {
                    read.entry("anyOf").or_insert(branches);
                }
                Ok(Some(value)) => drop(read.insert(name.into(), value)),
                Ok(None) => {}
                Err(cause) => {
                    self.ignore(keyword, cause);
                    lost.insert(name);
                }
            }
        }
        for (rest, others) in LEFTOVERS {
            if others.iter().any(|other| lost.contains(other)) && read.shift_remove(rest).is_some()
            {
                self.ignore(rest, "it depends on a keyword that is ignored");
            }
        }
        values::require_flagged(written, &mut read);
        if let Err(cause) = values::admit_required(&mut read) {
            self.ignore("required", cause);
        }
        if strings::pattern_rules_out_format(&read, &self.patterns) {
            read.shift_remove("format");
            self.ignore("format", "the pattern beside it asks for another notation");
        }
        for (bound, flag) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
            if let Err(cause) = values::apply_exclusive_flag(&mut read, bound, flag) {
                self.ignore(flag, cause);
            }
        }
        for bound in values::take_crossed_bounds(&mut read) {
            self.ignore(bound, "the lower bound is above the upper one");
        }
        let lists_null = null::is_listed(&read);
        if let Err(cause) = types::reconcile(&mut read) {
            self.ignore("type", cause);
        }
        if lists_null {
            null::list(&mut read);
        }
        null::allow_if_marked(written, &mut read);
        self.list_unenforced(&read);
        read
    }

    /// The keywords that the validator passes over. They stay, as a reference may lead into them.
    fn list_unenforced(&mut self, read: &Keywords) {
        let is_reference = self.draft <= Draft::Draft7 && read.contains_key("$ref");
        for (keyword, value) in read.iter().filter(|entry| names::constrains(*entry)) {
            if !names::is_enforced(self.draft, keyword) {
                self.ignore(keyword, "it is not a keyword of the schema's draft");
            } else if is_reference && keyword != "$ref" {
                self.ignore(keyword, "the schema's draft ignores what stands beside a reference");
            } else if keyword == "format"
                && read.get("type").is_none_or(|names| Kinds::named(names).has(Kinds::STRING))
                && !value.as_str().is_some_and(names::is_format)
            {
                self.ignore(keyword, "it is not a format of JSON Schema");
            }
        }
    }

    /// The value for `keyword`, which the draft calls `name`. None if it says nothing.
    fn keyword(
        &mut self,
        keyword: &str,
        name: &str,
        value: &'a Value,
    ) -> Result<Option<Value>, Cause> {
        budget::spend(16);
        let is_empty = value.as_array().is_some_and(Vec::is_empty);
        let read = match name {
            "const" | "default" => value.clone(),
            _ if value.is_null() => return Ok(None),
            "enum" => values::members(value)?,
            _ if is_empty => return Ok(None),
            "$schema" if !self.path.is_empty() => return Ok(None),
            "$schema" => match draft(self.references.root()).ok_or("it names no known draft")? {
                // Draft 7 takes all that the earlier ones do, once their flags are bounds.
                Draft::Draft4 | Draft::Draft7 => "http://json-schema.org/draft-07/schema#".into(),
                Draft::Draft201909 => "https://json-schema.org/draft/2019-09/schema".into(),
                _ => return Ok(None),
            },
            "$id" => return Ok(references::id(value, self.draft).map(Value::from)),
            "$ref" | "$dynamicRef" => self.references.follow(value, &self.path, self.draft)?.into(),
            "type" => types::names(value)?,
            "required" if values::flag(value).is_ok() => return Ok(None),
            "required" => values::keys(value)?,
            "exclusiveMinimum" | "exclusiveMaximum" => {
                values::flag(value).or_else(|_| values::number(value))?
            }
            "minimum" | "maximum" => values::number(value)?,
            "multipleOf" => values::step(value)?,
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" | "minContains" | "maxContains" => values::count(value)?,
            "uniqueItems" => values::flag(value)?,
            "format" => values::text(value)?.into(),
            "pattern" => {
                let pattern = values::pattern(value)?;
                self.patterns.add(&pattern).map_err(unusable_pattern)?;
                pattern.into()
            }
            "patternProperties" => self.pattern_properties(value)?,
            "properties" | "$defs" | "definitions" | "dependentSchemas" => {
                self.named(keyword, value)?
            }
            "dependencies" | "dependentRequired" => self.dependencies(keyword, value)?,
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => self.listed(keyword, value)?,
            "items" if value.is_array() => self.listed(keyword, value)?,
            "items"
            | "additionalItems"
            | "unevaluatedItems"
            | "contains"
            | "additionalProperties"
            | "unevaluatedProperties"
            | "propertyNames"
            | "not"
            | "if"
            | "then"
            | "else" => self.below(keyword, |reader| reader.subschema(value))?,
            "title" | "description" if value.is_object() => return Err("it is not a string"),
            _ if values::is_broken_annotation(name, value) => return Ok(None),
            _ => value.clone(),
        };
        Ok(Some(read))
    }

    /// One of the subschemas that `keyword` holds. If it cannot be read, it allows everything.
    fn part(&mut self, keyword: &str, key: &str, written: &'a Value) -> Value {
        self.below(keyword, |reader| {
            reader.below(key, |reader| reader.subschema(written)).unwrap_or_else(|cause| {
                reader.ignore(key, cause);
                json!({})
            })
        })
    }

    fn listed(&mut self, keyword: &str, value: &'a Value) -> Result<Value, Cause> {
        let parts = value.as_array().ok_or("it is not a list")?.iter().enumerate();
        Ok(parts.map(|(index, part)| self.part(keyword, &index.to_string(), part)).collect())
    }

    fn named(&mut self, keyword: &str, value: &'a Value) -> Result<Value, Cause> {
        let parts = values::object(value)?.iter();
        Ok(parts.map(|(key, part)| (key.clone(), self.part(keyword, key, part))).collect())
    }

    fn dependencies(&mut self, keyword: &str, value: &'a Value) -> Result<Value, Cause> {
        let dependency = |(key, part): (&String, &'a Value)| match part {
            Value::Object(_) | Value::Bool(_) => Ok((key.clone(), self.part(keyword, key, part))),
            keys => Ok((key.clone(), values::keys(keys)?)),
        };
        values::object(value)?.iter().map(dependency).collect()
    }

    fn pattern_properties(&mut self, value: &'a Value) -> Result<Value, Cause> {
        let entry = |(pattern, part): (&String, &'a Value)| {
            let spelling = self.patterns.add_for_keys(pattern).map_err(unusable_pattern)?;
            Ok((spelling, self.part("patternProperties", pattern, part)))
        };
        values::object(value)?.iter().map(entry).collect()
    }
}

fn unusable_pattern(error: SchemaError) -> Cause {
    match error {
        SchemaError::Invalid { .. } => "it is not a pattern of JavaScript, Python or Rust",
        SchemaError::PastLimit(_) => "it compiles to more than the limit on patterns",
    }
}
