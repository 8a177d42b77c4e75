//! The tokens of JSON as models write it. Lexing can stop at any character and go on from there.

use super::prose;
use crate::budget;

pub(super) enum Token<'t> {
    /// `{` or `[`.
    Open(char),
    /// `}` or `]`.
    Close(char),
    Colon,
    Comma,
    String(String),
    /// A number, a literal or a bare key.
    Word(&'t str),
    Comment(&'t str),
}

/// Why the text cannot be read on.
pub(super) struct Flaw {
    pub code: &'static str,
    pub expected: &'static str,
}

impl Flaw {
    pub const fn syntax(expected: &'static str) -> Self {
        Self { code: "syntax", expected }
    }
}

#[derive(Clone, Copy, Default)]
enum Inside {
    #[default]
    Nothing,
    String {
        closer: char,
    },
    Word,
    Comment {
        closer: &'static str,
    },
}

#[derive(Default)]
pub(super) struct Lexer {
    pub at: usize,
    /// Where the latest token, or comment, begins.
    pub start: usize,
    /// A line has ended since the parser last cleared this.
    pub newline: bool,
    /// The codes of the mends that the parser is yet to record.
    pub mends: Vec<&'static str>,
    inside: Inside,
    string: String,
    /// The closing quote of the latest token, if that was a string.
    last_quote: Option<char>,
}

impl Lexer {
    pub fn new(at: usize) -> Self {
        Self { at, start: at, ..Self::default() }
    }

    /// The quote that would end the string in which it has stopped.
    pub fn open_quote(&self) -> Option<char> {
        if let Inside::String { closer } = self.inside { Some(closer) } else { None }
    }

    /// The whole letters of the string in which it has stopped.
    pub fn open_string(&self) -> Option<&str> {
        self.open_quote().map(|_| &*self.string)
    }

    fn mend(&mut self, code: &'static str) {
        if !self.mends.contains(&code) {
            self.mends.push(code);
        }
    }

    /// None when `text` is used up. `ended` says that no more will come.
    #[inline]
    pub fn next<'t>(&mut self, text: &'t str, ended: bool) -> Result<Option<Token<'t>>, Flaw> {
        budget::spend(1);
        match self.plain(text) {
            Some(token) => Ok(Some(token)),
            None => self.any(text, ended),
        }
    }

    /// A short cut for most tokens: colons, commas, and whole strings without escapes.
    #[inline]
    fn plain<'t>(&mut self, text: &'t str) -> Option<Token<'t>> {
        let Inside::Nothing = self.inside else { return None };
        let bytes = text.as_bytes();
        self.skip_space(text);
        let (token, length) = match bytes.get(self.at)? {
            b':' => (Token::Colon, 1),
            b',' => (Token::Comma, 1),
            b'"' => {
                let start = self.at + 1;
                let length =
                    plain_length(&bytes[start..]).filter(|length| bytes[start + length] == b'"')?;
                budget::spend(length / 32);
                (Token::String(text[start..start + length].to_owned()), length + 2)
            }
            _ => return None,
        };
        self.last_quote = (length > 1).then_some('"');
        (self.start, self.at) = (self.at, self.at + length);
        Some(token)
    }

    #[inline]
    fn skip_space(&mut self, text: &str) {
        while let Some(space @ (b' ' | b'\t' | b'\n' | b'\r')) = text.as_bytes().get(self.at) {
            self.newline |= *space == b'\n';
            self.at += 1;
        }
    }

    fn any<'t>(&mut self, text: &'t str, ended: bool) -> Result<Option<Token<'t>>, Flaw> {
        loop {
            budget::spend(1);
            match self.inside {
                Inside::String { closer } => return self.string(text, closer),
                Inside::Word => return Ok(self.word(text, ended)),
                Inside::Comment { closer } => return self.comment(text, closer),
                Inside::Nothing => {}
            }
            self.skip_space(text);
            let mut rest = text[self.at..].chars();
            let Some(written) = rest.next() else { return Ok(None) };
            self.start = self.at;
            let letter = prose::narrow(written);
            let token = match letter {
                '{' | '[' => Some(Token::Open(letter)),
                '}' | ']' => Some(Token::Close(letter)),
                ':' => Some(Token::Colon),
                ',' => Some(Token::Comma),
                _ if self.enter(letter, rest.next(), ended)? => None,
                _ => return Ok(None),
            };
            self.at += written.len_utf8();
            if letter != written {
                self.mend("full-width");
            }
            if token.is_some() {
                self.last_quote = None;
                return Ok(token);
            }
        }
    }

    /// Begins whatever `letter` begins. False if that depends on a letter which has not come.
    fn enter(&mut self, letter: char, next: Option<char>, ended: bool) -> Result<bool, Flaw> {
        let (inside, mend) = match (letter, next) {
            ('"', _) => (Inside::String { closer: '"' }, None),
            ('\'', _) => (Inside::String { closer: '\'' }, Some("single-quotes")),
            ('“' | '”', _) => (Inside::String { closer: '”' }, Some("curly-quotes")),
            ('‘', _) => (Inside::String { closer: '’' }, Some("curly-quotes")),
            ('/' | '#', None) if !ended => return Ok(false),
            ('/', Some('/')) | ('#', Some(' ')) => {
                (Inside::Comment { closer: "\n" }, Some("comment"))
            }
            ('/', Some('*')) => {
                self.at += 1;
                (Inside::Comment { closer: "*/" }, Some("comment"))
            }
            _ if is_word(letter) => (Inside::Word, None),
            _ if prose::is_space(letter) => (Inside::Nothing, Some("space")),
            _ => return Err(Flaw::syntax("JSON")),
        };
        self.inside = inside;
        mend.into_iter().for_each(|code| self.mend(code));
        Ok(true)
    }

    fn word<'t>(&mut self, text: &'t str, ended: bool) -> Option<Token<'t>> {
        let rest = &text[self.at..];
        self.at += rest.find(|letter| !is_word(letter)).unwrap_or(rest.len());
        if self.at == text.len() && !ended {
            return None;
        }
        self.inside = Inside::Nothing;
        Some(Token::Word(&text[self.start..self.at]))
    }

    fn comment<'t>(&mut self, text: &'t str, closer: &str) -> Result<Option<Token<'t>>, Flaw> {
        let Some(length) = text[self.at..].find(closer) else {
            // The first half of the closer may have come.
            self.at = self.at.max(text.strip_suffix('*').unwrap_or(text).len());
            return Ok(None);
        };
        self.at += length + closer.len();
        self.inside = Inside::Nothing;
        let comment = &text[self.start..self.at];
        // In `"<a href="//host">"`, what looks like a comment is the rest of the string.
        if self.last_quote.is_some_and(|quote| comment.contains(quote)) {
            return Err(UNESCAPED_QUOTE);
        }
        Ok(Some(Token::Comment(comment)))
    }

    fn string<'t>(&mut self, text: &'t str, closer: char) -> Result<Option<Token<'t>>, Flaw> {
        loop {
            let rest = &text[self.at..];
            let plain = match closer {
                '"' => plain_length(rest.as_bytes()),
                _ => rest.find(|letter| {
                    letter < ' ' || letter == closer || matches!(letter, '\\' | '"' | '“')
                }),
            };
            let (plain, rest) = rest.split_at(plain.unwrap_or(rest.len()));
            budget::spend(1 + plain.len() / 32);
            self.string.push_str(plain);
            self.at += plain.len();
            let (letter, length) = match rest.chars().next() {
                None => return Ok(None),
                Some(letter) if letter == closer => {
                    let is_two = |rest: &str| rest.contains(prose::is_quote);
                    if closer != '"' && seam(&text[self.start..self.at]).is_some_and(is_two) {
                        return Err(MISMATCHED_QUOTE);
                    }
                    self.at += closer.len_utf8();
                    self.last_quote = Some(closer);
                    self.inside = Inside::Nothing;
                    return Ok(Some(Token::String(std::mem::take(&mut self.string))));
                }
                Some('\\') => match self.escape(rest.as_bytes())? {
                    Some(escape) => escape,
                    None => return Ok(None),
                },
                // The string may have been meant to end at a quote of another kind.
                Some('"' | '“') if closer != '\'' => {
                    return Err(Flaw::syntax("strings in straight double quotes"));
                }
                Some('\n' | '\r') if ends_like_a_string(&text[self.start..self.at]) => {
                    return Err(MISMATCHED_QUOTE);
                }
                Some(letter) => {
                    if letter < ' ' {
                        self.mend("control-character");
                    }
                    (letter, letter.len_utf8())
                }
            };
            self.string.push(letter);
            self.at += length;
        }
    }

    /// The letter that the escape at the start of `bytes` stands for, and its length. None if it is not whole.
    fn escape(&mut self, bytes: &[u8]) -> Result<Option<(char, usize)>, Flaw> {
        let letter = match bytes.get(1) {
            None => return Ok(None),
            Some(b'u') => return unicode_escape(bytes),
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(*byte),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            // Elsewhere the backslash may belong to the text, as in `"print('it\'s')"`.
            Some(b'\'') if self.open_quote() == Some('\'') => {
                self.mend("escaped-quote");
                '\''
            }
            // Its neighbours are in doubt too: beside `\pi`, the `\f` of `\frac` is no form feed.
            Some(_) => return Err(BAD_ESCAPE),
        };
        Ok(Some((letter, 2)))
    }
}

