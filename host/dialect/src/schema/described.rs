//! Recovers the bounds that SDKs move into `description` because Anthropic refuses them.
//!
//! Reading stops at the first value that is unquoted text, such as a pattern, since what follows
//! could be more of that text.

use serde_json::{Map, Value};

use super::has_type;

/// Each keyword, the type that it bounds, and its wording by Vercel's SDK and by LiteLLM.
const BOUNDS: [(&str, &str, &str, &str); 9] = [
    ("minimum", "number", "minimum", "minimum value: "),
    ("maximum", "number", "maximum", "maximum value: "),
    ("exclusiveMinimum", "number", "exclusive minimum", "exclusive minimum value: "),
    ("exclusiveMaximum", "number", "exclusive maximum", "exclusive maximum value: "),
    ("multipleOf", "number", "multiple of", "must be a multiple of "),
    ("minLength", "string", "min length", "minimum length: "),
    ("maxLength", "string", "max length", "maximum length: "),
    ("minItems", "array", "min items", "minimum number of items: "),
    ("maxItems", "array", "max items", "maximum number of items: "),
];

/// What else Vercel's SDK writes, always after the bounds of the same type.
const VERCEL_OTHERS: [&str; 6] =
    ["pattern", "unique items", "min properties", "max properties", "not", "format"];

pub fn recover_bounds(schema: &mut Map<String, Value>) {
    let Some(description) = schema.get("description").and_then(Value::as_str) else { return };
    let entries = [in_braces, in_note, in_sentence].iter().find_map(|read| read(description));
    for (keyword, bound) in entries.unwrap_or_default() {
        let Some((_, kind, ..)) = BOUNDS.iter().find(|(known, ..)| *known == keyword) else {
            continue;
        };
        let fits = match *kind {
            // Apps check a fractional step with a tolerance that JSON Schema lacks.
            "number" if keyword == "multipleOf" && bound.as_u64().is_none_or(|step| step == 0) => {
                false
            }
            "number" => {
                bound.is_number() && (has_type(schema, "number") || has_type(schema, "integer"))
            }
            counted => bound.is_u64() && has_type(schema, counted),
        };
        if fits {
            schema.entry(keyword).or_insert(bound);
        }
    }
}

/// Anthropic's SDKs end with a paragraph such as `{maximum: 9, minimum: 1}`. The values are JSON
/// from JavaScript, and Python's own text from Python.
fn in_braces(description: &str) -> Option<Vec<(String, Value)>> {
    let mut rest = description.rsplit("\n\n").next()?.strip_prefix('{')?.strip_suffix('}')?;
    let mut entries = Vec::new();
    while let Some((key, after)) = rest.split_once(": ") {
        if !key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"$-_".contains(&byte)) {
            return None;
        }
        let Some((value, after)) = leading_value(after) else { break };
        let Some(next) = after.strip_prefix(", ").or(after.is_empty().then_some("")) else { break };
        if key == "pattern" && !value.is_string() {
            break;
        }
        entries.push((key.into(), value));
        rest = next;
    }
    Some(entries)
}

fn leading_value(text: &str) -> Option<(Value, &str)> {
    if let Some(after) =
        ["None", "True", "False"].iter().find_map(|literal| text.strip_prefix(literal))
    {
        return Some((Value::Null, after));
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    Some((values.next()?.ok()?, text.get(values.byte_offset()..)?))
}

/// LiteLLM ends with a sentence such as `Note: minimum value: 1, maximum value: 9.` One with other
/// entries is not read, since those can quote a subschema that has a note of its own.
fn in_note(description: &str) -> Option<Vec<(String, Value)>> {
    let (_, note) = description.strip_suffix('.')?.rsplit_once("Note: ")?;
    let bound = |entry: &str| {
        BOUNDS.iter().find_map(|(keyword, .., words)| {
            Some((keyword.to_string(), Value::Number(entry.strip_prefix(words)?.parse().ok()?)))
        })
    };
    note.split(", ").filter(|entry| *entry != "all array items must be unique").map(bound).collect()
}

/// Vercel's SDK ends with a line such as `min length: 2; pattern: ^a$.`
fn in_sentence(description: &str) -> Option<Vec<(String, Value)>> {
    let mut unseen = BOUNDS.iter();
    let mut entries = Vec::new();
    for entry in description.rsplit('\n').next()?.strip_suffix('.')?.split("; ") {
        let (words, value) = entry.split_once(": ")?;
        if VERCEL_OTHERS.contains(&words) {
            break;
        }
        let (keyword, ..) = unseen.find(|(_, _, known, _)| *known == words)?;
        entries.push((keyword.to_string(), Value::Number(value.parse().ok()?)));
    }
    Some(entries)
}
