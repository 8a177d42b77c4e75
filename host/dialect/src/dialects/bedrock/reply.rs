use super::Converse;
use crate::{
    Ending, Failure, Reply,
    dialect::{Arguments, Blocks, Framing, Replies, Stream, Wire},
    dialects::common,
    json::{Json, Raw, ToJson, object},
    relay::Edit,
    reply::{Draft, Events, Role, aws::EVENT},
};

const INDEX: &str = "contentBlockIndex";

impl Replies for Converse {
    fn wire(&self) -> Wire {
        Wire {
            framing: Framing::Aws,
            input_tokens: &["inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"],
            output_tokens: &["outputTokens"],
            arguments: Arguments::StreamedObject,
            ..Wire::events(Stream::Blocks(&Converse))
        }
    }

    fn decode(&self, frame: Json<'_>, events: &mut Events<'_>) {
        let [name, index, start, delta, output, reason, usage] =
            frame.fields([EVENT, INDEX, "start", "delta", "output", "stopReason", "usage"]);
        events.usage(usage);
        match &*name.text() {
            _ if !events.streamed => {
                decode_content(output.get("message.content"), events);
                finish(reason, events);
            }
            "messageStart" => drop(events.candidate(0)),
            "contentBlockStart" => {
                let role = role(start, events);
                let part = events.start(0, role, &start.get("toolUse.name").text(), frame);
                events.open(part, frame, &[index]);
            }
            "contentBlockDelta" => decode_delta(frame, index, delta, events),
            "contentBlockStop" => {
                let part = go_on(frame, index, events.find(0, index), events);
                events.close(part, "start.toolUse.input");
            }
            "messageStop" => {
                finish(reason, events);
                events.done();
            }
            _ => {}
        }
    }

    fn assemble(&self, block: Json<'_>, pieces: &[Json<'_>]) -> Raw {
        if !block.get(EVENT).exists() {
            return block.into_raw();
        }
        let deltas = |path: &'static str| {
            let values = pieces.iter().map(move |piece| piece.get("delta").get(path));
            values.filter(|value| value.exists())
        };
        let joined = |path| deltas(path).next().map(|_| Raw::joined(deltas(path)));
        let start = block.get("start");
        if start.get("toolUse").exists() {
            let input = Raw::joined(deltas("toolUse.input"));
            let input = input.json().text();
            let input = Some(Json::new(input.as_bytes())).filter(|input| input.is_valid());
            start.set("toolUse.input", input.unwrap_or(Json::EMPTY_OBJECT))
        } else if start.get("toolResult").exists() {
            start.set("toolResult.content", Raw::list(deltas("toolResult").flat_map(Json::items)))
        } else if let Some(redacted) = joined("reasoningContent.redactedContent") {
            object! {"reasoningContent": object! {"redactedContent": redacted}}
        } else if deltas("reasoningContent").next().is_some() {
            let text = Raw::joined(deltas("reasoningContent.text"));
            let signed = object! {"text": text, "signature": joined("reasoningContent.signature")};
            object! {"reasoningContent": object! {"reasoningText": signed}}
        } else {
            start.set("image.source", deltas("image.source").next_back())
        }
    }

    fn encode(&self, draft: &Draft<'_>) -> Raw {
        if draft.role == Role::Text {
            // Without its origin's citations, which are of the old text.
            return object! {"text": &*draft.text};
        }
        // A reply has no id of its own, but each turn of a conversation has a longer request.
        let id = || format!("{}{:x}", draft.new_id("tooluse"), draft.reply.request.body().len());
        draft
            .origin_or(|| object! {"toolUse": object! {"toolUseId": id()}})
            .set("toolUse.name", draft.name)
            .set("toolUse.input", draft.arguments())
    }

    fn rewrite(&self, frame: Json<'_>, edit: &Edit<'_>) -> Option<Raw> {
        let content = edit.list(0).filter(|_| !edit.streamed);
        let frame = frame
            .set("output.message.content", content)
            .set("stopReason", edit.ends_with_calls(0).map(normal_end));
        Some(frame.reset("usage", edit.usage))
    }

    fn error_body(&self, failure: &Failure) -> Raw {
        super::error_body(failure)
    }

    fn error_event(&self, failure: &Failure) -> Raw {
        super::error_event(failure)
    }

    fn empty_reply(&self, reply: &Reply, _: &str) -> Option<Raw> {
        let message = object! {"role": "assistant"};
        Some(match reply.is_stream() {
            true => message.set(EVENT, "messageStart"),
            false => metadata(Json::ABSENT)
                .set("output.message", message.set("content", Json::EMPTY_LIST)),
        })
    }
}

