use std::collections::HashMap;

use super::Responses;
use crate::{
    Ending, Failure, Reply,
    dialect::{Blocks, Replies, Stream, Wire},
    dialects::common,
    is_json,
    json::{Json, Raw, ToJson, object},
    relay::Edit,
    reply::{Draft, Events, Role},
};

impl Replies for Responses {
    fn wire(&self) -> Wire {
        // llama.cpp says `completed` at the token limit too.
        Wire { may_hide_cut_call: true, ..Wire::events(Stream::Blocks(&Responses)) }
    }

    fn decode(&self, frame: Json<'_>, events: &mut Events<'_>) {
        if !events.streamed {
            return decode_response(frame, events);
        }
        let [kind, response, error] = frame.fields(["type", "response", "error"]);
        match kind.text().strip_prefix("response.") {
            None if kind.is("error") || error.is_filled() => events.error(),
            None => {}
            Some("created") => drop(events.candidate(0)),
            Some("completed" | "incomplete" | "failed") => {
                decode_response(response, events);
                events.done();
            }
            Some(event) => decode_item_event(event, frame, events),
        }
    }

    fn encode(&self, draft: &Draft<'_>) -> Raw {
        let item = match draft.role {
            Role::Text => draft
                .origin_or(
                    || object! {"type": "message", "id": draft.new_id("msg"), "role": "assistant"},
                )
                .set("content", [content_part(draft, &draft.text)]),
            Role::Call => {
                let new = || object! {"type": "function_call", "id": draft.new_id("fc"), "call_id": draft.new_id("call")};
                named(draft.origin_or(new), draft).set("arguments", &*draft.text)
            }
            Role::FreeCall | Role::Other => {
                return draft.origin.clone().reset("input", &*draft.text);
            }
        };
        match draft.origin.json().exists() {
            true => item.reset("status", "completed"),
            false => item.set("status", "completed"),
        }
    }

    fn rewrite(&self, frame: Json<'_>, edit: &Edit<'_>) -> Option<Raw> {
        let old = if edit.streamed { frame.get("response") } else { frame };
        if !old.exists() {
            return Some(frame.into_raw());
        }
        let output = match edit.parts(0) {
            Some(parts) if edit.streamed => Some(final_output(old.get("output"), parts)),
            _ => edit.list(0),
        };
        let mut response = old.set("output", output).set("usage", edit.usage);
        // llama.cpp says `completed` at the token limit too.
        let hides_limit = edit.is_cut_off(0) && !old.get("status").is("incomplete");
        if hides_limit {
            response = response
                .set("status", "incomplete")
                .set("incomplete_details.reason", "max_output_tokens");
        }
        let is_mended = edit.ends_with_calls(0).is_some();
        if is_mended {
            response = response
                .set("status", "completed")
                .reset("incomplete_details", Json::NULL)
                .reset("error", Json::NULL);
        }
        if edit.has_new_text(0) {
            // Some servers add the SDKs' own convenience field.
            response = response.remove("output_text");
        }
        if edit.request.hides_tool() {
            response = response.reset("tools", Json::EMPTY_LIST).reset("tool_choice", "auto");
        }
        Some(match edit.streamed {
            true => frame
                .set("response", response)
                .set("type", is_mended.then_some("response.completed"))
                .set("type", hides_limit.then_some("response.incomplete")),
            false => response,
        })
    }

    fn error_body(&self, failure: &Failure) -> Raw {
        common::openai_error(failure)
    }

    /// The API documents flat fields, but the Python SDK raises only on the nested ones.
    fn error_event(&self, failure: &Failure) -> Raw {
        let flat = object! {"type": "error", "code": failure.code, "message": &*failure.message, "param": Json::NULL};
        flat.overlay(self.error_body(failure).json())
    }

    /// Codex reads only this event, and reconnects unless it knows the code as a final one.
    fn after_error(&self, head: Json<'_>, failure: &Failure) -> Option<Raw> {
        let code = if failure.status < 500 { "invalid_prompt" } else { "server_error" };
        let response = (head.get("response").pick(&["id", "object", "created_at", "model"]))
            .set("status", "failed")
            .set("output", Json::EMPTY_LIST)
            .set("error", object! {"code": code, "message": &*failure.message});
        Some(object! {"type": "response.failed", "response": response})
    }

