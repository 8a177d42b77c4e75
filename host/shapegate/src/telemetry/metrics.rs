//! The Prometheus metrics.

use anyhow::Result;
use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounterVec, IntGauge, Opts, Registry, TextEncoder,
    core::Collector,
};
use shapegate_answer::CallReport;
use shapegate_enforce::{Reason, Record};

use super::labels::Labels;

const FAST: &[f64] =
    &[0.000_025, 0.000_1, 0.000_25, 0.001, 0.002_5, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5];
const SLOW: &[f64] = &[0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 25.0, 60.0, 120.0, 300.0, 600.0];

pub struct Metrics {
    pub registry: Registry,
    pub labels: Labels,
    exchanges: IntCounterVec,
    violations: IntCounterVec,
    changes: IntCounterVec,
    reask_tokens: IntCounterVec,
    early_stops: IntCounterVec,
    shed: IntCounterVec,
    pub plugin_calls: IntCounterVec,
    reloads: IntCounterVec,
    last_reload_ok: IntGauge,
    attempts: Histogram,
    overhead: Histogram,
    upstream: Histogram,
    pub plugin_time: HistogramVec,
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let registry = Registry::new();
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        let counter = |name, help, labels| {
            register(&registry, IntCounterVec::new(Opts::new(name, help), labels))
        };
        let buckets = |name: &str, help: &str, buckets: &[f64]| {
            HistogramOpts::new(name, help).buckets(buckets.into())
        };
        let histogram = |name, help, bounds| {
            register(&registry, Histogram::with_opts(buckets(name, help, bounds)))
        };

        let metrics = Self {
            exchanges: counter(
                "shapegate_exchanges_total",
                "Exchanges, by how they ended.",
                &["contract", "model", "mode", "outcome", "reason"],
            )?,
            violations: counter(
                "shapegate_violations_total",
                "Violations, over all attempts.",
                &["contract", "path", "code"],
            )?,
            changes: counter(
                "shapegate_changes_total",
                "Changes made to answers.",
                &["contract", "path", "code"],
            )?,
            reask_tokens: counter(
                "shapegate_reask_tokens_total",
                "Input and output tokens spent on re-asks.",
                &["contract", "model"],
            )?,
            early_stops: counter(
                "shapegate_early_stops_total",
                "Streamed attempts cancelled at a violation that nothing could mend.",
                &["contract", "model"],
            )?,
            shed: counter(
                "shapegate_shed_total",
                "Requests refused with a 503, by the limit that was full.",
                &["limit"],
            )?,
            plugin_calls: counter(
                "shapegate_plugin_calls_total",
                "Plugin calls, by result.",
                &["plugin", "result"],
            )?,
            reloads: counter(
                "shapegate_reloads_total",
                "Reloads of config, schemas and plugins.",
                &["result"],
            )?,
            last_reload_ok: register(
                &registry,
                IntGauge::new(
                    "shapegate_last_reload_ok",
                    "0 while the files on disk fail to load, else 1.",
                ),
            )?,
            attempts: histogram(
                "shapegate_attempts",
                "Calls to the upstream for one exchange.",
                &[1.0, 2.0, 3.0, 4.0, 5.0, 10.0],
            )?,
            overhead: histogram(
                "shapegate_overhead_seconds",
                "An exchange's time in shapegate itself.",
                FAST,
            )?,
            upstream: histogram(
                "shapegate_upstream_seconds",
                "One attempt's time at the upstream.",
                SLOW,
            )?,
            plugin_time: register(
                &registry,
                HistogramVec::new(
                    buckets("shapegate_plugin_seconds", "One plugin call's time.", FAST),
                    &["plugin"],
                ),
            )?,
            labels: Labels::default(),
            registry,
        };
        metrics.last_reload_ok.set(1);
        // From zero, so that the first of each shows as an increase.
        for result in ["ok", "error"] {
            metrics.reloads.with_label_values(&[result]);
        }
        Ok(metrics)
    }

    pub fn record(&self, record: &Record) {
        let labels = &self.labels;
        let contract = labels.contract(&record.contract, record.configured);
        let (mode, outcome, reason) = (
            record.mode.as_str(),
            record.outcome.as_str(),
            record.reason.map_or("", Reason::as_str),
        );
        self.exchanges
            .with_label_values(&[contract, labels.model(&record.model), mode, outcome, reason])
            .inc();
        self.attempts.observe(record.attempts.len() as f64);
        self.overhead.observe(record.overhead.as_secs_f64());

        for (index, attempt) in record.attempts.iter().enumerate() {
            self.upstream.observe(attempt.upstream.as_secs_f64());
            let by_model = |counter: &IntCounterVec| {
                counter.with_label_values(&[contract, labels.model(&attempt.model)])
            };
            if index > 0 {
                by_model(&self.reask_tokens)
                    .inc_by(attempt.usage.input_tokens.saturating_add(attempt.usage.output_tokens));
            }
            if attempt.stopped_early {
                by_model(&self.early_stops).inc();
            }
            for judged in &attempt.answers {
                for (counter, found) in
                    [(&self.violations, &judged.violations), (&self.changes, &judged.changes)]
                {
                    for label in found {
                        let contract = labels.contract(&judged.contract, judged.configured);
                        let path = labels.path(&label.path, judged.configured);
                        counter
                            .with_label_values(&[contract, path, labels.code(&label.code)])
                            .inc();
                    }
                }
            }
        }
    }

    pub fn plugin_called(&self, report: &CallReport<'_>) {
        self.plugin_calls.with_label_values(&[report.plugin, report.result]).inc();
        self.plugin_time.with_label_values(&[report.plugin]).observe(report.elapsed.as_secs_f64());
    }

    pub fn reloaded(&self, ok: bool) {
        self.reloads.with_label_values(&[if ok { "ok" } else { "error" }]).inc();
        self.last_reload_ok.set(ok.into());
    }

    pub fn shed(&self, limit: &str) {
        self.shed.with_label_values(&[limit]).inc();
    }

    pub fn text(&self) -> String {
        TextEncoder::new()
            .encode_to_string(&self.registry.gather())
            .expect("gathered metrics are well formed")
    }
}

fn register<M: Collector + Clone + 'static>(
    registry: &Registry,
    metric: prometheus::Result<M>,
) -> Result<M> {
    let metric = metric?;
    registry.register(Box::new(metric.clone()))?;
    Ok(metric)
}
