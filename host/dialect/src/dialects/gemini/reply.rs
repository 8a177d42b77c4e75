use super::{Gemini, partial};
use crate::{
    Ending, Failure,
    dialect::{Arguments, Framing, Raise, Replies, Stream, Wire},
    dialects::common,
    json::{Json, Raw, ToJson, object},
    relay::Edit,
    reply::{Draft, Events, Role},
};

/// Gemini 3 refuses a call in the history that has no signature, unless it has this one.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

impl Replies for Gemini {
    fn wire(&self) -> Wire {
        Wire {
            framing: Framing::List,
            // The Python SDK raises on a comment.
            keep_alive: "\n",
            raise: Raise::EventAndBare,
            input_tokens: &["promptTokenCount", "toolUsePromptTokenCount"],
            output_tokens: &["candidatesTokenCount", "thoughtsTokenCount"],
            arguments: Arguments::Object,
            ..Wire::events(Stream::Chunks(blank))
        }
    }

    fn decode(&self, frame: Json<'_>, events: &mut Events<'_>) {
        let [candidates, usage, feedback, error] =
            frame.fields(["candidates", "usageMetadata", "promptFeedback", "error"]);
        if error.or(frame.last_object().get("error")).exists() {
            return events.error();
        }
        events.usage(usage);
        if feedback.get("blockReason").exists() {
            events.finish(0, Ending::Refusal);
        } else if !candidates.is_filled() && usage.exists() && !events.streamed {
            events.finish(0, Ending::Stop);
        }
        for (position, candidate) in candidates.items().enumerate() {
            let [index, content, reason] = candidate.fields(["index", "content", "finishReason"]);
            let candidate =
                events.candidate(common::candidate_number(index, position, events.streamed));
            content.get("parts").items().for_each(|part| decode_part(part, candidate, events));
            if reason.is_filled() {
                let name = reason.count().map(|number| reason_name(number, events).into());
                let has_calls = !events.calls(candidate).is_empty();
                events.finish(candidate, ending(&name.unwrap_or_else(|| reason.text()), has_calls));
            }
        }
    }

    fn assemble(&self, block: Json<'_>, pieces: &[Json<'_>]) -> Raw {
        block.set(
            "thoughtSignature",
            pieces.iter().find_map(|piece| piece.get("thoughtSignature").filled()),
        )
    }

    fn encode(&self, draft: &Draft<'_>) -> Raw {
        if draft.role == Role::Text {
            return draft.origin.json().set("text", &*draft.text);
        }
        let part = draft.origin_or(|| object! {"thoughtSignature": NO_SIGNATURE});
        let call = part
            .json()
            .get("functionCall")
            .remove("partialArgs")
            .remove("willContinue")
            .set("name", draft.name)
            .set("args", draft.arguments());
        part.set("functionCall", call)
    }

    fn rewrite(&self, frame: Json<'_>, edit: &Edit<'_>) -> Option<Raw> {
        let lacks_candidate = edit.parts(0).is_some() && !frame.get("candidates").is_filled();
        let frame = frame.set("candidates", lacks_candidate.then_some([Json::EMPTY_OBJECT]));
        let frame = common::rewrite_items(frame.json(), "candidates", |position, candidate| {
            let number = common::candidate_number(candidate.get("index"), position, edit.streamed);
            let mut candidate = candidate.into_raw();
            if edit.ends_with_calls(number).is_some() || lacks_candidate {
                candidate = candidate.set("finishReason", "STOP").remove("finishMessage");
            }
            if let Some(mut parts) = edit.list(number) {
                if !parts.json().is_filled() {
                    let says_more = candidate.json().members().any(|(key, value)| {
                        value.is_filled() && !key.is("content") && !key.is("index")
                    });
                    if !says_more && !edit.usage.exists() {
                        return None;
                    }
                    parts = Raw::list([object! {"text": ""}]);
                }
                candidate = candidate.set("content.role", "model").set("content.parts", parts);
            }
            if edit.has_new_text(number) || edit.parts(number).is_some() {
                candidate = candidate.remove("avgLogprobs").remove("logprobsResult");
            }
            if edit.has_new_text(number) {
                candidate = candidate
                    .remove("citationMetadata")
                    .remove("groundingMetadata.groundingSupports");
            }
            Some(candidate)
        })?;
        Some(frame.set("usageMetadata", edit.usage))
    }

    /// The Python SDK sees an error in a stream only if `error` is the first key.
    fn error_body(&self, failure: &Failure) -> Raw {
        let status = match failure.status {
            422 | 424 => "FAILED_PRECONDITION",
            504 => "DEADLINE_EXCEEDED",
            500.. => "UNAVAILABLE",
            _ => "INVALID_ARGUMENT",
        };
        let cause = object! {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": failure.code, "domain": "shapegate"};
        object! {"error": object! {"code": failure.status, "message": &*failure.message, "status": status, "details": [cause]}}
    }
}

