//! Judges a reply's answers, and keeps where each of them stands.

use std::sync::Arc;

use shapegate_answer::{
    CallReport, Change, Context, Finish, Judgement, Origin, Verdict, Violation,
};
use shapegate_dialect::{Ending, Kind, Request, Settled, ToolChoice, Unjudgeable};

use super::{App, Exchange, Next, attempt::UPSTREAM_ERROR, pair, plan};
use crate::{
    gate::Gate,
    judging,
    state::{Binding, Contract, Unbound},
    telemetry::Outcome,
};

/// A place in the app's reply that needs a good answer.
pub struct Slot {
    pub place: usize,
    pub candidate: usize,
    pub kind: Kind,
    pub contract: Arc<Contract>,
    pub binding: Option<Arc<Binding>>,
    /// `Rejected` until there is a good answer.
    pub outcome: Outcome,
    /// Why it was skipped, or why it will not be asked for again.
    pub reason: Option<&'static str>,
    /// The text that the app gets, where that is not the first answer as it came.
    pub replacement: Option<String>,
    pub changes: Vec<Change>,
    /// Those of each attempt that failed it.
    pub violations: Vec<Vec<Violation>>,
    /// Where its last answer stood in the reply that brought it.
    pub last_place: usize,
}

impl Slot {
    /// Whether another attempt may fill it.
    pub fn is_open(&self) -> bool {
        self.outcome == Outcome::Rejected && self.reason.is_none()
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Outcome::Rejected | Outcome::Failed)
    }

    pub fn last_violations(&self) -> &[Violation] {
        self.violations.last().map_or(&[], Vec::as_slice)
    }

    fn skip(&mut self, reason: &'static str) {
        (self.outcome, self.reason) = (Outcome::Skipped, Some(reason));
    }
}

impl Exchange {
    /// `stopped_at` has the violations at which the attempt was stopped early, if it was.
    pub(super) async fn judge(
        &mut self,
        next: &Next,
        stopped_at: Option<Vec<Violation>>,
        app: &mut App,
    ) {
        let known = self.slots.len();
        self.judge_latest(next, stopped_at).await;
        let fresh = if next.candidate.is_some() { 0 } else { known };
        self.settle_good(fresh, app);
    }

    pub(super) async fn judge_latest(&mut self, next: &Next, stopped_at: Option<Vec<Violation>>) {
        let pairs = match next.candidate {
            None => self.open_slots(),
            Some(_) if self.latest().has_error() => return self.give_up(UPSTREAM_ERROR),
            Some(candidate) => pair::pair(&self.slots, candidate, &self.replies[0], self.latest()),
        };
        for (index, place) in pairs {
            let mut slot = self.slots.remove(index);
            self.judge_slot(&mut slot, next, place, stopped_at.clone()).await;
            self.slots.insert(index, slot);
        }
    }

    /// Settles the good calls of a stream that is still arriving. True if there was one.
    pub(super) async fn judge_ended_calls(&mut self, next: &Next, app: &mut App) -> bool {
        let known = self.slots.len();
        let from = self.slots.last().map_or(0, |slot| slot.place + 1);
        for place in from..self.replies[0].answers().len() {
            let first = &self.replies[0];
            let answer = &first.answers()[place];
            if !matches!(answer.kind, Kind::Call(_)) {
                continue;
            }
            // Arguments that are not even whole JSON wait until it is known why the reply ended.
            let whole = || serde_json::from_str::<serde::de::IgnoredAny>(&answer.text).is_ok();
            if !answer.ended || first.ending(answer.candidate).is_some() || !whole() {
                break;
            }
            let mut slot = self.slot(place, answer.kind.clone());
            self.judge_slot(&mut slot, next, Ok(place), None).await;
            self.slots.push(slot);
        }
        self.settle_good(known, app);
        self.slots.len() > known
    }

    /// Gives a slot to each answer of the first reply that has none. Text beside calls is prose.
    fn open_slots(&mut self) -> pair::Pairs {
        let (first, known) = (&self.replies[0], self.slots.len());
        let answers = first.answers();
        let calling: std::collections::HashSet<_> = answers
            .iter()
            .filter(|answer| answer.kind != Kind::Text)
            .map(|answer| answer.candidate)
            .collect();
        let judged_up_to = self.slots.last().map_or(0, |slot| slot.place + 1);
        for (place, answer) in answers.iter().enumerate() {
            let kind = match &answer.kind {
                Kind::Text if calling.contains(&answer.candidate) => continue,
                Kind::Call(_) if place < judged_up_to => continue,
                // The provider failed to make a call of what the model said.
                Kind::Text
                    if self.plan.text.is_none()
                        && first.ending(answer.candidate) == Some(Ending::Failed) =>
                {
                    Kind::MissingCall
                }
                kind => kind.clone(),
            };
            self.slots.push(self.slot(place, kind));
        }
        (known..self.slots.len()).map(|index| (index, Ok(self.slots[index].place))).collect()
    }

