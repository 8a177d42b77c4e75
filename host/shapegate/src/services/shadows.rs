//! Runs the jobs of shadow contracts, one at a time on a thread of their own. A slow shadow thus
//! costs its own jobs, which are counted as skipped, and never holds up an exchange.

use std::{
    io,
    sync::{Arc, OnceLock},
    thread,
};

use shapegate_enforce::{Record, ShadowJob, Shadowed};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::Services;
use crate::telemetry::{LiveAnswer, ShadowEntry, log};

const QUEUE_BYTES: usize = 32 << 20;
/// What a job counts as at the least, which also bounds their number.
const JOB_BYTES: usize = 8 << 10;

pub struct Shadows {
    room: Arc<Semaphore>,
    /// The thread starts with the first job.
    queue: OnceLock<io::Result<mpsc::UnboundedSender<Queued>>>,
}

struct Queued {
    job: Box<ShadowJob>,
    live: LiveAnswer,
    services: Arc<Services>,
    _room: OwnedSemaphorePermit,
    /// A drain waits for it.
    _work: TaskTrackerToken,
}

impl Default for Shadows {
    fn default() -> Self {
        Self { room: Arc::new(Semaphore::new(QUEUE_BYTES)), queue: OnceLock::new() }
    }
}

impl Services {
    pub(super) fn queue_shadows(self: &Arc<Self>, record: &mut Record) {
        for index in 0..record.attempts.first().map_or(0, |first| first.answers.len()) {
            let Some(job) = record.attempts[0].answers[index].shadow.take() else { continue };
            let live = LiveAnswer::new(record, &record.attempts[0].answers[index]);
            let bytes = job.bytes().clamp(JOB_BYTES, QUEUE_BYTES) as u32;
            let room = self.shadows.room.clone().try_acquire_many_owned(bytes);
            match (room, self.shadows.queue.get_or_init(start)) {
                (Ok(_room), Ok(queue)) => {
                    let (services, _work) = (self.clone(), self.work.token());
                    let _ = queue.send(Queued { job, live, services, _room, _work });
                }
                _ => self.shadowed(live, job.skipped("overloaded")),
            }
        }
    }

    fn shadowed(&self, live: LiveAnswer, shadowed: Shadowed) {
        let entry = ShadowEntry::new(live, shadowed);
        self.metrics.shadowed(&entry);
        self.journal.shadowed(&entry, &self.metrics.labels);
        log::shadowed(&entry);
    }
}

fn start() -> io::Result<mpsc::UnboundedSender<Queued>> {
    let (queue, mut jobs) = mpsc::unbounded_channel();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let work = async move {
        while let Some(queued) = jobs.recv().await {
            // As a task, so that a panic ends one job only.
            let _ = tokio::spawn(run(queued)).await;
        }
    };
    thread::Builder::new().name("shadow".into()).spawn(move || runtime.block_on(work))?;
    Ok(queue)
}

async fn run(Queued { job, live, services, _room, _work }: Queued) {
    let state = services.state();
    // Nobody waits for the result, so it must not hold up a stop.
    let stopping = job.skipped("stopping");
    let judging = job.run(&state.contracts, &*state.host, services.clone());
    let shadowed = services.drained.run_until_cancelled(judging).await;
    services.shadowed(live, shadowed.unwrap_or(stopping));
}
