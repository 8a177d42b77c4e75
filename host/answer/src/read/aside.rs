//! Marked blocks that hold something other than the answer, such as thoughts or a draft.
//!
//! They are known by their names alone. Their bounds are thus less sure than those of the tags in
//! [`REASONING`](super::REASONING), so they are not left out, but a value in one is never the answer.

use super::phrases::{Place, has_phrase, introduction};
use crate::{budget, markup::END_TOKENS};

const BRACKETS: [(&str, &str); 8] = [
    ("<", ">"),
    ("&lt;", "&gt;"),
    ("＜", "＞"),
    ("◁", "▷"),
    ("⟨", "⟩"),
    ("《", "》"),
    ("[", "]"),
    ("【", "】"),
];
const FENCES: [&str; 3] = ["```", "~~~", ":::"];
/// What comments a value out, strikes it out, quotes it, or makes it a remark or an instruction.
const ENCLOSURES: [(&str, &str); 9] = [
    ("<!--", "-->"),
    ("/*", "*/"),
    ("~~", "~~"),
    ("\"", "\""),
    ("“", "”"),
    ("«", "»"),
    ("「", "」"),
    ("(", ")"),
    ("[INST]", "[/INST]"),
];
const OTHER_ROLES: [&str; 5] = ["user", "system", "tool", "ipython", "observation"];
const OPENING_WORDS: [&str; 5] = ["begin", "start", "open", "prefix", "of"];
const CLOSING_WORDS: [&str; 4] = ["end", "stop", "close", "suffix"];

/// Anything longer is a sentence, and no name.
const NAME_WORDS: usize = 5;
const MARK_BYTES: usize = 120;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// `<plan>`, or a line such as `BEGIN PLAN`. It lasts until its name is closed.
    Tag,
    /// `[Plan]` or `<|im_start|>plan`. It lasts until the next mark of its style.
    Heading,
    Fence,
}

struct Mark<'a> {
    text: &'a str,
    form: Form,
    name: String,
    is_closing: bool,
    is_aside: bool,
}

/// A mark of the aside that holds the value between `before` and `after`.
pub(super) fn around<'a>(before: &'a str, after: &'a str) -> Option<&'a str> {
    // The chat template may have written the opening mark.
    let closing = || marks(after).find(|mark| mark.is_aside).filter(|mark| mark.is_closing);
    (left_open(before).or_else(|| Some(closing()?.text)))
        .or_else(|| enclosure(before, after))
        .or_else(|| other_speaker(before))
        .or_else(|| foreign_token(before))
        .or_else(|| end_of_turn(before))
}

/// A chat template's token right before a value, whose name does not say that this is the answer. It
/// may mark a call or another speaker.
fn foreign_token(before: &str) -> Option<&str> {
    let mut rest = introduction(before).trim_end();
    let marks: Vec<_> = marks(rest).collect();
    let mut touching = marks.iter().rev().map_while(|mark| {
        rest = rest.strip_suffix(mark.text.trim_end())?.trim_end();
        (!mark.is_closing).then_some(mark.text)
    });
    touching.find(|text| {
        text.contains(['|', '｜']) && !has_phrase(&words(text).join(" "), &[Place::Reply])
    })
}

fn enclosure(before: &str, after: &str) -> Option<&'static str> {
    let encloses = |(open, close): &(&str, &str)| {
        let is_open = match open == close {
            true => before.replace("~~~", "").matches(open).count() % 2 == 1,
            false => before.rsplit_once(open).is_some_and(|(_, rest)| !rest.contains(close)),
        };
        is_open && after.contains(close)
    };
    ENCLOSURES.into_iter().find(encloses).map(|(open, _)| open)
}

/// The token with which the model ended its turn in `before`. What follows, it has made up.
pub(super) fn end_of_turn(before: &str) -> Option<&'static str> {
    let before = before.trim_start();
    budget::spend(before.len() / 16);
    let ends_words = |token: &&str| before.find(token).is_some_and(|at| at > 0);
    END_TOKENS.into_iter().find(ends_words)
}

/// The role in the last header of a chat template, such as `<|im_start|>user`, unless it is the model's.
fn other_speaker(before: &str) -> Option<&str> {
    let tags = before.rsplit('<').filter_map(|rest| rest.split_once('>'));
    let mut names = tags.filter_map(|(tag, text)| match tag.contains("start") {
        true => text.split_whitespace().next(),
        false => tag.strip_prefix('|')?.strip_suffix('|'),
    });
    let is_other = |name: &&str| OTHER_ROLES.contains(name);
    names.find(|name| is_other(name) || matches!(*name, "assistant" | "model")).filter(is_other)
}

/// Whether `name` speaks of thinking, a draft or the like.
pub(super) fn is_name(name: &str) -> bool {
    has_phrase(&words(name).join(" "), &[Place::Aside])
}

