//! How a call fails, in words for people.

use std::time::Duration;

use wasmtime::Trap;
use wasmtime_wasi::I32Exit;

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// The plugin's own words.
    #[error("{0}")]
    Error(String),
    #[error("it returned {0}")]
    Malformed(String),
    #[error("{0}")]
    Trap(String),
    #[error("it ran past its time limit of {0:?}")]
    Timeout(Duration),
    #[error("it needed more than its memory limit of {} MiB", *.0 as f64 / f64::from(1 << 20))]
    Memory(usize),
}

impl CallError {
    /// The error that a plugin returned, as one short line.
    pub fn error(message: &str) -> Self {
        Self::Error(shorten(message.trim(), 500).replace(char::is_control, " "))
    }

    /// For [`shapegate_answer::CallReport::result`].
    pub fn label(&self) -> &'static str {
        match self {
            Self::Error(_) | Self::Malformed(_) => "error",
            Self::Trap(_) => "trap",
            Self::Timeout(_) => "timeout",
            Self::Memory(_) => "memory",
        }
    }
}

impl From<wasmtime::Error> for CallError {
    fn from(error: wasmtime::Error) -> Self {
        error.downcast().unwrap_or_else(|error| {
            let cause = error.root_cause().to_string();
            match error.downcast_ref() {
                Some(Trap::UnreachableCodeReached) => Self::Trap("it panicked or aborted".into()),
                Some(Trap::StackOverflow) => Self::Trap("it overflowed its stack".into()),
                Some(Trap::MemoryOutOfBounds) => {
                    Self::Trap("it reached outside its memory, or overflowed its stack".into())
                }
                _ if error.is::<I32Exit>() => Self::Trap("it exited instead of returning".into()),
                // wasmtime has no public type for this one.
                _ if cause.contains("fuel allocated for hostcalls") => {
                    Self::Malformed("more data than its limit allows".into())
                }
                _ => Self::Trap(format!("it trapped: {}", cause.trim_start_matches("wasm trap: "))),
            }
        })
    }
}

pub fn shorten(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// One of wasmtime's errors with all its causes.
pub fn chain(error: wasmtime::Error) -> anyhow::Error {
    anyhow::anyhow!("{error:#}")
}
