//! What a template leaves in a call's name and values when a server parses it badly.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::Value;

use super::cursor::END_TOKENS;
use crate::{Violation, json};

/// The tokens of call markup that no ordinary text, XML or code has.
const TOKENS: [&str; 33] = [
    "<tool_call>",
    "</tool_call>",
    "<function=",
    "<parameter=",
    "<arg_key>",
    "</arg_key>",
    "<arg_value>",
    "</arg_value>",
    "[TOOL_CALLS]",
    "<|python_tag|>",
    "<｜tool▁calls▁begin｜>",
    "<｜tool▁calls▁end｜>",
    "<｜tool▁call▁begin｜>",
    "<｜tool▁call▁end｜>",
    "<｜tool▁sep｜>",
    "<｜DSML｜",
    "</｜DSML｜",
    "<|tool_calls_section_begin|>",
    "<|tool_calls_section_end|>",
    "<|tool_call_begin|>",
    "<|tool_call_argument_begin|>",
    "<|tool_call_end|>",
    "<|open|>",
    "<|close|>",
    "<|sep|>",
    "<|tool_call>",
    "<tool_call|>",
    "<|\"|>",
    "<|start|>",
    "<|channel|>",
    "<|constrain|>",
    "<|message|>",
    "<|end|>",
];

/// The tokens that ordinary text has too.
const COMMON_TOKENS: [&str; 5] = ["</function>", "</parameter>", "[ARGS]", "</s>", "[EOS]"];

/// The words that templates put beside a tool's name.
const NAME_WORDS: [&str; 8] =
    ["assistant", "to", "commentary", "analysis", "json", "call", "function", "functions"];

pub(super) fn tokens() -> impl Iterator<Item = &'static str> {
    TOKENS.into_iter().chain(END_TOKENS).chain(COMMON_TOKENS)
}

static TELLING: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let telling = tokens().filter(|token| !COMMON_TOKENS.contains(token));
    let built = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(telling);
    built.expect("the tokens are few")
});

pub(super) fn begins_with_token(text: &str) -> bool {
    TOKENS.iter().any(|token| text.starts_with(token))
}

/// Kimi numbers its calls, as in `find:0`.
pub(super) fn without_index(name: &str) -> &str {
    let is_index = |index: &str| index.bytes().all(|byte| byte.is_ascii_digit());
    name.rsplit_once(':').filter(|(_, index)| is_index(index)).map_or(name, |(name, _)| name)
}

/// The one name in `names` that `written` is, apart from a template's debris and letter case.
pub fn mend_name<'a>(written: &str, names: &'a [String]) -> Option<&'a str> {
    if let Some(found) = look_up(written, names) {
        return found;
    }
    let cleaned = tokens().fold(written.to_owned(), |text, token| text.replace(token, " "));
    let parts = |letter: char| letter.is_whitespace() || "<>|[]{}()\"'`=:".contains(letter);
    let words = without_index(cleaned.trim()).split(parts).filter(|word| !word.is_empty());
    let mut telling =
        words.filter(|word| !NAME_WORDS.contains(word) || names.iter().any(|name| name == word));
    let word = telling.next().filter(|_| telling.next().is_none())?;
    let unprefixed = word.strip_prefix("functions.").unwrap_or(word);
    // A server that strips tokens joins the channel to the name.
    let readings = [word, unprefixed, unprefixed.strip_suffix("commentary").unwrap_or(unprefixed)];
    readings.into_iter().find_map(|reading| look_up(reading, names))?
}

/// None if no name fits, and Some(None) if several do.
fn look_up<'a>(word: &str, names: &'a [String]) -> Option<Option<&'a str>> {
    if let Some(exact) = names.iter().find(|name| *name == word) {
        return Some(Some(exact));
    }
    let word = word.to_lowercase();
    let mut alike = names.iter().filter(|name| name.to_lowercase() == word);
    let first = alike.next()?;
    Some(alike.all(|other| other == first).then_some(first))
}

/// A violation for each token of markup in each string of `arguments`, with that token.
pub fn markup_in_values(arguments: &str) -> Vec<(Violation, String)> {
    let mut found = Vec::new();
    let may_have_markup = ["<", "\\u003", "[TOOL_CALLS]"].iter().any(|s| arguments.contains(s));
    if may_have_markup && let Ok(value) = serde_json::from_str(arguments) {
        search(&value, &mut Vec::new(), &mut found);
    }
    found
}

fn search(value: &Value, keys: &mut Vec<String>, found: &mut Vec<(Violation, String)>) {
    let mut enter = |key: String, child| {
        keys.push(key);
        search(child, keys, found);
        keys.pop();
    };
    match value {
        Value::Object(members) => members.iter().for_each(|(key, child)| enter(key.clone(), child)),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, child)| enter(index.to_string(), child))
        }
        Value::String(text) => {
            for token in markup_in(text, keys.last().map_or("", String::as_str)) {
                let path = keys.iter().fold(String::new(), |path, key| json::join(&path, key));
                let message = format!(
                    "expected only the value, got the call's own markup {token} in it; \
                     give each argument by itself"
                );
                found.push((Violation::new(path, "markup-in-value", message), token.into()));
            }
        }
        _ => {}
    }
}

fn markup_in<'a>(text: &'a str, key: &str) -> Vec<&'a str> {
    let mut tokens = Vec::from_iter(stray_parameter_tag(text, key));
    for found in TELLING.find_iter(text) {
        // Code and docs that speak of a token put it in quotes.
        let is_quoted = ['"', '\'', '`'].into_iter().any(|quote| {
            text[..found.start()].ends_with(quote) && text[found.end()..].starts_with(quote)
        });
        let token = &text[found.range()];
        // A prompt in a file has the tokens that end a turn, and goes on after them.
        let is_in_prompt =
            END_TOKENS.contains(&token) && !text[found.end()..].trim_ascii_start().is_empty();
        if !is_quoted && !is_in_prompt && !tokens.contains(&token) {
            tokens.push(token);
        }
    }
    tokens
}

/// XML may have `parameter` elements of its own. A value has run past its end only if its first
/// such tag closes what it never opened, or comes just after a tag that closes the value's own key.
fn stray_parameter_tag(text: &str, key: &str) -> Option<&'static str> {
    const OPENING: &str = "<parameter name=";
    let (before, after) = text.split_at(text.find("<parameter").unwrap_or(text.len()));
    if let Some((value, rest)) = before.split_once("</parameter>") {
        let rest = rest.trim_ascii();
        let goes_on_as_call = ["</function>", "</invoke>"].iter().any(|tag| rest.starts_with(tag));
        // A piece of an XML file has more closing tags than this one.
        return ((rest.is_empty() || goes_on_as_call) && !value.contains("</"))
            .then_some("</parameter>");
    }
    let value = before.trim_ascii_end().strip_suffix('>')?.strip_suffix(key)?.strip_suffix("</")?;
    (after.starts_with(OPENING) && !value.contains(&format!("<{key}"))).then_some(OPENING)
}
