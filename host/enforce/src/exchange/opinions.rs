//! The other models that `confirm` asks about an exchange's answers.
//!
//! Each opinion is an exchange of its own, with one attempt. The driver sends those that
//! [`Exchange::early_opinion`] gives while the first attempt runs. After the last attempt it meets
//! each [`Need`], and `finish` counts the votes. It then meets the needs of the checks on the side.

use std::sync::Arc;

use indexmap::IndexMap;
use shapegate_answer::{Change, Violation};
use shapegate_dialect::Kind;

use super::Exchange;
use crate::{
    answers::AnswerState,
    confirm::{Ballot, Confirm, Given, Vote},
    contract::Contract,
    fallback,
    model::Model,
    outcome::{Outcome, Reason},
    plan::Plan,
    record::{Agreement, AttemptKind, AttemptRecord, Comparison, Label},
    select::sole_tool,
};

const MOST_DISAGREEMENTS: usize = 100;

/// What a vote waits for. An opinion is known by its index in the record's `opinions`.
pub enum Need {
    /// Send this exchange's attempt, have it judged, and hand it to [`Exchange::take_opinion`].
    Ask(usize, Box<Exchange>),
    /// Wait for an opinion that has been asked for.
    Hear(usize),
}

/// All that an exchange keeps for `confirm`.
pub(super) struct Panel {
    /// The exchange is in every `share` that is larger.
    draw: f64,
    /// The models to ask as soon as they may be.
    early: Vec<Model>,
    opinions: Vec<(Model, Opinion)>,
    /// The app has its reply, so that only checks on the side are left.
    is_aside: bool,
    /// Made once the attempts have ended.
    questions: Option<Vec<Question>>,
}

enum Opinion {
    Awaited(usize),
    Heard(Box<Exchange>),
    /// Why it was not asked for.
    Unasked(String),
}

/// One candidate's answers under one contract, and what other models have said to them.
struct Question {
    contract: Arc<Contract>,
    own: Ballot,
    /// Each model's ballot, or why it has none.
    others: Vec<(Model, Result<Ballot, String>)>,
}

impl Exchange {
    /// Has the contracts' `confirm` obeyed. `draw` gives a random number from 0 up to 1. A driver
    /// that can ask no other model leaves this out, and must say so to its user.
    pub fn with_opinions(mut self, draw: impl FnOnce() -> f64) -> Self {
        if self.plan.selection.has_confirm() {
            let (draw, early) = (draw(), early_models(&self.plan));
            let panel =
                Panel { draw, early, opinions: Vec::new(), is_aside: false, questions: None };
            self.panel = Some(Box::new(panel));
        }
        self
    }

    pub fn has_opinions(&self) -> bool {
        self.panel.is_some()
    }

    /// The answers that a vote may have to parse.
    pub fn compared_texts(&self) -> impl Iterator<Item = &str> {
        let compared = self.answers.iter().filter(|answer| answer.contract.confirm.is_some());
        compared.map(|answer| answer.delivered(&self.replies[self.first]))
    }

    /// The next opinion that may be asked for while the app's own model is still at work.
    pub fn early_opinion(&mut self) -> Option<(usize, Box<Self>)> {
        loop {
            let (panel, own) = (self.panel.as_mut()?, &self.record.upstream);
            let is_due = |model: &Model| model.seen_from(own).is_unlocked_by(&self.replies);
            let model = panel.early.remove(panel.early.iter().position(is_due)?).seen_from(own);
            if let Some(asked) = self.ask(&model, AttemptKind::Confirm, || Ok(())) {
                return Some(asked);
            }
        }
    }

    /// What the votes still wait for, once there are no more attempts. `may_ask` has the last word
    /// on a call, for the limits that take a clock or other exchanges into account.
    pub fn needed_opinion(
        &mut self,
        mut may_ask: impl FnMut(AttemptKind) -> Result<(), Reason>,
    ) -> Option<Need> {
        if !self.panel.as_ref()?.is_aside && self.is_lost() {
            return None;
        }
        let mut questions = self.take_questions();
        let need = questions.iter_mut().find_map(|question| {
            while let Some((model, kind)) = self.next_voter(question) {
                if let Some((index, opinion)) = self.ask(&model, kind, || may_ask(kind)) {
                    return Some(Need::Ask(index, opinion));
                }
                let ballot = match self.panel.as_ref()?.opinion(&model)? {
                    Opinion::Awaited(index) => return Some(Need::Hear(*index)),
                    Opinion::Heard(opinion) => opinion.ballot(&question.contract),
                    Opinion::Unasked(why) => Err(format!("was not asked ({why})")),
                };
                question.others.push((model, ballot));
            }
            None
        });
        self.panel.as_mut()?.questions = Some(questions);
        need
    }

