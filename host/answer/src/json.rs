//! JSON values: pointers, equality and text.

use std::{
    fmt::Write as _,
    hash::{DefaultHasher, Hash, Hasher},
    io,
};

use serde::Serialize;
use serde_json::{Value, ser::Formatter};

use crate::{
    budget,
    number::{Decimal, Spellings},
};

/// The pointer to the member `key` of the value at `path`.
pub(crate) fn join(path: &str, key: &str) -> String {
    budget::spend(1 + path.len() / 256);
    if key.contains(['~', '/']) {
        [path, "/", &key.replace('~', "~0").replace('/', "~1")].concat()
    } else {
        [path, "/", key].concat()
    }
}

/// As much of `text` as fits in `bytes`.
pub(crate) fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

pub(crate) fn segments(path: &str) -> impl Iterator<Item = String> {
    path.split('/').skip(1).map(unescape)
}

pub(crate) fn unescape(segment: &str) -> String {
    segment.replace("~1", "/").replace("~0", "~")
}

/// Whether `path` is `ancestor` or lies below it.
pub(crate) fn is_within(path: &str, ancestor: &str) -> bool {
    path.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(crate) fn is_container(value: &Value) -> bool {
    value.is_object() || value.is_array()
}

pub(crate) fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value.as_object().into_iter().flat_map(|members| members.values());
    members.chain(value.as_array().into_iter().flatten())
}

/// Equality as JSON Schema has it: numbers by exact value, and keys in any order.
pub fn same(left: &Value, right: &Value) -> bool {
    budget::spend(1);
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => {
            left == right || Decimal::of(left) == Decimal::of(right)
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(left, right)| same(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left
                    .iter()
                    .all(|(key, left)| right.get(key).is_some_and(|right| same(left, right)))
        }
        _ => left == right,
    }
}

/// A hash that is the same for values that are the [`same`]. It is not for storing.
pub fn digest(value: &Value) -> u64 {
    budget::spend(4 + value.as_str().map_or(0, |text| text.len() / 64));
    let mut hasher = DefaultHasher::new();
    std::mem::discriminant(value).hash(&mut hasher);
    match value {
        Value::Number(number) => Decimal::of(number).hash(&mut hasher),
        Value::Array(items) => items.iter().for_each(|item| digest(item).hash(&mut hasher)),
        Value::Object(members) => {
            let member = |(key, value): (&String, &Value)| {
                let mut hasher = DefaultHasher::new();
                (key, digest(value)).hash(&mut hasher);
                hasher.finish()
            };
            members.iter().map(member).fold(0, u64::wrapping_add).hash(&mut hasher);
        }
        other => other.hash(&mut hasher),
    }
    hasher.finish()
}

/// Whether `value` has more than `levels` of containers.
pub(crate) fn is_deeper(value: &Value, levels: usize) -> bool {
    budget::spend(1);
    is_container(value)
        && (levels == 0 || children(value).any(|child| is_deeper(child, levels - 1)))
}

/// Compact JSON, with each number as the model spelled it.
pub(crate) fn write(value: &Value, spellings: &Spellings) -> String {
    struct Spelled<'a>(&'a Spellings);
    impl Formatter for Spelled<'_> {
        fn write_number_str<W: ?Sized + io::Write>(
            &mut self,
            writer: &mut W,
            number: &str,
        ) -> io::Result<()> {
            budget::spend(1);
            writer.write_all(self.0.spell(number).as_bytes())
        }
    }
    let mut text = Vec::new();
    let mut serializer = serde_json::Serializer::with_formatter(&mut text, Spelled(spellings));
    value.serialize(&mut serializer).expect("a value can be written to memory");
    String::from_utf8(text).expect("JSON is UTF-8")
}

/// The start of `value` as JSON, at a cost that `bytes` bounds, and whether that is all of it.
pub(crate) fn start_of(value: &Value, bytes: usize) -> (String, bool) {
    struct Capped(String, usize);
    impl std::fmt::Write for Capped {
        fn write_str(&mut self, piece: &str) -> std::fmt::Result {
            let fits = piece.floor_char_boundary(self.1 - self.0.len());
            self.0.push_str(&piece[..fits]);
            if fits == piece.len() { Ok(()) } else { Err(std::fmt::Error) }
        }
    }
    let mut capped = Capped(String::new(), bytes);
    let whole = write!(capped, "{value}").is_ok();
    (capped.0, whole)
}

/// `value` as a message quotes it.
pub(crate) fn quote(value: &Value) -> String {
    let (start, whole) = start_of(value, 80);
    if whole { start } else { start + "…" }
}

/// `text` as a message quotes it.
pub(crate) fn quote_text(text: &str) -> String {
    quote(&clip(text, 100).into())
}

/// `key` without letter case and without separators between words. A separator at either end, or
/// between digits, carries meaning (`_id`, `v1_2`) and stays.
pub(crate) fn fold(key: &str) -> String {
    budget::spend(2 + key.len() / 8);
    let mut folded = String::with_capacity(key.len());
    let mut separators = String::new();
    for letter in key.chars() {
        if matches!(letter, '_' | '-' | ' ') {
            separators.push(letter);
            continue;
        }
        if folded.chars().next_back().is_none_or(|last| last.is_numeric() && letter.is_numeric()) {
            folded.push_str(&separators);
        }
        separators.clear();
        folded.extend(letter.to_lowercase());
    }
    folded + &separators
}
