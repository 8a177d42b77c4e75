//! Bounds on CPU time and stack.
//!
//! The validator has no way to be cancelled, so work that is past a limit unwinds out of it, without
//! the panic hook. Our own recursive code leaves the same way.

#[cfg(panic = "abort")]
compile_error!("judging enforces its limits by unwinding");

use std::{
    cell::Cell,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    time::Duration,
};

use crate::{Limit, Stopwatch};

/// Steps between two looks at the clock. A step is some tens of nanoseconds.
const STRIDE: usize = 512;

thread_local! {
    /// What the current run has spent, and what it may.
    static RUN: Cell<Option<(Stopwatch, Duration)>> = const { Cell::new(None) };
    static STEPS_LEFT: Cell<usize> = const { Cell::new(STRIDE) };
}

/// The time that is left for one job, which may be done in several runs.
pub(crate) struct Budget(Duration);

impl Budget {
    pub fn new(time: Duration) -> Self {
        Self(time)
    }

    /// For a question that is asked outside any judgement.
    pub fn aside() -> Self {
        Self(Duration::from_secs(1))
    }

    pub fn left(&self) -> Duration {
        self.0
    }

    /// What `work` borrows mutably may be half done after an error.
    pub fn run<T>(&mut self, work: impl FnOnce() -> T) -> Result<T, Limit> {
        if self.0.is_zero() {
            return Err(Limit::Time);
        }
        let outer = RUN.replace(Some((Stopwatch::lazy(), self.0)));
        let result = catch_unwind(AssertUnwindSafe(work));
        let (mut stopwatch, _) = RUN.replace(outer).expect("an inner run puts it back");
        self.0 = self.0.saturating_sub(stopwatch.read());
        result.map_err(limit_of)
    }
}

/// Runs `work` within the current run, and returns the limit that it met.
pub(crate) fn attempt<T>(work: impl FnOnce() -> T) -> Result<T, Limit> {
    catch_unwind(AssertUnwindSafe(work)).map_err(limit_of)
}

fn limit_of(payload: Box<dyn std::any::Any + Send>) -> Limit {
    *payload.downcast().unwrap_or_else(|panic| resume_unwind(panic))
}

/// Ends the current run.
pub(crate) fn give_up(limit: Limit) -> ! {
    resume_unwind(Box::new(limit))
}

/// Accounts for work, and ends the run if its time is up.
#[inline]
pub(crate) fn spend(steps: usize) {
    match STEPS_LEFT.get().checked_sub(steps) {
        Some(left) => STEPS_LEFT.set(left),
        None => look(Duration::ZERO, |_| {}),
    }
}

/// Ends the run unless `time` is left. It goes before work that cannot be interrupted.
pub(crate) fn need(time: Duration) {
    look(time, Stopwatch::make_exact);
}

#[cold]
fn look(needed: Duration, prepare: fn(&mut Stopwatch)) {
    STEPS_LEFT.set(STRIDE);
    let Some((mut stopwatch, allowed)) = RUN.get() else { return };
    prepare(&mut stopwatch);
    let spent = stopwatch.read();
    RUN.set(Some((stopwatch, allowed)));
    if spent + needed > allowed {
        give_up(Limit::Time);
    }
}

/// One level of a recursion whose depth the schema decides.
pub(crate) fn descend<T>(level: impl FnOnce() -> T) -> T {
    spend(16);
    stacker::maybe_grow(512 << 10, 4 << 20, level)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_not_counted_and_work_is() {
        let time = Duration::from_millis(20);
        let paused = || {
            for _ in 0..3 {
                std::thread::sleep(2 * time);
                spend(2 * STRIDE);
            }
        };
        assert_eq!(Budget::new(time).run(paused), Ok(()));
        let endless = || (0..u64::MAX).for_each(|_| spend(1));
        assert_eq!(Budget::new(time).run(endless), Err(Limit::Time));
    }
}
