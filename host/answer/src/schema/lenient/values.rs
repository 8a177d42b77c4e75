//! The values of keywords that hold no subschema.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::{Number, Value, json};

use super::{Cause, Keywords};
use crate::number::Decimal;

pub(super) fn text(value: &Value) -> Result<&str, Cause> {
    value.as_str().ok_or("it is not a string")
}

pub(super) fn object(value: &Value) -> Result<&Keywords, Cause> {
    value.as_object().ok_or("it is not an object")
}

pub(super) fn flag(value: &Value) -> Result<Value, Cause> {
    let spelled = || value.as_str()?.to_ascii_lowercase().parse().ok();
    value.as_bool().or_else(spelled).map(Value::Bool).ok_or("it is not true or false")
}

pub(super) fn is_true(value: &Value) -> bool {
    flag(value) == Ok(Value::Bool(true))
}

pub(super) fn number(value: &Value) -> Result<Value, Cause> {
    let spelled = || value.as_str()?.parse::<Number>().ok();
    value.as_number().cloned().or_else(spelled).map(Value::Number).ok_or("it is not a number")
}

pub(super) fn step(value: &Value) -> Result<Value, Cause> {
    let is_positive =
        |step: &Value| step.as_number().is_some_and(|step| Decimal::of(step).is_positive());
    Some(number(value)?).filter(is_positive).ok_or("it is not greater than 0")
}

pub(super) fn count(value: &Value) -> Result<Value, Cause> {
    let count = number(value)?.as_f64().filter(|count| *count >= 0.0 && count.fract() == 0.0);
    count.map(|count| Value::from(count as u64)).ok_or("it is not a count")
}

/// A list of keys, or one alone.
pub(super) fn keys(value: &Value) -> Result<Value, Cause> {
    let listed = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let keys: Option<IndexSet<_>> = listed.iter().map(Value::as_str).collect();
    Ok(keys.ok_or("it is not a list of keys")?.into_iter().collect())
}

/// The distinct members of an `enum`.
pub(super) fn members(value: &Value) -> Result<Value, Cause> {
    let members = value.as_array().ok_or("it is not a list")?;
    let mut seen = HashSet::new();
    Ok(members.iter().filter(|member| seen.insert(member.to_string())).cloned().collect())
}

/// An annotation enforces nothing, so leaving one out is no loss.
pub(super) fn is_broken_annotation(keyword: &str, value: &Value) -> bool {
    match keyword {
        "title" | "description" | "$comment" | "contentEncoding" | "contentMediaType" => {
            !value.is_string()
        }
        "deprecated" | "readOnly" | "writeOnly" => !value.is_boolean(),
        "examples" => !value.is_array(),
        _ => false,
    }
}

/// In draft 3, a property says `required: true` of itself.
pub(super) fn require_flagged(written: &Keywords, read: &mut Keywords) {
    let properties = written.get("properties").and_then(Value::as_object).into_iter().flatten();
    let flagged = properties.filter(|(_, property)| is_true(&property["required"]));
    let flagged: Vec<_> = flagged.map(|(key, _)| Value::from(key.as_str())).collect();
    if !flagged.is_empty() {
        let listed = read.get("required").and_then(Value::as_array).into_iter().flatten();
        let all = keys(&listed.cloned().chain(flagged).collect()).expect("they are all strings");
        read.insert("required".into(), all);
    }
}

/// In draft 4 and OpenAPI 3.0, a flag beside a bound makes it exclusive.
pub(super) fn apply_exclusive_flag(
    read: &mut Keywords,
    bound: &str,
    flag: &str,
) -> Result<(), Cause> {
    if read.get(flag).is_some_and(Value::is_boolean) && read.shift_remove(flag) == Some(true.into())
    {
        let bound = read.shift_remove(bound).ok_or("it is a flag with no bound beside it")?;
        read.insert(flag.into(), bound);
    }
    Ok(())
}

/// A key that a closed object requires and does not declare is a slip in one of the two lists. It may
/// be there or not, so that the model neither drops a value nor makes one up.
pub(super) fn admit_required(read: &mut Keywords) -> Result<(), Cause> {
    let is_closed = read.get("additionalProperties").is_some_and(|others| others == false);
    let Some(Value::Array(required)) = read.get("required").filter(|_| is_closed) else {
        return Ok(());
    };
    let is_declared = |key: &&str| read.get("properties").is_some_and(|all| all.get(key).is_some());
    let keys = required.iter().filter_map(Value::as_str);
    if read.contains_key("patternProperties") || keys.clone().all(|key| is_declared(&key)) {
        return Ok(());
    }
    let (declared, strays): (Vec<_>, Vec<_>) = keys.partition(is_declared);
    let strays: Keywords = strays.into_iter().map(|key| (key.into(), json!({}))).collect();
    read.insert("required".into(), declared.into());
    if let Value::Object(properties) = read.entry("properties").or_insert_with(|| json!({})) {
        properties.extend(strays);
    }
    Err("it names a key that the closed object does not declare, so that key is optional")
}

/// Takes out each pair of bounds that has no room between them.
pub(super) fn take_crossed_bounds(read: &mut Keywords) -> Vec<&'static str> {
    let pairs = [
        ["minimum", "maximum"],
        ["minLength", "maxLength"],
        ["minItems", "maxItems"],
        ["minProperties", "maxProperties"],
    ];
    let bound = |keyword| read.get(keyword)?.as_f64();
    let is_crossed = |[low, high]: &[&'static str; 2]| {
        bound(*low).is_some_and(|low| bound(*high).is_some_and(|high| low > high))
    };
    let crossed: Vec<_> = pairs.into_iter().filter(is_crossed).flatten().collect();
    for keyword in &crossed {
        read.shift_remove(*keyword);
    }
    crossed
}

/// A pattern without the slashes of a JavaScript literal, if an anchor shows that they are not text.
pub(super) fn pattern(value: &Value) -> Result<String, Cause> {
    let written = text(value)?;
    let literal = written.strip_prefix('/').and_then(|rest| rest.rsplit_once('/'));
    let literal = literal.filter(|(source, flags)| {
        (source.starts_with('^') || source.ends_with('$') && !source.ends_with(r"\$"))
            && flags.chars().all(|flag| "gimsu".contains(flag))
    });
    Ok(match literal.map(|(source, flags)| (source, flags.replace(['g', 'u'], ""))) {
        Some((source, flags)) if flags.is_empty() => source.into(),
        Some((source, flags)) => format!("(?{flags}){source}"),
        None => written.into(),
    })
}