    fn empty_reply(&self, reply: &Reply, id: &str) -> Option<Raw> {
        let usage = common::zeros(&["input_tokens", "output_tokens", "total_tokens"])
            .set("input_tokens_details", common::zeros(&["cached_tokens", "cache_write_tokens"]))
            .set("output_tokens_details", common::zeros(&["reasoning_tokens"]));
        let request = reply.request.members();
        let response = object! {
            "id": id,
            "object": "response",
            "created_at": 0_usize,
            "model": &*reply.request.ask().model,
            "status": "in_progress",
            "output": Json::EMPTY_LIST,
            "parallel_tool_calls": !request.get("parallel_tool_calls").is_false(),
            "tool_choice": request.get("tool_choice").or(Json::new(b"\"auto\"")),
            "tools": request.get("tools").or(Json::EMPTY_LIST),
            "usage": usage,
        };
        Some(if reply.is_stream() {
            object! {"type": "response.created", "response": response}
        } else {
            response
        })
    }
}

impl Blocks for Responses {
    fn index_key(&self) -> Option<&'static str> {
        Some("output_index")
    }

    fn sequence_key(&self) -> Option<&'static str> {
        Some("sequence_number")
    }

    fn open(&self, draft: &Draft<'_>) -> Vec<Raw> {
        let item = draft
            .encode()
            .reset("status", "in_progress")
            .reset("content", Json::EMPTY_LIST)
            .reset("arguments", "");
        let mut frames = vec![
            object! {"type": "response.output_item.added", "output_index": draft.index, "item": item},
        ];
        if draft.role == Role::Text {
            frames.push(event("content_part.added", draft).set("part", content_part(draft, "")));
        }
        frames
    }

    fn grow(&self, draft: &Draft<'_>, text: &str) -> Option<Raw> {
        match draft.role {
            Role::Text => Some(
                event("output_text.delta", draft)
                    .set("delta", text)
                    .set("logprobs", Json::EMPTY_LIST),
            ),
            Role::Call => Some(event("function_call_arguments.delta", draft).set("delta", text)),
            Role::FreeCall | Role::Other => None,
        }
    }

    fn close(&self, draft: &Draft<'_>) -> Vec<Raw> {
        let (text, item) = (&*draft.text, draft.encode());
        let mut frames = match draft.role {
            Role::Text => vec![
                event("output_text.done", draft)
                    .set("text", text)
                    .set("logprobs", Json::EMPTY_LIST),
                event("content_part.done", draft).set("part", content_part(draft, text)),
            ],
            Role::Call => vec![
                event("function_call_arguments.done", draft)
                    .set("name", item.json().get("name"))
                    .set("arguments", text),
            ],
            Role::FreeCall | Role::Other => Vec::new(),
        };
        frames.push(object! {"type": "response.output_item.done", "output_index": draft.index, "item": item});
        frames
    }

    fn end(&self, head: Json<'_>, _: Json<'_>, _: bool) -> Vec<Raw> {
        let response = head.get("response").set("status", "completed").remove("output");
        vec![object! {"type": "response.completed", "response": response}]
    }
}

/// `call` as a call of the draft's tool, which may be in a namespace.
fn named(call: Raw, draft: &Draft<'_>) -> Raw {
    let [namespace, name] = call.json().fields(["namespace", "name"]).map(Json::text);
    if name == draft.name || format!("{namespace}.{name}") == draft.name {
        return call;
    }
    let request = &draft.reply.request;
    let is_bare = || request.members().get("tools").items().any(|it| it.get("name").is(draft.name));
    match draft.name.split_once('.').filter(|_| !is_bare()) {
        Some((namespace, name)) => call.set("namespace", namespace).set("name", name),
        None => call.remove("namespace").set("name", draft.name),
    }
}

fn is_commentary(item: Json<'_>) -> bool {
    let phase = item.get("phase");
    item.get("type").is("message") && phase.exists() && !phase.is("final_answer")
}

fn is_draft(item: Json<'_>) -> bool {
    let holds_json = |text: &str| text.contains('{') || text.contains("[\"") || is_json(text);
    is_commentary(item) && item.get("content").items().any(|it| holds_json(&it.get("text").text()))
}