    pub(super) fn slot(&self, place: usize, kind: Kind) -> Slot {
        let contract = match (&kind, &self.plan.text, &self.request.ask().tool_choice) {
            (Kind::Call(tool), ..) | (Kind::MissingCall, _, ToolChoice::Forced(tool)) => {
                self.plan.tool_contract(tool)
            }
            (Kind::Text, Some(binding), _) => &binding.contract,
            _ => &self.plan.contract,
        };
        Slot {
            place,
            candidate: self.replies[0].answers().get(place).map_or(0, |answer| answer.candidate),
            contract: contract.clone(),
            binding: self.plan.text.clone().filter(|_| kind == Kind::Text),
            kind,
            outcome: Outcome::Rejected,
            reason: None,
            replacement: None,
            changes: Vec::new(),
            violations: Vec::new(),
            last_place: place,
        }
    }

    /// `place` is where the latest reply has an answer for the slot, or why it has none.
    async fn judge_slot(
        &mut self,
        slot: &mut Slot,
        next: &Next,
        place: Result<usize, Violation>,
        stopped_at: Option<Vec<Violation>>,
    ) {
        let is_first = next.candidate.is_none();
        let ending = self.latest().ending(if is_first { slot.candidate } else { 0 });
        let void = match ending {
            _ if self.latest().has_error() => Some(UPSTREAM_ERROR),
            Some(Ending::Refusal) => Some("refusal"),
            Some(Ending::Fragment) => Some(plan::FRAGMENT),
            _ if slot.kind == Kind::Text && slot.binding.is_none() => Some(plan::NO_ANSWER),
            _ => None,
        };
        match void {
            Some(reason) if !is_first => return slot.reason = Some(reason),
            Some(plan::FRAGMENT) if slot.kind != Kind::Text || slot.binding.is_some() => {
                return self.cannot_judge(slot, plan::unjudgeable(Unjudgeable::Fragment));
            }
            Some(reason) => return slot.skip(reason),
            None => {}
        }

        slot.last_place = *place.as_ref().unwrap_or(&0);
        let kind = place.as_ref().map(|place| self.latest().answers()[*place].kind.clone());
        let tool = match (&kind, &self.request.ask().tool_choice) {
            (Ok(Kind::Call(tool)), _) => Some(tool.clone()),
            (_, ToolChoice::Forced(tool)) if slot.kind == Kind::MissingCall => Some(tool.clone()),
            _ => None,
        };
        if let Some(tool) = &tool {
            slot.contract = self.plan.tool_contract(tool).clone();
            match self.inbound.state.bind(&slot.contract, self.request.tool(tool), Some(tool)).await
            {
                Ok(binding) => slot.binding = Some(binding),
                Err(unbound) if is_first => return self.cannot_judge(slot, unbound),
                Err(unbound) => return slot.reason = Some(unbound.reason),
            }
        }

        let finish = match ending {
            Some(Ending::Length) => Finish::Length,
            Some(Ending::Stop) if !next.request.ask().stop_sequences => Finish::Stop,
            _ => Finish::Interrupted,
        };
        let fault = |code, message: &str| Some(vec![Violation::new("", code, message)]);
        let faults = match &kind {
            _ if ending == Some(Ending::Failed) => {
                fault("generation-failed", "the provider says that generation failed")
            }
            Err(violation) => Some(vec![(*violation).clone()]),
            Ok(Kind::Call(_)) => None,
            Ok(Kind::Text) if slot.kind == Kind::Text => stopped_at,
            Ok(_) => fault("missing-call", "a tool call was required, and there was none"),
        };
        let said = place
            .as_ref()
            .map_or("", |place| &self.replies[self.replies.len() - 1].answers()[*place].text);
        let prefill =
            if slot.kind == Kind::Text { next.request.ask().prefill.as_str() } else { "" };
        let text = if prefill.is_empty() {
            said.into()
        } else {
            std::borrow::Cow::Owned([prefill, said].concat())
        };
        let mut judgement = match (faults, &slot.binding) {
            (None, Some(binding)) => {
                let context = self.context(next, binding, tool.as_deref());
                judging::judge(&text, finish, &binding.terms, &context).await
            }
            (faults, _) => Judgement {
                verdict: Verdict::Invalid,
                changes: Vec::new(),
                violations: faults.unwrap_or_default(),
            },
        };
        // An answer that the token limit followed must not say that it was cut off.
        let rewritten = !is_first || (finish == Finish::Length && slot.kind == Kind::Text);
        let replacement = self.deliverable(slot, &text, &mut judgement, rewritten);
        if let Some(binding) = &slot.binding {
            self.recorder.judged(
                slot.place,
                binding,
                tool.as_deref(),
                (&text, finish),
                &judgement,
                &self.request,
            );
        }

        (slot.outcome, slot.reason) = match judgement.verdict {
            Verdict::Valid if is_first && !rewritten => (Outcome::Valid, None),
            Verdict::Valid | Verdict::Repaired(_) if is_first => (Outcome::Repaired, None),
            Verdict::Valid | Verdict::Repaired(_) => (Outcome::Reasked, None),
            Verdict::Invalid if finish == Finish::Length => {
                (Outcome::Rejected, Some("token-limit"))
            }
            Verdict::Invalid => (Outcome::Rejected, slot.reason),
            Verdict::PastLimit(_) => (Outcome::Rejected, Some("answer-limit")),
            Verdict::PluginFailed => (Outcome::Failed, Some("plugin-failed")),
        };
        if slot.has_failed() {
            slot.violations.push(judgement.violations);
        } else {
            (slot.replacement, slot.changes) = (replacement, judgement.changes);
            if let (Kind::MissingCall, Some(tool)) = (&slot.kind, tool) {
                slot.kind = Kind::Call(tool);
            }
        }
        // A contract that observes, in an exchange where another enforces.
        if self.plan.mode == crate::config::Mode::Enforce
            && !self.plan.enforces(&slot.contract)
            && slot.outcome != Outcome::Valid
        {
            (slot.replacement, slot.changes) = (None, Vec::new());
            slot.skip("observed");
        }
    }

