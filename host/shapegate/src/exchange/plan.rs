//! Match: which contracts govern a request's answers.

use std::sync::Arc;

use bytes::Bytes;
use serde::Deserialize;
use shapegate_dialect::{Notation, Output, Request, ToolChoice, Unjudgeable, WireSchema};

use super::structured::Structured;
use crate::{
    config::Mode,
    proxy::Inbound,
    state::{Binding, Contract, State, Unbound},
};

pub struct Plan {
    /// The contract of the exchange as a whole.
    pub contract: Arc<Contract>,
    pub mode: Mode,
    /// What the text output is held to, if it is an answer.
    pub text: Option<Arc<Binding>>,
    /// Why nothing in the reply can be judged, if that is known already.
    pub unjudgeable: Option<Unbound>,
    /// The contracts that govern one tool each.
    tools: Vec<Arc<Contract>>,
    /// The contract of all other tools.
    other_tools: Arc<Contract>,
    pub structured: Option<Structured>,
}

impl Plan {
    /// A plan with nothing to judge yet.
    pub fn under(contract: Arc<Contract>) -> Self {
        let (mode, other_tools) = (contract.settings.mode, contract.clone());
        Self {
            contract,
            mode,
            text: None,
            unjudgeable: None,
            tools: Vec::new(),
            other_tools,
            structured: None,
        }
    }

    /// None for a request with no schema and no contract.
    pub async fn of(inbound: &Inbound, request: &Request) -> Option<Self> {
        let (state, ask) = (&inbound.state, request.ask());
        let own = own_schema(&ask.output);
        let (text, tools) = attached(state, inbound.named.as_ref(), request);
        if own.is_none() && !ask.offers_tools && text.is_none() && inbound.named.is_none() {
            return None;
        }

        let text_contract = text.clone().unwrap_or_else(|| state.defaults.clone());
        // A contract that was chosen for one schema by its name has rules for that schema alone.
        let lends = |contract: &Arc<Contract>| {
            contract.schema.is_none()
                && (inbound.named.is_some()
                    || contract.matches.as_ref().is_none_or(|keys| keys.schema_name.is_none()))
        };
        let other_tools = text.clone().filter(lends).unwrap_or_else(|| state.defaults.clone());
        let contract = inbound
            .named
            .as_ref()
            .or(text.as_ref())
            .or(tools.first())
            .unwrap_or(&state.defaults)
            .clone();

        // A contract that observes keeps the defaults from altering the exchanges that it attaches to.
        let governed = |name: &String| tools.iter().any(|contract| contract.tool() == Some(name));
        let enforced = text.iter().chain(&tools).any(|contract| contract.is_enforced())
            || (text.is_none()
                && inbound.named.as_ref().is_none_or(|named| named.is_enforced())
                && state.defaults.is_enforced()
                && (own.is_some()
                    || tools.is_empty()
                    || !request.tool_names().iter().all(governed)));
        let mode = if enforced { Mode::Enforce } else { Mode::Observe };
        let mut plan = Self { mode, tools, other_tools, ..Self::under(contract) };

        if ask.tool_choice == ToolChoice::Offered
            && (own.is_some() || text_contract.schema.is_some())
        {
            match state.bind(&text_contract, own, None).await {
                Ok(binding) => plan.text = Some(binding),
                Err(unbound) => plan.unjudgeable = Some(unbound),
            }
        } else if !ask.offers_tools {
            plan.unjudgeable = Some(unjudgeable(Unjudgeable::NoAnswer));
        }
        plan.unjudgeable = plan.unjudgeable.or(ask.unjudgeable.map(unjudgeable));
        Some(plan)
    }

    pub fn tool_contract(&self, name: &str) -> &Arc<Contract> {
        self.tools
            .iter()
            .find(|contract| contract.tool() == Some(name))
            .unwrap_or(&self.other_tools)
    }

    /// Whether answers under `contract` may be altered in this exchange.
    pub fn enforces(&self, contract: &Contract) -> bool {
        self.structured.is_some() || (self.mode == Mode::Enforce && contract.is_enforced())
    }

    /// Whether what cannot be judged is rejected, not skipped.
    pub fn is_strict(&self, contract: &Contract) -> bool {
        // A contract for one tool has no say over the others.
        let whole = self.contract.is_strict() && self.contract.tool().is_none();
        self.structured.is_some() || (self.mode == Mode::Enforce && (contract.is_strict() || whole))
    }

    /// The binding of the text output, unless it is only observed.
    pub fn enforced_text(&self) -> Option<&Arc<Binding>> {
        self.text.as_ref().filter(|binding| self.enforces(&binding.contract))
    }
}

pub const NO_ANSWER: &str = "no-answer";
pub const FRAGMENT: &str = "fragment";

pub fn unjudgeable(why: Unjudgeable) -> Unbound {
    let (reason, cause) = match why {
        Unjudgeable::Fragment => (FRAGMENT, "the reply is only a part of an answer"),
        Unjudgeable::Background => ("background", "a background job's answer is fetched later"),
        Unjudgeable::NoAnswer => (NO_ANSWER, "the request asks for no JSON"),
    };
    Unbound { reason, cause: cause.into() }
}

/// The configured contract for the text output, and those for tools, the winners first.
fn attached(
    state: &State,
    named: Option<&Arc<Contract>>,
    request: &Request,
) -> (Option<Arc<Contract>>, Vec<Arc<Contract>>) {
    let ask = request.ask();
    let schema_name = std::cell::LazyCell::new(|| schema_name(&ask.output));
    let mut matching: Vec<_> = (state.contracts.values())
        .filter_map(|contract| Some((contract, contract.matches.as_ref()?)))
        .filter(|(_, keys)| {
            keys.model.as_ref().is_none_or(|model| *model == ask.model)
                && keys.tool.as_ref().is_none_or(|tool| request.tool(tool).is_some())
                && (keys.schema_name.is_none() || keys.schema_name == *schema_name)
        })
        .collect();
    matching.sort_by_key(|(_, keys)| std::cmp::Reverse(keys.key_count()));

    // A named contract with no schema takes over every schema of the request.
    let alone = named.is_some_and(|named| named.schema.is_none() && named.tool().is_none());
    let ranked = named
        .into_iter()
        .chain(matching.into_iter().map(|(contract, _)| contract).filter(|_| !alone));
    let (tools, texts): (Vec<_>, Vec<_>) =
        ranked.cloned().partition(|contract| contract.tool().is_some());
    (texts.into_iter().next(), tools)
}

fn own_schema(output: &Output) -> Option<WireSchema> {
    let plain = |name: &str, raw| WireSchema {
        name: Some(name.to_owned()),
        raw: Bytes::from_static(raw),
        notation: Notation::JsonSchema,
    };
    match output {
        Output::Text => None,
        Output::AnyJson => Some(plain("json", b"{}")),
        Output::AnyObject => Some(plain("json_object", br#"{"type":"object"}"#)),
        Output::Schema(wire) => Some(wire.clone()),
    }
}

/// Anthropic, Gemini and Ollama give a schema no name, but their SDKs send the type's as its title.
fn schema_name(output: &Output) -> Option<String> {
    #[derive(Deserialize)]
    struct Titled {
        title: String,
    }
    let Output::Schema(wire) = output else { return None };
    wire.name.clone().or_else(|| Some(serde_json::from_slice::<Titled>(&wire.raw).ok()?.title))
}
