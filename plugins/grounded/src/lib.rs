//! Finds values that the model made up: those that are nowhere in the text that it was given.

mod cells;
mod chance;
mod claim;
mod compounds;
mod convention;
mod copies;
mod dashes;
mod dates;
#[expect(dead_code, reason = "the file is the `range` plugin's, which uses all of it")]
mod decimal;
mod edges;
mod entities;
mod escapes;
mod feedback;
mod fractions;
mod json;
mod locale;
mod markup;
mod money;
mod numbers;
mod order;
mod periods;
mod scales;
mod sign;
mod source;
mod spaced;
mod squeeze;
mod symbol;
mod text;
mod times;
mod words;

use serde::Deserialize;
use shapegate_plugin::{Document, Findings, rule, source_text, violation};

use claim::Claim;
use source::Source;
use text::normalized;

rule!(include_str!("../describe.json"), evaluate);

/// How many faults get advice, which takes a pass over the source text for each.
const ADVISED_FAULTS: usize = 10;

#[derive(Deserialize)]
struct Settings {
    paths: Vec<String>,
    whole_words: Option<bool>,
    numbers: Option<bool>,
    #[serde(default)]
    ignore_sign: bool,
}

fn evaluate(answer: Document, settings: Settings) -> Findings {
    let mut claims = Vec::new();
    for pattern in &settings.paths {
        claim::gather(answer, "", pattern, &mut claims)?;
    }
    claims.retain(|claim| claim.is_string || settings.numbers != Some(false));
    if claims.is_empty() {
        return Ok(Vec::new());
    }
    let given = source_text();
    let unescaped = escapes::unescaped(&given);
    let written = normalized(&unescaped);
    let text = markup::rendered(&written);
    let source = Source::new(&text, &claims, settings.ignore_sign);

    // A value may be the text's, written another way. Failing that, a string may be a copy.
    let unsaid = source.unsaid(&claims);
    let strings = unsaid.iter().filter(|claim| claim.is_string).map(|claim| &*claim.text);
    let mut copies = copies::copies(strings.clone().collect(), &text, &settings)?;
    // A copy may mend a word that a line's end broke, and it may keep the text's markup or escapes.
    let mut search = |text: &str, may_be_there: fn(&str) -> bool| {
        let wanted = strings.clone().filter(|it| may_be_there(it) && !copies.contains(it));
        copies::copies(wanted.collect(), text, &settings).map(|found| copies.extend(found))
    };
    if let Some(unbroken) = dashes::unbroken(&text) {
        search(&unbroken, |_| true)?;
    }
    search(&written, |it| it.contains(markup::MARKS))?;
    if unescaped != given {
        search(&normalized(&given), |it| it.contains('\\'))?;
    }
    let invented = unsaid.into_iter().filter(|it| !(it.is_string && copies.contains(&*it.text)));

    let report = |(index, claim): (usize, &Claim)| {
        let mut message = feedback::complaint(claim);
        if index < ADVISED_FAULTS {
            message = format!("{message}: {}", feedback::advice(claim, &source));
        }
        violation(&claim.path, "ungrounded", message)
    };
    Ok(invented.enumerate().map(report).collect())
}
