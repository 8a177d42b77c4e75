//! Advice on schemas that models fill badly.

use std::collections::{HashSet, VecDeque};

use indexmap::IndexMap;
use serde::Serialize;

use crate::{
    Schema, json,
    prompt::shape::{Shape, unions},
    schema::{Kinds, Node},
};

const DEEPEST: usize = 5;
const MOST_REQUIRED: usize = 20;
/// No answer is nested deeper by default, and paths would grow without bound.
const WALK_DEPTH: usize = 100;
const ENUM_NAMES: [&str; 10] = [
    "status",
    "category",
    "type",
    "kind",
    "sentiment",
    "priority",
    "severity",
    "level",
    "mode",
    "intent",
];

const OPENAI: &str = "OpenAI's strict mode";
const ANTHROPIC: &str = "Anthropic";
const GEMINI: &str = "Gemini";
const LLAMA: &str = "llama.cpp";
const VLLM: &str = "vLLM's xgrammar";

/// Keywords, and the providers whose native field refuses or ignores them.
const UNENFORCED: [(&[&str], &[&str]); 9] = [
    (&["minimum", "maximum", "minItems", "maxItems"], &[ANTHROPIC]),
    (&["exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength"], &[ANTHROPIC, GEMINI]),
    (&["multipleOf"], &[ANTHROPIC, GEMINI, VLLM]),
    (&["pattern"], &[GEMINI]),
    (&["oneOf"], &[OPENAI, ANTHROPIC]),
    (&["uniqueItems", "contains"], &[OPENAI, ANTHROPIC, GEMINI, LLAMA, VLLM]),
    (&["not", "if", "patternProperties"], &[OPENAI, ANTHROPIC, GEMINI, LLAMA]),
    (
        &[
            "minProperties",
            "maxProperties",
            "propertyNames",
            "dependentRequired",
            "dependentSchemas",
        ],
        &[OPENAI, GEMINI],
    ),
    (&["prefixItems"], &[OPENAI]),
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Advice {
    /// A JSON Pointer into the answer, with `*` for items and undeclared keys.
    pub path: String,
    /// `deep-nesting`, `many-required`, `free-string`, `open-object` or `ignored-keyword`.
    pub code: &'static str,
    pub message: String,
}

/// What would make the schema easier to fill. A subschema that is used in several places is
/// advised on at the shallowest, and an ignored keyword at the first.
pub fn advise(schema: &Schema) -> Vec<Advice> {
    let mut advice = Vec::new();
    let mut ignored = IndexMap::<_, (String, usize)>::new();
    let mut seen = HashSet::new();
    let mut pending =
        VecDeque::from([Spot { nodes: schema.roots().collect(), path: String::new(), depth: 0 }]);
    while let Some(spot) = pending.pop_front() {
        let shape = Shape::opening(&spot.nodes, |node| seen.insert(node.id()));
        for keyword in shape.nodes().flat_map(unenforced) {
            ignored.entry(keyword).or_insert_with(|| (spot.path.clone(), 0)).1 += 1;
        }
        // A part that was seen elsewhere may be what closes the object or lists the values.
        if shape.named.is_empty() {
            let found = remarks(&shape, &spot).into_iter();
            advice.extend(found.map(|(code, message)| Advice {
                path: spot.path.clone(),
                code,
                message,
            }));
        }
        if spot.depth < WALK_DEPTH {
            pending.extend(spot.next(&shape));
        }
    }
    advice.extend(ignored.into_iter().map(|((keyword, providers), (path, places))| {
        let more = if places > 1 { format!(" (used in {places} places)") } else { String::new() };
        let message = format!(
            "`{keyword}`{more} is not enforced natively by {}; there it rests on the prompt and on re-asks",
            providers.join(", ")
        );
        Advice { path, code: "ignored-keyword", message }
    }));
    let mut given = HashSet::new();
    advice.retain(|advice| given.insert((advice.path.clone(), advice.message.clone())));
    advice
}

/// A value in the answer, and what governs it.
struct Spot<'a> {
    nodes: Vec<Node<'a>>,
    path: String,
    /// How many objects and arrays hold it.
    depth: usize,
}

