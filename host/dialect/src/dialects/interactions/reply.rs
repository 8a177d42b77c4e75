use super::Interactions;
use crate::{
    Ending, Failure,
    dialect::{Arguments, Blocks, Raise, Replies, Stream, Wire},
    dialects::common,
    json::{Json, Raw, ToJson, object},
    relay::Edit,
    reply::{Draft, Events, Role},
};

impl Replies for Interactions {
    fn wire(&self) -> Wire {
        Wire {
            // The SDKs hand an error event to the app like any other.
            raise: Raise::EventAndAbort,
            input_tokens: &["total_input_tokens", "total_tool_use_tokens"],
            output_tokens: &["total_output_tokens", "total_thought_tokens"],
            arguments: Arguments::StreamedObject,
            ..Wire::events(Stream::Blocks(&Interactions))
        }
    }

    fn decode(&self, frame: Json<'_>, events: &mut Events<'_>) {
        let [kind, index, step, delta, interaction, error] =
            frame.fields(["event_type", "index", "step", "delta", "interaction", "error"]);
        match &*kind.text() {
            _ if kind.is("error") || error.or(frame.last_object().get("error")).is_filled() => {
                events.error()
            }
            _ if !events.streamed => decode_interaction(frame, events),
            "interaction.created" => drop(events.candidate(0)),
            "step.start" => {
                let (role, name) = (role(step, events), step.get("name").text());
                let part = events.start(0, role, &name, step);
                events.open(part, frame, &[index]);
                common::texts(step.get("content"))
                    .filter(|_| role == Role::Text)
                    .for_each(|text| events.grow(part, text));
            }
            "step.delta" => {
                if let Some(part) = events.block_of(frame, &[index]) {
                    decode_delta(delta, part, events);
                }
            }
            "step.stop" => {
                if let Some(part) = events.block_of(frame, &[index]) {
                    events.close(part, "arguments");
                }
            }
            "interaction.completed" => {
                events.done();
                decode_interaction(interaction, events);
            }
            _ => {}
        }
    }

    fn assemble(&self, block: Json<'_>, pieces: &[Json<'_>]) -> Raw {
        let deltas = pieces.iter().filter_map(|piece| piece.get("delta").filled());
        let (mut summary, mut content, mut step) = (Vec::new(), Vec::new(), block.into_raw());
        for delta in deltas {
            match &*delta.get("type").text() {
                "thought_summary" => summary.push(delta.get("content")),
                "text" | "image" | "audio" | "video" | "document" => content.push(delta),
                "arguments_delta" | "text_annotation_delta" => {}
                _ => step = step.overlay(delta.remove("type").json()),
            }
        }
        let longer =
            |key: &str, more: Vec<Json<'_>>| (!more.is_empty()).then(|| block.get(key).push(more));
        step.set("summary", longer("summary", summary)).set("content", longer("content", content))
    }

    fn encode(&self, draft: &Draft<'_>) -> Raw {
        if draft.role == Role::Text {
            let media = Raw::list(
                draft
                    .origin
                    .json()
                    .get("content")
                    .items()
                    .filter(|item| !item.get("type").is("text")),
            );
            return object! {"type": "model_output", "content": media.json().push([common::text_block(&draft.text)])};
        }
        let call =
            draft.origin_or(|| object! {"type": "function_call", "id": draft.new_id("call")});
        call.set("name", draft.name).set("arguments", draft.arguments())
    }

    fn rewrite(&self, frame: Json<'_>, edit: &Edit<'_>) -> Option<Raw> {
        if edit.request.hides_tool() && frame.get("status").is("requires_action") && edit.streamed {
            return None;
        }
        let old = if edit.streamed { frame.get("interaction") } else { frame };
        if !old.exists() {
            return Some(frame.into_raw());
        }
        let has_steps = !edit.streamed || old.get("steps").exists();
        let mut interaction =
            old.set("steps", edit.list(0).filter(|_| has_steps)).set("usage", edit.usage);
        if let Some(calls) = edit.ends_with_calls(0) {
            interaction = interaction.set("status", status(calls)).remove("errors");
        }
        if edit.request.hides_tool() {
            interaction = interaction.remove("tools").remove("generation_config.tool_choice");
        }
        Some(if edit.streamed { frame.set("interaction", interaction) } else { interaction })
    }

    fn error_body(&self, failure: &Failure) -> Raw {
        object! {"error": object! {"code": failure.code, "message": &*failure.message}}
    }

    fn error_event(&self, failure: &Failure) -> Raw {
        self.error_body(failure).set("event_type", "error")
    }
}

