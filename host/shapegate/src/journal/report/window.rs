//! The counts that a report is about.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, Row, params};
use serde::Deserialize;

use crate::journal::tables::{COARSEST, OUTCOMES, Table};

/// A range has `points` points of `step` seconds, summed from the counts of resolution `source`.
#[derive(Clone, Copy)]
pub struct Range {
    pub name: &'static str,
    pub source: i64,
    pub step: i64,
    pub points: usize,
}

pub const RANGES: [Range; 6] = [
    Range { name: "1m", source: 1, step: 1, points: 60 },
    Range { name: "5m", source: 1, step: 5, points: 60 },
    Range { name: "1h", source: 60, step: 60, points: 60 },
    DAY,
    Range { name: "7d", source: COARSEST, step: 7200, points: 84 },
    MONTH,
];
const DAY: Range = Range { name: "24h", source: 1200, step: 1200, points: 72 };
const MONTH: Range = Range { name: "30d", source: COARSEST, step: 43_200, points: 60 };

/// What a report is asked for.
#[derive(Deserialize)]
pub struct Scope {
    #[serde(default)]
    range: String,
    contract: Option<String>,
    app: Option<String>,
}

/// A range at one moment, for one contract or all, and for one app or all.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub db: &'a Connection,
    pub range: Range,
    pub start: i64,
    pub contract: Option<&'a str>,
    pub app: Option<&'a str>,
}

/// What every row of counts has.
pub struct Key {
    pub time: i64,
    /// The index of the range's point that `time` is in.
    pub point: usize,
    pub contract: String,
    pub model: String,
    pub app: String,
}

impl<'a> Window<'a> {
    /// If the scope names no range, it is the shortest that shows all of the last day's exchanges.
    pub fn new(db: &'a Connection, scope: &'a Scope) -> Result<Self> {
        // The present second is not written yet.
        let last = Timestamp::now().as_second() - 1;
        let window = |range: Range| Window {
            db,
            range,
            start: last - last % range.step - (range.points as i64 - 1) * range.step,
            contract: scope.contract.as_deref(),
            app: scope.app.as_deref(),
        };
        if let Some(range) = RANGES.into_iter().find(|known| known.name == scope.range) {
            return Ok(window(range));
        }
        let (today, mut fitting) = (window(DAY).exchanges()?, RANGES.into_iter());
        Ok(window(match today {
            0 if window(MONTH).exchanges()? > 0 => MONTH,
            0 => DAY,
            _ => fitting
                .find(|range| window(*range).exchanges().is_ok_and(|n| n >= today))
                .unwrap_or(DAY),
        }))
    }

    /// All that the journal has at the resolution `source`, whatever its age.
    pub fn all_at(self, source: i64) -> Self {
        Self { range: Range { source, ..self.range }, start: 0, ..self }
    }

    /// Calls `each` with the rows of `table`, the oldest first. They have `columns` from index 0.
    pub fn scan(
        &self,
        table: Table,
        columns: &str,
        mut each: impl FnMut(Key, &Row<'_>) -> rusqlite::Result<()>,
    ) -> Result<()> {
        let mut statement = self.db.prepare_cached(&format!(
            "SELECT {columns}, time, contract, model, app FROM {}
             WHERE step = ?1 AND time >= ?2 AND (?3 IS NULL OR contract = ?3) AND (?4 IS NULL OR app = ?4)
             ORDER BY time",
            table.name
        ))?;
        let at = statement.column_count() - 4;
        let mut rows =
            statement.query(params![self.range.source, self.start, self.contract, self.app])?;
        while let Some(row) = rows.next()? {
            let time: i64 = row.get(at)?;
            let point =
                (((time - self.start) / self.range.step) as usize).min(self.range.points - 1);
            let (contract, model, app) = (row.get(at + 1)?, row.get(at + 2)?, row.get(at + 3)?);
            each(Key { time, point, contract, model, app }, row)?;
        }
        Ok(())
    }

    /// When a point begins.
    pub fn time(&self, point: usize) -> Option<Timestamp> {
        Timestamp::from_second(self.start + point as i64 * self.range.step).ok()
    }

    fn exchanges(&self) -> Result<i64> {
        let mut all = 0;
        self.scan(OUTCOMES, "exchanges", |_, row| row.get(0).map(|n: i64| all += n))?;
        Ok(all)
    }
}

/// Adds the row's columns from the index `first` on to `sums`.
pub fn add_columns<const N: usize>(
    sums: [&mut i64; N],
    row: &Row<'_>,
    first: usize,
) -> rusqlite::Result<()> {
    sums.into_iter()
        .zip(first..)
        .try_for_each(|(sum, column)| row.get(column).map(|n: i64| *sum += n))
}
