//! Times an exchange, and hands its record in however the exchange ends.

use std::{sync::Arc, time::Duration};

use http::{HeaderMap, HeaderValue};
use jiff::Timestamp;
use shapegate_enforce::Record;
use tokio::time::Instant;

use super::inbound::Inbound;
use crate::{net::headers, services::Services, telemetry::traces};

/// `T` holds the record: it is an exchange, or for one that is not judged, the record itself.
pub struct Recorded<T: AsMut<Record>> {
    pub subject: T,
    pub clock: Clock,
    services: Arc<Services>,
}

/// Tells shapegate's own time from the time spent waiting on an upstream or the app.
pub struct Clock {
    came: Instant,
    overhead: Duration,
    /// None while waiting.
    busy_since: Option<Instant>,
    attempt_since: Option<Instant>,
    /// When the exchange ended, if checks on the side go on.
    ended: Option<Instant>,
}

impl<T: AsMut<Record>> Recorded<T> {
    pub fn new(mut subject: T, inbound: &Inbound, id: String) -> Self {
        let record = subject.as_mut();
        record.id = id;
        record.trace_id = headers::trace_id(&inbound.headers);
        record.parent_headers = traces::parent_headers(&inbound.headers);
        record.started = Timestamp::now() - inbound.came.elapsed();
        record.app.clone_from(&inbound.app);
        record.upstream = inbound.upstream.name.clone();
        let came = inbound.came;
        let clock = Clock {
            came,
            overhead: Duration::ZERO,
            busy_since: Some(came),
            attempt_since: None,
            ended: None,
        };
        Self { subject, clock, services: inbound.services.clone() }
    }

    pub fn record(&mut self) -> &mut Record {
        self.subject.as_mut()
    }

    pub fn start_attempt_clock(&mut self) {
        self.clock.attempt_since = Some(Instant::now());
    }

    pub fn stop_attempt_clock(&mut self) {
        if let Some(since) = self.clock.attempt_since.take() {
            let attempt = self.subject.as_mut().attempt();
            (attempt.after, attempt.upstream) = (since - self.clock.came, since.elapsed());
        }
    }

    /// What follows is no part of the exchange's time.
    pub fn stop_clock(&mut self) {
        self.clock.rest();
        self.clock.ended = Some(Instant::now());
    }

    pub fn stamp_id(&mut self, headers: &mut HeaderMap) {
        headers.insert(headers::ID, self.record().id.parse().expect("it is hex digits"));
    }

    /// For headers that may leave before there is an outcome.
    pub fn stamp_pending(&mut self, headers: &mut HeaderMap) {
        self.stamp_id(headers);
        headers.insert(headers::OUTCOME, HeaderValue::from_static("pending"));
        headers.insert(headers::ATTEMPTS, self.record().attempts.len().into());
    }

    /// Marks a reply with the outcome that was concluded.
    pub fn stamp(&mut self, headers: &mut HeaderMap) {
        self.stamp_pending(headers);
        let Record { outcome, reason, .. } = *self.record();
        headers.insert(headers::OUTCOME, HeaderValue::from_static(outcome.as_str()));
        if let Some(reason) = reason {
            headers.insert(headers::REASON, HeaderValue::from_static(reason.as_str()));
        }
    }
}

impl<T: AsMut<Record>> Drop for Recorded<T> {
    fn drop(&mut self) {
        self.stop_attempt_clock();
        self.clock.rest();
        let mut record = std::mem::take(self.record()).into_counted();
        let ended = self.clock.ended.unwrap_or_else(Instant::now);
        (record.duration, record.overhead) = (ended - self.clock.came, self.clock.overhead);
        self.services.record(record);
    }
}

impl Clock {
    /// Waits without counting the time as overhead.
    pub async fn idle<R>(&mut self, future: impl Future<Output = R>) -> R {
        self.rest();
        let done = future.await;
        self.busy_since = Some(Instant::now());
        done
    }

    /// Stops counting overhead.
    pub fn rest(&mut self) {
        if let Some(since) = self.busy_since.take() {
            self.overhead += since.elapsed();
        }
    }
}

/// A new value for `x-shapegate-id`, and a span that puts it on the exchange's debug lines.
pub fn new_id() -> (String, tracing::Span) {
    let id = format!("{:016x}{:08x}", fastrand::u64(..), fastrand::u32(..));
    let span = tracing::debug_span!("exchange", id);
    (id, span)
}
