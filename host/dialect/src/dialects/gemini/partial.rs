//! Joins the arguments that Vertex streams as values at JSON paths.

use serde_json::{Value, json};

use crate::json::Json;

/// Deeper than any answer may be.
const MAX_DEPTH: usize = 120;

enum Step {
    Key(String),
    Index(usize),
}

/// None if the fragments do not make one object.
pub fn join<'a>(fragments: impl Iterator<Item = Json<'a>>) -> Option<Value> {
    let mut arguments = json!({});
    for fragment in fragments {
        let [path, string, number, boolean] =
            fragment.fields(["jsonPath", "stringValue", "numberValue", "boolValue"]);
        let slot = steps(&path.text())?.into_iter().try_fold(&mut arguments, descend)?;
        match slot {
            Value::String(begun) if string.is_string() => begun.push_str(&string.text()),
            Value::Null if string.is_string() => *slot = string.text().into(),
            Value::Null => {
                *slot = serde_json::from_slice(number.or(boolean).or(Json::NULL).bytes()).ok()?
            }
            _ => return None,
        }
    }
    Some(arguments)
}

fn descend(value: &mut Value, step: Step) -> Option<&mut Value> {
    if value.is_null() {
        *value = if matches!(step, Step::Key(_)) { json!({}) } else { json!([]) };
    }
    match step {
        Step::Key(key) => Some(value.as_object_mut()?.entry(key).or_insert(Value::Null)),
        Step::Index(index) => {
            let items = value.as_array_mut()?;
            items.extend((index == items.len()).then_some(Value::Null));
            items.get_mut(index)
        }
    }
}

/// Reads a path such as `$.rooms[0]['full name']`.
fn steps(path: &str) -> Option<Vec<Step>> {
    let (mut rest, mut steps) = (path.strip_prefix('$')?, Vec::new());
    while !rest.is_empty() && steps.len() < MAX_DEPTH {
        let (step, after) = if let Some(name) = rest.strip_prefix('.') {
            let (key, after) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
            (Step::Key(key.into()), after)
        } else if let Some((key, after)) = [("['", "']"), ("[\"", "\"]")]
            .iter()
            .find_map(|(open, close)| rest.strip_prefix(open)?.split_once(close))
        {
            (Step::Key(Some(key).filter(|key| !key.contains('\\'))?.into()), after)
        } else {
            let (index, after) = rest.strip_prefix('[')?.split_once(']')?;
            (Step::Index(index.parse().ok()?), after)
        };
        steps.push(step);
        rest = after;
    }
    rest.is_empty().then_some(steps)
}
