//! The count of the process's memory that `limits.buffered` bounds.
//!
//! New requests are shed first, which leaves open ones room to grow. When that is used up they
//! pause, and the rest is kept for the parsed trees of the answers that are being judged. Nothing
//! that is open is refused: one exchange may always grow, and one answer may always be judged.

use std::{
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use mimalloc::sys::mi_option_purge_delay;
use tokio::{
    sync::{Mutex, MutexGuard, Notify},
    time::sleep,
};

/// What is counted for an idle connection from an app, with its buffers and its task.
pub const CONNECTION: usize = 20 << 10;
pub const TLS_CONNECTION: usize = 40 << 10;
/// The same for an open request with its upstream connection, and the first [`STEP`] of its reply.
pub const REQUEST: usize = (28 << 10) + STEP;
/// Replies are counted in these steps, so that most chunks leave the shared count alone.
const STEP: usize = 8 << 10;
/// Past this size, buffers that replies have outgrown and those of their connection add a half.
const SMALL_REPLIES: usize = 64 << 10;
/// The allocator's own, in milliseconds.
const PURGE_DELAY: std::ffi::c_long = 1000;
/// Work that needs no more than this never waits.
const SMALL_WORK: usize = 2 << 20;
/// Paused exchanges look for room this often, which spares all others the cost of waking them.
const PAUSE: Duration = Duration::from_millis(25);

pub static MEMORY: Memory = Memory::new();

pub struct Memory {
    /// By connections, exchanges and schemas.
    held: AtomicUsize,
    /// By large work, which soon gives it back.
    working: AtomicUsize,
    work_ended: Notify,
    /// The line in which large work waits.
    next_to_work: Mutex<()>,
    /// The right to grow when there is no room.
    right_of_way: Mutex<()>,
    is_tight: AtomicBool,
}

impl Memory {
    const fn new() -> Self {
        Self {
            held: AtomicUsize::new(0),
            working: AtomicUsize::new(0),
            work_ended: Notify::const_new(),
            next_to_work: Mutex::const_new(()),
            right_of_way: Mutex::const_new(()),
            is_tight: AtomicBool::new(false),
        }
    }

    /// An empty holding. The limit comes with each, because a reload may change it.
    pub fn holding(&'static self, limit: usize) -> Holding {
        Holding { memory: self, limit, fixed: 0, replies: 0, right_of_way: None }
    }

    /// Waits until there is room for work that needs `bytes` while it runs.
    pub async fn for_work(&'static self, bytes: usize, limit: usize) -> Work {
        let mut work = Work { small: self.holding(limit), large: 0 };
        if bytes <= SMALL_WORK {
            work.small.add(bytes);
            return work;
        }
        let _first_in_line = self.next_to_work.lock().await;
        while self.working.load(Relaxed) > 0 && self.used() + bytes > limit {
            self.work_ended.notified().await;
        }
        self.working.fetch_add(bytes, Relaxed);
        self.tune_allocator(limit);
        work.large = bytes;
        work
    }

    /// Whether exchanges may soon have to pause. Once it `was` so, it stays so for a while.
    pub fn is_short(&self, limit: usize, was: bool) -> bool {
        self.held.load(Relaxed) > limit / 8 * if was { 4 } else { 5 }
    }

    /// The allocator keeps freed memory for a while, which is faster but can double the process.
    fn tune_allocator(&self, limit: usize) {
        let was_tight = self.is_tight.load(Relaxed);
        let is_tight = self.used() > limit / if was_tight { 4 } else { 3 };
        if is_tight != was_tight {
            self.is_tight.store(is_tight, Relaxed);
            mimalloc::option_set(mi_option_purge_delay, if is_tight { 0 } else { PURGE_DELAY });
        }
    }

    fn used(&self) -> usize {
        self.held.load(Relaxed) + self.working.load(Relaxed)
    }
}

/// What one connection, exchange or schema holds. It is given back on drop.
pub struct Holding {
    memory: &'static Memory,
    limit: usize,
    fixed: usize,
    replies: usize,
    right_of_way: Option<MutexGuard<'static, ()>>,
}

impl Holding {
    /// For a request that has not been sent on. False, and nothing is taken, if it is to be shed.
    pub fn admit(&mut self, bytes: usize) -> bool {
        self.memory.tune_allocator(self.limit);
        self.add_below(bytes, self.limit / 3 * 2)
    }

    /// For what can be done without. False, and nothing is taken, if there is no room.
    pub fn try_add(&mut self, bytes: usize) -> bool {
        self.add_below(bytes, self.most_held())
    }

    pub fn add(&mut self, bytes: usize) {
        self.add_below(bytes, usize::MAX);
    }

    /// Counts all that the exchange holds of its replies.
    pub fn set_replies(&mut self, bytes: usize) {
        let (before, now) = (counted(std::mem::replace(&mut self.replies, bytes)), counted(bytes));
        if now != before {
            self.memory.held.fetch_add(now.wrapping_sub(before), Relaxed);
            self.memory.tune_allocator(self.limit);
        }
    }

    /// Counts `bytes` more of replies, unless the exchange must wait for room first.
    pub fn try_grow(&mut self, bytes: usize) -> bool {
        let may = self.replies + bytes < STEP || self.has_room();
        if may {
            self.set_replies(self.replies + bytes);
        }
        may
    }

    pub async fn grow(&mut self, bytes: usize) {
        while !self.try_grow(bytes) {
            sleep(PAUSE).await;
        }
    }

    /// Moves what is held to a holding that can outlive this one.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, self.memory.holding(self.limit))
    }

    fn has_room(&mut self) -> bool {
        let memory = self.memory;
        if memory.held.load(Relaxed) <= self.most_held() && memory.used() <= self.limit {
            self.right_of_way = None;
            return true;
        }
        self.right_of_way =
            self.right_of_way.take().or_else(|| memory.right_of_way.try_lock().ok());
        self.right_of_way.is_some()
    }

    fn most_held(&self) -> usize {
        self.limit / 4 * 3
    }

    fn add_below(&mut self, bytes: usize, ceiling: usize) -> bool {
        let within = |held: usize| held.checked_add(bytes).filter(|sum| *sum <= ceiling);
        let is_added = self.memory.held.fetch_update(Relaxed, Relaxed, within).is_ok();
        if is_added {
            self.fixed += bytes;
        }
        is_added
    }
}

