//! A judged answer, made ready to be shown. Values are sent as text, since a browser would round
//! long numbers.

use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::Value;
use shapegate_answer::{Change, Violation};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

const DIFF_TIME: Duration = Duration::from_millis(200);
const MOST_CHANGES: usize = 200;

#[derive(Serialize)]
pub struct Shown {
    /// The model's text is the `same` and `removed` parts, and the repaired one `same` and `added`.
    diff: Vec<(&'static str, String)>,
    repaired: bool,
    violations: Vec<Violation>,
    changes: Vec<Change>,
    /// How many changes are left out of `changes`.
    more_changes: usize,
}

impl Shown {
    pub fn new(
        text: &str,
        repaired: Option<&str>,
        violations: &[Violation],
        changes: &[Change],
    ) -> Self {
        let as_text = |value: &Option<Value>| value.as_ref().map(|value| value.to_string().into());
        let change = |change: &Change| Change {
            from: as_text(&change.from),
            to: as_text(&change.to),
            ..change.clone()
        };
        Self {
            diff: repaired
                .map_or_else(|| vec![("same", text.into())], |repaired| diff(text, repaired)),
            repaired: repaired.is_some(),
            violations: violations.into(),
            changes: changes.iter().take(MOST_CHANGES).map(change).collect(),
            more_changes: changes.len().saturating_sub(MOST_CHANGES),
        }
    }
}

fn diff(old: &str, new: &str) -> Vec<(&'static str, String)> {
    let (old, new) = (words(old), words(new));
    let mut parts = Vec::new();
    for op in
        capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + DIFF_TIME))
    {
        let (before, after) = (old[op.old_range()].concat(), new[op.new_range()].concat());
        match op.tag() {
            DiffTag::Equal => parts.push(("same", before)),
            _ => parts.extend(
                [("removed", before), ("added", after)]
                    .into_iter()
                    .filter(|(_, text)| !text.is_empty()),
            ),
        }
    }
    parts
}

/// Runs of letters and digits, and every other character alone.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let end =
            text.find(|c: char| !c.is_alphanumeric()).unwrap_or(text.len()).max(first.len_utf8());
        words.push(&text[..end]);
        text = &text[end..];
    }
    words
}
