//! Decides which value in a text is the answer, and whether the rest of the text may be left out.

use std::ops::Range;

use serde_json::Value;

use super::{
    Expected, Reading, doubt,
    expected::Likeness,
    phrases::{Place, has_phrase},
    placement,
    prose::{self, is_closer, is_space},
    rivals::{self, Placed, holds},
    slips,
};
use crate::{Change, Finish, Violation, json, number::Spellings};

/// Each value is compared with the whole answer, so a text may hold only so many.
pub(super) const MAX_VALUES: usize = 200;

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
    pub fn value(&self) -> Option<&Value> {
        self.outcome.as_ref().ok().map(|(value, _)| value)
    }

    /// Whether prose might hold it for another reason: a citation, a range, an index, a checkbox.
    pub fn is_slight(&self) -> bool {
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
    /// It is unclear where reasoning begins or ends.
    is_obscured: bool,
    /// The text ends within reasoning.
    is_thinking: bool,
    /// Where the latest closing tag is that closed no reasoning.
    lone_tag: Option<usize>,
    /// Why no value can be trusted.
    doubt: Option<Violation>,
    /// Where the latest value that may be the answer ends, with any surplus closing brackets.
    settled_at: Option<usize>,
}

pub(super) fn truncated() -> Violation {
    Violation::new("", "truncated", "expected the whole answer, got one that is cut off")
}

pub(super) fn ambiguous(got: &str) -> Violation {
    Violation::new("", "ambiguous", format!("expected exactly one answer, got {got}"))
}

pub(super) fn closed_early() -> Violation {
    ambiguous("more members after the closing bracket")
}

pub(super) fn several() -> Violation {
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

    /// Whether it has been told of reasoning, or has a doubt that a tag must not clear.
    pub fn has_met_tag(&self) -> bool {
        !self.reasoning.is_empty() || self.is_obscured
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

    pub fn skip_open_reasoning(&mut self, span: Range<usize>) {
        self.is_thinking = true;
        self.skip_reasoning(span);
    }

    pub fn skip_lone_tag(&mut self, span: Range<usize>) {
        self.lone_tag = Some(span.start);
        self.skip_reasoning(span);
    }

    /// The prose has closed one of its brackets, and has `brackets` still open.
    pub fn bracket_closed(&mut self, brackets: usize) {
        for found in self.values.iter_mut().rev().take_while(|found| brackets < found.brackets) {
            (found.is_enclosed, found.brackets) = (true, brackets);
        }
    }

    /// The prose has a closing bracket at `span` that it never opened.
    pub fn stray_bracket(&mut self, text: &str, span: Range<usize>) {
        let Some(settled_at) = &mut self.settled_at else {
            // A square bracket may also end a range, such as (0, 1].
            if text[span.clone()].starts_with('}') || text[..span.start].ends_with(prose::is_quote)
            {
                self.doubt.get_or_insert_with(|| ambiguous("the end of a value without its start"));
            }
            return;
        };
        let between = &text[std::mem::replace(settled_at, span.end)..span.start];
        if !between.chars().all(|letter| is_space(letter) || is_closer(letter)) {
            self.doubt.get_or_insert_with(closed_early);
        }
    }

    /// What comes later is hidden from the chooser, and may hold a correction.
    pub fn obscure(&mut self) {
        self.is_obscured = true;
        self.doubt.get_or_insert_with(|| ambiguous("one, and then reasoning with unclear bounds"));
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
            let ((value, mends), mut changes) =
                (outcome?, prose::padding(text, start, span.clone()));
            changes.extend(mends);
            if !changes.is_empty() {
                let comments = slips::check(&text[span])?;
                if !comments.is_empty() {
                    doubt::check("", "", &comments, &value, expected)?;
                }
            }
            return Ok(Reading { value, changes, spellings, prose: None });
        }

        let (prose, marks) = self.prose(text, start);
        let values = self.values.iter().filter(|found| !found.is_prose).zip(marks);
        let values: Vec<_> = values.map(|(found, at)| Placed::new(found, &prose, at)).collect();
        let Some(leader) =
            rivals::leader(&values).filter(|it| it.found.likeness > Likeness::Unlike)
        else {
            return Err(match (body.is_empty(), start) {
                (true, 0) => nothing("empty", "nothing"),
                (true, _) => nothing("empty", "only reasoning"),
                _ => no_json(),
            });
        };
        expected.admit(leader.found.likeness, finish)?;
        self.doubt.clone().map_or(Ok(()), Err)?;
        // The tag that seemed to end the reasoning may only have been mentioned in it.
        if start > 0 && self.lone_tag >= self.settled_at {
            return Err(nothing("empty", "only reasoning"));
        }
        let answer = rivals::unrivalled(leader, &values, &prose, finish, expected)?;
        if leader.found.is_enclosed {
            return Err(no_json());
        } else if !leader.is_set_apart {
            return Err(nothing("no-json", "JSON that is only a part of a sentence"));
        }
        if leader.may_be_citation(answer) {
            return Err(nothing("no-json", "prose with what may be a citation"));
        }
        // A value amid prose that has more to come may be a draft in unmarked reasoning.
        let is_at_work = || {
            !placement::is_lead_in(leader.before)
                || self.is_thinking
                || leader.after.lines().any(|line| has_phrase(line, &[Place::Intent]))
        };
        if finish == Finish::Length && is_at_work() {
            return Err(truncated());
        }
        let comments = slips::check(&text[leader.found.span.clone()])?;
        doubt::check(leader.before, leader.after, &comments, answer, expected)?;

        let mut copies = values.iter().filter_map(|it| it.found.value());
        spellings.lost |= copies.any(|copy| copy != answer && json::same(copy, answer));
        let bare = &prose[prose::unfenced(&prose, 0)];
        let words = (bare.chars().ne([placement::MARK])).then(|| placement::quote(bare));
        let has_reasoning = start > 0 || !self.reasoning.is_empty();
        let mut changes = prose::left_out(has_reasoning, prose.contains("```"), words.is_some());
        let (value, mends) = leader.found.outcome.clone()?;
        changes.extend(mends);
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
