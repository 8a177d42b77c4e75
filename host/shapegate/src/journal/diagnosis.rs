//! What a field's counts suggest: when it began to fail, whether by chance, and what to try.

use jiff::Timestamp;
use serde::Serialize;

use super::report::Field;

const TREND_BARS: usize = 20;
/// Fewer re-asks than this say nothing of a field's nature.
const ENOUGH_REASKS: i64 = 5;
const ENOUGH_ANSWERS: i64 = 20;
/// How much likelier two rates must make the counts than one does, in natural logarithms. With
/// some eighty places to try, chance rarely gets past 6.
const JUMP_EVIDENCE: f64 = 9.0;

#[derive(Clone, Copy, Default)]
pub struct Rate {
    pub failed: i64,
    pub answers: i64,
}

#[derive(Default, Serialize)]
pub struct Diagnosis {
    trend: Vec<Option<f64>>,
    jump: Option<Jump>,
    nature: Nature,
    remedies: Vec<Remedy>,
}

#[derive(Serialize)]
struct Jump {
    time: Timestamp,
    before: f64,
    after: f64,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Nature {
    /// Asked again, the same model mostly gets the field right.
    Random,
    Systematic,
    #[default]
    Unclear,
}

/// Backticks in `text` mark code.
#[derive(Serialize)]
struct Remedy {
    about: &'static str,
    text: String,
}

impl Diagnosis {
    /// `peers` are the same field's rates on other models, and `time` is when a point of `history` begins.
    pub fn new(
        field: &Field,
        history: &[Rate],
        peers: &[(&str, Rate)],
        time: impl Fn(usize) -> Option<Timestamp>,
    ) -> Self {
        if field.failed == 0 {
            return Self::default();
        }
        let nature = match field.reasked {
            ..ENOUGH_REASKS => Nature::Unclear,
            reasked if 2 * field.fixed > reasked => Nature::Random,
            _ => Nature::Systematic,
        };
        let jump = jump(history).and_then(|point| {
            let (before, after) = history.split_at(point);
            Some(Jump {
                time: time(point)?,
                before: sum(before).share()?,
                after: sum(after).share()?,
            })
        });
        let mut remedies = by_code(field);
        remedies.extend(other_model(field, sum(history), peers, nature));
        if nature == Nature::Random {
            remedies.insert(
                0,
                remedy(
                    "re-ask",
                    "A re-ask usually fixes it, so it costs tokens and time more than answers.",
                ),
            );
        }
        let trend = history
            .chunks((history.len() / TREND_BARS).max(1))
            .map(|points| sum(points).share())
            .collect();
        Self { trend, jump, nature, remedies }
    }
}

impl Rate {
    fn share(self) -> Option<f64> {
        (self.answers > 0).then(|| self.failed as f64 / self.answers as f64)
    }

    fn log_likelihood(self) -> f64 {
        let term =
            |n: i64| if n > 0 { n as f64 * (n as f64 / self.answers as f64).ln() } else { 0.0 };
        term(self.failed) + term(self.answers - self.failed)
    }
}

fn sum(rates: &[Rate]) -> Rate {
    Rate {
        failed: rates.iter().map(|rate| rate.failed).sum(),
        answers: rates.iter().map(|rate| rate.answers).sum(),
    }
}

/// The point from which the rate is at least twice what it was, beyond chance.
fn jump(history: &[Rate]) -> Option<usize> {
    let steady = sum(history).log_likelihood();
    let rises = (1..history.len()).filter(|&point| history[point].failed > 0).filter_map(|point| {
        let (before, after) = (sum(&history[..point]), sum(&history[point..]));
        let evidence = before.log_likelihood() + after.log_likelihood() - steady;
        (after.share()? >= 2.0 * before.share()? && evidence >= JUMP_EVIDENCE)
            .then_some((point, evidence))
    });
    rises.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(point, _)| point)
}

