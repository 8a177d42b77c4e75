//! Finds strings that the model made up: those that are nowhere in the text that it was given.

mod squeeze;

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
    let squeezed: Vec<_> = claims.iter().map(|(_, text)| Squeezed::new(text).text).collect();
    let found = occurring(&squeezed, settings.whole_words != Some(false))?;

    let invented = claims
        .into_iter()
        .zip(&squeezed)
        .filter(|(_, squeezed)| !found.contains(squeezed.as_str()));
    let report = |((path, text), _)| {
        let message = format!(
            "\"{text}\" is not in the text that you were given: copy it from there, never make it up"
        );
        violation(path, "ungrounded", message)
    };
    Ok(invented.map(report).collect())
}

/// Those of `texts` that are in the source text. An empty one is not.
fn occurring(texts: &[String], whole_words: bool) -> Result<BTreeSet<&str>, String> {
    let wanted: BTreeSet<&str> =
        texts.iter().map(String::as_str).filter(|text| !text.is_empty()).collect();
    if wanted.is_empty() {
        return Ok(wanted);
    }
    // One pass over the source, however many strings there are.
    let (wanted, source) = (Vec::from_iter(wanted), Squeezed::new(&source_text()));
    let searcher = NFA::new(&wanted).map_err(|error| error.to_string())?;
    let hits = searcher.try_find_overlapping_iter(Input::new(&source.text));
    let hits = hits.map_err(|error| error.to_string())?;
    let mut found = BTreeSet::new();
    for hit in hits {
        if !(whole_words && (source.mid_word[hit.start()] || source.mid_word[hit.end()])) {
            found.insert(wanted[hit.pattern().as_usize()]);
        }
    }
    Ok(found)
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
