//! Gemini's own schema notation, a subset of OpenAPI's, in either spelling of its keys.

use serde_json::{Map, Number, Value, json};

use super::has_type;

const COUNTS: [&str; 6] =
    ["minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties"];

pub fn to_json_schema(schema: Value) -> Value {
    let Value::Object(source) = schema else { return schema };
    let mut schema = Map::new();
    let (mut nullable, mut order) = (false, Vec::new());
    for (key, value) in source {
        let key = camel_case(&key);
        let (key, value) = match (key.as_str(), value) {
            ("default", value) => ("default", value),
            // To protobuf, null and an empty list both mean that the field is not set.
            (_, Value::Null) => continue,
            (_, Value::Array(list)) if list.is_empty() => continue,
            ("nullable", flag) => {
                nullable = flag == true;
                continue;
            }
            ("propertyOrdering", Value::Array(names)) => {
                order = names;
                continue;
            }
            ("type", name) if name == "TYPE_UNSPECIFIED" || name == 0 => continue,
            ("type", number) if let Some(name) = type_numbered(&number) => ("type", name.into()),
            ("type", Value::String(name)) => ("type", name.to_lowercase().into()),
            ("format", name) if name == "enum" => continue,
            ("example", example) => ("examples", json!([example])),
            ("ref", Value::String(target)) => {
                ("$ref", target.replacen("#/defs/", "#/$defs/", 1).into())
            }
            ("defs" | "$defs", Value::Object(named)) => ("$defs", each(named)),
            ("properties", Value::Object(named)) => ("properties", each(named)),
            ("anyOf", Value::Array(branches)) => {
                ("anyOf", branches.into_iter().map(to_json_schema).collect())
            }
            (key @ ("items" | "additionalProperties"), inner) => (key, to_json_schema(inner)),
            (key, bound) if COUNTS.contains(&key) || key == "minimum" || key == "maximum" => {
                (key, number(bound))
            }
            other => other,
        };
        schema.insert(key.into(), value);
    }
    // An enum holds only strings, whatever the type.
    let is_numeric = has_type(&schema, "integer") || has_type(&schema, "number");
    if let Some(Value::Array(members)) = schema.get_mut("enum").filter(|_| is_numeric) {
        members.iter_mut().for_each(|member| *member = number(member.take()));
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        let mut rest = std::mem::take(properties);
        let listed = order.iter().filter_map(Value::as_str);
        properties.extend(
            listed
                .filter_map(|name| Some((name.into(), rest.get_mut(name)?.take())))
                .filter(|(_, taken)| !taken.is_null()),
        );
        properties.extend(rest.into_iter().filter(|(_, left)| !left.is_null()));
    }
    if nullable { or_null(schema) } else { schema.into() }
}

/// Google's generated REST clients write the members of an enum as their numbers.
fn type_numbered(number: &Value) -> Option<&'static str> {
    let names = ["string", "number", "integer", "boolean", "array", "object", "null"];
    (1..).zip(names).find_map(|(known, name)| (*number == known).then_some(name))
}

fn each(named: Map<String, Value>) -> Value {
    named.into_iter().map(|(name, schema)| (name, to_json_schema(schema))).collect()
}

fn or_null(mut schema: Map<String, Value>) -> Value {
    if schema.contains_key("$ref") {
        return json!({"anyOf": [schema, {"type": "null"}]});
    }
    for (key, value) in &mut schema {
        match (key.as_str(), value) {
            ("type", name @ Value::String(_)) if *name != "null" => {
                *name = json!([name.take(), "null"])
            }
            ("enum", Value::Array(members)) => members.push(Value::Null),
            ("anyOf", Value::Array(branches)) => branches.push(json!({"type": "null"})),
            _ => {}
        }
    }
    schema.into()
}

/// Protobuf's JSON writes 64-bit integers as strings.
fn number(value: Value) -> Value {
    value.as_str().and_then(|digits| digits.parse::<Number>().ok()).map_or(value, Value::Number)
}

fn camel_case(key: &str) -> String {
    let mut words = key.split('_');
    let mut joined = String::from(words.next().unwrap_or_default());
    for mut letters in words.map(str::chars) {
        joined.extend(
            letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters),
        );
    }
    joined
}
