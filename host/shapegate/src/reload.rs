//! Builds a new state when a file changes or on SIGHUP, and swaps it in if it is whole.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::Notify,
    time::{Instant, sleep},
};

use crate::{
    config::{ConfigFile, Options},
    services::{Services, needs_restart},
    state::{self, Sources},
};

/// Files must stay the same for this long before they are read, so that a save has ended.
const SETTLE: Duration = Duration::from_millis(100);
/// Network file systems and folders that do not exist yet give no events.
const LOOK_ANYWAY: Duration = Duration::from_secs(2);
/// An error does not tell reliably whether its cause will pass, as a lack of file descriptors does.
/// So every failed reload is tried again, after as long as it has been failing, up to this.
const LONGEST_RETRY: Duration = Duration::from_secs(60);

/// Starts listening for changes at once. The future acts on them, and never ends.
pub fn watch(
    services: Arc<Services>,
    options: Options,
    mut sources: Sources,
) -> Result<impl Future<Output = ()>> {
    let mut hangups = signal(SignalKind::hangup())?;
    let mut folders = Folders::new()?;
    Ok(async move {
        let mut failing: Option<Failing> = None;
        loop {
            folders.follow(sources.folders());
            let asked = tokio::select! {
                _ = hangups.recv() => true,
                () = folders.touched.notified() => false,
                () = sleep(LOOK_ANYWAY) => false,
            };
            let mut seen = sources.current();
            if asked || seen != sources {
                failing = None;
            } else if failing.as_ref().is_none_or(|failing| Instant::now() < failing.retry) {
                continue;
            }
            loop {
                sleep(SETTLE).await;
                let now = seen.current();
                if std::mem::replace(&mut seen, now) == seen {
                    break;
                }
            }
            sources = reload(&services, &options, &mut failing).await;
        }
    })
}

/// The files as they are have failed to load.
struct Failing {
    error: String,
    since: Instant,
    retry: Instant,
}

async fn reload(services: &Services, options: &Options, failing: &mut Option<Failing>) -> Sources {
    let serving = services.state();
    let mut sources = Sources::default();
    let built = async {
        options.config.as_deref().map(|path| sources.note(path));
        let file = ConfigFile::read(options)?;
        // A write in place starts by emptying the file, and an empty config enforces no contract.
        ensure!(!file.is_blank() || serving.file.is_blank(), "the config file is empty");
        file.require_upstream()?;
        state::build(file, &services.sandbox, Some(&serving), &mut sources).await
    };
    match built.await {
        // It may mix two versions of the files. The change brings another reload.
        _ if sources.current() != sources => {}
        Ok(state) => {
            *failing = None;
            for key in needs_restart(&serving.file.config, &state.file.config) {
                tracing::warn!("the change to {key} takes effect at the next start");
            }
            services.swap(state);
            tracing::info!("reloaded config, schemas and plugins");
        }
        Err(error) => {
            let (error, now) = (format!("{error:#}"), Instant::now());
            if failing.as_ref().is_none_or(|before| before.error != error) {
                tracing::error!("reload failed, and the last good state keeps serving: {error}");
                services.note_failed_reload(error.clone());
            }
            let since = failing.as_ref().map_or(now, |before| before.since);
            *failing = Some(Failing { error, since, retry: now + LONGEST_RETRY.min(now - since) });
        }
    }
    sources
}

struct Folders {
    watcher: RecommendedWatcher,
    watched: BTreeSet<PathBuf>,
    touched: Arc<Notify>,
}

impl Folders {
    fn new() -> Result<Self> {
        let touched = Arc::new(Notify::new());
        let signal = touched.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                signal.notify_one();
            }
        })?;
        Ok(Self { watcher, watched: BTreeSet::new(), touched })
    }

    /// A folder that cannot be watched is still looked at from time to time.
    fn follow(&mut self, folders: BTreeSet<PathBuf>) {
        for gone in self.watched.difference(&folders) {
            let _ = self.watcher.unwatch(gone);
        }
        for new in folders.difference(&self.watched) {
            let _ = self.watcher.watch(new, RecursiveMode::NonRecursive);
        }
        self.watched = folders;
    }
}
