//! One input under one variant, from its request to its result.

use std::{sync::Arc, time::Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use shapegate_dialect::{Conversation, Kind, Reply, Request};
use shapegate_enforce::{Binding, Course, Exchange, Outcome, Reason};

use super::{
    Args,
    expected::Expected,
    inputs::Input,
    results::{Sample, Tokens},
    send,
    variant::Variant,
};
use crate::{exchange, net::headers, services::Services, state::State, upstream::Upstream};

pub struct Trial<'a> {
    /// Changes with anything that the result depends on, so that no stale result is resumed.
    pub key: String,
    pub input: &'a Input,
    variant: Variant,
    binding: Arc<Binding>,
    request: Request,
    upstream: Arc<Upstream>,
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

        let request = compose(args, upstream, variant, input, binding.document())?;

        let config = &state.file.config;
        let rules =
            config.defaults.rules.iter().flatten().chain(&config.contracts[&input.contract].rules);
        let depends_on = json!([
            env!("CARGO_PKG_VERSION"),
            [&config.upstreams[name].url, request.target(), &input.contract],
            (variant, round, &input.expected),
            (
                binding.terms.schema.fingerprint(),
                (!variant.is_baseline()).then(|| binding.prompt()),
                &contract.settings,
                &contract.confirm,
                &*contract.plugins
            ),
            rules.map(|rule| &rule.settings).collect::<Vec<_>>(),
        ]);
        let digest = Sha256::new()
            .chain_update(depends_on.to_string())
            .chain_update(request.body())
            .finalize();
        let (key, upstream) = (format!("{digest:.32x}"), upstream.clone());
        Ok(Self { key, input, variant, binding, request, upstream })
    }

    /// An error means that the model was not heard out, so that there is nothing to count.
    pub async fn run(
        &self,
        services: &Arc<Services>,
        mut headers: HeaderMap,
        capture: bool,
    ) -> Result<Sample> {
        exchange::prepare_headers(&mut headers, self.request.dialect());
        let (state, started) = (services.state(), Instant::now());
        let (upstream, request) = (&*self.upstream, &self.request);
        let response = match self.variant.is_baseline() {
            true => send::directly(&state, upstream, request, headers).await,
            false => {
                send::by_proxy(services, upstream, &self.input.contract, request, headers).await
            }
        };
        let (head, body) = response?.into_parts();
        let seconds = started.elapsed().as_secs_f64();

        let said = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
        let outcome =
            said(headers::OUTCOME).map(|name| Outcome::deserialize(json!(name))).transpose()?;
        let is_upstreams =
            |reason: &&Reason| reason.is_transient() || **reason == Reason::ReaskRefused;
        let mut faults = Reason::ALL.iter().filter(is_upstreams);
        if let Some(reason) = faults.find(|reason| said(headers::REASON) == Some(reason.as_str()))
            && outcome == Some(Outcome::Rejected)
        {
            bail!("a re-ask ended in {}", reason.as_str());
        }
        let json: Value = serde_json::from_slice(&body).unwrap_or_default();
        let mark = Spent::deserialize(&json["shapegate"]).ok();
        let (outcome, usage, answers) = match (head.status, outcome, mark) {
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
                let outcome = match outcome {
                    Some(outcome) => outcome,
                    None => self.judge(&state, content_type, body).await?,
                };
                let only = Tokens {
                    input_tokens: reply.tokens().input.unwrap_or(0),
                    output_tokens: reply.tokens().output.unwrap_or(0),
                    unreported: !reply.tokens().is_whole(),
                };
                (outcome, mark.map_or(vec![only], |mark| mark.usage), Some(self.answers(&reply)))
            }
            (status, ..) => bail!("{status}: {}", String::from_utf8_lossy(&body)),
        };
        let grade = |expected: &Expected| {
            expected.grade(answers.as_deref().and_then(|texts| self.delivered(texts, outcome)))
        };
        Ok(Sample {
            key: self.key.clone(),
            variant: self.variant,
            contract: self.input.contract.clone(),
            line: self.input.line,
            outcome,
            usage,
            seconds,
            truth: self.input.expected.as_ref().map(grade),
            answer: answers.filter(|_| capture).map(|texts| texts.join("\n")),
        })
    }

    /// The first candidate's text, or the arguments of each of its calls of the tool.
    fn answers(&self, reply: &Reply) -> Vec<String> {
        let kind = self.input.tool.clone().map_or(Kind::Text, Kind::Call);
        let wanted =
            (0..).zip(reply.answers()).filter(|(_, it)| it.candidate == 0 && it.kind == kind);
        wanted
            .map(|(place, it)| reply.blocks_apart(place).unwrap_or_else(|| it.text.clone()))
            .collect()
    }

    /// The values that the app acts on. Without the proxy it has the schema, and none of the rules.
    fn delivered(&self, texts: &[String], outcome: Outcome) -> Option<Vec<Value>> {
        let is_passed = self.variant.is_baseline()
            || self.variant.can_use(outcome)
            || (texts.is_empty() && !outcome.is_grave());
        let valid = |text: &String| {
            serde_json::from_str(text).ok().filter(|it| self.binding.terms.schema.is_met_by(it))
        };
        is_passed.then(|| texts.iter().map(valid).collect())?
    }

    /// What the proxy would have made of a baseline's reply, without a re-ask.
    async fn judge(&self, state: &State, content_type: &str, body: Bytes) -> Result<Outcome> {
        let (request, named) = (self.request.clone(), Some(self.binding.contract.clone()));
        let course = Course::of(request, named, &state.contracts, state.host.clone()).await;
        let Course::Judged(plan) = course else { bail!("this request's reply cannot be judged") };
        let mut exchange = Exchange::new(plan);
        exchange.take_reply(content_type, body).await.map_err(|fault| anyhow!(fault.cause))?;
        exchange.judge().await;
        exchange.finish().await;
        Ok(exchange.record.outcome)
    }
}

/// The request that an app would send under `variant`.
fn compose(
    args: &Args,
    upstream: &Upstream,
    variant: Variant,
    input: &Input,
    schema: &Value,
) -> Result<Request> {
    let raw = (variant == Variant::RawSchema)
        .then(|| format!("Respond with JSON that matches this JSON Schema:\n{schema:#}"));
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
    if let Some(tool) = &input.tool {
        request = request
            .with_own_tool(tool, schema)
            .with_context(|| format!("the schema of the tool {tool:?} is not an object's"))?;
    } else if matches!(variant, Variant::Direct | Variant::DeliveryAuto) {
        request = request.with_own_schema("answer", schema).with_context(|| {
            let (name, contract) = (variant.name(), &input.contract);
            format!("the variant {name} needs a native field, and the upstream has none for the schema of {contract:?}; leave it out with --variants")
        })?;
    }
    if let Some(extra) = &args.body {
        let mut body = serde_json::from_slice(&request.body())?;
        merge(&mut body, extra);
        request = Request::parse(request.dialect(), request.target(), body.to_string().into())
            .context("--body")?;
    }
    if let Some(tool) = &input.tool {
        ensure!(request.tool(tool).is_some(), "the tools in --body do not include {tool:?}");
    }
    Ok(request)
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
