//! No app would have got a mended answer without its mends, so a doubt is enough to refuse it.

use serde_json::Value;

use crate::{
    Change, Terms, Violation, align::strays, json, read::Expected, subschemas::Subschemas,
};

/// Objects to a comment in a map, where it may stand for members as it may in a list.
pub(super) fn check_comments(root: &Subschemas<'_>, changes: &[Change]) -> Result<(), Violation> {
    let is_in_map = |comment: &&Change| {
        let place = place(root, &comment.path);
        place.keys().next().is_none() && strays::is_rest_governed(&place)
    };
    let Some(comment) = changes.iter().filter(|it| it.code == "comment").find(is_in_map) else {
        return Ok(());
    };
    let message = "expected every member written out, got a comment";
    Err(Violation::new(&comment.path, "placeholder", message))
}

/// Objects to Python's `None` where it may as well be an enum's member that has lost its quotes.
pub(super) fn check_literals(root: &Subschemas<'_>, changes: &[Change]) -> Result<(), Violation> {
    let is_none =
        |choice: &Value| choice.as_str().is_some_and(|it| it.eq_ignore_ascii_case("none"));
    let may_be_member = |literal: &&Change| {
        let place = place(root, &literal.path);
        place.nodes().filter_map(|node| node.choices()).flatten().any(is_none)
    };
    let Some(literal) = changes.iter().filter(|it| it.code == "literal").find(may_be_member) else {
        return Ok(());
    };
    let message = "expected a string in quotes or null, got a bare word";
    Err(Violation::new(&literal.path, "ambiguous", message))
}

fn place<'a>(root: &Subschemas<'a>, path: &str) -> Subschemas<'a> {
    json::segments(path).fold(root.with_every_branch(), |outer, step| {
        outer.member_or_item(&step).with_every_branch()
    })
}

/// Objects to an answer that has keys, but none of the schema's.
pub(super) fn check_keys(
    terms: &Terms,
    root: &Subschemas<'_>,
    answer: &Value,
) -> Result<(), Violation> {
    let expected = Expected::of(terms);
    let is_other = answer.as_object().is_some_and(|members| {
        !members.is_empty() && !members.keys().any(|key| expected.declares(key))
    });
    if is_other
        && root.keys().next().is_some()
        && !strays::is_rest_governed(&root.with_every_branch())
    {
        let message = format!("expected the schema's keys, got {}", json::quote(answer));
        return Err(Violation::new("", "no-json", message));
    }
    Ok(())
}
