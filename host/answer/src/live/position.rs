//! Where one value of a live answer stands.

use serde_json::{Value, json};

use crate::{
    Rule, Stage, Terms, Violation, json,
    schema::{Kinds, Node},
    subschemas::Subschemas,
    union::Union,
};

/// Keywords that tie a container's members together, so that none can be judged before all have come.
const ENTANGLING: [&str; 8] = [
    "const",
    "enum",
    "not",
    "if",
    "dependentSchemas",
    "dependencies",
    "unevaluatedProperties",
    "unevaluatedItems",
];

/// Keywords by which the rest of a string may yet make it fail.
const STRING_CONSTRAINTS: [&str; 5] =
    ["maxLength", "pattern", "format", "contentEncoding", "contentMediaType"];

#[derive(Clone)]
pub(super) enum Step {
    Key(String),
    /// Rules see the item at `shown`, a low index that means the same to them, so that the cost
    /// of a call does not grow with the list.
    Item {
        index: usize,
        shown: usize,
    },
}

pub(super) struct Position<'a> {
    pub steps: Vec<Step>,
    pub subschemas: Subschemas<'a>,
}

impl<'a> Position<'a> {
    pub fn member(&self, key: &str) -> Self {
        self.child(Step::Key(key.to_owned()), self.subschemas.member(key))
    }

    pub fn item(&self, index: usize, terms: &Terms) -> Self {
        let in_tuple = self.subschemas.nodes().map(|node| node.prefix_items().count());
        let watched = terms.rules.iter().flat_map(|rule| rule.watches());
        let singled_out = watched.filter_map(|pattern| {
            pattern.split('/').nth(self.steps.len() + 1)?.parse::<usize>().ok()
        });
        let first_ordinary =
            in_tuple.chain(singled_out.map(|index| index.saturating_add(1))).max().unwrap_or(0);
        self.child(
            Step::Item { index, shown: index.min(first_ordinary) },
            self.subschemas.item(index),
        )
    }

    fn child(&self, step: Step, subschemas: Subschemas<'a>) -> Self {
        Self { steps: self.steps.iter().cloned().chain([step]).collect(), subschemas }
    }

    pub fn path(&self) -> String {
        self.pointer(|index, _| index)
    }

    pub fn shown_path(&self) -> String {
        self.pointer(|_, shown| shown)
    }

    fn pointer(&self, pick: fn(usize, usize) -> usize) -> String {
        self.steps.iter().fold(String::new(), |path, step| match step {
            Step::Key(key) => json::join(&path, key),
            Step::Item { index, shown } => format!("{path}/{}", pick(*index, *shown)),
        })
    }

    /// An answer that holds nothing but `value`, at [`Position::shown_path`].
    pub fn skeleton(&self, value: Value) -> Value {
        self.steps.iter().rev().fold(value, |inner, step| match step {
            Step::Key(key) => Value::Object([(key.clone(), inner)].into_iter().collect()),
            Step::Item { shown, .. } => {
                std::iter::repeat_n(json!(null), *shown).chain([inner]).collect()
            }
        })
    }

    /// A violation in the skeleton, at its path in the real answer.
    pub fn relocate(&self, violation: Violation) -> Violation {
        let below = violation.path.strip_prefix(&self.shown_path()).unwrap_or("");
        Violation { path: self.path() + below, ..violation }
    }

    /// The check rules that must see this value, or a part of it, before it leaves.
    pub fn watchers<'t>(&self, terms: &'t Terms, releasing: bool) -> Vec<&'t dyn Rule> {
        let mut rules = if releasing { terms.rules_for(Stage::Check) } else { Vec::new() };
        rules.retain(|rule| rule.watches().iter().any(|pattern| self.leads_to(pattern)));
        rules
    }

    fn leads_to(&self, pattern: &str) -> bool {
        json::segments(pattern).zip(&self.steps).all(|(segment, step)| match step {
            _ if segment == "*" => true,
            Step::Key(key) => segment == *key,
            Step::Item { index, .. } => segment.parse() == Ok(*index),
        })
    }

    /// Whether any string that begins with `start` is valid here, and leaves as it is.
    pub fn accepts_any_string_from(&self, start: &str, terms: &Terms) -> bool {
        let is_free = |node: Node<'_>| {
            let least = node.get("minLength").and_then(Value::as_f64).unwrap_or_default();
            STRING_CONSTRAINTS.iter().all(|keyword| node.get(keyword).is_none())
                && least <= start.chars().count() as f64
        };
        self.watchers(terms, true).is_empty()
            && self.enter(&json!(""), terms, true).is_some_and(|all| all.nodes().all(is_free))
    }

    /// The subschemas of a container here, with its unions settled, if its members can be judged one by one.
    pub fn enter(
        &self,
        container: &Value,
        terms: &Terms,
        releasing: bool,
    ) -> Option<Subschemas<'a>> {
        let is_watched_whole = |pattern: &String| {
            self.leads_to(pattern) && json::segments(pattern).count() <= self.steps.len()
        };
        let mut can_enter = self.subschemas.kinds().admits(container)
            && !self
                .watchers(terms, releasing)
                .iter()
                .any(|rule| rule.watches().iter().any(is_watched_whole));
        let mut subschemas = self.subschemas.clone();
        subschemas.grow(|node| {
            can_enter &=
                !node.is_opaque() && ENTANGLING.iter().all(|keyword| node.get(keyword).is_none());
            let settled: Vec<_> =
                Union::all_of(node).map(|union| only_branch(union, Kinds::of(container))).collect();
            can_enter &= settled.iter().all(Option::is_some);
            settled.into_iter().flatten()
        });
        can_enter.then_some(subschemas)
    }
}

fn only_branch(union: Union<'_>, kind: Kinds) -> Option<Node<'_>> {
    let mut branches = union.branches().filter(|branch| branch.kinds().has(kind));
    branches.next().filter(|_| branches.next().is_none())
}
