//! A plugin's test cases, and whether a call did what one expects.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use shapegate_answer::{Call, Finding, Origin, Schema, SchemaOptions, Stage, json_equal};
use shapegate_enforce::Conversation;
use shapegate_sandbox::Tables;
use similar::TextDiff;

use crate::{files, state::LoadedTable};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a case: an object with an answer")]
pub struct Case {
    pub name: Option<String>,
    answer: Value,
    #[serde(default)]
    pub settings: Value,
    /// An answer that fails it goes to the repair stage.
    schema: Option<Value>,
    #[serde(default)]
    pub source: String,
    #[serde(default)]
    pub context: Origin,
    #[serde(default)]
    pub conversation: Conversation,
    /// Each is a table, or the path of a file that holds one.
    #[serde(default)]
    tables: BTreeMap<String, Value>,
    #[serde(default)]
    findings: Vec<Map<String, Value>>,
    /// Words of the error with which the plugin should fail, or refuse the settings.
    error: Option<String>,
}

pub fn read(path: &Path) -> Result<Vec<Case>> {
    let cases: Vec<Case> = files::read_as(path, "a list of cases")?;
    ensure!(!cases.is_empty(), "{} has no cases", path.display());
    Ok(cases)
}

impl Case {
    /// `file` is the one that holds the case.
    pub async fn tables(&self, file: &Path) -> Result<Tables> {
        let mut tables = Vec::new();
        for (name, written) in &self.tables {
            let table = match written {
                Value::String(path) => LoadedTable::read(&file.with_file_name(path)).await?.table,
                table => Deserialize::deserialize(table)
                    .with_context(|| format!("{name:?} is neither a table nor a file's path"))?,
            };
            tables.push((name.clone(), table));
        }
        Ok(tables.into_iter().collect())
    }

    /// The call that the proxy would make.
    pub fn call(&self, context: Arc<dyn shapegate_answer::Context>) -> Result<Call> {
        let schema =
            Schema::compile(self.schema.clone().unwrap_or(json!({})), SchemaOptions::default());
        let schema = schema.context("the case's schema is not usable")?;
        let violations = schema.violations(&self.answer);
        let stage = if violations.is_empty() { Stage::Check } else { Stage::Repair };
        Ok(Call {
            stage,
            answer: self.answer.clone().into(),
            schema,
            violations: violations.into(),
            context,
        })
    }

    /// How what came differs from what was expected, if it does.
    pub fn diff(&self, came: &Result<Vec<Finding>, String>) -> Option<String> {
        let expected = match (&self.error, came) {
            (Some(words), Err(error)) if error.contains(words) => return None,
            (Some(words), _) => vec![json!({ "error": words })],
            (None, _) => self.findings.iter().cloned().map(Value::Object).collect(),
        };
        let came: Vec<_> = match came {
            Ok(findings) => findings.iter().map(written).collect(),
            Err(error) => vec![json!({ "error": error })],
        };
        // A finding that is as expected is shown in the case's own words, so that it is no line of the diff.
        let came = came.iter().map(|finding| {
            expected.iter().find(|wanted| meets(finding, wanted)).unwrap_or(finding)
        });
        let (expected, came): (String, String) =
            (expected.iter().map(line).collect(), came.map(line).collect());
        let diff = TextDiff::from_lines(&expected, &came);
        let lines = diff.iter_all_changes().map(|change| format!("{} {change}", change.tag()));
        (expected != came).then(|| format!("- expected, + came\n{}", lines.collect::<String>()))
    }
}

fn line(finding: &Value) -> String {
    format!("{finding}\n")
}

/// A finding as a case writes it.
fn written(finding: &Finding) -> Value {
    match finding {
        Finding::Violation(violation) => json!(violation),
        Finding::Edit { path, code, value: Some(value) } => {
            json!({ "path": path, "code": code, "value": value })
        }
        Finding::Edit { path, code, value: None } => {
            json!({ "path": path, "code": code, "remove": true })
        }
    }
}

/// A case may leave out a violation's message. Numbers are compared by value.
fn meets(finding: &Value, wanted: &Value) -> bool {
    let mut finding = finding.clone();
    if let (Some(members), None) = (finding.as_object_mut(), wanted.get("message")) {
        members.shift_remove("message");
    }
    json_equal(&finding, wanted)
}
