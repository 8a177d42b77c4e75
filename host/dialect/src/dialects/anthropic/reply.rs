use super::Anthropic;
use crate::{
    Ending, Failure,
    dialect::{Blocks, Replies, Stream, Wire},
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
                let [kind, name, text] = block.fields(["type", "name", "text"]);
                let role = role(kind, events);
                let part = events.start(0, role, &name.text(), block);
                events.open(part, frame, &[index]);
                events.grow(part, text);
            }
            "content_block_delta" => {
                let [text, input, thinking] = delta.fields(["text", "partial_json", "thinking"]);
                if let Some(part) = events.block_of(frame, &[index]) {
                    events.grow(
                        part,
                        if events.role(part) == Role::Other { thinking } else { text.or(input) },
                    );
                }
            }
            "content_block_stop" => {
                if let Some(part) = events.block_of(frame, &[index]) {
                    events.close(part, "input");
                }
            }
            "message_delta" => finish(delta.get("stop_reason"), usage, events),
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
                let call =
                    draft.origin_or(|| object! {"type": "tool_use", "id": draft.new_id("toolu")});
                call.set("name", draft.name).set("input", draft.arguments())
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
    let [content, reason, usage] = message.fields(["content", "stop_reason", "usage"]);
    if content.is_list() || events.streamed {
        events.candidate(0);
    }
    for block in content.items() {
        let [kind, name, text, input] = block.fields(["type", "name", "text", "input"]);
        let role = role(kind, events);
        events.whole(
            0,
            role,
            &name.text(),
            block,
            [if role == Role::Call { input.or(Json::EMPTY_OBJECT) } else { text }],
        );
    }
    finish(reason, usage, events);
}

fn role(kind: Json<'_>, events: &mut Events<'_>) -> Role {
    match &*kind.text() {
        "text" => Role::Text,
        "tool_use" => Role::Call,
        other => {
            if other.ends_with("_tool_use") {
                events.server_tool();
            }
            Role::Other
        }
    }
}

fn finish(reason: Json<'_>, usage: Json<'_>, events: &mut Events<'_>) {
    events.usage(usage);
    let ending = match &*reason.text() {
        "" => return,
        "end_turn" | "tool_use" => Ending::Stop,
        "stop_sequence" => Ending::StopSequence,
        "max_tokens" | "model_context_window_exceeded" => Ending::Length,
        "refusal" => Ending::Refusal,
        "schema_enforcement_failed" => Ending::Failed,
        _ => Ending::Fragment,
    };
    events.finish(0, ending);
}
