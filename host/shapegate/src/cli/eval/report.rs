//! What the samples of each variant add up to.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Serialize;
use shapegate_enforce::Outcome;

use super::{
    expected::Grade,
    results::{Sample, Tokens},
    variant::Variant,
};

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_964;

#[derive(Serialize)]
pub struct Row {
    pub variant: Variant,
    /// Trials with no result, because of an error or an interruption.
    pub missing: usize,
    #[serde(flatten)]
    pub all: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against_direct: Option<Difference>,
    pub contracts: IndexMap<String, ContractSummary>,
}

#[derive(Serialize)]
pub struct ContractSummary {
    #[serde(flatten)]
    all: Summary,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub fields: IndexMap<String, Grades>,
}

/// Of the samples whose inputs have expected values.
#[derive(Serialize)]
pub struct Grades {
    pub samples: usize,
    pub right: Count,
    pub wrong: Count,
    pub refused: Count,
}

#[derive(Serialize)]
pub struct Count {
    pub count: usize,
    pub interval: [f64; 2],
}

/// The inputs that only one of two variants got right.
#[derive(Serialize)]
pub struct Difference {
    pub gained: usize,
    pub lost: usize,
}

/// The means are for one exchange. They and the interval are absent if there are no samples. A
/// sample whose tokens were not reported is left out of their means.
#[derive(Serialize)]
pub struct Summary {
    pub samples: usize,
    pub usable: usize,
    pub interval: Option<[f64; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truth: Option<Grades>,
    outcomes: BTreeMap<Outcome, usize>,
    pub attempts: Option<f64>,
    /// The input tokens of the first attempt alone.
    pub prompt_tokens: Option<f64>,
    pub input_tokens: Option<f64>,
    pub output_tokens: Option<f64>,
    pub seconds: Option<f64>,
}

/// Each variant comes with the results of the same trials. The rows are ranked by the share of
/// right answers and then of wrong ones, and otherwise keep their order.
pub fn rows(variants: &[(Variant, Vec<Option<&Sample>>)]) -> Vec<Row> {
    let direct = variants.iter().find(|(variant, _)| *variant == Variant::Direct);
    let row = |(variant, results): &(Variant, Vec<Option<&Sample>>)| {
        let samples: Vec<_> = results.iter().copied().flatten().collect();
        let contracts = grouped(samples.iter().map(|&sample| (&sample.contract, sample)));
        Row {
            variant: *variant,
            missing: results.len() - samples.len(),
            all: Summary::of(&samples),
            against_direct: direct
                .filter(|_| *variant != Variant::Direct)
                .and_then(|(_, direct)| Difference::of(results, direct)),
            contracts: contracts.map(|(name, it)| (name, ContractSummary::of(&it))).collect(),
        }
    };
    let mut rows: Vec<_> = variants.iter().map(row).collect();
    let rank = |row: &Row| {
        let truth = row.all.truth.as_ref();
        truth.map_or([1.0; 2], |it| [-it.part(&it.right), it.part(&it.wrong)])
    };
    rows.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("a share is a number"));
    rows
}

fn grouped<'a, T>(
    pairs: impl Iterator<Item = (&'a String, T)>,
) -> impl Iterator<Item = (String, Vec<T>)> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    pairs.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups.into_iter().map(|(key, values)| (key.clone(), values))
}

impl ContractSummary {
    fn of(samples: &[&Sample]) -> Self {
        let grades = samples.iter().flat_map(|sample| &sample.truth).flat_map(|it| &it.fields);
        let fields = grouped(grades.map(|(field, grade)| (field, *grade)))
            .filter_map(|(field, grades)| Some((field, Grades::of(&grades)?)));
        Self { all: Summary::of(samples), fields: fields.collect() }
    }
}

impl Grades {
    fn of(grades: &[Grade]) -> Option<Self> {
        let (samples, share) = (grades.len(), |wanted| {
            let count = grades.iter().filter(|grade| **grade == wanted).count();
            Count { count, interval: wilson(count, grades.len()) }
        });
        (samples > 0).then(|| Self {
            samples,
            right: share(Grade::Right),
            wrong: share(Grade::Wrong),
            refused: share(Grade::Refused),
        })
    }

    pub fn part(&self, of: &Count) -> f64 {
        of.count as f64 / self.samples as f64
    }
}

impl Difference {
    fn of(ours: &[Option<&Sample>], theirs: &[Option<&Sample>]) -> Option<Self> {
        let is_right = |it: &Option<&Sample>| Some((*it)?.truth.as_ref()?.answer == Grade::Right);
        let pairs = ours.iter().zip(theirs).filter_map(|(a, b)| is_right(a).zip(is_right(b)));
        let pairs: Vec<_> = pairs.collect();
        let count = |wanted| pairs.iter().filter(|pair| **pair == wanted).count();
        (!pairs.is_empty())
            .then(|| Self { gained: count((true, false)), lost: count((false, true)) })
    }
}

impl Summary {
    fn of(samples: &[&Sample]) -> Self {
        let reported = || samples.iter().filter(|it| it.usage.iter().all(|call| !call.unreported));
        let tokens = |calls: usize, count: fn(&Tokens) -> u64| {
            mean(
                reported()
                    .map(|it| it.usage.iter().take(calls).map(|call| count(call) as f64).sum()),
            )
        };
        let usable = samples.iter().filter(|sample| sample.variant.can_use(sample.outcome)).count();
        let mut outcomes = BTreeMap::new();
        samples.iter().for_each(|sample| *outcomes.entry(sample.outcome).or_default() += 1);
        let truths = samples.iter().flat_map(|sample| &sample.truth);
        Self {
            samples: samples.len(),
            usable,
            interval: (!samples.is_empty()).then(|| wilson(usable, samples.len())),
            truth: Grades::of(&Vec::from_iter(truths.map(|truth| truth.answer))),
            outcomes,
            attempts: mean(samples.iter().map(|sample| sample.usage.len() as f64)),
            prompt_tokens: tokens(1, |call| call.input_tokens),
            input_tokens: tokens(usize::MAX, |call| call.input_tokens),
            output_tokens: tokens(usize::MAX, |call| call.output_tokens),
            seconds: mean(samples.iter().map(|sample| sample.seconds)),
        }
    }
}

fn mean(numbers: impl Iterator<Item = f64>) -> Option<f64> {
    let numbers: Vec<_> = numbers.collect();
    (!numbers.is_empty()).then(|| rounded(numbers.iter().sum::<f64>() / numbers.len() as f64))
}

/// The Wilson score interval, which stays honest near 0% and 100% and with few samples.
fn wilson(successes: usize, samples: usize) -> [f64; 2] {
    let (successes, samples) = (successes as f64, samples as f64);
    let centre = successes + Z * Z / 2.0;
    let spread = Z * (successes * (samples - successes) / samples + Z * Z / 4.0).sqrt();
    [centre - spread, centre + spread].map(|end| rounded((end / (samples + Z * Z)).clamp(0.0, 1.0)))
}

fn rounded(number: f64) -> f64 {
    (number * 1e4).round() / 1e4
}
