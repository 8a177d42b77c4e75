//! The CPU time of a stretch of work on one thread.
//!
//! Limits count CPU time, so that a busy or throttled machine makes answers late and not bad.

use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

/// Reading the thread's clock is a system call. For this long the wall clock stands in for it.
const LAP: Duration = Duration::from_micros(500);

#[derive(Clone, Copy)]
pub struct Stopwatch {
    /// What was spent before this lap.
    spent: Duration,
    lap_start: Instant,
    /// The thread's clock at the start of this lap, unless it has never been read.
    thread_time: Option<Duration>,
}

impl Stopwatch {
    /// For work that is usually brief, and that reads it often if it is not. The time until a
    /// reading first finds a lap to be over counts as one lap, since the thread may have been paused.
    pub fn lazy() -> Self {
        Self { spent: Duration::ZERO, lap_start: Instant::now(), thread_time: None }
    }

    /// For work that may go on for long between two readings.
    pub fn exact() -> Self {
        Self { thread_time: Some(thread_time()), ..Self::lazy() }
    }

    /// It must be read on the thread that started it.
    pub fn read(&mut self) -> Duration {
        let lap = self.lap_start.elapsed();
        if lap < LAP {
            return self.spent + lap;
        }
        let now = thread_time();
        self.spent += self.thread_time.replace(now).map_or(LAP, |before| now - before);
        self.lap_start = Instant::now();
        self.spent
    }

    /// From now on it is [`Stopwatch::exact`].
    pub(crate) fn make_exact(&mut self) {
        if self.thread_time.is_none() {
            *self = Self { spent: self.read(), ..Self::exact() };
        }
    }
}

fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().expect("a thread's time is not negative")
}
