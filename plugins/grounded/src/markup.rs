//! A text as its reader sees it: without the Markdown, HTML and TeX that may split a value.

use crate::text::{is_digit, is_minus};

/// The characters that markup begins with, but for the "$" that amounts have too.
pub const MARKS: [char; 8] = ['*', '_', '`', '[', '<', '\\', '{', '^'];

/// The most bytes from the start of some markup to its end.
const REACH: usize = 256;

/// The elements that style a part of a line. Any other, such as a cell, parts what is around it.
#[rustfmt::skip]
const INLINE_TAGS: [&str; 22] = [
    "a", "abbr", "b", "bdi", "big", "code", "data", "em", "font", "i", "ins", "ix:nonfraction",
    "mark", "nobr", "small", "span", "strong", "sub", "sup", "tt", "u", "wbr",
];
const TEX_STYLES: [&str; 8] = ["bm", "bold", "boxed", "emph", "math", "mbox", "num", "text"];
#[rustfmt::skip]
const TEX_SYMBOLS: [(&str, &str); 9] = [
    ("approx", "≈"), ("cdot", "·"), ("left", ""), ("mu", "μ"), ("pm", "±"), ("right", ""),
    ("sim", "~"), ("textminus", "−"), ("times", "×"),
];
const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
const LOWERED: [char; 10] = ['₀', '₁', '₂', '₃', '₄', '₅', '₆', '₇', '₈', '₉'];

/// `text` is normalized. Attributes and links' addresses move to the end, where they are still found.
pub fn rendered(text: &str) -> String {
    let mut page = Page::default();
    page.render(text);
    page.text + &page.asides
}

#[derive(Default)]
struct Page {
    text: String,
    asides: String,
    /// Whether a style has ended, and whether one has begun, since the last character.
    has_closed: bool,
    has_opened: bool,
}

impl Page {
    fn render(&mut self, mut rest: &str) {
        let is_mark = |byte: u8| byte == b'$' || MARKS.contains(&byte.into());
        while let Some(at) = rest.bytes().position(is_mark) {
            self.write(&rest[..at]);
            rest = &rest[at..];
            let near = &rest[..rest.floor_char_boundary(REACH)];
            let after = match near.as_bytes()[0] {
                b'<' => self.script(near).or_else(|| self.tag(near)),
                b'^' => self.script(near),
                b'[' => self.link(near),
                b'\\' => self.command(&near[1..]),
                b'$' => self.formula(near),
                b'{' => group(near).filter(|it| matches!(it.0, "," | "." | "-")).map(|it| {
                    self.write(it.0);
                    it.1
                }),
                _ => self.emphasis(near).or_else(|| self.script(near)),
            };
            let after = after.unwrap_or_else(|| {
                let after = near.trim_start_matches(&near[..1]);
                self.write(&near[..near.len() - after.len()]);
                after
            });
            rest = &rest[near.len() - after.len()..];
        }
        self.write(rest);
    }

    /// A change of style joins marks to a figure, but it does not make one word or figure of two.
    fn write(&mut self, piece: &str) {
        let Some(next) = piece.chars().next() else { return };
        let last = self.text.chars().next_back().unwrap_or(' ');
        let is_apart = self.has_opened && (self.has_closed || last.is_alphabetic());
        if self.has_opened || self.has_closed {
            if is_digit(last) && is_digit(next) {
                // "12<b>50</b>" may be 12.50 or 1250, so it is left as a code.
                self.text.push(if is_apart { '\t' } else { '_' });
            } else if last.is_alphabetic() && next.is_alphanumeric()
                || is_apart && (last.is_alphanumeric() || last == '%') && !".,".contains(next)
                || is_apart && next.is_alphabetic()
                || is_digit(last)
                    && piece.strip_prefix(' ').is_some_and(|it| it.starts_with(is_digit))
                || is_digit(next)
                    && self.text.strip_suffix(' ').is_some_and(|it| it.ends_with(is_digit))
            {
                self.text.push(' ');
            }
        }
        (self.has_opened, self.has_closed) = (false, false);
        self.text.push_str(piece);
    }

    fn styled(&mut self, inner: &str) {
        self.has_opened = true;
        self.render(inner);
        self.has_closed = true;
    }

