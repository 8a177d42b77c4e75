//! `shapegate eval`.

mod expected;
mod inputs;
mod report;
mod results;
mod send;
mod tables;
mod trial;
mod variant;

use std::{
    cell::Cell, collections::HashMap, num::NonZeroUsize, path::PathBuf, process::ExitCode,
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, HeaderValue, header};
use indexmap::IndexSet;
use indicatif::{ProgressBar, ProgressStyle};
use inputs::Input;
use results::Results;
use serde_json::{Value, json};
use shapegate_enforce::Binding;
use trial::Trial;
use variant::Variant;

use crate::{
    config::{ConfigFile, Options, variable},
    services::Services,
    state::{self, Sources, State},
};

const KEY_VARIABLE: &str = "SHAPEGATE_API_KEY";
/// After this many errors in a row, the rest of a variant is left for another run.
const ERRORS_IN_A_ROW: usize = 3;
const ERROR_CHARS: usize = 400;

/// Compare ways of asking, on your own model
///
/// Sends each input through the proxy to your upstream, once for each variant, and reports how many
/// answers were right, how many were usable, and what they cost. Every call is billed as usual.
/// Results are kept as they come, so the same command resumes a run. Exits 1 if any result is missing.
#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines: {"input": "..."}, each optionally with "system", "contract" and "expected"
    inputs: PathBuf,
    /// The model to ask
    #[arg(long, short)]
    model: String,
    /// The config file [default: shapegate.toml]
    #[arg(long, short, value_name = "FILE", env = "SHAPEGATE_CONFIG")]
    config: Option<PathBuf>,
    /// A URL, or the name of an upstream in the config
    #[arg(long, value_name = "URL|NAME", env = "SHAPEGATE_UPSTREAM", default_value = "default")]
    upstream: String,
    /// The contract for inputs that name none [default: the config's only one]
    #[arg(long, value_name = "NAME")]
    contract: Option<String>,
    /// The system text for inputs that have none
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    /// The variants to run, separated by commas [default: all that suit the inputs]
    #[arg(long, short, value_name = "NAMES", value_delimiter = ',')]
    variants: Vec<Variant>,
    /// How many times each input is sent under each variant
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroUsize,
    /// How many exchanges are open at once
    #[arg(long, short = 'j', value_name = "N", default_value = "4")]
    concurrency: NonZeroUsize,
    /// The token limit of each answer
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// More for each request's body, such as '{"temperature": 0.7}'
    #[arg(long, value_name = "JSON", value_parser = object)]
    body: Option<Value>,
    /// The environment variable that holds your API key [default: SHAPEGATE_API_KEY, if it is set]
    #[arg(long, value_name = "VARIABLE")]
    key_env: Option<String>,
    /// Where results are kept [default: NAME.results.jsonl, beside the inputs]
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    /// Keep the answers in the results too
    #[arg(long)]
    capture: bool,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

impl Args {
    fn upstream_url(&self) -> Option<String> {
        self.upstream.contains("://").then(|| self.upstream.clone())
    }

    fn upstream_name(&self) -> &str {
        if self.upstream_url().is_some() { "default" } else { &self.upstream }
    }

    fn key(&self) -> Result<Option<String>> {
        let key = variable(self.key_env.as_deref().unwrap_or(KEY_VARIABLE));
        // The name is not repeated, in case it is the key itself.
        ensure!(
            key.is_some() || self.key_env.is_none(),
            "the variable that --key-env names is not set"
        );
        Ok(key)
    }
}

fn object(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).map(Value::Object)
}

pub async fn run(args: Args) -> Result<ExitCode> {
    // These exchanges stay out of the journal of a proxy that serves the same config.
    let data_dir = tempfile::Builder::new().prefix("shapegate-eval").tempdir()?;
    let options = Options {
        config: args.config.clone(),
        upstream: args.upstream_url(),
        data_dir: Some(data_dir.path().to_owned()),
        ..Options::default()
    }
    .located();
    ensure!(options.config.is_some(), "eval needs a contract: give a config file with --config");
    let (services, _) = Services::open(&options).await?;
    let loaded = services.state();
    let inputs =
        inputs::read(&args.inputs, args.contract.as_deref(), args.system.as_deref(), &loaded)?;

    let (mut states, mut plan) = (Vec::new(), Vec::new());
    for variant in variants(&args.variants, &inputs)? {
        let mut file = ConfigFile::read(&options)?;
        variant.configure(&mut file.config);
        let state =
            state::build(file, &services.sandbox, Some(&loaded), &mut Sources::default()).await?;
        plan.push((variant, trials(&args, &state, variant, &inputs)?));
        states.push(state);
    }

    let key = args.key()?;
    let path = args.results.clone().unwrap_or_else(|| args.inputs.with_extension("results.jsonl"));
    let results = Results::open(&path)?;
    let pending = plan
        .iter()
        .flat_map(|(_, trials)| trials)
        .filter(|trial| results.get(&trial.key).is_none())
        .count();
    eprintln!("{pending} exchanges to run; results are kept in {}", path.display());
    let style = ProgressStyle::with_template("{msg:15} {wide_bar} {pos}/{len}, {eta} left")?;
    let progress = ProgressBar::new(pending as u64).with_style(style);
    let mut runner = Runner { args: &args, services, key, results, progress };

    let all = async {
        for (state, (variant, trials)) in states.into_iter().zip(&plan) {
            runner.services.swap(state);
            runner.variant(*variant, trials).await?;
        }
        anyhow::Ok(())
    };
    tokio::select! {
        ended = all => ended?,
        _ = tokio::signal::ctrl_c() => {}
    }
    runner.progress.finish_and_clear();

    let samples = |(variant, trials): &(Variant, Vec<Trial<'_>>)| {
        (*variant, trials.iter().map(|trial| runner.results.get(&trial.key)).collect())
    };
    let rows = report::rows(&Vec::from_iter(plan.iter().map(samples)));
    super::print(match args.json {
        true => format!("{:#}", json!({ "model": args.model, "variants": rows })),
        false => tables::all(&rows),
    })?;
    let missing: usize = rows.iter().map(|row| row.missing).sum();
    if missing > 0 {
        eprintln!(
            "{missing} exchanges have no result and are not counted; run the same command to resume"
        );
    }
    Ok(ExitCode::from(u8::from(missing > 0)))
}

