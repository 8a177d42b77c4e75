//! The values of `format`. In a request's own schema, each also takes what Pydantic or Zod would.

use std::{net::Ipv6Addr, sync::LazyLock};

use fancy_regex::Regex;
use jsonschema::{Draft, EmailOptions, Validator};
use serde_json::json;
use speedate::{Date, DateTime, Duration, MicrosecondsPrecisionOverflowBehavior, Time, TimeConfig};

use super::pattern;

type Check = fn(&str) -> bool;

/// Each format, and what the libraries accept for it.
const LIBRARIES: [(&str, Check); 11] = [
    ("date-time", |text| moment(text).is_some() || Date::parse_str_rfc3339(text).is_ok()),
    ("date", |text| moment(text).is_some_and(|moment| is_midnight(&moment.time))),
    ("time", |text| Time::parse_bytes_with_config(text.as_bytes(), &any_precision()).is_ok()),
    ("duration", is_duration),
    ("uuid", is_uuid),
    // Both follow the WHATWG's URL standard.
    ("uri", |text| url::Url::parse(text).is_ok()),
    ("email", is_email),
    ("idn-email", is_email),
    ("hostname", |text| text.is_ascii() && is_domain(text.strip_suffix('.').unwrap_or(text))),
    ("ipv6", is_ipv6_with_zone),
    ("regex", pattern::is_readable),
];

/// By the latest draft, since schemas that name an older one use formats that it does not know.
static SPECIFIED: LazyLock<[Validator; LIBRARIES.len()]> = LazyLock::new(|| {
    let options = jsonschema::options()
        .with_draft(Draft::Draft202012)
        .should_validate_formats(true)
        .with_email_options(EmailOptions::default().without_display_text());
    LIBRARIES.map(|(name, _)| options.build(&json!({ "format": name })).expect("a format compiles"))
});

/// The formats that the validator is not left to check by itself.
pub(super) fn checks(
    lenient: bool,
) -> impl Iterator<Item = (&'static str, impl Fn(&str) -> bool + Send + Sync)> {
    LIBRARIES.into_iter().zip(&*SPECIFIED).map(move |((name, libraries), specified)| {
        (name, move |text: &str| specified.is_valid(&text.into()) || lenient && libraries(text))
    })
}

/// A date with a time, as Pydantic's own parser reads it.
fn moment(text: &str) -> Option<DateTime> {
    // Pydantic takes any numeral for a Unix time, and so puts "2024" and "20240131" in 1970. Only the
    // seconds and milliseconds of our own era are one beyond doubt.
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    if matches!(digits, 10 | 13) {
        DateTime::parse_str(text)
    } else {
        DateTime::parse_bytes_rfc3339_with_config(text.as_bytes(), &any_precision())
    }
    .ok()
}

/// Pydantic drops the digits of a second that are past the sixth.
fn any_precision() -> TimeConfig {
    let behavior = MicrosecondsPrecisionOverflowBehavior::Truncate;
    TimeConfig::builder().microseconds_precision_overflow_behavior(behavior).build()
}

fn is_midnight(time: &Time) -> bool {
    time.total_seconds() == 0 && time.microsecond == 0
}

fn is_duration(text: &str) -> bool {
    // Zod 3 lets each part have a sign, and weeks stand among the others.
    static SIGNED: LazyLock<Regex> = LazyLock::new(|| {
        let parts = |units: &str| -> String {
            units.chars().map(|unit| format!("([-+]?[0-9]+([.,][0-9]+)?{unit})?")).collect()
        };
        Regex::new(&format!("^[-+]?P{}(T{})?$", parts("YMWD"), parts("HMS"))).expect("it compiles")
    });
    Duration::parse_str(text).is_ok()
        || !text.ends_with(['P', 'T']) && SIGNED.is_match(text).unwrap_or(false)
}

/// The other forms that Pydantic takes: bare digits, braces and a URN.
fn is_uuid(text: &str) -> bool {
    let has_groups = |text: &str, lengths: &[usize]| {
        text.split('-').map(str::len).eq(lengths.iter().copied())
            && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
    };
    let inner =
        text.strip_prefix("urn:uuid:").or_else(|| text.strip_prefix('{')?.strip_suffix('}'));
    has_groups(text, &[32]) || inner.is_some_and(|inner| has_groups(inner, &[8, 4, 4, 4, 12]))
}

/// An address in any script. Pydantic also takes one in angle brackets after a name.
fn is_email(text: &str) -> bool {
    let text = text.trim();
    let bracketed = text.strip_suffix('>').and_then(|rest| rest.rsplit_once('<'));
    // A second address before the brackets would be lost.
    let bracketed =
        bracketed.filter(|(name, _)| name.starts_with('"') || !name.contains(['@', '<']));
    let address = bracketed.map_or(text, |(_, address)| address.trim());
    let is_atom = |atom: &str| is_made_of(atom, "!#$%&'*+-/=?^_`{|}~");
    address
        .split_once('@')
        .is_some_and(|(local, domain)| local.split('.').all(is_atom) && is_domain(domain))
}

fn is_domain(text: &str) -> bool {
    text.split('.').all(|label| is_made_of(label, "-") && !label.starts_with('-'))
}

/// Whether `text` is not empty, and has no space, and no ASCII but letters, digits and `marks`.
fn is_made_of(text: &str, marks: &str) -> bool {
    let fits = |letter: char| match letter.is_ascii() {
        true => letter.is_ascii_alphanumeric() || marks.contains(letter),
        false => !letter.is_whitespace() && !letter.is_control(),
    };
    !text.is_empty() && text.chars().all(fits)
}

fn is_ipv6_with_zone(text: &str) -> bool {
    text.split_once('%').is_some_and(|(address, zone)| {
        address.parse::<Ipv6Addr>().is_ok() && !zone.is_empty() && !zone.contains(['%', '/'])
    })
}
