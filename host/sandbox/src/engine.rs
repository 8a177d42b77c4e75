//! What all plugins share: wasmtime, the pool of instances, and the threads for slow calls.

use std::{
    num::NonZero,
    path::{self, PathBuf},
    sync::{Arc, LazyLock},
    thread,
};

use tokio::sync::Semaphore;
use wasmtime::{
    Cache, CacheConfig, Config, Enabled, PoolingAllocationConfig,
    component::{HasSelf, Linker},
};

use crate::{
    call_error::chain,
    guest::{Guest, bindings},
    ticker::Ticker,
};

pub static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

/// A slot of the pool has one memory and this many tables.
pub const TABLES_PER_SLOT: u32 = 4;

/// How many slots one plugin may hold. The pool has four times as many, so a plugin that is stuck
/// cannot keep the others waiting.
pub fn share() -> u32 {
    (*CORES).clamp(16, 128) as u32
}

pub struct Engine {
    pub wasmtime: wasmtime::Engine,
    pub linker: Linker<Guest>,
    pub ticker: Ticker,
    /// wasmtime fails when its pool is empty; calls wait here instead.
    pub slots: Semaphore,
    /// For calls whose memory grows large.
    pub large: Arc<Semaphore>,
}

impl Engine {
    pub fn new(cache: Option<PathBuf>) -> anyhow::Result<Self> {
        let slots = 4 * share();
        let mut config = Config::new();
        config
            .epoch_interruption(true)
            .cache(cache.and_then(open_cache))
            // Nothing walks a guest's stack, and these tables cost memory and time at load.
            .wasm_backtrace_max_frames(None)
            .generate_address_map(false)
            .native_unwind_info(cfg!(windows));

        // The pool reserves 4 GiB of address space for each slot, which `ulimit -v` may refuse.
        let wasmtime = wasmtime::Engine::new(config.clone().allocation_strategy(pool(slots)))
            .or_else(|error| {
                tracing::info!(cause = %chain(error), "plugins run without an instance pool, more slowly");
                config.memory_reservation(0).memory_reservation_for_growth(16 << 20).memory_guard_size(64 << 10);
                wasmtime::Engine::new(&config)
            })
            .map_err(chain)?;

        let mut linker = Linker::new(&wasmtime);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker).map_err(chain)?;
        bindings::Rule::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)
            .map_err(chain)?;

        Ok(Self {
            ticker: Ticker::start(&wasmtime)?,
            wasmtime,
            linker,
            slots: Semaphore::new(slots as usize),
            large: Arc::new(Semaphore::new((*CORES).max(2))),
        })
    }
}

fn pool(slots: u32) -> PoolingAllocationConfig {
    // Resetting pages by hand beats faulting them in again. Where the kernel can say which pages
    // were written, this many of them are reset; elsewhere this many are, written or not.
    let resident =
        if PoolingAllocationConfig::is_pagemap_scan_available() { 2 << 20 } else { 64 << 10 };
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        .total_stacks(slots)
        .total_memories(slots)
        .total_tables(slots * TABLES_PER_SLOT)
        // Core instances are only counted, and a Python plugin has over a dozen.
        .total_core_instances(u32::MAX)
        .max_memories_per_module(share())
        .max_tables_per_module(TABLES_PER_SLOT)
        .table_elements(1 << 17)
        .max_unused_warm_slots(share())
        .linear_memory_keep_resident(resident)
        .table_keep_resident(resident)
        .pagemap_scan(Enabled::Auto);
    pool
}

/// A cache only saves time, so a folder that cannot be written does not stop the proxy.
fn open_cache(folder: PathBuf) -> Option<Cache> {
    let open = || {
        let mut config = CacheConfig::new();
        config.with_directory(path::absolute(&folder)?);
        Cache::new(config).map_err(chain)
    };
    open()
        .inspect_err(|error| tracing::warn!(folder = %folder.display(), cause = %error, "compiled plugins are not cached"))
        .ok()
}
