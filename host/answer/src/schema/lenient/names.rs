//! What the keywords of a schema are called, and which of them ask something of a value.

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
    let is_tuple = |own, other| is_list(own) && !is_list(other) && !lists_one_item(written);
    let is_latest = draft == Draft::Draft202012;
    // Pydantic leaves its own name on a bound of a union, or on one that follows a validator.
    let bound = |name| {
        let is_number = written.get(keyword).is_some_and(Value::is_number);
        if is_number && !written.contains_key(name) { name } else { keyword }
    };
    match keyword {
        "items" if is_latest && is_tuple("items", "prefixItems") => "prefixItems",
        "additionalItems" if is_latest && is_tuple("items", "prefixItems") => "items",
        "prefixItems" if !is_latest && is_tuple("prefixItems", "items") => "items",
        "items" if !is_latest && is_tuple("prefixItems", "items") => "additionalItems",
        "id" if draft == Draft::Draft4 => "$id",
        "oneOf" if !is_list("anyOf") && written.get(keyword).is_some_and(lists_types) => "anyOf",
        "ge" => bound("minimum"),
        "le" => bound("maximum"),
        "gt" => bound("exclusiveMinimum"),
        "lt" => bound("exclusiveMaximum"),
        _ => keyword,
    }
}

/// Whether `items` is a list of one with no sign of a tuple. People write that for every item.
pub(super) fn lists_one_item(written: &Keywords) -> bool {
    let is_set = |keyword: &&str| written.get(*keyword).is_some_and(|value| !value.is_null());
    written.get("items").and_then(Value::as_array).is_some_and(|items| items.len() == 1)
        && !["prefixItems", "additionalItems", "unevaluatedItems"].iter().any(is_set)
        && written.get("maxItems").is_none_or(|most| most != 1)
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

/// Libraries write a union of types as `oneOf` though the types overlap. Branches that only add
/// conditions, such as which key is required, are meant to exclude each other.
fn lists_types(branches: &Value) -> bool {
    let is_type = |branch: &Value| {
        budget::spend(1);
        let has = |name: &str| branch.get(name).is_some();
        ["type", "$ref", "anyOf", "oneOf", "format", "enum", "const"].into_iter().any(has)
            || has("properties") && !has("required")
    };
    branches.as_array().is_some_and(|branches| branches.iter().all(is_type))
}
