//! Writing that reads as JSON, but may have been meant otherwise.
//!
//! Only an answer that needs mending is searched for all of it. Any other is held to [`check_escapes`].

mod escapes;

use std::ops::Range;

pub(crate) use self::escapes::check as check_escapes;
use super::{
    lex::{self, Lexer, Token},
    prose,
};
use crate::{Violation, json, number};

/// A number with more digits than this is less likely than a list such as `[50,100,150]`.
const LIKELY_DIGITS: usize = 7;

/// A longer string after an ellipsis is a quotation, and no count of missing items.
const COUNT_BYTES: usize = 30;

/// Objects to the value `written` if it has a second reading. Otherwise gives its comments.
pub(crate) fn check(written: &str) -> Result<Vec<&str>, Violation> {
    check_commas(written)?;
    check_escapes(written)?;
    let (mut lexer, mut comments) = (Lexer::new(0), Vec::new());
    let (mut brackets, mut last_string) = (Vec::new(), None);
    while let Ok(Some(token)) = lexer.next(written, true) {
        let span = lexer.start..lexer.at;
        match &token {
            Token::Open(bracket) => brackets.push(*bracket),
            Token::Close(_) => drop(brackets.pop()),
            _ => {}
        }
        let string = matches!(token, Token::String(_)).then(|| &written[span.clone()]);
        if let (Some(first), Some(second)) = (std::mem::replace(&mut last_string, string), string)
            && brackets.last() == Some(&'[')
            && may_be_one_string(first, second)
        {
            return slip("each item as one string, and a comma after it", first);
        }
        string.map_or(Ok(()), escapes::check_string)?;
        match token {
            Token::Comment(comment) => comments.push(comment),
            Token::String(text) if is_ellipsis(&text, &brackets, written, &span) => {
                let message = format!("expected every value written out, got {}", &written[span]);
                return Err(Violation::new("", "placeholder", message));
            }
            Token::String(_) if is_half_escaped(&written[span.clone()]) => {
                return slip("each line break as \\n, and each backslash twice", &written[span]);
            }
            Token::String(_) if is_two_strings(&written[span.clone()]) => {
                return slip("a closing quote like the opening one", &written[span]);
            }
            _ => {}
        }
    }
    Ok(comments)
}

/// Objects to the value `written` if a comma in one of its lists may be a part of a number.
fn check_commas(written: &str) -> Result<(), Violation> {
    let (mut lexer, mut words, mut brackets) = (Lexer::new(0), Vec::new(), Vec::new());
    let mut is_spaced = false;
    while let Ok(Some(token)) = lexer.next(written, true) {
        if matches!(token, Token::Open(_) | Token::Close(_))
            && brackets.last() == Some(&'[')
            && let Some(number) = split_number(written, &words, is_spaced)
        {
            return slip(
                "no comma within a number, and a space after each one between items",
                number,
            );
        }
        match token {
            Token::Open(bracket) => brackets.push(bracket),
            Token::Close(_) => drop(brackets.pop()),
            _ => {}
        }
        let rest = &written[lexer.at..];
        is_spaced = match token {
            Token::Open(_) => rest.starts_with(['\r', '\n']),
            Token::Close(_) => false,
            Token::Comma => is_spaced || rest.starts_with(char::is_whitespace),
            _ => is_spaced,
        };
        match token {
            Token::Word(_) => words.push(lexer.start..lexer.at),
            Token::Comma | Token::Comment(_) | Token::String(_) => {}
            _ => words.clear(),
        }
    }
    Ok(())
}

fn slip<T>(expected: &str, got: &str) -> Result<T, Violation> {
    let message = format!("expected {expected}, got {}", json::quote_text(got));
    Err(Violation::new("", "syntax", message))
}

/// Whether the string `text` at `span` is a key such as `"..."`, or a later item such as `"… 47 more"`.
fn is_ellipsis(text: &str, brackets: &[char], written: &str, span: &Range<usize>) -> bool {
    let text = text.trim_matches(['[', ']', '(', ')']);
    let Some(rest) = text.strip_prefix("...").or_else(|| text.strip_prefix('…')) else {
        return false;
    };
    let is_bare = rest.chars().all(|letter| matches!(letter, '.' | '…'));
    let is_count = rest.len() < COUNT_BYTES && rest.contains(char::is_numeric);
    match brackets.last() {
        Some('[') => (is_bare || is_count) && written[..span.start].trim_end().ends_with(','),
        _ => is_bare && written[span.end..].trim_start().starts_with(':'),
    }
}

