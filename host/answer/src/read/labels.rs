//! Values that prose gives after a label, as in `Name: Bob` or `Verdict: not spam`.

use super::{
    claims::Claims,
    phrases,
    placement::{self, MARK},
    words::{SHORT_WORDS, is_fragment, is_name, length, words},
};
use crate::budget;

pub(super) const REPLIES: [&str; 4] = ["yes", "no", "true", "false"];

/// Whether `label` is a key or a conclusion, and `rest` is a value for it that the answer lacks.
pub(super) fn is_other(label: &str, rest: &str, claims: &Claims) -> bool {
    let rest = rest.split(['(', '（']).next().unwrap_or(rest);
    let rest = if placement::is_markup(rest.trim()) { "" } else { rest };
    let rest = rest.strip_suffix("```json").unwrap_or(rest);
    let (said, is_conclusion) = (words(rest), phrases::is_conclusion(label));
    let named = claims.field_in(&words(label));
    let Some(field) = named.or(is_conclusion.then_some(&claims.whole)) else { return false };
    let is_verdict = is_conclusion && field.has_boolean();
    if is_verdict && let Some(differs) = flag_differs(&said, claims) {
        return differs;
    }
    // "Ann Lee" and "6 apples" are values, and "Stated directly" is a remark.
    let tokens =
        rest.split_whitespace().map(|it| it.trim_matches(|it: char| !it.is_alphanumeric()));
    let tokens: Vec<_> = tokens.filter(|token| !token.is_empty()).collect();
    let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else { return false };
    let is_value = match is_fragment(rest) {
        _ if rest.contains(MARK) || open_label(rest).is_some() => false,
        is_short if rest.contains(char::is_numeric) => is_short,
        _ if said == ["none"] => is_conclusion,
        // A share may be put in other words: "Confidence: high".
        _ if !is_verdict && !field.has_text && field.has_share && first.len() > 1 => false,
        _ if is_conclusion && !rest.ends_with('.') && length(&said) <= SHORT_WORDS / 2 => true,
        true => tokens.len() == 1 || is_name(last),
        false => is_name(last) && (is_conclusion || is_name(first) && length(&said) <= SHORT_WORDS),
    };
    // "New York" is not "York", but "5 apples" is 5.
    let is_repeat = field.is_in(&said) && !tokens.iter().all(|token| is_name(token));
    is_value && !is_repeat && claims.is_new(&said)
}

/// Whether a verdict such as "not spam" differs from the boolean whose key it names, or as a rejection
/// from an answer without a `false`. None if it is neither.
fn flag_differs(said: &[String], claims: &Claims) -> Option<bool> {
    // These are options, and are compared as such.
    if said.first().is_some_and(|word| REPLIES.contains(&&**word)) && said.len() == 1 {
        return Some(false);
    }
    let last = said.last().filter(|_| length(said) <= SHORT_WORDS / 2)?;
    let is_negative = |text: &str| {
        text.split(' ').any(|it| it == "t" || phrases::has_phrase(it, &[phrases::Place::Negation]))
    };
    budget::spend(claims.fields.len());
    let flags = claims.fields.iter().filter(|(key, field)| {
        let name = key.rsplit(' ').next().unwrap_or(key);
        let ending = last.strip_prefix(name).or_else(|| name.strip_prefix(&**last));
        field.has_boolean() && matches!(ending, Some("" | "d" | "ed"))
    });
    let is_denied = is_negative(&said.join(" "));
    let differs = flags.map(|(key, field)| {
        !field.values.contains(if is_negative(key) == is_denied { "true" } else { "false" })
    });
    let is_rejection = || phrases::has_phrase(&said.join(" "), &[phrases::Place::Rejection]);
    differs.min().or_else(|| is_rejection().then(|| !claims.whole.values.contains("false")))
}

/// The label that is all of `line`, so that its value is on the next.
pub(super) fn open_label(line: &str) -> Option<&str> {
    let line = line.trim_matches(|letter: char| letter.is_whitespace() || "*_`".contains(letter));
    line.strip_suffix([':', '：']).or_else(|| line.strip_prefix('#'))
}
