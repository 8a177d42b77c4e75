//! Finds the answer in a model's text, and mends its syntax where only one reading exists.
//!
//! [`Reader`] goes through the text once, in as many pieces as it comes in. It hands each bracket to
//! a parser, and what that makes of it to a chooser, which decides between all the values in the text.

mod additions;
mod aside;
mod chooser;
mod claims;
mod dates;
mod dissent;
mod doubt;
mod expected;
mod filler;
mod intent;
mod labels;
mod lex;
mod loose;
mod notation;
mod parse;
mod phrases;
mod placement;
mod prose;
mod rivals;
mod scan;
mod slips;
mod words;

use serde_json::{Number, Value};

use self::parse::{Parser, Step};
pub(crate) use self::{
    expected::Expected,
    filler::lacks_data,
    intent::{doubt_about_call, withholds},
    parse::Container,
    prose::REASONING,
    scan::{Event, Reader},
    slips::{check as check_slips, check_escapes},
};
use crate::{Change, Finish, Terms, Violation, budget, number::Spellings};

/// The answer in a text.
pub(crate) struct Reading {
    pub value: Value,
    /// None if the text is that value as it stands.
    pub changes: Vec<Change>,
    pub spellings: Spellings,
    /// The start of the text around the value, in quotes. A fence and reasoning are no such text.
    pub prose: Option<String>,
}

pub(crate) fn read(text: &str, finish: Finish, terms: &Terms) -> Result<Reading, Violation> {
    let reading = find(text, finish, terms)?;
    let comment = || reading.changes.iter().any(|change| change.code == "comment");
    let got = match &reading.prose {
        Some(prose) if terms.reject_prose => prose,
        None if terms.reject_prose && comment() => "a comment",
        _ => return Ok(reading),
    };
    Err(Violation::new("", "prose", format!("expected only JSON, with no other text, got {got}")))
}

fn find(text: &str, finish: Finish, terms: &Terms) -> Result<Reading, Violation> {
    // Brackets and tags within a string mean nothing, so this goes before any search for them.
    if let Some(scalar) = scalar(text, 0, finish) {
        return scalar;
    }
    let mut reader = Reader::new(terms);
    while reader.next(text, true).is_some() {}
    let after_reasoning = Some(reader.answer_start()).filter(|start| *start > 0);
    after_reasoning
        .and_then(|start| scalar(text, start, finish))
        .unwrap_or_else(|| reader.finish(text, finish))
}

/// A string, number or literal counts only when it is all that `text` holds from `start` on.
fn scalar(text: &str, start: usize, finish: Finish) -> Option<Result<Reading, Violation>> {
    let span = prose::unfenced(text, start);
    let body = &text[span.clone()];
    if body.starts_with(prose::is_opener) {
        return None;
    }
    let (mut parser, mut spellings) = (Parser::new(0, 0), Spellings::default());
    let value = match parser.step(body, true, &mut spellings) {
        Step::Done(value) if parser.at() == body.len() => value,
        Step::Broken(too_wide) if body.parse::<Number>().is_ok() => return Some(Err(too_wide)),
        _ => return None,
    };
    if value.is_number() && finish != Finish::Stop && span.end == text.len() {
        return Some(Err(chooser::truncated()));
    }
    let mut changes = prose::padding(text, start, span);
    changes.extend(parser.into_mends());
    if let Some(slip) = changes.first().and_then(|_| slips::check(body).err()) {
        return Some(Err(slip));
    }
    Some(Ok(Reading { value, changes, spellings, prose: None }))
}

/// The value that `text` is as it stands, if it is JSON of at most `levels` levels.
pub(crate) fn strict(text: &str, levels: usize, spellings: &mut Spellings) -> Option<Value> {
    mended(text, levels, spellings).and_then(|(value, mends)| mends.is_empty().then_some(value))
}

/// Whether the JSON in `text` may have been meant otherwise than it reads.
pub(crate) fn has_second_reading(text: &str) -> bool {
    slips::check(text).is_err()
}

/// The value of at most `levels` levels that all of `text` is, and the mends that it needs.
fn mended(text: &str, levels: usize, spellings: &mut Spellings) -> Option<(Value, Vec<Change>)> {
    let mut parser = Parser::new(0, levels);
    loop {
        budget::spend(1);
        match parser.step(text, true, spellings) {
            Step::Opened | Step::Member => {}
            Step::Done(value) => {
                let is_all = text[parser.at()..].chars().all(prose::is_json_space);
                return is_all.then(|| (value, parser.into_mends()));
            }
            Step::Hungry | Step::Broken(_) | Step::TooDeep => return None,
        }
    }
}

fn mend(path: &str, code: &str) -> Change {
    Change::new("read", path, code, None, None)
}
