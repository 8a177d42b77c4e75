//! Patterns, with bounds on what compiling and matching them may cost.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use fancy_regex::{CompileError, Error, Regex, RegexBuilder};

use super::{Node, SchemaError};
use crate::{Limit, budget, json};

/// The sizes at which a pattern is compiled in turn, each with about the time that it may take.
const SIZES: [(usize, Duration); 3] = [
    (32 << 10, Duration::ZERO),
    (1 << 20, Duration::from_millis(20)),
    (MAX_SIZE, Duration::from_millis(200)),
];
pub(super) const MAX_SIZE: usize = 12 << 20;
/// For all the patterns of a document, each counted at the size that it fitted.
const MAX_TOTAL_SIZE: usize = 64 << 20;

/// How often a match may backtrack. Each time may read the whole string, so a longer string gets a
/// lower limit, whose product with its length stays under [`MAX_WORK`].
const BACKTRACKS: [usize; 4] = [100_000, 10_000, 1000, 30];
const MAX_WORK: usize = 1 << 28;

pub(super) struct Pattern {
    /// In the engine's syntax.
    source: String,
    size: usize,
    backtracks: bool,
    /// One for each of [`BACKTRACKS`].
    engines: [OnceLock<Regex>; 4],
}

impl Pattern {
    pub fn compile(ecma: &str) -> Result<Self, SchemaError> {
        let invalid = |cause: &dyn std::fmt::Display| {
            SchemaError::invalid(
                "",
                format!("{} is not a pattern: {cause}", json::quote_text(ecma)),
            )
        };
        budget::need(Duration::from_micros(ecma.len() as u64));
        let source = jsonschema_regex::to_rust_regex(ecma)
            .map_err(|()| invalid(&"it breaks ECMA-262 syntax"))?;
        let backtracks = regex_syntax::ast::parse::Parser::new().parse(&source).is_err();
        for (size, time) in SIZES {
            budget::need(time);
            match build(&source, size, BACKTRACKS[0]) {
                Ok(engine) => {
                    let engines =
                        [engine.into(), OnceLock::new(), OnceLock::new(), OnceLock::new()];
                    return Ok(Self { source: source.into_owned(), size, backtracks, engines });
                }
                Err(error) if is_too_large(&error) => {}
                Err(error) => return Err(invalid(&error)),
            }
        }
        let quoted = json::quote_text(ecma);
        Err(SchemaError::PastLimit(format!(
            "the pattern {quoted} compiles to more than {} MiB",
            MAX_SIZE >> 20
        )))
    }

    pub fn is_match(&self, text: &str) -> bool {
        budget::need(Duration::ZERO);
        let fits = |limit: &usize| !self.backtracks || limit.saturating_mul(text.len()) <= MAX_WORK;
        let tier = BACKTRACKS.iter().position(fits).unwrap_or(BACKTRACKS.len() - 1);
        let engine = self.engines[tier].get_or_init(|| {
            build(&self.source, self.size, BACKTRACKS[tier]).expect("it has compiled before")
        });
        engine.is_match(text).unwrap_or_else(|_| budget::give_up(Limit::Pattern))
    }
}

fn build(source: &str, size: usize, backtracks: usize) -> Result<Regex, Error> {
    RegexBuilder::new(source).delegate_size_limit(size).backtrack_limit(backtracks).build()
}

fn is_too_large(error: &Error) -> bool {
    let Error::CompileError(error) = error else { return false };
    matches!(&**error, CompileError::InnerError(inner) if inner.size_limit().is_some())
}

/// A document's patterns, by their text.
#[derive(Clone, Default)]
pub(super) struct Patterns {
    compiled: Arc<HashMap<String, Arc<Pattern>>>,
    slow: bool,
}

impl Patterns {
    pub fn compile<'a>(nodes: impl Iterator<Item = Node<'a>>) -> Result<Self, SchemaError> {
        let (mut compiled, mut total, mut slow) = (HashMap::new(), 0, false);
        for node in nodes {
            let own = node.get("pattern").and_then(|pattern| Some(("pattern", pattern.as_str()?)));
            let for_keys =
                node.named("patternProperties").map(|(pattern, _)| ("patternProperties", pattern));
            for (keyword, text) in own.into_iter().chain(for_keys) {
                if compiled.contains_key(text) {
                    continue;
                }
                let pattern = Pattern::compile(text).map_err(|error| match error {
                    SchemaError::Invalid { cause, .. } => {
                        SchemaError::invalid(json::join(node.pointer(), keyword), cause)
                    }
                    past_limit => past_limit,
                })?;
                total += pattern.size;
                if total > MAX_TOTAL_SIZE {
                    let limit = format!(
                        "the schema's patterns compile to more than {} MiB",
                        MAX_TOTAL_SIZE >> 20
                    );
                    return Err(SchemaError::PastLimit(limit));
                }
                slow |= pattern.backtracks || pattern.size > SIZES[0].0;
                compiled.insert(text.to_owned(), Arc::new(pattern));
            }
        }
        Ok(Self { compiled: Arc::new(compiled), slow })
    }

    /// A pattern of the document, or of a metaschema that it refers to.
    pub fn get(&self, text: &str) -> Result<Arc<Pattern>, SchemaError> {
        self.compiled.get(text).cloned().map_or_else(|| Pattern::compile(text).map(Arc::new), Ok)
    }

    pub fn is_match(&self, pattern: &str, text: &str) -> bool {
        self.compiled.get(pattern).is_some_and(|pattern| pattern.is_match(text))
    }

    pub fn are_quick(&self) -> bool {
        !self.slow
    }
}
