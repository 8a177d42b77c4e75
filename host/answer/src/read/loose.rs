//! Data that stands in the prose without JSON's brackets around it.

use std::iter::successors;

use serde_json::{Map, Value};

use super::{
    mended,
    parse::{Parser, Step},
    placement,
    prose::{self, is_quote, is_space},
    strict,
};
use crate::number::Spellings;

/// The JSON on those lines of `prose` that hold nothing but items or members.
pub(super) fn lines(prose: &str) -> impl Iterator<Item = Value> {
    prose.lines().flat_map(|line| {
        let line = line.trim_matches(|letter| letter == ',' || is_space(letter));
        // With a bare key, it is a line of an explanation.
        let members = || strict(&format!("{{{line}}}"), 1, &mut Spellings::default());
        items(line).unwrap_or_else(|| Vec::from_iter(members()))
    })
}

/// Each quoted key in `prose` that has a scalar after its colon, as an object of one member.
pub(super) fn members(prose: &str) -> impl Iterator<Item = Value> {
    prose.lines().flat_map(|line| {
        let mut from = 0;
        line.match_indices([':', '：']).filter_map(move |(at, colon)| {
            let before = line.get(from..at)?;
            from = at + colon.len();
            let (_, key) = before.trim_end().strip_suffix(is_quote)?.rsplit_once(is_quote)?;
            let rest = line[from..].trim_start();
            let end = rest.find(|letter| is_space(letter) || letter == ':').unwrap_or(rest.len());
            let rest =
                if rest.starts_with(is_quote) { rest } else { rest[..end].trim_end_matches('.') };
            let mut parser = Parser::new(0, 0);
            let step = parser.step(rest, true, &mut Spellings::default());
            from = line.len() - line[from..].trim_start().len() + parser.at();
            let Step::Done(value) = step else { return None };
            Some(Map::from_iter([(key.to_owned(), value)]).into())
        })
    })
}

/// The items that are all that follows a label or a bullet in `prose`. With `has_list`, also words
/// that are written as a list.
pub(super) fn labelled(prose: &str, has_list: bool) -> impl Iterator<Item = Value> {
    prose.lines().flat_map(move |line| {
        let first = split_label(line).map(|(_, rest)| rest);
        let last = successors(first, |rest| Some(split_label(rest)?.1)).last();
        let mut parts = [Some(unbulleted(line)), first, last].into_iter().flatten().map(bare);
        let read = |part: &str| match part {
            // Here it is an English word.
            "None" => None,
            _ => items(&ungrouped(part)).or_else(|| listed_words(part).filter(|_| has_list)),
        };
        parts.find_map(read).unwrap_or_default()
    })
}

fn items(text: &str) -> Option<Vec<Value>> {
    match mended(&format!("[{text}]"), 1, &mut Spellings::default())? {
        (Value::Array(items), _) => Some(items),
        _ => None,
    }
}

/// The items of `[New York, Paris]`.
fn listed_words(text: &str) -> Option<Vec<Value>> {
    let inside = text.strip_prefix(prose::is_opener)?.strip_suffix([']', '］'])?;
    let is_list = !placement::is_markup(text) && !inside.contains([':', '：', '[']);
    is_list.then(|| inside.split([',', '，', '、']).map(|word| word.trim().into()).collect())
}

/// The label that opens `line`, and what follows it. The colon of a time or an address ends no label.
pub(super) fn split_label(line: &str) -> Option<(&str, &str)> {
    let (label, rest) = line.split_once([':', '：'])?;
    let is_time = label.ends_with(char::is_numeric) && rest.starts_with(char::is_numeric);
    (!is_time && !rest.starts_with("//")).then_some((label, rest))
}

pub(super) fn unbulleted(line: &str) -> &str {
    let line = line.trim_start();
    let numbered = line.strip_prefix(char::is_numeric);
    let numbered =
        numbered.and_then(|it| it.trim_start_matches(char::is_numeric).strip_prefix(['.', ')']));
    let rest = numbered.or_else(|| line.strip_prefix(['-', '*', '+', '•', '–', '>']));
    rest.filter(|rest| rest.starts_with(is_space)).unwrap_or(line)
}

/// `text` without emphasis, a remark in parentheses, and the end of its sentence.
fn bare(text: &str) -> &str {
    let is_padding = |letter| is_space(letter) || "*_`$,;!。！".contains(letter);
    let text = text.trim_start_matches(is_padding);
    let text = text.trim_end_matches(|letter| letter == '.' || is_padding(letter));
    let remark = text.strip_suffix([')', '）']).and_then(|text| text.rsplit_once(['(', '（']));
    let text = remark.map_or(text, |(text, _)| text.trim_end_matches(is_padding));
    text.strip_prefix("\\boxed{").and_then(|text| text.strip_suffix('}')).unwrap_or(text)
}

/// In prose, `1,250` is one number.
fn ungrouped(text: &str) -> String {
    let is_grouped = text.split(',').skip(1).all(super::slips::is_group);
    if is_grouped { text.replace(',', "") } else { text.to_owned() }
}
