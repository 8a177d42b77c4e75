//! What a field's counts suggest: when it began and ceased to fail, and whether by chance.

use jiff::Timestamp;
use serde::Serialize;

use super::{
    fields::Field,
    remedies::{self, Remedy},
};
use crate::config::Config;

const TREND_BARS: usize = 20;
/// Fewer re-asks than this say nothing of a field's nature.
const ENOUGH_REASKS: i64 = 5;
const ANSWERS_SINCE: i64 = 10;
const STOP_CHANCE: f64 = 0.01;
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
pub enum Nature {
    /// Asked again, the same model mostly gets the field right.
    Random,
    Systematic,
    #[default]
    Unclear,
}

impl Diagnosis {
    /// `peers` are the same field's rates on other models, and `time` is when a point of `history` begins.
    pub fn new(
        field: &Field,
        history: &[Rate],
        peers: &[(&str, Rate)],
        config: &Config,
        time: impl Fn(usize) -> Option<Timestamp>,
    ) -> Self {
        if field.failed == 0 {
            return Self::default();
        }
        let nature = match field.reasks {
            ..ENOUGH_REASKS => Nature::Unclear,
            reasks if 2 * field.fixed > reasks => Nature::Random,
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
        let remedies = match field.stopped {
            true => Vec::new(),
            false => remedies::suggest(field, sum(history), peers, nature, config),
        };
        let trend = history
            .chunks((history.len() / TREND_BARS).max(1))
            .map(|points| sum(points).share())
            .collect();
        Self { trend, jump, nature, remedies }
    }
}

impl Rate {
    pub fn share(self) -> Option<f64> {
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

/// Whether `since` answers with no failure would be unlikely at the rate that there was `before`.
pub fn has_stopped(before: Rate, since: i64) -> bool {
    let chance = |share: f64| (1.0 - share.min(1.0)).powf(since as f64);
    since >= ANSWERS_SINCE && before.share().is_some_and(|share| chance(share) < STOP_CHANCE)
}
