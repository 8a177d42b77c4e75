//! A record as OpenTelemetry spans: one for the exchange, and one for each call to a model.
//!
//! The spans are made when the exchange has ended, so the upstream gets the app's own
//! `traceparent`, and no header that the app may have signed is changed.

use std::{
    collections::HashMap,
    sync::OnceLock,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use http::{HeaderMap, Uri, uri::Scheme};
use opentelemetry::{
    Context, InstrumentationScope, KeyValue, StringValue, Value,
    propagation::TextMapPropagator,
    trace::{Event, Span as _, SpanKind, Status, TraceContextExt, Tracer, TracerProvider},
};
use opentelemetry_sdk::{
    propagation::TraceContextPropagator,
    trace::{SdkTracer, SdkTracerProvider, Span},
};
use serde::Serialize;
use shapegate_enforce::{AttemptRecord, Comparison, Judged, Label, Mode, Record};

use super::labels::clip;

const FLUSH_WAIT: Duration = Duration::from_secs(2);

static TRACING: OnceLock<(SdkTracerProvider, SdkTracer)> = OnceLock::new();

/// Until this is called, nothing is traced.
pub fn start(provider: SdkTracerProvider) {
    let scope = InstrumentationScope::builder("shapegate").with_version(env!("CARGO_PKG_VERSION"));
    let tracer = provider.tracer_with_scope(scope.build());
    TRACING.set((provider, tracer)).expect("the traces are started once");
}

/// Waits a moment for the spans so far to be sent.
pub fn flush() {
    if let Some((provider, _)) = TRACING.get() {
        // The SDK logs what went wrong.
        let _ = provider.shutdown_with_timeout(FLUSH_WAIT);
    }
}

/// The headers that place an exchange in the app's trace. There are none while nothing is traced.
pub fn parent_headers(headers: &HeaderMap) -> Vec<(String, String)> {
    let names = TRACING.get().map_or(&[][..], |_| &["traceparent", "tracestate"]);
    let value = |name: &str| Some(headers.get(name)?.to_str().ok()?.to_owned());
    names.iter().filter_map(|&name| Some((name.to_owned(), value(name)?))).collect()
}

/// Queues the record's spans, and gives it their trace's id. `url_of` is asked for each upstream.
pub fn record(record: &mut Record, url_of: impl Fn(&str) -> Option<Uri>) {
    let Some((_, tracer)) = TRACING.get() else { return };
    let headers: HashMap<_, _> = record.parent_headers.drain(..).collect();
    let parent = TraceContextPropagator::new().extract_with_context(&Context::new(), &headers);
    let came = UNIX_EPOCH + Duration::from_nanos(record.started.as_nanosecond() as u64);
    let ended = came + record.duration;
    // A request's own schema may have any name, and span names must be few.
    let name = if record.configured { &*record.contract } else { "" };
    let mut span = tracer
        .span_builder(format!("exchange {name}").trim_end().to_owned())
        .with_kind(SpanKind::Server)
        .with_start_time(came)
        .start_with_context(tracer, &parent);
    if !span.is_recording() {
        return;
    }
    record.trace_id = Some(span.span_context().trace_id().to_string());
    describe_exchange(&mut span, record, ended);

    let exchange = Context::new().with_span(span);
    let (operation, provider) = gen_ai_names(record.dialect);
    for (upstream, call) in record.calls() {
        let (began, ended) = (came + call.after, came + call.after + call.upstream);
        let mut span = tracer
            .span_builder(format!("{operation} {}", clip(&call.model)).trim_end().to_owned())
            .with_kind(SpanKind::Client)
            .with_start_time(began)
            .with_events(call.answers.iter().flat_map(|judged| findings(judged, ended)).collect())
            .start_with_context(tracer, &exchange);
        span.set_attributes(
            [
                text("gen_ai.operation.name", operation),
                text("gen_ai.provider.name", provider),
                text("shapegate.upstream", upstream),
            ]
            .into_iter()
            .flatten(),
        );
        span.set_attributes(record.streamed.then(|| KeyValue::new("gen_ai.request.stream", true)));
        span.set_attributes(url_of(upstream).iter().flat_map(server));
        describe_call(&mut span, call);
        span.end_with_timestamp(ended);
    }
    exchange.span().end_with_timestamp(ended);
}

/// Tokens are left to the calls' spans, so that a sum over a trace counts each once.
fn describe_exchange(span: &mut Span, record: &Record, ended: SystemTime) {
    let attributes = [
        text("shapegate.id", &record.id),
        text("shapegate.app", &record.app),
        text("shapegate.upstream", &record.upstream),
        text("shapegate.dialect", record.dialect),
        text("shapegate.contract", &record.contract),
        text("shapegate.mode", record.mode.as_str()),
        text("shapegate.outcome", record.outcome.as_str()),
        record.reason.and_then(|reason| text("shapegate.reason", reason.as_str())),
        number("shapegate.attempts", record.attempts.len()),
        Some(KeyValue::new("shapegate.overhead", record.overhead.as_secs_f64())),
    ];
    span.set_attributes(attributes.into_iter().flatten());
    for Comparison { contract, result, disagreements } in &record.comparisons {
        let paths: Vec<StringValue> =
            disagreements.iter().map(|it| clip(it).to_owned().into()).collect();
        let attributes = [
            text("shapegate.contract", contract),
            text("shapegate.result", result.as_str()),
            Some(KeyValue::new("shapegate.paths", Value::Array(paths.into()))),
        ];
        span.add_event_with_timestamp(
            "shapegate.comparison",
            ended,
            attributes.into_iter().flatten().collect(),
        );
    }
    if record.outcome.is_grave() && record.mode == Mode::Enforce {
        fail(span, record.outcome.as_str());
    } else if let Some(error) = record.attempts.first().and_then(AttemptRecord::error) {
        // The app got the upstream's error, unless a later attempt made up for it.
        if !record.outcome.is_good() {
            fail(span, &error);
        }
    }
}

fn describe_call(span: &mut Span, call: &AttemptRecord) {
    let has_json_text = call.answers.iter().any(|judged| judged.tool.is_none());
    let worst = call.answers.iter().map(|judged| judged.outcome).max();
    let attributes = [
        text("gen_ai.request.model", &call.model),
        has_json_text.then(|| KeyValue::new("gen_ai.output.type", "json")),
        call.tokens.input.and_then(|count| number("gen_ai.usage.input_tokens", count)),
        call.tokens.output.and_then(|count| number("gen_ai.usage.output_tokens", count)),
        call.status.and_then(|status| number("http.response.status_code", status)),
        text("shapegate.kind", &word(call.kind)),
        worst.and_then(|outcome| text("shapegate.outcome", outcome.as_str())),
        call.stopped_early.then(|| KeyValue::new("shapegate.stopped_early", true)),
    ];
    span.set_attributes(attributes.into_iter().flatten());
    if let Some(error) = call.error() {
        fail(span, &error);
    }
}

/// An event for each violation and change of one answer.
fn findings(judged: &Judged, time: SystemTime) -> impl Iterator<Item = Event> {
    let violations = judged.violations.iter().map(|label| ("shapegate.violation", label));
    let changes = judged.changes.iter().map(|label| ("shapegate.change", label));
    violations.chain(changes).map(move |(name, Label { path, code })| {
        let attributes = [
            // The empty path is the whole answer.
            Some(KeyValue::new("shapegate.path", path.clone())),
            text("shapegate.code", code),
            number("shapegate.answer", judged.answer),
            text("shapegate.contract", &judged.contract),
            judged.tool.as_deref().and_then(|tool| text("gen_ai.tool.name", tool)),
        ];
        Event::new(name, time, attributes.into_iter().flatten().collect(), 0)
    })
}

/// The conventions' operation and provider. They name the API, whoever serves it.
fn gen_ai_names(dialect: &str) -> (&str, &str) {
    let operation = match dialect {
        "gemini" => "generate_content",
        "ollama-generate" | "llama-completion" => "text_completion",
        "other" => dialect,
        _ => "chat",
    };
    let provider = match dialect.split('-').next().unwrap_or(dialect) {
        "gemini" => "gcp.gen_ai",
        "bedrock" => "aws.bedrock",
        "llama" => "llama.cpp",
        family => family,
    };
    (operation, provider)
}

fn server(url: &Uri) -> [KeyValue; 2] {
    let usual_port = if url.scheme() == Some(&Scheme::HTTPS) { 443 } else { 80 };
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    [
        KeyValue::new("server.address", host.to_owned()),
        KeyValue::new("server.port", i64::from(url.port_u16().unwrap_or(usual_port))),
    ]
}

fn fail(span: &mut Span, error_type: &str) {
    span.set_attributes(text("error.type", error_type));
    span.set_status(Status::error(""));
}

/// None for an empty text, which stands for something that is not known.
fn text(key: &'static str, value: &str) -> Option<KeyValue> {
    (!value.is_empty()).then(|| KeyValue::new(key, clip(value).to_owned()))
}

fn number(key: &'static str, value: impl TryInto<i64>) -> Option<KeyValue> {
    Some(KeyValue::new(key, value.try_into().ok()?))
}

/// An enum's name, as the log spells it.
fn word(value: impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|it| it.as_str().map(str::to_owned))
        .unwrap_or_default()
}
