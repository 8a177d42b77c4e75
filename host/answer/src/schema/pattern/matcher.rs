//! A compiled regex, with bounds on what compiling and matching it may cost.

use std::{
    sync::{Arc, LazyLock, OnceLock},
    time::Duration,
};

use fancy_regex::{CompileError, Regex, RegexBuilder};
use quick_cache::Weighter;
use regex_automata::{
    Input,
    hybrid::dfa::{Cache, DFA},
    nfa::thompson::{self, WhichCaptures},
    util::pool::Pool,
};

use crate::{Limit, budget};

/// The sizes at which a pattern is compiled in turn, each with about the time that it may take.
const SIZES: [(usize, Duration); 3] = [
    (32 << 10, Duration::ZERO),
    (1 << 20, Duration::from_millis(20)),
    (MAX_SIZE, Duration::from_millis(200)),
];
pub const MAX_SIZE: usize = 12 << 20;
/// For the matchers that are kept whether or not a schema holds them.
const SHARED_BYTES: u64 = 32 << 20;

/// How often a match may backtrack. Each time may read the whole string, so a longer string gets a
/// lower limit, whose product with its length stays under [`MAX_WORK`].
pub const BACKTRACKS: [usize; 5] = [100_000, 30_000, 10_000, 1000, 30];
const MAX_WORK: usize = 1 << 28;
/// Nearly every match ends within this tier of [`BACKTRACKS`] and this much work, which a hurried
/// judgement can risk. Any other match needs more time to be left than such a judgement has.
const BRIEF_TIER: usize = 3;
const BRIEF_WORK: usize = 1 << 19;
const LONG_MATCH: Duration = Duration::from_millis(50);

/// Apps send the same few patterns in schemas that differ with each request.
static SHARED: LazyLock<quick_cache::sync::Cache<String, Compiled, ByFootprint>> =
    // So few expected items give one shard, which has room for the largest matcher.
    LazyLock::new(|| quick_cache::sync::Cache::with_weighter(32, SHARED_BYTES, ByFootprint));

type Compiled = Result<Arc<Matcher>, Unusable>;

#[derive(Clone)]
struct ByFootprint;

impl Weighter<String, Compiled> for ByFootprint {
    fn weight(&self, source: &String, compiled: &Compiled) -> u64 {
        (source.len() + compiled.as_ref().map_or(4 << 10, |matcher| matcher.footprint())) as u64
    }
}

#[derive(Clone)]
pub enum Unusable {
    Syntax(String),
    Size,
}

pub struct Matcher {
    /// The first of [`SIZES`] that it fitted.
    pub size: usize,
    engine: Engine,
}

enum Engine {
    /// Stepped through the string here, so that it can be interrupted.
    Automaton(Box<(DFA, Pool<Option<Cache>>)>),
    /// For lookaround and backreferences, with one regex for each of [`BACKTRACKS`].
    Backtracking { source: String, width: usize, regexes: Box<[OnceLock<Regex>; BACKTRACKS.len()]> },
}

impl Matcher {
    /// `source` is in the syntax of `fancy_regex`.
    pub fn shared(source: &str) -> Compiled {
        // It never waits for another thread's compiling, whose deadline may be far later.
        SHARED.get(source).unwrap_or_else(|| {
            let compiled = Self::compile(source).map(Arc::new);
            SHARED.insert(source.into(), compiled.clone());
            compiled
        })
    }

    fn compile(source: &str) -> Result<Self, Unusable> {
        for (size, time) in SIZES {
            budget::need(time);
            if let Some(engine) = Engine::build(source, size).map_err(Unusable::Syntax)? {
                return Ok(Self { size, engine });
            }
        }
        Err(Unusable::Size)
    }

    pub fn is_small(&self) -> bool {
        self.size == SIZES[0].0
    }

    pub fn backtracks(&self) -> bool {
        matches!(self.engine, Engine::Backtracking { .. })
    }

    /// About how many bytes it takes, once it has been used.
    pub fn footprint(&self) -> usize {
        match &self.engine {
            Engine::Automaton(automaton) => (16 << 10) + 2 * automaton.0.get_nfa().memory_usage(),
            // The library does not tell.
            Engine::Backtracking { .. } => (32 << 10) + self.size,
        }
    }

    pub fn is_match(&self, text: &str) -> bool {
        let outcome = match &self.engine {
            Engine::Automaton(automaton) => {
                let (dfa, caches) = &**automaton;
                step_through(dfa, caches.get().get_or_insert_with(|| dfa.create_cache()), text)
            }
            Engine::Backtracking { source, width, regexes } => {
                let work = |limit: usize| limit.max(*width).saturating_mul(text.len());
                let run = |tier: usize| {
                    let build =
                        || backtracking(source, self.size, tier).expect("it has compiled before");
                    regexes[tier].get_or_init(build).is_match(text).ok()
                };
                let brief = work(BACKTRACKS[BRIEF_TIER]);
                budget::spend(brief.min(BRIEF_WORK) / 64);
                (brief <= BRIEF_WORK).then(|| run(BRIEF_TIER)).flatten().or_else(|| {
                    budget::need(LONG_MATCH);
                    BACKTRACKS.into_iter().position(|limit| work(limit) <= MAX_WORK).and_then(run)
                })
            }
        };
        outcome.unwrap_or_else(|| budget::give_up(Limit::Pattern))
    }
}

impl Engine {
    /// None if it takes more than `size`.
    fn build(source: &str, size: usize) -> Result<Option<Self>, String> {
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
        match backtracking(source, size, BRIEF_TIER) {
            Ok(regex) => {
                let mut regexes = Box::<[OnceLock<Regex>; BACKTRACKS.len()]>::default();
                regexes[BRIEF_TIER] = regex.into();
                Ok(Some(Self::Backtracking {
                    source: source.into(),
                    width: width(source),
                    regexes,
                }))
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
fn width(source: &str) -> usize {
    // In `\x{2028}`, the braces hold no count.
    let source = source.replace(r"\x{", "");
    let counts = source.split('{').filter_map(|rest| {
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
