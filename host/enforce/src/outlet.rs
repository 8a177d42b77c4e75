//! The app's reply: what leaves of it before the exchange has ended, and what stands in it then.

use std::collections::BTreeMap;

use bytes::Bytes;
use shapegate_answer::{Live, Rejection, Violation, markup::ProseFinder};
use shapegate_dialect::{Flow, Kind, Prefill, Relay, Reply, Settled};

use crate::{
    answers::{AnswerState, ProseEdit},
    attempt::Attempt,
    live::GrowingAnswer,
    outcome::Outcome,
    plan::Plan,
};

/// The app's reply is the first attempt's, with good answers in the places of failed ones.
pub struct Outlet {
    pub relay: Relay,
    flow: Flow,
    growing: Option<GrowingAnswer>,
    /// Calls before this place have had their chance to be live.
    next_live_call: usize,
    /// For each text, by its place, how much can leave because it is no call. None if all can.
    prose: Option<BTreeMap<usize, ProseFinder>>,
    /// Something has left, and so have the headers before it.
    has_begun: bool,
}

/// What has left, and cannot be taken back.
#[derive(Clone, Copy, Default)]
pub struct Sent<'a> {
    pub headers: bool,
    /// The start of a live answer.
    pub text: &'a str,
    /// That answer, with its place if it is a call.
    live: Option<(&'a Live, Option<usize>)>,
}

impl Outlet {
    pub fn new(plan: &Plan, first: &Reply) -> Self {
        let (ask, binding) = (plan.request.ask(), plan.enforced_text());
        // Otherwise it is not known until the end whether the text is one whole answer.
        let is_one_answer = ask.candidates <= 1 && !ask.offers_tools && ask.prefill.is_empty();
        let growing = (binding.filter(|_| first.is_stream() && is_one_answer))
            .map(|binding| GrowingAnswer::new(binding.clone(), None));
        let flow = match (&growing, binding) {
            (Some(text), _) if text.releases() => Flow::Live,
            (_, None) if first.is_stream() => Flow::Prose,
            _ => Flow::Hold,
        };
        tracing::debug!(?flow, "the first reply has begun");
        let may_hold_calls = flow == Flow::Prose && plan.may_write_calls();
        let (relay, prose) = (Relay::new(first, flow), may_hold_calls.then(BTreeMap::new));
        Self { relay, flow, growing, next_live_call: 0, prose, has_begun: false }
    }

