//! What one running proxy shares between its threads, across reloads.

use std::sync::Arc;

use anyhow::{Result, ensure};
use arc_swap::ArcSwap;
use indexmap::IndexMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use shapegate_sandbox::Sandbox;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    config::{ConfigFile, Options},
    exchange::RecentTraffic,
    proxy::Capacity,
    state::{Reloads, Sources, State},
    telemetry::Telemetry,
};

pub struct Gate {
    state: ArcSwap<State>,
    reloads: Mutex<Reloads>,
    pub sandbox: Sandbox,
    pub telemetry: Telemetry,
    /// Bytes buffered across all exchanges.
    pub buffered: Capacity,
    pub open_requests: Capacity,
    pub recent: RecentTraffic,
    /// Cancelled once the proxy is told to stop.
    pub draining: CancellationToken,
    /// Cancelled once a drain has seen the last request end.
    pub drained: CancellationToken,
    /// Connections and judging on the side, which a drain waits for.
    pub work: TaskTracker,
}

impl Gate {
    /// Loads everything. Also returns the files to watch.
    pub async fn open(options: &Options) -> Result<(Arc<Self>, Sources)> {
        let mut sources = Sources::default();
        options.config.as_deref().map(|path| sources.note(path));
        let file = ConfigFile::read(options)?;
        Self::require_upstream(&file)?;
        let sandbox = sandbox(&file)?;
        let state = State::build(file, &sandbox, None, &mut sources).await?;
        let gate = Self {
            telemetry: Telemetry::new(&state.file)?,
            state: ArcSwap::from_pointee(state),
            reloads: Mutex::new(Reloads {
                loaded: Timestamp::now(),
                error: None,
                in_place: IndexMap::new(),
            }),
            sandbox,
            buffered: Capacity::default(),
            open_requests: Capacity::default(),
            recent: RecentTraffic::default(),
            draining: CancellationToken::new(),
            drained: CancellationToken::new(),
            work: TaskTracker::new(),
        };
        Ok((Arc::new(gate), sources))
    }

    pub fn require_upstream(file: &ConfigFile) -> Result<()> {
        ensure!(
            !file.config.upstreams.is_empty(),
            "there is no upstream to forward to. Give one with\n\n    \
             shapegate serve --upstream https://api.openai.com\n\n\
             or in shapegate.toml:\n\n    [upstreams.default]\n    url = \"https://api.openai.com\""
        );
        Ok(())
    }

    pub fn state(&self) -> Arc<State> {
        self.state.load_full()
    }

    pub fn reloads(&self) -> Reloads {
        self.reloads.lock().clone()
    }

    pub fn swap(&self, state: State) {
        self.telemetry.journal.set_bounds(state.file.config.journal);
        self.reloads.lock().succeeded(&self.state(), &state);
        self.state.store(Arc::new(state));
        self.telemetry.metrics.reloaded(true);
    }

    pub fn note_failed_reload(&self, error: String) {
        self.reloads.lock().error = Some((Timestamp::now(), error));
        self.telemetry.metrics.reloaded(false);
    }
}

/// A sandbox that keeps compiled code in the config's data folder.
pub fn sandbox(file: &ConfigFile) -> Result<Sandbox> {
    Sandbox::new(file.data_dir().ok().map(|folder| folder.join("cache")))
}
