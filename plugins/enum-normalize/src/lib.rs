//! Maps a misspelt value to the one enum member that it can stand for.

mod fold;
mod places;
mod symbol;

use std::{collections::BTreeMap, rc::Rc};

use serde::Deserialize;
use serde_json::value::RawValue;
use shapegate_plugin::{Document, Findings, edit, rule, schemas_at, violations};

use fold::{fold, usual_width};
use places::Places;

rule!(include_str!("../describe.json"), evaluate);

/// Up to this many faults, it is cheapest to ask for the schemas of each.
const FEW_FAULTS: usize = 4;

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

    let (mut enums, mut places) = (Enums::new(&settings), Places::default());
    let mut edits = Vec::new();
    for (path, value) in answer.pick(&paths)? {
        let Some(value) = string(value) else { continue };
        // A place has the members of all its values, so only a choice among them needs the value's own.
        let place = if paths.len() > FEW_FAULTS { places.of(&path) } else { path.clone() };
        let mut known = enums.at(place);
        if known.is_contested(&value) {
            known = enums.at(path.clone());
        }
        if let Some((code, member)) = known.resolve(&value) {
            edits.push(edit(path, code, member));
        }
    }
    Ok(edits)
}

/// Reads each enum once.
struct Enums<'a> {
    settings: &'a Settings,
    by_path: BTreeMap<String, Rc<Enum>>,
    by_schemas: BTreeMap<Vec<String>, Rc<Enum>>,
}

impl<'a> Enums<'a> {
    fn new(settings: &'a Settings) -> Self {
        Self { settings, by_path: BTreeMap::new(), by_schemas: BTreeMap::new() }
    }

    fn at(&mut self, path: String) -> Rc<Enum> {
        let read = |schemas: &Vec<String>| Rc::new(Enum::new(schemas, self.settings));
        let find = |path: &String| {
            self.by_schemas.entry(schemas_at(path)).or_insert_with_key(read).clone()
        };
        self.by_path.entry(path).or_insert_with_key(find).clone()
    }
}

/// The strings that some subschemas name as members, and their aliases.
struct Enum {
    /// By their folded form.
    spellings: BTreeMap<String, Vec<Spelling>>,
}

struct Spelling {
    text: String,
    /// The member, if `text` is an alias.
    alias_of: Option<String>,
}

impl Spelling {
    fn member(&self) -> &String {
        self.alias_of.as_ref().unwrap_or(&self.text)
    }
}

impl Enum {
    fn new(schemas: &[String], settings: &Settings) -> Self {
        // A boolean schema does not read as one, and has no members.
        let subschemas =
            schemas.iter().filter_map(|schema| serde_json::from_str::<Subschema>(schema).ok());
        let members = subschemas.flat_map(|schema| schema.r#enum.into_iter().chain(schema.r#const));
        let mut known = Self { spellings: BTreeMap::new() };
        for text in members.filter_map(string) {
            known.add(Spelling { text, alias_of: None });
        }
        for (alias, member) in &settings.aliases {
            if known.alike(member).iter().any(|it| it.alias_of.is_none() && it.text == *member) {
                known.add(Spelling { text: alias.clone(), alias_of: Some(member.clone()) });
            }
        }
        known
    }

    fn add(&mut self, spelling: Spelling) {
        self.spellings.entry(fold(&spelling.text)).or_default().push(spelling);
    }

    fn alike(&self, value: &str) -> &[Spelling] {
        self.spellings.get(&fold(value)).map_or(&[], Vec::as_slice)
    }

    fn is_contested(&self, value: &str) -> bool {
        self.alike(value).windows(2).any(|pair| pair[0].member() != pair[1].member())
    }

    /// Whether the case of a first letter changes that other members show to be a prefix, as
    /// `kerg` does for `Merg`.
    fn changes_prefix(&self, given: &str, known: &str) -> bool {
        let Some(unit) = known.strip_prefix(['m', 'M', 'p', 'P']) else { return false };
        let is_member = |prefix: &&str| !self.alike(&[prefix, unit].concat()).is_empty();
        given.get(..1) != known.get(..1) && ["", "k", "g", "n", "u", "µ", "μ"].iter().any(is_member)
    }

    /// The code of the change, and the one member that `value` stands for.
    fn resolve(&self, value: &str) -> Option<(&'static str, &String)> {
        let alike = self.alike(value);
        let usual = |text: &str| String::from_iter(usual_width(text.trim()));
        let is_safe = |it: &&Spelling| {
            let (given, known) = (usual(value), usual(&it.text));
            !symbol::may_differ(&given, &known) && !self.changes_prefix(&given, &known)
        };
        let spelling = (alike.iter().find(|it| it.text == value))
            .or_else(|| alike.iter().find(is_safe).filter(|_| !self.is_contested(value)))?;
        let code = if spelling.alias_of.is_some() { "enum-alias" } else { "enum-case" };
        (spelling.member() != value).then_some((code, spelling.member()))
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
