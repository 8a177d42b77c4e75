//! Judging an answer while it is generated.
//!
//! This only decides what may leave early and when to stop early. The whole judgement has the last
//! word, and [`Live::rest`] completes nothing that disagrees with it.

mod position;
mod track;
mod weight;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::Value;

use self::{
    position::Position,
    track::{Task, Track},
    weight::Weight,
};
use crate::{
    Context, Limit, Objection, Rejection, Rule, Stage, Terms, Violation,
    budget::Budget,
    json,
    mend::{Mender, Unmended},
    number::Spellings,
    read::{self, Event, Reader},
};

/// A rule that repairs values one at a time reads their schema each time. After this many, the rest
/// are left to one call in the whole judgement: at once if nothing is to leave early, and otherwise
/// when the repairs have taken this share of the time limit.
const SINGLE_REPAIRS: usize = 32;
const REPAIR_SHARE: u32 = 4;

/// One answer across all its attempts. It remembers what has left, which is final.
pub struct Live {
    terms: Terms,
    releasing: bool,
    push_time: Duration,
    sent: Sent,
    /// None once the attempt is past a limit.
    attempt: Option<Attempt>,
}

/// The JSON text that has left.
#[derive(Default)]
struct Sent {
    text: String,
    ends_in_string: bool,
    /// It turned out to be reasoning, or other values came in its place, and it has not come again.
    is_taken_back: bool,
}

/// Why no more of an attempt will leave.
#[derive(Clone, Debug)]
pub enum Stop {
    /// Nothing that follows can mend these.
    Rejected(Rejection),
    /// Live judging gave up. Nothing more leaves until the whole judgement.
    PastLimit(Limit),
}

impl From<Limit> for Stop {
    fn from(limit: Limit) -> Self {
        Self::PastLimit(limit)
    }
}

struct Attempt {
    text: String,
    reader: Reader,
    track: Track,
    time: Duration,
    /// How much of what the track has written agrees with what has left.
    agreed: usize,
    /// How many values rules have repaired, and how long that took.
    repairs: (usize, Duration),
    weight: Weight,
    /// It is only read on to see whether it was reasoning.
    is_rejected: bool,
    /// Values that agreed with what has left have just turned out to be reasoning.
    was_reset: bool,
}

impl Attempt {
    fn new(terms: &Terms) -> Self {
        Self {
            text: String::new(),
            reader: Reader::new(terms),
            track: Track::default(),
            time: terms.limits.time,
            agreed: 0,
            repairs: (0, Duration::ZERO),
            weight: Weight::default(),
            is_rejected: false,
            was_reset: false,
        }
    }
}

impl Live {
    /// With `releasing` off nothing ever leaves, and it only watches for a certain violation.
    pub fn new(terms: Terms, releasing: bool) -> Self {
        Self {
            attempt: Some(Attempt::new(&terms)),
            terms,
            releasing,
            push_time: Duration::MAX,
            sent: Sent::default(),
        }
    }

    /// From now on, a push that takes more than `time` stops the attempt.
    pub fn limit_pushes(&mut self, time: Duration) {
        self.push_time = time;
    }

    /// Takes more of the attempt's text, and adds what may now leave to `out`, even if it then stops.
    /// After a stop, the rest of the attempt counts only for [`Self::is_taken_back`].
    pub async fn push(
        &mut self,
        text: &str,
        context: &Arc<dyn Context>,
        out: &mut String,
    ) -> Result<(), Stop> {
        let Some(attempt) = &mut self.attempt else { return Ok(()) };
        let (terms, before) = (&self.terms, self.sent.text.len());
        let outcome = if attempt.text.len() + text.len() > terms.limits.answer_bytes {
            Err(Limit::AnswerBytes.into())
        } else {
            attempt.text.push_str(text);
            let allowed = attempt.time.min(self.push_time);
            let (sent, budget) = (self.releasing.then_some(&mut self.sent), Budget::new(allowed));
            let mut push = Push { terms, context, attempt, sent, budget };
            let mut outcome = push.run().await;
            if let Err(Stop::Rejected(_)) = outcome {
                push.attempt.is_rejected = true;
                push.attempt.track.abandon();
                outcome = push.run().await.and(outcome);
            }
            push.attempt.time -= allowed - push.budget.left();
            outcome
        };
        out.push_str(&self.sent.text[before..]);
        if let Err(Stop::PastLimit(_)) = outcome {
            self.attempt = None;
        }
        outcome
    }

    /// Starts on a new attempt, which must begin with the values that have left.
    pub fn restart(&mut self) {
        self.attempt = Some(Attempt::new(&self.terms));
    }

