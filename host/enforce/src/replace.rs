//! Puts what the model did on a re-ask in the places of the answers that had failed.
//!
//! Calls that come again in the same order each stand for themselves. The model may also change
//! course: call other tools, or more or fewer, or talk to the user. Then the old answers give way
//! together, and only once all that is new is good.

mod good_calls;

use shapegate_answer::markup;
use shapegate_dialect::{Ending, Kind, ToolChoice};

use self::good_calls::{Fate, only_new};
use crate::{
    answers::{AnswerState, ProseEdit},
    calls,
    outcome::Reason,
    record::{AttemptKind, Judged},
    round::Round,
    turn::{Found, Turn, feedback, one_at_a_time},
};

const SEND_AGAIN: &str = "Send all the calls of that turn again, in the same order. None of them \
                          has been run.";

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
        // A fresh sample knows nothing of the turn before.
        let is_told = round.attempt.kind == AttemptKind::Feedback;
        let told = self.answers.iter().filter(|it| is_told && it.candidate == self.candidate);
        let turn = Turn::new(round.plan, round.reply, 0).after_feedback(told);
        let found = turn.answers(0);
        let (prose, place) = (turn.prose(&found).trim(), found.first().map_or(0, |it| it.place));
        if !ask.offers_tools && found.iter().any(|found| found.tool().is_some()) {
            return self.stand_still(place, "the answer must be text");
        }
        let spoken = markup::lead_in(prose, prose.len());
        let (mut compared, mut withdrawn) = self.compare(&turn, found).await;
        let mut new = only_new(&compared);
        let has_failed_call = self.states(&open).iter().any(|it| it.tool().is_some());
        if new.is_empty() && has_failed_call && turn.shows_arguments(spoken) {
            return self.stand_still(place, "the correction is only text");
        }
        let mut keeps_unrepeated = false;
        match self.fate(&withdrawn, &compared, spoken) {
            Fate::Stay => keeps_unrepeated = !std::mem::take(&mut withdrawn).is_empty(),
            Fate::GiveWay => self.own_mut().for_each(|answer| answer.is_outdated = true),
            Fate::Unclear => {
                return self.stand_still(place, "it is not clear what becomes of the good calls");
            }
        }
        let is_reordered = self.is_reordered(&compared, &[&open[..], &withdrawn].concat());
        if is_reordered {
            withdrawn.extend(self.unseat_moved(&mut compared));
            new = only_new(&compared);
        }
        if withdrawn.iter().any(|id| self.answers[*id].has_left) {
            self.stand_still(place, "a call that has left is changed, moved or left out");
            let left = self.describe_left();
            self.answers[open[0]].feedback.push((place, left));
            return None;
        }
        let mut open = [open, withdrawn].concat();
        open.sort_unstable();
        let has_kept = !self.kept_calls(&open).is_empty();
        if has_kept && round.plan.call_rules.one_at_a_time {
            new.iter_mut().for_each(|found| found.violations.push(one_at_a_time()));
        }

        let mut ids = self.places(&open, &new);
        let tools: Vec<_> =
            self.states(&open).iter().filter_map(|it| it.tool().map(String::from)).collect();
        // Where both turns wrote their calls as text, the provider's copy of neither has them.
        let is_stored = ask.stored
            && (round.plan.call_rules.is_continued
                || new.is_empty()
                || new.iter().any(|it| it.written_at.is_none())
                || self.states(&open).iter().any(|it| it.written.is_none()));
        // The provider's copy of the first reply lacks the call that the app goes on to answer.
        let needs_own_reply =
            is_stored && (!round.sent.headers || round.plan.call_rules.is_continued);
        let keeps_course = |(found, id): (&Found<'_>, &Option<usize>)| {
            id.map(|id| &self.answers[id]).is_some_and(|answer| {
                let is_any = answer.kind == Kind::MissingCall && !needs_own_reply;
                answer.kind == found.kind || found.kind == Kind::MissingCall || is_any
            })
        };
        if !is_reordered && new.len() == open.len() && new.iter().zip(&ids).all(keeps_course) {
            for (id, answer) in self.try_out(&open, &new, &ids).await {
                self.answers[id] = answer;
            }
            self.renew_prose(open[0], &tools, prose);
            return None;
        }

        let has_stopped =
            matches!(round.reply.ending(0), Some(Ending::Stop | Ending::StopSequence));
        let talks = !spoken.is_empty() && (ask.tool_choice == ToolChoice::Offered || has_kept);
        // Leaving out what a rule forbade obeys the rule. Leaving out anything else loses an action.
        let obeys = has_kept && open.iter().all(|id| self.answers[*id].is_forbidden);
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
        if (is_stored && ask.offers_tools) || orphans_reasoning {
            // The app could not go on from a reply that another upstream keeps.
            let is_own = round.attempt.other_upstream.is_none();
            let is_possible = !round.sent.headers && is_own && !keeps_unrepeated;
            tracing::debug!(is_possible, "the model changes course, and the first reply cannot");
            return if is_possible {
                Some(StartOver)
            } else {
                self.stand_still(place, "its calls must stay")
            };
        }
        tracing::debug!(failed = open.len(), new = new.len(), "the model changes course");
        ids.sort_by_key(|id| (id.is_none(), *id));
        self.change_course(&open, &new, &ids, prose).await;
        if new.iter().any(|it| it.tool().is_some()) {
            self.renew_prose(open[0], &tools, prose);
        }
        None
    }

    fn own_mut(&mut self) -> impl Iterator<Item = &mut AnswerState> {
        self.answers.iter_mut().filter(|it| it.candidate == self.candidate)
    }

    /// For each of `new`, the one of the answers `open` whose place it takes, if there is one.
    fn places(&self, open: &[usize], new: &[Found<'_>]) -> Vec<Option<usize>> {
        let places = calls::places(&self.states(open), new);
        places.iter().map(|place| place.map(|index| open[index])).collect()
    }

    /// Once all is good, `prose` takes the place of a first one that tells of other calls, unless
    /// that has left. The answer `id` carries the edit, and `tools` are those of the old calls.
    fn renew_prose(&mut self, id: usize, tools: &[String], prose: &str) {
        let Round { plan, first, sent, .. } = self.round;
        let own = || self.answers.iter().filter(|it| it.candidate == self.candidate);
        if sent.headers || own().any(AnswerState::has_failed) {
            return;
        }
        let old = Turn::new(plan, first, self.candidate).prose(&[]);
        let end = own().filter_map(|it| Some(it.prose.as_ref()?.keep)).fold(old.len(), usize::min);
        let is_gone = |tool: &&str| own().all(|it| it.tool() != Some(*tool));
        let gone: Vec<_> = tools.iter().map(String::as_str).filter(is_gone).collect();
        let arguments: Vec<_> = self.kept_calls(&[]).iter().map(|it| it.delivered(first)).collect();
        let spoken = |text| markup::lead_in(text, str::len(text));
        if calls::is_stale(spoken(&old[..end]), spoken(prose), &gone, &arguments) {
            self.answers[id].prose = Some(ProseEdit { keep: 0, more: prose.into() });
        }
    }

    /// The ids of the candidate's open answers, or of its others.
    fn ids(&self, open: bool) -> Vec<usize> {
        let is_wanted = |it: &AnswerState| it.candidate == self.candidate && it.is_open() == open;
        (0..self.answers.len()).filter(|id| is_wanted(&self.answers[*id])).collect()
    }

    fn states(&self, ids: &[usize]) -> Vec<&AnswerState> {
        ids.iter().map(|id| &self.answers[*id]).collect()
    }

    fn good_calls(&self) -> Vec<usize> {
        self.ids(false).into_iter().filter(|id| self.answers[*id].tool().is_some()).collect()
    }

    /// The good calls that stay when the answers `leaving` give way.
    fn kept_calls(&self, leaving: &[usize]) -> Vec<&AnswerState> {
        self.states(&Vec::from_iter(
            self.good_calls().into_iter().filter(|id| !leaving.contains(id)),
        ))
    }

    /// Tells the model which calls the app has already.
    fn describe_left(&self) -> String {
        let left = self.states(&self.good_calls()).into_iter().filter(|it| it.has_left);
        let calls = left
            .filter_map(|it| Some(format!("{} {}", it.tool()?, it.delivered(self.round.first))));
        let calls = Vec::from_iter(calls).join("; ");
        format!(
            "These calls will be run and can no longer change, so repeat them first, exactly: {calls}"
        )
    }

    /// The open answers stay as they are, and the model is told again what is wrong with them.
    fn stand_still(&mut self, place: usize, why: &str) -> Option<StartOver> {
        tracing::debug!(why, "nothing takes a failed answer's place");
        let is_cut = self.round.reply.ending(0) == Some(Ending::Length);
        let has_kept = !self.good_calls().is_empty();
        for id in self.ids(true) {
            let answer = &mut self.answers[id];
            let (violations, sent) =
                (answer.last_violations().to_vec(), self.round.sent.of(answer));
            let about = answer.tool().map(|tool| format!("About the call of {tool}: "));
            let text = feedback(&violations, answer.kind != Kind::Text, sent.text);
            answer.feedback = vec![(place, about.unwrap_or_default() + &text)];
            answer.feedback.extend(has_kept.then(|| (place, SEND_AGAIN.into())));
            // Which calls to send is news to the model, so it is not yet stuck.
            answer.violations.extend((!has_kept).then_some(violations));
            answer.reason = is_cut.then_some(Reason::TokenLimit);
        }
        None
    }

    /// Each of `new` is for the answer with its id. The rest of `open` are dropped.
    async fn change_course(
        &mut self,
        open: &[usize],
        new: &[Found<'_>],
        ids: &[Option<usize>],
        prose: &str,
    ) {
        let tried = self.try_out(open, new, ids).await;
        let failed: Vec<_> = tried.iter().map(|(_, it)| it).filter(|it| it.has_failed()).collect();
        if let Some(worst) = failed.iter().max_by_key(|it| (it.outcome, it.reason.is_some())) {
            let violations: Vec<_> =
                failed.iter().flat_map(|it| it.last_violations()).cloned().collect();
            let mut feedback: Vec<_> = failed.iter().flat_map(|it| it.feedback.clone()).collect();
            for id in self.ids(true) {
                let answer = &mut self.answers[id];
                (answer.outcome, answer.reason) = (worst.outcome, worst.reason);
                answer.feedback = std::mem::take(&mut feedback);
                answer.violations.push(violations.clone());
            }
            return;
        }

        let has_text = tried.iter().any(|(_, answer)| answer.kind == Kind::Text);
        // What the model said of calls that are all gone would mislead, and so would a failed text.
        // Prose that has begun to flow is not cut short.
        let has_flowed = self.round.sent.headers && self.round.plan.text.is_none();
        let is_stale = self.answers[open[0]].kind == Kind::Text
            || (new.is_empty() && self.kept_calls(open).is_empty() && !has_flowed);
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

    /// Judges each of `new`, and gives the state that it would have in the stead of `open`, with its id.
    async fn try_out(
        &mut self,
        open: &[usize],
        new: &[Found<'_>],
        ids: &[Option<usize>],
    ) -> Vec<(usize, AnswerState)> {
        let (round, mut next_id) = (self.round, self.answers.len());
        let kept: Vec<_> = self.kept_calls(open).into_iter().cloned().collect();
        let mut tried: Vec<(usize, AnswerState)> = Vec::new();
        for (index, (found, id)) in new.iter().zip(ids).enumerate() {
            let mut answer = match id {
                Some(id) => self.answers[*id].clone(),
                None => AnswerState::added(round.plan, self.candidate, found.kind.clone()),
            };
            answer.reopen();
            let earlier = kept.iter().chain(tried.iter().map(|(_, answer)| answer));
            let others = || round.other_calls(earlier.clone(), &new[index + 1..]);
            round.judge(id.unwrap_or(next_id), &mut answer, found, &others, self.judged).await;
            let is_made =
                !answer.has_failed() && found.tool().is_some() && found.written_at.is_none();
            answer.taken_from = is_made.then_some((self.reply, found.place));
            tried.push((id.unwrap_or(next_id), answer));
            next_id += usize::from(id.is_none());
        }
        tried
    }
}
