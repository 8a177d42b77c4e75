//! The constraints that fit in brackets on a field's line.

use serde_json::Value;

use super::shape::{count, dependent_fields};
use crate::schema::Node;

pub(super) fn constraints(node: Node<'_>) -> Vec<String> {
    let text =
        |keyword| node.get(keyword).and_then(Value::as_str).map(|text| text.replace('\n', "\\n"));
    let mut all = vec![
        node.choices().map(|members| match members {
            [only] => format!("exactly {only}"),
            _ => one_of(members),
        }),
        node.get("const")
            .and(node.get("enum"))
            .and_then(Value::as_array)
            .map(|members| one_of(members)),
        bounds(node),
        node.get("multipleOf").map(|step| format!("multiple of {step}")),
        counted(node, "minLength", "maxLength", "character"),
        counted(node, "minItems", "maxItems", "item"),
        counted(node, "minProperties", "maxProperties", "field"),
        (node.get("uniqueItems") == Some(&Value::Bool(true))).then(|| "no duplicates".to_owned()),
        text("pattern").map(|pattern| format!("pattern: {pattern}")),
        text("format").map(|format| format!("format: {format}")),
        text("contentEncoding").map(|encoding| format!("encoding: {encoding}")),
        text("contentMediaType").map(|media_type| format!("content: {media_type}")),
        text("$ref")
            .filter(|_| node.target().is_none())
            .map(|metaschema| format!("meets {metaschema}")),
    ];
    all.extend(
        dependent_fields(node)
            .map(|(name, others)| Some(format!("{} requires {}", quoted([name]), quoted(others)))),
    );
    all.into_iter().flatten().collect()
}

/// Names as JSON strings, which cannot be mistaken for the prompt's own words.
pub(super) fn quoted<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(|name| Value::from(name).to_string()).collect::<Vec<_>>().join(", ")
}

/// Such as `1 to 3 items`.
pub(super) fn range(least: Option<usize>, most: Option<usize>, unit: &str) -> Option<String> {
    let (lead, last) = match (least.filter(|&least| least > 0), most) {
        (Some(least), Some(most)) if least == most => ("exactly".to_owned(), most),
        (Some(least), Some(most)) => (format!("{least} to"), most),
        (Some(least), None) => ("at least".to_owned(), least),
        (None, Some(most)) => ("at most".to_owned(), most),
        (None, None) => return None,
    };
    Some(format!("{lead} {last} {unit}{}", if last == 1 { "" } else { "s" }))
}

fn counted(node: Node<'_>, least: &str, most: &str, unit: &str) -> Option<String> {
    range(node.get(least).and_then(count), node.get(most).and_then(count), unit)
}

fn one_of(members: &[Value]) -> String {
    format!("one of: {}", members.iter().map(Value::to_string).collect::<Vec<_>>().join(", "))
}

fn bounds(node: Node<'_>) -> Option<String> {
    let mut bounds = Vec::new();
    for (inclusive, exclusive, up_to, short_of) in
        [("minimum", "exclusiveMinimum", '≥', '>'), ("maximum", "exclusiveMaximum", '≤', '<')]
    {
        let exclusive = node.get(exclusive);
        // In draft 4 the exclusive keyword is a flag on the inclusive one.
        let sign = if exclusive == Some(&Value::Bool(true)) { short_of } else { up_to };
        bounds.extend(node.get(inclusive).map(|bound| format!("{sign} {bound}")));
        bounds.extend(
            exclusive.and_then(Value::as_number).map(|bound| format!("{short_of} {bound}")),
        );
    }
    (!bounds.is_empty()).then(|| bounds.join(", "))
}