fn blank(head: Json<'_>, candidate: usize) -> Raw {
    object! {"candidates": [object! {"index": candidate}]}
        .overlay(head.pick(&["modelVersion", "responseId", "createTime"]).json())
}

fn decode_part(part: Json<'_>, candidate: usize, events: &mut Events<'_>) {
    let [text, thought, call, signature] =
        part.fields(["text", "thought", "functionCall", "thoughtSignature"]);
    if call.exists() {
        decode_call(part, call, candidate, events);
    } else if text.is_filled() && !thought.is_true() {
        events.continued(candidate, Role::Text, part, text);
        if signature.is_filled() {
            events.keep_piece();
        }
    } else {
        if part.fields(["executableCode", "toolCall"]).iter().any(|tool| tool.exists()) {
            events.tool_boundary(candidate);
        }
        // An empty text only carries a signature, which stays where it is.
        events.whole(candidate, Role::Other, "", part, [text]);
    }
}

/// A call comes whole, unless Vertex was asked to stream its arguments.
fn decode_call(piece: Json<'_>, call: Json<'_>, candidate: usize, events: &mut Events<'_>) {
    let [name, arguments, continues] = call.fields(["name", "args", "willContinue"]);
    let unfinished = events
        .calls(candidate)
        .last()
        .copied()
        .filter(|&last| !name.is_filled() && events.text(last).is_empty());
    let part =
        unfinished.unwrap_or_else(|| events.start(candidate, Role::Call, &name.text(), piece));
    events.piece(part, piece);
    if continues.is_true() {
        return;
    }
    if arguments.exists() {
        events.grow(part, arguments);
    } else if let Some(joined) = partial::join(
        events
            .pieces(part)
            .iter()
            .flat_map(|piece| Json::new(piece).get("functionCall.partialArgs").items()),
    ) {
        events.grow_by(part, &joined.to_string());
    }
    events.end(part);
}

/// Google's older clients ask for enums as numbers, which Vertex assigns differently from 9 on.
/// Each kind of filter is given as `SAFETY`.
fn reason_name(number: usize, events: &Events<'_>) -> &'static str {
    let path = events.request.target();
    match (number, path.contains("/publishers/") || path.contains("/endpoints/")) {
        (1, _) => "STOP",
        (2, _) => "MAX_TOKENS",
        (10, false) | (9, true) => "MALFORMED_FUNCTION_CALL",
        (12, false) | (15, true) => "UNEXPECTED_TOOL_CALL",
        (3 | 4 | 6..=11 | 14..=16, _) | (17, false) | (12 | 13, true) => "SAFETY",
        _ => "OTHER",
    }
}

fn ending(reason: &str, has_calls: bool) -> Ending {
    match reason {
        "STOP" => Ending::Stop,
        "MAX_TOKENS" => Ending::Length,
        "CONTINUATION" => Ending::Fragment,
        // Vertex says this beside calls that are whole, and apps run them.
        "UNEXPECTED_TOOL_CALL" if has_calls => Ending::StopSequence,
        "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" => Ending::Failed,
        "SAFETY"
        | "RECITATION"
        | "LANGUAGE"
        | "BLOCKLIST"
        | "PROHIBITED_CONTENT"
        | "SPII"
        | "MODEL_ARMOR"
        | "ESCALATION"
        | "PUP_LIMITED_DISABLED"
        | "NO_IMAGE" => Ending::Refusal,
        image if image.starts_with("IMAGE_") => Ending::Refusal,
        _ => Ending::StopSequence,
    }
}
