//! What became of each field.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use shapegate_enforce::Agreement;

use super::{
    Counts, add,
    diagnosis::{Diagnosis, Rate, has_stopped},
    window::{Key, Window, add_columns},
};
use crate::{
    config::Config,
    journal::tables::{self, COARSEST, COMPARISON, STEPS},
};

const MOST_FIELDS: usize = 500;
/// An exchange with no good answer weighs as much as this many failures that a re-ask fixed.
const UNANSWERED_WEIGHT: i64 = 10;

/// One path of one contract on one model. `v2.sql` says what each number counts.
#[derive(Default, Serialize)]
pub struct Field {
    pub contract: String,
    pub model: String,
    pub path: String,
    pub answers: i64,
    pub changed: i64,
    pub failed: i64,
    pub reasked: i64,
    pub reasks: i64,
    pub fixed: i64,
    pub escalated: i64,
    pub rescued: i64,
    pub unanswered: i64,
    pub reask_tokens: i64,
    pub disagreed: i64,
    /// The comparisons that another model answered, of which `disagreed` counts a part.
    compared: i64,
    pub violations: Counts,
    pub changes: Counts,
    /// Failures by app.
    apps: Counts,
    /// The earliest failure that the journal still knows of, in any range.
    first: Option<Timestamp>,
    last: Option<Timestamp>,
    /// Whether so many answers have come since `last` that chance does not explain it.
    pub stopped: bool,
    #[serde(flatten)]
    diagnosis: Diagnosis,
    /// At each point of the range.
    #[serde(skip)]
    failures: Vec<i64>,
}

/// A contract and a model.
type Series = (String, String);
type Fields = BTreeMap<(Series, String), Field>;

/// A series' first answers.
#[derive(Default)]
struct Answers {
    /// At each point of the range.
    points: Vec<i64>,
    /// Times and counts, for each resolution that is no coarser than the range's.
    by_step: HashMap<i64, Vec<(i64, i64)>>,
    compared: i64,
}

/// Those that still fail come first, and then the costliest.
pub fn read(window: &Window<'_>, config: &Config) -> Result<Vec<Field>> {
    let (mut found, answers) = (counts(window)?, answers(window)?);
    for ((series, _), field) in &mut found {
        let Some(answers) = answers.get(series) else { continue };
        (field.answers, field.compared) = (answers.points.iter().sum(), answers.compared);
        let since = field.last.map_or(0, |last| answers.after(last.as_second()));
        let before = Rate { failed: field.failed, answers: field.answers - since };
        field.stopped = has_stopped(before, since);
    }
    let failed: HashMap<_, _> =
        found.iter().map(|(key, field)| (key.clone(), field.failed)).collect();
    let named = |(((contract, model), path), field)| Field { contract, model, path, ..field };
    let mut fields: Vec<_> = found.into_iter().map(named).collect();
    fields.sort_by_key(|f| {
        let cost = f.failed + UNANSWERED_WEIGHT * f.unanswered;
        Reverse((f.failed > 0 && !f.stopped, cost, f.reask_tokens, f.disagreed, f.changed))
    });
    fields.truncate(MOST_FIELDS);

    for field in &mut fields {
        let (mut history, mut peers) = (Vec::new(), Vec::new());
        for (series, Answers { points, .. }) in answers.iter().filter(|it| it.0.0 == field.contract)
        {
            if series.1 == field.model {
                let rates = field.failures.iter().zip(points);
                history.extend(rates.map(|(&failed, &answers)| Rate { failed, answers }));
            } else {
                let failed = failed.get(&(series.clone(), field.path.clone())).map_or(0, |n| *n);
                peers.push((&*series.1, Rate { failed, answers: points.iter().sum() }));
            }
        }
        field.diagnosis =
            Diagnosis::new(field, &history, &peers, config, |point| window.time(point));
    }
    Ok(fields)
}

fn counts(window: &Window<'_>) -> Result<Fields> {
    let mut found = Fields::new();
    let time = |seconds: Option<i64>| Timestamp::from_second(seconds?).ok();
    let columns = "path, last_failure, failed, changed, reasked, reasks, fixed, escalated, rescued, \
                   unanswered, reask_tokens, disagreed";
    window.scan(tables::FIELDS, columns, |Key { point, contract, model, app, .. }, row| {
        let f = found.entry(((contract, model), row.get(0)?)).or_default();
        f.last = f.last.max(time(row.get(1)?));
        let failed = row.get(2)?;
        f.failures.resize(window.range.points, 0);
        f.failures[point] += failed;
        if failed > 0 {
            add(&mut f.apps, &app, failed);
        }
        add_columns([&mut f.failed, &mut f.changed, &mut f.reasked, &mut f.reasks], row, 2)?;
        add_columns([&mut f.fixed, &mut f.escalated, &mut f.rescued, &mut f.unanswered], row, 6)?;
        add_columns([&mut f.reask_tokens, &mut f.disagreed], row, 10)
    })?;
    window.scan(tables::CODES, "path, kind = 'change', code, answers", |key, row| {
        if let Some(field) = found.get_mut(&((key.contract, key.model), row.get(0)?)) {
            let codes = if row.get(1)? { &mut field.changes } else { &mut field.violations };
            add(codes, &row.get::<_, String>(2)?, row.get(3)?);
        }
        Ok(())
    })?;
    window.all_at(COARSEST).scan(tables::FIELDS, "path, first_failure", |key, row| {
        if let Some(field) = found.get_mut(&((key.contract, key.model), row.get(0)?)) {
            field.first = field.first.into_iter().chain(time(row.get(1)?)).min();
        }
        Ok(())
    })?;
    Ok(found)
}

fn answers(window: &Window<'_>) -> Result<BTreeMap<Series, Answers>> {
    let mut found = BTreeMap::<Series, Answers>::new();
    window.scan(tables::ANSWERS, "answers", |key, row| {
        let points = &mut found.entry((key.contract, key.model)).or_default().points;
        points.resize(window.range.points, 0);
        add_columns([&mut points[key.point]], row, 0)
    })?;
    for (step, _) in STEPS.into_iter().filter(|(step, _)| *step <= window.range.source) {
        window.all_at(step).scan(tables::ANSWERS, "answers", |key, row| {
            if let Some(answers) = found.get_mut(&(key.contract, key.model)) {
                answers.by_step.entry(step).or_default().push((key.time, row.get(0)?));
            }
            Ok(())
        })?;
    }
    window.scan(tables::EVENTS, "kind, name, events", |key, row| {
        let (kind, result): (String, String) = (row.get(0)?, row.get(1)?);
        if kind == COMPARISON
            && result != Agreement::Unanswered.as_str()
            && let Some(answers) = found.get_mut(&(key.contract, key.model))
        {
            answers.compared += row.get::<_, i64>(2)?;
        }
        Ok(())
    })?;
    Ok(found)
}

impl Answers {
    /// How many are known to have come after `time`. A fine resolution does not reach far back, and
    /// a coarse one cannot tell what came just after.
    fn after(&self, time: i64) -> i64 {
        let later = |counts: &Vec<(i64, i64)>| {
            counts.iter().filter(|(start, _)| *start > time).map(|(_, answers)| answers).sum()
        };
        self.by_step.values().map(later).max().unwrap_or(0)
    }
}
