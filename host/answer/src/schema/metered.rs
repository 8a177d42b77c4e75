//! Values as the validator sees them. It cannot look at one without a check on the time and the
//! stack, and it compares them in linear time.

use std::{borrow::Cow, cell::Cell, collections::HashMap, ptr};

use jsonschema::{
    JsonType,
    json::{Array, Json, JsonNumber, Node, NodeIdentity, Object, SerdeJson},
};
use serde_json::{Map, Number, Value};

use crate::{
    Limit, budget,
    flat::{self, FlatValue, Token},
    json, number,
};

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
pub(super) enum Metered<'a> {
    Tree(&'a Value),
    Flat(FlatValue<'a>),
    /// Stands for an object that holds the value under the key, with no copy.
    Under(&'a str, &'a Value),
}

impl<'a> Metered<'a> {
    pub fn new(value: &'a Value) -> Self {
        budget::spend(1);
        Self::Tree(value)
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
    type Number = Digits<'a>;

    fn as_object(&self) -> Option<Members<'a>> {
        check_stack();
        match *self {
            Self::Tree(value) => value.as_object().map(Members::Tree),
            Self::Flat(value) => value.members().map(Members::Flat),
            Self::Under(key, value) => Some(Members::One(key, value)),
        }
    }

    fn as_array(&self) -> Option<Items<'a>> {
        check_stack();
        match *self {
            Self::Tree(value) => value.as_array().map(|items| Items::Tree(items.iter())),
            Self::Flat(value) => value.items().map(Items::Flat),
            Self::Under(..) => None,
        }
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        let text = match *self {
            Self::Tree(value) => value.as_str().map(Cow::Borrowed),
            Self::Flat(value) => value.as_string(),
            Self::Under(..) => None,
        };
        budget::spend(1 + text.as_ref().map_or(0, |text| text.len() / 16));
        text
    }

    fn as_number(&self) -> Option<Digits<'a>> {
        let digits = match *self {
            Self::Tree(Value::Number(number)) => Some(number.as_str()),
            Self::Flat(value) if let Token::Number(digits) = *value.token() => Some(digits),
            _ => None,
        };
        budget::spend(digits.map_or(1, number::width));
        digits.map(Digits)
    }

    fn as_boolean(&self) -> Option<bool> {
        budget::spend(1);
        match *self {
            Self::Tree(value) => value.as_bool(),
            Self::Flat(value) if let Token::Bool(value) = *value.token() => Some(value),
            _ => None,
        }
    }

    fn is_null(&self) -> bool {
        self.json_type() == JsonType::Null
    }

    fn is_number(&self) -> bool {
        self.json_type() == JsonType::Number
    }

    fn json_type(&self) -> JsonType {
        budget::spend(1);
        match *self {
            Self::Tree(value) => Node::<SerdeJson>::json_type(&value),
            Self::Flat(value) => match value.token() {
                Token::Null => JsonType::Null,
                Token::Bool(_) => JsonType::Boolean,
                Token::Number(_) => JsonType::Number,
                Token::String(_) | Token::Key(_) => JsonType::String,
                Token::Array(..) => JsonType::Array,
                Token::Object(..) => JsonType::Object,
            },
            Self::Under(..) => JsonType::Object,
        }
    }

    fn equals_value(&self, expected: &Value) -> bool {
        match expected {
            Value::String(expected) => self.as_string().is_some_and(|text| text == **expected),
            _ => {
                self.json_type() == Node::<SerdeJson>::json_type(&expected)
                    && json::same(&self.to_value(), expected)
            }
        }
    }

    fn to_value(&self) -> Cow<'a, Value> {
        match *self {
            Self::Tree(value) => Cow::Borrowed(value),
            Self::Flat(value) => Cow::Owned(value.to_value()),
            Self::Under(key, value) => Cow::Owned(serde_json::json!({ key: value })),
        }
    }

    fn identity(&self) -> Option<NodeIdentity> {
        check_stack();
        Some(match *self {
            Self::Tree(value) => NodeIdentity::new(ptr::from_ref(value).addr()),
            Self::Flat(value) => NodeIdentity::new(ptr::from_ref(value.token()).addr()),
            Self::Under(_, value) => NodeIdentity::tagged(ptr::from_ref(value).addr(), 1),
        })
    }
}

