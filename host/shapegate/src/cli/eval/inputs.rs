//! The file of inputs.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::expected::Expected;
use crate::{files, state::State};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"an object such as {"input": "I love it"}"#)]
struct Line {
    input: String,
    system: Option<String>,
    contract: Option<String>,
    #[serde(default, deserialize_with = "even_null")]
    expected: Option<Value>,
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

pub struct Input {
    pub line: usize,
    pub contract: String,
    pub system: Option<String>,
    pub text: String,
    /// The tool whose call is the answer.
    pub tool: Option<String>,
    pub expected: Option<Expected>,
}

/// `contract` and `system` stand in where a line gives none.
pub fn read(
    path: &Path,
    contract: Option<&str>,
    system: Option<&str>,
    state: &State,
) -> Result<Vec<Input>> {
    let only = state.contracts.named.keys().next().filter(|_| state.contracts.named.len() == 1);
    files::read_lines(path, "inputs", |line, text| {
        let given: Line = files::parse_line(text)?;
        let Some(name) = given.contract.as_deref().or(contract).or(only.map(String::as_str)) else {
            bail!("it names no contract; give one with --contract");
        };
        let known = state.contract(Some(name))?;
        let schema = known
            .schema
            .as_ref()
            .with_context(|| format!("the contract {name:?} has no schema"))?;
        let tool = known.tool().map(str::to_owned);
        let expected =
            given.expected.map(|given| Expected::new(given, schema, tool.is_some())).transpose()?;
        let system = given.system.or(system.map(str::to_owned));
        Ok(Input { line, contract: name.to_owned(), system, text: given.input, tool, expected })
    })
}
