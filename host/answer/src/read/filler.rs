//! Values that models write where they have nothing to put.

use serde_json::Value;

use super::{
    phrases::{
        self,
        Place::{Negation, Unexplained},
    },
    rivals::anywhere,
};
use crate::json;

/// A longer string says something of its own.
const FILLER_BYTES: usize = 60;

/// Whether `answer` holds a filler.
pub(super) fn is_in(answer: &Value) -> bool {
    anywhere(answer, &is_filler)
}

fn is_filler(value: &Value) -> bool {
    match value {
        Value::Number(number) => matches!(number.as_f64(), Some(0.0 | -1.0 | 999.0 | 9999.0)),
        Value::String(text) => text.len() <= FILLER_BYTES && is_filler_text(text.trim()),
        _ => false,
    }
}

fn is_filler_text(text: &str) -> bool {
    let is_slot = text.starts_with(['<', '[', '(']) && text.ends_with(['>', ']', ')']);
    is_slot
        || text.starts_with("1970-01-01")
        || !text.contains(|letter: char| letter.is_alphanumeric() && letter != '0')
        || phrases::is_filler(text)
}

/// Whether `object` has a gap, a filler or a denial, and so may say that there is nothing to give.
pub(crate) fn lacks_data(object: &Value) -> bool {
    let is_denial = |text: &str| phrases::has_phrase(text, &[Negation, Unexplained]);
    let is_gap = |member: &Value| member.is_null() || member.as_str().is_some_and(is_denial);
    is_blank(object) || is_in(object) || json::children(object).any(is_gap)
}

/// Whether `value` holds no data: only null, false, fillers and empty lists.
pub(super) fn is_blank(value: &Value) -> bool {
    !anywhere(value, &|it| it == true || (it.is_number() || it.is_string()) && !is_filler(it))
}
