//! Lowers a schema to what a provider's native field accepts.
//!
//! A keyword that the provider refuses moves into `description`, where the model still reads it.
//! Where the provider could not generate some answer that the schema declares, there is no
//! lowered schema. The answer is held to the whole schema either way.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::{
    has_type,
    target::{Recursion, Size, Target},
    visit,
};

/// Keywords that tell a model nothing.
const SILENT: [&str; 10] = [
    "$schema",
    "$id",
    "$anchor",
    "$comment",
    "$defs",
    "definitions",
    "discriminator",
    "deprecated",
    "readOnly",
    "writeOnly",
];

pub fn lower(schema: &Value, target: &Target) -> Option<Value> {
    let mut lowering =
        Lowering { target, root: schema, size: Size::default(), references: BTreeMap::new() };
    let mut lowered =
        lowering.schema(&inline_root(schema)?, At { within: "#", optional: false, depth: 0 })?;
    // Only the definitions that are used: an unused one might not lower.
    let mut definitions = Map::new();
    let mut lowered_already = BTreeSet::from(["#".to_string()]);
    while let Some(reference) = lowering.unlowered(&lowered_already) {
        let definition = lowering.schema(
            schema.pointer(&reference[1..])?,
            At { within: &reference, optional: false, depth: 0 },
        )?;
        if definitions.insert(definition_name(&reference)?.into(), definition.into()).is_some() {
            return None;
        }
        lowered_already.insert(reference);
    }
    if !definitions.is_empty() {
        lowered.insert("$defs".into(), definitions.into());
    }
    ((target.fits)(&lowering.size) && !lowering.has_refused_cycle()).then(|| lowered.into())
}

/// For servers that compile a grammar. They skip what they do not know, but fail on some patterns.
pub fn for_grammar(schema: &Value) -> Value {
    let mut schema = schema.clone();
    visit(&mut schema, &mut |schema| {
        schema.retain(|key, value| key != "pattern" || is_plain_pattern(value))
    });
    schema
}

/// The schema with a plain object at its root, as a tool's must have.
pub fn object_root(schema: &Value) -> Option<Value> {
    let Value::Object(mut root) = inline_root(schema)? else { return None };
    if root.contains_key("properties") {
        root.entry("type").or_insert("object".into());
    }
    let is_plain =
        !["anyOf", "oneOf", "allOf", "enum", "not"].iter().any(|key| root.contains_key(*key));
    (is_plain && root.get("type")? == "object").then(|| root.into())
}

fn inline_root(schema: &Value) -> Option<Value> {
    let mut root = schema.as_object()?.clone();
    if let Some(reference) = root.shift_remove("$ref") {
        for (key, value) in schema.pointer(reference.as_str()?.strip_prefix('#')?)?.as_object()? {
            root.entry(key).or_insert_with(|| value.clone());
        }
    }
    Some(root.into())
}

fn definition_name(reference: &str) -> Option<&str> {
    let name =
        reference.strip_prefix("#/$defs/").or_else(|| reference.strip_prefix("#/definitions/"))?;
    (!name.contains(['/', '~', '%'])).then_some(name)
}

/// Anchored, and within what every grammar compiler takes.
fn is_plain_pattern(pattern: &Value) -> bool {
    pattern.as_str().is_some_and(|pattern| {
        let has_rare_escape = pattern
            .as_bytes()
            .windows(2)
            .any(|pair| matches!(pair, [b'\\', b'1'..=b'9' | b'b' | b'B' | b'k' | b'p' | b'P']));
        let has_lookaround = ["(?=", "(?!", "(?<"].iter().any(|start| pattern.contains(start));
        pattern.starts_with('^') && pattern.ends_with('$') && !has_rare_escape && !has_lookaround
    })
}

type Keywords<'a> = IndexMap<&'a str, &'a Value>;

#[derive(Clone, Copy)]
struct At<'a> {
    /// The reference to the definition that is being lowered.
    within: &'a str,
    optional: bool,
    depth: usize,
}

struct Lowering<'a> {
    target: &'a Target,
    root: &'a Value,
    size: Size,
    /// Each reference, with the definitions from which the target cannot recurse into it.
    references: BTreeMap<String, BTreeSet<String>>,
}