    /// The JSON text that has left. It may end within a long string.
    pub fn sent(&self) -> &str {
        &self.sent.text
    }

    /// Whether the model may no longer mean what has left. Past a limit, that cannot be ruled out.
    pub fn is_taken_back(&self) -> bool {
        self.sent.is_taken_back || self.attempt.is_none()
    }

    /// About how much memory it holds.
    pub fn held_bytes(&self) -> usize {
        let attempt = self.attempt.as_ref().map_or(0, |Attempt { text, track, weight, .. }| {
            text.capacity() + text.len() + weight.bytes() + track.held_bytes()
        });
        self.sent.text.capacity() + attempt
    }

    /// The text that completes what has left to `answer`, which has passed its whole judgement.
    /// It is a violation if `answer` does not hold exactly the values that have left.
    pub fn rest(&self, answer: &str) -> Result<String, Violation> {
        if self.sent.text.is_empty() {
            return Ok(answer.to_owned());
        }
        let mut spellings = Spellings::default();
        let value =
            read::strict(answer, self.terms.limits.depth(), &mut spellings).ok_or_else(diverged)?;
        let written = json::write(&value, &spellings);
        let rest = continuation(&written, &self.sent.text, self.sent.ends_in_string);
        rest.map(str::to_owned).ok_or_else(diverged)
    }
}

fn diverged() -> Violation {
    Violation::new(
        "",
        "diverged",
        "expected the answer to begin with the values that have been sent, got others",
    )
}

/// What `written` adds to `sent`, which ends in a value or within a string. It must not add digits
/// to a number.
fn continuation<'a>(written: &'a str, sent: &str, ends_in_string: bool) -> Option<&'a str> {
    let may_go_on = sent.is_empty() || ends_in_string;
    written.strip_prefix(sent).filter(|rest| may_go_on || rest.starts_with([',', ']', '}']))
}

/// The work of one [`Live::push`].
struct Push<'a> {
    terms: &'a Terms,
    context: &'a Arc<dyn Context>,
    attempt: &'a mut Attempt,
    /// None if nothing may leave.
    sent: Option<&'a mut Sent>,
    budget: Budget,
}

