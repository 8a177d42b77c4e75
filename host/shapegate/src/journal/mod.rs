//! The journal: one replica's memory of its exchanges, in SQLite.
//!
//! An exchange only adds to a batch in memory. A thread of the journal's own writes each second's
//! batch, so whatever goes wrong on the disk costs rows, which are counted, and nothing else.

mod batch;
mod case;
mod field_list;
mod file;
mod prune;
mod report;
mod rows;
mod store;
mod tables;
mod tally;

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
    time::Duration,
};

use anyhow::Result;
use batch::Batch;
pub use case::Case;
pub use field_list::FieldList;
pub use file::open_to_read;
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::{IntCounterVec, Opts, Registry};
pub use report::{Report, Scope};
pub use rows::{Filter, Kept, Listing, captures_after};
use rusqlite::Connection;
use serde::Serialize;
use shapegate_enforce::Record;
use store::Store;
use tokio::sync::oneshot;

use crate::{
    config::JournalConfig,
    telemetry::{Labels, ShadowEntry},
};

const FLUSH_WAIT: Duration = Duration::from_secs(5);

pub struct Journal {
    shared: Arc<Shared>,
    flushes: Sender<oneshot::Sender<()>>,
}

struct Shared {
    batch: Mutex<Batch>,
    store: Mutex<Store>,
    /// Apart from the store, so that it can be read while a write hangs.
    health: Mutex<Health>,
    lost: IntCounterVec,
}

#[derive(Clone, Default, Serialize)]
pub struct Health {
    /// None while the journal is only in memory.
    file: Option<String>,
    /// Why it is not being saved.
    problem: Option<String>,
    bytes: u64,
    has_captures: bool,
    lost: BTreeMap<&'static str, u64>,
}

impl Journal {
    /// If `folder` cannot hold it, the journal says why and stays in memory until it can.
    pub fn open(
        folder: Result<PathBuf>,
        bounds: JournalConfig,
        registry: &Registry,
    ) -> Result<Self> {
        let help = "Exchanges whose row, capture or count did not reach the journal.";
        let lost = IntCounterVec::new(Opts::new("shapegate_journal_lost_total", help), &["what"])?;
        registry.register(Box::new(lost.clone()))?;
        let shared = Arc::new(Shared {
            batch: Mutex::new(Batch::new(bounds)),
            store: Mutex::new(Store::open(folder)?),
            health: Mutex::default(),
            lost,
        });
        shared.write();
        let (flushes, requests) = mpsc::channel();
        let writer = shared.clone();
        thread::Builder::new()
            .name("journal".into())
            .spawn(move || writer.keep_writing(&requests))?;
        Ok(Self { shared, flushes })
    }

    pub fn record(&self, record: &Record, labels: &Labels) {
        if let Err(what) = batch::add(&self.shared.batch, record, labels) {
            self.shared.lost.with_label_values(&[what]).inc();
        }
    }

    pub fn shadowed(&self, entry: &ShadowEntry, labels: &Labels) {
        self.shared.batch.lock().tally.add_shadowed(entry, labels);
    }

    pub fn set_bounds(&self, bounds: JournalConfig) {
        self.shared.batch.lock().bounds = bounds;
    }

    /// Waits a moment for every record so far to be written.
    pub async fn flush(&self) {
        let (done, written) = oneshot::channel();
        let _ = self.flushes.send(done);
        let _ = tokio::time::timeout(FLUSH_WAIT, written).await;
    }

    pub fn health(&self) -> Health {
        let lost = ["row", "capture", "count"]
            .map(|what| (what, self.shared.lost.with_label_values(&[what]).get()));
        Health { lost: lost.into(), ..self.shared.health.lock().clone() }
    }

    /// Runs a query off the async threads.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.shared.clone();
        tokio::task::spawn_blocking(move || shared.store.lock().read(query)).await?
    }
}

impl Shared {
    fn keep_writing(&self, requests: &Receiver<oneshot::Sender<()>>) {
        loop {
            // On the second, so that each batch is one second of the finest counts.
            let into_second =
                Duration::from_nanos(Timestamp::now().subsec_nanosecond().unsigned_abs().into());
            let request = requests.recv_timeout(Duration::from_secs(1) - into_second);
            self.write();
            match request {
                Ok(done) => {
                    self.store.lock().checkpoint();
                    let _ = done.send(());
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn write(&self) {
        let mut store = self.store.lock();
        let batch = self.batch.lock().take();
        let (rows, counts) =
            if store.write(&batch) { (0, 0) } else { (batch.rows.len() as u64, batch.exchanges) };
        self.lost.with_label_values(&["row"]).inc_by(rows);
        self.lost.with_label_values(&["count"]).inc_by(counts);

        let health = store.health();
        let before = std::mem::replace(&mut *self.health.lock(), health.clone());
        match health.problem {
            problem if problem == before.problem => {}
            Some(problem) => tracing::warn!("the journal is not being saved: {problem}"),
            None => tracing::info!("the journal is being saved again"),
        }
    }
}
