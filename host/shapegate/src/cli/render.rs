//! `shapegate render`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, anyhow};

use crate::state::{Sources, load_schema};

/// Print the prompt that a schema becomes, or an example answer
#[derive(clap::Args)]
pub struct Args {
    /// A JSON Schema file
    schema: PathBuf,
    /// Print an answer that meets the schema instead
    #[arg(long)]
    example: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let schema = load_schema(&args.schema, true, &mut Sources::default())?;
    if !args.example {
        return super::print(shapegate_answer::render(&schema));
    }
    let example = shapegate_answer::example(&schema)
        .map_err(|cause| anyhow!("{}: {cause}", args.schema.display()))?;
    super::print(format!("{example:#}"))
}