pub(super) const UNESCAPED_QUOTE: Flaw =
    Flaw::syntax("a comma or a closing bracket (a quote in a string is written \\\")");
pub(super) const PLACEHOLDER: Flaw =
    Flaw { code: "placeholder", expected: "every value written out" };
const MISMATCHED_QUOTE: Flaw = Flaw::syntax("a closing quote like the opening one");
const BAD_ESCAPE: Flaw = Flaw::syntax("a JSON escape (a backslash itself is written twice)");

fn unicode_escape(bytes: &[u8]) -> Result<Option<(char, usize)>, Flaw> {
    const LONE: Flaw = Flaw {
        code: "lone-surrogate",
        expected: "a whole character, not half of a surrogate pair",
    };
    let unit = |at: usize| {
        let Some(digits) = bytes.get(at + 2..at + 6) else { return Ok(None) };
        let unit = digits
            .iter()
            .try_fold(0, |sum, digit| Some(sum * 16 + char::from(*digit).to_digit(16)? as u16));
        unit.map(Some).ok_or(BAD_ESCAPE)
    };
    let Some(first) = unit(0)? else { return Ok(None) };
    if !(0xD800..0xDC00).contains(&first) {
        return char::from_u32(first.into()).map(|letter| Some((letter, 6))).ok_or(LONE);
    }
    if !bytes[6..].iter().zip(b"\\u").all(|(byte, expected)| byte == expected) {
        return Err(LONE);
    }
    let Some(second) = unit(6)? else { return Ok(None) };
    char::decode_utf16([first, second])
        .next()
        .and_then(Result::ok)
        .map(|letter| Some((letter, 12)))
        .ok_or(LONE)
}

