use indexmap::IndexMap;

use super::{
    Chat,
    message::{self, is_legacy_call, is_placeholder, with_parts},
};
use crate::{
    Ending, Failure, Reply,
    dialect::{Replies, Stream, Wire},
    dialects::common,
    json::{Json, Raw, ToJson, object},
    relay::Edit,
    reply::{Draft, Events, Role},
};

const LITELLM_REASON: &str = "provider_specific_fields.native_finish_reason";

impl Replies for Chat {
    fn wire(&self) -> Wire {
        Wire {
            sentinel: "data: [DONE]\n\n",
            input_tokens: &["prompt_tokens"],
            output_tokens: &["completion_tokens"],
            // vLLM says `tool_calls` at the token limit too.
            may_hide_cut_call: true,
            ..Wire::events(Stream::Chunks(blank))
        }
    }

    fn decode(&self, frame: Json<'_>, events: &mut Events<'_>) {
        let [choices, usage, error, kind] = frame.fields(["choices", "usage", "error", "object"]);
        events.usage(usage);
        if error.is_filled() || kind.is("error") {
            return events.error();
        }
        for (position, choice) in choices.items().enumerate() {
            let key = message_key(events.streamed);
            let [index, message, reason, error] =
                choice.fields(["index", key, "finish_reason", "error"]);
            if error.is_filled() && !is_placeholder(error) {
                return events.error();
            }
            let candidate =
                events.candidate(common::candidate_number(index, position, events.streamed));
            decode_message(message, candidate, events);
            if reason.is_filled() {
                events.finish(candidate, choice_ending(choice));
            }
        }
    }

    /// A call takes what later pieces add, such as a signature. Any other object is the message.
    fn assemble(&self, block: Json<'_>, pieces: &[Json<'_>]) -> Raw {
        if block.get("function").or(block.get("custom")).exists() {
            let added = pieces.iter().skip(1).flat_map(|piece| piece.members());
            let added = added.filter(|(key, value)| {
                value.is_filled() && !matches!(&*key.text(), "function" | "custom" | "index")
            });
            let members: IndexMap<_, _> =
                block.members().chain(added).map(|(key, value)| (key.text(), value)).collect();
            Raw::object(members.iter().map(|(key, value)| (&**key, value.into_raw())))
        } else if block.is_object() {
            message::joined(pieces)
        } else {
            block.into_raw()
        }
    }

    fn encode(&self, draft: &Draft<'_>) -> Raw {
        let (origin, request) = (draft.origin.json(), draft.reply.request.members());
        let is_legacy = if origin.exists() {
            is_legacy_call(origin)
        } else {
            request.get("functions").is_filled()
        };
        let (kind, input) = match draft.role {
            Role::Text | Role::Other => return (&*draft.text).into_raw(),
            Role::Call if is_legacy => {
                let name = Some(draft.name).filter(|_| !draft.goes_on);
                return object! {"name": name, "arguments": &*draft.text};
            }
            Role::Call => ("function", "arguments"),
            Role::FreeCall => ("custom", "input"),
        };
        let index = draft.call_number.or(origin.get("index").count()).unwrap_or(draft.index);
        let index = draft.reply.is_stream().then_some(index);
        if draft.goes_on {
            return object! {"index": index}.set(kind, Raw::default().set(input, &*draft.text));
        }
        // Mistral takes no id but one of nine letters and digits.
        let call = draft.origin_or(|| object! {"id": &draft.new_id("")[1..10], "type": kind});
        let invocation = origin.get(kind).set("name", draft.name).set(input, &*draft.text);
        call.set("index", index).set(kind, invocation)
    }

    fn rewrite(&self, frame: Json<'_>, edit: &Edit<'_>) -> Option<Raw> {
        let states_usage = edit.usage.or(frame.get("usage")).exists();
        let frame = common::rewrite_items(frame, "choices", |position, choice| {
            let [index, delta, reason] = choice.fields(["index", "delta", "finish_reason"]);
            let candidate = common::candidate_number(index, position, edit.streamed);
            // Each chunk of a live answer comes here to be dropped, so that is seen before any edit.
            let loses_all = edit.streamed
                && edit.parts(candidate).is_some_and(<[_]>::is_empty)
                && !(states_usage || reason.is_filled())
                && edit.ends_with_calls(candidate).is_none()
                && holds_only_answers(delta);
            if loses_all {
                return None;
            }
            let (key, mut choice) = (message_key(edit.streamed), choice.into_raw());
            let mut message = choice.json().get(key).into_raw();
            if let Some(parts) = edit.parts(candidate) {
                message = with_parts(message, parts);
            }
            if edit.has_new_text(candidate) {
                message = message.reset("annotations", Json::EMPTY_LIST).remove("parsed");
                // Perplexity repeats all the text so far in each chunk.
                if edit.streamed && choice.json().get("message.content").is_filled() {
                    choice = choice.set("message.content", edit.final_text(candidate));
                }
            }
            if edit.has_new_text(candidate) || edit.parts(candidate).is_some() {
                choice = choice.reset("logprobs", Json::NULL).reset("token_ids", Json::NULL);
            }
            if let Some(calls) = edit.ends_with_calls(candidate) {
                choice = choice
                    .set("finish_reason", finish_reason(calls, edit))
                    .remove("error")
                    .remove("native_finish_reason")
                    .remove(LITELLM_REASON);
            }
            if edit.is_cut_off(candidate) {
                if ending(&choice.json().get("finish_reason").text()) != Ending::Length {
                    choice = choice.set("finish_reason", "length");
                }
                // A message with neither content nor calls is refused in the app's next request.
                let [content, calls] = message.json().fields(["content", "tool_calls"]);
                if !edit.streamed && !content.or(calls).exists() {
                    message = message.set("content", "");
                }
            }
            let says_nothing = edit.streamed
                && edit.parts(candidate).is_some()
                && !(states_usage || choice.json().get("finish_reason").is_filled())
                && !message.json().members().any(|(_, value)| value.is_filled());
            (!says_nothing).then(|| choice.set(key, message))
        })?;
        Some(frame.set("usage", edit.usage))
    }

    fn error_body(&self, failure: &Failure) -> Raw {
        common::openai_error(failure)
    }

    fn empty_reply(&self, reply: &Reply, id: &str) -> Option<Raw> {
        let streamed = reply.is_stream();
        let message = object! {"role": "assistant", "content": Json::NULL};
        let choice = object! {"index": 0_usize, "finish_reason": Json::NULL};
        Some(object! {
            "id": id,
            "object": if streamed { "chat.completion.chunk" } else { "chat.completion" },
            "created": 0_usize,
            "model": &*reply.request.ask().model,
            "choices": [choice.set(message_key(streamed), message)],
            "usage": (!streamed).then(|| common::zeros(&["prompt_tokens", "completion_tokens", "total_tokens"])),
        })
    }
}

