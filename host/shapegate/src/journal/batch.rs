//! What waits in memory for the next write.

use std::collections::BTreeSet;

use jiff::Timestamp;
use parking_lot::Mutex;
use shapegate_enforce::{Outcome, Record};

use super::{Case, prune, tally::Tally};
use crate::{
    config::JournalConfig,
    telemetry::{Entry, Labels},
};

const MOST_BYTES: usize = 32 << 20;
/// A model that fences every answer must not keep a core busy with rows that are all alike.
const MOST_MILD_ROWS: usize = 2000;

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
    pub outcome: Outcome,
    pub failures: String,
    pub entry: String,
    pub captures: Option<String>,
}

/// An error names what there was no room for. The exchange is counted either way.
pub fn add(batch: &Mutex<Batch>, record: &Record, labels: &Labels) -> Result<(), &'static str> {
    {
        let mut batch = batch.lock();
        batch.exchanges += 1;
        batch.tally.add(record, labels);
        if record.outcome == Outcome::Valid {
            return Ok(());
        }
        if batch.room(record.outcome) == 0 {
            return Err("row");
        }
    }
    // Made outside the lock, since captures can be large.
    let row = Row::new(record, labels);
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
    fn room(&self, outcome: Outcome) -> usize {
        let all = MOST_BYTES.min(prune::max_size(self.bounds) as usize / 8);
        match outcome.is_grave() {
            true => all.saturating_sub(self.bytes),
            false if self.rows.len() < MOST_MILD_ROWS => (all / 2).saturating_sub(self.bytes),
            false => 0,
        }
    }

    fn push(&mut self, mut row: Row) -> Result<(), &'static str> {
        let room = self.room(row.outcome);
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
    fn new(record: &Record, labels: &Labels) -> Self {
        let first_answers = record.attempts.iter().take(1).flat_map(|attempt| &attempt.answers);
        let failures: BTreeSet<_> = first_answers
            .flat_map(|judged| {
                let contract = labels.contract(&judged.contract, judged.configured);
                judged
                    .violations
                    .iter()
                    .map(move |label| (contract, labels.path(&label.path, judged.configured)))
            })
            .collect();
        let captures: String = Case::all_of(record).map(|case| case.line()).collect();
        Self {
            id: record.id.clone(),
            time: record.started.as_second(),
            contract: labels.contract(&record.contract, record.configured).into(),
            model: labels.model(&record.model).into(),
            outcome: record.outcome,
            failures: serde_json::to_string(&failures).expect("pairs of names are JSON"),
            entry: serde_json::to_string(&Entry::from(record)).expect("an entry is JSON"),
            captures: Some(captures).filter(|lines| !lines.is_empty()),
        }
    }

    pub fn size(&self) -> usize {
        self.failures.len() + self.entry.len() + self.captures.as_ref().map_or(0, String::len)
    }
}
