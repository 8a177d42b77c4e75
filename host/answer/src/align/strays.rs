//! What a schema lets through and an app then misreads: a value under a key that the schema does not
//! declare, and `12.000` as an integer. An app that works may get such JSON, so only sure signs count.

use std::cell::LazyCell;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use crate::{
    Change, Terms, Violation, budget,
    flat::{FlatValue, Token},
    json,
    keys::{self, Keys},
    number,
    read::Expected,
    schema::Kinds,
    subschemas::{Subschemas, consequences},
    union::Union,
};

/// Whether there is a sign in `value`, which meets `subschemas`. A wrapper does not count.
pub(crate) fn is_in(subschemas: &Subschemas<'_>, value: &Value) -> bool {
    sign(subschemas, value).is_some()
}

/// The first sign in `value`, which stands at `path` and meets `subschemas`.
pub(crate) fn find(
    terms: &Terms,
    subschemas: &Subschemas<'_>,
    value: &Value,
    path: &str,
) -> Option<Violation> {
    if let Some(key) = path.is_empty().then(|| wrapper(terms, subschemas, value)).flatten() {
        let message =
            format!("expected the keys at the top level, got them under {}", json::quote_text(key));
        return Some(Violation::new(json::join("", key), "ambiguous", message));
    }
    let (inner, message) = sign(subschemas, value)?;
    Some(Violation::new([path, &inner].concat(), "ambiguous", message))
}

/// With its path within `value`.
fn sign(subschemas: &Subschemas<'_>, value: &Value) -> Option<(String, String)> {
    if let Value::Number(number) = value {
        let is_misread = may_be_thousands(number.as_str()) && is_integer(subschemas);
        let message = || format!("expected an integer in digits alone, got {number}");
        return is_misread.then(|| (String::new(), message()));
    }
    let met = json::is_container(value).then(|| met(subschemas, value))?;
    let below = |step: &str, (path, message): (String, _)| (json::join("", step) + &path, message);
    budget::descend(|| match value {
        Value::Object(members) => {
            if let Some((key, name)) = misspelt(subschemas, &met, members).first() {
                let (name, got) = (json::quote_text(name), json::quote_text(key));
                return Some((json::join("", key), format!("expected the key {name}, got {got}")));
            }
            let mut members = members.iter().filter(|(_, member)| may_have_sign(member));
            members.find_map(|(key, member)| Some(below(key, sign(&met.member(key), member)?)))
        }
        items => {
            let mut items = json::children(items).enumerate().filter(|it| may_have_sign(it.1));
            items.find_map(|(at, item)| {
                sign(&met.item(at), item).map(|sign| below(&at.to_string(), sign))
            })
        }
    })
}

fn may_have_sign(value: &Value) -> bool {
    json::is_container(value) || value.as_number().is_some_and(|it| may_be_thousands(it.as_str()))
}

/// Gives each misspelt key in `value`, which meets `subschemas`, its declared name.
pub(super) fn respell(
    subschemas: &Subschemas<'_>,
    value: &mut Value,
    path: &str,
    changes: &mut Vec<Change>,
) {
    let met = met(subschemas, value);
    budget::descend(|| match value {
        Value::Object(members) => {
            let mut names = super::unrivalled(misspelt(subschemas, &met, members));
            for (mut key, mut member) in std::mem::take(members) {
                if let Some(name) = names.remove(&key) {
                    changes.push(super::respelling(path, &key, &name));
                    key = name;
                }
                if json::is_container(&member) {
                    respell(&met.member(&key), &mut member, &json::join(path, &key), changes);
                }
                members.insert(key, member);
            }
        }
        Value::Array(items) => {
            for (at, item) in items.iter_mut().enumerate().filter(|it| json::is_container(it.1)) {
                respell(&met.item(at), item, &json::join(path, &at.to_string()), changes);
            }
        }
        _ => {}
    });
}

/// `subschemas` with the branches that `value` meets.
fn met<'a>(subschemas: &Subschemas<'a>, value: &Value) -> Subschemas<'a> {
    let mut met = subschemas.clone();
    met.grow(|node| {
        let branches = Union::all_of(node).flat_map(Union::branches);
        let branches = branches.filter(|branch| branch.accepts(value));
        branches.chain(consequences(node, value)).collect::<Vec<_>>()
    });
    met
}

