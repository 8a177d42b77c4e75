//! The operator's own key for an upstream, and the headers that go with it.

use std::env;

use anyhow::{Result, bail};
use http::{HeaderMap, HeaderValue, header};
use shapegate_dialect::Dialect;

/// Those of the app's headers that say what it wants, and nothing of who it is.
const HARMLESS: [&str; 3] = ["accept", "anthropic-version", "anthropic-beta"];

/// It has no `Debug` and no `Display`, so that it cannot be printed.
pub struct Key(String);

impl Key {
    pub fn from_env(variable: &str) -> Result<Self> {
        let key = env::var(variable).unwrap_or_default().trim().to_owned();
        // What does not look like a name may be the key itself, pasted in the wrong place.
        let is_name = variable.bytes().all(|it| matches!(it, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
        let shown = if is_name { variable } else { "that key_env names" };
        if key.is_empty() {
            bail!("the environment variable {shown} is not set, or is empty");
        } else if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            bail!("the environment variable {shown} holds a character that no key has");
        }
        Ok(Self(key))
    }
}

/// All the headers of a call to an upstream that is not the app's own.
pub fn headers_for(key: Option<&Key>, dialect: &dyn Dialect, apps: &HeaderMap) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    for name in HARMLESS {
        for value in apps.get_all(name) {
            headers.append(name, value.clone());
        }
    }
    if let Some(Key(key)) = key {
        let (name, scheme) = match dialect.name() {
            "anthropic" => ("x-api-key", ""),
            "gemini" | "gemini-interactions" => ("x-goog-api-key", ""),
            _ => ("authorization", "Bearer "),
        };
        let mut value = HeaderValue::try_from([scheme, key].concat()).expect("it was checked");
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    headers
}
