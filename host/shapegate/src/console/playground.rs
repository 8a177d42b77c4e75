//! Plays pasted answers through a real exchange. It leaves no record.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use axum::Json;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use shapegate_answer::{Advice, Ignored, Schema, SchemaOptions};
use shapegate_enforce::{Contract, Contracts, Course, Outcome, Plan, Reason, check_fallback};
use tokio::sync::Semaphore;

use super::{
    api::{ApiResult, Refusal},
    scripted::{self, Chat, Played, Turn},
};
use crate::{
    offload::{Movable, off_thread},
    services::Services,
    state::{CachingHost, State},
};

pub const MOST_BYTES: usize = 1 << 20;
const MOST_ANSWERS: usize = 5;
const NO_SCHEMA: &str = "There is no schema. Paste the JSON Schema that the app sends, or pick a contract that has one.";
const NO_OPINIONS: &str =
    "The playground asks no second model, so it shows what would happen without `confirm`.";

/// One at a time, so that the playground cannot take the proxy's threads.
static PERMIT: Semaphore = Semaphore::const_new(1);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Input {
    /// The contract that the request names.
    contract: Option<String>,
    /// It takes the place of the contract's. If the contract has none, it is the request's own.
    schema: String,
    /// The request's own schema, where the contract has one too.
    request_schema: String,
    /// The last is repeated for as long as the proxy would ask again.
    answers: Vec<Turn>,
    fallback: String,
    /// What rules read as the source text.
    source: String,
    model: String,
    /// The tool that the model calls, or "" for none. By default it is the contract's.
    tool: Option<String>,
    /// The request offers the tool, and does not force it.
    tool_is_optional: bool,
    /// What the request calls its own schema.
    name: Option<String>,
}

#[derive(Serialize)]
pub struct Output {
    prompt: String,
    example: String,
    /// The example is made from the schema alone, so a rule may refuse it.
    example_passes: bool,
    advice: Vec<Advice>,
    ignored: Vec<Ignored>,
    #[serde(flatten)]
    played: Played,
}

pub async fn try_out(
    services: axum::extract::State<Arc<Services>>,
    Json(input): Json<Input>,
) -> ApiResult<Output> {
    let _permit = PERMIT.acquire().await;
    let refusal = |error| Refusal(StatusCode::UNPROCESSABLE_ENTITY, format!("{error:#}"));
    let state = services.state();
    Movable::new(async move { output(&state, &input).await }).await.map(Json).map_err(refusal)
}

async fn output(state: &State, input: &Input) -> Result<Output> {
    ensure!(
        input.answers.len() <= MOST_ANSWERS,
        "The playground takes up to {MOST_ANSWERS} answers."
    );
    let setup = Setup::new(state, input).await?;
    let plan = setup.plan().await?;
    let binding = plan.binding(setup.chat.tool.as_deref()).await.map_err(unusable)?;
    // The config's own may fail a request's schema, and then the proxy does without it.
    if let Some(text) = &setup.new_fallback {
        let checked = check_fallback(&*setup.host, &binding, text).await;
        checked
            .map_err(|findings| anyhow!("The fallback does not meet the contract: {findings}"))?;
    }

    let schema = binding.terms.schema.clone();
    let (example, mut advice) =
        off_thread(move || (shapegate_answer::example(&schema), shapegate_answer::advise(&schema)))
            .await;
    if binding.contract.confirm.is_some() {
        let message = NO_OPINIONS.into();
        advice.insert(0, Advice { path: String::new(), code: "confirm", message });
    }
    let example =
        example.map_or_else(|why| format!("None could be made: {why}"), |json| format!("{json:#}"));
    let with_example = scripted::play(plan, &setup.chat, &[Turn::Whole(example.clone())]).await?;
    Ok(Output {
        prompt: binding.prompt().into(),
        example,
        example_passes: with_example.first_outcome() == Some(Outcome::Valid),
        advice,
        ignored: binding.terms.schema.ignored().cloned().collect(),
        played: scripted::play(setup.plan().await?, &setup.chat, &input.answers).await?,
    })
}

