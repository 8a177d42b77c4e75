//! The text around values: reasoning, fences, and signs that a value is not what it seems.

use std::ops::Range;

use super::{aside, mend, phrases, placement::MARK};
use crate::Change;

/// How models mark their reasoning, in any letter case.
pub(crate) const REASONING: [(&str, &str); 12] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<scratchpad>", "</scratchpad>"),
    ("<seed:think>", "</seed:think>"),
    ("[think]", "[/think]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|>"),
    // The same format, from a server that strips its tokens.
    ("assistantanalysis", "assistantfinal"),
];

/// Ends any message in its format, so it shows reasoning only after its opening tag.
const NEVER_LONE: &str = "<|end|>";

pub(super) enum Tag {
    /// With its length, and the tag that closes it.
    Opening(usize, &'static str),
    Closing(&'static str),
    /// The text ends in what may become a tag.
    Unfinished,
}

pub(super) fn may_begin_tag(letter: char) -> bool {
    matches!(letter, '<' | '[' | '◁' | 'a')
}

/// The reasoning tag at the start of `rest`.
pub(super) fn tag(rest: &str, ended: bool) -> Option<Tag> {
    let agrees = |tag: &str| {
        rest.bytes().zip(tag.bytes()).all(|(byte, expected)| byte.to_ascii_lowercase() == expected)
    };
    REASONING.iter().find_map(|(opening, closing)| {
        [(opening, Tag::Opening(opening.len(), closing)), (closing, Tag::Closing(closing))]
            .into_iter()
            .find_map(|(text, tag)| {
                let tag = if rest.len() >= text.len() {
                    Some(tag)
                } else {
                    (!ended).then_some(Tag::Unfinished)
                };
                tag.filter(|_| agrees(text))
            })
    })
}

pub(super) fn ends_reasoning_alone(closing: &str) -> bool {
    closing != NEVER_LONE
}

/// Whether a tag that follows `before` is mentioned in a sentence, which goes on up to it.
pub(super) fn is_mid_sentence(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or(before);
    let last = line.trim_end().chars().next_back();
    let is_finished = last.is_none_or(|last| is_closer(last) || ".!?。！？".contains(last));
    let after_value = line.rsplit(is_closer).next().unwrap_or(line);
    before.trim_end().ends_with([':', '：'])
        || after_value.contains([':', '：', '"', '“', '「', '«'])
        || !is_finished && !line.ends_with(char::is_alphanumeric) && !line.ends_with("```")
}

/// Where the last tag ends that closes reasoning and begins in `span`.
pub(super) fn last_closing_tag(text: &str, span: Range<usize>) -> Option<usize> {
    text[span.clone()].rmatch_indices(may_begin_tag).find_map(|(at, _)| {
        match tag(&text[span.start + at..span.end], true)? {
            Tag::Closing(closing) if ends_reasoning_alone(closing) => {
                Some(span.start + at + closing.len())
            }
            _ => None,
        }
    })
}

/// The ASCII form of full-width punctuation.
pub(super) fn narrow(letter: char) -> char {
    match letter {
        '｛' => '{',
        '｝' => '}',
        '［' => '[',
        '］' => ']',
        '：' => ':',
        '，' => ',',
        other => other,
    }
}

pub(super) fn is_opener(letter: char) -> bool {
    matches!(narrow(letter), '{' | '[')
}

pub(super) fn is_closer(letter: char) -> bool {
    matches!(narrow(letter), '}' | ']')
}

pub(super) fn is_json_space(letter: char) -> bool {
    matches!(letter, ' ' | '\t' | '\n' | '\r')
}

pub(super) fn is_space(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}' | '\u{2060}')
}

/// Whether `letter` is of a script that does not put spaces between its words.
pub(super) fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}')
}

pub(super) fn is_quote(letter: char) -> bool {
    matches!(letter, '"' | '\'' | '“' | '”' | '‘' | '’')
}

/// Whether `rest` begins like `...` or `<name>` in a template.
pub(super) fn is_placeholder(rest: &str) -> bool {
    rest.starts_with("..") || rest.starts_with(['…', '<'])
}

