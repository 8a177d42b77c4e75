use super::Cohere;
use crate::{
    Ending, Failure, ToolChoice,
    dialect::{Blocks, Raise, Replies, Stream, Wire},
    dialects::common,
    json::{Json, Raw, ToJson, object},
    relay::Edit,
    reply::{Draft, Events, Role},
};

impl Replies for Cohere {
    fn wire(&self) -> Wire {
        Wire {
            // The SDKs raise on no event.
            raise: Raise::EventAndAbort,
            input_tokens: &["tokens.input_tokens"],
            output_tokens: &["tokens.output_tokens"],
            ..Wire::events(Stream::Blocks(&Cohere))
        }
    }

    fn decode(&self, frame: Json<'_>, events: &mut Events<'_>) {
        if !events.streamed {
            return decode_whole(frame, events);
        }
        let [kind, index, delta] = frame.fields(["type", "index", "delta"]);
        let [content, plan, call] =
            delta.get("message").fields(["content", "tool_plan", "tool_calls"]);
        let kind = kind.text();
        let (family, step) = kind.rsplit_once('-').unwrap_or_default();
        // Content and calls are numbered apart.
        let key = [family.as_bytes(), index.bytes()].concat();
        let (key, latest) = (Json::new(&key), Json::new(b"latest"));
        match (family, step) {
            ("message", "start") => drop(events.candidate(0)),
            ("message", "end") => {
                finish(delta, events);
                events.done();
            }
            ("content" | "tool-call", "start") => {
                let role = if family == "content" { role(content) } else { Role::Call };
                let part = events.start(0, role, &call.get("function.name").text(), frame);
                events.open(part, frame, &[key]);
                if role != Role::Call {
                    events.label(part, latest);
                }
                events.grow(part, words(role, content.or(call)));
            }
            ("content" | "tool-call", "delta" | "end") => {
                let Some(part) = events.block_of(frame, &[key]) else { return };
                if content.get("text").is_filled() {
                    events.confirm_role(part, Role::Text);
                }
                events.grow(part, words(events.role(part), content.or(call)));
                if step == "end" {
                    events.close(part, "arguments");
                }
            }
            ("tool-plan", "delta") => {
                let part = events.find(0, key);
                let part = part.unwrap_or_else(|| events.start(0, Role::Other, "", frame));
                [key, latest].into_iter().for_each(|key| events.label(part, key));
                events.piece(part, frame);
                // The plan of a demanded call is a stock phrase, and not worth the headers.
                if events.request.ask().tool_choice == ToolChoice::Offered {
                    events.grow(part, plan);
                }
            }
            // A citation follows the words that it is of, and goes where they go.
            ("citation", _) => {
                if let Some(part) = events.find(0, latest) {
                    events.piece(part, frame);
                }
            }
            _ => {}
        }
    }

    fn assemble(&self, block: Json<'_>, pieces: &[Json<'_>]) -> Raw {
        let joined = |path| Raw::joined(pieces.iter().map(|piece| piece.get(path)));
        match block.get("delta.message").fields(["content", "tool_plan", "tool_calls"]) {
            [content, ..] if content.exists() => {
                content.into_raw().reset("thinking", joined("delta.message.content.thinking"))
            }
            [_, plan, _] if plan.exists() => {
                object! {"tool_plan": joined("delta.message.tool_plan")}
            }
            [.., call] if call.exists() => call.set("index", block.get("index")),
            _ => block.into_raw(),
        }
    }

    fn encode(&self, draft: &Draft<'_>) -> Raw {
        if draft.role == Role::Text {
            return common::text_block(&draft.text);
        }
        draft
            .origin_or(|| object! {"id": draft.new_id("call"), "type": "function"})
            .remove("index")
            .set("function.name", draft.name)
            .set("function.arguments", &*draft.text)
    }

    fn rewrite(&self, frame: Json<'_>, edit: &Edit<'_>) -> Option<Raw> {
        let ended = |end: Json<'_>| match edit.ends_with_calls(0) {
            Some(calls) => end.set("finish_reason", normal_end(calls)).remove("error"),
            None => end.into_raw(),
        };
        if edit.streamed {
            let is_end = frame.get("type").is("message-end");
            let end = is_end.then(|| ended(frame.get("delta")).set("usage", edit.usage));
            return Some(frame.set("delta", end));
        }
        let mut frame = ended(frame).set("usage", edit.usage);
        if let Some(parts) = edit.parts(0) {
            let message = with_parts(frame.json().get("message"), parts);
            frame = frame.set("message", message).remove("logprobs");
        }
        Some(if edit.has_new_text(0) { frame.remove("message.citations") } else { frame })
    }

    fn error_body(&self, failure: &Failure) -> Raw {
        object! {"message": &*failure.message, "code": failure.code}
    }

    fn error_event(&self, failure: &Failure) -> Raw {
        let end =
            object! {"finish_reason": "ERROR", "error": &*failure.message, "usage": no_usage()};
        object! {"type": "message-end", "delta": end}
    }
}