    /// Takes back an opinion whose attempt has been judged.
    pub fn take_opinion(&mut self, index: usize, mut opinion: Box<Self>) {
        let call = &mut self.record.opinions[index];
        *call = std::mem::take(opinion.record.attempt());
        for judged in &mut call.answers {
            (judged.capture, judged.shadow) = (None, None);
        }
        let mut all = self.panel.iter_mut().flat_map(|panel| &mut panel.opinions);
        let awaited = all.find(|(_, it)| matches!(it, Opinion::Awaited(at) if *at == index));
        awaited.expect("it was asked for").1 = Opinion::Heard(opinion);
    }

    /// Turns to the checks on the side, once the exchange is finished. False if there are none.
    pub fn begin_side_checks(&mut self) -> bool {
        let Some(panel) = &mut self.panel else { return false };
        (panel.is_aside, panel.questions) = (true, None);
        let draw = panel.draw;
        self.answers.iter().any(|it| it.outcome.is_good() && is_sampled(&self.plan, it, draw))
    }

    /// Records what the checks on the side have found.
    pub fn finish_side_checks(&mut self) {
        for question in self.take_questions() {
            self.record.comparisons.push(question.comparison(&question.vote()));
        }
    }

    /// Lets each held answer stand, puts the majority's in its place, or refuses it.
    pub(super) async fn count_votes(&mut self) {
        if self.is_lost() {
            return;
        }
        for question in self.take_questions() {
            let mut vote = question.vote();
            if vote.result == Agreement::Overruled && !self.overrule(&question.own, &vote).await {
                vote.result = Agreement::Disagreed;
            }
            tracing::debug!(result = vote.result.as_str(), "the answers were compared");
            if matches!(vote.result, Agreement::Disagreed | Agreement::Unanswered) {
                self.refuse(&question, &vote);
            }
            self.record.comparisons.push(question.comparison(&vote));
        }
        // The app's reply states the usage of all of these.
        for (_, opinion) in self.panel.iter().flat_map(|panel| &panel.opinions) {
            if let Opinion::Heard(opinion) = opinion {
                self.replies.extend(opinion.replies.iter().cloned());
            }
        }
    }

    /// Whether the app gets an error, whatever the other models say.
    fn is_lost(&self) -> bool {
        let Some(outlet) = &self.outlet else { return true };
        let (first, sent) = (&self.replies[self.first], outlet.sent());
        let mut failed = self.answers.iter().filter(|answer| answer.has_failed());
        failed.any(|answer| !fallback::can_stand_in(&self.plan, answer, first, sent))
    }

    /// None if `model` has been asked before, or may not be.
    fn ask(
        &mut self,
        model: &Model,
        kind: AttemptKind,
        may_ask: impl FnOnce() -> Result<(), Reason>,
    ) -> Option<(usize, Box<Self>)> {
        let panel = self.panel.as_mut().filter(|panel| panel.opinion(model).is_none())?;
        let hindrance = if self.plan.request.ask().unrepeatable {
            Some(Reason::Unrepeatable.as_str())
        } else if !model.is_unlocked_by(&self.replies) {
            Some("the app's own upstream has not accepted the request")
        } else if !model.can_follow(&self.plan.request) {
            Some("only the app's own upstream knows the earlier turns")
        } else {
            may_ask().err().map(Reason::as_str)
        };
        tracing::debug!(?kind, hindrance, "another model's opinion is wanted");
        if let Some(why) = hindrance {
            panel.opinions.push((model.clone(), Opinion::Unasked(why.into())));
            return None;
        }
        let index = self.record.opinions.len();
        panel.opinions.push((model.clone(), Opinion::Awaited(index)));
        let call = || AttemptRecord {
            kind,
            model: model.name.clone(),
            other_upstream: model.upstream.clone(),
            ..AttemptRecord::default()
        };
        self.record.opinions.push(call());
        let plan = Plan { request: model.request(&self.plan.request), ..self.plan.clone() };
        let mut opinion = Box::new(Self::new(plan));
        *opinion.record.attempt() = call();
        opinion.attempt.other_upstream = model.upstream.clone();
        Some((index, opinion))
    }

