//! One call of a plugin on a fresh instance, within its limits.

use std::{
    future::poll_fn,
    pin::Pin,
    sync::{Arc, LazyLock},
    task::Poll,
};

use shapegate_answer::{AnswerJson, Call};
use tokio::{
    runtime::{self, Runtime},
    task::{self, JoinSet},
    time,
};
use wasmtime::{Store, UpdateDeadline};

use crate::{
    Limits,
    call_error::CallError,
    clock::Clock,
    compile::Compiled,
    engine::CORES,
    guest::{Guest, bindings, bindings::shapegate::plugin::types::Finding},
    host_stack::HostStack,
    memory::Memory,
    output::Output,
    table::Tables,
};

/// What a guest may hand to the host at once, besides twice the size of the answer.
const RESULT_BYTES: usize = 4 << 20;

/// Where calls go on that did not end at once, so that they take no turns with exchanges.
static SLOW_CALLS: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = runtime::Builder::new_multi_thread();
    builder.worker_threads(*CORES).thread_name("plugin-call").enable_time();
    builder.build().expect("threads can be started")
});

/// What a call shares with those who run it. It outlives the call, however that ends.
#[derive(Default)]
pub struct Trace {
    pub clock: Clock,
    pub output: Output,
    pub host_stack: HostStack,
}

/// A call that has not begun.
pub struct Invocation {
    pub compiled: Arc<Compiled>,
    pub limits: Limits,
    pub tables: Tables,
    pub trace: Arc<Trace>,
}

impl Invocation {
    pub async fn describe(self) -> Result<String, CallError> {
        self.run(None, RESULT_BYTES, async |rule, mut store| {
            rule.shapegate_plugin_guest().call_describe(&mut store).await
        })
        .await
    }

    /// Without `call`, this is the load stage.
    pub async fn evaluate(
        self,
        call: Option<Call>,
        settings: Arc<String>,
    ) -> Result<Vec<Finding>, CallError> {
        let answer = call.as_ref().map(|call| call.answer.clone());
        let answer_bytes = answer.as_ref().map_or(0, |answer| answer.text().len());
        self.run(call, RESULT_BYTES + 2 * answer_bytes, async move |rule, mut store| {
            let none = String::new();
            let answer = answer.as_ref().map_or(&none, AnswerJson::text);
            rule.shapegate_plugin_guest().call_evaluate(&mut store, answer, &settings).await
        })
        .await?
        .map_err(|message| CallError::error(&message))
    }

    async fn run<T: Send + 'static, F: Future<Output = wasmtime::Result<T>> + Send>(
        self,
        call: Option<Call>,
        result_bytes: usize,
        export: impl FnOnce(bindings::Rule, Store<Guest>) -> F + Send + 'static,
    ) -> Result<T, CallError> {
        let (limit, trace) = (self.limits.time, self.trace.clone());
        let mut guest = Box::pin(async move {
            let _slots = self.trace.clock.excuse(self.compiled.slots()).await;
            let _ticking = self.compiled.engine.ticker.run();
            let mut store = self.store(call, result_bytes);
            let rule = self.compiled.rule.instantiate_async(&mut store).await?;
            Ok(export(rule, store).await?)
        });
        let served = trace.clone();
        let mut running = poll_fn(move |context| {
            served.clock.count(|| served.host_stack.poll(guest.as_mut(), context))
        });

        // Nearly every call ends before it first yields, and needs neither a timer nor a task.
        if let Poll::Ready(outcome) =
            poll_fn(|context| Poll::Ready(Pin::new(&mut running).poll(context))).await
        {
            return outcome;
        }

        // Epochs make a loop yield and the timer ends a sleep; either way, the call is then dropped.
        let limited = async move {
            while let Some(left) = limit.checked_sub(trace.clock.spent()) {
                if let Ok(outcome) = time::timeout(left, &mut running).await {
                    return outcome;
                }
            }
            Err(CallError::Timeout(limit))
        };
        // A set, because it cancels the call when the exchange is dropped.
        let mut task = JoinSet::new();
        task.spawn_on(limited, SLOW_CALLS.handle());
        let joined = task.join_next().await.expect("a task was spawned");
        joined.unwrap_or_else(|error| Err(CallError::Trap(error.to_string())))
    }

    fn store(&self, call: Option<Call>, result_bytes: usize) -> Store<Guest> {
        let (engine, trace) = (&self.compiled.engine, self.trace.clone());
        let memory = Memory::new(self.limits.memory_bytes, engine.large.clone(), trace.clone());
        let mut store = Store::new(
            &engine.wasmtime,
            Guest::new(call, self.tables.clone(), memory, trace.clone()),
        );
        store.limiter_async(|guest| &mut guest.memory);
        store.set_hostcall_fuel(result_bytes);
        // The next tick may be about to come, so the one after it is the first whole one.
        store.set_epoch_deadline(2);
        store.epoch_deadline_callback(move |_| {
            let trace = trace.clone();
            Ok(UpdateDeadline::YieldCustom(
                1,
                Box::pin(async move { trace.clock.excuse(task::yield_now()).await }),
            ))
        });
        store
    }
}
