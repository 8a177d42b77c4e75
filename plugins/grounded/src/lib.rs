//! Finds values that the model made up: those that are nowhere in the text that it was given.

mod claim;
mod dates;
#[expect(dead_code, reason = "the file is the `range` plugin's, which uses all of it")]
mod decimal;
mod feedback;
mod locale;
mod numbers;
mod sign;
mod source;
mod squeeze;
mod symbol;
mod text;
mod times;
mod words;

use serde::Deserialize;
use shapegate_plugin::{Document, Findings, rule, source_text, violation};

use claim::Claim;
use source::Source;
use squeeze::Squeezed;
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
    let text = source_text();
    let text = normalized(&text);
    let source = Source::new(&text, settings.ignore_sign);

    // A string may be copied letter for letter. Any value may be the text's, written another way.
    let squeeze =
        |claim: &Claim| claim.is_string.then(|| Squeezed::new(&normalized(&claim.text), &[]));
    let strings = Vec::from_iter(claims.iter().map(squeeze));
    let copied = source.occurring(strings.iter().flatten(), settings.whole_words != Some(false))?;
    let is_copied =
        |string: &Option<Squeezed>| string.as_ref().is_some_and(|it| copied.contains(it));
    let others = claims.iter().zip(&strings).filter(|(_, string)| !is_copied(string));
    let invented = source.unsaid(others.map(|(claim, _)| claim).collect());

    let report = |(index, claim): (usize, &Claim)| {
        let mut message = feedback::complaint(claim);
        if index < ADVISED_FAULTS {
            message = format!("{message}: {}", feedback::advice(claim, &source));
        }
        violation(&claim.path, "ungrounded", message)
    };
    Ok(invented.into_iter().enumerate().map(report).collect())
}
