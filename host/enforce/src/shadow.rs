//! A first answer, judged once more under its contract's `shadow`. The exchange only sets the job
//! aside. Whoever drives it runs the job later, and nothing that it finds reaches the app.

use std::sync::Arc;

use shapegate_answer::{Change, Finish, Origin, Violation};
use shapegate_dialect::Request;

use crate::{
    binding::{Binding, Wanted},
    contract::{Contract, Contracts},
    host::{Host, OtherCall, RuleContext, RuleListener},
    judge::{Said, judge_alone, note_repair, rejected},
    outcome::Outcome,
    record::{Judged, Label},
    turn::Found,
};

/// All that it takes to judge an answer after its exchange has ended.
pub struct ShadowJob {
    /// What the answer was held to.
    live: Wanted,
    request: Request,
    other_calls: Vec<OtherCall>,
    text: String,
    finish: Finish,
    /// False if the call was cancelled within the answer.
    is_whole: bool,
    /// Those of the model's turn, which hold under any contract.
    changes: Vec<Change>,
    violations: Vec<Violation>,
}

/// What a shadow made of one answer.
pub struct Shadowed {
    /// The shadow's name.
    pub contract: Arc<str>,
    /// As in [`Judged`], or `Skipped`.
    pub outcome: Outcome,
    /// Why it was skipped.
    pub reason: Option<&'static str>,
    pub violations: Vec<Label>,
    pub failed_plugin: Option<String>,
}

impl ShadowJob {
    pub(crate) fn new(
        request: &Request,
        binding: &Binding,
        found: &Found<'_>,
        finish: Finish,
        is_whole: bool,
        other_calls: Vec<OtherCall>,
    ) -> Self {
        let (contract, schema) = (binding.contract.clone(), binding.wire_schema.clone());
        Self {
            live: Wanted { contract, schema, tool: found.tool().map(str::to_owned) },
            request: request.clone(),
            other_calls,
            text: found.text.to_string(),
            finish,
            is_whole,
            changes: found.changes.clone(),
            violations: found.violations.clone(),
        }
    }

    /// About how much memory it keeps alive.
    pub fn bytes(&self) -> usize {
        let others = self.other_calls.iter().map(|call| call.tool.len() + call.arguments.len());
        self.request.body().len() + self.text.len() + others.sum::<usize>()
    }

    fn name(&self) -> Arc<str> {
        self.live.contract.shadow.clone().unwrap_or_default()
    }

    /// The result of a job that is not run.
    pub fn skipped(&self, reason: &'static str) -> Shadowed {
        Shadowed {
            contract: self.name(),
            outcome: Outcome::Skipped,
            reason: Some(reason),
            violations: Vec::new(),
            failed_plugin: None,
        }
    }

    pub async fn run(
        self,
        contracts: &Contracts,
        host: &dyn Host,
        listener: Arc<dyn RuleListener>,
    ) -> Shadowed {
        if !self.is_whole {
            return self.skipped("stopped-early");
        }
        let Some(contract) = promoted(&self.live.contract, contracts) else {
            return self.skipped("reloaded");
        };
        let binding = match host.bind(Wanted { contract, ..self.live.clone() }).await {
            Ok(binding) => binding,
            Err(fault) => return self.skipped(fault.reason.as_str()),
        };
        let name = self.name();
        let judgement = if self.violations.is_empty() {
            let origin = Origin {
                contract: binding.label.to_string(),
                model: self.request.ask().model.clone(),
                tool: self.live.tool,
                attempt: 1,
            };
            let listener = Some((listener, binding.contract.settings.capture));
            let context =
                RuleContext::of_request(origin, &self.request, self.other_calls, listener);
            let said = Said { text: &self.text, finish: self.finish };
            let mut judgement = judge_alone(host, &binding, said, context).await;
            for change in self.changes {
                note_repair(&mut judgement, &self.text, change);
            }
            judgement
        } else {
            rejected(self.violations)
        };
        let Judged { outcome, violations, failed_plugin, .. } =
            Judged::new(0, &binding, None, &judgement);
        Shadowed { contract: name, outcome, reason: None, violations, failed_plugin }
    }
}

/// What would govern the answer if the shadow took its contract's place. None if a reload has
/// removed any of them.
fn promoted(live: &Contract, contracts: &Contracts) -> Option<Arc<Contract>> {
    let by_name = |name: &Option<Arc<str>>| contracts.named.get(name.as_deref()?);
    let shadow = by_name(&live.shadow)?;
    if live.added_to.is_none() {
        return Some(shadow.clone());
    }
    let (named, matched) = (by_name(&live.name)?, by_name(&live.added_to)?);
    let (named, matched) = if named.shadow.is_some() { (shadow, matched) } else { (named, shadow) };
    Some(match named.schema {
        Some(_) => named.clone(),
        None => Arc::new(named.added_to(matched, &contracts.defaults)),
    })
}