fn left_open(prose: &str) -> Option<&str> {
    // gpt-oss, from a server that strips its tokens.
    let is_glued =
        |letter: char| letter == '\n' || letter.is_alphanumeric() && !letter.is_ascii_lowercase();
    if prose.trim_start().strip_prefix("analysis").is_some_and(|rest| rest.starts_with(is_glued)) {
        return prose.trim_start().lines().next();
    }
    let mut open: Vec<Mark<'_>> = Vec::new();
    for mark in marks(prose) {
        let Some(last) = open.last() else {
            open.extend((mark.is_aside && !mark.is_closing).then_some(mark));
            continue;
        };
        let ends = match last.form {
            Form::Tag => mark.is_closing && mark.name == last.name,
            Form::Heading => {
                mark.text.chars().next() == last.text.chars().next()
                    && (mark.is_closing || !mark.is_aside)
            }
            Form::Fence => mark.form == Form::Fence && mark.name.is_empty(),
        };
        if ends {
            open.pop();
        } else if last.form == Form::Fence && mark.form == Form::Fence {
            open.push(mark);
        }
    }
    open.first().map(|mark| mark.text)
}

fn marks(prose: &str) -> impl Iterator<Item = Mark<'_>> {
    prose.lines().flat_map(|line| {
        budget::spend(1 + line.len() / 4);
        let mut end = 0;
        let inline = line.char_indices().filter_map(move |(at, _)| {
            let rest = line.get(at..).filter(|_| at >= end)?;
            let rest = &rest[..rest.floor_char_boundary(MARK_BYTES)];
            let mark = fence(rest).or_else(|| tag(&line[..at], rest))?;
            end = at + mark.text.len();
            Some(mark)
        });
        let mut inline = inline.peekable();
        inline.peek().is_none().then(|| banner(line)).flatten().into_iter().chain(inline)
    })
}

fn fence(rest: &str) -> Option<Mark<'_>> {
    let fence = FENCES.iter().find(|fence| rest.starts_with(**fence))?;
    let label = rest.trim_start_matches(|letter| fence.contains(letter));
    let length = rest.len() - label.len() + label.find(['`', '<']).unwrap_or(label.len());
    Some(Mark::new(&rest[..length], &rest[..length], Form::Fence))
}

/// The tag at the start of `rest`, which follows `before` in its line.
fn tag<'a>(before: &str, rest: &'a str) -> Option<Mark<'a>> {
    let (open, close) = BRACKETS.iter().find(|(open, _)| rest.starts_with(open))?;
    budget::spend(8);
    let comment = || Some((rest.strip_prefix("<!--")?, ""));
    let (inside, after) = rest[open.len()..].split_once(close).or_else(comment)?;
    let text = &rest[..rest.len() - after.len()];
    if inside.starts_with(' ') && !inside.ends_with(' ') || inside.contains(open) {
        return None;
    }
    if matches!(*open, "[" | "【" | "《") {
        // Within a sentence, brackets hold a remark or a link.
        let mark = Mark::new(text, inside, Form::Heading);
        let is_apart =
            || !before.chars().rev().any(char::is_alphanumeric) && !after.starts_with('(');
        let is_token = mark.is_aside && !inside.contains(char::is_lowercase);
        return (!mark.name.is_empty() && (is_apart() || is_token || mark.is_closing))
            .then_some(mark);
    }
    let element = inside.split(' ').next().filter(|_| inside.contains('=')).unwrap_or(inside);
    let mut mark = Mark::new(text, element, Form::Tag);
    mark.is_aside &= !inside.ends_with('/');
    if mark.is_aside || mark.is_closing {
        return Some(mark);
    }
    // The name may follow the tag, as a title or a role.
    if mark.name == "summary" && after.split_once("</").is_some_and(|(title, _)| is_name(title)) {
        return Some(Mark { name: "details".into(), is_aside: true, ..mark });
    }
    let (title, next) = after.split_at(after.find('<').unwrap_or(after.len()));
    let role = Mark::new(rest, title, Form::Heading);
    let is_role = role.is_aside && !title.starts_with(' ') && !next.starts_with("</");
    Some(if is_role { role } else { mark })
}

/// A line such as `=== Plan ===`, `{plan}`, `\begin{plan}` or `END_OF_PLAN`.
fn banner(line: &str) -> Option<Mark<'_>> {
    let is_ruled = ["--", "==", "\\begin", "\\end"].iter().any(|rule| line.starts_with(rule))
        || line.starts_with('{') && line.ends_with('}') && !line.contains([':', ',']);
    if line.len() > MARK_BYTES || !is_ruled && line.contains(char::is_lowercase) {
        return None;
    }
    let mark = Mark::new(line, line, Form::Tag);
    if mark.is_closing || words(line).iter().any(|word| matches!(&**word, "begin" | "start")) {
        return Some(mark);
    }
    is_ruled.then_some(Mark { form: Form::Heading, ..mark })
}

impl<'a> Mark<'a> {
    fn new(text: &'a str, label: &str, form: Form) -> Self {
        let mut words = words(label);
        let is_closing_word = |word: &String| CLOSING_WORDS.contains(&&**word);
        let lead = label.split(char::is_alphanumeric).next().unwrap_or(label);
        let is_closing = lead.contains(['/', '／'])
            || [words.first(), words.last()].into_iter().flatten().any(is_closing_word);
        words.retain(|word| !OPENING_WORDS.iter().chain(&CLOSING_WORDS).any(|it| it == word));
        let is_aside = label.split_whitespace().count() <= NAME_WORDS && is_name(label);
        Self { text, form, name: words.concat(), is_closing, is_aside }
    }
}

/// The words of a name in any style, in lower case.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for letter in name.chars() {
        spaced.extend((previous.is_lowercase() && letter.is_uppercase()).then_some(' '));
        spaced.extend(letter.to_lowercase());
        previous = letter;
    }
    let words = spaced.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}
