//! One request from an app, with all its attempts, up to the reply.

mod app;
mod attempt;
mod budget;
mod fallback;
mod instruct;
mod judge;
mod mark;
mod pair;
mod pass;
mod plan;
mod reask;
mod recorder;
mod reply;
mod slot;
mod structured;
mod surroundings;
mod watch;

use app::App;
use attempt::Fault;
pub use budget::RecentTraffic;
use http::{Response, header};
use plan::Plan;
use reask::Next;
use recorder::Recorder;
use shapegate_dialect::{Dialect, Failure, Reply, Request};
use slot::Slot;
pub use structured::{compose, prepare_headers, structured};
use watch::Watch;

use crate::{
    config::Mode,
    proxy::{
        Body, Inbound,
        body::{self, Collected},
    },
    state::Unbound,
};

struct Exchange {
    inbound: Inbound,
    /// As the app sent it.
    request: Request,
    plan: Plan,
    recorder: Recorder,
    /// One for each attempt that the upstream answered. The first is the app's envelope.
    replies: Vec<Reply>,
    /// One for each answer of the first reply.
    slots: Vec<Slot>,
    watch: Option<Watch>,
}

/// Matches a request in a known dialect, and takes it the way that it must go.
pub async fn begin(
    inbound: Inbound,
    dialect: &'static dyn Dialect,
    body: Collected,
) -> Result<Response<Body>, Failure> {
    let unread = |reason, cause| Unbound { reason, cause };
    let body = match body {
        Collected::Whole(body) => body,
        Collected::TooLarge(body) => {
            let why = unread("request-limit", inbound.too_large());
            return Ok(Box::pin(pass::unread(inbound, dialect, body, why)).await);
        }
    };
    let request = match Request::parse(dialect, &inbound.target, body.clone()) {
        Ok(request) => request,
        // The upstream will say what is wrong with it.
        Err(_)
            if inbound.named.is_none()
                && !inbound.headers.contains_key(header::CONTENT_ENCODING) =>
        {
            return inbound.forward(body::whole(body)).await;
        }
        Err(error) => {
            let why =
                unread("unreadable-request", format!("the request is not plain JSON: {error}"));
            return Ok(Box::pin(pass::unread(inbound, dialect, body::whole(body), why)).await);
        }
    };
    let Some(plan) = Plan::of(&inbound, &request).await else {
        return inbound.forward(body::whole(body)).await;
    };
    let exchange = Exchange::new(inbound, request, plan);
    Ok(match (&exchange.plan.unjudgeable, exchange.plan.mode) {
        (Some(_), _) => Box::pin(exchange.skip()).await,
        (None, Mode::Observe) => Box::pin(exchange.observe()).await,
        (None, Mode::Enforce) => App::respond(|app| exchange.enforce(app)).await,
    })
}

impl Exchange {
    fn new(inbound: Inbound, request: Request, plan: Plan) -> Box<Self> {
        let recorder = Recorder::new(&inbound, request.dialect(), request.ask(), &plan);
        Box::new(Self {
            inbound,
            request,
            plan,
            recorder,
            replies: Vec::new(),
            slots: Vec::new(),
            watch: None,
        })
    }

    /// The whole way, for every dialect, streamed or not.
    async fn enforce(mut self: Box<Self>, mut app: App) {
        self.count_for_budget();
        let first = self.instruct();
        let mut next = Next::first(&first);
        loop {
            let read = match self.send(&next, &mut app).await {
                Ok(response) => self.read(&next, response, &mut app).await,
                Err(fault) => Err(fault),
            };
            match read {
                Ok(stopped_at) => {
                    // Read, align, repair rules, validate and check rules, for each answer.
                    for slot in self.judge(&next, stopped_at).await {
                        self.settle(slot, &mut app);
                    }
                }
                Err(fault) if next.candidate.is_none() => {
                    return self.reply_to_fault(fault, app).await;
                }
                Err(fault) => self.give_up(fault.reason()),
            }
            match self.reask(&first, next) {
                Some(reask) => next = reask,
                None => break,
            }
            self.let_flow(&mut app).await;
        }
        self.fall_back(&mut app).await;
        self.reply(app).await;
    }
}
