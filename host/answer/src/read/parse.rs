//! Builds one value from tokens, a step at a time and without recursion.

use serde_json::{Map, Value, map::Entry};

use super::{
    lex::{Flaw, Lexer, PLACEHOLDER, Token, UNESCAPED_QUOTE},
    mend, phrases, prose,
};
use crate::{
    Change, Limit, Violation, budget, json,
    number::{self, Spellings},
};

/// How many mends are recorded with their path. After that, only the first of each code is.
const MAX_MENDS: usize = 20;

/// A list whose text is shorter than this is not worth reading twice.
const SHED_BYTES: usize = 512;

const COMMENT: Flaw = Flaw { expected: "every value written out, and no comment,", ..PLACEHOLDER };

pub(super) enum Step {
    /// A container has begun.
    Opened,
    /// The innermost open container has one more member.
    Member,
    Done(Value),
    /// The text is used up.
    Hungry,
    Broken(Violation),
    TooDeep,
}

#[derive(Clone, Copy, PartialEq)]
enum Expect {
    /// The root, or the value after a colon.
    Value,
    /// An item or a key, or the closing bracket.
    Member {
        after_comma: bool,
    },
    Colon,
    Comma,
}

/// A container that is still open.
pub(crate) struct Container {
    pub value: Value,
    /// The key whose value is being read.
    pub key: Option<String>,
    /// Where its bracket is.
    start: usize,
    /// How many of a list's first items are not in `value`.
    shed: usize,
}

pub(super) struct Parser {
    lexer: Lexer,
    containers: Vec<Container>,
    levels: usize,
    expect: Expect,
    mends: Vec<Change>,
    /// The room to make in the next object: as much as the last one needed, since items tend to be alike.
    usual_keys: usize,
    /// Where the latest value ended, if its own spelling shows that it is whole. A number's does not.
    whole_until: Option<usize>,
    /// A comment has come where the innermost object's next member would.
    is_member_awaited: bool,
    /// A comment heads the member that is being read.
    is_headed: bool,
    /// It has met a string, a colon or a comment, so this is more than a bracket in prose.
    pub has_substance: bool,
}

impl Parser {
    pub fn new(at: usize, levels: usize) -> Self {
        let (lexer, expect) = (Lexer::new(at), Expect::Value);
        Self {
            lexer,
            containers: Vec::new(),
            levels,
            expect,
            mends: Vec::new(),
            usual_keys: 7,
            whole_until: None,
            is_member_awaited: false,
            is_headed: false,
            has_substance: false,
        }
    }

    pub fn at(&self) -> usize {
        self.lexer.at
    }

    pub fn containers(&self) -> &[Container] {
        &self.containers
    }

    /// What has come of the string that is being read, if that is a value.
    pub fn open_string(&self) -> Option<&str> {
        let is_value = match self.expect {
            Expect::Value => true,
            Expect::Member { .. } => self.containers.last()?.value.is_array(),
            Expect::Colon | Expect::Comma => false,
        };
        self.lexer.open_string().filter(|_| is_value)
    }

    /// Values take many times the memory of their text. So the innermost container, if it is a long
    /// list, can let go of its items, and they are read again when it ends.
    pub fn shed(&mut self) -> bool {
        match self.containers.last_mut() {
            Some(Container { value: Value::Array(items), start, shed, .. })
                if self.lexer.at - *start >= SHED_BYTES =>
            {
                *shed += std::mem::take(items).len();
                true
            }
            _ => false,
        }
    }

    fn restore(&mut self, text: &str, spellings: &mut Spellings) {
        let Some(Container { value: Value::Array(later), start, shed: shed @ 1.., .. }) =
            self.containers.last_mut()
        else {
            return;
        };
        // Earlier mends decide how a later fault is read.
        let mut again = Self { mends: self.mends.clone(), ..Self::new(*start, self.levels) };
        while *shed > 0 {
            match again.step(text, false, spellings) {
                Step::Member if again.containers.len() == 1 => *shed -= 1,
                Step::Opened | Step::Member => {}
                // The same text gives the same items. If it did not, no verdict could be trusted.
                _ => budget::give_up(Limit::Depth),
            }
        }
        if let Some(Container { value: Value::Array(items), .. }) = again.containers.pop() {
            let rest = std::mem::replace(later, items);
            later.extend(rest);
        }
    }

    pub fn into_mends(self) -> Vec<Change> {
        self.mends
    }

