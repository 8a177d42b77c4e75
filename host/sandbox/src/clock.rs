//! The time that one call has used.

use std::{
    sync::{Mutex, MutexGuard},
    time::{Duration, Instant},
};

/// A stopwatch, at first stopped.
#[derive(Default)]
pub struct Clock(Mutex<Watch>);

#[derive(Default)]
struct Watch {
    earlier: Duration,
    running_since: Option<Instant>,
}

impl Watch {
    fn read(&self) -> Duration {
        self.earlier + self.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl Clock {
    pub fn spent(&self) -> Duration {
        self.watch().read()
    }

    /// Stands still for a wait that is the host's doing, then runs.
    pub async fn excuse<T>(&self, wait: impl Future<Output = T>) -> T {
        {
            let mut watch = self.watch();
            *watch = Watch { earlier: watch.read(), running_since: None };
        }
        let outcome = wait.await;
        self.watch().running_since = Some(Instant::now());
        outcome
    }

    fn watch(&self) -> MutexGuard<'_, Watch> {
        self.0.lock().expect("never poisoned")
    }
}
