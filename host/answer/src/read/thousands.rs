//! Commas in a list that may group the digits of one number.

use super::lex::{Lexer, Token};
use crate::{Violation, json};

/// Whether `word` may follow a comma within a number.
pub(super) fn is_group(word: &str) -> bool {
    let whole = word.split('.').next().unwrap_or(word);
    whole.len() == 3 && is_digits(whole)
}

fn is_digits(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

/// Objects to a comma in the value `written` that may group thousands, if it is full-width or the
/// list sets other items further apart.
pub(super) fn check(written: &str) -> Result<(), Violation> {
    let mut lexer = Lexer::new(0);
    // The latest word of the list at hand, with its start.
    let mut last: Option<(usize, &str)> = None;
    let (mut grouped, mut is_marked) = (None, false);
    while let Ok(Some(token)) = lexer.next(written, true) {
        match token {
            Token::Word(word) => {
                let Some((start, first)) = last.replace((lexer.start, word)) else { continue };
                let (between, first) =
                    (&written[start + first.len()..lexer.start], first.trim_start_matches('-'));
                if !matches!(between, "," | "，") {
                    is_marked = true;
                } else if first.len() <= 3 && is_digits(first) && is_group(word) {
                    grouped = Some(&written[start..lexer.at]);
                    is_marked |= between != ",";
                }
            }
            Token::Comma | Token::String(_) => {}
            _ => (last, grouped, is_marked) = (None, None, false),
        }
        if let Some(number) = grouped.filter(|_| is_marked) {
            let got = json::quote_text(number);
            let message = format!("expected numbers without thousands separators, got {got}");
            return Err(Violation::new("", "syntax", message));
        }
    }
    Ok(())
}
