//! Moves one exchange's bytes. Every decision about it is taken by the crate `enforce`.

mod app;
mod driver;
mod inbound;
mod observe;
mod opinions;
mod recorder;
mod structured;
mod unjudged;

use http::{Response, header};
pub use inbound::{Inbound, named_contract, overloaded};
use shapegate_dialect::{Dialect, Failure, Request};
use shapegate_enforce::{Course, Fault, Mode, Reason, Unjudged};
pub use structured::{compose, prepare_headers, structured};
pub use unjudged::unjudged;

use crate::net::body::{self, Body, Collected};

/// Takes a request in a known dialect the way that it must go.
pub async fn begin(
    inbound: Inbound,
    dialect: &'static dyn Dialect,
    body: Collected,
) -> Result<Response<Body>, Failure> {
    let bytes = match body {
        Collected::Whole(bytes) => bytes,
        Collected::TooLarge(body) => {
            let fault = Fault::new(Reason::RequestLimit, inbound.too_large());
            return Ok(Box::pin(unread(inbound, dialect, body, fault)).await);
        }
    };
    let request = match Request::parse(dialect, &inbound.target, bytes.clone()) {
        Ok(request) => request,
        // The upstream will say what is wrong with it.
        Err(_)
            if inbound.named.is_none()
                && !inbound.headers.contains_key(header::CONTENT_ENCODING) =>
        {
            return inbound.forward(body::whole(bytes)).await;
        }
        Err(error) => {
            let cause = format!("the request is not plain JSON: {error}");
            let fault = Fault::new(Reason::UnreadableRequest, cause);
            return Ok(Box::pin(unread(inbound, dialect, body::whole(bytes), fault)).await);
        }
    };
    let (state, named) = (&inbound.state, inbound.named.clone());
    Ok(match Course::of(request, named, &state.contracts, state.host.clone()).await {
        Course::Forward => inbound.forward(body::whole(bytes)).await?,
        Course::Unjudged(why, _) if why.refusal.is_some() => {
            let forward = |inbound: Inbound| inbound.forward(body::whole(bytes));
            Box::pin(unjudged(inbound, *why, dialect, forward)).await
        }
        Course::Unjudged(why, plan) => Box::pin(observe::count(inbound, *why, plan)).await,
        Course::Judged(plan) if plan.mode() == Mode::Observe => {
            Box::pin(observe::observe(inbound, plan)).await
        }
        Course::Judged(plan) => driver::enforce(inbound, plan, dialect).await,
    })
}

async fn unread(
    inbound: Inbound,
    dialect: &'static dyn Dialect,
    body: Body,
    fault: Fault,
) -> Response<Body> {
    let why = Unjudged::unread(inbound.contract(), dialect.name(), fault);
    unjudged(inbound, why, dialect, |inbound| inbound.forward(body)).await
}
