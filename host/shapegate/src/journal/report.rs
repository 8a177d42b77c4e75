//! What the counts say of a range of time.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, Row, params};
use serde::Serialize;

use super::{
    diagnosis::{Diagnosis, Rate},
    field_list::FieldList,
    tally::COARSEST,
};

const MOST_FIELDS: usize = 500;

/// A range has `points` points of `step` seconds, summed from the counts of resolution `source`.
#[derive(Clone, Copy)]
struct Range {
    name: &'static str,
    source: i64,
    step: i64,
    points: usize,
}

const RANGES: [Range; 6] = [
    Range { name: "1m", source: 1, step: 1, points: 60 },
    Range { name: "5m", source: 1, step: 5, points: 60 },
    Range { name: "1h", source: 60, step: 60, points: 60 },
    DAY,
    Range { name: "7d", source: COARSEST, step: 7200, points: 84 },
    MONTH,
];
const DAY: Range = Range { name: "24h", source: 1200, step: 1200, points: 72 };
const MONTH: Range = Range { name: "30d", source: COARSEST, step: 43_200, points: 60 };

pub type Counts = BTreeMap<String, i64>;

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
    fields: Vec<Field>,
    /// For each contract of `series` that has any, the keywords of a request's schema that were ignored.
    ignored: Counts,
}

#[derive(Serialize)]
struct Series {
    contract: String,
    model: String,
    #[serde(flatten)]
    summary: Summary,
}

#[derive(Default, Serialize)]
struct Summary {
    outcomes: Counts,
    observed: Counts,
    answers: i64,
    tokens: i64,
    reasks: i64,
    reask_tokens: i64,
    reask_ms: f64,
    overhead: Histogram,
}

/// Exchanges by microseconds.
#[derive(Default)]
struct Histogram(BTreeMap<i64, i64>);

/// One path of one contract on one model. `v1.sql` says what each number counts.
#[derive(Default, Serialize)]
pub struct Field {
    pub contract: String,
    pub model: String,
    pub path: String,
    pub answers: i64,
    pub changed: i64,
    pub failed: i64,
    pub reasked: i64,
    pub fixed: i64,
    pub rescued: i64,
    pub unanswered: i64,
    pub reask_tokens: i64,
    pub violations: Counts,
    pub changes: Counts,
    /// The earliest failure that the journal still knows of, in any range.
    first: Option<Timestamp>,
    #[serde(flatten)]
    diagnosis: Diagnosis,
}

type SeriesKey = (String, String);
type FieldKey = (SeriesKey, String);

/// A range at one moment, for one contract or all.
struct Window<'a> {
    db: &'a Connection,
    range: Range,
    start: i64,
    contract: Option<&'a str>,
}

impl Report {
    /// If `range` names none, it is the shortest that shows all of the last day's exchanges.
    pub fn read(db: &Connection, range: &str, contract: Option<&str>) -> Result<Self> {
        // The present second is not written yet.
        let last = Timestamp::now().as_second() - 1;
        let window = |range: Range| Window {
            db,
            range,
            start: last - last % range.step - (range.points as i64 - 1) * range.step,
            contract,
        };
        if let Some(range) = RANGES.into_iter().find(|known| known.name == range) {
            return window(range).report();
        }
        let (today, mut fitting) = (window(DAY).exchanges()?, RANGES.into_iter());
        let range = match today {
            0 if window(MONTH).exchanges()? > 0 => MONTH,
            0 => DAY,
            _ => fitting
                .find(|range| window(*range).exchanges().is_ok_and(|n| n >= today))
                .unwrap_or(DAY),
        };
        window(range).report()
    }
}

