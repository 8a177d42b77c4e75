//! Changes that the schema dictates: only at places that fail it or that an app would misread, and
//! only where one result is possible.

pub(crate) mod strays;

use std::{
    collections::{HashMap, HashSet},
    hash::BuildHasher,
};

use serde_json::{Map, Value};

use crate::{
    Change, Terms, budget, json,
    keys::Keys,
    number::{self, Spellings},
    read::{self, Expected},
    schema::{Kinds, NodeId},
    subschemas::{Subschemas, consequences},
    union::Union,
};

pub(crate) struct Aligner<'a> {
    terms: &'a Terms,
    spellings: &'a mut Spellings,
    changes: Vec<Change>,
    /// What became of a value under a union with several likely branches. Each of those may lead
    /// to the same inner union, so without this the work would multiply at every level.
    tried: HashMap<(Vec<NodeId>, u64), Aligned>,
}

#[derive(Clone)]
struct Aligned {
    /// None if the value stays as it was.
    result: Option<Value>,
    changes: Vec<Change>,
}

impl<'a> Aligner<'a> {
    /// Aligns `value`, which stands at `path`.
    pub fn align(
        terms: &'a Terms,
        spellings: &'a mut Spellings,
        subschemas: &Subschemas<'_>,
        value: &mut Value,
        path: &str,
    ) -> Vec<Change> {
        let mut aligner = Self { terms, spellings, changes: Vec::new(), tried: HashMap::new() };
        let is_met = subschemas.accepts(value);
        if path.is_empty() && (!is_met || strays::wrapper(terms, subschemas, value).is_some()) {
            aligner.unwrap(subschemas, value);
        }
        if !is_met {
            aligner.value(subschemas, value, path);
        } else if aligner.changes.is_empty() {
            strays::respell(subschemas, value, path, &mut aligner.changes);
        }
        aligner.changes
    }

    fn record(&mut self, path: &str, code: &str, from: Option<&Value>, to: Option<&Value>) {
        budget::spend(32);
        self.changes.push(Change::new("align", path, code, from, to));
    }

    /// Takes the answer out of a wrapper.
    fn unwrap(&mut self, subschemas: &Subschemas<'_>, value: &mut Value) {
        let expected = Expected::of(self.terms);
        let Some((key, inner)) =
            value.as_object().filter(|only| only.len() == 1).and_then(|only| only.iter().next())
        else {
            return;
        };
        if !expected.is_wrapper(key) {
            return;
        }
        let (mut inner, before) = (inner.clone(), self.changes.len());
        self.record("", "wrapper", Some(&key.as_str().into()), None);
        let is_text = inner.is_string();
        if is_text {
            self.convert(subschemas, &mut inner, "");
        }
        // With no keys to know the answer by, only its validity tells that the key was a wrapper.
        let is_answer = match &inner {
            Value::Object(members) if expected.has_keys() => {
                members.keys().any(|key| expected.declares(key))
            }
            Value::Object(_) => subschemas.accepts(&inner),
            other => subschemas.kinds().admits(other) && !subschemas.kinds().has(Kinds::OBJECT),
        };
        if is_answer {
            *value = inner;
        } else {
            self.changes.truncate(before);
        }
    }

    fn value(&mut self, subschemas: &Subschemas<'_>, value: &mut Value, path: &str) {
        if subschemas.accepts(value)
            || self.convert(subschemas, value, path) && subschemas.accepts(value)
        {
            return;
        }
        if json::is_container(value) && subschemas.kinds().admits(value) {
            self.container(subschemas, 0, value, path);
        }
    }

    /// Gives `value` the type that belongs here, if it spells a value of that type.
    fn convert(&mut self, subschemas: &Subschemas<'_>, value: &mut Value, path: &str) -> bool {
        let kinds = subschemas.kinds();
        let converted = match &*value {
            // No type is asked for, so another one would only slip past what strings must meet.
            _ if kinds == Kinds::ALL => None,
            Value::String(text) => self.decode(text, kinds, path).filter(|(_, decoded)| {
                // Where strings are allowed too, only a valid result shows that this one was not meant.
                // "14.03" may be a date in the wrong format, unless the allowed strings are listed.
                let are_listed = || {
                    subschemas
                        .with_likely_branches(value)
                        .nodes()
                        .any(|node| node.choices().is_some())
                };
                !kinds.has(Kinds::STRING)
                    || !decoded.is_null()
                        && subschemas.accepts(decoded)
                        && (!decoded.is_number() || are_listed())
            }),
            Value::Number(number)
                if kinds.has(Kinds::STRING)
                    && !kinds.has(Kinds::NUMBER)
                    && !self.spellings.lost
                    && !may_mean_other(subschemas, value) =>
            {
                Some(("number-to-string", self.spellings.spell(number.as_str()).into()))
            }
            Value::Object(members)
                if !kinds.has(Kinds::OBJECT) && is_lone_item(subschemas, value, members) =>
            {
                Some(("object-to-list", Value::Array(vec![value.clone()])))
            }
            _ => None,
        };
        let Some((code, converted)) = converted else { return false };
        self.record(path, code, Some(value), Some(&converted));
        *value = converted;
        true
    }

