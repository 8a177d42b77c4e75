//! What one running proxy shares between its threads, across reloads.

mod shadows;

use std::sync::Arc;

use anyhow::Result;
use arc_swap::ArcSwap;
use indexmap::IndexMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use shadows::Shadows;
use shapegate_answer::CallReport;
use shapegate_enforce::{Record, RuleListener};
use shapegate_sandbox::Sandbox;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    budget::RecentTraffic,
    config::{Config, ConfigFile, Options},
    journal::Journal,
    net::open_requests::OpenRequests,
    state::{self, Sources, State},
    telemetry::{self, Metrics, log, traces},
};

pub struct Services {
    state: ArcSwap<State>,
    /// The config that the process started with.
    pub started: Config,
    reloads: Mutex<Reloads>,
    pub sandbox: Sandbox,
    pub metrics: Metrics,
    pub journal: Journal,
    pub open_requests: OpenRequests,
    pub recent: RecentTraffic,
    shadows: Shadows,
    /// Cancelled once the proxy is told to stop.
    pub draining: CancellationToken,
    /// Cancelled once a drain has seen the last request end, or waits for it no longer.
    pub drained: CancellationToken,
    /// Connections and judging on the side, which a drain waits for.
    pub work: TaskTracker,
}

/// How loading has gone.
#[derive(Clone, Debug)]
pub struct Reloads {
    /// When the serving state was loaded.
    pub loaded: Timestamp,
    /// The last reload's time and error, unless it succeeded.
    pub error: Option<(Timestamp, String)>,
    /// When each contract's schema last changed under the same name, if it has.
    pub in_place: IndexMap<String, Timestamp>,
}

impl Services {
    /// Loads everything. Also returns the files to watch.
    pub async fn open(options: &Options) -> Result<(Arc<Self>, Sources)> {
        let mut sources = Sources::default();
        options.config.as_deref().map(|path| sources.note(path));
        let file = ConfigFile::read(options)?;
        file.require_upstream()?;
        let sandbox = state::sandbox(&file)?;
        let state = state::build(file, &sandbox, None, &mut sources).await?;
        let metrics = Metrics::new()?;
        metrics.registry.register(Box::new(log::LOST_LINES.clone()))?;
        state.file.config.upstreams.keys().for_each(|name| metrics.add_upstream(name));
        let file = &state.file;
        let services = Self {
            journal: Journal::open(file.data_dir(), file.config.journal, &metrics.registry)?,
            metrics,
            started: file.config.clone(),
            state: ArcSwap::from_pointee(state),
            reloads: Mutex::new(Reloads {
                loaded: Timestamp::now(),
                error: None,
                in_place: IndexMap::new(),
            }),
            sandbox,
            open_requests: OpenRequests::default(),
            recent: RecentTraffic::default(),
            shadows: Shadows::default(),
            draining: CancellationToken::new(),
            drained: CancellationToken::new(),
            work: TaskTracker::new(),
        };
        Ok((Arc::new(services), sources))
    }

    pub fn state(&self) -> Arc<State> {
        self.state.load_full()
    }

    /// Called on the request path, so it never waits for a disk or a pipe.
    pub fn record(self: &Arc<Self>, mut record: Record) {
        self.metrics.record(&record);
        telemetry::condense(&mut record);
        traces::record(&mut record, |name| {
            let state = self.state();
            let keyed = || Some(&state.keyed_upstreams.get(name)?.0);
            Some(state.upstreams.get(name).or_else(keyed)?.url().clone())
        });
        self.journal.record(&record, &self.metrics.labels);
        log::record(&record);
        self.queue_shadows(&mut record);
    }

    pub fn reloads(&self) -> Reloads {
        self.reloads.lock().clone()
    }

    pub fn swap(&self, state: State) {
        self.journal.set_bounds(state.file.config.journal);
        state.file.config.upstreams.keys().for_each(|name| self.metrics.add_upstream(name));
        self.reloads.lock().succeeded(&self.state(), &state);
        self.state.store(Arc::new(state));
        self.metrics.reloaded(true);
    }

    pub fn note_failed_reload(&self, error: String) {
        self.reloads.lock().error = Some((Timestamp::now(), error));
        self.metrics.reloaded(false);
    }
}

/// The keys that differ, of those that a reload does not put into effect.
pub fn needs_restart(before: &Config, after: &Config) -> Vec<&'static str> {
    let fixed = [
        ("listen", before.listen != after.listen),
        ("admin", before.admin != after.admin),
        ("data_dir", before.data_dir != after.data_dir),
        ("workers", before.workers != after.workers),
    ];
    fixed.into_iter().filter_map(|(key, differs)| differs.then_some(key)).collect()
}

impl RuleListener for Services {
    fn called(&self, report: &CallReport<'_>, capture: bool) {
        self.metrics.plugin_called(report);
        if !matches!(report.result, "pass" | "edit" | "violation") {
            tracing::warn!(plugin = report.plugin, result = report.result, "a plugin failed");
        }
        if capture && !report.output.is_empty() {
            tracing::info!(plugin = report.plugin, output = ?report.output, "a plugin printed");
        }
    }
}

impl Reloads {
    fn succeeded(&mut self, old: &State, new: &State) {
        (self.loaded, self.error) = (Timestamp::now(), None);
        self.in_place.retain(|name, _| new.contracts.named.contains_key(name));
        for name in new.contracts.named.keys() {
            let fingerprint = |state: &State| {
                Some(state.contracts.named.get(name)?.schema.as_ref()?.fingerprint().to_owned())
            };
            if let (Some(before), Some(after)) = (fingerprint(old), fingerprint(new))
                && before != after
            {
                tracing::warn!(
                    "the schema of {name} changed in place, from {before} to {after}; apps that \
                     were written for the old one still get this name, so consider a new version"
                );
                self.in_place.insert(name.clone(), self.loaded);
            }
        }
    }
}