impl Push<'_> {
    async fn run(&mut self) -> Result<(), Stop> {
        loop {
            let (terms, releasing) = (self.terms, self.sent.is_some());
            let task = self.budget.run(|| self.attempt.next_task(terms, releasing))?;
            if let Some(sent) = self.sent.as_deref_mut() {
                sent.is_taken_back |= std::mem::take(&mut self.attempt.was_reset);
            }
            if self.attempt.is_rejected {
                return Ok(());
            }
            self.release()?;
            match task {
                None => return Ok(()),
                Some(Task::Unreadable(violation)) => {
                    return Err(Stop::Rejected(vec![violation].into()));
                }
                Some(Task::Mend { position, value, is_valid }) => {
                    self.mend(position, value, is_valid).await?
                }
                Some(Task::Fails { position, value, violation }) => {
                    self.ask(position, value, violation).await?
                }
            }
        }
    }

    /// Lets the values leave that the track has written since the last time.
    fn release(&mut self) -> Result<(), Stop> {
        let Attempt { track, agreed, .. } = &mut *self.attempt;
        let Some(sent) = self.sent.as_deref_mut() else { return Ok(()) };
        let written = track.written();
        let Some((new, old)) =
            written.get(*agreed..).filter(|new| !new.is_empty()).zip(sent.text.get(*agreed..))
        else {
            return Ok(());
        };
        if let Some(more) = continuation(new, old, sent.ends_in_string) {
            sent.text.push_str(more);
            sent.ends_in_string = track.ends_in_string();
        } else if new != old && continuation(old, new, track.ends_in_string()).is_none() {
            sent.is_taken_back = true;
            return self.fail(vec![diverged()].into());
        }
        sent.is_taken_back &= written.len() < sent.text.len();
        *agreed = written.len();
        Ok(())
    }

    async fn mend(
        &mut self,
        position: Position<'_>,
        value: Value,
        is_valid: bool,
    ) -> Result<(), Stop> {
        let (repairs, checks) =
            (local(self.terms, Stage::Repair), position.watchers(self.terms, self.sent.is_some()));
        let path = position.shown_path();
        let (mut mender, start) = (self.mender(&position, &path, value), Instant::now());
        let mut outcome = if is_valid { Ok(()) } else { mender.repair(&repairs).await };
        let (is_repaired, took) = (outcome.is_ok(), start.elapsed());
        let is_by_rule = mender.changes.iter().any(|change| change.by != "align");
        if is_repaired {
            outcome = mender.check(&checks).await;
        }
        let answer = mender.answer;
        let Attempt { track, reader, .. } = &mut *self.attempt;
        match (outcome, answer.pointer(&path)) {
            (Ok(()), Some(value)) => {
                self.budget.run(|| track.write(self.terms, &position, value, &reader.spellings))?
            }
            (Err(Unmended::PastLimit(limit)), _) => return Err(limit.into()),
            // What a check rule objects to, another check rule may yet edit.
            (Err(Unmended::Rejected(Rejection { violations, objection })), _)
                if !is_repaired
                    || (checks.len() == self.terms.rules_for(Stage::Check).len()
                        && is_gravest(objection, &checks)) =>
            {
                let violations = violations.into_iter().map(|found| position.relocate(found));
                return self.fail(Rejection { violations: violations.collect(), objection });
            }
            _ => track.hold(),
        }
        if is_by_rule {
            self.count_repair(took);
        }
        Ok(())
    }

    fn count_repair(&mut self, took: Duration) {
        let (count, time) = &mut self.attempt.repairs;
        (*count, *time) = (*count + 1, *time + took);
        let is_worth_more = self.sent.is_some() && *time < self.terms.limits.time / REPAIR_SHARE;
        if *count >= SINGLE_REPAIRS && !is_worth_more {
            self.attempt.track.abandon();
        }
    }

    /// Stops at `violation`, unless a repair rule does something about it.
    async fn ask(
        &mut self,
        position: Position<'_>,
        value: Value,
        violation: Violation,
    ) -> Result<(), Stop> {
        let (repairs, path) = (local(self.terms, Stage::Repair), position.shown_path());
        let shown = Violation { path: path.clone(), ..violation.clone() };
        if self.mender(&position, &path, value).is_left_alone(&repairs, shown).await {
            return self.fail(vec![violation].into());
        }
        self.attempt.track.hold();
        Ok(())
    }

    fn mender<'m>(
        &'m mut self,
        position: &'m Position<'_>,
        path: &'m str,
        value: Value,
    ) -> Mender<'m> {
        Mender {
            terms: self.terms,
            context: self.context,
            budget: &mut self.budget,
            spellings: &mut self.attempt.reader.spellings,
            answer: position.skeleton(value).into(),
            path,
            subschemas: &position.subschemas,
            changes: Vec::new(),
        }
    }

    /// Stops the attempt if nothing can make it good any more, and otherwise holds the rest of it.
    fn fail(&mut self, mut rejection: Rejection) -> Result<(), Stop> {
        let repairs = self.terms.rules_for(Stage::Repair);
        let may_be_repaired = repairs.iter().any(|rule| !rule.is_local());
        let is_settled = !may_be_repaired && is_gravest(rejection.objection, &repairs);
        if self.attempt.track.is_the_answer() && is_settled {
            rejection.violations = self.terms.limits.listed(rejection.violations);
            return Err(Stop::Rejected(rejection));
        }
        self.attempt.track.abandon();
        Ok(())
    }
}

/// Whether the rest of the answer can lead to no graver objection, which a stop would hide.
fn is_gravest(objection: Objection, rules: &[&dyn Rule]) -> bool {
    objection == Objection::Final || rules.iter().all(|rule| rule.allows_reask())
}

fn local(terms: &Terms, stage: Stage) -> Vec<&dyn Rule> {
    terms.rules_for(stage).into_iter().filter(|rule| rule.is_local()).collect()
}

impl Attempt {
    /// Reads on until something needs a rule or stops the attempt.
    fn next_task<'t>(&mut self, terms: &'t Terms, releasing: bool) -> Option<Task<'t>> {
        loop {
            let Self { text, reader, track, agreed, weight, is_rejected, was_reset, .. } = self;
            let Some(event) = reader.next(text, false) else {
                track.flow(terms, reader);
                return None;
            };
            weight.follow(&event, reader.containers().len());
            let task = match event {
                Event::Reset => {
                    *was_reset |= *agreed > 0;
                    (*track, *agreed) = (Track::default(), 0);
                    None
                }
                _ if *is_rejected => None,
                Event::Opened if reader.containers().len() == 1 => {
                    track.begin(terms, reader, text, releasing);
                    None
                }
                Event::Opened => track.opened(terms, reader),
                Event::Member => {
                    let task = track.member(terms, reader);
                    if !track.needs_items(reader.containers().len()) && reader.shed() {
                        weight.shed();
                    }
                    task
                }
                Event::Closed => track.ended(None, reader),
                Event::Broke(violation) => track.ended(violation, reader),
            };
            if task.is_some() {
                return task;
            }
        }
    }
}
