//! Keeps an exchange's record, and hands it in however the exchange ends.

use std::{sync::Arc, time::Duration};

use http::{HeaderMap, HeaderValue};
use jiff::Timestamp;
use shapegate_answer::{Finish, Judgement};
use shapegate_dialect::{Ask, Dialect, Output, Request, Usage};
use tokio::time::Instant;

use super::Plan;
use crate::{
    config::Mode,
    gate::Gate,
    proxy::{Inbound, headers},
    state::{Binding, Contract},
    telemetry::{Attempt, AttemptKind, Capture, Judged, Label, Outcome, Record},
};

pub struct Recorder {
    gate: Arc<Gate>,
    /// Taken on drop.
    record: Option<Record>,
    pub came: Instant,
    /// What the exchange counts as, if the answer that decided it was only observed.
    pub observed: Option<Outcome>,
    /// None while waiting on the upstream or the app.
    busy_since: Option<Instant>,
    attempt_since: Option<Instant>,
}

impl Recorder {
    pub fn new(inbound: &Inbound, dialect: &dyn Dialect, ask: &Ask, plan: &Plan) -> Self {
        let record = Record {
            id: format!("{:016x}{:08x}", fastrand::u64(..), fastrand::u32(..)),
            trace_id: headers::trace_id(&inbound.headers),
            started: Timestamp::now(),
            upstream: inbound.upstream.name.clone(),
            dialect: dialect.name(),
            contract: match &ask.output {
                Output::Schema(schema) => schema.name.as_deref().unwrap_or_default().into(),
                _ => Arc::default(),
            },
            configured: false,
            model: ask.model.clone(),
            mode: plan.mode,
            streamed: ask.streamed,
            outcome: Outcome::Cancelled,
            reason: None,
            attempts: Vec::new(),
            duration: Duration::ZERO,
            overhead: Duration::ZERO,
        };
        let came = inbound.came;
        let mut recorder = Self {
            gate: inbound.gate.clone(),
            record: Some(record),
            came,
            observed: None,
            busy_since: Some(came),
            attempt_since: None,
        };
        recorder.name(&plan.contract, plan.text.as_deref());
        recorder
    }

    pub fn record(&self) -> &Record {
        self.record.as_ref().expect("only drop takes it")
    }

    fn record_mut(&mut self) -> &mut Record {
        self.record.as_mut().expect("only drop takes it")
    }

    /// Says which contract the exchange counts under.
    pub fn name(&mut self, contract: &Contract, binding: Option<&Binding>) {
        let record = self.record_mut();
        let contract = binding.map_or(contract, |binding| &binding.contract);
        if let Some(label) = binding.map(|binding| &binding.label).or(contract.name.as_ref()) {
            (record.contract, record.configured) = (label.clone(), contract.name.is_some());
        }
    }

    pub fn attempts(&self) -> u32 {
        self.record().attempts.len() as u32
    }

    pub fn attempt(&mut self) -> &mut Attempt {
        self.record_mut().attempts.last_mut().expect("an attempt has begun")
    }

    pub fn begin_attempt(&mut self, kind: AttemptKind, model: &str) {
        self.attempt_since = Some(Instant::now());
        self.record_mut().attempts.push(Attempt {
            kind,
            model: model.to_owned(),
            status: None,
            usage: Usage::default(),
            upstream: Duration::ZERO,
            stopped_early: false,
            answers: Vec::new(),
        });
    }

    pub fn end_attempt(&mut self, usage: Usage) -> &mut Attempt {
        self.stop_attempt_clock();
        let attempt = self.attempt();
        attempt.usage = usage;
        attempt
    }

    pub fn stop_attempt_clock(&mut self) {
        if let Some(since) = self.attempt_since.take() {
            self.attempt().upstream = since.elapsed();
        }
    }

    /// Waits without counting the time as overhead.
    pub async fn idle<T>(&mut self, future: impl Future<Output = T>) -> T {
        self.rest();
        let done = future.await;
        self.busy_since = Some(Instant::now());
        done
    }

    /// Stops counting overhead.
    pub fn rest(&mut self) {
        if let Some(since) = self.busy_since.take() {
            self.record_mut().overhead += since.elapsed();
        }
    }

    pub fn judged(
        &mut self,
        answer: usize,
        binding: &Binding,
        tool: Option<&str>,
        (text, finish): (&str, Finish),
        judgement: &Judgement,
        request: &Request,
    ) {
        let (schema, contract) = (&binding.terms.schema, &binding.contract);
        let label =
            |path: &str, code: &str| Label { path: schema.label(path), code: code.to_owned() };
        let (outcome, repaired) = Outcome::of(&judgement.verdict);
        let plainly_valid = outcome == Outcome::Valid && self.attempts() == 1;
        let capture = (contract.settings.capture && !plainly_valid).then(|| Capture {
            text: text.to_owned(),
            finish,
            repaired: repaired.map(str::to_owned),
            request_schema: binding.request_schema.clone(),
            name: binding.terms.name.as_deref().map(str::to_owned),
            source_text: request.source_text(),
            violations: judgement.violations.clone(),
            changes: judgement.changes.clone(),
        });
        self.attempt().answers.push(Judged {
            answer,
            contract: binding.label.clone(),
            configured: contract.name.is_some(),
            tool: tool.map(str::to_owned),
            schema: schema.clone(),
            plugins: contract.plugins.clone(),
            outcome,
            violations: judgement
                .violations
                .iter()
                .map(|found| label(&found.path, &found.code))
                .collect(),
            changes: judgement
                .changes
                .iter()
                .map(|found| label(&found.path, &found.code))
                .collect(),
            capture,
        });
    }

    pub fn conclude(&mut self, outcome: Outcome, reason: Option<&'static str>) {
        let record = self.record_mut();
        (record.outcome, record.reason) = (outcome, reason);
    }

    pub fn stamp_id(&self, headers: &mut HeaderMap) {
        headers.insert(headers::ID, self.record().id.parse().expect("it is hex digits"));
    }

    /// For headers that may leave before there is an outcome.
    pub fn stamp_pending(&self, headers: &mut HeaderMap) {
        self.stamp_id(headers);
        headers.insert(headers::OUTCOME, HeaderValue::from_static("pending"));
        headers.insert(headers::ATTEMPTS, self.attempts().into());
    }

    /// Marks a reply with the outcome that was concluded.
    pub fn stamp(&self, headers: &mut HeaderMap) {
        self.stamp_pending(headers);
        headers.insert(headers::OUTCOME, HeaderValue::from_static(self.record().outcome.as_str()));
        if let Some(reason) = self.record().reason {
            headers.insert(headers::REASON, HeaderValue::from_static(reason));
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.stop_attempt_clock();
        self.rest();
        if let Some(mut record) = self.record.take() {
            if let Some(outcome) = self.observed {
                record.reason = record.reason.filter(|_| outcome == record.outcome);
                (record.mode, record.outcome) = (Mode::Observe, outcome);
            }
            record.duration = self.came.elapsed();
            self.gate.telemetry.record(record);
        }
    }
}