impl<'a> Spot<'a> {
    /// The values in it, and the branches that it may take.
    fn next(&self, shape: &Shape<'a>) -> Vec<Self> {
        let inner = |key: &str, nodes| Self {
            nodes,
            path: json::join(&self.path, key),
            depth: self.depth + 1,
        };
        let mut next: Vec<_> =
            shape.fields().into_iter().map(|(name, field)| inner(name, field.nodes)).collect();
        for node in shape.nodes() {
            let others = node
                .named("patternProperties")
                .map(|(_, node)| node)
                .chain(node.child("additionalProperties"));
            next.extend(
                others
                    .chain(node.prefix_items())
                    .chain(node.other_items())
                    .map(|node| inner("*", vec![node])),
            );
            let branches = unions(node).flat_map(|(_, branches)| branches);
            next.extend(branches.map(|branch| Self {
                nodes: vec![branch],
                path: self.path.clone(),
                depth: self.depth,
            }));
        }
        next
    }
}

fn remarks(shape: &Shape<'_>, spot: &Spot<'_>) -> Vec<(&'static str, String)> {
    let types = shape.types().unwrap_or_default();
    let fields = shape.fields();
    let mut remarks = Vec::new();

    if spot.depth == DEEPEST && (types.contains(&"object") || types.contains(&"array")) {
        let message = format!(
            "it is nested more than {DEEPEST} deep, where models lose their place; flatten it"
        );
        remarks.push(("deep-nesting", message));
    }
    let required = fields.values().filter(|field| field.required).count();
    if required > MOST_REQUIRED {
        let message = format!(
            "{required} fields are required, and a model invents what its input lacks; let some be null, or split the task"
        );
        remarks.push(("many-required", message));
    }
    let is_free = !["enum", "const", "pattern", "format", "anyOf", "oneOf"]
        .iter()
        .any(|keyword| shape.has(keyword));
    if types.contains(&"string") && is_free && looks_like_enum(shape, &spot.path) {
        remarks.push((
            "free-string",
            "it takes any string but looks like a choice; list the values in `enum`".to_owned(),
        ));
    }
    let bounding = [
        "additionalProperties",
        "unevaluatedProperties",
        "propertyNames",
        "patternProperties",
        "anyOf",
        "oneOf",
    ];
    let is_open =
        bounding.iter().flat_map(|keyword| shape.values(keyword)).all(|value| *value == true);
    if types.contains(&"object") && is_open {
        let message = if fields.is_empty() {
            "it declares no fields, so the model must make them up; add `properties`"
        } else {
            "it takes undeclared keys, so a misspelt or invented field passes; set `additionalProperties` to false"
        };
        remarks.push(("open-object", message.to_owned()));
    }
    remarks
}

/// Its name is that of a choice, or its description lists values.
fn looks_like_enum(shape: &Shape<'_>, path: &str) -> bool {
    let name = path.rsplit(['/', '_', '-']).next().unwrap_or_default().to_lowercase();
    ENUM_NAMES.contains(&name.as_str())
        || shape.annotations("description").any(|text| {
            let text = text.to_lowercase();
            let is_list = text.contains(',') || text.contains(" or ");
            let quotes =
                ['"', '\'', '`'].map(|quote| text.matches(quote).count()).into_iter().max();
            let is_open_ended =
                ["e.g.", "for example", "such as", "etc"].iter().any(|words| text.contains(words));
            !is_open_ended
                && (text.contains(" | ")
                    || (is_list && (text.contains("one of") || quotes >= Some(4))))
        })
}

fn unenforced(node: Node<'_>) -> Vec<(&'static str, Vec<&'static str>)> {
    let mut found = Vec::new();
    for (keywords, providers) in UNENFORCED {
        for &keyword in keywords {
            let is_idle = |value: &serde_json::Value| {
                *value == false || (keyword == "minItems" && value.as_u64() <= Some(1))
            };
            if node.get(keyword).is_none_or(is_idle) {
                continue;
            }
            // llama.cpp's grammar bounds integers only.
            let is_bound = keyword.ends_with("imum") && node.kinds().has(Kinds::FRACTION);
            found.push((
                keyword,
                providers.iter().copied().chain(is_bound.then_some(LLAMA)).collect(),
            ));
        }
    }
    found
}
