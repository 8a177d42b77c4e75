//! Shapegate: a reverse proxy that holds the JSON answers of language models to their contracts.

mod admin;
mod cli;
mod config;
mod console;
mod exchange;
mod files;
mod gate;
mod journal;
mod judging;
mod proxy;
mod server;
mod state;
mod telemetry;
mod tls;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    cli::run().unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        // 1 is left to commands, for a verdict against their input.
        ExitCode::from(2)
    })
}
