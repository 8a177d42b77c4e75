//! `shapegate lint`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, ensure};
use serde_json::Value;
use shapegate_answer::{Schema, advise};
use shapegate_enforce::RuleConfig;

use super::print;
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
    /// The config file [default: shapegate.toml]
    #[arg(long, short, value_name = "FILE", env = "SHAPEGATE_CONFIG")]
    config: Option<PathBuf>,
    /// The default upstream, if `serve` gets it as a flag. It is not called
    #[arg(long, value_name = "URL", env = "SHAPEGATE_UPSTREAM")]
    upstream: Option<String>,
    /// The folder of plugins [default: plugins, beside the config]
    #[arg(long, value_name = "FOLDER")]
    plugins: Option<PathBuf>,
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
        let (config, upstream, plugins) = (args.config, args.upstream, args.plugins);
        let options = Options { config, upstream, plugins, ..Options::default() }.located();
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
            notes.extend(paths(rule).filter(|path| !declares(schema, path)).map(|path| Note {
                location: location.clone(),
                code: "unknown-path".into(),
                message: format!(
                    "The schema declares nothing at {path}, so the {} rule may never apply.",
                    rule.plugin
                ),
            }));
        }
    }
    notes
}

/// The JSON Pointers in the settings `path` and `paths`.
fn paths(rule: &RuleConfig) -> impl Iterator<Item = &str> {
    let listed = rule.settings.get("paths").and_then(toml::Value::as_array).into_iter().flatten();
    let given = rule.settings.get("path").into_iter().chain(listed);
    given.filter_map(toml::Value::as_str).filter(|path| path.starts_with('/'))
}

fn declares(schema: &Schema, path: &str) -> bool {
    let steps: Vec<_> = path.split('/').map(|step| if step == "*" { "0" } else { step }).collect();
    let path = steps.join("/");
    schema.label(&path) == path
        || schema.schemas_at(&Value::Null, &path).iter().any(|found| found != false)
}

fn counted(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}
