//! Finds strings that the model made up: those that are nowhere in the text that it was given.

mod squeeze;
mod symbol;

use std::collections::BTreeSet;

use aho_corasick::{Input, automaton::Automaton, nfa::noncontiguous::NFA};
use serde::Deserialize;
use shapegate_plugin::{Document, Findings, rule, source_text, violation};

use squeeze::Squeezed;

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
    let squeezed: Vec<_> = claims.iter().map(|(_, text)| Squeezed::new(text)).collect();
    let found = occurring(&squeezed, settings.whole_words != Some(false))?;

    let invented =
        claims.into_iter().zip(&squeezed).filter(|(_, squeezed)| !found.contains(squeezed));
    let report = |((path, text), _)| {
        let message = format!(
            "\"{text}\" is not in the text that you were given: copy it from there, never make it up"
        );
        violation(path, "ungrounded", message)
    };
    Ok(invented.map(report).collect())
}

/// Those of `texts` that are in the source text. An empty one is not.
fn occurring(texts: &[Squeezed], whole_words: bool) -> Result<BTreeSet<&Squeezed>, String> {
    let wanted: BTreeSet<_> = texts.iter().filter(|it| !it.text.is_empty()).collect();
    if wanted.is_empty() {
        return Ok(wanted);
    }
    // One pass over the source, however many strings there are.
    let (wanted, source) = (Vec::from_iter(wanted), Squeezed::new(&source_text()));
    let searcher = NFA::new(wanted.iter().map(|it| &it.text)).map_err(|error| error.to_string())?;
    let hits = searcher.try_find_overlapping_iter(Input::new(&source.text));
    let hits = hits.map_err(|error| error.to_string())?;
    let mut is_found = vec![false; wanted.len()];
    for hit in hits {
        let index = hit.pattern().as_usize();
        let is_part = whole_words && (source.mid_word[hit.start()] || source.mid_word[hit.end()]);
        is_found[index] =
            is_found[index] || !is_part && source.has_symbols_of(wanted[index], hit.start());
    }
    Ok(wanted
        .into_iter()
        .zip(is_found)
        .filter_map(|(it, is_found)| is_found.then_some(it))
        .collect())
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
