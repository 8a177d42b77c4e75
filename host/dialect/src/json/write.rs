//! Builds JSON, and edits it by splicing.

use bytes::Bytes;
use serde_json::{Value, value::RawValue};

use super::{Json, split_path};

/// An owned value. The default is absent.
#[derive(Clone, Default)]
pub struct Raw(Vec<u8>);

/// What can stand as a value. An absent one writes nothing, and is left out of lists and objects.
pub trait ToJson {
    fn into_raw(self) -> Raw;
}

/// An object of the given members, in that order.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::json::Raw::object([$(($key, $crate::json::ToJson::into_raw($value))),*])
    };
}
pub(crate) use object;

impl Raw {
    pub fn json(&self) -> Json<'_> {
        Json(&self.0)
    }

    pub fn object<'k>(members: impl IntoIterator<Item = (&'k str, Raw)>) -> Self {
        let members = members.into_iter().filter(|(_, value)| !value.0.is_empty());
        Self::enclosing(
            b"{}",
            members.map(|(key, value)| member(key.into_raw().json(), value.json())),
        )
    }

    pub fn list(items: impl IntoIterator<Item = impl ToJson>) -> Self {
        let items = items.into_iter().map(|item| item.into_raw().0);
        Self::enclosing(b"[]", items.filter(|item| !item.is_empty()))
    }

    fn enclosing([open, close]: &[u8; 2], entries: impl Iterator<Item = Vec<u8>>) -> Self {
        Self([&[*open], &entries.collect::<Vec<_>>().join(&b',')[..], &[*close]].concat())
    }

    /// Strings end to end, with their escapes as they are.
    pub fn joined<'a>(strings: impl IntoIterator<Item = Json<'a>>) -> Self {
        let (quote, insides) = ([&b"\""[..]], strings.into_iter().map(Json::escaped));
        Self(quote.into_iter().chain(insides).chain(quote).collect::<Vec<_>>().concat())
    }

    pub fn set(self, path: &str, value: impl ToJson) -> Self {
        self.json().set(path, value)
    }

    pub fn remove(self, path: &str) -> Self {
        self.json().remove(path)
    }

    /// Sets `path` only where it has a value already.
    pub fn reset(self, path: &str, value: impl ToJson) -> Self {
        if self.json().get(path).exists() { self.set(path, value) } else { self }
    }

    /// Sets each member of `other` that is not null.
    pub fn overlay(self, other: Json<'_>) -> Self {
        let members = other.members().filter(|(_, value)| value.exists());
        members
            .fold(self, |all, (key, value)| all.json().set_key(&key.text(), |_| value.into_raw()))
    }
}

fn member(key: Json<'_>, value: Json<'_>) -> Vec<u8> {
    [key.0, b":", value.0].concat()
}

impl Json<'_> {
    /// Makes the objects on the way where they are missing. An absent `value` changes nothing.
    pub fn set(self, path: &str, value: impl ToJson) -> Raw {
        let value = value.into_raw();
        match split_path(path) {
            _ if value.0.is_empty() => self.into_raw(),
            Some((key, rest)) => self.set_key(key, |inner| inner.set(rest, value)),
            None => self.set_key(path, |_| value),
        }
    }

    fn set_key(self, key: &str, change: impl FnOnce(Json<'_>) -> Raw) -> Raw {
        let object = if self.is_object() { self } else { Json::EMPTY_OBJECT };
        let [old] = object.fields([key]);
        let new = change(old);
        if old == Json::ABSENT {
            object.with_entry(&member(key.into_raw().json(), new.json()))
        } else {
            object.replace(old, new)
        }
    }

    pub fn remove(self, path: &str) -> Raw {
        match split_path(path) {
            _ if self.get(path) == Json::ABSENT => self.into_raw(),
            Some((key, rest)) => self.set_key(key, |inner| inner.remove(rest)),
            None => self.filter(|key| key.position_among(&[path]).is_none()),
        }
    }

    /// An object of only these keys.
    pub fn pick(self, keys: &[&str]) -> Raw {
        self.filter(|key| key.position_among(keys).is_some())
    }

    fn filter(self, keeps: impl Fn(Json<'_>) -> bool) -> Raw {
        let kept = self.members().filter(|&(key, _)| keeps(key));
        Raw::enclosing(b"{}", kept.map(|(key, value)| member(key, value)))
    }

    /// `inner` must have been read from this value.
    pub fn replace(self, inner: Json<'_>, value: impl ToJson) -> Raw {
        let start = inner.0.as_ptr().addr() - self.0.as_ptr().addr();
        Raw([&self.0[..start], &value.into_raw().0, &self.0[start + inner.0.len()..]].concat())
    }

    /// This list with more items at its end. A lone value is first made a list.
    pub fn push(self, items: impl IntoIterator<Item = impl ToJson>) -> Raw {
        let items = Raw::list(items);
        match self.is_list() {
            true => self.with_entry(&items.0[1..items.0.len() - 1]),
            false => Raw::list(self.one_or_many().chain(items.json().items())),
        }
    }

    /// This list with more items before `item`, which must have been read from it.
    pub fn insert(self, item: Json<'_>, items: impl IntoIterator<Item = impl ToJson>) -> Raw {
        let all = Raw::list(items).json().push([item]);
        self.replace(item, Json(&all.0[1..all.0.len() - 1]))
    }

    /// This string with one more paragraph.
    pub fn with_paragraph(self, text: &str) -> Raw {
        let gap = if self.escaped().is_empty() { Json::ABSENT } else { Json(br#""\n\n""#) };
        Raw::joined([self, gap, text.into_raw().json()])
    }

    fn with_entry(self, entry: &[u8]) -> Raw {
        let (open, close) = self.0.split_at(self.0.len() - 1);
        let comma: &[u8] = if self.is_filled() && !entry.is_empty() { b"," } else { b"" };
        Raw([open, comma, entry, close].concat())
    }
}

impl From<Raw> for Bytes {
    fn from(raw: Raw) -> Self {
        raw.0.into()
    }
}

impl ToJson for Raw {
    fn into_raw(self) -> Raw {
        self
    }
}

impl ToJson for &Raw {
    fn into_raw(self) -> Raw {
        self.clone()
    }
}

impl ToJson for Json<'_> {
    fn into_raw(self) -> Raw {
        Raw(self.0.to_vec())
    }
}

impl<T: ToJson> ToJson for Option<T> {
    fn into_raw(self) -> Raw {
        self.map(T::into_raw).unwrap_or_default()
    }
}

impl<T: ToJson, const N: usize> ToJson for [T; N] {
    fn into_raw(self) -> Raw {
        Raw::list(self)
    }
}

impl ToJson for &str {
    fn into_raw(self) -> Raw {
        let mut quoted = Vec::with_capacity(self.len() + self.len() / 4 + 2);
        let mut writer = jiter::JsonWriter::new(&mut quoted);
        writer.write_str(self).expect("a string can be written to memory");
        writer.finish();
        Raw(quoted)
    }
}

impl ToJson for String {
    fn into_raw(self) -> Raw {
        self.as_str().into_raw()
    }
}

macro_rules! serialized {
    ($($type:ty),*) => {$(
        impl ToJson for $type {
            fn into_raw(self) -> Raw {
                Raw(serde_json::to_vec(&self).expect("plain values always serialize"))
            }
        }
    )*};
}
serialized!(bool, u16, u64, usize, &Value, &RawValue);
