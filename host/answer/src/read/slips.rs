//! Writing that reads as JSON, but may have been meant otherwise.
//!
//! Only a text that needs mending is searched, so a clean answer pays nothing for this.

use std::ops::Range;

use super::{
    lex::{self, Lexer, Token},
    prose,
};
use crate::{Violation, json, number};

/// A number with more digits than this is less likely than a list such as `[50,100,150]`.
const LIKELY_DIGITS: usize = 7;

/// What follows `\n` in commands of LaTeX.
const COMMANDS: [&str; 14] = [
    "abla",
    "e",
    "eg",
    "eq",
    "ewcommand",
    "ewline",
    "exists",
    "geq",
    "leq",
    "mid",
    "oindent",
    "otin",
    "subseteq",
    "u",
];

/// Objects to the value `written` if it has a second reading. Otherwise gives its comments.
pub(super) fn check(written: &str) -> Result<Vec<&str>, Violation> {
    check_commas(written)?;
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
        match token {
            Token::Comment(comment) => comments.push(comment),
            Token::String(text) if has_lost_backslash(&text) => {
                return slip("each backslash written twice", &written[span]);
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
pub(crate) fn check_commas(written: &str) -> Result<(), Violation> {
    let (mut lexer, mut words, mut brackets) = (Lexer::new(0), Vec::new(), Vec::new());
    while let Ok(Some(token)) = lexer.next(written, true) {
        if matches!(token, Token::Open(_) | Token::Close(_))
            && brackets.last() == Some(&'[')
            && let Some(number) = split_number(written, &words)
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

/// Whether a control character in `text` may be what is left of `\frac`, `\times` or `C:\new`.
fn has_lost_backslash(text: &str) -> bool {
    let parts = || text.split_inclusive(['\u{8}', '\u{c}', '\r', '\t', '\n']);
    let is_one_word = !text.contains(' ');
    parts().zip(parts().skip(1)).any(|(part, rest)| {
        let (before, control) = part.split_at(part.len() - 1);
        rest.starts_with(|letter: char| letter.is_ascii_lowercase())
            && match control {
                // At the start of a later line, a tab indents.
                "\t" => !before.trim_start().is_empty() || part.as_ptr() == text.as_ptr(),
                "\n" => {
                    is_within_formula(before, rest) || is_within_path(before, rest, is_one_word)
                }
                _ => true,
            }
    })
}

fn is_within_formula(before: &str, rest: &str) -> bool {
    let word = rest.split(|letter: char| !letter.is_alphabetic()).next().unwrap_or(rest);
    let closes = |(_, after): (_, &str)| !after.starts_with(char::is_alphanumeric);
    before.matches('$').count() % 2 == 1 && rest.split_once('$').is_some_and(closes)
        || COMMANDS.contains(&word) && !rest[word.len()..].starts_with(['.', '-', '\n'])
}

fn is_within_path(before: &str, rest: &str, is_one_word: bool) -> bool {
    let word = before.rsplit(' ').next().unwrap_or(before);
    let has_drive = matches!(word.as_bytes(), [b'A'..=b'Z', b':'] | [_, b':', b'\\', ..]);
    let is_variable = word.starts_with(['%', '$']) && word[1..].starts_with(char::is_uppercase);
    let has_root = is_variable || matches!(word, "." | ".." | "~");
    has_drive || is_one_word && (has_root || !before.contains('.') && rest.contains(['.', '\\']))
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
            next.starts_with(prose::is_quote) && next.chars().nth(1).is_some()
        })
}

/// Two of a list's `words` that may be one number, though only a comma is between their digits. The
/// list must show it: it sets other items further apart, or reads as numbers with grouped thousands.
fn split_number<'a>(written: &'a str, words: &[Range<usize>]) -> Option<&'a str> {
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
    let is_spaced = !words.is_sorted_by(is_tight);
    let reads_as_amounts = words.chunk_by(is_grouped).all(is_likely)
        || words.iter().any(|word| digits(word).contains('.'));
    words.array_windows().find_map(|[left, right]| {
        let first = digits(left);
        // Items of three digits each, as in `[640,480]`, are alike and so make a list.
        let may_group =
            is_grouped(left, right) && (is_spaced || reads_as_amounts && first.len() < 3);
        let is_whole = is_spaced && is_digits(first) || number::may_be_grouped(first);
        let may_be_decimal =
            gap(left, right) == "," && is_whole && is_digits(&written[right.clone()]);
        (may_group || may_be_decimal).then(|| &written[left.start..right.end])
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
