//! The counts of one batch. The label caps bound every key.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use rusqlite::{Connection, Result, params};
use shapegate_answer::Schema;
use shapegate_enforce::{AttemptKind, AttemptRecord, Judged, Label, Mode, Outcome, Reason, Record};

use super::{
    FieldList,
    tables::{self, COMPARISON, PLUGIN_FAILURE, STEPS, Table},
};
use crate::telemetry::{Labels, ShadowEntry};

/// Keeps sums from overflowing on what an upstream claims.
const MOST_TOKENS: u64 = 1 << 32;

type Map<K, V> = hashbrown::HashMap<K, V, foldhash::fast::RandomState>;
type ByName<T> = Map<String, T>;
type KindAndError = (&'static str, Option<Cow<'static, str>>);

#[derive(Default)]
pub struct Tally {
    contracts: ByName<Contract>,
}

#[derive(Default)]
struct Contract {
    schema: Option<Schema>,
    /// By model, and then by app.
    series: ByName<ByName<Series>>,
}

/// Each map's key is the keys of its table.
#[derive(Default)]
struct Series {
    outcomes: Map<(Mode, Outcome, Option<Reason>), Totals>,
    /// By half powers of two of microseconds.
    overheads: BTreeMap<u32, i64>,
    answers: i64,
    fields: ByName<Field>,
    calls: ByName<BTreeMap<KindAndError, Calls>>,
    events: BTreeMap<&'static str, ByName<i64>>,
    shadows: ByName<Shadow>,
}

#[derive(Default)]
struct Totals {
    exchanges: i64,
    upstream_errors: i64,
    tokens: i64,
    unreported: i64,
    reasks: i64,
    reask_tokens: i64,
    reask_micros: i64,
}

#[derive(Default)]
struct Field {
    changed: i64,
    failed: i64,
    reasked: i64,
    reasks: i64,
    fixed: i64,
    escalated: i64,
    rescued: i64,
    unanswered: i64,
    reask_tokens: i64,
    disagreed: i64,
    violations: ByName<i64>,
    changes: ByName<i64>,
}

#[derive(Default)]
struct Calls {
    calls: i64,
    input_tokens: i64,
    output_tokens: i64,
    unreported: i64,
}

#[derive(Default)]
struct Shadow {
    outcomes: BTreeMap<[&'static str; 3], i64>,
    /// By path, and then by code.
    fields: ByName<ByName<i64>>,
}

impl Tally {
    pub fn add(&mut self, record: &Record, labels: &Labels) {
        let (model, app) = (labels.model(&record.model), labels.app(&record.app));
        let contract = labels.contract(&record.contract, record.configured);
        let reask_tokens = self.series(contract, model, app).add_exchange(record);
        self.add_first_answers(record, labels, (model, app), reask_tokens);

        for (upstream, call) in record.calls() {
            self.series(contract, labels.model(&call.model), app).add_call(upstream, call);
            for judged in &call.answers {
                if let Some(plugin) = &judged.failed_plugin {
                    let contract = labels.contract(&judged.contract, judged.configured);
                    self.series(contract, model, app).add_event(PLUGIN_FAILURE, plugin);
                }
            }
        }
        for comparison in &record.comparisons {
            let series = self.series(&comparison.contract, model, app);
            series.add_event(COMPARISON, comparison.result.as_str());
            let paths = comparison.disagreements.iter().map(|path| labels.path(path, true));
            for path in paths.collect::<BTreeSet<_>>() {
                entry(&mut series.fields, path).disagreed += 1;
            }
        }
    }

    pub fn add_shadowed(&mut self, shadowed: &ShadowEntry, labels: &Labels) {
        let live = &shadowed.live;
        let (model, app) = (labels.model(&live.model), labels.app(&live.app));
        if let Some(plugin) = &shadowed.failed_plugin {
            self.series(&shadowed.contract, model, app).add_event(PLUGIN_FAILURE, plugin);
        }
        let shadow =
            entry(&mut self.series(&live.live_contract, model, app).shadows, &shadowed.contract);
        let reason = shadowed.reason.unwrap_or_default();
        let key = [live.live_outcome.as_str(), shadowed.outcome.as_str(), reason];
        *shadow.outcomes.entry(key).or_default() += 1;
        if shadowed.is_newly_refused() {
            for (path, codes) in codes_by_path(&shadowed.violations, true, labels) {
                let code = codes.first().expect("a path came with a code");
                *entry(entry(&mut shadow.fields, path), code) += 1;
            }
        }
    }

