//! The tokens of one reply, and the sum of several attempts, whatever counters a provider has.

use serde_json::{Number, Value};

use crate::{
    Ending, Reply, is_json,
    json::{Json, Raw, ToJson},
};

/// More than there are, so that a long list of something else is not searched.
const MODALITIES: usize = 16;

/// The tokens of one call. Cached tokens count as input, and reasoning as output. None stands for a
/// number that the provider did not report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TokenCount {
    pub input: Option<u64>,
    pub output: Option<u64>,
}

impl TokenCount {
    /// The sum of those that were reported.
    pub fn reported(self) -> u64 {
        self.input.unwrap_or(0).saturating_add(self.output.unwrap_or(0))
    }

    pub fn is_whole(self) -> bool {
        self.input.is_some() && self.output.is_some()
    }
}

impl Reply {
    pub fn tokens(&self) -> TokenCount {
        let [first, latest] = self.all.usage.each_ref().map(|raw| Json::new(raw));
        let count =
            |key: &&str| Some(latest.get(key).count().or_else(|| first.get(key).count())? as u64);
        let sum = |keys: &[&str]| keys.iter().filter_map(count).reduce(u64::saturating_add);
        let input = sum(self.wire().input_tokens);
        // Gemini's Chat endpoint counts reasoning in the total alone.
        let rest =
            count(&"total_tokens").zip(input).and_then(|(all, input)| all.checked_sub(input));
        // Until a stream ends, its count of output is only a running one.
        let output = sum(self.wire().output_tokens).max(rest).filter(|_| self.closed);
        TokenCount { input, output }
    }

    /// Whether the only candidate finished normally, but may have been cut off: it has used every
    /// token that it may. A count above the limit shows a limit that was ignored.
    pub(super) fn hides_limit(&self) -> bool {
        let ([candidate], Some((_, limit))) =
            (&self.all.candidates[..], self.request.ask().token_limit)
        else {
            return false;
        };
        // Providers differ in whether reasoning counts toward the limit.
        let said = self
            .wire()
            .output_tokens
            .first()
            .and_then(|key| self.raw_usage().json().get(key).count());
        let is_at_limit = said == Some(limit) || self.tokens().output == Some(limit as u64);
        // The last token may be the one with which it stopped. A number shows no end, but an app
        // may have left room for nothing else.
        let is_whole = |place: usize| {
            let text = self.prefill(place).joined(&self.answers()[place].text);
            is_json(&text) && (!is_number(&text) || limit <= text.len() + 1)
        };
        is_at_limit
            && matches!(candidate.ending, Some(Ending::Stop | Ending::StopSequence))
            && match candidate.calls.is_empty() {
                true => !candidate.text.is_some_and(is_whole),
                false => self.wire().may_hide_cut_call,
            }
    }
}

pub(super) fn is_number(text: &str) -> bool {
    text.trim().parse::<Number>().is_ok()
}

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
