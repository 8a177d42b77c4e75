//! Exchanges that cannot be judged. They are refused, or flow as they came and are marked.

use http::Response;
use shapegate_dialect::{Dialect, Failure};
use shapegate_enforce::{AttemptKind, Outcome, Reason, Record, Unjudged};

use super::{
    inbound::Inbound,
    recorder::{Recorded, new_id},
};
use crate::net::{body::Body, reply::refuse};

/// `call` sends the request on, unless it is refused. An error takes the shape of `dialect`.
pub async fn unjudged<F: Future<Output = Result<Response<Body>, Failure>>>(
    inbound: Inbound,
    Unjudged { record, fault, refusal }: Unjudged,
    dialect: &dyn Dialect,
    call: impl FnOnce(Inbound) -> F,
) -> Response<Body> {
    let ((id, span), refused) = (new_id(), refusal.is_some());
    tracing::debug!(parent: &span, reason = fault.reason.as_str(), refused, "it cannot be judged");
    let mut recorded = Recorded::new(record, &inbound, id);
    let mut response = match refusal {
        Some((failure, mark)) => refuse(dialect, &failure, Some(&mark)),
        None => {
            let model = recorded.subject.model.clone();
            recorded.subject.begin_attempt(AttemptKind::First, model);
            let response = only_attempt(&mut recorded, dialect, call(inbound)).await;
            recorded.subject.conclude(Outcome::Skipped, Some(fault.reason));
            response
        }
    };
    recorded.stamp(response.headers_mut());
    response
}

/// Makes the one attempt of an exchange that is not enforced.
pub async fn only_attempt(
    recorded: &mut Recorded<impl AsMut<Record>>,
    dialect: &dyn Dialect,
    call: impl Future<Output = Result<Response<Body>, Failure>>,
) -> Response<Body> {
    recorded.start_attempt_clock();
    let response = recorded.clock.idle(call).await;
    let attempt = recorded.record().attempt();
    attempt.status = response.as_ref().ok().map(|it| it.status().as_u16());
    attempt.fault = match &response {
        Ok(_) => (attempt.status >= Some(300)).then_some(Reason::UpstreamError),
        Err(failure) => Reason::ALL.iter().copied().find(|it| it.as_str() == failure.code),
    };
    response.unwrap_or_else(|failure| refuse(dialect, &failure, None))
}
