//! What a re-ask does with the calls that were good.
//!
//! One stays if the model repeats it, or is silent on it and does nothing that bears on it. Otherwise
//! it gives way like a failed one, so that the app never gets half of each of two plans.

use shapegate_answer::markup;
use shapegate_dialect::{Ending, Kind};

use super::Replacing;
use crate::{
    answers::AnswerState,
    calls,
    record::AttemptKind,
    settings::Prose,
    turn::{Found, Turn},
};

/// A call of the re-ask, with the id of the good call that it repeats, if it does.
pub(super) type Compared<'a> = (Found<'a>, Option<usize>);

pub(super) enum Fate {
    Stay,
    GiveWay,
    Unclear,
}

impl Replacing<'_> {
    /// The calls in `found`, each once, and the ids of the good calls that it does not repeat.
    pub(super) async fn compare<'f>(
        &self,
        turn: &Turn<'_>,
        mut found: Vec<Found<'f>>,
    ) -> (Vec<Compared<'f>>, Vec<usize>) {
        let (round, first, good) = (self.round, self.round.first, self.good_calls());
        let failed = self.states(&self.ids(true));
        let is_missing = |it: &Found<'_>| round.reply.answers()[it.place].kind == Kind::MissingCall;
        // Text that is no answer is prose, and no call at all corrects none.
        found.retain(|found| match found.kind {
            Kind::Text => round.plan.text.is_some(),
            _ => !is_missing(found) || failed.iter().all(|it| it.tool().is_none()),
        });
        let (mut compared, mut absent) = (Vec::new(), good.clone());
        for (index, call) in found.iter().enumerate() {
            let among = |ids: &[usize], arguments: &str| {
                let is_it =
                    |id: &usize| calls::repeats(&self.answers[*id], first, call.tool(), arguments);
                ids.iter().position(is_it)
            };
            let mut repeated = among(&absent, &call.text);
            // It may be a good call in a spelling that mending does away with.
            if repeated.is_none() && absent.iter().any(|id| self.answers[*id].kind == call.kind) {
                let mut trial = AnswerState::added(round.plan, self.candidate, call.kind.clone());
                let beside = || found[..index].iter().chain(&found[index + 1..]);
                let others = || beside().filter_map(Found::as_other_call).collect();
                round.judge(self.answers.len(), &mut trial, call, &others, &mut Vec::new()).await;
                repeated = trial.replacement.and_then(|mended| among(&absent, &mended));
            }
            let is_double = || {
                among(&good, &call.text).is_some()
                    && !failed.iter().any(|it| calls::is_twin(call, it, first))
            };
            if let Some(at) = repeated {
                compared.push((call.clone(), Some(absent.remove(at))));
            } else if !is_double() {
                compared.push((call.clone(), None));
            }
        }
        let earlier = || self.answers.iter().filter(|it| it.candidate == self.candidate);
        for (call, _) in
            compared.iter_mut().filter(|it| !earlier().any(|old| old.kind == it.0.kind))
        {
            turn.check_choice(call);
        }
        (compared, absent)
    }

    /// What becomes of the good calls `absent`, which the re-ask with the prose `spoken` does not repeat.
    pub(super) fn fate(&self, absent: &[usize], compared: &[Compared<'_>], spoken: &str) -> Fate {
        if absent.is_empty() {
            return Fate::Stay;
        }
        let (round, new) = (self.round, only_new(compared));
        let (failed, good) = (self.states(&self.ids(true)), self.states(absent));
        let omits_all = round.attempt.kind == AttemptKind::Feedback && absent == self.good_calls();
        let is_partial =
            omits_all && calls::are_only_corrections(&new, &failed, &good, round.first);
        let has_tool_of =
            |old: &[&AnswerState]| new.iter().any(|call| old.iter().any(|it| it.kind == call.kind));
        let is_silent = is_partial || omits_all && !(has_tool_of(&good) && has_tool_of(&failed));
        let stands = |it: &&AnswerState| {
            // Prose may take a call back in words that are not known.
            let is_wary = compared.is_empty() && it.contract.settings.prose == Prose::Reject;
            !it.is_outdated && !is_wary && calls::leave_standing(&new, &failed, it, round.first)
        };
        let is_cut = round.stopped.is_some()
            || matches!(round.reply.ending(0), Some(Ending::Length | Ending::Failed));
        if is_silent && good.iter().all(stands) && !markup::withholds(spoken) {
            Fate::Stay
        } else if is_partial || is_cut || (new.is_empty() && spoken.is_empty()) {
            Fate::Unclear
        } else {
            Fate::GiveWay
        }
    }

    /// Whether a whole turn would reach the app in another order, if its new calls only took the
    /// places of those `leaving`. One call may prepare for the next, so that order is kept. Only
    /// where the same calls have changed places, and some have begun to leave, it cannot be.
    pub(super) fn is_reordered(&self, compared: &[Compared<'_>], leaving: &[usize]) -> bool {
        let mut leaving = leaving.to_vec();
        leaving.sort_unstable();
        let repeated = compared.iter().filter(|it| it.1.is_some()).count();
        let mut places = self.places(&leaving, &only_new(compared)).into_iter();
        let ids = compared.iter().map(|it| it.1.or_else(|| places.next()?).unwrap_or(usize::MAX));
        let ids = Vec::from_iter(ids);
        let has_begun =
            !self.round.sent.text.is_empty() || self.answers.iter().any(|answer| answer.has_left);
        repeated == self.kept_calls(&leaving).len()
            && !ids.is_sorted()
            && (!has_begun || ids.contains(&usize::MAX))
    }

    /// Makes new calls of the repeats that are not in their old places, and gives the ids of those.
    pub(super) fn unseat_moved(&self, compared: &mut [Compared<'_>]) -> Vec<usize> {
        let own = (0..self.answers.len()).filter(|id| {
            self.answers[*id].candidate == self.candidate && !self.answers[*id].is_dropped
        });
        let in_place = own.zip(&*compared).take_while(|(id, it)| it.1 == Some(*id)).count();
        compared[in_place..].iter_mut().filter_map(|it| it.1.take()).collect()
    }
}

pub(super) fn only_new<'a>(compared: &[Compared<'a>]) -> Vec<Found<'a>> {
    compared.iter().filter(|it| it.1.is_none()).map(|it| it.0.clone()).collect()
}
