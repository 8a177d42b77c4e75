//! Puts what the model did on a re-ask in the places of the answers that had failed.
//!
//! It may send the same calls again, corrected, and each of those stands for itself. It may also
//! change course: call other tools, or more or fewer, or talk to the user. Then the failed answers
//! give way together, and only once all that is new is good.

use std::collections::HashSet;

use shapegate_dialect::{Ending, Kind, ToolChoice};

use crate::{
    answers::{AnswerState, ProseEdit},
    calls::{self, NewCalls},
    outcome::Reason,
    record::Judged,
    round::Round,
    turn::{Found, Turn, one_at_a_time},
};

const SEND_AGAIN: &str = "Send all the calls of that turn again, in the same order. Repeat those \
                          that were valid exactly as they were.";

/// A re-ask's reply, and the answers of the candidate that it was asked for.
pub struct Replacing<'a> {
    pub round: Round<'a>,
    /// The reply's index among the exchange's.
    pub reply: usize,
    pub candidate: usize,
    pub answers: &'a mut Vec<AnswerState>,
    pub judged: &'a mut Vec<Judged>,
}

/// The app must get the re-ask's reply itself, in the place of the first.
pub struct StartOver;

impl Replacing<'_> {
    pub async fn run(mut self) -> Option<StartOver> {
        let (round, ask) = (self.round, self.round.plan.request.ask());
        let open = self.ids(true);
        if let Some(reason) = round.nothing_to_judge(self.candidate) {
            open.iter().for_each(|id| self.answers[*id].reason = Some(reason));
            return None;
        }
        let turn = Turn::new(round.plan, round.reply, 0);
        let found = turn.answers(0);
        let (prose, place) = (turn.prose(&found).trim(), found.first().map_or(0, |it| it.place));
        if !ask.offers_tools && found.iter().any(|found| found.tool().is_some()) {
            return self.stand_still(place, "the answer must be text");
        }
        let Some(NewCalls { calls: new, repeats_all }) = self.new_answers(&turn, found) else {
            return self.stand_still(place, "it is not clear which call is which");
        };

        let places = calls::places(&Vec::from_iter(open.iter().map(|id| &self.answers[*id])), &new);
        let ids: Vec<_> = places.iter().map(|place| place.map(|index| open[index])).collect();
        // The provider's copy of the first reply lacks the call that the app goes on to answer.
        let needs_own_reply =
            ask.stored && (!round.sent.headers || round.plan.call_rules.is_continued);
        let keeps_course = |(found, id): (&Found<'_>, &Option<usize>)| {
            id.map(|id| &self.answers[id]).is_some_and(|answer| {
                let is_any = answer.kind == Kind::MissingCall && !needs_own_reply;
                answer.kind == found.kind || found.kind == Kind::MissingCall || is_any
            })
        };
        if new.len() == open.len() && new.iter().zip(&ids).all(keeps_course) {
            self.correct(&new, &ids).await;
            return None;
        }

        let has_kept = !self.kept_calls().is_empty();
        let has_stopped =
            matches!(round.reply.ending(0), Some(Ending::Stop | Ending::StopSequence));
        let talks = !prose.is_empty() && (ask.tool_choice == ToolChoice::Offered || has_kept);
        // Leaving out what a rule forbade obeys the rule. Leaving out anything else loses an action.
        let obeys = has_kept && repeats_all && open.iter().all(|id| self.answers[*id].is_forbidden);
        if new.is_empty() && !(has_stopped && (talks || obeys)) {
            return self.stand_still(place, "there is nothing new");
        } else if !round.sent.text.is_empty() {
            return self.stand_still(place, "a part of the answer has left");
        }
        let is_tied = |id: &usize| {
            self.answers[*id].place.is_some_and(|at| round.first.is_tied_to_reasoning(at))
        };
        let orphans_reasoning =
            !has_kept && new.iter().all(|it| it.kind == Kind::Text) && open.iter().any(is_tied);
        // The provider's copy of a stored first reply would wait for the failed calls' results.
        if (ask.stored && ask.offers_tools) || orphans_reasoning {
            // The app could not go on from a reply that another upstream keeps.
            let is_own = round.attempt.other_upstream.is_none();
            let is_possible = !round.sent.headers && repeats_all && is_own;
            tracing::debug!(is_possible, "the model changes course, and the first reply cannot");
            return if is_possible {
                Some(StartOver)
            } else {
                self.stand_still(place, "its calls must stay")
            };
        }
        tracing::debug!(failed = open.len(), new = new.len(), "the model changes course");
        self.change_course(&new, &ids, prose).await;
        None
    }

    /// The ids of the candidate's open answers, or of its others.
    fn ids(&self, open: bool) -> Vec<usize> {
        let is_wanted = |it: &AnswerState| it.candidate == self.candidate && it.is_open() == open;
        (0..self.answers.len()).filter(|id| is_wanted(&self.answers[*id])).collect()
    }

    fn kept_calls(&self) -> Vec<&AnswerState> {
        let others = self.ids(false).into_iter().map(|id| &self.answers[id]);
        others.filter(|answer| answer.tool().is_some()).collect()
    }

    /// What is to be judged of `found`: its text if that is an answer, or its new calls.
    fn new_answers<'f>(&self, turn: &Turn<'_>, mut found: Vec<Found<'f>>) -> Option<NewCalls<'f>> {
        let (plan, kept) = (self.round.plan, self.kept_calls().len());
        let is_missing =
            |found: &Found<'_>| self.round.reply.answers()[found.place].kind == Kind::MissingCall;
        // Beside calls that are kept, text is prose and a demand for a call is met.
        found.retain(|found| match found.kind {
            Kind::Text => plan.text.is_some() && kept == 0,
            _ => {
                !is_missing(found)
                    || self.ids(true).iter().all(|id| self.answers[*id].tool().is_none())
            }
        });
        let earlier: Vec<_> =
            self.answers.iter().filter(|it| it.candidate == self.candidate).collect();
        let mut new = calls::new_calls(&earlier, self.round.first, found)?;
        let is_too_many = plan.call_rules.one_at_a_time && kept > 0;
        for found in &mut new.calls {
            if !earlier.iter().any(|answer| answer.kind == found.kind) {
                turn.check_choice(found);
            }
            found.violations.extend(is_too_many.then(one_at_a_time));
        }
        Some(new)
    }

    /// The open answers stay as they are, and the model is told again what is wrong with them.
    fn stand_still(&mut self, place: usize, why: &str) -> Option<StartOver> {
        tracing::debug!(why, "nothing takes a failed answer's place");
        let is_cut = self.round.reply.ending(0) == Some(Ending::Length);
        let has_kept = !self.kept_calls().is_empty();
        for id in self.ids(true) {
            let answer = &mut self.answers[id];
            let (violations, sent) =
                (answer.last_violations().to_vec(), self.round.sent.of(answer));
            let about = answer.tool().map(|tool| format!("About the call of {tool}: "));
            let text =
                shapegate_answer::feedback(&violations, answer.kind != Kind::Text, sent.text);
            answer.feedback = vec![(place, about.unwrap_or_default() + &text)];
            answer.feedback.extend(has_kept.then(|| (place, SEND_AGAIN.into())));
            // Which calls to send is news to the model, so it is not yet stuck.
            answer.violations.extend((!has_kept).then_some(violations));
            answer.reason = is_cut.then_some(Reason::TokenLimit);
        }
        None
    }

    /// Each of `new` is for the answer with its id.
    async fn correct(&mut self, new: &[Found<'_>], ids: &[Option<usize>]) {
        let tried = self.try_out(new, ids).await;
        let has_repeat = tried.iter().any(Option::is_none);
        let mut kept_open = Vec::new();
        for (id, answer) in tried.into_iter().flatten() {
            kept_open.extend(answer.is_open().then(|| (id, answer.clone())));
            self.answers[id] = answer;
        }
        if has_repeat {
            self.stand_still(new[0].place, "a good call came again");
            kept_open.into_iter().for_each(|(id, answer)| self.answers[id] = answer);
        }
    }

    async fn change_course(&mut self, new: &[Found<'_>], ids: &[Option<usize>], prose: &str) {
        let open = self.ids(true);
        let tried: Vec<_> = self.try_out(new, ids).await.into_iter().flatten().collect();
        let failed: Vec<_> = tried.iter().map(|(_, it)| it).filter(|it| it.has_failed()).collect();
        if let Some(worst) = failed.iter().max_by_key(|it| (it.outcome, it.reason.is_some())) {
            let violations: Vec<_> =
                failed.iter().flat_map(|it| it.last_violations()).cloned().collect();
            let mut feedback: Vec<_> = failed.iter().flat_map(|it| it.feedback.clone()).collect();
            for id in open {
                let answer = &mut self.answers[id];
                (answer.outcome, answer.reason) = (worst.outcome, worst.reason);
                answer.feedback = std::mem::take(&mut feedback);
                answer.violations.push(violations.clone());
            }
            return;
        } else if tried.is_empty() && !new.is_empty() {
            self.stand_still(new[0].place, "only good calls came again");
            return;
        }

        let has_text = tried.iter().any(|(_, answer)| answer.kind == Kind::Text);
        // What the model said of calls that are all gone would mislead, and so would a failed text.
        let is_stale = self.answers[open[0]].kind == Kind::Text
            || (new.is_empty() && self.kept_calls().is_empty());
        open.iter().for_each(|id| self.answers[*id].drop_out());
        for (id, answer) in tried {
            match open.contains(&id) {
                true => self.answers[id] = answer,
                false => self.answers.push(answer),
            }
        }
        if has_text {
            open.iter().for_each(|id| self.answers[*id].prose = None);
        } else if is_stale || new.is_empty() {
            let edit = &mut self.answers[open[0]].prose;
            let keep =
                if is_stale { 0 } else { edit.as_ref().map_or(usize::MAX, |edit| edit.keep) };
            *edit = Some(ProseEdit { keep, more: if new.is_empty() { prose } else { "" }.into() });
        }
    }

    /// Judges each of `new`, and gives the state that it would have, with its id. None for one that
    /// turns out, once it is mended, to repeat a good call.
    async fn try_out(
        &mut self,
        new: &[Found<'_>],
        ids: &[Option<usize>],
    ) -> Vec<Option<(usize, AnswerState)>> {
        let (round, mut next_id) = (self.round, self.answers.len());
        let kept: Vec<_> = self.kept_calls().into_iter().cloned().collect();
        let good: HashSet<_> =
            kept.iter().filter_map(|it| calls::identity(it, round.first)).collect();
        let mut tried: Vec<Option<(usize, AnswerState)>> = Vec::new();
        for (index, (found, id)) in new.iter().zip(ids).enumerate() {
            let mut answer = match id {
                Some(id) => self.answers[*id].clone(),
                None => AnswerState::added(round.plan, self.candidate, found.kind.clone()),
            };
            let earlier = kept.iter().chain(tried.iter().flatten().map(|(_, answer)| answer));
            let others = || round.other_calls(earlier.clone(), &new[index + 1..]);
            round.judge(id.unwrap_or(next_id), &mut answer, found, &others, self.judged).await;
            if calls::identity(&answer, round.first).is_some_and(|call| good.contains(&call)) {
                tried.push(None);
                continue;
            }
            let is_made =
                !answer.has_failed() && found.tool().is_some() && found.written_at.is_none();
            answer.taken_from = is_made.then_some((self.reply, found.place));
            tried.push(Some((id.unwrap_or(next_id), answer)));
            next_id += usize::from(id.is_none());
        }
        tried
    }
}
