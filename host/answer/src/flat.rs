//! An answer that is plain JSON, as one list of tokens that point into its text. Most answers are
//! valid as they come, and a tree of them would cost more than all the rest of their judgement.

use std::borrow::Cow;

use jiter::{Jiter, Peek};
use serde_json::Value;

use crate::{budget, number::MAX_DIGITS};

/// Keys are searched one by one, so a wider object is better off in a tree.
const MAX_MEMBERS: usize = 64;

#[derive(Clone, Copy)]
pub(crate) enum Token<'t> {
    Null,
    Bool(bool),
    Number(&'t str),
    /// With its quotes and escapes.
    String(&'t str),
    Key(&'t str),
    /// How many items it has, and how many tokens it takes, this one included.
    Array(usize, usize),
    /// The same for members. Each is a key and a value.
    Object(usize, usize),
}

pub(crate) struct Flat<'t> {
    text: &'t str,
    tokens: Vec<Token<'t>>,
}

/// One value's tokens, and all that come after them.
#[derive(Clone, Copy)]
pub(crate) struct FlatValue<'a>(&'a [Token<'a>]);

impl<'t> Flat<'t> {
    /// None unless `text` is one container of at most `levels` levels, with nothing in it that the
    /// reader must look at: no repeated or escaped key, and no number with an exponent.
    pub fn parse(text: &'t str, levels: usize) -> Option<Self> {
        let mut json = Jiter::new(text.as_bytes());
        let first =
            json.peek().ok().filter(|first| matches!(*first, Peek::Array | Peek::Object))?;
        let mut flat = Self { text, tokens: Vec::with_capacity((text.len() / 16).min(1024) + 8) };
        flat.push(&mut json, first, levels)?;
        json.finish().ok().map(|()| flat)
    }

    pub fn root(&self) -> FlatValue<'_> {
        FlatValue(&self.tokens)
    }

    /// As [`serde_json`] would write its value.
    pub fn to_compact(&self) -> String {
        let mut json = String::with_capacity(self.text.len());
        self.root().write(&mut json);
        json
    }

    fn push(&mut self, json: &mut Jiter<'t>, first: Peek, levels: usize) -> Option<()> {
        let (start, at) = (json.current_index(), self.tokens.len());
        budget::spend(1);
        self.tokens.push(Token::Null);
        self.tokens[at] = match first {
            Peek::Null => json.known_null().ok().map(|()| Token::Null)?,
            Peek::True | Peek::False => Token::Bool(json.known_bool(first).ok()?),
            Peek::String => {
                budget::spend(json.known_bytes().ok()?.len() / 64);
                Token::String(&self.text[start..json.current_index()])
            }
            Peek::Array => {
                let (levels, mut items) = (levels.checked_sub(1)?, 0);
                let mut next = json.known_array().ok()?;
                while let Some(first) = next {
                    self.push(json, first, levels)?;
                    (items, next) = (items + 1, json.array_step().ok()?);
                }
                Token::Array(items, self.tokens.len() - at)
            }
            Peek::Object => {
                let (levels, mut members) = (levels.checked_sub(1)?, 0);
                let mut next = json.next_object_bytes().ok()?;
                while let Some(key) = next {
                    let key = self.plain_key(key)?;
                    let mut earlier = Members(Items(&self.tokens[at + 1..], members));
                    if members == MAX_MEMBERS || earlier.any(|(other, _)| other == key) {
                        return None;
                    }
                    self.tokens.push(Token::Key(key));
                    let first = json.peek().ok()?;
                    self.push(json, first, levels)?;
                    (members, next) = (members + 1, json.next_key_bytes().ok()?);
                }
                Token::Object(members, self.tokens.len() - at)
            }
            _ => {
                let digits = json.known_number_bytes(first).ok()?;
                if digits.len() > MAX_DIGITS || digits.iter().any(u8::is_ascii_alphabetic) {
                    return None;
                }
                Token::Number(&self.text[start..json.current_index()])
            }
        };
        Some(())
    }

    /// `key` is a part of the text, but the parser lends it only until its next step.
    fn plain_key(&self, key: &[u8]) -> Option<&'t str> {
        let start = key.as_ptr().addr() - self.text.as_ptr().addr();
        key.iter().all(|byte| *byte != b'\\').then(|| &self.text[start..start + key.len()])
    }
}

impl<'a> FlatValue<'a> {
    pub fn token(self) -> &'a Token<'a> {
        &self.0[0]
    }

    pub fn as_string(self) -> Option<Cow<'a, str>> {
        let Token::String(quoted) = *self.token() else { return None };
        Some(match quoted.contains('\\') {
            true => serde_json::from_str::<String>(quoted).expect("it has been parsed").into(),
            false => quoted[1..quoted.len() - 1].into(),
        })
    }

    pub fn items(self) -> Option<Items<'a>> {
        let Token::Array(items, _) = *self.token() else { return None };
        Some(Items(&self.0[1..], items))
    }

    pub fn members(self) -> Option<Members<'a>> {
        let Token::Object(members, _) = *self.token() else { return None };
        Some(Members(Items(&self.0[1..], members)))
    }

    pub fn to_value(self) -> Value {
        budget::spend(4);
        match *self.token() {
            Token::Null | Token::Key(_) => Value::Null,
            Token::Bool(value) => value.into(),
            Token::Number(digits) => Value::Number(digits.parse().expect("it has been parsed")),
            Token::String(_) => self.as_string().into(),
            Token::Array(..) => self.items().into_iter().flatten().map(Self::to_value).collect(),
            Token::Object(..) => {
                self.members().into_iter().flatten().map(|(key, it)| (key, it.to_value())).collect()
            }
        }
    }

    fn write(self, json: &mut String) {
        budget::spend(1);
        match *self.token() {
            // Only these two escapes have another spelling.
            Token::String(quoted) if quoted.contains("\\u") || quoted.contains("\\/") => {
                json.push_str(&self.to_value().to_string());
            }
            Token::Number(written) | Token::String(written) => json.push_str(written),
            Token::Array(..) => {
                json.push('[');
                for (number, item) in self.items().into_iter().flatten().enumerate() {
                    json.push_str(if number > 0 { "," } else { "" });
                    item.write(json);
                }
                json.push(']');
            }
            Token::Object(..) => {
                json.push('{');
                for (number, (key, value)) in self.members().into_iter().flatten().enumerate() {
                    json.extend([if number > 0 { ",\"" } else { "\"" }, key, "\":"]);
                    value.write(json);
                }
                json.push('}');
            }
            Token::Bool(value) => json.push_str(if value { "true" } else { "false" }),
            Token::Null | Token::Key(_) => json.push_str("null"),
        }
    }
}

/// The tokens from the next item on, and how many items are left.
#[derive(Clone, Copy)]
pub(crate) struct Items<'a>(&'a [Token<'a>], usize);

#[derive(Clone, Copy)]
pub(crate) struct Members<'a>(Items<'a>);

impl<'a> Iterator for Items<'a> {
    type Item = FlatValue<'a>;

    fn next(&mut self) -> Option<FlatValue<'a>> {
        self.1 = self.1.checked_sub(1)?;
        let item = FlatValue(self.0);
        let length = match self.0[0] {
            Token::Array(_, length) | Token::Object(_, length) => length,
            _ => 1,
        };
        self.0 = &self.0[length..];
        Some(item)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.1, Some(self.1))
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = (&'a str, FlatValue<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let Items([Token::Key(key), rest @ ..], 1..) = self.0 else { return None };
        self.0.0 = rest;
        Some((key, self.0.next()?))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}
