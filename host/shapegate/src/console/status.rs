//! What is loaded, and how it fares.

use std::{collections::BTreeMap, net::SocketAddr, sync::Arc};

use axum::{
    Json,
    extract::{Query, State},
};
use prometheus::{core::Collector, proto::Metric};
use serde::Deserialize;
use serde_json::{Value, json};
use shapegate_enforce::Contract;

use super::api::ApiResult;
use crate::{
    journal::FieldList,
    offload::off_thread,
    services::{Services, needs_restart},
    telemetry::log,
};

pub fn status(services: &Services, proxy: SocketAddr, signed_in: bool) -> Json<Value> {
    let (state, reloads) = (services.state(), services.reloads());
    let config = &state.file.config;
    let (calls, times) =
        (series(&services.metrics.plugin_calls), series(&services.metrics.plugin_time));

    let plugins = state.plugins.iter().map(|(name, loaded)| {
        let own = |metric: &&Metric| label(metric, "plugin") == name;
        let results = calls.iter().filter(own).map(|metric| (label(metric, "result"), metric.get_counter().get_value()));
        json!({
            "name": name,
            "fingerprint": loaded.plugin.fingerprint(),
            "description": loaded.plugin.description().description,
            "stages": loaded.plugin.description().stages,
            "bundled": loaded.bundled,
            "since": loaded.since,
            "calls": results.collect::<BTreeMap<_, _>>(),
            "seconds": times.iter().find(own).map_or(0.0, |metric| metric.get_histogram().get_sample_sum()),
        })
    });
    let contracts = state.contracts.named.iter().map(|(name, contract)| {
        json!({
            "name": name,
            "fingerprint": contract.schema.as_ref().map(|schema| schema.fingerprint()),
            "settings": contract.settings,
            "shadow": contract.shadow.as_deref(),
            "has_fallback": contract.fallback.is_some(),
            "rules": contract.rules.iter().map(|rule| rule.name()).collect::<Vec<_>>(),
        })
    });
    // Some gateways take a key in the path.
    let origin = |url: &str| url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/");
    let upstreams = config
        .upstreams
        .iter()
        .map(|(name, upstream)| json!({ "name": name, "url": origin(&upstream.url) }));

    Json(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "signed_in": signed_in,
        "listen": proxy,
        "tls": config.tls.is_some(),
        "config": {
            "loaded": reloads.loaded,
            "error": reloads.error.map(|(time, message)| json!({ "time": time, "message": message })),
            "in_place": reloads.in_place,
            "needs_restart": needs_restart(&services.started, config),
        },
        "journal": services.journal.health(),
        "journal_bounds": { "max_bytes": config.journal.max_size.as_u64(), "max_age": config.journal.max_age.as_secs() },
        "lost_log_lines": log::LOST_LINES.get(),
        "upstreams": upstreams.collect::<Value>(),
        "contracts": contracts.collect::<Value>(),
        "plugins": plugins.collect::<Value>(),
    }))
}

#[derive(Deserialize)]
pub struct Name {
    name: String,
}

/// Of a request's own schema, the journal knows only the outline.
pub async fn contract(
    State(services): State<Arc<Services>>,
    Query(Name { name }): Query<Name>,
) -> ApiResult<Value> {
    let configured = services.state().contracts.named.get(&name).cloned();
    let seen = services.journal.read(move |db| FieldList::read(db, &name)).await?;
    let describe = move || {
        let contract = configured.as_deref();
        let schema = contract.and_then(|contract| contract.schema.as_ref());
        let document = schema.and_then(|schema| schema.documents().next());
        json!({
            "outline": match schema {
                Some(schema) => Some(FieldList::of(schema).with_ignored_of(seen)),
                None => seen,
            },
            "schema": document.map(|document| format!("{document:#}")),
            "fallback": contract.and_then(|contract| contract.fallback.as_ref()),
            "tool": contract.and_then(Contract::tool),
            "advice": schema.map(shapegate_answer::advise).unwrap_or_default(),
        })
    };
    Ok(Json(off_thread(describe).await))
}

fn series(metric: &impl Collector) -> Vec<Metric> {
    metric.collect().iter().flat_map(|family| family.get_metric()).cloned().collect()
}

fn label<'a>(metric: &'a Metric, name: &str) -> &'a str {
    metric.get_label().iter().find(|label| label.name() == name).map_or("", |label| label.value())
}
