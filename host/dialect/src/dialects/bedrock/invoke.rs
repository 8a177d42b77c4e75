//! InvokeModel takes each vendor's own body. Anthropic's is left to its dialect, with the model in
//! the path and the events in AWS's frames.

use crate::{
    Ask, CallRules, Dialect, Ending, Failure, Unjudgeable, WireSchema,
    dialect::{Framing, Replies, Requests, Tools, Wire},
    dialects::anthropic::Anthropic,
    json::{Json, Raw},
    relay::Edit,
    reply::{Draft, Events, Reply},
    request::{Body, History, Turn},
    schema::Native,
};

pub struct Invoke;

impl Dialect for Invoke {
    fn name(&self) -> &'static str {
        "bedrock-invoke"
    }

    fn serves(&self, path: &str) -> bool {
        matches!(super::operation(path), "invoke" | "invoke-with-response-stream")
    }
}

impl Requests for Invoke {
    fn ask(&self, body: &Body) -> Ask {
        let ask = if is_anthropics(body) {
            Anthropic.ask(body)
        } else {
            let why =
                if generates(body) { Unjudgeable::Unsupported } else { Unjudgeable::NoAnswer };
            Ask { unjudgeable: Some(why), ..Ask::default() }
        };
        Ask { model: super::model(body), streamed: super::is_streamed(body), ..ask }
    }

    fn tools<'a>(&self, body: &'a Body) -> Tools<'a> {
        Anthropic.tools(body)
    }

    fn parameters(&self, tool: Json<'_>) -> Option<WireSchema> {
        Anthropic.parameters(tool)
    }

    fn shows_all_tools(&self, body: &Body) -> bool {
        Anthropic.shows_all_tools(body)
    }

    fn call_rules(&self, body: &Body) -> CallRules {
        Anthropic.call_rules(body)
    }

    fn history<'a>(&self, body: &'a Body) -> History<'a> {
        Anthropic.history(body)
    }

    fn add_prompt(&self, body: &mut Body, prompt: &str) -> Option<()> {
        is_anthropics(body).then(|| Anthropic.add_prompt(body, prompt))?
    }

    fn native_fields(&self) -> &'static [&'static str] {
        Anthropic.native_fields()
    }

    fn set_native(&self, body: &mut Body, ask: &Ask, native: Native<'_>) -> Option<()> {
        let takes_it = is_anthropics(body) && !super::is_too_old_for_a_schema(&ask.model);
        takes_it.then(|| Anthropic.set_native(body, ask, native))?
    }

    fn force_tool(&self, body: &mut Body, ask: &Ask, native: Native<'_>) -> Option<()> {
        is_anthropics(body).then(|| Anthropic.force_tool(body, ask, native))?
    }

    fn make_reask(&self, body: &mut Body) {
        Anthropic.make_reask(body);
    }

    fn set_model(&self, body: &mut Body, model: &str) {
        super::set_model(body, model);
    }

    fn add_feedback(&self, body: &mut Body, turn: &Turn) {
        Anthropic.add_feedback(body, turn);
    }
}

impl Replies for Invoke {
    fn wire(&self) -> Wire {
        Wire { framing: Framing::Aws, ..Anthropic.wire() }
    }

    fn decode(&self, frame: Json<'_>, events: &mut Events<'_>) {
        Anthropic.decode(frame, events);
        if frame.get("amazon-bedrock-guardrailAction").is("INTERVENED") {
            events.overrule(0, Ending::Refusal);
        }
    }

    fn assemble(&self, block: Json<'_>, pieces: &[Json<'_>]) -> Raw {
        Anthropic.assemble(block, pieces)
    }

    fn encode(&self, draft: &Draft<'_>) -> Raw {
        Anthropic.encode(draft)
    }

    fn rewrite(&self, frame: Json<'_>, edit: &Edit<'_>) -> Option<Raw> {
        Anthropic.rewrite(frame, edit)
    }

    fn error_body(&self, failure: &Failure) -> Raw {
        super::error_body(failure)
    }

    fn error_event(&self, failure: &Failure) -> Raw {
        super::error_event(failure)
    }

    fn empty_reply(&self, reply: &Reply, id: &str) -> Option<Raw> {
        Anthropic.empty_reply(reply, id)
    }
}

/// The model's id cannot tell, since it may be the ARN of a profile.
fn is_anthropics(body: &Body) -> bool {
    body.get("anthropic_version").exists() && body.get("messages").exists()
}

/// Titan's text models and its embeddings can take the same body.
fn generates(body: &Body) -> bool {
    let keys = ["messages", "message", "prompt", "textGenerationConfig"];
    super::is_streamed(body)
        || keys.iter().any(|key| body.get(key).is_filled())
        || super::model(body).contains("titan-text")
}
