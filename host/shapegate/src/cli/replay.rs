//! `shapegate replay`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::OpenOptions,
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use shapegate_answer::{Origin, json_equal};
use shapegate_dialect::{Notation, WireSchema};
use shapegate_enforce::{
    Governing, Outcome, RuleContext, Said, Selection, Traits, Wanted, describe, judge_alone,
};

use super::{Locations, print};
use crate::{
    config::ConfigFile,
    files,
    journal::{self, Case, Filter},
    state::{self, State},
    telemetry::log::printable,
};

const VALUE_CHARS: usize = 200;

/// Judge captured answers again, under today's contracts
///
/// No model is called. It lists each answer whose outcome or value is not what it was, and exits 1
/// if a good answer is no longer good, has another value, or cannot be judged. The journal has
/// answers only where `capture = true`, and valid first answers only where `capture_valid` is set.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  shapegate replay --config next.toml            try a fix on the journal's failures
  shapegate replay --export cases.jsonl          keep them as a regression set
  shapegate replay cases.jsonl --strict          check that set in CI")]
pub struct Args {
    /// Cases as JSON Lines [default: the journal's captures]
    file: Option<PathBuf>,
    #[command(flatten)]
    locations: Locations,
    /// Only the answers of this contract, tool or schema name
    #[arg(long, value_name = "NAME")]
    contract: Option<String>,
    /// Judge them under this contract instead, such as its next version
    #[arg(long = "as", value_name = "NAME")]
    instead: Option<String>,
    /// Exit 1 also if an answer that was refused now passes
    #[arg(long)]
    strict: bool,
    /// Write the cases with today's results, which makes those the expected ones
    #[arg(long, value_name = "FILE", conflicts_with = "contract")]
    save: Option<PathBuf>,
    /// Write the cases as they are, and judge nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = ["save", "strict", "instead"])]
    export: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shift {
    Unchanged,
    /// Only the start of the answer was captured.
    Partial,
    /// It was refused for the model's turn, which no contract has a say in.
    BadTurn,
    Fixed,
    Changed,
    Regressed,
    Unjudged,
}

impl Shift {
    fn word(self) -> &'static str {
        match self {
            Self::Unchanged => "unchanged",
            Self::Partial => "stopped early",
            Self::BadTurn => "bad turn",
            Self::Fixed => "fixed",
            Self::Changed => "changed",
            Self::Regressed => "regressed",
            Self::Unjudged => "not judged",
        }
    }
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let options = args.locations.options();
    let file = ConfigFile::read(&options)?;
    let mut cases = match &args.file {
        Some(path) => files::read_lines(path, "cases", |number, line| {
            from_line(number, line).context("it is not a case")
        })?,
        None => from_journal(&file.data_dir()?)?,
    };
    if let Some(name) = &args.contract {
        cases.retain(|(_, case)| label(case) == name);
        ensure!(!cases.is_empty(), "no case is of the contract {name:?}");
    }
    if let Some(path) = &args.export {
        return write(path, &cases);
    }

