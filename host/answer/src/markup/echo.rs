//! Tells whether a written call only repeats one that the request's text holds.
//!
//! Calls are compared by their words, so that the family, white space, escapes and the order of keys
//! make no difference, and neither does markup that is a little broken.

use std::{collections::HashSet, sync::LazyLock};

use super::{WrittenCall, debris};

/// The words of markup that its tokens lack, those of HTML's escapes, and literals as they are printed.
const OTHER_WORDS: &str = "name arguments parameters type id CALL_ID functions json to commentary \
    analysis invoke string number boolean array object tool index argument key function_calls \
    lt gt amp quot apos x27 true false null none";

static MARKUP_WORDS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let words = debris::tokens().chain([OTHER_WORDS]).flat_map(words);
    words.map(|word| word.text).collect()
});

/// Whether `request_text` holds the same call in any markup, be it in code or in a JSON string.
/// A request that only asks for the call in plain words does not.
pub fn repeats(call: &WrittenCall, request_text: &str) -> bool {
    let name: Vec<_> = words(&call.tool).map(|word| word.text).collect();
    let arguments = words(&call.arguments).map(|word| word.text);
    let mut own: HashSet<_> = arguments.filter(|word| !is_null(word)).collect();
    own.extend(name.iter().cloned());
    // A passage is a run of words that are all the call's own, or markup.
    let (mut passage, mut previous) = (Passage::default(), String::new());
    for word in words(request_text) {
        let is_number = word.text.bytes().all(|byte| byte.is_ascii_digit());
        let is_id = matches!(&*previous, "id" | "call_id");
        if let Some(own) = own.get(&word.text) {
            passage.seen.insert(own);
        } else if !(MARKUP_WORDS.contains(&word.text) || is_number || is_id) {
            if passage.is_call(own.len(), &word.gap) {
                return true;
            }
            (passage, previous) = (Passage::default(), word.text);
            continue;
        }
        passage.take(&previous, &word, name.first() == Some(&word.text));
        previous = word.text;
    }
    let last_gap = request_text.rsplit(is_word_letter).next().unwrap_or_default();
    passage.is_call(own.len(), &format!("{last_gap};"))
}

/// Templates print null in either way.
fn is_null(word: &str) -> bool {
    matches!(word, "null" | "none")
}

#[derive(Default)]
struct Passage<'a> {
    seen: HashSet<&'a String>,
    /// Markup leads up to the tool's name.
    is_named: bool,
    /// The name is a member's value, as it is in a tool's definition too.
    is_member: bool,
    has_arguments: bool,
    has_bracket: bool,
    /// How many brackets have been opened since the name, less those that were closed.
    depth: Option<isize>,
}

impl Passage<'_> {
    fn take(&mut self, previous: &str, word: &Word, is_name: bool) {
        let gap = word.gap.trim();
        self.has_bracket |= has_bracket(gap) || word.text == "lt";
        self.has_arguments |=
            matches!(&*word.text, "arguments" | "parameters" | "invoke" | "tool_call");
        self.depth = self.depth.map(|depth| depth + opened(gap)).or(is_name.then_some(0));
        if is_name {
            let follows_markup = MARKUP_WORDS.contains(previous)
                && (gap.contains([':', '=', '>', ']', ';']) || gap == ".");
            self.is_member |= follows_markup && previous == "name";
            self.is_named |= follows_markup && previous != "name" || gap.ends_with('[');
        }
    }

    /// `gap` is what comes after its last word.
    fn is_call(&self, own_words: usize, gap: &str) -> bool {
        // A call whose arguments go on with other words is another call.
        let goes_on = self.depth.is_some_and(|depth| depth + opened(gap) > 0)
            && !gap.contains(['}', ')', '>', ';']);
        self.seen.len() == own_words
            && !goes_on
            && (self.is_named || self.is_member && self.has_arguments)
            && (self.has_bracket || has_bracket(gap))
    }
}

fn opened(gap: &str) -> isize {
    gap.chars().map(|it| isize::from("{(".contains(it)) - isize::from("})".contains(it))).sum()
}

fn has_bracket(gap: &str) -> bool {
    gap.contains(['{', '<', '['])
}

fn is_word_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

struct Word {
    /// In lower case, and without escapes.
    text: String,
    /// What stands between it and the word before.
    gap: String,
}

fn words(mut rest: &str) -> impl Iterator<Item = Word> + use<'_> {
    std::iter::from_fn(move || {
        let (mut text, mut gap) = (String::new(), String::new());
        while let Some((letter, length)) = first_letter(rest) {
            if is_word_letter(letter) {
                text.extend(letter.to_lowercase());
            } else if text.is_empty() {
                gap.push(letter);
            } else {
                break;
            }
            rest = &rest[length..];
        }
        (!text.is_empty()).then_some(Word { text, gap })
    })
}

/// The letter with which `text` begins and its length, however many times it has been escaped.
fn first_letter(text: &str) -> Option<(char, usize)> {
    let first = text.chars().next()?;
    let escaped = text.trim_start_matches('\\');
    let slashes = text.len() - escaped.len();
    let code = || u32::from_str_radix(escaped.strip_prefix('u')?.get(..4)?, 16).ok();
    Some(match (slashes, code()) {
        (0, _) => (first, first.len_utf8()),
        (_, Some(code)) => (char::from_u32(code).unwrap_or(' '), slashes + 5),
        _ => (' ', slashes + usize::from(escaped.starts_with(['n', 'r', 't']))),
    })
}