fn message_key(streamed: bool) -> &'static str {
    if streamed { "delta" } else { "message" }
}

fn holds_only_answers(delta: Json<'_>) -> bool {
    delta.members().all(|(key, value)| {
        !value.is_filled()
            || key.is("content") && value.is_string()
            || key.is("tool_calls") && value.is_list()
    })
}

fn blank(head: Json<'_>, candidate: usize) -> Raw {
    let choice =
        object! {"index": candidate, "delta": Json::EMPTY_OBJECT, "finish_reason": Json::NULL};
    head.pick(&["id", "created", "model", "system_fingerprint", "service_tier"])
        .set("object", "chat.completion.chunk")
        .set("choices", [choice])
}

fn decode_message(message: Json<'_>, candidate: usize, events: &mut Events<'_>) {
    let [mut content, mut calls, mut legacy_call, mut refusal, mut reasoning] = [Json::ABSENT; 5];
    let mut has_more = !events.streamed && message.is_object();
    for (key, value) in message.members() {
        match &*key.text() {
            "content" => content = value,
            "tool_calls" => calls = value,
            "function_call" => legacy_call = value,
            "refusal" => refusal = value,
            "role" => {}
            other => {
                has_more |= value.exists();
                if value.is_filled() && (other.contains("reason") || other.contains("think")) {
                    reasoning = value;
                }
            }
        }
    }
    let reasoning = message::other_chunks(content).next().unwrap_or(reasoning);
    // All that is no answer is one part, whatever a server calls it.
    if has_more || reasoning.exists() {
        events.continued(candidate, Role::Other, message, reasoning);
    }
    if content.is_string() && content.is_filled() {
        events.continued(candidate, Role::Text, content, content);
    } else if content.is_list() && common::texts(content).any(Json::is_filled) {
        events.continued(
            candidate,
            Role::Text,
            content,
            Raw::joined(common::texts(content)).json(),
        );
    }
    for call in calls.items().chain(legacy_call.filled().filter(|&call| !is_placeholder(call))) {
        decode_call(call, candidate, events);
    }
    if refusal.is_filled() || content.items().any(|chunk| chunk.get("refusal").is_filled()) {
        events.overrule(candidate, Ending::Refusal);
    }
}

