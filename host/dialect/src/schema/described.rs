//! Recovers the bounds that SDKs move into `description` because Anthropic refuses them.
//!
//! Reading stops at the first value that is unquoted text, such as a pattern, since what follows
//! could be more of that text.

use serde_json::{Map, Value};

use super::has_type;

/// Each keyword, as Vercel's SDK words it, and the type that it bounds.
const BOUNDS: [(&str, &str, &str); 9] = [
    ("minimum", "minimum", "number"),
    ("maximum", "maximum", "number"),
    ("exclusiveMinimum", "exclusive minimum", "number"),
    ("exclusiveMaximum", "exclusive maximum", "number"),
    ("multipleOf", "multiple of", "number"),
    ("minLength", "min length", "string"),
    ("maxLength", "max length", "string"),
    ("minItems", "min items", "array"),
    ("maxItems", "max items", "array"),
];

/// What else Vercel's SDK writes, always after the bounds of the same type.
const VERCEL_OTHERS: [&str; 6] =
    ["pattern", "unique items", "min properties", "max properties", "not", "format"];

pub fn recover_bounds(schema: &mut Map<String, Value>) {
    let Some(description) = schema.get("description").and_then(Value::as_str) else { return };
    for (keyword, bound) in
        in_braces(description).or_else(|| in_sentence(description)).unwrap_or_default()
    {
        let Some((_, _, kind)) = BOUNDS.iter().find(|(known, ..)| *known == keyword) else {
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

/// Vercel's SDK ends with a line such as `min length: 2; pattern: ^a$.`
fn in_sentence(description: &str) -> Option<Vec<(String, Value)>> {
    let mut unseen = BOUNDS.iter();
    let mut entries = Vec::new();
    for entry in description.rsplit('\n').next()?.strip_suffix('.')?.split("; ") {
        let (words, value) = entry.split_once(": ")?;
        if VERCEL_OTHERS.contains(&words) {
            break;
        }
        let (keyword, ..) = unseen.find(|(_, known, _)| *known == words)?;
        entries.push((keyword.to_string(), Value::Number(value.parse().ok()?)));
    }
    Some(entries)
}