/// Vercel's SDK refuses an end without its usage.
fn no_usage() -> Json<'static> {
    Json::new(br#"{"billed_units":{"input_tokens":0,"output_tokens":0},"tokens":{"input_tokens":0,"output_tokens":0}}"#)
}

impl Blocks for Cohere {
    fn index_key(&self) -> Option<&'static str> {
        None
    }

    fn open(&self, draft: &Draft<'_>) -> Vec<Raw> {
        let key = if draft.role.is_call() { "tool_calls" } else { "content" };
        let empty = draft.encode().reset("text", "").reset("function.arguments", "");
        vec![block_event("start", draft).set("delta.message", Raw::object([(key, empty)]))]
    }

    fn grow(&self, draft: &Draft<'_>, text: &str) -> Option<Raw> {
        let path = match draft.role {
            Role::Text => "delta.message.content.text",
            _ => "delta.message.tool_calls.function.arguments",
        };
        Some(block_event("delta", draft).set(path, text))
    }

    fn close(&self, draft: &Draft<'_>) -> Vec<Raw> {
        vec![block_event("end", draft)]
    }

    fn end(&self, _: Json<'_>, usage: Json<'_>, calls: bool) -> Vec<Raw> {
        let usage = usage.or(no_usage());
        let end = object! {"finish_reason": normal_end(calls), "usage": usage};
        vec![object! {"type": "message-end", "delta": end}]
    }
}

/// Calls and content are numbered apart. New content is the next of its family.
fn block_event(step: &str, draft: &Draft<'_>) -> Raw {
    let family = if draft.role.is_call() { "tool-call" } else { "content" };
    let first_frame = |part: usize| Json::new(&draft.reply.part(part).block);
    let own = draft.part.map_or(Json::ABSENT, first_frame).get("index");
    let stated = draft.call_number.or(own.count());
    let index = stated.unwrap_or_else(|| {
        let is_kin = |&part: &usize| first_frame(part).get("type").text().starts_with(family);
        draft.reply.parts_of(0).filter(is_kin).count()
    });
    object! {"type": format!("{family}-{step}"), "index": index}
}

fn decode_whole(body: Json<'_>, events: &mut Events<'_>) {
    let message = body.get("message");
    if !message.is_object() {
        return;
    }
    let [content, calls] = message.fields(["content", "tool_calls"]);
    // The plan, the citations, and whatever else the message holds.
    events.whole(0, Role::Other, "", message, []);
    for block in content.items() {
        events.whole(0, role(block), "", block, [words(role(block), block)]);
    }
    for call in calls.items() {
        let name = call.get("function.name").text();
        events.whole(0, Role::Call, &name, call, [words(Role::Call, call)]);
    }
    finish(body, events);
}

fn role(block: Json<'_>) -> Role {
    match block.fields(["text", "thinking"]) {
        [text, thinking] if text.exists() && !thinking.exists() => Role::Text,
        _ if block.get("type").is("text") => Role::Text,
        _ => Role::Other,
    }
}

fn words(role: Role, block: Json<'_>) -> Json<'_> {
    block.get(match role {
        Role::Text => "text",
        Role::Other => "thinking",
        _ => "function.arguments",
    })
}

fn finish(end: Json<'_>, events: &mut Events<'_>) {
    events.usage(end.get("usage"));
    let ending = match &*end.get("finish_reason").text() {
        "COMPLETE" | "TOOL_CALL" => Ending::Stop,
        "MAX_TOKENS" | "ERROR_LIMIT" => Ending::Length,
        "ERROR_TOXIC" => Ending::Refusal,
        "ERROR" | "TIMEOUT" => Ending::Failed,
        _ => Ending::StopSequence,
    };
    events.finish(0, ending);
}

fn normal_end(calls: bool) -> &'static str {
    if calls { "TOOL_CALL" } else { "COMPLETE" }
}

/// Whether a part is the message around the blocks and calls.
pub fn is_envelope((role, part): &(Role, Raw)) -> bool {
    *role == Role::Other && !part.json().get("type").exists()
}

/// `message` with exactly these blocks and calls.
pub fn with_parts(message: Json<'_>, parts: &[(Role, Raw)]) -> Raw {
    let inside = parts.iter().filter(|part| !is_envelope(part));
    let (calls, blocks): (Vec<_>, Vec<_>) = inside.partition(|(role, _)| role.is_call());
    [("content", blocks), ("tool_calls", calls)].into_iter().fold(
        message.into_raw(),
        |message, (key, parts)| match parts.is_empty() {
            true if message.json().get(key).is_filled() => message.remove(key),
            true => message,
            false => message.set(key, Raw::list(parts.iter().map(|(_, part)| part))),
        },
    )
}
