//! All that is settled about an exchange before its first attempt.

use std::{borrow::Cow, sync::Arc};

use bytes::Bytes;
use shapegate_answer::Origin;
use shapegate_dialect::{
    CallRules, Kind, Notation, Output, Request, ToolChoice, Unjudgeable, WireSchema,
};

use crate::{
    attempt::Attempt,
    binding::{Binding, Wanted},
    contract::{Contract, Contracts},
    host::{Host, OtherCall, RuleContext, RuleListener},
    outcome::{Fault, Reason},
    record::Record,
    select::{Governing, Selection, sole_tool},
    settings::Mode,
    unjudged::Unjudged,
};

#[derive(Clone)]
pub struct Plan {
    pub(crate) host: Arc<dyn Host>,
    pub(crate) listener: Option<Arc<dyn RuleListener>>,
    /// As the app sent it.
    pub(crate) request: Request,
    pub(crate) call_rules: CallRules,
    pub(crate) selection: Selection,
    pub(crate) mode: Mode,
    /// What the text output is held to, if it is an answer.
    pub(crate) text: Option<Arc<Binding>>,
    /// Present if the caller gets the answer alone, as from `/v1/structured`.
    pub(crate) overrides: Option<Overrides>,
}

/// What a caller set in place of the contract's settings.
#[derive(Clone, Default)]
pub struct Overrides {
    pub attempts: Option<u32>,
    pub fallback: Option<String>,
}

/// The way that a request takes.
pub enum Course {
    /// It has no schema and no contract.
    Forward,
    /// Unless it is refused, the plan sends it and reads its reply for the tokens alone.
    Unjudged(Box<Unjudged>, Plan),
    Judged(Plan),
}

impl Course {
    /// `named` is the contract that the request names, if any.
    pub async fn of(
        request: Request,
        named: Option<Arc<Contract>>,
        contracts: &Contracts,
        host: Arc<dyn Host>,
    ) -> Self {
        let ask = request.ask();
        let selection = Selection::of_request(contracts, named, &request);
        let own = own_schema(&ask.output);
        let mut fault = ask.unjudgeable.map(Fault::from);
        // Whether it carries a schema is not known, so it must not pass unseen.
        let is_unread = fault.as_ref().is_some_and(|it| it.reason == Reason::UnsupportedFormat);
        if own.is_none() && !ask.offers_tools && selection.is_empty() && !is_unread {
            return Self::Forward;
        }

        let enforced = selection.is_enforced(|tools| {
            own.is_some() || request.tool_names().iter().any(|name| !tools.contains(&&**name))
        });
        let contract = selection.governing(None).contract;
        let mut text = None;
        if ask.tool_choice == ToolChoice::Offered && (own.is_some() || contract.schema.is_some()) {
            match host.bind(Wanted { contract, schema: own, tool: None }).await {
                Ok(binding) => text = Some(binding),
                Err(unbound) => fault = Some(unbound),
            }
        } else if !ask.offers_tools && !is_unread {
            fault = Some(Unjudgeable::NoAnswer.into());
        }
        let mode = if enforced { Mode::Enforce } else { Mode::Observe };
        let plan = Plan { text, ..Plan::new(host, request, selection, mode) };
        match fault {
            Some(fault) => plan.unjudged(fault),
            None => Self::Judged(plan),
        }
    }
}

impl Plan {
    fn new(host: Arc<dyn Host>, request: Request, selection: Selection, mode: Mode) -> Self {
        let (call_rules, listener, text, overrides) = (request.call_rules(), None, None, None);
        Self { host, listener, request, call_rules, selection, mode, text, overrides }
    }

    /// Enforces `binding` on the text, whatever its contract's mode, for a caller who gets the
    /// answer alone.
    pub fn direct(
        request: Request,
        binding: Arc<Binding>,
        overrides: Overrides,
        host: Arc<dyn Host>,
    ) -> Self {
        let selection = Selection::only(binding.contract.clone());
        let plan = Self::new(host, request, selection, Mode::Enforce);
        Self { text: Some(binding), overrides: Some(overrides), ..plan }
    }

