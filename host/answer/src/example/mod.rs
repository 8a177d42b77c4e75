//! An answer that meets a schema. Values are proposed from its keywords, and each is verified.

mod container;
mod number;
mod string;

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::{
    Schema,
    prompt::shape::{Shape, unions},
    schema::Node,
};

const TIME: Duration = Duration::from_secs(2);
/// How many values may be made, with those that are discarded.
const VALUES: usize = 50_000;
/// After this many values, only what the schema demands is made.
const AMPLE_VALUES: usize = 500;
/// How many values and choices of a branch may be open at once.
const FRAMES: usize = 150;
/// How many values are tried in one place.
const TRIES: usize = 64;

/// An answer that meets the schema, or why none could be made.
pub fn example(schema: &Schema) -> Result<Value, String> {
    let roots: Vec<_> = schema.roots().collect();
    let mut search = Search {
        deadline: Instant::now() + TIME,
        made: 0,
        containers: 0,
        ancestors: Vec::new(),
        stuck: None,
    };
    search.value(&roots, Wish { nth: 0, room: None }).ok_or_else(|| match search.stuck {
        Some(path) if !search.is_spent() => {
            format!("no value was found that meets the schema at {path:?}")
        }
        _ => format!("no example was found within {VALUES} values and {} s", TIME.as_secs()),
    })
}

/// Which of the values that meet a schema is wanted.
#[derive(Clone, Copy)]
struct Wish {
    /// Another number gives another value, where there is one.
    nth: usize,
    /// Only what the schema demands, nested no deeper than this. Without it, optional parts are shown too.
    room: Option<usize>,
}

struct Search<'a> {
    deadline: Instant,
    made: usize,
    containers: usize,
    ancestors: Vec<Node<'a>>,
    /// The innermost subschema in the failure that is being passed up.
    stuck: Option<&'a str>,
}

impl<'a> Search<'a> {
    fn is_spent(&self) -> bool {
        self.made > VALUES || Instant::now() > self.deadline
    }

    /// A value that meets all of `nodes`.
    fn value(&mut self, nodes: &[Node<'a>], wish: Wish) -> Option<Value> {
        let Some(&subschemas) = nodes.first() else { return self.choose(nodes, 0, wish) };
        let recurs = self.ancestors.contains(&subschemas);
        self.ancestors.push(subschemas);
        let value = if wish.room.is_none() && (recurs || self.made > AMPLE_VALUES) {
            // The shallowest value is what ends a recursion.
            let mut rooms = [0, 1, 2, 4, 8, 16, 64].into_iter();
            rooms.find_map(|room| self.choose(nodes, 0, Wish { room: Some(room), ..wish }))
        } else {
            self.choose(nodes, 0, wish)
        };
        self.ancestors.pop();
        self.stuck = if value.is_some() { None } else { self.stuck.or(Some(subschemas.pointer())) };
        value
    }

    /// `nodes` already holds a branch of each of its first `chosen` choices.
    fn choose(&mut self, nodes: &[Node<'a>], chosen: usize, wish: Wish) -> Option<Value> {
        self.made += 1;
        if self.is_spent() || self.containers >= FRAMES {
            return None;
        }
        let shape = Shape::of(nodes);
        self.containers += 1;
        let value = match shape.nodes().flat_map(choices).nth(chosen) {
            Some(branches) => rotated(&branches, wish.nth)
                .find_map(|branch| self.choose(&[nodes, branch].concat(), chosen + 1, wish)),
            None => self.make(nodes, &shape, wish),
        };
        self.containers -= 1;
        value.or_else(|| self.first_met(nodes, [Value::Null]))
    }

    fn make(&mut self, nodes: &[Node<'a>], shape: &Shape<'a>, wish: Wish) -> Option<Value> {
        if let Some(members) = shape.nodes().find_map(Node::choices) {
            return self.first_met(nodes, rotated(members, wish.nth).cloned());
        }
        let tries = || wish.nth..wish.nth + TRIES;
        let examples = shape.values("examples").filter_map(Value::as_array).flatten();
        self.first_met(nodes, examples.skip(wish.nth).cloned()).or_else(|| {
            rotated(&types(shape), wish.nth).find_map(|&name| match name {
                "object" => self.container(nodes, shape, wish, Self::object),
                "array" => self.container(nodes, shape, wish, Self::array),
                "string" => {
                    self.first_met(nodes, tries().flat_map(|nth| string::proposals(shape, nth)))
                }
                "boolean" => self
                    .first_met(nodes, rotated(&[true, false], wish.nth).map(|&flag| flag.into())),
                _ => self.first_met(
                    nodes,
                    tries().flat_map(|nth| number::proposals(shape, name == "integer", nth)),
                ),
            })
        })
    }

    fn first_met(
        &self,
        nodes: &[Node<'a>],
        proposals: impl IntoIterator<Item = Value>,
    ) -> Option<Value> {
        let mut proposals = proposals.into_iter().take_while(|_| !self.is_spent());
        proposals.find(|value| nodes.iter().all(|node| node.is_met_by(value)))
    }
}

/// Wherever a subschema leaves a choice, what each way adds.
fn choices(node: Node<'_>) -> Vec<Vec<Vec<Node<'_>>>> {
    let unions =
        unions(node).map(|(_, branches)| branches.into_iter().map(|branch| vec![branch]).collect());
    let conditional = node.child("if").map(|condition| {
        vec![
            [condition].into_iter().chain(node.child("then")).collect(),
            Vec::from_iter(node.child("else")),
        ]
    });
    let dependent = node.dependents().map(|(_, dependent)| vec![vec![dependent], Vec::new()]);
    unions.chain(conditional).chain(dependent).collect()
}

/// The types to try before null. If the schema names none, those that its keywords speak of come first.
fn types<'a>(shape: &Shape<'a>) -> Vec<&'a str> {
    let mut types = shape.types().unwrap_or_else(|| {
        let mut types = vec!["string", "number", "boolean", "object", "array"];
        let hints = [
            ("minimum", "number"),
            ("maximum", "number"),
            ("items", "array"),
            ("prefixItems", "array"),
        ];
        let mut hints = [("properties", "object"), ("required", "object")].into_iter().chain(hints);
        let hinted = hints.find(|(keyword, _)| shape.has(keyword)).map(|(_, name)| name);
        types.sort_by_key(|&name| Some(name) != hinted);
        types
    });
    types.retain(|name| *name != "null");
    types
}

fn rotated<T>(items: &[T], by: usize) -> impl Iterator<Item = &T> {
    items.iter().cycle().skip(by % items.len().max(1)).take(items.len())
}
