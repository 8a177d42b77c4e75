//! What a schema lets through and an app then misreads: a value under a key that the schema does not
//! declare, and `12.000` as an integer. An app that works may get such JSON, so only sure signs count.

use std::cell::LazyCell;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use crate::{
    Change, Schema, Terms, Violation, budget,
    flat::{FlatValue, Token},
    json,
    keys::{self, Keys},
    number,
    read::Expected,
    schema::{Kinds, Node},
    subschemas::{Subschemas, consequences},
    union::Union,
};

/// The keys under which the APIs and the chat templates put a call's arguments.
const ARGUMENTS: [&str; 4] = ["arguments", "args", "input", "parameters"];

/// Whether there is a sign in `value`, which meets `subschemas`. The root's [`wrapper`] does not count.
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
        return Some(Violation::new(json::join("", key), "ambiguous", one_level_up(key)));
    }
    let (inner, message) = sign(subschemas, value)?;
    Some(Violation::new([path, &inner].concat(), "ambiguous", message))
}

fn one_level_up(key: &str) -> String {
    format!("expected the keys directly in their object, got them under {}", json::quote_text(key))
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
            if let Some(key) = burying(subschemas, &met, members) {
                return Some((json::join("", key), one_level_up(key)));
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
    // `Status` may be a field of the model's own, and only its value shows that it is `status`.
    spellings.retain(|(key, name)| {
        !keys::is_property(&every, key)
            && (!key.eq_ignore_ascii_case(name) || may_fit(&met.member(name), &members[key]))
    });
    spellings
}

/// Whether `value` is of the sort that `subschemas` asks for, if only after a mend.
fn may_fit(subschemas: &Subschemas<'_>, value: &Value) -> bool {
    let Some(text) = value.as_str().map(str::trim) else { return true };
    let every = subschemas.with_every_branch();
    let mut choices = every.nodes().filter_map(Node::choices).flatten().peekable();
    let decoded = serde_json::from_str::<Value>(&text.to_lowercase());
    decoded.is_ok_and(|decoded| !decoded.is_string() && subschemas.kinds().admits(&decoded))
        || subschemas.accepts(value)
        || choices.peek().is_none() && subschemas.kinds().admits(value)
        || choices.filter_map(Value::as_str).any(|choice| json::fold(choice) == json::fold(text))
}

/// In an object that has none of its declared keys, the key below which some of them are.
fn burying<'v>(
    subschemas: &Subschemas<'_>,
    met: &Subschemas<'_>,
    members: &'v Map<String, Value>,
) -> Option<&'v str> {
    fn holds(value: &Value, declared: &Subschemas<'_>) -> bool {
        let mut members = value.as_object().into_iter().flatten();
        budget::descend(|| {
            members.any(|(key, inner)| keys::is_property(declared, key) || holds(inner, declared))
        })
    }
    if is_rest_governed(met) || members.keys().any(|key| met.names(key)) {
        return None;
    }
    let (key, _) = members.iter().find(|(_, inner)| holds(inner, met))?;
    let every = subschemas.with_every_branch();
    (!members.keys().any(|key| every.names(key))).then_some(key)
}

/// The undeclared key of the root under which the answer is.
pub(super) fn wrapper<'v>(
    terms: &Terms,
    subschemas: &Subschemas<'_>,
    root: &'v Value,
) -> Option<&'v str> {
    let (expected, members) = (Expected::of(terms), root.as_object()?);
    let own = members.keys().filter(|key| expected.declares(key)).count();
    // How many of the answer's keys `inner` has, with other values than the root has.
    let held = |inner: &Value| {
        let inner = inner.as_object().into_iter().flatten();
        inner.filter(|(key, value)| expected.declares(key) && root.get(key) != Some(value)).count()
    };
    let is_tool = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_lowercase()) && !name.contains(' ')
            || expected.is_wrapper(name)
    };
    let is_call = own == 1 && root["name"].as_str().is_some_and(is_tool);
    let holds_answer = |key: &str, inner: &Value| match inner {
        _ if expected.declares(key) => false,
        Value::String(text) if own == 0 => {
            text.starts_with('{') && expected.has_keys() && expected.is_wrapper(key)
        }
        _ if own == 0 => held(inner.get(0).unwrap_or(inner)) > 0,
        _ if is_call && ARGUMENTS.contains(&key) => {
            let decoded = inner.as_str().and_then(|text| serde_json::from_str(text).ok());
            held(decoded.as_ref().unwrap_or(inner)) > 0
        }
        // The answer in the frame of its schema, whose `title` or `type` may be a field too.
        _ if key == "properties" => held(inner) > 0,
        // Beside an answer, `data` may have a `name` of its own.
        _ => expected.is_wrapper(key) && held(inner) > own,
    };
    let (key, _) = members.iter().find(|(key, inner)| holds_answer(key, inner))?;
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

/// False only where [`is_in`] is false.
pub(crate) fn may_be_in(schema: &Schema, text: &str, root: FlatValue<'_>) -> bool {
    (schema.allows_stray_keys() || text.contains(".000"))
        && !schema.roots().any(|node| is_declared(node, root))
        && may_be_among(&Subschemas::root(schema), &[root])
}

/// Whether `value` is made of plain values under keys that `node` itself declares. Most answers are,
/// and this tells so without allocating.
fn is_declared(node: Node<'_>, value: FlatValue<'_>) -> bool {
    let is_plain = |value: FlatValue<'_>| match value.token() {
        Token::Number(number) => !may_be_thousands(number),
        token => !matches!(token, Token::Array(..) | Token::Object(..)),
    };
    if let Some(mut members) = value.members() {
        let node = node.resolved();
        return members.all(|(key, member)| match is_plain(member) {
            true => node.get("properties").is_some_and(|declared| declared.get(key).is_some()),
            false => node.property(key).is_some_and(|inner| is_declared(inner, member)),
        });
    }
    value.items().is_some_and(|mut items| items.all(is_plain))
}

/// `values` share their place in the schema, so a long list costs no more look-ups than one item.
fn may_be_among(subschemas: &Subschemas<'_>, values: &[FlatValue<'_>]) -> bool {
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
    let may_be_undeclared = |key: &str| declared.iter().any(|it| it.get(key).is_none());
    let may_lack_keys = LazyCell::new(|| {
        let mut objects = values.iter().filter_map(|value| value.members());
        objects.any(|mut members| members.all(|(key, _)| may_be_undeclared(key)))
    });
    let of_items = || {
        let nodes = every.nodes().flat_map(|node| node.prefix_items().chain(node.other_items()));
        Subschemas::new(nodes)
    };
    budget::descend(|| {
        members.iter().any(|(key, containers)| {
            may_be_undeclared(key)
                && (keys.has_other_spelling(key) || !containers.is_empty() && *may_lack_keys)
                || !containers.is_empty() && may_be_among(&every.member(key), containers)
        }) || !items.is_empty() && may_be_among(&of_items(), &items)
    })
}
