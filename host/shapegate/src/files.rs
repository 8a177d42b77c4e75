//! Reading the files that users write.

use std::{fs, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, de::DeserializeOwned};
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

/// Gives `parse` each line that is not blank, with its number. It is an error if there are no `what`.
pub fn read_lines<T>(
    path: &Path,
    what: &str,
    parse: impl Fn(usize, &str) -> Result<T>,
) -> Result<Vec<T>> {
    let (text, mut all) = (read_text(path)?, Vec::new());
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        all.push(
            parse(number, line).with_context(|| format!("{}, line {number}", path.display()))?,
        );
    }
    ensure!(!all.is_empty(), "{} has no {what}", path.display());
    Ok(all)
}

/// One of JSON Lines. An error gives only the column, since it would call every line the first.
pub fn parse_line<'a, T: Deserialize<'a>>(line: &'a str) -> Result<T> {
    serde_json::from_str(line)
        .map_err(|error| anyhow!(error.to_string().replace(" at line 1 ", " at ")))
}
