//! Decides which value in a text is the answer, and whether the rest of the text may be left out.

use std::ops::Range;

use serde_json::Value;

use super::{
    Expected, Reading,
    expected::Likeness,
    mend, phrases, placement,
    prose::{self, is_closer, is_space},
};
use crate::{Change, Finish, Violation, budget, json, number::Spellings};

/// Each value is compared with the whole answer, so a text may hold only so many.
const MAX_VALUES: usize = 200;

/// A value at the top level of the text, whole or not.
pub(super) struct FoundValue {
    pub span: Range<usize>,
    pub likeness: Likeness,
    pub outcome: Result<(Value, Vec<Change>), Violation>,
    /// How many brackets of the prose were open where it began.
    pub brackets: usize,
    /// It stands within something else, so it can spoil an answer but not be one.
    pub is_enclosed: bool,
    /// It is only words in brackets, or a template such as `{"a": ...}`.
    pub is_prose: bool,
}

impl FoundValue {
    fn value(&self) -> Option<&Value> {
        self.outcome.as_ref().ok().map(|(value, _)| value)
    }

    /// Whether prose might hold it for another reason: a citation, a range, an index, a checkbox.
    fn is_slight(&self) -> bool {
        self.value().is_some_and(|value| match value {
            Value::Array(items) => items.len() <= 2 && items.iter().all(Value::is_number),
            other => json::children(other).next().is_none(),
        })
    }
}

#[derive(Default)]
pub(super) struct Chooser {
    values: Vec<FoundValue>,
    /// Blocks of reasoning that other text came before.
    reasoning: Vec<Range<usize>>,
    /// Why no value can be trusted.
    doubt: Option<Violation>,
    /// Where the latest value that may be the answer ends, with any surplus closing brackets.
    settled_at: Option<usize>,
}

/// A value with the prose on either side of it.
#[derive(Clone, Copy)]
struct Placed<'a> {
    found: &'a FoundValue,
    before: &'a str,
    after: &'a str,
    is_set_apart: bool,
}

pub(super) fn truncated() -> Violation {
    Violation::new("", "truncated", "expected the whole answer, got one that is cut off")
}

fn ambiguous(got: &str) -> Violation {
    Violation::new("", "ambiguous", format!("expected exactly one answer, got {got}"))
}

fn closed_early() -> Violation {
    ambiguous("more members after the closing bracket")
}

fn several() -> Violation {
    ambiguous("several JSON values that differ")
}

impl Chooser {
    /// A violation that no further value can take back.
    pub fn spoiled(&self) -> Option<Violation> {
        let differ = || match &self.values[..] {
            [first, second] if !first.is_slight() && !second.is_slight() => {
                let (one, other) = (first.value()?, second.value()?);
                let are_rivals = first.likeness.min(second.likeness) == Likeness::Answer;
                (are_rivals && !holds(one, other) && !holds(other, one)).then(several)
            }
            _ => None,
        };
        self.doubt.clone().or_else(differ)
    }

    pub fn has_answer(&self) -> bool {
        self.settled_at.is_some()
    }

    /// Whether an answer that came next would have no rival so far.
    pub fn is_open(&self) -> bool {
        !self.has_answer()
            && self.values.iter().all(|found| {
                found.is_prose || found.is_slight() || found.likeness == Likeness::Echo
            })
    }

    pub fn enter(&mut self, found: FoundValue) {
        if found.likeness >= Likeness::Item {
            self.settled_at = Some(found.span.end);
        }
        if found.is_prose && !self.values.is_empty() {
            // Only the first may be an answer that broke at once.
        } else if self.values.len() < MAX_VALUES {
            self.values.push(found);
        } else {
            self.doubt.get_or_insert_with(several);
        }
    }

    pub fn skip_reasoning(&mut self, span: Range<usize>) {
        self.reasoning.push(span);
    }

    /// The prose has closed one of its brackets, and has `brackets` still open.
    pub fn bracket_closed(&mut self, brackets: usize) {
        for found in self.values.iter_mut().rev().take_while(|found| brackets < found.brackets) {
            (found.is_enclosed, found.brackets) = (true, brackets);
        }
    }

