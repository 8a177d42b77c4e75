//! Respells a pattern of JavaScript or Python so that ECMA-262 and Rust both read it as it was meant.
//!
//! The result has a backslash only at the start of an escape: a literal one is `\x5c`.

use std::fmt::Write;

/// None if it has something that neither language gives a meaning.
pub(super) fn respell(pattern: &str) -> Option<String> {
    let mut speller = Speller { rest: pattern, out: String::new() };
    while let Some(letter) = speller.next() {
        match letter {
            '\\' => {
                let atom = speller.escape(false)?;
                speller.write(&atom);
            }
            '[' => speller.class()?,
            '{' => speller.brace(),
            '}' | ']' => speller.write(&Atom::Letter(letter)),
            _ => speller.out.push(letter),
        }
    }
    Some(speller.out)
}

enum Atom {
    Letter(char),
    /// An escape that stands for a class, a position or a group, without its backslash.
    Escape(String),
}

struct Speller<'a> {
    rest: &'a str,
    out: String,
}

impl<'a> Speller<'a> {
    fn next(&mut self) -> Option<char> {
        let mut letters = self.rest.chars();
        let letter = letters.next()?;
        self.rest = letters.as_str();
        Some(letter)
    }

    fn eat(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).inspect(|rest| self.rest = rest).is_some()
    }

    /// What comes before `end`, which is skipped too.
    fn until(&mut self, end: char) -> Option<&'a str> {
        let (inside, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(inside)
    }

    fn write(&mut self, atom: &Atom) {
        // Writing to a string cannot fail.
        let _ = match atom {
            Atom::Letter(letter) if letter.is_ascii() && !letter.is_ascii_alphabetic() => {
                write!(self.out, "\\x{:02x}", u32::from(*letter))
            }
            Atom::Letter(letter) => write!(self.out, "{letter}"),
            Atom::Escape(escape) => write!(self.out, "\\{escape}"),
        };
    }

    /// A brace that opens no count is a literal, and Python lets a count lack its least.
    fn brace(&mut self) {
        let length =
            self.rest.bytes().take_while(|byte| byte.is_ascii_digit() || *byte == b',').count();
        let (count, after) = self.rest.split_at(length);
        match after.strip_prefix('}').filter(|_| length > 0 && count.matches(',').count() < 2) {
            Some(rest) => {
                self.out.extend(["{", if count.starts_with(',') { "0" } else { "" }, count, "}"]);
                self.rest = rest;
            }
            None => self.write(&Atom::Letter('{')),
        }
    }

    fn class(&mut self) -> Option<()> {
        let is_negated = self.eat("^");
        // In JavaScript `[^]` is any character. In Python its bracket is a member of a class that goes on.
        if is_negated && self.rest.strip_prefix(']').is_some_and(|rest| !closes_a_class(rest)) {
            self.next();
            self.out += r"[\s\S]";
            return Some(());
        }
        self.out += if is_negated { "[^" } else { "[" };
        loop {
            let first = self.member()?;
            self.write(&first);
            if !self.rest.starts_with("-]") && self.eat("-") {
                let last = self.member()?;
                match (first, &last) {
                    (Atom::Letter(_), Atom::Letter(_)) => self.out.push('-'),
                    _ => self.write(&Atom::Letter('-')),
                }
                self.write(&last);
            }
            if self.eat("]") {
                self.out.push(']');
                return Some(());
            }
        }
    }

    fn member(&mut self) -> Option<Atom> {
        match self.next()? {
            '\\' => self.escape(true),
            // A POSIX class, which only Rust knows.
            '[' if self.rest.strip_prefix(':').is_some_and(|rest| {
                rest.trim_start_matches(|letter: char| letter.is_ascii_lowercase() || letter == '^')
                    .starts_with(":]")
            }) =>
            {
                None
            }
            letter => Some(Atom::Letter(letter)),
        }
    }

    fn escape(&mut self, in_class: bool) -> Option<Atom> {
        let letter = self.next()?;
        let code = match letter {
            'b' if in_class => 8,
            'd' | 'D' | 'w' | 'W' | 's' | 'S' | 'b' | 'B' | 'A' | 'z' | 'k' | '1'..='9' => {
                return Some(Atom::Escape(letter.into()));
            }
            'Z' => return Some(Atom::Escape("z".into())),
            'p' | 'P' if self.eat("{") => {
                return Some(Atom::Escape(format!("{letter}{{{}}}", self.until('}')?)));
            }
            'p' | 'P' => return Some(Atom::Escape(format!("{letter}{{{}}}", self.next()?))),
            'x' | 'u' if self.eat("{") => u32::from_str_radix(self.until('}')?, 16).ok()?,
            'x' => self.digits(2, 16)?,
            'U' => self.digits(8, 16)?,
            'u' => match self.digits(4, 16)? {
                high @ 0xd800..0xdc00 if self.eat(r"\u") => {
                    let units = [high as u16, self.digits(4, 16)? as u16];
                    char::decode_utf16(units).next()?.ok()?.into()
                }
                code => code,
            },
            '0' => self.digits(2, 8).or_else(|| self.digits(1, 8)).unwrap_or(0),
            'c' => u32::from(self.next().filter(char::is_ascii_alphabetic)?) % 32,
            'a' => 7,
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            _ if letter.is_ascii_alphabetic() => return None,
            _ => letter.into(),
        };
        char::from_u32(code).map(Atom::Letter)
    }

    fn digits(&mut self, count: usize, radix: u32) -> Option<u32> {
        let (digits, rest) = self.rest.split_at_checked(count)?;
        let code = digits
            .chars()
            .try_fold(0, |code, digit| Some(code * radix + digit.to_digit(radix)?))?;
        self.rest = rest;
        Some(code)
    }
}

/// Whether the first unescaped bracket in `text` is a closing one.
fn closes_a_class(text: &str) -> bool {
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => drop(letters.next()),
            '[' | ']' => return letter == ']',
            _ => {}
        }
    }
    false
}
