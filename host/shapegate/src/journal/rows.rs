//! Reads the rows of exchanges.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params_from_iter};
use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};
use shapegate_enforce::Outcome;

use super::{Case, batch::RowKind, tables::COARSEST};

const PAGE_ROWS: usize = 50;
const PAGE_BYTES: usize = 1 << 20;

#[derive(Clone, Default, Deserialize)]
pub struct Filter {
    outcome: Option<Outcome>,
    reason: Option<String>,
    contract: Option<String>,
    model: Option<String>,
    app: Option<String>,
    /// The first attempt failed here, or another model disagreed.
    path: Option<String>,
    /// Of a violation or a change in any attempt.
    code: Option<String>,
    /// How an upstream failed. Empty for any way.
    error: Option<String>,
    failed_plugin: Option<String>,
    /// The `next` of the page before.
    before: Option<i64>,
}

impl Filter {
    /// SQL to put after other conditions, and its parameters. With no filter it names no column, and
    /// so suits every format.
    fn conditions(&self) -> (String, Vec<String>) {
        // In JSON, none of these texts can be found inside a name.
        let member = |key: &str, value: &String| format!("\"{key}\":{}", json!(value));
        let error = self.error.as_ref().map(|error| match error.as_str() {
            "" => r#""error":""#.to_owned(),
            _ => member("error", error),
        });
        // A reply can hold answers of several contracts, so a contract's failures are not all in
        // its own exchanges.
        let failure = self.path.as_ref().map(|path| match &self.contract {
            Some(contract) => json!([contract, path]).to_string(),
            None => format!(",{}]", json!(path)),
        });
        let all = [
            (" AND outcome = ?", self.outcome.map(|outcome| outcome.as_str().to_owned())),
            (" AND entry ->> 'reason' = ?", self.reason.clone()),
            (" AND contract = ?", self.contract.clone().filter(|_| failure.is_none())),
            (" AND model = ?", self.model.clone()),
            (" AND app = ?", self.app.clone()),
            (" AND instr(failures, ?)", failure),
            (" AND instr(entry, ?)", self.code.as_ref().map(|code| member("code", code))),
            (" AND instr(entry, ?)", error),
            (
                " AND instr(entry, ?)",
                self.failed_plugin.as_ref().map(|it| member("failed_plugin", it)),
            ),
        ];
        all.into_iter().filter_map(|(sql, value)| Some((sql, value?))).unzip()
    }

    /// Whether a line of a row's captures is not another contract's.
    fn takes(&self, line: &str) -> Result<bool> {
        let Some(contract) = &self.contract else { return Ok(true) };
        Ok(serde_json::from_str::<Case>(line)?.label().is_none_or(|label| label == contract))
    }
}

/// A page of rows, the newest first, and the names to filter by.
#[derive(Serialize)]
pub struct Listing {
    entries: Vec<Box<RawValue>>,
    next: Option<i64>,
    contracts: Vec<String>,
    models: Vec<String>,
    apps: Vec<String>,
}

impl Listing {
    pub fn read(db: &Connection, filter: &Filter) -> Result<Self> {
        let (mut conditions, parameters) = filter.conditions();
        if filter.outcome.is_none() {
            conditions += &format!(" AND kind <> {}", RowKind::Sample as u8);
        }
        let mut statement = db.prepare(&format!(
            "SELECT place, entry FROM exchanges WHERE place < {}{conditions} ORDER BY place DESC LIMIT {}",
            filter.before.unwrap_or(i64::MAX),
            PAGE_ROWS + 1
        ))?;
        let rows = statement.query_map(params_from_iter(parameters), |row| row.try_into())?;
        let mut rows: Vec<(i64, String)> = rows.collect::<Result<_, _>>()?;
        let more = rows.len() > PAGE_ROWS;
        rows.truncate(PAGE_ROWS);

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
            apps: names("app")?,
        })
    }
}

/// All that the journal has of one exchange.
pub struct Kept {
    pub entry: Box<RawValue>,
    pub cases: Vec<Case>,
    pub fallback: Option<String>,
}

impl Kept {
    pub fn find(db: &Connection, id: &str) -> Result<Option<Self>> {
        let sql = "SELECT entry, coalesce(captures, ''), fallback FROM exchanges WHERE id = ?";
        let row = db.query_row(sql, [id], |row| row.try_into()).optional()?;
        let Some::<(String, String, _)>((entry, captures, fallback)) = row else { return Ok(None) };
        let cases = captures.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
        Ok(Some(Self { entry: RawValue::from_string(entry)?, cases, fallback }))
    }
}

/// The next captures as JSON Lines, the oldest first, and the place to go on from. Start from 0.
pub fn captures_after(
    db: &Connection,
    filter: &Filter,
    mut place: i64,
) -> Result<Option<(String, i64)>> {
    let (conditions, parameters) = filter.conditions();
    let mut statement = db.prepare(&format!(
        "SELECT place, captures FROM exchanges WHERE captures IS NOT NULL AND place > {place}{conditions} ORDER BY place"
    ))?;
    let mut rows = statement.query(params_from_iter(parameters))?;
    let mut lines = String::new();
    while lines.len() < PAGE_BYTES
        && let Some(row) = rows.next()?
    {
        place = row.get(0)?;
        for line in row.get_ref(1)?.as_str()?.split_inclusive('\n') {
            lines.extend(filter.takes(line)?.then_some(line));
        }
    }
    Ok((!lines.is_empty()).then_some((lines, place)))
}