/// The span of `text` from `start` on, without the space and the fence around it.
pub(super) fn unfenced(text: &str, start: usize) -> Range<usize> {
    let is_padding = |letter| letter == '`' || is_space(letter);
    let whole = &text[start..];
    let mut rest = whole.trim_start_matches(is_padding);
    if whole[..whole.len() - rest.len()].ends_with("```") {
        let after_language = rest.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric());
        let body = after_language.trim_start_matches(is_padding);
        let language = &rest[..rest.len() - after_language.len()];
        // Another word may be prose, as in "```not true```" or "```example".
        let is_language = !body.is_empty()
            && (language.eq_ignore_ascii_case("json")
                || language.starts_with(char::is_alphabetic)
                    && after_language.starts_with(['\r', '\n'])
                    && !phrases::is_in_comment(language)
                    && !aside::is_name(language));
        rest = if is_language { body } else { rest };
    }
    let start = text.len() - rest.len();
    start..start + rest.trim_end_matches(is_padding).len()
}

/// What is left out when only `span` is kept of `text`, which holds nothing else but padding and
/// reasoning that ends at `start`.
pub(super) fn padding(text: &str, start: usize, span: Range<usize>) -> Vec<Change> {
    let around = [&text[start..span.start], &text[span.end..]];
    let is_blank = around.iter().all(|side| side.chars().all(is_json_space));
    let is_fenced = around.iter().any(|side| side.contains("```"));
    left_out(start > 0, is_fenced, !is_blank && !is_fenced)
}

/// The changes that record what stood around the answer.
pub(super) fn left_out(has_reasoning: bool, has_fence: bool, has_prose: bool) -> Vec<Change> {
    let kinds = [("reasoning", has_reasoning), ("fence", has_fence), ("prose", has_prose)];
    kinds.into_iter().filter(|(_, is_there)| *is_there).map(|(code, _)| mend("", code)).collect()
}

/// Whether `before` ends in a quoted key and a colon, so that what follows is a member's value.
pub(super) fn ends_in_key(before: &str) -> bool {
    before
        .trim_end()
        .strip_suffix([':', '：'])
        .is_some_and(|key| key.trim_end().ends_with(is_quote))
}

/// Whether `after`, which follows a closing bracket, goes on as if that had not been the end.
pub(super) fn goes_on(after: &str, is_cut: bool) -> bool {
    let after = after.trim_start_matches(|letter| is_closer(letter) || is_space(letter));
    let (has_comma, rest) =
        after.strip_prefix([',', '，']).map_or((false, after), |rest| (true, rest.trim_start()));
    let is_colon_next = |rest: &str| rest.trim_start().starts_with([':', '：']);
    match rest.strip_prefix(is_quote) {
        Some(_) if has_comma => true,
        Some(quoted) => quoted.split_once(is_quote).map_or(is_cut, |(_, rest)| is_colon_next(rest)),
        None if !has_comma => false,
        None => {
            let after_key = rest.trim_start_matches(is_key_letter);
            let is_item = rest.starts_with(|letter: char| {
                letter.is_ascii_digit() || matches!(letter, '-' | MARK)
            });
            is_item
                || is_placeholder(rest)
                || is_colon_next(after_key)
                || after_key.is_empty() && is_cut
        }
    }
}

fn is_key_letter(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '-' | '$')
}

/// The keys that `text`, which is not JSON, seems to give a value.
pub(super) fn keys_with_values(text: &str) -> impl Iterator<Item = &str> {
    let mut from = 0;
    text.match_indices([':', '：']).filter_map(move |(at, colon)| {
        let before = text[std::mem::replace(&mut from, at)..at].trim_end();
        let key = match before.strip_suffix(is_quote) {
            Some(quoted) => quoted.rsplit(is_quote).next()?.trim_end_matches('\\'),
            None => before.rsplit(|letter| !is_key_letter(letter)).next()?,
        };
        (!is_placeholder(text[at + colon.len()..].trim_start())).then_some(key)
    })
}

/// Whether `text` begins like `{"name" => "Bob"}`: a quoted key, and then a value.
pub(super) fn has_member_without_colon(text: &str) -> bool {
    let key = text.strip_prefix(is_opener).and_then(|it| it.trim_start().strip_prefix(is_quote));
    key.and_then(|key| key.split_once(is_quote)).is_some_and(|(_, rest)| {
        let value = rest.trim_start_matches(|letter| is_space(letter) || "=->→".contains(letter));
        value.starts_with(|it: char| it.is_alphanumeric() || is_quote(it) || is_opener(it))
    })
}
