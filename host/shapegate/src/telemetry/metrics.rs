//! The Prometheus metrics.

use anyhow::Result;
use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounterVec, IntGauge, Opts, Registry, TextEncoder,
    core::Collector,
};
use shapegate_answer::CallReport;
use shapegate_dialect::TokenCount;
use shapegate_enforce::{AttemptKind, Reason, Record};

use super::{entry::ShadowEntry, labels::Labels};

const FAST: &[f64] =
    &[0.000_025, 0.000_1, 0.000_25, 0.001, 0.002_5, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5];
const SLOW: &[f64] = &[0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 25.0, 60.0, 120.0, 300.0, 600.0];

pub struct Metrics {
    pub registry: Registry,
    pub labels: Labels,
    exchanges: IntCounterVec,
    violations: IntCounterVec,
    changes: IntCounterVec,
    tokens: IntCounterVec,
    reask_tokens: IntCounterVec,
    unreported: IntCounterVec,
    upstream_calls: IntCounterVec,
    upstream_errors: IntCounterVec,
    comparisons: IntCounterVec,
    disagreements: IntCounterVec,
    shadow_answers: IntCounterVec,
    shadow_violations: IntCounterVec,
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
                &["app", "contract", "model", "mode", "outcome", "reason"],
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
                &["app", "contract", "model"],
            )?,
            tokens: counter(
                "shapegate_tokens_total",
                "Tokens that upstreams reported, each once.",
                &["app", "upstream", "model", "direction", "attempt"],
            )?,
            unreported: counter(
                "shapegate_unreported_calls_total",
                "Calls whose tokens the upstream did not report, or only in part.",
                &["app", "upstream", "model"],
            )?,
            upstream_calls: counter(
                "shapegate_upstream_calls_total",
                "Calls that exchanges made to an upstream, by result.",
                &["upstream", "result"],
            )?,
            upstream_errors: counter(
                "shapegate_upstream_errors_total",
                "Calls that an upstream refused or failed, by its status or the kind of failure.",
                &["app", "upstream", "model", "error"],
            )?,
            comparisons: counter(
                "shapegate_comparisons_total",
                "Answers that were compared with another model's, by result.",
                &["contract", "result"],
            )?,
            disagreements: counter(
                "shapegate_disagreements_total",
                "Comparisons in which two models differed at a field.",
                &["contract", "path"],
            )?,
            shadow_answers: counter(
                "shapegate_shadow_answers_total",
                "First answers under a shadow contract, by its outcome and the live contract's.",
                &[
                    "app",
                    "contract",
                    "model",
                    "mode",
                    "outcome",
                    "reason",
                    "live_contract",
                    "live_outcome",
                ],
            )?,
            shadow_violations: counter(
                "shapegate_shadow_violations_total",
                "Violations that a shadow contract found in answers that the live one let pass.",
                &["contract", "mode", "path", "code"],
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
        let app = labels.app(&record.app);
        let contract = labels.contract(&record.contract, record.configured);
        let (mode, outcome, reason) = (
            record.mode.as_str(),
            record.outcome.as_str(),
            record.reason.map_or("", Reason::as_str),
        );
        self.exchanges
            .with_label_values(&[app, contract, labels.model(&record.model), mode, outcome, reason])
            .inc();
        self.attempts.observe(record.attempts.len() as f64);
        self.overhead.observe(record.overhead.as_secs_f64());

        self.count_calls(record, app);
        for comparison in &record.comparisons {
            let contract = &*comparison.contract;
            self.comparisons.with_label_values(&[contract, comparison.result.as_str()]).inc();
            for path in &comparison.disagreements {
                self.disagreements.with_label_values(&[contract, labels.path(path, true)]).inc();
            }
        }

        for (index, attempt) in record.attempts.iter().enumerate() {
            self.upstream.observe(attempt.upstream.as_secs_f64());
            let model = || labels.model(&attempt.model);
            if index > 0 && attempt.tokens != TokenCount::default() {
                let tokens = attempt.tokens.reported();
                self.reask_tokens.with_label_values(&[app, contract, model()]).inc_by(tokens);
            }
            if attempt.stopped_early {
                self.early_stops.with_label_values(&[contract, model()]).inc();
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

    fn count_calls(&self, record: &Record, app: &str) {
        for (upstream, call) in record.calls() {
            let model = self.labels.model(&call.model);
            let attempt = if call.kind == AttemptKind::First { "first" } else { "later" };
            for (direction, tokens) in
                [("input", call.tokens.input), ("output", call.tokens.output)]
            {
                if let Some(tokens) = tokens {
                    let labels = [app, upstream, model, direction, attempt];
                    self.tokens.with_label_values(&labels).inc_by(tokens);
                }
            }
            if call.is_unreported() {
                self.unreported.with_label_values(&[app, upstream, model]).inc();
            }
            let error = call.error();
            let result = match error.as_deref() {
                None => "ok",
                Some("400" | "413" | "422") => "refused",
                Some(_) => "failed",
            };
            self.upstream_calls.with_label_values(&[upstream, result]).inc();
            if let Some(error) = error {
                self.upstream_errors.with_label_values(&[app, upstream, model, &error]).inc();
            }
        }
    }

    /// Starts an upstream's counts from zero, so that its first errors show as an increase.
    pub fn add_upstream(&self, name: &str) {
        for result in ["ok", "refused", "failed"] {
            self.upstream_calls.with_label_values(&[name, result]);
        }
    }

    pub fn shadowed(&self, entry: &ShadowEntry) {
        let (labels, live, contract) = (&self.labels, &entry.live, &*entry.contract);
        let own = [
            labels.app(&live.app),
            contract,
            labels.model(&live.model),
            entry.mode,
            entry.outcome.as_str(),
            entry.reason.unwrap_or_default(),
        ];
        self.exchanges.with_label_values(&own).inc();
        let beside = [&*live.live_contract, live.live_outcome.as_str()];
        self.shadow_answers.with_label_values(&[&own[..], &beside].concat()).inc();
        for label in entry.violations.iter().filter(|_| entry.is_newly_refused()) {
            let (path, code) = (labels.path(&label.path, true), labels.code(&label.code));
            self.shadow_violations.with_label_values(&[contract, entry.mode, path, code]).inc();
        }
    }

    pub fn plugin_called(&self, report: &CallReport<'_>) {
        self.plugin_calls.with_label_values(&[report.plugin, report.result]).inc();
        if report.result != CallReport::BAD_EDIT {
            self.plugin_time
                .with_label_values(&[report.plugin])
                .observe(report.elapsed.as_secs_f64());
        }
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
