//! Calls the other models that `confirm` asks. Each call runs in a task that ends with the exchange.

use std::collections::HashMap;

use futures_util::{FutureExt, StreamExt};
use http_body_util::BodyExt;
use shapegate_enforce::{AttemptKind, Exchange, Fault, Need};
use tokio::time::{Instant, timeout_at};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::{inbound::Inbound, recorder::Recorded};
use crate::{
    memory,
    net::{
        body::{self, Timed},
        headers,
    },
    offload::{self, Movable},
};

/// An opinion that has been judged, and the request that pays for its memory.
pub type Heard = (Box<Exchange>, Inbound);

pub struct Opinions {
    /// As the app sent it, whichever upstream a re-ask has gone to since.
    inbound: Inbound,
    calls: HashMap<usize, AbortOnDropHandle<Heard>>,
    heard: Vec<Inbound>,
}

impl Opinions {
    /// None unless a contract of the exchange has `confirm`.
    pub fn of(exchange: &Exchange, inbound: &Inbound) -> Option<Box<Self>> {
        let new = || Self { inbound: inbound.beside(), calls: HashMap::new(), heard: Vec::new() };
        exchange.has_opinions().then(|| Box::new(new()))
    }

    /// Starts the calls that need not wait for the app's own model to end.
    pub fn start_early(&mut self, exchange: &mut Exchange) {
        while let Some((index, opinion)) = exchange.early_opinion() {
            self.start(index, opinion);
        }
    }

    /// Starts what the votes need, and gives the next call to wait for and [`Self::take`].
    pub fn next(&mut self, exchange: &mut Exchange) -> Option<(usize, AbortOnDropHandle<Heard>)> {
        loop {
            let may_ask = |kind| self.inbound.may_ask_again(kind == AttemptKind::Tiebreak);
            match exchange.needed_opinion(may_ask)? {
                Need::Ask(index, opinion) => self.start(index, opinion),
                Need::Hear(index) => return self.calls.remove_entry(&index),
            }
        }
    }

    pub fn take(&mut self, exchange: &mut Exchange, index: usize, (opinion, inbound): Heard) {
        exchange.take_opinion(index, opinion);
        self.heard.push(inbound);
    }

    /// Ends the calls that no vote waits for. Those that are done have their tokens counted.
    pub fn dismiss(&mut self, exchange: &mut Exchange) {
        for (index, call) in std::mem::take(&mut self.calls) {
            if let Some(Ok(heard)) = call.now_or_never() {
                self.take(exchange, index, heard);
            }
        }
    }

    /// Makes the checks on the side, for an exchange whose app has its reply.
    pub async fn check_aside(&mut self, recorded: &mut Recorded<Exchange>) {
        recorded.stop_clock();
        let exchange = &mut recorded.subject;
        while let Some((index, call)) = self.next(exchange) {
            let Ok(heard) = call.await else { return };
            self.take(exchange, index, heard);
        }
        exchange.finish_side_checks();
    }

    fn start(&mut self, index: usize, opinion: Box<Exchange>) {
        let call =
            tokio::spawn(Movable::new(hear(opinion, self.inbound.beside()).in_current_span()));
        self.calls.insert(index, AbortOnDropHandle::new(call));
    }
}

async fn hear(mut opinion: Box<Exchange>, mut inbound: Inbound) -> Heard {
    let (began, deadline) = (Instant::now(), inbound.reask_deadline());
    let called = timeout_at(deadline, call(&mut opinion, &mut inbound)).await;
    if let Err(fault) = called.unwrap_or_else(|_| Err(super::driver::too_late())) {
        opinion.take_fault(fault);
    }
    let attempt = opinion.record.attempt();
    (attempt.after, attempt.upstream) = (began - inbound.came, began.elapsed());
    opinion.judge().await;
    (opinion, inbound)
}

/// Nothing of this reply flows to the app, and its error is never shown.
async fn call(opinion: &mut Exchange, inbound: &mut Inbound) -> Result<(), Fault> {
    let (target, headers, body) = inbound.prepare(opinion.attempt())?;
    // It never pauses for memory, since the exchange that has the right of way may be waiting for it.
    inbound.memory.add(memory::REQUEST + body::known_size(&body));
    let (head, incoming) = inbound.send(&target, headers, body).await?.into_parts();
    if !head.status.is_success() {
        opinion.take_error(head.status.as_u16(), b"");
        return Ok(());
    }
    let incoming = Timed::new(incoming, inbound.state.limits().upstream_silence, ());
    let mut chunks = body::decompress(incoming.into_data_stream().boxed(), &head.headers)?;
    opinion.begin_reply(head.status.as_u16(), headers::content_type(&head.headers));
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| inbound.upstream.broken(&error))?;
        offload::before_scanning(opinion.unread_bytes() + chunk.len()).await;
        let progress = opinion.push(chunk).await?;
        inbound.memory.set_replies(opinion.held_bytes());
        if progress.is_hopeless {
            return opinion.end_reply(true);
        }
    }
    offload::before_scanning(opinion.unread_bytes()).await;
    opinion.end_reply(false)
}
