//! Reads what one candidate of a reply did: its calls, those that it wrote as text, or its text.

use std::{borrow::Cow, sync::OnceLock};

use serde_json::Value;
use shapegate_answer::{
    Change, Violation,
    markup::{self, Tools, Written, WrittenCall},
};
use shapegate_dialect::{Ending, Kind, Reply, ToolChoice, is_json};

use crate::{
    answers::AnswerState, host::OtherCall, judge::read_change, plan::Plan, settings::Prose,
};

/// The code of a written call that the model may not have meant to be run.
const IN_DOUBT: &str = "call-in-doubt";

/// What a reply has for one answer.
#[derive(Clone)]
pub struct Found<'a> {
    /// Where it stands in its reply. A call that was written as text has the text's place.
    pub place: usize,
    /// A call of no tool that the model may call is a `MissingCall`.
    pub kind: Kind,
    pub text: Cow<'a, str>,
    /// It was written as text, after this many bytes of prose.
    pub written_at: Option<usize>,
    /// What had to be changed to read it.
    pub changes: Vec<Change>,
    /// What is wrong with it, whatever its schema says.
    pub violations: Vec<Violation>,
}

impl Found<'_> {
    pub fn tool(&self) -> Option<&str> {
        self.kind.tool()
    }

    pub fn as_other_call(&self) -> Option<OtherCall> {
        Some(OtherCall { tool: self.tool()?.into(), arguments: self.text.to_string() })
    }

    fn refuse(&mut self, code: &str, message: impl Into<String>) {
        self.violations.push(Violation::new("", code, message));
    }
}

/// One candidate of a reply.
pub struct Turn<'a> {
    plan: &'a Plan,
    reply: &'a Reply,
    candidate: usize,
    tool_names: OnceLock<Vec<String>>,
    /// The calls that the model was told were not run. A `MissingCall` may have been any call.
    not_run: Vec<Kind>,
}

impl<'a> Turn<'a> {
    pub fn new(plan: &'a Plan, reply: &'a Reply, candidate: usize) -> Self {
        Self { plan, reply, candidate, tool_names: OnceLock::new(), not_run: Vec::new() }
    }