/// The origin's part with this text, and without what describes the old one.
fn content_part(draft: &Draft<'_>, text: &str) -> Raw {
    let mut parts = draft.origin.json().get("content").items();
    match parts.find(|part| part.get("type").is("output_text")) {
        Some(part) => part
            .set("text", text)
            .reset("annotations", Json::EMPTY_LIST)
            .reset("logprobs", Json::EMPTY_LIST),
        None => {
            object! {"type": "output_text", "text": text, "annotations": Json::EMPTY_LIST, "logprobs": Json::EMPTY_LIST}
        }
    }
}

/// The items that have left. Where one was kept, it is the last event's own copy that counts.
fn final_output(own: Json<'_>, parts: &[(Role, Raw)]) -> Raw {
    let key = |item: Json<'_>| item.fields(["type", "id", "call_id"]).map(|it| it.bytes().to_vec());
    let own: Vec<_> = own.items().collect();
    let with_ids = own.iter().filter(|item| item.get("id").is_filled());
    let by_id: HashMap<_, _> = with_ids.map(|item| (key(*item), item)).collect();
    Raw::list(parts.iter().enumerate().map(|(position, (role, item))| {
        // Some servers give the copies new ids.
        let in_place = own
            .get(position)
            .filter(|copy| own.len() == parts.len() && copy.get("type") == item.json().get("type"));
        let copy = by_id.get(&key(item.json())).copied().or(in_place);
        copy.filter(|_| *role == Role::Other).map_or(item.json(), |copy| *copy)
    }))
}

/// An event about the item that `draft` is.
fn event(name: &str, draft: &Draft<'_>) -> Raw {
    let is_text = draft.role == Role::Text;
    let id = draft.origin.json().get("id").filled().map(Json::into_raw);
    object! {
        "type": format!("response.{name}"),
        "item_id": id.unwrap_or_else(|| draft.new_id(if is_text { "msg" } else { "fc" }).into_raw()),
        "output_index": draft.index,
        "content_index": is_text.then_some(0_usize),
    }
}

struct Item {
    role: Role,
    name: String,
    text: String,
    is_server_tool: bool,
}

impl Item {
    fn read(item: Json<'_>, events: &mut Events<'_>) -> Self {
        let [kind, content, namespace, name, arguments, input] =
            item.fields(["type", "content", "namespace", "name", "arguments", "input"]);
        let name = match namespace.filled().map(|it| format!("{}.{}", it.text(), name.text())) {
            // OpenAI puts a tool that was loaded late in a namespace of the tool's own name.
            Some(full) if namespace != name || events.request.tool(&full).is_some() => full,
            _ => name.or(kind).text().into(),
        };
        let runs_in_app = || {
            item.get("execution").is("client")
                || kind.is("shell_call") && !item.get("environment.container_id").exists()
        };
        let (role, text) = match &*kind.text() {
            "message" if is_commentary(item) => (Role::Other, String::new()),
            "message" => {
                let parts = content.items().map(|part| part.fields(["text", "refusal"]));
                if parts.clone().any(|[_, refusal]| refusal.exists()) {
                    events.overrule(0, Ending::Refusal);
                }
                (Role::Text, parts.map(|[text, _]| text.text()).collect())
            }
            "function_call" => (Role::Call, arguments.text_or_source().into()),
            "custom_tool_call" => (Role::FreeCall, input.text().into()),
            "computer_call" | "local_shell_call" | "apply_patch_call" => {
                (Role::FreeCall, String::new())
            }
            other if other.ends_with("_call") && runs_in_app() => (Role::FreeCall, String::new()),
            other => {
                if other.ends_with("_approval_request") {
                    events.overrule(0, Ending::Fragment);
                } else if other.ends_with("_call") {
                    events.server_tool();
                }
                (Role::Other, String::new())
            }
        };
        let is_server_tool = role == Role::Other && kind.text().ends_with("_call");
        Self { role, name, text, is_server_tool }
    }

    fn start(&self, block: Json<'_>, events: &mut Events<'_>) -> usize {
        let part = events.start(0, self.role, &self.name, block);
        // SDKs add a stream's deltas to what the item starts with.
        events.grow_by(part, &self.text);
        if self.is_server_tool {
            events.tool_boundary(0);
        }
        // In a stream, only the item's end shows what it holds.
        events
            .set_draft(part, if events.streamed { is_commentary(block) } else { is_draft(block) });
        part
    }
}