    /// "**12**", but not the stars of "2*3*4" or "**** 4242". Like the rest, it gives what follows.
    fn emphasis<'a>(&mut self, near: &'a str) -> Option<&'a str> {
        let body = near.trim_start_matches(&near[..1]);
        let marks = &near[..near.len() - body.len()];
        let (inner, after) = body.split_once(marks)?;
        let is_in_word = self.text.ends_with(char::is_alphanumeric)
            && (marks != "**" || inner.starts_with(is_digit))
            || marks.starts_with('_')
                && after.starts_with(char::is_alphanumeric)
                && inner.contains(char::is_alphanumeric);
        let is_pair = marks.len() <= 3 && inner.trim() == inner && !inner.contains('\n');
        (is_pair && !is_in_word).then(|| self.styled(inner))?;
        Some(after)
    }

    fn link<'a>(&mut self, near: &'a str) -> Option<&'a str> {
        let (inner, rest) = near[1..].split_once(']').filter(|it| !it.0.contains('['))?;
        let (address, after) = rest.strip_prefix('(')?.split_once(')')?;
        // "12[1](#note)" has a footnote.
        (!self.text.ends_with(|it: char| it.is_alphanumeric() || ".,".contains(it))
            && !address.contains('('))
        .then(|| self.styled(inner))?;
        self.asides.extend(["\n", address]);
        Some(after)
    }

    fn tag<'a>(&mut self, near: &'a str) -> Option<&'a str> {
        if let Some(after) = near.strip_prefix("<!-- -->") {
            self.has_closed = true;
            return Some(after);
        }
        let (tag, after) = near[1..].split_once('>').filter(|it| !it.0.contains('<'))?;
        let (name, attributes) = tag.split_once(char::is_whitespace).unwrap_or((tag, ""));
        let is_inline =
            INLINE_TAGS.iter().any(|it| it.eq_ignore_ascii_case(name.trim_start_matches('/')));
        (is_inline && (attributes.is_empty() || attributes.contains('='))).then_some(())?;
        if !attributes.is_empty() {
            self.asides.extend(["\n<", tag, ">"]);
        }
        *(if name.starts_with('/') { &mut self.has_closed } else { &mut self.has_opened }) = true;
        Some(after)
    }

    /// A whole number above or below the line: "<sup>3</sup>", "^{-3}", "^3", "**3".
    fn script<'a>(&mut self, near: &'a str) -> Option<&'a str> {
        let (digits, (inner, after)) = match near.strip_prefix('^').or(near.strip_prefix("**")) {
            Some(power) if self.text.ends_with(char::is_alphanumeric) => {
                (RAISED, group(power).or_else(|| bare_power(power))?)
            }
            Some(_) => return None,
            None => {
                let (tag, body) = near.split_once('>')?;
                let (inner, end) = body.split_once("</")?;
                let digits = match &*tag.get(..4)?.to_ascii_lowercase() {
                    "<sup" => RAISED,
                    "<sub" => LOWERED,
                    _ => return None,
                };
                (digits, (inner.trim(), end.split_once('>')?.1))
            }
        };
        let inner = inner.trim_start_matches('+');
        let shifted = |it: char| match it.to_digit(10) {
            Some(digit) => Some(digits[digit as usize]),
            None => is_minus(it).then_some('−'),
        };
        self.text.push_str(&inner.chars().map(shifted).collect::<Option<String>>()?);
        Some(after)
    }

    /// What follows a backslash.
    fn command<'a>(&mut self, near: &'a str) -> Option<&'a str> {
        let after = near.trim_start_matches(|it: char| it.is_ascii_alphabetic());
        let name = &near[..near.len() - after.len()];
        if name.is_empty() {
            let (mark, after) = near.split_at_checked(1)?;
            match mark {
                "," | ";" | ":" | " " if self.text.ends_with(is_digit) => self.write("\u{2009}"),
                "!" if after.starts_with(is_digit) => {}
                "(" | ")" if !self.text.ends_with(char::is_alphabetic) => {}
                "$" | "%" | "-" | "." => self.write(mark),
                _ => return None,
            }
            return Some(after);
        }
        if let Some((_, symbol)) = TEX_SYMBOLS.iter().find(|it| it.0 == name) {
            self.write(symbol);
            return Some(after);
        }
        if name.ends_with("frac") {
            let argument = |text: &'a str| group(text).or_else(|| text.split_at_checked(1));
            let (above, after) = argument(after)?;
            let (below, after) = argument(after)?;
            self.write(if self.text.ends_with(is_digit) { " " } else { "" });
            self.render(above);
            self.write("/");
            self.render(below);
            return Some(after);
        }
        let (inner, after) =
            group(after).filter(|_| TEX_STYLES.iter().any(|it| name.starts_with(it)))?;
        self.styled(inner);
        Some(after)
    }

    /// "$10^3$" and "$-$", but not the dollars of "$5-$10".
    fn formula<'a>(&mut self, near: &'a str) -> Option<&'a str> {
        let (inner, after) = near[1..].split_once('$')?;
        let is_tex = inner.contains(['\\', '^', '{'])
            || !inner.is_empty()
                && inner.chars().all(|it| is_digit(it) || is_minus(it) || it == '.');
        let is_price = inner.contains(is_digit) && after.starts_with(is_digit);
        let is_pair = inner.trim() == inner && !inner.contains(['\n', '"']);
        (is_tex && is_pair && !is_price && !inner.ends_with('\\')).then(|| self.render(inner))?;
        Some(after)
    }
}

/// What is in the braces that `text` begins with, and what follows them.
fn group(text: &str) -> Option<(&str, &str)> {
    let (body, mut depth) = (text.strip_prefix('{')?, 1);
    let end = body.bytes().position(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0
    })?;
    Some((&body[..end], &body[end + 1..]))
}

/// The "-3" of "10^-3" or "10^(-3)", and what follows it.
fn bare_power(text: &str) -> Option<(&str, &str)> {
    if let Some(body) = text.strip_prefix('(') {
        return body.split_once(')');
    }
    let after = text.strip_prefix(is_minus).unwrap_or(text).trim_start_matches(is_digit);
    let power = &text[..text.len() - after.len()];
    let has_fraction = after.strip_prefix('.').is_some_and(|it| it.starts_with(is_digit));
    (power.ends_with(is_digit) && !has_fraction).then_some((power, after))
}
