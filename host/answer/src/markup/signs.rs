//! Recognises the start of a call, and the tags that enclose text, even when only a part has come.

use std::{cell::RefCell, sync::LazyLock};

use regex_automata::{
    Anchored, Input,
    hybrid::dfa::{Cache, DFA},
    util::syntax,
};

use super::families::{BARE_HEAD, FAMILIES, Family};
use crate::read::REASONING;

/// No sign is longer, which bounds the cost of looking again as a text grows.
const MAX_SIGN_BYTES: usize = 512;

/// A tool's name, in a pattern.
const NAME: &str = r#"[A-Za-z_][^\s<>\[\]{}()"'=,]*"#;

const QUOTING_ELEMENTS: [&str; 3] = ["code", "pre", "blockquote"];

#[derive(Clone, Copy)]
pub(super) enum Sign {
    Call(&'static Family),
    /// The start of a call with no markup around it.
    BareCall,
    Opening(Block),
    /// With the tag's length.
    Closing(Block, usize),
    /// The text ends in what may become a sign.
    Unfinished,
}

/// Text between two tags, named by the one that closes it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Block {
    Reasoning(&'static str),
    /// That of gpt-oss, on a server that strips its tokens.
    StrippedReasoning,
    Element(&'static str),
}

struct Signs {
    automaton: DFA,
    /// What each of its patterns means.
    meanings: Vec<Sign>,
}

static SIGNS: LazyLock<Signs> = LazyLock::new(|| {
    let heads = FAMILIES.iter().map(|family| (family.head, Sign::Call(family)));
    let mut signs: Vec<_> = heads
        .chain([(BARE_HEAD, Sign::BareCall)])
        .map(|(head, sign)| (head.replace("NAME", NAME), sign))
        .collect();
    let any_case = |tag| format!("(?i:{})", regex_syntax::escape(tag));
    for (opening, closing) in REASONING.into_iter().filter(|tags| tags.0.starts_with(may_begin)) {
        let block = Block::Reasoning(closing);
        signs.push((any_case(opening), Sign::Opening(block)));
        signs.push((any_case(closing), Sign::Closing(block, closing.len())));
    }
    signs.push(("^analysis[A-Z]".into(), Sign::Opening(Block::StrippedReasoning)));
    for name in QUOTING_ELEMENTS {
        let block = Block::Element(name);
        signs.push((format!(r"(?i)<{name}[\s>]"), Sign::Opening(block)));
        signs.push((format!("(?i)</{name}>"), Sign::Closing(block, name.len() + 3)));
    }
    let (patterns, meanings): (Vec<_>, _) = signs.into_iter().unzip();
    let syntax = syntax::Config::new().unicode(false).utf8(false);
    let automaton = DFA::builder().syntax(syntax).build_many(&patterns);
    Signs { automaton: automaton.expect("the signs are valid patterns"), meanings }
});

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::new(SIGNS.automaton.create_cache());
}

/// Whether a sign may begin with `letter`, other than at the start of a message.
pub(super) fn may_begin(letter: char) -> bool {
    matches!(letter, '<' | '[' | '◁')
}

/// The sign that begins at `at`. `ended` says that no more text will come.
pub(super) fn at(text: &str, at: usize, ended: bool) -> Option<Sign> {
    let Signs { automaton, meanings } = &*SIGNS;
    let input = Input::new(text).range(at..).anchored(Anchored::Yes);
    let rest = &text.as_bytes()[at..];
    CACHE.with_borrow_mut(|cache| {
        let mut state = automaton.start_state_forward(cache, &input).ok()?;
        for byte in rest.iter().take(MAX_SIGN_BYTES) {
            state = automaton.next_state(cache, state, *byte).ok()?;
            if state.is_dead() {
                return None;
            } else if state.is_match() {
                break;
            }
        }
        if !state.is_match() && rest.len() >= MAX_SIGN_BYTES {
            return None;
        } else if !state.is_match() && ended {
            state = automaton.next_eoi_state(cache, state).ok()?;
        }
        Some(match state.is_match() {
            true => meanings[automaton.match_pattern(cache, state, 0)],
            false => Sign::Unfinished,
        })
    })
}