    /// After [`Step::Broken`]: where the part that was not read begins, and the quote that is open there.
    pub fn breach(&self) -> (usize, Option<char>) {
        let quote = self.lexer.open_quote();
        (if quote.is_some() { self.lexer.at } else { self.lexer.start }, quote)
    }

    /// Whether nothing is missing from `text` but the root object's closing brace.
    pub fn lacks_only_brace(&self, text: &str) -> bool {
        let is_in_root = matches!(&self.containers[..], [root] if root.value.is_object())
            && self.expect == Expect::Comma;
        let last = || self.containers[0].value.as_object()?.values().next_back()?.as_str();
        is_in_root
            && !last().is_some_and(may_be_cut)
            && self.whole_until.is_some_and(|end| {
                text[end..].chars().all(|letter| letter == '`' || letter.is_whitespace())
            })
    }

    /// What has been read, as if every container closed here. Null stands for a value that was
    /// broken or cut off, but not for a mere placeholder.
    pub fn salvage(&mut self, text: &str) -> Value {
        let awaits_value = self.expect == Expect::Value
            || self.lexer.open_quote().is_some() && self.expect != Expect::Colon;
        let mut inner = (awaits_value && !prose::is_placeholder(&text[self.lexer.start..]))
            .then_some(Value::Null);
        while let Some(Container { mut value, key, .. }) = self.pop(text) {
            match (&mut value, key, inner) {
                (Value::Object(members), Some(key), Some(inner)) => {
                    drop(members.insert(key, inner))
                }
                (Value::Array(items), _, Some(inner)) => items.push(inner),
                _ => {}
            }
            inner = Some(value);
        }
        inner.unwrap_or_default()
    }

    fn pop(&mut self, text: &str) -> Option<Container> {
        self.restore(text, &mut Spellings::default());
        self.containers.pop()
    }

    pub fn step(&mut self, text: &str, ended: bool, spellings: &mut Spellings) -> Step {
        loop {
            let token = self.lexer.next(text, ended);
            while let Some(code) = self.lexer.mends.pop() {
                self.mend(code);
            }
            let taken = match token {
                Ok(Some(Token::Comment(comment))) => match self.comment(comment) {
                    Ok(()) => continue,
                    Err(flaw) => Err(flaw),
                },
                Ok(Some(token)) => {
                    if matches!(token, Token::Close(']')) {
                        self.restore(text, spellings);
                    }
                    self.take(token, spellings)
                }
                Ok(None) => return Step::Hungry,
                Err(flaw) => Err(flaw),
            };
            self.lexer.newline = false;
            match taken {
                Ok(Some(step)) => return step,
                Ok(None) => {}
                Err(Flaw { code, expected }) => {
                    // A fixed stretch, so that the message does not depend on how much more has come.
                    let end = text.ceil_char_boundary(self.lexer.at.max(self.lexer.start + 1));
                    let got = json::quote_text(
                        &text[text.floor_char_boundary(end.saturating_sub(40))..end],
                    );
                    return Step::Broken(Violation::new(
                        self.path(),
                        code,
                        format!("expected {expected} at the end of {got}"),
                    ));
                }
            }
        }
    }

    /// In a list, or next to one, a comment may stand for items, whatever it says.
    fn comment(&mut self, comment: &str) -> Result<(), Flaw> {
        self.has_substance = true;
        let innermost = self.containers.last().map(|container| &container.value);
        let last = innermost.and_then(|value| value.as_object()?.values().next_back());
        if innermost.is_some_and(Value::is_array)
            || last.is_some_and(json::is_container)
            || phrases::is_in_comment(comment)
        {
            return Err(COMMENT);
        }
        let is_after_number =
            self.expect == Expect::Comma && self.whole_until.is_none() && !self.lexer.newline;
        let is_operand = |letter: char| letter.is_numeric() || "+-*/^×÷.".contains(letter);
        let content =
            comment[2..].trim_start_matches(|letter| letter == '(' || prose::is_space(letter));
        if is_after_number && (content.starts_with(is_operand) || is_code(content)) {
            return Err(Flaw::syntax("a plain number, with no arithmetic,"));
        }
        let is_empty = innermost.is_some_and(|value| json::children(value).next().is_none());
        let opens_line = self.lexer.newline || is_empty;
        // A line comment after a comma is about the member before it.
        let is_member = matches!(self.expect, Expect::Member { .. }) && comment.starts_with("/*");
        self.is_member_awaited |= opens_line || is_member;
        self.is_headed |= opens_line || self.expect == Expect::Value;
        self.lexer.newline |= comment.contains('\n');
        Ok(())
    }

