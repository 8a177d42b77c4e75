//! One input under one variant, sent through the real proxy.

use std::{convert::Infallible, sync::Arc, time::Instant};

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use futures_util::FutureExt;
use http::{HeaderMap, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::{client, server, service::service_fn};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use shapegate_dialect::{Conversation, Reply, Request};
use shapegate_enforce::{Binding, Exchange, Fault, Outcome, Overrides, Plan, Reason};

use super::{
    Args,
    inputs::Input,
    results::{Sample, Tokens},
    variant::Variant,
};
use crate::{exchange, net::headers, proxy, services::Services, state::State};

pub struct Trial<'a> {
    /// Changes with anything that the result depends on, so that no stale result is resumed.
    pub key: String,
    pub input: &'a Input,
    variant: Variant,
    binding: Arc<Binding>,
    request: Request,
    path: String,
}

/// What eval reads of a body's `shapegate` key.
#[derive(Deserialize)]
struct Spent {
    usage: Vec<Tokens>,
}

impl<'a> Trial<'a> {
    /// `round` tells apart the trials that are otherwise the same.
    pub fn new(
        args: &Args,
        state: &State,
        variant: Variant,
        input: &'a Input,
        binding: Arc<Binding>,
        round: usize,
    ) -> Result<Self> {
        let (name, contract) = (args.upstream_name(), &binding.contract);
        let upstream = state
            .upstreams
            .get(name)
            .with_context(|| format!("the config has no upstream {name:?}"))?;

        let raw = (variant == Variant::RawSchema).then(|| {
            format!("Respond with JSON that matches this JSON Schema:\n{:#}", binding.document())
        });
        let system = [input.system.clone(), raw]
            .into_iter()
            .flatten()
            .reduce(|own, raw| format!("{own}\n\n{raw}"));
        let messages = system
            .map(|text| ("system".to_owned(), text))
            .into_iter()
            .chain([("user".to_owned(), input.text.clone())]);
        let conversation = Conversation {
            model: args.model.clone(),
            messages: messages.collect(),
            max_tokens: args.max_tokens,
        };
        let mut request = exchange::compose(upstream, &conversation)
            .context("the upstream cannot be asked for that model")?;
        if variant == Variant::DeliveryAuto {
            request = request
                .with_own_schema("answer", binding.document())
                .context("the upstream has no native field")?;
        }
        if let Some(extra) = &args.body {
            let mut body = serde_json::from_slice(&request.body())?;
            merge(&mut body, extra);
            request = Request::parse(request.dialect(), request.target(), body.to_string().into())
                .context("--body")?;
        }

        let under = if variant.is_baseline() {
            String::new()
        } else {
            format!("/contracts/{}", input.contract)
        };
        let path = format!("/upstreams/{name}{under}{}", request.target());
        let config = &state.file.config;
        let rules =
            config.defaults.rules.iter().flatten().chain(&config.contracts[&input.contract].rules);
        let depends_on = json!([
            env!("CARGO_PKG_VERSION"),
            [&config.upstreams[name].url, &path, &input.contract],
            (variant, round),
            (
                binding.terms.schema.fingerprint(),
                binding.prompt(),
                &contract.settings,
                &*contract.plugins
            ),
            rules.map(|rule| &rule.settings).collect::<Vec<_>>(),
        ]);
        let digest = Sha256::new()
            .chain_update(depends_on.to_string())
            .chain_update(request.body())
            .finalize();
        Ok(Self { key: format!("{digest:.32x}"), input, variant, binding, request, path })
    }