/// Each key that no branch declares, with the absent key that it is a spelling of.
fn misspelt(
    subschemas: &Subschemas<'_>,
    met: &Subschemas<'_>,
    members: &Map<String, Value>,
) -> Vec<(String, String)> {
    if is_rest_governed(met) || members.keys().all(|key| keys::is_property(met, key)) {
        return Vec::new();
    }
    let mut spellings = Keys::of(met).spellings(met, members);
    let every = LazyCell::new(|| subschemas.with_every_branch());
    spellings.retain(|(key, _)| !keys::is_property(&every, key));
    spellings
}

/// The undeclared key of the root under which the answer's keys are, with other values than beside it.
pub(super) fn wrapper<'v>(
    terms: &Terms,
    subschemas: &Subschemas<'_>,
    root: &'v Value,
) -> Option<&'v str> {
    let (expected, members) = (Expected::of(terms), root.as_object()?);
    let has_own = members.keys().any(|key| expected.declares(key));
    let holds_answer = |inner: &Value| {
        let mut inner = inner.get(0).unwrap_or(inner).as_object().into_iter().flatten();
        inner.any(|(key, value)| expected.declares(key) && root.get(key) != Some(value))
    };
    let (key, _) = members.iter().find(|(key, inner)| match inner {
        Value::String(text) => {
            !has_own && text.starts_with('{') && expected.has_keys() && expected.is_wrapper(key)
        }
        // Beside the answer's own keys, `spouse` may hold another person's `name`.
        _ => (!has_own || inner.is_object() && expected.is_wrapper(key)) && holds_answer(inner),
    })?;
    (!is_rest_governed(&met(subschemas, root))).then_some(key)
}

/// Whether the schema itself says what may stand under further keys.
pub(crate) fn is_rest_governed(subschemas: &Subschemas<'_>) -> bool {
    let keywords = ["additionalProperties", "patternProperties", "unevaluatedProperties"];
    subschemas.nodes().any(|node| keywords.iter().any(|keyword| node.get(keyword).is_some()))
}

fn may_be_thousands(number: &str) -> bool {
    number.ends_with(".000") && number::may_be_grouped(number)
}

fn is_integer(subschemas: &Subschemas<'_>) -> bool {
    let every = subschemas.with_every_branch();
    let mut types = every.nodes().filter_map(|node| node.get("type")).map(Kinds::named);
    subschemas.kinds() & Kinds::NUMBER == Kinds::INTEGER && !types.any(|it| it.has(Kinds::FRACTION))
}

/// False only where [`is_in`] is false. `values` share their place in the schema,
/// so a long list costs no more look-ups than one item.
pub(crate) fn may_be_in(subschemas: &Subschemas<'_>, values: &[FlatValue<'_>]) -> bool {
    let (mut members, mut items) = (IndexMap::<_, Vec<_>>::new(), Vec::new());
    let note = |value, containers: &mut Vec<_>| match FlatValue::token(value) {
        Token::Number(number) => may_be_thousands(number),
        Token::Array(..) | Token::Object(..) => {
            containers.push(value);
            false
        }
        _ => false,
    };
    for value in values {
        budget::spend(1);
        for (usual, (key, member)) in value.members().into_iter().flatten().enumerate() {
            let containers = match members.get_index_mut(usual) {
                Some((known, containers)) if *known == key => containers,
                _ => members.entry(key).or_default(),
            };
            if note(member, containers) {
                return true;
            }
        }
        if value.items().into_iter().flatten().any(|item| note(item, &mut items)) {
            return true;
        }
    }
    let every = subschemas.with_every_branch();
    let keys = LazyCell::new(|| Keys::of(&every));
    let declared = Vec::from_iter(every.nodes().filter_map(|node| node.get("properties")));
    let may_be_misspelt =
        |key: &str| declared.iter().any(|it| it.get(key).is_none()) && keys.has_other_spelling(key);
    let of_items = || {
        let nodes = every.nodes().flat_map(|node| node.prefix_items().chain(node.other_items()));
        Subschemas::new(nodes)
    };
    budget::descend(|| {
        members.iter().any(|(key, containers)| {
            may_be_misspelt(key)
                || !containers.is_empty() && may_be_in(&every.member(key), containers)
        }) || !items.is_empty() && may_be_in(&of_items(), &items)
    })
}
