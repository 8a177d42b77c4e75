//! What the fuzz targets share: the crates' test kits, and schemas and values that are likely to meet each other.

#[path = "../../../host/answer/tests/answer/kit.rs"]
pub mod kit;
#[path = "../../../host/dialect/tests/dialect/kit/mod.rs"]
pub mod wire;

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use serde_json::{Map, Value, json};

const KEYS: [&str; 9] = ["a", "b", "kind", "a_b", "A", "aB", "result", "type", "x/~"];
const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
const NUMBERS: [&str; 9] =
    ["0", "1", "2", "-1", "0.5", "1.0", "1e+2", "100000000000000000000", "0.01"];
const STRINGS: [&str; 10] =
    ["", "cat", "Cat", "dog", "1", " 0.5", "true", "null", "[1]", r#"{"a":"1"}"#];
const PATTERNS: [&str; 6] = ["^a", r"^\d{2,4}$", "^(?!c)[a-z]+$", "[A-Z]|^$", r"^(.)\1", r"\bat?$"];
/// Not `uuid`, which shapegate asserts in older drafts too, and the plain validator does not.
const FORMATS: [&str; 6] = ["date", "date-time", "email", "ipv4", "uri", "other"];
const REFERENCES: [&str; 6] =
    ["#/$defs/part", "#/properties/a", "#", "a.json", "urn:x:a", "https://schemas.invalid/a.json"];
const DRAFTS: [&str; 3] = [
    "https://json-schema.org/draft/2020-12/schema",
    "https://json-schema.org/draft/2019-09/schema",
    "http://json-schema.org/draft-07/schema#",
];

/// `text` in pieces of `size` bytes, or a little more where a letter is longer.
pub fn pieces(mut text: &str, size: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece;
        (piece, text) = text.split_at(text.ceil_char_boundary(size));
        Some(piece).filter(|piece| !piece.is_empty())
    })
}

fn several<T, All: FromIterator<T>>(
    input: &mut Unstructured<'_>,
    least: usize,
    mut one: impl FnMut(&mut Unstructured<'_>) -> Result<T>,
) -> Result<All> {
    (0..input.int_in_range(least..=3)?).map(|_| one(input)).collect()
}

fn text(input: &mut Unstructured<'_>, choices: &[&str]) -> Result<String> {
    input.choose(choices).map(|text| (*text).to_owned())
}

pub fn value(input: &mut Unstructured<'_>, levels: usize) -> Result<Value> {
    Ok(match input.int_in_range(0..=if levels == 0 { 3 } else { 6 })? {
        0 => Value::Null,
        1 => input.arbitrary::<bool>()?.into(),
        2 => kit::parse(input.choose(&NUMBERS)?),
        3 => text(input, &STRINGS)?.into(),
        4 => several(input, 0, |input| value(input, levels - 1))?,
        _ => several(input, 0, |input| Ok((text(input, &KEYS)?, value(input, levels - 1)?)))?,
    })
}

pub fn schema(input: &mut Unstructured<'_>) -> Result<Value> {
    let mut root = keywords(input, 3)?;
    root.insert("$schema".into(), text(input, &DRAFTS)?.into());
    root.insert("$defs".into(), json!({"part": subschema(input, 2)?}));
    Ok(root.into())
}

fn subschema(input: &mut Unstructured<'_>, levels: usize) -> Result<Value> {
    Ok(match input.int_in_range(0..=9)? {
        0 => json!({"type": text(input, &TYPES)?}),
        1 => input.arbitrary::<bool>()?.into(),
        _ => keywords(input, levels)?.into(),
    })
}

fn keywords(input: &mut Unstructured<'_>, levels: usize) -> Result<Map<String, Value>> {
    let mut keywords: Map<_, _> = several(input, 0, |input| keyword(input, levels))?;
    if input.arbitrary()? {
        keywords.insert("type".into(), text(input, &TYPES)?.into());
    }
    Ok(keywords)
}

fn keyword(input: &mut Unstructured<'_>, levels: usize) -> Result<(String, Value)> {
    let inner = |input: &mut Unstructured<'_>| subschema(input, levels - 1);
    let named = |input: &mut Unstructured<'_>, names| {
        several(input, 1, |input| Ok((text(input, names)?, inner(input)?)))
    };
    let (names, setting): (&[&str], Value) = match input
        .int_in_range(0..=if levels == 0 { 9 } else { 16 })?
    {
        0 => (&["type"], json!([text(input, &TYPES[..6])?, "null"])),
        1 => (&["const", "default"], value(input, 1)?),
        2 => (&["enum"], several(input, 1, |input| value(input, 0))?),
        3 => (
            &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
            kit::parse(input.choose(&NUMBERS)?),
        ),
        4 => {
            let names = &[
                "minLength",
                "maxLength",
                "minItems",
                "maxItems",
                "minProperties",
                "maxProperties",
                "maxContains",
            ];
            (names, input.int_in_range(0..=3)?.into())
        }
        5 => (&["required"], json!([text(input, &KEYS[..4])?])),
        6 => (&["pattern", "description"], text(input, &PATTERNS)?.into()),
        7 => (&["format", "title"], text(input, &FORMATS)?.into()),
        8 if input.ratio(1, 4)? => (&["$id"], text(input, &REFERENCES[2..])?.into()),
        8 => (&["$ref"], text(input, &REFERENCES)?.into()),
        9 => (
            &["additionalProperties", "uniqueItems", "unevaluatedProperties"],
            input.arbitrary::<bool>()?.into(),
        ),
        10 | 11 => (&["properties", "properties", "dependentSchemas"], named(input, &KEYS[..])?),
        12 => (&["patternProperties"], named(input, &PATTERNS[..])?),
        13 => (&["anyOf", "oneOf", "allOf", "prefixItems"], several(input, 1, inner)?),
        14 => (&["items", "additionalProperties"], inner(input)?),
        _ => (
            &["not", "if", "then", "else", "contains", "propertyNames", "unevaluatedItems"],
            inner(input)?,
        ),
    };
    Ok((text(input, names)?, setting))
}
