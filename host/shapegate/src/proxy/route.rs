//! What a request's target says: `[/apps/NAME][/upstreams/NAME][/contracts/NAME]/rest`.

use std::sync::Arc;

use http::{HeaderMap, Method, Request, Version, header};
use percent_encoding::percent_decode_str;
use shapegate_dialect::Failure;
use shapegate_enforce::Contract;

use crate::{
    exchange::named_contract,
    net::{has_dot_segment, headers, reply::failure},
    state::State,
    upstream::Upstream,
};

const SIGNED: &str = "this request is signed with AWS SigV4, and no signature survives a proxy that \
    edits requests. Either use a Bedrock API key (set AWS_BEARER_TOKEN_BEDROCK in the app; boto3 \
    sends one only over https, so set [tls] in shapegate), or make AWS's signing proxy, \
    aws-sigv4-proxy, shapegate's upstream and have the app send unsigned requests";

const APP_CHARACTERS: usize = 64;

pub struct Route {
    app: Option<String>,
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
        let (app, rest) = prefix(uri.path(), "/apps/");
        let (upstream, rest) = prefix(rest, "/upstreams/");
        let (contract, rest) = prefix(rest, "/contracts/");
        let target = match uri.query() {
            Some(query) => [rest, "?", query].concat(),
            None => rest.to_owned(),
        };
        Ok(Self { app, upstream, contract, target })
    }

    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    /// Empty if the request gives none. A name is only a label, so an odd one is made plain and
    /// never refused.
    pub fn app(&self, headers: &HeaderMap) -> String {
        let header = headers.get(headers::APP).map(|name| String::from_utf8_lossy(name.as_bytes()));
        let name = self.app.as_deref().or(header.as_deref()).unwrap_or_default();
        let plain = |c: char| if c.is_alphanumeric() || "-_.@+:/".contains(c) { c } else { '_' };
        name.chars().take(APP_CHARACTERS).map(plain).collect()
    }

    pub fn upstream(&self, state: &State) -> Result<Arc<Upstream>, Failure> {
        let name = self.upstream.as_deref().unwrap_or("default");
        let unknown = || format!("shapegate's config has no upstream {name:?}");
        state
            .upstreams
            .get(name)
            .cloned()
            .ok_or_else(|| failure(400, "unknown-upstream", unknown()))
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
            .map(|name| named_contract(state, name))
            .transpose()
    }
}

/// SigV4 covers the host, the path and the body. It stands in a header, or in the query.
pub fn refuse_signed<B>(request: &Request<B>) -> Result<(), Failure> {
    let authorization = request.headers().get(header::AUTHORIZATION);
    let is_signed = authorization.is_some_and(|value| value.as_bytes().starts_with(b"AWS4-"))
        || request.uri().query().is_some_and(|query| query.contains("X-Amz-Signature="));
    if is_signed { Err(failure(400, "signed-request", SIGNED)) } else { Ok(()) }
}

/// Splits off `/kind/NAME`.
fn prefix<'a>(path: &'a str, kind: &str) -> (Option<String>, &'a str) {
    let Some(named) = path.strip_prefix(kind) else { return (None, path) };
    let (name, rest) = named.find('/').map_or((named, "/"), |slash| named.split_at(slash));
    (Some(percent_decode_str(name).decode_utf8_lossy().into_owned()), rest)
}
