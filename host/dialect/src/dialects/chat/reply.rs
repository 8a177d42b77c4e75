use super::Chat;
use crate::{
    Ending, Failure,
    dialect::{Replies, Stream, Wire},
    dialects::common,
    json::{Json, Raw, ToJson, object},
    relay::Edit,
    reply::{Draft, Events, Role},
};

impl Replies for Chat {
    fn wire(&self) -> Wire {
        Wire {
            sentinel: "data: [DONE]\n\n",
            input_tokens: &["prompt_tokens"],
            output_tokens: &["completion_tokens"],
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
            let [index, message, reason] =
                choice.fields(["index", message_key(events.streamed), "finish_reason"]);
            let candidate =
                events.candidate(common::candidate_number(index, position, events.streamed));
            decode_message(message, candidate, events);
            if reason.is_filled() {
                events.finish(candidate, ending(&reason.text()));
            }
        }
    }

    /// A call takes what later pieces add, such as a signature. Reasoning is joined.
    fn assemble(&self, block: Json<'_>, pieces: &[Json<'_>]) -> Raw {
        if block.get("function").or(block.get("custom")).exists() {
            let later = pieces.iter().skip(1).map(|piece| piece.pick(&["extra_content"]));
            return later.fold(block.into_raw(), |call, more| call.overlay(more.json()));
        }
        if block.pick(&REASONING).json().is_filled() && !is_legacy_call(block) {
            reasoning(pieces)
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
                return object! {"name": draft.name, "arguments": &*draft.text};
            }
            Role::Call => ("function", "arguments"),
            Role::FreeCall => ("custom", "input"),
        };
        let index =
            draft.reply.is_stream().then(|| origin.get("index").count().unwrap_or(draft.index));
        let id = (!origin.get("id").is_filled()).then(|| draft.new_id("call"));
        let invocation = origin.get(kind).set("name", draft.name).set(input, &*draft.text);
        origin.set("index", index).set("id", id).set("type", kind).set(kind, invocation)
    }

    fn rewrite(&self, frame: Json<'_>, edit: &Edit<'_>) -> Option<Raw> {
        let states_usage = edit.usage.or(frame.get("usage")).exists();
        let frame = common::rewrite_items(frame, "choices", |position, choice| {
            let candidate = common::candidate_number(choice.get("index"), position, edit.streamed);
            let (key, mut choice) = (message_key(edit.streamed), choice.into_raw());
            let mut message = choice.json().get(key).into_raw();
            if let Some(parts) = edit.parts(candidate) {
                message = with_parts(message, parts);
            }
            if edit.has_new_text(candidate) {
                message = message.reset("annotations", Json::EMPTY_LIST);
            }
            if edit.has_new_text(candidate) || edit.parts(candidate).is_some() {
                choice = choice.reset("logprobs", Json::NULL).remove("token_ids");
            }
            if let Some(calls) = edit.ends_with_calls(candidate) {
                choice = choice
                    .set("finish_reason", finish_reason(calls, edit))
                    .remove("error")
                    .remove("native_finish_reason");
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
}

const REASONING: [&str; 4] =
    ["reasoning_content", "reasoning", "reasoning_details", "extra_content"];

fn message_key(streamed: bool) -> &'static str {
    if streamed { "delta" } else { "message" }
}

fn blank(head: Json<'_>, candidate: usize) -> Raw {
    let choice =
        object! {"index": candidate, "delta": Json::EMPTY_OBJECT, "finish_reason": Json::NULL};
    head.pick(&["id", "created", "model", "system_fingerprint", "service_tier"])
        .set("object", "chat.completion.chunk")
        .set("choices", [choice])
}

fn decode_message(message: Json<'_>, candidate: usize, events: &mut Events<'_>) {
    let [a, b, c, d] = REASONING;
    let [content, calls, legacy_call, refusal, reasoning @ ..] =
        message.fields(["content", "tool_calls", "function_call", "refusal", a, b, c, d]);
    if reasoning.iter().any(|field| field.is_filled()) {
        let shown = reasoning[..3].iter().find_map(|field| field.filled());
        events.continued(candidate, Role::Other, message, shown.unwrap_or_default());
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
    for call in calls.items().chain(legacy_call.filled()) {
        decode_call(call, candidate, events);
    }
    if refusal.is_filled() {
        events.overrule(candidate, Ending::Refusal);
    }
}

fn decode_call(call: Json<'_>, candidate: usize, events: &mut Events<'_>) {
    let [index, id, function, custom] = call.fields(["index", "id", "function", "custom"]);
    let [name, arguments, input] =
        function.or(custom).or(call).fields(["name", "arguments", "input"]);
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
    let part = known.unwrap_or_else(|| {
        // Calls may interleave, so the one before has ended only if its arguments are whole.
        let previous = events.calls(candidate).last().copied().filter(|_| events.streamed);
        if let Some(previous) = previous.filter(|&previous| is_whole_object(events.text(previous)))
        {
            events.end(previous);
        }
        let part = events.start(
            candidate,
            if custom.exists() { Role::FreeCall } else { Role::Call },
            "",
            call,
        );
        events.label(part, key);
        part
    });
    events.piece(part, call);
    events.grow_name(part, &name.text());
    events.grow(part, arguments.or(input));
}

fn is_whole_object(text: &str) -> bool {
    let arguments = Json::new(text.as_bytes());
    arguments.is_object() && arguments.is_valid()
}

/// A legacy `function_call` has no wrapper around its name and arguments.
fn is_legacy_call(call: Json<'_>) -> bool {
    call.fields(["name", "arguments"]).iter().any(|field| field.exists())
}

/// Compatible servers pass on their own providers' words. An unknown one would turn judging off.
fn ending(reason: &str) -> Ending {
    match &*reason.to_ascii_lowercase() {
        "stop" | "end_turn" | "eos" | "eos_token" | "complete" => Ending::Stop,
        "tool_calls" | "tool_call" | "tool_use" | "function_call" => Ending::Stop,
        "stop_sequence" => Ending::StopSequence,
        "length" | "model_length" | "max_tokens" => Ending::Length,
        "content_filter" | "refusal" | "safety" => Ending::Refusal,
        "error" | "insufficient_system_resource" | "aborted" | "abort" => Ending::Failed,
        _ => Ending::Fragment,
    }
}

fn finish_reason(calls: bool, edit: &Edit<'_>) -> &'static str {
    match calls {
        true if edit.request.members().get("functions").is_filled() => "function_call",
        true => "tool_calls",
        false => "stop",
    }
}

/// `message` with exactly this text and these calls.
pub fn with_parts(message: Raw, parts: &[(Role, Raw)]) -> Raw {
    let of = |wanted: fn(Role) -> bool| {
        parts.iter().filter(move |(role, _)| wanted(*role)).map(|(_, part)| part.json())
    };
    let (legacy, calls): (Vec<_>, Vec<_>) =
        of(Role::is_call).partition(|&call| is_legacy_call(call));
    let mut message = match of(|role| role == Role::Text).next() {
        Some(text) => message.set("content", text),
        None if message.json().get("content").is_filled() => message.set("content", Json::NULL),
        None => message,
    };
    for (key, value) in
        [("tool_calls", Raw::list(calls)), ("function_call", legacy.first().copied().into_raw())]
    {
        message =
            if value.json().is_filled() { message.set(key, value) } else { message.remove(key) };
    }
    message
}

/// The reasoning of a message, from the deltas that held some.
fn reasoning(messages: &[Json<'_>]) -> Raw {
    let all =
        |key: &'static str| messages.iter().filter_map(move |message| message.get(key).filled());
    let joined = |key| all(key).next().map(|_| Raw::joined(all(key)));
    // OpenRouter streams each detail in fragments, of which the last has the signature.
    let fragments: Vec<_> = all("reasoning_details").flat_map(Json::items).collect();
    let is_one = |a: &Json<'_>, b: &Json<'_>| {
        messages.len() > 1
            && a.fields(["type", "index"]) == b.fields(["type", "index"])
            && !a.get("signature").or(a.get("data")).is_filled()
    };
    let details = Raw::list(fragments.chunk_by(is_one).map(|fragments| {
        let detail =
            fragments.iter().fold(Raw::default(), |detail, &fragment| detail.overlay(fragment));
        let joined = |key| Raw::joined(fragments.iter().map(|fragment| fragment.get(key)));
        detail.reset("text", joined("text")).reset("summary", joined("summary"))
    }));
    object! {
        "reasoning_content": joined("reasoning_content"),
        "reasoning": joined("reasoning"),
        "reasoning_details": details.json().filled(),
        "extra_content": all("extra_content").next_back(),
    }
}
