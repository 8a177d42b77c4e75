//! Values that models write where they have nothing to put.

use serde_json::Value;

use super::{dissent, phrases, rivals::anywhere};

/// A longer string says something of its own.
const FILLER_BYTES: usize = 60;

/// Whether `answer` holds a value that a remark beside it may be excusing, in whatever words.
pub(super) fn is_in(answer: &Value) -> bool {
    anywhere(answer, &|value| match value {
        Value::Number(number) => matches!(number.as_f64(), Some(0.0 | -1.0 | 999.0 | 9999.0)),
        Value::String(text) => text.len() <= FILLER_BYTES && is_filler(text.trim()),
        _ => false,
    })
}

fn is_filler(text: &str) -> bool {
    let is_slot = text.starts_with(['<', '[', '(']) && text.ends_with(['>', ']', ')']);
    is_slot
        || text.starts_with("1970-01-01")
        || !text.contains(|letter: char| letter.is_alphanumeric() && letter != '0')
        || phrases::is_filler(text)
}

/// A line of `prose` with a statement in it. An interjection, a wish or a question excuses nothing.
pub(super) fn remark(prose: &str) -> Option<&str> {
    prose.lines().find(|line| dissent::statements(line).next().is_some())
}

/// Whether `value` holds no data.
pub(crate) fn is_blank(value: &Value) -> bool {
    !anywhere(value, &|inner| match inner {
        Value::String(text) => !text.is_empty(),
        other => other.is_number() || other == true,
    })
}
