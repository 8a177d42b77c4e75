//! Lines after the answer that add to it, pick from it or go on with its sentence.

use std::{collections::HashSet, ops::Deref};

use super::{
    claims::Claims,
    labels::{is_other, open_label},
    loose, phrases,
    placement::MARK,
    words::{QUOTES, SHORT_WORDS, is_fragment, is_name, is_number, length, terms, words},
};

/// A larger number is rather a year or a code.
const MOST_COUNTED: usize = 1000;

const COMMAS: [char; 3] = [',', '，', '、'];

/// Whether `line` adds items to the answer, as `Also: login` does to `["bug"]`.
fn extends(line: &str, claims: &impl Deref<Target = Claims>) -> bool {
    let Some((label, rest)) = loose::split_label(line).or_else(|| line.split_once(QUOTES)) else {
        return false;
    };
    let items = || rest.split(COMMAS);
    items().all(is_fragment)
        && is_fragment(label)
        && phrases::has_phrase(label, &[phrases::Place::Addition])
        && (line.contains(QUOTES) || !claims.lists.is_empty())
        && items().map(words).any(|item| item != ["none"] && claims.is_new(&item))
}

/// The line of `prose` that gives one of the answer's lists again, after a label or in bullets, with
/// other items or in another order.
pub(super) fn other_list<'a>(
    prose: &'a str,
    claims: &impl Deref<Target = Claims>,
) -> Option<&'a str> {
    let lines: Vec<_> = prose.lines().map(str::trim).collect();
    let is_bullet = |line: &str| loose::unbulleted(line) != line;
    let bullets = lines.chunk_by(|one, next| is_bullet(one) && is_bullet(next));
    let bullets = bullets.filter(|run| run.len() > 1);
    let bullets = bullets.map(|run| (run[0], run.iter().map(|it| loose::unbulleted(it)).collect()));
    let labelled = lines.iter().filter_map(|line| {
        let (_, rest) = loose::split_label(line).or_else(|| line.split_once(" are "))?;
        Some((*line, rest.split(COMMAS).flat_map(|part| part.split(" and ")).collect()))
    });
    let mut lists = bullets.chain(labelled);
    lists.find(|(_, items): &(_, Vec<_>)| is_other_list(items, claims)).map(|(line, _)| line)
}

fn is_other_list(items: &[&str], claims: &impl Deref<Target = Claims>) -> bool {
    let items: Vec<_> = items.iter().map(|item| words(item)).filter(|it| !it.is_empty()).collect();
    if items.iter().any(|item| length(item) > SHORT_WORDS / 2) {
        return false;
    }
    let items: Vec<_> = items.iter().map(|item| vec![item.join(" ")]).collect();
    // One item makes a list only where the answer is nothing else.
    let is_list = items.len() > 1 || items.len() == 1 && claims.fields.keys().eq([""]);
    is_list
        && items.iter().any(|item| claims.items.contains(item))
        && !claims.lists.contains(&items)
}

/// The line that presents the answer, if it ends by counting several of something: "I found 3 people:".
pub(super) fn counting_line(before: &str) -> Option<&str> {
    let line = before.lines().rfind(|line| !line.trim().is_empty() && !line.contains("```"))?;
    let said = words(open_label(line)?.rsplit(COMMAS).next()?);
    let at = said.iter().position(|word| is_number(word))?;
    let is_count = !said[at + 1..].iter().any(|word| is_number(word))
        && (2..SHORT_WORDS).contains(&(said.len() - at))
        && said[at].parse().is_ok_and(|count: usize| (2..MOST_COUNTED).contains(&count));
    is_count.then_some(line)
}

/// The line right below the answer, if it goes on in lower case behind emphasis or punctuation. A label,
/// a bullet or a word of the answer begins an explanation instead.
pub(super) fn continuation<'a>(
    after: &'a str,
    claims: &impl Deref<Target = Claims>,
) -> Option<&'a str> {
    let (end, below) = after.split_once('\n')?;
    let line = below.lines().next()?.trim();
    let text = line.trim_start_matches(|it| "*_`>(—– ".contains(it) || QUOTES.contains(&it));
    let goes_on = end.trim().is_empty()
        && text.starts_with(char::is_lowercase)
        && !["```", "* "].iter().any(|mark| line.starts_with(mark))
        && loose::split_label(text).is_none()
        && words(text).get(..1).is_some_and(|first| claims.is_new(first));
    goes_on.then_some(line)
}

/// The conclusion in `prose` that picks some items out of a list.
pub(super) fn narrowing<'a>(prose: &'a str, claims: &Claims) -> Option<&'a str> {
    let said: HashSet<_> = prose.lines().flat_map(|line| terms(&words(line))).collect();
    let is_left_out =
        |item: &Vec<String>| !item.is_empty() && !item.iter().any(|it| said.contains(it));
    let narrowed = claims.lists.iter().filter(|items| items.iter().any(is_left_out));
    let picked: HashSet<_> = narrowed.flatten().flatten().collect();
    prose.lines().find(|line| {
        phrases::is_conclusion(line) && terms(&words(line)).iter().any(|it| picked.contains(it))
    })
}

/// The line of `prose`, which follows the answer, that is a new value by itself.
pub(super) fn new_value<'a>(
    prose: &'a str,
    claims: &impl Deref<Target = Claims>,
) -> Option<&'a str> {
    let lines = prose.lines().map(str::trim).filter(|line| !line.starts_with("```"));
    let lines: Vec<_> = lines.filter(|line| line.contains(char::is_alphanumeric)).collect();
    let first = lines.first().filter(|line| {
        let text = loose::unbulleted(line).trim_matches(|it: char| "#*_ ".contains(it));
        let is_word = |part: &str| is_fragment(part) && !part.trim().contains(' ');
        // "Done." is a courtesy, and "**Notes**" is a heading.
        let is_talk = !text.starts_with(char::is_lowercase)
            && match text.ends_with(['.', '!', '。', '！']) {
                true => phrases::has_phrase(text, &[phrases::Place::Courtesy]),
                false => {
                    text.ends_with(['?', '？']) || lines.len() > 1 && !line.starts_with(['-', '+'])
                }
            };
        (text.split(COMMAS).all(is_word) || is_fragment(text) && text.split(' ').all(is_name))
            && !is_talk
            && !text.contains([':', '：', '<', '[', MARK])
            && claims.is_new(&words(text))
    });
    let is_item = |line: &&&str| {
        let is_alone = line.starts_with('`') && line.ends_with('`');
        line.contains('`')
            && (is_alone || length(&words(line)) <= SHORT_WORDS && claims.fields.keys().eq([""]))
            && line.split('`').skip(1).step_by(2).any(|item| claims.is_new(&words(item)))
    };
    let below_label = lines.array_windows().find(|[above, line]| {
        let heading = || Some(*above).filter(|it| is_fragment(it) && phrases::is_conclusion(it));
        (open_label(above).or_else(heading))
            .is_some_and(|label| open_label(line).is_none() && is_other(label, line, claims))
    });
    (first.or_else(|| lines.iter().find(is_item)))
        .or(below_label.map(|[_, line]| line))
        .or_else(|| lines.iter().find(|line| extends(line, claims)))
        .copied()
}