fn remedy(about: &'static str, text: impl Into<String>) -> Remedy {
    Remedy { about, text: text.into() }
}

/// What helps against the field's most frequent code.
fn by_code(field: &Field) -> Vec<Remedy> {
    let code = field.violations.iter().max_by_key(|(_, n)| **n).map_or("", |(code, _)| code);
    let remedies: &[(&str, &str)] = match code {
        "enum" | "const" => &[
            (
                "alias",
                "If the model says the right thing in other words, map them with the `aliases` of `enum-normalize`.",
            ),
            (
                "schema",
                "If it means something that the list lacks, add that member, or one for all other cases.",
            ),
        ],
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => &[
            (
                "prompt",
                "Say in the field's description what its scale is, and what each end means.",
            ),
            (
                "rule",
                "If the model gives percentages or overshoots, the `range` plugin can convert or clamp.",
            ),
        ],
        "required" => &[
            (
                "schema",
                "If the input does not always hold this, allow null or make it optional. A model that is pressed invents a value.",
            ),
            ("prompt", "If it does, say in the description where to find it."),
        ],
        "type" => &[
            ("schema", "If the model says null for want of a value, allow null."),
            (
                "prompt",
                "Give an example in the field's description, without units or words around it.",
            ),
        ],
        "additionalProperties" | "unevaluatedProperties" => &[
            ("schema", "Declare the keys that the model adds, if they are of use."),
            ("config", "If they are not, `drop_unknown = true` drops them without a re-ask."),
        ],
        "pattern" | "format" => &[
            (
                "prompt",
                "Give an example in the field's description: models follow one better than a pattern.",
            ),
            (
                "rule",
                "If the model's form converts to yours with certainty, a repair plugin can do that.",
            ),
        ],
        "minLength" | "maxLength" | "minItems" | "maxItems" | "uniqueItems" => &[
            (
                "prompt",
                "Models count badly. Ask for less than the limit allows, in words or sentences.",
            ),
            ("schema", "Loosen the limit, if the app can bear it."),
        ],
        "anyOf" | "oneOf" => &[(
            "schema",
            "Start each branch with a `const` field that names it, so that the model chooses first.",
        )],
        "truncated" => {
            &[("request", "Raise the request's token limit, or ask for fewer and shorter fields.")]
        }
        "plugin-failed" => &[(
            "rule",
            "This is not the model's fault. The plugins page shows which one fails, and how.",
        )],
        "empty" | "no-json" | "syntax" | "ambiguous" | "duplicate-key" => &[
            (
                "prompt",
                "See that the app's own prompt does not ask for prose, or for several answers.",
            ),
            (
                "config",
                "Where the provider can hold the model to a schema, try `delivery = \"native\"`.",
            ),
        ],
        _ => &[(
            "prompt",
            "Say in the field's description what is demanded. The model is not told of rules.",
        )],
    };
    remedies.iter().map(|(about, text)| remedy(about, *text)).collect()
}

fn other_model(field: &Field, own: Rate, peers: &[(&str, Rate)], nature: Nature) -> Option<Remedy> {
    let tried = peers.iter().filter(|(_, rate)| rate.answers >= ENOUGH_ANSWERS);
    let best = tried
        .filter_map(|(model, rate)| Some((model, rate.share()?)))
        .min_by(|a, b| a.1.total_cmp(&b.1));
    let text = match best {
        Some((model, share)) if Some(2.0 * share) <= own.share() => {
            let model = model.replace('`', "'");
            format!(
                "On `{model}` it fails in {:.1}% of first answers. Use that model, or name it in `escalate_to`.",
                100.0 * share
            )
        }
        _ if field.rescued > 0 => {
            format!(
                "The model in `escalate_to` got it right in {} cases where this one did not. Try it first.",
                field.rescued
            )
        }
        None if nature == Nature::Systematic => {
            "Asking this model again seldom helps. Name another in `escalate_to`.".into()
        }
        _ => return None,
    };
    Some(remedy("model", text))
}
