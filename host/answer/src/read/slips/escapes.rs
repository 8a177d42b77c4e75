//! Escapes that may have been meant as a backslash and a letter, as in `\frac` and `C:\new`.
//!
//! `\u0009` and the like have one reading, so a model that meant the control character can say so.

use crate::{Violation, budget, json};

/// Commands of LaTeX that leave no word behind when they lose their first letter.
const COMMANDS: &str = "fbox footnote forall frac frown nabla newcommand newline noindent nolimits \
    nonumber notin nparallel nsubseteq rceil rfloor rightarrow rightharpoonup rightleftharpoons \
    tbinom textbf textdegree textit textrm textstyle texttt tfrac therefore theta tilde times triangle";

/// Commands whose rest may well begin a line or a column.
const SHORT_COMMANDS: &str = "flat ne neg neq nexists ngeq ni nleq nless nmid not nu rangle rho \
    right rm tag tan tanh tau text to top";

/// What opens and closes a formula, as JSON writes it. A single `$` has rules of its own.
const FORMULA_MARKS: [(&str, &str); 3] = [("$$", "$$"), (r"\\(", r"\\)"), (r"\\[", r"\\]")];

/// How many bytes on either side of an escape are looked at.
const REACH: usize = 120;

/// Objects to the JSON `written` if one of its escapes is surely a slip.
pub(crate) fn check(written: &str) -> Result<(), Violation> {
    escapes(written).find(Escape::is_slip).map_or(Ok(()), |escape| Err(escape.violation()))
}

/// Objects to one string, `written` with its quotes, if one of its escapes may be a slip.
pub(super) fn check_string(written: &str) -> Result<(), Violation> {
    let mut letters = written.chars();
    let _quotes = (letters.next(), letters.next_back());
    let doubted = escapes(letters.as_str()).find(Escape::may_be_slip);
    doubted.map_or(Ok(()), |escape| Err(escape.violation()))
}

struct Escape<'a> {
    before: &'a str,
    /// The letters after the backslash.
    name: &'a str,
    after: &'a str,
}

fn escapes(written: &str) -> impl Iterator<Item = Escape<'_>> {
    let mut next = 0;
    written.match_indices('\\').filter_map(move |(at, _)| {
        budget::spend(1);
        (at >= next).then(|| next = at + 2)?;
        let before = &written[written.floor_char_boundary(at.saturating_sub(REACH))..at];
        let rest = json::clip(&written[at + 1..], REACH);
        let (name, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_alphabetic).count());
        (!name.is_empty()).then_some(Escape { before, name, after })
    })
}