    /// The same turn, as the reply to feedback on `answers`.
    pub fn after_feedback<'b>(self, answers: impl Iterator<Item = &'b AnswerState>) -> Self {
        let kind = |answer: &AnswerState| {
            let was_doubted = answer.last_violations().iter().any(|it| it.code == IN_DOUBT);
            if was_doubted { Kind::MissingCall } else { answer.kind.clone() }
        };
        Self { not_run: answers.map(kind).collect(), ..self }
    }

    /// Its answers, from the place `from` on. Text beside calls is prose, and no answer.
    pub fn answers(&self, from: usize) -> Vec<Found<'a>> {
        let calls = self.places(|kind| matches!(kind, Kind::Call(_)));
        let mut found = match calls.clone().next() {
            Some(_) => calls.filter(|place| *place >= from).map(|place| self.call(place)).collect(),
            None => self.without_calls(),
        };
        let is_void = self.reply.ending(self.candidate) == Some(Ending::Failed);
        let is_too_many = self.plan.call_rules.one_at_a_time && found.len() > 1;
        for found in &mut found {
            if is_void {
                found.violations.clear();
                found.refuse("generation-failed", "the provider says that generation failed");
            } else if is_too_many {
                found.violations.push(one_at_a_time());
            }
        }
        found
    }

    /// Its text, up to any call that is written in it.
    pub fn prose(&self, found: &[Found<'_>]) -> &'a str {
        let text = self.text_place().map_or("", |place| &self.reply.answers()[place].text);
        &text[..found.iter().find_map(|found| found.written_at).unwrap_or(text.len())]
    }

    /// Whether `prose` tells, and does not ask, with a call or a tool's arguments as JSON in it.
    pub fn shows_arguments(&self, prose: &str) -> bool {
        let Some((start, end)) = prose.find('{').zip(prose.rfind('}')) else { return false };
        let json = prose.get(start..=end).unwrap_or_default();
        let Ok(Value::Object(members)) = serde_json::from_str(json) else { return false };
        let is_call =
            members.get("name").is_some_and(|name| self.names().iter().any(|it| name == it));
        !prose[end..].contains(['?', '？'])
            && (is_call || !members.is_empty() && self.may_be_arguments(json))
    }

    /// The call that the provider made at `place`.
    pub fn call(&self, place: usize) -> Found<'a> {
        let mut found = self.as_it_came(place);
        // Some providers close the object of a cut-off call themselves, so it may look valid.
        if self.reply.is_cut_off(place) {
            found.refuse("truncated", "the token limit cut the call off");
        }
        if self.reply.is_ill_formed(place) {
            found.changes.push(read_change("call-format"));
        }
        if !self.reply.is_free_call(place) {
            self.check_name(&mut found);
        }
        found
    }

    /// Refuses a call that the request's `tool_choice` does not allow.
    pub fn check_choice(&self, found: &mut Found<'_>) {
        let allowed = match (&self.plan.request.ask().tool_choice, &self.plan.call_rules.allowed) {
            (ToolChoice::Forced(tool), _) => std::slice::from_ref(tool),
            (_, Some(allowed)) => allowed,
            (_, None) => return,
        };
        if found.tool().is_some_and(|tool| !allowed.iter().any(|it| it == tool)) {
            found.kind = Kind::MissingCall;
            let message = match allowed {
                [] => "no tool may be called now".into(),
                _ => format!("only this may be called now: {}", allowed.join(", ")),
            };
            found.refuse("missing-call", message);
        }
    }

    fn places(&self, is: fn(&Kind) -> bool) -> impl Iterator<Item = usize> + Clone {
        let answers = self.reply.answers();
        (0..answers.len()).filter(move |&place| {
            answers[place].candidate == self.candidate && is(&answers[place].kind)
        })
    }

    fn text_place(&self) -> Option<usize> {
        self.places(|kind| *kind == Kind::Text).next()
    }

    fn as_it_came(&self, place: usize) -> Found<'a> {
        let answer = &self.reply.answers()[place];
        let text = self.reply.prefill(place).joined(&answer.text);
        let (changes, violations) = Default::default();
        Found { place, kind: answer.kind.clone(), text, written_at: None, changes, violations }
    }

    /// Reads a text that a schema governs.
    fn read_text(&self, text: &mut Found<'a>) {
        let (reply, place) = (self.reply, text.place);
        if reply.is_cut_off(place) {
            text.refuse("truncated", "the token limit cut the answer off");
        } else if reply.breaks_off_at_tool(place) {
            text.refuse("ambiguous", "give the whole answer after the last tool");
        } else if reply.closes_last_message(place) {
            text.refuse("syntax", "the answer closes a bracket that it did not open");
        } else if let Some(lines) = reply.blocks_apart(place) {
            text.text = reply.prefill(place).joined(&lines).into_owned().into();
        } else if reply.ending(self.candidate) == Some(Ending::Stop)
            && text.text.trim().is_empty()
            && !reply.may_have_run_tool(self.candidate)
        {
            // Some servers take all that a model says for reasoning.
            let reasoning = reply.reasoning(self.candidate);
            if reasoning.trim_start().starts_with(['{', '['])
                && is_json(&reasoning)
                && !self.may_be_arguments(&reasoning)
            {
                text.text = reasoning.trim().to_owned().into();
                text.changes.push(read_change("from-reasoning"));
            }
        }
        if reply.has_draft(self.candidate) {
            text.changes.push(read_change("preamble"));
        }
    }

    fn check_name(&self, found: &mut Found<'_>) {
        let request = &self.plan.request;
        let Some(written) = found.tool().filter(|tool| request.tool(tool).is_none()) else {
            return;
        };
        let (written, names) = (written.to_owned(), self.names());
        if names.contains(&written) {
            return;
        }
        let shows_all = request.shows_all_tools();
        // A tool that the request does not show may differ from one that it shows in case alone.
        let may_be_another = |name: &&str| !shows_all && name.eq_ignore_ascii_case(&written);
        if let Some(name) = markup::mend_name(&written, names).filter(|name| !may_be_another(name))
        {
            let (from, to) = (Some(written.into()), Some(name.into()));
            found.changes.push(Change { from, to, ..read_change("tool-name") });
            found.kind = Kind::Call(name.to_owned());
        } else if shows_all && !names.is_empty() {
            found.kind = Kind::MissingCall;
            let message =
                format!("the tools are {}, and there is no tool {written:?}", names.join(", "));
            found.refuse("unknown-tool", message);
        }
    }

    fn without_calls(&self) -> Vec<Found<'a>> {
        let Some(place) = self.text_place() else { return Vec::new() };
        let (mut text, ending) = (self.as_it_came(place), self.reply.ending(self.candidate));
        let has_ended =
            matches!(ending, Some(Ending::Stop | Ending::StopSequence | Ending::Length));
        if has_ended
            && self.plan.may_write_calls()
            && let Some(calls) = self.written_calls(&text)
        {
            return calls;
        }
        if let Some(place) = self.places(|kind| *kind == Kind::MissingCall).next() {
            text = self.as_it_came(place);
            text.refuse("missing-call", "a tool call was required, and there was none");
        } else if ending == Some(Ending::Failed) && self.plan.text.is_none() {
            // The provider failed to make a call of what the model said.
            text.kind = Kind::MissingCall;
        } else if self.plan.text.is_some() {
            self.read_text(&mut text);
        }
        vec![text]
    }

    /// None if `text` is only text.
    fn written_calls(&self, text: &Found<'a>) -> Option<Vec<Found<'a>>> {
        let (request, said) = (&self.plan.request, &self.reply.answers()[text.place].text);
        let may_be_answer = self.plan.text.is_some() && is_json(&text.text);
        let broken = |start, violation| {
            let (kind, violations) = (Kind::MissingCall, vec![violation]);
            vec![Found { kind, written_at: Some(start), violations, ..text.clone() }]
        };
        let as_text = || {
            let message = "the call was written as text, so it was not run; call the tool itself";
            Violation::new("", "call-as-text", message)
        };
        let (start, calls) = match markup::read_calls(said, self) {
            Written::Calls { start, calls } => (start, Ok(calls)),
            _ if may_be_answer => return None,
            Written::Broken(violation) => {
                (markup::ProseFinder::default().flowable(said), Err(violation))
            }
            Written::Prose => {
                let reasoning = || self.reply.reasoning(self.candidate);
                let is_stranded = said.trim().is_empty() && markup::has_call_markup(&reasoning());
                return is_stranded.then(|| broken(0, as_text()));
            }
        };
        // What the model only repeats is somebody else's text, and must never become an action.
        let messages = request.message_text();
        let is_repeated = match &calls {
            Ok(calls) => calls.iter().any(|call| markup::repeats(call, &messages)),
            Err(_) => messages.contains(said[start..].trim()),
        };
        if is_repeated || may_be_answer && self.asks_for_shape_of_call(&messages) {
            return None;
        }
        let lead_in = markup::lead_in(said, start);
        if let Some(doubt) = calls.as_ref().ok().and_then(|calls| self.doubt(lead_in, calls)) {
            return Some(broken(start, doubt));
        }
        let calls = match calls {
            // The provider's copy of this turn would lack the call that the app goes on to answer.
            Ok(_) if self.plan.call_rules.is_continued => return Some(broken(start, as_text())),
            Ok(_) if may_be_answer => return Some(broken(start, as_text())),
            Ok(calls) => calls,
            Err(violation) => return Some(broken(start, violation)),
        };
        let each = calls.into_iter().map(|call| {
            let mut found = Found {
                kind: Kind::Call(call.tool),
                text: call.arguments.into(),
                written_at: Some(start),
                changes: vec![read_change("call-from-text")],
                ..text.clone()
            };
            self.check_name(&mut found);
            self.check_choice(&mut found);
            if found.tool().is_some_and(|tool| request.tool(tool).is_none()) {
                (found.kind, found.violations) = (Kind::MissingCall, vec![as_text()]);
            }
            found
        });
        Some(each.collect())
    }

    /// Why `calls` may not be run after the prose `lead_in`.
    fn doubt(&self, lead_in: &str, calls: &[WrittenCall]) -> Option<Violation> {
        let rejects_prose = |call: &WrittenCall| {
            let tool = markup::mend_name(&call.tool, self.names()).unwrap_or(&call.tool);
            let contract = self.plan.governing(&Kind::Call(tool.into())).contract;
            contract.settings.prose == Prose::Reject && self.plan.enforces(&contract)
        };
        let is_rejected = !lead_in.is_empty() && calls.iter().any(rejects_prose);
        let is_insisted = calls.iter().all(|call| {
            let is_it = |kind: &Kind| *kind == Kind::MissingCall || kind.tool() == Some(&call.tool);
            self.not_run.iter().any(is_it)
        });
        let prose = markup::doubt(lead_in, is_insisted)
            .or_else(|| is_rejected.then(|| "other text".into()))?;
        let message = format!(
            "No tool was called, because the call was written after {prose}. If it should be run \
             now, send the call alone. If not, answer without it, or put it in a code block"
        );
        Some(Violation::new("", IN_DOUBT, message))
    }

    /// Whether the schema or the `messages` name the key that makes an answer look like a call.
    fn asks_for_shape_of_call(&self, messages: &str) -> bool {
        let schema =
            self.plan.text.as_ref().map(|it| it.document().to_string()).unwrap_or_default();
        let keys = [r#""arguments""#, r#""parameters""#];
        keys.iter().any(|key| schema.contains(key) || messages.contains(key))
    }

    /// Whether some tool that may be called has a parameter for each member of `json`.
    fn may_be_arguments(&self, json: &str) -> bool {
        let Ok(Value::Object(members)) = serde_json::from_str(json) else { return false };
        let takes_all = |it: Value| members.keys().all(|key| it["properties"].get(key).is_some());
        self.plan.may_write_calls()
            && self.names().iter().filter_map(|tool| self.schema(tool)).any(takes_all)
    }
}

/// What the model is told about a failed answer. It is never urged to make a call that it declined.
pub fn feedback(violations: &[Violation], is_call: bool, sent: &str) -> String {
    match violations.iter().find(|violation| violation.code == IN_DOUBT) {
        Some(doubt) => format!("{}.", doubt.message),
        None => shapegate_answer::feedback(violations, is_call, sent),
    }
}

pub fn one_at_a_time() -> Violation {
    Violation::new("", "parallel-calls", "only one tool may be called at a time")
}

impl Tools for Turn<'_> {
    fn names(&self) -> &[String] {
        self.tool_names.get_or_init(|| self.plan.request.tool_names())
    }

    fn schema(&self, tool: &str) -> Option<Value> {
        let tool = markup::mend_name(tool, self.names()).unwrap_or(tool);
        self.plan.request.tool(tool)?.json_schema().ok()
    }
}