/// A number as it is written.
pub(super) struct Digits<'a>(&'a str);

impl JsonNumber for Digits<'_> {
    fn as_u64(&self) -> Option<u64> {
        self.0.parse().ok()
    }

    fn as_i64(&self) -> Option<i64> {
        self.0.parse().ok()
    }

    fn as_f64(&self) -> Option<f64> {
        self.0.parse().ok().filter(|float: &f64| float.is_finite())
    }

    fn as_str(&self) -> Cow<'_, str> {
        self.0.into()
    }

    fn to_number(&self) -> Cow<'_, Number> {
        Cow::Owned(self.0.parse().expect("it has been parsed"))
    }

    fn is_integer(&self) -> bool {
        self.as_i64().is_some() || self.to_number().as_ref().is_integer()
    }
}

pub(super) enum Members<'a> {
    Tree(&'a Map<String, Value>),
    Flat(flat::Members<'a>),
    One(&'a str, &'a Value),
}

pub(super) enum MembersIter<'a> {
    Tree(serde_json::map::Iter<'a>),
    Flat(flat::Members<'a>),
    One(Option<(&'a str, &'a Value)>),
}

impl<'a> Iterator for MembersIter<'a> {
    type Item = (&'a str, Metered<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let (key, value) = match self {
            Self::Tree(members) => members.next().map(|(key, it)| (&**key, Metered::Tree(it))),
            Self::Flat(members) => members.next().map(|(key, it)| (key, Metered::Flat(it))),
            Self::One(member) => member.take().map(|(key, it)| (key, Metered::Tree(it))),
        }?;
        budget::spend(1 + key.len() / 4);
        Some((key, value))
    }
}

impl<'a> Object<'a, Metering> for Members<'a> {
    type Node = Metered<'a>;
    type MemberName = &'a str;
    type MembersIter = MembersIter<'a>;

    fn len(&self) -> usize {
        match self {
            Self::Tree(members) => members.len(),
            Self::Flat(members) => members.size_hint().0,
            Self::One(..) => 1,
        }
    }

    fn get(&self, key: &String) -> Option<Metered<'a>> {
        budget::spend(1);
        match self {
            Self::Tree(members) => Object::<SerdeJson>::get(members, key).map(Metered::new),
            _ => self.members().find(|(own, _)| own == key).map(|(_, value)| value),
        }
    }

    fn members(&self) -> MembersIter<'a> {
        match *self {
            Self::Tree(members) => MembersIter::Tree(members.iter()),
            Self::Flat(members) => MembersIter::Flat(members),
            Self::One(key, value) => MembersIter::One(Some((key, value))),
        }
    }
}

#[derive(Clone)]
pub(super) enum Items<'a> {
    Tree(std::slice::Iter<'a, Value>),
    Flat(flat::Items<'a>),
}

impl<'a> Iterator for Items<'a> {
    type Item = Metered<'a>;

    fn next(&mut self) -> Option<Metered<'a>> {
        budget::spend(1);
        match self {
            Self::Tree(items) => items.next().map(Metered::Tree),
            Self::Flat(items) => items.next().map(Metered::Flat),
        }
    }
}

impl<'a> Array<'a, Metering> for Items<'a> {
    type Node = Metered<'a>;
    type ElementsIter = Self;

    fn len(&self) -> usize {
        match self {
            Self::Tree(items) => items.len(),
            Self::Flat(items) => items.size_hint().0,
        }
    }

    fn elements(&self) -> Self {
        self.clone()
    }

    fn is_unique(&self) -> bool {
        let mut seen: HashMap<u64, Vec<Cow<'_, Value>>> = HashMap::new();
        self.elements().map(|item| item.to_value()).all(|item| {
            let alike = seen.entry(json::digest(&item)).or_default();
            let is_new = !alike.iter().any(|other| json::same(&item, other));
            alike.push(item);
            is_new
        })
    }
}
