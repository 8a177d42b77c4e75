//! Reads the rows of exchanges.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, named_params};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use shapegate_enforce::Outcome;

use super::{Case, tally::COARSEST};

const PAGE_ROWS: u32 = 50;
const PAGE_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
pub struct Filter {
    outcome: Option<Outcome>,
    contract: Option<String>,
    model: Option<String>,
    /// The first attempt failed here.
    path: Option<String>,
    /// The `next` of the page before.
    before: Option<i64>,
}

/// A page of rows, the newest first, and the names to filter by.
#[derive(Serialize)]
pub struct Listing {
    entries: Vec<Box<RawValue>>,
    next: Option<i64>,
    contracts: Vec<String>,
    models: Vec<String>,
}

impl Listing {
    pub fn read(db: &Connection, filter: &Filter) -> Result<Self> {
        // In JSON, neither text can be found inside a name. A reply can hold answers of several
        // contracts, so a contract's failures are not all in its own exchanges.
        let failure = filter.path.as_ref().map(|path| match &filter.contract {
            Some(contract) => serde_json::to_string(&(contract, path)),
            None => serde_json::to_string(path).map(|path| format!(",{path}]")),
        });
        let mut statement = db.prepare_cached(
            "SELECT place, entry FROM exchanges WHERE place < :before
             AND (:outcome IS NULL OR outcome = :outcome) AND (:model IS NULL OR model = :model)
             AND iif(:failure IS NULL, :contract IS NULL OR contract = :contract, instr(failures, :failure))
             ORDER BY place DESC LIMIT :limit",
        )?;
        let parameters = named_params! {
            ":before": filter.before.unwrap_or(i64::MAX),
            ":outcome": filter.outcome.map(Outcome::as_str),
            ":model": filter.model,
            ":contract": filter.contract,
            ":failure": failure.transpose()?,
            ":limit": PAGE_ROWS + 1,
        };
        let mut rows: Vec<(i64, String)> =
            statement.query_map(parameters, |row| row.try_into())?.collect::<Result<_, _>>()?;
        let more = rows.len() > PAGE_ROWS as usize;
        rows.truncate(PAGE_ROWS as usize);

        let names = |column: &str| {
            let sql = format!(
                "SELECT DISTINCT {column} FROM outcomes WHERE step = ? AND {column} <> '' ORDER BY 1"
            );
            db.prepare_cached(&sql)?
                .query_map([COARSEST], |row| row.get(0))?
                .collect::<Result<_, _>>()
        };
        Ok(Self {
            next: rows.last().filter(|_| more).map(|(place, _)| *place),
            entries: rows
                .into_iter()
                .map(|(_, entry)| RawValue::from_string(entry))
                .collect::<Result<_, _>>()?,
            contracts: names("contract")?,
            models: names("model")?,
        })
    }
}

/// An exchange's entry and captures.
pub fn find(db: &Connection, id: &str) -> Result<Option<(Box<RawValue>, Vec<Case>)>> {
    let row = db.query_row(
        "SELECT entry, coalesce(captures, '') FROM exchanges WHERE id = ?",
        [id],
        |row| row.try_into(),
    );
    let Some::<(String, String)>((entry, captures)) = row.optional()? else { return Ok(None) };
    Ok(Some((
        RawValue::from_string(entry)?,
        captures.lines().map(serde_json::from_str).collect::<Result<_, _>>()?,
    )))
}

/// The next captures as JSON Lines, the oldest first, and the place to go on from. Start from 0.
pub fn captures_after(db: &Connection, mut place: i64) -> Result<Option<(String, i64)>> {
    let mut statement =
        db.prepare_cached("SELECT place, captures FROM exchanges WHERE captures IS NOT NULL AND place > ? ORDER BY place")?;
    let mut rows = statement.query([place])?;
    let mut lines = String::new();
    while lines.len() < PAGE_BYTES
        && let Some(row) = rows.next()?
    {
        place = row.get(0)?;
        lines.push_str(row.get_ref(1)?.as_str()?);
    }
    Ok((!lines.is_empty()).then_some((lines, place)))
}
