//! OpenTelemetry traces, as a collector gets them. `tests/traces` sends them to a real one.

use opentelemetry_proto::tonic::{
    collector::trace::v1::ExportTraceServiceRequest,
    common::v1::{KeyValue, any_value::Value as Any},
    trace::v1::{Span, span::SpanKind, status::StatusCode},
};
use prost::Message as _;
use serde_json::{Value, json};

use crate::kit::*;

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT: &str = "00f067aa0ba902b7";
const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

fn collector() -> Upstream {
    Upstream::plays([Script::default().raw("HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n")])
}

/// Nothing is sent before the stop, unless `env` says otherwise.
fn traced(upstream: &Upstream, config: &str, env: &[(&str, &str)]) -> Proxy {
    let folder =
        Folder::new().env("OTEL_BSP_SCHEDULE_DELAY", "3600000").env("SHAPEGATE_LOG", "json");
    env.iter().fold(folder, |folder, (name, value)| folder.env(name, value)).start(upstream, config)
}

fn ask(proxy: &Proxy, headers: &[(&str, &str)]) -> Message {
    proxy.request(&format!("POST {CHAT}"), headers, asking(&review()).to_string())
}

/// Stops the proxy, and returns its log.
fn stop(proxy: Proxy) -> String {
    std::fs::read_to_string(proxy.stop().path("state/log")).unwrap()
}

fn exports(collector: &Upstream) -> impl Iterator<Item = ExportTraceServiceRequest> {
    collector.requests().into_iter().map(|it| ExportTraceServiceRequest::decode(&*it.body).unwrap())
}

/// In the order in which they began.
fn spans(collector: &Upstream) -> Vec<Span> {
    let scopes = exports(collector).flat_map(|it| it.resource_spans).flat_map(|it| it.scope_spans);
    let mut spans: Vec<_> = scopes.flat_map(|scope| scope.spans).collect();
    spans.sort_by_key(|span| span.start_time_unix_nano);
    spans
}

fn object(attributes: &[KeyValue]) -> Value {
    let value = |pair: &KeyValue| match pair.value.clone().unwrap().value.unwrap() {
        Any::StringValue(text) => json!(text),
        Any::IntValue(number) => json!(number),
        Any::BoolValue(flag) => json!(flag),
        other => json!(format!("{other:?}")),
    };
    attributes.iter().map(|pair| (pair.key.clone(), value(pair))).collect()
}

#[track_caller]
fn assert_has(attributes: &[KeyValue], expected: Value) {
    let attributes = object(attributes);
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&attributes[key], value, "{key} of {attributes}");
    }
}

