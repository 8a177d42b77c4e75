//! The file of results, from which a run resumes.

use std::{
    collections::HashMap,
    fs::File,
    io::{Read, Write},
    path::Path,
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use shapegate_enforce::Outcome;

use super::{expected::Truth, variant::Variant};

/// How one trial ended.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    /// A digest of all that the result depends on.
    pub key: String,
    pub variant: Variant,
    pub contract: String,
    pub line: usize,
    pub outcome: Outcome,
    /// One for each attempt, and then for each call that `confirm` made.
    pub usage: Vec<Tokens>,
    pub seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    /// Present if the input has expected values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truth: Option<Truth>,
}

#[derive(Serialize, Deserialize)]
pub struct Tokens {
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The upstream left a number out, and 0 stands for it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unreported: bool,
}

pub struct Results {
    file: File,
    samples: HashMap<String, Sample>,
}

impl Results {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let mut file = File::options().read(true).append(true).create(true).open(path)?;
            file.try_lock().context("another run is using it")?;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            let mut samples = HashMap::new();
            let mut reader = serde_json::Deserializer::from_slice(&bytes).into_iter::<Sample>();
            while let Some(sample) = reader.next() {
                match sample {
                    Ok(sample) => drop(samples.insert(sample.key.clone(), sample)),
                    // A run was killed in the middle of a line.
                    Err(error) if error.is_eof() => {
                        file.set_len(reader.byte_offset() as u64)?;
                        break;
                    }
                    Err(error) => return Err(error).context("it holds something else"),
                }
            }
            Ok(Self { file, samples })
        };
        open().with_context(|| format!("cannot keep results in {}", path.display()))
    }

    pub fn get(&self, key: &str) -> Option<&Sample> {
        self.samples.get(key)
    }

    pub fn add(&mut self, sample: Sample) -> Result<()> {
        let line = serde_json::to_string(&sample)? + "\n";
        self.file.write_all(line.as_bytes()).context("cannot write a result")?;
        self.samples.insert(sample.key.clone(), sample);
        Ok(())
    }
}