impl Blocks for Converse {
    fn index_key(&self) -> Option<&'static str> {
        None
    }

    /// Text has no event that starts it.
    fn open(&self, draft: &Draft<'_>) -> Vec<Raw> {
        let start = || draft.encode().remove("toolUse.input");
        let opening = || block_event("contentBlockStart", draft).set("start", start());
        draft.role.is_call().then(opening).into_iter().collect()
    }

    fn grow(&self, draft: &Draft<'_>, text: &str) -> Option<Raw> {
        let path = if draft.role == Role::Text { "delta.text" } else { "delta.toolUse.input" };
        Some(block_event("contentBlockDelta", draft).set(path, text))
    }

    fn close(&self, draft: &Draft<'_>) -> Vec<Raw> {
        vec![block_event("contentBlockStop", draft)]
    }

    fn end(&self, _: Json<'_>, usage: Json<'_>, calls: bool) -> Vec<Raw> {
        vec![
            object! {"stopReason": normal_end(calls)}.set(EVENT, "messageStop"),
            metadata(usage).set(EVENT, "metadata"),
        ]
    }
}

fn metadata(usage: Json<'_>) -> Raw {
    let zeros = common::zeros(&["inputTokens", "outputTokens", "totalTokens"]);
    object! {"usage": usage.or(zeros.json()), "metrics": common::zeros(&["latencyMs"])}
}

/// A block keeps the upstream's index, since those of some models skip a number.
fn block_event(name: &str, draft: &Draft<'_>) -> Raw {
    let stated = |part: usize| Json::new(&draft.reply.part(part).block).get(INDEX).count();
    let index = match draft.part {
        Some(part) => stated(part),
        // It stands for a hidden call, which is left out.
        None if draft.role == Role::Text && draft.reply.request.hides_tool() => {
            draft.reply.all.candidates[0].text_parts.first().and_then(|&call| stated(call))
        }
        None => {
            let latest = draft.reply.all.parts.len().checked_sub(1).and_then(stated);
            latest.map(|latest| latest.saturating_add(1 + draft.nth_new))
        }
    };
    Raw::default().set(EVENT, name).set(INDEX, index.unwrap_or(draft.index))
}

fn decode_content(content: Json<'_>, events: &mut Events<'_>) {
    if content.is_list() {
        events.candidate(0);
    }
    for block in content.items() {
        let [text, cited, call] = block.fields(["text", "citationsContent", "toolUse"]);
        let [name, input] = call.fields(["name", "input"]);
        let cited = cited.get("content").items().map(|piece| piece.get("text"));
        match role(block, events) {
            Role::Text => events.whole(0, Role::Text, "", block, cited.chain([text])),
            role => events.whole(0, role, &name.text(), block, [input.or(Json::EMPTY_OBJECT)]),
        }
    }
}

fn decode_delta(frame: Json<'_>, index: Json<'_>, delta: Json<'_>, events: &mut Events<'_>) {
    let [text, citation, call, reasoning] =
        delta.fields(["text", "citation", "toolUse", "reasoningContent"]);
    let is_text = text.is_filled() || citation.exists();
    // Text must never hide in a block that is not judged, whatever index it comes under.
    let known = events.find(0, index).filter(|&part| match events.role(part) {
        Role::Other if is_text => !began_as_other(events.block(part)),
        Role::Other => true,
        Role::Text => !reasoning.exists(),
        _ => !is_text,
    });
    let part = match call.exists() {
        // Arguments need the start of their block, which names the tool.
        true => events.block_of(frame, &[index]),
        false => Some(go_on(frame, index, known, events)),
    };
    let Some(part) = part else { return };
    if is_text {
        events.recast(part, Role::Text);
    }
    match events.role(part) {
        Role::Other if call.exists() && !events.block(part).get("start.toolUse").exists() => {
            events.confirm_role(part, Role::Call)
        }
        Role::Other => events.grow(part, reasoning.get("text")),
        _ => events.grow(part, text.or(call.get("input"))),
    }
}

/// The block that `frame` belongs to. Most have no event that starts them, and one that has
/// shown nothing yet is no answer: gpt-oss opens with an empty text.
fn go_on(frame: Json<'_>, index: Json<'_>, known: Option<usize>, events: &mut Events<'_>) -> usize {
    if let Some(part) = known {
        events.piece(part, frame);
        return part;
    }
    let part = events.start(0, Role::Other, "", frame);
    events.open(part, frame, &[index]);
    part
}

fn began_as_other(first_frame: Json<'_>) -> bool {
    first_frame.get("start").is_filled() || first_frame.get("delta.reasoningContent").exists()
}

fn role(block: Json<'_>, events: &mut Events<'_>) -> Role {
    match block.fields(["text", "citationsContent", "toolUse"]) {
        [.., call] if call.get("type").is("server_tool_use") => {
            events.server_tool();
            events.tool_boundary(0);
            Role::Other
        }
        [.., call] if call.exists() => Role::Call,
        [text, cited, _] if text.is_filled() || cited.exists() => Role::Text,
        _ => Role::Other,
    }
}

fn finish(reason: Json<'_>, events: &mut Events<'_>) {
    let ending = match &*reason.text() {
        "" if !events.streamed => return,
        "end_turn" | "tool_use" => Ending::Stop,
        "max_tokens" | "model_context_window_exceeded" => Ending::Length,
        "guardrail_intervened" | "content_filtered" => Ending::Refusal,
        "malformed_model_output" | "malformed_tool_use" => Ending::Failed,
        _ => Ending::StopSequence,
    };
    events.finish(0, ending);
}

fn normal_end(calls: bool) -> &'static str {
    if calls { "tool_use" } else { "end_turn" }
}
