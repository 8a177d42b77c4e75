//! What waits in memory for the next write.

use std::collections::BTreeSet;

use jiff::Timestamp;
use parking_lot::Mutex;
use shapegate_enforce::{Outcome, Record};

use super::{Case, tally::Tally};
use crate::{
    config::JournalConfig,
    telemetry::{Entry, Labels},
};

const MOST_BYTES: usize = 32 << 20;
/// A model that fences every answer must not keep a core busy with rows that are all alike.
const MOST_MILD_ROWS: usize = 2000;
const MOST_FALLBACK_BYTES: usize = 16 << 10;

pub struct Batch {
    pub bounds: JournalConfig,
    /// Unix time.
    pub began: i64,
    pub exchanges: u64,
    pub tally: Tally,
    pub rows: Vec<Row>,
    bytes: usize,
}

pub struct Row {
    pub id: String,
    pub time: i64,
    pub contract: String,
    pub model: String,
    pub app: String,
    pub outcome: Outcome,
    pub kind: RowKind,
    pub failures: String,
    pub entry: String,
    pub captures: Option<String>,
    pub fallback: Option<String>,
}

/// No kind may crowd out another. The numbers are stored.
#[derive(Clone, Copy)]
pub enum RowKind {
    Mild = 0,
    /// There was no good answer.
    Grave = 1,
    /// All was valid, and `capture_valid` kept it.
    Sample = 2,
}

impl RowKind {
    pub const ALL: [Self; 3] = [Self::Mild, Self::Grave, Self::Sample];

    /// None for an exchange that gets no row.
    fn of(record: &Record) -> Option<Self> {
        let answers = record.attempts.iter().flat_map(|attempt| &attempt.answers);
        let worst_kept = answers.filter(|it| it.capture.is_some()).map(|it| it.outcome).max();
        let is_disputed = record.comparisons.iter().any(|it| !it.disagreements.is_empty());
        match (record.outcome, worst_kept) {
            (outcome, _) if outcome.is_grave() => Some(Self::Grave),
            (Outcome::Valid, None) if !is_disputed => None,
            (Outcome::Valid, Some(Outcome::Valid)) if !is_disputed => Some(Self::Sample),
            _ => Some(Self::Mild),
        }
    }
}

/// An error names what there was no room for. The exchange is counted either way.
pub fn add(batch: &Mutex<Batch>, record: &Record, labels: &Labels) -> Result<(), &'static str> {
    let kind = RowKind::of(record);
    {
        let mut batch = batch.lock();
        batch.exchanges += 1;
        batch.tally.add(record, labels);
        if kind.is_some_and(|kind| batch.room(kind) == 0) {
            return Err("row");
        }
    }
    let Some(kind) = kind else { return Ok(()) };
    // Made outside the lock, since captures can be large.
    let row = Row::new(record, kind, labels);
    batch.lock().push(row)
}

impl Batch {
    pub fn new(bounds: JournalConfig) -> Self {
        let began = Timestamp::now().as_second();
        Self { bounds, began, exchanges: 0, tally: Tally::default(), rows: Vec::new(), bytes: 0 }
    }

    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.bounds))
    }

    /// Half of a batch is kept for grave outcomes, which must be there to audit.
    fn room(&self, kind: RowKind) -> usize {
        let all = MOST_BYTES.min(self.bounds.max_size.as_u64() as usize / 8);
        let (bytes, rows) = match kind {
            RowKind::Grave => (all, usize::MAX),
            RowKind::Mild => (all / 2, MOST_MILD_ROWS),
            RowKind::Sample => (all / 4, MOST_MILD_ROWS / 2),
        };
        if self.rows.len() < rows { bytes.saturating_sub(self.bytes) } else { 0 }
    }

    fn push(&mut self, mut row: Row) -> Result<(), &'static str> {
        let room = self.room(row.kind);
        // A capture may not take the room of the rows that follow it.
        let left_out = row.size() > room / 2 && row.captures.take().is_some();
        if row.size() > room {
            return Err("row");
        }
        self.bytes += row.size();
        self.rows.push(row);
        if left_out { Err("capture") } else { Ok(()) }
    }
}

impl Row {
    fn new(record: &Record, kind: RowKind, labels: &Labels) -> Self {
        let first_answers = record.attempts.iter().take(1).flat_map(|attempt| &attempt.answers);
        let mut failures: BTreeSet<_> = first_answers
            .flat_map(|judged| {
                let contract = labels.contract(&judged.contract, judged.configured);
                judged
                    .violations
                    .iter()
                    .map(move |label| (contract, labels.path(&label.path, judged.configured)))
            })
            .collect();
        for comparison in &record.comparisons {
            let paths = comparison.disagreements.iter().map(|path| labels.path(path, true));
            failures.extend(paths.map(|path| (&*comparison.contract, path)));
        }
        let captures: String = Case::all_of(record).map(|case| case.line()).collect();
        Self {
            id: record.id.clone(),
            time: record.started.as_second(),
            contract: labels.contract(&record.contract, record.configured).into(),
            model: labels.model(&record.model).into(),
            app: labels.app(&record.app).into(),
            outcome: record.outcome,
            kind,
            failures: serde_json::to_string(&failures).expect("pairs of names are JSON"),
            entry: serde_json::to_string(&Entry::from(record)).expect("an entry is JSON"),
            captures: Some(captures).filter(|lines| !lines.is_empty()),
            fallback: record.fallback.clone().filter(|text| text.len() <= MOST_FALLBACK_BYTES),
        }
    }

    pub fn size(&self) -> usize {
        let texts = [&self.failures, &self.entry].into_iter().chain(&self.captures);
        texts.chain(&self.fallback).map(String::len).sum()
    }
}