impl Lowering<'_> {
    fn schema(&mut self, schema: &Value, at: At<'_>) -> Option<Map<String, Value>> {
        let mut source = Keywords::new();
        flatten(schema, &mut source)?;
        let (mut lowered, mut notes) = (Map::new(), Vec::new());
        for (&key, &value) in &source {
            match self.keyword(key, value, &source, at)? {
                Some((key, value)) => drop(lowered.insert(key.into(), value)),
                None if SILENT.contains(&key) || key.starts_with("x-") => {}
                None => notes.push(format!("{key}: {value}")),
            }
        }
        if !notes.is_empty() {
            let described = lowered
                .get("description")
                .and_then(Value::as_str)
                .map(|text| format!("{text}\n\n"));
            lowered.insert(
                "description".into(),
                format!("{}{{{}}}", described.unwrap_or_default(), notes.join(", ")).into(),
            );
        }
        // A reference may have no siblings.
        if lowered.len() > 1
            && let Some(reference) = lowered.shift_remove("$ref")
        {
            if lowered.contains_key("properties") {
                return None;
            }
            lowered.retain(|key, _| key == "description");
            lowered.insert("anyOf".into(), json!([{"$ref": reference}]));
        }
        self.size.unions += usize::from(
            lowered.contains_key("anyOf") || lowered.get("type").is_some_and(Value::is_array),
        );
        if self.target.strict { self.tighten(lowered) } else { Some(lowered) }
    }

    /// None if the schema cannot be lowered, and Some(None) if only this keyword cannot.
    fn keyword<'k>(
        &mut self,
        key: &'k str,
        value: &Value,
        source: &Keywords<'_>,
        at: At<'_>,
    ) -> Option<Option<(&'k str, Value)>> {
        let Target { strict, keywords, formats, .. } = *self.target;
        let inner = At { depth: at.depth + 1, ..at };
        let lowered = match key {
            "type" | "title" | "description" | "required" => value.clone(),
            "$ref" => self.reference(value.as_str()?, at)?.into(),
            "properties" => {
                self.properties(value.as_object()?, source.get("required").copied(), inner)?.into()
            }
            "const" | "enum" => {
                let members =
                    if key == "const" { std::slice::from_ref(value) } else { value.as_array()? };
                let is_allowed = |member: &Value| {
                    member.is_string()
                        || member.is_number()
                        || strict && (member.is_boolean() || member.is_null())
                };
                self.size.enum_members += members.len();
                return Some(members.iter().all(is_allowed).then(|| ("enum", members.into())));
            }
            // Beside properties, these only narrow what the properties allow, or else add to them.
            "anyOf" | "oneOf" | "then" | "else" | "dependentSchemas"
                if source.contains_key("properties") =>
            {
                return (!strict || !adds_properties(value, source["properties"])).then_some(None);
            }
            "anyOf" | "oneOf" => {
                let branches = value
                    .as_array()?
                    .iter()
                    .map(|branch| self.branch(branch, source.get("type").copied(), at));
                return Some(Some(("anyOf", branches.collect::<Option<_>>()?)));
            }
            "items" | "prefixItems" if value.is_array() => {
                let items = value
                    .as_array()
                    .filter(|_| !strict)?
                    .iter()
                    .map(|item| self.schema(item, inner));
                return Some(Some(("prefixItems", items.collect::<Option<_>>()?)));
            }
            "additionalProperties" if value.is_boolean() => value.clone(),
            "additionalProperties" | "patternProperties" if strict && *value != json!({}) => {
                return None;
            }
            "items" | "additionalProperties"
                if value.is_object() && (key == "items" || !strict) =>
            {
                self.schema(value, inner)?.into()
            }
            "$dynamicRef" | "$recursiveRef" => return None,
            "format" if formats.iter().any(|known| value == known) => value.clone(),
            "pattern" if !is_plain_pattern(value) => return Some(None),
            "minItems" if value.as_u64().is_some_and(|count| count <= 1) => value.clone(),
            _ if keywords.contains(&key) && !value.is_boolean() => value.clone(),
            _ => return Some(None),
        };
        // Without its patterns, an object that is closed would refuse the keys that they allow.
        let hides_patterns =
            key == "additionalProperties" && source.contains_key("patternProperties");
        Some((!hides_patterns).then_some((key, lowered)))
    }

    /// A branch takes the type that stood beside its union.
    fn branch(&mut self, branch: &Value, kind: Option<&Value>, at: At<'_>) -> Option<Value> {
        let mut branch = branch.as_object()?.clone();
        if let Some(kind) = kind.filter(|_| !branch.contains_key("$ref")) {
            branch.entry("type").or_insert_with(|| kind.clone());
        }
        self.schema(&branch.into(), at).map(Value::Object)
    }

    fn properties(
        &mut self,
        properties: &Map<String, Value>,
        required: Option<&Value>,
        at: At<'_>,
    ) -> Option<Map<String, Value>> {
        let required: BTreeSet<_> = required
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect();
        if self.target.strict && !required.iter().all(|name| properties.contains_key(*name)) {
            return None;
        }
        self.size.depth = self.size.depth.max(at.depth);
        let allowed = properties.iter().filter(|(_, schema)| **schema != false);
        let lowered = allowed.map(|(name, schema)| {
            let optional = !required.contains(name.as_str());
            self.size.properties += 1;
            self.size.optional += usize::from(optional);
            let schema = self.schema(schema, At { optional: at.optional || optional, ..at })?;
            let needs_null = optional && self.target.requires_all && !admits_null(&schema);
            Some((
                name.clone(),
                if needs_null {
                    json!({"anyOf": [schema, {"type": "null"}]})
                } else {
                    schema.into()
                },
            ))
        });
        lowered.collect()
    }

    fn reference(&mut self, reference: &str, at: At<'_>) -> Option<String> {
        self.root.pointer(reference.strip_prefix('#')?)?;
        let is_refused = match self.target.recursion {
            Recursion::Any => false,
            Recursion::ThroughOptional => !at.optional,
            Recursion::Never => true,
        };
        self.references
            .entry(reference.into())
            .or_default()
            .extend(is_refused.then(|| at.within.into()));
        if reference == "#" {
            Some("#".into())
        } else {
            Some(format!("#/$defs/{}", definition_name(reference)?))
        }
    }

    fn unlowered(&self, lowered: &BTreeSet<String>) -> Option<String> {
        self.references.keys().find(|reference| !lowered.contains(*reference)).cloned()
    }

    fn has_refused_cycle(&self) -> bool {
        let mut left: BTreeSet<_> = self.references.keys().collect();
        while let Some(&free) =
            left.iter().find(|&&name| self.references[name].iter().all(|from| !left.contains(from)))
        {
            left.remove(free);
        }
        !left.is_empty()
    }

    /// Gives a strict target the types and closed objects that it insists on.
    fn tighten(&self, mut schema: Map<String, Value>) -> Option<Map<String, Value>> {
        // Anthropic's own SDKs send an enum without its type; OpenAI wants one.
        if schema.contains_key("anyOf")
            || schema.contains_key("$ref")
            || schema.contains_key("enum") && !self.target.requires_all
        {
            schema.shift_remove("type");
            return Some(schema);
        }
        if !schema.contains_key("type") {
            schema.insert("type".into(), implied_type(&schema)?);
        }
        if has_type(&schema, "object") {
            let is_closed =
                schema.insert("additionalProperties".into(), false.into()) == Some(false.into());
            let properties = schema.entry("properties").or_insert(json!({})).as_object()?;
            if properties.is_empty() && !is_closed {
                return None;
            }
            if self.target.requires_all {
                let names = properties.keys().cloned().collect();
                schema.insert("required".into(), names);
            }
        }
        (!has_type(&schema, "array") || schema.contains_key("items")).then_some(schema)
    }
}

