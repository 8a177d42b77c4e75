use super::Responses;
use crate::{
    Ending, Failure,
    dialect::{Blocks, Replies, Stream, Wire},
    dialects::common,
    json::{Json, Raw, ToJson, object},
    relay::Edit,
    reply::{Draft, Events, Role},
};

impl Replies for Responses {
    fn wire(&self) -> Wire {
        Wire::events(Stream::Blocks(&Responses))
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
                .set("content", [output_text(&draft.text)]),
            Role::Call => {
                let (namespace, name) = match draft.name.split_once('.') {
                    Some((namespace, name)) if !draft.origin.json().get("name").is(draft.name) => {
                        (Some(namespace), name)
                    }
                    _ => (None, draft.name),
                };
                let call = draft.origin_or(|| object! {"type": "function_call", "id": draft.new_id("fc"), "call_id": draft.new_id("call")});
                call.remove("namespace")
                    .set("namespace", namespace)
                    .set("name", name)
                    .set("arguments", &*draft.text)
            }
            Role::FreeCall | Role::Other => {
                return draft.origin.clone().reset("input", &*draft.text);
            }
        };
        item.set("status", "completed")
    }

    fn rewrite(&self, frame: Json<'_>, edit: &Edit<'_>) -> Option<Raw> {
        let old = if edit.streamed { frame.get("response") } else { frame };
        if !old.exists() {
            return Some(frame.into_raw());
        }
        let mut response = old.set("output", edit.list(0)).set("usage", edit.usage);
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
                .set("type", is_mended.then_some("response.completed")),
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
}

impl Blocks for Responses {
    fn index_key(&self) -> &'static str {
        "output_index"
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
            frames.push(event("content_part.added", draft).set("part", output_text("")));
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
                event("content_part.done", draft).set("part", output_text(text)),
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
        let response =
            head.get("response").set("status", "completed").set("output", Json::EMPTY_LIST);
        vec![object! {"type": "response.completed", "response": response}]
    }
}

fn output_text(text: &str) -> Raw {
    object! {"type": "output_text", "text": text, "annotations": Json::EMPTY_LIST, "logprobs": Json::EMPTY_LIST}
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
}

impl Item {
    fn read(item: Json<'_>, events: &mut Events<'_>) -> Self {
        let [kind, phase, content, namespace, name, arguments, input] =
            item.fields(["type", "phase", "content", "namespace", "name", "arguments", "input"]);
        let name = match namespace.filled() {
            Some(namespace) => format!("{}.{}", namespace.text(), name.text()),
            None => name.or(kind).text().into(),
        };
        let runs_in_app = || {
            item.get("execution").is("client")
                || kind.is("shell_call") && !item.get("environment.container_id").exists()
        };
        let (role, text) = match &*kind.text() {
            "message" if phase.exists() && !phase.is("final_answer") => {
                (Role::Other, String::new())
            }
            "message" => {
                let parts = content.items().map(|part| part.fields(["text", "refusal"]));
                if parts.clone().any(|[_, refusal]| refusal.exists()) {
                    events.overrule(0, Ending::Refusal);
                }
                (Role::Text, parts.map(|[text, _]| text.text()).collect())
            }
            "function_call" => (Role::Call, arguments.text().into()),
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
        Self { role, name, text }
    }
}

fn decode_item_event(event: &str, frame: Json<'_>, events: &mut Events<'_>) {
    let [index, id, item, delta, arguments] =
        frame.fields(["output_index", "item_id", "item", "delta", "arguments"]);
    // llama.cpp numbers no items, and some servers send an item's text or end without adding it.
    let keys = [index, id, item.get("id"), item.get("call_id")];
    let is_known = keys.iter().any(|&key| events.find(0, key).is_some());
    let part = match event {
        "output_item.added" | "output_item.done" if !item.exists() => return,
        "output_item.added" | "output_item.done" if !is_known || event.ends_with("added") => {
            let Item { role, name, text } = Item::read(item, events);
            let part = events.start(0, role, &name, item);
            events.open(part, frame, &keys);
            // SDKs add the deltas to what the item starts with.
            events.grow_by(part, &text);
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
            events.confirm(part, &arguments.text());
            events.end(part);
        }
        "output_item.done" => {
            let Item { role, text, .. } = Item::read(item, events);
            events.confirm_role(part, role);
            events.confirm(part, &text);
            events.update(part, item);
            events.close(part, "arguments");
        }
        _ => {}
    }
}

/// A whole body, or the copy of it that ends a stream.
fn decode_response(response: Json<'_>, events: &mut Events<'_>) {
    let [output, status, details, usage, error] =
        response.fields(["output", "status", "incomplete_details", "usage", "error"]);
    if !output.is_list() && !status.exists() && !events.streamed {
        return if error.is_filled() {
            events.error()
        };
    }
    let items: Vec<_> = output.items().map(|item| (item, Item::read(item, events))).collect();
    if events.streamed {
        let text: String = items
            .iter()
            .filter(|(_, item)| item.role == Role::Text)
            .map(|(_, item)| &*item.text)
            .collect();
        let calls = items.into_iter().filter(|(_, item)| item.role.is_call());
        events.confirm_all(
            &text,
            calls.map(|(block, Item { role, name, text })| (role, block, name, text)),
        );
    } else {
        for (block, Item { role, name, text }) in items {
            let part = events.start(0, role, &name, block);
            events.piece(part, block);
            events.grow_by(part, &text);
        }
    }
    // llama.cpp says `completed` at the token limit too.
    let limit = events.request.members().get("max_output_tokens").count();
    let is_at_limit = limit.is_some() && usage.get("output_tokens").count() >= limit;
    let ending = match (&*status.text(), &*details.get("reason").text()) {
        ("completed" | "", _) if !is_at_limit => Ending::Stop,
        ("completed" | "", _)
        | ("incomplete", "max_output_tokens" | "max_messages" | "reasoning_deadline_exceeded") => {
            Ending::Length
        }
        ("incomplete", "content_filter") => Ending::Refusal,
        ("failed", _) => Ending::Failed,
        _ => Ending::Fragment,
    };
    events.usage(usage);
    events.finish(0, ending);
}