    /// The prose has a closing bracket at `span` that it never opened.
    pub fn stray_bracket(&mut self, text: &str, span: Range<usize>) {
        let Some(settled_at) = &mut self.settled_at else { return };
        let between = &text[std::mem::replace(settled_at, span.end)..span.start];
        if !between.chars().all(|letter| is_space(letter) || is_closer(letter)) {
            self.doubt.get_or_insert_with(closed_early);
        }
    }

    /// What comes later is hidden from the chooser, and may hold a correction.
    pub fn obscure(&mut self) {
        self.doubt.get_or_insert_with(|| ambiguous("one, and then reasoning that does not end"));
    }

    /// The answer in `text`, whose opening reasoning ends at `start`.
    pub fn decide(
        mut self,
        text: &str,
        start: usize,
        finish: Finish,
        expected: &Expected,
        mut spellings: Spellings,
    ) -> Result<Reading, Violation> {
        let nothing = |code: &str, got: &str| expected.missing(code, got, finish);
        let body = prose::unfenced(text, start);
        let no_json = || nothing("no-json", &json::quote_text(&text[body.clone()]));
        if let [FoundValue { span, likeness, outcome, .. }] = &self.values[..]
            && span.start == body.start
            && (span.end >= body.end || outcome.is_err())
        {
            expected.admit(*likeness, finish)?;
            let FoundValue { span, outcome, .. } = self.values.remove(0);
            let ((value, mends), mut changes) = (outcome?, prose::padding(text, start, span));
            changes.extend(mends);
            return Ok(Reading { value, changes, spellings, prose: None });
        }

        let (prose, marks) = self.prose(text, start);
        let placed: Vec<_> = (self.values.iter().filter(|found| !found.is_prose).zip(marks))
            .map(|(found, at)| {
                let (before, after) = (&prose[..at], &prose[at + placement::MARK.len_utf8()..]);
                let is_set_apart =
                    !found.is_enclosed && placement::is_set_apart(before, after, found.is_slight());
                Placed { found, before, after, is_set_apart }
            })
            .collect();
        let rank = |it: &Placed<'_>| (it.found.likeness, it.is_set_apart, !it.found.is_slight());
        let Some(leader) = placed.iter().copied().rev().max_by_key(rank) else {
            return Err(match (body.is_empty(), start) {
                (true, 0) => nothing("empty", "nothing"),
                (true, _) => nothing("empty", "only reasoning"),
                _ => no_json(),
            });
        };
        if leader.found.likeness == Likeness::Unlike {
            return Err(no_json());
        }
        expected.admit(leader.found.likeness, finish)?;
        let others = || placed.iter().filter(|other| other.found.span != leader.found.span);
        let faults = placed.iter().filter(|it| it.found.likeness >= Likeness::Item);
        if let Some(fault) = (faults.filter_map(|it| it.found.outcome.as_ref().err()))
            .find(|fault| fault.code == "truncated")
            .or(self.doubt.as_ref())
        {
            return Err(fault.clone());
        }
        let Some(answer) = leader.found.value() else {
            let has_rival = others().any(|other| other.found.likeness == leader.found.likeness);
            return Err(leader
                .found
                .outcome
                .clone()
                .err()
                .filter(|_| !has_rival)
                .unwrap_or_else(several));
        };
        if placed.iter().any(|it| it.found.likeness >= Likeness::Item && it.is_closed_early(finish))
        {
            return Err(closed_early());
        }
        let mut loose = prose::loose_values(&prose);
        if !others().all(|other| other.may_be_dropped(leader.found, answer))
            || !loose.by_ref().take(MAX_VALUES).all(|value| holds(answer, &value))
            || loose.next().is_some()
        {
            return Err(several());
        }
        if leader.found.is_enclosed {
            return Err(no_json());
        } else if !leader.is_set_apart {
            return Err(nothing("no-json", "JSON that is only a part of a sentence"));
        }
        phrases::check(leader.before, leader.after, answer)?;

        spellings.lost |= others()
            .filter_map(|other| other.found.value())
            .any(|copy| copy != answer && json::same(copy, answer));
        let bare = &prose[prose::unfenced(&prose, 0)];
        let words = (bare.chars().ne([placement::MARK]))
            .then(|| json::quote_text(&bare.replace(placement::MARK, "…")));
        let left_out = [
            ("reasoning", start > 0 || !self.reasoning.is_empty()),
            ("fence", prose.contains("```")),
            ("prose", words.is_some()),
        ];
        let (value, mends) = leader.found.outcome.clone()?;
        let changes = left_out.into_iter().filter(|(_, is_there)| *is_there);
        let changes = changes.map(|(code, _)| mend("", code)).chain(mends).collect();
        Ok(Reading { value, changes, spellings, prose: words })
    }