    fn add_first_answers(
        &mut self,
        record: &Record,
        labels: &Labels,
        (model, app): (&str, &str),
        reask_tokens: i64,
    ) {
        let answers = record.attempts.first().map_or(&[][..], |attempt| &attempt.answers);
        let failed_fields = |judged: &Judged| {
            codes_by_path(&judged.violations, judged.configured, labels).len() as i64
        };
        let mut unshared = (reask_tokens, answers.iter().map(failed_fields).sum::<i64>());
        for judged in answers {
            let contract =
                entry(&mut self.contracts, labels.contract(&judged.contract, judged.configured));
            if contract.schema.is_none() || judged.schema.ignored().next().is_some() {
                contract.schema = Some(judged.schema.clone());
            }
            let series = entry(entry(&mut contract.series, model), app);
            series.answers += 1;

            for (path, codes) in codes_by_path(&judged.changes, judged.configured, labels) {
                let field = entry(&mut series.fields, path);
                field.changed += 1;
                codes.into_iter().for_each(|code| *entry(&mut field.changes, code) += 1);
            }
            for (path, codes) in codes_by_path(&judged.violations, judged.configured, labels) {
                let field = entry(&mut series.fields, path);
                codes.into_iter().for_each(|code| *entry(&mut field.violations, code) += 1);
                field.add_failure(record, judged, |other| {
                    labels.path(other, judged.configured) == path
                });
                let share = unshared.0 / unshared.1.max(1);
                field.reask_tokens += share;
                unshared = (unshared.0 - share, unshared.1 - 1);
            }
        }
    }

    fn series(&mut self, contract: &str, model: &str, app: &str) -> &mut Series {
        entry(entry(&mut entry(&mut self.contracts, contract).series, model), app)
    }

    /// Adds the counts to those of the second `now`.
    pub fn write(&self, db: &Connection, now: i64) -> Result<()> {
        for (name, contract) in &self.contracts {
            if let Some(schema) = &contract.schema {
                FieldList::refresh(db, name, schema, now)?;
            }
            for (model, apps) in &contract.series {
                for (app, series) in apps {
                    series.write(db, now, [name, model, app])?;
                }
            }
        }
        Ok(())
    }
}

impl Series {
    /// Returns the tokens of its re-asks.
    fn add_exchange(&mut self, record: &Record) -> i64 {
        *self.overheads.entry(record.overhead.as_micros().max(1).pow(2).ilog2()).or_default() += 1;
        let totals = self.outcomes.entry((record.mode, record.outcome, record.reason)).or_default();
        totals.exchanges += 1;
        totals.upstream_errors +=
            i64::from(record.attempts.last().is_some_and(|last| last.error().is_some()));
        for (_, call) in record.calls() {
            totals.tokens += tokens(call);
            totals.unreported += i64::from(call.is_unreported());
        }
        let reasks = record.attempts.get(1..).unwrap_or_default();
        let reask_tokens = reasks.iter().map(tokens).sum();
        totals.reasks += reasks.len() as i64;
        totals.reask_tokens += reask_tokens;
        totals.reask_micros +=
            reasks.iter().map(|attempt| attempt.upstream.as_micros() as i64).sum::<i64>();
        reask_tokens
    }

    fn add_call(&mut self, upstream: &str, call: &AttemptRecord) {
        let kind = match call.kind {
            AttemptKind::First => "first",
            AttemptKind::Feedback | AttemptKind::Resample => "reask",
            AttemptKind::Confirm | AttemptKind::Tiebreak => "opinion",
        };
        let calls = entry(&mut self.calls, upstream).entry((kind, call.error())).or_default();
        calls.calls += 1;
        calls.input_tokens += bounded(call.tokens.input);
        calls.output_tokens += bounded(call.tokens.output);
        calls.unreported += i64::from(call.is_unreported());
    }

    fn add_event(&mut self, kind: &'static str, name: &str) {
        *entry(self.events.entry(kind).or_default(), name) += 1;
    }

