//! A contract together with the schema that a request brings.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use quick_cache::Weighter;
use serde_json::Value;
use shapegate_answer::{Schema, SchemaError, SchemaOptions, Terms};
use shapegate_dialect::{Notation, WireSchema};

use super::{Contract, State};
use crate::{
    config::{Limits, Prose},
    judging,
};

/// All that one answer is held to.
pub struct Binding {
    pub contract: Arc<Contract>,
    /// The contract's name, else the schema's or tool's name, else its title, else a fingerprint.
    pub label: Arc<str>,
    pub request_schema: Option<Schema>,
    pub terms: Terms,
    prompt: OnceLock<String>,
}

/// Why a request's schema cannot be used.
#[derive(Clone, Debug)]
pub struct Unbound {
    pub reason: &'static str,
    pub cause: String,
}

impl Binding {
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
            None => name.or(schema.title()).unwrap_or(schema.fingerprint()).into(),
        };
        let unversioned = contract.name.as_deref().and_then(|name| name.split('@').next());
        let terms = Terms {
            name: name.or(unversioned).map(Arc::from),
            schema,
            arguments,
            drop_unknown: contract.settings.drop_unknown,
            reject_prose: contract.settings.prose == Prose::Reject,
            rules: contract.rules.clone(),
            limits: limits.answer(),
        };
        Some(Self { contract, label, request_schema, terms, prompt: OnceLock::new() })
    }

    pub fn prompt(&self) -> &str {
        self.prompt.get_or_init(|| shapegate_answer::render(&self.terms.schema))
    }

    /// Whether the schema says no more than that the answer is an object with no known keys.
    pub fn declares_nothing(&self) -> bool {
        let says_nothing = |(keyword, value): (&String, &Value)| match keyword.as_str() {
            "type" | "title" | "description" | "$schema" | "required" => true,
            "additionalProperties" => *value == false,
            _ => value.as_object().is_some_and(serde_json::Map::is_empty),
        };
        self.terms.schema.documents().filter_map(Value::as_object).flatten().all(says_nothing)
    }

    /// The schema to show where only one fits: the request's own, since the app parses by it.
    pub fn document(&self) -> &Value {
        let schema = self.request_schema.as_ref().unwrap_or(&self.terms.schema);
        schema.documents().next().expect("a schema has a document")
    }
}

impl State {
    /// Compiles a schema that a request brought, as `contract` would have it.
    pub fn compile_own(&self, contract: &Contract, json: Value) -> Result<Schema, SchemaError> {
        let formats = contract.settings.formats;
        Schema::compile(
            json,
            SchemaOptions { formats, lenient: true, compile_time: self.limits().schema_time },
        )
    }

    /// The binding of one of this state's contracts to a request's schema, or to the tool `tool`.
    pub async fn bind(
        self: &Arc<Self>,
        contract: &Arc<Contract>,
        wire: Option<WireSchema>,
        tool: Option<&str>,
    ) -> Result<Arc<Binding>, Unbound> {
        let limit = self.limits().schema_size;
        if wire.as_ref().is_some_and(|wire| wire.raw.len() > limit) {
            let cause = format!("the request's schema is past limits.schema_size ({limit} bytes)");
            return Err(Unbound { reason: "schema-limit", cause });
        }
        let mut key = Key {
            contract: contract.name.clone(),
            schema: wire.as_ref().map(|wire| (wire.raw.clone(), wire.notation)),
            name: tool.map(str::to_owned).or_else(|| wire.as_ref()?.name.clone()),
            arguments: tool.is_some(),
        };
        if let Some(known) = self.bindings.0.get(&key) {
            return known;
        }
        // The schema is a slice of the request, which the cache must not keep alive.
        if let Some((raw, _)) = &mut key.schema {
            *raw = Bytes::copy_from_slice(raw);
        }
        let (state, contract, name, arguments) =
            (self.clone(), contract.clone(), key.name.clone(), key.arguments);
        let fresh = async {
            match judging::off_thread(move || {
                state.bind_afresh(contract, wire, name.as_deref(), arguments)
            })
            .await
            {
                // A busy moment can cause it, so it is not remembered.
                Err(unbound) if unbound.reason == "schema-limit" => Err(unbound),
                lasting => Ok(lasting),
            }
        };
        Box::pin(self.bindings.0.get_or_insert_async(&key, fresh)).await?
    }

    /// As [`State::bind`], for any contract, with no cache and on this thread.
    pub fn bind_afresh(
        &self,
        contract: Arc<Contract>,
        wire: Option<WireSchema>,
        name: Option<&str>,
        arguments: bool,
    ) -> Result<Arc<Binding>, Unbound> {
        let unusable = |reason, error: &dyn std::fmt::Display| Unbound {
            reason,
            cause: format!("the request's schema cannot be used: {error}"),
        };
        let compile = |wire: WireSchema| {
            let json = wire.json_schema().map_err(|error| unusable("bad-schema", &error))?;
            self.compile_own(&contract, json).map_err(|error| match error {
                SchemaError::PastLimit(_) => unusable("schema-limit", &error),
                SchemaError::Invalid { .. } => unusable("bad-schema", &error),
            })
        };
        let own = wire.map(compile).transpose()?;
        let binding =
            Binding::new(contract, own, name, arguments, self.limits()).ok_or_else(|| Unbound {
                reason: "unknown-tool",
                cause: "the model called a tool whose schema is not in the request".into(),
            })?;
        if !arguments {
            // Rendered here, off the async threads.
            binding.prompt();
        }
        Ok(Arc::new(binding))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    contract: Option<Arc<str>>,
    schema: Option<(Bytes, Notation)>,
    name: Option<String>,
    arguments: bool,
}

type Known = Result<Arc<Binding>, Unbound>;

pub struct Cache(quick_cache::sync::Cache<Key, Known, Footprint>);

impl Default for Cache {
    fn default() -> Self {
        Self(quick_cache::sync::Cache::with_weighter(1024, 128 << 20, Footprint))
    }
}

/// A rough guess at the bytes that a compiled schema takes.
#[derive(Clone)]
struct Footprint;

impl Weighter<Key, Known> for Footprint {
    fn weight(&self, key: &Key, _: &Known) -> u64 {
        let text = key.schema.as_ref().map_or(0, |(raw, _)| raw.len())
            + key.name.as_ref().map_or(0, String::len);
        (16 << 10) + 40 * text as u64
    }
}
