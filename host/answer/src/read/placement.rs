//! Whether a value is set apart from the prose around it, or is a part of a sentence.

use super::{
    phrases::{Place, has_phrase},
    prose::{is_closer, is_space},
    words::{is_unspaced, length, sentences, words},
};
use crate::{budget, json};

/// Stands for a value in the prose.
pub(super) const MARK: char = '\u{fffc}';

/// The longest prose before a value that is taken for a lead-in, and not for unmarked reasoning.
pub(super) const LEAD_IN_BYTES: usize = 240;

/// Whether `before` only presents a value: it is one line with one sentence, apart from a word such as "Sure!".
pub(super) fn is_lead_in(before: &str) -> bool {
    let line = trim_before(before.trim_end()).trim();
    let statements = || sentences(line).filter(|it| length(&words(it)) > 1).count();
    line.len() <= LEAD_IN_BYTES && !line.contains('\n') && statements() <= 1
}

/// `prose` as a message quotes it.
pub(super) fn quote(prose: &str) -> String {
    json::quote_text(&prose.trim().replace(MARK, "…"))
}

/// The longest tag or token that is taken for markup.
const MARKUP_BYTES: usize = 40;

/// Whether the value between `before` and `after` opens its line or follows a colon, and its sentence
/// ends with it. A citation may open a line too, so no word may follow a value that `is_slight`.
pub(super) fn is_set_apart(before: &str, after: &str, is_slight: bool) -> bool {
    let (lead_in, rest) = (trim_before(before), trim_after(after));
    budget::spend((before.len() - lead_in.len() + after.len() - rest.len()) / 8);
    let ends_sentence = match rest.chars().next() {
        None => true,
        Some('\n') => !runs_on(lead_in, rest),
        Some('.' | '。' | '!' | '！') => !rest.starts_with("..") && !is_under_way(lead_in),
        // A capitalised word begins a new sentence. One in capitals need not.
        Some(letter) => {
            letter.is_uppercase()
                && !rest[letter.len_utf8()..].starts_with(char::is_uppercase)
                && !is_slight
        }
    };
    ends_sentence && (is_line_start(lead_in) || lead_in.ends_with([':', '：']))
}

/// Whether only markup stands between the start of a line and the end of `before`.
pub(super) fn opens_line(before: &str) -> bool {
    is_line_start(trim_before(before))
}

/// Whether nothing at all shares a line with the value between `before` and `after`.
pub(super) fn has_own_line(before: &str, after: &str) -> bool {
    is_line_start(before.trim_end_matches(is_inline_space))
        && after.trim_start_matches(is_inline_space).chars().next().is_none_or(|next| next == '\n')
}

/// A chat template's own token, such as `<|message|>`, begins a message.
fn is_line_start(before: &str) -> bool {
    before.is_empty() || before.ends_with('\n') || before.ends_with("|>")
}

/// Whether the lines in `rest` go on with a sentence that the value is a part of.
fn runs_on(lead_in: &str, rest: &str) -> bool {
    let is_next_line =
        rest[1..].trim_start_matches(is_inline_space).starts_with(char::is_alphabetic);
    let rest = rest.trim_start();
    let is_label = |label: &&str| label.starts_with(char::is_alphabetic);
    let rest = rest.strip_prefix("```").filter(|rest| !is_label(rest)).unwrap_or(rest);
    let rest = rest.trim_start();
    let Some(next) = rest.chars().next() else { return false };
    // In East Asian scripts a particle joins the value to its sentence. In others without letter case
    // nothing need, so a new sentence has to show itself by a lead-in, a fence or an empty line.
    let is_joined = || {
        is_next_line && lead_in.trim().is_empty() && !is_unspaced(next)
            || is_under_way(lead_in)
            || has_phrase(&rest[..rest.floor_char_boundary(MARKUP_BYTES)], &[Place::Particle])
    };
    next.is_lowercase()
        || matches!(next, ',' | ';' | '，' | '、' | '；')
        || next.is_alphabetic() && !next.is_uppercase() && is_joined()
}

/// Whether `lead_in` stops in the middle of a sentence.
fn is_under_way(lead_in: &str) -> bool {
    let line = trim_before(lead_in.trim_end()).trim_end().rsplit('\n').next();
    line.is_some_and(|line| line.ends_with(char::is_alphabetic) && !line.starts_with('#'))
}

/// Whether the value between `before` and `after` is what its sentence arrives at.
pub(super) fn is_point(before: &str, after: &str) -> bool {
    trim_before(before).ends_with([':', '：'])
        || !trim_after(after).starts_with(char::is_alphabetic)
}

fn is_inline_space(letter: char) -> bool {
    letter != '\n' && is_space(letter)
}

fn is_padding(letter: char) -> bool {
    matches!(letter, '`' | '*' | MARK) || is_inline_space(letter)
}

/// `before` without the markup at its end: emphasis, a fence, tags, other values, a doubled brace.
fn trim_before(mut before: &str) -> &str {
    loop {
        before = before.trim_end_matches(|letter| letter == '{' || is_padding(letter));
        let tail = &before[before.ceil_char_boundary(before.len().saturating_sub(MARKUP_BYTES))..];
        let fence = tail.trim_end_matches(|letter: char| letter.is_ascii_alphanumeric());
        let length = match tail.rfind(['<', '[']).map(|at| &tail[at..]) {
            _ if fence.ends_with("```") => tail.len() - fence.len(),
            Some(tag) if is_markup(tag) && !tag.ends_with("|>") => tag.len(),
            _ => return before,
        };
        before = &before[..before.len() - length];
    }
}

/// `after` without the markup at its start, and without surplus closing brackets.
fn trim_after(mut after: &str) -> &str {
    loop {
        after = after.trim_start_matches(|letter| is_closer(letter) || is_padding(letter));
        let head = &after[..after.floor_char_boundary(MARKUP_BYTES)];
        match head.find(['>', ']']).map(|at| &head[..=at]) {
            Some(tag) if is_markup(tag) => after = &after[tag.len()..],
            _ => return after,
        }
    }
}

/// A tag such as `</answer>`, or a token such as `[EOS]`.
pub(super) fn is_markup(text: &str) -> bool {
    let inside = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    let is_capital = |letter: char| letter.is_ascii_uppercase() || matches!(letter, '_' | '/');
    inside('<', '>').is_some_and(|name| !name.contains(char::is_whitespace))
        || inside('[', ']').is_some_and(|name| name.chars().all(is_capital))
}
