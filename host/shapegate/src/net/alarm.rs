//! A timer for a deadline that keeps moving later.

use std::{
    pin::Pin,
    task::{Context, Poll, Waker},
};

use tokio::{
    task::coop::{Unconstrained, unconstrained},
    time::{Instant, Sleep, sleep_until},
};

/// Each event of a stream moves its deadlines. Rather than be set anew each time, this rings at the
/// old deadline, and is only then set again.
#[derive(Default)]
pub struct Alarm(Option<Set>);

struct Set {
    at: Instant,
    waker: Waker,
    _timer: Pin<Box<Unconstrained<Sleep>>>,
}

impl Alarm {
    /// Ready once `deadline` has passed. Otherwise the task is woken by then.
    pub fn poll(&mut self, cx: &mut Context<'_>, now: Instant, deadline: Instant) -> Poll<()> {
        let is_set =
            |set: &Set| now < set.at && set.at <= deadline && set.waker.will_wake(cx.waker());
        if now >= deadline {
            return Poll::Ready(());
        } else if self.0.as_ref().is_some_and(is_set) {
            return Poll::Pending;
        }
        // A task that has used up its turn would otherwise leave the timer unset.
        let mut timer = Box::pin(unconstrained(sleep_until(deadline)));
        let rung = timer.as_mut().poll(cx);
        self.0 = Some(Set { at: deadline, waker: cx.waker().clone(), _timer: timer });
        rung
    }
}
