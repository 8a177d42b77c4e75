//! The counts of one batch. The label caps bound every key.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rusqlite::{Connection, Result, params};
use shapegate_answer::Schema;
use shapegate_enforce::{AttemptRecord, Judged, Label, Mode, Outcome, Record};

use super::FieldList;
use crate::telemetry::Labels;

/// Keeps sums from overflowing on what an upstream claims.
const MOST_TOKENS: u64 = 1 << 32;

/// A table of counts, and how a row is added to it. Its parameters are its columns, in order.
pub struct Table {
    pub name: &'static str,
    pub add: &'static str,
}

const OUTCOMES: Table = Table {
    name: "outcomes",
    add: "INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
          exchanges = exchanges + excluded.exchanges, tokens = tokens + excluded.tokens,
          reasks = reasks + excluded.reasks, reask_tokens = reask_tokens + excluded.reask_tokens,
          reask_micros = reask_micros + excluded.reask_micros",
};
const OVERHEADS: Table = Table {
    name: "overheads",
    add: "INSERT INTO overheads VALUES (?, ?, ?, ?, ?, ?)
          ON CONFLICT DO UPDATE SET exchanges = exchanges + excluded.exchanges",
};
const ANSWERS: Table = Table {
    name: "answers",
    add: "INSERT INTO answers VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET answers = answers + excluded.answers",
};
const FIELDS: Table = Table {
    name: "fields",
    add:
        "INSERT INTO fields VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
          changed = changed + excluded.changed, failed = failed + excluded.failed,
          reasked = reasked + excluded.reasked, fixed = fixed + excluded.fixed,
          rescued = rescued + excluded.rescued, unanswered = unanswered + excluded.unanswered,
          reask_tokens = reask_tokens + excluded.reask_tokens,
          first_failure = coalesce(first_failure, excluded.first_failure)",
};
const CODES: Table = Table {
    name: "codes",
    add: "INSERT INTO codes VALUES (?, ?, ?, ?, ?, ?, ?, ?)
          ON CONFLICT DO UPDATE SET answers = answers + excluded.answers",
};
pub const TABLES: [Table; 5] = [OUTCOMES, OVERHEADS, ANSWERS, FIELDS, CODES];

/// Each resolution in seconds, and for how many seconds its counts are needed.
pub const STEPS: [(i64, i64); 4] = [(1, 300), (60, 3600), (1200, 86_400), (COARSEST, i64::MAX)];
pub const COARSEST: i64 = 7200;

#[derive(Default)]
pub struct Tally {
    contracts: HashMap<String, Contract>,
}

#[derive(Default)]
struct Contract {
    schema: Option<Schema>,
    models: HashMap<String, Series>,
}

#[derive(Default)]
struct Series {
    outcomes: BTreeMap<(Outcome, &'static str), Totals>,
    /// By half powers of two of microseconds.
    overheads: BTreeMap<u32, i64>,
    answers: i64,
    fields: HashMap<String, Field>,
}

#[derive(Default)]
struct Totals {
    exchanges: i64,
    tokens: i64,
    reasks: i64,
    reask_tokens: i64,
    reask_micros: i64,
}

#[derive(Default)]
struct Field {
    changed: i64,
    failed: i64,
    reasked: i64,
    fixed: i64,
    rescued: i64,
    unanswered: i64,
    reask_tokens: i64,
    violations: HashMap<String, i64>,
    changes: HashMap<String, i64>,
}

impl Tally {
    pub fn add(&mut self, record: &Record, labels: &Labels) {
        let model = labels.model(&record.model);
        let reasks = record.attempts.get(1..).unwrap_or_default();
        let reask_tokens = tokens(reasks);

        let contract =
            entry(&mut self.contracts, labels.contract(&record.contract, record.configured));
        let series = entry(&mut contract.models, model);
        *series.overheads.entry(record.overhead.as_micros().max(1).pow(2).ilog2()).or_default() +=
            1;
        let totals = series.outcomes.entry((record.outcome, record.mode.as_str())).or_default();
        totals.exchanges += 1;
        totals.tokens += tokens(&record.attempts);
        totals.reasks += reasks.len() as i64;
        totals.reask_tokens += reask_tokens;
        totals.reask_micros +=
            reasks.iter().map(|attempt| attempt.upstream.as_micros() as i64).sum::<i64>();

        let answers = record.attempts.first().map_or(&[][..], |attempt| &attempt.answers);
        let failed_fields = |judged: &Judged| {
            let paths =
                judged.violations.iter().map(|label| labels.path(&label.path, judged.configured));
            paths.collect::<BTreeSet<_>>().len() as i64
        };
        let mut unshared = (reask_tokens, answers.iter().map(failed_fields).sum::<i64>());
        for judged in answers {
            let contract =
                entry(&mut self.contracts, labels.contract(&judged.contract, judged.configured));
            if contract.schema.is_none() || judged.schema.ignored().next().is_some() {
                contract.schema = Some(judged.schema.clone());
            }
            let series = entry(&mut contract.models, model);
            series.answers += 1;

            for (path, codes) in codes_by_path(&judged.changes, judged, labels) {
                let field = entry(&mut series.fields, path);
                field.changed += 1;
                codes.into_iter().for_each(|code| *entry(&mut field.changes, code) += 1);
            }
            for (path, codes) in codes_by_path(&judged.violations, judged, labels) {
                let field = entry(&mut series.fields, path);
                codes.into_iter().for_each(|code| *entry(&mut field.violations, code) += 1);
                field.add_failure(record, judged, |other| {
                    labels.path(other, judged.configured) == path
                });
                let share = unshared.0 / unshared.1;
                field.reask_tokens += share;
                unshared = (unshared.0 - share, unshared.1 - 1);
            }
        }
    }

