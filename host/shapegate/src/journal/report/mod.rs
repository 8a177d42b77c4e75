//! What the counts say of a range of time.

mod calls;
mod diagnosis;
mod fields;
mod remedies;
mod shadows;
mod window;

use std::collections::BTreeMap;

use anyhow::Result;
use calls::Calls;
use fields::Field;
use rusqlite::Connection;
use serde::Serialize;
use shadows::Shadow;
pub use window::Scope;
use window::{Key, RANGES, Window, add_columns};

use super::{
    field_list::FieldList,
    tables::{self, COARSEST, COMPARISON, PLUGIN_FAILURE},
};
use crate::config::Config;

type Counts = BTreeMap<String, i64>;

#[derive(Serialize)]
pub struct Report {
    range: &'static str,
    ranges: [&'static str; RANGES.len()],
    start: i64,
    step: i64,
    /// Exchanges by outcome.
    points: Vec<Counts>,
    total: Summary,
    series: Vec<Series>,
    apps: Vec<App>,
    fields: Vec<Field>,
    #[serde(flatten)]
    calls: Calls,
    shadows: Vec<Shadow>,
    /// For each contract of `series` that has any, the keywords of a request's schema that were ignored.
    ignored: Counts,
    /// Whether the journal knows of any exchange, in this range or not.
    has_history: bool,
}

#[derive(Serialize)]
struct Series {
    contract: String,
    model: String,
    #[serde(flatten)]
    summary: Summary,
}

#[derive(Serialize)]
struct App {
    app: String,
    #[serde(flatten)]
    summary: Summary,
}

#[derive(Default, Serialize)]
struct Summary {
    outcomes: Counts,
    observed: Counts,
    reasons: Counts,
    /// Exchanges whose last attempt the upstream refused or failed.
    upstream_errors: i64,
    answers: i64,
    /// Calls of first replies that the model wrote as text.
    recovered_calls: i64,
    tokens: i64,
    /// Calls whose tokens are missing from `tokens`.
    unreported: i64,
    reasks: i64,
    reask_tokens: i64,
    reask_ms: f64,
    overhead: Histogram,
    /// By result.
    comparisons: Counts,
    /// By plugin.
    plugin_failures: Counts,
}

/// Exchanges by microseconds.
#[derive(Default)]
struct Histogram(BTreeMap<i64, i64>);

/// Each row counts in three summaries.
#[derive(Default)]
struct Summaries {
    points: Vec<Counts>,
    total: Summary,
    series: BTreeMap<(String, String), Summary>,
    apps: BTreeMap<String, Summary>,
}

impl Report {
    /// `config` tells which remedies and which shadows are in place.
    pub fn read(db: &Connection, scope: &Scope, config: &Config) -> Result<Self> {
        let window = Window::new(db, scope)?;
        let Summaries { points, total, mut series, apps } = Summaries::read(&window)?;
        // A shadow has no exchanges, but its plugins may have failed.
        series.retain(|_, summary| !summary.outcomes.is_empty() || summary.answers > 0);
        let mut ignored = FieldList::ignored_counts(db)?;
        ignored.retain(|name, _| series.keys().any(|(contract, _)| contract == name));
        let series = series.into_iter();
        Ok(Self {
            range: window.range.name,
            ranges: RANGES.map(|range| range.name),
            start: window.start,
            step: window.range.step,
            points,
            total,
            series: series
                .map(|((contract, model), summary)| Series { contract, model, summary })
                .collect(),
            apps: apps.into_iter().map(|(app, summary)| App { app, summary }).collect(),
            fields: fields::read(&window, config)?,
            calls: Calls::read(&window)?,
            shadows: shadows::read(&window, config)?,
            ignored,
            has_history: db
                .prepare_cached("SELECT 1 FROM outcomes WHERE step = ?")?
                .exists([COARSEST])?,
        })
    }
}

impl Summaries {
    fn read(window: &Window<'_>) -> Result<Self> {
        let mut all = Self { points: vec![Counts::new(); window.range.points], ..Self::default() };
        let columns = "mode, outcome, reason, exchanges, reask_micros, \
                       upstream_errors, tokens, unreported, reasks, reask_tokens";
        window.scan(tables::OUTCOMES, columns, |key, row| {
            let (mode, outcome, reason): (String, String, String) =
                (row.get(0)?, row.get(1)?, row.get(2)?);
            let exchanges = row.get(3)?;
            add(&mut all.points[key.point], &outcome, exchanges);
            for s in all.of(key) {
                add(&mut s.outcomes, &outcome, exchanges);
                if mode == "observe" {
                    add(&mut s.observed, &outcome, exchanges);
                }
                if !reason.is_empty() {
                    add(&mut s.reasons, &reason, exchanges);
                }
                s.reask_ms += row.get::<_, f64>(4)? / 1000.0;
                let Summary { upstream_errors, tokens, unreported, reasks, reask_tokens, .. } = s;
                add_columns([upstream_errors, tokens, unreported, reasks, reask_tokens], row, 5)?;
            }
            Ok(())
        })?;
        window.scan(tables::OVERHEADS, "micros, exchanges", |key, row| {
            let micros = row.get(0)?;
            all.of(key)
                .try_for_each(|s| add_columns([s.overhead.0.entry(micros).or_default()], row, 1))
        })?;
        window.scan(tables::ANSWERS, "answers", |key, row| {
            all.of(key).try_for_each(|s| add_columns([&mut s.answers], row, 0))
        })?;
        window.scan(
            tables::CODES,
            "(kind, code) = ('change', 'call-from-text'), answers",
            |key, row| {
                if row.get(0)? {
                    all.of(key).try_for_each(|s| add_columns([&mut s.recovered_calls], row, 1))?;
                }
                Ok(())
            },
        )?;
        window.scan(tables::EVENTS, "kind, name, events", |key, row| {
            let (kind, name, events): (String, String, i64) =
                (row.get(0)?, row.get(1)?, row.get(2)?);
            for summary in all.of(key) {
                match kind.as_str() {
                    COMPARISON => add(&mut summary.comparisons, &name, events),
                    PLUGIN_FAILURE => add(&mut summary.plugin_failures, &name, events),
                    _ => {}
                }
            }
            Ok(())
        })?;
        Ok(all)
    }

    fn of(&mut self, key: Key) -> impl Iterator<Item = &mut Summary> {
        let series = self.series.entry((key.contract, key.model)).or_default();
        [&mut self.total, series, self.apps.entry(key.app).or_default()].into_iter()
    }
}

fn add(counts: &mut Counts, name: &str, n: i64) {
    *counts.entry(name.to_owned()).or_default() += n;
}

impl Serialize for Histogram {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let all: i64 = self.0.values().sum();
        let quantile = |percent: i64| {
            let mut below = 0;
            let (micros, _) = self.0.iter().find(|(_, n)| {
                below += *n;
                below * 100 >= all * percent
            })?;
            Some(*micros as f64 / 1000.0)
        };
        quantile(50)
            .zip(quantile(99))
            .map(|(median, p99)| BTreeMap::from([("median_ms", median), ("p99_ms", p99)]))
            .serialize(serializer)
    }
}
