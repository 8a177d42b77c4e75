//! How an exchange ends, why, and the status that the app gets for it.

use serde::{Deserialize, Serialize, Serializer};
use shapegate_answer::Verdict;
use shapegate_dialect::{Failure, Malformed, Unjudgeable};

/// How an exchange or one of its answers ended, from best to worst.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Valid,
    Repaired,
    Reasked,
    Skipped,
    /// The token limit cut a call off, and the reply goes without it.
    Truncated,
    Degraded,
    /// The app gets an answer that fails its schema, because the contract forwards those.
    Invalid,
    Rejected,
    Failed,
    /// An exchange counts as this until it has ended in another way.
    #[default]
    Cancelled,
}

impl Outcome {
    /// What would become of an answer without a re-ask, and its text if that was repaired.
    pub fn of(verdict: &Verdict) -> (Self, Option<&str>) {
        match verdict {
            Verdict::Valid => (Self::Valid, None),
            Verdict::Repaired(text) => (Self::Repaired, Some(text)),
            Verdict::Rejected | Verdict::PastLimit(_) => (Self::Rejected, None),
            Verdict::PluginFailed => (Self::Failed, None),
        }
    }

    /// Whether the model gave an answer that meets its contract.
    pub fn is_good(self) -> bool {
        self <= Self::Reasked
    }

    /// Whether an answer was judged, and the model gave no good one.
    pub fn is_grave(self) -> bool {
        (Self::Truncated..=Self::Failed).contains(&self)
    }

    /// Whether the app gets an error for it.
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::Rejected | Self::Failed)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Valid => "valid",
            Self::Repaired => "repaired",
            Self::Reasked => "reasked",
            Self::Skipped => "skipped",
            Self::Truncated => "truncated",
            Self::Degraded => "degraded",
            Self::Invalid => "invalid",
            Self::Rejected => "rejected",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

/// Declares each reason once, with its public name and the status of an error that it causes.
macro_rules! reasons {
    ($($reason:ident = $name:literal, $status:literal;)*) => {
        /// Why an answer was not judged, or not asked for again. docs/outcomes.md explains each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Reason {
            $($reason,)*
        }

        impl Reason {
            pub const ALL: &[Self] = &[$(Self::$reason,)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$reason => $name,)*
                }
            }

            /// The status of the error that the app gets, if it gets one of shapegate's own.
            pub fn status(self) -> u16 {
                match self {
                    $(Self::$reason => $status,)*
                }
            }
        }
    };
}

reasons! {
    // There was no further re-ask.
    Attempts = "attempts", 422;
    TokenLimit = "token-limit", 422;
    Deterministic = "deterministic", 422;
    Unrepeatable = "unrepeatable", 422;
    Deadline = "deadline", 422;
    ReaskBudget = "reask-budget", 422;
    ReaskRefused = "reask-refused", 422;
    NoReask = "no-reask", 422;
    AnswerLimit = "answer-limit", 422;
    ReplyLimit = "reply-limit", 422;
    AlreadySent = "already-sent", 422;
    Unconfirmed = "unconfirmed", 422;
    PluginFailed = "plugin-failed", 424;
    // It could not be judged.
    BadSchema = "bad-schema", 422;
    SchemaLimit = "schema-limit", 422;
    UnreadableRequest = "unreadable-request", 422;
    RequestLimit = "request-limit", 422;
    UnknownTool = "unknown-tool", 422;
    Fragment = "fragment", 422;
    Background = "background", 422;
    WebSocket = "websocket", 422;
    LegacyCompletion = "legacy-completion", 422;
    Batch = "batch", 422;
    UnsupportedFormat = "unsupported-format", 422;
    // There was nothing to judge.
    NoAnswer = "no-answer", 422;
    Refusal = "refusal", 422;
    Observed = "observed", 422;
    ContractUnused = "contract-unused", 422;
    // The call failed. SDKs retry all but the first of these.
    BadTarget = "bad-target", 400;
    UpstreamError = "upstream-error", 502;
    BadReply = "bad-reply", 502;
    Overloaded = "overloaded", 503;
    UpstreamTimeout = "upstream-timeout", 504;
}

impl Reason {
    /// Whether the same request may well succeed later.
    pub fn is_transient(self) -> bool {
        self.status() >= 500
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// Why there is nothing that can be judged, with its cause in words for the app.
#[derive(Clone, Debug)]
pub struct Fault {
    pub reason: Reason,
    pub cause: String,
}

impl Fault {
    pub fn new(reason: Reason, cause: impl Into<String>) -> Self {
        Self { reason, cause: cause.into() }
    }
}

impl From<Fault> for Failure {
    fn from(Fault { reason, cause }: Fault) -> Self {
        Self { status: reason.status(), code: reason.as_str(), message: cause }
    }
}

impl From<Malformed> for Fault {
    fn from(error: Malformed) -> Self {
        Self::new(Reason::BadReply, format!("the upstream's reply cannot be read: {error}"))
    }
}

impl From<Unjudgeable> for Fault {
    fn from(why: Unjudgeable) -> Self {
        let (reason, cause) = match why {
            Unjudgeable::Fragment => (Reason::Fragment, "the reply is only a part of an answer"),
            Unjudgeable::Background => {
                (Reason::Background, "a background job's answer is fetched later")
            }
            Unjudgeable::NoAnswer => (Reason::NoAnswer, "the request asks for no JSON"),
            Unjudgeable::Unsupported => {
                (Reason::UnsupportedFormat, "this model's own format is not read; use Converse")
            }
        };
        Self::new(reason, cause)
    }
}
