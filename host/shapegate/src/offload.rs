//! The one way in which heavy work leaves the threads that serve apps.
//!
//! It is a whole future that moves, so the work can borrow what it likes. A future inside a
//! [`Movable`] awaits [`move_to`], goes on in that lane, and comes back when it next has to wait.

use std::{
    cell::Cell,
    future::poll_fn,
    pin::{Pin, pin},
    sync::{Arc, LazyLock},
    task::{Context, Poll, Wake, Waker, ready},
};

use futures_util::{FutureExt, future::BoxFuture};
use shapegate_enforce::Lane;
use tokio::sync::{Notify, Semaphore};

use crate::config::cores;

fn threads(lane: Lane) -> &'static Semaphore {
    static THREADS: LazyLock<[Semaphore; 2]> =
        LazyLock::new(|| [Semaphore::new(cores()), Semaphore::new(cores())]);
    &THREADS[usize::from(lane == Lane::Long)]
}

thread_local! {
    /// The lane that this thread is in, while it polls a [`Movable`].
    static CURRENT: Cell<Option<Lane>> = const { Cell::new(None) };
    /// The lane that the future has just asked for.
    static WANTED: Cell<Option<Lane>> = const { Cell::new(None) };
}

/// What follows runs in `lane` or a longer one, until it next waits. Outside a [`Movable`], as in a
/// command, it runs where it is.
pub fn move_to(lane: Lane) -> impl Future<Output = ()> {
    poll_fn(move |_| {
        if lane == Lane::Serving || CURRENT.get().is_none_or(|current| current >= lane) {
            return Poll::Ready(());
        }
        WANTED.set(Some(lane));
        Poll::Pending
    })
}

/// Goes before work that scans or copies `bytes`.
pub fn before_scanning(bytes: usize) -> impl Future<Output = ()> {
    move_to(Lane::by_size(bytes, 512 << 10))
}

/// Does all of `work` in `lane`. It takes up no thread while it waits.
pub async fn within<T>(mut lane: Lane, work: impl Future<Output = T>) -> T {
    let (mut work, woken) = (pin!(work), Arc::new(Woken::default()));
    let waker = Waker::from(woken.clone());
    loop {
        move_to(lane).await;
        if let Poll::Ready(done) = work.as_mut().poll(&mut Context::from_waker(&waker)) {
            return done;
        }
        match WANTED.take() {
            Some(longer) => lane = longer,
            None => woken.0.notified().await,
        }
    }
}

/// For a caller that is not in a [`Movable`].
pub async fn off_thread<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> T {
    Movable::new(move_to(Lane::Long).map(|()| job())).await
}

#[derive(Default)]
struct Woken(Notify);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

/// A future that may ask for another thread. If it is dropped meanwhile, it ends at its next wait.
pub struct Movable<T> {
    /// None while it is away.
    future: Option<BoxFuture<'static, T>>,
    away: Option<BoxFuture<'static, Return<T>>>,
}

enum Return<T> {
    Done(T),
    Waiting(BoxFuture<'static, T>),
}

impl<T> Movable<T> {
    pub fn new(future: impl Future<Output = T> + Send + 'static) -> Self {
        Self { future: Some(Box::pin(future)), away: None }
    }
}

impl<T: Send + 'static> Future for Movable<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        loop {
            if let Some(away) = &mut self.away {
                match ready!(away.poll_unpin(cx)) {
                    Return::Done(done) => return Poll::Ready(done),
                    // It may have been woken on its way back, so it is polled in any case.
                    Return::Waiting(future) => (self.future, self.away) = (Some(future), None),
                }
            }
            let future = self.future.as_mut().expect("it is not away");
            let (polled, wanted) = poll_in(CURRENT.get().unwrap_or(Lane::Serving), future, cx);
            let (Poll::Pending, Some(lane)) = (&polled, wanted) else { return polled };
            let waker = cx.waker().clone();
            self.away = self.future.take().map(|future| visit(lane, future, waker).boxed());
        }
    }
}

/// Polls `future` once on a thread of `lane`.
async fn visit<T: Send + 'static>(
    lane: Lane,
    mut future: BoxFuture<'static, T>,
    waker: Waker,
) -> Return<T> {
    let thread = threads(lane).acquire().await;
    let visited = tokio::task::spawn_blocking(move || {
        let _thread = thread;
        match poll_in(lane, &mut future, &mut Context::from_waker(&waker)).0 {
            Poll::Ready(done) => Return::Done(done),
            Poll::Pending => Return::Waiting(future),
        }
    });
    visited.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// Also gives the lane that the future asks for.
fn poll_in<T>(
    lane: Lane,
    future: &mut BoxFuture<'static, T>,
    cx: &mut Context<'_>,
) -> (Poll<T>, Option<Lane>) {
    /// A thread outlives a panic, and must not stay in the lane.
    struct Restore(Option<Lane>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }
    let _outer = Restore(CURRENT.replace(Some(lane)));
    (future.poll_unpin(cx), WANTED.take())
}

#[cfg(test)]
mod tests {
    use std::{sync::mpsc, thread, time::Duration};

    use tokio::task::yield_now;

    use super::*;

    #[tokio::test]
    async fn work_leaves_until_its_next_wait_or_within_a_lane_until_its_end() {
        let home = thread::current().id();
        let is_home = move || thread::current().id() == home;
        let pause = || tokio::time::sleep(Duration::from_millis(1));
        let seen = Movable::new(async move {
            let mut seen = vec![is_home()];
            move_to(Lane::Short).await;
            seen.push(is_home());
            while !is_home() {
                yield_now().await;
            }
            let borrowing = async {
                pause().await;
                seen.push(is_home());
                within(Lane::Long, pause()).await;
                assert_eq!(CURRENT.get(), Some(Lane::Long));
                seen.push(is_home());
            };
            within(Lane::Short, borrowing).await;
            seen
        });
        assert_eq!(seen.await, [true, false, false, false]);
    }

    #[tokio::test]
    async fn short_work_is_done_while_long_work_fills_its_lane() {
        let (releases, long): (Vec<_>, Vec<_>) = (0..4 * cores())
            .map(|_| {
                let (release, released) = mpsc::channel::<()>();
                (release, tokio::spawn(off_thread(move || released.recv())))
            })
            .unzip();
        while threads(Lane::Long).available_permits() > 0 {
            yield_now().await;
        }
        Movable::new(move_to(Lane::Short)).await;
        assert!(long.iter().all(|job| !job.is_finished()));
        drop(releases);
    }
}
