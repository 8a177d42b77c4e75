//! A request's target and top-level members, found in one scan.

use std::borrow::Cow;

use bytes::Bytes;
use indexmap::IndexMap;

use crate::{
    Malformed,
    json::{Json, ToJson},
    reply::without_bom,
};

#[derive(Clone)]
pub struct Body {
    /// The path and query.
    pub target: String,
    /// Pairs of key and value, both as JSON.
    members: Vec<(Bytes, Bytes)>,
    folds_keys: bool,
}

impl Body {
    /// Of a repeated key only the last value is kept. The flag is true if there was one.
    pub fn parse(target: &str, bytes: &Bytes, folds_keys: bool) -> Result<(Self, bool), Malformed> {
        let mut found = Json::new(without_bom(bytes)).members();
        let mut unique = IndexMap::with_capacity(16);
        let mut repeats = false;
        for (key, value) in &mut found {
            let name = key.text();
            let name = if folds_keys { Cow::Owned(folded(&name).collect()) } else { name };
            let member = (bytes.slice_ref(key.bytes()), bytes.slice_ref(value.bytes()));
            repeats |= unique.insert(name, member).is_some();
        }
        if !found.reached_the_end() {
            return Err(Malformed("the request body is not a JSON object".into()));
        }
        let members = unique.into_values().collect();
        Ok((Self { target: target.into(), members, folds_keys }, repeats))
    }

    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    fn position(&self, wanted: &str) -> Option<usize> {
        self.members.iter().position(|(key, _)| {
            let key = Json::new(key);
            match key.escaped() {
                _ if self.folds_keys => folded(&key.text()).eq(folded(wanted)),
                plain if plain.len() <= wanted.len() => plain == wanted.as_bytes(),
                longer => longer.contains(&b'\\') && key.is(wanted),
            }
        })
    }

    pub fn get(&self, path: &str) -> Json<'_> {
        match path.split_once('.') {
            Some((key, rest)) => self.get(key).get(rest),
            None => self.position(path).map_or(Json::ABSENT, |at| Json::new(&self.members[at].1)),
        }
    }

    pub fn set(&mut self, path: &str, value: impl ToJson) {
        let (key, value) = match path.split_once('.') {
            Some((key, rest)) => (key, self.get(key).set(rest, value)),
            None => (path, value.into_raw()),
        };
        match self.position(key) {
            Some(at) => self.members[at].1 = value.into(),
            None => self.members.push((key.into_raw().into(), value.into())),
        }
    }

    /// Also removes a top-level object that this leaves empty.
    pub fn remove(&mut self, path: &str) {
        match path.split_once('.') {
            Some(_) if self.get(path) == Json::ABSENT => {}
            Some((key, rest)) => match self.get(key).remove(rest) {
                others if others.json().is_filled() => self.set(key, others),
                _ => self.remove(key),
            },
            None => drop(self.position(path).map(|at| self.members.remove(at))),
        }
    }

    /// Writes the body, and lets go of the bytes that it was made from.
    pub fn write(&mut self) -> Bytes {
        let length = self.members.iter().map(|(key, value)| key.len() + value.len() + 2);
        let mut bytes = Vec::with_capacity(length.sum::<usize>() + 2);
        bytes.push(b'{');
        for (key, value) in &self.members {
            let comma: &[u8] = if bytes.len() > 1 { b"," } else { b"" };
            [comma, key, b":", value].iter().for_each(|piece| bytes.extend_from_slice(piece));
        }
        bytes.push(b'}');
        let bytes = Bytes::from(bytes);
        let mut end = 0;
        for piece in self.members.iter_mut().flat_map(|(key, value)| [key, value]) {
            end += 1 + piece.len();
            *piece = bytes.slice(end - piece.len()..end);
        }
        bytes
    }

    /// The first of these limits that is set, as an error should name it.
    pub fn token_limit(&self, paths: &[&str]) -> Option<String> {
        paths.iter().find_map(|path| {
            let key = path.rsplit('.').next()?;
            Some(format!("{key} = {}", self.get(path).count()?))
        })
    }
}

fn folded(key: &str) -> impl Iterator<Item = char> {
    key.chars().filter(|&letter| letter != '_').map(|letter| letter.to_ascii_lowercase())
}