fn hex(id: &[u8]) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn a_reasked_exchange_is_a_span_under_the_apps_with_one_for_each_attempt() {
    let upstream = Upstream::says(&[BAD, r#"{"sentiment": "POSITIVE", "score": 1}"#]);
    let collector = collector();
    let proxy = traced(&upstream, "defaults.capture = true", &[(ENDPOINT, &collector.url)]);
    let traceparent = format!("00-{TRACE}-{PARENT}-01");
    let headers =
        [("traceparent", &*traceparent), ("tracestate", "team=7"), ("x-shapegate-app", "shop")];
    let reply = ask(&proxy, &headers);
    stop(proxy);

    let [exchange, first, second] = spans(&collector).try_into().unwrap();
    assert_eq!((&*exchange.name, exchange.kind()), ("exchange", SpanKind::Server));
    assert_eq!((&*hex(&exchange.parent_span_id), &*exchange.trace_state), (PARENT, "team=7"));
    assert_has(
        &exchange.attributes,
        json!({
            "shapegate.id": reply.header("x-shapegate-id"), "shapegate.app": "shop",
            "shapegate.outcome": "reasked", "shapegate.mode": "enforce", "shapegate.attempts": 2,
            "error.type": null, "gen_ai.usage.input_tokens": null,
        }),
    );
    let port: u16 = upstream.url.rsplit(':').next().unwrap().parse().unwrap();
    for (call, (span, kind, event, path)) in [
        (&first, "first", "shapegate.violation", "/score"),
        (&second, "feedback", "shapegate.change", "/sentiment"),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!((&*span.name, span.kind()), ("chat m", SpanKind::Client));
        assert_eq!((&*hex(&span.trace_id), &span.parent_span_id), (TRACE, &exchange.span_id));
        assert_has(
            &span.attributes,
            json!({
                "gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai",
                "gen_ai.request.model": "m", "gen_ai.output.type": "json",
                "gen_ai.usage.input_tokens": 10,
                "gen_ai.usage.output_tokens": 5,
                "server.address": "127.0.0.1", "server.port": port, "shapegate.kind": kind,
            }),
        );
        assert_eq!(span.events.iter().map(|it| &*it.name).collect::<Vec<_>>(), [event]);
        assert_has(&span.events[0].attributes, json!({ "shapegate.path": path }));
        assert_eq!(upstream.requests()[call].header("traceparent"), Some(&*traceparent));
    }
    let times = [&first, &second].map(|it| [it.start_time_unix_nano, it.end_time_unix_nano]);
    assert!([times.as_flattened(), &[exchange.end_time_unix_nano]].concat().is_sorted());

    let sent = &collector.requests()[0];
    assert_eq!(sent.target(), "/v1/traces");
    assert!(!["love", "positive", "POSITIVE"].iter().any(|word| sent.text().contains(word)));
    let resource = exports(&collector).next().unwrap().resource_spans.remove(0).resource.unwrap();
    assert_has(&resource.attributes, json!({ "service.name": "shapegate" }));
}

#[test]
fn without_a_good_traceparent_it_starts_a_trace_that_the_log_names() {
    for headers in [&[][..], &[("traceparent", "00-nonsense")]] {
        let (upstream, collector) = (Upstream::says(&[GOOD]), collector());
        let proxy = traced(&upstream, "", &[(ENDPOINT, &collector.url)]);
        ask(&proxy, headers);
        let log = stop(proxy);
        let exchange = &spans(&collector)[0];
        assert!(exchange.parent_span_id.is_empty());
        assert!(log.contains(&format!(r#""trace_id":"{}""#, hex(&exchange.trace_id))), "{log}");
        assert_eq!(upstream.requests()[0].header("traceparent"), headers.first().map(|it| it.1));
    }
}

#[test]
fn a_refusal_and_an_upstreams_error_are_errors() {
    let overloaded = Upstream::plays([Script::json(529, &json!({ "error": "busy" }))]);
    for (upstream, of_exchange, of_call) in
        [(Upstream::says(&[BAD]), "rejected", None), (overloaded, "529", Some("529"))]
    {
        let collector = collector();
        let proxy = traced(&upstream, "", &[(ENDPOINT, &collector.url)]);
        ask(&proxy, &[]);
        stop(proxy);
        for (span, error) in spans(&collector)[..2].iter().zip([Some(of_exchange), of_call]) {
            assert_has(&span.attributes, json!({ "error.type": error }));
            assert_eq!(span.status.as_ref().unwrap().code() == StatusCode::Error, error.is_some());
        }
    }
}

#[test]
fn the_standard_variables_say_where_the_spans_go_and_whose_they_are() {
    let (upstream, unused, collector) = (Upstream::says(&[GOOD]), collector(), collector());
    let env = [
        (ENDPOINT, &*unused.url),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &format!("{}/own/path", collector.url)),
        ("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20key,x-team=a"),
        ("OTEL_SERVICE_NAME", "gate"),
        ("OTEL_RESOURCE_ATTRIBUTES", "service.name=outranked,deployment.environment.name=test"),
    ];
    let proxy = traced(&upstream, "", &env);
    ask(&proxy, &[]);
    stop(proxy);
    let sent = &collector.requests()[0];
    assert_eq!((sent.target(), sent.header("authorization")), ("/own/path", Some("Bearer key")));
    let resource = exports(&collector).next().unwrap().resource_spans.remove(0).resource.unwrap();
    let expected = json!({ "service.name": "gate", "deployment.environment.name": "test" });
    assert_has(&resource.attributes, expected);
    assert_eq!(unused.calls(), 0);
}

#[test]
fn the_variables_and_the_apps_sampling_turn_the_spans_off() {
    let (upstream, collector) = (Upstream::says(&[GOOD]), collector());
    let count = |flags: &str, setting: (&str, &str)| {
        let before = spans(&collector).len();
        let proxy = traced(&upstream, "", &[(ENDPOINT, &collector.url), setting]);
        let traceparent = format!("00-{TRACE}-{PARENT}-{flags}");
        assert_eq!(ask(&proxy, &[("traceparent", &traceparent)]).outcome(), "valid");
        stop(proxy);
        spans(&collector).len() - before
    };
    assert_eq!(count("01", (ENDPOINT, "")), 0);
    assert_eq!(count("01", ("OTEL_SDK_DISABLED", "TRUE")), 0);
    assert_eq!(count("01", ("OTEL_TRACES_EXPORTER", "none")), 0);
    assert_eq!(count("01", ("OTEL_TRACES_SAMPLER", "always_off")), 0);
    assert_eq!(count("00", ("OTEL_SDK_DISABLED", "false")), 0);
    assert_eq!(count("00", ("OTEL_TRACES_SAMPLER", "always_on")), 2);
    assert_eq!(count("01", ("OTEL_TRACES_EXPORTER", "otlp")), 2);
}

#[test]
fn a_setting_that_cannot_be_used_is_named_and_the_proxy_serves() {
    let (upstream, collector) = (Upstream::says(&[GOOD]), collector());
    for (name, value, named) in [
        (ENDPOINT, "127.0.0.1", ENDPOINT),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "thrift", "thrift"),
        ("OTEL_EXPORTER_OTLP_CERTIFICATE", "missing.pem", "missing.pem"),
        ("OTEL_TRACES_SAMPLER", "sometimes", "sometimes"),
    ] {
        let proxy = traced(&upstream, "", &[(ENDPOINT, &collector.url), (name, value)]);
        assert_eq!(ask(&proxy, &[]).outcome(), "valid");
        let log = stop(proxy);
        assert!(log.contains(named), "{log}");
    }
}

#[test]
fn a_collector_that_never_answers_holds_up_neither_exchanges_nor_the_stop() {
    for protocol in ["http/protobuf", "grpc"] {
        let upstream = Upstream::says(&[GOOD]);
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let env = [
            (ENDPOINT, &*format!("http://{}", silent.local_addr().unwrap())),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", protocol),
            ("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000"),
            ("OTEL_BSP_MAX_QUEUE_SIZE", "2"),
        ];
        let proxy = traced(&upstream, "", &env);
        ask(&proxy, &[]);
        let _exporting = silent.accept().unwrap();
        assert!((0..10).all(|_| ask(&proxy, &[]).outcome() == "valid"));
        let log = stop(proxy);
        assert!(log.contains("dropped"), "{log}");
    }
}

#[test]
fn an_outage_of_the_collector_is_logged_once_and_so_is_its_end() {
    let upstream = Upstream::says(&[GOOD]);
    let replies = [401, 401, 401, 200].map(|status| Script::json(status, &json!({})));
    let collector = Upstream::plays(replies);
    let proxy =
        traced(&upstream, "", &[(ENDPOINT, &collector.url), ("OTEL_BSP_SCHEDULE_DELAY", "10")]);
    eventually("a batch is taken", || {
        ask(&proxy, &[]);
        proxy.log().contains("spans reach the collector again")
    });
    assert_eq!(proxy.log().matches("status code: 401").count(), 1);
}

#[test]
fn a_second_models_call_is_a_span_beside_the_first() {
    let (upstream, second, collector) =
        (Upstream::says(&[GOOD]), Upstream::says(&[GOOD]), collector());
    let config = format!(
        "upstreams.other = {{ url = '{}', key_env = 'KEY' }}\n\
         [contracts.sure]\nschema = 'review.json'\n\
         confirm = {{ upstream = 'other', model = 'second', paths = ['/score'] }}",
        second.url
    );
    let proxy = traced(&upstream, &config, &[(ENDPOINT, &collector.url), ("KEY", "secret")]);
    assert_eq!(proxy.under("sure", &plain()).outcome(), "valid");
    stop(proxy);

    let spans = spans(&collector);
    let [exchange, first, opinion] = ["exchange sure", "chat m", "chat second"]
        .map(|name| spans.iter().find(|span| span.name == name).unwrap());
    assert_eq!([&first.parent_span_id, &opinion.parent_span_id], [&exchange.span_id; 2]);
    assert!(opinion.start_time_unix_nano > exchange.start_time_unix_nano);
    let port: u16 = second.url.rsplit(':').next().unwrap().parse().unwrap();
    let expected = json!({
        "shapegate.kind": "confirm", "shapegate.upstream": "other", "server.port": port,
        "gen_ai.usage.output_tokens": 5,
    });
    assert_has(&opinion.attributes, expected);
    assert_has(&exchange.events[0].attributes, json!({ "shapegate.result": "agreed" }));
}
