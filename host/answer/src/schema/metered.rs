//! Values as the validator sees them. It cannot look at one without a check on the time and the
//! stack, and it compares them in linear time.

use std::{borrow::Cow, cell::Cell, collections::HashMap};

use jsonschema::{
    JsonType,
    json::{Array, Json, Node, NodeIdentity, Object, SerdeJson},
};
use serde_json::{Map, Number, Value};

use crate::{Limit, budget, json, number};

/// The stack on which a validation that outgrew its thread's is done again.
const LARGE_STACK: usize = 128 << 20;

thread_local! {
    /// How much stack the validator may use between two looks at a value.
    static RESERVE: Cell<usize> = const { Cell::new(0) };
}

/// Runs `validate` on a stack that is large enough, or gives up. The validator may go through `hops`
/// subschemas without looking at a value.
pub(super) fn with_stack(hops: usize, validate: impl Fn() -> bool) -> bool {
    let reserve = (64 << 10) + hops * (2 << 10);
    RESERVE.set(reserve);
    let first = budget::attempt(|| {
        stacker::maybe_grow(reserve + (64 << 10), reserve + (1 << 20), &validate)
    });
    match first {
        Ok(valid) => valid,
        Err(Limit::Depth) => stacker::grow(reserve + LARGE_STACK, &validate),
        Err(limit) => budget::give_up(limit),
    }
}

fn check_stack() {
    budget::spend(1);
    if stacker::remaining_stack().is_some_and(|left| left < RESERVE.get()) {
        budget::give_up(Limit::Depth);
    }
}

pub(super) struct Metering;

#[derive(Clone, Copy)]
pub(super) struct Metered<'a> {
    value: &'a Value,
    /// Makes this stand for an object that holds `value` under the key, with no copy.
    key: Option<&'a str>,
}

impl<'a> Metered<'a> {
    pub fn new(value: &'a Value) -> Self {
        budget::spend(1);
        Self { value, key: None }
    }

    pub fn under(key: &'a str, value: &'a Value) -> Self {
        Self { value, key: Some(key) }
    }

    fn plain(&self) -> Option<&'a Value> {
        budget::spend(1);
        self.key.is_none().then_some(self.value)
    }
}

impl Json for Metering {
    type Node<'a> = Metered<'a>;
    type PreparedKey = String;
    type StringBuffer = ();

    const KEYS_PER_LOOKUP: usize = SerdeJson::KEYS_PER_LOOKUP;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>((): &mut (), string: &str, visit: impl FnOnce(Metered<'_>) -> T) -> T {
        visit(Metered::new(&string.into()))
    }
}

impl<'a> Node<'a, Metering> for Metered<'a> {
    type Object = Members<'a>;
    type Array = Items<'a>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Members<'a>> {
        check_stack();
        match self.key {
            Some(key) => Some(Members::One(key, self.value)),
            None => self.value.as_object().map(Members::Of),
        }
    }

    fn as_array(&self) -> Option<Items<'a>> {
        check_stack();
        self.plain()?.as_array().map(|items| Items(items))
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        let text = self.plain()?.as_str()?;
        budget::spend(text.len() / 16);
        Some(Cow::Borrowed(text))
    }

    fn as_number(&self) -> Option<&'a Number> {
        let number = self.plain()?.as_number()?;
        budget::spend(number::width(number.as_str()));
        Some(number)
    }

    fn as_boolean(&self) -> Option<bool> {
        self.plain()?.as_bool()
    }

    fn is_null(&self) -> bool {
        self.plain().is_some_and(Value::is_null)
    }

    fn is_number(&self) -> bool {
        self.plain().is_some_and(Value::is_number)
    }

    fn json_type(&self) -> JsonType {
        self.plain().map_or(JsonType::Object, |value| Node::<SerdeJson>::json_type(&value))
    }

    fn equals_value(&self, expected: &Value) -> bool {
        self.plain().is_some_and(|value| json::same(value, expected))
    }

    fn to_value(&self) -> Cow<'a, Value> {
        match self.key {
            Some(key) => Cow::Owned(serde_json::json!({ key: self.value })),
            None => Cow::Borrowed(self.value),
        }
    }

    fn identity(&self) -> Option<NodeIdentity> {
        check_stack();
        Some(NodeIdentity::tagged(std::ptr::from_ref(self.value).addr(), self.key.is_some().into()))
    }
}

pub(super) enum Members<'a> {
    Of(&'a Map<String, Value>),
    One(&'a str, &'a Value),
}

pub(super) enum MembersIter<'a> {
    Of(serde_json::map::Iter<'a>),
    One(Option<(&'a str, &'a Value)>),
}

impl<'a> Iterator for MembersIter<'a> {
    type Item = (&'a str, Metered<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let (key, value) = match self {
            Self::Of(members) => members.next().map(|(key, value)| (key.as_str(), value)),
            Self::One(member) => member.take(),
        }?;
        budget::spend(key.len() / 4);
        Some((key, Metered::new(value)))
    }
}

impl<'a> Object<'a, Metering> for Members<'a> {
    type Node = Metered<'a>;
    type MemberName = &'a str;
    type MembersIter = MembersIter<'a>;

    fn len(&self) -> usize {
        match self {
            Self::Of(members) => members.len(),
            Self::One(..) => 1,
        }
    }

    fn get(&self, key: &String) -> Option<Metered<'a>> {
        budget::spend(1);
        match self {
            Self::Of(members) => Object::<SerdeJson>::get(members, key).map(Metered::new),
            Self::One(only, value) => (only == key).then(|| Metered::new(value)),
        }
    }

    fn members(&self) -> MembersIter<'a> {
        match *self {
            Self::Of(members) => MembersIter::Of(members.iter()),
            Self::One(key, value) => MembersIter::One(Some((key, value))),
        }
    }
}

pub(super) struct Items<'a>(&'a [Value]);

impl<'a> Array<'a, Metering> for Items<'a> {
    type Node = Metered<'a>;
    type ElementsIter = std::iter::Map<std::slice::Iter<'a, Value>, fn(&'a Value) -> Metered<'a>>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        self.0.iter().map(Metered::new)
    }

    fn is_unique(&self) -> bool {
        let mut seen: HashMap<u64, Vec<&Value>> = HashMap::new();
        self.0.iter().all(|item| {
            let alike = seen.entry(json::digest(item)).or_default();
            let is_new = !alike.iter().any(|other| json::same(item, other));
            alike.push(item);
            is_new
        })
    }
}
