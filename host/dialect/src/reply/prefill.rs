//! The start of the model's turn, where the app wrote it: whether a reply goes on from it, and how
//! an answer does.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use crate::{Kind, Reply, is_json};

const FENCE: &str = "```";

/// A prefill is a lead-in and then the start of the JSON. Either may be empty.
#[derive(Clone, Copy, Default)]
pub struct Prefill<'a> {
    all: &'a str,
    lead_in: &'a str,
    json: &'a str,
}

impl Reply {
    /// What the text at `place` lacks: the request's prefill, unless the provider repeated it, as
    /// Mistral does, or the model started over. It is certain only once the text has ended.
    pub fn prefill(&self, place: usize) -> Prefill<'_> {
        let prefill = Prefill::new(&self.request.ask().prefill);
        let Some(answer) = self.answers().get(place).filter(|it| it.kind == Kind::Text) else {
            return Prefill::default();
        };
        // After `[`, a text may begin with `[` either way.
        let starts_over = |start: &str| {
            !start.trim().is_empty()
                && after(start, &answer.text).is_some()
                && fits_better_alone(start, &answer.text)
        };
        match starts_over(prefill.all) || starts_over(prefill.json) {
            true => Prefill::default(),
            false => prefill,
        }
    }

    /// Whether the text at `place` closes a bracket that only the request's last message opened.
    pub fn closes_last_message(&self, place: usize) -> bool {
        self.request.ask().ends_in_json && closes_more(&self.answers()[place].text)
    }
}

impl<'a> Prefill<'a> {
    pub fn new(all: &'a str) -> Self {
        if all.is_empty() {
            return Self::default();
        }
        let is_all_json = is_unfinished(all) || fault(&[all, "0"].concat()).is_none();
        let start = if is_all_json { Some(0) } else { json_start(all) };
        let (lead_in, json) = all.split_at(start.unwrap_or(all.len()));
        Self { all, lead_in, json: json.trim_start() }
    }

    pub fn as_str(self) -> &'a str {
        self.all
    }

    /// Whether it stops inside JSON.
    pub(crate) fn is_open(self) -> bool {
        !self.json.is_empty() && is_unfinished(self.json)
    }

    /// Whether `said` opens an object, which may be the answer's root as well as a value inside it.
    pub fn may_be_restarted_by(self, said: &str) -> bool {
        !self.json.is_empty() && said.trim_start().starts_with('{')
    }

    /// The text to judge. The lead-in is the app's own, and is left out unless `said` depends on it.
    pub fn joined<'t>(self, said: &'t str) -> Cow<'t, str> {
        let ends_in_midst = self.json.is_empty() && !self.all.ends_with([':', '>', ' ', '\n']);
        let start = match self.opened() {
            Some((_, closer)) if closer == FENCE && !said.contains(FENCE) => self.json,
            Some((at, _)) => &self.all[at..],
            None if ends_in_midst => self.all,
            None => self.json,
        };
        if start.is_empty() { said.into() } else { [start, said].concat().into() }
    }

    /// What the app gets of a good `answer`, if that begins as the prefill does. Where `said` closed
    /// the prefill's fence or tag, so does this, because the app may look for that.
    pub fn rest(self, answer: &str, said: &str) -> Option<String> {
        if self.all.trim().is_empty() {
            return Some(answer.to_owned());
        }
        let rest = after(self.json, answer).filter(|rest| is_json(&[self.json, rest].concat()))?;
        let gap =
            if self.json.is_empty() { &said[..said.len() - said.trim_start().len()] } else { "" };
        let closed = self.opened().and_then(|(_, closer)| Some((said.rfind(&closer)?, closer)));
        Some(match closed {
            Some((_, closer)) if closer == FENCE => format!("{gap}{rest}\n{FENCE}"),
            Some((at, closer)) if self.json.is_empty() && said[at..].contains(['{', '[']) => {
                format!("{closer}\n{rest}")
            }
            Some((_, closer)) => format!("{gap}{rest}{closer}"),
            None => format!("{gap}{rest}"),
        })
    }

    /// The answer of which the app gets `rest`.
    pub fn answer(self, rest: &str) -> String {
        let closer = self.opened().map(|(_, closer)| closer).unwrap_or_default();
        let bare = rest.strip_suffix(&closer).or_else(|| rest.strip_prefix(&closer));
        [self.json, bare.unwrap_or(rest)].concat()
    }

    /// Where the lead-in opens a fence or a tag that it does not close, and what would close it.
    fn opened(self) -> Option<(usize, String)> {
        let tag = self.lead_in.match_indices('<').find_map(|(at, _)| {
            let (name, inside) = self.lead_in[at + 1..].split_once('>')?;
            let is_name = name.chars().all(|it| it.is_alphanumeric() || matches!(it, '_' | '-'));
            let closer = is_name.then(|| format!("</{name}>"))?;
            (!inside.contains(&closer)).then_some((at, closer))
        });
        let fence =
            self.lead_in.rfind(FENCE).filter(|_| self.lead_in.matches(FENCE).count() % 2 == 1);
        tag.or(fence.map(|at| (at, FENCE.into())))
    }
}

/// The reading that stays JSON longer counts. If both break at one slip, the brackets decide.
fn fits_better_alone(start: &str, said: &str) -> bool {
    let (alone, joined) = (fault(said), fault(&[start, said].concat()));
    alone < joined || alone == joined && !(alone.is_some() && closes_more(said))
}

fn closes_more(text: &str) -> bool {
    depths(text).any(|(_, depth)| depth < 0)
}

/// The first bracket that the lead-in does not close and go on from, as it does after `[1]`.
fn json_start(prefill: &str) -> Option<usize> {
    let mut from = 0;
    loop {
        let start = from + prefill[from..].find(['{', '['])?;
        let end = depths(&prefill[start..]).find(|(_, depth)| *depth == 0);
        match end.map(|(at, _)| start + at + 1) {
            Some(end) if !prefill[end..].trim().is_empty() => from = end,
            _ => return Some(start),
        }
    }
}

/// Where each bracket outside strings is, and how many are open after it.
fn depths(text: &str) -> impl Iterator<Item = (usize, isize)> {
    let (mut depth, mut in_string, mut is_escaped) = (0, false, false);
    text.bytes().enumerate().filter_map(move |(at, byte)| {
        in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        depth += match byte {
            b'{' | b'[' if !in_string => 1,
            b'}' | b']' if !in_string => -1,
            _ => return None,
        };
        Some((at, depth))
    })
}

/// What follows `start` in `text`, whatever white space either has outside strings.
fn after<'t>(start: &str, mut text: &'t str) -> Option<&'t str> {
    let (mut in_string, mut is_escaped) = (false, false);
    for letter in start.chars() {
        if !in_string && letter.is_whitespace() {
            continue;
        }
        text = if in_string { text } else { text.trim_start() }.strip_prefix(letter)?;
        in_string ^= letter == '"' && !is_escaped;
        is_escaped = letter == '\\' && !is_escaped;
    }
    Some(text)
}

fn is_unfinished(text: &str) -> bool {
    // An unfinished number is a fault of its own to the parser, until a digit follows.
    let ends_early =
        |text: &str| serde_json::from_str::<IgnoredAny>(text).is_err_and(|it| it.is_eof());
    ends_early(text) || ends_early(&[text, "0"].concat())
}

/// How many bytes follow the first fault. None if the text is JSON.
fn fault(text: &str) -> Option<usize> {
    let mut unread = text.as_bytes();
    serde_json::from_reader::<_, IgnoredAny>(&mut unread).err().map(|_| unread.len())
}
