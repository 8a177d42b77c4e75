use super::Anthropic;
use crate::{
    Ending, Failure, Reply,
    dialect::{Arguments, Blocks, Replies, Stream, Wire},
    dialects::common,
    json::{Json, Raw, ToJson, object},
    relay::Edit,
    reply::{Draft, Events, Role},
};

impl Replies for Anthropic {
    fn wire(&self) -> Wire {
        Wire {
            // The SDKs give up on a silent stream, and a ping is what they expect in one.
            keep_alive: "event: ping\ndata: {\"type\": \"ping\"}\n\n",
            input_tokens: &[
                "input_tokens",
                "cache_creation_input_tokens",
                "cache_read_input_tokens",
            ],
            arguments: Arguments::StreamedObject,
            ..Wire::events(Stream::Blocks(&Anthropic))
        }
    }

    fn decode(&self, frame: Json<'_>, events: &mut Events<'_>) {
        let [kind, index, block, delta, message, usage] =
            frame.fields(["type", "index", "content_block", "delta", "message", "usage"]);
        match &*kind.text() {
            "error" => events.error(),
            _ if !events.streamed => decode_message(frame, events),
            "message_start" => decode_message(message, events),
            "content_block_start" => {
                let role = role(block.get("type"), events);
                let part = events.start(0, role, &tool(block), block);
                events.open(part, frame, &[index]);
                grow_text(part, block.get("text"), events);
            }
            "content_block_delta" => {
                let [text, input, thinking] = delta.fields(["text", "partial_json", "thinking"]);
                match events.block_of(frame, &[index]).map(|part| (part, events.role(part))) {
                    Some((part, Role::Text)) => grow_text(part, text, events),
                    Some((part, Role::Other)) => events.grow(part, thinking),
                    Some((part, _)) => events.grow(part, input),
                    None => {}
                }
            }
            "content_block_stop" => match events.block_of(frame, &[index]) {
                Some(part) if frame.get("incomplete").is_true() => events.withdraw(part),
                Some(part) => close(part, events),
                None => {}
            },
            "message_delta" => finish(delta, usage, events),
            "message_stop" => events.done(),
            _ => {}
        }
    }

    fn assemble(&self, block: Json<'_>, pieces: &[Json<'_>]) -> Raw {
        let deltas = |key: &'static str| {
            pieces.iter().filter_map(move |piece| piece.get("delta").get(key).filled())
        };
        let joined = |key| {
            deltas(key).next().map(|_| Raw::joined([block.get(key)].into_iter().chain(deltas(key))))
        };
        let input =
            Json::new(Raw::joined(deltas("partial_json")).json().text().as_bytes()).into_raw();
        block
            .set("thinking", joined("thinking"))
            .set("content", joined("content"))
            .set("signature", deltas("signature").next_back())
            .set("input", input.json().is_valid().then_some(&input))
    }

    fn encode(&self, draft: &Draft<'_>) -> Raw {
        match draft.role {
            // Without its origin's citations, which are of the old text.
            Role::Text => common::text_block(&draft.text),
            _ => {
                let new = || object! {"type": "tool_use", "id": draft.new_id("toolu"), "name": draft.name};
                let call = draft.origin_or(new).set("input", draft.arguments());
                match tool(call.json()) == draft.name {
                    true => call,
                    false => call.set("name", draft.name).remove("toolset_name"),
                }
            }
        }
    }

    fn rewrite(&self, frame: Json<'_>, edit: &Edit<'_>) -> Option<Raw> {
        let ended = |stop: Raw| match edit.ends_with_calls(0) {
            Some(calls) => stop
                .overlay(normal_end(calls).json())
                .reset("stop_sequence", Json::NULL)
                .reset("stop_details", Json::NULL),
            None => stop,
        };
        let message = |message: Json<'_>| {
            ended(message.set("content", edit.list(0))).set("usage", edit.usage)
        };
        Some(match &*frame.get("type").text() {
            _ if !edit.streamed => message(frame),
            "message_start" => frame.set("message", message(frame.get("message"))),
            "message_delta" => {
                frame.set("delta", ended(frame.get("delta").into_raw())).set("usage", edit.usage)
            }
            _ => frame.into_raw(),
        })
    }

    fn error_body(&self, failure: &Failure) -> Raw {
        let kind = match failure.status {
            413 => "request_too_large",
            503 => "overloaded_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        object! {"type": "error", "error": object! {"type": kind, "message": &*failure.message, "code": failure.code}}
    }

    fn empty_reply(&self, reply: &Reply, id: &str) -> Option<Raw> {
        let message = object! {
            "id": id,
            "type": "message",
            "role": "assistant",
            "model": &*reply.request.ask().model,
            "content": Json::EMPTY_LIST,
            "stop_reason": Json::NULL,
            "stop_sequence": Json::NULL,
            "usage": common::zeros(&["input_tokens", "output_tokens"]),
        };
        Some(if reply.is_stream() {
            object! {"type": "message_start", "message": message}
        } else {
            message
        })
    }
}

