//! The validators that decide whether a value meets a document, a subschema or one keyword.

use std::{
    borrow::Cow,
    collections::HashMap,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use jsonschema::{
    Keyword, PatternOptions, Retrieve, ValidationError, ValidationOptions, Validator,
    json::Node as _,
};
use percent_encoding::utf8_percent_encode;
use serde_json::{Map, Value, json};

use super::{
    Node, SchemaError, SchemaOptions,
    document::{BASE, COMPILE_STACK, Document, POINTER_ESCAPES},
    formats,
    metered::{Metered, Metering, with_stack},
    pattern::{self, Pattern},
};
use crate::{Limit, budget, flat::FlatValue, number::Decimal};

/// The keywords that look at a value alone, and fail with one violation at that value.
const ASSERTIONS: [&str; 17] = [
    "type",
    "enum",
    "const",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "format",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
];

/// A keyword of ours that accepts everything. Compiling it counts against the limits.
const METER: &str = "x-shapegate-meter";

/// `pattern` under another name, where the metaschema of draft 7 cannot insist on ECMA-262.
const FOREIGN_PATTERN: &str = "x-shapegate-pattern";

pub(super) struct Assertion(&'static str, Validator<Metering>);

pub(super) struct Validators {
    options: SchemaOptions,
    root: OnceLock<Root>,
    /// Holds each subschema under its index as a key. A valid answer never needs it.
    parts: OnceLock<Validator<Metering>>,
    has_slow_enum: OnceLock<bool>,
}

struct Root {
    validator: Validator<Metering>,
    /// How many subschemas lead to others at the same value.
    hops: usize,
}

impl Validators {
    pub fn new(options: SchemaOptions) -> Self {
        Self {
            options,
            root: OnceLock::new(),
            parts: OnceLock::new(),
            has_slow_enum: OnceLock::new(),
        }
    }

    pub fn compile_root(document: &Document) -> Result<(), SchemaError> {
        // The library leaves this to the metaschema, which an older draft does not apply in `$defs`.
        for node in document.subschemas() {
            let step = node.get("multipleOf").and_then(Value::as_number).map(Decimal::of);
            if step.is_some_and(|step| !step.is_positive()) {
                let path = format!("{}/multipleOf", node.pointer());
                return Err(SchemaError::invalid(&path, "it must be greater than 0"));
            }
        }
        // Compiling takes quadratic time along a chain of references, and exponential time where ids
        // multiply the ways to a subschema. Only a keyword of ours in every subschema can stop it.
        let mut json = Cow::Borrowed(&*document.json);
        if document.is_large() || document.has_inner_ids() {
            for node in document.subschemas() {
                if let Some(Value::Object(keywords)) = json.to_mut().pointer_mut(node.pointer()) {
                    keywords.insert(METER.into(), true.into());
                }
            }
        }
        for node in document.nodes_with_foreign_patterns() {
            if let Some(Value::Object(keywords)) = json.to_mut().pointer_mut(node.pointer()) {
                let pattern = keywords.shift_remove("pattern").unwrap_or_default();
                keywords.insert(FOREIGN_PATTERN.into(), pattern);
            }
        }
        let validator = options(document).with_base_uri(BASE).build(&json).map_err(|error| {
            let cause = error.masked_with(crate::json::quote(error.instance())).to_string();
            SchemaError::invalid(error.instance_path().as_str(), cause)
        })?;
        let leads_on = |node: &Node<'_>| {
            let in_place = ["allOf", "anyOf", "oneOf", "not", "if"];
            node.reference().is_some() || in_place.iter().any(|keyword| node.get(keyword).is_some())
        };
        let hops = document.subschemas().filter(leads_on).count();
        document.validators.root.get_or_init(|| Root { validator, hops });
        Ok(())
    }

    pub fn accepts(node: Node<'_>, value: &Value) -> bool {
        let Self { root, parts, .. } = &node.document.validators;
        let root = root.get().expect("a document is compiled before it is used");
        node.document.patterns.vet_keys(value);
        if node.index == 0 {
            return with_stack(root.hops, || root.validator.is_valid(Metered::new(value)));
        }
        let parts = cached(parts, || stacker::grow(COMPILE_STACK, || compile_parts(node.document)));
        let key = node.index.to_string();
        with_stack(root.hops, || parts.is_valid(Metered::Under(&key, value)))
    }

    pub fn root_accepts_flat(document: &Document, value: FlatValue<'_>) -> bool {
        let root =
            document.validators.root.get().expect("a document is compiled before it is used");
        !document.patterns.has_some_for_keys()
            && with_stack(root.hops, || root.validator.is_valid(Metered::Flat(value)))
    }

    pub fn failed_assertions(node: Node<'_>, value: &Value) -> Vec<&'static str> {
        let assertions =
            cached(&node.document.entries[node.index].assertions, || compile_assertions(node));
        let fails =
            |assertion: &&Assertion| !with_stack(0, || assertion.1.is_valid(Metered::new(value)));
        assertions.iter().filter(fails).map(|assertion| assertion.0).collect()
    }
}

/// Unlike `get_or_init`, it never waits for another thread, whose deadline may be far later.
fn cached<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let made = make();
        cell.get_or_init(|| made)
    })
}

