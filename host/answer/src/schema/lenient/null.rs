//! The ways in which libraries say that a value may be null.

use serde_json::{Value, json};

use super::{Keywords, names, values};
use crate::schema::Kinds;

/// The keywords that may refuse null through other subschemas.
const APPLICATORS: [&str; 8] = ["$ref", "allOf", "oneOf", "not", "if", "then", "else", "anyOf"];

/// Whether its `type` or its `enum` names null.
pub(super) fn is_listed(read: &Keywords) -> bool {
    read.get("type").is_some_and(names_null)
        || read
            .get("enum")
            .and_then(Value::as_array)
            .is_some_and(|members| members.contains(&Value::Null))
}

/// Makes `type`, `enum` and `const` agree that null is allowed.
pub(super) fn list(read: &mut Keywords) {
    if let Some(only) = read.get("const").filter(|only| !only.is_null()).cloned() {
        read.shift_remove("const");
        read.insert("enum".into(), json!([only]));
    }
    match read.get_mut("enum") {
        Some(Value::Array(members)) if !members.contains(&Value::Null) => members.push(Value::Null),
        _ => {}
    }
    match read.get_mut("type").filter(|names| !names_null(names)) {
        Some(Value::Array(names)) => names.push("null".into()),
        Some(name) => *name = json!([name.take(), "null"]),
        None => {}
    }
}

pub(super) fn allow_if_marked(written: &Keywords, read: &mut Keywords) {
    if !is_marked(written) {
        return;
    }
    list(read);
    let only_null = json!({"type": "null"});
    if needs_branch(written) {
        let moved = APPLICATORS.iter().filter_map(|keyword| read.shift_remove_entry(*keyword));
        let branch: Keywords = moved.collect();
        read.insert("anyOf".into(), json!([branch, only_null]));
    } else if let Some(Value::Array(branches)) = read.get_mut("anyOf")
        && !branches.iter().any(|branch| names_null(&branch["type"]))
    {
        branches.push(only_null);
    }
}

/// Whether [`allow_if_marked`] moves this keyword of `written` to `/anyOf/0`.
pub(super) fn moves(written: &Keywords, keyword: &str) -> bool {
    APPLICATORS.contains(&keyword) && needs_branch(written) && is_marked(written)
}

fn needs_branch(written: &Keywords) -> bool {
    let is_set = |keyword: &&str| written.get(*keyword).is_some_and(|value| !value.is_null());
    APPLICATORS.iter().filter(|keyword| **keyword != "anyOf").any(is_set)
}

fn is_marked(written: &Keywords) -> bool {
    let says_so =
        |keywords: &Keywords| match keywords.get("nullable").or(keywords.get("x-nullable")) {
            Some(flag) if !flag.is_null() => values::is_true(flag),
            _ => keywords.get("default").is_some_and(Value::is_null),
        };
    let parts = |keyword| {
        let listed = written.get(keyword).and_then(Value::as_array).into_iter().flatten();
        listed.filter_map(Value::as_object)
    };
    says_so(written)
        // Null would fail a `oneOf` in which two branches allow it.
        || parts("oneOf").any(says_so)
        // A part that says nothing else speaks of the whole.
        || parts("allOf").any(|part| says_so(part) && !part.iter().any(names::constrains))
}

fn names_null(names: &Value) -> bool {
    Kinds::named(names).has(Kinds::NULL)
}
