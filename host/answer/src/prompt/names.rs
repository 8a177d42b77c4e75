//! Which subschemas are written out once, under a name. That keeps the prompt linear in the schema.

use std::collections::{HashMap, HashSet, VecDeque};

use super::shape::subschemas;
use crate::schema::Node;

/// A schema without subschemas is repeated where it is used, if its JSON is no longer than this.
const SHORT_BYTES: usize = 240;
const NAME_CHARS: usize = 40;

#[derive(Default)]
pub(super) struct Names<'a> {
    shared: HashSet<Node<'a>>,
    /// A definition of the second document, and the same one in the first.
    twins: HashMap<Node<'a>, Node<'a>>,
    given: HashMap<Node<'a>, String>,
    taken: HashSet<String>,
    unwritten: VecDeque<Node<'a>>,
}

impl<'a> Names<'a> {
    pub fn new(roots: &[Node<'a>]) -> Self {
        let mut names = Self::default();
        let mut first = HashMap::new();
        for (index, &root) in roots.iter().enumerate() {
            let (uses, targets) = uses(root);
            let shared = uses.into_iter().filter(|&(node, uses)| uses > 1 && !is_short(node));
            names.shared.extend(shared.map(|(node, _)| node));
            if index == 0 {
                first = targets.into_iter().map(|target| (target.pointer(), target)).collect();
                continue;
            }
            // Equal text means the same only if all that it refers to is equal too.
            let twin = |target: Node<'a>| {
                first.get(target.pointer()).filter(|twin| twin.json() == target.json())
            };
            let twins: Option<Vec<_>> =
                targets.into_iter().map(|target| Some((target, *twin(target)?))).collect();
            names.twins.extend(twins.into_iter().flatten());
        }
        names
    }

    /// Whether it goes by name. Where the outline is already `deep`, all that has subschemas does.
    pub fn is_named(&self, node: Node<'a>, deep: bool) -> bool {
        self.shared.contains(&node) || (deep && subschemas(node).next().is_some())
    }

    /// The name of a subschema, which [`Names::next_unwritten`] will then yield once.
    pub fn name(&mut self, node: Node<'a>) -> &str {
        let node = self.twins.get(&node).copied().unwrap_or(node);
        self.given.entry(node).or_insert_with(|| {
            self.unwritten.push_back(node);
            let mut name = stem(node);
            while !self.taken.insert(name.clone()) {
                name = format!("{name}_{}", self.taken.len());
            }
            name
        })
    }

    pub fn next_unwritten(&mut self) -> Option<Node<'a>> {
        self.unwritten.pop_front()
    }
}

/// In how many places each subschema applies, and those that a reference names.
fn uses(root: Node<'_>) -> (HashMap<Node<'_>, usize>, HashSet<Node<'_>>) {
    let (mut uses, mut targets) = (HashMap::new(), HashSet::new());
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        let count = uses.entry(node).or_insert(0);
        *count += 1;
        if *count == 1 {
            targets.extend(node.target());
            pending.extend(subschemas(node));
        }
    }
    (uses, targets)
}

fn is_short(node: Node<'_>) -> bool {
    subschemas(node).next().is_none() && node.json().to_string().len() <= SHORT_BYTES
}

/// One capitalised word, so that it differs from every JSON type.
fn stem(node: Node<'_>) -> String {
    let key = node.pointer().rsplit('/').next().filter(|key| key.starts_with(char::is_alphabetic));
    let source = key.or_else(|| node.json().get("title")?.as_str()).unwrap_or("Value");
    let mut letters =
        source.chars().filter(|letter| letter.is_alphanumeric() || *letter == '_').take(NAME_CHARS);
    letters.next().unwrap_or('V').to_uppercase().chain(letters).collect()
}