    /// An error means that the model was not heard out, so that there is nothing to count.
    pub async fn run(
        &self,
        services: &Arc<Services>,
        mut headers: HeaderMap,
        capture: bool,
    ) -> Result<Sample> {
        exchange::prepare_headers(&mut headers, self.request.dialect());
        let mut request = http::Request::post(&self.path).body(Full::new(self.request.body()))?;
        *request.headers_mut() = headers;
        let started = Instant::now();
        let (head, body) = send(services.clone(), request).await?.into_parts();
        let seconds = started.elapsed().as_secs_f64();

        let said = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
        let outcome =
            said(headers::OUTCOME).map(|name| Outcome::deserialize(json!(name))).transpose()?;
        let is_upstreams =
            |reason: &&Reason| reason.is_passing() || **reason == Reason::ReaskRefused;
        let mut faults = Reason::ALL.iter().filter(is_upstreams);
        if let Some(reason) = faults.find(|reason| said(headers::REASON) == Some(reason.as_str()))
            && outcome == Some(Outcome::Rejected)
        {
            bail!("a re-ask ended in {}", reason.as_str());
        }
        let json: Value = serde_json::from_slice(&body).unwrap_or_default();
        let mark = Spent::deserialize(&json["shapegate"]).ok();
        let (outcome, usage, answer) = match (head.status, outcome, mark) {
            (_, Some(outcome @ (Outcome::Rejected | Outcome::Failed)), Some(mark)) => {
                (outcome, mark.usage, None)
            }
            (StatusCode::OK, outcome, mark) => {
                let content_type = headers::content_type(&head.headers);
                let mut reply = Reply::new(&self.request, content_type);
                reply.push(body.clone()).and_then(|()| reply.close())?;
                if reply.has_error() {
                    bail!("the upstream reported an error: {json}");
                }
                let text =
                    reply.answers().first().map(|answer| answer.text.clone()).unwrap_or_default();
                let outcome = match outcome {
                    Some(outcome) => outcome,
                    None => self
                        .judge(&services.state(), content_type, body)
                        .await
                        .map_err(|fault| anyhow!(fault.cause))?,
                };
                let only = Tokens {
                    input_tokens: reply.usage().input_tokens,
                    output_tokens: reply.usage().output_tokens,
                };
                (outcome, mark.map_or(vec![only], |mark| mark.usage), Some(text))
            }
            (status, ..) => bail!("{status}: {}", String::from_utf8_lossy(&body)),
        };
        Ok(Sample {
            key: self.key.clone(),
            variant: self.variant,
            contract: self.input.contract.clone(),
            line: self.input.line,
            outcome,
            usage,
            seconds,
            answer: answer.filter(|_| capture),
        })
    }

    /// What the proxy would have made of a baseline's reply, without a re-ask.
    async fn judge(
        &self,
        state: &State,
        content_type: &str,
        body: Bytes,
    ) -> Result<Outcome, Fault> {
        let (request, binding) = (self.request.clone(), self.binding.clone());
        let plan = Plan::direct(request, binding, Overrides::default(), state.host.clone());
        let mut exchange = Exchange::new(plan);
        exchange.take_reply(content_type, body).await?;
        exchange.judge().await;
        exchange.finish().await;
        Ok(exchange.record.outcome)
    }
}

/// Through a connection in memory, so that no port is opened.
async fn send(
    services: Arc<Services>,
    request: http::Request<Full<Bytes>>,
) -> Result<http::Response<Bytes>> {
    let (app, proxy) = tokio::io::duplex(64 << 10);
    let service = service_fn(move |request| {
        proxy::handle(services.clone(), 0, request).map(Ok::<_, Infallible>).boxed()
    });
    tokio::spawn(
        server::conn::http1::Builder::new().serve_connection(TokioIo::new(proxy), service),
    );
    let (mut sender, connection) = client::conn::http1::handshake(TokioIo::new(app)).await?;
    tokio::spawn(connection);
    let (head, body) = sender.send_request(request).await?.into_parts();
    Ok(http::Response::from_parts(head, body.collect().await?.to_bytes()))
}

fn merge(body: &mut Value, extra: &Value) {
    match (body, extra) {
        (Value::Object(body), Value::Object(extra)) => {
            for (key, value) in extra {
                merge(body.entry(key).or_insert(Value::Null), value);
            }
        }
        (body, extra) => body.clone_from(extra),
    }
}
