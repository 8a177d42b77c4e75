//! The only place that picks the contracts for a request's answers.

use std::{cmp::Reverse, sync::Arc};

use serde::Deserialize;
use shapegate_dialect::{Output, Request, ToolChoice};

use crate::contract::{Contract, Contracts};

/// What `match` tables ask of a request.
pub struct Traits<'a> {
    pub model: &'a str,
    /// The name of the request's output schema.
    pub schema_name: &'a dyn Fn() -> Option<String>,
    pub offers_tool: &'a dyn Fn(&str) -> bool,
    /// The tool that the model must call, if the request leaves it just one.
    pub sole_tool: Option<&'a str>,
}

/// The contracts that attach to one request.
#[derive(Clone)]
pub struct Selection {
    defaults: Arc<Contract>,
    /// The one that the path or the header names.
    named: Option<Arc<Contract>>,
    /// Those whose `match` holds, with the most keys first.
    matched: Vec<Arc<Contract>>,
    sole_tool: Option<String>,
}

/// What one answer is held to.
pub struct Governing {
    pub contract: Arc<Contract>,
    /// A contract that only observes the answer, while `contract` is enforced on it.
    pub observer: Option<Arc<Contract>>,
}

/// One of a reply's answers, as contracts tell them apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject<'a> {
    Text,
    Call(&'a str),
    /// A call of a tool that no contract names.
    OtherCall,
}

impl Selection {
    pub fn new(contracts: &Contracts, named: Option<Arc<Contract>>, traits: &Traits<'_>) -> Self {
        let schema_name = std::cell::LazyCell::new(traits.schema_name);
        let holds = |contract: &&Arc<Contract>| {
            contract.matches.as_ref().is_some_and(|keys| {
                keys.model.as_deref().is_none_or(|model| model == traits.model)
                    && keys.tool.as_deref().is_none_or(traits.offers_tool)
                    && (keys.schema_name.is_none() || keys.schema_name == *schema_name)
            })
        };
        let mut matched: Vec<_> = contracts.named.values().filter(holds).cloned().collect();
        matched.sort_by_key(|contract| {
            Reverse(contract.matches.as_ref().map(|keys| keys.key_count()))
        });
        let sole_tool = traits.sole_tool.map(str::to_owned);
        Self { defaults: contracts.defaults.clone(), named, matched, sole_tool }
    }

    pub(crate) fn of_request(
        contracts: &Contracts,
        named: Option<Arc<Contract>>,
        request: &Request,
    ) -> Self {
        let sole_tool = named.as_ref().and_then(|_| sole_tool(request));
        let traits = Traits {
            model: &request.ask().model,
            schema_name: &|| schema_name(&request.ask().output),
            offers_tool: &|tool| request.tool(tool).is_some(),
            sole_tool: sole_tool.as_deref(),
        };
        Self::new(contracts, named, &traits)
    }

    /// Holds every answer to `contract`.
    pub(crate) fn only(contract: Arc<Contract>) -> Self {
        Self { defaults: contract, named: None, matched: Vec::new(), sole_tool: None }
    }

    /// Whether any contract of the config attaches.
    pub(crate) fn is_empty(&self) -> bool {
        self.named.is_none() && self.matched.is_empty()
    }

    pub(crate) fn has_confirm(&self) -> bool {
        self.attached().any(|contract| contract.confirm.is_some())
    }

    fn attached(&self) -> impl Iterator<Item = &Arc<Contract>> {
        [&self.defaults].into_iter().chain(&self.named).chain(&self.matched)
    }

    pub(crate) fn named(&self) -> Option<&Arc<Contract>> {
        self.named.as_ref()
    }

    /// The contract that the exchange counts under until an answer decides.
    pub(crate) fn foremost(&self) -> &Arc<Contract> {
        let matched = || self.matched_for(Subject::Text).or(self.matched.first());
        self.named.as_ref().or_else(matched).unwrap_or(&self.defaults)
    }

    /// For the arguments of `tool`, or with none, for the text output.
    pub fn governing(&self, tool: Option<&str>) -> Governing {
        self.governing_subject(tool.map_or(Subject::Text, Subject::Call))
    }

    /// For a call that is missing, where any tool would do.
    pub(crate) fn governing_other_calls(&self) -> Governing {
        self.governing_subject(Subject::OtherCall)
    }

    /// Whether the exchange may be altered. A contract that observes keeps the defaults from
    /// altering the exchanges that it attaches to. `has_others` says whether the request has a
    /// schema that is not one of the given tools'.
    pub(crate) fn is_enforced(&self, has_others: impl FnOnce(&[&str]) -> bool) -> bool {
        let tools: Vec<_> = self.attached().filter_map(|contract| contract.tool()).collect();
        let calls = tools.iter().map(|tool| Subject::Call(tool));
        let mut subjects = [Subject::Text, Subject::OtherCall].into_iter().chain(calls);
        let defaults_apply = self.named.as_ref().is_none_or(|named| named.is_enforced())
            && self.matched_for(Subject::Text).is_none()
            && self.defaults.is_enforced();
        subjects.any(|subject| self.governing_subject(subject).contract.is_strict())
            || (defaults_apply && (tools.is_empty() || has_others(&tools)))
    }

    fn governing_subject(&self, subject: Subject<'_>) -> Governing {
        let alone =
            |contract: &Arc<_>| Governing { contract: Arc::clone(contract), observer: None };
        let (named, matched) = match (self.named_for(subject), self.matched_for(subject)) {
            (Some(named), Some(matched)) => (named, matched),
            (named, matched) => return alone(named.or(matched).unwrap_or(&self.defaults)),
        };
        // Apart from these two cases, a name only adds to what `match` attaches.
        if named.schema.is_some() || named.family() == matched.family() {
            return alone(named);
        }
        match (named.is_enforced(), matched.is_enforced()) {
            (true, false) => Governing { observer: Some(matched.clone()), ..alone(named) },
            (false, true) => Governing { observer: Some(named.clone()), ..alone(matched) },
            _ => alone(&Arc::new(named.added_to(matched, &self.defaults))),
        }
    }

    fn named_for(&self, subject: Subject<'_>) -> Option<&Arc<Contract>> {
        self.named.as_ref().filter(|named| match named.tool() {
            Some(tool) => subject == Subject::Call(tool),
            None if named.schema.is_none() => true,
            // The app gets its JSON as the text, or as the arguments of the one tool.
            None => {
                subject == Subject::Text
                    || self.sole_tool.as_deref().map(Subject::Call) == Some(subject)
            }
        })
    }

    fn matched_for(&self, subject: Subject<'_>) -> Option<&Arc<Contract>> {
        let of_tool = |tool| self.matched.iter().find(|contract| contract.tool() == tool);
        // A contract that has a schema, or was chosen for one by its name, is for that alone.
        let lends = |contract: &&Arc<Contract>| {
            contract.schema.is_none()
                && (contract.matches.iter())
                    .all(|keys| keys.tool.is_none() && keys.schema_name.is_none())
        };
        match subject {
            Subject::Text => of_tool(None),
            Subject::Call(tool) => of_tool(Some(tool)).or_else(|| self.matched.iter().find(lends)),
            Subject::OtherCall => self.matched.iter().find(lends),
        }
    }
}

/// The tool that the model must call, if the request leaves it just one.
pub(crate) fn sole_tool(request: &Request) -> Option<String> {
    match &request.ask().tool_choice {
        ToolChoice::Forced(tool) => Some(tool.clone()),
        ToolChoice::Required => <[_; 1]>::try_from(request.tool_names()).ok().map(|[tool]| tool),
        ToolChoice::Offered => None,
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