fn decode_call(call: Json<'_>, candidate: usize, events: &mut Events<'_>) {
    let [index, id, function, custom] = call.fields(["index", "id", "function", "custom"]);
    let is_free = custom.exists() && !is_placeholder(custom);
    let invocation = if is_free { custom } else { function.or(call) };
    let [name, arguments, input] = invocation.fields(["name", "arguments", "input"]);
    // Some servers give every call the same index, or none, and tell them apart by id.
    let key = index.or(Json::new(b"latest"));
    let known = events.find(candidate, key).filter(|&known| {
        let is_same_id = || {
            if id.is_filled() {
                events.block(known).get("id") == id
            } else {
                index.exists() || is_legacy_call(call)
            }
        };
        !name.is_filled() || is_same_id()
    });
    if known.is_none() && ![id, name, arguments, input].iter().any(|field| field.is_filled()) {
        return;
    }
    let part = known.unwrap_or_else(|| {
        // Calls may interleave, so the one before has ended only if its arguments are whole.
        let previous = events.calls(candidate).last().copied().filter(|_| events.streamed);
        if let Some(previous) = previous.filter(|&previous| is_whole_object(events.text(previous)))
        {
            events.end(previous);
        }
        let part =
            events.start(candidate, if is_free { Role::FreeCall } else { Role::Call }, "", call);
        events.label(part, key);
        part
    });
    // SDKs gather a call's pieces by their index, and join the names in them.
    let is_misnumbered =
        known.is_none() && index.count().is_none_or(|own| own + 1 < events.calls(candidate).len());
    let repeats_name = name.is_filled() && name.is(events.name(part));
    if events.streamed && (repeats_name || is_misnumbered && !is_legacy_call(call)) {
        events.ill_formed(part);
    }
    events.piece(part, call);
    events.grow_name(part, &name.text());
    events.grow(part, arguments.or(input));
}

fn is_whole_object(text: &str) -> bool {
    let arguments = Json::new(text.as_bytes());
    arguments.is_object() && arguments.is_valid()
}

/// A normal finish counts only if no other field of the choice names another cause.
fn choice_ending(choice: Json<'_>) -> Ending {
    let [reason, native, vllm, sglang] =
        choice.fields(["finish_reason", "native_finish_reason", "stop_reason", "matched_stop"]);
    // Providers have many words for a normal stop, so an unknown one from a gateway says nothing.
    let natives = [native, choice.get(LITELLM_REASON)].into_iter().filter(|native| {
        let word = native.text().to_ascii_lowercase();
        ending(&word) != Ending::StopSequence || matches!(&*word, "other" | "stop_sequence")
    });
    // Nor does a token with which the model stopped, by its number or by a name such as `</s>`.
    let stops = [vllm, sglang].into_iter().filter(|stop| {
        let stop = stop.text();
        !(stop.starts_with('<') && stop.ends_with('>'))
    });
    let reasons = [reason].into_iter().chain(natives).chain(stops);
    let words = reasons.filter(|reason| reason.is_string() && reason.is_filled());
    let endings = words.map(|reason| ending(&reason.text()));
    let weight = |ending: &Ending| match ending {
        Ending::Stop => 2,
        Ending::StopSequence => 1,
        _ => 0,
    };
    endings.min_by_key(weight).unwrap_or(Ending::StopSequence)
}

/// Compatible servers pass on their own providers' words.
fn ending(reason: &str) -> Ending {
    match &*reason.to_ascii_lowercase() {
        "stop" | "end_turn" | "eos" | "eos_token" | "complete" | "completed" => Ending::Stop,
        "tool_calls" | "tool_call" | "tool_use" | "function_call" => Ending::Stop,
        "length" | "model_length" | "model_context_window_exceeded" => Ending::Length,
        limit if limit.starts_with("max_") && limit.ends_with("tokens") => Ending::Length,
        "content_filter" | "content_filtered" | "refusal" | "safety" | "sensitive" => {
            Ending::Refusal
        }
        "recitation" | "prohibited_content" | "blocklist" | "spii" | "guardrail_intervened" => {
            Ending::Refusal
        }
        filter if filter.starts_with("content_filter:") => Ending::Refusal,
        "error" | "network_error" | "insufficient_system_resource" | "aborted" | "abort" => {
            Ending::Failed
        }
        "nan happened" => Ending::Failed,
        malformed if malformed.contains("malformed") => Ending::Failed,
        "pause_turn" => Ending::Fragment,
        _ => Ending::StopSequence,
    }
}

fn finish_reason(calls: bool, edit: &Edit<'_>) -> &'static str {
    match calls {
        true if edit.request.members().get("functions").is_filled() => "function_call",
        true => "tool_calls",
        false => "stop",
    }
}
