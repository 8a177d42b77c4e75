//! A `format` that the `pattern` beside it rules out.

use regex_syntax::hir::{Class, Hir, HirKind, Look};
use serde_json::Value;

use super::Keywords;
use crate::{
    budget,
    schema::pattern::{Pattern, Patterns},
};

/// Formats that people also name for a notation of their own. Each has values in the notations that
/// it takes, and the way that its usual values start, with 0 for any digit.
const NOTATIONS: [(&str, &[&str], &str); 4] = [
    ("date", &["2024-01-31", "1706659200", "1706659200000"], "0000-00-00"),
    ("date-time", &["2024-01-31T10:00:00Z", "1706659200", "1706659200000"], "0000-00-00"),
    ("time", &["10:00:00"], "00:00"),
    ("duration", &["PT1H", "10:00:00", "10:00", "3 days"], "P"),
];

pub(super) fn pattern_rules_out_format(read: &Keywords, patterns: &Patterns) -> bool {
    let text = |keyword| read.get(keyword).and_then(Value::as_str);
    text("pattern").zip(text("format")).is_some_and(|(source, format)| {
        patterns.get(source).is_ok_and(|pattern| rules_out(source, &pattern, format))
    })
}

fn may_match(pattern: &Pattern, text: &str) -> bool {
    budget::attempt(|| pattern.is_match(text)).unwrap_or(true)
}

/// Whether `pattern` is sure to match nothing that starts as the values of `format` do.
fn rules_out(source: &str, pattern: &Pattern, format: &str) -> bool {
    NOTATIONS.iter().any(|(name, values, start)| {
        *name == format
            && !values.iter().any(|value| may_match(pattern, value))
            && regex_syntax::parse(source).is_ok_and(|hir| {
                hir.properties().look_set_prefix().contains(Look::Start)
                    && advance(&hir, start.as_bytes(), 1) == 0
            })
    })
}

/// The places in `start` at which `hir` may end if it begins at one of `from`. Each place is a bit.
/// Anything may follow `start`, so its end is never left.
fn advance(hir: &Hir, start: &[u8], from: u16) -> u16 {
    budget::spend(1);
    let end = 1 << start.len();
    let step = |from: u16, has: &dyn Fn(u8, u8) -> bool| {
        let fits = |at: &usize| match start[*at] {
            b'0' => has(b'0', b'9'),
            byte => has(byte, byte),
        };
        (0..start.len()).filter(fits).fold(from & end, |to, at| to | ((from & (1 << at)) << 1))
    };
    match hir.kind() {
        HirKind::Look(Look::End) => from & end,
        HirKind::Empty | HirKind::Look(_) => from,
        HirKind::Literal(literal) => (literal.0.iter())
            .fold(from, |from, byte| step(from, &|low, high| (low..=high).contains(byte))),
        HirKind::Class(Class::Unicode(class)) => step(from, &|low, high| {
            class.iter().any(|it| it.start() <= char::from(high) && char::from(low) <= it.end())
        }),
        HirKind::Class(Class::Bytes(_)) => step(from, &|_, _| true),
        HirKind::Capture(group) => advance(&group.sub, start, from),
        HirKind::Concat(parts) => parts.iter().fold(from, |from, it| advance(it, start, from)),
        HirKind::Alternation(all) => all.iter().fold(0, |to, it| to | advance(it, start, from)),
        HirKind::Repetition(repeated) => {
            // More rounds than `start` has bytes come to no new place.
            let rounds = |count: u32| count.min(start.len() as u32 + 1);
            let again = |from| advance(&repeated.sub, start, from);
            let least = (0..rounds(repeated.min)).fold(from, |from, _| again(from));
            let more = repeated.max.map_or(u32::MAX, |max| max - repeated.min);
            (0..rounds(more)).fold(least, |from, _| from | again(from))
        }
    }
}
