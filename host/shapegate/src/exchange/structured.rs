//! `POST /v1/structured`: one schema in, its data out, in no provider's format.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Response, header};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use shapegate_answer::{Finish, Origin, Verdict};
use shapegate_dialect::{Conversation, Dialect, Failure, Notation, Request, WireSchema};

use super::{App, Exchange, Plan, mark::Mark};
use crate::{
    config::{Mode, UpstreamDialect},
    judging,
    proxy::{Body, Inbound, Upstream, failure},
};

const MOST_ATTEMPTS: u32 = 10;

/// What the caller set in place of the contract's settings.
pub struct Structured {
    pub attempts: Option<u32>,
    pub fallback: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with model, messages, and schema or contract")]
struct Call<'a> {
    model: String,
    messages: Vec<Message>,
    #[serde(borrow)]
    schema: Option<&'a RawValue>,
    contract: Option<String>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    fallback: Option<&'a RawValue>,
    attempts: Option<u32>,
    max_tokens: Option<std::num::NonZeroU64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with role and content")]
struct Message {
    role: String,
    content: String,
}

fn even_if_null<'a, D: Deserializer<'a>>(value: D) -> Result<Option<&'a RawValue>, D::Error> {
    Deserialize::deserialize(value).map(Some)
}

/// The shape that this endpoint's errors have, whatever the upstream speaks.
pub fn errors() -> &'static dyn Dialect {
    UpstreamDialect::OpenaiChat.get()
}

pub async fn structured(mut inbound: Inbound, body: Bytes) -> Result<Response<Body>, Failure> {
    let call = parse(&body)?;
    let state = inbound.state.clone();
    let named = call.contract.as_deref().map(|name| state.named_contract(name)).transpose()?;
    let contract = named.or(inbound.named.clone()).unwrap_or_else(|| state.defaults.clone());
    if call.schema.is_none() && contract.schema.is_none() {
        return Err(bad("schema", "give a schema, or a contract that has one"));
    }
    let schema = call.schema.map(|schema| WireSchema {
        name: None,
        raw: body.slice_ref(schema.get().as_bytes()),
        notation: Notation::JsonSchema,
    });
    let binding = state
        .bind(&contract, schema, None)
        .await
        .map_err(|unbound| bad("schema", unbound.cause))?;
    let mut fallback = call.fallback.map(|fallback| fallback.get().to_owned());
    if let Some(text) = &fallback {
        let context = judging::offline(Origin::default(), String::new());
        let judgement = judging::judge(text, Finish::Stop, &binding.terms, &context).await;
        if judgement.verdict != Verdict::Valid && text == "null" {
            // Many clients write an unset field as null.
            fallback = None;
        } else if judgement.verdict != Verdict::Valid {
            return Err(bad(
                "fallback",
                format!("it does not meet the contract: {}", judging::faults(&judgement)),
            ));
        }
    }

    let conversation = Conversation {
        model: call.model,
        messages: call
            .messages
            .into_iter()
            .map(|message| (message.role, message.content))
            .collect(),
        max_tokens: call.max_tokens.map(u64::from),
    };
    let request = compose(&inbound.upstream, &conversation)
        .ok_or_else(|| bad("model", "the upstream cannot be asked for it"))?;
    prepare_headers(&mut inbound.headers, request.dialect());

    let mut plan = Plan::under(contract);
    (plan.mode, plan.text) = (Mode::Enforce, Some(binding));
    plan.structured = Some(Structured { attempts: call.attempts, fallback });
    let exchange = Exchange::new(inbound, request, plan);
    Ok(App::respond(|app| exchange.enforce(app)).await)
}

fn parse(body: &[u8]) -> Result<Call<'_>, Failure> {
    let mut json = serde_json::Deserializer::from_slice(body);
    let call: Call<'_> =
        serde_path_to_error::deserialize(&mut json).map_err(|error| {
            match error.path().iter().len() {
                0 => bad("body", error.inner()),
                _ => bad(&error.path().to_string(), error.inner()),
            }
        })?;
    json.end().map_err(|error| bad("body", error))?;

    let known =
        |message: &Message| matches!(message.role.as_str(), "system" | "user" | "assistant");
    if let Some(index) = call.messages.iter().position(|message| !known(message)) {
        return Err(bad(
            &format!("messages[{index}].role"),
            "it must be system, user or assistant",
        ));
    }
    if call.messages.last().is_none_or(|message| message.role != "user") {
        return Err(bad("messages", "the last one must be the user's"));
    }
    if call.model.is_empty() {
        return Err(bad("model", "it must not be empty"));
    }
    if call.attempts.is_some_and(|attempts| !(1..=MOST_ATTEMPTS).contains(&attempts)) {
        return Err(bad("attempts", format!("it must be from 1 to {MOST_ATTEMPTS}")));
    }
    Ok(call)
}

fn bad(field: &str, cause: impl std::fmt::Display) -> Failure {
    failure(400, "bad-request", format!("{field}: {cause}"))
}

pub fn compose(upstream: &Upstream, conversation: &Conversation) -> Option<Request> {
    let request = Request::compose(upstream.dialect, conversation)?;
    // Gemini has the model's name in the path.
    if crate::proxy::has_dot_segment(request.target()) {
        return None;
    }
    // An upstream's URL may end in the version that the usual path starts with.
    let (version, rest) = request.target().split_at(request.target()[1..].find('/')? + 1);
    if upstream.base_path.ends_with(version) {
        return Request::parse(request.dialect(), rest, request.body()).ok();
    }
    Some(request)
}

/// Lets a caller send `Authorization: Bearer KEY` to any provider.
pub fn prepare_headers(headers: &mut HeaderMap, dialect: &dyn Dialect) {
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    match dialect.name() {
        "anthropic" => {
            headers.entry("anthropic-version").or_insert(HeaderValue::from_static("2023-06-01"));
        }
        "gemini" if !headers.contains_key("x-goog-api-key") => {
            let bearer = headers
                .get(header::AUTHORIZATION)
                .and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
            // Google takes only OAuth tokens as bearers.
            if let Some(Ok(key)) =
                bearer.filter(|key| !key.starts_with(b"ya29.")).map(HeaderValue::from_bytes)
            {
                headers.remove(header::AUTHORIZATION);
                headers.insert("x-goog-api-key", key);
            }
        }
        _ => {}
    }
}

impl Exchange {
    pub(super) fn structured_body(&self) -> Bytes {
        #[derive(Serialize)]
        struct Data<'a> {
            data: &'a RawValue,
            #[serde(flatten)]
            mark: Mark<'a>,
        }
        let data =
            serde_json::from_str(self.delivered(&self.slots[0])).expect("a good answer is JSON");
        serde_json::to_vec(&Data { data, mark: self.mark() }).expect("it is plain data").into()
    }
}
