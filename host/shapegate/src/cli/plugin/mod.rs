//! `shapegate plugin`: the plugin author's loop.

mod build;
mod bundle;
mod cases;
mod inspect;
mod language;
mod new;
mod project;
mod setup;
mod template;
mod test;

use std::process::ExitCode;

use anyhow::Result;

/// Write, build and test a rule plugin in Rust, Python, JavaScript or C
#[derive(clap::Args)]
#[command(after_help = "Example:
  shapegate plugin new refund --lang python
  shapegate plugin build refund
  shapegate plugin test refund")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    New(new::Args),
    Build(build::Args),
    Test(test::Args),
    Inspect(inspect::Args),
}

pub async fn run(args: Args) -> Result<ExitCode> {
    match args.command {
        Command::New(args) => new::run(&args),
        Command::Build(args) => build::run(args).await,
        Command::Test(args) => test::run(args).await,
        Command::Inspect(args) => inspect::run(args).await,
    }
}
