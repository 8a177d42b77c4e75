//! The `type` keyword, and what contradicts it.

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::{Cause, Keywords, values};
use crate::schema::Kinds;

/// Each type with the other names that programming languages have for it.
const NAMES: [&[&str]; 7] = [
    &["string", "str"],
    &["integer", "int"],
    &["number", "float", "double"],
    &["boolean", "bool"],
    &["array", "list", "tuple"],
    &["object", "dict"],
    &["null", "none"],
];

/// The types that `written` names, in a list or in one string such as `int | None`.
pub(super) fn names(written: &Value) -> Result<Value, Cause> {
    const UNKNOWN: Cause = "it is not a type of JSON";
    let mut names = IndexSet::new();
    for entry in written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice) {
        let entry = if entry.is_null() { "null" } else { entry.as_str().ok_or(UNKNOWN)? };
        for word in entry.split([',', '|']).map(|word| word.trim().to_ascii_lowercase()) {
            names.insert(NAMES.iter().find(|known| known.contains(&&*word)).ok_or(UNKNOWN)?[0]);
        }
    }
    Ok(if written.is_string() && names.len() == 1 {
        names[0].into()
    } else {
        names.into_iter().collect()
    })
}

/// Settles a `type` that its `const`, `enum` or `anyOf` contradicts. An error means that it is left out.
pub(super) fn reconcile(read: &mut Keywords) -> Result<(), Cause> {
    let Some(kinds) = read.get("type").map(Kinds::named) else { return Ok(()) };
    // Google's SDK gives every union the type of an object.
    if kinds | Kinds::NULL == Kinds::OBJECT | Kinds::NULL && !read.contains_key("properties") {
        let branches = read.get("anyOf").and_then(Value::as_array).into_iter().flatten();
        let mut types = branches.filter_map(|branch| branch.get("type"));
        if types.any(|names| Kinds::named(names) | kinds != kinds) {
            read.shift_remove("type");
            return Ok(());
        }
    }
    // A null is a struct's unset field. Any other such `const` is settled as an enum of one.
    if read.get("const").is_some_and(|only| !kinds.admits(only))
        && let Some(only) = read.shift_remove("const").filter(|only| !only.is_null())
    {
        read.insert("enum".into(), json!([only]));
    }
    let Some(Value::Array(members)) = read.get("enum") else { return Ok(()) };
    if members.is_empty() {
        // So a struct is written whose list of members was never set.
        read.shift_remove("enum");
        return Ok(());
    }
    let members: Vec<_> = members.iter().filter(|member| !member.is_null()).collect();
    if members.is_empty() || members.iter().any(|member| kinds.admits(member)) {
        return Ok(());
    }
    // In Google's notation an enum holds only strings, whatever the type.
    let spelled = |member: &&Value| {
        values::number(member)
            .or_else(|_| values::flag(member))
            .ok()
            .filter(|read| kinds.admits(read))
    };
    if let Some(spelled) = members.iter().map(spelled).collect() {
        read.insert("enum".into(), spelled);
    } else if kinds.has(Kinds::ARRAY) {
        let members = members.into_iter().cloned().collect();
        read.shift_remove("enum");
        if let Value::Object(items) = read.entry("items").or_insert_with(|| json!({})) {
            items.entry("enum").or_insert(members);
            return reconcile(items);
        }
    } else {
        read.shift_remove("type");
        return Err("no member of the enum beside it is of this type");
    }
    Ok(())
}
