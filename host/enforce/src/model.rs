//! A model that the config names, and when it may be asked.

use std::{borrow::Cow, fmt, sync::Arc};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use shapegate_dialect::{Reply, Request};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Model {
    pub name: String,
    /// None for the app's own.
    pub upstream: Option<Arc<str>>,
}

impl Model {
    /// As an app sees it whose own upstream is `own`.
    pub(crate) fn seen_from(&self, own: &str) -> Self {
        let upstream = self.upstream.clone().filter(|name| **name != *own);
        Self { name: self.name.clone(), upstream }
    }

    /// Another upstream is paid for by the operator, so it serves only an app that the app's own
    /// upstream has begun to answer.
    pub(crate) fn is_unlocked_by(&self, replies: &[Reply]) -> bool {
        let is_accepted = |reply: &Reply| {
            !reply.answers().is_empty() && !reply.has_error() && reply.generation_error().is_none()
        };
        self.upstream.is_none() || replies.iter().any(is_accepted)
    }

    /// Another upstream lacks the turns that the app's own keeps, and would look for them in the
    /// operator's account.
    pub(crate) fn can_follow(&self, request: &Request) -> bool {
        self.upstream.is_none() || !request.history().has_hidden_turns
    }

    /// The app's request, put to this model.
    pub(crate) fn request(&self, apps: &Request) -> Request {
        match self.upstream {
            Some(_) => apps.portable(&self.name),
            None => apps.again(Some(&self.name)),
        }
    }
}

impl fmt::Display for Model {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.upstream {
            Some(upstream) => write!(out, "{} at {upstream}", self.name),
            None => out.write_str(&self.name),
        }
    }
}

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ModelTable {
    model: String,
    /// One of [upstreams]. The default is the app's own.
    upstream: Option<Arc<str>>,
}

/// Written out, because an untagged enum would not say which key of a table is wrong.
impl<'de> Deserialize<'de> for Model {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NameOrTable;
        impl<'de> de::Visitor<'de> for NameOrTable {
            type Value = Model;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a model's name, or a table with model and upstream")
            }

            fn visit_str<E>(self, name: &str) -> Result<Model, E> {
                Ok(Model { name: name.into(), upstream: None })
            }

            fn visit_map<M: de::MapAccess<'de>>(self, map: M) -> Result<Model, M::Error> {
                let table = ModelTable::deserialize(de::value::MapAccessDeserializer::new(map))?;
                Ok(Model { name: table.model, upstream: table.upstream })
            }
        }
        deserializer.deserialize_any(NameOrTable)
    }
}

impl JsonSchema for Model {
    fn schema_name() -> Cow<'static, str> {
        "Model".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "type": "string" }, ModelTable::json_schema(generator)] })
    }
}
