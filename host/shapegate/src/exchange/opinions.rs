//! Calls the other models that `confirm` asks. Each call runs in a task that ends with the exchange.

use std::collections::HashMap;

use futures_util::{FutureExt, StreamExt};
use http_body_util::BodyExt;
use shapegate_enforce::{AttemptKind, Exchange, Fault, Lane, Need};
use tokio::time::{Instant, timeout_at};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::{
    inbound::{Inbound, overloaded},
    recorder::Recorded,
};
use crate::{
    memory,
    net::{
        body::{self, Timed},
        headers,
    },
    offload::{self, Movable},
};

/// Answers that take up to this much memory once they are parsed are compared on a serving thread.
const QUICK_TREES: usize = 512 << 10;

/// An opinion that has been judged, and the request that pays for its memory.
pub type Heard = (Box<Exchange>, Inbound);

pub struct Opinions {
    /// As the app sent it, whichever upstream a re-ask has gone to since.
    inbound: Inbound,
    calls: HashMap<usize, AbortOnDropHandle<Heard>>,
    heard: Vec<Inbound>,
    /// What the answers that are compared take once they are parsed.
    tree_bytes: usize,
    has_counted_own: bool,
}

impl Opinions {
    /// None unless a contract of the exchange has `confirm`.
    pub fn of(exchange: &Exchange, inbound: &Inbound) -> Option<Box<Self>> {
        let new = || Self {
            inbound: inbound.beside(),
            calls: HashMap::new(),
            heard: Vec::new(),
            tree_bytes: 0,
            has_counted_own: false,
        };
        exchange.has_opinions().then(|| Box::new(new()))
    }

    /// Starts the calls that need not wait for the app's own model to end.
    pub fn start_early(&mut self, exchange: &mut Exchange) {
        while let Some((index, opinion)) = exchange.early_opinion() {
            self.start(index, opinion);
        }
    }

    /// Starts what the votes need, and gives the next call to wait for and [`Self::take`].
    pub async fn next(
        &mut self,
        exchange: &mut Exchange,
    ) -> Option<(usize, AbortOnDropHandle<Heard>)> {
        if !std::mem::replace(&mut self.has_counted_own, true) {
            self.count_trees(exchange);
        }
        offload::move_to(Lane::by_size(self.tree_bytes, QUICK_TREES)).await;
        loop {
            let may_ask = |kind| self.inbound.may_ask_again(kind == AttemptKind::Tiebreak);
            match exchange.needed_opinion(may_ask)? {
                Need::Ask(index, opinion) => self.start(index, opinion),
                Need::Hear(index) => return self.calls.remove_entry(&index),
            }
        }
    }

    pub fn take(&mut self, exchange: &mut Exchange, index: usize, (opinion, inbound): Heard) {
        self.count_trees(&opinion);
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
        while let Some((index, call)) = self.next(exchange).await {
            let Ok(heard) = call.await else { return };
            self.take(exchange, index, heard);
        }
        exchange.finish_side_checks();
    }

    fn count_trees(&mut self, exchange: &Exchange) {
        let bytes = exchange.compared_texts().map(|text| memory::tree_bytes(text.as_bytes())).sum();
        self.inbound.memory.add(bytes);
        self.tree_bytes += bytes;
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
    let attempt = opinion.attempt();
    let (headers, body) = inbound.prepare(attempt)?;
    let target = inbound.target_of(&attempt.request, attempt.other_upstream.is_none());
    inbound.memory.add(memory::REQUEST + body::known_size(&body));
    let (head, incoming) = inbound.send(target, headers, body).await?.into_parts();
    if !head.status.is_success() {
        opinion.take_error(head.status.as_u16(), b"");
        return Ok(());
    }
    let incoming = Timed::new(incoming, inbound.state.limits().upstream_silence, ());
    let mut chunks = body::decompress(incoming.into_data_stream().boxed(), &head.headers)?;
    opinion.begin_reply(head.status.as_u16(), headers::content_type(&head.headers));
    let mut charged = 0;
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| inbound.upstream.broken(&error))?;
        // It cannot pause for memory, since the exchange with the right of way may be waiting for it.
        let more = (opinion.held_bytes() + chunk.len()).saturating_sub(charged);
        if !inbound.memory.try_add(more) {
            return Err(overloaded(&inbound.services, "buffered"));
        }
        charged += more;
        offload::before_scanning(opinion.unread_bytes() + chunk.len()).await;
        if opinion.push(chunk).await?.is_hopeless {
            return opinion.end_reply(true);
        }
    }
    offload::before_scanning(opinion.unread_bytes()).await;
    opinion.end_reply(false)
}
