//! `shapegate lint`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, ensure};
use serde_json::Value;
use shapegate_answer::{Schema, advise};
use shapegate_enforce::RuleConfig;

use super::{Locations, print};
use crate::{
    config::{ConfigFile, Options},
    state::{self, Sources, State, load_schema},
    telemetry::log::printable,
};

/// Load everything as `serve` would, and advise on schemas that models fill badly
///
/// What `serve` would refuse is an error, with exit code 2. Advice alone exits 0, unless --strict.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  shapegate lint --config shapegate.toml
  shapegate lint schemas/*.json --strict --allow open-object")]
pub struct Args {
    /// JSON Schema files to look at, instead of a config
    #[arg(value_name = "SCHEMA")]
    schemas: Vec<PathBuf>,
    #[command(flatten)]
    locations: Locations,
    /// The default upstream, if `serve` gets it as a flag. It is not called
    #[arg(long, value_name = "URL", env = "SHAPEGATE_UPSTREAM")]
    upstream: Option<String>,
    /// Exit 1 if there is any advice
    #[arg(long)]
    strict: bool,
    /// Leave out advice with this code
    #[arg(long, value_name = "CODE")]
    allow: Vec<String>,
}

/// One piece of advice, with its file or contract.
struct Note {
    location: String,
    code: String,
    message: String,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let mut notes = Vec::new();
    for path in &args.schemas {
        let schema = load_schema(path, true, &mut Sources::default())?;
        notes.extend(on_schema(&path.display().to_string(), &schema));
    }
    let loaded = if args.schemas.is_empty() {
        let options = Options { upstream: args.upstream, ..args.locations.options() };
        ensure!(
            options.config.is_some(),
            "there is no shapegate.toml here; give --config or schema files"
        );
        let file = ConfigFile::read(&options)?;
        file.require_upstream()?;
        let state = state::load(file).await?;
        notes.extend(on_contracts(&state));
        format!(
            "{} and {}",
            counted(state.contracts.named.len(), "contract"),
            counted(state.plugins.len(), "plugin")
        )
    } else {
        counted(args.schemas.len(), "schema")
    };

    notes.retain(|note| !args.allow.contains(&note.code));
    for Note { location, code, message } in &notes {
        print(format!("{} [{code}]\n  {}\n", printable(location), printable(message)))?;
    }
    print(format!("Loaded {loaded}, with {} of advice.", counted(notes.len(), "piece")))?;
    Ok(if args.strict && !notes.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn on_schema(name: &str, schema: &Schema) -> impl Iterator<Item = Note> {
    advise(schema).into_iter().map(move |advice| Note {
        location: if advice.path.is_empty() {
            name.into()
        } else {
            format!("{name}, at {}", advice.path)
        },
        code: advice.code.to_string(),
        message: advice.message,
    })
}

/// Rules in `[defaults]` are left alone: they serve schemas that only requests bring.
fn on_contracts(state: &State) -> Vec<Note> {
    let mut notes = Vec::new();
    for (name, config) in &state.file.config.contracts {
        let Some(schema) = &state.contracts.named[name].schema else { continue };
        notes.extend(on_schema(name, schema));
        for (index, rule) in config.rules.iter().enumerate() {
            let location =
                state.file.cite(&["contracts", name, "rules", &index.to_string(), "settings"]);
            let advice = paths(rule).filter_map(|path| on_path(schema, rule, path));
            notes.extend(advice.map(|(code, message)| Note {
                location: location.clone(),
                code: code.into(),
                message,
            }));
        }
    }
    notes
}

/// The code and the message of any advice on one of a rule's paths.
fn on_path(schema: &Schema, rule: &RuleConfig, path: &str) -> Option<(&'static str, String)> {
    let plugin = &rule.plugin;
    let steps: Vec<_> = path.split('/').map(|step| if step == "*" { "0" } else { step }).collect();
    let first = steps.join("/");
    let found = schema.schemas_at(&Value::Null, &first);
    if schema.label(&first) != first && found.iter().all(|found| found == false) {
        let message =
            format!("The schema declares nothing at {path}, so the {plugin} rule may never apply.");
        return Some(("unknown-path", message));
    }
    let cause = (plugin == "grounded").then(|| beyond_grounding(&found, rule))??;
    Some(("uncheckable-path", format!("The grounded rule cannot check {path}: {cause}.")))
}

/// Why `grounded` can check no value that `schemas` allow, if that is so.
fn beyond_grounding(schemas: &[Value], rule: &RuleConfig) -> Option<&'static str> {
    let checks_numbers = rule.settings.get("numbers").and_then(toml::Value::as_bool) != Some(false);
    let cause = |schema: &Value, kind: &str| match kind {
        "boolean" => Some("a boolean is not written in the source text, so it always passes"),
        "number" | "integer" if !checks_numbers => {
            Some("with numbers = false, a number always passes")
        }
        "string" if schema["format"] == "duration" => {
            Some("a duration passes only if the source text has it in the same form, such as P3D")
        }
        _ => None,
    };
    let causes = schemas.iter().flat_map(|schema| {
        let listed = schema["type"].as_array().into_iter().flatten();
        let kinds = listed.chain([&schema["type"]]).filter_map(Value::as_str);
        kinds.filter(|kind| *kind != "null").map(move |kind| cause(schema, kind))
    });
    causes.reduce(Option::and)?
}

/// The JSON Pointers in the settings `path` and `paths`.
fn paths(rule: &RuleConfig) -> impl Iterator<Item = &str> {
    let listed = rule.settings.get("paths").and_then(toml::Value::as_array).into_iter().flatten();
    let given = rule.settings.get("path").into_iter().chain(listed);
    given.filter_map(toml::Value::as_str).filter(|path| path.starts_with('/'))
}

fn counted(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}
