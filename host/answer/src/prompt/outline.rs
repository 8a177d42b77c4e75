//! A schema as the outline of its answer: JSON's own layout, with a note in the place of each value.

use indexmap::{IndexMap, IndexSet};

use super::{
    constraints::{constraints, quoted, range},
    names::Names,
    shape::{Field, Part, Shape, count, is_closed, unions},
};
use crate::schema::{Kinds, Node};

/// Anything deeper is written out under a name, so that indentation and recursion stay bounded.
const DEPTH: usize = 10;
const OTHER_FIELDS: &str = "each other field";

/// What is said of one value.
#[derive(Default)]
pub(super) struct Entry {
    /// Its type and constraints, if it has any.
    pub summary: String,
    pub description: String,
    /// It has no fields but those that are listed.
    pub closed: bool,
    /// The lines between its braces.
    pub fields: Vec<String>,
    /// The lines between its brackets.
    pub items: Vec<String>,
    /// The lines on its branches and conditions.
    pub conditions: Vec<String>,
}

impl Entry {
    pub fn has_body(&self) -> bool {
        [&self.fields, &self.items, &self.conditions].iter().any(|lines| !lines.is_empty())
    }

    /// `presence` is `(required)`, `(optional)` or nothing.
    pub fn lines(&self, label: &str, presence: &str) -> Vec<String> {
        let summary =
            if self.summary.is_empty() && !self.has_body() { "any value" } else { &self.summary };
        let note = words([
            summary,
            if self.closed { "[no other fields]" } else { "" },
            presence,
            &self.description,
        ]);
        let (open, close, implied) = match (self.fields.is_empty(), self.items.is_empty()) {
            (false, _) => ("{", "}", "object"),
            (true, false) => ("[", "]", "array"),
            (true, true) => ("", "", ""),
        };
        let note =
            if note.is_empty() || note == implied { String::new() } else { format!("<{note}>") };

        let indented = |line: &String| format!("  {line}");
        let mut lines = vec![words([label, open, &note])];
        lines.extend(self.fields.iter().chain(&self.items).map(indented));
        lines.push(close.to_owned());
        lines.extend(self.conditions.iter().map(indented));
        lines.retain(|line| !line.is_empty());
        lines
    }
}

pub(super) struct Outline<'a> {
    names: Names<'a>,
    /// Some value may be null.
    pub has_null: bool,
}

