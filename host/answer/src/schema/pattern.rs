//! Patterns, with bounds on what compiling and matching them may cost.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use fancy_regex::{CompileError, Regex, RegexBuilder};
use regex_automata::{
    Input,
    hybrid::dfa::{Cache, DFA},
    nfa::thompson::{self, WhichCaptures},
    util::pool::Pool,
};
use serde_json::Value;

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
pub(super) const BACKTRACKS: [usize; 5] = [100_000, 30_000, 10_000, 1000, 30];
const MAX_WORK: usize = 1 << 28;

pub(super) struct Pattern {
    size: usize,
    engine: Engine,
}

enum Engine {
    /// Stepped through the string here, so that it can be interrupted.
    Automaton(Box<(DFA, Pool<Option<Cache>>)>),
    /// For lookaround and backreferences, with one regex for each of [`BACKTRACKS`].
    Backtracking { source: String, width: usize, regexes: Box<[OnceLock<Regex>; BACKTRACKS.len()]> },
}

impl Pattern {
    fn compile(ecma: &str) -> Result<Self, SchemaError> {
        let quoted = json::quote_text(ecma);
        let invalid =
            |cause: &str| SchemaError::invalid("", format!("{quoted} is not a pattern: {cause}"));
        budget::need(Duration::from_micros(ecma.len() as u64));
        let source = jsonschema_regex::to_rust_regex(ecma)
            .map_err(|()| invalid("it breaks ECMA-262 syntax"))?;
        for (size, time) in SIZES {
            budget::need(time);
            if let Some(engine) =
                Engine::build(&source, size, width(ecma)).map_err(|cause| invalid(&cause))?
            {
                return Ok(Self { size, engine });
            }
        }
        Err(SchemaError::PastLimit(format!(
            "the pattern {quoted} compiles to more than {} MiB",
            MAX_SIZE >> 20
        )))
    }

    pub fn is_match(&self, text: &str) -> bool {
        let outcome = match &self.engine {
            Engine::Automaton(automaton) => {
                let (dfa, caches) = &**automaton;
                step_through(dfa, caches.get().get_or_insert_with(|| dfa.create_cache()), text)
            }
            Engine::Backtracking { source, width, regexes } => {
                budget::need(Duration::ZERO);
                let fits = |limit: &usize| limit.max(width).saturating_mul(text.len()) <= MAX_WORK;
                BACKTRACKS.iter().position(fits).and_then(|tier| {
                    let build =
                        || backtracking(source, self.size, tier).expect("it has compiled before");
                    regexes[tier].get_or_init(build).is_match(text).ok()
                })
            }
        };
        outcome.unwrap_or_else(|| budget::give_up(Limit::Pattern))
    }
}

impl Engine {
    /// None if it takes more than `size`.
    fn build(source: &str, size: usize, width: usize) -> Result<Option<Self>, String> {
        let config =
            thompson::Config::new().nfa_size_limit(Some(size)).which_captures(WhichCaptures::None);
        let mut builder = DFA::builder();
        builder.configure(
            DFA::config()
                .cache_capacity(size.clamp(128 << 10, 2 << 20))
                .skip_cache_capacity_check(true),
        );
        match thompson::Compiler::new().configure(config).build(source) {
            Ok(nfa) if let Ok(dfa) = builder.build_from_nfa(nfa.clone()) => {
                return Ok(Some(Self::Automaton(Box::new((dfa, Pool::new(|| None))))));
            }
            Err(error) if error.size_limit().is_some() => return Ok(None),
            _ => {}
        }
        match backtracking(source, size, 0) {
            Ok(regex) => {
                let mut regexes = Box::<[OnceLock<Regex>; BACKTRACKS.len()]>::default();
                regexes[0] = regex.into();
                Ok(Some(Self::Backtracking { source: source.into(), width, regexes }))
            }
            Err(fancy_regex::Error::CompileError(error)) if matches!(&*error, CompileError::InnerError(inner) if inner.size_limit().is_some()) => {
                Ok(None)
            }
            Err(error) => Err(error.to_string()),
        }
    }
}

fn backtracking(source: &str, size: usize, tier: usize) -> Result<Regex, fancy_regex::Error> {
    RegexBuilder::new(source).delegate_size_limit(size).backtrack_limit(BACKTRACKS[tier]).build()
}

