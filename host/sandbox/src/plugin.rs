//! A plugin: what it says of itself, and which settings it takes.

use std::{slice, sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use shapegate_answer::{Rule, Schema, SchemaOptions, Stage};

use crate::{
    Limits,
    call::{Invocation, Trace},
    call_error::CallError,
    compile::Compiled,
    guest::json_text,
    rule::{PluginRule, RuleOptions},
    table::Tables,
};

/// For calls at load, when the machine may be busy compiling and nobody is waiting.
const LOAD_TIME: Duration = Duration::from_secs(5);

/// A compiled component. Cheap to clone.
#[derive(Clone)]
pub struct Plugin {
    name: Arc<str>,
    loaded: Arc<Loaded>,
}

/// What a plugin says of itself.
#[derive(Clone, Debug)]
pub struct Description {
    pub description: Option<String>,
    pub stages: Vec<Stage>,
    pub settings: Option<Value>,
    /// It serves the load stage too, where it may refuse its settings.
    pub vets_settings: bool,
    /// See [`Rule::is_local`].
    pub local: bool,
    /// The names of the settings that hold the paths for [`Rule::watches`].
    pub watches: Vec<String>,
}

/// What plugins that came from the same bytes share.
pub struct Loaded {
    compiled: Arc<Compiled>,
    description: Description,
    settings_schema: Option<Schema>,
    fingerprint: String,
}

impl Loaded {
    pub async fn describe(compiled: Compiled, digest: &str) -> anyhow::Result<Self> {
        let (compiled, trace) = (Arc::new(compiled), Arc::<Trace>::default());
        let limits = Limits { time: LOAD_TIME, memory_bytes: 1 << 30 };
        let described = Invocation {
            compiled: compiled.clone(),
            limits,
            tables: Tables::default(),
            trace: trace.clone(),
        }
        .describe()
        .await;
        let text = described
            .map_err(|call_error| explain(&call_error, &trace))
            .context("its `describe` failed")?;
        let description = Description::parse(&text).context("its description is not valid")?;
        let options = SchemaOptions { compile_time: LOAD_TIME, ..SchemaOptions::default() };
        let settings_schema =
            description.settings.clone().map(|json| Schema::compile(json, options)).transpose();
        let settings_schema = settings_schema.context("its settings schema is not valid")?;
        Ok(Self { compiled, description, settings_schema, fingerprint: digest[..12].into() })
    }
}

impl Description {
    /// Unknown keys are ignored: they may belong to a later contract.
    fn parse(text: &str) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object")]
        struct Written {
            description: Option<String>,
            stages: Option<Vec<String>>,
            settings: Option<Value>,
            #[serde(default)]
            local: bool,
            #[serde(default)]
            watches: Vec<String>,
        }

        let Written { description, stages, settings, local, watches } = serde_json::from_str(text)?;
        let mut parsed = Self {
            description,
            stages: Vec::new(),
            settings,
            vets_settings: false,
            local,
            watches,
        };
        for stage in stages.unwrap_or_else(|| vec!["check".into()]) {
            match &*stage {
                "load" => parsed.vets_settings = true,
                "repair" => parsed.stages.push(Stage::Repair),
                "check" => parsed.stages.push(Stage::Check),
                _ => bail!("unknown stage {stage:?}: the stages are load, repair and check"),
            }
        }
        ensure!(
            !parsed.stages.is_empty(),
            "its stages have neither repair nor check, so it would never run"
        );
        Ok(parsed)
    }
}

impl Plugin {
    pub(crate) fn new(name: &str, loaded: Arc<Loaded>) -> Self {
        Self { name: name.into(), loaded }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Twelve hex digits that change when the component does.
    pub fn fingerprint(&self) -> &str {
        &self.loaded.fingerprint
    }

    pub fn description(&self) -> &Description {
        &self.loaded.description
    }

    /// The version of the contract that it was built for.
    pub fn contract_version(&self) -> &str {
        &self.loaded.compiled.contract_version
    }

    /// The interfaces that it imports. To import one grants nothing.
    pub fn imports(&self) -> &[String] {
        &self.loaded.compiled.imports
    }

    pub(crate) fn imports_conversation(&self) -> bool {
        self.loaded.compiled.imports_conversation
    }

    /// Fails, with the cause, if the plugin refuses the settings.
    pub async fn rule(
        &self,
        options: impl Into<RuleOptions<'_>>,
        limits: Limits,
    ) -> anyhow::Result<Arc<dyn Rule>> {
        let RuleOptions { settings, tables, reask } = options.into();
        let fits = self.loaded.compiled.initial_bytes <= limits.memory_bytes as u64;
        ensure!(fits, "{} just to start", CallError::Memory(limits.memory_bytes));

        let settings = if settings.is_null() { &json!({}) } else { settings };
        let faults =
            self.loaded.settings_schema.iter().flat_map(|schema| schema.violations(settings));
        let faults: Vec<_> =
            faults.map(|fault| format!("settings{}: {}", fault.path, fault.message)).collect();
        ensure!(faults.is_empty(), faults.join("; "));

        let watched = self.description().watches.iter().map(|name| &settings[name]);
        let watched = watched
            .flat_map(|paths| paths.as_array().map_or(slice::from_ref(paths), Vec::as_slice));
        let watches = watched.filter_map(Value::as_str).map(String::from).collect();

        let settings: Arc<String> = json_text(settings).into();
        if self.description().vets_settings {
            let trace = Arc::default();
            let vetting = self.invocation(Limits { time: LOAD_TIME, ..limits }, &tables, &trace);
            let vetted = vetting.evaluate(None, settings.clone()).await;
            vetted
                .map_err(|call_error| explain(&call_error, &trace))
                .context("the plugin refused its settings")?;
        }
        Ok(Arc::new(PluginRule { plugin: self.clone(), settings, tables, reask, limits, watches }))
    }

    pub(crate) fn invocation(
        &self,
        limits: Limits,
        tables: &Tables,
        trace: &Arc<Trace>,
    ) -> Invocation {
        Invocation {
            compiled: self.loaded.compiled.clone(),
            limits,
            tables: tables.clone(),
            trace: trace.clone(),
        }
    }
}

/// At load a plugin has seen no answer, so what it printed can be shown.
fn explain(call_error: &CallError, trace: &Trace) -> anyhow::Error {
    anyhow::Error::msg(format!("{call_error}\n{}", trace.output.text()).trim_end().to_owned())
}
