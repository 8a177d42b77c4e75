use super::Ollama;
use crate::{
    Ending, Failure, Reply,
    dialect::{Arguments, Framing, Replies, Stream, Wire},
    json::{Json, Raw, ToJson, object},
    relay::Edit,
    reply::{Draft, Events, Role},
};

const COUNTERS: [&str; 6] = [
    "prompt_eval_count",
    "eval_count",
    "total_duration",
    "load_duration",
    "prompt_eval_duration",
    "eval_duration",
];

impl Replies for Ollama {
    fn wire(&self) -> Wire {
        Wire {
            framing: Framing::Lines,
            input_tokens: &["prompt_eval_count"],
            output_tokens: &["eval_count"],
            arguments: Arguments::Object,
            ..Wire::events(Stream::Chunks(blank))
        }
    }

    fn decode(&self, frame: Json<'_>, events: &mut Events<'_>) {
        let [message, done, reason, error] =
            frame.fields(["message", "done", "done_reason", "error"]);
        if error.is_filled() {
            return events.error();
        }
        let [text, thinking, calls] =
            self.holder(frame, message).fields([self.text_key(), "thinking", "tool_calls"]);
        if done.exists() {
            events.candidate(0);
        }
        for (role, piece) in [(Role::Other, thinking), (Role::Text, text)] {
            if piece.is_filled() {
                events.continued(0, role, piece, piece);
            }
        }
        for call in calls.items() {
            let [name, arguments] = call.get("function").fields(["name", "arguments"]);
            events.whole(0, Role::Call, &name.text(), call, [arguments.or(Json::EMPTY_OBJECT)]);
        }
        if done.is_true() || done.is_false() && !events.streamed {
            events.usage(frame.pick(&COUNTERS).json());
            let ending = match &*reason.text() {
                "length" => Ending::Length,
                "load" | "unload" => Ending::Fragment,
                "stop" | "" if done.is_true() => Ending::Stop,
                _ => Ending::StopSequence,
            };
            events.finish(0, ending);
        }
    }

    fn assemble(&self, block: Json<'_>, pieces: &[Json<'_>]) -> Raw {
        if block.is_string() { Raw::joined(pieces.iter().copied()) } else { block.into_raw() }
    }

    fn encode(&self, draft: &Draft<'_>) -> Raw {
        match draft.role {
            Role::Text => (&*draft.text).into_raw(),
            _ => draft
                .origin
                .json()
                .set("function.name", draft.name)
                .set("function.arguments", draft.arguments()),
        }
    }

    fn rewrite(&self, frame: Json<'_>, edit: &Edit<'_>) -> Option<Raw> {
        let mut new = frame.into_raw();
        if let Some(parts) = edit.parts(0) {
            if parts.is_empty() && !frame.get("done").is_true() {
                return None;
            }
            let holder = with_parts(
                self.holder(frame, frame.get("message")).into_raw(),
                self.text_key(),
                parts,
            );
            new =
                if self.is_chat { frame.set("message", holder) } else { holder }.remove("logprobs");
        }
        if edit.has_new_text(0) {
            // `context` stays, with the model's own words in it: it is the app's only history.
            new = new.remove("logprobs");
        }
        if edit.ends_with_calls(0).is_some() {
            new = new.set("done", true).set("done_reason", "stop");
        }
        Some(new.overlay(edit.usage))
    }

    fn error_body(&self, failure: &Failure) -> Raw {
        object! {"error": &*failure.message}
    }

    fn empty_reply(&self, reply: &Reply, _: &str) -> Option<Raw> {
        let empty = object! {"model": &*reply.request.ask().model, "created_at": "1970-01-01T00:00:00Z", "done": !reply.is_stream()};
        Some(match self.is_chat {
            true => empty.set("message", object! {"role": "assistant", "content": ""}),
            false => empty.set("response", ""),
        })
    }
}

impl Ollama {
    /// The object that holds the text.
    fn holder<'a>(&self, frame: Json<'a>, message: Json<'a>) -> Json<'a> {
        if self.is_chat { message } else { frame }
    }

    fn text_key(&self) -> &'static str {
        if self.is_chat { "content" } else { "response" }
    }
}

fn blank(head: Json<'_>, _: usize) -> Raw {
    let frame = head.pick(&["model", "created_at", "message", "response"]);
    frame
        .reset("message", object! {"role": "assistant", "content": ""})
        .reset("response", "")
        .set("done", false)
}

/// `holder` with exactly this text and these calls.
pub fn with_parts(holder: Raw, text_key: &str, parts: &[(Role, Raw)]) -> Raw {
    let of = |wanted: Role| {
        parts.iter().filter(move |(role, _)| *role == wanted).map(|(_, part)| part.json())
    };
    let calls = Raw::list(of(Role::Call));
    holder
        .set(text_key, Raw::joined(of(Role::Text)))
        .remove("tool_calls")
        .set("tool_calls", calls.json().filled())
}
