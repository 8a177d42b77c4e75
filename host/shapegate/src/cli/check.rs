//! `shapegate check`.

use std::{io::Read, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use shapegate_answer::{Finish, Origin, Verdict};
use shapegate_enforce::{Binding, RuleContext, Said, describe, judge_alone};

use crate::{
    config::{ConfigFile, Options},
    files,
    state::{self, Sources, load_schema},
    telemetry::log::printable,
};

/// Judge one answer against a schema, as the proxy would
///
/// Prints the answer, mended if it needs it, and exits 0; or prints the violations and exits 1.
/// Changes are listed on standard error.
#[derive(clap::Args)]
#[command(after_help = r#"Example:
  echo '{"sentiment": "POSITIVE",}' | shapegate check review.json"#)]
pub struct Args {
    /// A JSON Schema file
    schema: PathBuf,
    /// A file with what the model said [default: standard input]
    answer: Option<PathBuf>,
    /// Take the rules, settings and limits of this config's [defaults] [default: shapegate.toml, if there is one]
    #[arg(long, short, value_name = "FILE", env = "SHAPEGATE_CONFIG")]
    config: Option<PathBuf>,
    /// Hold the answer to this contract of the config too
    #[arg(long, value_name = "NAME")]
    contract: Option<String>,
    /// The text that the model worked from, for rules such as `grounded`
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    /// A JSON file with what `conversation()` gives to rules [default: an empty conversation]
    #[arg(long, value_name = "FILE")]
    conversation: Option<PathBuf>,
    /// The token limit ended the answer
    #[arg(long)]
    truncated: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let file = ConfigFile::read(&Options { config: args.config, ..Options::default() }.located())?;
    let state = state::load(file).await?;
    let contract = state.contract(args.contract.as_deref())?;
    let schema = load_schema(&args.schema, contract.settings.formats, &mut Sources::default())?;
    let arguments = contract.tool().is_some();
    let binding =
        Binding::new(contract.clone(), Some(schema), None, arguments, state.host.limits())
            .expect("there is a schema");

    let text = match args.answer.filter(|path| path.as_os_str() != "-") {
        Some(path) => files::read_text(&path)?,
        None => {
            let mut bytes = Vec::new();
            std::io::stdin().read_to_end(&mut bytes)?;
            files::decode(&bytes).context("cannot read standard input")?
        }
    };
    let source = args.source.as_deref().map(files::read_text).transpose()?.unwrap_or_default();
    let origin = Origin { contract: binding.label.to_string(), attempt: 1, ..Origin::default() };
    let finish = if args.truncated { Finish::Length } else { Finish::Stop };
    let conversation =
        args.conversation.as_deref().map(|path| files::read_as(path, "a conversation"));
    let context =
        RuleContext::offline(origin, source, conversation.transpose()?.unwrap_or_default());
    let said = Said { text: &text, finish };
    let judgement = judge_alone(&*state.host, &binding, said, context).await;

    let good = match &judgement.verdict {
        Verdict::Valid => &text,
        Verdict::Repaired(repaired) => repaired,
        _ => {
            for violation in &judgement.violations {
                super::print(printable(&format!("{} [{}]", describe(violation), violation.code)))?;
            }
            return Ok(ExitCode::FAILURE);
        }
    };
    for change in &judgement.changes {
        let values = match (&change.from, &change.to) {
            (Some(from), Some(to)) => format!(": {from} -> {to}"),
            _ => String::new(),
        };
        let path = if change.path.is_empty() { "the text" } else { &change.path };
        eprintln!(
            "{}",
            printable(&format!("changed {path}{values} [{} by {}]", change.code, change.by))
        );
    }
    super::print(good.trim())
}
