//! What the keywords of a schema are called, and which of them ask something of a value.

use std::collections::HashSet;

use jsonschema::Draft;
use serde_json::Value;

use super::Keywords;
use crate::budget;

/// The keywords that ask nothing of a value by themselves, whatever they hold.
const FRAME: [&str; 14] = [
    "$defs",
    "definitions",
    "$vocabulary",
    "default",
    "examples",
    "contentSchema",
    // These are OpenAPI's, Google's and VS Code's.
    "components",
    "discriminator",
    "example",
    "externalDocs",
    "xml",
    "propertyOrdering",
    "property_ordering",
    "enumDescriptions",
];

/// The same, but an object under one of these is a misplaced field.
const LABELS: [&str; 17] = [
    "$schema",
    "$id",
    "id",
    "$anchor",
    "$dynamicAnchor",
    "$recursiveAnchor",
    "$comment",
    "title",
    "description",
    "markdownDescription",
    "deprecated",
    "readOnly",
    "writeOnly",
    "contentEncoding",
    "contentMediaType",
    "nullable",
    "strict",
];

const FORMATS: &str = "date date-time duration email hostname idn-email idn-hostname ipv4 ipv6 iri \
    iri-reference json-pointer regex relative-json-pointer time uri uri-reference uri-template uuid";

/// Whether a keyword may ask something of a value. One that is not known may.
pub(super) fn constrains((keyword, value): (&String, &Value)) -> bool {
    let is_label = LABELS.contains(&keyword.as_str()) && !value.is_object();
    !(is_label || FRAME.contains(&keyword.as_str()) || keyword.starts_with("x-"))
}

/// Whether the validator knows `keyword` in `draft`.
pub(super) fn is_enforced(draft: Draft, keyword: &str) -> bool {
    draft.max(Draft::Draft7).is_known_keyword(keyword) && !LABELS.contains(&keyword)
}

pub(super) fn is_format(name: &str) -> bool {
    FORMATS.split(' ').any(|known| known == name)
}

/// What `draft` calls a keyword of `written`.
pub(super) fn name_in<'a>(draft: Draft, written: &Keywords, keyword: &'a str) -> &'a str {
    let is_list = |keyword| written.get(keyword).is_some_and(Value::is_array);
    let is_tuple = |own, other| is_list(own) && !is_list(other);
    let is_latest = draft == Draft::Draft202012;
    match keyword {
        "items" if is_latest && is_tuple("items", "prefixItems") => "prefixItems",
        "additionalItems" if is_latest && is_tuple("items", "prefixItems") => "items",
        "prefixItems" if !is_latest && is_tuple("prefixItems", "items") => "items",
        "items" if !is_latest && is_tuple("prefixItems", "items") => "additionalItems",
        "id" if draft == Draft::Draft4 => "$id",
        "oneOf" if !is_list("anyOf") && overlaps_only_by_reading(written) => "anyOf",
        _ => keyword,
    }
}

/// Whether `root` is the properties of an object with nothing around them, as Google's SDK may write.
pub(super) fn is_bare_properties(root: &Keywords) -> bool {
    let is_property = |(key, part): (&String, &Value)| {
        let has = |name: &str| part.get(name).is_some();
        // A lone object may as well be the whole schema, under a name or in a wrapper.
        let may_be_whole = root.len() == 1 && part["type"] == "object" && !has("anyOf");
        constrains((key, part))
            && !is_enforced(Draft::Draft202012, key)
            && !is_enforced(Draft::Draft7, key)
            && ["type", "anyOf", "oneOf", "enum"].into_iter().any(has)
            && !may_be_whole
            && !["schema", "parameters"].iter().any(|end| key.to_ascii_lowercase().ends_with(end))
    };
    !root.is_empty() && root.iter().all(is_property)
}

/// Whether each branch of its `oneOf` has a type of its own, or a format of time of its own. A value
/// then fits two only as an integer is a number too, or as the lenient formats overlap.
fn overlaps_only_by_reading(written: &Keywords) -> bool {
    const TIMES: [&str; 4] = ["date", "date-time", "time", "duration"];
    let Some(Value::Array(branches)) = written.get("oneOf") else { return false };
    let mut seen = HashSet::new();
    let all_differ = branches.iter().all(|branch| {
        budget::spend(1);
        let shared = written.get("type").filter(|name| *name == "string");
        let name = branch.get("type").or(shared).and_then(Value::as_str);
        let time = branch["format"].as_str().filter(|format| TIMES.contains(format));
        let name = match name {
            Some("string") => time.unwrap_or("string"),
            Some(name @ ("integer" | "number" | "boolean" | "null" | "array" | "object")) => name,
            _ => return false,
        };
        branch.get("$ref").is_none() && seen.insert(name)
    });
    all_differ && !(seen.contains("string") && TIMES.iter().any(|time| seen.contains(time)))
}