    /// The value of one of `kinds` that `text` holds as JSON.
    fn decode(&mut self, text: &str, kinds: Kinds, path: &str) -> Option<(&'static str, Value)> {
        let text = text.trim();
        let levels = self.terms.limits.depth().saturating_sub(json::segments(path).count());
        let boolean = [true, false]
            .into_iter()
            .find(|boolean| text.eq_ignore_ascii_case(&boolean.to_string()));
        let decoded =
            boolean.map(Value::Bool).or_else(|| read::strict(text, levels, self.spellings))?;
        let code = match decoded {
            Value::Number(_) if number::may_be_grouped(text) => return None,
            Value::Number(_) => "string-to-number",
            Value::Bool(_) => "string-to-boolean",
            Value::String(_) => return None,
            _ if read::has_second_reading(text) => return None,
            _ => "json-in-string",
        };
        kinds.admits(&decoded).then_some((code, decoded))
    }

    /// Aligns what `value` holds. The first `settled` unions of `subschemas` have been dealt with.
    fn container(
        &mut self,
        subschemas: &Subschemas<'_>,
        settled: usize,
        value: &mut Value,
        path: &str,
    ) {
        budget::descend(|| {
            let failing = subschemas
                .unions()
                .enumerate()
                .skip(settled)
                .find(|(_, union)| union.matches(value) == 0);
            if let Some((index, union)) = failing {
                return self.union(subschemas, union, index + 1, value, path);
            }
            let before = self.changes.len();
            let fits = match value {
                Value::Object(members) => self.members(subschemas, members, path),
                Value::Array(items) => self.items(subschemas, items, path),
                _ => true,
            };
            // A condition on a value that is yet to be mended may choose the wrong branch.
            if fits && self.changes.len() == before {
                let mut wider = subschemas.clone();
                subschemas
                    .nodes()
                    .flat_map(|node| consequences(node, value))
                    .for_each(|node| wider.add(node));
                if wider.ids() != subschemas.ids() {
                    self.container(&wider, subschemas.unions().count(), value, path);
                }
            }
        });
    }

