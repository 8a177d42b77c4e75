//! `shapegate check`.

mod entry;
mod lines;
mod report;

use std::{io::Read, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use shapegate_answer::{Finish, Origin};
use shapegate_enforce::{Binding, Conversation, RuleContext, Said, describe, judge_alone};

use self::report::Report;
use super::{Locations, print};
use crate::{
    config::ConfigFile,
    files,
    state::{self, Sources, State, load_schema},
    telemetry::log::printable,
};

/// Judge one answer or a file of them against a schema, as the proxy would
///
/// Prints the answer, mended if it needs it, and exits 0; or prints the violations and exits 1.
/// Changes are listed on standard error. With --lines it exits 0 only if every answer is good.
/// The rules, settings and limits are those of the config's [defaults].
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  echo '{"sentiment": "POSITIVE",}' | shapegate check review.json
  shapegate check review.json --lines batch_output.jsonl > results.jsonl"#)]
pub struct Args {
    /// A JSON Schema file
    schema: PathBuf,
    /// A file with what the model said [default: standard input]
    answer: Option<PathBuf>,
    /// Read JSON Lines of {"text": …}, or an OpenAI or Anthropic batch result file, and print one JSON result for each line
    #[arg(long)]
    lines: bool,
    /// Print the outcome, value, changes and violations as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    locations: Locations,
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
    #[arg(long, conflicts_with = "lines")]
    truncated: bool,
}

/// What every answer of one run is held to.
struct Checker {
    state: State,
    binding: Binding,
    /// The same, for what a batch shows to be a tool's arguments.
    call_binding: Binding,
    source: String,
    conversation: Conversation,
}

/// What a model said, and what is known about it.
struct Answer {
    text: String,
    finish: Finish,
    /// The tool whose arguments it is.
    tool: Option<String>,
    source: Option<String>,
}

impl Checker {
    async fn load(args: &Args) -> Result<Self> {
        let state = state::load(ConfigFile::read(&args.locations.options())?).await?;
        let contract = state.contract(args.contract.as_deref())?;
        let schema = load_schema(&args.schema, contract.settings.formats, &mut Sources::default())?;
        let bind = |arguments| {
            let (contract, schema) = (contract.clone(), Some(schema.clone()));
            Binding::new(contract, schema, None, arguments, state.host.limits())
                .expect("there is a schema")
        };
        let (binding, call_binding) = (bind(contract.tool().is_some()), bind(true));
        let source = args.source.as_deref().map(files::read_text).transpose()?.unwrap_or_default();
        let conversation =
            args.conversation.as_deref().map(|path| files::read_as(path, "a conversation"));
        let conversation = conversation.transpose()?.unwrap_or_default();
        Ok(Self { state, binding, call_binding, source, conversation })
    }

    async fn check(&self, Answer { text, finish, tool, source }: Answer) -> Report {
        let binding = if tool.is_some() { &self.call_binding } else { &self.binding };
        let contract = binding.label.to_string();
        let origin = Origin { contract, tool: tool.clone(), attempt: 1, ..Origin::default() };
        let source = source.unwrap_or_else(|| self.source.clone());
        let context = RuleContext::offline(origin, source, self.conversation.clone());
        let said = Said { text: &text, finish };
        Report::of(judge_alone(&*self.state.host, binding, said, context).await, text, tool)
    }
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let checker = Checker::load(&args).await?;
    let path = args.answer.filter(|path| path.as_os_str() != "-");
    if args.lines {
        return lines::run(checker, path.as_deref()).await;
    }
    let text = match path {
        Some(path) => files::read_text(&path)?,
        None => {
            let mut bytes = Vec::new();
            std::io::stdin().read_to_end(&mut bytes)?;
            files::decode(&bytes).context("cannot read standard input")?
        }
    };
    let finish = if args.truncated { Finish::Length } else { Finish::Stop };
    let report = checker.check(Answer { text, finish, tool: None, source: None }).await;
    if args.json {
        print(serde_json::to_string(&report)?)?;
    } else {
        print_in_words(&report)?;
    }
    Ok(if report.outcome.is_good() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn print_in_words(report: &Report) -> Result<()> {
    let Some(good) = &report.value else {
        for violation in &report.violations {
            print(printable(&format!("{} [{}]", describe(violation), violation.code)))?;
        }
        return Ok(());
    };
    for change in &report.changes {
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
    print(good.trim()).map(drop)
}