    fn take_questions(&mut self) -> Vec<Question> {
        let Some(panel) = &mut self.panel else { return Vec::new() };
        if let Some(questions) = panel.questions.take() {
            return questions;
        }
        let mut questions = IndexMap::new();
        for (id, answer) in self.answers.iter().enumerate() {
            let is_due = match panel.is_aside {
                true => is_sampled(&self.plan, answer, panel.draw),
                false => is_held(&self.plan, &answer.contract),
            };
            let (contract, first) = (&answer.contract, &self.replies[self.first]);
            if is_due && let Some(given) = Given::new(id, answer, first, &confirm(contract).paths) {
                let new = || Question {
                    contract: contract.clone(),
                    own: Ballot(Vec::new()),
                    others: Vec::new(),
                };
                let question = questions.entry((answer.candidate, contract.names()));
                question.or_insert_with(new).own.0.push(given);
            }
        }
        questions.into_values().collect()
    }

    /// The model whose opinion `question` needs next.
    fn next_voter(&self, question: &Question) -> Option<(Model, AttemptKind)> {
        let (contract, own) = (&question.contract, &self.record.upstream);
        let second = match &*question.others {
            [] => return Some((confirm(contract).model().seen_from(own), AttemptKind::Confirm)),
            [(second, _)] if is_held(&self.plan, contract) => second,
            _ => return None,
        };
        let third = contract.settings.escalate_to.as_ref()?.seen_from(own);
        // A model that broke a tie in which it has a part would only confirm itself.
        let is_third =
            |it: &AttemptRecord| it.model == third.name && it.other_upstream == third.upstream;
        let has_voted = third == *second || self.record.attempts.iter().any(is_third);
        let is_open =
            matches!(question.vote().result, Agreement::Disagreed | Agreement::Unanswered);
        (is_open && !has_voted).then_some((third, AttemptKind::Tiebreak))
    }

    /// What this exchange, which is an opinion, says under `contract`.
    fn ballot(&self, contract: &Contract) -> Result<Ballot, String> {
        let is_under = |answer: &AnswerState| answer.contract.names() == contract.names();
        let is_void = |answer: &AnswerState| match answer.outcome {
            Outcome::Skipped => is_under(answer) && answer.reason != Some(Reason::NoAnswer),
            outcome => !outcome.is_good(),
        };
        if let Some(fault) = &self.heard.fault {
            return Err(format!("gave no answer ({})", fault.cause));
        } else if self.answers.is_empty() || self.answers.iter().any(is_void) {
            return Err("gave no good answer".into());
        }
        let own = self.answers.iter().enumerate().filter(|(_, answer)| is_under(answer));
        let paths = &confirm(contract).paths;
        Ok(Ballot(own.filter_map(|(id, it)| Given::new(id, it, &self.replies[0], paths)).collect()))
    }

    /// False, and nothing is altered, if the majority's answers do not fit in the app's reply.
    async fn overrule(&mut self, own: &Ballot, vote: &Vote<'_>) -> bool {
        let (first, mut answers) = (&self.replies[self.first], self.answers.clone());
        let sent = self.outlet.as_ref().map(|outlet| outlet.sent()).unwrap_or_default();
        for (ours, theirs) in own.0.iter().zip(&vote.replacements) {
            answers[ours.id].replacement = Some(theirs.text.clone());
        }
        for ((ours, theirs), pointers) in
            own.0.iter().zip(&vote.replacements).zip(&vote.differences)
        {
            // Rules saw it beside its own model's other calls, and not beside the app's.
            let terms = &ours.binding.terms;
            let at = (&*answers, ours.id);
            let text = fallback::fitted(&self.plan, at, &theirs.text, terms, first, sent).await;
            let Some(text) = text else { return false };
            let change = |path: &String| Change {
                path: path.clone(),
                code: Agreement::Overruled.as_str().into(),
                by: "confirm".into(),
                from: None,
                to: None,
            };
            let answer = &mut answers[ours.id];
            (answer.outcome, answer.replacement) = (Outcome::Reasked, Some(text));
            answer.changes = pointers.iter().map(change).collect();
        }
        self.answers = answers;
        true
    }