    #[inline]
    fn take(&mut self, token: Token<'_>, spellings: &mut Spellings) -> Result<Option<Step>, Flaw> {
        let in_object = self.containers.last().is_some_and(|container| container.value.is_object());
        self.has_substance |=
            matches!(token, Token::String(_)) || in_object && matches!(token, Token::Colon);
        if std::mem::take(&mut self.is_member_awaited) && matches!(token, Token::Close(_)) {
            return Err(COMMENT);
        }
        match (self.expect, token) {
            (Expect::Colon, Token::Colon) => self.expect = Expect::Value,
            (Expect::Colon, _) => return Err(Flaw::syntax("a colon")),
            (Expect::Comma, Token::Comma) => self.expect = Expect::Member { after_comma: true },
            (Expect::Comma | Expect::Member { .. }, Token::Close(bracket))
                if (bracket == '}') == in_object =>
            {
                if self.expect == (Expect::Member { after_comma: true }) {
                    self.mend("trailing-comma");
                }
                let closed =
                    self.containers.pop().expect("a member is expected only in a container");
                self.usual_keys = closed
                    .value
                    .as_object()
                    .map_or(self.usual_keys, |members| members.len().min(28));
                return Ok(self.complete(closed.value, spellings));
            }
            (Expect::Comma, token)
                if self.lexer.newline && self.may_follow_unseparated(&token, in_object) =>
            {
                self.mend("missing-comma");
                self.expect = Expect::Member { after_comma: true };
                return self.take(token, spellings);
            }
            (Expect::Comma, _) => {
                return Err(UNESCAPED_QUOTE);
            }
            (Expect::Member { .. }, token) if in_object => self.key(token)?,
            (_, Token::Open(_)) if self.containers.len() >= self.levels => {
                return Ok(Some(Step::TooDeep));
            }
            (_, Token::Open('[')) if self.is_headed => return Err(COMMENT),
            (_, Token::Open(bracket)) => {
                let value = if bracket == '{' {
                    Value::Object(Map::with_capacity(std::mem::take(&mut self.usual_keys)))
                } else {
                    Value::Array(Vec::new())
                };
                self.containers.push(Container {
                    value,
                    key: None,
                    start: self.lexer.start,
                    shed: 0,
                });
                self.expect = Expect::Member { after_comma: false };
                return Ok(Some(Step::Opened));
            }
            (_, Token::String(text)) => return Ok(self.complete(text.into(), spellings)),
            (_, Token::Word(word)) => {
                let value = self.word(word, spellings)?;
                return Ok(self.complete(value, spellings));
            }
            _ => return Err(Flaw::syntax("a value")),
        }
        Ok(None)
    }

    /// Whether `token`, on a new line, can only be the next member. Among quoted keys, a word is prose.
    fn may_follow_unseparated(&self, token: &Token<'_>, in_object: bool) -> bool {
        match token {
            Token::String(_) => true,
            Token::Open(_) => !in_object,
            Token::Word(_) => !in_object || self.mends.iter().any(|mend| mend.code == "bare-key"),
            _ => false,
        }
    }

    fn key(&mut self, token: Token<'_>) -> Result<(), Flaw> {
        let (key, is_bare) = match token {
            Token::String(key) => (key, false),
            Token::Word(word) if !word.contains(['.', '+']) => (word.to_owned(), true),
            _ => return Err(Flaw::syntax("a key")),
        };
        self.containers.last_mut().expect("a key is expected only in an object").key = Some(key);
        if is_bare {
            self.mend("bare-key");
        }
        self.expect = Expect::Colon;
        Ok(())
    }

    fn word(&mut self, word: &str, spellings: &mut Spellings) -> Result<Value, Flaw> {
        let (value, is_json) = match word {
            "true" | "True" | "TRUE" => (Value::Bool(true), word == "true"),
            "false" | "False" | "FALSE" => (Value::Bool(false), word == "false"),
            "null" | "Null" | "NULL" | "None" => (Value::Null, word == "null"),
            _ if word.starts_with("..") => {
                return Err(PLACEHOLDER);
            }
            _ => return self.number(word, spellings),
        };
        if !is_json {
            self.mend("literal");
        }
        Ok(value)
    }

