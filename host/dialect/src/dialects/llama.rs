//! llama.cpp's `/completion`. Its prompt is in the model's own template, so nothing is added to
//! it, and a re-ask is always a fresh sample.

use super::common;
use crate::{
    Ask, Dialect, Ending, Failure, Output, Unjudgeable,
    dialect::{Replies, Requests, Stream, Wire},
    json::{Json, Raw, ToJson, object},
    relay::Edit,
    reply::{Draft, Events, Role},
    request::{Body, History, Speaker, Turn},
    schema::Native,
};

pub struct Completion;

impl Dialect for Completion {
    fn name(&self) -> &'static str {
        "llama-completion"
    }

    /// Not `/completions`, which is also OpenAI's legacy API.
    fn serves(&self, path: &str) -> bool {
        path.ends_with("/completion")
    }
}

impl Requests for Completion {
    fn ask(&self, body: &Body) -> Ask {
        let (schema, prompt) = (body.get("json_schema"), body.get("prompt"));
        // A list with a token in it is one prompt.
        let is_batch = prompt.is_list() && prompt.items().all(|item| item.count().is_none());
        let prompts = if is_batch { prompt.items().count() } else { 1 };
        let has_no_answer = body.get("n_predict").is_zero()
            || body.get("grammar").is_filled()
            || body.get("response_fields").is_filled()
                && !body.get("response_fields").items().any(|field| field.is("content"));
        Ask {
            model: body.get("model").text().into(),
            streamed: body.get("stream").is_true(),
            candidates: prompts
                .saturating_mul(body.get("n_cmpl").or(body.get("n")).count().unwrap_or(1)),
            output: common::schema_or(Json::ABSENT, schema, Output::Text),
            unjudgeable: has_no_answer.then_some(Unjudgeable::NoAnswer),
            stop_sequences: body.get("stop").is_filled(),
            deterministic: body.get("temperature").is_zero(),
            // A re-ask could not be for one prompt of several.
            unrepeatable: prompts > 1,
            token_limit: body.token_limit(&["n_predict", "max_tokens"]),
            ..Ask::default()
        }
    }

    fn history<'a>(&self, body: &'a Body) -> History<'a> {
        let mut history = History::default();
        history.text(Speaker::User, [body.get("prompt")]);
        history
    }

    fn add_prompt(&self, _: &mut Body, _: &str) -> Option<()> {
        None
    }

    fn native_fields(&self) -> &'static [&'static str] {
        &["json_schema"]
    }

    fn set_native(&self, body: &mut Body, _: &Ask, native: Native<'_>) -> Option<()> {
        body.set("json_schema", &native.for_grammar());
        Some(())
    }

    fn make_reask(&self, body: &mut Body) {
        body.remove("n_cmpl");
        body.remove("n");
    }

    fn add_feedback(&self, _: &mut Body, _: &Turn) {}
}

impl Replies for Completion {
    fn wire(&self) -> Wire {
        Wire {
            input_tokens: &["tokens_evaluated"],
            output_tokens: &["tokens_predicted"],
            ..Wire::events(Stream::Chunks(blank))
        }
    }

    /// Several completions come as a list.
    fn decode(&self, frame: Json<'_>, events: &mut Events<'_>) {
        for (position, result) in frame.one_or_many().enumerate() {
            let [index, content, stop, reason, error] =
                result.fields(["index", "content", "stop", "stop_type", "error"]);
            if error.is_filled() {
                return events.error();
            } else if !content.is_string() {
                continue;
            }
            let candidate =
                events.candidate(common::candidate_number(index, position, events.streamed));
            if content.is_filled() {
                events.continued(candidate, Role::Text, content, content);
            }
            events.usage(result.pick(&["tokens_evaluated", "tokens_predicted"]).json());
            if stop.is_true() {
                let ending = match &*reason.text() {
                    "eos" => Ending::Stop,
                    "limit" => Ending::Length,
                    _ => Ending::StopSequence,
                };
                events.finish(candidate, ending);
            }
        }
    }

    fn encode(&self, draft: &Draft<'_>) -> Raw {
        (&*draft.text).into_raw()
    }

    fn rewrite(&self, frame: Json<'_>, edit: &Edit<'_>) -> Option<Raw> {
        let results = frame.one_or_many().enumerate().filter_map(|(position, result)| {
            let candidate = common::candidate_number(result.get("index"), position, edit.streamed);
            let mut result = result.into_raw();
            if let Some(parts) = edit.parts(candidate) {
                if parts.is_empty() && !result.json().get("stop").is_true() {
                    return None;
                }
                result =
                    result.set("content", Raw::joined(parts.iter().map(|(_, text)| text.json())));
            }
            if edit.has_new_text(candidate) {
                result =
                    result.reset("tokens", Json::EMPTY_LIST).remove("completion_probabilities");
            }
            if edit.ends_with_calls(candidate).is_some() {
                result = result.set("stop", true).set("stop_type", "eos");
            }
            Some(result)
        });
        let mut results: Vec<_> = results.collect();
        let last = results.pop()?.overlay(edit.usage);
        Some(if frame.is_list() { Raw::list(results.into_iter().chain([last])) } else { last })
    }

    fn error_body(&self, failure: &Failure) -> Raw {
        common::openai_error(failure).set("error.code", failure.status)
    }
}

fn blank(_: Json<'_>, candidate: usize) -> Raw {
    object! {"index": candidate, "content": "", "stop": false}
}