/// About how many steps a byte may cost even without backtracking: a few for each counted repeat.
fn width(ecma: &str) -> usize {
    let counts = ecma.split('{').filter_map(|rest| {
        rest.split_once('}')?.0.rsplit(',').find_map(|count| count.parse().ok())
    });
    counts.fold(0_usize, usize::saturating_add).saturating_mul(4)
}

fn step_through(dfa: &DFA, cache: &mut Cache, text: &str) -> Option<bool> {
    // At worst, each byte makes the automaton work out a new state from all of the pattern's.
    let steps_per_byte = 1 + dfa.get_nfa().states().len() / 256;
    let mut state = dfa.start_state_forward(cache, &Input::new(text)).ok()?;
    for byte in text.bytes() {
        budget::spend(steps_per_byte);
        state = dfa.next_state(cache, state, byte).ok()?;
        if state.is_match() || state.is_dead() {
            return Some(state.is_match());
        }
    }
    Some(dfa.next_eoi_state(cache, state).ok()?.is_match())
}

/// A document's patterns, by their text.
#[derive(Clone, Default)]
pub(super) struct Patterns {
    compiled: Arc<HashMap<String, Arc<Pattern>>>,
    /// Those of `patternProperties`.
    for_keys: Vec<Arc<Pattern>>,
}

impl Patterns {
    pub fn compile<'a>(nodes: impl Iterator<Item = Node<'a>>) -> Result<Self, SchemaError> {
        let (mut compiled, mut for_keys, mut total) = (HashMap::new(), HashMap::new(), 0);
        for node in nodes {
            let own = node.get("pattern").and_then(|pattern| Some(("pattern", pattern.as_str()?)));
            let of_keys =
                node.named("patternProperties").map(|(pattern, _)| ("patternProperties", pattern));
            for (keyword, text) in own.into_iter().chain(of_keys) {
                if !compiled.contains_key(text) {
                    let pattern = Pattern::compile(text).map_err(|error| match error {
                        SchemaError::Invalid { cause, .. } => {
                            SchemaError::invalid(json::join(node.pointer(), keyword), cause)
                        }
                        past_limit => past_limit,
                    })?;
                    total += pattern.size;
                    compiled.insert(text.to_owned(), Arc::new(pattern));
                }
                if total > MAX_TOTAL_SIZE {
                    let limit = format!(
                        "the schema's patterns compile to more than {} MiB",
                        MAX_TOTAL_SIZE >> 20
                    );
                    return Err(SchemaError::PastLimit(limit));
                }
                if keyword == "patternProperties" {
                    for_keys.insert(text, compiled[text].clone());
                }
            }
        }
        Ok(Self { compiled: Arc::new(compiled), for_keys: for_keys.into_values().collect() })
    }

    /// A pattern of the document, or of a metaschema that it refers to.
    pub fn get(&self, text: &str) -> Result<Arc<Pattern>, SchemaError> {
        self.compiled.get(text).cloned().map_or_else(|| Pattern::compile(text).map(Arc::new), Ok)
    }

    pub fn is_match(&self, pattern: &str, text: &str) -> bool {
        self.compiled.get(pattern).is_some_and(|pattern| pattern.is_match(text))
    }

    pub fn footprint(&self) -> usize {
        self.compiled.values().map(|pattern| pattern.size).sum()
    }

    pub fn are_interruptible(&self) -> bool {
        let is_small = |pattern: &Arc<Pattern>| pattern.size == SIZES[0].0;
        self.for_keys.iter().all(is_small)
            && self.compiled.values().all(|pattern| matches!(pattern.engine, Engine::Automaton(_)))
    }

    /// The validator matches keys with an engine of its own, which cannot be interrupted and does not
    /// tell of its limit. So each key that could trouble it is first matched here.
    pub fn vet_keys(&self, value: &Value) {
        if self.for_keys.is_empty() {
            return;
        }
        budget::spend(1);
        for key in value.as_object().into_iter().flat_map(|members| members.keys()) {
            let is_risky = |pattern: &&Arc<Pattern>| {
                key.len() > 256 || matches!(pattern.engine, Engine::Backtracking { .. })
            };
            for pattern in self.for_keys.iter().filter(is_risky) {
                pattern.is_match(key);
            }
        }
        json::children(value).for_each(|child| self.vet_keys(child));
    }
}
