//! Generation that cannot be judged. It is counted, and a named contract that is enforced refuses it.

use serde::Deserialize;
use serde_json::value::RawValue;
use shapegate_dialect::Failure;

use crate::{
    contract::Contract,
    mark::Mark,
    outcome::{Fault, Outcome, Reason},
    record::Record,
};

/// A request that is known, before it is sent, to bring nothing that can be judged.
pub struct Unjudged {
    pub record: Record,
    pub fault: Fault,
    /// The error and its mark, if the request must not go upstream.
    pub refusal: Option<(Failure, Box<RawValue>)>,
}

impl Unjudged {
    /// For a request that could not be read, so that only a name can attach `contract` to it.
    pub fn unread(contract: &Contract, dialect: &'static str, fault: Fault) -> Self {
        let mut record = Record { dialect, mode: contract.settings.mode, ..Record::default() };
        record.count_under(contract);
        Self::new(record, fault, contract.is_strict())
    }

    pub(crate) fn new(mut record: Record, fault: Fault, strict: bool) -> Self {
        let Fault { reason, cause } = &fault;
        let refusal = strict.then(|| {
            record.conclude(Outcome::Rejected, Some(*reason));
            let cause = format!("shapegate cannot enforce {:?}: {cause}", record.contract);
            (Fault::new(*reason, cause).into(), Mark::new(&record, &[], 0).to_raw())
        });
        Self { record, fault, refusal }
    }
}

/// A way to have text generated that no dialect reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Generation {
    WebSocket,
    LegacyCompletion,
    Batch,
}

impl Generation {
    /// The kind of a POST to `path`, which is no dialect's.
    pub fn at(path: &str) -> Option<Self> {
        const LEGACY: &[&str] = &[
            "/completions",
            "/v1/complete",
            "/v1/chat",
            "/v1/generate",
            "/infill",
            ":generateText",
        ];
        const BATCHES: &[&str] = &[
            "/batches",
            "/batch/jobs",
            ":batchGenerateContent",
            "/batchPredictionJobs",
            "/model-invocation-job",
        ];
        let path = path.strip_suffix('/').unwrap_or(path);
        let kinds = [(LEGACY, Self::LegacyCompletion), (BATCHES, Self::Batch)];
        let found = kinds.iter().find(|(ends, _)| ends.iter().any(|end| path.ends_with(end)));
        found.map(|(_, kind)| *kind)
    }

    /// None for a batch of something else, such as embeddings.
    pub fn unjudged(self, contract: &Contract, body: &[u8]) -> Option<Unjudged> {
        #[derive(Default, Deserialize)]
        struct Job {
            model: Option<String>,
            endpoint: Option<String>,
        }
        let Job { model, endpoint } = serde_json::from_slice(body).unwrap_or_default();
        let generates =
            |path: &str| shapegate_dialect::find(path).is_some() || Self::at(path).is_some();
        if self == Self::Batch && endpoint.is_some_and(|path| !generates(&path)) {
            return None;
        }
        let (reason, cause) = match self {
            Self::WebSocket => (Reason::WebSocket, "a WebSocket session is not read"),
            Self::LegacyCompletion => (Reason::LegacyCompletion, "legacy completions are not read"),
            Self::Batch => (Reason::Batch, "a batch job's answers are fetched later"),
        };
        let mut unjudged = Unjudged::unread(contract, "other", Fault::new(reason, cause));
        unjudged.record.model = model.unwrap_or_default();
        Some(unjudged)
    }
}
