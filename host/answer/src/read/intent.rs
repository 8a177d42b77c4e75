//! Whether the prose before a call that was written as text means that call to be run.
//!
//! A server's own parser would run it, so only strong evidence about this very call counts. An agent
//! talks of drafts, stubs and errors all day, and none of that casts doubt.

use super::{
    aside,
    phrases::{Place::*, has_phrase, introduction},
    placement,
};

const SENTENCE_ENDS: [&str; 7] = ["\n", ". ", "! ", "? ", "。", "！", "？"];

/// With these, chat templates begin the user's turn or a tool's result.
const TURN_TOKENS: [&str; 16] = [
    "<|im_start|>user",
    "<|im_user|>",
    "<|user|>",
    "<｜User｜>",
    "<|start|>user",
    "<|start_header_id|>user",
    "<start_of_turn>user",
    "[INST]",
    "<tool_response>",
    "<|tool_response>",
    "<tool_result>",
    "[TOOL_RESULTS]",
    "<｜tool▁output▁begin｜>",
    "<|observation|>",
    "<|start|>functions.",
    "<|start_header_id|>ipython",
];

/// The labels of two lines that make a dialogue, in their order.
const DIALOGUES: [(&str, &str); 3] =
    [("user", "assistant"), ("human", "assistant"), ("action", "observation")];

/// The part of `prose` that casts doubt on the call after it, as a message quotes it. With
/// `is_insisted`, the model was told that this call was not run, and has written it again.
pub(crate) fn doubt_about_call(prose: &str, is_insisted: bool) -> Option<String> {
    let prose = without_code(prose);
    let (rest, sentence) = (after_last_action(introduction(&prose)), last_sentence(&prose));
    let runs_on =
        rest.trim_end_matches(' ').ends_with(|it: char| it.is_alphanumeric() || it == ',');
    let lesser_doubt = || {
        (rest.lines().find(|line| has_question(line)))
            .or_else(|| rest.lines().find(|line| has_phrase(line, &[Reluctant])))
            .or_else(|| (runs_on || has_phrase(sentence, &[Showing])).then_some(sentence))
            .or_else(|| invented_turn(&prose))
            .or_else(|| aside::around(&prose, "-->"))
    };
    let refusal = rest.lines().find(|line| has_phrase(line, &[Withheld]));
    refusal.or_else(|| (!is_insisted).then(lesser_doubt)?).map(placement::quote)
}

/// Whether `prose` declines to act or waits for leave to, and announces no action after that.
pub(crate) fn withholds(prose: &str) -> bool {
    after_last_action(prose).lines().any(|line| has_phrase(line, &[Withheld, Reluctant]))
}

fn without_code(prose: &str) -> String {
    Vec::from_iter(prose.split('`').step_by(2)).join("…")
}

fn last_sentence(prose: &str) -> &str {
    let prose = prose.trim_end();
    let body = prose.trim_end_matches(|letter: char| !letter.is_alphanumeric());
    let start = SENTENCE_ENDS.iter().filter_map(|end| Some(body.rfind(end)? + end.len())).max();
    &prose[start.unwrap_or(0)..]
}

/// What follows the last clause that announces an action. Such a clause outweighs what came before.
fn after_last_action(prose: &str) -> &str {
    let (mut start, mut rest) = (0, prose);
    let ends = prose.char_indices().filter_map(|(at, letter)| {
        let ends = ",;，、—".contains(letter)
            || SENTENCE_ENDS.iter().any(|end| prose[at..].starts_with(end));
        ends.then_some(at + letter.len_utf8())
    });
    for end in ends.chain([prose.len()]) {
        let clause = &prose[std::mem::replace(&mut start, end)..end];
        if has_phrase(clause, &[Intent])
            && !has_phrase(clause, &[Withheld, Showing, Talk])
            && !has_question(clause)
        {
            rest = &prose[end..];
        }
    }
    rest
}

/// A mark that a letter follows at once is part of a URL or the like.
fn has_question(text: &str) -> bool {
    text.contains(['？', '؟'])
        || text.split('?').skip(1).any(|after| !after.starts_with(char::is_alphanumeric))
}

fn invented_turn(prose: &str) -> Option<&str> {
    let is_of = |line: &str, speaker: &str| {
        let label = line.split_once([':', '：']).map_or("", |(label, _)| label);
        label.trim_matches(['*', '#', ' ']).eq_ignore_ascii_case(speaker)
    };
    TURN_TOKENS.into_iter().find(|token| prose.contains(token)).or_else(|| {
        DIALOGUES.into_iter().find_map(|(first, second)| {
            let mut lines = prose.lines();
            lines.find(|line| is_of(line, first)).filter(|_| lines.any(|line| is_of(line, second)))
        })
    })
}
