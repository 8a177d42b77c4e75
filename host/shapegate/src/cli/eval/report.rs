//! What the samples of each variant add up to.

use std::collections::BTreeMap;

use comfy_table::{CellAlignment, Table, presets};
use indexmap::IndexMap;
use serde::Serialize;

use super::{results::Sample, variant::Variant};
use shapegate_enforce::Outcome;

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_964;

#[derive(Serialize)]
pub struct Row {
    variant: Variant,
    /// Trials with no result, because of an error or an interruption.
    pub missing: usize,
    #[serde(flatten)]
    all: Summary,
    contracts: IndexMap<String, Summary>,
}

/// The means are for one exchange. They and the interval are absent if there are no samples.
#[derive(Serialize)]
struct Summary {
    samples: usize,
    usable: usize,
    interval: Option<[f64; 2]>,
    outcomes: BTreeMap<Outcome, usize>,
    attempts: Option<f64>,
    /// The input tokens of the first attempt alone.
    prompt_tokens: Option<f64>,
    input_tokens: Option<f64>,
    output_tokens: Option<f64>,
    seconds: Option<f64>,
}

impl Row {
    pub fn new(variant: Variant, samples: &[&Sample], trials: usize) -> Self {
        let mut contracts = IndexMap::<_, Vec<_>>::new();
        for &sample in samples {
            contracts.entry(sample.contract.clone()).or_default().push(sample);
        }
        let contracts =
            contracts.into_iter().map(|(name, samples)| (name, Summary::of(&samples))).collect();
        Self { variant, missing: trials - samples.len(), all: Summary::of(samples), contracts }
    }
}

impl Summary {
    fn of(samples: &[&Sample]) -> Self {
        let mean = |measure: fn(&Sample) -> f64| {
            let sum: f64 = samples.iter().map(|sample| measure(sample)).sum();
            (!samples.is_empty()).then(|| rounded(sum / samples.len() as f64))
        };
        let usable = samples.iter().filter(|sample| sample.variant.can_use(sample.outcome)).count();
        let mut outcomes = BTreeMap::new();
        samples.iter().for_each(|sample| *outcomes.entry(sample.outcome).or_default() += 1);
        Self {
            samples: samples.len(),
            usable,
            interval: (!samples.is_empty())
                .then(|| wilson(usable as f64, samples.len() as f64).map(rounded)),
            outcomes,
            attempts: mean(|sample| sample.usage.len() as f64),
            prompt_tokens: mean(|sample| {
                sample.usage.first().map_or(0.0, |first| first.input_tokens as f64)
            }),
            input_tokens: mean(|sample| {
                sample.usage.iter().map(|spent| spent.input_tokens as f64).sum()
            }),
            output_tokens: mean(|sample| {
                sample.usage.iter().map(|spent| spent.output_tokens as f64).sum()
            }),
            seconds: mean(|sample| sample.seconds),
        }
    }
}

/// The Wilson score interval, which stays honest near 0% and 100% and with few samples.
fn wilson(successes: f64, samples: f64) -> [f64; 2] {
    let centre = successes + Z * Z / 2.0;
    let spread = Z * (successes * (samples - successes) / samples + Z * Z / 4.0).sqrt();
    [centre - spread, centre + spread].map(|end| (end / (samples + Z * Z)).clamp(0.0, 1.0))
}

fn rounded(number: f64) -> f64 {
    (number * 1e4).round() / 1e4
}

pub fn table(rows: &[Row]) -> String {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN).set_header([
        "variant",
        "usable",
        "%",
        "95% interval",
        "attempts",
        "prompt",
        "tokens in",
        "tokens out",
        "seconds",
    ]);
    for Row { variant, all, .. } in rows {
        let shown = |mean: Option<f64>, digits: usize| {
            mean.map_or("-".to_owned(), |mean| format!("{mean:.digits$}"))
        };
        table.add_row([
            variant.name(),
            format!("{}/{}", all.usable, all.samples),
            shown(all.interval.map(|_| 100.0 * all.usable as f64 / all.samples as f64), 1),
            all.interval.map_or("-".to_owned(), |[low, high]| {
                format!("{:.1} to {:.1}", 100.0 * low, 100.0 * high)
            }),
            shown(all.attempts, 2),
            shown(all.prompt_tokens, 0),
            shown(all.input_tokens, 0),
            shown(all.output_tokens, 0),
            shown(all.seconds, 2),
        ]);
    }
    table
        .column_iter_mut()
        .skip(1)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    format!(
        "{table}\n\nUsable means valid, not true. Attempts, tokens and seconds are means for one exchange,\n\
         and prompt is the input tokens of its first attempt."
    )
}
