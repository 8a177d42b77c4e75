//! Where judging runs. Most answers take microseconds and are judged in place; the rest go to
//! threads of their own, so that other exchanges keep their pace.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use shapegate_answer::{Context, Finish, Judgement, Limit, Origin, Terms, Verdict, Violation};
use tokio::{runtime::Handle, sync::Semaphore};

const QUICK_BYTES: usize = 32 << 10;
const QUICK_TIME: Duration = Duration::from_millis(2);

/// Each heavy job gets a fair part of a core, or its time limit would measure the queue.
static THREADS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(2 * crate::server::cores()));

pub async fn off_thread<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> T {
    let permit = THREADS.acquire().await;
    let done = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        job()
    });
    done.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

pub async fn judge(
    text: &str,
    finish: Finish,
    terms: &Terms,
    context: &Arc<dyn Context>,
) -> Judgement {
    if text.len() <= QUICK_BYTES && terms.schema.is_interruptible() {
        let mut quick = terms.clone();
        quick.limits.time = QUICK_TIME.min(terms.limits.time);
        let judgement = shapegate_answer::judge(text, finish, &quick, context).await;
        if judgement.verdict != Verdict::PastLimit(Limit::Time) {
            return judgement;
        }
    }
    let (text, terms, context) = (text.to_owned(), terms.clone(), context.clone());
    off_thread(move || {
        Handle::current().block_on(shapegate_answer::judge(&text, finish, &terms, &context))
    })
    .await
}

/// The context of an answer that is judged outside any exchange.
pub fn offline(origin: Origin, source_text: String) -> Arc<dyn Context> {
    struct Offline(Origin, String);

    impl Context for Offline {
        fn origin(&self) -> Origin {
            self.0.clone()
        }

        fn source_text(&self) -> String {
            self.1.clone()
        }
    }

    Arc::new(Offline(origin, source_text))
}

/// A violation as people read it.
pub fn describe(violation: &Violation) -> String {
    match violation.path.as_str() {
        "" => violation.message.clone(),
        path => format!("{path}: {}", violation.message),
    }
}

/// Why a fallback is not valid as it stands.
pub fn faults(judgement: &Judgement) -> String {
    let violations = judgement.violations.iter().map(describe);
    let changes = judgement
        .changes
        .iter()
        .map(|change| format!("{} would be changed ({})", change.path, change.code));
    violations.chain(changes).collect::<Vec<_>>().join("; ")
}