fn compile_parts(document: &Document) -> Validator<Metering> {
    let draft = Node::root(document).draft;
    let compile = || -> Result<_, Box<dyn std::error::Error>> {
        let registry = document.registry(draft)?;
        // Inner subschemas go first, so that each step between two looks at the clock is small.
        let part = |(index, entry): (usize, &super::document::Entry)| {
            budget::spend(32);
            let reference =
                format!("{BASE}#{}", utf8_percent_encode(&entry.pointer, POINTER_ESCAPES));
            (index.to_string(), json!({ METER: true, "$ref": reference }))
        };
        let reachable =
            document.entries.iter().enumerate().rev().filter(|(_, entry)| entry.reachable);
        let parts: Map<String, Value> = reachable.map(part).collect();
        let options =
            options(document).with_registry(&registry).with_base_uri("urn:shapegate:parts");
        Ok(options.build(&json!({ "properties": parts, "additionalProperties": false }))?)
    };
    compile().expect("the parts of a compiled document compile")
}

fn compile_assertions(node: Node<'_>) -> Vec<Assertion> {
    let options = options(node.document).with_draft(node.draft);
    let compile = |keyword: &'static str| {
        let mut schema = json!({ keyword: node.get(keyword)? });
        budget::spend(1000);
        // In draft 4, a flag beside a bound makes it exclusive.
        for (bound, flag) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
            if keyword == bound && node.get(flag).is_some_and(|flag| flag == true) {
                schema[flag] = true.into();
            }
        }
        // Such a flag does not compile alone.
        Some(Assertion(keyword, options.build(&schema).ok()?))
    };
    ASSERTIONS.into_iter().filter_map(compile).collect()
}

fn options<'a>(document: &Document) -> ValidationOptions<'a, Arc<dyn Retrieve>, Metering> {
    let SchemaOptions { formats, lenient, .. } = document.validators.options;
    let (compiled, most) = (AtomicUsize::new(0), 50_000 + 4 * document.entries.len());
    let mut options = jsonschema::options_for::<Metering>()
        .offline()
        .should_validate_formats(formats)
        .with_pattern_options(
            PatternOptions::fancy_regex()
                .backtrack_limit(pattern::BACKTRACKS[0])
                .size_limit(pattern::MAX_SIZE),
        )
        .with_keyword(METER, move |_, _, _| {
            budget::spend(128);
            if compiled.fetch_add(1, Ordering::Relaxed) > most {
                budget::give_up(Limit::Depth);
            }
            Ok(Box::new(Anything))
        });
    for keyword in ["pattern", FOREIGN_PATTERN] {
        let patterns = document.patterns.clone();
        options = options.with_keyword(keyword, move |_, text, _| {
            let text =
                text.as_str().ok_or_else(|| ValidationError::schema("a pattern is a string"))?;
            let pattern =
                patterns.get(text).map_err(|error| ValidationError::schema(error.to_string()))?;
            Ok(Box::new(Matches(pattern)))
        });
    }
    if *cached(&document.validators.has_slow_enum, || document.subschemas().any(has_slow_enum)) {
        options = options.with_keyword("enum", |_, members, _| {
            let members = members.as_array();
            Ok(Box::new(Among::new(
                members.ok_or_else(|| ValidationError::schema("an enum is a list"))?,
            )))
        });
    }
    if lenient {
        // Under draft 7 the library checks these, and wants padding and spare bits that Zod does not.
        options = options
            .without_content_encoding_support("base64")
            .without_content_encoding_support("base64url");
    }
    formats::checks(lenient)
        .fold(options, |options, (name, check)| options.with_format(name, check))
}

/// `pattern`, which gives up at its backtracking limit where the library's would only fail.
struct Matches(Arc<Pattern>);

impl<'a> Keyword<'a, Metering> for Matches {
    fn validate(&self, value: Metered<'a>) -> Result<(), ValidationError<'a>> {
        if self.is_valid(value) {
            Ok(())
        } else {
            Err(ValidationError::custom("the pattern does not match"))
        }
    }

    fn is_valid(&self, value: Metered<'a>) -> bool {
        value.as_string().is_none_or(|text| self.0.is_match(&text))
    }
}

/// The library looks strings up, and compares other values with each member in turn.
fn has_slow_enum(node: Node<'_>) -> bool {
    let members = node.get("enum").and_then(Value::as_array).filter(|members| members.len() > 16);
    members.into_iter().flatten().any(|member| !member.is_string() && !member.is_null())
}

/// `enum`, with its members by their digests.
struct Among(HashMap<u64, Vec<Value>>);

impl Among {
    fn new(members: &[Value]) -> Self {
        let mut by_digest = HashMap::<_, Vec<_>>::new();
        for member in members {
            by_digest.entry(crate::json::digest(member)).or_default().push(member.clone());
        }
        Self(by_digest)
    }
}

impl<'a> Keyword<'a, Metering> for Among {
    fn validate(&self, value: Metered<'a>) -> Result<(), ValidationError<'a>> {
        self.is_valid(value).then_some(()).ok_or_else(|| ValidationError::custom("it is no member"))
    }

    fn is_valid(&self, value: Metered<'a>) -> bool {
        let alike = self.0.get(&crate::json::digest(&value.to_value()));
        alike.into_iter().flatten().any(|member| value.equals_value(member))
    }
}

struct Anything;

impl<'a> Keyword<'a, Metering> for Anything {
    fn validate(&self, _: Metered<'a>) -> Result<(), ValidationError<'a>> {
        Ok(())
    }

    fn is_valid(&self, _: Metered<'a>) -> bool {
        true
    }
}
