//! Whether the prose before a call that was written as text means that call to be run.
//!
//! An agent often says what went wrong and then what it will do about it. So a last sentence that
//! announces an action outweighs what would cast doubt on an answer.

use super::{
    aside, doubt,
    phrases::{self, Place::*, has_phrase},
    placement,
};

const OTHER_SPEAKERS: [&str; 7] =
    ["user", "human", "system", "tool", "tool_response", "observation", "inst"];

/// The part of `prose` that casts doubt on the call after it, as a message quotes it.
pub(crate) fn doubt_about_call(prose: &str) -> Option<String> {
    let sentence = last_sentence(prose);
    // A question waits for the user, and a call within a sentence is only spoken of.
    let is_open = sentence.trim_end_matches(['*', ')']).ends_with(['?', '？', '؟'])
        || prose.trim_end_matches(' ').ends_with(|it: char| it.is_alphanumeric() || it == ',');
    let as_for_an_answer = || {
        (prose.lines().find(|line| has_phrase(line, &[Anywhere])))
            .or_else(|| phrases::introduction(prose).lines().find(|it| has_phrase(it, &[Before])))
            .or_else(|| doubt::doubtful_label(prose))
    };
    (Some(sentence).filter(|_| is_open || has_phrase(sentence, &[Showing])))
        .or_else(|| withholding(prose))
        .or_else(|| aside::around(prose, "-->"))
        .or_else(|| other_speaker(prose))
        .or_else(|| if announces_action(sentence) { None } else { as_for_an_answer() })
        .map(placement::quote)
}

/// The line of `prose` which says that some call is not to be run.
pub(crate) fn withholding(prose: &str) -> Option<&str> {
    prose.lines().find(|line| has_phrase(line, &[Withheld]))
}

fn last_sentence(prose: &str) -> &str {
    let prose = prose.trim_end();
    let body = prose.trim_end_matches(|letter: char| !letter.is_alphanumeric());
    let stops = ["\n", ". ", "! ", "? ", "。", "！", "？"];
    let start = stops.iter().filter_map(|stop| Some(body.rfind(stop)? + stop.len())).max();
    &prose[start.unwrap_or(0)..]
}

fn announces_action(sentence: &str) -> bool {
    let clauses = sentence.split([',', ';', '，', '、', '—']);
    let mut rest = clauses.skip_while(|clause| !has_phrase(clause, &[Intent])).peekable();
    rest.peek().is_some() && !rest.any(|clause| has_phrase(clause, &[Anywhere]))
}

/// The start of a turn that the model has invented, such as `User:` or `<|im_start|>user`.
fn other_speaker(prose: &str) -> Option<&str> {
    prose.split(['\n', '<', '>', '|', '｜', '[', ']']).find(|part| {
        let name =
            part.split([':', '：']).next().unwrap_or(part).trim_matches(['*', '#', ' ', '\r']);
        OTHER_SPEAKERS.iter().any(|speaker| name.eq_ignore_ascii_case(speaker))
    })
}
