//! A schema's patterns.

mod matcher;
mod syntax;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use jsonschema_regex::{is_valid_ecma_regex, to_rust_regex};
use serde_json::Value;

pub(super) use self::matcher::{BACKTRACKS, MAX_SIZE};
use self::matcher::{Matcher, Unusable};
use super::{Node, SchemaError};
use crate::{budget, json};

/// For all the patterns of a document, each counted at the size that it fitted.
const MAX_TOTAL_SIZE: usize = 64 << 20;

/// The value of a `pattern` keyword.
pub(super) struct Pattern {
    matcher: Arc<Matcher>,
    /// What else its library may mean by it. A string that fits any reading matches. These are seldom
    /// needed and often large, so they are compiled on demand, and only the shared cache keeps them.
    other_readings: Vec<OtherReading>,
}

struct OtherReading {
    source: String,
    differs_in_ascii: bool,
}

impl Pattern {
    fn strict(text: &str) -> Result<Self, SchemaError> {
        Ok(Self { matcher: ecma_matcher(text)?, other_readings: Vec::new() })
    }

    /// Zod matches with JavaScript's engine, and Pydantic with Rust's or Python's.
    fn lenient(text: &str) -> Result<Self, SchemaError> {
        need_time_to_parse(text);
        let in_rust = regex_syntax::parse(text).ok();
        let Some(respelled) = syntax::respell(text) else {
            let matcher = Matcher::shared(in_rust.map(|_| text).ok_or_else(|| not_ecma(text))?);
            let matcher = matcher.map_err(|unusable| error(text, unusable))?;
            return Ok(Self { matcher, other_readings: Vec::new() });
        };
        let in_ascii = to_rust_regex(&respelled).map_or_else(|()| respelled.clone(), Into::into);
        let matcher = Matcher::shared(&in_ascii).or_else(|_| Matcher::shared(text));
        let matcher = matcher.map_err(|unusable| error(text, unusable))?;

        let mut other_readings = Vec::new();
        let mut add = |source, differs_in_ascii| {
            other_readings.push(OtherReading { source, differs_in_ascii })
        };
        // Only Rust has classes within classes.
        if in_rust.is_some() && in_rust != regex_syntax::parse(&respelled).ok() {
            add(text.to_owned(), true);
        }
        // Only in JavaScript are words and digits of ASCII alone.
        if respelled.contains(r"\b") || respelled.contains(r"\B") {
            add(with_ascii_boundaries(&in_ascii), false);
        }
        if respelled != in_ascii {
            add(respelled, false);
        }
        Ok(Self { matcher, other_readings })
    }

    pub fn is_match(&self, text: &str) -> bool {
        // Only in JavaScript does a dot refuse a carriage return.
        let fits = |reading: &OtherReading| {
            (reading.differs_in_ascii || !text.is_ascii() || text.contains('\r'))
                && Matcher::shared(&reading.source).is_ok_and(|matcher| matcher.is_match(text))
        };
        self.matcher.is_match(text) || self.other_readings.iter().any(fits)
    }
}

/// Whether `text` is a pattern in JavaScript or Python. It is not compiled.
pub(super) fn is_readable(text: &str) -> bool {
    need_time_to_parse(text);
    syntax::respell(text).is_some_and(|source| fancy_regex::Expr::parse_tree(&source).is_ok())
}

fn with_ascii_boundaries(source: &str) -> String {
    let word = "[0-9A-Za-z_]";
    source
        .replace(r"\b", &format!("(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"))
        .replace(r"\B", &format!("(?:(?<={word})(?={word})|(?<!{word})(?!{word}))"))
}

fn ecma_matcher(text: &str) -> Result<Arc<Matcher>, SchemaError> {
    need_time_to_parse(text);
    let source = to_rust_regex(text).map_err(|()| not_ecma(text))?;
    Matcher::shared(&source).map_err(|unusable| error(text, unusable))
}

fn need_time_to_parse(text: &str) {
    budget::need(Duration::from_micros(text.len() as u64));
}

fn not_ecma(text: &str) -> SchemaError {
    error(text, Unusable::Syntax("it breaks ECMA-262 syntax".into()))
}

fn error(text: &str, unusable: Unusable) -> SchemaError {
    let quoted = json::quote_text(text);
    match unusable {
        Unusable::Syntax(cause) => {
            SchemaError::invalid("", format!("{quoted} is not a pattern: {cause}"))
        }
        Unusable::Size => SchemaError::PastLimit(format!(
            "the pattern {quoted} compiles to more than {} MiB",
            MAX_SIZE >> 20
        )),
    }
}

