//! Weighs the values of a text against each other, by what they hold and where they stand.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    Expected, aside,
    chooser::{FoundValue, MAX_VALUES, ambiguous, closed_early, several},
    expected::Likeness,
    loose, notation,
    phrases::{self, Place},
    placement, prose,
};
use crate::{Finish, Violation, budget, json};

/// Prose with no more letters than this, such as "Hope that helps", is too short to do the answering.
const COURTESY_BYTES: usize = 15;

/// A value with the prose on either side of it.
#[derive(Clone, Copy)]
pub(super) struct Placed<'a> {
    pub found: &'a FoundValue,
    pub before: &'a str,
    pub after: &'a str,
    pub is_set_apart: bool,
}

/// The first of the values that are most like an answer.
pub(super) fn leader<'a>(values: &[Placed<'a>]) -> Option<Placed<'a>> {
    let rank = |it: &Placed<'_>| (it.found.likeness, it.is_set_apart, !it.found.is_slight());
    let best = values.iter().map(rank).max()?;
    let mut equals = values.iter().copied().filter(|it| rank(it) == best);
    let first = equals.clone().next();
    // A draft may be repeated as the answer.
    equals.find(|it| values.len() == 1 || aside::around(it.before, it.after).is_none()).or(first)
}

/// The value of `leader`, if it is whole, and no other JSON in `values` or `prose` adds to it.
pub(super) fn unrivalled<'a>(
    Placed { found: leader, after, .. }: Placed<'a>,
    values: &[Placed<'_>],
    prose: &str,
    finish: Finish,
    expected: &Expected,
) -> Result<&'a Value, Violation> {
    let candidates = || values.iter().filter(|it| it.found.likeness >= Likeness::Item);
    let mut others = values.iter().filter(|other| other.found.span != leader.span);
    let mut faults = candidates().filter_map(|it| it.found.outcome.as_ref().err());
    if let Some(cut) = faults.find(|fault| fault.code == "truncated") {
        return Err(cut.clone());
    }
    let answer = match &leader.outcome {
        Ok((answer, _)) => answer,
        Err(_) if others.any(|it| it.found.likeness == leader.likeness) => return Err(several()),
        Err(fault) => return Err(fault.clone()),
    };
    if candidates().any(|it| it.is_closed_early(finish)) {
        return Err(closed_early());
    }
    // Labels before the answer hold the work that leads to it. After it, they may correct it.
    let labelled = loose::labelled(after, anywhere(answer, &Value::is_array));
    let mut loose = loose::lines(prose).chain(loose::members(prose)).chain(labelled).enumerate();
    let adds_nothing = others.all(|other| other.may_be_dropped(leader, answer, expected))
        && loose.all(|(count, value)| count < MAX_VALUES && holds(answer, &value));
    if !adds_nothing {
        return Err(several());
    }
    if notation::is_in(prose, after) {
        return Err(ambiguous("one, and code, markup or a call beside it"));
    }
    // The other items may be in the prose.
    if leader.likeness == Likeness::Item && phrases::has_phrase(after, &[Place::Addition]) {
        return Err(ambiguous("one item of the list, and then text that tells of more"));
    }
    if leader.likeness == Likeness::Item && after.matches(']').count() > after.matches('[').count()
    {
        return Err(ambiguous("the end of a list without its start"));
    }
    Ok(answer)
}

impl<'a> Placed<'a> {
    /// `found`, whose mark is at `at` in `prose`.
    pub fn new(found: &'a FoundValue, prose: &'a str, at: usize) -> Self {
        let (before, after) = (&prose[..at], &prose[at + placement::MARK.len_utf8()..]);
        let is_set_apart =
            !found.is_enclosed && placement::is_set_apart(before, after, found.is_slight());
        Self { found, before, after, is_set_apart }
    }

    /// Whether `answer`, which this value is, may only be a citation for prose that does the answering.
    pub fn may_be_citation(&self, answer: &Value) -> bool {
        let Some(items) = answer.as_array().filter(|items| !items.is_empty()) else { return false };
        let is_small =
            |item: &Value| item.as_u64().is_some_and(|number| (1..1000).contains(&number));
        let counts_up = items.iter().zip(1..).all(|(item, count)| item.as_u64() == Some(count));
        let lead_in = self.before.trim_end();
        if !(counts_up || items.len() <= 2 && items.iter().all(is_small))
            || lead_in.rsplit('\n').next().is_some_and(|line| line.contains("```"))
        {
            return false;
        }
        let earlier = lead_in.rfind(['\n', '.', '。']).map_or("", |at| &lead_in[..at]);
        let other_text = [earlier, self.after];
        let words = other_text.iter().flat_map(|text| text.split(|it: char| !it.is_ascii_digit()));
        let mut numbers = words.filter_map(|word| word.parse::<u64>().ok()).peekable();
        if numbers.peek().is_some() {
            let cited: HashSet<_> = items.iter().filter_map(Value::as_u64).collect();
            return numbers.any(|number| !cited.contains(&number));
        }
        let letters = other_text.iter().flat_map(|text| text.matches(char::is_alphabetic));
        !placement::opens_line(self.before) && letters.map(str::len).sum::<usize>() > COURTESY_BYTES
    }

