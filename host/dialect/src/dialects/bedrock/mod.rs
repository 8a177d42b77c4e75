//! Amazon Bedrock: Converse, and Anthropic's Messages through InvokeModel.

mod conversation;
mod invoke;
mod reply;
mod request;

use std::ops::Range;

pub use invoke::Invoke;
use percent_encoding::percent_decode_str;

use super::{anthropic, common};
use crate::{
    Dialect, Failure,
    json::{Raw, object},
    reply::aws,
    request::Body,
};

pub struct Converse;

impl Dialect for Converse {
    fn name(&self) -> &'static str {
        "bedrock-converse"
    }

    fn serves(&self, path: &str) -> bool {
        matches!(operation(path), "converse" | "converse-stream")
    }
}

/// Where the id is in `/model/ID/operation`. An ARN has slashes, which not every client escapes.
fn model_in(path: &str) -> Option<Range<usize>> {
    let end = path.trim_end_matches('/').rfind('/')?;
    Some(path[..end].rfind("/model/")? + "/model/".len()..end)
}

fn operation(path: &str) -> &str {
    model_in(path).map_or("", |id| path[id.end..].trim_matches('/'))
}

fn is_streamed(body: &Body) -> bool {
    operation(body.path()).ends_with("-stream")
}

fn model(body: &Body) -> String {
    let id = &body.path()[model_in(body.path()).unwrap_or_default()];
    percent_decode_str(id).decode_utf8_lossy().into()
}

fn set_model(body: &mut Body, model: &str) {
    if let Some(id) = model_in(body.path()) {
        body.target.replace_range(id, &common::path_segment(model));
    }
}

/// Bedrock takes a schema for Claude from version 4.5 on.
fn is_too_old_for_a_schema(model: &str) -> bool {
    anthropic::version(model).is_some_and(|version| version < (4, 5))
}

/// Without an `x-amzn-errortype` header, AWS's SDKs take an error's name from `code`.
fn error_body(failure: &Failure) -> Raw {
    object! {"message": &*failure.message, "code": failure.code}
}

/// In a stream, boto3 shows the message only of an exception that Bedrock declares.
fn error_event(failure: &Failure) -> Raw {
    let name = if failure.status < 500 { "validationException" } else { "internalServerException" };
    error_body(failure).set(aws::EXCEPTION, name)
}
