//! The journal's file: who may write it, and its format.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, Permissions, TryLockError},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode, OpenFlags};

pub const NAME: &str = "journal.db";
/// "SHGT", in SQLite's header.
const APPLICATION_ID: u32 = 0x5348_4754;
/// The format version is the number of these that have run.
const MIGRATIONS: &[&str] = &[include_str!("v1.sql"), include_str!("v2.sql")];
/// Each second's write alone takes two for each table.
const CACHED_STATEMENTS: usize = 64;
const BUSY_WAIT: Duration = Duration::from_secs(2);

/// Also returns the lock that keeps other processes out, until it is dropped or this one ends.
pub fn open(folder: &Path) -> Result<(Connection, File)> {
    let unwritable = || format!("cannot write in {}", folder.display());
    DirBuilder::new().recursive(true).mode(0o700).create(folder).with_context(unwritable)?;
    let lock = private(&folder.join("journal.lock")).with_context(unwritable)?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => {
            bail!("another shapegate is using {}; give each its own data_dir", folder.display())
        }
        other => other.with_context(unwritable)?,
    }
    let path = folder.join(NAME);
    let db = match connect(&path) {
        Err(error) if is_damage(&error) => set_aside(&path).and_then(|()| connect(&path)),
        other => other,
    };
    Ok((db.with_context(|| format!("cannot use {}", path.display()))?, lock))
}

pub fn in_memory() -> Result<Connection> {
    let mut db = Connection::open_in_memory()?;
    migrate(&mut db, MIGRATIONS)?;
    Ok(db)
}

/// For commands, which may run beside the proxy. An older format is left as it is.
pub fn open_to_read(folder: &Path) -> Result<Connection> {
    let path = folder.join(NAME);
    let open = || {
        fs::metadata(&path)?;
        let db = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        db.busy_timeout(BUSY_WAIT)?;
        ensure!(version(&db, MIGRATIONS)? > 0, "it is empty");
        Ok(db)
    };
    let hint =
        if path.exists() { "" } else { " (run `shapegate serve` first, or give its --data-dir)" };
    open().with_context(|| format!("cannot read the journal {}{hint}", path.display()))
}

pub fn is_damage(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// Renames a damaged journal, from which much can often be recovered.
pub fn set_aside(path: &Path) -> Result<()> {
    let aside = path.with_file_name(format!(
        "journal-damaged-{}.db",
        Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ")
    ));
    for suffix in ["-wal", "-shm", ""] {
        if with_suffix(path, suffix).exists() {
            fs::rename(with_suffix(path, suffix), with_suffix(&aside, suffix))?;
        }
    }
    tracing::warn!(
        "the journal was damaged; it is kept as {}, and a new one begins",
        aside.display()
    );
    Ok(())
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn private(path: &Path) -> std::io::Result<File> {
    let file = OpenOptions::new().create(true).append(true).mode(0o600).open(path)?;
    if file.metadata()?.permissions().mode() & 0o077 != 0 {
        file.set_permissions(Permissions::from_mode(0o600))?;
    }
    Ok(file)
}

fn connect(path: &Path) -> Result<Connection> {
    // SQLite gives the files beside it the same mode.
    private(path)?;
    let mut db = Connection::open(path)?;
    db.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    db.busy_timeout(BUSY_WAIT)?;
    migrate(&mut db, MIGRATIONS)?;
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST;
         PRAGMA journal_size_limit = 0; PRAGMA temp_store = MEMORY;",
    )?;
    Ok(db)
}

/// Refuses a database that this build must not touch.
fn version(db: &Connection, migrations: &[&str]) -> Result<usize> {
    let (application, version, tables): (u32, u32, u32) = db.query_row(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    ensure!(application == APPLICATION_ID || tables == 0, "it is another program's database");
    let (version, known) = (version as usize, migrations.len());
    ensure!(
        version <= known,
        "a newer shapegate wrote it, in format {version}, and this one knows up to {known}"
    );
    Ok(version)
}

/// All the migrations that are due, or none of them.
fn migrate(db: &mut Connection, migrations: &[&str]) -> Result<()> {
    let due = &migrations[version(db, migrations)?..];
    if !due.is_empty() {
        // It has effect only on an empty database, and lets the file shrink.
        db.execute_batch("PRAGMA auto_vacuum = INCREMENTAL")?;
        let transaction = db.transaction()?;
        due.iter().try_for_each(|sql| transaction.execute_batch(sql))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
        transaction.commit()?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn migrations_run_once_and_all_or_not_at_all() {
        let mut db = in_memory().unwrap();
        db.execute("INSERT INTO answers VALUES (1, 1, 'c', 'm', '', 21)", []).unwrap();
        let answers = |db: &Connection| {
            db.query_row("SELECT answers FROM answers", [], |row| row.get::<_, i64>(0)).unwrap()
        };
        let next = [MIGRATIONS, &["UPDATE answers SET answers = 2 * answers"]].concat();
        let broken = [&next[..], &["UPDATE nothing SET x = 1"]].concat();

        assert!(migrate(&mut db, &broken).is_err());
        assert_eq!((version(&db, &next).unwrap(), answers(&db)), (MIGRATIONS.len(), 21));

        migrate(&mut db, &next).unwrap();
        migrate(&mut db, &next).unwrap();
        assert_eq!((version(&db, &next).unwrap(), answers(&db)), (next.len(), 42));
    }
}
