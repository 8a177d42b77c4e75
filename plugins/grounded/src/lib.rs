//! Finds strings that the model made up: those that are nowhere in the text that it was given.

use std::collections::BTreeMap;

use aho_corasick::{Input, automaton::Automaton, nfa::noncontiguous::NFA};
use serde::Deserialize;
use shapegate_plugin::{Document, Findings, rule, source_text, violation};

rule!(include_str!("../describe.json"), evaluate);

#[derive(Deserialize)]
struct Settings {
    paths: Vec<String>,
    whole_words: Option<bool>,
}

fn evaluate(answer: Document, settings: Settings) -> Findings {
    let mut claims = Vec::new();
    for pattern in &settings.paths {
        gather(answer, "", pattern, &mut claims)?;
    }
    let squeezed: Vec<_> = claims.iter().map(|(_, text)| Squeezed::new(text).text).collect();
    let mut found: BTreeMap<&str, bool> =
        squeezed.iter().map(|text| (&**text, text.is_empty())).collect();
    let wanted: Vec<&str> = found.keys().copied().filter(|text| !text.is_empty()).collect();
    if wanted.is_empty() {
        return Ok(Vec::new());
    }

    // One pass over the source, however many strings there are.
    let source = Squeezed::new(&source_text());
    let searcher = NFA::new(&wanted).map_err(|error| error.to_string())?;
    for hit in searcher
        .try_find_overlapping_iter(Input::new(&source.text))
        .map_err(|error| error.to_string())?
    {
        if settings.whole_words == Some(false)
            || !(source.mid_word[hit.start()] || source.mid_word[hit.end()])
        {
            found.insert(wanted[hit.pattern().as_usize()], true);
        }
    }

    let invented =
        claims.into_iter().zip(&squeezed).filter(|(_, squeezed)| !found[squeezed.as_str()]);
    let report = |((path, text), _)| {
        let message = format!(
            "\"{text}\" is not in the text that you were given: copy it from there, never make it up"
        );
        violation(path, "ungrounded", message)
    };
    Ok(invented.map(report).collect())
}

/// Every string at or under `pattern`, with its path.
fn gather(
    document: Document,
    root: &str,
    pattern: &str,
    claims: &mut Vec<(String, String)>,
) -> serde_json::Result<()> {
    for (path, value) in document.select(pattern)? {
        let path = [root, &path].concat();
        match value.get().as_bytes()[0] {
            b'"' => claims.push((path, serde_json::from_str(value.get())?)),
            b'[' | b'{' => gather(value.into(), &path, "/*", claims)?,
            _ => {}
        }
    }
    Ok(())
}

/// A text in lower case and without spacing.
struct Squeezed {
    text: String,
    /// For each offset into `text`, whether a word of the original goes on across it.
    mid_word: Vec<bool>,
}

impl Squeezed {
    fn new(original: &str) -> Self {
        let (mut text, mut mid_word) =
            (String::with_capacity(original.len()), Vec::with_capacity(original.len() + 1));
        let mut previous = None;
        for character in original.chars() {
            let kind = word_kind(character);
            if !is_spacing(character) {
                mid_word.push(kind.is_some() && kind == previous);
                if character.is_ascii() {
                    text.push(character.to_ascii_lowercase());
                } else {
                    // By way of upper case, so that "ß" is "SS" and both small sigmas are one.
                    text.extend(character.to_uppercase().flat_map(char::to_lowercase));
                }
                mid_word.resize(text.len(), true);
            }
            previous = kind;
        }
        mid_word.push(false);
        Self { text, mid_word }
    }
}

/// White space, a soft hyphen or a zero-width space.
fn is_spacing(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{AD}' | '\u{200B}' | '\u{FEFF}')
}

#[derive(Clone, Copy, PartialEq)]
enum WordKind {
    Letters,
    Digits,
}

/// Scripts without letter case are left out: many put no spaces between words, or attach particles.
fn word_kind(character: char) -> Option<WordKind> {
    if character.is_ascii_digit() {
        Some(WordKind::Digits)
    } else {
        (character.is_lowercase() || character.is_uppercase()).then_some(WordKind::Letters)
    }
}
