//! A `format` or a `pattern` that its own subschema shows not to be meant as it stands.

use regex_syntax::hir::{Class, Hir, HirKind, Look};
use serde_json::Value;

use super::{Cause, Keywords};
use crate::{
    budget,
    schema::{
        formats,
        pattern::{Pattern, Patterns},
    },
};

/// Formats that people also name for a notation of their own. Each has a usual value, and the way
/// that its values start, with 0 for any digit.
const NOTATIONS: [(&str, &str, &str); 4] = [
    ("date", "2024-01-31", "0000-00-00"),
    ("date-time", "2024-01-31T10:00:00Z", "0000-00-00"),
    ("time", "10:00:00", "00:00"),
    ("duration", "PT1H", "P"),
];

/// Takes out each of the two keywords that is contradicted, and says why.
pub(super) fn take_contradicted(
    read: &mut Keywords,
    patterns: &Patterns,
) -> Vec<(&'static str, Cause)> {
    const SAMPLES: Cause = "the default or the examples beside it do not meet it";
    let mut taken = Vec::new();
    let source = read.get("pattern").and_then(Value::as_str);
    let mut pattern = source.and_then(|source| Some((source, patterns.get(source).ok()?)));
    if pattern.take_if(|(_, it)| all_samples_fail(read, |text| may_match(it, text))).is_some() {
        taken.push(("pattern", SAMPLES));
    }
    if let Some(format) = read.get("format").and_then(Value::as_str) {
        let meets =
            |text: &str| formats::checks(true).all(|(name, check)| name != format || check(text));
        if all_samples_fail(read, meets) {
            taken.push(("format", SAMPLES));
        } else if pattern.is_some_and(|(source, pattern)| rules_out(source, &pattern, format)) {
            taken.push(("format", "the pattern beside it asks for another notation"));
        }
    }
    for (keyword, _) in &taken {
        read.shift_remove(*keyword);
    }
    taken
}

fn all_samples_fail(read: &Keywords, meets: impl Fn(&str) -> bool) -> bool {
    let listed = read.get("examples").and_then(Value::as_array).into_iter().flatten();
    let samples = read.get("default").into_iter().chain(read.get("example")).chain(listed);
    // One with no digit may be a placeholder, such as "", "N/A" or "YYYY-MM-DD".
    let has_digit = |text: &&str| text.bytes().any(|byte| byte.is_ascii_digit());
    let mut samples = samples.filter_map(Value::as_str).filter(has_digit).peekable();
    samples.peek().is_some() && !samples.any(meets)
}

fn may_match(pattern: &Pattern, text: &str) -> bool {
    budget::attempt(|| pattern.is_match(text)).unwrap_or(true)
}

/// Whether `pattern` is sure to match nothing that starts as the values of `format` do.
fn rules_out(source: &str, pattern: &Pattern, format: &str) -> bool {
    NOTATIONS.iter().any(|(name, usual, start)| {
        *name == format
            && !may_match(pattern, usual)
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