    /// The text to put in the slot, if a good answer needs any. An answer that does not go on from
    /// what the app already has is not good after all.
    fn deliverable(
        &self,
        slot: &mut Slot,
        text: &str,
        judgement: &mut Judgement,
        rewritten: bool,
    ) -> Option<String> {
        let sent = self.sent();
        let good = match &judgement.verdict {
            Verdict::Repaired(text) => text,
            Verdict::Valid if rewritten || !sent.is_empty() => text,
            _ => return None,
        };
        let continued = match &self.watch {
            Some(watch) if !sent.is_empty() => {
                watch.live.rest(good).map(|rest| [sent, &rest].concat())
            }
            _ => self.after_prefill(slot, good),
        };
        continued
            .map_err(|violation| {
                // The same values would be altered again.
                if self.replies.len() == 1 && !sent.is_empty() {
                    slot.reason = Some("already-sent");
                }
                (judgement.verdict, judgement.violations) = (Verdict::Invalid, vec![violation]);
            })
            .ok()
    }

    /// The app has the start of the answer already, if it supplied one.
    pub(super) fn after_prefill(&self, slot: &Slot, answer: &str) -> Result<String, Violation> {
        let prefill =
            if slot.kind == Kind::Text { self.request.ask().prefill.trim_start() } else { "" };
        let rest = if prefill.is_empty() {
            Some(answer)
        } else {
            answer.trim_start().strip_prefix(prefill)
        };
        rest.map(str::to_owned).ok_or_else(|| {
            Violation::new("", "prefill", "the answer must be JSON that goes on from its start")
        })
    }

    fn cannot_judge(&self, slot: &mut Slot, why: Unbound) {
        slot.skip(why.reason);
        if self.plan.is_strict(&slot.contract) {
            slot.outcome = Outcome::Rejected;
            slot.violations.push(vec![Violation::new("", why.reason, why.cause)]);
        }
    }

    /// Tells the relay of the slots from `from` on that need no more attempts.
    fn settle_good(&self, from: usize, app: &mut App) {
        for slot in self.slots[from..].iter().filter(|slot| !slot.has_failed()) {
            self.settle(slot, app);
        }
    }

    pub(super) fn settle(&self, slot: &Slot, app: &mut App) {
        let was_call = self.replies[0]
            .answers()
            .get(slot.place)
            .is_some_and(|answer| matches!(answer.kind, Kind::Call(_)));
        let settled = match (slot.replacement.clone(), &slot.kind) {
            (None, _) => Settled::AsItCame,
            (Some(arguments), Kind::Call(tool)) if !was_call => {
                Settled::Call { tool: tool.clone(), arguments }
            }
            (Some(text), _) => Settled::Replaced(text),
        };
        if let Some(relay) = &mut app.relay {
            relay.settle(slot.place, settled);
        }
    }

    pub(super) fn context(
        &self,
        next: &Next,
        binding: &Arc<Binding>,
        tool: Option<&str>,
    ) -> Arc<dyn Context> {
        Arc::new(Surroundings {
            gate: self.inbound.gate.clone(),
            request: self.request.clone(),
            sent: next.request.clone(),
            binding: binding.clone(),
            tool: tool.map(str::to_owned),
            attempt: self.recorder.attempts(),
        })
    }
}

/// The exchange as rules see it.
struct Surroundings {
    gate: Arc<Gate>,
    /// The app's own, without the feedback of re-asks, which quotes the model.
    request: Request,
    sent: Request,
    binding: Arc<Binding>,
    tool: Option<String>,
    attempt: u32,
}

impl Context for Surroundings {
    fn origin(&self) -> Origin {
        let (contract, model) = (self.binding.label.to_string(), self.sent.ask().model.clone());
        Origin { contract, model, tool: self.tool.clone(), attempt: self.attempt }
    }

    fn source_text(&self) -> String {
        self.request.source_text()
    }

    fn called(&self, report: CallReport<'_>) {
        self.gate.telemetry.metrics.plugin_called(&report);
        if self.binding.contract.settings.capture && !report.output.is_empty() {
            tracing::info!(plugin = report.plugin, output = ?report.output, "a plugin printed");
        }
    }
}
