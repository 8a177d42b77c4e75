//! A contract together with the schema that a request brings.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use serde_json::Value;
use shapegate_answer::{Schema, SchemaError, SchemaOptions, Terms};
use shapegate_dialect::WireSchema;

use crate::{
    contract::Contract,
    outcome::{Fault, Reason},
    settings::Prose,
};

#[derive(Clone, Copy)]
pub struct Limits {
    pub answer: shapegate_answer::Limits,
    /// Of a request's own schema.
    pub schema_bytes: usize,
    pub schema_time: Duration,
    pub reply_bytes: usize,
}

/// All that one answer is held to.
pub struct Binding {
    pub contract: Arc<Contract>,
    /// The contract's name, else the schema's or tool's name, else its title, else
    /// [`Binding::UNTITLED`] with a fingerprint of its fields.
    pub label: Arc<str>,
    pub request_schema: Option<Schema>,
    /// The same, as the request gave it.
    pub(crate) wire_schema: Option<WireSchema>,
    pub terms: Terms,
    prompt: OnceLock<String>,
    /// What its host wants to live as long as it does.
    pub kept: OnceLock<Box<dyn Send + Sync>>,
}

/// A binding before its schema is compiled.
#[derive(Clone)]
pub struct Wanted {
    pub contract: Arc<Contract>,
    pub schema: Option<WireSchema>,
    /// The tool whose arguments it is for. None for the text output.
    pub tool: Option<String>,
}

impl Wanted {
    /// What the request calls the tool or the schema.
    pub fn name(&self) -> Option<&str> {
        self.tool.as_deref().or_else(|| self.schema.as_ref()?.name.as_deref())
    }

    /// Refuses a schema that is too large to be worth a look.
    pub fn check_size(&self, limits: &Limits) -> Result<(), Fault> {
        let limit = limits.schema_bytes;
        if self.schema.as_ref().is_none_or(|wire| wire.raw.len() <= limit) {
            return Ok(());
        }
        let cause = format!("the request's schema is past limits.schema_size ({limit} bytes)");
        Err(Fault::new(Reason::SchemaLimit, cause))
    }

    /// Compiles the schema and renders the prompt, which may take as long as the limits allow.
    pub fn bind(&self, limits: &Limits) -> Result<Arc<Binding>, Fault> {
        self.check_size(limits)?;
        let own = self.schema.as_ref().map(|wire| self.compile(wire, limits)).transpose()?;
        let (contract, arguments) = (self.contract.clone(), self.tool.is_some());
        let binding =
            Binding::new(contract, own, self.name(), arguments, limits).ok_or_else(|| {
                let cause = "the model called a tool whose schema is not in the request";
                Fault::new(Reason::UnknownTool, cause)
            })?;
        if !arguments {
            binding.prompt();
        }
        Ok(Arc::new(Binding { wire_schema: self.schema.clone(), ..binding }))
    }

    fn compile(&self, wire: &WireSchema, limits: &Limits) -> Result<Schema, Fault> {
        let unusable = |reason, error: &dyn std::fmt::Display| {
            Fault::new(reason, format!("the request's schema cannot be used: {error}"))
        };
        let json = wire.json_schema().map_err(|error| unusable(Reason::BadSchema, &error))?;
        let formats = self.contract.settings.formats;
        let options = SchemaOptions { formats, lenient: true, compile_time: limits.schema_time };
        Schema::compile(json, options).map_err(|error| match error {
            SchemaError::PastLimit(_) => unusable(Reason::SchemaLimit, &error),
            SchemaError::Invalid { .. } => unusable(Reason::BadSchema, &error),
        })
    }
}

impl Binding {
    pub const UNTITLED: &str = "untitled";

    /// `name` is what the request calls its schema or tool, and `arguments` says that it is a
    /// tool's. None if there is no schema on either side.
    pub fn new(
        contract: Arc<Contract>,
        request_schema: Option<Schema>,
        name: Option<&str>,
        arguments: bool,
        limits: &Limits,
    ) -> Option<Self> {
        let schema = match (&request_schema, &contract.schema) {
            (Some(own), Some(configured)) => own.and(configured),
            (own, configured) => own.as_ref().or(configured.as_ref())?.clone(),
        };
        let label = match &contract.name {
            Some(name) => name.clone(),
            None => name.or(schema.title()).map_or_else(
                || format!("{}-{}", Self::UNTITLED, schema.fields_fingerprint()).into(),
                Arc::from,
            ),
        };
        let terms = Terms {
            name: name.or(contract.family()).map(Arc::from),
            schema,
            arguments,
            drop_unknown: contract.settings.drop_unknown,
            reject_prose: contract.settings.prose == Prose::Reject,
            rules: contract.rules.clone(),
            limits: limits.answer,
        };
        Some(Self {
            contract,
            label,
            request_schema,
            wire_schema: None,
            terms,
            prompt: OnceLock::new(),
            kept: OnceLock::new(),
        })
    }

    /// The binding for a request that brings no schema. None if the contract has none either.
    pub fn alone(contract: &Arc<Contract>, limits: &Limits) -> Option<Self> {
        Self::new(contract.clone(), None, None, contract.tool().is_some(), limits)
    }

    pub fn prompt(&self) -> &str {
        self.prompt.get_or_init(|| shapegate_answer::render(&self.terms.schema))
    }

    /// The schema to show where only one fits: the request's own, since the app parses by it.
    pub fn document(&self) -> &Value {
        let schema = self.request_schema.as_ref().unwrap_or(&self.terms.schema);
        schema.documents().next().expect("a schema has a document")
    }
}
