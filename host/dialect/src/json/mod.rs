//! JSON as the bytes that it came in. Only what is asked for is read, and an edit leaves every
//! other byte alone.
//!
//! A path is keys joined by dots. A key in camel case also matches its spelling in snake case,
//! because Gemini takes both. Of a repeated key the last counts, as it does in every SDK.

mod scan;
mod unescape;
mod write;

use std::borrow::Cow;

pub use scan::string_end;
pub use unescape::Unescaper;
pub(crate) use write::object;
pub use write::{Raw, ToJson};

/// One value, or none: whatever is looked up and not there is absent, and reads as empty.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Json<'a>(&'a [u8]);

impl<'a> Json<'a> {
    pub const ABSENT: Self = Self(b"");
    pub const NULL: Self = Self(b"null");
    pub const EMPTY_LIST: Self = Self(b"[]");
    pub const EMPTY_OBJECT: Self = Self(b"{}");

    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes.trim_ascii())
    }

    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    /// The only check that reads every byte.
    pub fn is_valid(self) -> bool {
        str::from_utf8(self.0).is_ok_and(is_json)
    }

    /// Neither absent nor null.
    pub fn exists(self) -> bool {
        !matches!(self.0, b"" | b"null")
    }

    /// It exists, and is neither false nor an empty string, list or object.
    pub fn is_filled(self) -> bool {
        match self.0 {
            [b'[' | b'{', inside @ .., _] => !inside.trim_ascii_start().is_empty(),
            b"false" | b"\"\"" => false,
            _ => self.exists(),
        }
    }

    pub fn is_object(self) -> bool {
        matches!(self.0, [b'{', .., b'}'])
    }

    pub fn is_list(self) -> bool {
        matches!(self.0, [b'[', .., b']'])
    }

    pub fn is_string(self) -> bool {
        matches!(self.0, [b'"', .., b'"'])
    }

    pub fn is_true(self) -> bool {
        self.0 == b"true"
    }

    pub fn is_false(self) -> bool {
        self.0 == b"false"
    }

    pub fn is_zero(self) -> bool {
        str::from_utf8(self.0).is_ok_and(|number| number.parse() == Ok(0.0))
    }

    pub fn is(self, text: &str) -> bool {
        self.is_string() && self.text() == text
    }

    pub fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    pub fn filled(self) -> Option<Self> {
        self.is_filled().then_some(self)
    }

    pub fn count(self) -> Option<usize> {
        str::from_utf8(self.0).ok()?.parse().ok()
    }

    /// What stands between a string's quotes, still escaped.
    pub fn escaped(self) -> &'a [u8] {
        if let [b'"', inside @ .., b'"'] = self.0 { inside } else { b"" }
    }

    /// A string's text.
    pub fn text(self) -> Cow<'a, str> {
        let escaped = lossy(self.escaped());
        if !escaped.contains('\\') {
            return escaped;
        }
        let (mut text, mut unescaper) = (String::new(), Unescaper::default());
        unescaper.push(&escaped, &mut text);
        unescaper.flush(&mut text);
        text.into()
    }

    /// A string's text, or any other value but null as it is written.
    pub fn text_or_source(self) -> Cow<'a, str> {
        if self.is_string() || !self.exists() { self.text() } else { self.source() }
    }

    /// The value as it is written.
    pub fn source(self) -> Cow<'a, str> {
        lossy(self.0)
    }

    /// Whether these bytes occur anywhere: a quick way to rule out a closer look.
    pub fn mentions(self, bytes: &str) -> bool {
        memchr::memmem::find(self.0, bytes.as_bytes()).is_some()
    }

    pub fn get(self, path: &str) -> Self {
        match split_path(path) {
            _ if self.0.is_empty() => self,
            Some((key, rest)) => self.fields([key])[0].get(rest),
            None => self.fields([path])[0],
        }
    }

    /// Several keys of an object in one pass.
    pub fn fields<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        let mut values = [Self::ABSENT; N];
        for (key, value) in self.members() {
            if let Some(found) = key.position_among(&keys) {
                values[found] = value;
            }
        }
        values
    }

    #[inline(always)]
    fn position_among(self, keys: &[&str]) -> Option<usize> {
        let among = |key: &[u8]| keys.iter().position(|wanted| is_spelling(key, wanted));
        let key = self.escaped();
        among(key).or_else(|| has_escape(key).then(|| among(self.text().as_bytes()))?)
    }

    pub fn members(self) -> Members<'a> {
        Members(Cursor::inside(self, b'{'))
    }

    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        let mut cursor = Cursor::inside(self, b'[');
        std::iter::from_fn(move || cursor.entry(Cursor::value))
    }

    /// The items of a list, or a lone value that stands for a list of one.
    pub fn one_or_many(self) -> impl Iterator<Item = Self> {
        self.items().chain((self.exists() && !self.is_list()).then_some(self))
    }

    /// The object that a list ends with. What comes before it is not scanned.
    pub fn last_object(self) -> Self {
        let [b'[', inside @ .., b']'] = self.0 else { return Self::ABSENT };
        let inside = inside.trim_ascii_end();
        let start = inside.ends_with(b"}").then(|| scan::object_start(inside)).flatten();
        start.map_or(Self::ABSENT, |start| Self(&inside[start..]))
    }
}

