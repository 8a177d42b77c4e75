//! `shapegate plugin inspect`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use bytesize::ByteSize;
use serde_json::{Value, json};
use shapegate_answer::Stage;

use super::setup::{self, Named};

/// Show what a plugin says of itself, and what it imports
#[derive(clap::Args)]
pub struct Args {
    /// A source folder, a .wasm file, or a plugin's name, such as the bundled `range`
    #[arg(default_value = ".")]
    plugin: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    setup: setup::Args,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let Named { plugin, bytes, origin, .. } = args.setup.load(&args.plugin).await?;
    let described = plugin.description();
    let serves = |stage| described.stages.contains(&stage);
    let stages = [
        ("load", described.vets_settings),
        ("repair", serves(Stage::Repair)),
        ("check", serves(Stage::Check)),
    ];
    let facts = json!({
        "name": plugin.name(),
        "description": described.description,
        "component": origin,
        "size": if args.json { json!(bytes) } else { json!(ByteSize::b(bytes as u64).to_string()) },
        "fingerprint": plugin.fingerprint(),
        "contract": plugin.contract_version(),
        "stages": stages.iter().filter(|(_, served)| *served).map(|(name, _)| name).collect::<Vec<_>>(),
        "local": described.local,
        "imports": plugin.imports(),
        "settings": described.settings,
    });
    if args.json {
        return crate::cli::print(format!("{facts:#}"));
    }
    let facts = facts.as_object().into_iter().flatten();
    let rows = facts
        .map(|(key, value)| format!("{key:13}{}", plain(value).replace('\n', "\n             ")));
    crate::cli::print(rows.collect::<Vec<_>>().join("\n"))
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => "none".into(),
        Value::String(text) => text.replace(char::is_control, " "),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join("\n"),
        other => format!("{other:#}"),
    }
}
