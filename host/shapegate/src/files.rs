//! Reading the files that users write.

use std::{fs, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// UTF-8, or whatever a byte order mark says.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let (text, encoding, damaged) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!damaged, "it is not valid {}; save it as UTF-8", encoding.name());
    Ok(text.into_owned())
}

pub fn read_text(path: &Path) -> Result<String> {
    let read = || decode(&fs::read(path)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_json(path: &Path) -> Result<Value> {
    read_as(path, "JSON")
}

/// Reads a JSON file. An error says that it is not `what`.
pub fn read_as<T: DeserializeOwned>(path: &Path, what: &str) -> Result<T> {
    serde_json::from_str(&read_text(path)?)
        .map_err(|error| anyhow!("{} is not {what}: {error}", path.display()))
}