    fn union<'s>(
        &mut self,
        subschemas: &Subschemas<'s>,
        union: Union<'s>,
        settled: usize,
        value: &mut Value,
        path: &str,
    ) {
        let likely = union.likely(value);
        if let [only] = likely[..] {
            return self.container(&subschemas.with(only), settled, value, path);
        }
        let mut ids = subschemas.ids();
        ids.extend(likely.iter().map(|branch| branch.id()));
        let key = (ids, self.tried.hasher().hash_one((path, json::digest(value))));
        if !self.tried.contains_key(&key) {
            let mut valid: Vec<Aligned> = Vec::new();
            for branch in likely {
                let aligned = self.try_out(&subschemas.with(branch), settled, value, path);
                let is_new =
                    |result| !valid.iter().any(|other| other.result.as_ref() == Some(result));
                if aligned
                    .result
                    .as_ref()
                    .is_some_and(|result| branch.accepts(result) && is_new(result))
                {
                    valid.push(aligned);
                }
            }
            let aligned = match (valid.len(), &union.nearest(value)[..]) {
                (1, _) => valid.remove(0),
                (0, [nearest]) => self.try_out(&subschemas.with(*nearest), settled, value, path),
                _ => self.try_out(subschemas, settled, value, path),
            };
            self.tried.insert(key.clone(), aligned);
        }
        let Aligned { result, changes } = self.tried[&key].clone();
        self.changes.extend(changes);
        if let Some(result) = result {
            *value = result;
        }
    }

    fn try_out(
        &mut self,
        subschemas: &Subschemas<'_>,
        settled: usize,
        value: &Value,
        path: &str,
    ) -> Aligned {
        let (mut result, before) = (value.clone(), self.changes.len());
        self.container(subschemas, settled, &mut result, path);
        let changes = self.changes.split_off(before);
        Aligned { result: (!changes.is_empty()).then_some(result), changes }
    }

    /// Returns whether each member now fits its subschemas.
    fn members(
        &mut self,
        subschemas: &Subschemas<'_>,
        members: &mut Map<String, Value>,
        path: &str,
    ) -> bool {
        let keys = Keys::of(subschemas);
        let mut renames = renames(subschemas, &keys, members);
        // With nothing left of it, an error or a refusal would pass for an empty answer.
        let may_drop =
            self.terms.drop_unknown && members.keys().any(|key| keys.knows(subschemas, key));
        let mut fits = true;
        for (mut key, mut member) in std::mem::take(members) {
            if let Some(name) = renames.remove(&key) {
                self.changes.push(respelling(path, &key, &name));
                key = name;
            }
            let (inner, inner_path) = (subschemas.member(&key), json::join(path, &key));
            if inner.accepts(&member) {
                // It stays as it is.
            } else if member.is_null() && keys.may_omit_null(subschemas, &key, self.terms) {
                self.record(&inner_path, "null-removed", Some(&member), None);
                continue;
            } else if may_drop && inner.kinds() == Kinds::NONE && !keys.knows(subschemas, &key) {
                self.record(&inner_path, "unknown-key-dropped", Some(&member), None);
                continue;
            } else {
                self.value(&inner, &mut member, &inner_path);
                fits = false;
            }
            members.insert(key, member);
        }
        fits
    }

    fn items(&mut self, subschemas: &Subschemas<'_>, items: &mut [Value], path: &str) -> bool {
        let mut fits = true;
        for (index, item) in items.iter_mut().enumerate() {
            let inner = subschemas.item(index);
            if !inner.accepts(item) {
                self.value(&inner, item, &json::join(path, &index.to_string()));
                fits = false;
            }
        }
        fits
    }
}

/// The misspelt keys with their names, if one of them fails as it is spelled. With only some
/// renamed, an app would take its defaults for the others.
fn renames(
    subschemas: &Subschemas<'_>,
    declared: &Keys,
    members: &Map<String, Value>,
) -> HashMap<String, String> {
    let names = unrivalled(declared.spellings(subschemas, members));
    let fails = names.iter().any(|(key, name)| declared.requires(name) || subschemas.forbids(key));
    if fails { names } else { HashMap::new() }
}

/// Of keys and the names that they are spellings of, those that alone stand for their name.
fn unrivalled(spellings: Vec<(String, String)>) -> HashMap<String, String> {
    let mut keys = HashMap::new();
    for (key, name) in spellings {
        keys.entry(name).and_modify(|only| *only = None).or_insert(Some(key));
    }
    keys.into_iter().filter_map(|(name, key)| Some((key?, name))).collect()
}

fn respelling(path: &str, key: &str, name: &str) -> Change {
    budget::spend(32);
    let (from, to) = (key.into(), name.into());
    Change::new("align", &json::join(path, name), "key-spelling", Some(&from), Some(&to))
}

/// Whether `number` may stand for something else than its digits: a boolean, or a moment.
fn may_mean_other(subschemas: &Subschemas<'_>, number: &Value) -> bool {
    subschemas.kinds().has(Kinds::BOOLEAN) && matches!(number.as_f64(), Some(0.0 | 1.0))
        || subschemas.with_every_branch().nodes().any(|node| {
            matches!(node.json()["format"].as_str(), Some("date" | "date-time" | "time"))
        })
}

/// Whether `members` is one item of the list that belongs at `subschemas`, and surely nothing else.
fn is_lone_item(subschemas: &Subschemas<'_>, value: &Value, members: &Map<String, Value>) -> bool {
    if !subschemas.kinds().has(Kinds::ARRAY) {
        return false;
    }
    let item = subschemas.with_likely_branches(&Value::Array(vec![value.clone()])).item(0);
    let declared: HashSet<_> = item.with_every_branch().keys().map(json::fold).collect();
    // Under a key that no item has, there may be the list itself, or the reason why there is none.
    members.keys().all(|key| declared.contains(&json::fold(key))) && !read::lacks_data(value)
}
