//! A count that all requests share, with a ceiling.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

#[derive(Default)]
pub struct Capacity(Arc<AtomicUsize>);

/// A part of the count, given back on drop.
pub struct Lease {
    used: Arc<AtomicUsize>,
    ceiling: usize,
    held: usize,
}

impl Capacity {
    pub fn is_unused(&self) -> bool {
        self.0.load(Relaxed) == 0
    }

    /// The ceiling comes with each lease, because a reload may change it.
    pub fn lease(&self, ceiling: usize) -> Lease {
        Lease { used: self.0.clone(), ceiling, held: 0 }
    }
}

impl Lease {
    /// False, and nothing is taken, if the count would pass the ceiling.
    pub fn grow(&mut self, amount: usize) -> bool {
        let within = |used: usize| used.checked_add(amount).filter(|sum| *sum <= self.ceiling);
        let grown = self.used.fetch_update(Relaxed, Relaxed, within).is_ok();
        if grown {
            self.held += amount;
        }
        grown
    }

    /// Moves what is held to a lease that can outlive this one.
    pub fn take(&mut self) -> Self {
        Self {
            used: self.used.clone(),
            ceiling: self.ceiling,
            held: std::mem::take(&mut self.held),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.held > 0 {
            self.used.fetch_sub(self.held, Relaxed);
        }
    }
}
