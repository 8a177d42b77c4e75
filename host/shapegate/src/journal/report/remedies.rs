//! What to try for a field that fails, leaving out what the config has already.

use serde::Serialize;
use shapegate_enforce::{ContractConfig, Delivery, READING_CODES, RuleConfig};

use super::{
    diagnosis::{Nature, Rate},
    fields::Field,
};
use crate::config::Config;

const ENOUGH_ANSWERS: i64 = 20;

/// Backticks in `text` mark code.
#[derive(Serialize)]
pub struct Remedy {
    about: &'static str,
    text: String,
}

/// `own` is the field's rate on its model, and `peers` are its rates on the others.
pub fn suggest(
    field: &Field,
    own: Rate,
    peers: &[(&str, Rate)],
    nature: Nature,
    config: &Config,
) -> Vec<Remedy> {
    let none = ContractConfig::default();
    let contract = config.contracts.get(&field.contract).unwrap_or(&none);
    let settings = contract.settings(&config.defaults);
    let has_rule = |plugin: &str, holds: &dyn Fn(&RuleConfig) -> bool| {
        let mut rules = config.defaults.rules.iter().flatten().chain(&contract.rules);
        rules.any(|rule| rule.plugin == plugin && holds(rule))
    };
    let is_here = |rule: &RuleConfig| {
        rule.settings.get("path").and_then(toml::Value::as_str) == Some(&field.path)
    };
    // A remedy names the setting that it proposes.
    let in_place = [
        ("`aliases`", has_rule("enum-normalize", &|rule| rule.settings.contains_key("aliases"))),
        ("`range`", has_rule("range", &is_here)),
        ("`drop_unknown", settings.drop_unknown),
        ("`delivery", settings.delivery == Delivery::Native),
    ];
    let mut remedies = by_code(field);
    remedies.retain(|it| !in_place.iter().any(|(name, is_set)| *is_set && it.text.contains(name)));
    remedies.extend(other_model(field, own, peers, nature, settings.escalate_to.is_some()));
    if nature == Nature::Random {
        let text = "A re-ask usually fixes it, so it costs tokens and time more than answers.";
        remedies.insert(0, remedy("re-ask", text));
    }
    remedies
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
        _ if READING_CODES.contains(&code) => &[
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

fn other_model(
    field: &Field,
    own: Rate,
    peers: &[(&str, Rate)],
    nature: Nature,
    escalates: bool,
) -> Option<Remedy> {
    let tried = peers.iter().filter(|(_, rate)| rate.answers >= ENOUGH_ANSWERS);
    let best = tried
        .filter_map(|(model, rate)| Some((model, rate.share()?)))
        .min_by(|a, b| a.1.total_cmp(&b.1));
    let text = match best {
        Some((model, share)) if Some(2.0 * share) <= own.share() => {
            let model = model.replace('`', "'");
            let or_else = if escalates { "" } else { ", or name it in `escalate_to`" };
            format!(
                "On `{model}` it fails in {:.1}% of first answers. Use that model{or_else}.",
                100.0 * share
            )
        }
        _ if field.rescued > 0 => {
            format!(
                "The model in `escalate_to` got it right in {} cases where this one did not. Try it first.",
                field.rescued
            )
        }
        None if nature == Nature::Systematic && !escalates => {
            "Asking this model again seldom helps. Name another in `escalate_to`.".into()
        }
        _ => return None,
    };
    Some(remedy("model", text))
}