impl<'a> Outline<'a> {
    pub fn new(roots: &[Node<'a>]) -> Self {
        Self { names: Names::new(roots), has_null: false }
    }

    /// `key` is the name of the field that it describes, if any.
    pub fn entry(&mut self, nodes: &[Node<'a>], key: &str, depth: usize) -> Entry {
        let shape = Shape::opening(nodes, |node| !self.names.is_named(node, depth >= DEPTH));
        self.describe(&shape, key, depth + 1)
    }

    /// Writes out a name that has been used and not yet explained.
    pub fn next_definition(&mut self) -> Option<Vec<String>> {
        let named = self.names.next_unwritten()?;
        let name = self.names.name(named).to_owned();
        let shape =
            Shape::opening(&[named], |node| node == named || !self.names.is_named(node, false));
        Some(self.describe(&shape, &name, 1).lines(&format!("where {name} is"), ""))
    }

    fn labelled(&mut self, label: &str, nodes: &[Node<'a>], depth: usize) -> Vec<String> {
        self.entry(nodes, "", depth).lines(&format!("({label})"), "")
    }

    fn describe(&mut self, shape: &Shape<'a>, key: &str, depth: usize) -> Entry {
        let takes_nothing = |part: &Part<'_>| !part.or_null && part.node.kinds() == Kinds::NONE;
        if shape.parts.iter().any(takes_nothing)
            || shape.types().is_some_and(|types| types.is_empty())
        {
            return Entry { summary: "not allowed".to_owned(), ..Entry::default() };
        }
        let kind = self.kind(shape);
        let mut brackets: IndexSet<_> = shape.nodes().flat_map(constraints).collect();
        let (fields, closed) = self.fields(shape, depth);
        let items = self.items(shape, &mut brackets, depth);
        // Two documents may say the same thing.
        let conditions: IndexSet<_> =
            shape.nodes().flat_map(|node| self.conditions(node, depth)).collect();
        let conditions = conditions.into_iter().flatten().collect();

        let brackets: Vec<_> =
            brackets.iter().map(|constraint| format!("[{constraint}]")).collect();
        Entry {
            summary: words([kind.as_str(), &brackets.join(" ")]),
            description: description(shape, key),
            closed,
            fields,
            items,
            conditions,
        }
    }

    /// Its types, and the names that it goes by.
    fn kind(&mut self, shape: &Shape<'a>) -> String {
        let types = shape.types().map(|types| {
            types.into_iter().filter(|name| *name != "null").collect::<Vec<_>>().join(" or ")
        });
        let names = shape.named.iter().map(|part| self.names.name(part.node).to_owned());
        let kinds: IndexSet<_> =
            names.chain(types.clone()).filter(|kind| !kind.is_empty()).collect();
        let kind = Vec::from_iter(kinds).join(" and ");
        if !shape.offers_null() {
            return kind;
        }
        self.has_null = true;
        match types {
            _ if !kind.is_empty() => kind + " or null",
            Some(_) => "null".to_owned(),
            None => "null or a value".to_owned(),
        }
    }

    /// The lines between an object's braces, and whether they are all that it may hold.
    fn fields(&mut self, shape: &Shape<'a>, depth: usize) -> (Vec<String>, bool) {
        let fields = shape.fields();
        let mut entries = Vec::new();
        for (name, field) in &fields {
            let presence = if field.required { "(required)" } else { "(optional)" };
            entries.push(
                self.entry(&field.nodes, name, depth)
                    .lines(&format!("{}:", quoted([*name])), presence),
            );
        }

        let mut closed = false;
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for node in shape.nodes() {
            for (pattern, matching) in node.named("patternProperties") {
                let label = format!("each field whose name matches {}", quoted([pattern]));
                groups.entry(label).or_default().push(matching);
            }
            let additional =
                node.child("additionalProperties").map(|other| (undeclared(node, &fields), other));
            let unevaluated =
                node.child("unevaluatedProperties").map(|other| (OTHER_FIELDS.to_owned(), other));
            for (label, other) in additional.into_iter().chain(unevaluated) {
                if *other.json() == false && (label == OTHER_FIELDS || is_closed(node)) {
                    closed = true;
                } else if !is_anything(other) {
                    groups.entry(label).or_default().push(other);
                }
            }
        }
        entries.extend(groups.iter().map(|(label, nodes)| self.labelled(label, nodes, depth)));

        let before_last = entries.len().saturating_sub(1);
        entries[..before_last]
            .iter_mut()
            .filter_map(|lines| lines.last_mut())
            .for_each(|line| line.push(','));
        (entries.concat(), closed)
    }

    fn items(
        &mut self,
        shape: &Shape<'a>,
        brackets: &mut IndexSet<String>,
        depth: usize,
    ) -> Vec<String> {
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for node in shape.nodes() {
            let mut add = |label: String, node| groups.entry(label).or_default().push(node);
            let mut prefix = 0;
            for item in node.prefix_items() {
                prefix += 1;
                add(format!("item {prefix}"), item);
            }
            match node.other_items() {
                Some(other) if *other.json() == false => {
                    brackets.extend(range(None, Some(prefix), "item"))
                }
                Some(other) if prefix == 0 => add("each item".to_owned(), other),
                Some(other) => add(format!("each item after item {prefix}"), other),
                None => {}
            }
            node.child("unevaluatedItems")
                .into_iter()
                .for_each(|other| add("each other item".to_owned(), other));
        }
        groups.iter().flat_map(|(label, nodes)| self.labelled(label, nodes, depth)).collect()
    }

    /// What one part adds that cannot be merged with the others: a block of lines for each.
    fn conditions(&mut self, node: Node<'a>, depth: usize) -> Vec<Vec<String>> {
        let mut blocks = Vec::new();
        for (keyword, branches) in unions(node) {
            let first = if keyword == "oneOf" { "exactly one of" } else { "either" };
            let labels = std::iter::once(first).chain(std::iter::repeat("or"));
            blocks.push(
                labels
                    .zip(branches)
                    .flat_map(|(label, branch)| self.labelled(label, &[branch], depth))
                    .collect(),
            );
        }

        // A null in a condition is no offer.
        let has_null = self.has_null;
        let mut child = |label: &str, keyword| {
            node.child(keyword).map_or_else(Vec::new, |child| self.labelled(label, &[child], depth))
        };
        if node.get("if").is_some() {
            blocks.push(
                [
                    child("if it is", "if"),
                    child("then it must be", "then"),
                    child("otherwise it must be", "else"),
                ]
                .concat(),
            );
        }
        blocks.extend([child("it must not be", "not"), child("each field name", "propertyNames")]);
        let least = node.get("minContains").and_then(count).unwrap_or(1);
        blocks.extend(
            range(Some(least), node.get("maxContains").and_then(count), "item")
                .map(|label| child(&label, "contains")),
        );
        for (name, dependent) in node.dependents() {
            blocks.push(self.labelled(
                &format!("if {} is given", quoted([name])),
                &[dependent],
                depth,
            ));
        }
        self.has_null = has_null;
        blocks
    }
}

/// The fields that a part's `additionalProperties` governs, which include those that only another
/// part declares.
fn undeclared(node: Node<'_>, fields: &IndexMap<&str, Field<'_>>) -> String {
    let declared = || node.named("properties").map(|(name, _)| name);
    let patterns = node
        .named("patternProperties")
        .map(|(pattern, _)| format!("those that match {}", quoted([pattern])));
    let except: Vec<_> = declared().map(|name| quoted([name])).chain(patterns).collect();
    if except.is_empty() {
        "each field".to_owned()
    } else if declared().filter(|name| fields.contains_key(name)).count() == fields.len() {
        OTHER_FIELDS.to_owned()
    } else {
        format!("each field but {}", except.join(", "))
    }
}

fn is_anything(node: Node<'_>) -> bool {
    *node.json() == true || node.json().as_object().is_some_and(|keywords| keywords.is_empty())
}

/// The descriptions on one line, else a title that says more than the field's name.
fn description(shape: &Shape<'_>, key: &str) -> String {
    let letters =
        |text: &str| text.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    let mut texts: IndexSet<_> = shape.annotations("description").collect();
    if texts.is_empty() {
        let titled = shape.nodes().filter(|node| !node.pointer().is_empty());
        texts.extend(
            titled
                .filter_map(|node| node.json().get("title")?.as_str())
                .take(1)
                .filter(|title| letters(title) != letters(key)),
        );
    }
    texts.iter().map(|text| words(text.split_whitespace())).collect::<Vec<_>>().join("; ")
}

fn words<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
