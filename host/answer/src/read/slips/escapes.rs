//! Escapes that may have been meant as a backslash and a letter, as in `\frac` and `C:\new`.
//!
//! `\u0009` and the like have one reading, so a model that meant the control character can say so.

use crate::{Violation, budget, json};

/// Commands of LaTeX that leave no word behind when they lose their first letter.
const COMMANDS: &str = "fbox footnote forall frac frown nabla newcommand newline noindent nolimits \
    nonumber notin nparallel nsubseteq rceil rfloor rightarrow rightharpoonup rightleftharpoons \
    tbinom textbf textit textrm textstyle texttt tfrac therefore theta tilde times triangle";

/// Commands whose rest may well begin a line or a column.
const SHORT_COMMANDS: &str = "flat ne neg neq nexists ngeq ni nleq nless nmid not nu rangle rho \
    right rm tag tan tanh tau text to top";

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
        match name.as_bytes() {
            [b'u'] => self.is_broken_letter(),
            [b'b', _, ..] => true,
            [_, b'a'..=b'z', ..] => {
                self.is_among(COMMANDS)
                    || self.is_among(SHORT_COMMANDS)
                        && (name.starts_with('t') && after.starts_with('{')
                            || self.is_in_formula()
                            || name == "neq" && self.follows_space())
            }
            _ => false,
        }
    }

    fn may_be_slip(&self) -> bool {
        match self.name.as_bytes() {
            [b'b' | b'f', ..] | [b'r', b'a'..=b'z', ..] => true,
            [b'n' | b't', b'a'..=b'z', ..] => self.may_be_command() || self.may_be_in_path(),
            _ => false,
        }
    }

    /// `\u0000e9` for `\u00e9`.
    fn is_broken_letter(&self) -> bool {
        let digits = self.after.strip_prefix("0000").map(str::as_bytes);
        matches!(digits, Some([b'a'..=b'f' | b'A'..=b'F', last, ..]) if last.is_ascii_hexdigit())
    }

    fn is_among(&self, commands: &str) -> bool {
        commands.contains(self.name) && commands.split(' ').any(|command| command == self.name)
    }

    /// A line or a column seldom ends in one space, and a command often follows one.
    fn follows_space(&self) -> bool {
        self.before.strip_suffix(' ').is_some_and(|before| !before.ends_with(' '))
    }

    /// Between the dollar signs of a formula, and not between two prices or variables.
    fn is_in_formula(&self) -> bool {
        let line = self.before.rsplit("\\n").next().and_then(|line| line.rsplit('"').next());
        let rest = self.after.split('"').next().and_then(|rest| rest.split_once('$'));
        let opens = |next: char| next.is_alphanumeric() || matches!(next, '{' | '(');
        line.is_some_and(|line| line.matches('$').count() % 2 == 1)
            && rest.is_some_and(|(inside, after)| {
                !inside.ends_with(' ') && !inside.contains("\\n") && !after.starts_with(opens)
            })
    }

    fn may_be_command(&self) -> bool {
        let Self { before, name, after } = *self;
        let is_tab = name.starts_with('t');
        if !self.is_among(SHORT_COMMANDS) {
            return self.follows_space() && (is_tab || self.is_in_formula());
        }
        let word = before.rsplit(|letter: char| !letter.is_alphanumeric()).next();
        let follows_operand = word.is_some_and(|word| word.len() == 1) && !self.is_indented();
        before.is_empty()
            || self.follows_space()
            || before.ends_with(['(', '{', '=', '$'])
            || after.starts_with(['(', '_', '^', '\\']) && is_tab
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
                let message = format!("expected the letter itself, got \\u{got}");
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
