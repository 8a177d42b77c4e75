//! Code, markup and calls beside the answer. They hold data, so they are never prose.

use super::{
    placement::MARK,
    prose::{is_opener, is_quote},
};

/// Whether `prose`, of which `after` follows the answer, has any of them.
pub(super) fn is_in(prose: &str, after: &str) -> bool {
    let is_call_tag = |tag: &str| tag.contains('=') && !tag.starts_with("error");
    let before = &prose[..prose.len() - after.len()];
    // Most of a template's own tokens end the turn, and what follows them is no part of it.
    let opens = |tag: &str| !tag.starts_with(['/', '|']) || tag.starts_with("|begin");
    has_code(prose)
        || has_call(prose)
        || tags(prose).any(|(tag, _)| is_call_tag(tag))
        || tags(before).any(|(tag, _)| tag.starts_with('/') && tag.contains("call"))
        || tags(after).any(|(tag, text)| opens(tag) && is_text(text))
}

fn is_text(text: &str) -> bool {
    text.contains(char::is_alphanumeric) && !text.contains(MARK)
}

/// A fenced block that holds neither a value nor a template for one.
fn has_code(prose: &str) -> bool {
    let blocks = prose.matches("```").count() / 2;
    prose.split("```").skip(1).step_by(2).enumerate().any(|(index, block)| {
        let (language, body) = block.split_once('\n').unwrap_or(("", block));
        // A last, bare fence may close one that the request opened.
        let is_block = index < blocks || language.contains(char::is_alphabetic);
        is_block && is_text(body) && !block.contains(MARK) && !body.trim().starts_with(is_opener)
    })
}

/// Text such as `get_time(zone="CET")` or `search("shoes")`.
fn has_call(prose: &str) -> bool {
    let parts = || prose.split('(');
    parts().zip(parts().skip(1)).any(|(name, rest)| {
        let arguments = rest.split([')', '\n']).next().unwrap_or(rest);
        name.ends_with(|letter: char| letter.is_ascii_alphabetic())
            && (arguments.contains('=') || arguments.starts_with(is_quote))
    })
}

/// What is inside each tag, and the text from there to the next.
fn tags(prose: &str) -> impl Iterator<Item = (&str, &str)> {
    let tags = prose.split('<').skip(1).filter_map(|rest| rest.split_once('>'));
    tags.filter(|(tag, _)| {
        tag.starts_with(|letter: char| letter.is_alphabetic() || "/|｜".contains(letter))
            && !tag.contains(['\n', '@'])
            && !tag.contains("://")
    })
}
