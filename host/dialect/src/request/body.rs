//! A request's target and top-level members, found in one scan.

use bytes::Bytes;
use indexmap::IndexMap;

use crate::{
    Malformed,
    json::{Json, ToJson, has_escape, split_path},
    reply::without_bom,
};

#[derive(Clone)]
pub struct Body {
    /// The path and query.
    pub target: String,
    /// Pairs of key and value, both as JSON. A key has no needless escapes.
    members: Vec<(Bytes, Bytes)>,
    folds_keys: bool,
}

impl Body {
    /// Of a repeated key only the last value is kept. The flag is true if there was one.
    pub fn parse(target: &str, bytes: &Bytes, folds_keys: bool) -> Result<(Self, bool), Malformed> {
        let mut found = Json::new(without_bom(bytes)).members();
        // Room for a usual request and no more, since a held stream keeps it.
        let mut unique = IndexMap::with_capacity(7);
        let mut repeats = false;
        for (key, value) in &mut found {
            let key = match has_escape(key.bytes()) {
                true => (&*key.text()).into_raw().into(),
                false => bytes.slice_ref(key.bytes()),
            };
            let name: Bytes = if folds_keys { folded(&key).collect() } else { key.clone() };
            let member = (key, bytes.slice_ref(value.bytes()));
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
        let mut keys = self.members.iter().map(|(key, _)| &key[1..key.len() - 1]);
        match self.folds_keys {
            true => keys.position(|key| folded(key).eq(folded(wanted.as_bytes()))),
            false => keys.position(|key| key == wanted.as_bytes()),
        }
    }

    pub fn get(&self, path: &str) -> Json<'_> {
        match split_path(path) {
            Some((key, rest)) => self.get(key).get(rest),
            None => self.position(path).map_or(Json::ABSENT, |at| Json::new(&self.members[at].1)),
        }
    }

    pub fn set(&mut self, path: &str, value: impl ToJson) {
        let (key, value) = match split_path(path) {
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
        match split_path(path) {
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

    /// The key and value of the first of these limits that is set.
    pub fn token_limit(&self, paths: &[&'static str]) -> Option<(&'static str, usize)> {
        paths.iter().find_map(|&path| Some((path.rsplit('.').next()?, self.get(path).count()?)))
    }
}

fn folded(key: &[u8]) -> impl Iterator<Item = u8> {
    key.iter().filter(|&&byte| byte != b'_').map(u8::to_ascii_lowercase)
}