    fn write(&self, db: &Connection, now: i64, [contract, model, app]: [&str; 3]) -> Result<()> {
        let add = |table: Table, rest: &[&dyn rusqlite::ToSql]| {
            let mut statement = db.prepare_cached(&table.add())?;
            STEPS.iter().try_for_each(|(step, _)| {
                let key = params![step, now - now % step, contract, model, app];
                statement.execute(&*[key, rest].concat()).map(drop)
            })
        };
        for ((mode, outcome, reason), t) in &self.outcomes {
            let key = params![mode.as_str(), outcome.as_str(), reason.map_or("", Reason::as_str)];
            let counts = params![t.exchanges, t.upstream_errors, t.tokens, t.unreported];
            let reasks = params![t.reasks, t.reask_tokens, t.reask_micros];
            add(tables::OUTCOMES, &[key, counts, reasks].concat())?;
        }
        for (&bucket, exchanges) in &self.overheads {
            let micros = ((f64::from(bucket) + 0.5) / 2.0).exp2().round() as i64;
            add(tables::OVERHEADS, params![micros, exchanges])?;
        }
        if self.answers > 0 {
            add(tables::ANSWERS, params![self.answers])?;
        }
        for (path, f) in &self.fields {
            let failure = (f.failed > 0).then_some(now);
            let reasks = params![f.reasked, f.reasks, f.fixed, f.escalated, f.rescued];
            let rest = params![f.unanswered, f.reask_tokens, f.disagreed, failure, failure];
            add(tables::FIELDS, &[params![path, f.changed, f.failed], reasks, rest].concat())?;
            for (kind, codes) in [("violation", &f.violations), ("change", &f.changes)] {
                for (code, answers) in codes {
                    add(tables::CODES, params![path, kind, code, answers])?;
                }
            }
        }
        for (upstream, (kind, error), c) in flat(&self.calls) {
            let error = error.as_deref().unwrap_or_default();
            let counts = params![c.calls, c.input_tokens, c.output_tokens, c.unreported];
            add(tables::CALLS, &[params![upstream, kind, error], counts].concat())?;
        }
        for (kind, name, events) in flat(&self.events) {
            add(tables::EVENTS, params![kind, name, events])?;
        }
        for (name, shadow) in &self.shadows {
            for ([live, outcome, reason], answers) in &shadow.outcomes {
                add(tables::SHADOWS, params![name, live, outcome, reason, answers])?;
            }
            for (path, code, answers) in flat(&shadow.fields) {
                add(tables::SHADOW_FIELDS, params![name, path, code, answers])?;
            }
        }
        Ok(())
    }
}

impl Field {
    /// Follows the field that `is_this` knows, from its failure in `first` through the re-asks.
    fn add_failure(&mut self, record: &Record, first: &Judged, is_this: impl Fn(&str) -> bool) {
        let (mut reasks, mut fixed, mut escalated, mut rescued) = (0, false, false, false);
        let mut answered = false;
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
            if fixed {
                continue;
            }
            if attempt.model == record.attempts[0].model && attempt.other_upstream.is_none() {
                (reasks, fixed) = (reasks + 1, right);
            } else {
                (escalated, rescued) = (true, rescued || right);
            }
        }
        self.failed += 1;
        self.reasked += i64::from(reasks > 0);
        self.reasks += reasks;
        self.fixed += i64::from(fixed);
        self.escalated += i64::from(escalated);
        self.rescued += i64::from(rescued);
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
    configured: bool,
    labels: &Labels,
) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
    let mut paths = BTreeMap::<_, BTreeSet<_>>::new();
    for label in found {
        paths
            .entry(labels.path(&label.path, configured))
            .or_default()
            .insert(labels.code(&label.code));
    }
    paths
}

fn tokens(call: &AttemptRecord) -> i64 {
    bounded(call.tokens.input) + bounded(call.tokens.output)
}

fn bounded(tokens: Option<u64>) -> i64 {
    tokens.unwrap_or(0).min(MOST_TOKENS) as i64
}

/// The entries of a map of maps, with both their keys.
fn flat<A: Copy, B, V>(
    outer: impl IntoIterator<Item = (A, impl IntoIterator<Item = (B, V)>)>,
) -> impl Iterator<Item = (A, B, V)> {
    outer.into_iter().flat_map(|(a, inner)| inner.into_iter().map(move |(b, value)| (a, b, value)))
}

/// Allocates only for a new key.
fn entry<'a, V: Default>(map: &'a mut ByName<V>, key: &str) -> &'a mut V {
    map.entry_ref(key).or_default()
}
