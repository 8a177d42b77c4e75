//! Who may use the admin listener.
//!
//! A page on another site can make the operator's browser send requests here. Its own name can even
//! be made to resolve here (DNS rebinding), which only the `Host` header gives away.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::{Html, IntoResponse, Redirect, Response},
};
use bytes::Bytes;
use http::{
    HeaderMap, HeaderValue, Method, StatusCode,
    header::{AUTHORIZATION, HOST, ORIGIN, SET_COOKIE, WWW_AUTHENTICATE},
    uri::Authority,
};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::sessions::Sessions;
use crate::config::variable;

const SIGN_IN_PAGE: &str = include_str!("web/sign-in.html");
const SIGN_IN_FILES: [&str; 2] = ["/base.css", "/icon.svg"];

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub struct Guard {
    on_loopback: bool,
    /// Beside `localhost` and IP addresses, which no other site can own.
    hosts: Vec<String>,
    token: Option<String>,
    sessions: Sessions,
}

impl Guard {
    pub fn new(address: SocketAddr) -> Self {
        let hosts = variable("SHAPEGATE_ADMIN_HOSTS").unwrap_or_default();
        let guard = Self {
            on_loopback: address.ip().to_canonical().is_loopback(),
            hosts: hosts.split(',').filter_map(|host| host_name(host.trim())).collect(),
            token: variable("SHAPEGATE_ADMIN_TOKEN"),
            sessions: Sessions::default(),
        };
        if guard.is_closed() {
            tracing::warn!(
                "the console is closed: {address} is not on loopback, and SHAPEGATE_ADMIN_TOKEN is not set"
            );
        }
        guard
    }

    pub fn has_token(&self) -> bool {
        self.token.is_some()
    }

    fn is_closed(&self) -> bool {
        !self.on_loopback && !self.has_token()
    }

    fn refusal(&self, request: &Request) -> Option<Response> {
        let (path, headers) = (request.uri().path(), request.headers());
        let forbid = |why: &'static str| Some((StatusCode::FORBIDDEN, why).into_response());
        if matches!(path, "/healthz" | "/readyz") {
            return None;
        }
        // A link to the console, as from an alert, gives its site nothing.
        let link = request.method() == Method::GET
            && path == "/"
            && header(headers, "sec-fetch-dest") == Some("document");
        if is_cross_site(headers) && !link {
            return forbid("The admin listener refuses requests from other sites.\n");
        }
        let metrics = path == "/metrics";
        if self.is_closed() && !metrics {
            return forbid(
                "The console is closed. Off loopback it needs a token: set SHAPEGATE_ADMIN_TOKEN and start again.\n",
            );
        }
        // Off loopback, Prometheus may know this replica by any name.
        if !self.is_own_host(headers) && (self.on_loopback || !metrics) {
            return forbid(
                "The admin listener does not answer to this host name. If it is yours, add it to SHAPEGATE_ADMIN_HOSTS.\n",
            );
        }
        let signing_in =
            SIGN_IN_FILES.contains(&path) || (path == "/" && request.method() == Method::POST);
        match path {
            _ if metrics || signing_in || self.admits(headers) => None,
            "/" => Some(unauthorized(Html(SIGN_IN_PAGE))),
            _ => {
                Some(unauthorized("Send SHAPEGATE_ADMIN_TOKEN as `Authorization: Bearer TOKEN`.\n"))
            }
        }
    }

    fn is_own_host(&self, headers: &HeaderMap) -> bool {
        header(headers, HOST.as_str()).and_then(host_name).is_some_and(|name| {
            name == "localhost"
                || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
                || self.hosts.contains(&name)
        })
    }

    fn admits(&self, headers: &HeaderMap) -> bool {
        let bearer =
            header(headers, AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
        let bearer = bearer
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, token)| token);
        !self.has_token()
            || bearer.is_some_and(|token| self.is_token(token))
            || self.sessions.admits(headers)
    }

    /// Digests are compared, so that the time taken does not give away the token's length.
    fn is_token(&self, given: &str) -> bool {
        let given = Sha256::digest(given.trim());
        self.token.as_ref().is_some_and(|token| Sha256::digest(token).ct_eq(&given).into())
    }
}

pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.refusal(&request) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub async fn sign_in(State(guard): State<Arc<Guard>>, headers: HeaderMap, form: Bytes) -> Response {
    let token =
        form_urlencoded::parse(&form).find(|(name, _)| name == "token").unwrap_or_default().1;
    if !guard.is_token(&token) {
        let refusal = r#"<p class="bad" role="alert">That is not the token.</p>"#;
        return unauthorized(Html(SIGN_IN_PAGE.replace("<!-- refusal -->", refusal)));
    }
    let behind_tls =
        header(&headers, ORIGIN.as_str()).is_some_and(|origin| origin.starts_with("https:"));
    set_cookie(&guard.sessions.begin(&headers), if behind_tls { "; Secure" } else { "" })
}

pub async fn sign_out(State(guard): State<Arc<Guard>>, headers: HeaderMap) -> Response {
    set_cookie(&guard.sessions.end(&headers), "; Max-Age=0")
}

fn set_cookie(cookie: &str, more: &str) -> Response {
    let line = format!("{cookie}; HttpOnly; SameSite=Lax{more}");
    ([(SET_COOKIE, line)], Redirect::to("./")).into_response()
}

fn unauthorized(body: impl IntoResponse) -> Response {
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], body).into_response()
}

/// Browsers send `Sec-Fetch-Site` only to HTTPS and loopback, and elsewhere `Origin` has to do.
fn is_cross_site(headers: &HeaderMap) -> bool {
    match (header(headers, "sec-fetch-site"), headers.contains_key(ORIGIN)) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, false) => false,
        (None, true) => {
            let origin =
                header(headers, ORIGIN.as_str()).and_then(|origin| origin.split_once("://"));
            origin.is_none_or(|(_, host)| Some(host) != header(headers, HOST.as_str()))
        }
    }
}

fn host_name(authority: &str) -> Option<String> {
    Some(authority.parse::<Authority>().ok()?.host().to_ascii_lowercase())
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    str::from_utf8(headers.get(name)?.as_bytes()).ok()
}