    pub fn with_listener(self, listener: Arc<dyn RuleListener>) -> Self {
        Self { listener: Some(listener), ..self }
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// What becomes of a request in whose reply nothing can be judged.
    fn unjudged(self, fault: Fault) -> Course {
        // The rest of an answer must be asked for as its start was, and a cache must be warmed
        // with what the real request will send.
        let is_related = matches!(fault.reason, Reason::Fragment | Reason::NoAnswer);
        let instructed = is_related.then(|| Attempt::first(&self).request);
        let request = instructed.filter(|request| !request.hides_tool());
        // Where no answer is asked for, a contract has none to enforce.
        let strict = fault.reason != Reason::NoAnswer
            && self.is_strict(&self.selection.governing(None).contract);
        let unjudged = Unjudged::new(self.record(), fault, strict);
        let request = request.unwrap_or(self.request);
        Course::Unjudged(
            Box::new(unjudged),
            Self { request, mode: Mode::Observe, text: None, ..self },
        )
    }

    /// The record of an exchange that has just begun.
    pub(crate) fn record(&self) -> Record {
        let ask = self.request.ask();
        let mut record = Record {
            dialect: self.request.dialect().name(),
            model: ask.model.clone(),
            mode: self.mode,
            streamed: ask.streamed,
            ..Record::default()
        };
        match (&self.text, &ask.output) {
            (Some(binding), _) => record.count_under_binding(binding),
            (_, Output::Schema(WireSchema { name: Some(name), .. })) => {
                record.contract = name.as_str().into();
                record.count_under(self.selection.foremost());
            }
            _ => record.count_under(self.selection.foremost()),
        }
        record
    }

    /// Whether answers under `contract` may be altered in this exchange.
    pub(crate) fn enforces(&self, contract: &Contract) -> bool {
        self.overrides.is_some() || (self.mode == Mode::Enforce && contract.is_enforced())
    }

    /// Whether an answer under `contract` that cannot be judged is rejected, not skipped.
    pub(crate) fn is_strict(&self, contract: &Contract) -> bool {
        // A contract for one tool has no say over the others.
        let foremost = self.selection.foremost();
        let is_all_strict = foremost.is_strict() && foremost.tool().is_none();
        self.overrides.is_some()
            || (self.mode == Mode::Enforce && (contract.is_strict() || is_all_strict))
    }

    /// The binding of the text output, unless it is only observed.
    pub(crate) fn enforced_text(&self) -> Option<&Arc<Binding>> {
        self.text.as_ref().filter(|binding| self.enforces(&binding.contract))
    }

    /// Whether a call that the model writes as text may become a real one.
    pub(crate) fn may_write_calls(&self) -> bool {
        self.request.ask().offers_tools
            && self.call_rules.allowed.as_ref().is_none_or(|tools| !tools.is_empty())
    }

    pub(crate) fn governing(&self, kind: &Kind) -> Governing {
        match (kind, self.tool_of(kind)) {
            (Kind::MissingCall, None) => self.selection.governing_other_calls(),
            (_, tool) => self.selection.governing(tool.as_deref()),
        }
    }

    /// What the arguments of `tool` are held to, or with none, the text output.
    pub async fn binding(&self, tool: Option<&str>) -> Result<Arc<Binding>, Fault> {
        let kind = tool.map_or(Kind::Text, |tool| Kind::Call(tool.to_owned()));
        self.bind(self.governing(&kind).contract, &kind).await
    }

    /// Binds `contract` to the request's schema for an answer of this kind.
    pub(crate) async fn bind(
        &self,
        contract: Arc<Contract>,
        kind: &Kind,
    ) -> Result<Arc<Binding>, Fault> {
        let tool = self.tool_of(kind).map(Cow::into_owned);
        let schema = match (kind, &tool) {
            (_, Some(tool)) => self.request.tool(tool),
            // It only gives the violation a name to be counted under.
            (Kind::MissingCall, None) => Some(plain_schema("tool-call", b"{}")),
            _ => own_schema(&self.request.ask().output),
        };
        self.host.bind(Wanted { contract, schema, tool }).await
    }

    /// The tool that an answer calls, or that a missing call must.
    fn tool_of<'a>(&self, kind: &'a Kind) -> Option<Cow<'a, str>> {
        match kind {
            Kind::Text => None,
            Kind::Call(tool) => Some(tool.into()),
            Kind::MissingCall => sole_tool(&self.request).map(Cow::Owned),
        }
    }

    /// `sent` is the request of the attempt whose number is `attempt`. `other_calls` gives the
    /// calls that would reach the app beside this answer. It is called only if a rule may ask.
    pub(crate) fn rule_context(
        &self,
        binding: &Binding,
        tool: Option<&str>,
        sent: &Request,
        attempt: u32,
        other_calls: impl FnOnce() -> Vec<OtherCall>,
    ) -> Arc<RuleContext> {
        let origin = Origin {
            contract: binding.label.to_string(),
            model: sent.ask().model.clone(),
            tool: tool.map(str::to_owned),
            attempt,
        };
        let listener =
            self.listener.clone().map(|listener| (listener, binding.contract.settings.capture));
        let may_ask = binding.terms.rules.iter().any(|rule| rule.may_read_conversation());
        let other_calls = if may_ask { other_calls() } else { Vec::new() };
        RuleContext::of_request(origin, &self.request, other_calls, listener)
    }
}

fn own_schema(output: &Output) -> Option<WireSchema> {
    match output {
        Output::Text => None,
        Output::AnyJson => Some(plain_schema("json", b"{}")),
        Output::AnyObject => Some(plain_schema("json_object", br#"{"type":"object"}"#)),
        Output::Schema(wire) => Some(wire.clone()),
    }
}

fn plain_schema(name: &str, raw: &'static [u8]) -> WireSchema {
    let (name, raw) = (Some(name.to_owned()), Bytes::from_static(raw));
    WireSchema { name, raw, notation: Notation::JsonSchema }
}