impl Blocks for Anthropic {
    fn open(&self, draft: &Draft<'_>) -> Vec<Raw> {
        let block = draft.encode().reset("text", "").reset("input", Json::EMPTY_OBJECT);
        vec![object! {"type": "content_block_start", "index": draft.index, "content_block": block}]
    }

    fn grow(&self, draft: &Draft<'_>, text: &str) -> Option<Raw> {
        let delta = match draft.role {
            Role::Text => object! {"type": "text_delta", "text": text},
            _ => object! {"type": "input_json_delta", "partial_json": text},
        };
        Some(object! {"type": "content_block_delta", "index": draft.index, "delta": delta})
    }

    fn close(&self, draft: &Draft<'_>) -> Vec<Raw> {
        vec![object! {"type": "content_block_stop", "index": draft.index}]
    }

    fn end(&self, _: Json<'_>, usage: Json<'_>, calls: bool) -> Vec<Raw> {
        let usage = object! {"output_tokens": usage.get("output_tokens").count().unwrap_or(0)};
        vec![
            object! {"type": "message_delta", "delta": normal_end(calls), "usage": usage},
            object! {"type": "message_stop"},
        ]
    }
}

fn normal_end(calls: bool) -> Raw {
    object! {"stop_reason": if calls { "tool_use" } else { "end_turn" }, "stop_sequence": Json::NULL}
}

/// A whole body, or the start of a stream, which holds the calls that the model's own code made.
fn decode_message(message: Json<'_>, events: &mut Events<'_>) {
    let [content, usage] = message.fields(["content", "usage"]);
    if content.is_list() || events.streamed {
        events.candidate(0);
    }
    for block in content.items() {
        let [kind, text, input] = block.fields(["type", "text", "input"]);
        let role = role(kind, events);
        events.whole(
            0,
            role,
            &if role == Role::Call { tool(block) } else { String::new() },
            block,
            [if role == Role::Call { input.or(Json::EMPTY_OBJECT) } else { text }],
        );
    }
    finish(message, usage, events);
}

/// A member of one of the provider's toolsets is not the app's tool of the same name.
fn tool(block: Json<'_>) -> String {
    match block.fields(["toolset_name", "name"]) {
        [toolset, name] if toolset.is_filled() => format!("{}.{}", toolset.text(), name.text()),
        [_, name] => name.text().into(),
    }
}

/// Whether a fallback model may take over inside a block and start it again.
fn may_restart(events: &Events<'_>) -> bool {
    let request = events.request.members();
    request.get("fallbacks").is_filled() && request.get("resumption.type").is("enabled")
}

/// An answer only ever grows, so text that may be taken back counts once its block has closed.
fn grow_text(part: usize, text: Json<'_>, events: &mut Events<'_>) {
    if !may_restart(events) {
        events.grow(part, text);
    } else if text.is_filled() {
        events.show_prose();
    }
}

fn close(part: usize, events: &mut Events<'_>) {
    if events.role(part) == Role::Text && may_restart(events) {
        let pieces = events.pieces(part);
        let deltas = pieces.iter().map(|piece| Json::new(piece).get("delta.text"));
        let text = Raw::joined([events.block(part).get("text")].into_iter().chain(deltas));
        events.grow(part, text.json());
    }
    events.close(part, "input");
}

fn role(kind: Json<'_>, events: &mut Events<'_>) -> Role {
    match &*kind.text() {
        "text" => Role::Text,
        "tool_use" => Role::Call,
        other => {
            if other.ends_with("_tool_use") {
                events.server_tool();
                events.tool_boundary(0);
            }
            Role::Other
        }
    }
}

fn finish(stop: Json<'_>, usage: Json<'_>, events: &mut Events<'_>) {
    let [reason, details] = stop.fields(["stop_reason", "stop_details"]);
    events.usage(usage);
    let ending = match &*reason.text() {
        "" => return,
        "end_turn" | "tool_use" => Ending::Stop,
        _ if details.get("resumption.type").is("available") => Ending::Fragment,
        "pause_turn" | "compaction" | "server_timeout" => Ending::Fragment,
        "max_tokens" | "model_context_window_exceeded" => Ending::Length,
        "refusal" => Ending::Refusal,
        "schema_enforcement_failed" => Ending::Failed,
        _ => Ending::StopSequence,
    };
    events.finish(0, ending);
}