/// Where the first quote, backslash or control character is. Blocks are tested without branches, as vectors.
fn plain_length(bytes: &[u8]) -> Option<usize> {
    let is_special = |byte: &u8| (*byte < b' ') | (*byte == b'"') | (*byte == b'\\');
    let is_plain =
        |block: &&[u8; 16]| !block.iter().fold(false, |found, byte| found | is_special(byte));
    let skipped = 16 * bytes.as_chunks().0.iter().take_while(is_plain).count();
    bytes[skipped..].iter().position(is_special).map(|at| skipped + at)
}

fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '$' | '-' | '+' | '.')
}

/// The rest of a string as `written`, from the first separator after a quote that nothing within the
/// string opened. The string may have been meant to end there.
pub(super) fn seam(written: &str) -> Option<&str> {
    let (mut is_open, mut previous) = ([false; 2], ' ');
    for (at, letter) in written.char_indices().skip(1) {
        if prose::is_quote(letter) && previous != '\\' {
            let is_single = matches!(letter, '\'' | '‘' | '’');
            let is_open = &mut is_open[usize::from(is_single)];
            let rest = written[at + letter.len_utf8()..].trim_start_matches(' ');
            let is_separated = rest.starts_with(|next| ",:]}\r\n".contains(prose::narrow(next)))
                || (previous.is_alphanumeric()
                    || ".!?。".contains(previous)
                    || matches!(letter, '”' | '’'))
                    && begins_string(&written[at + letter.len_utf8()..]);
            if !*is_open && is_separated {
                return Some(rest);
            }
            let is_apostrophe = is_single && previous.is_alphanumeric();
            *is_open = !*is_open && !is_apostrophe;
        }
        previous = if previous == '\\' { ' ' } else { letter };
    }
    None
}

/// Whether `rest` has separators, and then a quote and a word.
fn begins_string(rest: &str) -> bool {
    let next = rest.trim_start_matches(is_separator);
    let word = next.strip_prefix(prose::is_quote).filter(|_| next.len() < rest.len());
    word.is_some_and(|word| word.starts_with(char::is_alphanumeric))
}

/// Whether `letter` may stand between two strings.
pub(super) fn is_separator(letter: char) -> bool {
    !letter.is_alphanumeric() && !prose::is_quote(letter) && letter != '\\'
}

/// Whether a string as written so far ends in a comma after a quote that is not escaped.
fn ends_like_a_string(written: &str) -> bool {
    let before_comma = written.trim_end_matches(' ').strip_suffix([',', '，']);
    before_comma
        .is_some_and(|line| line.ends_with(['"', '\'', '”', '’', '“']) && !line.ends_with("\\\""))
}
