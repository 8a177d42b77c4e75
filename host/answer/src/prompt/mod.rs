//! What the model is told. docs/evaluation.md measures the wording.

mod constraints;
mod names;
mod outline;
pub(crate) mod shape;

use std::mem::take;

use crate::{Schema, Violation, schema::Kinds};
use outline::Outline;

/// The prompt for a schema. The same schema always gives the same text.
pub fn render(schema: &Schema) -> String {
    let mut roots: Vec<_> = schema.roots().collect();
    roots.dedup_by_key(|root| root.json());
    let mut outline = Outline::new(&roots);
    let mut root = outline.entry(&roots, "", 0);

    // The root's own notes stand outside the outline, so that it opens as the answer must.
    let mut lines =
        Vec::from_iter(Some(take(&mut root.description)).filter(|text| !text.is_empty()));
    // The list of fields implies that there are no others, and saying so did not help.
    root.closed &= root.fields.is_empty();
    let is_bare = matches!(&*root.summary, "" | "object") && !root.has_body() && !root.closed;
    if !is_bare {
        lines.push("Respond in JSON:".to_owned());
        lines.extend(root.lines("", ""));
        lines.extend(std::iter::from_fn(|| outline.next_definition()).flatten());
    }

    let null = if outline.has_null { "Use null only for a value that is not given. " } else { "" };
    let start = match roots.iter().fold(Kinds::ALL, |kinds, root| kinds & root.kinds()) {
        Kinds::OBJECT => ", starting with {",
        Kinds::ARRAY => ", starting with [",
        _ => "",
    };
    lines.push(format!("{null}Respond with JSON only{start}."));
    lines.join("\n")
}

/// What the model is told about a failed answer. `sent` is the JSON text that has already reached
/// the app in a live stream, with which the next answer must begin. If the model may not have meant
/// that text, it is not told so, because it would oblige.
pub fn feedback(violations: &[Violation], arguments: bool, sent: &str) -> String {
    let mut lines = vec![if arguments {
        "The tool was not run, because its arguments are not valid:".to_owned()
    } else {
        "Your answer is not valid:".to_owned()
    }];
    lines.extend(violations.iter().map(|Violation { path, message, .. }| {
        let line =
            if path.is_empty() { format!("- {message}") } else { format!("- {path}: {message}") };
        line.replace(['\r', '\n'], " ")
    }));
    if !sent.is_empty() && !violations.iter().any(Violation::casts_doubt) {
        lines.push(format!(
            "This part has already been shown, so begin with exactly the same values:\n{sent}"
        ));
    }
    lines.push(if arguments {
        "Call the tool again with corrected arguments.".to_owned()
    } else {
        "Respond again with the whole corrected JSON only.".to_owned()
    });
    lines.join("\n")
}