/// Whether all of `text` is one value.
pub fn is_json(text: &str) -> bool {
    let mut json = jiter::Jiter::new(text.as_bytes());
    // The quicker parser refuses deep nesting, and the half of a surrogate pair that an event may hold.
    json.next_skip().is_ok() && json.finish().is_ok()
        || serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

/// A path's first key and the rest, if it has several. Paths are too short for `split_once` to pay.
#[inline]
pub fn split_path(path: &str) -> Option<(&str, &str)> {
    path.bytes().position(|byte| byte == b'.').map(|dot| (&path[..dot], &path[dot + 1..]))
}

/// `from_utf8` is several times quicker on valid text.
fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// Keys are too short for `contains` to pay.
#[inline]
pub fn has_escape(key: &[u8]) -> bool {
    key.iter().fold(false, |found, &byte| found | (byte == b'\\'))
}

#[inline]
fn is_spelling(key: &[u8], wanted: &str) -> bool {
    key.first() == wanted.as_bytes().first()
        && (key == wanted.as_bytes() || is_snake_case(key, wanted))
}

fn is_snake_case(key: &[u8], wanted: &str) -> bool {
    let mut key = key.iter().copied();
    let is_prefix = wanted.bytes().all(|byte| {
        (!byte.is_ascii_uppercase() || key.next() == Some(b'_'))
            && key.next() == Some(byte.to_ascii_lowercase())
    });
    is_prefix && key.next().is_none()
}

#[derive(Clone, Copy)]
struct Cursor<'a> {
    rest: &'a [u8],
    started: bool,
}

impl<'a> Cursor<'a> {
    fn inside(container: Json<'a>, bracket: u8) -> Self {
        Self { rest: container.0.strip_prefix(&[bracket]).unwrap_or_default(), started: false }
    }

    /// Reads the next entry, or stays where it is.
    #[inline]
    fn entry<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        if ahead.started {
            ahead.pass(b',')?;
        }
        let entry = read(&mut ahead)?;
        *self = Self { rest: ahead.rest, started: true };
        Some(entry)
    }

    #[inline]
    fn pass(&mut self, byte: u8) -> Option<()> {
        let (&first, rest) = self.rest.trim_ascii_start().split_first()?;
        (first == byte).then(|| self.rest = rest)
    }

    #[inline(always)]
    fn value(&mut self) -> Option<Json<'a>> {
        let rest = self.rest.trim_ascii_start();
        let (value, rest) = rest.split_at(scan::value_end(rest)?);
        self.rest = rest;
        Some(Json(value))
    }
}

/// An object's keys and values, up to its end or its first fault.
pub struct Members<'a>(Cursor<'a>);

impl Members<'_> {
    pub fn reached_the_end(&self) -> bool {
        self.0.rest.trim_ascii() == b"}"
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = (Json<'a>, Json<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.entry(|cursor| {
            let key = cursor.value().filter(|key| key.is_string())?;
            cursor.pass(b':')?;
            Some((key, cursor.value()?))
        })
    }
}
