//! Strings, from a format, a pattern or a length.

use fancy_regex::Expr;
use fastrand::Rng;
use regex_syntax::hir::{Class, HirKind};
use serde_json::Value;

use crate::prompt::shape::Shape;

const LONGEST: usize = 10_000;
const READABLE: &str =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.!@#$%&*+/:=? ";

pub(super) fn proposals(shape: &Shape<'_>, nth: usize) -> Vec<Value> {
    let (least, most) = (shape.least("minLength"), shape.most("maxLength"));
    if least > LONGEST {
        return Vec::new();
    }
    let texts = |keyword| shape.values(keyword).filter_map(Value::as_str);
    let mut strings: Vec<_> = texts("format").filter_map(|format| formatted(format, nth)).collect();
    strings.extend(
        texts("pattern").filter_map(|pattern| matching(pattern, least.max(3).min(most), nth)),
    );
    let plain = if nth == 0 { "text".to_owned() } else { format!("text {}", nth + 1) };
    strings.extend([plain, nth.to_string(), String::new()]);

    let padded = |text: String| {
        let missing = least.saturating_sub(text.chars().count());
        let fill = "x".repeat(missing);
        (missing > 0).then(|| format!("{fill}{text}")).into_iter().chain([text + &fill])
    };
    strings.into_iter().flat_map(padded).map(Value::from).collect()
}

fn formatted(format: &str, nth: usize) -> Option<String> {
    let n = nth + 1;
    let date = format!("{}-01-{:02}", 2025 + nth / 28, nth % 28 + 1);
    let time = format!("{:02}:{:02}:00Z", (12 + nth / 60) % 24, nth % 60);
    Some(match format {
        "date" => date,
        "time" => time,
        "date-time" => format!("{date}T{time}"),
        "duration" => format!("P{n}D"),
        "email" | "idn-email" => format!("user{n}@example.com"),
        "hostname" | "idn-hostname" => format!("host{n}.example.com"),
        "ipv4" => format!("192.0.2.{}", n % 256),
        "ipv6" => format!("2001:db8::{n:x}"),
        "uri" | "uri-reference" | "iri" | "iri-reference" | "uri-template" | "url" => {
            format!("https://example.com/{n}")
        }
        "uuid" => format!("00000000-0000-4000-8000-{n:012x}"),
        "json-pointer" => format!("/items/{nth}"),
        "relative-json-pointer" => format!("0/items/{nth}"),
        _ => return None,
    })
}

/// A string that the pattern may match, stretched toward `length`. Lookaround is left to chance:
/// the first try is plain, and later ones draw from the whole of each class.
pub(super) fn matching(pattern: &str, length: usize, nth: usize) -> Option<String> {
    let tree = Expr::parse_tree(pattern).ok()?;
    let write = |spare| {
        let mut writer = Writer {
            text: String::new(),
            spare,
            steps: 0,
            chance: (nth > 0).then(|| Rng::with_seed(nth as u64)),
        };
        writer.write(&tree.expr).map(|()| writer.text)
    };
    let shortest = write(0)?.chars().count();
    // A lookahead may ask for a length of its own.
    write(length.saturating_sub(shortest) + nth % 4 * (nth % 7))
}

struct Writer {
    text: String,
    /// How many characters repetitions may still add beyond their least.
    spare: usize,
    steps: usize,
    chance: Option<Rng>,
}

impl Writer {
    fn write(&mut self, expr: &Expr) -> Option<()> {
        self.steps += 1;
        if self.steps > 4 * LONGEST {
            return None;
        }
        match expr {
            Expr::Literal { val, .. } => self.text.push_str(val),
            Expr::Any { .. } => self.character(".")?,
            Expr::Delegate { inner, .. } => self.character(inner)?,
            Expr::Concat(parts) => parts.iter().try_for_each(|part| self.write(part))?,
            Expr::Alt(branches) => {
                let branch = self.pick(branches)?;
                self.write(branch)?;
            }
            Expr::Group(inner) => self.write(inner)?,
            Expr::Repeat { child, lo, hi, .. } => {
                (0..*lo).try_for_each(|_| self.write(child))?;
                for _ in *lo..*hi {
                    if self.spare == 0 {
                        break;
                    }
                    let (start, spare) = (self.text.len(), std::mem::take(&mut self.spare));
                    self.write(child)?;
                    self.spare = spare.saturating_sub(self.text[start..].chars().count().max(1));
                }
            }
            _ => {}
        }
        Some(())
    }

    /// One character of a class, and a readable one if it has any.
    fn character(&mut self, class: &str) -> Option<()> {
        let characters: Vec<char> = match regex_syntax::parse(class).ok()?.into_kind() {
            HirKind::Class(Class::Unicode(class)) => {
                let holds = |letter: &char| {
                    class.iter().any(|range| (range.start()..=range.end()).contains(letter))
                };
                let readable: Vec<_> = READABLE.chars().filter(holds).collect();
                if readable.is_empty() {
                    class
                        .iter()
                        .next()
                        .map(|range| (range.start()..=range.end()).take(64).collect())?
                } else {
                    readable
                }
            }
            HirKind::Literal(literal) => std::str::from_utf8(&literal.0).ok()?.chars().collect(),
            _ => return None,
        };
        let character = *self.pick(&characters)?;
        self.text.push(character);
        Some(())
    }

    fn pick<'a, T>(&mut self, options: &'a [T]) -> Option<&'a T> {
        match &mut self.chance {
            Some(chance) => chance.choice(options),
            None => options.first(),
        }
    }
}
