//! Adds up the usage of several attempts, whatever counters a provider has.

use serde_json::{Number, Value};

use crate::{
    Reply,
    json::{Raw, ToJson},
};

/// More than there are, so that a long list of something else is not searched.
const MODALITIES: usize = 16;

/// Absent if no reply states its usage.
pub fn total<'a>(replies: impl Iterator<Item = &'a Reply>) -> Raw {
    let stated =
        replies.filter_map(|reply| serde_json::from_slice(reply.raw_usage().json().bytes()).ok());
    let sum = stated.reduce(|mut sum: Value, more| {
        add(&mut sum, more);
        sum
    });
    sum.as_ref().into_raw()
}

fn add(sum: &mut Value, more: Value) {
    match (sum, more) {
        (Value::Number(sum), Value::Number(more)) => {
            let whole = sum.as_u64().zip(more.as_u64()).map(|(a, b)| a.saturating_add(b).into());
            if let Some(added) = whole.or_else(|| Number::from_f64(sum.as_f64()? + more.as_f64()?))
            {
                *sum = added;
            }
        }
        (Value::Object(sum), Value::Object(more)) => {
            more.into_iter()
                .for_each(|(key, more)| add(sum.entry(key).or_insert(Value::Null), more));
        }
        (Value::Array(sum), Value::Array(more)) => {
            let known = sum.len().min(MODALITIES);
            for entry in more {
                let modality = entry.get("modality");
                match sum[..known]
                    .iter()
                    .position(|old| modality.is_some() && old.get("modality") == modality)
                {
                    Some(same) => add(&mut sum[same], entry),
                    None => sum.push(entry),
                }
            }
        }
        (sum @ Value::Null, more) => *sum = more,
        _ => {}
    }
}
