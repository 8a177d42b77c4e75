//! Which branch of a union a value was meant for.

use std::{cmp::Reverse, collections::HashMap};

use indexmap::IndexSet;
use serde_json::Value;

use crate::{
    budget, json,
    schema::{Kinds, Node},
    subschemas::Subschemas,
};

/// How many unions within a union are looked into when its branches are ranked.
const NESTING: usize = 3;

#[derive(Clone, Copy)]
pub(crate) struct Union<'a> {
    node: Node<'a>,
    /// `anyOf` or `oneOf`.
    pub keyword: &'static str,
}

/// The plain signs that a value was meant for a branch. Greater is likelier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Signs {
    has_kind: bool,
    wrong_tags: Reverse<usize>,
    right_tags: usize,
}

/// How near a value is to a branch. Greater is nearer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Nearness {
    wrong_keys: Reverse<usize>,
    wrong_values: Reverse<usize>,
    known_keys: usize,
}

impl<'a> Union<'a> {
    pub fn all_of(node: Node<'a>) -> impl Iterator<Item = Self> {
        ["anyOf", "oneOf"]
            .into_iter()
            .filter(move |name| node.get(name).is_some())
            .map(move |keyword| Self { node, keyword })
    }

    pub fn branches(self) -> impl Iterator<Item = Node<'a>> {
        self.node.list(self.keyword)
    }

    /// How many branches accept `value`, counted up to two.
    pub fn matches(self, value: &Value) -> usize {
        self.branches().filter(|branch| branch.accepts(value)).take(2).count()
    }

    pub fn kinds(self) -> Kinds {
        self.branches().fold(Kinds::NONE, |kinds, branch| kinds | branch.kinds())
    }

    /// The branches that the value's type and its tags leave. A tag is a member with one allowed value,
    /// and counts in any letter case.
    pub fn likely(self, value: &Value) -> Vec<Node<'a>> {
        let branches: IndexSet<_> = self.branches().map(Node::resolved).collect();
        let members = folded(value);
        best(branches, |branch| {
            best_within(&Subschemas::new([branch]), NESTING, &|subschemas| {
                signs(subschemas, value, &members)
            })
        })
    }

    /// Of the likely branches, those that the fewest changes would meet.
    pub fn nearest(self, value: &Value) -> Vec<Node<'a>> {
        let likely = self.likely(value);
        if likely.len() == 1 {
            return likely;
        }
        let members = folded(value);
        best(likely, |branch| {
            best_within(&Subschemas::new([branch]), NESTING, &|subschemas| {
                nearness(subschemas, value, &members)
            })
        })
    }

    /// A key that is a tag of every branch of the value's type, and whose value suits none of them,
    /// with the values that would.
    pub fn unknown_tag(self, value: &'a Value) -> Option<(&'a str, Vec<&'a Value>)> {
        let admitted = self.branches().filter(|branch| branch.kinds().admits(value));
        let places: Vec<_> = admitted.map(|branch| Subschemas::new([branch])).collect();
        value.as_object().filter(|_| places.len() > 1)?.iter().find_map(|(key, given)| {
            let mut allowed = Vec::new();
            for subschemas in &places {
                allowed.extend(
                    subschemas.member(key).choices().filter(|choices| !suits(choices, given))?,
                );
            }
            Some((key.as_str(), allowed))
        })
    }
}

fn best<'a, Rank: Ord + Copy>(
    nodes: impl IntoIterator<Item = Node<'a>>,
    rank: impl Fn(Node<'a>) -> Rank,
) -> Vec<Node<'a>> {
    let ranked: Vec<_> = nodes.into_iter().map(|node| (rank(node), node)).collect();
    let top = ranked.iter().map(|(rank, _)| *rank).max();
    ranked.into_iter().filter(|(rank, _)| Some(*rank) == top).map(|(_, node)| node).collect()
}

/// The rank of `subschemas` with the best choice in each of its first `levels` unions.
fn best_within<Rank: Ord>(
    subschemas: &Subschemas<'_>,
    levels: usize,
    rank: &dyn Fn(&Subschemas<'_>) -> Rank,
) -> Rank {
    let inner = subschemas
        .unions()
        .nth(NESTING - levels)
        .filter(|_| levels > 0)
        .into_iter()
        .flat_map(Union::branches);
    inner
        .map(|branch| best_within(&subschemas.with(branch), levels - 1, rank))
        .max()
        .unwrap_or_else(|| rank(subschemas))
}

fn folded(value: &Value) -> HashMap<String, &Value> {
    value.as_object().into_iter().flatten().map(|(key, member)| (json::fold(key), member)).collect()
}

/// Whether `given` is one of `choices`, or a spelling of one that may yet be mended.
fn suits(choices: &[Value], given: &Value) -> bool {
    let spelling = |value: &Value| match value {
        Value::String(text) => Some(json::fold(text.trim())),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    };
    let given_spelling = spelling(given);
    choices.iter().any(|choice| {
        json::same(choice, given) || given_spelling.is_some() && spelling(choice) == given_spelling
    })
}

fn signs(subschemas: &Subschemas<'_>, value: &Value, members: &HashMap<String, &Value>) -> Signs {
    let (mut right_tags, mut wrong_tags) = (0, 0);
    if value.is_object() {
        for (key, property) in subschemas.nodes().flat_map(|node| node.named("properties")) {
            if let Some(tag @ [_]) = Subschemas::new([property]).choices()
                && let Some(given) =
                    value.get(key).or_else(|| members.get(&json::fold(key)).copied())
            {
                *if suits(tag, given) { &mut right_tags } else { &mut wrong_tags } += 1;
            }
        }
    }
    Signs {
        has_kind: subschemas.kinds().admits(value),
        wrong_tags: Reverse(wrong_tags),
        right_tags,
    }
}

fn nearness(
    subschemas: &Subschemas<'_>,
    value: &Value,
    members: &HashMap<String, &Value>,
) -> Nearness {
    let (mut wrong_keys, mut wrong_values, mut known_keys) = (0, 0, 0);
    let is_wrong = |subschemas: &Subschemas<'_>, given: &Value| {
        !subschemas.accepts(given)
            && !subschemas.choices().is_some_and(|choices| suits(choices, given))
    };
    match value {
        Value::Object(given) => {
            wrong_keys =
                subschemas.required().filter(|key| !members.contains_key(&json::fold(key))).count();
            let declared: IndexSet<_> = subschemas.keys().map(json::fold).collect();
            for (key, member) in given {
                let is_known = declared.contains(&json::fold(key));
                known_keys += usize::from(is_known);
                match subschemas.forbids(key) {
                    true => wrong_keys += usize::from(!is_known),
                    false => wrong_values += usize::from(is_wrong(&subschemas.member(key), member)),
                }
            }
        }
        Value::Array(items) => {
            wrong_values = items
                .iter()
                .enumerate()
                .filter(|(index, item)| is_wrong(&subschemas.item(*index), item))
                .count();
        }
        scalar => wrong_values = usize::from(is_wrong(subschemas, scalar)),
    }
    budget::spend(16);
    Nearness { wrong_keys: Reverse(wrong_keys), wrong_values: Reverse(wrong_values), known_keys }
}