impl Escape<'_> {
    fn is_slip(&self) -> bool {
        let Self { name, after, .. } = *self;
        let is_pattern = |after: &str| {
            let class = after.strip_prefix(r"\\");
            after.starts_with(['[', '('])
                || class.is_some_and(|it| it.starts_with(char::is_alphabetic))
        };
        match name.as_bytes() {
            [b'u'] => self.is_broken_letter(),
            [b'b', rest @ ..] => (!rest.is_empty() || is_pattern(after)) && !self.is_overstrike(),
            [b'n', b'a'..=b'z', ..] => {
                self.is_among(COMMANDS)
                    || self.is_short_command()
                        && (self.is_in_formula() || name == "neq" && self.follows_space())
            }
            [b't' | b'r' | b'f', _, ..] if self.is_short_command() => {
                self.has_argument() || self.is_in_formula() || self.follows_command()
            }
            [first @ (b't' | b'r' | b'f'), _, ..] => {
                let is_indent = self.is_indented() && !name.starts_with("text");
                self.is_among(COMMANDS)
                    || self.has_argument() && !is_indent
                    || (*first != b't' || name.len() > 4) && self.is_in_formula()
            }
            _ => false,
        }
    }

    fn may_be_slip(&self) -> bool {
        match self.name.as_bytes() {
            // These have uses as separators, so they are no sure sign.
            [b'u'] => matches!(self.control_in_word(), Some(1..=6 | 0x1d..=0x1f)),
            [b'b', ..] => !self.is_overstrike(),
            // A page break has a line of its own, or comes before a capital.
            [b'f'] => !self.is_indented(),
            [b'f' | b'r', b'a'..=b'z', ..] => true,
            [b'n' | b't', b'a'..=b'z', ..] => {
                self.may_be_command() || !self.is_indented() && self.may_be_in_path()
            }
            _ => false,
        }
    }

    /// The code of a control character that touches a letter or a digit, outside a terminal's output.
    fn control_in_word(&self) -> Option<u8> {
        let (digits, rest) = self.after.strip_prefix("00")?.split_at_checked(2)?;
        let code = u8::from_str_radix(digits, 16).ok().filter(|code| *code < b' ')?;
        let is_in_word =
            self.before.ends_with(char::is_alphanumeric) || rest.starts_with(char::is_alphanumeric);
        (is_in_word && !self.before.contains(r"\u001b")).then_some(code)
    }

    /// `\u0019` for `\u2019`, or `\u0000e9` for `\u00e9`.
    fn is_broken_letter(&self) -> bool {
        let code = self.control_in_word();
        if code != Some(0) {
            return matches!(code, Some(0x0e..=0x1a | 0x1c));
        }
        // NUL also separates words, and one of those may begin with hex digits.
        match self.after["0000".len()..].to_ascii_lowercase().as_bytes() {
            [b'a'..=b'f', b'0'..=b'9', ..] | [b'e' | b'f', b'a'..=b'f', ..] => true,
            [b'd', b'f', ..] => true,
            [b'c' | b'd', b'a'..=b'f', ..] => !self.before.ends_with(char::is_lowercase),
            [b'2', b'0', b'1', b'3'..=b'9' | b'c' | b'd', next, ..] => next.is_ascii_alphabetic(),
            _ => false,
        }
    }

    /// A backspace that prints one letter over another, as in a manual page.
    fn is_overstrike(&self) -> bool {
        let Self { before, name, after } = *self;
        let (under, over) =
            (before.chars().next_back(), name[1..].chars().chain(after.chars()).next());
        let is_one_letter = name.len() == 2 && !after.starts_with(['{', ' ']);
        under.is_some_and(|under| {
            Some(under) == over && (name.len() < 4 || under.is_uppercase())
                || is_one_letter && (under.is_alphabetic() || under == '_')
        })
    }

    /// Whether braces follow that hold an argument, and no block of code.
    fn has_argument(&self) -> bool {
        let inside = self.after.strip_prefix('{').and_then(|rest| rest.split('}').next());
        let is_code =
            |inside: &str| match self.name.starts_with("text") || !self.name.starts_with('t') {
                true => inside.starts_with(r"\n"),
                false => inside.is_empty() || inside.contains([':', ';', '=', ',', '\\', '"']),
            };
        self.name[1..].starts_with(char::is_lowercase) && inside.is_some_and(|it| !is_code(it))
    }

    /// `\ne` and `\ni` are relations, so a line such as `i = 0` or `e.g.` is neither.
    fn is_short_command(&self) -> bool {
        let next = self.after.trim_start();
        let is_word = next.bytes().take_while(u8::is_ascii_lowercase).count() > 2;
        let is_line = match self.name {
            "ne" | "ni" => {
                next.starts_with(['=', '.', ')', ':'])
                    || ["+=", "-=", "++"].iter().any(|operator| next.starts_with(operator))
                    || is_word && !self.follows_space()
            }
            "nu" => next.starts_with('=') && self.before.ends_with(char::is_numeric),
            _ => false,
        };
        !is_line && self.is_among(SHORT_COMMANDS)
    }

    fn is_among(&self, commands: &str) -> bool {
        commands.contains(self.name) && commands.split(' ').any(|command| command == self.name)
    }

    /// A line or a column seldom ends in one space, and a command often follows one.
    fn follows_space(&self) -> bool {
        self.before.strip_suffix(' ').is_some_and(|before| !before.ends_with(' '))
    }

    /// What its line has before it and after it.
    fn line(&self) -> (&str, &str) {
        let is_break = |text: &str, at: usize| !text[..at].ends_with('\\');
        let before = self.before.rsplit('"').next().unwrap_or_default();
        let after = self.after.split('"').next().unwrap_or_default();
        let start = before.rmatch_indices(r"\n").find(|(at, _)| is_break(before, *at));
        let end = after.match_indices(r"\n").find(|(at, _)| is_break(after, *at));
        (&before[start.map_or(0, |(at, _)| at + 2)..], &after[..end.map_or(after.len(), |it| it.0)])
    }

    /// Whether its line has a command whose backslash is rightly doubled.
    fn follows_command(&self) -> bool {
        let line = self.line().0;
        line.match_indices(r"\\").any(|(at, _)| {
            !line[..at].ends_with(|last: char| last.is_alphanumeric() || matches!(last, ':' | '\\'))
                && line[at + 2..].bytes().take_while(u8::is_ascii_lowercase).count() > 1
        })
    }

    /// Between the marks of a formula, and not between two prices or variables.
    fn is_in_formula(&self) -> bool {
        let (before, after) = self.line();
        let closes = |mark: &str, may_be_spaced: bool| {
            after.split_once(mark).is_some_and(|(inside, rest)| {
                let inside = if may_be_spaced { inside.trim_end() } else { inside };
                let is_variable = mark.starts_with('$')
                    && rest
                        .starts_with(|it: char| it.is_ascii_alphanumeric() || "{(#@".contains(it));
                let ends_term = |last: char| last.is_alphanumeric() || ")]}|'!.".contains(last);
                !is_variable
                    && !inside.ends_with(r"\t")
                    && inside.chars().next_back().is_none_or(ends_term)
            })
        };
        let is_marked = |(open, close): (&str, &str)| {
            let (opened, closed) = (before.matches(open).count(), before.matches(close).count());
            (if open == close { opened % 2 == 1 } else { opened > closed }) && closes(close, true)
        };
        let is_price =
            |(amount, _): (&str, _)| amount.ends_with(|it: char| it.is_ascii_alphanumeric());
        FORMULA_MARKS.into_iter().any(is_marked)
            || before.matches('$').count() % 2 == 1
                && !before.rsplit_once('$').is_some_and(is_price)
                && closes("$", false)
    }

    fn may_be_command(&self) -> bool {
        let Self { before, name, after } = *self;
        let is_tab = name.starts_with('t');
        if !self.is_short_command() {
            // Among lines, a space and a tab are untidy layout.
            let is_lone_tab = is_tab && !before.contains(r"\n") && !after.contains(r"\n");
            return self.follows_space() && (is_lone_tab || self.is_in_formula());
        }
        let word = before.rsplit(|letter: char| !letter.is_alphanumeric()).next();
        let follows_operand = word.is_some_and(|word| word.len() == 1) && !self.is_indented();
        before.is_empty()
            || self.follows_space()
            || before.ends_with(['(', '{', '=', '$'])
            || (after.starts_with(['(', '_', '^']) || after.starts_with(r"\\")) && is_tab
            || follows_operand && after.starts_with(|next: char| next == ' ' || next.is_numeric())
    }

    fn is_indented(&self) -> bool {
        self.before.ends_with("\\n") || self.before.ends_with("\\t")
    }

    fn may_be_in_path(&self) -> bool {
        let Self { before, name, after } = *self;
        let word = before.rsplit(' ').next().unwrap_or(before);
        // `A:` and `Q:` label answers and questions, and `x:` ends a line of code.
        let has_drive = matches!(
            word.as_bytes(),
            [b'C'..=b'P' | b'R'..=b'Z' | b'c'..=b'h', b':'] | [_, b':', b'\\', b'\\', ..]
        );
        let is_one_word = word == before && !after.contains(' ');
        let is_variable = word.starts_with(['%', '$']) && word[1..].starts_with(char::is_uppercase);
        let has_root = is_variable || word.starts_with("\\\\") || matches!(word, "." | ".." | "~");
        let is_name = |text: &str| text.chars().all(|it| it.is_alphanumeric() || "_-".contains(it));
        let is_folder = !word.is_empty()
            && before.split(' ').all(|word| {
                is_name(word) && (word == before || word.starts_with(char::is_uppercase))
            });
        let last = after.rsplit('\\').next().unwrap_or(after);
        let ends_in_file = last.split_once('.').is_some_and(|(stem, kind)| {
            is_name(stem) && is_name(kind) && !kind.is_empty() && !after.contains(' ')
        });
        // One tab makes no table.
        let is_lone_tab = name.starts_with('t') && name.len() > 2 && is_name(after);
        has_drive
            || is_one_word && has_root
            || is_folder && (ends_in_file || is_lone_tab || after.starts_with("\\\\"))
    }

    fn violation(&self) -> Violation {
        let Self { before, name, after } = *self;
        let (control, code) = match name.as_bytes()[0] {
            b'b' => ("backspace", 8),
            b't' => ("tab", 9),
            b'n' => ("line break", 10),
            b'f' => ("form feed", 12),
            b'r' => ("carriage return", 13),
            _ => {
                let got = json::clip(after, "0000e9".len());
                let message = format!("expected the letter itself, got a control code in \\u{got}");
                return Violation::new("", "syntax", message);
            }
        };
        let (letter, before) =
            (&name[..1], &before[before.floor_char_boundary(before.len().saturating_sub(20))..]);
        let message = format!(
            "expected \\\\{letter} for a backslash and a letter, or \\u{code:04x} for a {control}, \
             got \\{letter} in {before}\\{name}, which may be either"
        );
        Violation::new("", "syntax", message)
    }
}
