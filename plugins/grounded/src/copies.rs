//! The search for strings in the source text.

use std::{collections::BTreeSet, ops::Range};

use aho_corasick::{Input, automaton::Automaton, nfa::noncontiguous::NFA};

use crate::{Settings, chance::is_chance, edges, squeeze::Squeezed, text::normalized};

/// Those of `strings` that are in the normalized `text`. An empty one is not.
pub fn copies<'a>(
    strings: BTreeSet<&'a str>,
    text: &str,
    settings: &Settings,
) -> Result<BTreeSet<&'a str>, String> {
    let forms = Vec::from_iter(strings.into_iter().map(|string| (string, normalized(string))));
    let squeezed = forms.iter().map(|(string, form)| (*string, Squeezed::new(form)));
    let wanted = Vec::from_iter(squeezed.filter(|(_, it)| !it.text.is_empty()));
    if wanted.is_empty() {
        return Ok(BTreeSet::new());
    }
    // One pass over the source, however many strings there are.
    let source = Squeezed::new(text);
    let searcher =
        NFA::new(wanted.iter().map(|(_, it)| &it.text)).map_err(|error| error.to_string())?;
    let hits = searcher.try_find_overlapping_iter(Input::new(&source.text));
    let (mut is_found, mut found) = (vec![false; wanted.len()], BTreeSet::new());
    for hit in hits.map_err(|error| error.to_string())? {
        let index = hit.pattern().as_usize();
        let (string, squeezed) = &wanted[index];
        let is_whole = |place: Range<usize>| {
            !is_chance(string, text, place.clone())
                && !edges::is_part(text, place, settings.ignore_sign)
        };
        if !is_found[index]
            && (settings.whole_words == Some(false)
                || source.place(hit.range()).is_some_and(is_whole))
            && source.agrees_with(squeezed, hit.start())
        {
            is_found[index] = true;
            found.insert(*string);
            if found.len() == wanted.len() {
                break;
            }
        }
    }
    Ok(found)
}