    /// Adds the counts to those of the second `now`.
    pub fn write(&self, db: &Connection, now: i64) -> Result<()> {
        for (name, contract) in &self.contracts {
            if let Some(schema) = &contract.schema {
                FieldList::refresh(db, name, schema, now)?;
            }
            for (model, series) in &contract.models {
                series.write(db, now, name, model)?;
            }
        }
        Ok(())
    }
}

impl Series {
    fn write(&self, db: &Connection, now: i64, contract: &str, model: &str) -> Result<()> {
        let add = |table: Table, rest: &[&dyn rusqlite::ToSql]| {
            let mut statement = db.prepare_cached(table.add)?;
            STEPS.iter().try_for_each(|(step, _)| {
                statement
                    .execute(&*[params![step, now - now % step, contract, model], rest].concat())
                    .map(drop)
            })
        };
        for ((outcome, mode), t) in &self.outcomes {
            add(
                OUTCOMES,
                params![
                    mode,
                    outcome.as_str(),
                    t.exchanges,
                    t.tokens,
                    t.reasks,
                    t.reask_tokens,
                    t.reask_micros
                ],
            )?;
        }
        for (&bucket, exchanges) in &self.overheads {
            add(
                OVERHEADS,
                params![((f64::from(bucket) + 0.5) / 2.0).exp2().round() as i64, exchanges],
            )?;
        }
        if self.answers > 0 {
            add(ANSWERS, params![self.answers])?;
        }
        for (path, f) in &self.fields {
            let first = (f.failed > 0).then_some(now);
            add(
                FIELDS,
                params![
                    path,
                    f.changed,
                    f.failed,
                    f.reasked,
                    f.fixed,
                    f.rescued,
                    f.unanswered,
                    f.reask_tokens,
                    first
                ],
            )?;
            for (kind, codes) in [("violation", &f.violations), ("change", &f.changes)] {
                for (code, answers) in codes {
                    add(CODES, params![path, kind, code, answers])?;
                }
            }
        }
        Ok(())
    }
}

impl Field {
    /// Follows the field that `is_this` knows, from its failure in `first` through the re-asks.
    fn add_failure(&mut self, record: &Record, first: &Judged, is_this: impl Fn(&str) -> bool) {
        let (mut reasked, mut fixed, mut rescued, mut answered) = (false, false, false, false);
        for attempt in &record.attempts[1..] {
            let is_same = |judged: &&Judged| {
                (judged.answer, &judged.contract) == (first.answer, &first.contract)
            };
            let Some(again) = attempt.answers.iter().find(is_same) else {
                continue;
            };
            // Where a parent failed, or the call was cut short, the field may never have been seen.
            let hides = |path: &str| {
                first.violations.iter().any(|own| is_this(&own.path) && is_within(&own.path, path))
            };
            let right =
                again.violations.iter().all(|label| !is_this(&label.path) && !hides(&label.path))
                    && (again.violations.is_empty() || !attempt.stopped_early);
            answered |= again.violations.is_empty();
            if attempt.model == record.attempts[0].model {
                reasked = true;
                fixed |= right;
            } else {
                rescued |= right;
            }
        }
        self.failed += 1;
        self.reasked += i64::from(reasked);
        self.fixed += i64::from(fixed);
        self.rescued += i64::from(rescued && !fixed);
        self.unanswered +=
            i64::from(!answered && record.outcome.is_grave() && record.mode == Mode::Enforce);
    }
}

fn is_within(path: &str, parent: &str) -> bool {
    path.strip_prefix(parent).is_some_and(|rest| rest.starts_with('/'))
}

/// Each once, however many items of an array it was found in.
fn codes_by_path<'a>(
    found: &'a [Label],
    judged: &Judged,
    labels: &Labels,
) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
    let mut paths = BTreeMap::<_, BTreeSet<_>>::new();
    for label in found {
        paths
            .entry(labels.path(&label.path, judged.configured))
            .or_default()
            .insert(labels.code(&label.code));
    }
    paths
}

fn tokens(attempts: &[AttemptRecord]) -> i64 {
    let of = |attempt: &AttemptRecord| attempt.tokens.reported();
    attempts.iter().map(|attempt| of(attempt).min(MOST_TOKENS) as i64).sum()
}

/// Allocates only for a new key.
fn entry<'a, V: Default>(map: &'a mut HashMap<String, V>, key: &str) -> &'a mut V {
    if !map.contains_key(key) {
        map.insert(key.into(), V::default());
    }
    map.get_mut(key).expect("it is there by now")
}
