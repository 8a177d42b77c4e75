//! The time that one call has used: on a CPU, or asleep at its own wish.

use std::{
    sync::{Mutex, MutexGuard},
    task::Poll,
    time::{Duration, Instant},
};

use shapegate_answer::Stopwatch;

#[derive(Default)]
pub struct Clock(Mutex<Used>);

#[derive(Default)]
struct Used {
    earlier: Duration,
    asleep_since: Option<Instant>,
    has_run: bool,
    is_excused: bool,
}

impl Used {
    fn total(&self) -> Duration {
        self.earlier + self.asleep_since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl Clock {
    pub fn spent(&self) -> Duration {
        self.used().total()
    }

    /// Counts one turn of the call on a thread. Until its next turn it is asleep, unless excused.
    pub fn count<T>(&self, turn: impl FnOnce() -> Poll<T>) -> Poll<T> {
        let mut stopwatch = {
            let mut used = self.used();
            (used.earlier, used.asleep_since) = (used.total(), None);
            // Nearly every call has only one turn, which an epoch keeps short.
            if std::mem::replace(&mut used.has_run, true) {
                Stopwatch::exact()
            } else {
                Stopwatch::lazy()
            }
        };
        let outcome = turn();
        let mut used = self.used();
        used.earlier += stopwatch.read();
        used.asleep_since = (outcome.is_pending() && !used.is_excused).then(Instant::now);
        outcome
    }

    /// Stands still for a wait that is the host's doing.
    pub async fn excuse<T>(&self, wait: impl Future<Output = T>) -> T {
        self.used().is_excused = true;
        let outcome = wait.await;
        self.used().is_excused = false;
        outcome
    }

    fn used(&self) -> MutexGuard<'_, Used> {
        self.0.lock().expect("never poisoned")
    }
}
