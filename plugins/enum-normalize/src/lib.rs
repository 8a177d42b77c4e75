//! Maps a misspelt value to the one enum member that it can stand for.

mod fold;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use shapegate_plugin::{Document, Findings, edit, rule, schemas_at, violations};

use fold::fold;

rule!(include_str!("../describe.json"), evaluate);

#[derive(Deserialize)]
struct Settings {
    #[serde(default)]
    aliases: BTreeMap<String, String>,
}

fn evaluate(answer: Document, settings: Settings) -> Findings {
    let failed =
        violations().into_iter().filter(|violation| matches!(&*violation.code, "enum" | "const"));
    let mut paths: Vec<String> = failed.map(|violation| violation.path).collect();
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    paths.sort_unstable();

    let aliases: Vec<_> =
        settings.aliases.iter().map(|(alias, member)| (fold(alias), member)).collect();
    let mut enums: Vec<Enum> = Vec::new();
    let mut edits = Vec::new();
    for (path, value) in answer.pick(&paths)? {
        let Some(value) = string(value) else { continue };
        // The items of a list share their schemas, which are read once.
        let schemas = schemas_at(&path);
        let known = enums.iter().rposition(|known| known.schemas == schemas).unwrap_or_else(|| {
            enums.push(Enum::new(schemas));
            enums.len() - 1
        });
        if let Some((code, member)) =
            enums[known].resolve(&value, settings.aliases.get(&value), &aliases)
        {
            edits.push(edit(path, code, member));
        }
    }
    Ok(edits)
}

/// The strings that some subschemas name as members.
struct Enum {
    schemas: Vec<String>,
    /// Each folded, then as written.
    members: Vec<(String, String)>,
}

impl Enum {
    fn new(schemas: Vec<String>) -> Self {
        // A boolean schema does not read as one, and has no members.
        let subschemas =
            schemas.iter().filter_map(|schema| serde_json::from_str::<Subschema>(schema).ok());
        let members = subschemas.flat_map(|schema| schema.r#enum.into_iter().chain(schema.r#const));
        let members = members.filter_map(string).map(|member| (fold(&member), member)).collect();
        Self { schemas, members }
    }

    fn has(&self, value: &str) -> bool {
        self.members.iter().any(|(_, member)| member == value)
    }

    /// The code of the change, and the one member that `value` stands for.
    fn resolve<'a>(
        &'a self,
        value: &str,
        exact_alias: Option<&'a String>,
        aliases: &[(String, &'a String)],
    ) -> Option<(&'static str, &'a String)> {
        if self.has(value) {
            return None;
        }
        if let Some(member) = exact_alias.filter(|member| self.has(member)) {
            return Some(("enum-alias", member));
        }
        let folded = fold(value);
        let spelt = self
            .members
            .iter()
            .filter(|(key, _)| *key == folded)
            .map(|(_, member)| ("enum-case", member));
        let aliased = aliases.iter().filter(|(key, member)| *key == folded && self.has(member));
        let mut candidates = spelt.chain(aliased.map(|&(_, member)| ("enum-alias", member)));
        let first = candidates.next()?;
        candidates.all(|other| other.1 == first.1).then_some(first)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Subschema<'a> {
    r#enum: Vec<&'a RawValue>,
    r#const: Option<&'a RawValue>,
}

fn string(value: &RawValue) -> Option<String> {
    serde_json::from_str(value.get()).ok()
}