/// A document's patterns, by their text.
#[derive(Clone, Default)]
pub(super) struct Patterns {
    lenient: bool,
    for_values: HashMap<String, Arc<Pattern>>,
    /// Those of `patternProperties`. The validator matches them too, so they are read as it does.
    for_keys: HashMap<String, Arc<Matcher>>,
    total_size: usize,
}

impl Patterns {
    pub fn new(lenient: bool) -> Self {
        Self { lenient, ..Self::default() }
    }

    pub fn add_all<'a>(
        &mut self,
        nodes: impl Iterator<Item = Node<'a>>,
    ) -> Result<(), SchemaError> {
        for node in nodes {
            let placed = |keyword, error| match error {
                SchemaError::Invalid { cause, .. } => {
                    SchemaError::invalid(json::join(node.pointer(), keyword), cause)
                }
                past_limit => past_limit,
            };
            if let Some(text) = node.get("pattern").and_then(Value::as_str) {
                self.add(text).map_err(|error| placed("pattern", error))?;
            }
            for (text, _) in node.named("patternProperties") {
                self.add_for_keys(text).map_err(|error| placed("patternProperties", error))?;
            }
        }
        Ok(())
    }

    pub fn add(&mut self, text: &str) -> Result<(), SchemaError> {
        if !self.for_values.contains_key(text) {
            let pattern = self.get(text)?;
            self.count(&pattern.matcher)?;
            self.for_values.insert(text.into(), pattern);
        }
        Ok(())
    }

    /// Gives the spelling of `text` that the validator can read.
    pub fn add_for_keys(&mut self, text: &str) -> Result<String, SchemaError> {
        let text = match syntax::respell(text) {
            Some(respelled) if self.lenient && !is_valid_ecma_regex(text) => {
                respelled.replace(r"\A", "^").replace(r"\z", "$")
            }
            _ => text.into(),
        };
        if !self.for_keys.contains_key(&text) {
            let matcher = ecma_matcher(&text)?;
            self.count(&matcher)?;
            self.for_keys.insert(text.clone(), matcher);
        }
        Ok(text)
    }

    fn count(&mut self, matcher: &Matcher) -> Result<(), SchemaError> {
        if self.total_size + matcher.size > MAX_TOTAL_SIZE {
            let limit =
                format!("the schema's patterns compile to more than {} MiB", MAX_TOTAL_SIZE >> 20);
            return Err(SchemaError::PastLimit(limit));
        }
        self.total_size += matcher.size;
        Ok(())
    }

    /// A pattern of the document, or of a metaschema that it refers to.
    pub fn get(&self, text: &str) -> Result<Arc<Pattern>, SchemaError> {
        let compile = if self.lenient { Pattern::lenient } else { Pattern::strict };
        self.for_values.get(text).cloned().map_or_else(|| compile(text).map(Arc::new), Ok)
    }

    /// The values of `pattern` that only a lenient reading can use.
    pub fn foreign(&self) -> HashSet<&str> {
        let texts = self.for_values.keys().map(String::as_str);
        texts.filter(|text| self.lenient && !is_valid_ecma_regex(text)).collect()
    }

    pub fn matches_key(&self, pattern: &str, key: &str) -> bool {
        self.for_keys.get(pattern).is_some_and(|matcher| matcher.is_match(key))
    }

    pub fn footprint(&self) -> usize {
        // The shared cache is one of the holders.
        let share =
            |matcher: &Arc<Matcher>| matcher.footprint() / (Arc::strong_count(matcher) - 1).max(1);
        let for_values = self.for_values.values().map(|pattern| share(&pattern.matcher));
        // The validator compiles each of these again, for the root and for the parts.
        for_values.chain(self.for_keys.values().map(|matcher| 4 * matcher.footprint())).sum()
    }

    pub fn are_interruptible(&self) -> bool {
        self.for_keys.values().all(|matcher| matcher.is_small() && !matcher.backtracks())
    }

    pub fn has_some_for_keys(&self) -> bool {
        !self.for_keys.is_empty()
    }

    /// The validator matches keys with an engine of its own, which cannot be interrupted and does not
    /// tell of its limit. So each key that could trouble it is first matched here.
    pub fn vet_keys(&self, value: &Value) {
        if !self.has_some_for_keys() {
            return;
        }
        budget::spend(1);
        for key in value.as_object().into_iter().flat_map(|members| members.keys()) {
            let is_risky = |matcher: &&Arc<Matcher>| key.len() > 256 || matcher.backtracks();
            for matcher in self.for_keys.values().filter(is_risky) {
                matcher.is_match(key);
            }
        }
        json::children(value).for_each(|child| self.vet_keys(child));
    }
}