    let state = state::load(file).await?;
    state.contract(args.instead.as_deref())?;
    let mut shifts = BTreeMap::<Shift, usize>::new();
    // Of the first answers that were valid as they came: how many were judged, and how many refused.
    let (mut valid, mut refused) = (0, 0);
    // One cause may hold for thousands of cases.
    let mut causes = BTreeSet::new();
    for (location, case) in &mut cases {
        let before = case.clone();
        case.contract = args.instead.clone().or(case.contract.take());
        let (shift, details) = replay(&state, &before, case).await;
        *shifts.entry(shift).or_default() += 1;
        if before.outcome == Outcome::Valid && before.attempt == 1 && shift != Shift::Unjudged {
            valid += 1;
            refused += usize::from(shift == Shift::Regressed);
        }
        let outcomes = match shift {
            Shift::Unchanged | Shift::Partial => continue,
            Shift::Unjudged if !causes.insert(details.clone()) => continue,
            Shift::Unjudged | Shift::BadTurn => String::new(),
            _ => format!(": {} -> {}", before.outcome.as_str(), case.outcome.as_str()),
        };
        let head = format!("{:10} {}, {location}{outcomes}", shift.word(), label(&before));
        let details: String =
            details.iter().map(|line| format!("\n{:10} {}", "", printable(line))).collect();
        print(printable(&head) + &details)?;
    }
    let counts: Vec<_> = shifts.iter().map(|(shift, n)| format!("{n} {}", shift.word())).collect();
    print(format!("{} replayed: {}", cases.len(), counts.join(", ")))?;
    // A file of cases is otherwise a regression set, which need not stand for the traffic.
    let stands_for_traffic = args.file.is_none() || args.instead.is_some();
    if !causes.is_empty() && options.config.is_none() {
        eprintln!("there is no shapegate.toml here; name the proxy's config with --config");
    } else if refused > 0 || (valid > 0 && stands_for_traffic) {
        print(format!("{refused} of {valid} valid first answers would be refused"))?;
    } else if stands_for_traffic {
        eprintln!(
            "no valid first answer was replayed, so this does not show what a stricter contract \
             would refuse; set `capture_valid = 0.01` to keep a sample of those"
        );
    }
    if let Some(path) = &args.save {
        write(path, &cases)?;
    }
    let failing = if args.strict { Shift::Fixed } else { Shift::Changed };
    Ok(if shifts.keys().any(|shift| *shift >= failing) {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

/// Puts today's result in `case`, and says how it differs from `before`.
async fn replay(state: &State, before: &Case, case: &mut Case) -> (Shift, Vec<String>) {
    if case.stopped_early {
        return (Shift::Partial, Vec::new());
    } else if case.bad_turn {
        return (Shift::BadTurn, case.violations.iter().map(describe).collect());
    }
    match judge_again(state, case).await {
        Ok(()) => compare(before, case),
        Err(error) => (Shift::Unjudged, vec![format!("{error:#}")]),
    }
}

/// Each case, with words that say where to find it.
type Cases = Vec<(String, Case)>;

fn from_line(number: usize, line: &str) -> Result<(String, Case)> {
    let case: Case = files::parse_line(line)?;
    ensure!(
        matches!(
            case.outcome,
            Outcome::Valid | Outcome::Repaired | Outcome::Rejected | Outcome::Failed
        ),
        "the outcome of one answer is valid, repaired, rejected or failed"
    );
    ensure!(
        (case.outcome == Outcome::Repaired) == case.repaired.is_some(),
        "`repaired` goes with the outcome repaired"
    );
    Ok((format!("line {number}"), case))
}

fn from_journal(folder: &Path) -> Result<Cases> {
    let db = journal::open_to_read(folder)?;
    let (mut cases, mut place) = (Vec::new(), 0);
    while let Some((lines, next)) = journal::captures_after(&db, &Filter::default(), place)? {
        for line in lines.lines() {
            let case: Case = serde_json::from_str(line)?;
            cases.push((format!("exchange {}, attempt {}", case.id, case.attempt), case));
        }
        place = next;
    }
    ensure!(
        !cases.is_empty(),
        "the journal in {} has no captures; set `capture = true` to keep failed answers, and \
         `capture_valid = 0.01` for a sample of valid ones",
        folder.display()
    );
    Ok(cases)
}

/// Readable by its owner alone, since it holds prompts and answers.
fn write(path: &Path, cases: &Cases) -> Result<ExitCode> {
    let lines: String = cases.iter().map(|(_, case)| case.line()).collect();
    let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path);
    file.and_then(|mut file| file.write_all(lines.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))?;
    eprintln!("wrote {} cases to {}", cases.len(), path.display());
    Ok(ExitCode::SUCCESS)
}

fn label(case: &Case) -> &str {
    case.label().unwrap_or("-")
}

/// What the proxy would hold the case to, in a request that names the case's contract.
fn wanted(state: &State, case: &Case) -> Result<Wanted> {
    let named = case.contract.as_deref().map(|name| state.contract(Some(name)).cloned());
    let named = named.transpose().map_err(|error| {
        anyhow!("{error}; name another with --as, or leave it out with --contract")
    })?;
    let tool = named.as_ref().and_then(|named| named.tool()).or(case.tool.as_deref());
    let traits = Traits {
        model: &case.model,
        schema_name: &|| case.schema_name().filter(|_| tool.is_none()).map(str::to_owned),
        offers_tool: &|offered| Some(offered) == tool,
        sole_tool: tool,
    };
    let Governing { contract, observer } =
        Selection::new(&state.contracts, named.clone(), &traits).governing(tool);
    let schema = case.schema.as_ref().map(|json| WireSchema {
        name: case.name.clone(),
        raw: json.to_string().into(),
        notation: Notation::JsonSchema,
    });
    // A case is of one contract, also where that only observes beside another.
    let observer = observer.filter(|observer| observer.name.as_deref() == case.contract.as_deref());
    let contract = observer.unwrap_or(contract);
    ensure!(
        schema.is_some() || contract.schema.is_some(),
        "neither the case nor its contract has a schema"
    );
    Ok(Wanted { contract, schema, tool: tool.map(str::to_owned) })
}

/// Puts today's result in the case.
async fn judge_again(state: &State, case: &mut Case) -> Result<()> {
    let bound = state.host.bind(wanted(state, case)?).await;
    let binding = bound.map_err(|fault| anyhow!(fault.cause))?;
    let origin = Origin {
        contract: binding.label.to_string(),
        model: case.model.clone(),
        tool: case.tool.clone(),
        attempt: case.attempt,
    };
    let conversation = case.conversation.clone().unwrap_or_default();
    let context = RuleContext::offline(origin, case.source_text.clone(), conversation);
    let said = Said { text: &case.text, finish: case.finish };
    let judgement = judge_alone(&*state.host, &binding, said, context.clone()).await;
    ensure!(
        case.conversation.is_some() || !context.conversation_was_read(),
        "a rule reads the conversation, and the case has no `conversation`"
    );
    let (outcome, repaired) = Outcome::of(&judgement.verdict);
    (case.outcome, case.repaired) = (outcome, repaired.map(str::to_owned));
    (case.violations, case.changes) = (judgement.violations, judgement.changes);
    Ok(())
}

fn compare(before: &Case, after: &Case) -> (Shift, Vec<String>) {
    let violations = || after.violations.iter().map(describe).collect();
    match (delivered(before), delivered(after)) {
        (Some(old), Some(new)) if !json_equal(&old, &new) => {
            (Shift::Changed, differences("", Some(&old), Some(&new)))
        }
        (Some(_), None) => (Shift::Regressed, violations()),
        (None, None) if after.outcome > before.outcome => (Shift::Regressed, violations()),
        (None, Some(_)) => {
            let edits = after.changes.iter().filter(|change| change.from != change.to);
            (
                Shift::Fixed,
                edits
                    .map(|change| {
                        difference(&change.path, change.from.as_ref(), change.to.as_ref())
                    })
                    .collect(),
            )
        }
        _ => (Shift::Unchanged, Vec::new()),
    }
}

/// The value that the app gets, if the answer is good.
fn delivered(case: &Case) -> Option<Value> {
    let text = case.repaired.as_deref().unwrap_or(&case.text);
    (!case.outcome.is_grave()).then(|| serde_json::from_str(text).unwrap_or_else(|_| text.into()))
}

fn differences(path: &str, old: Option<&Value>, new: Option<&Value>) -> Vec<String> {
    match (old, new) {
        (Some(old), Some(new)) if json_equal(old, new) => Vec::new(),
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
            keys.into_iter()
                .flat_map(|key| differences(&format!("{path}/{key}"), old.get(key), new.get(key)))
                .collect()
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => (0..old.len().max(new.len()))
            .flat_map(|index| {
                differences(&format!("{path}/{index}"), old.get(index), new.get(index))
            })
            .collect(),
        _ => vec![difference(path, old, new)],
    }
}

fn difference(path: &str, old: Option<&Value>, new: Option<&Value>) -> String {
    let show = |value: Option<&Value>| match value.map(Value::to_string) {
        Some(text) if text.chars().count() > VALUE_CHARS => format!("{text:.VALUE_CHARS$}…"),
        text => text.unwrap_or_else(|| "nothing".into()),
    };
    format!("{}: {} -> {}", if path.is_empty() { "the answer" } else { path }, show(old), show(new))
}
