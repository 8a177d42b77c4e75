//! From a file's bytes to a component that is ready to be instantiated.

use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use tokio::sync::{Semaphore, SemaphorePermit};
use wasmtime::component::{Component, types::ComponentItem};

use crate::{
    CONTRACT_VERSION,
    engine::{CORES, Engine, TABLES_PER_SLOT, share},
    guest::{Guest, bindings::RulePre},
};

const EXPORT: &str = "shapegate:plugin/guest@";

pub struct Compiled {
    pub engine: Arc<Engine>,
    pub rule: RulePre<Guest>,
    pub contract_version: String,
    pub imports: Vec<String>,
    /// A toolchain that leaves out unused imports shows that a plugin never asks for it.
    pub imports_conversation: bool,
    /// The size of its largest memory before it runs.
    pub initial_bytes: u64,
    /// How many of the pool's slots an instance takes.
    weight: u32,
    share: Semaphore,
}

impl Compiled {
    /// Waits for room in the pool for one instance.
    pub async fn slots(&self) -> [SemaphorePermit<'_>; 2] {
        let own = self.share.acquire_many(self.weight).await.expect("never closed");
        [own, self.engine.slots.acquire_many(self.weight).await.expect("never closed")]
    }
}

/// Blocks for as long as it takes, which for a Python plugin is many seconds.
pub fn compile(engine: Arc<Engine>, bytes: &[u8]) -> anyhow::Result<Compiled> {
    match bytes {
        [] => bail!("the file is empty"),
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => bail!(
            "it is a core WebAssembly module, not a component: build it with `shapegate plugin build`, \
             or for the target wasm32-wasip2"
        ),
        [0, b'a', b's', b'm', ..] => {}
        _ => bail!("it is not WebAssembly"),
    }
    let component = compiler_threads()?
        .install(|| Component::from_binary(&engine.wasmtime, bytes))
        .map_err(|error| anyhow!("the component is cut off, damaged or too large: {error:#}"))?;

    let kind = component.component_type();
    let contract_version = kind
        .exports(&engine.wasmtime)
        .find_map(|(name, _)| name.strip_prefix(EXPORT))
        .with_context(|| {
            format!("the component is not a rule: it does not export {EXPORT}{CONTRACT_VERSION}")
        })?
        .to_owned();
    let versions = format!(
        "it was built for contract {contract_version}, and this shapegate has {CONTRACT_VERSION}"
    );
    ensure!(contract_version.starts_with("1."), versions);
    let rule =
        engine.linker.instantiate_pre(&component).and_then(RulePre::new).map_err(|error| {
            let hint = if contract_version == CONTRACT_VERSION {
                "it does not fit the contract"
            } else {
                &versions
            };
            anyhow!("{hint}: {error:#}")
        })?;

    let needs = component.resources_required().context("the component imports a core module")?;
    let weight = needs.num_memories.max(needs.num_tables.div_ceil(TABLES_PER_SLOT)).max(1);
    ensure!(weight <= share(), "the component has too many memories or tables");

    let imports_conversation = kind.imports(&engine.wasmtime).any(|(_, import)| {
        matches!(import.ty, ComponentItem::ComponentInstance(interface)
            if interface.get_export(&engine.wasmtime, "conversation").is_some())
    });

    Ok(Compiled {
        imports_conversation,
        imports: kind.imports(&engine.wasmtime).map(|(name, _)| name.to_owned()).collect(),
        initial_bytes: needs.max_initial_memory_size.unwrap_or(0) << 16,
        share: Semaphore::new(share() as usize),
        engine,
        rule,
        contract_version,
        weight,
    })
}

/// Threads that give way to traffic, and end with the compilation so that their memory is returned.
fn compiler_threads() -> Result<rayon::ThreadPool, rayon::ThreadPoolBuildError> {
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(*CORES)
        .thread_name(|_| "plugin-compile".into());
    // Only Linux gives each thread a priority of its own.
    #[cfg(target_os = "linux")]
    let threads = threads.start_handler(|_| _ = rustix::process::nice(5));
    threads.build()
}