impl Window<'_> {
    /// Calls `each` with the rows of `table`: their point, their series, and `columns` from index 3.
    fn scan(
        &self,
        table: &str,
        columns: &str,
        mut each: impl FnMut(usize, SeriesKey, &Row<'_>) -> rusqlite::Result<()>,
    ) -> Result<()> {
        let mut statement = self.db.prepare_cached(&format!(
            "SELECT time, contract, model, {columns} FROM {table}
             WHERE step = ?1 AND time >= ?2 AND (?3 IS NULL OR contract = ?3)"
        ))?;
        let mut rows = statement.query(params![self.range.source, self.start, self.contract])?;
        while let Some(row) = rows.next()? {
            let point = (row.get::<_, i64>(0)? - self.start) / self.range.step;
            each((point as usize).min(self.range.points - 1), (row.get(1)?, row.get(2)?), row)?;
        }
        Ok(())
    }

    fn exchanges(&self) -> Result<i64> {
        let mut all = 0;
        self.scan("outcomes", "exchanges", |_, _, row| row.get(3).map(|n: i64| all += n))?;
        Ok(all)
    }

    fn report(&self) -> Result<Report> {
        let mut points = vec![Counts::new(); self.range.points];
        let mut total = Summary::default();
        let mut series = BTreeMap::<SeriesKey, Summary>::new();
        let mut answers = HashMap::<SeriesKey, Vec<i64>>::new();

        let columns = "mode, outcome, exchanges, tokens, reasks, reask_tokens, reask_micros";
        self.scan("outcomes", columns, |point, key, row| {
            let (mode, outcome, exchanges): (String, String, i64) =
                (row.get(3)?, row.get(4)?, row.get(5)?);
            let add =
                |counts: &mut Counts| *counts.entry(outcome.clone()).or_default() += exchanges;
            add(&mut points[point]);
            for summary in [&mut total, series.entry(key).or_default()] {
                add(&mut summary.outcomes);
                if mode == "observe" {
                    add(&mut summary.observed);
                }
                summary.tokens += row.get::<_, i64>(6)?;
                summary.reasks += row.get::<_, i64>(7)?;
                summary.reask_tokens += row.get::<_, i64>(8)?;
                summary.reask_ms += row.get::<_, f64>(9)? / 1000.0;
            }
            Ok(())
        })?;
        self.scan("overheads", "micros, exchanges", |_, key, row| {
            for summary in [&mut total, series.entry(key).or_default()] {
                *summary.overhead.0.entry(row.get(3)?).or_default() += row.get::<_, i64>(4)?;
            }
            Ok(())
        })?;
        self.scan("answers", "answers", |point, key, row| {
            let n: i64 = row.get(3)?;
            total.answers += n;
            series.entry(key.clone()).or_default().answers += n;
            answers.entry(key).or_insert_with(|| vec![0; self.range.points])[point] += n;
            Ok(())
        })?;

        let mut ignored = FieldList::ignored_counts(self.db)?;
        ignored.retain(|name, _| series.keys().any(|(contract, _)| contract == name));

        let series = series.into_iter().map(|((contract, model), summary)| Series {
            contract,
            model,
            summary,
        });
        Ok(Report {
            range: self.range.name,
            ranges: RANGES.map(|range| range.name),
            start: self.start,
            step: self.range.step,
            points,
            total,
            series: series.collect(),
            fields: self.fields(&answers)?,
            ignored,
        })
    }

    /// The costliest first: by exchanges with no good answer, then by tokens, then by failures.
    fn fields(&self, answers: &HashMap<SeriesKey, Vec<i64>>) -> Result<Vec<Field>> {
        let mut found = BTreeMap::<FieldKey, (Field, Vec<i64>)>::new();
        let columns = "path, changed, failed, reasked, fixed, rescued, unanswered, reask_tokens";
        self.scan("fields", columns, |point, key, row| {
            let (f, failures) = found.entry((key, row.get(3)?)).or_default();
            failures.resize(self.range.points, 0);
            failures[point] += row.get::<_, i64>(5)?;
            let sums = [
                &mut f.changed,
                &mut f.failed,
                &mut f.reasked,
                &mut f.fixed,
                &mut f.rescued,
                &mut f.unanswered,
                &mut f.reask_tokens,
            ];
            sums.into_iter()
                .zip(4..)
                .try_for_each(|(sum, column)| row.get(column).map(|n: i64| *sum += n))
        })?;
        self.scan("codes", "path, kind, code, answers", |_, key, row| {
            if let Some((field, _)) = found.get_mut(&(key, row.get(3)?)) {
                let codes = if row.get::<_, String>(4)? == "change" {
                    &mut field.changes
                } else {
                    &mut field.violations
                };
                *codes.entry(row.get(5)?).or_default() += row.get::<_, i64>(6)?;
            }
            Ok(())
        })?;
        // Rows come in the order of time.
        Window { range: MONTH, start: 0, ..*self }.scan(
            "fields",
            "path, first_failure",
            |_, key, row| {
                if let Some((field, _)) = found.get_mut(&(key, row.get(3)?)) {
                    field.first = field.first.or(row
                        .get::<_, Option<i64>>(4)?
                        .and_then(|time| Timestamp::from_second(time).ok()));
                }
                Ok(())
            },
        )?;

        let rate = |key: &FieldKey| Rate {
            failed: found.get(key).map_or(0, |(field, _)| field.failed),
            answers: answers.get(&key.0).map_or(0, |points| points.iter().sum()),
        };
        let mut keys: Vec<_> = found.keys().collect();
        keys.sort_by_key(|key| {
            let field = &found[*key].0;
            Reverse((field.unanswered, field.reask_tokens, field.failed, field.changed))
        });
        keys.truncate(MOST_FIELDS);
        let mut diagnoses = Vec::new();
        for key @ ((contract, model), path) in keys {
            let (field, failures) = &found[key];
            let points = failures.iter().zip(answers.get(&key.0).into_iter().flatten());
            let history: Vec<_> =
                points.map(|(&failed, &answers)| Rate { failed, answers }).collect();
            let peers = answers.keys().filter(|(other, peer)| other == contract && peer != model);
            let peers: Vec<_> =
                peers.map(|peer| (&*peer.1, rate(&(peer.clone(), path.clone())))).collect();
            let time = |point: usize| {
                Timestamp::from_second(self.start + point as i64 * self.range.step).ok()
            };
            diagnoses.push((
                key.clone(),
                rate(key).answers,
                Diagnosis::new(field, &history, &peers, time),
            ));
        }
        let complete = |(key, answers, diagnosis): (FieldKey, _, _)| {
            let (((contract, model), path), (field, _)) = found.remove_entry(&key)?;
            Some(Field { contract, model, path, answers, diagnosis, ..field })
        };
        Ok(diagnoses.into_iter().filter_map(complete).collect())
    }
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