impl Blocks for Interactions {
    fn event_key(&self) -> &'static str {
        "event_type"
    }

    fn open(&self, draft: &Draft<'_>) -> Vec<Raw> {
        let step = draft.encode().reset("arguments", Json::EMPTY_OBJECT);
        let media = step.json().get("content").items().filter(|item| !item.get("type").is("text"));
        let start = object! {"event_type": "step.start", "index": draft.index, "step": step.json().remove("content")};
        [start].into_iter().chain(media.map(|item| delta(draft, item.into_raw()))).collect()
    }

    fn grow(&self, draft: &Draft<'_>, text: &str) -> Option<Raw> {
        Some(match draft.role {
            Role::Text => delta(draft, common::text_block(text)),
            _ => delta(draft, object! {"type": "arguments_delta", "arguments": text}),
        })
    }

    fn close(&self, draft: &Draft<'_>) -> Vec<Raw> {
        vec![object! {"event_type": "step.stop", "index": draft.index}]
    }

    fn end(&self, head: Json<'_>, _: Json<'_>, calls: bool) -> Vec<Raw> {
        let interaction = head.get("interaction").remove("steps").set("status", status(calls));
        vec![object! {"event_type": "interaction.completed", "interaction": interaction}]
    }
}

fn delta(draft: &Draft<'_>, delta: Raw) -> Raw {
    object! {"event_type": "step.delta", "index": draft.index, "delta": delta}
}

fn status(calls: bool) -> &'static str {
    if calls { "requires_action" } else { "completed" }
}

pub fn is_input(kind: Json<'_>) -> bool {
    matches!(&*kind.text(), "user_input" | "system_input" | "function_result")
}

fn role(step: Json<'_>, events: &mut Events<'_>) -> Role {
    let [kind, content] = step.fields(["type", "content"]);
    match &*kind.text() {
        "model_output" if !content.is_filled() || common::texts(content).next().is_some() => {
            Role::Text
        }
        "function_call" => Role::Call,
        other => {
            if other.ends_with("_call") {
                events.server_tool();
                // The last event of a stream only repeats the step.
                if !events.is_done() {
                    events.tool_boundary(0);
                }
            }
            Role::Other
        }
    }
}

fn decode_delta(delta: Json<'_>, part: usize, events: &mut Events<'_>) {
    let [kind, text, arguments, content] = delta.fields(["type", "text", "arguments", "content"]);
    match &*kind.text() {
        "text" if events.block(part).get("type").is("model_output") => {
            events.recast(part, Role::Text);
            events.grow(part, text);
            events.keep_piece();
        }
        "image" | "audio" | "video" | "document" => events.recast(part, Role::Other),
        "arguments_delta" if events.role(part) == Role::Call => events.grow(part, arguments),
        "thought_summary" if events.role(part) == Role::Other => {
            events.grow(part, content.get("text"))
        }
        _ => {}
    }
}

/// A whole body, or the copy of it that ends a stream.
fn decode_interaction(interaction: Json<'_>, events: &mut Events<'_>) {
    let [steps, status, usage] = interaction.fields(["steps", "status", "usage"]);
    let steps: Vec<_> = steps.items().collect();
    let own =
        steps.iter().rposition(|step| is_input(step.get("type"))).map_or(0, |input| input + 1);
    let (mut text, mut calls) = (String::new(), Vec::new());
    for (position, step) in steps.into_iter().enumerate() {
        let role = if position < own { Role::Other } else { role(step, events) };
        let [name, content, arguments] = step.fields(["name", "content", "arguments"]);
        let arguments = arguments.or(Json::EMPTY_OBJECT);
        match (role, events.streamed) {
            (Role::Call, false) => events.whole(0, role, &name.text(), step, [arguments]),
            (_, false) => events.whole(0, role, "", step, common::texts(content)),
            (Role::Call, true) => {
                calls.push((role, step, name.text().into(), arguments.source().into()))
            }
            (Role::Text, true) => text.extend(common::texts(content).map(Json::text)),
            (_, true) => {}
        }
    }
    if events.streamed {
        events.confirm_all(&text, calls.into_iter());
    }
    events.usage(usage);
    let ending = match &*status.text() {
        "" => return,
        "completed" | "requires_action" => Ending::Stop,
        "incomplete" | "budget_exceeded" => Ending::Length,
        "failed" => Ending::Failed,
        "requires_continuation" | "queued" | "in_progress" | "idle" | "cancelled" => {
            Ending::Fragment
        }
        _ => Ending::StopSequence,
    };
    events.finish(0, ending);
}
