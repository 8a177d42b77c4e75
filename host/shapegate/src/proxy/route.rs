//! What a request's target says: `[/upstreams/NAME][/contracts/NAME]/rest`.

use std::sync::Arc;

use http::{HeaderMap, Method, Request, Version};
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use shapegate_dialect::Failure;

use super::{Upstream, failure, headers};
use crate::state::{Contract, State};

pub struct Route {
    upstream: Option<String>,
    contract: Option<String>,
    /// The rest of the path, and the query.
    pub target: String,
}

impl Route {
    pub fn of<B>(request: &Request<B>) -> Result<Self, Failure> {
        let uri = request.uri();
        if request.method() == Method::CONNECT {
            return Err(failure(
                405,
                "bad-target",
                "shapegate is a reverse proxy, and does not take CONNECT",
            ));
        }
        // HTTP/2 always names a host. In HTTP/1 it means that the app takes us for a forward proxy.
        if (uri.authority().is_some() && request.version() < Version::HTTP_2)
            || !uri.path().starts_with('/')
        {
            return Err(failure(
                400,
                "bad-target",
                "the target must be a path; use shapegate as the base URL",
            ));
        }
        if has_dot_segment(uri.path()) {
            return Err(failure(400, "bad-target", "the path must not have a . or .. segment"));
        }
        let (upstream, rest) = prefix(uri.path(), "/upstreams/");
        let (contract, rest) = prefix(rest, "/contracts/");
        let target = match uri.query() {
            Some(query) => [rest, "?", query].concat(),
            None => rest.to_owned(),
        };
        Ok(Self { upstream, contract, target })
    }

    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    pub fn upstream(&self, state: &State) -> Result<Arc<Upstream>, Failure> {
        look_up(
            &state.upstreams,
            self.upstream.as_deref().unwrap_or("default"),
            "upstream",
            "unknown-upstream",
        )
    }

    pub fn contract(
        &self,
        state: &State,
        headers: &HeaderMap,
    ) -> Result<Option<Arc<Contract>>, Failure> {
        let header =
            headers.get(headers::CONTRACT).map(|name| String::from_utf8_lossy(name.as_bytes()));
        self.contract
            .as_deref()
            .or(header.as_deref())
            .map(|name| state.named_contract(name))
            .transpose()
    }
}

impl State {
    pub fn named_contract(&self, name: &str) -> Result<Arc<Contract>, Failure> {
        look_up(&self.contracts, name, "contract", "unknown-contract")
    }
}

fn look_up<T>(
    known: &IndexMap<String, Arc<T>>,
    name: &str,
    kind: &str,
    code: &'static str,
) -> Result<Arc<T>, Failure> {
    known
        .get(name)
        .cloned()
        .ok_or_else(|| failure(400, code, format!("shapegate's config has no {kind} {name:?}")))
}

/// Splits off `/kind/NAME`.
fn prefix<'a>(path: &'a str, kind: &str) -> (Option<String>, &'a str) {
    let Some(named) = path.strip_prefix(kind) else { return (None, path) };
    let (name, rest) = named.find('/').map_or((named, "/"), |slash| named.split_at(slash));
    (Some(percent_decode_str(name).decode_utf8_lossy().into_owned()), rest)
}

/// Servers differ in what they decode before they resolve a path, so every spelling counts.
pub fn has_dot_segment(path: &str) -> bool {
    let path = percent_decode_str(path).decode_utf8_lossy();
    path.contains('.')
        && path
            .split(['/', '\\'])
            .any(|segment| matches!(segment.split(';').next(), Some("." | "..")))
}
