//! Shapegate: a reverse proxy that holds the JSON answers of language models to their contracts.
//!
//! The modules are listed from the bottom up. Each imports only those above it in this list.

mod files;

mod config;

mod telemetry;

mod journal;

mod budget;
mod memory;
mod offload;

mod net;

mod upstream;

mod collector;
mod state;

mod services;

mod exchange;
mod reload;

mod console;
mod proxy;

mod admin;

mod server;

mod cli;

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
