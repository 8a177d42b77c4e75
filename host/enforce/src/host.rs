//! What an exchange needs from the program that drives it.

use std::{
    pin::Pin,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use shapegate_answer::{CallReport, Context, Finish, Judgement, Origin, Stop, Terms};
use shapegate_dialect::Request;

use crate::{
    binding::{Binding, Limits, Wanted},
    conversation::Conversation,
    lane::Lane,
    outcome::Fault,
};

pub type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Does the jobs that can take long. A host may cache them or move them to other threads.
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

    /// Runs `following`, which judges `text` as more of a growing answer, in `lane`.
    fn follow_in<'a>(
        &'a self,
        lane: Lane,
        text: &'a str,
        following: Pending<'a, Result<(), Stop>>,
    ) -> Pending<'a, Result<(), Stop>>;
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
    /// Made when the first rule asks for it.
    conversation: OnceLock<String>,
}

enum Source {
    /// The app's own request, without shapegate's prompt or the feedback of re-asks.
    Request(Request, Vec<OtherCall>),
    Given {
        text: String,
        conversation: Conversation,
    },
}

impl RuleContext {
    /// For an answer that is judged outside any exchange. An empty `source_text` stands for that
    /// of the conversation.
    pub fn offline(origin: Origin, source_text: String, conversation: Conversation) -> Arc<Self> {
        let text = if source_text.is_empty() { conversation.source_text() } else { source_text };
        Self::new(origin, Source::Given { text, conversation }, None)
    }

    pub(crate) fn of_request(
        origin: Origin,
        request: &Request,
        other_calls: Vec<OtherCall>,
        listener: Option<(Arc<dyn RuleListener>, bool)>,
    ) -> Arc<Self> {
        Self::new(origin, Source::Request(request.clone(), other_calls), listener)
    }

    fn new(
        origin: Origin,
        source: Source,
        listener: Option<(Arc<dyn RuleListener>, bool)>,
    ) -> Arc<Self> {
        let (source_was_read, conversation) = Default::default();
        Arc::new(Self { origin, source, listener, source_was_read, conversation })
    }

    /// All the text of the request, as far as it is known.
    pub(crate) fn all_text(&self) -> String {
        match &self.source {
            Source::Request(request, _) => request.all_text(),
            Source::Given { text, .. } => text.clone(),
        }
    }

    /// Whether a rule has asked for anything that only a request can give.
    pub(crate) fn request_was_read(&self) -> bool {
        self.source_was_read.load(Relaxed) || self.conversation_was_read()
    }

    pub fn conversation_was_read(&self) -> bool {
        self.conversation.get().is_some()
    }
}

impl Context for RuleContext {
    fn origin(&self) -> Origin {
        self.origin.clone()
    }

    fn source_text(&self) -> String {
        self.source_was_read.store(true, Relaxed);
        match &self.source {
            Source::Request(request, _) => request.source_text(),
            Source::Given { text, .. } => text.clone(),
        }
    }

    fn conversation(&self) -> String {
        let json = self.conversation.get_or_init(|| match &self.source {
            Source::Request(request, others) => Conversation::of(request, others).to_json(),
            Source::Given { conversation, .. } => conversation.to_json(),
        });
        json.clone()
    }

    fn called(&self, report: CallReport<'_>) {
        if let Some((listener, capture)) = &self.listener {
            listener.called(&report, *capture);
        }
    }
}
