//! `POST /v1/structured`: one schema in, its data out, in no provider's format.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Response, header};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use shapegate_dialect::{Conversation, Dialect, Failure, Notation, Request, WireSchema};
use shapegate_enforce::{Overrides, Plan, Wanted, check_fallback};

use super::{
    driver,
    inbound::{Inbound, named_contract, under_base},
};
use crate::{
    config::UpstreamDialect,
    net::{body::Body, has_dot_segment, reply::failure},
    upstream::Upstream,
};

const MOST_ATTEMPTS: u32 = 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with model, messages, and schema or contract")]
struct Query<'a> {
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

pub async fn structured(mut inbound: Inbound, body: Bytes) -> Result<Response<Body>, Failure> {
    let call = parse(&body)?;
    let state = inbound.state.clone();
    let named = call.contract.as_deref().map(|name| named_contract(&state, name)).transpose()?;
    let contract = named.unwrap_or_else(|| inbound.contract().clone());
    if call.schema.is_none() && contract.schema.is_none() {
        return Err(bad("schema", "give a schema, or a contract that has one"));
    }
    let schema = call.schema.map(|schema| WireSchema {
        name: None,
        // A copy, so that the cache of schemas does not keep the whole request.
        raw: Bytes::copy_from_slice(schema.get().as_bytes()),
        notation: Notation::JsonSchema,
    });
    let bound = state.host.bind(Wanted { contract, schema, tool: None }).await;
    let binding = bound.map_err(|fault| bad("schema", fault.cause))?;
    let mut fallback = call.fallback.map(|fallback| fallback.get().to_owned());
    if let Some(text) = &fallback {
        match check_fallback(&*state.host, &binding, text).await {
            // Many clients write an unset field as null.
            Err(_) if text == "null" => fallback = None,
            Err(findings) => {
                return Err(bad("fallback", format!("it does not meet the contract: {findings}")));
            }
            Ok(()) => {}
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

    let overrides = Overrides { attempts: call.attempts, fallback };
    let plan = Plan::direct(request, binding, overrides, state.host.clone());
    // This endpoint's errors have one shape, whatever the upstream speaks.
    Ok(driver::enforce(inbound, plan, UpstreamDialect::OpenaiChat.get()).await)
}

fn parse(body: &[u8]) -> Result<Query<'_>, Failure> {
    let mut json = serde_json::Deserializer::from_slice(body);
    let call: Query<'_> =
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
    if has_dot_segment(request.target()) {
        return None;
    }
    Request::parse(request.dialect(), under_base(upstream, request.target()), request.body()).ok()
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