    fn number(&mut self, word: &str, spellings: &mut Spellings) -> Result<Value, Flaw> {
        const NO_VALUE: Flaw =
            Flaw::syntax("a string in quotes, a plain number, true, false or null");
        let digits = word.strip_prefix(['-', '+']).unwrap_or(word);
        let is_plain = !word.starts_with('+') && !digits.starts_with('.');
        let mended;
        let text = if is_plain {
            word
        } else if digits.starts_with(['-', '+']) || is_phone_number(word) {
            return Err(NO_VALUE);
        } else {
            let sign = if word.starts_with('-') { "-" } else { "" };
            mended = [sign, if digits.starts_with('.') { "0" } else { "" }, digits].concat();
            &mended
        };
        let number = spellings.read(text).ok_or(NO_VALUE)?;
        if number::width(text) > number::MAX_DIGITS {
            return Err(Flaw {
                code: "number-size",
                expected: "a number of at most 4000 digits when written out",
            });
        }
        if !is_plain {
            spellings.lost = true;
            self.mend("number");
        }
        Ok(number.into())
    }

    fn complete(&mut self, value: Value, spellings: &mut Spellings) -> Option<Step> {
        (self.expect, self.is_headed) = (Expect::Comma, false);
        self.whole_until = (!value.is_number()).then_some(self.lexer.at);
        let Some(container) = self.containers.last_mut() else { return Some(Step::Done(value)) };
        let (key, first) = match (&mut container.value, container.key.take()) {
            (Value::Object(members), Some(key)) => match members.entry(key) {
                Entry::Occupied(first) => (first.key().clone(), &*first.into_mut()),
                Entry::Vacant(entry) => {
                    entry.insert(value);
                    return Some(Step::Member);
                }
            },
            (items, _) => {
                items.as_array_mut().expect("a value without a key is an item").push(value);
                return Some(Step::Member);
            }
        };
        let conflict = (!json::same(first, &value)).then(|| json::quote(first));
        spellings.lost |= *first != value;
        container.key = Some(key);
        if let Some(first) = conflict {
            // This token has been read, and a closing bracket must not be counted again.
            (self.lexer.start, self.whole_until) = (self.lexer.at, None);
            let message = format!(
                "expected this key once, got it with {first} and with {}",
                json::quote(&value)
            );
            return Some(Step::Broken(Violation::new(self.path(), "duplicate-key", message)));
        }
        self.mend("duplicate-key");
        self.containers.last_mut()?.key = None;
        None
    }

    fn mend(&mut self, code: &'static str) {
        if self.mends.len() < MAX_MENDS || self.mends.iter().all(|mend| mend.code != code) {
            let mend = mend(&self.path(), code);
            if self.mends.last() != Some(&mend) {
                self.mends.push(mend);
            }
        }
    }

    /// The path of the value that is being read, or between members, of their container.
    fn path(&self) -> String {
        let outer = self.containers.len().saturating_sub(1);
        self.containers.iter().enumerate().fold(String::new(), |path, (level, container)| {
            match (&container.value, &container.key) {
                (Value::Array(items), _) if level < outer => {
                    format!("{path}/{}", container.shed + items.len())
                }
                (_, Some(key)) => json::join(&path, key),
                _ => path,
            }
        })
    }
}

fn is_phone_number(word: &str) -> bool {
    word.strip_prefix('+').is_some_and(|it| it.bytes().take_while(u8::is_ascii_digit).count() >= 7)
}

/// Whether the quote that ended `text` may have opened a quotation within it, as in `print("`.
/// Only one line that ends in a word or a stop, and has nothing open, is surely whole.
fn may_be_cut(text: &str) -> bool {
    let is_end = |last: char| {
        last.is_alphanumeric() && !prose::is_unspaced(last) || ".!?)%。！？".contains(last)
    };
    let count = |brackets: [char; 3]| text.matches(brackets).count();
    !text.ends_with(is_end)
        || text.contains(['\n', '='])
        || count(['(', '[', '{']) != count([')', ']', '}'])
}

/// Whether `text` begins like `len(items)`, `order.count`, `item_count` or `n * 2`, and not like words.
fn is_code(text: &str) -> bool {
    let rest = text.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric());
    let is_member = |name: &str| name.starts_with(char::is_alphabetic) && !name.contains(". ");
    rest.len() < text.len()
        && (rest.starts_with(['(', '[', '_'])
            || rest.strip_prefix('.').is_some_and(is_member)
            || rest.trim_start().starts_with(['+', '*']) && rest.trim() != "*/")
}