    fn refuse(&mut self, question: &Question, vote: &Vote<'_>) {
        let (code, message) = (Reason::Unconfirmed.as_str(), question.account());
        for (at, given) in question.own.0.iter().enumerate() {
            let pointers = vote.differences.get(at).filter(|pointers| !pointers.is_empty());
            let root = [String::new()];
            let pointers = pointers.map_or(&root[..], Vec::as_slice);
            let answer = &mut self.answers[given.id];
            (answer.outcome, answer.reason) = (Outcome::Rejected, Some(Reason::Unconfirmed));
            // The app could not tell for itself what is wrong, so it is never forwarded.
            (answer.is_forbidden, answer.replacement) = (true, None);
            answer.changes.clear();
            let violation = |pointer: &String| Violation::new(pointer, code, &message);
            answer.violations.push(pointers.iter().map(violation).collect());

            let (schema, name) = (&given.binding.terms.schema, &given.binding.label);
            let label = |pointer: &String| Label { path: schema.label(pointer), code: code.into() };
            let mut judged = self.record.attempts.iter_mut().flat_map(|it| &mut it.answers);
            if let Some(last) = judged.rfind(|it| it.answer == given.id && it.contract == *name) {
                last.violations.extend(pointers.iter().map(label));
            }
        }
    }
}

impl Panel {
    fn opinion(&self, model: &Model) -> Option<&Opinion> {
        self.opinions.iter().find(|(asked, _)| asked == model).map(|(_, opinion)| opinion)
    }
}

impl Question {
    fn vote(&self) -> Vote<'_> {
        let cast: Vec<_> = self.others.iter().flat_map(|(_, ballot)| ballot).collect();
        self.own.vote(&cast, &confirm(&self.contract).paths)
    }

    fn comparison(&self, vote: &Vote<'_>) -> Comparison {
        let fields = self.own.labels(&vote.differences).into_iter().take(MOST_DISAGREEMENTS);
        Comparison {
            contract: self.contract.name.clone().unwrap_or_default(),
            result: vote.result,
            disagreements: fields.collect(),
        }
    }

    /// Why there is no majority, in words for the app.
    fn account(&self) -> String {
        let each = self.others.iter().map(|(model, ballot)| match ballot {
            Ok(_) => format!("{model} answered otherwise"),
            Err(why) => format!("{model} {why}"),
        });
        format!("no other model confirms it: {}", each.collect::<Vec<_>>().join(", and "))
    }
}

fn confirm(contract: &Contract) -> &Confirm {
    contract.confirm.as_ref().expect("only such contracts are put to a vote")
}

/// Whether answers under `contract` may not leave before the votes are counted.
pub(super) fn is_held(plan: &Plan, contract: &Contract) -> bool {
    contract.holds_for_vote() && plan.enforces(contract)
}

/// A contract that only observes has all its traffic compared on the side, unless it sets a share.
fn is_sampled(plan: &Plan, answer: &AnswerState, draw: f64) -> bool {
    let is_drawn = |confirm: &Confirm| confirm.share.is_none_or(|share| share.includes(draw));
    !is_held(plan, &answer.contract) && answer.contract.confirm.as_ref().is_some_and(is_drawn)
}

/// The second model of each contract that may come to hold an answer.
fn early_models(plan: &Plan) -> Vec<Model> {
    let tools = sole_tool(&plan.request).map_or_else(|| plan.request.tool_names(), |it| vec![it]);
    let kinds = tools.into_iter().map(Kind::Call).chain(plan.text.as_ref().map(|_| Kind::Text));
    let contracts = kinds.map(|kind| plan.governing(&kind).contract);
    let mut models: Vec<_> =
        contracts.filter(|it| is_held(plan, it)).map(|it| confirm(&it).model()).collect();
    models.dedup();
    models
}