    /// The text from `start` on, with a line break for each block of reasoning and a mark for each
    /// value, and where those marks are.
    fn prose(&self, text: &str, mut start: usize) -> (String, Vec<usize>) {
        let values = self.values.iter().filter(|found| !found.is_prose);
        let mut gaps: Vec<_> = values.map(|found| (&found.span, placement::MARK)).collect();
        gaps.extend(self.reasoning.iter().map(|span| (span, '\n')));
        gaps.sort_by_key(|(span, _)| span.start);
        let (mut prose, mut marks) = (String::new(), Vec::new());
        for (span, filler) in gaps {
            prose.push_str(&text[start..span.start]);
            marks.extend((filler == placement::MARK).then_some(prose.len()));
            prose.push(filler);
            start = span.end;
        }
        (prose + &text[start..], marks)
    }
}

impl Placed<'_> {
    fn is_closed_early(&self, finish: Finish) -> bool {
        // A quote left unescaped in a string can make a brace in it close the value.
        let is_mid_string = self.after.starts_with('"') && !self.before.ends_with('"');
        is_mid_string || prose::goes_on(self.after, finish != Finish::Stop)
    }

    /// Whether this value says nothing that `answer`, the value of `leader`, does not.
    fn may_be_dropped(&self, leader: &FoundValue, answer: &Value) -> bool {
        let (likeness, Some(value)) = (self.found.likeness, self.found.value()) else {
            return self.found.likeness == Likeness::Echo;
        };
        if likeness == Likeness::Echo || value.as_object().is_some_and(|members| members.is_empty())
        {
            true
        } else if json::same(value, answer) {
            // Two items that are alike may be a list of two.
            leader.likeness == Likeness::Answer
        } else if self.found.is_slight() && self.is_citation(value, answer) {
            true
        } else {
            // A part that is offered as an answer may be a correction.
            !(likeness == leader.likeness && self.is_set_apart) && holds(answer, value)
        }
    }

    /// Whether `value`, a list of at most two numbers, is a citation, a range or a checkbox, and
    /// cannot be meant to replace a list of `answer`.
    fn is_citation(&self, value: &Value, answer: &Value) -> bool {
        match value.as_array().map(Vec::as_slice) {
            Some([]) => !self.is_set_apart && !answer.is_array(),
            Some([number]) if number.as_u64().is_some_and(|number| number < 1000) => {
                let may_replace =
                    answer.as_array().is_some_and(Vec::is_empty) || lists_numbers(answer);
                !may_replace && !placement::has_own_line(self.before, self.after)
            }
            _ => !self.is_set_apart && !anywhere(answer, &lists_numbers),
        }
    }
}

fn lists_numbers(value: &Value) -> bool {
    value.as_array().is_some_and(|items| items.iter().any(Value::is_number))
}

/// Whether `part` is a value within `whole`, or some of the members of one.
fn holds(whole: &Value, part: &Value) -> bool {
    anywhere(whole, &|inner| match (inner, part) {
        (Value::Object(all), Value::Object(some)) => {
            some.iter().all(|(key, value)| all.get(key).is_some_and(|own| json::same(own, value)))
        }
        _ => json::same(inner, part),
    })
}

fn anywhere(value: &Value, test: &dyn Fn(&Value) -> bool) -> bool {
    budget::spend(1);
    test(value) || json::children(value).any(|child| anywhere(child, test))
}
