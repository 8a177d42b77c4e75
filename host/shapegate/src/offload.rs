//! The one way in which heavy work leaves the threads that serve apps.

use std::sync::LazyLock;

use tokio::sync::Semaphore;

use crate::config::cores;

/// Each heavy job gets a fair part of a core, or its time limit would measure the queue.
static THREADS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(2 * cores()));

pub async fn off_thread<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> T {
    let permit = THREADS.acquire().await;
    let done = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        job()
    });
    done.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
