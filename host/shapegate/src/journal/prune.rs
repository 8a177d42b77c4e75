//! Keeps the journal within its age and size.

use anyhow::Result;
use rusqlite::Connection;

use super::{
    batch::RowKind,
    tables::{STEPS, TABLES},
};
use crate::config::JournalConfig;

/// About what a row of counts takes.
const COUNT_BYTES: i64 = 80;

pub fn size(db: &Connection) -> Result<u64> {
    let mut statement = db
        .prepare_cached("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")?;
    Ok(statement.query_row([], |row| row.get::<_, i64>(0))?.unsigned_abs())
}

pub fn checkpoint(db: &Connection) -> Result<()> {
    Ok(db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
}

pub fn prune(db: &Connection, bounds: JournalConfig, now: i64) -> Result<()> {
    let max_age = i64::try_from(bounds.max_age.as_secs()).unwrap_or(i64::MAX).min(now);
    let transaction = db.unchecked_transaction()?;
    for table in TABLES {
        let mut delete =
            db.prepare_cached(&format!("DELETE FROM {} WHERE step = ? AND time < ?", table.name))?;
        for (step, needed) in STEPS {
            delete.execute([step, now - needed.min(max_age) - step])?;
        }
    }
    for table in ["outlines", "exchanges"] {
        db.prepare_cached(&format!("DELETE FROM {table} WHERE time < ?"))?
            .execute([now - max_age])?;
    }
    transaction.commit()?;
    release(db)?;

    // The last quarter is for the next batch and the write-ahead log.
    let room = bounds.max_size.as_u64() / 4 * 3;
    db.pragma_update(None, "wal_autocheckpoint", (room / 16 / 4096).min(1000) as u32)?;
    if size(db)? > room {
        while size(db)? > room && evict(db)? > 0 {
            release(db)?;
        }
        checkpoint(db)?;
    }
    Ok(())
}

/// Gives free pages back to the file system, and with them what they held.
fn release(db: &Connection) -> Result<()> {
    if db.pragma_query_value(None, "freelist_count", |row| row.get::<_, i64>(0))? > 0 {
        db.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
    }
    Ok(())
}

/// Deletes the oldest tenth of whichever kind of row takes the most room, so that a flood of
/// repaired answers cannot push out the degraded ones, nor rows the counts.
fn evict(db: &Connection) -> Result<usize> {
    let mut kinds = vec![("outlines", "true".to_owned(), "time", "length(outline)".to_owned())];
    kinds.extend(
        RowKind::ALL.map(|kind| {
            ("exchanges", format!("kind = {}", kind as u8), "place", "size".to_owned())
        }),
    );
    for table in TABLES {
        kinds.extend(STEPS.map(|(step, _)| {
            (table.name, format!("step = {step}"), "time", COUNT_BYTES.to_string())
        }));
    }
    let mut largest = (0.0, String::new());
    for (table, kind, age, bytes) in kinds {
        let rows = format!("FROM {table} WHERE {kind}");
        let (bytes, count): (f64, i64) =
            db.query_row(&format!("SELECT total({bytes}), count(*) {rows}"), [], |row| {
                row.try_into()
            })?;
        if bytes > largest.0 {
            let tenth = format!("SELECT {age} {rows} ORDER BY {age} LIMIT 1 OFFSET {}", count / 10);
            largest = (bytes, format!("DELETE {rows} AND {age} <= ({tenth})"));
        }
    }
    Ok(if largest.0 > 0.0 { db.execute(&largest.1, [])? } else { 0 })
}