/// Every variant gets every input, so that the variants can be compared.
fn variants(asked: &[Variant], inputs: &[Input]) -> Result<IndexSet<Variant>> {
    let call = inputs.iter().find(|input| input.tool.is_some());
    let suits = |variant: &Variant| call.is_none() || variant.suits_tools();
    if let (Some(variant), Some(input)) = (asked.iter().find(|it| !suits(it)), call) {
        bail!(
            "the variant {} is for text answers, and the contract {:?} governs a tool",
            variant.name(),
            input.contract
        );
    }
    let all = if asked.is_empty() { Variant::value_variants() } else { asked };
    Ok(all.iter().copied().filter(suits).collect())
}

/// In the file's order, which keeps a provider's prompt cache warm.
fn trials<'a>(
    args: &Args,
    state: &State,
    variant: Variant,
    inputs: &'a [Input],
) -> Result<Vec<Trial<'a>>> {
    let (mut trials, mut bindings, mut rounds) = (Vec::new(), HashMap::new(), HashMap::new());
    for input in inputs {
        let binding = bindings.entry(&input.contract).or_insert_with(|| {
            let contract = &state.contracts.named[&input.contract];
            let binding = Binding::alone(contract, state.host.limits());
            Arc::new(binding.expect("an input's contract has a schema"))
        });
        let round = rounds.entry((&input.contract, &input.system, &input.text)).or_insert(0);
        for _ in 0..args.repeat.get() {
            trials.push(Trial::new(args, state, variant, input, binding.clone(), *round)?);
            *round += 1;
        }
    }
    Ok(trials)
}

struct Runner<'a> {
    args: &'a Args,
    services: Arc<Services>,
    key: Option<String>,
    results: Results,
    progress: ProgressBar,
}

impl Runner<'_> {
    /// Runs the trials that have no result yet.
    async fn variant(&mut self, variant: Variant, trials: &[Trial<'_>]) -> Result<()> {
        let mut headers = HeaderMap::new();
        if let Some(key) = &self.key {
            let value = HeaderValue::try_from(format!("Bearer {key}"))
                .context("the API key is not valid in a header")?;
            headers.insert(header::AUTHORIZATION, value);
        }
        let pending: Vec<_> =
            trials.iter().filter(|trial| self.results.get(&trial.key).is_none()).collect();
        let (name, errors) = (variant.name(), Cell::new(0));
        let end = self.progress.position() + pending.len() as u64;
        self.progress.set_message(name.clone());

        let mut ended = stream::iter(pending.iter().take_while(|_| errors.get() < ERRORS_IN_A_ROW))
            .map(async |trial| {
                (
                    trial.input.line,
                    trial.run(&self.services, headers.clone(), self.args.capture).await,
                )
            })
            .buffer_unordered(self.args.concurrency.get());
        while let Some((line, sample)) = ended.next().await {
            self.progress.inc(1);
            errors.set(if sample.is_ok() { 0 } else { errors.get() + 1 });
            match sample {
                Ok(sample) => self.results.add(sample)?,
                Err(error) => {
                    let cause = shown(&error, self.key.as_deref());
                    self.progress.suspend(|| eprintln!("{name}, line {line}: {cause}"));
                }
            }
        }
        self.progress.set_position(end);
        // The bar shows only on a terminal.
        if self.progress.is_hidden() && !pending.is_empty() {
            eprintln!("{name} has ended ({end}/{})", self.progress.length().unwrap_or_default());
        }
        Ok(())
    }
}

/// An upstream's error on one line, without the key that it may quote.
fn shown(error: &anyhow::Error, key: Option<&str>) -> String {
    let text = format!("{error:#}");
    let text = key.map_or(text.clone(), |key| text.replace(key, "[key]"));
    text.chars()
        .take(ERROR_CHARS)
        .map(|letter| if letter.is_control() { ' ' } else { letter })
        .collect()
}
