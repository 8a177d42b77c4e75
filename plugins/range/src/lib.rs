//! Keeps the numbers at a path within bounds.

mod decimal;

use serde::Deserialize;
use serde_json::value::RawValue;
use shapegate_plugin::{Document, Findings, Stage, context, edit, rule, violation};

use decimal::Decimal;

rule!(include_str!("../describe.json"), evaluate);

#[derive(Deserialize)]
struct Settings {
    path: String,
    min: Option<Bound>,
    max: Option<Bound>,
    #[serde(default)]
    outside: Outside,
    #[serde(default)]
    percent: bool,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Outside {
    #[default]
    Reject,
    Clamp,
}

#[derive(Deserialize)]
#[serde(try_from = "Box<RawValue>")]
struct Bound {
    value: Decimal,
    written: Box<RawValue>,
}

impl TryFrom<Box<RawValue>> for Bound {
    type Error = &'static str;

    fn try_from(written: Box<RawValue>) -> Result<Self, Self::Error> {
        Ok(Self {
            value: Decimal::parse(written.get()).ok_or("a bound must be a number")?,
            written,
        })
    }
}

/// Settings whose bounds make sense.
#[derive(Deserialize)]
#[serde(try_from = "Settings")]
struct Range(Settings);

impl TryFrom<Settings> for Range {
    type Error = &'static str;

    fn try_from(settings: Settings) -> Result<Self, Self::Error> {
        match (&settings.min, &settings.max) {
            (None, None) => Err("give min, max or both"),
            (Some(min), Some(max)) if min.value > max.value => Err("min is greater than max"),
            _ => Ok(Self(settings)),
        }
    }
}

impl Settings {
    /// The bound that `number` is past.
    fn passed(&self, number: &Decimal) -> Option<&Bound> {
        let below = self.min.as_ref().filter(|min| *number < min.value);
        below.or(self.max.as_ref().filter(|max| *number > max.value))
    }

    /// What `value` is in hundredths, if it is a percentage.
    fn as_percent(&self, value: &RawValue) -> Option<Decimal> {
        let text = serde_json::from_str::<String>(value.get());
        if text.as_deref().is_ok_and(may_be_grouped) {
            return None;
        }
        let text = text.as_deref().map_or(value.get(), str::trim);
        let percent = match text.strip_suffix(['%', '％']) {
            Some(number) => Decimal::parse(number.trim_end())?,
            // Up to ten, it may as well be a score out of five or ten.
            None => Decimal::parse(text).filter(|number| {
                matches!(number.whole(), Some(11..=100)) && self.passed(number).is_some()
            })?,
        };
        Some(percent.hundredths())
    }

    fn expected(&self) -> String {
        match (&self.min, &self.max) {
            (Some(min), Some(max)) => format!("a number from {} to {}", min.written, max.written),
            (Some(min), None) => format!("a number of at least {}", min.written),
            (None, Some(max)) => format!("a number of at most {}", max.written),
            (None, None) => "a number".into(),
        }
    }
}

/// Whether the dot in `text` may group thousands, as it does in much of the world: `12.000`.
fn may_be_grouped(text: &str) -> bool {
    let digits = text.trim_matches(|character: char| !character.is_ascii_digit());
    digits
        .split_once('.')
        .is_some_and(|(first, group)| first.len() <= 3 && first != "0" && group.len() == 3)
}

fn evaluate(answer: Document, Range(range): Range) -> Findings {
    let mut findings = Vec::new();
    let mut stage = None;
    for (path, value) in answer.select(&range.path)? {
        let percent = range.percent.then(|| range.as_percent(value)).flatten();
        let number = percent.clone().or_else(|| Decimal::parse(value.get()));
        let passed = number.as_ref().and_then(|number| range.passed(number));
        let code = match (passed, percent) {
            (Some(bound), _) if range.outside == Outside::Clamp => {
                findings.push(edit(path, "clamped", &bound.written));
                continue;
            }
            (Some(_), _) => "out-of-range",
            (None, Some(percent)) => {
                findings.push(edit(path, "percent", RawValue::from_string(percent.to_string())?));
                continue;
            }
            // Whether it may be null is the schema's to say.
            (None, None) if number.is_some() || value.get() == "null" => continue,
            (None, None) => "not-a-number",
        };
        if *stage.get_or_insert_with(|| context().stage) == Stage::Check {
            findings.push(violation(
                path,
                code,
                format!("expected {}, got {value}", range.expected()),
            ));
        }
    }
    Ok(findings)
}
