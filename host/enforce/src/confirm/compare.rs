//! Where two answers differ. Numbers compare by value, and strings apart from case and spacing.

use indexmap::IndexMap;
use serde_json::Value;
use shapegate_answer::json_equal;

use super::path::{EVERY, FieldPath};

const MOST_DIFFERENCES: usize = 100;

/// `value` without what comparing ignores: case, spacing, and members that are null.
pub fn plain(value: Value) -> Value {
    match value {
        Value::String(text) => fold(&text).into(),
        Value::Array(items) => items.into_iter().map(plain).collect(),
        Value::Object(members) => {
            let present = members.into_iter().filter(|(_, member)| !member.is_null());
            present.map(|(key, member)| (key, plain(member))).collect()
        }
        other => other,
    }
}

/// A space between digits stays, since `1 1/2` is not `11/2`.
fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        if folded.ends_with(char::is_numeric) && word.starts_with(char::is_numeric) {
            folded.push(' ');
        }
        folded.push_str(word);
    }
    // By way of capitals, so that `ß` meets `SS`.
    folded.to_uppercase().to_lowercase()
}

/// The pointers at which two [`plain`] values differ. A field of a list's items is given once.
pub fn differences(paths: &[FieldPath], left: &Value, right: &Value) -> Vec<String> {
    let mut walk = Walk::default();
    paths.iter().for_each(|path| walk.compare(&path.steps, left, right));
    walk.found.into_values().collect()
}

/// Whether a [`plain`] value has anything at one of the paths.
pub fn has_values(paths: &[FieldPath], value: &Value) -> bool {
    !differences(paths, value, &Value::Null).is_empty()
}

#[derive(Default)]
struct Walk<'a> {
    trail: Vec<Step<'a>>,
    /// The first pointer that differs, by the keys that lead to it.
    found: IndexMap<Vec<Option<&'a str>>, String>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Walk<'a> {
    /// Follows `steps`, and then all that lies below. What is absent reads as null.
    fn compare(&mut self, steps: &'a [String], left: &'a Value, right: &'a Value) {
        let (step, rest) = steps.split_first().map_or((None, steps), |(it, rest)| (Some(it), rest));
        if let Some(key) = step.filter(|step| *step != EVERY) {
            let inner = |value: &'a Value| match (value, key.parse::<usize>()) {
                (Value::Array(_), Ok(index)) => &value[index],
                _ => &value[key],
            };
            return self.enter(Step::Key(key), rest, inner(left), inner(right));
        }
        let is_bare = |value: &Value| match value {
            Value::Array(items) => items.is_empty(),
            Value::Object(members) => members.is_empty(),
            _ => true,
        };
        match (left, right) {
            // Which item answers to which is not known where their numbers differ.
            (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
                for (index, (left, right)) in left.iter().zip(right).enumerate() {
                    self.enter(Step::Index(index), rest, left, right);
                }
            }
            (Value::Object(ours), Value::Object(theirs)) => {
                for key in ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key))) {
                    self.enter(Step::Key(key), rest, &left[key], &right[key]);
                }
            }
            _ if step.is_some() && is_bare(left) && is_bare(right) => {}
            _ if json_equal(left, right) => {}
            _ => self.note(),
        }
    }

    fn enter(&mut self, step: Step<'a>, rest: &'a [String], left: &'a Value, right: &'a Value) {
        if self.found.len() < MOST_DIFFERENCES {
            self.trail.push(step);
            self.compare(rest, left, right);
            self.trail.pop();
        }
    }

    fn note(&mut self) {
        let key = |step: &Step<'a>| if let Step::Key(key) = step { Some(*key) } else { None };
        let written = |step: &Step<'_>| match step {
            Step::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
            Step::Index(index) => format!("/{index}"),
        };
        let field = self.found.entry(self.trail.iter().map(key).collect());
        field.or_insert_with(|| self.trail.iter().map(written).collect());
    }
}
