//! The time that one call has used.

use std::{
    sync::{Mutex, MutexGuard},
    time::{Duration, Instant},
};

/// A stopwatch, at first stopped.
#[derive(Default)]
pub struct Clock(Mutex<Stopwatch>);

#[derive(Default)]
struct Stopwatch {
    earlier: Duration,
    running_since: Option<Instant>,
}

impl Stopwatch {
    fn read(&self) -> Duration {
        self.earlier + self.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl Clock {
    pub fn spent(&self) -> Duration {
        self.stopwatch().read()
    }

    /// Stands still for a wait that is the host's doing, then runs.
    pub async fn excuse<T>(&self, wait: impl Future<Output = T>) -> T {
        {
            let mut stopwatch = self.stopwatch();
            *stopwatch = Stopwatch { earlier: stopwatch.read(), running_since: None };
        }
        let outcome = wait.await;
        self.stopwatch().running_since = Some(Instant::now());
        outcome
    }

    fn stopwatch(&self) -> MutexGuard<'_, Stopwatch> {
        self.0.lock().expect("never poisoned")
    }
}