fn counted(replies: usize) -> usize {
    (replies + replies.saturating_sub(SMALL_REPLIES) / 2) / STEP * STEP
}

impl Drop for Holding {
    fn drop(&mut self) {
        let bytes = self.fixed + counted(self.replies);
        if bytes > 0 {
            self.memory.held.fetch_sub(bytes, Relaxed);
        }
    }
}

/// The room of one piece of work, until it is dropped.
pub struct Work {
    small: Holding,
    large: usize,
}

impl Drop for Work {
    fn drop(&mut self) {
        if self.large > 0 {
            self.small.memory.working.fetch_sub(self.large, Relaxed);
            self.small.memory.work_ended.notify_one();
        }
    }
}

/// About how many bytes `json` takes once it is parsed. Small objects take 40 times their text.
pub fn tree_bytes(json: &[u8]) -> usize {
    let count = |wanted| bytecount::count(json, wanted);
    2 * json.len() + 90 * count(b',') + 240 * (count(b'{') + count(b'['))
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    const MIB: usize = 1 << 20;
    const LIMIT: usize = 120 * MIB;

    #[test]
    fn new_requests_are_shed_before_open_ones_pause_and_one_of_those_goes_on() {
        static MEMORY: Memory = Memory::new();
        let [mut first, mut second, mut new] = [(); 3].map(|()| MEMORY.holding(LIMIT));
        assert!(first.admit(40 * MIB) && second.admit(40 * MIB) && !new.admit(1));
        assert!(first.try_grow(3 * MIB) && second.try_grow(4 * MIB));

        assert!(first.try_grow(MIB) && first.try_grow(50 * MIB), "it has the right of way");
        assert!(!second.try_grow(1) && !new.try_add(1));
        assert!(new.try_grow(STEP - 1), "its first step is paid for");

        drop(first);
        assert!(second.try_grow(1) && new.admit(MIB));
        second.set_replies(0);
        assert_eq!(MEMORY.used(), 41 * MIB);
        drop((second, new));
        assert_eq!(MEMORY.used(), 0);
    }

    #[test]
    fn large_work_takes_turns_and_small_work_never_waits() {
        static MEMORY: Memory = Memory::new();
        let work = |bytes| MEMORY.for_work(bytes, LIMIT);
        let both = [work(50 * MIB), work(50 * MIB)].map(|work| work.now_or_never().unwrap());
        let mut third = pin!(work(2 * LIMIT));
        assert!(third.as_mut().now_or_never().is_none());
        assert!(work(MIB).now_or_never().is_some());
        drop(both);
        assert!(third.now_or_never().is_some());
        assert_eq!(MEMORY.used(), 0);
    }
}
