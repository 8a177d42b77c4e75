//! `shapegate plugin test`.

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result, bail};
use parking_lot::Mutex;
use shapegate_answer::{CallReport, Context, Origin, Stage};
use shapegate_enforce::RuleContext;
use shapegate_sandbox::{Limits, Plugin, RuleOptions};

use super::{
    cases::{self, Case},
    project::CASES,
    setup::{self, Named},
};
use crate::cli::print;

/// Run a plugin's test cases in the proxy's own sandbox
///
/// Prints each case with the time of its call, and exits 1 if any fails.
#[derive(clap::Args)]
#[command(
    after_help = r#"The cases are a JSON list. One that lists no findings expects the answer to pass:
  [{ "name": "over the limit", "settings": { "limit": 10 }, "answer": { "refund": 20 },
     "findings": [{ "path": "/refund", "code": "too-high" }] }]"#
)]
pub struct Args {
    /// A source folder, a .wasm file, or a plugin's name, such as the bundled `range`
    #[arg(default_value = ".")]
    plugin: PathBuf,
    /// The file of cases [default: cases.json in the source folder]
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// Call the plugin this many times for each case, each on a fresh instance, and print the median
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroUsize,
    #[command(flatten)]
    setup: setup::Args,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let Named { setup, plugin, project, .. } = args.setup.load(&args.plugin).await?;
    let path = args.cases.or(project.map(|project| project.folder.join(CASES)));
    let path = path.context("give the file of cases with --cases")?;
    let cases = cases::read(&path)?;

    let mut failed = 0;
    for (index, case) in cases.iter().enumerate() {
        let name = case.name.clone().unwrap_or_else(|| format!("case {}", index + 1));
        let result =
            try_case(&plugin, case, &path, setup.file.config.limits.plugin(), args.repeat).await;
        let CaseResult { diff, time, output } = result.with_context(|| name.clone())?;
        let time =
            time.map_or("at load".into(), |time| format!("{:.1} µs", time.as_secs_f64() * 1e6));
        print(format!("{:4} {time:>12}  {name}", if diff.is_some() { "FAIL" } else { "ok" }))?;
        for line in diff.iter().flat_map(|diff| diff.lines()) {
            print(format!("    {line}"))?;
        }
        for line in output.lines() {
            print(format!("    | {}", line.replace(char::is_control, " ")))?;
        }
        failed += usize::from(diff.is_some());
    }
    print(format!("{} passed, {failed} failed", cases.len() - failed))?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct CaseResult {
    diff: Option<String>,
    /// None if the settings were refused.
    time: Option<Duration>,
    output: String,
}

async fn try_case(
    plugin: &Plugin,
    case: &Case,
    file: &Path,
    limits: Limits,
    repeat: NonZeroUsize,
) -> Result<CaseResult> {
    let options = RuleOptions { tables: case.tables(file).await?, ..(&case.settings).into() };
    let rule = match plugin.rule(options, limits).await {
        Ok(rule) => rule,
        Err(refusal) => {
            return Ok(CaseResult {
                diff: case.diff(&Err(format!("{refusal:#}"))),
                time: None,
                output: String::new(),
            });
        }
    };
    let exchange = Arc::new(CaseContext {
        given: RuleContext::offline(
            case.context.clone(),
            case.source.clone(),
            case.conversation.clone(),
        ),
        output: Mutex::default(),
    });
    let call = case.call(exchange.clone())?;
    match call.stage {
        stage if rule.serves(stage) => {}
        Stage::Repair => {
            bail!("the answer fails the case's schema, and the plugin does not repair")
        }
        Stage::Check => {
            bail!("the plugin only repairs, so the case needs a schema that its answer fails")
        }
    }

    let (mut times, mut came) = (Vec::new(), Ok(Vec::new()));
    for _ in 0..repeat.get() {
        let started = Instant::now();
        came = rule.evaluate(call.clone()).await;
        times.push(started.elapsed());
    }
    times.sort_unstable();
    Ok(CaseResult {
        diff: case.diff(&came),
        time: Some(times[times.len() / 2]),
        output: exchange.output.lock().clone(),
    })
}

struct CaseContext {
    given: Arc<RuleContext>,
    /// Of the last call.
    output: Mutex<String>,
}

impl Context for CaseContext {
    fn origin(&self) -> Origin {
        self.given.origin()
    }

    fn source_text(&self) -> String {
        self.given.source_text()
    }

    fn conversation(&self) -> String {
        self.given.conversation()
    }

    fn called(&self, report: CallReport<'_>) {
        report.output.clone_into(&mut self.output.lock());
    }
}