/// The config as the input alters it, and the request that the input stands for.
struct Setup {
    contracts: Contracts,
    named: Option<Arc<Contract>>,
    /// Apart from the proxy's, whose cache knows contracts by their names.
    host: Arc<CachingHost>,
    chat: Chat,
    /// The input's fallback, unless it is the contract's.
    new_fallback: Option<String>,
}

impl Setup {
    async fn new(state: &State, input: &Input) -> Result<Self> {
        let name = input.contract.as_deref();
        let missing = |_| anyhow!("The config has no contract {:?}.", name.unwrap_or_default());
        let mut chosen = capturing(state.contract(name).map_err(missing)?);
        let pasted = parse("The schema", &input.schema)?;
        let own = if chosen.schema.is_some() {
            let pasted = pasted.context("The contract's schema is empty.")?;
            let (formats, compile_time) = (chosen.settings.formats, state.limits().schema_time);
            let options = SchemaOptions { formats, lenient: false, compile_time };
            let compiled = off_thread(move || Schema::compile(pasted, options)).await;
            chosen.schema = Some(compiled.context("The schema cannot be used")?);
            parse("The request's own schema", &input.request_schema)?
        } else {
            pasted
        };
        let is_new = chosen.fallback.as_ref() != Some(&input.fallback);
        if is_new {
            chosen.fallback = parse("The fallback", &input.fallback)?.map(|json| json.to_string());
        }
        let new_fallback = chosen.fallback.clone().filter(|_| is_new);

        let tool = input.tool.as_deref().or(chosen.tool());
        let chat = Chat {
            model: input.model.clone(),
            source: input.source.clone(),
            tool: tool.filter(|tool| !tool.is_empty()).map(str::to_owned),
            forces_tool: !input.tool_is_optional,
            schema_name: input.name.clone(),
            schema: own,
        };
        let (chosen, configured) = (Arc::new(chosen), &state.contracts);
        let each = |(name, contract): (&String, &Arc<Contract>)| {
            (name.clone(), capturing(contract).into())
        };
        let contracts = Contracts {
            defaults: if name.is_some() {
                capturing(&configured.defaults).into()
            } else {
                chosen.clone()
            },
            named: configured.named.iter().map(each).collect(),
        };
        let host = CachingHost::new(state.limits());
        Ok(Self { contracts, named: name.map(|_| chosen), host, chat, new_fallback })
    }

    async fn plan(&self) -> Result<Plan> {
        let (request, named) = (self.chat.request()?, self.named.clone());
        match Course::of(request, named, &self.contracts, self.host.clone()).await {
            Course::Judged(plan) => Ok(plan),
            Course::Unjudged(why, _) => Err(unusable(why.fault)),
            Course::Forward => bail!(NO_SCHEMA),
        }
    }
}

fn unusable(fault: shapegate_enforce::Fault) -> anyhow::Error {
    if matches!(fault.reason, Reason::NoAnswer | Reason::UnknownTool) {
        return anyhow!(NO_SCHEMA);
    }
    let cause = fault.cause.split_once(": ").map_or(&*fault.cause, |(_, cause)| cause);
    anyhow!("The schema cannot be used: {cause}")
}

/// The page shows each answer's text and findings, which a record holds only as a capture.
fn capturing(contract: &Contract) -> Contract {
    let mut contract = contract.clone();
    contract.settings.capture = true;
    contract
}

/// None for a box that was left empty.
fn parse(what: &str, text: &str) -> Result<Option<Value>> {
    let is_python = ["'", "True", "False", "None"].iter().any(|sign| text.contains(sign));
    let hint = if is_python {
        ". If it is a Python dict, paste what json.dumps() makes of it."
    } else {
        ""
    };
    let parsed =
        Some(text.trim()).filter(|text| !text.is_empty()).map(|_| serde_json::from_str(text));
    parsed.transpose().map_err(|error| anyhow!("{what} is not JSON: {error}{hint}"))
}
