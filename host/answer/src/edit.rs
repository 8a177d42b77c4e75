//! Applies a rule's edits.

use serde_json::Value;

use crate::{
    Change, Limits, budget, json,
    number::{MAX_DIGITS, width},
};

/// Puts `new` at `path`, or removes what is there. None if that changes nothing, and an error if it cannot be done.
pub(crate) fn apply(
    answer: &mut Value,
    plugin: &str,
    (path, code, new): (&str, &str, Option<Value>),
    limits: &Limits,
) -> Result<Option<Change>, String> {
    let impossible =
        || format!("it edited {}, which is no place in the answer", json::quote_text(path));
    if let Some(new) = &new {
        if json::is_deeper(new, limits.depth().saturating_sub(path.matches('/').count())) {
            return Err(format!("its edit nests the answer more than {} deep", limits.depth()));
        }
        if has_huge_number(new) {
            return Err(format!("its edit holds a number of more than {MAX_DIGITS} digits"));
        }
    }
    if let Some(new) = new {
        let change =
            |old: Option<&Value>, new: &Value| Change::new(plugin, path, code, old, Some(new));
        if let Some(old) = answer.pointer_mut(path) {
            let change = (!json::same(old, &new)).then(|| change(Some(old), &new));
            replace(old, new);
            return Ok(change);
        }
        let (parent, key) = path.rsplit_once('/').ok_or_else(impossible)?;
        let members =
            answer.pointer_mut(parent).and_then(Value::as_object_mut).ok_or_else(impossible)?;
        let change = change(None, &new);
        members.insert(json::unescape(key), new);
        return Ok(Some(change));
    }
    let exists = answer.pointer(path).is_some();
    let (parent, key) = path.rsplit_once('/').ok_or_else(impossible)?;
    let removed = match (answer.pointer_mut(parent), key.parse::<usize>()) {
        (Some(Value::Object(members)), _) => {
            budget::spend(members.len() / 8);
            members.shift_remove(&json::unescape(key))
        }
        (Some(Value::Array(items)), Ok(index)) if exists => {
            budget::spend((items.len() - index) / 8);
            Some(items.remove(index))
        }
        _ => return Err(impossible()),
    };
    Ok(removed.map(|old| Change::new(plugin, path, code, Some(&old), None)))
}

/// Makes `old` equal to `new`. A plugin that hands back a whole container may have respelled the
/// numbers in it, so whatever is still equal stays as the model wrote it.
fn replace(old: &mut Value, mut new: Value) {
    match (&mut *old, &mut new) {
        (old, new) if json::same(old, new) => return,
        (Value::Object(old), Value::Object(new)) => {
            for (key, member) in new {
                if let Some(old) = old.get_mut(key) {
                    keep_equal(old, member);
                }
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            old.iter_mut().zip(new).for_each(|(old, item)| keep_equal(old, item))
        }
        _ => {}
    }
    *old = new;
}

fn keep_equal(old: &mut Value, new: &mut Value) {
    replace(old, new.take());
    *new = old.take();
}

fn has_huge_number(value: &Value) -> bool {
    value.as_number().is_some_and(|number| width(number.as_str()) > MAX_DIGITS)
        || json::children(value).any(has_huge_number)
}
