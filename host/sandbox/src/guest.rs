//! All that a guest can reach: the contract's host functions, and a WASI that grants nothing.

use std::sync::Arc;

use serde_json::json;
use shapegate_answer::{Call, Origin};
use wasmtime_wasi::{ResourceTable, WasiCtx, WasiCtxView, WasiView};

use crate::{call::Trace, memory::Memory, output::Stream, table::Tables};
use bindings::shapegate::plugin::{host, types};

pub mod bindings {
    wasmtime::component::bindgen!({
        world: "rule",
        imports: { "shapegate:plugin/host.schemas-at": async, "shapegate:plugin/host.lookup": trappable },
        exports: { default: async },
    });
}

/// Streams, timers and the like that a guest may hold, each of which costs the host memory.
const RESOURCES: usize = 1000;

/// The state of one instance.
pub struct Guest {
    pub memory: Memory,
    /// None at load.
    call: Option<Call>,
    tables: Tables,
    trace: Arc<Trace>,
    /// Most calls never use WASI, so it is set up on first use.
    wasi: Option<Box<(WasiCtx, ResourceTable)>>,
}

impl Guest {
    pub fn new(call: Option<Call>, tables: Tables, memory: Memory, trace: Arc<Trace>) -> Self {
        Self { memory, call, tables, trace, wasi: None }
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let (ctx, table) = &mut **self.wasi.get_or_insert_with(|| {
            let ctx = WasiCtx::builder()
                .stdout(Stream(self.trace.clone()))
                .stderr(Stream(self.trace.clone()))
                .allow_tcp(false)
                .allow_udp(false)
                .allow_ip_name_lookup(false)
                .max_random_size(1 << 20)
                .build();
            let mut table = ResourceTable::new();
            table.set_max_capacity(RESOURCES);
            Box::new((ctx, table))
        });
        WasiCtxView { ctx, table }
    }
}

impl types::Host for Guest {}

impl host::Host for Guest {
    fn violations(&mut self) -> Vec<types::Violation> {
        let violations = self.call.iter().flat_map(|call| call.violations.iter().cloned());
        violations
            .map(|found| types::Violation {
                path: found.path,
                code: found.code,
                message: found.message,
            })
            .collect()
    }

    async fn schemas_at(&mut self, path: String) -> Vec<String> {
        let Some(Call { schema, answer, .. }) = self.call.clone() else { return Vec::new() };
        let walk = move || schema.schemas_at(&answer, &path).iter().map(json_text).collect();
        self.trace.host_stack.run(walk).await
    }

    fn source_text(&mut self) -> String {
        self.call.as_ref().map(|call| call.context.source_text()).unwrap_or_default()
    }

    fn conversation(&mut self) -> String {
        const NONE: &str = r#"{"turns":[],"calls":[],"other_calls":[],"has_hidden_turns":false}"#;
        self.call.as_ref().map_or_else(|| NONE.into(), |call| call.context.conversation())
    }

    fn lookup(&mut self, table: String, key: String) -> wasmtime::Result<Option<String>> {
        Ok(self.tables.lookup(&table, &key)?.map(str::to_owned))
    }

    fn context(&mut self) -> String {
        let (stage, Origin { contract, model, tool, attempt }) = match &self.call {
            Some(call) => (json!(call.stage), call.context.origin()),
            None => (json!("load"), Origin::default()),
        };
        json_text(
            &json!({ "stage": stage, "contract": contract, "model": model, "tool": tool, "attempt": attempt }),
        )
    }

    fn log(&mut self, message: String) {
        self.trace.output.write(message.as_bytes());
        self.trace.output.write(b"\n");
    }
}

/// Faster than `Display`.
pub fn json_text(value: &serde_json::Value) -> String {
    serde_json::to_string(value).expect("a value is JSON")
}