fn decode_item_event(event: &str, frame: Json<'_>, events: &mut Events<'_>) {
    let [index, id, item, delta, arguments] =
        frame.fields(["output_index", "item_id", "item", "delta", "arguments"]);
    // llama.cpp numbers no items, and some servers send an item's text or end without adding it.
    // Ollama gives two items one number.
    let keys = [item.get("call_id"), id, item.get("id"), index]
        .map(|key| key.filled().unwrap_or_default());
    let is_known = keys.iter().any(|&key| events.find(0, key).is_some());
    let part = match event {
        "output_item.added" | "output_item.done" if !item.exists() => return,
        "output_item.added" | "output_item.done" if !is_known || event.ends_with("added") => {
            let part = Item::read(item, events).start(item, events);
            events.open(part, frame, &keys);
            part
        }
        "output_text.delta" if !is_known && keys.iter().any(|key| key.exists()) => {
            let part = events.start(0, Role::Text, "", Json::ABSENT);
            events.open(part, frame, &keys);
            part
        }
        _ if !is_known
            && !matches!(event, "output_text.delta" | "function_call_arguments.delta") =>
        {
            return;
        }
        _ => {
            let Some(part) = events.block_of(frame, &keys) else { return };
            part
        }
    };
    match event {
        "output_text.delta" | "function_call_arguments.delta" | "custom_tool_call_input.delta" => {
            events.grow(part, delta)
        }
        "reasoning_text.delta" | "reasoning_summary_text.delta"
            if events.role(part) == Role::Other =>
        {
            events.grow(part, delta)
        }
        "refusal.delta" => events.overrule(0, Ending::Refusal),
        "function_call_arguments.done" => {
            events.confirm(part, &arguments.text_or_source());
            events.end(part);
        }
        "output_item.done" => {
            let Item { role, text, .. } = Item::read(item, events);
            events.confirm_role(part, role);
            events.confirm(part, &text);
            events.update(part, item);
            events.set_draft(part, events.role(part) == Role::Other && is_draft(item));
            events.close(part, "arguments");
        }
        _ => {}
    }
}

/// A whole body, or the copy of it that ends a stream.
fn decode_response(response: Json<'_>, events: &mut Events<'_>) {
    let [output, status, details, usage, error] =
        response.fields(["output", "status", "incomplete_details", "usage", "error"]);
    let is_response = output.is_list() || status.exists() || events.streamed;
    if error.is_filled() && (status.is("failed") || !is_response) {
        events.usage(usage);
        return events.error();
    } else if !is_response {
        return;
    }
    let items: Vec<_> = output.items().map(|item| (item, Item::read(item, events))).collect();
    let has_cut_answer = items
        .iter()
        .any(|(block, item)| item.role != Role::Other && block.get("status").is("incomplete"));
    if events.streamed && output.is_list() && items.is_empty() {
        events.repeat_nothing();
    } else if events.streamed {
        let text: String = items
            .iter()
            .filter(|(_, item)| item.role == Role::Text)
            .map(|(_, item)| &*item.text)
            .collect();
        let calls = items.into_iter().filter(|(_, item)| item.role.is_call());
        events.confirm_all(
            &text,
            calls.map(|(block, Item { role, name, text, .. })| (role, block, name, text)),
        );
    } else {
        for (block, item) in items {
            let part = item.start(block, events);
            events.piece(part, block);
        }
    }
    let ending = match (&*status.text(), &*details.get("reason").text()) {
        ("completed" | "", _) if !has_cut_answer => Ending::Stop,
        ("completed" | "", _)
        | (
            "incomplete",
            ""
            | "length"
            | "max_tokens"
            | "max_output_tokens"
            | "max_messages"
            | "reasoning_deadline_exceeded",
        ) => Ending::Length,
        ("incomplete", "content_filter") => Ending::Refusal,
        ("failed", _) => Ending::Failed,
        ("queued" | "in_progress" | "cancelled", _) | (_, "steered" | "interrupted") => {
            Ending::Fragment
        }
        _ => Ending::StopSequence,
    };
    events.usage(usage);
    events.finish(0, ending);
}
