//! The database that batches go to: the file if it can be had, and memory until then.

use std::{
    fs::File,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use bytesize::ByteSize;
use rusqlite::{Connection, params, params_from_iter, types::Value};

use super::{Health, batch::Batch, file, prune, tables::TABLES};

const RETRY: Duration = Duration::from_secs(2);
const MOST_IN_MEMORY: ByteSize = ByteSize::mib(32);
const ROW_COLUMNS: &str =
    "id, time, contract, model, app, outcome, kind, size, failures, entry, captures, fallback";

pub struct Store {
    db: Connection,
    folder: Result<PathBuf>,
    medium: Medium,
    /// Why the last write failed.
    failure: Option<String>,
    /// A query met damage.
    damaged: bool,
}

enum Medium {
    File { _lock: File },
    Memory { why: String, retry: Instant },
}

impl Store {
    /// The first write moves it to its file.
    pub fn open(folder: Result<PathBuf>) -> Result<Self> {
        let medium = Medium::Memory { why: String::new(), retry: Instant::now() };
        Ok(Self { db: file::in_memory()?, folder, medium, failure: None, damaged: false })
    }

    /// Whether the batch was written.
    pub fn write(&mut self, batch: &Batch) -> bool {
        if std::mem::take(&mut self.damaged) {
            self.failure = self.abandon_file().err().map(|error| format!("{error:#}"));
        }
        if matches!(self.medium, Medium::Memory { retry, .. } if retry <= Instant::now()) {
            self.medium = match self.move_to_file() {
                Ok(lock) => Medium::File { _lock: lock },
                Err(error) => {
                    Medium::Memory { why: format!("{error:#}"), retry: Instant::now() + RETRY }
                }
            };
        }
        let mut bounds = batch.bounds;
        if matches!(self.medium, Medium::Memory { .. }) {
            bounds.max_size = bounds.max_size.min(MOST_IN_MEMORY);
        }
        let written = self.read(|db| insert(db, batch));
        let was_written = written.is_ok();
        match written.and(self.read(|db| prune::prune(db, bounds, batch.began))) {
            Err(error) => {
                self.failure = Some(format!("a write failed: {}", error.to_string().trim_end()))
            }
            // An empty batch proves nothing about the disk.
            Ok(()) if batch.exchanges > 0 => self.failure = None,
            Ok(()) => {}
        }
        was_written
    }

    pub fn read<T>(&mut self, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        query(&self.db).inspect_err(|error| self.damaged |= file::is_damage(error))
    }

    /// Leaves everything in the one file, if it can. Nothing is lost if it cannot.
    pub fn checkpoint(&self) {
        let _ = prune::checkpoint(&self.db);
    }

    pub fn health(&self) -> Health {
        let captured = self.db.prepare_cached("SELECT 1 FROM exchanges WHERE captures IS NOT NULL");
        let (file, problem) = match &self.medium {
            Medium::File { .. } => {
                (self.path().ok().map(|path| path.display().to_string()), self.failure.clone())
            }
            Medium::Memory { why, .. } => {
                (None, Some(format!("{why}. It is kept in memory meanwhile")))
            }
        };
        Health {
            file,
            problem,
            bytes: prune::size(&self.db).unwrap_or_default(),
            has_captures: captured
                .and_then(|mut statement| statement.exists([]))
                .unwrap_or_default(),
            ..Health::default()
        }
    }

    fn folder(&self) -> Result<&PathBuf> {
        self.folder.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    fn path(&self) -> Result<PathBuf> {
        Ok(self.folder()?.join(file::NAME))
    }

    /// Takes along what memory has gathered, as while an older process was draining.
    fn move_to_file(&mut self) -> Result<File> {
        let (db, lock) = file::open(self.folder()?)?;
        let copied = copy(&self.db, &db);
        if copied.as_ref().is_err_and(file::is_damage) {
            drop(db);
            file::set_aside(&self.path()?)?;
            return copied.map(|()| lock);
        }
        copied?;
        self.db = db;
        Ok(lock)
    }

    fn abandon_file(&mut self) -> Result<()> {
        self.db = file::in_memory()?;
        let memory = Medium::Memory { why: String::new(), retry: Instant::now() };
        let _lock = std::mem::replace(&mut self.medium, memory);
        file::set_aside(&self.path()?)
    }
}

fn add_row() -> String {
    format!(
        "INSERT OR IGNORE INTO exchanges ({ROW_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    )
}

fn insert(db: &Connection, batch: &Batch) -> Result<()> {
    let transaction = db.unchecked_transaction()?;
    batch.tally.write(db, batch.began)?;
    let mut add = db.prepare_cached(&add_row())?;
    for row in &batch.rows {
        add.execute(params![
            row.id,
            row.time,
            row.contract,
            row.model,
            row.app,
            row.outcome.as_str(),
            row.kind as u8,
            row.size() as i64,
            row.failures,
            row.entry,
            row.captures,
            row.fallback,
        ])?;
    }
    Ok(transaction.commit()?)
}

/// Outlines stay behind: the next exchange brings them back.
fn copy(from: &Connection, to: &Connection) -> Result<()> {
    let transaction = to.unchecked_transaction()?;
    let counts = TABLES.map(|table| (table.name, "*", table.add()));
    for (table, columns, add) in counts.into_iter().chain([("exchanges", ROW_COLUMNS, add_row())]) {
        let mut add = to.prepare(&add)?;
        let mut select = from.prepare(&format!("SELECT {columns} FROM {table}"))?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let values = (0..add.parameter_count()).map(|column| row.get::<_, Value>(column));
            let values = values.collect::<Result<Vec<_>, _>>()?;
            add.execute(params_from_iter(values))?;
        }
    }
    Ok(transaction.commit()?)
}