    pub fn sent(&self) -> Sent<'_> {
        let live = self.growing.as_ref().map(|it| (&it.live, it.call.as_ref().map(|call| call.1)));
        Sent { headers: self.has_begun, text: live.map_or("", |(live, _)| live.sent()), live }
    }

    pub fn held_bytes(&self) -> usize {
        self.relay.held_bytes() + self.growing.as_ref().map_or(0, |it| it.live.held_bytes())
    }

    /// What may leave now. Often nothing.
    pub fn flow(&mut self, first: &Reply) -> Bytes {
        if let Some(prose) = &mut self.prose {
            for (place, text) in first.texts() {
                self.relay.limit_prose(place, prose.entry(place).or_default().flowable(text));
            }
        }
        let bytes = self.relay.flow(first);
        self.leave(bytes)
    }

    pub fn keep_alive(&mut self) -> Bytes {
        let bytes = self.relay.keep_alive();
        self.leave(bytes)
    }

    fn leave(&mut self, bytes: Bytes) -> Bytes {
        self.has_begun |= !bytes.is_empty();
        bytes
    }

    pub fn restart(&mut self) {
        self.growing.iter_mut().for_each(GrowingAnswer::restart);
    }

    /// Judges what has been added to the text of `reply`. Gives what may leave, and the text's place
    /// with its violations, if they are certain.
    pub async fn follow_text(
        &mut self,
        plan: &Plan,
        attempt: (&Attempt, u32),
        (first, reply): (&Reply, &Reply),
    ) -> Option<(Bytes, Option<(usize, Rejection)>)> {
        let text = self.growing.as_mut().filter(|growing| growing.call.is_none())?;
        let (place, said) = reply.texts().next()?;
        // The answer's block must stay behind drafts, and behind text and its tools, which all wait.
        if first.has_draft(0) || reply.has_draft(0) || !reply.stretches(place).0.is_empty() {
            return None;
        }
        let is_needed_whole = attempt.0.is_needed_whole(&text.binding.contract);
        if !text.releases() && (is_needed_whole || reply.ending(0).is_some()) {
            return None;
        }
        let (released, certain) = text.push(plan, attempt, said).await;
        let own = first.texts().next().map_or(0, |(own, _)| own);
        let bytes = self.grow(first, own, &released);
        // Only the end shows whether the model stands by the values that have left.
        let may_stop = !is_needed_whole && self.sent().text.is_empty();
        Some((bytes, certain.filter(|_| may_stop).map(|rejection| (place, rejection))))
    }

    /// Lets the arguments of the first reply's call at `place` leave as they come, if its contract
    /// says so. All answers before it must have been settled.
    pub async fn follow_call(
        &mut self,
        plan: &Plan,
        attempt: (&Attempt, u32),
        first: &Reply,
        place: usize,
    ) -> Bytes {
        let (answer, kind) = (&first.answers()[place], &first.answers()[place].kind);
        // A tool's name is whole once its arguments have begun.
        if let Kind::Call(tool) = kind
            && place >= self.next_live_call
            && !answer.text.is_empty()
            && !answer.ended
            && self.flow == Flow::Prose
        {
            self.next_live_call = place + 1;
            let contract = plan.governing(kind).contract;
            if contract.is_live()
                && plan.enforces(&contract)
                && plan.request.tool(tool).is_some()
                && self.relay.can_grow(first, place)
                && let Ok(binding) = plan.bind(contract, kind).await
            {
                self.growing = Some(GrowingAnswer::new(binding, Some((tool.clone(), place))));
            }
        }
        let is_this =
            |it: &&mut GrowingAnswer| it.call.as_ref().is_some_and(|call| call.1 == place);
        let Some(call) = self.growing.as_mut().filter(is_this) else { return Bytes::new() };
        // A violation stops nothing here: the calls that follow are needed.
        let (released, _) = call.push(plan, attempt, &answer.text).await;
        self.grow(first, place, &released)
    }

    fn grow(&mut self, first: &Reply, place: usize, text: &str) -> Bytes {
        let bytes =
            if text.is_empty() { Bytes::new() } else { self.relay.grow(first, place, text) };
        self.leave(bytes)
    }

    /// Tells the relay what stands in the place of an answer, unless it has failed or has no place.
    pub fn settle(&mut self, answer: &AnswerState, replies: &[Reply], first: &Reply) {
        let Some(place) = answer.place.filter(|_| !answer.has_failed()) else { return };
        if let Some((reply, later_place)) = answer.taken_from {
            self.relay.adopt(first, place, &replies[reply], later_place);
        }
        let came = &first.answers()[place].kind;
        let settled = match (answer.replacement.clone(), answer.tool()) {
            _ if answer.is_dropped => Settled::Dropped,
            _ if answer.outcome == Outcome::Truncated && matches!(came, Kind::Call(_)) => {
                Settled::LeftOut
            }
            (None, _) => Settled::AsItCame,
            (Some(arguments), Some(tool)) if *came != answer.kind => {
                Settled::Call { tool: tool.to_owned(), arguments }
            }
            (Some(text), _) => Settled::Replaced(text),
        };
        self.relay.settle(place, settled);
        let is_this = |it: &mut GrowingAnswer| it.call.as_ref().is_some_and(|call| call.1 == place);
        self.growing.take_if(|growing| answer.outcome.is_good() && is_this(growing));
    }

    /// Settles every answer as it will stay. `first` is the index of the first reply, which gains a
    /// place for each answer that has none.
    pub fn settle_all(&mut self, answers: &mut [AnswerState], replies: &mut [Reply], first: usize) {
        let mut edits = BTreeMap::<usize, ProseEdit>::new();
        for answer in answers.iter().filter(|it| it.replacement.is_some() || it.is_dropped) {
            let Some(ProseEdit { keep, more }) = answer.prose.clone() else { continue };
            let all =
                edits.entry(answer.candidate).or_insert(ProseEdit { keep, more: String::new() });
            all.keep = all.keep.min(keep);
            all.more += &more;
        }
        keep_signatures(answers, &replies[first]);
        for answer in answers {
            // Once the markup is cut from the text, each call that was written there must be made.
            let is_cut =
                edits.contains_key(&answer.candidate) && answer.outcome != Outcome::Truncated;
            if is_cut && answer.tool().is_some() && answer.replacement.is_none() {
                answer.replacement = answer.written.take();
            }
            if answer.place.is_none() && answer.replacement.is_some() {
                answer.place = Some(match answer.kind {
                    Kind::Text => replies[first].text_place(answer.candidate),
                    _ => replies[first].add_call(answer.candidate),
                });
            }
            self.settle(answer, replies, &replies[first]);
        }
        for (candidate, ProseEdit { keep, more }) in edits {
            self.relay.settle(replies[first].text_place(candidate), Settled::Prose { keep, more });
        }
    }
}

/// Gemini refuses a history whose first call lacks its signature, and OpenAI one whose reasoning
/// lacks the item that followed it. Where such a call is gone, the next one takes its place.
fn keep_signatures(answers: &mut [AnswerState], first: &Reply) {
    for gone in 0..answers.len() {
        let (before, after) = answers.split_at_mut(gone + 1);
        let gone = &mut before[gone];
        let is_gone = |it: &AnswerState| it.is_dropped || it.outcome == Outcome::Truncated;
        if is_gone(gone)
            && gone
                .place
                .is_some_and(|place| first.is_signed(place) || first.is_tied_to_reasoning(place))
        {
            let is_next = |it: &&mut AnswerState| {
                it.candidate == gone.candidate && it.tool().is_some() && !is_gone(it)
            };
            let Some(next) = after.iter_mut().find(is_next) else { continue };
            next.replacement = Some(next.delivered(first).to_owned());
            std::mem::swap(&mut gone.place, &mut next.place);
        }
    }
}

impl Sent<'_> {
    pub fn is_taken_back(self) -> bool {
        self.live.is_some_and(|(live, _)| live.is_taken_back())
    }

    /// What has left of this one answer.
    pub fn of(self, answer: &AnswerState) -> Self {
        match self.live {
            Some((_, call)) if call.is_none() || call == answer.place => self,
            _ => Self { headers: self.headers, ..Self::default() },
        }
    }

    /// The reply's text for a good answer. The app may have its start already: from a live stream,
    /// where it is part of that text, or as its own prefill, where it is not.
    /// `said` is the model's own text.
    pub fn continuation(
        &self,
        prefill: Prefill<'_>,
        answer: &str,
        said: &str,
    ) -> Result<String, Violation> {
        match self.live {
            Some((live, _)) if !self.text.is_empty() => {
                Ok([self.text, &live.rest(answer)?].concat())
            }
            _ => prefill.rest(answer, said).ok_or_else(|| {
                Violation::new("", "prefill", "the answer must be JSON that goes on from its start")
            }),
        }
    }
}
