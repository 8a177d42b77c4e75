//! Decides between the values in a text. Only the leader is kept, so there may be any number of them.

use std::ops::Range;

use serde_json::Value;

use super::{
    Expected, Reading,
    expected::Likeness,
    prose::{self, is_closer, is_space},
};
use crate::{Change, Finish, Violation, json, number::Spellings};

/// A value at the top level of the text, whole or not.
pub(super) struct FoundValue {
    pub span: Range<usize>,
    pub likeness: Likeness,
    pub outcome: Result<(Value, Vec<Change>), Violation>,
    /// How many brackets of the prose were open where it began.
    pub brackets: usize,
    /// It stands within something else, so it can spoil an answer but not be one.
    pub is_enclosed: bool,
}

#[derive(Default)]
pub(super) struct Chooser {
    leader: Option<FoundValue>,
    /// Why the leader cannot be trusted.
    doubt: Option<Violation>,
    /// Where the leader, with any surplus closing brackets, ends.
    settled_at: usize,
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

impl Chooser {
    /// A violation that no further value can take back.
    pub fn spoiled(&self) -> Option<&Violation> {
        let leader = self.leader.as_ref().filter(|leader| leader.likeness == Likeness::Answer)?;
        self.doubt.as_ref().or(leader.outcome.as_ref().err())
    }

    pub fn has_answer(&self) -> bool {
        self.leader.as_ref().is_some_and(|leader| leader.likeness >= Likeness::Item)
    }

    pub fn enter(&mut self, found: FoundValue, text: &str, spellings: &mut Spellings) {
        let Some(leader) = self.leader.as_mut().filter(|leader| leader.likeness >= found.likeness)
        else {
            *self = Self { settled_at: found.span.end, leader: Some(found), doubt: None };
            return;
        };
        if found.likeness < leader.likeness || leader.likeness < Likeness::Item {
            return;
        }
        match (&leader.outcome, found.outcome) {
            (_, Err(cut)) if cut.code == "truncated" => self.doubt = Some(cut),
            _ if self.doubt.is_some() => {}
            _ if prose::goes_on(&text[leader.span.end..found.span.start], false) => {
                self.doubt = Some(closed_early())
            }
            // Two items that are alike may be a list of two.
            (Ok((first, _)), Ok((second, _)))
                if leader.likeness == Likeness::Answer && json::same(first, &second) =>
            {
                spellings.lost |= *first != second;
                // The last copy is the one that may yet be followed by more members.
                leader.is_enclosed &= found.is_enclosed;
                leader.brackets = leader.brackets.min(found.brackets);
                (self.settled_at, leader.span) = (found.span.end, found.span);
            }
            _ => self.doubt = Some(ambiguous("several that differ")),
        }
    }

    /// The prose has closed one of its brackets, and has `brackets` still open.
    pub fn bracket_closed(&mut self, brackets: usize) {
        if let Some(leader) = &mut self.leader {
            leader.is_enclosed |= brackets < leader.brackets;
        }
    }

    /// The prose has a closing bracket at `span` that it never opened.
    pub fn stray_bracket(&mut self, text: &str, span: Range<usize>) {
        let between = &text[std::mem::replace(&mut self.settled_at, span.end)..span.start];
        if !between.chars().all(|letter| is_space(letter) || is_closer(letter)) && self.has_answer()
        {
            self.doubt.get_or_insert_with(closed_early);
        }
    }

    /// What comes later is hidden from the chooser, and may hold a correction.
    pub fn obscure(&mut self) {
        self.doubt.get_or_insert_with(|| ambiguous("one, and then reasoning that does not end"));
    }

    /// The winner in `text`, whose reasoning ends at `start`.
    pub fn decide(
        self,
        text: &str,
        start: usize,
        finish: Finish,
        expected: &Expected,
        spellings: Spellings,
    ) -> Result<Reading, Violation> {
        let nothing = |code: &str, got: &str| match finish {
            Finish::Length => truncated(),
            _ => Violation::new("", code, format!("expected {}, got {got}", expected.describe())),
        };
        let body = prose::unfenced(text, start);
        let no_json = || nothing("no-json", &json::quote_text(&text[body.clone()]));
        let Some(FoundValue { span, likeness, outcome, is_enclosed, .. }) = self.leader else {
            return Err(match (body.is_empty(), start) {
                (true, 0) => nothing("empty", "nothing"),
                (true, _) => nothing("empty", "only reasoning"),
                _ => no_json(),
            });
        };
        let is_alone = span.start == body.start && (span.end >= body.end || outcome.is_err());
        match (likeness, self.doubt) {
            (Likeness::Echo, _) => return Err(nothing("schema-echo", "the schema itself")),
            (Likeness::Unlike, _) if !is_alone => return Err(no_json()),
            (_, Some(doubt)) => return Err(doubt),
            // More items may have been about to come.
            (Likeness::Item, _) if finish != Finish::Stop => return Err(truncated()),
            _ => {}
        }
        let (value, mends) = outcome?;
        if !is_alone {
            let (before, after) = (&text[start..span.start], &text[span.end..]);
            if is_enclosed || is_slight(&value, before) && !prose::is_set_apart(before, after) {
                return Err(no_json());
            }
            // A quote left unescaped in a string can make a brace in it close the value.
            let is_mid_string = after.starts_with('"') && !before.ends_with('"');
            if is_mid_string || prose::goes_on(after, finish != Finish::Stop) {
                return Err(closed_early());
            }
        }
        let mut changes = prose::surroundings(text, start, span);
        changes.extend(mends);
        Ok(Reading { value, changes, spellings })
    }
}

/// Whether prose might hold `value` for another reason: a citation, a range, an index, a checkbox.
fn is_slight(value: &Value, before: &str) -> bool {
    let is_index = value.is_array()
        && before.ends_with(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
    let is_few_numbers = value
        .as_array()
        .is_some_and(|items| items.len() <= 2 && items.iter().all(Value::is_number));
    is_index || is_few_numbers || json::children(value).next().is_none()
}