/// Gathers a schema's keywords with those of its `allOf`. None if two of them disagree.
fn flatten<'a>(schema: &'a Value, keywords: &mut Keywords<'a>) -> Option<()> {
    if *schema == true {
        return Some(());
    }
    for (key, value) in schema.as_object()? {
        if key == "allOf" {
            value.as_array()?.iter().try_for_each(|branch| flatten(branch, keywords))?;
        } else if *keywords.entry(key).or_insert(value) != value
            && key != "description"
            && key != "title"
        {
            return None;
        }
    }
    Some(())
}

fn adds_properties(schema: &Value, declared: &Value) -> bool {
    match schema {
        Value::Array(branches) => branches.iter().any(|branch| adds_properties(branch, declared)),
        Value::Object(keywords) => {
            keywords.iter().any(|(key, value)| match (key.as_str(), value) {
                ("$ref", _) => true,
                ("properties", Value::Object(named)) => {
                    named.keys().any(|name| declared.get(name).is_none())
                }
                _ => adds_properties(value, declared),
            })
        }
        _ => false,
    }
}

fn admits_null(schema: &Map<String, Value>) -> bool {
    let listed = |key: &str| schema.get(key).and_then(Value::as_array);
    match listed("anyOf") {
        Some(branches) => branches.iter().filter_map(Value::as_object).any(admits_null),
        None => {
            has_type(schema, "null")
                && listed("enum").is_none_or(|members| members.contains(&Value::Null))
        }
    }
}

fn implied_type(schema: &Map<String, Value>) -> Option<Value> {
    let Some(members) = schema.get("enum").and_then(Value::as_array) else {
        let implied = [("properties", "object"), ("items", "array")]
            .into_iter()
            .find(|(key, _)| schema.contains_key(*key));
        return implied.map(|(_, kind)| kind.into());
    };
    let kind = |member: &Value| match member {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        _ => "string",
    };
    match Vec::from_iter(members.iter().map(kind).collect::<BTreeSet<_>>())[..] {
        [] => None,
        [only] => Some(only.into()),
        ref several => Some(several.into()),
    }
}
