//! The command line.

mod check;
mod demo;
mod eval;
mod lint;
mod plugin;
mod render;
mod replay;
mod serve;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::config::{Config, Options};

/// A reverse proxy that holds the JSON answers of language models to their schema and rules.
///
/// An answer that reaches the app is right by its contract, or plainly marked. To see it work
/// with no key and no network, run `shapegate demo`.
#[derive(Parser)]
#[command(name = "shapegate", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Serve(serve::Args),
    Demo(demo::Args),
    Render(render::Args),
    Check(check::Args),
    Eval(eval::Args),
    Plugin(plugin::Args),
    Lint(lint::Args),
    Replay(replay::Args),
    /// Print the JSON Schema of shapegate.toml, for editors
    ConfigSchema,
    /// Print completions for a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

/// The flags of a command that loads a config and serves nothing.
#[derive(clap::Args)]
struct Locations {
    /// The config file [default: shapegate.toml, if there is one]
    #[arg(long, short, value_name = "FILE", env = "SHAPEGATE_CONFIG")]
    config: Option<PathBuf>,
    /// The folder of plugins [default: plugins, beside the config]
    #[arg(long, value_name = "FOLDER")]
    plugins: Option<PathBuf>,
    /// The folder of the journal and of compiled plugins [default: the config's data_dir]
    #[arg(long, value_name = "FOLDER", env = "SHAPEGATE_DATA_DIR")]
    data_dir: Option<PathBuf>,
}

impl Locations {
    fn options(&self) -> Options {
        let (config, plugins, data_dir) =
            (self.config.clone(), self.plugins.clone(), self.data_dir.clone());
        Options { config, plugins, data_dir, ..Options::default() }.located()
    }
}

pub fn run() -> Result<ExitCode> {
    let command = Cli::parse().command;
    // Apps are served on threads of their own.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ended = runtime.block_on(async {
        match command {
            Command::Serve(args) => serve::run(args).await,
            Command::Demo(args) => demo::run(args).await,
            Command::Render(args) => render::run(&args),
            Command::Eval(args) => eval::run(args).await,
            Command::Check(args) => check::run(args).await,
            Command::Plugin(args) => plugin::run(args).await,
            Command::Lint(args) => lint::run(args).await,
            Command::Replay(args) => replay::run(args).await,
            Command::ConfigSchema => {
                print(format!("{:#}", schemars::schema_for!(Config).as_value()))
            }
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "shapegate", &mut script);
                print(String::from_utf8(script)?)
            }
        }
    });
    // A plugin that is still being compiled must not hold up the exit.
    runtime.shutdown_background();
    crate::telemetry::traces::flush();
    crate::telemetry::log::flush();
    ended
}

/// Prints a command's result. A reader that has seen enough, such as `head`, is no error.
fn print(text: impl std::fmt::Display) -> Result<ExitCode> {
    use std::io::{ErrorKind, Write};
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}
