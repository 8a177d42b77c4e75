//! A part that is about to be written, to the app or back to the provider.

use std::{
    borrow::Cow,
    hash::{DefaultHasher, Hash, Hasher},
};

use super::Role;
use crate::{
    Reply,
    json::{Json, Raw, ToJson, object},
};

pub struct Draft<'a> {
    pub reply: &'a Reply,
    pub candidate: usize,
    pub role: Role,
    /// A call's tool.
    pub name: &'a str,
    /// The text, or a call's arguments.
    pub text: Cow<'a, str>,
    /// The part that it stands for, which lends its ids and signatures. Absent for a new part.
    pub origin: Raw,
    /// The part of `reply` whose place it takes, if any.
    pub part: Option<usize>,
    /// A block's number in a stream of blocks, and elsewhere a call's among the calls.
    pub index: usize,
    /// A call's number among the calls of the app's stream.
    pub call_number: Option<usize>,
    /// How many blocks that stand for no part have been written before it.
    pub nth_new: usize,
    /// Its start has left, and `text` is what follows.
    pub goes_on: bool,
    /// What sets new ids apart where the reply has no frame yet.
    pub seed: &'a str,
}

impl<'a> Draft<'a> {
    pub fn new(
        reply: &'a Reply,
        candidate: usize,
        role: Role,
        name: &'a str,
        text: &'a str,
    ) -> Self {
        let (text, origin) = (text.into(), Raw::default());
        Self {
            reply,
            candidate,
            role,
            name,
            text,
            origin,
            part: None,
            index: 0,
            call_number: None,
            nth_new: 0,
            goes_on: false,
            seed: "",
        }
    }

    pub fn as_it_came(reply: &'a Reply, id: usize) -> Self {
        let part = reply.part(id);
        let draft = Self::new(reply, part.candidate, part.role, &part.name, reply.all.text(id));
        Self { origin: reply.assembled(id), part: Some(id), index: id, ..draft }
    }

    pub fn encode(&self) -> Raw {
        match self.role {
            Role::Other => self.origin.clone(),
            _ => self.reply.request.dialect().encode(self),
        }
    }

    /// The origin, or `new` for a new part.
    pub fn origin_or(&self, new: impl FnOnce() -> Raw) -> Raw {
        if self.origin.json().is_object() { self.origin.clone() } else { new() }
    }

    /// The arguments as an object, which providers insist on. Any other text is wrapped in one.
    pub fn arguments(&self) -> Raw {
        match Json::new(self.text.as_bytes()) {
            arguments if arguments.is_object() && arguments.is_valid() => arguments.into_raw(),
            none if !none.exists() => Json::EMPTY_OBJECT.into_raw(),
            _ => object! {"invalid_arguments": &*self.text},
        }
    }

    /// An id for a new part, as unique as the reply's own.
    pub fn new_id(&self, prefix: &str) -> String {
        let mut hasher = DefaultHasher::new();
        (self.reply.head(self.candidate).bytes(), self.seed, self.candidate, self.index)
            .hash(&mut hasher);
        format!("{prefix}_{:016x}", hasher.finish())
    }
}
