//! Holds an instance to one limit over all its memories and tables.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use wasmtime::ResourceLimiterAsync;

use crate::{call::Trace, call_error::CallError};

/// Few calls may grow by more than this at once, so that a burst of hungry calls takes turns
/// instead of taking the limit many times over.
const LARGE: usize = 8 << 20;

pub struct Memory {
    limit: usize,
    used: usize,
    grown: usize,
    large: Arc<Semaphore>,
    turn: Option<OwnedSemaphorePermit>,
    trace: Arc<Trace>,
}

impl Memory {
    pub fn new(limit: usize, large: Arc<Semaphore>, trace: Arc<Trace>) -> Self {
        Self { limit, used: 0, grown: 0, large, turn: None, trace }
    }

    fn take(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.used = self.used.saturating_add(bytes);
        if self.used > self.limit { Err(CallError::Memory(self.limit).into()) } else { Ok(true) }
    }
}

#[wasmtime_wasi::async_trait]
impl ResourceLimiterAsync for Memory {
    async fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.take(desired - current)?;
        // A memory's first pages are shared with the compiled plugin.
        if current > 0 {
            self.grown += desired - current;
        }
        if self.grown > LARGE && self.turn.is_none() {
            self.turn = Some(self.trace.clock.excuse(self.large.clone().acquire_owned()).await?);
        }
        Ok(true)
    }

    async fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.take((desired - current).saturating_mul(size_of::<usize>()))
    }
}