    fn is_closed_early(&self, finish: Finish) -> bool {
        // A quote left unescaped in a string can make a brace in it close the value.
        let is_mid_string = self.after.starts_with('"') && !self.before.ends_with('"');
        is_mid_string || prose::goes_on(self.after, finish != Finish::Stop)
    }

    /// Whether this value says nothing that `answer`, the value of `leader`, does not.
    fn may_be_dropped(&self, leader: &FoundValue, answer: &Value, expected: &Expected) -> bool {
        let (likeness, Some(value)) = (self.found.likeness, self.found.value()) else {
            return self.found.likeness == Likeness::Echo;
        };
        // Some servers put an empty object next to the answer. Amid words, the model has chosen it.
        let is_debris = || {
            value.as_object().is_some_and(|members| members.is_empty())
                && (self.before.trim_end().ends_with(placement::MARK)
                    && !self.after.contains(char::is_alphanumeric)
                    || self.after.trim_start().starts_with(placement::MARK))
        };
        let label = || phrases::introduction(self.before).rsplit(['\n', '.']).next().unwrap_or("");
        let is_concluded = || self.is_set_apart && phrases::is_conclusion(label());
        if likeness == Likeness::Echo || is_debris() {
            true
        } else if json::same(value, answer) {
            // Two items that are alike may be a list of two.
            leader.likeness == Likeness::Answer
        } else if self.found.is_slight() && !is_concluded() && self.is_citation(value, answer) {
            true
        } else {
            // A part that is offered as an answer may be a correction.
            let is_final = || {
                self.found.span.start > leader.span.start
                    && placement::is_point(self.before, self.after)
                    && expected.subschemas().accepts(value)
            };
            let is_offered = likeness == leader.likeness && (self.is_set_apart || is_final());
            let is_picked = (self.is_set_apart || phrases::is_choice(self.before))
                && anywhere(answer, &|list| is_among_others(value, list));
            // After a label that ends in a key, it is a value for that key.
            let key = label().trim_end_matches(|it: char| !it.is_alphanumeric()).rsplit(' ').next();
            let named =
                key.filter(|_| self.is_set_apart).and_then(|key| answer.get(key.to_lowercase()));
            !is_offered && !is_picked && holds(named.unwrap_or(answer), value)
        }
    }

    /// Whether `value`, a list of at most two numbers, is a citation, a range or a checkbox, and
    /// cannot be meant to replace a list of `answer`.
    fn is_citation(&self, value: &Value, answer: &Value) -> bool {
        match value.as_array().map(Vec::as_slice) {
            Some([]) => {
                let is_checkbox = self.found.span.len() > "[]".len() && !answer.is_array();
                !self.is_set_apart && (is_checkbox || !anywhere(answer, &Value::is_array))
            }
            Some([number]) if number.as_u64().is_some_and(|number| number < 1000) => {
                let may_replace =
                    answer.as_array().is_some_and(Vec::is_empty) || lists_numbers(answer);
                !may_replace && !placement::has_own_line(self.before, self.after)
            }
            _ => !self.is_set_apart && !anywhere(answer, &lists_numbers),
        }
    }
}

fn is_among_others(part: &Value, list: &Value) -> bool {
    let is_item = |item| json::same(item, part) || part.is_object() && holds(item, part);
    list.as_array().is_some_and(|items| items.len() > 1 && items.iter().any(is_item))
}

fn lists_numbers(value: &Value) -> bool {
    value.as_array().is_some_and(|items| items.iter().any(Value::is_number))
}

/// Whether `part` is a value within `whole`, or some of the members of one.
pub(super) fn holds(whole: &Value, part: &Value) -> bool {
    anywhere(whole, &|inner| match (inner, part) {
        (Value::Object(all), Value::Object(some)) if !some.is_empty() => {
            some.iter().all(|(key, value)| all.get(key).is_some_and(|own| json::same(own, value)))
        }
        _ => json::same(inner, part),
    })
}

pub(super) fn anywhere(value: &Value, test: &dyn Fn(&Value) -> bool) -> bool {
    budget::spend(1);
    test(value) || json::children(value).any(|child| anywhere(child, test))
}
