//! A plugin with its settings, as judging calls it.

use std::sync::Arc;

use serde_json::Value;
use shapegate_answer::{Call, CallReport, Evaluation, Finding, Rule, Stage, Violation};

use crate::{
    Limits, Plugin,
    call_error::{CallError, shorten},
    guest::bindings::shapegate::plugin::types,
    table::Tables,
};

const CODE_BYTES: usize = 64;
/// A violation's message goes back to the model, at a price.
const MESSAGE_CHARACTERS: usize = 2000;

/// What makes a plugin a rule.
pub struct RuleOptions<'a> {
    /// Null stands for no settings.
    pub settings: &'a Value,
    pub tables: Tables,
    /// See [`Rule::allows_reask`].
    pub reask: bool,
}

impl<'a> From<&'a Value> for RuleOptions<'a> {
    fn from(settings: &'a Value) -> Self {
        Self { settings, tables: Tables::default(), reask: true }
    }
}

pub struct PluginRule {
    pub plugin: Plugin,
    pub settings: Arc<String>,
    pub tables: Tables,
    pub reask: bool,
    pub limits: Limits,
    pub watches: Vec<String>,
}

impl Rule for PluginRule {
    fn name(&self) -> &str {
        self.plugin.name()
    }

    fn serves(&self, stage: Stage) -> bool {
        self.plugin.description().stages.contains(&stage)
    }

    fn is_local(&self) -> bool {
        self.plugin.description().local
    }

    fn watches(&self) -> &[String] {
        &self.watches
    }

    fn allows_reask(&self) -> bool {
        self.reask
    }

    fn may_read_conversation(&self) -> bool {
        self.plugin.imports_conversation()
    }

    fn evaluate(&self, call: Call) -> Evaluation<'_> {
        Box::pin(async move {
            let (context, trace) = (call.context.clone(), Arc::default());
            let invocation = self.plugin.invocation(self.limits, &self.tables, &trace);
            let returned = invocation.evaluate(Some(call), self.settings.clone()).await;
            let findings = returned.and_then(|findings| {
                findings.into_iter().map(accept).collect::<Result<Vec<_>, _>>()
            });
            let result = match &findings {
                Ok(findings) if findings.is_empty() => "pass",
                Ok(findings)
                    if findings.iter().any(|finding| matches!(finding, Finding::Violation(_))) =>
                {
                    "violation"
                }
                Ok(_) => "edit",
                Err(call_error) => call_error.label(),
            };
            let (elapsed, output) = (trace.clock.spent(), &trace.output.text());
            context.called(CallReport { plugin: self.name(), result, elapsed, output });
            findings.map_err(|call_error| call_error.to_string())
        })
    }
}

fn accept(finding: types::Finding) -> Result<Finding, CallError> {
    let malformed = |what: &str| CallError::Malformed(what.into());
    let (types::Finding::Edit(types::Edit { path, code, .. })
    | types::Finding::Violation(types::Violation { path, code, .. })) = &finding;
    if !is_pointer(path) {
        return Err(malformed("a path that is not a JSON Pointer, such as /items/0/price"));
    }
    if !is_code(code) {
        return Err(malformed("a code that is not one short word, such as out-of-range"));
    }
    Ok(match finding {
        types::Finding::Edit(types::Edit { path, code, value }) => {
            let value = value.map(|json| serde_json::from_str(&json)).transpose();
            Finding::Edit {
                path,
                code,
                value: value.map_err(|_| malformed("an edit whose value is not JSON"))?,
            }
        }
        types::Finding::Violation(types::Violation { path, code, message }) => {
            Finding::Violation(Violation {
                path,
                code,
                message: shorten(&message, MESSAGE_CHARACTERS),
            })
        }
    })
}

fn is_pointer(path: &str) -> bool {
    (path.is_empty() || path.starts_with('/'))
        && path.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']))
}

fn is_code(code: &str) -> bool {
    (1..=CODE_BYTES).contains(&code.len())
        && code.chars().all(|letter| letter.is_alphanumeric() || "-_.".contains(letter))
}
