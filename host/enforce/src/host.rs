//! What an exchange needs from the program that drives it.

use std::{
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use shapegate_answer::{CallReport, Context, Finish, Judgement, Origin, Terms};
use shapegate_dialect::Request;

use crate::{
    binding::{Binding, Limits, Wanted},
    outcome::Fault,
};

pub type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Does the two jobs that can take long. A host may cache them or move them to other threads.
pub trait Host: Send + Sync {
    fn limits(&self) -> &Limits;

    /// What [`Wanted::bind`] gives.
    fn bind(&self, wanted: Wanted) -> Pending<'_, Result<Arc<Binding>, Fault>>;

    /// What [`shapegate_answer::judge`] gives.
    fn judge<'a>(
        &'a self,
        text: &'a str,
        finish: Finish,
        terms: &'a Terms,
        context: Arc<dyn Context>,
    ) -> Pending<'a, Judgement>;
}

/// Hears of every call of a rule.
pub trait RuleListener: Send + Sync {
    /// Only with `capture` may it keep what the plugin printed.
    fn called(&self, report: &CallReport<'_>, capture: bool);
}

/// A call that stands beside an answer in the same reply.
#[derive(Clone)]
pub struct OtherCall {
    pub tool: String,
    /// As the app would get them, or as the model wrote them if they are not judged yet.
    pub arguments: String,
}

/// The exchange around one answer, as its rules see it.
pub struct RuleContext {
    origin: Origin,
    source: Source,
    listener: Option<(Arc<dyn RuleListener>, bool)>,
    source_was_read: AtomicBool,
}

enum Source {
    /// The app's own request, without the feedback of re-asks, which quotes the model.
    Request(Request),
    Text(String),
}

impl RuleContext {
    /// For an answer that is judged outside any exchange.
    pub fn offline(origin: Origin, source_text: String) -> Arc<Self> {
        Self::new(origin, Source::Text(source_text), None)
    }

    pub(crate) fn of_request(
        origin: Origin,
        request: &Request,
        _other_calls: Vec<OtherCall>,
        listener: Option<(Arc<dyn RuleListener>, bool)>,
    ) -> Arc<Self> {
        Self::new(origin, Source::Request(request.clone()), listener)
    }

    fn new(
        origin: Origin,
        source: Source,
        listener: Option<(Arc<dyn RuleListener>, bool)>,
    ) -> Arc<Self> {
        Arc::new(Self { origin, source, listener, source_was_read: false.into() })
    }

    pub(crate) fn source_was_read(&self) -> bool {
        self.source_was_read.load(Relaxed)
    }
}

impl Context for RuleContext {
    fn origin(&self) -> Origin {
        self.origin.clone()
    }

    fn source_text(&self) -> String {
        self.source_was_read.store(true, Relaxed);
        match &self.source {
            Source::Request(request) => request.source_text(),
            Source::Text(text) => text.clone(),
        }
    }

    fn called(&self, report: CallReport<'_>) {
        if let Some((listener, capture)) = &self.listener {
            listener.called(&report, *capture);
        }
    }
}
