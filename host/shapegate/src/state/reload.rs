//! Builds a new state when a file changes or on SIGHUP, and swaps it in if it is whole.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use jiff::Timestamp;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::Notify,
    time::sleep,
};

use super::{Sources, State};
use crate::{
    config::{ConfigFile, Options},
    gate::Gate,
};

/// Files must stay the same for this long before they are read, so that a save has ended.
const SETTLE: Duration = Duration::from_millis(100);
/// Network file systems and folders that do not exist yet give no events.
const LOOK_ANYWAY: Duration = Duration::from_secs(2);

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

impl Reloads {
    pub fn succeeded(&mut self, old: &State, new: &State) {
        (self.loaded, self.error) = (Timestamp::now(), None);
        self.in_place.retain(|name, _| new.contracts.contains_key(name));
        for name in new.contracts.keys() {
            let fingerprint = |state: &State| {
                Some(state.contracts.get(name)?.schema.as_ref()?.fingerprint().to_owned())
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

/// Starts listening for changes at once. The future acts on them, and never ends.
pub fn watch(
    gate: Arc<Gate>,
    options: Options,
    mut sources: Sources,
) -> Result<impl Future<Output = ()>> {
    let mut hangups = signal(SignalKind::hangup())?;
    let mut folders = Folders::new()?;
    Ok(async move {
        loop {
            folders.follow(sources.folders());
            let asked = tokio::select! {
                _ = hangups.recv() => true,
                () = folders.touched.notified() => false,
                () = sleep(LOOK_ANYWAY) => false,
            };
            let mut seen = sources.current();
            if !asked && seen == sources {
                continue;
            }
            loop {
                sleep(SETTLE).await;
                let now = seen.current();
                if std::mem::replace(&mut seen, now) == seen {
                    break;
                }
            }
            sources = reload(&gate, &options).await;
        }
    })
}

async fn reload(gate: &Gate, options: &Options) -> Sources {
    let serving = gate.state();
    let mut sources = Sources::default();
    let built = async {
        options.config.as_deref().map(|path| sources.note(path));
        let file = ConfigFile::read(options)?;
        // A write in place starts by emptying the file, and an empty config enforces no contract.
        ensure!(!file.is_blank() || serving.file.is_blank(), "the config file is empty");
        Gate::require_upstream(&file)?;
        State::build(file, &gate.sandbox, Some(&serving), &mut sources).await
    };
    match built.await {
        // It may mix two versions of the files. The change brings another reload.
        _ if sources.current() != sources => {}
        Ok(state) => {
            call_out(&serving, &state);
            gate.swap(state);
            tracing::info!("reloaded config, schemas and plugins");
        }
        Err(error) => {
            tracing::error!("reload failed, and the last good state keeps serving: {error:#}");
            gate.note_failed_reload(format!("{error:#}"));
        }
    }
    sources
}

/// Warns of changes that do not do what the operator may expect.
fn call_out(old: &State, new: &State) {
    let (before, after) = (&old.file.config, &new.file.config);
    let fixed = [
        ("listen", before.listen != after.listen),
        ("admin", before.admin != after.admin),
        ("data_dir", before.data_dir != after.data_dir),
        ("workers", before.workers != after.workers),
    ];
    for (key, _) in fixed.iter().filter(|(_, changed)| *changed) {
        tracing::warn!("the change to {key} takes effect at the next start");
    }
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
