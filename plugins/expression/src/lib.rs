//! Holds an answer to a CEL condition.

mod condition;
mod numbers;
mod parsed;
mod tables;

use cel::common::value::Val;
use serde::Deserialize;
use serde_json::value::RawValue;
use shapegate_plugin::{
    Document, Findings, bindings::shapegate::plugin::host, rule, source_text, violation,
};

use condition::Condition;
use parsed::Parsed;

rule!(include_str!("../describe.json"), evaluate);

#[derive(Deserialize)]
struct Settings {
    condition: Condition,
    #[serde(default)]
    path: String,
    message: String,
    code: Option<String>,
}

/// Settings whose condition and path agree.
#[derive(Deserialize)]
#[serde(try_from = "Settings")]
struct Expression(Settings);

impl TryFrom<Settings> for Expression {
    type Error = &'static str;

    fn try_from(settings: Settings) -> Result<Self, Self::Error> {
        if settings.condition.reads("item") && split(&settings.path).0.is_empty() {
            return Err("the condition reads `item`, but the path has no *");
        }
        Ok(Self(settings))
    }
}

/// A path up to its last `*`, and the rest.
fn split(path: &str) -> (&str, &str) {
    path.split_at([path, "/"].concat().rfind("/*/").map_or(0, |star| star + 2))
}

fn evaluate(answer: &RawValue, Expression(settings): Expression) -> Findings {
    let Settings { condition, path, message, code } = settings;
    let mut variables = condition.variables();
    if condition.reads("answer") {
        variables.add_variable_as_val("answer", parse(answer.get())?);
    }
    if condition.reads("source") {
        variables.add_variable_from_value("source", source_text());
    }
    if condition.reads("conversation") {
        // Not the SDK's types, so that the condition sees every key that the host gives.
        variables.add_variable_as_val("conversation", parse(&host::conversation())?);
    }

    let (items, rest) = split(&path);
    let mut findings = Vec::new();
    for (path, item) in Document::from(answer).select(items)? {
        if condition.reads("item") {
            variables.add_variable_as_val("item", parse(item.get())?);
        }
        if !condition.holds(&variables)? {
            findings.push(violation(
                path + rest,
                code.as_deref().unwrap_or("expression"),
                &message,
            ));
        }
    }
    Ok(findings)
}

fn parse(json: &str) -> serde_json::Result<Box<dyn Val>> {
    serde_json::from_str(json).map(|Parsed(value)| value)
}
