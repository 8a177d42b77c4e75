//! Work that a host function hands to the thread's own stack.
//!
//! Host functions run on the guest's fiber. Walking a schema recurses as deep as the schema says,
//! and guards its depth by the bounds of the thread's stack, which say nothing about a fiber's.

use std::{
    future::poll_fn,
    pin::Pin,
    sync::{Mutex, mpsc},
    task::{Context, Poll},
};

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct HostStack(Mutex<Option<Job>>);

impl HostStack {
    /// Leaves the fiber until [`HostStack::poll`] has done `job`.
    pub async fn run<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> T {
        let (done, outcome) = mpsc::sync_channel(1);
        *self.0.lock().expect("never poisoned") = Some(Box::new(move || _ = done.send(job())));
        poll_fn(move |_| outcome.try_recv().map_or(Poll::Pending, Poll::Ready)).await
    }

    /// Polls `call`, and does its jobs as they come.
    pub fn poll<F: Future>(
        &self,
        mut call: Pin<&mut F>,
        context: &mut Context<'_>,
    ) -> Poll<F::Output> {
        loop {
            let polled = call.as_mut().poll(context);
            let Some(job) = self.0.lock().expect("never poisoned").take() else { return polled };
            job();
        }
    }
}
