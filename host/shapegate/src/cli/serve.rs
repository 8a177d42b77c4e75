//! `shapegate serve`.

use std::process::ExitCode;

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::{collector, config::Options, server::Server, telemetry::log};

/// Run the proxy
///
/// Point an app's base URL at it, and change nothing else. Config, schemas and plugins reload when
/// a file changes, or on SIGHUP. On SIGTERM it finishes what is open, then exits.
#[derive(clap::Args)]
#[command(after_help = "Example:
  shapegate serve --upstream https://api.openai.com
  OPENAI_BASE_URL=http://127.0.0.1:8700/v1 python app.py")]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// What the log on standard error looks like
    #[arg(long, value_name = "FORMAT", env = "SHAPEGATE_LOG", default_value = "text")]
    log: log::Format,
    /// How much the log says
    #[arg(long, value_name = "LEVEL", env = "SHAPEGATE_LOG_LEVEL", default_value = "info")]
    log_level: log::Level,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    log::start(args.log, args.log_level);
    collector::connect();
    // Each open stream takes two descriptors, and many systems start a process with 1,024.
    if let Err(error) = rlimit::increase_nofile_limit(1 << 20) {
        tracing::warn!("cannot raise the limit on open files: {error}");
    }
    // Unhandled, SIGXFSZ would end the process when the journal or the log meets `ulimit -f`.
    let _file_too_large = signal(SignalKind::from_raw(25))?;
    let stop = Stop::listen()?;
    let server = Server::start(args.options).await?;
    super::print(format!("proxy    {}\nconsole  {}", server.proxy_url, server.admin_url))?;
    Ok(stop.then_drain(server).await)
}

/// SIGTERM and Ctrl-C.
pub struct Stop([Signal; 2]);

impl Stop {
    pub fn listen() -> Result<Self> {
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    /// The first signal starts the drain, and a second Ctrl-C cuts it short.
    pub async fn then_drain(self, server: Server) -> ExitCode {
        let [mut terminate, mut interrupt] = self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("stopping once open requests have ended");
        server.drain(interrupt.recv()).await;
        ExitCode::SUCCESS
    }
}
