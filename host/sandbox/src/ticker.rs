//! Advances wasmtime's epoch, which makes running guests yield. It sleeps while no call is open.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, Thread},
    time::Duration,
};

const TICK: Duration = Duration::from_millis(1);

pub struct Ticker {
    /// Always there, until the ticker is dropped.
    calls: Option<Arc<AtomicUsize>>,
    thread: Thread,
}

/// Ticks go on while this lives.
pub struct Ticking<'a>(&'a AtomicUsize);

impl Ticker {
    pub fn start(engine: &wasmtime::Engine) -> io::Result<Self> {
        let calls = Arc::new(AtomicUsize::new(0));
        let (open, engine) = (Arc::downgrade(&calls), engine.clone());
        let tick = move || {
            while let Some(open) = open.upgrade().map(|open| open.load(SeqCst)) {
                if open == 0 {
                    thread::park();
                }
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        };
        let thread =
            thread::Builder::new().name("plugin-ticker".into()).spawn(tick)?.thread().clone();
        Ok(Self { calls: Some(calls), thread })
    }

    pub fn run(&self) -> Ticking<'_> {
        let calls = self.calls.as_ref().expect("taken only on drop");
        if calls.fetch_add(1, SeqCst) == 0 {
            self.thread.unpark();
        }
        Ticking(calls)
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.calls = None;
        self.thread.unpark();
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}