/// A raw line break shows that the model was not escaping, so its `\n` may be meant as it stands.
fn is_half_escaped(written: &str) -> bool {
    written.contains('\n') && ["\\n", "\\t", "\\r", "\\\\"].iter().any(|it| written.contains(it))
}

/// Python joins strings that have no comma between them, and wraps a long one at a space.
fn may_be_one_string(first: &str, second: &str) -> bool {
    let (first, second) = (first.trim_end_matches(prose::is_quote), second.chars().nth(1));
    first.starts_with('\'') || first.ends_with(' ') || first.ends_with("\\n") || second == Some(' ')
}

/// Whether a string has a seam such as `', '` whose first quote closes nothing within it.
fn is_two_strings(written: &str) -> bool {
    let inside = written.strip_prefix(prose::is_quote).unwrap_or(written);
    let closes_first = |(open, close): (char, char)| {
        inside.split_once(open).is_some_and(|(before, _)| before.contains(close))
    };
    // German opens a quotation with », so there only a seam tells.
    let seam = inside.split_once('«').and_then(|(before, _)| before.rsplit_once('»'));
    seam.is_some_and(|(_, gap)| gap.chars().all(lex::is_separator))
        || [('“', '”'), ('「', '」'), ('『', '』')].into_iter().any(closes_first)
        || lex::seam(written).is_some_and(|rest| {
            let next = rest.trim_start_matches(lex::is_separator);
            let mut before = written[..written.len() - rest.len()].trim_end().chars();
            let _quotes = (before.next(), before.next_back());
            next.starts_with(prose::is_quote)
                && next.chars().nth(1).is_some()
                && !is_within_code(before.as_str())
        })
}

/// Whether a quote after `before` belongs to the text: it stands where a quotation opens, within
/// brackets, after an escaped quote, or among lines that have other quotes.
fn is_within_code(before: &str) -> bool {
    let count = |brackets: [char; 3]| before.matches(brackets).count();
    before.ends_with([' ', '='])
        || count(['(', '[', '{']) > count([')', ']', '}'])
        || before.contains("\\\"")
        || before.contains("\\n") && before.contains(prose::is_quote)
}

/// Two of a list's `words` that may be one number, though only a comma is between their digits. The
/// list must show it: it sets other items further apart, or reads as numbers with grouped thousands.
fn split_number<'a>(written: &'a str, words: &[Range<usize>], is_spaced: bool) -> Option<&'a str> {
    let digits = |word: &Range<usize>| written[word.clone()].trim_start_matches('-');
    let gap = |left: &Range<usize>, right: &Range<usize>| &written[left.end..right.start];
    let is_tight = |left: &_, right: &_| matches!(gap(left, right), "," | "，");
    let is_grouped = |left: &_, right: &Range<usize>| {
        let (first, group) = (digits(left), &written[right.clone()]);
        is_tight(left, right)
            && first.len() <= 3
            && first != "0"
            && is_digits(first)
            && is_group(group)
    };
    let is_likely = |run: &[_]| {
        run.len() > 1 && run.iter().map(|word| digits(word).len()).sum::<usize>() <= LIKELY_DIGITS
    };
    let is_spaced = is_spaced || !words.is_sorted_by(is_tight);
    let reads_as_amounts = words.chunk_by(is_grouped).all(is_likely)
        || words.iter().any(|word| digits(word).contains('.'));
    words.chunk_by(is_tight).find_map(|run| {
        run.array_windows().find_map(|[left, right]| {
            let (first, second) = (digits(left), &written[right.clone()]);
            let has_cents = second.split_once('.').is_some_and(|(_, cents)| cents.len() == 2);
            // Items of three digits each, as in `[640,480]`, are alike and so make a list.
            let may_group = is_grouped(left, right)
                && (is_spaced || has_cents || reads_as_amounts && first.len() < 3);
            // A number has one decimal comma, so `1,2,3` is a row.
            let is_whole =
                is_spaced && run.len() == 2 && is_digits(first) || number::may_be_grouped(first);
            let may_be_decimal = gap(left, right) == "," && is_whole && is_digits(second);
            (may_group || may_be_decimal).then(|| &written[left.start..right.end])
        })
    })
}

/// Whether `word` may follow a comma that groups thousands.
pub(super) fn is_group(word: &str) -> bool {
    let whole = word.split('.').next().unwrap_or(word);
    whole.len() == 3 && is_digits(whole)
}

fn is_digits(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}
