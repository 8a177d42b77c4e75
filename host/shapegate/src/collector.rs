//! The way to an OpenTelemetry collector, as the standard `OTEL_*` variables describe it. The SDK
//! reads most of them. Those read here are the ones that it leaves to the program.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, Result, bail};
use http::Uri;
use opentelemetry::KeyValue;
use opentelemetry_http::hyper::HyperClient;
use opentelemetry_otlp::{Protocol, WithExportConfig, WithHttpConfig, WithTonicConfig};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    resource::{EnvResourceDetector, TelemetryResourceDetector},
    trace::{SdkTracerProvider, SpanData, SpanExporter},
};
use tokio::runtime::{self, Runtime};
use tonic::transport::Endpoint;
use tower::{service_fn, util::BoxCloneSyncService};

use crate::{config::variable, net::tls, telemetry::traces, upstream::Dialer};

/// Starts the traces if a collector is named. A platform may set these variables for every program
/// that it runs, so a value that cannot be used costs the traces and not the proxy.
pub fn connect() {
    let is_disabled =
        variable("OTEL_SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true"));
    let is_chosen = variable("OTEL_TRACES_EXPORTER")
        .is_none_or(|names| names.split(',').any(|name| name.trim().eq_ignore_ascii_case("otlp")));
    let Some(endpoint) = otlp("ENDPOINT").filter(|_| is_chosen && !is_disabled) else { return };
    match Exporter::new(&endpoint) {
        Ok(exporter) => {
            let provider = SdkTracerProvider::builder().with_resource(resource());
            traces::start(provider.with_batch_exporter(exporter).build());
        }
        Err(error) => tracing::warn!("traces are off: {error:#}"),
    }
}

fn resource() -> Resource {
    let defaults = Resource::builder_empty()
        .with_service_name("shapegate")
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    defaults
        .with_detectors(&[
            Box::new(TelemetryResourceDetector),
            Box::new(EnvResourceDetector::new()),
        ])
        .with_attributes(variable("OTEL_SERVICE_NAME").map(|it| KeyValue::new("service.name", it)))
        .build()
}

/// The SDK calls it on a thread of its own, with batches from a bounded queue.
#[derive(Debug)]
struct Exporter {
    otlp: opentelemetry_otlp::SpanExporter,
    /// It is never stopped, so that the process can end in the middle of an export.
    runtime: &'static Runtime,
    is_failing: AtomicBool,
}

impl Exporter {
    fn new(endpoint: &str) -> Result<Self> {
        let is_grpc = match otlp("PROTOCOL").map(|it| it.to_ascii_lowercase()).as_deref() {
            Some("grpc") => true,
            None | Some("http/protobuf") => false,
            Some(other) => {
                tracing::warn!("OTEL_EXPORTER_OTLP_PROTOCOL is {other:?}; using http/protobuf");
                false
            }
        };
        let url = url(endpoint, is_grpc)?;
        let millis = otlp("TIMEOUT").and_then(|it| it.parse().ok()).filter(|millis| *millis > 0);
        let patience = Duration::from_millis(millis.unwrap_or(10_000));
        let dialer = Arc::new(Dialer::new(url.clone(), tls_config(&url)?, patience)?);
        let connector = BoxCloneSyncService::new(service_fn(move |_: Uri| {
            let dialer = dialer.clone();
            async move { dialer.dial(true).await }
        }));

        let mut threads = runtime::Builder::new_multi_thread();
        let runtime = threads.worker_threads(1).thread_name("traces").enable_all().build()?;
        let runtime = &*Box::leak(Box::new(runtime));
        let _within = runtime.enter();
        let builder = opentelemetry_otlp::SpanExporter::builder();
        let otlp = if is_grpc {
            let channel =
                Endpoint::from(url).timeout(patience).connect_with_connector_lazy(connector);
            builder.with_tonic().with_channel(channel).with_timeout(patience).build()
        } else {
            let client = HyperClient::new(connector, patience, None);
            let http = builder.with_http().with_protocol(Protocol::HttpBinary);
            http.with_http_client(client).with_timeout(patience).build()
        };
        Ok(Self { otlp: otlp?, runtime, is_failing: AtomicBool::new(false) })
    }
}

impl SpanExporter for Exporter {
    /// An outage is logged once here, where the SDK would log each batch.
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let sent = self.runtime.block_on(self.otlp.export(batch));
        match (self.is_failing.swap(sent.is_err(), Relaxed), sent) {
            (false, Err(error)) => tracing::warn!("spans are being lost: {error}"),
            (true, Ok(())) => tracing::info!("spans reach the collector again"),
            _ => {}
        }
        Ok(())
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}

/// The endpoint is not quoted in an error: it may hold a key.
fn url(endpoint: &str, is_grpc: bool) -> Result<Uri> {
    // gRPC allows a bare `host:port`.
    let scheme = match otlp("INSECURE") {
        _ if !is_grpc || endpoint.contains("://") => "",
        Some(insecure) if insecure.eq_ignore_ascii_case("true") => "http://",
        _ => "https://",
    };
    let url = format!("{scheme}{endpoint}").parse::<Uri>().ok();
    url.filter(|url| matches!(url.scheme_str(), Some("http" | "https")))
        .context("OTEL_EXPORTER_OTLP_ENDPOINT must be like http://host:4318")
}

fn tls_config(url: &Uri) -> Result<rustls::ClientConfig> {
    let trusting = tls::trusting(url, otlp("CERTIFICATE").as_deref().map(Path::new))?;
    Ok(match (otlp("CLIENT_CERTIFICATE"), otlp("CLIENT_KEY")) {
        (None, None) => trusting.with_no_client_auth(),
        (Some(chain), Some(key)) => trusting
            .with_client_auth_cert(tls::certificates(chain.as_ref())?, tls::key(key.as_ref())?)?,
        _ => bail!("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and _CLIENT_KEY are needed together"),
    })
}

/// A setting of the exporter. The one for traces outranks the one for all signals.
fn otlp(setting: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{setting}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{setting}")))
}
